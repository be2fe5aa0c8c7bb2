"""The null models that are sampled uniformly by edge swaps."""

import math
import threading
from collections.abc import Sequence
from typing import Any

import numpy as np

from gibbsgraph.compiled.arrays import Int32Table
from gibbsgraph.compiled.jit import kernel
from gibbsgraph.compiled.random import Random
from gibbsgraph.errors import ConvergenceError
from gibbsgraph.graphs.adjacency import Adjacency
from gibbsgraph.graphs.cover import count_pairs
from gibbsgraph.graphs.graph import Graph
from gibbsgraph.graphs.pair_set import decode_pairs, encode_pairs
from gibbsgraph.mcmc.chain import Chain
from gibbsgraph.mcmc.chain_state import ChainState
from gibbsgraph.mcmc.moves.joint_swap import JointSwap
from gibbsgraph.mcmc.moves.move import Move
from gibbsgraph.mcmc.moves.rewire import Rewire
from gibbsgraph.mcmc.moves.swap import Swap
from gibbsgraph.models.model import Model
from gibbsgraph.models.sample_space import SampleSpace
from gibbsgraph.null_models.constraints import Constraint, classify_with_modes
from gibbsgraph.observables.base.statistics import statistics
from gibbsgraph.terms.targets import target

VIOLATION_ENERGY = 1e6  # no move that violates a constraint is accepted
MOVES_PER_LOST_EDGE = 6  # edges moved for each one that the graph no longer shares with the input


class ThreadWorkspace(threading.local):
    """Scratch state that each thread builds for itself. It never affects a result, and is not pickled."""

    def __reduce__(self) -> Any:
        return ThreadWorkspace, ()


@kernel
def count_shared_edges(g: Adjacency, edges: Int32Table) -> int:
    count = 0
    for index in range(len(edges)):
        count += g.bonded(edges[index, 0], edges[index, 1])
    return count


class Shuffle:
    """Every graph with these degrees, or these joint degrees, that meets `constraints` is equally likely.

    Each draw is its own chain from the input. Its length is fixed beforehand, by a pilot chain, as a chain
    that chose its own stopping time would be biased.
    """

    def __init__(
        self,
        graph: Graph,
        joint: bool,
        seed: np.random.SeedSequence,
        effort: float,
        constraints: Sequence[Constraint] = (),
    ) -> None:
        self.joint, self.constraints, self.workspace = joint, constraints, ThreadWorkspace()
        self.is_dense = 2 * len(graph.edges) > count_pairs(graph) and not constraints
        if self.is_dense:  # most swaps would hit an edge, so the missing edges are shuffled instead
            self.all_codes = encode_pairs(SampleSpace(graph).list_pairs(), graph.n)
            graph = graph.with_edges(self._compute_complement(graph.edges, graph.n))
        terms = [constraint.build_term(graph) for constraint in constraints]
        penalties = sum(target(term, statistics(graph, term).to_numpy()) for term in terms)
        self.model = Model(VIOLATION_ENERGY * penalties if terms else 0, graph, conserve="degrees")
        self.edges = graph.edges.astype(np.int32)
        is_unique = _has_no_joint_swap(graph) if joint else self.model.sample_space.has_one_graph()
        self.steps = 0 if is_unique else self._estimate_mixing_steps(seed, effort)

    def draw(self, seed: np.random.SeedSequence) -> np.ndarray:
        chain = self._reset_chain(seed)
        chain.advance(self.steps)
        edges = chain.state.g.edges()
        return self._compute_complement(edges, self.model.n) if self.is_dense else edges

    def _compute_complement(self, edges: np.ndarray, n: int) -> np.ndarray:
        return decode_pairs(np.delete(self.all_codes, self.all_codes.searchsorted(encode_pairs(edges, n))), n)

    def _reset_chain(self, seed: np.random.SeedSequence) -> Chain:
        if not hasattr(self.workspace, "chain"):
            self.workspace.chain = Chain(ChainState(self.model, self.edges, seed), *self._create_moves())
        chain = self.workspace.chain
        chain.state.g.load(self.edges)  # the values of the constraints are the same on every graph
        chain.state.random = Random(seed)
        if self.constraints:  # restart the cycle of moves
            chain.adapt(chain.proposals_per_cycle.tolist())
        return chain

    def _create_moves(self) -> tuple[list[Move], list[int]]:
        graph = self.model.graph
        if self.joint:
            return [JointSwap(classify_with_modes(graph, graph.degrees))], [4096]
        if not self.constraints:
            return [Swap()], [4096]
        moves = [constraint.create_move(graph) for constraint in self.constraints]
        return [*moves, Swap(), Rewire()], [*[48] * len(moves), 8, 8]

    def _estimate_mixing_steps(self, seed: np.random.SeedSequence, effort: float) -> int:
        """Return twice the steps after which the overlap with the input plateaus while edges still move."""
        chain, count = self._reset_chain(seed), len(self.edges)
        steps, lost, segment_length = 0, 0, max(3 * count, 500)
        while steps <= effort * max(2000 * count, 2e8):
            lost_before, toggled = lost, chain.state.accepted_toggle_count
            chain.advance(segment_length)
            steps, lost = steps + segment_length, count - count_shared_edges(chain.state.g, self.edges)
            moved = (chain.state.accepted_toggle_count - toggled) / 2
            has_plateaued = lost - lost_before <= 3 * math.sqrt(min(lost, count - lost) + 1)
            if has_plateaued and moved >= max(MOVES_PER_LOST_EDGE * lost, 200):
                return steps
            if self.constraints and steps > effort * max(200 * count, 1e6) and not (lost or moved):
                break
            segment_length = steps
        raise ConvergenceError(
            f"After {steps:,} swaps the chain had not forgotten the input, as hardly any swap is "
            f"possible. Raise effort from {effort:g}, or preserve less."
        )


def _has_no_joint_swap(graph: Graph) -> bool:
    """Whether all nodes of equal degree and mode have the same neighbours, apart from each other."""
    classes = classify_with_modes(graph, graph.degrees)
    matrix, order = graph.to_scipy(), np.argsort(classes, kind="stable")
    is_pair = np.diff(classes[order]) == 0
    first, second = order[:-1][is_pair], order[1:][is_pair]
    if not len(first):
        return True
    differences = abs(matrix[first] - matrix[second]).sum(axis=1)
    return bool((differences == 2 * matrix[first, second]).all())
