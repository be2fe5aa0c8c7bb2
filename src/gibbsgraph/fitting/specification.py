"""The terms of a fit, and the arguments that give one number for each of their parameters."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from gibbsgraph.compiled.arrays import Floats
from gibbsgraph.errors import Argument, InputError
from gibbsgraph.fitting.family import Family, as_terms
from gibbsgraph.graphs.alignment import align_values
from gibbsgraph.graphs.graph import Graph
from gibbsgraph.models.model import Model
from gibbsgraph.terms.base.binding import pin_levels
from gibbsgraph.terms.base.formula import FormulaTerm, parse_fit_formula


class Specification:
    """The estimated terms and the `offset()` terms of a formula, of a sum of terms, or of a list of those.

    A term of a categorical attribute has the levels of all `graphs` together.

    Attributes:
        terms: The estimated terms.
        curved: The indices of those whose decay is estimated.
        names: The names of all parameters, in the order of the formula.
        is_offset: Whether each of them belongs to an `offset()` term.
    """

    def __init__(self, source: Any, graphs: Sequence[Graph], offset_coef: Any) -> None:
        entries = [entry._replace(term=pin_levels(entry.term, graphs)) for entry in _parse_entries(source)]
        base = Model(0, graphs[0])
        estimated = [entry for entry in entries if not entry.is_offset]
        if not estimated:
            raise InputError("Every term is an offset, so there is nothing to fit. Use Model.from_ergm.")
        if any(entry.is_offset and entry.is_curved for entry in entries):
            raise InputError("A geometrically weighted term in offset() needs its decay, with fixed=TRUE.")
        self.terms = [entry.term for entry in estimated]
        self.curved = [index for index, entry in enumerate(estimated) if entry.is_curved]
        self._offset_terms = [entry.term for entry in entries if entry.is_offset]
        self.names: list[str] = []
        is_offset = []
        for entry in entries:
            names = Family([entry.term], base, [0] * entry.is_curved).names
            self.names += [f"offset({name})" for name in names] if entry.is_offset else names
            is_offset += [entry.is_offset] * len(names)
        self.is_offset = np.array(is_offset, bool)
        offset_names = np.array(self.names)[self.is_offset].tolist()
        if bool(offset_names) != (offset_coef is not None):
            reason = f"The formula has {len(offset_names)} statistics in offset()."
            raise InputError(reason, "Give one coefficient for each in {}.", Argument("offset_coef"))
        self.offset_coef = align_numbers(
            "offset_coef", () if offset_coef is None else offset_coef, offset_names
        )

    def add_offsets(self, base: Model) -> Model:
        """Return `base` with the `offset()` terms in its Hamiltonian."""
        return Family(self._offset_terms, base).build_model(self.offset_coef) if self._offset_terms else base


def align_numbers(role: str, values: Any, names: Sequence[str]) -> Floats:
    """Return one number for each name, from a list in their order, a mapping or a Series."""
    numbers = np.atleast_1d(align_values(values, names, role, "statistic"))
    if numbers.shape != (len(names),):
        raise InputError(f"{role} needs one number for each of {list(names)}, and has {numbers.size}.")
    if numbers.dtype.kind not in "iuf" or np.isnan(numbers).any():
        raise InputError(f"{role} must hold numbers, not {values!r:.80}.")
    return numbers.astype(float)


def _parse_entries(source: Any) -> list[FormulaTerm]:
    if isinstance(source, str):
        return parse_fit_formula(source)
    if isinstance(source, list | tuple) and source:
        return [entry for item in source for entry in _parse_entries(item)]
    return [FormulaTerm(term, False, False) for term in as_terms(source)]
