"""Degeneracy: whether the model's weight lies where the chains of the fit are.

Chains that start at the data can stay near them indefinitely, while nearly all of the weight lies on very
different graphs. So other chains start from disorder and from the candidates of the phase search. One that
does not reach the data is in another phase, which must be shown to have negligible weight.
"""

import math
from itertools import combinations
from typing import NamedTuple

import numpy as np
from scipy.special import comb

from gibbsgraph.compiled.arrays import Floats, FloatTable
from gibbsgraph.compiled.random import derive_seed
from gibbsgraph.equilibrium.phases.finder import PhaseFinder
from gibbsgraph.fitting.chains import PooledChains
from gibbsgraph.fitting.family import Family
from gibbsgraph.fitting.graph_groups import GraphGroup
from gibbsgraph.fitting.importance_sampling import StatisticSample
from gibbsgraph.graphs.graph import Graph
from gibbsgraph.mcmc.chain_group import ChainGroup
from gibbsgraph.newton import invert_scaled
from gibbsgraph.parallel import get_cancellation_token
from gibbsgraph.terms.base.term import Derived

PROBE_DRAWS = 12  # that locate a chain
MEASURED_CLIQUE_SIZE = 24
_DOMINATED = (
    "The model is degenerate at the estimate: its chains stay near the data, but nearly all of its weight "
    "lies elsewhere."
)
_TWO_PHASES = (
    "The model has two phases at the estimate: a chain from a distant start never reaches the data, and its "
    "phase may have as much weight."
)
_SUGGESTED_REPLACEMENTS = {
    "triangle": "gwesp(0.5, fixed=TRUE)",
    "kstar": "gwdegree(0.5, fixed=TRUE)",
    "cycle": "gwdsp(0.5, fixed=TRUE)",
    "gw": "the same term at a smaller fixed decay",
}


def describe_divergence(group: GraphGroup, theta: Floats, statistics: Floats) -> str:
    """Name the term that does most to drive a chain to `statistics`, and the remedies."""
    family, observed = group.family, group.observed
    is_suspect = ~family.is_dyadic & ~family.is_decay
    if not is_suspect.any():
        return f"The offset, {family.base.hamiltonian}, drives the chains away. Weaken it, or set max_degree."
    k = int(np.argmax(np.where(is_suspect, theta * (statistics - observed), -np.inf)))
    name = family.names[k]
    replacements = (text for stem, text in _SUGGESTED_REPLACEMENTS.items() if name.startswith(stem))
    return (
        f"With a coefficient of {theta[k]:.3g}, {name} runs to {statistics[k]:,.6g}, where the data have "
        f"{observed[k]:,.6g}. Replace {name} by {next(replacements, 'a term that saturates')}, set "
        "max_degree, or make a tapered fit."
    )


class CompleteGraph(NamedTuple):
    """A complete graph that outweighs the sampled phase."""

    group: GraphGroup
    statistics: Floats
    log_weight_excess: float  # over a bound on ln Z of the sampled phase


def find_dominant_complete_graph(chains: PooledChains) -> CompleteGraph | None:
    """Evaluate the complete graph of each group. Unlike the phase search, this is cheap at any size."""
    for group, chain_group in zip(chains.groups, chains.chain_groups, strict=True):
        model = chain_group.model
        is_extrapolable = not any(isinstance(term, Derived) for term in model.theta)
        is_allowed = group.family.is_unconstrained and not model.sample_space.is_restricted
        if is_extrapolable and is_allowed and model.n > 2 * MEASURED_CLIQUE_SIZE:
            complete = _extrapolate_to_complete_graph(Family(list(model.theta), model))
            log_weight = float(complete @ np.hstack([*model.theta.values()]))
            margin = model.sample_space.pair_count  # for the error of the extrapolation
            if (excess := log_weight - _bound_log_weight(chain_group) - margin) > 0:
                recorded = _extrapolate_to_complete_graph(Family(group.family.recorded_terms, model))
                return CompleteGraph(group, group.family.project_values(recorded), excess)
    return None


def find_competing_phase(chains: PooledChains, sample: StatisticSample, max_sweeps: float) -> str:
    """Return why the weight may not lie where `sample` does, or "". Each chain has `max_sweeps`."""
    if dominant := find_dominant_complete_graph(chains):
        return f"{_DOMINATED} {describe_divergence(dominant.group, sample.theta, dominant.statistics)}"
    for index, group in enumerate(chains.groups):
        if not group.is_conditional:
            finding, statistics = _SampledPhase(chains, sample, index).compare_with_candidates(max_sweeps)
            if finding:
                return f"{finding} {describe_divergence(group, sample.theta, statistics)}"
    return ""


def _bound_log_weight(chain_group: ChainGroup) -> float:
    """Bound ln Z of the chains' phase: a typical weight, times the number of graphs with as few edges."""
    states = [chain.state for chain in chain_group.chains]
    pairs = max(chain_group.model.sample_space.pair_count, 1)
    edges = max(state.g.edge_count for state in states) + 1
    entropy = min(edges * (1 + math.log(pairs / edges)), pairs) if 2 * edges < pairs else pairs
    return max(state.log_weight for state in states) + entropy + 10


class _SampledPhase:
    """The graphs near the data, as the chains of one group found them."""

    def __init__(self, chains: PooledChains, sample: StatisticSample, index: int) -> None:
        self.chains, self.index, self.family = chains, index, chains.groups[index].family
        statistics = sample.statistics[index].reshape(sample.draw_count, -1)
        self.centre = statistics.mean(axis=0)
        covariance = np.atleast_2d(np.cov(statistics.T))
        self.precision = invert_scaled(covariance + np.diag(sample.scale**2) / len(statistics))
        self.max_distance = np.quantile(self._compute_distances(statistics), 0.9) + 1e-9
        self.max_log_weight = _bound_log_weight(chains.chain_groups[index])

    def _compute_distances(self, statistics: FloatTable) -> Floats:
        centred = statistics - self.centre
        return np.sum(centred @ self.precision * centred, axis=1)

    def compare_with_candidates(self, max_sweeps: float) -> tuple[str, Floats]:
        """Return a finding and the statistics of the competing phase, or "" if there is none."""
        chains, sampled = self.chains, self.chains.chain_groups[self.index]
        model, seed = sampled.model, derive_seed(chains.seed, "rival", self.index)
        finder = PhaseFinder(model, seed, chains.workers, chains.bar, sampled.effort)
        if (motif := finder.search.oversized) and motif.log_weight > self.max_log_weight:
            recorded = _extrapolate_to_complete_graph(Family(self.family.recorded_terms, model))
            return _DOMINATED, self.family.project_values(recorded)
        starts = [finder.disordered, *(candidate.graph for candidate in finder.search.candidates)]
        arguments = self.family.recorded_terms, seed, chains.workers, chains.bar
        distant = ChainGroup(model, starts, sampled.mixture, *arguments, monitored=())
        max_steps = max_sweeps * chains.sweep_steps[self.index]
        outcomes = distant.map_chains(lambda k: self._run_chain(distant, k, max_steps), None, "checking")
        unreturned = [
            (chain.state.log_weight, statistics, graph)
            for chain, statistics, graph in zip(distant.chains, outcomes, distant.get_graphs(), strict=True)
            if statistics is not None
        ]
        if not unreturned:
            return "", self.centre
        log_weight, statistics, _ = max(unreturned, key=lambda outcome: outcome[0])
        if log_weight > self.max_log_weight:
            return _DOMINATED, statistics
        return self._compare_phase_weights(finder, [graph for _, _, graph in unreturned])

    def _compare_phase_weights(self, finder: PhaseFinder, graphs: list[Graph]) -> tuple[str, Floats]:
        """Bracket ln Z of the phases of `graphs`, and of this one, without crossing a barrier."""
        finder.relax_graph(self.chains.chain_groups[self.index].get_graphs()[0], is_seeded=True)
        own_phases = list(finder.phases)
        for graph in graphs:
            finder.relax_graph(graph, is_seeded=True)
        finder.separate_phases()
        relevant = finder.get_phase_set().relevant
        for phase in relevant:
            statistics = self.family.project_values(self.family.measure(phase.graphs))
            if phase not in own_phases and self._compute_distances(statistics).min() > 4 * self.max_distance:
                return _TWO_PHASES if set(own_phases) & set(relevant) else _DOMINATED, statistics[-1]
        return "", self.centre

    def _run_chain(self, group: ChainGroup, index: int, max_steps: float) -> Floats | None:
        """Run a chain until it reaches this phase. If it does not, return its last statistics."""
        chain, thin = group.chains[index], self.chains.get_thin(self.index)
        cancellation, state, work = get_cancellation_token(), chain.state, 0
        while state.log_weight <= self.max_log_weight and work <= max_steps and not cancellation.requested:
            chain.advance(work // 4)
            table = chain.draw(group.observers[index], PROBE_DRAWS, thin).table
            work += work // 4 + PROBE_DRAWS * max(thin, state.g.edge_count)
            distances = self._compute_distances(self.family.project_values(np.nan_to_num(table)))
            if np.median(distances) <= self.max_distance:
                return None
        table = group.observers[index].allocate_table(1)
        group.observers[index].record(state.g, table, 0)
        return self.family.project_values(np.nan_to_num(table[0]))


def _extrapolate_to_complete_graph(family: Family) -> Floats:
    """Return the statistics of a graph that may be too large to build, from those of two small cliques.

    A count of subgraphs on k nodes is a multiple of C(N, k). Any other term grows at most as the pairs do.
    """
    n, size = family.base.n, MEASURED_CLIQUE_SIZE
    nodes = np.random.default_rng(0).choice(n, size, replace=False)  # a fair sample of the attributes
    cliques = [family.base.graph.with_edges(combinations(members, 2)) for members in (nodes, nodes[1:])]
    values, smaller_values = family.measure(cliques)
    orders = size * (1 - np.divide(smaller_values, values, out=np.ones_like(values), where=values != 0))
    is_count = ~family.is_dyadic & (np.abs(orders - orders.round()) < 1e-9)
    orders = np.where(family.is_dyadic, 2, np.clip(orders.round(), 0, np.where(is_count, 8, 2)))
    return values * comb(n, orders) / comb(size, orders)
