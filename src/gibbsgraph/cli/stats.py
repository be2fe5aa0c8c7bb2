"""`gibbsgraph stats`"""

from pathlib import Path
from typing import Any

import click

import gibbsgraph as gg
from gibbsgraph.cli.options import EXISTING_FILE, reading_options, take_graph
from gibbsgraph.cli.output import print_result
from gibbsgraph.display import Table

DEFAULT_OBSERVABLES = (
    "edges",
    "density",
    "monomers",
    "components",
    "largest_component",
    "degree_sd",
    "assortativity",
    "triangle",
    "transitivity",
    "mean_clustering",
    "mean_corner_degree",
    "deepest_core",
)
TWO_MODE_OBSERVABLES = (*DEFAULT_OBSERVABLES[:5], "b1star(2)", "b2star(2)", "cycle(4)")
DIRECTED_OBSERVABLES = (*DEFAULT_OBSERVABLES[:5], "reciprocity", "transitivity", "triadcensus")


def print_frame_summary(table: Any) -> None:
    """Print the mean, sd and range of each column of a table with a row for each frame."""
    summary = table.agg(["mean", "std", "min", "max"]).T.rename(columns={"std": "sd"})
    print_result(Table(summary, digits=4))


@click.command()
@click.argument("files", nargs=-1, required=True, type=EXISTING_FILE)
@click.option("--observe", multiple=True, help="An observable or a formula. Repeat it for more.")
@reading_options
def stats(files: tuple[Path, ...], observe: tuple[str, ...], **options: Any) -> None:
    """Print statistics of the graph in a file, or their summary over several files.

    \b
    gibbsgraph stats network.csv
    gibbsgraph stats network.graphml --observe "edges + kstar(2:3)"
    """
    graph, *others = (take_graph(path, dict(options)) for path in files)
    default = {"two-mode": TWO_MODE_OBSERVABLES, "directed": DIRECTED_OBSERVABLES}.get(graph.kind)
    observe = observe or default or DEFAULT_OBSERVABLES
    if others:
        print_frame_summary(gg.statistics([graph, *others], observe))
        return
    values = {"nodes": graph.n, **gg.statistics(graph, observe)}
    width = max(map(len, values))
    click.echo("\n".join(f"{name:{width}}  {value:.12g}" for name, value in values.items()))
