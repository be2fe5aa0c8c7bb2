"""Drawings of graphs."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PolyCollection

from gibbsgraph import limits
from gibbsgraph.graphs.graph import Graph, as_graph
from gibbsgraph.graphs.layout import compute_layout
from gibbsgraph.plots.node_colours import assign_colours, get_node_values
from gibbsgraph.plots.style import create_panels, escape_text


def draw_graph(graph: Any, panel: Axes | None = None, *, color: Any = None, labels: Any = False) -> Any:
    """Draw a graph with its components side by side, and return the figure.

    Arcs are arrows, and the nodes of a second mode are squares. See `plot` for `color` and `labels`.
    """
    graph = as_graph(graph, allow_directed=True)
    texts, positions = _get_label_texts(graph, labels), compute_layout(graph)
    if panel is None:
        (panel,) = create_panels(1, size=(6, 6))[1]
    points_per_edge = (
        0.8 * min(panel.bbox.size) * 72 / panel.figure.dpi / (np.ptp(positions, axis=0).max() + 1)
    )
    lines = LineCollection(
        list(positions[graph.edges]), colors="0.35", linewidths=min(1.0, points_per_edge / 14)
    )
    panel.add_collection(lines)
    size = np.clip(0.4 * points_per_edge, 1.2, 9) ** 2
    modes = np.zeros(graph.n, bool) if graph.bipartite is None else graph.bipartite
    colours = assign_colours(panel, graph, color)
    for mode in np.unique(modes).tolist():
        x, y = positions[nodes := modes == mode].T
        panel.scatter(x, y, s=size, c=colours[nodes], marker="os"[mode], linewidths=0, zorder=2)
    style: Any = {"textcoords": "offset points", "fontsize": np.clip(0.3 * points_per_edge, 4, 9)}
    for text, position in zip(texts, positions, strict=False):
        panel.annotate(text, position, (0.4 * size**0.5,) * 2, **style)
    if graph.directed:
        node_radius = np.sqrt(size) / 2 / points_per_edge
        arrowheads = _compute_arrowheads(positions[graph.edges], node_radius)
        panel.add_collection(PolyCollection(list(arrowheads), facecolors="0.35", linewidths=0))
    panel.set_aspect("equal", adjustable="datalim")
    panel.set_axis_off()
    return panel.figure


def _get_label_texts(graph: Graph, labels: Any) -> list[str]:
    if labels is False or labels is None:
        return []
    limits.LABELLED_NODES.check(graph.n)
    if labels is True:
        return [escape_text(label) for label in graph.labels]
    return [
        "" if pd.isna(value) else escape_text(value) for value in get_node_values(graph, labels, "labels")
    ]


def _compute_arrowheads(segments: np.ndarray, node_radius: float) -> np.ndarray:
    """Return a triangle for each (tail, head) of `segments`, with its tip on the head's marker."""
    tails, heads = (segments @ (1, 1j)).T
    directions = np.exp(1j * np.angle(heads - tails))[:, None]
    corners = heads[:, None] - node_radius * directions * np.array([1, 2.7 + 0.55j, 2.7 - 0.55j])
    return np.stack([corners.real, corners.imag], axis=-1)
