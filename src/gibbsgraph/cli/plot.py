"""`gibbsgraph plot`"""

from functools import partial
from pathlib import Path
from typing import Any

import click

import gibbsgraph as gg
from gibbsgraph.cli.options import EXISTING_FILE, reading_options, take_graph
from gibbsgraph.cli.output import OutputDirectory
from gibbsgraph.errors import InputError, validate_choice


@click.command()
@click.argument("file", type=EXISTING_FILE)
@click.option("--out", type=click.Path(dir_okay=False, path_type=Path), help="A .png, .pdf or .svg file.")
@click.option("--observe", multiple=True, help="An observable to show. Repeat it for more.")
@click.option("--graph", is_flag=True, help="Draw the result's last graph, instead of its curves.")
@click.option("--color", help="Colour the nodes by an attribute, or by component, fibril or degree.")
@click.option("--labels", is_flag=True, help="Write each node's label beside it.")
@click.option("--x", help="The parameter of a sweep on the horizontal axis.")
@click.option("--y", help="A second parameter of a sweep, for a heat map.")
@reading_options
def plot(file: Path, out: Path | None, observe: tuple[str, ...], graph: bool, **options: Any) -> None:
    """Plot a saved result (.nc), or draw a graph file."""
    from gibbsgraph.plots.style import save_figure

    out = out or file.with_name(file.name + ".png")
    validate_choice("figure format", out.suffix.lower(), [".png", ".pdf", ".svg"])
    drawing = {name: value for name in ("color", "labels") if (value := options.pop(name))}
    axes = {name: value for name in ("x", "y") if (value := options.pop(name))}
    subject = gg.load(file) if file.suffix.lower() == ".nc" else take_graph(file, options)
    if axes and (graph or not isinstance(subject, gg.Sweep)):
        raise InputError("--x and --y are for the curves of a sweep. Leave them out.")
    if isinstance(subject, gg.Graph):
        figure = gg.plot(subject, **drawing)
    elif graph:
        if not hasattr(subject, "graphs"):
            raise InputError(f"A {type(subject).__name__} has no last graph. Leave out --graph.")
        figure = gg.plot(subject.graph(), **drawing)
    elif drawing:
        raise InputError("--color and --labels are for a drawing of a graph. Add --graph.")
    else:
        figure = gg.plot(subject, **axes, **{"names": observe} if observe else {})
    path = OutputDirectory(out.parent).write_file(out, partial(save_figure, figure))
    click.echo(f"Wrote {path}", err=True)
