"""Independent edges between classes of nodes."""

import math

import numpy as np

from gibbsgraph.compiled.arrays import FloatTable, Int32Table, Int64s
from gibbsgraph.compiled.jit import kernel
from gibbsgraph.compiled.random import Random


def compute_edge_capacity(mean_edge_count: float) -> int:
    """Return an edge count that lies more than ten standard deviations above the mean."""
    return math.ceil(mean_edge_count + 10 * math.sqrt(mean_edge_count)) + 30


@kernel
def sample_bernoulli_edges(
    starts: Int64s, probabilities: FloatTable, random: Random, pairs: Int32Table
) -> int:
    """Fill `pairs` with edges by geometric skipping, and return their number.

    Class a holds the nodes from `starts[a]` to `starts[a + 1]`. Only the lower triangle of `probabilities` is
    read.
    """
    count = 0
    for a in range(len(probabilities)):
        height = starts[a + 1] - starts[a]
        for b in range(a + 1):
            # Within a class, a node is paired with those that follow it in the next half of a cycle.
            width = starts[b + 1] - starts[b] if b < a else height // 2
            rate, cell = -math.log1p(-probabilities[a, b]), -1.0
            while count < len(pairs):
                cell += 1 + np.floor(random.draw_exponential() / rate)
                if not cell < height * width:
                    break
                row = int(cell) // width
                column = int(cell) - row * width
                if b == a:
                    if 2 * (column + 1) == height and row >= width:  # opposite nodes occur twice
                        continue
                    column += row + 1 - height * (column + row + 1 >= height)
                pairs[count, 0], pairs[count, 1] = starts[a] + row, starts[b] + column
                count += 1
    return count
