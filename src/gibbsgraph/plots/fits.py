"""Diagnostic plots of fits and of coefficient searches."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from gibbsgraph.design.search_result import Search
from gibbsgraph.errors import validate_choice
from gibbsgraph.fitting.diagnostics import compute_autocorrelations
from gibbsgraph.fitting.fit_result import Fit
from gibbsgraph.plots.style import add_legend, create_panels, format_axis_label, get_colour

MAX_DEFAULT_ROWS = 8  # unless names are given
MAX_BINS = 20
LAG_COUNT = 40


def plot_fit(fit: Fit, names: Sequence[str] | None = None) -> Figure:
    """Plot the trace, density and autocorrelation of each statistic in the last run, or the coefficients."""
    estimated_names = list(fit.coef.index[np.isfinite(fit.coef) & (fit.se != 0)])
    selected_names = [
        validate_choice("estimated statistic", name, estimated_names)
        for name in np.atleast_1d(estimated_names if names is None else names).tolist()
    ]
    if "draws" not in fit.data:
        return _plot_coefficients(fit, selected_names)
    selected_names = selected_names[:MAX_DEFAULT_ROWS] if names is None else selected_names
    figure, axes = create_panels(3 * len(selected_names), columns=3, size=(3.6, 1.9))
    for row, name in enumerate(selected_names):
        values = fit.data.sel(statistic=name)
        _plot_statistic(axes[3 * row : 3 * row + 3], name, values["draws"].values, float(values["observed"]))
    if not fit.converged:
        figure.supxlabel("Refused: these draws do not come from a fitted model.")
    add_legend(figure, axes[0])
    return figure


def _plot_coefficients(fit: Fit, names: list[str]) -> Figure:
    figure, (panel,) = create_panels(1, size=(6.0, 1.2 + 0.25 * len(names)))
    panel.axvline(0, color="0.7", linewidth=0.8)
    panel.errorbar(fit.coef[names], range(len(names)), xerr=fit.se[names], fmt="o")
    panel.set_yticks(range(len(names)), map(format_axis_label, names))
    panel.set(xlabel="coefficient θ ± standard error", ylabel="statistic", ylim=(len(names) - 0.5, -0.5))
    return figure


def _plot_statistic(axes: Sequence[Axes], name: str, draws: np.ndarray, observed: float) -> None:
    trace_panel, density_panel, correlation_panel = axes
    low, high = draws.min(), draws.max()
    if np.array_equal(draws, draws.round()):  # bins of whole counts
        width = (high - low) // MAX_BINS + 1
        bins = np.arange(low - 0.5, high + width, width)
    else:
        bins = np.histogram_bin_edges(draws, MAX_BINS)
    for chain, trace in enumerate(draws):
        trace_panel.plot(trace, linewidth=0.6, alpha=0.8, label=f"chain {chain}")
        density_panel.stairs(*np.histogram(trace, bins, density=True))
    trace_panel.axhline(observed, color="black", label="observed")
    trace_panel.set(xlabel="draw", ylabel=format_axis_label(name))
    density_panel.axvline(observed, color="black")
    density_panel.set(xlabel=format_axis_label(name), ylabel="density")
    correlation_panel.axhline(0, color="0.7", linewidth=0.8)
    correlation_panel.plot(compute_autocorrelations(draws, LAG_COUNT), color="0.3")
    correlation_panel.set(xlabel="lag in draws", ylabel="autocorrelation", ylim=(-0.2, 1.05))


def plot_search(search: Search, names: Sequence[str] = ()) -> Figure:
    """The mean score of each generation's candidates, and the scores on fresh seeds."""
    for name in np.atleast_1d(names).tolist():
        validate_choice("observable", name, [search.data.attrs["maximised"]])
    figure, (panel,) = create_panels(1, size=(6.0, 3.6))
    panel.plot(search.data["candidate_score"].mean("candidate"), "o-", markersize=3, label="candidates")
    for index, (name, mean) in enumerate(search.summary()["mean"].items(), 1):
        panel.axhline(
            mean, color=get_colour(index), linestyle=("--", "-")[index - 1], label=f"{name}, on fresh seeds"
        )
    panel.set(xlabel="generation", ylabel=format_axis_label(search.data.attrs["maximised"]))
    add_legend(figure, panel)
    return figure
