"""Cluster weights: what they give at one state point, and along the temperature and the concentration."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from gibbsgraph.equilibrium.clusters.coverage import describe_truncation
from gibbsgraph.equilibrium.clusters.gel import describe_gel
from gibbsgraph.equilibrium.clusters.result import ClusterWeights
from gibbsgraph.equilibrium.clusters.solver import StatePoint
from gibbsgraph.equilibrium.clusters.stored import StoredTable
from gibbsgraph.equilibrium.jackknife import compute_jackknife_error
from gibbsgraph.plots.style import create_panels, set_log_x_axis

TEMPERATURE_FACTORS = 1 + 0.3 * np.linspace(-1, 1, 61) * np.linspace(-1, 1, 61) ** 2  # densest at 1
CONCENTRATION_FACTORS = np.exp(np.sinh(np.linspace(-4.5, 3.8, 61)) / 5)
MIN_NODE_FRACTION = 1e-8  # of a size that is shown


def plot_cluster_weights(
    weights: ClusterWeights,
    n: float | None = None,
    temperature: float | None = None,
    concentration: float | None = None,
    min_size: int = 2,
) -> Figure:
    """Plot the size distribution, the cluster free energy, the heat capacity and the aggregated fraction.

    Bands are two standard errors wide on each side. Curves are blank where the table is truncated or a gel
    may outweigh it.
    """
    point = weights.queries.resolve_point(n, temperature, concentration)
    stored = weights.queries.stored
    solver, has_concentration = stored.solver, bool(stored.solver.parameters.is_krivitsky)
    figure, axes = create_panels(3 + has_concentration, columns=2, size=(4.4, 3.0))
    sizes = weights.compute_size_distribution(*point)
    sizes = sizes.loc[: sizes.index[sizes["node_fraction"] > MIN_NODE_FRACTION].max()]
    axes[0].bar(sizes.index, sizes["node_fraction"])
    axes[0].set(xlabel="cluster size", ylabel="fraction of nodes")
    axes[1].errorbar(sizes.index, sizes["free_energy"], 2 * sizes["free_energy_se"], marker="o", markersize=3)
    axes[1].set(xlabel="cluster size", ylabel="free energy of a cluster / kT")

    def compute_aggregated_fraction(changed: StatePoint) -> tuple[float, float]:
        replicates = solver.compute_aggregated_fraction(changed, min_size)
        return replicates[0], compute_jackknife_error(replicates)

    _draw_curve(
        axes[2],
        stored,
        point,
        "temperature",
        TEMPERATURE_FACTORS,
        lambda changed: solver.compute_thermodynamics(changed)["heat_capacity"],
    )
    axes[2].set_ylabel("heat capacity")
    if has_concentration:
        _draw_curve(
            axes[3], stored, point, "concentration", CONCENTRATION_FACTORS, compute_aggregated_fraction
        )
        axes[3].axhline(0.5, color="0.7", linewidth=0.8)
        axes[3].set_ylabel(f"fraction of nodes in clusters ≥ {min_size}")
        set_log_x_axis(axes[3], is_long=True)
    figure.suptitle(
        f"N = {point.n:,}, T = {point.temperature:g}" + f", c = {point.concentration:g}" * has_concentration
    )
    return figure


def _draw_curve(
    panel: Axes,
    stored: StoredTable,
    point: StatePoint,
    name: str,
    factors: np.ndarray,
    estimate: Callable[[StatePoint], Any],
) -> None:
    """Plot `estimate` as the field `name` of `point` is multiplied by `factors`, and mark the point."""
    grid = getattr(point, name) * factors
    values, errors = np.full((2, len(grid)), math.nan)
    for index, value in enumerate(grid):
        changed = point._replace(**{name: value})
        ensemble = stored.solver.build_ensemble(changed)
        if not (describe_gel(ensemble, stored.gel) or describe_truncation(ensemble)):
            values[index], errors[index] = estimate(changed)
    panel.plot(grid, values)
    panel.fill_between(grid, values - 2 * errors, values + 2 * errors, alpha=0.3, linewidth=0)
    panel.axvline(getattr(point, name), color="0.4", linestyle=":")
    panel.set_xlabel(name)
