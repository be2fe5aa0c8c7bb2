"""Connected components, by union–find."""

from gibbsgraph.compiled.arrays import Int32s, get_slice
from gibbsgraph.compiled.jit import inline, kernel
from gibbsgraph.graphs.adjacency import Adjacency


@inline
def _find_root(g: Adjacency, i: int) -> int:
    while g.queue[i] >= 0:
        i = g.queue[i]
    return i


@inline
def compute_component_sizes(g: Adjacency) -> Int32s:
    """Return the size of each component, isolated nodes included, as a view of `g.queue`."""
    return compute_weak_component_sizes(g, g.n)


@kernel
def compute_weak_component_sizes(g: Adjacency, n: int) -> Int32s:
    """As `compute_component_sizes`, with node `n` + i merged into node i, as a double cover needs."""
    for i in range(n):
        g.queue[i] = -1  # a node's parent, or minus the size of its component if it is the root
    for edge in range(g.edge_count):
        first, second = g.half_edge_node[2 * edge], g.half_edge_node[2 * edge + 1]
        a, b = _find_root(g, first - n * (first >= n)), _find_root(g, second - n * (second >= n))
        if a != b:
            large, small = (a, b) if g.queue[a] < g.queue[b] else (b, a)
            g.queue[large] += g.queue[small]
            g.queue[small] = large
    count = 0
    for i in range(n):
        size = -g.queue[i]
        g.queue[count] = size
        count += size > 0
    return get_slice(g.queue, 0, count)
