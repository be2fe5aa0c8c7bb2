"""Dense initial graphs in sample spaces where only some pairs are free."""

import numpy as np

from gibbsgraph.compiled.arrays import Int32Table
from gibbsgraph.compiled.jit import kernel
from gibbsgraph.graphs.adjacency import Adjacency
from gibbsgraph.graphs.graph import Graph
from gibbsgraph.models.evaluator import LogWeightEvaluator
from gibbsgraph.models.model import Model

MIN_GROUP_SIZE = 8
MAX_CANDIDATE_PAIRS = 2_000_000
MAX_EVALUATION_WORK = 1e8  # node visits in evaluating one candidate


def project_edges(model: Model, edges: np.ndarray) -> Graph:
    """Return the model's fixed edges, with each free one of the distinct `edges` that the bounds allow."""
    space, g = model.sample_space, Adjacency(model.n, model.degree_bounds)
    g.load(space.fixed_edges)
    _add_within_bounds(g, np.ascontiguousarray(edges[space.is_free(*edges.T)], np.int32))
    return model.graph.with_edges(g.edges())


def build_saturated_groups(model: Model) -> Graph:
    """Return disjoint groups of nodes, in which every free pair is an edge if the bounds allow it.

    The size of the groups is the one of highest log weight, among those that add a fair number of edges.
    """
    space, evaluator = model.sample_space, LogWeightEvaluator(model)
    node_class = space.free_pairs.node_class
    class_sizes, order = np.bincount(node_class), np.argsort(node_class, kind="stable")
    ranks = np.argsort(order) - (np.cumsum(class_sizes) - class_sizes)[node_class]
    order = np.argsort(ranks / class_sizes[node_class], kind="stable")  # each group gets all classes

    candidates: list[Graph] = []
    size = MIN_GROUP_SIZE
    while size < model.n and (not candidates or model.n * size <= 2 * MAX_CANDIDATE_PAIRS):
        indices = np.arange(0, model.n, size)[:, None, None] + np.column_stack(np.triu_indices(size, 1))
        candidates.append(project_edges(model, order[indices[indices[..., 1] < model.n]]))
        size *= 4
    if space.pair_count <= MAX_CANDIDATE_PAIRS:
        candidates.append(project_edges(model, space.list_pairs()))
    min_added_count = min(model.n, len(candidates[-1].edges) - len(space.fixed_edges)) / 4
    candidates = [g for g in candidates if len(g.edges) - len(space.fixed_edges) >= min_added_count]

    def compute_log_weight(graph: Graph) -> float:
        if len(graph.edges) * evaluator.cost(graph.degrees.max()) > MAX_EVALUATION_WORK:
            return -np.inf
        g = Adjacency(model.n)
        g.load(graph.edges)
        return evaluator.reset(g)

    return max(candidates, key=compute_log_weight)


@kernel
def _add_within_bounds(g: Adjacency, edges: Int32Table) -> None:
    for index in range(len(edges)):
        if g.is_unsaturated(edges[index, 0]) and g.is_unsaturated(edges[index, 1]):
            g.add(edges[index, 0], edges[index, 1])
