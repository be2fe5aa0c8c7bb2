"""Weighted random selection. Each total is recomputed from its children, so rounding does not accumulate."""

import numpy as np

from gibbsgraph.compiled.arrays import Floats, get_slice
from gibbsgraph.compiled.jit import inline, kernel
from gibbsgraph.compiled.random import Random
from gibbsgraph.compiled.structs import Struct

_BRANCHING_FACTOR = 8


@inline
def draw_weighted_index(weights: Floats, start: int, count: int, total: float, random: Random) -> int:
    """Draw an index in [`start`, `start + count`) by weight. `total` is their sum, accumulated in order."""
    threshold, cumulative, offset = random.draw_uniform() * total, 0.0, 0
    for weight in get_slice(weights, start, count - 1):
        cumulative += weight
        offset += cumulative <= threshold
    return start + offset


class SumTree(Struct):
    """An 8-ary sum tree. `sums[0]` is the total, and `sums[p]` is the sum of `sums[8p + 1 : 8p + 9]`."""

    sums: Floats
    first_leaf: int

    def __init__(self, count: int) -> None:
        self.first_leaf = 1
        while self.first_leaf * (_BRANCHING_FACTOR - 1) + 1 < count:
            self.first_leaf = self.first_leaf * _BRANCHING_FACTOR + 1
        self.sums = np.zeros(self.first_leaf + count + _BRANCHING_FACTOR)

    @inline
    def get_total(self) -> float:
        return self.sums[0]

    @inline
    def get_weight(self, leaf: int) -> float:
        return self.sums[self.first_leaf + leaf]

    @kernel
    def set_weight(self, leaf: int, weight: float) -> None:
        index = self.first_leaf + leaf
        self.sums[index] = weight
        while index:
            index, total = (index - 1) >> 3, 0.0
            for child in range(_BRANCHING_FACTOR):
                total += self.sums[_BRANCHING_FACTOR * index + 1 + child]
            self.sums[index] = total

    @inline
    def draw_leaf(self, random: Random) -> int:
        index = 0
        while index < self.first_leaf:
            index = draw_weighted_index(
                self.sums, _BRANCHING_FACTOR * index + 1, _BRANCHING_FACTOR, self.sums[index], random
            )
        return index - self.first_leaf
