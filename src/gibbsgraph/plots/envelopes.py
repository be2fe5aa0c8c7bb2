"""A network's distributions, against the band that an ensemble gives them."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from scipy.sparse import csgraph

from gibbsgraph.errors import InputError
from gibbsgraph.graphs.graph import Graph, as_graphs
from gibbsgraph.null_models.compare import compare
from gibbsgraph.null_models.null_ensemble import NullEnsemble
from gibbsgraph.plots.style import add_legend, create_panels, format_axis_label, get_colour, set_log_x_axis
from gibbsgraph.terms.clustering import clustering_by_degree

AXES = {  # the x label, the y label, and the smallest x for which the value is defined
    "degree_distribution": ("degree", "nodes", 0),
    "clustering_by_degree": ("degree", "mean local clustering", 2),
    "shared_partner_distribution": ("shared partners", "edges", 0),
    "distance_distribution": ("distance", "pairs", 1),
    "core_distribution": ("core number", "nodes", 0),
    "out_degree_distribution": ("out-degree", "nodes", 0),
    "in_degree_distribution": ("in-degree", "nodes", 0),
    "component_size_distribution": ("component size", "components", 1),
    "component_mass": ("component size", "nodes", 0),
}
_DEFAULT_PANELS = {
    "undirected": list(AXES)[:5],
    "two-mode": ["degree_distribution", "distance_distribution", "core_distribution"],
    "directed": list(AXES)[5:7],
}
MAX_SIZE_LABELS = 9
MAX_LINEAR_AXIS_VALUES = 40  # past this many values, the axes of a count are logarithmic


def plot_envelopes(graph: Any, ensemble: Any, observe: Any = None, workers: int | None = None) -> Figure:
    """Plot the distributions of a network against the central 95% of an ensemble.

    Args:
        graph: The observed network, or a list of frames, whose mean is plotted.
        ensemble: The ensemble, as in `compare`.
        observe: Vector observables, with one panel each. By default: degrees, clustering by degree, shared
            partners, distances, cores and component sizes, or those of them that the kind of graph has.
        workers: The number of threads. By default, one for each core.

    Returns:
        A matplotlib figure.

    Raises:
        InputError: If no observable is a vector.
    """
    frames = as_graphs(graph, allow_directed=True)
    by_degree = clustering_by_degree(2 * max(int(frame.degrees.max()) for frame in frames) + 10)
    default: list[Any] = [
        by_degree if name == "clustering_by_degree" else name for name in _DEFAULT_PANELS[frames[0].kind]
    ]
    default.append({"component_mass": _count_nodes_by_component_size})
    table = compare(frames, ensemble, default if observe is None else observe, workers)
    parts = table.index.str.extract(r"^(.*)\[(\d+)\]$").set_axis(table.index)
    vectors = table.assign(x=parts[1].astype(float)).groupby(parts[0], sort=False)
    if not len(vectors):
        raise InputError(
            "An envelope needs a vector, such as 'degree_distribution'. For numbers, use compare."
        )
    data_label = "network" if len(frames) == 1 else f"mean of {len(frames):,} frames"
    figure, axes = create_panels(vectors.ngroups, size=(4.0, 3.0))
    for panel, (name, rows) in zip(axes, vectors, strict=True):
        x_label, y_label, first = AXES.get(name, ("index", format_axis_label(name), 0))
        rows = rows[rows["x"] >= first].sort_values("x")
        band: Any = {"color": get_colour(0), "alpha": 0.3, "linewidth": 0, "label": "95% of the ensemble"}
        panel.fill_between(rows["x"], rows["low"], rows["high"], **band)
        panel.plot(rows["x"], rows["mean"], color=get_colour(0), linewidth=1, label="ensemble mean")
        panel.plot(rows["x"], rows["observed"], "o", color=get_colour(3), markersize=3, label=data_label)
        panel.set(xlabel=x_label, ylabel=y_label)
        panel.xaxis.set_major_locator(MaxNLocator("auto", integer=True))
        if name == "component_mass":
            _label_size_bins(panel, len(rows))
        elif name in AXES and np.max(rows["x"].to_numpy(), initial=0) > MAX_LINEAR_AXIS_VALUES:
            if name in ("clustering_by_degree", "component_size_distribution"):
                set_log_x_axis(panel)
            if name != "clustering_by_degree":
                panel.set_yscale("symlog", linthresh=1, linscale=0.3)
                panel.set_ylim(bottom=-0.3)
    add_legend(figure, axes[0])
    return figure


def _count_nodes_by_component_size(graph: Graph) -> np.ndarray:
    """Count the nodes in components of 1, 2, 3–4, 5–8, … nodes. Each large size alone is too rare."""
    sizes = np.bincount(csgraph.connected_components(graph.to_scipy(), directed=False)[1])
    return np.bincount(np.ceil(np.log2(sizes)).astype(int), sizes)


def _label_size_bins(panel: Axes, bin_count: int) -> None:
    bins = range(0, bin_count, -(-bin_count // MAX_SIZE_LABELS))
    texts = [f"{2 ** (k - 1) + 1}–{2**k}" if k > 1 else str(2**k) for k in bins]
    panel.set_xticks(bins, texts, rotation=45 if bin_count > 6 else 0)


def plot_null(null: NullEnsemble, names: Any = None) -> Figure:
    """The envelopes of the network that a null ensemble was made from."""
    if null.network is None:
        raise InputError("This ensemble came from degrees alone. Use plot_envelopes(network, ensemble).")
    return plot_envelopes(null.network, null.graphs, names)
