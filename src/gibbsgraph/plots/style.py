"""Styles and helpers that all figures share."""

import io
import math
import os
from collections.abc import Sequence
from typing import Any

from matplotlib import ticker
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from gibbsgraph.atomic import write_atomically
from gibbsgraph.errors import InputError, validate_choice

# Okabe and Ito's palette, which people with any common colour blindness can tell apart.
COLOURS = ("#0072B2", "#E69F00", "#009E73", "#D55E00", "#CC79A7", "#56B4E9", "#000000")


class _NotebookFigure(Figure):
    """A figure that displays in a notebook without pyplot or a screen."""

    def _repr_png_(self) -> bytes:
        buffer = io.BytesIO()
        self.savefig(buffer, format="png")
        return buffer.getvalue()


def create_panels(
    count: int, columns: int = 3, size: tuple[float, float] = (3.6, 2.7)
) -> tuple[Figure, list[Axes]]:
    """A figure with `count` panels, each of this size in inches."""
    columns = min(columns, count)
    rows = math.ceil(count / columns)
    figure = _NotebookFigure(figsize=(size[0] * columns, size[1] * rows), layout="constrained")
    axes = [figure.add_subplot(rows, columns, index + 1) for index in range(count)]
    for panel in axes:
        panel.set_prop_cycle(color=COLOURS)
        panel.spines[["top", "right"]].set_visible(False)
    return figure, axes


def get_colour(index: int) -> str:
    return COLOURS[index % len(COLOURS)]


def escape_text(text: Any) -> str:
    """Escape `text` so that matplotlib does not parse it as mathtext."""
    return str(text).replace("$", r"\$")


def format_axis_label(name: Any) -> str:
    return escape_text(name).replace("_", " ")


def set_log_x_axis(panel: Axes, is_long: bool = False) -> None:
    """A logarithmic x axis, marked 0.1, 0.2, 0.5 and so on, or at a few powers of ten if it is long.

    Matplotlib's own has typeset powers and minor ticks, which take most of the time of drawing it.
    """
    panel.set_xscale("log", nonpositive="mask")
    panel.xaxis.set_major_locator(
        ticker.LogLocator(numticks=6) if is_long else ticker.LogLocator(subs=(1, 2, 5))
    )
    panel.xaxis.set_major_formatter("{x:g}")
    panel.xaxis.set_minor_locator(ticker.NullLocator())


def add_legend(figure: Figure, panel: Axes) -> None:
    """One legend above all panels, from the labels in one of them."""
    handles, labels = panel.get_legend_handles_labels()
    if entries := dict(zip(labels, handles, strict=True)):
        entry_width = 0.7 + 0.08 * max(map(len, entries))  # in inches, with the handle and the spacing
        columns = min(len(entries), max(1, int(figure.get_figwidth() / entry_width)))
        figure.legend(entries.values(), entries, loc="outside upper center", ncols=columns, frameon=False)


def select_scalar_names(data: Any, names: Sequence[str] | None, dimensions: int) -> list[str]:
    """The observables to plot: those asked for, or all that are single numbers."""
    scalars = [str(name) for name, variable in data.data_vars.items() if variable.ndim == dimensions]
    if not scalars:
        raise InputError("There is nothing to plot: every observable is a vector. Observe 'edges' too.")
    requested_names = [names] if isinstance(names, str) else names or scalars[:24]
    return [validate_choice("observable", name, scalars) for name in requested_names]


def save_figure(figure: Figure, path: str | os.PathLike[str]) -> None:
    with write_atomically(path) as partial:
        figure.savefig(partial, dpi=130)
