"""Observables in time, and the graph of a replica as it changes."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import ArrayLike

from gibbsgraph import limits
from gibbsgraph.atomic import write_atomically
from gibbsgraph.errors import validate_choice, validate_integer
from gibbsgraph.graphs.graph import Graph
from gibbsgraph.kinetics.sweep_result import TrajectorySweep
from gibbsgraph.kinetics.trajectories import Trajectories, as_trajectories, validate_times
from gibbsgraph.plots.drawing import draw_graph
from gibbsgraph.plots.style import (
    add_legend,
    create_panels,
    format_axis_label,
    get_colour,
    select_scalar_names,
    set_log_x_axis,
)

MAX_PLOTTED_REPLICAS = 30
MAX_LEGEND_ENTRIES = 12


def plot_trajectories(paths: Trajectories, names: Sequence[str] | None = None) -> Figure:
    """One panel for each observable, with a faint line for each replica and a bold one for their mean."""
    names = select_scalar_names(paths.data, names, 2)
    figure, axes = create_panels(len(names), columns=3 if len(names) < 10 else 4)
    for panel, name in zip(axes, names, strict=True):
        draw_in_time(panel, paths, name)
    for panel in axes[1:]:  # an observable may be undefined at first
        panel.sharex(axes[0])
    add_legend(figure, axes[0])
    return figure


def plot_trajectory_sweep(sweep: TrajectorySweep, names: Sequence[str] | None = None) -> Figure:
    """One panel for each observable, with the mean of each point and a band of two standard errors."""
    names = select_scalar_names(sweep.data, names, len(sweep.parameters) + 2)
    figure, axes = create_panels(len(names), columns=3 if len(names) < 10 else 4)
    points = list(np.ndindex(*(sweep.data.sizes[name] for name in sweep.parameters)))
    colours, times = colormaps["viridis"](np.linspace(0, 0.9, len(points))), sweep.data["time"].values
    varied = [name for name in sweep.parameters if sweep.data.sizes[name] > 1]
    for index, point in enumerate(points):
        data = sweep.data.isel(dict(zip(sweep.parameters, point, strict=True)))
        label = ", ".join(format_axis_label(f"{name} = {data[name].item()}") for name in varied)
        is_labelled = index % -(-len(points) // MAX_LEGEND_ENTRIES) == 0
        for panel, name in zip(axes, names, strict=True):
            values = data[name].where(data["events"].notnull().all("replica")).to_pandas()
            mean, band = values.mean(), 2 * values.sem()
            panel.plot(times, mean, color=colours[index], label=label if is_labelled else None)
            panel.fill_between(times, mean - band, mean + band, color=colours[index], alpha=0.25, linewidth=0)
    for panel, name in zip(axes, names, strict=True):
        _set_time_axis(panel, times)
        panel.set(xlabel="time", ylabel=format_axis_label(name))
    add_legend(figure, axes[0])
    return figure


def _set_time_axis(panel: Axes, times: np.ndarray) -> None:
    """Make the axis logarithmic if `times` are spaced logarithmically."""
    later = times[times > 0]
    if len(later) > 1 and later[-1] >= 30 * later[0] and np.median(later) < later[-1] / 4:
        set_log_x_axis(panel, is_long=True)


def draw_in_time(panel: Axes, paths: Trajectories, name: str) -> None:
    """Draw one observable. The mean stops when the first replica ends, to avoid survivorship bias."""
    times, values = paths.data["time"].values, paths.data[name]
    _set_time_axis(panel, times)
    marker = "o" if len(times) < 12 else None
    if len(values) > 1:
        lines = values.values[:MAX_PLOTTED_REPLICAS].T
        panel.plot(times, lines, color=get_colour(5), linewidth=0.6, alpha=0.5, label="replicas")
    mean = values.mean("replica").where(paths.data["events"].notnull().all("replica"))
    label = f"mean of {len(values):,}" if len(values) > 1 else None
    panel.plot(times, mean, color=get_colour(0), marker=marker, markersize=3, label=label)
    panel.set(xlabel="time", ylabel=format_axis_label(name))


def plot_snapshots(
    paths: Trajectories, at: ArrayLike | None = None, replica: int = 0, *, color: Any = None
) -> Figure:
    """Draw the graph of one replica at several times.

    Args:
        paths: Trajectories with their history.
        at: Increasing times. By default there are six, evenly spaced in log time.
        replica: The index of the replica.
        color: What colours the nodes, as in `plot`.

    Returns:
        A matplotlib figure.

    Raises:
        InputError: If `paths` has no history, or a time is outside the run.
    """
    times = _select_log_spaced_times(as_trajectories(paths), replica, 6) if at is None else validate_times(at)
    limits.DRAWINGS.check(len(times))
    figure, axes = create_panels(len(times), size=(3.8, 4.0))
    draw_snapshots(axes, paths, times, replica, color)
    return figure


def draw_snapshots(
    axes: Sequence[Axes], paths: Trajectories, times: np.ndarray, replica: int = 0, color: Any = None
) -> None:
    graphs, counts = paths.snapshots(times, replica), paths.count_events(times, replica)
    for panel, graph, time, count in zip(axes, graphs, times, counts, strict=True):
        _draw_snapshot(panel, graph, time, count, color)


def animate(
    paths: Trajectories,
    path: str | os.PathLike[str],
    frames: int = 60,
    replica: int = 0,
    *,
    color: Any = None,
) -> None:
    """Write a GIF of one replica, with frames evenly spaced in log time.

    Args:
        paths: Trajectories with their history.
        path: The output file, which must end in ".gif".
        frames: The number of frames.
        replica: The index of the replica.
        color: What colours the nodes, as in `plot`.

    Raises:
        InputError: If `paths` has no history, or `path` has another suffix.
    """
    from matplotlib.animation import PillowWriter

    validate_choice("animation format", Path(path).suffix.lower(), [".gif"])
    limits.DRAWINGS.check(validate_integer("frames", frames, minimum=1))
    times = _select_log_spaced_times(as_trajectories(paths), replica, frames)
    graphs, counts = paths.snapshots(times, replica), paths.count_events(times, replica)
    figure, (panel,) = create_panels(1, size=(6, 6.3))
    writer = PillowWriter(fps=7)
    with write_atomically(path) as partial:
        writer.setup(figure, partial, dpi=90)
        for graph, time, count in zip(graphs, times, counts, strict=True):
            panel.clear()
            _draw_snapshot(panel, graph, time, count, color)
            writer.grab_frame()
        writer.finish()


def _draw_snapshot(panel: Axes, graph: Graph, time: float, events: int, color: Any) -> None:
    draw_graph(graph, panel, color=color)
    panel.set_title(f"time {time:.4g}, {events:,} events")


def _select_log_spaced_times(paths: Trajectories, replica: int, count: int) -> np.ndarray:
    """Return `count` times, from one of the early events to the end of the replica."""
    times, end = paths.events(replica).times(), paths.final["time"].iloc[replica]
    times = times[(times > 0) & (times < np.inf)]
    end = end if end < np.inf else times.max(initial=0)
    if not len(times):
        return np.array([end])
    first = times[min(paths.start(replica).n // 20, len(times) // count)]
    return np.geomspace(end, first, count)[::-1].clip(max=end)
