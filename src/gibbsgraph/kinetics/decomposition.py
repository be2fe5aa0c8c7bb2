"""The split of a log weight into the parts that the kinetic engine evaluates in different ways."""

from typing import NamedTuple

import numpy as np

from gibbsgraph.compiled.arrays import Floats
from gibbsgraph.models.model import Model
from gibbsgraph.terms.base.hamiltonian import Hamiltonian
from gibbsgraph.terms.base.term import Term
from gibbsgraph.terms.connectivity import component_size_sum, components
from gibbsgraph.terms.cycle_counts import MAX_CYCLE_LENGTH, cycles

MIN_PATH_LENGTH = 4  # shorter cycles are counted faster pair by pair


class Decomposition(NamedTuple):
    """A log weight as a sum of three parts."""

    pairwise: Model  # the terms whose `change` is called for each pair
    path_theta: Floats  # by length: the Δ of a new edge for each path between its ends
    size_weights: Floats  # by size: the log weight of a component. It is empty if there is no such term

    @classmethod
    def from_model(cls, model: Model) -> "Decomposition":
        """Return the decomposition that evaluates every term pair by pair."""
        return cls(model, np.zeros(MAX_CYCLE_LENGTH), np.zeros(0))

    @property
    def max_path_length(self) -> int:
        return int(np.flatnonzero(self.path_theta).max(initial=0))


def decompose_model(model: Model) -> Decomposition:
    """Separate long cycles and component sizes from the other terms of `model`."""
    path_theta, size_weights = np.zeros(MAX_CYCLE_LENGTH), np.zeros(0)
    cycle_terms: list[Term] = []
    size_terms: list[Term] = []
    for term, theta in model.theta.items():
        if type(term) is cycles:  # a user's subclass may count anything
            np.add.at(path_theta, term.bind(model.graph).lengths - 1, theta)
            cycle_terms.append(term)
        elif type(term) in (components, component_size_sum) and theta.any():
            is_sum = isinstance(term, component_size_sum)
            weights = term.bind(model.graph).size_weights if is_sum else np.ones(model.n + 1)
            size_weights = theta[0] * weights + (size_weights if size_terms else 0)
            size_terms.append(term)
    if not path_theta[MIN_PATH_LENGTH:].any():
        path_theta[:], cycle_terms = 0, []
    if separated := {*cycle_terms, *size_terms}:
        energies = {
            term: energy for term, energy in model.hamiltonian.energies.items() if term not in separated
        }
        model = model.replace(hamiltonian=Hamiltonian(energies))
    return Decomposition(model, path_theta, size_weights)
