"""Observables along one swept parameter, or over two."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from gibbsgraph.equilibrium.sweep_result import Sweep
from gibbsgraph.errors import InputError, validate_choice
from gibbsgraph.plots.style import (
    COLOURS,
    add_legend,
    create_panels,
    escape_text,
    format_axis_label,
    get_colour,
    select_scalar_names,
    set_log_x_axis,
)

LINE_STYLES = ("-", "--", ":", "-.")  # for when the colours run out
MIN_HEAT_MAP_VALUES = 5  # on each of two parameters, for a heat map by default
MAX_TICKS = 8


def plot_sweep(
    sweep: Sweep, names: Sequence[str] | None = None, x: str | None = None, y: str | None = None
) -> Figure:
    """One panel for each observable, with a band of two standard errors.

    `x` is the parameter on the axis, by default the one with most values. The others give a line each.
    With `y`, each panel is a heat map. That is the default if two parameters have many values.
    """
    sizes = {name: sweep.data.sizes[name] for name in sweep.parameters}
    for name in filter(None, (x, y)):
        validate_choice("parameter", name, sizes)
    varied = [name for name in sizes if sizes[name] > 1]
    if not (x or y) and len(varied) == 2 and min(sizes[name] for name in varied) >= MIN_HEAT_MAP_VALUES:
        y, x = varied
    x = x or max(sizes, key=lambda name: (name != y, sizes[name]))
    table, names = sweep.summary(), select_scalar_names(sweep.data, names, len(sweep.parameters) + 2)
    others = [name for name in varied if name not in (x, y)]
    if y and (x == y or others):
        raise InputError(
            f"A heat map needs two different parameters as x and y, and no other that varies. "
            f"This sweep varies {', '.join(varied) or 'none'}.",
            "Leave out y to draw lines.",
        )
    figure, axes = create_panels(len(names), columns=3 if len(names) != 10 else 4)
    for panel, name in zip(axes, names, strict=True):
        rows = table.xs(name, level="observable").reset_index()
        if y:
            _draw_heat_map(panel, rows, x, y, name)
            continue
        for index, (values, line) in enumerate(rows.groupby(others, sort=False) if others else [((), rows)]):
            label = ", ".join(format_axis_label(f"{k} = {v}") for k, v in zip(others, values, strict=True))
            line_style = LINE_STYLES[index // len(COLOURS) % len(LINE_STYLES)]
            draw_estimates(panel, line, x, color=get_colour(index), linestyle=line_style, label=label)
        panel.set(xlabel=format_axis_label(x), ylabel=format_axis_label(name))
        axis = sweep.data[x].values
        if axis.dtype.kind in "iuf" and 0 < 8 * axis.min() <= axis.max():
            set_log_x_axis(panel)
    add_legend(figure, axes[0])
    return figure


def _draw_heat_map(panel: Axes, rows: pd.DataFrame, x: str, y: str, name: str) -> None:
    """One cell for each point, whatever the spacing of the values. A refused point is blank, with a cross."""
    (columns, x_values), (lines, y_values) = (
        pd.factorize(rows[k], True, use_na_sentinel=False) for k in (x, y)
    )
    means, is_refused = np.full((len(y_values), len(x_values)), np.nan), ~rows["converged"].to_numpy(bool)
    means[lines, columns] = rows["mean"].mask(is_refused)
    image = panel.imshow(means, origin="lower", aspect="auto", interpolation="nearest")
    panel.figure.colorbar(image, label=format_axis_label(name))
    if is_refused.any():
        panel.plot(columns[is_refused], lines[is_refused], "kx", label="not converged")
    for axis, parameter, values in (panel.xaxis, x, x_values), (panel.yaxis, y, y_values):
        indices = range(0, len(values), -(-len(values) // MAX_TICKS))
        texts = [
            f"{values[k]:.3g}" if isinstance(values[k], float) else escape_text(values[k]) for k in indices
        ]
        axis.set_ticks(indices, texts, rotation=45 if axis is panel.xaxis and len("".join(texts)) > 20 else 0)
        axis.set_label_text(format_axis_label(parameter))


def draw_estimates(panel: Axes, rows: pd.DataFrame, x: str, **style: Any) -> None:
    """Means with their error band. A point that was refused breaks the line, and is drawn as a cross."""
    rows = rows.sort_values(x)
    mean, refused = rows["mean"].where(rows["converged"]), rows[~rows["converged"]]
    (line,) = panel.plot(rows[x], mean, marker="o", markersize=3, **style)
    band = 2 * rows["mcse"]
    panel.fill_between(rows[x], mean - band, mean + band, color=line.get_color(), alpha=0.3, linewidth=0)
    if len(refused):
        panel.plot(refused[x], refused["mean"], "x", color=line.get_color(), markersize=7)
        panel.plot([], [], "kx", label="not converged")
