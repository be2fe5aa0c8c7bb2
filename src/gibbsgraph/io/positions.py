"""The node positions that a graph file can hold."""

import copy
from typing import Any

import numpy as np

from gibbsgraph.compiled.arrays import FloatTable
from gibbsgraph.errors import InputError
from gibbsgraph.graphs.alignment import align_values
from gibbsgraph.graphs.graph import Graph
from gibbsgraph.io.formats import pdb

DRAWN_EDGE_LENGTH = 50.0  # in GraphML, several times the default size of a node in Gephi


def get_positions(graph: Graph, positions: Any, format: str) -> FloatTable:
    """Return the user's `positions`, or a layout if they are True or None. PDB gets three columns."""
    if format not in ("pdb", "graphml"):
        raise InputError(f"The format {format} has no positions.", "Write a .graphml or a .pdb file.")
    if positions is None or positions is True:
        from gibbsgraph.graphs.layout import compute_layout

        if format == "pdb":
            return pdb.scale_layout(compute_layout(graph, 3))
        return (DRAWN_EDGE_LENGTH * compute_layout(graph)).round(2)
    aligned = align_values(positions, graph.labels, "positions")
    try:
        table = np.asarray(aligned.tolist() if isinstance(aligned, np.ndarray) else aligned, float)
    except (TypeError, ValueError):
        table = np.zeros(0)
    if table.shape not in ((graph.n, 2), (graph.n, 3)) or not np.isfinite(table).all():
        raise InputError(
            f"positions must be True, or two or three finite numbers for each of {graph.n} nodes."
        )
    return np.pad(table, ((0, 0), (0, 3 - table.shape[1]))) if format == "pdb" else table


def add_position_attributes(graph: Graph, positions: FloatTable) -> Graph:
    """Return a copy of `graph` with the attributes x, y and perhaps z, which Gephi reads as positions."""
    columns = dict(zip("xyz", positions.T, strict=False))
    if clashes := columns.keys() & graph.attributes.keys():
        raise InputError(f"The graph already has the attribute {min(clashes)!r}.", "Leave out positions.")
    other = copy.copy(graph)
    other.attributes = graph.attributes | columns
    return other
