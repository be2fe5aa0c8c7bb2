"""One call that plots any result."""

from functools import singledispatch
from typing import Any

from gibbsgraph.design.quench_result import Quench
from gibbsgraph.design.search_result import Search
from gibbsgraph.equilibrium.clusters.result import ClusterWeights
from gibbsgraph.equilibrium.free_energy_result import FreeEnergy
from gibbsgraph.equilibrium.run import Run
from gibbsgraph.equilibrium.sweep_result import Sweep
from gibbsgraph.fitting.fit_result import Fit
from gibbsgraph.kinetics.nucleation_result import NucleationRate
from gibbsgraph.kinetics.sweep_result import TrajectorySweep
from gibbsgraph.kinetics.trajectories import Trajectories
from gibbsgraph.null_models.null_ensemble import NullEnsemble
from gibbsgraph.plots.clusters import plot_cluster_weights
from gibbsgraph.plots.drawing import draw_graph
from gibbsgraph.plots.envelopes import plot_null
from gibbsgraph.plots.fits import plot_fit, plot_search
from gibbsgraph.plots.nucleation import plot_nucleation
from gibbsgraph.plots.phases import plot_free_energy
from gibbsgraph.plots.quenches import plot_quench
from gibbsgraph.plots.sweeps import plot_sweep
from gibbsgraph.plots.traces import plot_traces
from gibbsgraph.plots.trajectories import plot_trajectories, plot_trajectory_sweep


@singledispatch
def plot(subject: Any, *arguments: Any, **options: Any) -> Any:
    """Plot a result or draw a graph.

    Args:
        subject: Any result, or a graph.
        *arguments: For a result, the names of the observables to plot.
        **options: `names` for a result. For a sweep, `x` is the parameter on the horizontal axis, and `y`
            makes a heat map with that parameter on the vertical one. For a graph, `color` is a node
            attribute, "component", "fibril", "degree", or a value for each node; `labels` is True, or any
            of those.

    Returns:
        A matplotlib figure.

    Raises:
        InputError: If a name is not a scalar observable of the result, or an option is invalid.
    """
    return draw_graph(subject, *arguments, **options)


plot.register(ClusterWeights, plot_cluster_weights)
plot.register(Fit, plot_fit)
plot.register(NullEnsemble, plot_null)
plot.register(Quench, plot_quench)
plot.register(Run, plot_traces)
plot.register(Search, plot_search)
plot.register(Sweep, plot_sweep)
plot.register(Trajectories, plot_trajectories)
plot.register(NucleationRate, plot_nucleation)
plot.register(TrajectorySweep, plot_trajectory_sweep)
plot.register(FreeEnergy, plot_free_energy)
