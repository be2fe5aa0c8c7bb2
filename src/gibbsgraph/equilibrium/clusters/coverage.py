"""Whether a table holds all the clusters that have weight, and how to enlarge it if it does not."""

import math

import numpy as np

from gibbsgraph.compiled.arrays import Floats, Int32Table, Int64s
from gibbsgraph.compiled.jit import kernel
from gibbsgraph.compiled.random import Random
from gibbsgraph.equilibrium.clusters.ensemble import ClusterEnsemble
from gibbsgraph.equilibrium.clusters.layout import SizeLimits
from gibbsgraph.equilibrium.clusters.records import remove_edges
from gibbsgraph.equilibrium.clusters.species import Species, select_hamiltonian, select_nodes
from gibbsgraph.graphs.adjacency import Adjacency
from gibbsgraph.models.evaluator import LogWeightEvaluator
from gibbsgraph.models.model import Model

# The most nodes, in units of √N, that may lie in clusters one move away from a cluster outside the table,
# and in clusters that an edge would join into one outside it. Fluctuations grow as √N too.
MAX_BOUNDARY_NODES, MAX_MERGED_NODES = 0.01, 0.3
LIMIT_NODE_COUNT = 1e6  # stands for N in the limit of many nodes
MAX_UNRESOLVED_FRACTION = 1e-3  # of the nodes, in clusters that too few walks have sampled
MIN_REWEIGHTING_EFFICIENCY = 0.05
MERGE_TRIALS = 2_000
MAX_SIZE = 256
DENSE_SIZE_STEP = 12
# Pairs of a mean number of cycles per node at the boundary, and the limit that serves up to that mean.
CYCLE_DENSITIES = ((0.03, 0.0), (0.12, 0.25), (0.35, 0.5), (1.5, 1.0))


def describe_truncation(ensemble: ClusterEnsemble) -> str:
    """Return why the clusters at the boundary of the table have too much weight, or an empty string."""
    fraction = ensemble.compute_node_fraction(ensemble.boundary_counts)
    maximum = MAX_BOUNDARY_NODES * _get_fluctuation_scale(ensemble)
    if fraction <= maximum:
        return ""
    return (
        f"A fraction {fraction:.2g} of the nodes is in the largest clusters of the table, whose max_size is "
        f"{ensemble.table.layout.size_limits.max_size}, and at most {maximum:.2g} passes."
    )


def describe_poor_sampling(ensemble: ClusterEnsemble) -> str:
    """Return why the walks cannot support an error estimate here, or an empty string."""
    fraction = ensemble.compute_node_fraction(ensemble.bin_counts * ~ensemble.table.is_resolved)
    if fraction > MAX_UNRESOLVED_FRACTION:
        return f"A fraction {fraction:.2g} of the nodes is in clusters that too few walks have sampled."
    efficiency = ensemble.compute_reweighting_efficiency()
    if efficiency < MIN_REWEIGHTING_EFFICIENCY:
        return f"Reweighting to this temperature leaves a fraction {efficiency:.2g} of the sampled clusters."
    return ""


def describe_merging(ensemble: ClusterEnsemble, model: Model, species: Species) -> str:
    """Return why clusters would join into ones outside the table, or an empty string.

    Two cliques may bind although the sizes between theirs and twice that have no weight.
    """
    records, layout, conditions = ensemble.table.records, ensemble.table.layout, ensemble.conditions
    half_edge_counts = 2 * ensemble.record_counts * records.edge_counts
    if half_edge_counts.sum() < 1e-12:
        return ""
    seed = np.random.SeedSequence(0)  # a check that depends only on the table
    shape, probabilities = (MERGE_TRIALS, 2), half_edge_counts / half_edge_counts.sum()
    pairs = np.random.default_rng(seed).choice(len(probabilities), shape, p=probabilities)
    sizes, cycles = (
        values[records.bins[pairs]].sum(axis=1) for values in (layout.bin_sizes, layout.bin_cycles)
    )
    is_outside = cycles > layout.size_limits.compute_max_cycles(sizes)
    if not conditions.is_limit:
        is_outside &= sizes <= conditions.node_counts.sum()
    nodes = np.tile(species.list_pool_nodes(layout.capacities), 2)
    hamiltonian = select_hamiltonian(model.hamiltonian, model.graph, nodes)
    evaluator = LogWeightEvaluator(Model(hamiltonian, select_nodes(model.graph, nodes), conditions.kT))
    evaluator.per_edge = conditions.edge_coefficient
    g = Adjacency(len(nodes), layout.max_degrees[species.node_species[nodes]].astype(np.int32))
    evaluator.reset(g)
    odds = np.zeros(is_outside.sum())
    _compute_merge_odds(
        g, evaluator, records.ends, records.edge_starts, pairs[is_outside].ravel(), Random(seed), odds
    )
    merged_nodes = half_edge_counts.sum() ** 2 / 2 * (odds @ sizes[is_outside]) / MERGE_TRIALS
    if merged_nodes <= MAX_MERGED_NODES * _get_fluctuation_scale(ensemble) * conditions.node_counts.sum():
        return ""
    return "Clusters of the table bind to each other, and form clusters that it does not hold."


def enlarge_limits(ensemble: ClusterEnsemble) -> SizeLimits | None:
    """Return the next limits to try for a truncated table, or None if there are none."""
    layout, limits = ensemble.table.layout, ensemble.table.layout.size_limits
    if describe_truncation(ensemble):
        counts = ensemble.boundary_counts
        lacks_cycles = counts[layout.bin_sizes == limits.max_size].sum() < counts.sum() / 2
    else:  # clusters merge
        counts, lacks_cycles = ensemble.bin_counts * layout.bin_sizes**2, False
    mean_density = counts @ layout.bin_cycles / (counts @ layout.bin_sizes)
    density = next((limit for mean, limit in CYCLE_DENSITIES if mean_density <= mean), None)
    if density is None or (lacks_cycles and limits.cycles_per_node >= 2):
        dense_size = limits.max_dense_size + DENSE_SIZE_STEP
        return limits._replace(max_size=max(limits.max_size, dense_size), max_dense_size=dense_size)
    density = max(density, limits.cycles_per_node)
    if lacks_cycles:
        return limits._replace(cycles_per_node=max(density, 2 * limits.cycles_per_node, 0.25))
    if limits.max_size >= MAX_SIZE:
        return None
    has_long_tail = ensemble.compute_node_fraction(counts) > 3e-3
    factor = 2 if density or len(layout.capacities) > 1 else 16 if has_long_tail else 4
    return SizeLimits(min(factor * limits.max_size, MAX_SIZE), limits.max_dense_size, density)


def _get_fluctuation_scale(ensemble: ClusterEnsemble) -> float:
    """Return 1 / √N."""
    return (
        LIMIT_NODE_COUNT if ensemble.conditions.is_limit else ensemble.conditions.node_counts.sum()
    ) ** -0.5


@kernel
def _compute_merge_odds(
    g: Adjacency,
    evaluator: LogWeightEvaluator,
    ends: Int32Table,
    edge_starts: Int64s,
    pairs: Int64s,
    random: Random,
    odds: Floats,
) -> None:
    """For each pair of records, join the nodes of two random half-edges, and divide by their degrees."""
    for trial in range(len(odds)):
        remove_edges(g)
        i = j = 0
        for side in range(2):
            record, offset, first_half_edge = pairs[2 * trial + side], side * (g.n // 2), 2 * g.edge_count
            for edge in range(edge_starts[record], edge_starts[record + 1]):
                if not evaluator.is_linear:
                    evaluator.record_toggle(g, ends[edge, 0] + offset, ends[edge, 1] + offset, 1.0)
                g.add(ends[edge, 0] + offset, ends[edge, 1] + offset)
            half_edge = first_half_edge + random.draw_integer(2 * g.edge_count - first_half_edge)
            i, j = j, int(g.half_edge_node[half_edge])
        if g.is_unsaturated(i) and g.is_unsaturated(j):
            delta = -evaluator.compute_nonlinear_delta() + evaluator.record_toggle(g, i, j, 1.0)
            odds[trial] = math.exp(delta + evaluator.compute_nonlinear_delta()) / (g.degree[i] * g.degree[j])
        evaluator.end_transaction(False)
