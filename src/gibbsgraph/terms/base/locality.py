"""The range of a term's dependence on the graph. Kinetics uses it to update few rates after an event."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from gibbsgraph.compiled.arrays import Floats, Int64s
from gibbsgraph.errors import InputError, validate_integer

MAX_NODE_TYPES = 8


class End(NamedTuple):
    """The state of one node of a far pair.

    Args:
        degree: The degree of the node.
        kind: Its entry in `Locality.kinds`, or 0.
        largest_degree: An upper bound on the degree of every node of the graph.
    """

    degree: int
    kind: int
    largest_degree: int


class Between(NamedTuple):
    """A range that contains a change statistic.

    Args:
        low: The lower limit: one number, or one for each value of the term. It may be −∞.
        high: The upper limit, in the same form. It may be +∞.
    """

    low: Any
    high: Any


@dataclass(frozen=True, eq=False)
class Locality:
    """A term's declaration of what `change(g, i, j)` depends on. It affects only the speed of kinetics.

    Args:
        reach: The change depends only on edges with an end within this many steps of i or j. It is 0 for
            attributes, degrees and shared partners of i and j, and 1 if the edges of their neighbours matter.
        span: i and j are *far* if no path of this many edges or fewer joins them. With 1, any
            non-adjacent pair is far. With 2, a far pair has no shared partner.
        far: The change for a far pair: a number, one for each value, or a `Between`; or a function of the
            two `End`s that returns one of those. The narrower it is, the faster kinetics runs.
            Without it, an event costs time in proportion to N.
        kinds: An integer from 0 to 7 for each node, if `far` depends on a species. With more species
            than that, leave it out and give a `Between`.

    Triangles, two-stars, and an attribute that the two nodes share:

    >>> _ = Locality(reach=0, span=2, far=0)
    >>> _ = Locality(reach=0, far=lambda a, b: a.degree + b.degree)
    >>> _ = Locality(reach=0, far=lambda a, b: a.kind == b.kind, kinds=[0, 0, 1, 1])
    """

    reach: int
    span: int = 1
    far: ArrayLike | Between | Callable[[End, End], Any] | None = None
    kinds: ArrayLike | None = None

    def __post_init__(self) -> None:
        validate_integer("reach", self.reach)
        validate_integer("span", self.span, minimum=1)

    def get_node_types(self, n: int) -> Int64s:
        """Return `kinds` as a validated array for `n` nodes."""
        kinds = np.zeros(n, np.int64) if self.kinds is None else np.asarray(self.kinds)
        if kinds.shape != (n,) or not np.isin(kinds, range(MAX_NODE_TYPES)).all():
            raise InputError(
                f"kinds must give each of the {n} nodes an integer from 0 to {MAX_NODE_TYPES - 1}."
            )
        return kinds.astype(np.int64)

    def get_far_range(self, a: End, b: End, count: int) -> tuple[Floats, Floats]:
        """Return the minimum and maximum change of each of `count` values when a far pair gains an edge."""
        declared = self.far(a, b) if callable(self.far) else self.far
        low, high = (
            np.asarray(x, float)
            for x in (declared if isinstance(declared, Between) else (declared, declared))
        )
        if {low.shape, high.shape} - {(), (count,)} or not (low <= high).all():
            raise InputError(
                f"far must give a number, {count} numbers or Between(low, high), not {declared}."
            )
        return low + np.zeros(count), high + np.zeros(count)
