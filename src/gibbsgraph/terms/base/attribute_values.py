"""Reading node and dyad attributes: by name, by a list of names, or by an expression such as "~log(x)"."""

from collections.abc import Mapping, Sequence

import numpy as np

from gibbsgraph.compiled.arrays import Floats
from gibbsgraph.errors import InputError, validate_choice
from gibbsgraph.graphs.graph import Graph
from gibbsgraph.terms.base.expressions import compute_expression, format_level
from gibbsgraph.terms.base.syntax import format_expression, parse_expression

AttributeSpec = str | Sequence[str]


def get_attribute(attributes: Mapping[str, np.ndarray], name: str, keyword: str = "attributes") -> np.ndarray:
    """Return `attributes[name]`, which must have no missing value."""
    if not attributes:
        raise InputError(
            f"The term needs the attribute {name!r}, and the graph has no {keyword}. "
            f"In place of a node count, pass Graph(n, {keyword}={{{name!r}: ...}})."
        )
    return _check_finite(attributes[validate_choice("attribute", name, attributes)], name)


def read_node_attribute(graph: Graph, spec: AttributeSpec) -> tuple[np.ndarray, str]:
    """Return each node's value of `spec`, and the name of `spec` in statistics.

    The values of several attributes are joined by dots, as in ergm.
    """
    if isinstance(spec, list | tuple) and spec:
        columns, names = zip(*(read_node_attribute(graph, item) for item in spec), strict=True)
        if len(spec) == 1:
            return columns[0], names[0]
        if all(column.dtype.kind != "U" for column in columns):  # R converts them to one numeric type
            columns = tuple(np.stack(columns))
        rows = zip(*(map(format_level, column.tolist()) for column in columns), strict=True)
        return np.array([".".join(row) for row in rows]), ".".join(names)
    if not isinstance(spec, str):
        raise InputError(f"An attribute is given by its quoted name, not by {spec!r}.")
    if not spec.startswith("~") or spec in graph.attributes:
        return get_attribute(graph.attributes, spec), str(spec)
    tree = parse_expression(spec).operands[-1]
    values = compute_expression(tree, lambda name: get_attribute(graph.attributes, name))
    name = "".join(format_expression(tree).split())
    if values.shape not in ((), (graph.n,)):
        raise InputError(f"The expression {spec} must give one value for each node.")
    return _check_finite(np.broadcast_to(values, graph.n), name), name


def read_numeric_attribute(graph: Graph, spec: AttributeSpec) -> tuple[Floats, str]:
    """Return each node's value of one numeric attribute, and its name in statistics."""
    if isinstance(spec, list | tuple) and len(spec) > 1:
        raise InputError(f"This term takes one attribute, not {spec}. Add one term for each.")
    values, name = read_node_attribute(graph, spec)
    if values.dtype.kind == "U":
        raise InputError(f"The attribute {name!r} holds text, not numbers. Use nodefactor or nodematch.")
    return values.astype(float), name


def _check_finite(values: np.ndarray, name: str) -> np.ndarray:
    if values.dtype.kind == "f" and not np.isfinite(values).all():
        raise InputError(f"The attribute {name!r} has missing or infinite values. Give each node a value.")
    return values
