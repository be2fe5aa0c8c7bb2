"""The move that replaces whole components by others on the same nodes."""

import math

import numpy as np

from gibbsgraph.compiled.arrays import Int32s, Int32Table, get_slice
from gibbsgraph.compiled.jit import inline, kernel
from gibbsgraph.compiled.structs import Struct
from gibbsgraph.graphs.adjacency import Adjacency
from gibbsgraph.mcmc.chain_state import ChainState
from gibbsgraph.mcmc.moves.move import Move

MAX_POSITIONS = 100
SCAN_NODES = 16  # nodes whose scan costs about as much as evaluating one toggle


class _Pattern(Struct):
    """A graph on the positions of a move, and the search for a copy of it among the components."""

    edges: Int32Table
    adjacency: Int32Table
    degrees: Int32s
    order: Int32s  # of the search: breadth first in each component
    parents: Int32s  # by position: a neighbour that comes earlier in `order`, or −1
    position_pools: Int32s
    node_pools: Int32s
    roots: Int32s  # working space: the nodes of one degree

    def __init__(self, edges: np.ndarray, position_pools: np.ndarray, node_pools: np.ndarray) -> None:
        size = len(position_pools)
        self.edges, self.position_pools, self.node_pools = edges, position_pools, node_pools
        self.adjacency, self.parents = np.zeros((size, size), np.int32), np.full(size, -1, np.int32)
        self.adjacency[*self.edges.T] = self.adjacency[*self.edges.T[::-1]] = 1
        self.degrees, self.roots = self.adjacency.sum(axis=1), np.zeros(len(node_pools), np.int32)
        order: list[int] = []
        for root in np.argsort(-self.degrees, kind="stable").tolist():
            members = [] if root in order else [root]
            for position in members:
                children = [k for k in np.flatnonzero(self.adjacency[position]).tolist() if k not in members]
                self.parents[children] = position
                members += children
            order += members
        self.order = np.array(order)

    @kernel
    def match_nodes(self, state: ChainState, images: Int32s, draws_images: bool) -> float:
        """Return −ln of the probability that the search picks `images`, or −inf if it finds no node.

        Each position takes a random node among those that fit the earlier ones.
        """
        g, log_choices, root_degree, root_count = state.g, 0.0, -1, 0
        for index, position in enumerate(self.order):
            if self.parents[position] < 0 and self.degrees[position] != root_degree:
                root_degree = self.degrees[position]
                root_count = self._list_roots(state, root_degree)
            candidates = get_slice(self.roots, 0, root_count)
            if self.parents[position] >= 0:
                candidates = g.neighbours(images[self.parents[position]])
            count = 0
            for node in candidates:
                if self._fits_position(g, images, node, index):
                    count += 1
                    if draws_images and not state.random.draw_integer(count):
                        images[position] = node
            state.evaluation_count += len(candidates) * index // (4 * SCAN_NODES)
            if not count:
                return -math.inf
            log_choices += math.log(count)
        return log_choices

    @kernel
    def _list_roots(self, state: ChainState, degree: int) -> int:
        count = 0
        for node in range(state.g.n):
            if state.g.degree[node] == degree:
                self.roots[count] = node
                count += 1
        state.evaluation_count += state.g.n // SCAN_NODES
        return count

    @inline
    def _fits_position(self, g: Adjacency, images: Int32s, node: int, index: int) -> bool:
        position = self.order[index]
        if g.degree[node] != self.degrees[position] or self.node_pools[node] != self.position_pools[position]:
            return False
        for earlier in get_slice(self.order, 0, index):
            if images[earlier] == node:
                return False
            if (
                self.degrees[position]
                and g.bonded(images[earlier], node) != self.adjacency[earlier, position]
            ):
                return False
        return True


class MotifExchange(Move, is_selectable=False):
    """Find a copy of one pattern, and turn it into the other, in either direction.

    If one pattern has no edges, this builds a motif from isolated nodes and skips the barrier of assembling
    it edge by edge. The proposal is an ordered tuple of nodes, so its Hastings ratio needs no automorphisms.
    """

    name = "motif"
    proposal_overhead = 2.0
    pilot_scale = 0.2
    max_work_share = 0.2
    barrier_weight = 2.0

    patterns: list[_Pattern]
    images: Int32s  # the node of each position

    def __init__(
        self, first: np.ndarray, second: np.ndarray, position_pools: np.ndarray, node_pools: np.ndarray
    ) -> None:
        """`first` and `second` are edges by position. A position matches only the nodes of its pool."""
        self.patterns = [_Pattern(edges, position_pools, node_pools) for edges in (first, second)]
        self.images = np.zeros(len(position_pools), np.int32)

    def adapt(self, state: ChainState) -> None:
        state.reserve_removals(max(len(pattern.edges) for pattern in self.patterns))

    def step(self, state: ChainState) -> None:
        g, images, direction = state.g, self.images, state.random.draw_integer(2)
        source, target = self.patterns[direction], self.patterns[1 - direction]
        log_forward_choices = source.match_nodes(state, images, True)
        if log_forward_choices == -math.inf:
            return
        for position, node in enumerate(images):
            if target.degrees[position] > g.max_degree[node]:
                return
        for edge in range(len(source.edges)):
            state.remove_edge(g.find_half_edge(images[source.edges[edge, 0]], images[source.edges[edge, 1]]))
        for edge in range(len(target.edges)):
            state.add_edge(images[target.edges[edge, 0]], images[target.edges[edge, 1]])
        state.accept_or_reject(log_forward_choices - target.match_nodes(state, images, False))
