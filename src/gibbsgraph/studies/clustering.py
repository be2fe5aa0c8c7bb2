"""The study of Park and Yook: their Figures 2 to 6, and the condensation that H_C is meant to avoid."""

import math
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from scipy import stats

from gibbsgraph.compiled.random import Seed, derive_seed
from gibbsgraph.equilibrium.sweep import sweep
from gibbsgraph.equilibrium.sweep_result import Sweep
from gibbsgraph.errors import validate_integer, validate_positive
from gibbsgraph.graphs.layout import compute_layout
from gibbsgraph.models import clustered
from gibbsgraph.models.model import Model
from gibbsgraph.observables import degree_distribution
from gibbsgraph.plots.drawing import draw_graph
from gibbsgraph.plots.style import add_legend, create_panels, format_axis_label, get_colour
from gibbsgraph.terms import strauss, triangles

STORES = ("figure3.nc", "figure4.nc", "figure6c.nc", "condensation.nc")
DEGREE = 10
DEGREES = np.arange(36)


def _compute_gaussian_mixture(
    fraction: float, first: tuple[float, float], second: tuple[float, float]
) -> np.ndarray:
    return fraction * stats.norm.pdf(DEGREES, *first) + (1 - fraction) * stats.norm.pdf(DEGREES, *second)


PRESCRIBED = {  # the parameters of the double Gaussians are our own
    "half 5, half 15": np.isin(DEGREES, (5, 15)),
    "Poisson, mean 10": stats.poisson.pmf(DEGREES, 10),
    "0.5 N(6, 1²) + 0.5 N(16, 1²)": _compute_gaussian_mixture(0.5, (6, 1), (16, 1)),
    "0.7 N(6, 2²) + 0.3 N(16, 1²)": _compute_gaussian_mixture(0.7, (6, 2), (16, 1)),
    "0.3 N(6, 1²) + 0.7 N(16, 3²)": _compute_gaussian_mixture(0.3, (6, 1), (16, 3)),
}
DEGREE_TERMS = {"linear": "$H_{LD}$", "optimization": "$H_{OD}$"}
COMPOSITES = {"linear": "$H_1$", "optimization": "$H_2$"}
CONDENSING = {"strauss": "Strauss", "optimization": r"$H_{OD} + \tau T$"}
TARGETS = np.linspace(0, 1, 11).round(1)
TAUS = np.linspace(-3, 0, 13)
OBSERVED = ["transitivity", "mean_clustering", "degree_sd", "assortativity", "mean_corner_degree"]
STEPS_PER_NODE = 30_000  # of burn-in, and again of draws
DRAWS = 200


def clustering_study(
    n: int = 500, effort: float = 1.0, seed: Seed = None, output_directory: Path | None = None, **options: Any
) -> Iterator[tuple[str, Any]]:
    """Yield the file name and the content of each output, as soon as it is ready.

    Many of these models freeze, so their chains run for a fixed number of steps. Each point has one chain
    from a random graph, as in the paper, and one from cliques. The files in `STORES` are stores in
    `output_directory`, if it is given.
    """
    n, effort = validate_integer("n", n, minimum=len(DEGREES)), validate_positive("effort", effort)
    seed, terms = derive_seed(seed), {"degree_term": list(DEGREE_TERMS)}

    def run_sweep(name: str, family: Any, grid: Any, **chain: Any) -> Sweep:
        return sweep(
            family,
            grid,
            seed,
            store=output_directory and output_directory / name,
            draws=DRAWS,
            **chain,
            **options,
        )

    def get_step_options(fraction: float) -> dict[str, int]:
        thin = math.ceil(fraction * effort * STEPS_PER_NODE * n / DRAWS)
        return {"burnin": DRAWS * thin, "thin": thin}

    target_degrees = {
        name: _compute_degree_quantiles(frequencies, n) for name, frequencies in PRESCRIBED.items()
    }
    degrees = run_sweep(
        "figure3.nc",
        lambda prescribed, degree_term: clustered(target_degrees[prescribed], None, degree_term),
        {"prescribed": list(target_degrees)} | terms,
        observe="degree_distribution",
        **get_step_options(0.1),
    )
    distances = _compute_distances(degrees, target_degrees)
    yield "figure3.nc", degrees
    yield "figure3.csv", distances
    yield "figure2.png", _plot_degrees(degrees, target_degrees, distances, list(target_degrees)[:1])
    yield "figure3.png", _plot_degrees(degrees, target_degrees, distances, list(target_degrees)[1:])

    observe = [*OBSERVED, degree_distribution(8 * DEGREE)]
    targeted = run_sweep(
        "figure4.nc",
        partial(clustered, [DEGREE] * n),
        terms | {"clustering": TARGETS},
        observe=observe,
        **get_step_options(1),
    )
    yield "figure4.nc", targeted
    yield "figure4.csv", _compute_chain_means(targeted)
    yield "figure4.png", _plot_clustering(targeted)
    yield "figure5.png", _plot_distributions(targeted)

    small = run_sweep(
        "figure6c.nc", partial(clustered, [5] * 50, 0.4), terms, observe=OBSERVED, effort=effort
    )
    yield "figure6c.nc", small
    yield "figure6c.csv", small.summary()
    yield "figure6.png", _plot_cores(targeted, small)

    grid = {"hamiltonian": list(CONDENSING), "tau": TAUS}
    condensing = run_sweep(
        "condensation.nc",
        partial(_build_condensing_model, n),
        grid,
        observe=["density", *OBSERVED],
        **get_step_options(0.15),
    )
    yield "condensation.nc", condensing
    yield "condensation.csv", _compute_chain_means(condensing)
    yield "condensation.png", _plot_condensation(condensing)

    refused = "\n".join(filter(None, (part.report() for part in (degrees, targeted, small, condensing))))
    yield "refused.txt", f"Points that did not converge:\n{refused}" if refused else "Every point converged."


def _compute_degree_quantiles(frequencies: np.ndarray, n: int) -> np.ndarray:
    """Return `n` degrees with an even sum, whose distribution is as close as possible to `frequencies`."""
    degrees = np.searchsorted(np.cumsum(frequencies) / np.sum(frequencies), (np.arange(n) + 0.5) / n)
    degrees[-1] += degrees.sum() % 2
    return degrees


def _build_condensing_model(n: int, hamiltonian: str, tau: float) -> Model:
    """Both models have a mean degree of 10 at τ = 0."""
    if hamiltonian == "strauss":
        return Model(strauss(math.log((n - 1) / DEGREE - 1), tau), n)
    model = clustered([DEGREE] * n)
    return model.replace(hamiltonian=model.hamiltonian + tau * triangles())


def _compute_degree_frequencies(data: Any) -> pd.Series:
    """P(k), over all the draws in `data`."""
    counts = data["degree_distribution"].sum(set(data.dims) - {"degree"}).to_series()
    return counts / counts.sum()


def _compute_target_frequencies(degrees: np.ndarray) -> pd.Series:
    return pd.Series(np.bincount(degrees) / len(degrees))


def _compute_distances(degrees: Sweep, target_degrees: dict[str, np.ndarray]) -> pd.DataFrame:
    table = degrees.data["converged"].to_series().to_frame()
    table["D"] = [
        _compute_degree_frequencies(degrees.data.sel(prescribed=name, degree_term=term))
        .sub(_compute_target_frequencies(target_degrees[name]), fill_value=0)
        .abs()
        .sum()
        for name, term in table.index
    ]
    return table


def _compute_chain_means(result: Sweep) -> pd.DataFrame:
    scalars = result.data.drop_dims("degree", errors="ignore").drop_vars(
        ["problem", "burnin", "thin", "moves"]
    )
    means = scalars.mean("draw").assign_coords(chain=["sparse or shuffled", "cliques"]).rename(chain="start")
    return means.to_dataframe([*result.parameters, "start"])


def _plot_degrees(
    degrees: Sweep, target_degrees: dict[str, np.ndarray], table: Any, names: list[str]
) -> Figure:
    figure, axes = create_panels(len(names), columns=2, size=(5.0, 3.4))
    for panel, name in zip(axes, names, strict=True):
        prescribed = _compute_target_frequencies(target_degrees[name])
        panel.bar(prescribed.index, prescribed, color="0.8", label="prescribed")
        for term, label in DEGREE_TERMS.items():
            frequencies, row = (
                _compute_degree_frequencies(degrees.data.sel(prescribed=name, degree_term=term)),
                table.loc[name, term],
            )
            label += f", D = {row['D']:.2f}" + ("" if row["converged"] else " (not converged)")
            panel.plot(frequencies.index, frequencies, "o-", markersize=3, label=label)
        panel.set(xlabel="degree k", ylabel="P(k)", title=name, xlim=(-0.5, 30))
        panel.set_ylim(top=1.45 * panel.get_ylim()[1])
        panel.legend(frameon=False, fontsize="small", loc="upper right")
    return figure


def _draw_branches(panel: Axes, data: Any, name: str, label: str, color: str) -> None:
    """Plot the chain from a random graph as a line. Where the chains have not converged, plot both."""
    means, converged = data[name].mean("draw").transpose("chain", ...), data["converged"].values
    x, (first, second) = means[means.dims[1]].values, means.values
    panel.plot(x, first, color=color, label=label)
    panel.plot(x[converged], first[converged], "o", color=color, markersize=5)
    panel.plot(x[~converged], first[~converged], "o", color=color, markersize=5, markerfacecolor="white")
    panel.plot(x[~converged], second[~converged], "x", color=color, markersize=5)
    panel.set_ylabel(format_axis_label(name))


def _add_convergence_legend(figure: Figure, panel: Axes) -> Figure:
    panel.plot([], [], "ko", label="converged")
    panel.plot([], [], "ko", markerfacecolor="white", label="not converged, random start")
    panel.plot([], [], "kx", label="not converged, from cliques")
    add_legend(figure, panel)
    return figure


def _draw_against_target(targeted: Sweep, axes: list[Axes], names: list[str]) -> None:
    for panel, name in zip(axes, names, strict=False):
        for index, (term, label) in enumerate(COMPOSITES.items()):
            _draw_branches(panel, targeted.data.sel(degree_term=term), name, label, get_colour(index))
        panel.set_xlabel("target clustering γ")


def _plot_clustering(targeted: Sweep) -> Figure:
    figure, axes = create_panels(2, size=(4.6, 4.2))
    for panel in axes:
        panel.axline((0, 0), slope=1, color="0.7", linestyle=":", label="target")
    _draw_against_target(targeted, axes, ["transitivity", "mean_clustering"])
    return _add_convergence_legend(figure, axes[0])


def _plot_distributions(targeted: Sweep) -> Figure:
    figure, axes = create_panels(8, columns=4, size=(3.2, 2.8))
    for panel, clustering in zip(axes, TARGETS[[0, 1, 2, 3, 4, 5, 6, 8]], strict=True):
        for term, label in COMPOSITES.items():
            data = targeted.data.sel(degree_term=term, clustering=clustering).isel(chain=0)
            frequencies = _compute_degree_frequencies(data)[: 3 * DEGREE + 1]
            panel.plot(
                frequencies.index,
                frequencies,
                "o-" if data["converged"] else "o--",
                markersize=3,
                label=label,
            )
        panel.set(xlabel="degree k", ylabel="P(k)", title=f"γ = {clustering}")
    figure.supxlabel("Chains from a random graph. Dashed: not converged.", fontsize="medium")
    add_legend(figure, axes[0])
    return figure


def _plot_cores(targeted: Sweep, small: Sweep) -> Figure:
    figure, axes = create_panels(4, columns=2, size=(5.2, 4.0))
    _draw_against_target(targeted, axes, ["assortativity", "mean_corner_degree"])
    for panel, (term, label) in zip(axes[2:], COMPOSITES.items(), strict=True):
        run = small.run(degree_term=term)
        graph, (mean, sd, *_) = run.graph(), run.summary().loc["transitivity"]
        draw_graph(graph, panel)
        positions = compute_layout(graph)[np.argsort(graph.degrees, kind="stable")]
        for nodes, color in (
            (positions[:10], get_colour(1)),
            (positions[10:-10], "0.7"),
            (positions[-10:], get_colour(0)),
        ):
            panel.scatter(nodes[:, 0], nodes[:, 1], s=70, color=color, zorder=3)
        note = "" if run.converged else " (not converged)"
        panel.set_title(f"{label}: transitivity {mean:.2f} ± {sd:.2f}{note}")
    caption = "Snapshots at N = 50, q = 5, γ = 0.4. The ten highest degrees are blue, the ten lowest orange."
    figure.supxlabel(caption, fontsize="medium")
    return _add_convergence_legend(figure, axes[0])


def _plot_condensation(condensing: Sweep) -> Figure:
    figure, axes = create_panels(4, columns=2, size=(4.6, 3.2))
    views = [
        (hamiltonian, name) for hamiltonian in CONDENSING for name in ("transitivity", "mean_corner_degree")
    ]
    for panel, (hamiltonian, name) in zip(axes, views, strict=True):
        _draw_branches(panel, condensing.data.sel(hamiltonian=hamiltonian), name, "", get_colour(0))
        panel.set(xlabel="τ", title=CONDENSING[hamiltonian])
    return _add_convergence_legend(figure, axes[0])
