"""The chains of a fit: one chain group for each group of like graphs, kept while θ changes."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from gibbsgraph import limits
from gibbsgraph.compiled.arrays import Floats, FloatTable
from gibbsgraph.compiled.random import Seed, derive_seed
from gibbsgraph.fitting.graph_groups import GraphGroup
from gibbsgraph.graphs.graph import Graph
from gibbsgraph.mcmc.chain_group import ChainGroup
from gibbsgraph.mcmc.mixture import Mixture
from gibbsgraph.observables.base.observer import Observer
from gibbsgraph.parallel import get_cancellation_token

CHAINS = 4  # for each group of like graphs
CHUNK_STEPS = 10_000  # between checks for divergence


class ChainDivergenceError(Exception):
    """A chain has far more edges than the data. `statistics` are those of its last draw."""

    def __init__(self, group: GraphGroup, statistics: Floats) -> None:
        self.group, self.statistics = group, statistics


class PooledChains:
    """Chains that start at the data, under the parameters `theta`.

    Time is counted in sweeps. A sweep has one step for each node and each edge of the data.

    Attributes:
        groups: The data, linearised at the current parameters.
        spacing: The sweeps between two draws.
    """

    def __init__(
        self,
        groups: Sequence[GraphGroup],
        theta: Floats,
        seed: Seed,
        workers: int | None,
        bar: Any,
        effort: float = 1.0,
        mixtures: Sequence[Mixture] = (),
    ) -> None:
        self.groups, self.seed, self.workers, self.bar = groups, seed, workers, bar
        self.chain_groups = []
        for index, (group, own_theta) in enumerate(zip(groups, self._broadcast_theta(theta), strict=True)):
            model = group.family.build_model(own_theta)
            mixture, terms = mixtures[index] if mixtures else Mixture(model), group.family.recorded_terms
            arguments = derive_seed(seed, "group", index), workers, bar, effort
            self.chain_groups.append(
                ChainGroup(model, _choose_starts(group), mixture, terms, *arguments, monitored=())
            )
        self.sweep_steps = [count_sweep_steps(group) for group in groups]
        self.max_edge_counts = [_compute_max_edge_count(group) for group in groups]
        self.spacing, self.stage = 1.0, "sampling"

    def _broadcast_theta(self, theta: Floats) -> FloatTable:
        return np.broadcast_to(theta, (len(self.groups), theta.shape[-1]))

    @property
    def remaining_sweeps(self) -> float:
        """The sweeps that the budget still allows to every chain."""
        pairs = zip(self.chain_groups, self.sweep_steps, strict=True)
        return min(chain_group.get_remaining_steps() / steps for chain_group, steps in pairs)

    @property
    def completed_sweeps(self) -> float:
        return self.chain_groups[0].steps / self.sweep_steps[0]

    def set_parameters(self, theta: Floats) -> None:
        """Continue under one θ for all groups, or under one for each."""
        thetas = self._broadcast_theta(theta)
        self.groups = [group.linearize_at(own) for group, own in zip(self.groups, thetas, strict=True)]
        for group, chain_group, own in zip(self.groups, self.chain_groups, thetas, strict=True):
            chain_group.set_model(group.family.build_model(own))
            if group.family.is_curved:
                terms, graph = group.family.recorded_terms, group.family.base.graph
                chain_group.observers = [Observer(terms, graph) for _ in range(CHAINS)]

    def tune(self, cycles: int) -> None:
        """Tune the moves to the statistics of the fit, after a pilot run of `cycles` cycles."""
        for chain_group in self.chain_groups:
            chain_group.tune(cycles, exploration_weight=0.0)

    def reset_to_data(self) -> None:
        for group, chain_group in zip(self.groups, self.chain_groups, strict=True):
            chain_group.load_graphs(_choose_starts(group))

    def get_thin(self, group_index: int) -> int:
        return math.ceil(self.spacing * self.sweep_steps[group_index])

    def draw(self, draw_count: int) -> np.ndarray:
        """Return the statistics by (group, chain, draw, parameter). It may raise `ChainDivergenceError`."""
        limits.DENSE_VALUES.check(len(self.groups) * CHAINS * draw_count * len(self.groups[0].values[0]))
        return np.array([self._draw_group(index, draw_count) for index in range(len(self.groups))])

    def _draw_group(self, group_index: int, draw_count: int) -> np.ndarray:
        group, chain_group = self.groups[group_index], self.chain_groups[group_index]
        thin, max_edge_count = self.get_thin(group_index), self.max_edge_counts[group_index]
        chunk_draws = max(1, min(CHUNK_STEPS // thin, draw_count // 4))
        diverged_indices: list[int] = []

        def draw_chain(index: int) -> FloatTable:
            chain, cancellation, tables = chain_group.chains[index], get_cancellation_token(), []
            for start in range(0, draw_count, chunk_draws):
                buffer = chain.draw(chain_group.observers[index], min(chunk_draws, draw_count - start), thin)
                tables.append(buffer.table)
                if chain.state.g.edge_count > max_edge_count:
                    diverged_indices.append(index)
                if cancellation.requested or index in diverged_indices:
                    break
            return group.family.project_values(np.nan_to_num(np.concatenate(tables)))

        tables = chain_group.map_chains(draw_chain, None, self.stage)
        if diverged_indices:
            raise ChainDivergenceError(group, tables[min(diverged_indices)][-1])
        return np.array(tables)


def count_sweep_steps(group: GraphGroup) -> int:
    base = group.family.base
    steps = base.n + _estimate_edge_count(group)
    return min(steps, 4 * base.sample_space.pair_count) if group.is_conditional else steps


def _estimate_edge_count(group: GraphGroup) -> int:
    """Return the largest edge count of the graphs, if their missing pairs are as dense as the others."""
    edge_count = max(len(graph.edges) for graph in group.graphs)
    if group.is_conditional:
        return edge_count
    return round(edge_count * group.family.base.sample_space.pair_count / max(group.observed_pair_count, 1))


def _choose_starts(group: GraphGroup) -> list[Graph]:
    return [group.graphs[chain * len(group.graphs) // CHAINS] for chain in range(CHAINS)]


def _compute_max_edge_count(group: GraphGroup) -> float:
    """Return the edge count above which a chain has diverged from the data."""
    if group.is_conditional:
        return math.inf
    edge_count, space = _estimate_edge_count(group), group.family.base.sample_space
    return min(4 * edge_count + 100, (edge_count + len(space.fixed_edges) + space.pair_count) / 2 + 20)
