"""`gibbsgraph contacts`"""

from functools import partial
from pathlib import Path
from typing import Any

import click

import gibbsgraph as gg
from gibbsgraph.cli.options import EXISTING_FILE, shows_progress
from gibbsgraph.cli.output import Output
from gibbsgraph.cli.stats import print_frame_summary

OBSERVABLES = ("edges", "monomers", "components", "largest_component", "aggregate_fraction", "transitivity")


@click.command()
@click.argument("topology", type=EXISTING_FILE)
@click.argument("trajectories", nargs=-1, type=EXISTING_FILE)
@click.option("--select", default="all", show_default=True, help="The atoms, as an MDAnalysis selection.")
@click.option(
    "--groups",
    default="molecules",
    show_default=True,
    help="The nodes: molecules, chains, segments, residues, atoms, or a number of consecutive atoms.",
)
@click.option("--cutoff", type=float, default=4.5, show_default=True, help="The contact distance, in Å.")
@click.option("--break-cutoff", type=float, help="A larger distance, up to which a contact persists.")
@click.option("--box/--no-box", default=True, help="Whether to use the trajectory's periodic box.")
@click.option("--start", type=int, default=0, help="The index of the first frame.")
@click.option("--stop", type=int, help="The index after the last frame.")
@click.option("--step", type=int, default=1, help="The stride between frames.")
@click.option(
    "--out",
    type=click.Path(file_okay=False, path_type=Path),
    default="results",
    show_default=True,
    help="The output directory.",
)
def contacts(
    topology: Path,
    trajectories: tuple[Path, ...],
    select: str,
    groups: str,
    box: bool,
    out: Path,
    **options: Any,
) -> None:
    """Build contact graphs from any topology and trajectory that MDAnalysis reads.

    \b
    gibbsgraph contacts run.tpr run.xtc --select "protein and not name H*" --out contacts
    gibbsgraph contacts fibril.pdb --groups chains --no-box
    """
    import numpy as np

    from gibbsgraph.molecules.topology import load_atoms

    output, frame_directory = Output(out), out / "frames"
    if any(frame_directory.glob("*.graphml")):  # a shell pattern would mix old and new frames
        raise gg.InputError(f"{frame_directory} already has frames.", "Choose another --out, or remove it.")
    frames = gg.build_contact_graphs(
        load_atoms(topology, trajectories, select),
        box=None if box else False,
        groups=int(groups) if groups.isdecimal() else groups.lower(),
        progress=shows_progress(),
        **options,
    )
    for index, graph in enumerate(frames):
        name = f"frame_{index:0{len(str(len(frames) - 1))}}.graphml"
        output.write_file(frame_directory / name, partial(gg.write_graph, graph))
    click.echo(f"Wrote {len(frames):,} graphs on {frames.nodes.n:,} nodes in {frame_directory}", err=True)
    times = frames.times
    if times[0] < 0 or (np.diff(times) <= 0).any():
        click.echo("Note: the file's times are negative or do not increase. Using frame indices.", err=True)
        times = np.arange(len(frames), dtype=float)
    observed = gg.Trajectories.from_frames(frames, times, observe=OBSERVABLES)
    table = observed.data[list(OBSERVABLES)].isel(replica=0, drop=True).to_dataframe()
    output.write("trajectories.nc", observed)
    output.write("statistics.csv", table)
    output.write("trajectories.png", gg.plot(observed, OBSERVABLES))
    print_frame_summary(table)
