"""The equilibrium study of Huang, Diessner and Butts: their Figures 2, 3 and 4."""

import math
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from gibbsgraph.compiled.random import Seed, derive_seed
from gibbsgraph.equilibrium.sweep import sweep
from gibbsgraph.equilibrium.sweep_result import Sweep
from gibbsgraph.errors import validate_integer
from gibbsgraph.models import motional
from gibbsgraph.observables.base.observer import PAPER_OBSERVABLES
from gibbsgraph.plots.drawing import draw_graph
from gibbsgraph.plots.style import add_legend, create_panels, format_axis_label, get_colour
from gibbsgraph.plots.sweeps import draw_estimates, plot_sweep

STORES = ("figure2.nc", "figure4.nc", "figure4_tie_no_tie.nc")
WIDE_TEMPERATURES = np.geomspace(0.1, 10, 21).round(4)
# From 2^−4 to 2^−2, in finer steps where the transitions lie.
COLD_TEMPERATURES = (2 ** np.union1d(np.linspace(-4, -2, 17), np.linspace(-3.25, -2.75, 9))).round(4)
DRAWN_TEMPERATURES = (0.25, 0.1928, 0.1487, 0.125, 0.0625)
PHASE_OBSERVABLES = ("transitivity", "components", "density")
PAPER_STEPS = 25_000_000  # of burn-in, and between draws
PAPER_CHAIN = {"moves": "tnt", "start": "empty", "chains": 1, "burnin": PAPER_STEPS, "thin": PAPER_STEPS}


def motional_study(
    n: int = 500,
    draws: int = 500,
    paper_steps: bool = False,
    seed: Seed = None,
    output_directory: Path | None = None,
    **options: Any,
) -> Iterator[tuple[str, Any]]:
    """Yield the file name and the content of each output, as soon as it is ready.

    `draws` are split between two chains. The files in `STORES` are stores in `output_directory`, if it
    is given.
    """
    seed = derive_seed(seed)

    def run_sweep(name: str, grid: dict[str, Any], **chain: Any) -> Sweep:
        return sweep(
            partial(motional, n=n),
            grid,
            seed,
            store=output_directory and output_directory / name,
            **chain,
            **options,
        )

    draws = validate_integer("draws", draws, minimum=1)
    equilibrium: Any = PAPER_CHAIN | {"draws": draws} if paper_steps else {"draws": math.ceil(draws / 2)}

    wide = run_sweep("figure2.nc", {"order": range(4), "temperature": WIDE_TEMPERATURES}, **equilibrium)
    yield "figure2.nc", wide
    yield "figure2.csv", wide.summary()
    yield "figure2.png", plot_sweep(wide, PAPER_OBSERVABLES)

    cold_grid = {"order": [2, 3], "temperature": COLD_TEMPERATURES}
    cold = run_sweep("figure4.nc", cold_grid, **equilibrium)
    yield "figure4.nc", cold
    yield "figure4.csv", cold.summary()
    yield "figure3.png", _plot_typical_graphs(cold)

    branches = {"tie/no-tie from monomers": cold}
    if not paper_steps:
        # The paper's burn-in, scaled to the number of nodes, then all draws within half as many steps.
        burnin = PAPER_STEPS * n // 500
        quench = run_sweep(
            "figure4_tie_no_tie.nc",
            cold_grid,
            **PAPER_CHAIN | {"draws": draws, "burnin": burnin, "thin": burnin // 2 // draws + 1},
        )
        yield "figure4_tie_no_tie.nc", quench
        yield "figure4_tie_no_tie.csv", quench.summary()
        branches = {"equilibrium": cold, "tie/no-tie from monomers": quench}
    yield "figure4.png", _plot_phases(branches)
    refused = "\n".join(filter(None, [wide.report(), cold.report()]))
    yield "refused.txt", f"Refused points:\n{refused}" if refused else "No point was refused."


def _plot_typical_graphs(cold: Sweep) -> Figure:
    figure, axes = create_panels(
        2 * len(DRAWN_TEMPERATURES), columns=len(DRAWN_TEMPERATURES), size=(3.2, 3.4)
    )
    points = [(order, temperature) for order in (2, 3) for temperature in DRAWN_TEMPERATURES]
    for panel, (order, temperature) in zip(axes, points, strict=True):
        run = cold.run(order=order, temperature=temperature)
        draw_graph(run.graph(), panel)
        panel.set_title(
            f"order {order}, T = {temperature:.3g}" + ("" if run.converged else " (not converged)")
        )
    return figure


def _plot_phases(branches: dict[str, Sweep]) -> Figure:
    figure, axes = create_panels(2 * len(PHASE_OBSERVABLES), columns=len(PHASE_OBSERVABLES), size=(4.2, 3.0))
    tables = {label: branch.summary().reset_index() for label, branch in branches.items()}
    views = [(order, name) for order in (2, 3) for name in PHASE_OBSERVABLES]
    for panel, (order, name) in zip(axes, views, strict=True):
        for label, table in tables.items():
            rows = table[(table["order"] == order) & (table["observable"] == name)]
            if label == "equilibrium":
                draw_estimates(panel, rows, "temperature", color=get_colour(0), label=label)
            else:  # a quench is not an equilibrium estimate, so it has no error bars
                panel.plot(
                    rows["temperature"], rows["mean"], "s--", color=get_colour(1), markersize=3, label=label
                )
        panel.set(xlabel="temperature", ylabel=format_axis_label(name), title=f"order {order}")
    add_legend(figure, axes[0])
    return figure
