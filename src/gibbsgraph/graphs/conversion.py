"""Graphs from the objects of other libraries."""

import warnings
from collections.abc import Hashable, Mapping, Sequence
from typing import Any

import numpy as np

from gibbsgraph.errors import GraphFileWarning, InputError, validate_bool
from gibbsgraph.graphs.alignment import is_pandas
from gibbsgraph.graphs.graph import Graph, find_missing_values
from gibbsgraph.graphs.modes import find_declared_modes
from gibbsgraph.graphs.tabular.columns import Columns
from gibbsgraph.graphs.tabular.matrix import parse_incidence_matrix, parse_matrix
from gibbsgraph.graphs.tabular.node_table import as_node_table


def convert_graph(source: Any) -> Graph:
    """Return a `Graph` from a networkx or igraph graph, a NumPy or SciPy matrix, or a DataFrame."""
    libraries = {base.__module__.partition(".")[0] for base in type(source).__mro__}
    if "networkx" in libraries and hasattr(source, "is_directed"):
        return convert_networkx(source)
    if "igraph" in libraries and hasattr(source, "is_directed"):
        return _convert_igraph(source)
    if isinstance(source, np.ndarray) or "scipy" in libraries:
        return convert_matrix(source)
    if is_pandas(source, "DataFrame"):
        try:
            return convert_data_frame(source)
        except InputError as error:
            raise error.add_prefix("In Graph.from_pandas(table): ") from None
    raise InputError(
        f"Expected a graph, not {type(source).__name__}. Pass a gibbsgraph.Graph, a networkx or igraph "
        "graph, a NumPy or SciPy adjacency matrix, or a DataFrame. Read a file with read_graph."
    )


def convert_networkx(source: Any) -> Graph:
    """Implement `Graph.from_networkx`."""
    index_of = {label: node for node, label in enumerate(source)}
    records = [record for _, record in source.nodes(data=True)]
    columns = {name: [record.get(name) for record in records] for name in (records or [{}])[0]}
    edges = [(index_of[first], index_of[second]) for first, second in source.edges()]
    attributes = _select_complete_columns(columns)
    modes = find_declared_modes(attributes, edges, allow_type=False)
    return Graph(
        len(index_of), edges, attributes, None, list(index_of), directed=source.is_directed(), bipartite=modes
    )


def convert_data_frame(
    frame: Any,
    nodes: Any = None,
    columns: Columns | None = None,
    threshold: float | None = None,
    symmetrize: bool = False,
    directed: bool = False,
    bipartite: bool = False,
) -> Graph:
    """Implement `Graph.from_pandas`."""
    if not is_pandas(frame, "DataFrame"):
        raise InputError(f"Expected a DataFrame, not {type(frame).__name__}. Read a file with read_graph.")
    from gibbsgraph.graphs.tabular.data_frame import parse_data_frame  # imports pandas

    parsed = parse_data_frame(frame, columns, nodes is not None, validate_bool("bipartite", bipartite))
    if bipartite:
        parsed.split_modes()
    if nodes is not None:
        as_node_table(nodes).apply_to(parsed)
    graph = parsed.build_graph(validate_bool("symmetrize", symmetrize), threshold, directed)
    if parsed.notes:
        warnings.warn(" ".join(parsed.notes), GraphFileWarning, stacklevel=3)
    return graph


def _convert_igraph(source: Any) -> Graph:
    columns = {name: source.vs[name] for name in source.vs.attributes()}
    # Graph.from_networkx of igraph stores the labels as _nx_name.
    labels: Sequence[Hashable] | None = columns.pop("name" if "name" in columns else "_nx_name", None)
    attributes, edges = _select_complete_columns(columns), source.get_edgelist()
    modes = find_declared_modes(attributes, edges, allow_type=True)
    return Graph(
        source.vcount(), edges, attributes, None, labels, directed=source.is_directed(), bipartite=modes
    )


def convert_matrix(
    matrix: Any, directed: bool = False, bipartite: bool = False, threshold: float | None = None
) -> Graph:
    """Implement `Graph.from_matrix`."""
    matrix = matrix if hasattr(matrix, "tocsr") else np.asanyarray(matrix)
    if validate_bool("bipartite", bipartite):
        return parse_incidence_matrix(matrix).build_graph(False, threshold, directed)
    parsed = parse_matrix(matrix)
    try:
        graph = parsed.build_graph(False, threshold, directed)
    except InputError as error:
        if not error.arguments:
            raise
        advice = error.advice + " Graph.from_pandas(pandas.DataFrame(matrix)) takes this option."
        raise InputError(error.reason, advice, *error.arguments) from None
    if len(loops := np.flatnonzero(np.nan_to_num(np.ma.filled(matrix.diagonal(), 0)))):
        raise InputError(f"The matrix has a self-loop at node {loops[0]}. Set its diagonal to 0.")
    return graph


def _select_complete_columns(columns: Mapping[str, list[Any]]) -> dict[str, list[Any]]:
    return {
        name: column
        for name, column in columns.items()
        if all(np.isscalar(value) and value != "" for value in column) and not find_missing_values(column)
    }
