"""The draws of each chain, in order."""

from collections.abc import Sequence

from matplotlib.figure import Figure

from gibbsgraph.equilibrium.run import Run
from gibbsgraph.plots.style import add_legend, create_panels, format_axis_label, select_scalar_names


def plot_traces(run: Run, names: Sequence[str] | None = None) -> Figure:
    """One panel for each observable, with a line for each chain. Chains that agree overlap."""
    names = select_scalar_names(run.data, names, 2)
    figure, axes = create_panels(len(names), columns=2, size=(5.4, 2.0))
    for panel, name in zip(axes, names, strict=True):
        for chain, trace in enumerate(run.data[name].values):
            panel.plot(trace, linewidth=0.6, alpha=0.8, label=f"chain {chain}" if chain < 7 else None)
        panel.set(xlabel="draw", ylabel=format_axis_label(name))
    if not run.converged:
        figure.supxlabel("Not converged: these draws do not show equilibrium.")
    add_legend(figure, axes[0])
    return figure
