"""The final values of the replicas of a quench."""

from collections.abc import Sequence

from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from gibbsgraph.design.quench_result import Quench
from gibbsgraph.plots.style import create_panels, format_axis_label, select_scalar_names


def plot_quench(quench: Quench, names: Sequence[str] | None = None) -> Figure:
    """One panel for each observable, with a point for each replica."""
    names = select_scalar_names(quench.data, names, 1)
    figure, axes = create_panels(len(names))
    for panel, name in zip(axes, names, strict=True):
        panel.plot(quench.data[name].values, "o", markersize=4)
        panel.set(xlabel="replica", ylabel=format_axis_label(name))
        panel.xaxis.set_major_locator(MaxNLocator("auto", integer=True))
    return figure
