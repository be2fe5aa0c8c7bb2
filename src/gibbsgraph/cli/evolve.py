"""`gibbsgraph evolve`"""

from functools import partial
from pathlib import Path
from typing import Any

import click

import gibbsgraph as gg
from gibbsgraph import limits
from gibbsgraph.cli.options import (
    EXISTING_FILE,
    get_reading_arguments,
    job_options,
    model_options,
    number_in,
    scheduler_option,
    shows_progress,
    take_model_grid,
    values_in,
)
from gibbsgraph.cli.output import Output, print_result
from gibbsgraph.cli.sample import LARGEST_DRAWN
from gibbsgraph.errors import InputError

RATE_MODEL_HELP = "A constant log rate or a model file, for the separable processes."
START_HELP = "'empty' (the default), 'cliques' or a graph file."
PROCESS_HELP = "lergm (the default), mass_action, ci, crsaom, ds, ctergm, cstergm, cdcstergm or cfcstergm."


def _parse_rate_model(context: click.Context, option: Any, text: str | None) -> Any:
    if text is None:
        return None
    try:
        return float(text)
    except ValueError:
        return gg.read_model(text)


def process_options(command: Any) -> Any:
    """Add the options that choose a kinetic process."""
    for option in (
        click.option("--dissolution", callback=_parse_rate_model, help=RATE_MODEL_HELP),
        click.option("--formation", callback=_parse_rate_model, help=RATE_MODEL_HELP),
        click.option("--rate", type=float, default=1.0, show_default=True, help="The collision rate A."),
        click.option("--process", default="lergm", help=PROCESS_HELP),
    ):
        command = option(command)
    return command


@click.command()
@model_options
@click.option("--time", type=float, help="Stop at this time.")
@click.option("--events", type=float, metavar="COUNT", help="Stop after this many events.")
@click.option("--until", help="Stop at a condition, such as 'largest_component >= 50'.")
@click.option("--replicas", type=int, default=1, show_default=True)
@click.option("--at", help="Times to observe, as a,b,c or first:last:count. By default, ten a decade.")
@click.option("--observe", multiple=True, help="An observable or a formula. Repeat it for more.")
@click.option("--start", help=START_HELP)
@click.option("--aggregate", type=EXISTING_FILE, help="Start from this graph among monomers (seeded growth).")
@click.option("--copies", type=int, default=1, show_default=True, help="Copies of --aggregate.")
@click.option(
    "--schedule",
    multiple=True,
    metavar="TIME:NAME=VALUE",
    help="Change temperature or concentration at a time, or give TIME:MODEL_FILE. Repeat it for more.",
)
@process_options
@click.option(
    "--history/--no-history", default=None, help="Keep every event, in 16 bytes. A sweep does not by default."
)
@click.option("--animate", is_flag=True, help="Also write a GIF of the first replica.")
@job_options
@scheduler_option
def evolve(out: Path, animate: bool, aggregate: Path | None, copies: int, **options: Any) -> None:
    """Simulate the formation and breaking of edges in continuous time.

    A setting of the model with several values, such as 1,2,4 or first:last:count, makes a sweep.

    \b
    gibbsgraph evolve --order 2 -n 500 -T 0.1 --time 1000 --replicas 8
    gibbsgraph evolve model.toml --until "largest_component >= 50"
    gibbsgraph evolve model.toml --process mass_action --set concentration=1,2,4 --time 100
    """
    reading: dict[str, Any] = get_reading_arguments(options) | {
        "nodes": None
    }  # --nodes lists the whole system
    build_model, grid = take_model_grid(options)
    options |= {
        "history": not grid if options["history"] is None else options["history"],
        "schedule": [_parse_schedule_step(text) for text in options["schedule"]],
        "at": options["at"] and values_in(options["at"]),
        "observe": options["observe"] or None,
    }
    if aggregate and options["start"] is not None:
        raise InputError("--start and --aggregate both give the initial graph. Omit one.")
    if animate and (grid or not options["history"]):
        raise InputError(
            "--animate needs the events of one model. Omit --no-history, and give single values."
        )
    if aggregate:
        options["start"] = partial(
            gg.embed_aggregates, aggregate=gg.read_graph(aggregate, **reading), copies=copies
        )
    if grid:
        run: Any = partial(gg.sweep_evolve, build_model, grid, **options)
    else:
        model = build_model()
        if animate:
            limits.DRAWN_NODES.check(model.n)
        if aggregate:
            options["start"] = options["start"](model)
        run = partial(gg.evolve, model, **options)
    output = Output(out, "trajectories.nc")
    result = run(store=out / "trajectories.nc", progress=shows_progress())
    output.write("trajectories.nc", result)
    output.write("final.csv", result.final)
    output.write("summary.csv", result.summary())
    output.write("trajectories.png", gg.plot(result))
    if not grid and options["history"] and model.n + len(result.graph().edges) <= LARGEST_DRAWN:
        output.write("snapshots.png", gg.plot_snapshots(result))
    if animate:
        output.write("animation.gif", result)
    print_result(result)


def _parse_schedule_step(text: str) -> tuple[float, Any]:
    """Parse `TIME:NAME=VALUE,NAME=VALUE` or `TIME:MODEL_FILE`."""
    time, _, change = text.partition(":")
    if not change:
        raise InputError(f"--schedule takes TIME:NAME=VALUE or TIME:MODEL_FILE, not {text!r}.")
    if "=" not in change:
        return number_in("--schedule", time), gg.read_model(change)
    assignments = (assignment.partition("=") for assignment in change.split(","))
    changes = {name.strip(): number_in("--schedule", value) for name, _, value in assignments}
    return number_in("--schedule", time), changes
