"""The five types of fibril: stacks of identical layers, each joined to the next."""

from itertools import combinations
from typing import NamedTuple

import numpy as np

from gibbsgraph import limits
from gibbsgraph.errors import validate_bool, validate_choice, validate_integer
from gibbsgraph.graphs.graph import Graph


class Stacking(NamedTuple):
    """A layer is a clique with one node for each strand, and each strand continues in the next layer."""

    strands: int
    diagonals: tuple[tuple[int, int], ...] = ()  # further edges, from a strand to one in the next layer


KINDS = {
    "1-ribbon": Stacking(1),
    "2-ribbon": Stacking(2),
    "1,2 2-ribbon": Stacking(2, ((1, 0),)),
    "double 1,2 2-ribbon": Stacking(2, ((1, 0), (0, 1))),
    "3-prism": Stacking(3),
}


def validate_fibril_kind(kind: str) -> str:
    return validate_choice("type of fibril", kind, KINDS)


def build(kind: str, layers: int = 12, ring: bool = False) -> Graph:
    """Build a perfect fibril.

    Args:
        kind: The fibril type, one of `KINDS`.
        layers: The number of layers.
        ring: Whether the last layer is joined to the first.

    Returns:
        The graph, in which strand s of layer i is node i · strands + s.

    Raises:
        InputError: If `kind` is unknown, or there are too few layers.

    >>> build("2-ribbon", layers=12)
    <Graph: 24 nodes, 34 edges>
    """
    strands, diagonals = KINDS[validate_fibril_kind(kind)]
    n = strands * validate_integer("layers", layers, minimum=3 if validate_bool("ring", ring) else 1)
    limits.NODES.check(n)
    layer_edges = np.array(list(combinations(range(strands), 2)), int).reshape(-1, 2)
    interlayer_edges = np.array([*((s, s) for s in range(strands)), *diagonals]) + np.array([0, strands])
    starts = np.arange(0, n, strands)[:, None, None]
    edges = starts + layer_edges, (starts if ring else starts[:-1]) + interlayer_edges
    return Graph(n, np.concatenate([part.reshape(-1, 2) for part in edges]) % n)
