"""The named initial graphs: one disordered, and one packed with cliques."""

import math
from typing import Any

import numpy as np

from gibbsgraph.compiled.arrays import Floats, Int32s
from gibbsgraph.compiled.jit import kernel
from gibbsgraph.errors import InputError, validate_choice
from gibbsgraph.graphs.adjacency import Adjacency
from gibbsgraph.graphs.graph import Graph, is_graph_collection
from gibbsgraph.graphs.realize import build_cliques_with_degrees
from gibbsgraph.mcmc.chain import Chain
from gibbsgraph.mcmc.chain_state import ChainState
from gibbsgraph.mcmc.moves.move import Move
from gibbsgraph.mcmc.moves.pivot import Pivot
from gibbsgraph.mcmc.moves.relocate import Relocate
from gibbsgraph.mcmc.moves.swap import Swap
from gibbsgraph.mcmc.restricted_states import build_saturated_groups
from gibbsgraph.models.evaluator import LogWeightEvaluator
from gibbsgraph.models.model import Model
from gibbsgraph.parallel import run_tasks

DEFAULT_CLIQUE_SIZE = 8
MAX_FULL_PACKING_SIZE = 16  # cliques up to this size cover all nodes; larger ones cover fewer
MAX_PILOT_WORK = 1e8  # node visits in evaluating one clique
MAX_PACKING_WORK = 1e9  # node visits in evaluating a whole packed graph


def build_initial_graphs(model: Model, start: Any, chains: int) -> list[Graph]:
    """Return one checked graph for each chain, from the `start` argument of `sample`."""
    names = ["shuffled" if model.conserve else "empty", "cliques"]
    if start is None:
        start = (names * chains)[:chains]
    starts = list(start) if is_graph_collection(start) else [start] * chains
    if len(starts) != chains:
        raise InputError(f"start lists {len(starts)} graphs for {chains} chains. Give one, or one per chain.")
    builders = dict(zip(names, (build_disordered_graph, _build_clique_graph), strict=True))
    requested = dict.fromkeys(validate_choice("start", s, names) for s in starts if isinstance(s, str))
    named = {name: builders[name](model) for name in requested}
    return [model.check_graph(named[s] if isinstance(s, str) else s, "The start") for s in starts]


def build_disordered_graph(model: Model) -> Graph:
    """Return the graph with no free edges, or a random graph with the model's conserved quantity."""
    if not model.conserve:
        return model.sample_space.build_minimal_graph()
    moves: list[Move] = [Swap(), Relocate()] if model.conserve == "edges" else [Swap()]
    state = _run_moves(model.replace(hamiltonian=0), model.graph, moves, 1000 + 10 * len(model.graph.edges))
    return model.graph.with_edges(state.g.edges())


def _run_moves(model: Model, start: Graph, moves: list[Move], steps: int) -> ChainState:
    chain = Chain(ChainState(model, start.edges, np.random.SeedSequence(0)), moves, [64] * len(moves))
    run_tasks([lambda: chain.advance(steps)])
    return chain.state


def _build_clique_graph(model: Model) -> Graph:
    """Return packed cliques. With conserved edges, return one large core instead if that is heavier."""
    if model.sample_space.is_restricted:
        return model.graph if model.conserve else build_saturated_groups(model)
    if not model.conserve:
        return build_packed_cliques(model, _choose_clique_size(model))
    cliques = model.graph.with_edges(build_cliques_with_degrees(model.graph.degrees).edges)
    if model.conserve == "degrees":
        return cliques
    evaluator, edge_count = LogWeightEvaluator(model), len(cliques.edges)
    size = math.isqrt(2 * edge_count) + 2
    while size > MAX_FULL_PACKING_SIZE and edge_count * evaluator.cost(size) > MAX_PACKING_WORK:
        size //= 2
    if len(core_edges := build_packed_cliques(model, size).edges) < edge_count:
        return cliques
    # A full clique seldom meets a target, so each graph is relaxed before the comparison.
    affordable_steps = MAX_PILOT_WORK / (50 + evaluator.cost(size))
    steps = 0 if evaluator.is_linear else int(min(100 * edge_count, affordable_steps))
    graphs = model.graph.with_edges(core_edges[:edge_count]), cliques
    return max(graphs, key=lambda graph: _run_moves(model, graph, [Relocate(), Pivot()], steps).log_weight)


def build_packed_cliques(model: Model, size: int) -> Graph:
    """Return disjoint cliques of up to `size` nodes, within the degree bounds."""
    order = np.argsort(-model.degree_bounds, kind="stable")
    is_full = size <= MAX_FULL_PACKING_SIZE
    order = order[: model.n if is_full else max(size, MAX_FULL_PACKING_SIZE * model.n // size)]
    clique_sizes = np.minimum(model.degree_bounds[order] + 1, size)
    edges = [np.zeros((0, 2), np.int32)]
    for clique_size in np.unique(clique_sizes):
        nodes = order[clique_sizes == clique_size].astype(np.int32)
        split = len(nodes) - len(nodes) % clique_size
        for cliques in nodes[:split].reshape(-1, clique_size), nodes[None, split:]:
            edges.append(cliques[:, np.column_stack(np.triu_indices(cliques.shape[1], 1))].reshape(-1, 2))
    return model.graph.with_edges(np.concatenate(edges))


def _choose_clique_size(model: Model) -> int:
    """Return the clique size with the highest log weight per node, if that is positive and it is large."""
    evaluator, bounds = LogWeightEvaluator(model), model.degree_bounds
    order = np.argsort(-bounds, kind="stable").astype(np.int32)
    max_size = int(np.sum(bounds[order] >= np.arange(model.n)))
    size = max_size if max_size <= MAX_FULL_PACKING_SIZE else DEFAULT_CLIQUE_SIZE
    while size > 4 and model.n * size / 2 * evaluator.cost(size) > MAX_PACKING_WORK:
        size -= 1
    sizes = np.arange(1, min(max_size, 2048) + 1)
    sizes = sizes[[k**2 / 2 * evaluator.cost(k) <= MAX_PILOT_WORK for k in sizes.tolist()]]
    if len(sizes) <= size:
        return size
    g, log_weights = Adjacency(model.n), np.zeros(len(sizes))
    evaluator.reset(g)
    _grow_clique(g, evaluator, order, log_weights)
    node_log_weights = log_weights / sizes
    return max(size, int(sizes[node_log_weights.argmax()])) if node_log_weights.max() > 0 else size


@kernel
def _grow_clique(g: Adjacency, evaluator: LogWeightEvaluator, nodes: Int32s, log_weights: Floats) -> None:
    total = 0.0
    for new in range(len(log_weights)):
        for old in range(new):
            total += evaluator.record_toggle(g, nodes[old], nodes[new], 1.0)
            g.add(nodes[old], nodes[new])
        total += evaluator.compute_nonlinear_delta()
        evaluator.end_transaction(True)
        log_weights[new] = total
