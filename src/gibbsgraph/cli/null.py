"""`gibbsgraph null`"""

import re
from functools import partial
from pathlib import Path
from typing import Any

import click

import gibbsgraph as gg
from gibbsgraph.cli.options import (
    EXISTING_FILE,
    job_options,
    number_in,
    reading_options,
    scheduler_option,
    shows_progress,
    take_graph,
)
from gibbsgraph.cli.output import Output, print_result

_FEATURE = re.compile(r"[^,\s(]+(?:\([^)]*\))?")


@click.command()
@click.argument("file", required=False, type=EXISTING_FILE)
@click.option("--degrees", metavar="LIST", help="In place of a file: degrees, with commas between them.")
@click.option(
    "--preserve",
    multiple=True,
    default=["degrees"],
    show_default=True,
    help="edges, expected_degrees, degrees, joint_degrees, assortativity, transitivity, mean_clustering, "
    "clustering_by_degree, local_clustering, reciprocity, connected, mixing(ATTRIBUTE) or edge_lengths(X,Y). "
    "Repeat it, or use commas, for more.",
)
@click.option(
    "--target", multiple=True, metavar="NAME=VALUE", help="Anneal to this, not the network's value."
)
@click.option("--draws", type=int, default=100, show_default=True)
@click.option("--observe", multiple=True, help="An observable or a formula to compare. Repeat it for more.")
@click.option("--tolerance", type=float, default=0.02, show_default=True, help="The relative error allowed.")
@click.option("--effort", type=float, default=1.0, help="Multiplies the step budget.")
@click.option(
    "--graphs",
    "extension",
    type=click.Choice(["csv", "tsv", "txt", "graphml", "gml", "net", "mtx", "none"], case_sensitive=False),
    help="The format of the null graphs. By default csv, or graphml for attributes, modes or arcs.",
)
@reading_options
@job_options
@scheduler_option
def null(file: Path | None, degrees: str | None, extension: str | None, out: Path, **options: Any) -> None:
    """Draw random graphs that keep features of a network, and compare the network with them.

    \b
    gibbsgraph null network.csv --preserve degrees,local_clustering
    gibbsgraph null --degrees 3,3,3,3,3,3 --target transitivity=0
    """
    if (file is None) == (degrees is None):
        raise gg.InputError("Give either a graph file or --degrees.")
    source: Any = take_graph(file, options)
    if degrees is not None:
        source = [number_in("--degrees", text) for text in degrees.replace(",", " ").split()]
    assignments = [text.partition("=") for text in options.pop("target")]
    options["targets"] = {name.strip(): number_in(f"--target {name}", text) for name, _, text in assignments}
    options["preserve"] = [name for text in options["preserve"] for name in _FEATURE.findall(text)]
    observe = options["observe"] = options["observe"] or None
    output = Output(out, "null.nc")
    try:
        ensemble = gg.null_model(source, **options, store=out / "null.nc", progress=shows_progress())
    except gg.ConvergenceError as error:
        if error.run is not None:
            output.write("null.nc", error.run)
        raise

    output.write("null.nc", ensemble)
    output.write("summary.csv", ensemble.summary())
    output.write("draws.csv", ensemble.data.drop_dims(set(ensemble.data.dims) - {"draw"}).to_dataframe())
    if extension != "none":
        _write_graphs(ensemble.graphs, output, extension)
    print_result(ensemble)
    if file and len(ensemble.graphs) > 1:
        output.write_comparison(source, ensemble, observe, options["workers"])


def _write_graphs(graphs: Any, output: Output, extension: str | None) -> None:
    extension = extension or (
        "graphml" if graphs.nodes.attributes or graphs.nodes.kind != "undirected" else "csv"
    )
    directory, width = output.directory / "graphs", len(str(len(graphs) - 1))
    paths = {
        output.write_file(directory / f"null_{index:0{width}}.{extension}", partial(gg.write_graph, graph))
        for index, graph in enumerate(graphs)
    }
    for path in set(directory.glob(f"null_*.{extension}")) - paths:
        if output.is_own_file(path):  # from a run of this job with another number of draws
            path.unlink()
    click.echo(f"Wrote {len(graphs)} graphs in {directory}", err=True)
