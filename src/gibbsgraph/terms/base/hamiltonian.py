"""Hamiltonians as algebra: sums of terms, each times an energy that may have a part in kT."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from types import MappingProxyType
from typing import TYPE_CHECKING, Any

import numpy as np

from gibbsgraph.errors import InputError
from gibbsgraph.graphs.alignment import align_values, has_labels
from gibbsgraph.graphs.immutable import freeze_array
from gibbsgraph.terms.base.labelled import attach_labels, get_axes, strip_labels

if TYPE_CHECKING:
    from gibbsgraph.terms.base.term import Term


@dataclass(frozen=True, eq=False)
class Energy:
    """`fixed + thermal · kT`. Each part is a number, or one number for each value of a term.

    An infinite energy keeps its statistic at the limit, so it can forbid a structure.
    """

    fixed: Any = 0.0
    thermal: Any = 0.0
    labels: Any = None  # a pandas index of the values, until a model orders them
    __array_ufunc__, __pandas_priority__ = None, 5000  # make NumPy and pandas defer to __rmul__

    def __post_init__(self) -> None:
        for part in (self.fixed, self.thermal):
            if np.isnan(freeze_array(part)).any():
                raise InputError(
                    f"Coefficients must be finite or ±inf, not {part}. Opposite infinities have no sum."
                )

    def __reduce__(self) -> tuple[Any, ...]:
        return Energy, (self.fixed, self.thermal, self.labels)  # __post_init__ freezes the arrays

    @classmethod
    def from_value(cls, value: Any) -> Energy:
        if isinstance(value, Energy):
            return value
        labels = None
        if has_labels(value):
            labels, value = get_axes(value)[0], strip_labels(value)
        numbers = np.asarray(None if isinstance(value, Summand) else value)
        if numbers.dtype.kind not in "biuf" or numbers.ndim > 1:
            raise InputError(
                f"A coefficient is a number, a list of numbers or a multiple of kT, not {value!r}. "
                "A Hamiltonian is a sum of coefficient * term."
            )
        return cls(numbers.astype(float) if numbers.ndim else float(numbers), labels=labels)

    def reorder_values(self, order: np.ndarray) -> Energy:
        """Return the values at the indices `order`, without labels."""
        return Energy(*(part[order] if np.ndim(part) else part for part in (self.fixed, self.thermal)))

    def _convert_operand(self, value: Any) -> Energy:
        other = Energy.from_value(value)
        parts = self.fixed, self.thermal, other.fixed, other.thermal
        if len({len(part) for part in parts if np.ndim(part)}) > 1:
            raise InputError(f"The coefficients {self} and {other} differ in length. Give each value one.")
        if self.labels is not None and other.labels is not None:
            positions = attach_labels(np.arange(len(other.labels)), [other.labels])
            return other.reorder_values(
                align_values(positions, self.labels.tolist(), "A coefficient", "label")
            )
        labels = self._get_shared_labels(other)
        are_vectors = any(map(np.ndim, parts[:2])) and any(map(np.ndim, parts[2:]))
        if are_vectors and labels is not None and not np.array_equal(labels, np.arange(len(labels))):
            raise InputError(f"Of the coefficients {self} and {other}, only one has labels. Label both.")
        return other

    def _get_shared_labels(self, other: Energy) -> Any:
        return other.labels if self.labels is None else self.labels

    def __add__(self, other: Any) -> Energy:
        other = self._convert_operand(other)
        with np.errstate(invalid="ignore"):
            fixed, thermal = self.fixed + other.fixed, self.thermal + other.thermal
        return Energy(fixed, thermal, self._get_shared_labels(other))

    def __mul__(self, other: Any) -> Any:
        if isinstance(other, Summand):
            return other * self
        other = self._convert_operand(other)
        if np.any(self.thermal) and np.any(other.thermal):
            raise InputError("kT was multiplied by kT. A Hamiltonian is linear in kT.")
        thermal = _multiply_values(self.fixed, other.thermal) + _multiply_values(self.thermal, other.fixed)
        return Energy(_multiply_values(self.fixed, other.fixed), thermal, self._get_shared_labels(other))

    def __neg__(self) -> Energy:
        return self * -1.0

    def __sub__(self, other: Any) -> Energy:
        return self + -Energy.from_value(other)

    def __rsub__(self, other: Any) -> Energy:
        return -self + other

    def __truediv__(self, divisor: float) -> Energy:
        return self * (1 / divisor)

    __radd__ = __add__
    __rmul__ = __mul__

    def __repr__(self) -> str:
        fixed, thermal = (_format_coefficient(part) for part in (self.fixed, self.thermal))
        thermal = {"1": "", "-1": "-"}.get(thermal, f"{thermal} ") + "kT"
        if not np.any(self.thermal):
            return fixed
        return f"({fixed} + {thermal})".replace("+ -", "- ") if np.any(self.fixed) else thermal


def _multiply_values(first: Any, second: Any) -> Any:
    """Return the product, in which zero times infinity is zero."""
    with np.errstate(invalid="ignore"):
        product = np.nan_to_num(np.multiply(first, second), posinf=np.inf, neginf=-np.inf)
    return product if product.ndim else float(product)


def _format_coefficient(value: Any) -> str:
    return np.array2string(np.asarray(value), threshold=8, separator=", ", formatter={"all": "{:g}".format})


kT = Energy(thermal=1.0)


class Summand:
    """The arithmetic of terms and Hamiltonians."""

    __array_ufunc__, __pandas_priority__ = None, 5000  # make NumPy and pandas defer to __rmul__

    def hamiltonian(self) -> Hamiltonian:
        raise NotImplementedError

    def __add__(self, other: Any) -> Hamiltonian:
        energies = dict(self.hamiltonian().energies)
        for term, energy in as_hamiltonian(other).energies.items():
            energies[term] = energies[term] + energy if term in energies else energy
        return Hamiltonian(energies)

    def __mul__(self, factor: Any) -> Hamiltonian:
        factor = Energy.from_value(factor)
        return Hamiltonian({term: energy * factor for term, energy in self.hamiltonian().energies.items()})

    def __neg__(self) -> Hamiltonian:
        return self * -1.0

    def __sub__(self, other: Any) -> Hamiltonian:
        return self + -as_hamiltonian(other)

    def __truediv__(self, divisor: float) -> Hamiltonian:
        return self * (1 / divisor)

    __radd__ = __add__
    __rmul__ = __mul__


class Hamiltonian(Summand):
    """The energy of a graph, H = Σ energy · term. Graphs of low energy are likely.

    Build one with arithmetic on terms and `kT`.

    Args:
        energies: The `Energy` that multiplies each term. None gives H = 0.

    >>> from gibbsgraph import terms as t
    >>> -1.0 * t.edges() + kT * (t.edges() + t.open_two_paths())
    (-1 + kT) * edges() + kT * open_two_paths()
    """

    def __init__(self, energies: Mapping[Term, Energy] | None = None) -> None:
        self._energies = dict(energies or {})

    @property
    def energies(self) -> Mapping[Term, Energy]:
        """The energy of each term, read-only."""
        return MappingProxyType(self._energies)

    def hamiltonian(self) -> Hamiltonian:
        return self

    def __repr__(self) -> str:
        parts = (f"{energy} * {term}" for term, energy in self.energies.items())
        return " + ".join(parts).replace("+ -", "- ") or "0"


def split_infinite_energies(hamiltonian: Hamiltonian) -> tuple[Hamiltonian, Hamiltonian]:
    """Return the terms with their infinite energies alone, and all terms with the finite remainder."""
    infinite, finite = {}, {}
    for term, energy in hamiltonian.energies.items():
        finite[term], total = energy, energy.fixed + energy.thermal
        if np.isinf(total).any():
            infinite[term], finite[term] = (
                Energy.from_value(total) * np.isinf(total),
                energy * np.isfinite(total),
            )
    return Hamiltonian(infinite), Hamiltonian(finite)


def check_finite_energies(hamiltonian: Hamiltonian, function_name: str) -> None:
    """Raise an `InputError` for a function that computes with the energies themselves."""
    for term in split_infinite_energies(hamiltonian)[0].energies:
        raise InputError(
            f"{function_name} needs finite coefficients, and {term} has an infinite one. Give it a large one."
        )


def as_hamiltonian(value: Any) -> Hamiltonian:
    """Convert a Hamiltonian, a term or 0 to a `Hamiltonian`."""
    if isinstance(value, Summand):
        return value.hamiltonian()
    if isinstance(value, int | float) and value == 0:
        return Hamiltonian()
    raise InputError(
        f"A Hamiltonian is a sum such as -1.0 * terms.edges() + kT * terms.triangles(), not {value!r}. "
        "For a formula, use Model.from_ergm."
    )
