"""What many tests share: reference values, generated graphs and independent counts."""

import json
from functools import cache
from itertools import combinations
from pathlib import Path

from hypothesis import strategies as st

import gibbsgraph as gg
from gibbsgraph.observables.base.observable import Observable


@cache
def reference(name):
    return json.loads((Path(__file__).parent / "reference" / f"{name}.json").read_text())


def reference_graph(name, key):
    stored = reference(name)["graphs"][key]
    return gg.Graph(
        stored["n"], stored["edges"], stored.get("attributes") or None, stored.get("dyad_attributes")
    )


@st.composite
def graphs(draw, minimum=1, maximum=9):
    n = draw(st.integers(minimum, maximum))
    return gg.Graph(n, [pair for pair in combinations(range(n), 2) if draw(st.booleans())])


class graph_code(Observable):
    """The graph itself, numbered as `exact` numbers it."""

    def measure(self, g):
        code = bit = 0
        for i in range(g.n):
            for j in range(i + 1, g.n):
                code += g.bonded(i, j) << bit
                bit += 1
        return code
