"""Frozen defects, which chains can share and R-hat cannot show.

If one of m possible moves raises the log weight of a graph by x, such graphs have a total probability below
m · exp(−x). So a draw with a much larger gain than ln m is not from equilibrium.
"""

import math

import numpy as np

from gibbsgraph.compiled.arrays import Floats, Int32Table
from gibbsgraph.compiled.jit import kernel
from gibbsgraph.graphs.adjacency import Adjacency
from gibbsgraph.mcmc.chain_state import ChainState
from gibbsgraph.models.model import Model
from gibbsgraph.parallel import CancellationToken, get_cancellation_token

LOG_MARGIN = 12.0
HUB_COUNT = 12  # unsaturated nodes of highest degree that are tried against all others
MAX_COMPLETE_PAIRS = 5_000  # up to this many, every pair is tried
RELOCATION_CANDIDATES = 8  # additions, and removals, that are tried in all combinations
MAX_REPAIRS = 50


def find_defect(state: ChainState, model: Model) -> tuple[float, np.ndarray] | None:
    """Return the gain and the pairs to toggle, if a toggle or a relocation gains implausibly much."""
    if model.conserve == "degrees" or not model.sample_space.pair_count:
        return None
    removals, additions = state.g.edges(), _list_additions(state, model)
    removals = removals[model.sample_space.is_free(*removals.T)]
    removal_gains, addition_gains = (_evaluate_moves(state, pairs) for pairs in (removals, additions))
    best_removals, best_additions = (
        pairs[np.argsort(-gains)[: min(RELOCATION_CANDIDATES, np.isfinite(gains).sum())]]
        for pairs, gains in ((removals, removal_gains), (additions, addition_gains))
    )
    relocations = np.hstack(
        [np.repeat(best_removals, len(best_additions), 0), np.tile(best_additions, (len(best_removals), 1))]
    )
    log_pairs = math.log(model.sample_space.pair_count)
    options = [(relocations, _evaluate_moves(state, relocations), log_pairs + math.log(len(removals) + 1))]
    if not model.conserve:
        options += [(removals, removal_gains, log_pairs), (additions, addition_gains, log_pairs)]
    for moves, gains, log_move_count in options[::-1]:
        if len(gains) and gains.max() > log_move_count + LOG_MARGIN:
            return float(gains.max()), moves[gains.argmax()].reshape(-1, 2)
    return None


def repair_defects(state: ChainState, model: Model) -> bool:
    """Remove defects from the graph of `state`. Return True if there was one."""
    for repair_count in range(MAX_REPAIRS):
        if (defect := find_defect(state, model)) is None:
            return repair_count > 0
        edges = set(map(tuple, np.sort(state.g.edges()).tolist())) ^ set(
            map(tuple, np.sort(defect[1]).tolist())
        )
        state.load(model.graph.with_edges(edges).edges)
    return True


def _list_additions(state: ChainState, model: Model) -> np.ndarray:
    """Return all pairs of a small graph. Otherwise return those of hubs, and random ends of two-paths."""
    space, g = model.sample_space, state.g
    pairs = space.list_pairs() if space.pair_count <= MAX_COMPLETE_PAIRS else _sample_pairs(g)
    codes, edge_codes = (np.sort(rows).astype(np.int64) @ [g.n, 1] for rows in (pairs, g.edges()))
    return pairs[space.is_free(*pairs.T) & ~np.isin(codes, edge_codes)]


def _sample_pairs(g: Adjacency) -> np.ndarray:
    rng, half_edges = np.random.default_rng(g.edge_count), g.half_edge_node[: 2 * g.edge_count]
    ranks = np.where(g.degree < g.max_degree, g.degree + rng.random(g.n), -1)
    hubs = np.argsort(-ranks)[:HUB_COUNT]
    hub_pairs = np.column_stack([np.repeat(hubs, g.n), np.tile(np.arange(g.n), len(hubs))])
    middles = half_edges.reshape(-1, 2)[:, ::-1].ravel()
    ends = g.neighbour_pool[g.row_start[middles] + rng.integers(g.degree[middles])]
    return np.concatenate([hub_pairs, np.column_stack([half_edges, ends])])


def _evaluate_moves(state: ChainState, moves: np.ndarray) -> Floats:
    gains = np.full(len(moves), -np.inf)
    _fill_gains(state, np.ascontiguousarray(moves, np.int32), gains, get_cancellation_token())
    return gains


@kernel
def _fill_gains(state: ChainState, moves: Int32Table, gains: Floats, cancellation: CancellationToken) -> None:
    """A row is a pair to toggle, or an edge to remove and a pair to add. The graph is left as it was."""
    g, evaluator, last = state.g, state.evaluator, moves.shape[1] - 2
    for row in range(len(moves)):
        if cancellation.requested:
            return
        a, b, i, j = moves[row, 0], moves[row, 1], moves[row, last], moves[row, last + 1]
        removes, gain = g.bonded(a, b), 0.0
        if removes:
            g.remove(g.find_half_edge(a, b))
            gain += evaluator.record_toggle(g, a, b, -1.0)
        adds = last > 0 or not removes
        if adds:
            fits = g.is_unsaturated(i) and g.is_unsaturated(j)
            gain += evaluator.record_toggle(g, i, j, 1.0) if fits else -math.inf
        gains[row] = gain + evaluator.compute_nonlinear_delta()
        evaluator.end_transaction(False)
        if removes:
            g.add(a, b)
