"""Families of models, whose parameters are to be estimated."""

import copy
from collections.abc import Collection, Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from gibbsgraph.compiled.arrays import Floats, FloatTable
from gibbsgraph.errors import InputError
from gibbsgraph.graphs.adjacency import Adjacency
from gibbsgraph.graphs.graph import Graph
from gibbsgraph.models.model import Model
from gibbsgraph.parallel import get_cancellation_token, run_tasks
from gibbsgraph.terms.base.formula import parse_formula
from gibbsgraph.terms.base.hamiltonian import Summand
from gibbsgraph.terms.base.properties import get_bound_properties
from gibbsgraph.terms.base.term import Term
from gibbsgraph.terms.base.tracker import StatisticTracker

DECAY_INCREMENT = 2.0**-17  # of the finite difference. Division by a power of two is exact
MAX_DECAY_STEP = 0.4
MAX_DECAY = 8.0  # beyond it, a geometrically weighted term is practically linear in its counts


class Family:
    """The models P(g) ∝ P_base(g) · exp(θ · t(g)), where t holds the values of `terms`.

    The *reported* parameters, `all_names`, are the coefficient of each value, and after each term whose index
    is in `curved` its decay. The estimators work on the *free* parameters, `names`, which omit those fixed by
    `fix_parameters`, in the coordinates set by `change_basis`.

    The statistic of a decay is the derivative of its term with respect to the decay. To first order, a change
    of the decay adds that statistic to the model, with the term's coefficient times the change as its
    coefficient. A *step* is a change in the coefficients of this linearised family.
    """

    def __init__(self, terms: Sequence[Term], base: Model, curved: Collection[int] = ()) -> None:
        self.terms, self.base = list(terms), base
        self.all_names: list[str] = []
        self._slices, self._decay_indices, is_dyadic = [], {}, []
        for index, term in enumerate(terms):
            bound, start = term.bind(base.graph), len(self.all_names)
            names = bound.get_value_names()
            self._slices.append(slice(start, start + len(names)))
            if index in curved:
                names = _get_curved_names(names)
                self._decay_indices[index] = start + 1
            self.all_names += names
            is_dyadic += [get_bound_properties(bound).dyad_independent] * len(names)
        size = len(self.all_names)
        self._is_dyadic = np.array(is_dyadic, bool)
        self._fixed_values = np.full(size, np.nan)
        self._basis = np.eye(size)  # column k is the direction of free parameter k among the reported ones

    @property
    def free_indices(self) -> NDArray[np.int64]:
        """The index of each free parameter among the reported ones."""
        return np.flatnonzero(np.isnan(self._fixed_values))

    @property
    def names(self) -> list[str]:
        return [self.all_names[index] for index in self.free_indices]

    @property
    def is_dyadic(self) -> NDArray[np.bool_]:
        """Whether each free parameter belongs to a dyad-independent term."""
        return self._is_dyadic[self.free_indices]

    @property
    def is_decay(self) -> NDArray[np.bool_]:
        """Whether each free parameter is a decay. Its term's coefficient is the one before it."""
        return np.isin(self.free_indices, list(self._decay_indices.values()))

    @property
    def is_curved(self) -> bool:
        return bool(self._decay_indices)

    @property
    def is_unconstrained(self) -> bool:
        return not self.base.conserve and self.base.degree_bounds.min() >= self.base.n - 1

    @property
    def has_independent_pairs(self) -> bool:
        """Whether the pseudolikelihood is the likelihood."""
        base_terms = (term.bind(self.base.graph) for term in self.base.theta)
        return (
            self.is_unconstrained
            and bool(self._is_dyadic.all())
            and all(get_bound_properties(term).dyad_independent for term in base_terms)
        )

    @property
    def origin(self) -> Floats:
        """The θ with zero coefficients, and the decays of `terms`."""
        theta = np.zeros(len(self.free_indices))
        theta[self.is_decay] = [_get_decay(self.terms[index]) for index in self._decay_indices]
        return theta

    @property
    def recorded_terms(self) -> list[Term]:
        """The terms to measure. A curved one is followed by a copy at a larger decay."""
        recorded = []
        for index, term in enumerate(self.terms):
            recorded.append(term)
            if index in self._decay_indices:
                recorded.append(_replace_decay(term, _get_decay(term) + DECAY_INCREMENT))
        return recorded

    def with_base(self, base: Model) -> Self:
        """Return the same family over another base model, on the same nodes."""
        family = copy.copy(self)
        family.base = base
        return family

    def fix_parameters(self, values: Floats) -> Self:
        """Return the family in which each free parameter has its entry of `values`, unless that is NaN."""
        family = copy.copy(self)
        family._fixed_values = self._fixed_values.copy()
        family._fixed_values[self.free_indices] = values
        family._basis = self._basis[:, np.isnan(values)]
        return family

    def change_basis(self, basis: FloatTable) -> Self:
        """Return the family whose statistics are those of this one times `basis`."""
        family = copy.copy(self)
        family._basis = self._basis @ basis
        return family

    def linearize_at(self, theta: Floats) -> Self:
        """Return the family whose statistics are evaluated at the decays in `theta`."""
        family = copy.copy(self)
        family.terms = list(self.terms)
        for index, decay in zip(self._decay_indices, theta[self.is_decay].tolist(), strict=True):
            family.terms[index] = _replace_decay(self.terms[index], decay)
        return family

    def expand_parameters(self, theta: Floats) -> Floats:
        """Return the reported parameters for the free parameters `theta`."""
        return np.where(np.isnan(self._fixed_values), self._basis @ theta, self._fixed_values)

    def reduce_parameters(self, reported: Floats) -> Floats:
        """Return the free parameters for the reported ones."""
        return np.asarray(np.linalg.solve(self._basis[self.free_indices], reported[self.free_indices]), float)

    def expand_step(self, step: Floats) -> Floats:
        """Return a direction among the free parameters in the coordinates of the reported ones."""
        return (self._basis @ step)[self.free_indices]

    def expand_statistics(self, statistics: np.ndarray) -> np.ndarray:
        """Undo the change of basis in statistics of the free parameters, which are on the last axis."""
        return statistics @ np.linalg.inv(self._basis[self.free_indices])

    def compute_jacobian(self, theta: Floats) -> FloatTable:
        """Return the derivative of the reported parameters with respect to a step from `theta`."""
        return self._basis / np.where(self.is_decay, np.roll(theta, 1), 1.0)

    def limit_step(self, theta: Floats, step: Floats) -> Floats:
        """Shorten `step` so that it changes no decay by much more than `MAX_DECAY_STEP`."""
        allowed = MAX_DECAY_STEP * np.abs(np.roll(theta, 1)[self.is_decay]) + 1e-9
        return step / max(1.0, (np.abs(step[self.is_decay]) / allowed).max(initial=0))

    def apply_step(self, theta: Floats, step: Floats) -> Floats:
        """Return the parameters after `step`. A decay stays between 0 and `MAX_DECAY`."""
        result, decays = theta + step, np.flatnonzero(self.is_decay)
        changes = step[decays] / np.where(result[decays - 1], result[decays - 1], np.inf)
        changes = np.clip(changes, -2 * MAX_DECAY_STEP, 2 * MAX_DECAY_STEP)
        result[decays] = np.clip(theta[decays] + changes, 0, MAX_DECAY)
        return result

    def build_model(self, theta: Floats) -> Model:
        """Return the model at θ. Its energies are −kT · θ, in addition to those of the base."""
        energies = -self.base.kT * self.expand_parameters(theta)
        parts = (
            term * (energies[span] if span.stop > span.start + 1 else energies[span.start])
            for term, span in zip(self.linearize_at(theta).terms, self._slices, strict=True)
        )
        return self.base.replace(hamiltonian=sum(parts) + self.base.hamiltonian)

    def measure(self, graphs: Sequence[Graph]) -> FloatTable:
        """Return the values of `recorded_terms` on each graph. An undefined value counts as zero."""
        tracker = StatisticTracker(self.recorded_terms, self.base.graph)
        g, scratch = Adjacency(self.base.n), Adjacency(self.base.n)

        def measure_graphs() -> list[Floats]:
            tracker.set_cancellation(cancellation := get_cancellation_token())
            rows = []
            for graph in graphs:
                if not cancellation.requested:
                    g.load(graph.edges)
                    tracker.recount(g, scratch)
                    rows.append(tracker.values())
            return rows

        return np.nan_to_num(run_tasks([measure_graphs], workers=1)[0])

    def differentiate_decays(self, values: np.ndarray) -> np.ndarray:
        """Convert values of `recorded_terms`, on the last axis, to the statistics of `all_names`."""
        if not self.is_curved:
            return values
        statistics, decays = values.copy(), np.array(list(self._decay_indices.values()))
        statistics[..., decays] = (values[..., decays] - values[..., decays - 1]) / DECAY_INCREMENT
        return statistics

    def project_values(self, values: np.ndarray) -> np.ndarray:
        """Convert values of `recorded_terms`, on the last axis, to the statistics of the free parameters."""
        return self.differentiate_decays(values) @ self._basis


def as_terms(terms: Any) -> list[Term]:
    """Return the terms of a formula, of a sum of terms, or of a list of those."""
    if isinstance(terms, str):
        return parse_formula(terms)
    if isinstance(terms, list | tuple) and terms:
        return [term for item in terms for term in as_terms(item)]
    if not (isinstance(terms, Summand) and (energies := terms.hamiltonian().energies)):
        raise InputError(f"Give the terms as a formula such as 'edges + triangle' or a sum, not {terms!r}.")
    for term, energy in energies.items():
        if np.any(energy.fixed != 1) or np.any(energy.thermal):
            raise InputError(f"{term} is to get a coefficient, and already has {energy}. Give the bare term.")
    return list(energies)


def _get_curved_names(fixed_names: list[str]) -> list[str]:
    """Return ergm's names for the coefficient and the decay: gwesp.fixed.0.5 gives gwesp and gwesp.decay."""
    if len(fixed_names) > 1:
        raise InputError(f"The statistics {fixed_names} cannot share an estimated decay. Pass fixed=TRUE.")
    name = fixed_names[0].partition(".fixed.")[0]
    name += "ree" if name.endswith("deg") else ""
    return [name, f"{name}.decay"]


def _get_decay(term: Term) -> float:
    return term.arguments()["decay"]


def _replace_decay(term: Term, decay: float) -> Term:
    return type(term)(**term.arguments() | {"decay": decay})
