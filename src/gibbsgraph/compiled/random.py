"""Random streams for compiled code."""

import hashlib
import math
from typing import Any

import numpy as np

from gibbsgraph.compiled.jit import inline
from gibbsgraph.compiled.structs import Struct
from gibbsgraph.errors import validate_integer

Seed = int | np.random.SeedSequence | None


def derive_seed(seed: Seed, *task: Any) -> np.random.SeedSequence:
    """Return the seed of a task. It depends on `seed` and the name `task`, never on the worker."""
    if not isinstance(seed, np.random.SeedSequence):
        seed = np.random.SeedSequence(validate_integer("seed", fresh_seed() if seed is None else seed))
    key = [int.from_bytes(hashlib.sha256(str(part).encode()).digest()[:8]) for part in task]
    return np.random.SeedSequence(seed.entropy, spawn_key=(*seed.spawn_key, *key))


def fresh_seed() -> int:
    """A seed from the system's entropy, small enough to be stored and typed in again."""
    return int(np.random.default_rng().integers(2**53))


class Random(Struct):
    """The SFC64 generator. It gives the same bits as `numpy.random.SFC64`, with its state in fields."""

    a: np.uint64
    b: np.uint64
    c: np.uint64
    counter: np.uint64

    def __init__(self, seed: np.random.SeedSequence) -> None:
        self.a, self.b, self.c, self.counter = np.random.SFC64(seed).state["state"]["state"]

    @inline
    def draw_bits(self) -> np.uint64:
        result = self.a + self.b + self.counter
        self.counter += np.uint64(1)
        self.a = self.b ^ (self.b >> 11)
        self.b = self.c + (self.c << 3)
        self.c = ((self.c << 24) | (self.c >> 40)) + result
        return result

    @inline
    def draw_integer(self, n: int) -> int:
        """An integer from 0 to n − 1, for 0 < n < 2^31, with no bias (Lemire's method)."""
        while True:
            product = int(np.int64(self.draw_bits() >> 32)) * n
            remainder = product & 0xFFFFFFFF
            if remainder >= n or remainder >= 0x100000000 % n:
                return product >> 32

    @inline
    def draw_integer_pair(self, first_n: int, second_n: int) -> tuple[int, int]:
        """Two independent results of `draw_integer`, nearly always from one word."""
        bits = self.draw_bits()
        first = self._scale_half_word(int(np.int64(bits >> 32)), first_n)
        return first, self._scale_half_word(int(np.int64(bits)) & 0xFFFFFFFF, second_n)

    @inline
    def _scale_half_word(self, half_word: int, n: int) -> int:
        product = half_word * n
        remainder = product & 0xFFFFFFFF
        if remainder >= n or remainder >= 0x100000000 % n:
            return product >> 32
        return self.draw_integer(n)

    @inline
    def draw_uniform(self) -> float:
        """A number strictly between 0 and 1."""
        return (int(np.int64(self.draw_bits() >> 12)) + 0.5) * 2.0**-52

    @inline
    def draw_exponential(self) -> float:
        """A waiting time of mean 1."""
        return -math.log(self.draw_uniform())

    @inline
    def accept_with_probability(self, factor: float, exponent: float) -> bool:
        """Return True with probability min(1, `factor` * exp(`exponent`)). `factor` must be positive.

        A float's bits, read as an integer, give its log to within 0.06. The exact log is rarely needed.
        """
        u = self.draw_uniform()
        bit_difference = np.float64(u).view(np.int64) - np.float64(factor).view(np.int64)
        approximate_log = bit_difference * (math.log(2) / 2**52)
        if abs(exponent - approximate_log) < 0.06:
            return exponent > math.log(u / factor)
        return bool(exponent > approximate_log)
