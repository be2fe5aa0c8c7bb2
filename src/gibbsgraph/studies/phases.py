"""The equilibrium phase diagram of the motional models, over size, temperature and concentration."""

import math
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from scipy.optimize import brentq

from gibbsgraph.compiled.arrays import Floats
from gibbsgraph.compiled.random import derive_seed
from gibbsgraph.equilibrium.clusters.cluster_weights import measure_weights
from gibbsgraph.equilibrium.clusters.ensemble import ClusterEnsemble
from gibbsgraph.equilibrium.clusters.layout import SizeLimits
from gibbsgraph.equilibrium.clusters.refinement import TableBuilder
from gibbsgraph.equilibrium.clusters.result import ClusterWeights
from gibbsgraph.equilibrium.clusters.solver import StatePoint
from gibbsgraph.equilibrium.clusters.species import find_species
from gibbsgraph.equilibrium.free_energy import free_energy
from gibbsgraph.errors import InputError, validate_integer
from gibbsgraph.io.result import load
from gibbsgraph.models import motional
from gibbsgraph.plots.style import add_legend, create_panels, get_colour, set_log_x_axis
from gibbsgraph.progress import create_progress_bar
from gibbsgraph.studies.gel_integration import integrate_gel

SIZES = (100, 200, 500, 1_000, 10_000, 100_000)
PAPER_TRANSITIONS = {2: 0.12, 3: 0.13}  # at N = 500
STORES = ("order2_weights.nc", "order3_weights.nc")
SIZE_LIMITS = {2: SizeLimits(16, 16), 3: SizeLimits(64, 16, 0.5)}  # order 3 forms long chains
EDGE_COEFFICIENTS = (3.0, -0.9)  # at the two ends of the search for a transition
MAX_BOUNDARY_FRACTION = 0.01  # of the nodes at the table's largest size, beyond which the chains are a gel
MIN_METASTABLE_NODES = 100  # a smaller gel turns into droplets during the integration
CURVE_OFFSETS = np.sinh(np.linspace(-7, 6.5, 60)) / 60  # of the edge coefficient from its transition value


class TransitionCurve(NamedTuple):
    """The transition at one order and size, and the edges per node against the edge coefficient."""

    temperature: float
    se: float
    edge_coefficients: Floats
    edges_per_node: Floats


def phase_study(
    sizes: Sequence[int],
    output_directory: Path,
    seed: int | None = None,
    workers: int | None = None,
    progress: bool = False,
) -> Iterator[tuple[str, Any]]:
    """Yield each output with its file name. Cluster weights in `output_directory` are reused."""
    root = derive_seed(seed)
    results: dict[tuple[int, int], TransitionCurve] = {}
    sizes = [validate_integer("n", n, minimum=3) for n in sizes]
    for order, name in zip(PAPER_TRANSITIONS, STORES, strict=True):
        path = output_directory / name
        with create_progress_bar(progress, unit=" steps", unit_scale=True) as bar:
            if not path.exists():
                model, table_seed = motional(order, 500, 0.1), derive_seed(root, order)
                builder = TableBuilder(model, find_species(model), table_seed, table_seed, workers, bar, 1.0)
                limits = SIZE_LIMITS[order if max(sizes) > SIZE_LIMITS[2].max_size else 2]
                measure_weights(builder, limits, may_enlarge=True).save(path)
            weights = load(path)
            if seed is not None and weights.data.attrs["seed"] != str(seed):
                raise InputError(f"{path} has another seed. Choose another --out, or remove it.")
            results |= {(order, n): _find_transition(weights, order, n, workers, bar) for n in sizes}
        yield name, weights
    rows = [(*key, result.temperature, result.se) for key, result in results.items()]
    table = pd.DataFrame(rows, columns=["order", "n", "temperature", "se"]).set_index(["order", "n"])
    yield "transitions.csv", table
    yield "phase_diagram.png", _plot_diagram(results, table)
    yield "transitions.txt", table.to_string(float_format="{:.6f}".format)


def _compute_temperature(edge_coefficient: Any, n: float, concentration: Any = 1.0) -> Any:
    return 1 / (edge_coefficient + 1 + np.log(n / concentration))


def _find_transition(
    weights: ClusterWeights, order: int, n: int, workers: int | None, bar: Any
) -> TransitionCurve:
    """Return the peak of the table's heat capacity, or else where its ln Z crosses that of the gel."""
    solver, seed = weights.queries.stored.solver, derive_seed(weights.queries.stored.seed, n)

    def build_ensemble(edge_coefficient: float) -> ClusterEnsemble:
        conditions = solver.parameters.build_conditions(StatePoint(n, 1.0, 1.0), solver.species)
        return ClusterEnsemble(solver.table, conditions._replace(edge_coefficient=edge_coefficient))

    def build_curve(
        temperature: float, se: float, gel_edges: Callable[..., Any] | None = None
    ) -> TransitionCurve:
        coefficients = 1 / temperature - 1 - math.log(n) + CURVE_OFFSETS
        edges = [
            gel_edges(coefficient) if gel_edges and offset < 0 else build_ensemble(coefficient).mean_edges
            for coefficient, offset in zip(coefficients, CURVE_OFFSETS, strict=True)
        ]
        return TransitionCurve(temperature, se, coefficients, np.array(edges) / n)

    coldest, hottest = (_compute_temperature(coefficient, n) for coefficient in EDGE_COEFFICIENTS)
    if order == 3 or n <= weights.max_size:
        temperature, se = solver.find_heat_capacity_peak(StatePoint(n, 1.0, 1.0), coldest, hottest)
        ensemble = solver.build_ensemble(StatePoint(n, temperature, 1.0))
        if ensemble.compute_node_fraction(ensemble.boundary_counts) <= MAX_BOUNDARY_FRACTION:
            return build_curve(temperature, se)
    if n < MIN_METASTABLE_NODES:
        model = motional(order, n, _compute_temperature(0.4, n))
        ends = [_compute_temperature(coefficient, n) for coefficient in (1.5, -0.5)]
        result = free_energy(model, seed, temperatures=ends, effort=0.25, workers=workers)
        return TransitionCurve(*result.transition(), np.zeros(0), np.zeros(0))

    gel = integrate_gel(
        order, n, lambda coefficient: build_ensemble(coefficient).compute_log_z()[0], seed, bar
    )
    balance = brentq(lambda x: gel.log_z(x) - build_ensemble(x).compute_log_z()[0], *gel.bracket)
    droplets, temperature = build_ensemble(balance), _compute_temperature(balance, n)
    error = math.hypot(gel.se, droplets.compute_log_z_error()) / (droplets.mean_edges - gel.edges(balance))
    return build_curve(float(temperature), float(error * temperature**2), gel.edges)


def _plot_diagram(results: dict[tuple[int, int], TransitionCurve], table: pd.DataFrame) -> Figure:
    figure, axes = create_panels(6, columns=3, size=(4.2, 3.2))
    for order, (boundary, curves, plane) in zip(PAPER_TRANSITIONS, (axes[:3], axes[3:]), strict=True):
        line = table.loc[order]
        boundary.errorbar(line.index, line["temperature"], 2 * line["se"], marker="o", color=get_colour(6))
        boundary.plot(500, PAPER_TRANSITIONS[order], "D", color=get_colour(4))
        boundary.text(420, PAPER_TRANSITIONS[order], "the paper", ha="right", va="top")
        boundary.text(0.05, 0.08, "droplets", transform=boundary.transAxes)
        boundary.text(
            0.95, 0.9, "gel" if order == 2 else "oligomers", transform=boundary.transAxes, ha="right"
        )
        boundary.set(xlabel="nodes", ylabel="transition temperature", title=f"order {order}")
        set_log_x_axis(boundary, is_long=True)
        size_curves = {n: results[order, n] for n in line.index if len(results[order, n].edge_coefficients)}
        for n, curve in size_curves.items():
            is_in_range = np.abs(curve.edge_coefficients) < math.log(n) - 2
            temperatures = _compute_temperature(curve.edge_coefficients[is_in_range], n)
            curves.plot(temperatures, curve.edges_per_node[is_in_range], label=f"N = {n:,}")
        curves.set(xlabel="temperature", ylabel="edges per node", xlim=(0.05, 0.25))
        if size_curves:
            n = min(size_curves, key=lambda n: abs(math.log(n / 500)))
            concentrations, temperatures = np.geomspace(1e-3, 10, 300), np.linspace(0.05, 0.3, 300)
            coefficients = 1 / temperatures[:, None] - 1 - np.log(n / concentrations)
            edges = np.interp(coefficients, size_curves[n].edge_coefficients, size_curves[n].edges_per_node)
            figure.colorbar(
                plane.pcolormesh(concentrations, temperatures, edges, vmin=0, vmax=6), label="edges per node"
            )
            plane.set(xlabel="concentration", ylabel="temperature", title=f"N = {n:,}")
            set_log_x_axis(plane, is_long=True)
    add_legend(figure, axes[1])
    return figure
