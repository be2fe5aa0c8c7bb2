"""The stages and the pathways of a rare transition."""

from collections.abc import Sequence

from matplotlib.figure import Figure

from gibbsgraph.kinetics.nucleation_result import NucleationRate
from gibbsgraph.plots.style import add_legend, create_panels, format_axis_label, select_scalar_names
from gibbsgraph.plots.trajectories import draw_in_time


def plot_nucleation(result: NucleationRate, names: Sequence[str] | None = None) -> Figure:
    """The committor at each interface, if there are any, and then each observable along the pathways."""
    names = select_scalar_names(result.pathways.data, names, 2)
    has_interfaces = result.data.attrs["method"] != "direct"
    figure, axes = create_panels(len(names) + has_interfaces, columns=3 if len(names) < 9 else 4)
    if has_interfaces:
        stages = result.summary()
        axes[0].semilogy(stages["interface"], stages["committor"], "o-", markersize=4)
        label = format_axis_label(result.data.attrs["coordinate"])
        axes[0].set(xlabel=f"{label} at the interface", ylabel="probability of the transition")
    for panel, name in zip(axes[has_interfaces:], names, strict=True):
        draw_in_time(panel, result.pathways, name)
    add_legend(figure, axes[-1])
    return figure
