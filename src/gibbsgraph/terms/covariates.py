"""Dyad-independent terms of numeric node attributes and of dyad attributes."""

from typing import Any

import numpy as np

from gibbsgraph.compiled.arrays import Floats, FloatTable
from gibbsgraph.errors import InputError, validate_positive
from gibbsgraph.graphs.adjacency import Adjacency
from gibbsgraph.graphs.graph import Graph
from gibbsgraph.terms.base.attribute_values import get_attribute, read_numeric_attribute
from gibbsgraph.terms.base.declarations import TermProperties
from gibbsgraph.terms.base.locality import Between, Locality
from gibbsgraph.terms.base.quantity import ALL_GRAPH_KINDS, prepared
from gibbsgraph.terms.base.syntax import format_r_number
from gibbsgraph.terms.base.term import Term


class _NodeCovariateTerm(Term, abstract=True):
    attr: str
    x: Floats = prepared()

    def prepare(self, graph: Graph) -> None:
        self.x, self._name = read_numeric_attribute(graph, self.attr)

    def cost(self, degree: float) -> float:
        return 0

    def declare_properties(self) -> TermProperties:
        return TermProperties(dyad_independent=True, component_additive=True, node_data=[self.x])


class nodecov(_NodeCovariateTerm):
    """Σ (x_i + x_j) over edges.

    Args:
        attr: The numeric attribute x, or an expression such as "~log(wealth)".
    """

    graph_kinds = ALL_GRAPH_KINDS

    @classmethod
    def from_formula(cls, attr: Any) -> Any:
        return [cls(name) for name in attr] if isinstance(attr, list) and attr else cls(attr)

    def names(self) -> list[str]:
        return [f"{type(self).__name__}.{self._name}"]

    def change(self, g: Adjacency, i: int, j: int) -> float:
        return self.x[i] + self.x[j]

    def locality(self) -> Locality:
        return Locality(reach=0, far=Between(2 * self.x.min(), 2 * self.x.max()))


class absdiff(_NodeCovariateTerm):
    """Σ |x_i − x_j|^pow over edges.

    Args:
        attr: The numeric attribute x, or an expression such as "~log(wealth)".
        pow: The exponent, which must be positive.
    """

    graph_kinds = ALL_GRAPH_KINDS
    pow: float = 1.0

    def prepare(self, graph: Graph) -> None:
        super().prepare(graph)
        with np.errstate(over="ignore"):
            if not np.isfinite(np.ptp(self.x) ** validate_positive("pow of absdiff", self.pow)):
                raise InputError(f"{self} overflows. Rescale the attribute, or lower pow.")

    def names(self) -> list[str]:
        return [f"absdiff{format_r_number(self.pow) if self.pow != 1 else ''}.{self._name}"]

    def change(self, g: Adjacency, i: int, j: int) -> float:
        difference = abs(self.x[i] - self.x[j])
        return difference if self.pow == 1 else difference**self.pow

    def locality(self) -> Locality:
        return Locality(reach=0, far=Between(0, np.ptp(self.x) ** self.pow))


class edgecov(Term):
    """Σ w_ij over edges.

    Args:
        attr: The name of the dyad attribute w.
    """

    graph_kinds = ALL_GRAPH_KINDS
    attr: str
    w: FloatTable = prepared()

    @classmethod
    def from_formula(cls, x: Any = None, *, attr: Any = None) -> Term:
        return cls(attr if x is None else x)

    def prepare(self, graph: Graph) -> None:
        self.w = get_attribute(graph.dyad_attributes, self.attr, "dyad_attributes")

    def names(self) -> list[str]:
        return [f"{type(self).__name__}.{self.attr}"]

    def change(self, g: Adjacency, i: int, j: int) -> float:
        return self.w[i, j]

    def locality(self) -> Locality:
        return Locality(reach=0, far=Between(self.w.min(), self.w.max()))

    def cost(self, degree: float) -> float:
        return 0

    def declare_properties(self) -> TermProperties:
        return TermProperties(dyad_independent=True, component_additive=True)


class hamming(Term):
    """The number of pairs whose state differs from that in a reference graph.

    Args:
        x: A dyad attribute that is nonzero on the edges of the reference. With None, as in ergm, the
            reference is the graph of the model, or the graph that is measured.
    """

    x: str | None = None
    reference: Adjacency = prepared()

    def prepare(self, graph: Graph) -> None:
        edges = graph.edges
        if self.x is not None:
            edges = np.argwhere(np.triu(get_attribute(graph.dyad_attributes, self.x, "dyad_attributes"), 1))
        self.reference = Adjacency(graph.n)
        self.reference.load(np.ascontiguousarray(edges))

    def names(self) -> list[str]:
        return ["hamming" if self.x is None else f"hamming.{self.x}"]

    def on_empty(self, graph: Graph) -> float:
        return self.reference.edge_count

    def change(self, g: Adjacency, i: int, j: int) -> float:
        return -1 if self.reference.bonded(i, j) else 1

    def locality(self) -> Locality:
        return Locality(reach=0, far=Between(-1, 1))

    def cost(self, degree: float) -> float:
        return 1

    def declare_properties(self) -> TermProperties:
        return TermProperties(dyad_independent=True)
