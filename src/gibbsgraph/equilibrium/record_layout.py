"""The variables that every method of `free_energy` records."""

from typing import Any

import numpy as np

from gibbsgraph.errors import InputError
from gibbsgraph.models.model import Model
from gibbsgraph.observables.base.observer import DEFAULT_OBSERVABLES, Observer
from gibbsgraph.terms.stars import edges


class RecordLayout:
    """The requested observables, the edges, and the energy apart from kT."""

    def __init__(self, model: Model, observe: Any) -> None:
        observe = DEFAULT_OBSERVABLES if observe is None else observe
        observer = Observer(observe, model.graph)
        if vectors := [
            name for name in observer.asked if isinstance(observer.variables[name].columns, slice)
        ]:
            raise InputError(
                f"free_energy records single numbers, and {vectors[0]} is a vector. Leave it out."
            )
        self.model, self.names = model, ["edges", *observer.asked]
        self.energies = {
            t: energy.fixed for t, energy in model.hamiltonian.energies.items() if np.any(energy.fixed)
        }
        other_terms = [term for term in self.energies if term != edges()]
        self.has_only_edge_energy = not other_terms
        self.observe = ["edges", observe, *other_terms]

    def build_variables(
        self, observer: Observer, table: np.ndarray, log_weights: np.ndarray
    ) -> dict[str, np.ndarray]:
        """Return the stored variables, from rows that an observer of `self.observe` has recorded."""
        energy = np.zeros(log_weights.shape)
        for term, coefficients in self.energies.items():
            columns = [observer.variables[name].columns for name in term.bind(self.model.graph).names()]
            energy += (np.nan_to_num(table[..., np.r_[*columns]]) * coefficients).sum(axis=-1)
        variables = {name: table[..., observer.variables[name].columns] for name in self.names}
        return variables | {"_energy": energy, "_log_weight": log_weights}
