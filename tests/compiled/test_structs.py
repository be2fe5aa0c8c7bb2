"""Structs and their three types of method."""

import pickle

import numpy as np
import pytest

from gibbsgraph.compiled.arrays import Int32s
from gibbsgraph.compiled.jit import kernel
from gibbsgraph.compiled.structs import Struct, interpreted, virtual


class Part(Struct):
    @virtual
    def get_value(self, x: int) -> float | None: ...


class Double(Part):
    def get_value(self, x):
        return 2 * x


class Silent(Part):
    def get_value(self, x):
        pass


class Whole(Struct):
    parts: list[Part]
    log: Int32s
    count: int

    @interpreted
    def resize_log(self, size: int) -> None:
        if size > 100:
            raise MemoryError("too large")
        self.log = np.resize(self.log, size)

    @kernel
    def run(self, x: int) -> None:
        for part in self.parts:
            if self.count == len(self.log):
                self.resize_log(10 * self.count)
            self.log[self.count] = part.get_value(x)
            self.count += 1


def test_virtual_and_interpreted_methods():
    whole = Whole()
    whole.parts, whole.log = [Double(), Silent()], [0]
    whole.run(3)
    copy = pickle.loads(pickle.dumps(whole))
    copy.run(4)
    assert (whole.count, copy.log[: copy.count].tolist()) == (2, [6, 0, 8, 0])
    with pytest.raises(MemoryError, match="too large"):
        for _ in range(60):
            whole.run(1)
