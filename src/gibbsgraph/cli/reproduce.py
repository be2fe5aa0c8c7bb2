"""`gibbsgraph reproduce`"""

from pathlib import Path
from typing import Any

import click

from gibbsgraph.cli.options import job_options, scheduler_option, shows_progress
from gibbsgraph.cli.output import Output


@click.group()
def reproduce() -> None:
    """Make the figures of the papers."""


def _run_study(study: Any, stores: tuple[str, ...], out: Path, seed: int | None, **options: Any) -> None:
    output = Output(out, *stores)
    for name, content in study(
        seed=output.get_seed(seed), output_directory=out, progress=shows_progress(), **options
    ):
        output.write(name, content)


@reproduce.command()
@job_options
@scheduler_option
@click.option("-n", "--n", type=int, default=500, show_default=True, help="The number of nodes.")
@click.option("--draws", type=int, default=500, show_default=True, help="Draws at each point.")
@click.option(
    "--paper-steps",
    is_flag=True,
    help="Use the paper's chain: tie/no-tie, with a burn-in and thinning of 2.5e7. It takes many hours.",
)
def motional(**options: Any) -> None:
    """Figures 2 to 4 of Huang, Diessner and Butts."""
    from gibbsgraph.studies.motional import STORES, motional_study

    _run_study(motional_study, STORES, **options)


@reproduce.command()
@job_options
@scheduler_option
@click.option(
    "-n", "--n", type=int, default=500, show_default=True, help="Nodes; Figure 6 has twice as many."
)
@click.option("--replicas", type=int, default=100, show_default=True, help="Trajectories in Figure 5.")
def kinetics(**options: Any) -> None:
    """Figures 5 and 6 of Huang, Diessner and Butts."""
    from gibbsgraph.studies.kinetics import STORES, kinetics_study

    _run_study(kinetics_study, STORES, **options)


@reproduce.command()
@job_options
@scheduler_option
@click.option("-n", "--n", type=int, default=500, show_default=True, help="The number of nodes.")
@click.option("--effort", type=float, default=1.0, help="Multiplies the length of every chain.")
def clustering(**options: Any) -> None:
    """Figures 2 to 6 of Park and Yook, and the condensation of triangles."""
    from gibbsgraph.studies.clustering import STORES, clustering_study

    _run_study(clustering_study, STORES, **options)


@reproduce.command()
@job_options
@click.option("-n", "--n", "sizes", type=int, multiple=True, help="A number of nodes. Repeat it for more.")
def phases(seed: int | None, workers: int | None, out: Path, sizes: tuple[int, ...]) -> None:
    """The equilibrium phase diagram of orders 2 and 3, by default from 100 to 100,000 nodes."""
    from gibbsgraph.studies.phases import SIZES, STORES, phase_study

    sizes = tuple(sorted(set(sizes))) or SIZES
    output = Output(out, *STORES)
    for name, content in phase_study(sizes, out, seed, workers=workers, progress=shows_progress()):
        output.write(name, content)
