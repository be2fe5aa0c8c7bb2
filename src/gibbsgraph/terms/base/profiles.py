"""Terms of the form Σ f(c), where each node or pair has a count c: its degree, or its shared partners.

`change` determines which counts change, and calls `add_count` and `increment_count`. The two base classes
supply f, so that esp and gwesp, for example, share one implementation.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from gibbsgraph.compiled.arrays import Floats, Int32s
from gibbsgraph.compiled.jit import inline
from gibbsgraph.errors import InputError, validate_bool
from gibbsgraph.graphs.graph import Graph
from gibbsgraph.terms.base.quantity import prepared, validate_integers
from gibbsgraph.terms.base.syntax import format_r_number
from gibbsgraph.terms.base.term import StructuralTerm, Term

INITIAL_DECAY = 0.5  # of a curved term that is given none


class CurvedTermError(InputError):
    """A formula asks to estimate a decay, outside a fit. `term` has the initial value as its fixed decay."""

    term: Term


class CountHistogramTerm(StructuralTerm, abstract=True):
    """One value for each k: how many of the counts equal k."""

    arguments_in_names = ("k",)
    k: int | Sequence[int]
    value_index: Int32s = prepared()  # by count; −1 if the count has no value

    def __post_init__(self) -> None:
        self.k = validate_integers(f"k of {type(self).__name__}", self.k)

    @classmethod
    def from_formula(cls, *arguments: Any, **keywords: Any) -> Term:
        return cls(*arguments, **{"k" if name == "d" else name: value for name, value in keywords.items()})

    def prepare(self, graph: Graph) -> None:
        k = np.array(self.k)
        self.value_index = np.full(graph.n + 1, -1, np.int32)
        self.value_index[k[k < graph.n]] = np.flatnonzero(k < graph.n)

    def names(self) -> list[str]:
        return [f"{type(self).__name__}{k}" for k in np.array(self.k)]

    def evaluate_count(self, count: int) -> Floats:
        return np.equal(self.k, count).astype(float)

    @inline
    def add_count(self, count: int, times: float) -> float:
        """Record `times` more nodes or pairs with this `count`."""
        if self.value_index[count] >= 0:
            self.add(self.value_index[count], times)
        return 0.0

    @inline
    def increment_count(self, count: int, times: float) -> float:
        """Record that `times` nodes or pairs change from `count` to `count + 1`."""
        return self.add_count(count, -times) + self.add_count(count + 1, times)


class GeometricallyWeightedTerm(StructuralTerm, abstract=True):
    """f(c) = e^decay · (1 − r^c), with r = 1 − e^−decay. Each increment of f is r times the previous one."""

    decay: float
    increments: Floats = prepared()  # f(c + 1) − f(c)
    count_weights: Floats = prepared()  # f(c)

    def __post_init__(self) -> None:
        if self.decay < 0:
            raise InputError(f"The decay of {type(self).__name__} must be 0 or more, not {self.decay}.")

    @classmethod
    def from_formula(cls, decay: Any = None, fixed: Any = False, cutoff: Any = None) -> Term:
        is_fixed, example = (
            validate_bool(f"fixed of {cls.__name__}", fixed),
            f"{cls.__name__}(0.5, fixed=TRUE)",
        )
        if is_fixed and decay is None:
            raise InputError(f"With fixed=TRUE, {cls.__name__} needs a decay, as in {example}.")
        term = cls(INITIAL_DECAY if decay is None else decay)
        if not is_fixed:
            error = CurvedTermError(
                f"Give {cls.__name__} a fixed decay, as in {example}. Without fixed=TRUE the decay is a "
                "parameter to estimate, which is possible only for a whole term of a fit."
            )
            error.term = term
            raise error
        return term

    def prepare(self, graph: Graph) -> None:
        self.increments = (-np.expm1(-self.decay)) ** np.arange(graph.n)
        self.count_weights = np.concatenate([[0.0], np.cumsum(self.increments)])

    def names(self) -> list[str]:
        return [f"{type(self).__name__}.fixed.{format_r_number(self.decay)}"]

    def evaluate_count(self, count: int) -> Floats:
        return self.count_weights.take([count], mode="clip")

    @inline
    def add_count(self, count: int, times: float) -> float:
        return times * self.count_weights[count]

    @inline
    def increment_count(self, count: int, times: float) -> float:
        return times * self.increments[count]
