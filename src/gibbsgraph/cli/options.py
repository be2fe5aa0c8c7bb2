"""The options that commands share."""

import shlex
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import click

import gibbsgraph as gg
from gibbsgraph import limits
from gibbsgraph.errors import Argument, InputError

Decorator = Callable[[Any], Any]
EXISTING_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)


def format_option(argument: Argument) -> str:
    """Return the command-line form of an argument of a function."""
    name = "out" if argument.name == "store" else argument.name.replace("_", "-")
    if argument.value is False:
        return f"--no-{name}"
    if argument.value is True or argument.value is ...:
        return f"--{name}"
    values = argument.value if isinstance(argument.value, tuple | list) else [argument.value]
    return f"--{name} {shlex.quote(','.join(map(str, values)))}"


def _combine_decorators(*decorators: Decorator) -> Decorator:
    def decorator(command: Any) -> Any:
        for add_option in reversed(decorators):
            command = add_option(command)
        return command

    return decorator


def _connect_to_scheduler(context: click.Context, _: Any, address: str | None) -> Any:
    from gibbsgraph.jobs.executors import connect_dask_client

    return context.with_resource(connect_dask_client(address)) if address else None


reading_options = _combine_decorators(
    click.option(
        "--nodes", metavar="FILE", help="A table of all nodes and their attributes, or a node count."
    ),
    click.option("--format", help="The graph format, such as edges or matrix. By default it is detected."),
    click.option("--header/--no-header", default=None, help="Whether the first row names the columns."),
    click.option(
        "--columns",
        metavar="A,B[,V]",
        help="The names, or positions from 0, of an edge's two columns, and of its value or 'none'.",
    ),
    click.option("--threshold", type=float, help="A pair is an edge if its value is above this."),
    click.option("--directed", is_flag=True, default=None, help="Take each row or entry as an arc."),
    click.option(
        "--bipartite",
        is_flag=True,
        default=None,
        help="Take the two columns, or rows and columns, as two modes.",
    ),
    click.option("--symmetrize", is_flag=True, default=None, help="Make an edge of every arc."),
    click.option("--encoding", help="The encoding of text files, such as cp1252. By default, UTF-8."),
    click.option("--key", help="The sheet of a workbook, or the variable in a .mat or .npz file."),
)
model_options = _combine_decorators(
    click.argument("model_file", required=False, type=EXISTING_FILE),
    click.option("--preset", help="A function of gibbsgraph.models, such as motional."),
    click.option(
        "--order", help="The motional order, 0 to 3. With no other model, it selects the motional preset."
    ),
    click.option("--formula", help="An ERGM formula, such as 'edges + triangle'."),
    click.option("--coef", help="The formula's coefficients, with commas between them."),
    click.option("-n", "--n", help="The number of nodes."),
    click.option("--graph", type=EXISTING_FILE, help="A graph file that gives the nodes and attributes."),
    click.option("-T", "--temperature", help="kT, in the units of the energies."),
    click.option("--max-degree", help="A bound on every degree, or 'none'."),
    click.option("--conserve", help="'edges' or 'degrees': keep those of --graph."),
    click.option(
        "--set", "extra", multiple=True, metavar="NAME=VALUE", help="Any other setting of the model."
    ),
    reading_options,
)
job_options = _combine_decorators(
    click.option("--seed", type=int, help="Fixes the result. By default a new one is drawn and saved."),
    click.option("--workers", type=int, help="Threads. By default, one for each core."),
    click.option(
        "--out",
        type=click.Path(file_okay=False, path_type=Path),
        default="results",
        show_default=True,
        help="The output directory.",
    ),
)
scheduler_option = click.option(
    "--scheduler",
    "executor",
    metavar="ADDRESS",
    callback=_connect_to_scheduler,
    help="Run on this Dask scheduler.",
)
sampling_options = _combine_decorators(
    click.option("--draws", type=int, default=500, show_default=True, help="Draws for each chain."),
    click.option("--chains", type=int, default=2, show_default=True),
    click.option("--observe", multiple=True, help="An observable or a formula. Repeat it for more."),
    click.option("--burnin", type=float, metavar="STEPS", help="With --thin, make exactly these steps."),
    click.option("--thin", type=float, metavar="STEPS", help="Steps between draws."),
    click.option("--moves", multiple=True, help="A move, such as tnt. Repeat it for more."),
    click.option(
        "--start", help="'empty', 'shuffled', 'cliques' or a graph file. By default, chains start apart."
    ),
    click.option("--effort", type=float, default=1.0, help="Multiplies the step budget."),
)


def get_reading_arguments(options: dict[str, Any]) -> dict[str, Any]:
    """Return the reading options that were given, as arguments of `read_graph`."""
    from gibbsgraph.io.graph_file import READING_OPTIONS

    reading = {name: options[name] for name in READING_OPTIONS if options[name] is not None}
    if "columns" in reading:
        reading["columns"] = [_parse_column(text.strip()) for text in reading["columns"].split(",")]
    if reading.get("nodes", "").isdecimal() and not Path(reading["nodes"]).exists():
        reading["nodes"] = int(reading["nodes"])
    return reading


def _take_reading_arguments(options: dict[str, Any]) -> dict[str, Any]:
    from gibbsgraph.io.graph_file import READING_OPTIONS

    reading = get_reading_arguments(options)
    for name in READING_OPTIONS:
        del options[name]
    return reading


def _parse_column(text: str) -> int | str | None:
    return int(text) if text.isdecimal() else None if text.lower() == "none" else text


def take_graph(path: Path | None, options: dict[str, Any]) -> Any:
    """Remove the reading options, and return the graph in the file, if there is one."""
    reading = _take_reading_arguments(options)
    return gg.read_graph(path, **reading) if path else None


def take_settings(options: dict[str, Any]) -> tuple[dict[str, Any], dict[str, list[Any]]]:
    """Remove the model's options. Return its settings, and the grid of those that were given many values.

    The reading options apply to the graph files on the command line, or else to that of the model file.
    A file in `options["start"]` is replaced with its graph.
    """
    from gibbsgraph.io.graph_file import read_nodes
    from gibbsgraph.io.model_file import read_settings

    path, graph, coef = options.pop("model_file"), options.pop("graph"), options.pop("coef")
    reading = _take_reading_arguments(options)
    has_start_file = options["start"] not in (None, "empty", "shuffled", "cliques")
    if has_start_file:
        options["start"] = gg.read_graph(options["start"], **reading)
    settings = read_settings(path, **{} if graph or has_start_file else reading) if path else {}
    grid = {name: values_in(v) if isinstance(v, str) else v for name, v in settings.pop("sweep", {}).items()}
    settings |= {name: text for name in ("preset", "formula") if (text := options.pop(name)) is not None}
    if graph:
        settings["graph"] = gg.read_graph(graph, **reading)
    elif "nodes" in reading and options["n"] is None and not settings.keys() & {"n", "graph"}:
        settings["graph"] = read_nodes(reading["nodes"], reading.get("encoding"))
    if coef is not None:
        settings["coef"] = values_in(coef)
    flags = {name: options.pop(name) for name in ("order", "n", "temperature", "max_degree", "conserve")}
    for assignment in options.pop("extra"):
        name, equals, text = assignment.partition("=")
        if not equals:
            raise InputError(f"--set takes NAME=VALUE, not {assignment!r}.")
        flags[name.strip()] = text
    for name, text in flags.items():
        if text is not None:
            grid[name] = values_in(text)
            if name == "n" and text.count(":") == 2:
                grid[name] = list(dict.fromkeys(map(round, grid[name])))
            if len(grid[name]) == 1:
                (settings[name],) = grid.pop(name)
    return settings, grid


def take_model(options: dict[str, Any]) -> Any:
    """Remove the model's options, and return the one model that they give. It may be that of a saved fit."""
    build_model, grid = take_model_grid(options)
    if grid:
        raise InputError(f"{next(iter(grid))} has several values. Give it one, or use `gibbsgraph sweep`.")
    return build_model()


def take_model_grid(options: dict[str, Any]) -> tuple[Callable[..., Any], dict[str, list[Any]]]:
    """Remove the model's options. Return a function from a grid point to its model, and the grid."""
    from gibbsgraph.io.model_file import build_model

    path = options["model_file"]
    saved = gg.load(options.pop("model_file")) if path and path.suffix.lower() == ".nc" else None
    options.setdefault("model_file", None)
    settings, grid = take_settings(options)
    if saved is None:
        return partial(build_model, **settings), grid
    if not hasattr(saved, "model") or (isinstance(saved, gg.Fit) and not saved.converged):
        raise InputError(f"{path} does not hold a single converged model. Give a converged fit.")

    def replace_settings(**point: Any) -> Any:
        changes = (settings | point).items()
        return saved.model.replace(**{"nodes" if k in ("n", "graph") else k: v for k, v in changes})

    return replace_settings, grid


def sampling_arguments(options: dict[str, Any]) -> dict[str, Any]:
    """Return the remaining options, as `sample` takes them."""
    return options | {
        "observe": options["observe"] or None,
        "moves": options["moves"] or None,
        "progress": shows_progress(),
    }


def number_in(option: str, text: str) -> float:
    try:
        return float(text)
    except ValueError:
        raise InputError(f"{option} needs a number, not {text!r}.") from None


def shows_progress() -> bool:
    return sys.stderr.isatty()


def values_in(text: str) -> list[Any]:
    """Parse `a,b,c`, or `first:last:count` for a geometric series."""
    if text.count(":") != 2:
        return [_parse_value(part.strip()) for part in text.split(",")]
    first, last, count = map(_parse_value, text.split(":"))
    if not (
        isinstance(count, int)
        and count > 1
        and all(isinstance(x, int | float) and 1e-150 < x < 1e150 for x in (first, last))
    ):
        raise InputError(f"{text!r} is not first:last:count, with positive ends and a count of 2 or more.")
    limits.SWEEP_POINTS.check(count)
    return [float(f"{first * (last / first) ** (index / (count - 1)):.6g}") for index in range(count)]


def _parse_value(text: str) -> Any:
    for number_type in (int, float):
        try:
            return number_type(text)
        except ValueError:
            continue
    return None if text.lower() == "none" else text
