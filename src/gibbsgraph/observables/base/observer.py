"""Evaluation of the `observe` argument: rows of numbers, and the named variables in them."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from gibbsgraph import limits
from gibbsgraph.compiled.arrays import FloatTable
from gibbsgraph.compiled.jit import kernel
from gibbsgraph.compiled.structs import Struct
from gibbsgraph.errors import InputError
from gibbsgraph.graphs.adjacency import Adjacency
from gibbsgraph.graphs.graph import Graph, as_graph
from gibbsgraph.observables.base.observable import Observable
from gibbsgraph.observables.degrees import Histogram
from gibbsgraph.parallel import CancellationToken
from gibbsgraph.terms.base.formula import parse_formula
from gibbsgraph.terms.base.hamiltonian import Hamiltonian
from gibbsgraph.terms.base.quantity import QUANTITY_REGISTRY, Quantity, check_unique_names
from gibbsgraph.terms.base.term import Term
from gibbsgraph.terms.base.tracker import StatisticTracker

# The nine observables of Huang, Diessner and Butts, in their order.
PAPER_OBSERVABLES = (
    "density",
    "components",
    "monomers",
    "dimers",
    "mean_component_size",
    "two_stars_per_vertex",
    "triangles_per_vertex",
    "transitivity",
    "unbuttressed_edges",
)
DEFAULT_OBSERVABLES = ("edges", *PAPER_OBSERVABLES)
DIRECTED_OBSERVABLES = ("edges", "density", "components", "monomers", "reciprocity", "transitivity")


class Variable(NamedTuple):
    """The columns of one named variable in a row, and the quantity that fills them."""

    columns: int | slice
    source: Quantity


class _TermValues(Observable, abstract=True):
    """Terms, recounted on each graph."""

    tracker: StatisticTracker
    scratch: Adjacency

    def __init__(self, terms: list[Term], graph: Graph) -> None:
        self.tracker, self.scratch = StatisticTracker(terms, graph), Adjacency(graph.n)
        self.values = self.tracker.values()

    def set_cancellation(self, token: CancellationToken) -> None:
        self.tracker.set_cancellation(token)

    def measure(self, g: Adjacency) -> None:
        self.tracker.recount(g, self.scratch)
        column = 0
        for term in self.tracker.terms:
            for value in term.current:
                self.values[column] = value
                column += 1


class Observer(Struct):
    """Measures graphs on the nodes of `graph`. Each thread needs its own.

    `observe` is an observable's name, a formula, a term, an observable, or a list of them. The names in
    `also` are measured too, but left out of `asked`.
    """

    observables: list[Observable]
    width: int

    def __init__(self, observe: Any, graph: Graph, also: tuple[str, ...] = ()) -> None:
        graph = as_graph(graph)  # refuses a directed graph whose job has not moved to its double cover
        default = DIRECTED_OBSERVABLES if graph.kind == "directed" else DEFAULT_OBSERVABLES
        asked = _resolve_observables(default if observe is None else observe, graph.kind)
        requested = asked + _resolve_observables(also, graph.kind)
        distinct = list(dict.fromkeys(quantity for quantity, _ in requested))
        bound: dict[Quantity, Quantity] = {q: q.bind(graph) for q in distinct if isinstance(q, Observable)}
        observables: list[Any] = list(bound.values())
        if terms := [quantity for quantity in distinct if isinstance(quantity, Term)]:
            observables.append(_TermValues(terms, graph))
            bound.update(zip(terms, observables[-1].tracker.terms, strict=True))
        self.observables, self.graph = observables, graph
        check_unique_names(bound.values())
        available = {}
        for quantity, source in bound.items():
            start, self.width = self.width, self.width + source.count()
            columns: Any = [slice(start, self.width)] if source.dimension else range(start, self.width)
            available[quantity] = {
                n: Variable(p, source) for n, p in zip(source.names(), columns, strict=True)
            }
        self.variables: dict[str, Variable] = {}
        self.asked: list[str] = []
        for index, (quantity, only_name) in enumerate(requested):
            for name in [only_name] if only_name else available[quantity]:
                self.variables.setdefault(name, available[quantity][name])
            if index < len(asked):
                self.asked = list(self.variables)

    def set_cancellation(self, token: CancellationToken) -> None:
        """Let `record` return early, with meaningless values, once `token` is requested."""
        for observable in self.observables:
            observable.set_cancellation(token)

    def allocate_table(self, rows: int) -> FloatTable:
        """Allocate a table for `rows` measurements."""
        limits.DENSE_VALUES.check(rows * self.width)
        return np.zeros((rows, self.width))

    @kernel
    def record(self, g: Adjacency, table: FloatTable, row: int) -> None:
        column = 0
        for observable in self.observables:
            for k in range(len(observable.values)):
                observable.values[k] = 0.0
            returned = observable.measure(g)
            if returned:
                observable.values[0] = returned
            for value in observable.values:
                table[row, column] = value
                column += 1

    def _iterate_variables(self, rows: np.ndarray) -> Iterator[tuple[str, str | None, np.ndarray]]:
        """The name, own dimension and values of each variable. A histogram ends at its last filled bin."""
        for name in self.asked:
            columns, source = self.variables[name]
            values = rows[..., columns]
            if isinstance(source, Histogram):
                filled = np.flatnonzero(values.reshape(-1, source.bins).any(axis=0))
                values = values[..., : filled.max(initial=0) + 1]
            yield name, source.dimension, values

    def to_series(self, row: np.ndarray) -> Any:
        """One row as a pandas Series. The values of a vector are named `name[0]`, `name[1]` and so on."""
        import pandas as pd

        named: dict[str, float] = {}
        for name, dimension, values in self._iterate_variables(row):
            named |= {f"{name}[{k}]": v for k, v in enumerate(values)} if dimension else {name: float(values)}
        return pd.Series(named, dtype=float)

    def to_dataset(self, rows: np.ndarray, dimensions: tuple[str, ...]) -> Any:
        """Rows as an xarray Dataset. `dimensions` names every axis of `rows` but the last."""
        import xarray as xr

        variables, lengths = {}, dict(zip(dimensions, rows.shape, strict=False))
        for name, dimension, values in self._iterate_variables(rows):
            if name in dimensions:
                raise InputError(
                    f"An observable cannot be named {name!r}, which names an axis of the result."
                )
            variables[name] = ((*dimensions, dimension) if dimension else dimensions, values.copy())
            if dimension:
                lengths[dimension] = max(values.shape[-1], lengths.get(dimension, 0))
        for name, (axes, values) in variables.items():  # vectors on one axis share its length
            padding = [(0, lengths[axis] - size) for axis, size in zip(axes, values.shape, strict=True)]
            variables[name] = (axes, np.pad(values, padding) if len(axes) > len(dimensions) else values)
        return xr.Dataset(variables, {axis: np.arange(length) for axis, length in lengths.items()})


def _get_observable_classes(graph_kind: str) -> dict[str, type[Observable]]:
    classes = [cls for cls in QUANTITY_REGISTRY.values() if issubclass(cls, Observable)]
    classes.sort(key=lambda cls: cls.get_declared_name() == cls.__name__)  # ours win over a user's
    classes.sort(key=lambda cls: graph_kind in cls.graph_kinds)
    return {name: cls for cls in classes for name in cls.provides or [cls.__name__]}


def _resolve_observables(observe: Any, graph_kind: str) -> list[tuple[Quantity, str | None]]:
    """Return the quantities to measure, each with the one requested name, or None for all values."""
    if isinstance(observe, Quantity):
        return [(observe, None)]
    if isinstance(observe, Hamiltonian):
        return [(term, None) for term in observe.energies]
    if isinstance(observe, list | tuple):
        return [entry for item in observe for entry in _resolve_observables(item, graph_kind)]
    if not isinstance(observe, str):
        raise InputError(f"Cannot observe {observe!r}. Give names, formulas, or terms such as terms.edges().")
    named = _get_observable_classes(graph_kind)
    if observe not in named:
        return [(term, None) for term in parse_formula(observe, named)]
    try:
        return [(named[observe](), observe if named[observe].provides else None)]
    except TypeError:
        raise InputError(f"{observe} needs arguments. Pass observables.{observe}(...) instead.") from None
