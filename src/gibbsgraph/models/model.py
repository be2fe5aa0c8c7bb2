"""A network Hamiltonian model: a probability for every graph on a set of nodes."""

from __future__ import annotations

import copy
import math
import numbers
from collections.abc import Collection, Mapping
from types import MappingProxyType
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from gibbsgraph.compiled.arrays import Floats, Int32s
from gibbsgraph.display import DisplayMixin, Table
from gibbsgraph.errors import InputError, validate_choice, validate_positive
from gibbsgraph.graphs.alignment import align_graph, align_values
from gibbsgraph.graphs.cover import DoubleCover, from_cover
from gibbsgraph.graphs.graph import Graph, as_nodes
from gibbsgraph.graphs.immutable import Immutable, freeze_array
from gibbsgraph.models.restrictions import PAIR_LISTS, NodeIndices, transfer_pairs
from gibbsgraph.models.sample_space import RESTRICTIONS, SampleSpace
from gibbsgraph.models.units import BOLTZMANN
from gibbsgraph.terms.base.binding import align_hamiltonian, pin_level_order, transfer_hamiltonian
from gibbsgraph.terms.base.formula import parse_formula
from gibbsgraph.terms.base.hamiltonian import Energy, Hamiltonian, as_hamiltonian
from gibbsgraph.terms.base.properties import contains_user_code
from gibbsgraph.terms.base.quantity import check_unique_names, restore
from gibbsgraph.terms.base.term import Derived, Term
from gibbsgraph.terms.checks.consistency import check_consistency
from gibbsgraph.terms.stars import edges

MAX_COEFFICIENT = 1e100  # far enough below overflow that θ · t is always finite
MIN_FORBIDDING_COEFFICIENT = 1e7  # small enough that a log weight keeps eight decimals
_SETTINGS = "temperature", "reference", "max_degree", "conserve", "units", "note"
# A description omits these at their defaults, so that it keeps the checksum that format 1 gave it.
_OPTIONAL_SETTINGS = {"concentration": 1.0}


class Model(Immutable, DisplayMixin):
    """P(g) ∝ h(g) · exp(−H(g) / kT), over the graphs that meet the constraints.

    A model is immutable: `replace` returns a changed copy. Printing it shows the parts of each coefficient.

    Args:
        hamiltonian: H, as a sum of energies times terms. Low energy is likely.
        nodes: A node count, or a graph that gives the attributes, the conserved quantity, and whether the
            graphs are directed or two-mode.
        temperature: kT in the units of the energies, or kelvin if `units` is given.
        reference: "plain" for h = 1, or "krivitsky" for h = (N / concentration)^(−edges).
        max_degree: One degree bound for all nodes, one for each node, or None.
        conserve: "edges" or "degrees", to keep those of the graph `nodes`.
        fixed: Edges that are always present: a list of pairs of labels, an array of node indices, or a graph.
        forbidden: Pairs that are never edges, in the same forms.
        free: The only pairs that may change. All others stay as they are in the graph `nodes`.
        blocks: A node attribute and pairs of its levels, as in `{"species": [("A", "B")]}`. The pairs of
            nodes with such levels stay as they are in the graph `nodes`.
        max_out_degree: In place of `max_degree`, the bound on out-degrees in directed graphs.
        max_in_degree: The bound on in-degrees in directed graphs.
        concentration: The concentration relative to the reference state, under the Krivitsky reference.
        units: "kcal/mol" or "kJ/mol", the units of the energies.
        note: A remark that is printed and saved with the model, such as the source of its coefficients.

    Raises:
        InputError: If an argument is invalid, or a user's term fails its consistency check.
    """

    _MUTATION_ADVICE = "Use model.replace(...), which returns a new model."

    hamiltonian: Hamiltonian
    sample_space: SampleSpace
    graph: Graph
    n: int
    temperature: float
    kT: float
    reference: str
    concentration: float
    units: str | None
    note: str
    _theta: dict[Term, Floats]

    def __init__(
        self,
        hamiltonian: Any,
        nodes: Any,
        temperature: float | None = None,
        reference: str = "plain",
        max_degree: ArrayLike | None = None,
        conserve: str | None = None,
        *,
        fixed: Any = None,
        forbidden: Any = None,
        free: Any = None,
        blocks: Any = None,
        max_out_degree: ArrayLike | None = None,
        max_in_degree: ArrayLike | None = None,
        concentration: float = 1.0,
        units: str | None = None,
        note: str = "",
    ) -> None:
        graph = as_nodes(nodes)
        hamiltonian = align_hamiltonian(as_hamiltonian(hamiltonian), graph)
        if units is not None:
            validate_choice("unit of energy", units, BOLTZMANN)
            if temperature is None:
                raise InputError(
                    f"Energies in {units} need a temperature in kelvin, such as temperature=300."
                )
        temperature = validate_positive("The temperature", 1.0 if temperature is None else temperature)
        self._set_attributes(
            hamiltonian=hamiltonian,
            sample_space=SampleSpace(
                graph,
                max_degree,
                conserve,
                fixed=fixed,
                forbidden=forbidden,
                free=free,
                blocks=blocks,
                max_out_degree=max_out_degree,
                max_in_degree=max_in_degree,
            ),
            graph=graph,
            n=graph.n,
            temperature=temperature,
            kT=temperature * (BOLTZMANN[units] if units else 1.0),
            reference=validate_choice("reference", reference, ["plain", "krivitsky"]),
            concentration=validate_positive("The concentration", concentration),
            units=units,
            note=str(note),
        )
        if conserve and isinstance(nodes, numbers.Real):
            raise InputError(f"conserve={conserve!r} needs a graph in place of the node count.")
        if self.concentration != 1 and reference == "plain":
            raise InputError(
                f"concentration={self.concentration:g} enters through the reference measure, and the plain "
                "reference has no concentration. Pass reference='krivitsky'."
            )
        self._set_attributes(_theta=self._compute_theta())
        for term, values in self._theta.items():
            if graph.kind == "two-mode" and values.any() and _needs_triangles(term, graph):
                raise InputError(
                    f"{term} has no meaning in a two-mode graph, which has no triangles. Use cycle(4), "
                    "gwb1dsp or gwb2dsp."
                )
            if contains_user_code(term):
                check_consistency(term, self.sample_space.graph, self.degree_bounds)

    @classmethod
    def from_ergm(
        cls,
        formula: str,
        coef: ArrayLike,
        nodes: Any,
        max_degree: ArrayLike | None = None,
        conserve: str | None = None,
        **restrictions: Any,
    ) -> Model:
        """Build the model P(g) ∝ exp(coef · t(g)). High coef · t is likely.

        Args:
            formula: The statistics t, in ergm's syntax.
            coef: One coefficient for each statistic: a list in their order, or a Series or a dict by name.
            nodes: A node count or a graph, as for `Model`.
            max_degree: As for `Model`.
            conserve: As for `Model`.
            **restrictions: `fixed`, `forbidden`, `free`, `blocks`, `max_out_degree` and `max_in_degree`.

        Returns:
            The model with the Hamiltonian −coef · t, at kT = 1 and with the plain reference.

        Raises:
            InputError: If the formula cannot be parsed, or `coef` has the wrong length.
        """
        graph, terms = as_nodes(nodes), parse_formula(formula)
        names = [term.bind(graph).get_value_names() for term in terms]
        expected = [name for group in names for name in group]
        theta = np.atleast_1d(Energy.from_value(align_values(coef, expected, "coef", "statistic")).fixed)
        if len(theta) != len(expected):
            raise InputError(f"The formula needs {len(expected)} coefficients, not {len(theta)}: {expected}.")
        groups = np.split(theta, np.cumsum([len(group) for group in names])[:-1])
        parts = (
            term * -(group if len(group) != 1 else group[0])
            for term, group in zip(terms, groups, strict=True)
        )
        for name in restrictions:
            validate_choice("setting", name, RESTRICTIONS)
        return cls(
            sum(parts), nodes if conserve else graph, None, "plain", max_degree, conserve, **restrictions
        )

    def replace(self, **changes: Any) -> Model:
        """Return a copy with some arguments changed, as in `model.replace(temperature=0.2)`.

        Args:
            **changes: Any arguments of `Model`. New `units` convert the energies, unless `hamiltonian` is
                given too. A model without units keeps its coefficients at the new `temperature` in kelvin.
                On new `nodes`, each coefficient stays with its level, and other levels have none.

        Returns:
            The new model.

        Raises:
            InputError: If an argument is unknown or invalid.
        """
        arguments: dict[str, Any] = {
            "hamiltonian": self.hamiltonian,
            "nodes": self.graph,
            **self._get_settings(),
        }
        for name in changes:
            validate_choice("argument of Model", name, [*arguments, *RESTRICTIONS])
        if "hamiltonian" in changes:
            arguments["note"] = ""  # it described the old coefficients
        elif changes.get("units", self.units) != self.units:
            arguments |= self._convert_units(changes["units"], changes.get("temperature"))
        if "nodes" in changes and not isinstance(changes["nodes"], numbers.Real):
            changes |= self._align_arguments(changes)
        if "nodes" in changes and "hamiltonian" not in changes:
            destination = as_nodes(changes["nodes"])
            arguments["hamiltonian"] = transfer_hamiltonian(arguments["hamiltonian"], self.graph, destination)
        return Model(**arguments | changes)

    def _align_arguments(self, changes: dict[str, Any]) -> dict[str, Any]:
        """Return the arguments that keep each retained setting with its nodes, given new `nodes`."""
        if not self._has_indexed_arguments(changes):
            return {}
        nodes = as_nodes(changes["nodes"])
        if nodes.n == self.n:
            aligned = align_graph(nodes, self.graph, "nodes", exchangeable=True)
            if aligned is not nodes and any(
                isinstance(v, list | np.ndarray) for k, v in changes.items() if k != "nodes"
            ):
                raise InputError(
                    "The new nodes are in another order, so the order of the other new arguments is unclear.",
                    "Give those by label, or replace the nodes in a separate call.",
                )
            return {"nodes": aligned}
        source, nodes = from_cover(self.graph), from_cover(nodes)
        if isinstance(source.labels, range) or isinstance(nodes.labels, range):
            return {}
        has_moved = tuple(source.labels[: nodes.n]) != tuple(nodes.labels[: source.n])
        if has_moved and "hamiltonian" not in changes and any(map(_selects_nodes, self.hamiltonian.energies)):
            raise InputError(
                "A term selects nodes by position, and the new nodes have other labels at those positions.",
                "Select them by label, or give a new hamiltonian too.",
            )
        return {
            name: transfer_pairs(name, pairs, source, nodes)
            for name, pairs in self.sample_space.restrictions.items()
            if name in PAIR_LISTS and name not in changes
        }

    def _has_indexed_arguments(self, replaced: Collection[str]) -> bool:
        """Return whether an argument other than those `replaced` refers to nodes by index."""
        settings = [value for name, value in self._get_settings().items() if name not in replaced]
        terms = () if "hamiltonian" in replaced else self.hamiltonian.energies
        arguments = [value for term in terms for value in term.arguments().values()]
        if any(map(_selects_nodes, terms)):
            return True
        return any(isinstance(value, np.ndarray) for value in settings) or any(
            isinstance(value, np.ndarray | list | tuple) and len(value) == self.n for value in arguments
        )

    def _convert_units(self, units: str | None, temperature: float | None) -> dict[str, Any]:
        """Return the arguments that give the same distribution in `units`."""
        if units is None:
            return {"temperature": self.kT}
        boltzmann = BOLTZMANN[validate_choice("unit of energy", units, BOLTZMANN)]
        if self.units is None and temperature is None:
            raise InputError(f"To convert energies to {units}, also give the temperature in kelvin.")
        kelvin = self.temperature if self.units else validate_positive("The temperature", temperature)
        factor = boltzmann * kelvin / self.kT
        energies = self.hamiltonian.energies
        return {
            "hamiltonian": Hamiltonian({t: Energy(e.fixed * factor, e.thermal) for t, e in energies.items()})
        }

    def _get_settings(self) -> dict[str, Any]:
        settings = {name: getattr(self, name) for name in (*_SETTINGS, *_OPTIONAL_SETTINGS)}
        return settings | dict(self.sample_space.restrictions)

    @property
    def max_degree(self) -> Any:
        """The degree bound: None, an integer, or an array with one for each node."""
        return self.sample_space.max_degree

    @property
    def conserve(self) -> str | None:
        """The conserved quantity: None, "edges" or "degrees"."""
        return self.sample_space.conserve

    @property
    def degree_bounds(self) -> Int32s:
        """A new array of each node's maximum degree. An unbounded node has N, which no degree reaches."""
        return self.sample_space.degree_bounds

    @property
    def _log_node_count(self) -> float:
        return math.log(self.sample_space.node_count // (2 if self.graph.kind == "directed" else 1))

    @property
    def log_reference_per_edge(self) -> float:
        """The change in ln h per edge: −ln(N / concentration) under the Krivitsky reference, and else 0."""
        return math.log(self.concentration) - self._log_node_count if self.reference == "krivitsky" else 0.0

    @property
    def theta(self) -> Mapping[Term, Floats]:
        """The ERGM coefficients θ = −energy / kT by term, with `log_reference_per_edge` on the edges.

        Compiled code needs finite values, so an infinite one is replaced by one that outweighs all others.
        """
        theta = self._theta
        if not all(np.isfinite(values).all() for values in theta.values()):
            largest = max(np.abs(values[np.isfinite(values)]).max(initial=0) for values in theta.values())
            bound = max(MIN_FORBIDDING_COEFFICIENT, 1e4 * largest)
            theta = {term: np.clip(values, -bound, bound) for term, values in theta.items()}
        return MappingProxyType({term: freeze_array(values) for term, values in theta.items()})

    def _compute_theta(self) -> dict[Term, Floats]:
        hamiltonian = self.hamiltonian
        if self.reference == "krivitsky":
            hamiltonian += Energy(thermal=-self.log_reference_per_edge) * edges()
        theta = {}
        for term, energy in hamiltonian.energies.items():
            count = term.bind(self.graph).count()
            with np.errstate(over="ignore"):
                values = -np.divide(energy.fixed, self.kT) - energy.thermal
            if np.ndim(values) and len(values) != count:
                raise InputError(f"{term} has {count} values, but was given {len(values)} coefficients.")
            if ((np.abs(values) > MAX_COEFFICIENT) & np.isfinite(energy.fixed + energy.thermal)).any():
                raise InputError(f"energy / kT of {term} is beyond {MAX_COEFFICIENT:g}. Check the units.")
            theta[term] = values + np.zeros(count)
        return theta

    @property
    def coef(self) -> Any:
        """The ERGM coefficients by name, as a pandas Series."""
        import pandas as pd

        bound_terms = [term.bind(self.graph) for term in self._theta]
        check_unique_names(bound_terms)
        names = [name for term in bound_terms for name in term.get_value_names()]
        values = np.concatenate([[], *self._theta.values()])
        return pd.Series(values, names).groupby(level=0, sort=False).sum()

    def table(self) -> Any:
        """Split each ERGM coefficient θ into its parts.

        Returns:
            A DataFrame by statistic. θ is the sum of −energy/kT; the motional part, from multiples of kT in
            the Hamiltonian; and the reference's part on the edges, which is −ln N, and ln c if the
            concentration c is not 1.
        """
        import pandas as pd

        columns = ["energy", "-energy/kT", "motional", "-ln N", "ln c", "theta"]
        names, rows = [], [np.zeros((0, len(columns)))]
        for term, theta in self._theta.items():
            energy = self.hamiltonian.energies.get(term, Energy())
            has_reference = self.reference == "krivitsky" and term == edges()
            reference = (-self._log_node_count, math.log(self.concentration)) if has_reference else (0, 0)
            parts = energy.fixed, -energy.fixed / self.kT, -energy.thermal, *reference, theta
            names += term.bind(self.graph).get_value_names()
            rows.append(np.column_stack(np.broadcast_arrays(*parts)) + 0.0)  # turns −0 into 0
        table = pd.DataFrame(np.vstack(rows), names, columns)
        return table.drop(columns="ln c") if self.concentration == 1 else table

    def check_graph(self, graph: Any, role: str = "The graph") -> Graph:
        """Return `graph` as a `Graph`, if it is in the sample space. See `SampleSpace.check_graph`."""
        return self.sample_space.check_graph(graph, role)

    def describe(self) -> dict[str, Any]:
        """Return plain data from which `restore` rebuilds this model, given its graph."""
        parts = [
            pin_level_order(term, self.graph, is_stored=False).describe()
            | {part: np.asarray(getattr(energy, part)).tolist() for part in ("fixed", "thermal")}
            for term, energy in self.hamiltonian.energies.items()
        ]
        settings = {name: np.asarray(value).tolist() for name, value in self._get_settings().items()}
        for name, default in _OPTIONAL_SETTINGS.items():
            if settings[name] == default:
                del settings[name]
        return {"hamiltonian": parts, **settings}

    @classmethod
    def restore(cls, description: dict[str, Any], graph: Graph) -> Model:
        """Rebuild a model from the result of `describe` and from its `graph`."""
        energies = {
            pin_level_order(restore(part), graph, is_stored=True): Energy(
                Energy.from_value(part["fixed"]).fixed, Energy.from_value(part["thermal"]).fixed
            )
            for part in description["hamiltonian"]
        }
        settings = {name: value for name, value in description.items() if name != "hamiltonian"}
        settings |= {
            name: np.array(settings[name]).view(NodeIndices) for name in PAIR_LISTS if name in settings
        }
        return cls(Hamiltonian(energies), graph, **settings)

    def _format_heading(self) -> list[str]:
        kelvin = f" {self.units} at {self.temperature:g} K" if self.units else ""
        phrases = [f"{self.n:,} nodes", f"kT = {self.kT:g}{kelvin}", f"{self.reference} reference"]
        if self.concentration != 1:
            phrases.append(f"concentration {self.concentration:g}")
        phrases += self.sample_space.format_constraints()
        return [f"Model: {', '.join(phrases)}", f"H = {self.hamiltonian}"]

    def __repr__(self) -> str:
        return "\n".join(self._format_heading())

    __str__ = DisplayMixin.__repr__

    def _build_report(self) -> list[object]:
        table = self.table().rename(columns={"energy": f"energy ({self.units})"} if self.units else {})
        return [*self._format_heading(), Table(table, digits=6) if len(table) else "", self.note]


def _selects_nodes(term: Term) -> bool:
    """Return whether a term such as `sociality`, or one that it wraps, selects nodes by position."""
    arguments = term.arguments()
    if "nodes" in arguments and not term.is_user_defined:
        return np.asarray(arguments["nodes"]).dtype.kind != "U"
    return any(_selects_nodes(value) for value in arguments.values() if isinstance(value, Term))


def align_model(model: Model, reference: Graph, name: str) -> Model:
    """Return the same model with its nodes in the order of `reference`. `name` is the subject of an error."""
    if "directed" in (model.graph.kind, reference.kind) and model.graph.kind != reference.kind:
        raise InputError(
            f"{name} is of {model.graph.kind} graphs, and the other model of {reference.kind} ones."
        )
    if isinstance(reference, DoubleCover):
        return as_model(
            align_model(from_cover_model(model), from_cover(reference), name), allow_restricted=True
        )
    if model.graph.labels == reference.labels or model.n != reference.n:
        return model
    graph = align_graph(model.graph, reference, name, exchangeable=not model.sample_space.distinguishes_nodes)
    if graph is model.graph:
        return model
    if model._has_indexed_arguments(["max_degree"]):
        raise InputError(
            f"{name} lists the same nodes in another order, and has arguments that refer to nodes by index.",
            "Build both models on one graph.",
        )
    bounds = model.max_degree
    if np.ndim(bounds):
        bounds = dict(zip(model.graph.labels, bounds, strict=True))
    return model.replace(nodes=graph, max_degree=bounds)


def _needs_triangles(term: Term, graph: Graph) -> bool:
    dependencies = term.bind(graph).get_dependencies() if isinstance(term, Derived) else []
    return (term.needs_triangles and not term.is_user_defined) or any(
        _needs_triangles(part, graph) for part in dependencies
    )


def as_model(model: Any, *, allow_restricted: bool = False) -> Model:
    """Return `model`, if the calling job supports its sample space. A directed one moves to its cover."""
    if not isinstance(model, Model):
        raise InputError(f"Expected a Model, not {type(model).__name__}. Make one with Model(H, nodes).")
    if model.sample_space.is_restricted and not allow_restricted:
        restrictions = model.sample_space.pair_restrictions
        subject = f"a model with {restrictions[0]}=" if restrictions else f"{model.graph.kind} graphs"
        raise InputError(
            f"This function does not support {subject}. Use sample, sweep, exact, evolve or fit."
        )
    return _replace_graph(model, model.sample_space.graph)


def from_cover_model(model: Model) -> Model:
    """Return the model on directed graphs that `as_model` moved to their double cover, or else `model`."""
    return _replace_graph(model, from_cover(model.graph))


def _replace_graph(model: Model, graph: Graph) -> Model:
    if graph.n == model.n:
        return model
    other = copy.copy(model)
    other._set_attributes(graph=graph, n=graph.n)
    return other
