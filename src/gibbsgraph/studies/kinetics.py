"""The kinetic study of Huang, Diessner and Butts: their Figures 5 and 6."""

from collections.abc import Iterator
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from gibbsgraph.compiled.random import Seed, derive_seed
from gibbsgraph.errors import validate_integer
from gibbsgraph.kinetics.evolve import evolve
from gibbsgraph.kinetics.rates import log_waiting_time
from gibbsgraph.kinetics.trajectories import Trajectories
from gibbsgraph.mcmc.initial_states import build_packed_cliques
from gibbsgraph.models import motional
from gibbsgraph.observables.base.observer import DEFAULT_OBSERVABLES
from gibbsgraph.parallel import run_tasks
from gibbsgraph.plots.style import add_legend, create_panels, get_colour
from gibbsgraph.plots.trajectories import draw_in_time, draw_snapshots

STORES = ("figure5.nc",)
DRAWN_TIMES = np.array([0.002, 1, 100, 150, 2000])
CURVES = ("edges", "components", "largest_component", "transitivity", "events")
CLIQUE_SIZES = range(1, 14)
TEMPERATURES = (0.05, 0.1, 0.2, 0.5, 1.0, 10.0)


def kinetics_study(
    n: int = 500,
    replicas: int = 100,
    seed: Seed = None,
    workers: int | None = None,
    output_directory: Path | None = None,
    **options: Any,
) -> Iterator[tuple[str, Any]]:
    """Yield the file name and the content of each output, as soon as it is ready.

    Figure 6 has 2 · `n` nodes. The files in `STORES` are stores in `output_directory`, if it is given.
    """
    n, model = validate_integer("n", n, minimum=max(CLIQUE_SIZES)), motional(order=2, n=n, temperature=0.1)
    observe = [*DEFAULT_OBSERVABLES, "largest_component"]
    run = partial(evolve, model, time=DRAWN_TIMES[-1], observe=observe, seed=derive_seed(seed))
    ensemble = run(
        replicas=replicas,
        history=False,
        workers=workers,
        store=output_directory and output_directory / STORES[0],
        **options,
    )
    first = run()  # the first replica again, with its events
    yield "figure5.nc", ensemble
    yield "figure5.csv", ensemble.summary()
    yield "figure5_final.csv", ensemble.final
    yield "figure5.png", _plot_condensation(ensemble, first)
    yield "figure5.gif", first

    points = list(product(range(4), TEMPERATURES, CLIQUE_SIZES))
    log_waiting_times = run_tasks([partial(clique_log_wait, *point, 2 * n) for point in points], workers)
    index = pd.MultiIndex.from_tuples(points, names=["order", "temperature", "clique_size"])
    table = pd.DataFrame({"log_waiting_time": log_waiting_times}, index)
    yield "figure6.csv", table
    yield "figure6.png", _plot_stability(table["log_waiting_time"])


def clique_log_wait(order: int, temperature: float, size: int, n: int = 1000) -> float:
    """Return the log mean waiting time among cliques of `size` nodes. The n % `size` others are omitted."""
    model = motional(order, n - n % size, temperature)
    return log_waiting_time(model, build_packed_cliques(model, size))


def _plot_condensation(ensemble: Trajectories, first: Trajectories) -> Figure:
    figure, axes = create_panels(2 * len(CURVES), columns=len(CURVES), size=(3.3, 3.3))
    draw_snapshots(axes[: len(CURVES)], first, DRAWN_TIMES)
    for panel, name in zip(axes[len(CURVES) :], CURVES, strict=True):
        draw_in_time(panel, ensemble, name)
    axes[-1].set_yscale("log", nonpositive="mask")
    add_legend(figure, axes[-1])
    return figure


def _plot_stability(log_waiting_times: pd.Series) -> Figure:
    figure, axes = create_panels(4, columns=4, size=(3.3, 3.3))
    for order, panel in enumerate(axes):
        for index, temperature in enumerate(TEMPERATURES):
            style: Any = {"color": get_colour(index), "marker": "os^vD<"[index], "markersize": 3}
            panel.plot(log_waiting_times[order][temperature], label=f"T = {temperature:g}", **style)
        panel.set(xlabel="clique size", ylabel="ln (mean wait × collision rate)", title=f"order {order}")
        panel.set_xticks(CLIQUE_SIZES[::2])
        if order:
            panel.sharey(axes[0])
    axes[0].set_ylim(log_waiting_times.min() - 1, log_waiting_times.max() + 1)
    add_legend(figure, axes[0])
    return figure
