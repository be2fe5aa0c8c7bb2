"""Tilings: graphs of the sample space that consist of copies of motifs."""

import math
from typing import NamedTuple

import numpy as np
from scipy.special import gammaln

from gibbsgraph.compiled.arrays import Floats, Int64s
from gibbsgraph.equilibrium.phases.motif import Motif, MotifScorer
from gibbsgraph.equilibrium.phases.node_pools import NodePools
from gibbsgraph.errors import InputError
from gibbsgraph.graphs.graph import Graph
from gibbsgraph.graphs.realize import build_graph_with_degrees
from gibbsgraph.mcmc.restricted_states import project_edges
from gibbsgraph.models.model import Model

MIN_BARRIER = 4.0  # chains assemble a motif with a lower barrier by themselves
MIN_LOG_ABUNDANCE = -8.0  # of a motif that is worth a chain
BRANCHING_DEPTH = 2  # of the search for motifs that fill the leftover nodes; below it, the search is greedy
LEAD_COUNT = 4  # motifs that are tried by each ranking
MAX_BIRTH_SIZE = 40  # of a motif that one move builds from isolated nodes
DILUTE_FRACTION = 0.2  # of the nodes
UNLIMITED = 2**60


class TilingPlan(NamedTuple):
    score: float  # the approximate log weight of all labellings
    parts: tuple[tuple[Motif, int], ...]  # motifs with their numbers of copies, the lead motif first
    pools: NodePools
    is_dilute: bool = False  # whether few copies of the lead motif are expected, so that they form no phase

    @property
    def optimistic_score(self) -> float:
        return self.score + sum(motif.thermal_allowance * count for motif, count in self.parts)


class TilingPlanner:
    """Chooses copies of motifs to use up the resources: the nodes of each pool, and any conserved edges.

    `edge_field` is added to the log weight of each edge, to allow for what else a conserved edge could do.
    """

    def __init__(self, motifs: list[Motif], pools: NodePools, max_edges: float, edge_field: float) -> None:
        self.motifs, self.pools = motifs, pools
        self.resources = np.append(pools.sizes, int(min(max_edges, UNLIMITED)))
        self.needs = np.array([[*pools.count_nodes(m.pool_indices), m.edge_count] for m in motifs])
        node_counts, self.edge_counts = self.needs[:, :-1], self.needs[:, -1]
        own_scores = [m.log_weight + edge_field * m.edge_count - m.log_automorphisms for m in motifs]
        self.scores = own_scores + node_counts @ (np.log(pools.sizes) - 1)  # of one copy among many
        placements = (gammaln(pools.sizes + 1) - gammaln(pools.sizes - node_counts + 1)).sum(axis=1)
        self.log_abundances = own_scores + placements
        self.is_buildable = np.array([motif.edges is not None for motif in motifs])

    def plan_tilings(self) -> list[TilingPlan]:
        """Return tilings whose lead motif may have weight and has a barrier, best first."""
        allowances = np.array([motif.thermal_allowance for motif in self.motifs])
        has_barrier = np.array([motif.barrier for motif in self.motifs]) > MIN_BARRIER
        copies, totals, rates = self._count_copies(self.resources)
        is_lead = has_barrier & (copies > 0) & (self.log_abundances + allowances > MIN_LOG_ABUNDANCE)
        # A motif forms no phase if it is rare, or if a gas of motifs without a barrier outweighs its tiling.
        sizes, node_count = self.needs[:, :-1].sum(axis=1), self.pools.sizes.sum()
        is_outweighed = (rates + allowances * node_count / sizes) < totals[~has_barrier].max(initial=-np.inf)
        is_dilute = is_outweighed | (sizes * copies < DILUTE_FRACTION * node_count)
        is_dilute &= (sizes <= MAX_BIRTH_SIZE) & (self.resources[-1] == UNLIMITED)
        rankings = totals, rates, totals + copies * allowances, np.where(self.is_buildable, totals, -np.inf)
        plans = [
            TilingPlan(float(totals[lead]), ((self.motifs[lead], int(copies[lead])),), self.pools, True)
            for lead in _select_best((self.log_abundances, totals), is_lead & is_dilute, LEAD_COUNT)
        ]
        for lead in _select_best(rankings, is_lead & ~is_dilute, LEAD_COUNT):
            counts = {int(copies[lead]), max(int(copies[lead]) - 1, 1)}
            options = [self._add_copies(lead, count, self.resources, 0) for count in sorted(counts)]
            plans.append(max(options, key=lambda plan: plan.score))
        return sorted(plans, key=lambda plan: -plan.score)

    def _count_copies(self, resources: Int64s) -> tuple[Int64s, Floats, Floats]:
        """Return each motif's number of copies by mass action, their score, and the score per resource."""
        fitting = np.where(self.needs > 0, resources // np.maximum(self.needs, 1), UNLIMITED).min(axis=1)
        copies = np.minimum(fitting, np.ceil(np.exp(np.clip(self.scores, 0, 30))).astype(np.int64))
        totals = copies * self.scores - gammaln(copies + 1)
        usage = np.maximum(
            self.needs[:, :-1].sum(1) / self.pools.sizes.sum(), self.edge_counts / resources[-1:].clip(1)
        )
        return copies, totals, totals / np.maximum(copies, 1) / usage

    def _add_copies(self, index: int, count: int, resources: Int64s, depth: int) -> TilingPlan:
        """Return the best plan that begins with `count` copies of one motif."""
        resources = resources - count * self.needs[index]
        copies, totals, rates = self._count_copies(resources)
        is_useful = (copies > 0) & (totals > 0) & self.is_buildable
        rankings, width = ((totals, rates), 2) if depth < BRANCHING_DEPTH else ((totals,), 1)
        rests = [
            self._add_copies(filler, int(copies[filler]), resources, depth + 1)
            for filler in _select_best(rankings, is_useful, width)
        ]
        rest = max(rests, key=lambda plan: plan.score, default=TilingPlan(0.0, (), self.pools))
        score = count * self.scores[index] - math.lgamma(count + 1) + rest.score
        return TilingPlan(float(score), ((self.motifs[index], count), *rest.parts), self.pools)


def _select_best(rankings: tuple[Floats, ...], is_allowed: np.ndarray, count: int) -> list[int]:
    allowed = np.flatnonzero(is_allowed)
    best = (allowed[np.argsort(-ranking[allowed], kind="stable")[:count]].tolist() for ranking in rankings)
    return list(dict.fromkeys(index for indices in best for index in indices))


def build_tiling(plan: TilingPlan, model: Model, scorer: MotifScorer, disordered: Graph) -> Graph | None:
    """Return the graph of `plan`, completed to meet the constraints, or None if that fails."""
    pools, offsets = plan.pools, np.zeros(len(plan.pools.pools), np.int64)
    copies: list[np.ndarray] = []
    for motif, count in plan.parts:
        assert motif.edges is not None
        nodes = pools.assign_nodes(motif.pool_indices, offsets, count)
        offsets += count * pools.count_nodes(motif.pool_indices)
        degrees, bounds = np.bincount(motif.edges.ravel()), pools.degree_bounds[nodes]
        fits = (degrees == bounds) if model.conserve == "degrees" else (degrees <= bounds)
        edges = nodes[fits.all(axis=1)][:, motif.edges]
        if not (pools.is_exchangeable or model.conserve) and len(edges):  # a copy on other nodes may be light
            path = scorer.trace_log_weights(edges.reshape(-1, 2)).sum(axis=1)
            log_weights = np.diff(path[motif.edge_count - 1 :: motif.edge_count], prepend=0)
            edges = edges[log_weights > min(motif.log_weight, 0) - len(degrees)]
        copies.extend(edges)
    for dropped_count in range(min(len(copies), 4)):
        edges = np.concatenate(copies[: len(copies) - dropped_count])
        if (graph := _complete_edges(edges, model, disordered)) is not None:
            return graph
    return None


def _complete_edges(edges: np.ndarray, model: Model, disordered: Graph) -> Graph | None:
    """Add the fixed edges, and those that a conserved quantity still requires."""
    space = model.sample_space
    if space.is_restricted:
        edges = project_edges(model, edges).edges
    degrees = np.bincount(edges.ravel(), minlength=model.n)
    if model.conserve == "degrees":
        try:
            edges = np.concatenate([edges, build_graph_with_degrees(model.graph.degrees - degrees).edges])
        except InputError:
            return None
    elif missing_count := len(disordered.edges) - len(edges) if model.conserve else 0:
        capacities = (model.degree_bounds - degrees).tolist()
        present = set(map(tuple, np.sort(edges).tolist()))
        free_nodes = np.argsort(degrees, kind="stable")  # the busiest nodes of `disordered` become these
        images = free_nodes[np.argsort(np.argsort(-disordered.degrees, kind="stable"))]
        rng = np.random.default_rng(len(edges))
        open_nodes = np.flatnonzero(np.array(capacities) > 0)
        spare = rng.choice(open_nodes, (20 * missing_count + 100, 2)) if len(open_nodes) else edges[:0]
        pairs = np.sort(np.concatenate([images[disordered.edges], spare]))
        pairs = pairs[space.is_free(*pairs.T)]
        for i, j in pairs[np.argsort(degrees[pairs].sum(axis=1) > 0, kind="stable")].tolist():
            if capacities[i] and capacities[j] and (i, j) not in present:
                present.add((i, j))
                capacities[i], capacities[j] = capacities[i] - 1, capacities[j] - 1
                if len(present) == len(disordered.edges):
                    break
        else:
            return None
        edges = np.array(list(present))
    return model.graph.with_edges(edges)
