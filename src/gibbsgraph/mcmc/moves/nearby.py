"""Proposals of a new partner for one endpoint of an edge that tend to close a two-path."""

from gibbsgraph.compiled.jit import inline, kernel
from gibbsgraph.compiled.random import Random
from gibbsgraph.graphs.adjacency import Adjacency

UNIFORM_PROBABILITY = 0.1  # of a partner drawn from all nodes, which lets an edge leave its triangles


@inline
def sample_two_step_walk(g: Adjacency, random: Random, half_edge: int) -> int:
    """Return the end of a two-step random walk from the node of `half_edge` that avoids its edge at first."""
    node = g.half_edge_node[half_edge]
    if g.degree[node] == 1:
        return node
    index = random.draw_integer(g.degree[node] - 1)
    middle = g.neighbours(node)[index + (index >= g.position[half_edge])]
    return g.neighbours(middle)[random.draw_integer(g.degree[middle])]


@inline
def sample_partner(g: Adjacency, random: Random, half_edge: int) -> int:
    """Return a node from `sample_two_step_walk`, or occasionally any node."""
    return (
        random.draw_integer(g.n)
        if random.draw_uniform() < UNIFORM_PROBABILITY
        else sample_two_step_walk(g, random, half_edge)
    )


@kernel
def compute_partner_probability(g: Adjacency, node: int, old: int, new: int) -> float:
    """Return the probability that `sample_partner` gives `new` for the half-edge from `node` to `old`."""
    paths = 0.0
    for middle in g.common_neighbours(node, new):
        paths += (middle != old) / g.degree[middle]
    return UNIFORM_PROBABILITY / g.n + (1 - UNIFORM_PROBABILITY) * paths / max(g.degree[node] - 1, 1)
