"""What makes two jobs the same: their settings as plain data, with checksums for graphs and users' code."""

import json
import numbers
import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd

from gibbsgraph.errors import InputError
from gibbsgraph.graphs.cover import from_cover
from gibbsgraph.graphs.graph import Graph, as_graph
from gibbsgraph.io.definitions import CodeChecksums, compute_definitions
from gibbsgraph.io.stored_graphs import GraphList
from gibbsgraph.jobs.records import compute_checksum
from gibbsgraph.models.model import Model
from gibbsgraph.observables.base.observer import Observer
from gibbsgraph.terms.base.hamiltonian import Hamiltonian
from gibbsgraph.terms.base.quantity import QUANTITY_REGISTRY, Quantity


class Identity:
    """Describes the settings of jobs, in the form that one store uses.

    `stored_code` lists the users' classes that the store has seen. A class that matches one of them is
    described by the stored checksum, so a description survives a change of Python version. It is None for a
    store of version 0.1.0, whose descriptions hold `Quantity.compute_code_digest` instead.
    """

    def __init__(self, stored_code: Iterable[CodeChecksums] | None = ()) -> None:
        self.has_definitions = stored_code is not None
        self.stored_code = list(stored_code or ())
        self.new_code: list[CodeChecksums] = []

    def describe_settings(self, settings: Mapping[str, Any]) -> dict[str, Any]:
        """Return `settings` as JSON data. Equal descriptions give equal results."""
        description = self._describe_value(settings)
        if self.has_definitions:
            return description | self._describe_definitions(settings)
        classes = _find_named_classes([description.get("observe"), description.get("until")])
        code = {cls.__name__: cls.compute_code_digest() for cls in classes}
        return description | ({"classes' code": code} if code else {})

    def compute_digest(self, observe: Any = None, **settings: Any) -> str:
        """Return a checksum of `settings`. Of `observe`, it covers only the users' definitions."""
        description = self._describe_value(settings)
        if self.has_definitions:
            description |= self._describe_definitions(settings | {"observe": observe})
        return compute_checksum(json.dumps(description, sort_keys=True).encode())

    def _describe_definitions(self, settings: Mapping[str, Any]) -> dict[str, list[str]]:
        models = list(_iterate_models(settings))
        definitions = [d for m in models for d in compute_definitions(m.hamiltonian.energies, m.graph)]
        until = settings.get("until")
        until = re.split("[<>]|==", until)[0].strip() if isinstance(until, str) else until
        for observe in (
            settings.get("observe"),
            until[0] if isinstance(until, tuple | list) and until else until,
        ):
            if _find_named_classes(self._describe_value(observe)) and (graph := _get_nodes(models, settings)):
                sources = (variable.source for variable in Observer(observe, graph).variables.values())
                definitions += compute_definitions(dict.fromkeys(sources), graph)
        description: dict[str, list[str]] = {}
        for code, constants, prepared in definitions:
            entries = {"code": self._get_code_checksum(code)}
            entries |= {f"prepared field {name!r}": checksum for name, checksum in prepared.items()}
            for name, checksum in (entries | {"constants": constants}).items():
                description.setdefault(f"{name} of {code.name}", []).append(checksum)
        return description

    def _get_code_checksum(self, code: CodeChecksums) -> str:
        if match := next(
            (stored for stored in self.stored_code + self.new_code if code.is_same_code(stored)), None
        ):
            return match.bytecode
        self.new_code.append(code)
        return code.bytecode

    def _describe_value(self, value: Any) -> Any:
        if value is None or isinstance(value, str | bool):
            return value
        if isinstance(value, numbers.Real):
            number = float(value)
            return int(value) if number.is_integer() else number if number == number else "nan"  # type: ignore[call-overload]
        if isinstance(value, Model):
            return self._describe_value(value.describe() | {"nodes": value.graph})
        if isinstance(value, Quantity):
            return self._describe_value(value.describe())
        if isinstance(value, Hamiltonian):
            return self._describe_value(list(value.energies))
        if isinstance(value, Mapping):
            omitted = {"code"} if self.has_definitions and "declared" in value else set()
            return {str(k): self._describe_value(item) for k, item in value.items() if k not in omitted}
        if isinstance(value, list | tuple | range | GraphList):
            return [self._describe_value(item) for item in value]
        if isinstance(value, set | frozenset):
            return sorted(map(self._describe_value, value), key=str)
        if hasattr(value, "__array__") and not isinstance(value, pd.Series | pd.DataFrame):
            return self._describe_value(np.asarray(value).tolist())
        if isinstance(value, pd.Series | pd.DataFrame):
            values = value.to_numpy().tolist()
            labels = [list(map(repr, axis)) for axis in value.axes]
            return self._describe_value(
                {"labels": labels, "values": values} if self.has_definitions else values
            )
        try:
            return _describe_graph(as_graph(value, allow_directed=True))
        except InputError:
            return repr(value)


def compute_digest(**settings: Any) -> str:
    """Return a checksum of `settings`, for comparisons within one process."""
    return Identity().compute_digest(**settings)


def get_user_classes() -> list[type[Quantity]]:
    return [cls for cls in QUANTITY_REGISTRY.values() if cls.is_user_defined]


def _iterate_models(value: Any) -> Iterator[Model]:
    if isinstance(value, Model):
        yield value
    elif isinstance(value, Mapping | list | tuple):
        for item in value.values() if isinstance(value, Mapping) else value:
            yield from _iterate_models(item)


def _find_named_classes(description: Any) -> list[type[Quantity]]:
    words = set(re.findall(r"\w+", str(description)))
    return [cls for cls in get_user_classes() if cls.__name__ in words]


def _get_nodes(models: list[Model], settings: Mapping[str, Any]) -> Graph | None:
    """Return the graph on whose nodes a job's observables are measured. A sweep has one for each point."""
    if models or "graph" not in settings:
        return models[0].graph if models else None
    try:
        return as_graph(settings["graph"])
    except InputError:  # a degree sequence
        return Graph(np.size(settings["graph"]))


def _describe_graph(graph: Graph) -> dict[str, Any]:
    graph = from_cover(graph)
    attributes = graph.attributes | graph.dyad_attributes
    arrays = {"": graph.edges} | {f"{name} {array.dtype}": array for name, array in attributes.items()}
    if graph.kind != "undirected":
        arrays[graph.kind] = np.array(graph.bipartite, bool)
    arrays |= {"missing": graph.missing} if len(graph.missing) else {}
    checksums = [(name, compute_checksum(array.tobytes())) for name, array in arrays.items()]
    checksum = compute_checksum(repr((graph.labels, checksums)).encode())
    return {"n": graph.n, "edges": len(graph.edges), "checksum": checksum}
