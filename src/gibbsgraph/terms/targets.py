"""The optimization Hamiltonian of Park and Yook in its general form (their Eq. 15)."""

from typing import Any

import numpy as np

from gibbsgraph.compiled.arrays import Floats
from gibbsgraph.errors import InputError
from gibbsgraph.graphs.alignment import align_values
from gibbsgraph.graphs.graph import Graph
from gibbsgraph.terms.base.binding import align_term_values
from gibbsgraph.terms.base.declarations import TermProperties
from gibbsgraph.terms.base.formula import parse_formula
from gibbsgraph.terms.base.properties import get_bound_properties
from gibbsgraph.terms.base.quantity import prepared
from gibbsgraph.terms.base.term import Derived, Term, nan_to_zero


def broadcast_numbers(
    name: str, values: Any, count: int, minimum: float = -np.inf, maximum: float = np.inf
) -> Floats:
    """Return `count` finite numbers in a range, from one number or from `count` numbers."""
    numbers = np.asarray(values)
    if numbers.dtype.kind not in "iuf" or numbers.shape not in ((), (1,), (count,)):
        expected = "one number" if count == 1 else f"one number, or {count} numbers"
        actual = f"{len(numbers)} values" if numbers.ndim and numbers.dtype.kind in "iuf" else repr(values)
        raise InputError(f"{name} must be {expected}, not {actual:.80}.")
    if (is_invalid := ~np.isfinite(numbers) | (numbers < minimum) | (numbers > maximum)).any():
        allowed = "finite" if minimum == -np.inf else f"from {minimum:g} to {maximum:g}"
        raise InputError(f"{name} must be {allowed}, not {numbers[is_invalid].flat[0]}.")
    return numbers + np.zeros(count)


def broadcast_node_numbers(
    name: str, values: Any, graph: Graph, minimum: float = -np.inf, maximum: float = np.inf
) -> Floats:
    """Return one number for each node, as `broadcast_numbers` does, with labelled values in node order."""
    return broadcast_numbers(name, align_values(values, graph.labels, name), graph.n, minimum, maximum)


class target(Derived):
    """Σ weight · |φ − value| over the values φ of any term: the distance of a graph from a target.

    Where φ is undefined, it counts as zero.

    Args:
        variable: The term, or its name in a formula.
        value: One number, or one for each value of the term. A NaN leaves that value free.
        weights: One non-negative number, or one for each value. The default is 1.

    >>> from gibbsgraph import Graph, statistics
    >>> float(statistics(Graph(3, [(0, 1), (1, 2)]), target("node_degrees", [1, 0, 4])).iloc[0])
    5.0
    """

    variable: Any
    value: Any
    weights: Any = None
    target_values: Floats = prepared()
    scale: Floats = prepared()

    def __post_init__(self) -> None:
        if isinstance(self.variable, str) and len(terms := parse_formula(self.variable)) == 1:
            self.variable = terms[0]
        if not isinstance(self.variable, Term):
            raise InputError(
                f"A target is set on one term, such as terms.triangles(), not {self.variable!r}."
            )

    def prepare(self, graph: Graph) -> None:
        variable = self.variable.bind(graph)
        aligned = align_term_values(self.value, variable, graph, f"The target of {self.variable}")
        value = np.asarray(aligned)
        is_free = np.isnan(value) if value.dtype.kind == "f" else False
        if np.all(is_free):
            raise InputError(f"The target of {self.variable} holds no number. Give at least one.")
        value = np.where(is_free, 0.0, value) if np.any(is_free) else aligned
        self.target_values = broadcast_numbers(f"The target of {self.variable}", value, variable.count())
        weights = 1.0 if self.weights is None else align_term_values(self.weights, variable, graph, "weights")
        self.scale = broadcast_numbers("weights", weights, variable.count(), minimum=0) * np.logical_not(
            is_free
        )
        self._bound_variable = variable

    def declare_properties(self) -> TermProperties:
        properties = get_bound_properties(self._bound_variable)
        if properties.node_data is None or self.variable.dimension != "node":
            return TermProperties(node_data=properties.node_data)
        return TermProperties(
            component_additive=properties.component_additive,
            node_data=[*properties.node_data, self.target_values, self.scale],
        )

    def names(self) -> list[str]:
        return [f"target.{self._bound_variable.names()[0]}"]

    def get_dependencies(self) -> list[Term]:
        return [self.variable]

    def on_empty(self, graph: Graph) -> float:
        at_zero = self._bound_variable.start if isinstance(self.variable, Derived) else 0.0
        return float(self.scale @ np.abs(np.nan_to_num(at_zero) - self.target_values))

    def update(self) -> None:
        variable, change = self.dependencies[0], 0.0
        for k in variable.get_changed_indices():
            before, after = nan_to_zero(variable.current[k]), nan_to_zero(variable.proposed[k])
            change += self.scale[k] * (
                abs(after - self.target_values[k]) - abs(before - self.target_values[k])
            )
        self.add(0, change)
