"""The yield of a fibril type or of a user's template, by the ball rule of `balls`."""

from typing import Any

import numpy as np

from gibbsgraph import limits
from gibbsgraph.compiled.arrays import Int32s
from gibbsgraph.compiled.jit import inline
from gibbsgraph.errors import InputError, validate_integer
from gibbsgraph.graphs.adjacency import Adjacency
from gibbsgraph.graphs.fibrils import KINDS, validate_fibril_kind
from gibbsgraph.graphs.graph import Graph, as_graph
from gibbsgraph.observables.balls import BALL_RADIUS, Ball, build_fibril_ball, build_template_balls
from gibbsgraph.observables.base.observable import Observable
from gibbsgraph.observables.base.statistics import statistics
from gibbsgraph.terms.base.quantity import prepared


class fibril_fraction(Observable):
    """The fraction of all nodes that are inside a fibril of one type, or of each type, by the ball rule.

    An open fibril of L layers scores (L − 4) / L.

    Args:
        kind: The fibril type, or None for one value for each type.
        ends: Whether to count the whole ball of each node that is inside a fibril.
    """

    provides = tuple(f"fibril_fraction.{kind}" for kind in KINDS)
    arguments_in_names = ("kind", "ends")
    kind: str | None = None
    ends: bool = False
    balls: list[Ball] = prepared()
    is_counted: Int32s = prepared()

    def prepare(self, graph: Graph) -> None:
        self.kinds = list(KINDS) if self.kind is None else [validate_fibril_kind(self.kind)]
        self.balls, self.is_counted = (
            [build_fibril_ball(kind) for kind in self.kinds],
            np.zeros(graph.n, np.int32),
        )

    def names(self) -> list[str]:
        return [f"fibril_fraction.{kind}{'.ends' if self.ends else ''}" for kind in self.kinds]

    def measure(self, g: Adjacency) -> None:
        for index, ball in enumerate(self.balls):
            ball.mark_matches(g, self.is_counted, self.ends)
            self.values[index] = _count_and_clear(self.is_counted) / g.n


class template_fraction(Observable):
    """The fraction of all nodes whose ball is that of some node of a template, centre to centre.

    Args:
        template: The target structure, as a graph or a list of edges. Attributes and isolated nodes are
            ignored.
        radius: The radius of a ball in edges, at least 2. With None, only whole copies of a component count.
        ends: Whether to count the whole ball of each such node.
    """

    arguments_in_names = ("template",)
    template: Any
    radius: int | None = BALL_RADIUS
    ends: bool = False
    balls: list[Ball] = prepared()
    is_counted: Int32s = prepared()

    def __post_init__(self) -> None:
        if not isinstance(self.template, list):  # stored arguments must be plain data
            self.template = as_graph(self.template).edges.tolist()
        if not self.template:
            raise InputError("The template has no edges.", "Give a graph of the target structure.")
        limits.TEMPLATE_NODES.check(self.get_template().n)
        if self.radius is not None:
            self.radius = validate_integer("radius", self.radius, minimum=BALL_RADIUS)

    def get_template(self) -> Graph:
        """Return the template without its isolated nodes."""
        try:
            nodes, indices = np.unique(self.template, return_inverse=True)
        except (TypeError, ValueError):
            raise InputError("template must be a graph, or a list of pairs of nodes.") from None
        return Graph(len(nodes), indices.reshape(np.shape(self.template)))

    def prepare(self, graph: Graph) -> None:
        template = self.get_template()
        self.balls = build_template_balls(template, min(self.radius or template.n, template.n))
        self.is_counted = np.zeros(graph.n, np.int32)

    def names(self) -> list[str]:
        return ["template_fraction"]

    def measure(self, g: Adjacency) -> float:
        for ball in self.balls:
            ball.mark_matches(g, self.is_counted, self.ends)
        return _count_and_clear(self.is_counted) / g.n


@inline
def _count_and_clear(flags: Int32s) -> int:
    count = 0
    for index in range(len(flags)):
        count += flags[index]
        flags[index] = 0
    return count


def build_yield_observable(kind: Any, ends: bool = False) -> Observable:
    """Return the observable for a fibril type, a template graph or a `template_fraction`."""
    if isinstance(kind, template_fraction):
        return template_fraction(kind.template, kind.radius, kind.ends or ends)
    if kind is None or isinstance(kind, str):
        return fibril_fraction(validate_fibril_kind(kind or ""), ends)
    return template_fraction(kind, ends=ends)


def fraction(graph: Any, kind: Any, ends: bool = False) -> float:
    """The fraction of a graph's nodes that are inside a fibril of this type, or match a template.

    Args:
        graph: A `Graph`, or any object that converts to one.
        kind: The fibril type, a template graph, or a `template_fraction`.
        ends: Whether to count the whole ball of each node that is inside a fibril.

    Returns:
        A number from 0 to 1.

    Raises:
        InputError: If `kind` is unknown.

    >>> from gibbsgraph.fibrils import build
    >>> fraction(build("3-prism", layers=10), "3-prism")
    0.6
    """
    return float(statistics(graph, build_yield_observable(kind, ends)).iloc[0])
