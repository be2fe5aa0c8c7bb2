"""The colours of nodes in a drawing, with their legend or colour bar."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize, to_rgba_array
from matplotlib.lines import Line2D
from scipy.sparse import csgraph

from gibbsgraph.compiled.arrays import FloatTable
from gibbsgraph.errors import InputError, validate_choice
from gibbsgraph.graphs.alignment import align_values
from gibbsgraph.graphs.graph import Graph
from gibbsgraph.observables.aggregation import classify_nodes
from gibbsgraph.plots.style import COLOURS, escape_text

GREY = "0.75"  # for a node with no value, or with a level beyond the palette
LARGE_PALETTE = np.delete(
    colormaps["tab20"]([*range(0, 20, 2), *range(1, 20, 2)]), [7, 17], axis=0
)  # no grey


def _rank_components(graph: Graph) -> Any:
    """Number the components from 0 by decreasing size. Monomers have no value."""
    _, component = csgraph.connected_components(graph.to_scipy(), directed=False)
    ranks = np.argsort(np.argsort(-np.bincount(component), kind="stable"))
    return pd.Series(ranks[component], dtype="Int64").mask(graph.degrees == 0)


_COMPUTED_VALUES = {
    "component": _rank_components,
    "degree": lambda graph: graph.degrees,
    "fibril": lambda graph: classify_nodes(graph)["kind"].array,
}


def get_node_values(graph: Graph, source: Any, argument: str) -> pd.Series:
    """Return a value for each node index. An attribute takes precedence over a computed value of its name."""
    if isinstance(source, str):
        validate_choice(argument, source, {*graph.attributes, *_COMPUTED_VALUES})
        is_attribute = source in graph.attributes
        return pd.Series(graph.attributes[source] if is_attribute else _COMPUTED_VALUES[source](graph))
    values = align_values(source, graph.labels, argument)
    if np.shape(values) != (graph.n,):
        raise InputError(f"{argument} must be a name, or one value for each of {graph.n} nodes.")
    return pd.Series(list(values))


def assign_colours(panel: Axes, graph: Graph, color: Any) -> FloatTable:
    """Return each node's RGBA. Levels add a legend to `panel`, and numbers with many values a colour bar."""
    if color is None:
        modes = np.zeros(graph.n) if graph.bipartite is None else graph.bipartite
        return to_rgba_array(COLOURS)[modes.astype(int)]
    values, name = get_node_values(graph, color, "color"), color if isinstance(color, str) else ""
    is_computed = name in _COMPUTED_VALUES and name not in graph.attributes
    if is_computed and name == "component":
        colours = LARGE_PALETTE[values.fillna(0).to_numpy(int) % len(LARGE_PALETTE)]
        colours[values.isna()] = to_rgba_array(GREY)
        return colours
    if values.dtype.kind not in "iuf" or not (is_computed or values.nunique() > len(COLOURS)):
        return _add_level_legend(panel, values, name)
    numbers = np.ma.masked_invalid(values.to_numpy(float))
    scale = ScalarMappable(
        Normalize(numbers.min(), numbers.max()), colormaps["viridis"].with_extremes(bad=GREY)
    )
    bar_axes = panel.inset_axes((0.2, -0.04, 0.6, 0.025))
    panel.figure.colorbar(scale, cax=bar_axes, orientation="horizontal", label=escape_text(name))
    return scale.to_rgba(numbers)


def _add_level_legend(panel: Axes, values: pd.Series, title: str) -> FloatTable:
    """Return the colour of each node. With too many levels, only the most frequent get a colour."""
    levels = values.astype("category").cat.categories
    if len(levels) > len(LARGE_PALETTE):
        levels = levels[levels.isin(values.value_counts().index[: len(LARGE_PALETTE)])]
    palette = to_rgba_array(COLOURS) if len(levels) <= len(COLOURS) else LARGE_PALETTE
    colours, codes = np.vstack([palette[: len(levels)], to_rgba_array(GREY)]), levels.get_indexer(values)
    texts = [*map(escape_text, levels), "other" if values[codes < 0].notna().any() else "none"]
    used_codes = np.unique(codes % len(colours))
    panel.legend(
        [Line2D([], [], marker="o", linestyle="", color=colours[code]) for code in used_codes],
        [texts[code] for code in used_codes],
        title=escape_text(title),
        loc="upper center",
        bbox_to_anchor=(0.5, 0),
        ncols=3,
        frameon=False,
    )
    return colours[codes]
