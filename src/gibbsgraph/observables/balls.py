"""The ball rule. A node's ball is the subgraph induced within a radius of it.

A node is inside a structure if its ball is isomorphic to one of the structure's own, centre to centre.
"""

import numpy as np

from gibbsgraph.compiled.arrays import Int32s, Int64s, get_slice
from gibbsgraph.compiled.jit import inline, kernel
from gibbsgraph.compiled.structs import Struct
from gibbsgraph.graphs.adjacency import Adjacency
from gibbsgraph.graphs.fibrils import build
from gibbsgraph.graphs.graph import Graph

BALL_RADIUS = 2
HASH_MASK = 2**31 - 1


class Ball(Struct):
    """Recognises one reference ball. The nodes of a ball are indexed in breadth-first order.

    Colour refinement rejects nearly every other ball, and limits the backtracking that proves a match.
    """

    radius: int
    size: int
    degree: int  # of the centre
    neighbour_degree_sum: int
    half_edge_count: int
    colour_sum: int
    reference_colours: Int64s
    row_start: Int32s  # by reference node: where its neighbours begin in `reference_neighbours`
    reference_neighbours: Int32s  # only those of lower index

    candidate_half_edge_count: int  # the candidate is the ball under test, whose nodes are in `g.queue`
    colours: Int64s
    next_colours: Int64s
    image: Int32s  # the candidate node that each reference node maps to
    cursor: Int32s  # by reference node: the number of images that were tried
    is_used: Int32s

    def __init__(self, template: Adjacency, radius: int) -> None:
        self.radius, self.size = radius, template.n
        self.reference_colours, self.colours, self.next_colours = np.zeros((3, template.n), np.int64)
        self.row_start, self.image, self.cursor, self.is_used = np.zeros((4, template.n + 1), np.int32)
        self.reference_neighbours = np.zeros(template.edge_count, np.int32)

    @kernel
    def set_reference(self, template: Adjacency, centre: int) -> None:
        self.size = self._collect_candidate(template, centre)
        self.degree, self.neighbour_degree_sum = (
            template.degree[centre],
            _sum_neighbour_degrees(template, centre),
        )
        self.colour_sum = self._refine_colours(template)
        self.half_edge_count, count = self.candidate_half_edge_count, 0
        for index in range(self.size):
            self.reference_colours[index] = self.colours[index]
            for neighbour in template.neighbours(template.queue[index]):
                if 0 < template.mark[neighbour] <= index:
                    self.reference_neighbours[count] = template.mark[neighbour] - 1
                    count += 1
            self.row_start[index + 1] = count
        _clear_marks(template, self.size)

    @kernel
    def matches_at(self, g: Adjacency, centre: int) -> bool:
        """Test the ball of `centre`. After a match, its nodes are the first `size` entries of `g.queue`."""
        if g.degree[centre] != self.degree or _sum_neighbour_degrees(g, centre) != self.neighbour_degree_sum:
            return False
        size = self._collect_candidate(g, centre)
        is_match = (
            size == self.size
            and self._refine_colours(g) == self.colour_sum
            and self.candidate_half_edge_count == self.half_edge_count
            and self._is_isomorphic(g)
        )
        _clear_marks(g, size)
        return is_match

    @kernel
    def mark_matches(self, g: Adjacency, flags: Int32s, marks_whole_ball: bool) -> None:
        for centre in range(g.n):
            if self.matches_at(g, centre):
                for node in get_slice(g.queue, 0, self.size if marks_whole_ball else 1):
                    flags[node] = 1

    @kernel
    def _collect_candidate(self, g: Adjacency, centre: int) -> int:
        """Return the size of the ball, or `size` + 1 if it is larger.

        A node's mark becomes 1 + its index, and its colour becomes its distance from `centre`.
        """
        g.queue[0], g.mark[centre], self.colours[0] = centre, 1, 0
        head, count = 0, 1
        while head < count and self.colours[head] < self.radius:
            for neighbour in g.neighbours(g.queue[head]):
                if not g.mark[neighbour]:
                    g.queue[count], g.mark[neighbour] = neighbour, count + 1
                    if count == self.size:
                        return count + 1
                    self.colours[count] = self.colours[head] + 1
                    count += 1
            head += 1
        return count

    @kernel
    def _refine_colours(self, g: Adjacency) -> int:
        """Hash each node's colour with those of its neighbours, and return the sum of the last colours."""
        total = 0
        for _ in range(self.colours[self.size - 1] + 1):  # enough rounds to reach the centre
            total = self.candidate_half_edge_count = 0
            for index in range(self.size):
                colour = self.colours[index]
                for neighbour in g.neighbours(g.queue[index]):
                    if g.mark[neighbour]:
                        colour += _hash_colour(self.colours[g.mark[neighbour] - 1])
                        self.candidate_half_edge_count += 1
                self.next_colours[index] = _hash_colour(colour & HASH_MASK)
            for index in range(self.size):
                self.colours[index] = self.next_colours[index]
                total += self.colours[index]
        return total

    @inline
    def _is_isomorphic(self, g: Adjacency) -> bool:
        """Search for a bijection that keeps every edge. With equal edge counts it is an isomorphism."""
        for index in range(self.size):
            self.is_used[index] = index == 0
        index, self.image[0], self.cursor[1] = 1, 0, 0
        while 0 < index < self.size:
            parent = self.reference_neighbours[self.row_start[index]]
            choices = g.neighbours(g.queue[self.image[parent]])
            if self.cursor[index] == len(choices):
                index -= 1
                self.is_used[self.image[index]] = 0
                continue
            choice = g.mark[choices[self.cursor[index]]] - 1
            self.cursor[index] += 1
            if choice >= 0 and self._is_consistent(g, index, choice):
                self.image[index], self.is_used[choice] = choice, 1
                index += 1
                self.cursor[index] = 0
        return index == self.size

    @inline
    def _is_consistent(self, g: Adjacency, index: int, choice: int) -> bool:
        if self.is_used[choice] or self.colours[choice] != self.reference_colours[index]:
            return False
        for entry in range(self.row_start[index], self.row_start[index + 1]):
            if not g.bonded(g.queue[choice], g.queue[self.image[self.reference_neighbours[entry]]]):
                return False
        return True


@inline
def _hash_colour(colour: int) -> int:
    product = (colour + 1) * 2654435761  # Knuth's multiplier; `colour` has 31 bits, so there is no overflow
    return (product ^ product >> 29) & HASH_MASK


@inline
def _sum_neighbour_degrees(g: Adjacency, centre: int) -> int:
    total = 0
    for neighbour in g.neighbours(centre):
        total += g.degree[neighbour]
    return total


@inline
def _clear_marks(g: Adjacency, count: int) -> None:
    for node in get_slice(g.queue, 0, count):
        g.mark[node] = 0


def build_template_balls(template: Graph, radius: int) -> list[Ball]:
    """Return one `Ball` for each distinct ball of a node that is not isolated."""
    g, balls = Adjacency(template.n), list[Ball]()
    g.load(template.edges)
    for centre in np.flatnonzero(template.degrees).tolist():
        if not any(ball.matches_at(g, centre) for ball in balls):
            balls.append(Ball(g, radius))
            balls[-1].set_reference(g, centre)
    return balls


def build_fibril_ball(kind: str) -> Ball:
    """Return the ball of an infinite fibril. A ring of six layers is the shortest that has it."""
    (ball,) = build_template_balls(build(kind, layers=6, ring=True), BALL_RADIUS)
    return ball
