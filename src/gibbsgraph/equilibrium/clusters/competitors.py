"""Comparing a table with the phases that the search of `equilibrium.phases` finds."""

import math

import numpy as np
from scipy.sparse.csgraph import connected_components

from gibbsgraph.equilibrium.clusters.ensemble import ClusterEnsemble
from gibbsgraph.equilibrium.clusters.gel import MARGIN_PER_NODE
from gibbsgraph.equilibrium.clusters.layout import SizeLimits
from gibbsgraph.equilibrium.phases.phase import NEGLIGIBLE_LOG_WEIGHT
from gibbsgraph.equilibrium.phases.search import SearchResult
from gibbsgraph.graphs.adjacency import Adjacency
from gibbsgraph.graphs.graph import Graph
from gibbsgraph.graphs.symmetry import compute_symmetry
from gibbsgraph.models.evaluator import LogWeightEvaluator
from gibbsgraph.models.model import Model

MAX_OUTSIDE_FRACTION = 0.25  # of the nodes of a graph that still counts as one of the table's phase


def is_outside(graph: Graph, size_limits: SizeLimits) -> bool:
    """Return whether many nodes of `graph` are in components that a table with `size_limits` lacks."""
    labels = connected_components(graph.to_scipy(), directed=False)[1]
    sizes = np.bincount(labels)
    cycles = np.bincount(labels, graph.degrees) // 2 - sizes + 1
    return bool(sizes[cycles > size_limits.compute_max_cycles(sizes)].sum() > MAX_OUTSIDE_FRACTION * graph.n)


def describe_ordered_competitor(ensemble: ClusterEnsemble, model: Model, search: SearchResult) -> str:
    """Return why a structure that `search` found on `model` invalidates `ensemble`, or an empty string.

    `model` has the coefficients of `ensemble`, and may have fewer nodes. Its graphs are then repeated.
    """
    n, log_z = ensemble.conditions.node_counts.sum(), ensemble.compute_log_z()[0]
    copies, evaluator, g = n / model.n, LogWeightEvaluator(model), Adjacency(model.n)
    if search.oversized and search.oversized.log_weight > log_z - ensemble.log_weight.empty_value:
        return f"A component of {search.oversized.edge_count:,} edges outweighs the clusters."
    for graph, motif, _, _ in search.candidates:
        g.load(graph.edges)
        lower = evaluator.reset(g) + compute_symmetry(graph, search.node_classes).log_labelling_count
        lower -= min(motif.log_automorphisms, 0.0)  # the other graphs that a random motif stands for
        component_count = connected_components(graph.to_scipy(), directed=False)[0]
        lower = copies * (lower + (model.n - component_count) * math.log(copies))
        description = f"A structure with a mean degree of {graph.degrees.mean():.3g}"
        if is_outside(graph, ensemble.table.layout.size_limits):
            if lower + MARGIN_PER_NODE * n > log_z - NEGLIGIBLE_LOG_WEIGHT:
                return f"{description}, whose components the table lacks, may outweigh the clusters."
        # Stirling's formula errs by a few units for each further copy.
        elif lower > log_z + 5 * ensemble.compute_log_z_error() + 1 + 10 * (copies - 1):
            return f"{description} outweighs the table, so the walks have missed it."
    return ""
