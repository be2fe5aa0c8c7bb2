"""A trajectory as a numbered series of graph files, for viewers."""

import os
from pathlib import Path
from typing import Any

from numpy.typing import ArrayLike

from gibbsgraph import limits
from gibbsgraph.errors import Argument, InputError, validate_bool
from gibbsgraph.io.formats.detection import get_extension
from gibbsgraph.io.graph_file import write_graph
from gibbsgraph.kinetics.trajectories import Trajectories, as_trajectories, validate_times


def write_snapshots(
    paths: Trajectories,
    path: str | os.PathLike[str],
    at: ArrayLike | None = None,
    replica: int = 0,
    *,
    positions: Any = None,
    overwrite: bool = False,
) -> list[Path]:
    """Write the graph of one replica at several times, with one file for each.

    A PDB file has one set of bonds for all its models, so changing bonds need separate files.

    Args:
        paths: Trajectories with their history.
        path: The pattern of the names: "run.pdb" gives "run_000.pdb", "run_001.pdb" and so on.
        at: Increasing times. By default, the observation times that the replica reached.
        replica: The index of the replica.
        positions: As in `write_graph`.
        overwrite: Whether to replace existing files that have these names.

    Returns:
        The paths of the files, in order of time.

    Raises:
        InputError: If `paths` has no history, a time is outside the run, a file cannot be written, or
            one exists and `overwrite` is false.
    """
    paths, path = as_trajectories(paths), Path(path)
    if at is None:
        times = paths.data["time"].values
        at = times[times <= paths.get_end_time(replica)]
    limits.DRAWINGS.check(len(times := validate_times(at)))
    stem_length = path.name.lower().rfind(get_extension(path))
    stem, suffix = path.name[:stem_length], path.name[stem_length:]
    files = [path.with_name(f"{stem}_{index:03}{suffix}") for index in range(len(times))]
    if not validate_bool("overwrite", overwrite) and (existing := list(filter(os.path.lexists, files))):
        raise InputError(
            f"{existing[0]} exists, so no file was written.",
            "Choose another path, or pass {}.",
            Argument("overwrite", True),
        )
    for graph, file in zip(paths.snapshots(times, replica), files, strict=True):
        write_graph(graph, file, positions=positions)
    return files
