"""The base of all terms."""

from __future__ import annotations

import dataclasses
import math
from typing import Any, ClassVar, Self, dataclass_transform

import numpy as np
from numpy.typing import ArrayLike

from gibbsgraph.compiled.arrays import Floats, Int32s, get_slice
from gibbsgraph.compiled.jit import inline, kernel
from gibbsgraph.compiled.structs import interpreted, virtual
from gibbsgraph.errors import InputError
from gibbsgraph.graphs.adjacency import Adjacency
from gibbsgraph.graphs.graph import Graph
from gibbsgraph.terms.base.declarations import TermProperties
from gibbsgraph.terms.base.hamiltonian import Energy, Hamiltonian, Summand
from gibbsgraph.terms.base.locality import Locality
from gibbsgraph.terms.base.quantity import ALL_GRAPH_KINDS, Quantity, prepared

_VARIANTS: dict[tuple[str, str], type[Term]] = {}  # by the name of a class and a kind of graph


@dataclass_transform(eq_default=False, field_specifiers=(prepared,))
class Term(Quantity, Summand, abstract=True):
    """A graph statistic, defined by its change statistic: the change in its value when one edge is added.

    A subclass defines `change`, and also `names` if it has several values. It may define `prepare`,
    `on_empty`, `locality`, `cost` and `declare_properties`. Its annotated fields are its arguments.
    """

    ergm_name: ClassVar[str | None] = None  # its name in ergm's formulas, if that is not the class's name
    variant_of: ClassVar[str | None] = None  # a class that this one replaces on its own `graph_kinds`
    needs_triangles: ClassVar[bool] = False  # whether it has no meaning without them
    defining_methods = ("change",)
    user_callable_methods: ClassVar = {
        "add": "current",
        "set_proposed": "current",
        "get_changed_indices": None,
    }

    theta: Floats  # the ERGM coefficients, when a log weight is evaluated
    delta_log_weight: float  # θ · change, accumulated by `add`
    sign: float  # +1 or −1 in a StatisticTracker, and otherwise 0
    start: Floats  # the values from `on_empty`
    current: Floats
    proposed: Floats  # the values if the open transaction is committed
    is_value_changed: Int32s
    changed_value_indices: Int32s
    changed_value_count: int

    def __init_subclass__(cls, abstract: bool = False) -> None:
        super().__init_subclass__(abstract)
        if name := vars(cls).get("variant_of"):
            _VARIANTS.update({(name, kind): cls for kind in cls.graph_kinds})

    @virtual
    def change(self, g: Adjacency, i: int, j: int) -> float | None:
        """Compute the change statistic. This method is compiled.

        Args:
            g: The graph without the edge (i, j). It must not be modified.
            i: One node of the new edge.
            j: The other node.

        Returns:
            The change, if the term has one value. With several values, call `add` for each instead.
        """

    def names(self) -> list[str]:
        return [self.ergm_name] if self.ergm_name else super().names()

    def on_empty(self, graph: Graph) -> ArrayLike:
        """Compute the values on a graph with no edges.

        Args:
            graph: Supplies the node count and attributes.

        Returns:
            One number, or one for each value.
        """
        return 0.0

    def locality(self) -> Locality | None:
        """Declare which edges `change` depends on. It is called after `prepare`.

        Returns:
            A `Locality`, or None. With None, and for any `Derived` term, kinetics is exact but evaluates
            every pair after each event.
        """
        return None

    def declare_properties(self) -> TermProperties:
        """Declare facts that allow faster or exact methods. It is called after `prepare`.

        Returns:
            The term's properties. The default claims nothing.
        """
        return TermProperties()

    def cost(self, degree: float) -> float:
        """Estimate the work of `change`. It is used only to size budgets.

        Args:
            degree: A typical degree.

        Returns:
            The approximate number of nodes that one call visits.
        """
        return degree**2

    @classmethod
    def from_formula(cls, *arguments: Any, **keywords: Any) -> Term:
        """Build the term from a call in a formula. Override it if ergm's signature differs from the class's.

        Args:
            *arguments: The positional arguments of the call.
            **keywords: Its keyword arguments.

        Returns:
            The term.
        """
        return cls(*arguments, **keywords)

    def hamiltonian(self) -> Hamiltonian:
        return Hamiltonian({self: Energy(1.0)})

    def bind(self, graph: Graph) -> Self:
        if variant := _VARIANTS.get((self.get_declared_name(), graph.kind)):
            return self._convert_to(variant, graph.kind).bind(graph)  # type: ignore[return-value]
        bound = super().bind(graph)
        count = bound.count()
        bound.theta, bound.current, bound.proposed = (np.zeros(count) for _ in range(3))
        bound.is_value_changed, bound.changed_value_indices = (np.zeros(count, np.int32) for _ in range(2))
        start = np.asarray(bound.on_empty(self._get_nodes(graph)), float)
        if start.shape not in ((), (count,)):
            raise InputError(f"on_empty of {self} must give one number, or one for each of {count} names.")
        bound.start = np.zeros(count) + start
        return bound

    def _convert_to(self, variant: type[Term], graph_kind: str) -> Term:
        arguments = {name: value for name, value in self.arguments().items() if value is not None}
        parameters = {field.name for field in dataclasses.fields(variant) if field.init}  # type: ignore[arg-type]
        if unknown := arguments.keys() - parameters:
            raise InputError(f"On {graph_kind} graphs, {self} does not take {min(unknown)}. Leave it out.")
        return variant(**arguments)

    @inline
    def add(self, k: int, amount: float) -> None:
        """Report a change in one value, from compiled code.

        Args:
            k: The index of the value.
            amount: Its change.
        """
        if self.sign == 0.0:
            self.delta_log_weight += self.theta[k] * amount
        else:
            if not math.isfinite(amount):
                self.raise_non_finite_change()
            self.set_proposed(k, self.proposed[k] + self.sign * amount)

    @interpreted
    def raise_non_finite_change(self) -> None:
        """Raise the error for a change that is NaN or infinite."""
        raise InputError(
            f"The change of {self} is not finite. Look for a division by zero, or a root or logarithm of a "
            "number that is not positive."
        )

    @kernel
    def set_proposed(self, k: int, value: float) -> None:
        """Set a value of a `Derived` term, from `update`.

        Args:
            k: The index of the value.
            value: Its value on the proposed graph, or NaN if it is undefined.
        """
        self.proposed[k] = value
        if not self.is_value_changed[k]:
            self.is_value_changed[k] = 1
            self.changed_value_indices[self.changed_value_count] = k
            self.changed_value_count += 1

    @inline
    def get_changed_indices(self) -> Int32s:
        """Return the indices at which `proposed` may differ from `current`."""
        return get_slice(self.changed_value_indices, 0, self.changed_value_count)


class StructuralTerm(Term, abstract=True):
    """A built-in term that is a sum over components and treats all nodes alike."""

    def declare_properties(self) -> TermProperties:
        return TermProperties(component_additive=True, node_data=())


class Derived(Term, abstract=True):
    """A term that is a function, linear or not, of the values of other terms.

    A subclass defines `get_dependencies`, and `compute_value` in place of `change`. With several values it
    defines `names` and `update` instead. Both methods read `self.dependencies[d].proposed[k]`, which is
    value k of dependency d on the graph being evaluated. A NaN value is undefined, and counts as zero in a
    Hamiltonian.
    """

    graph_kinds = ALL_GRAPH_KINDS  # its dependencies decide
    defining_methods = ("compute_value", "update")  # type: ignore[assignment]
    dependencies: list[Term] = prepared()  # bound copies of `get_dependencies()`

    def get_dependencies(self) -> list[Term]:
        """List the terms that this one is a function of. It is called after `prepare`.

        Returns:
            The terms, which may themselves be derived.
        """
        raise InputError(f"{type(self).__name__} needs a method named get_dependencies.")

    @virtual
    def compute_value(self) -> float | None:
        """Compute the term's one value from its dependencies. This method is compiled.

        Returns:
            The value, or NaN if it is undefined.
        """

    @virtual
    def update(self) -> float | None:
        """Set each value that may have changed, with `set_proposed`. This method is compiled.

        It may instead `add` the difference between the `current` and `proposed` values of the dependencies,
        at their `get_changed_indices()`. `on_empty` must then give this term's values for the case that all
        non-derived terms below it are zero.

        Returns:
            None.
        """
        self.set_proposed(0, self.compute_value())  # type: ignore[arg-type]
        return None

    def cost(self, degree: float) -> float:
        return sum(term.cost(degree) for term in self.get_dependencies())


@inline
def nan_to_zero(value: float) -> float:
    """In a Hamiltonian, an undefined value such as 0/0 counts as zero."""
    return value if value == value else 0.0
