"""Contact graphs: two nodes are joined if any of their atoms are within a cutoff."""

import contextlib
import numbers
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from gibbsgraph import limits
from gibbsgraph.compiled.arrays import Floats, FloatTable, Int64s
from gibbsgraph.errors import Argument, InputError, validate_integer, validate_positive
from gibbsgraph.graphs.graph import Graph
from gibbsgraph.io.stored_graphs import GraphList
from gibbsgraph.molecules import sources, topology
from gibbsgraph.molecules.neighbours import add_periodic_images, convert_box, find_close_pairs
from gibbsgraph.progress import create_progress_bar


class ContactGraphs(GraphList):
    """A sequence with one `Graph` for each frame. Only the edges are held, and a slice keeps its times.

    Attributes:
        times: The time of each frame: picoseconds from MDAnalysis, or else the index of the frame.
    """

    def __init__(self, nodes: Graph, edge_lists: Sequence[np.ndarray], times: Floats) -> None:
        super().__init__(nodes, edge_lists)
        self.times = times

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return ContactGraphs(self.nodes, self.edge_lists[index], self.times[index])
        return super().__getitem__(index)


def build_contact_graphs(
    positions: Any,
    cutoff: float = 4.5,
    box: Any = None,
    groups: Any = None,
    *,
    break_cutoff: float | None = None,
    species: Any = None,
    start: int = 0,
    stop: int | None = None,
    step: int = 1,
    progress: bool = False,
) -> ContactGraphs:
    """Build the contact graph of each frame of a trajectory, reading one frame at a time.

    Args:
        positions: An array over (frame, atom, 3) or (atom, 3), an iterable of frames, or an MDAnalysis
            AtomGroup or Universe.
        cutoff: Two nodes are joined if any two of their atoms are at most this far apart. It has the unit of
            the coordinates, which is Å in MDAnalysis.
        box: The periodic box: one length, three lengths, three lengths and three angles in degrees, or three
            lattice vectors as rows. For a box that changes, give a row for each frame. By default it is that
            of an MDAnalysis trajectory, or else there is none. False ignores the trajectory's box.
        groups: The node of each atom: a label for each atom, or the number of consecutive atoms in each
            node. With MDAnalysis it may be "molecules" (the default), "chains", "segments", "residues" or
            "atoms". For arrays, each atom is a node by default.
        break_cutoff: A larger distance, up to which an edge of the previous frame persists.
        species: The species of each node, which becomes the attribute "species". By default it comes from
            the topology, if there is one.
        start: The index of the first frame.
        stop: The index after the last frame. By default, the end.
        step: The stride between frames.
        progress: Whether to show a progress bar.

    Returns:
        The graphs, and their `times`. The nodes are in the sorted order of their labels.

    Raises:
        InputError: If an argument is invalid, a coordinate is not finite, the topology does not define
            `groups`, or the cutoff is more than half of the box.

    Examples:
        >>> positions = [[[0.5, 0, 0], [9.5, 0, 0], [5, 0, 0]]]
        >>> build_contact_graphs(positions, cutoff=2, box=10)[0].edges.tolist()
        [[0, 1]]
    """
    cutoff = validate_positive("cutoff", cutoff)
    break_cutoff = cutoff if break_cutoff is None else validate_positive("break_cutoff", break_cutoff)
    if break_cutoff < cutoff:
        raise InputError(f"break_cutoff is {break_cutoff:g}, and must be at least the cutoff, {cutoff:g}.")
    stop = None if stop is None else validate_integer("stop", stop)
    selection = slice(validate_integer("start", start), stop, validate_integer("step", step, minimum=1))
    if (atoms := _get_atom_group(positions)) is not None:
        source, frames = atoms.universe.trajectory, sources.iterate_trajectory(atoms, selection)
    else:
        source = [positions] if getattr(positions, "ndim", None) == 2 else positions
        frames = sources.iterate_arrays(source, selection)
    boxes = None
    if box is not None and box is not False:
        boxes = sources.validate_boxes(box, sources.count_frames(source, slice(None)))

    finder, edge_lists, times, edge_count = None, [], [], 0
    bar = create_progress_bar(progress, total=sources.count_frames(source, selection), unit=" frames")
    with bar, contextlib.closing(frames):
        for frame in frames:
            points = _validate_points(frame)
            if finder is None:
                finder = _ContactFinder(
                    *_build_nodes(atoms, len(points), groups, species), cutoff, break_cutoff
                )
            try:
                edge_lists.append(finder.find_edges(points, None if box is False else _get_box(frame, boxes)))
            except InputError as error:
                raise error.add_prefix(f"Frame {frame.number}: ") from None
            times.append(frame.time)
            edge_count += len(edge_lists[-1])
            limits.CONTACT_EDGES.check(edge_count)
            bar.update()
    if finder is None:
        raise InputError(f"There are no frames from start={start} to stop={stop}.")
    return ContactGraphs(finder.nodes, edge_lists, np.array(times))


class _ContactFinder:
    """Finds the edges of consecutive frames. An edge (i, j) with i < j has the code i · n + j."""

    def __init__(self, nodes: Graph, atom_nodes: np.ndarray, cutoff: float, break_cutoff: float) -> None:
        self.nodes, self.atom_nodes = nodes, atom_nodes.astype(np.int32)
        self.cutoff, self.break_cutoff = cutoff, break_cutoff
        self.previous_codes: Int64s = np.zeros(0, np.int64)

    def find_edges(self, points: FloatTable, box: np.ndarray | None) -> np.ndarray:
        if len(points) != len(point_nodes := self.atom_nodes):
            raise InputError(
                f"There are {len(points):,} atoms, and the first frame has {len(point_nodes):,}."
            )
        if box is not None:
            points, point_nodes = add_periodic_images(
                points, point_nodes, convert_box(box), self.break_cutoff
            )
        pairs = find_close_pairs(points, self.break_cutoff)
        first, second = point_nodes.take(pairs).T
        indices = np.flatnonzero(first != second)
        first, second = first.take(indices), second.take(indices)
        codes = np.minimum(first, second).astype(np.int64) * self.nodes.n + np.maximum(first, second)
        if self.break_cutoff > self.cutoff:
            is_edge = np.isin(codes, self.previous_codes)
            new_pairs = pairs.take(indices[~is_edge], axis=0)
            offsets = points.take(new_pairs[:, 0], axis=0) - points.take(new_pairs[:, 1], axis=0)
            is_edge[~is_edge] = np.einsum("ij,ij->i", offsets, offsets) <= self.cutoff**2
            codes = codes[is_edge]
        self.previous_codes = np.sort(pd.unique(codes))
        return np.column_stack(np.divmod(self.previous_codes, self.nodes.n)).astype(np.int32)


def _get_atom_group(positions: Any) -> Any:
    """Return the atoms of an MDAnalysis object, or None for any other object."""
    if not hasattr(positions, "universe"):
        return None
    if hasattr(positions, "update_selection"):
        raise InputError("An updating selection changes the nodes between frames.", "Pass its .atoms.")
    if not hasattr(positions.universe, "trajectory"):
        raise InputError("The universe has no coordinates.", "Load a trajectory into it.")
    if not len(positions.atoms):
        raise InputError("The selection has no atoms.")
    return positions.atoms


def _validate_points(frame: sources.Frame) -> FloatTable:
    points = sources.convert_numbers(frame.positions, f"Frame {frame.number}")
    if points.shape[1:] != (3,) or not len(points):
        raise InputError(
            f"Frame {frame.number} has the shape {points.shape}.", "Give positions over (frame, atom, 3)."
        )
    if not (is_valid := np.abs(points) < 1e100).all():
        atom = int(is_valid.all(axis=1).argmin())
        raise InputError(f"In frame {frame.number}, atom {atom} has the position {points[atom].tolist()}.")
    return points


def _get_box(frame: sources.Frame, boxes: np.ndarray | None) -> np.ndarray | None:
    if boxes is None:
        return None if frame.box is None else np.asarray(frame.box, float)
    if 1 < len(boxes) <= frame.number:
        raise InputError(f"box has only {len(boxes)} rows.", "Give one for each frame.")
    return np.asarray(boxes[frame.number if len(boxes) > 1 else 0])


def _build_nodes(atoms: Any, atom_count: int, groups: Any, species: Any) -> tuple[Graph, np.ndarray]:
    """Return the graph with no edges, and the node index of each atom."""
    if groups is None:
        groups = 1 if atoms is None else "molecules"
    grouping = groups if isinstance(groups, str) else None
    if grouping is not None:
        if atoms is None:
            raise InputError(f"groups={groups!r} needs a topology.", "Give a label for each atom.")
        groups = topology.get_group_indices(atoms, grouping)
    elif isinstance(groups, numbers.Real):
        if atom_count % (size := validate_integer("groups", groups, minimum=1)):
            raise InputError(f"The {atom_count:,} atoms do not divide into groups of {size:,}.")
        groups = np.arange(atom_count) // size
    if np.shape(groups) != (atom_count,):
        raise InputError(f"groups needs a label for each of {atom_count:,} atoms, not {np.shape(groups)}.")
    atom_nodes, labels = pd.factorize(pd.Series(groups), sort=True)
    if atom_nodes.min() < 0:
        raise InputError(f"groups has no label for atom {atom_nodes.argmin()}.", "Give each atom a label.")
    if grouping is not None and len(labels) == 1:
        reason = f"With groups={grouping!r}, all atoms are in one node, which can have no contacts."
        raise InputError(reason, "Choose smaller nodes with {}.", Argument("groups"))
    if species is None and atoms is not None:
        species = topology.name_species(atoms, atom_nodes, grouping)
    attributes = {} if species is None else {"species": species}
    is_default = labels.tolist() == list(range(len(labels)))
    return Graph(len(labels), (), attributes, labels=None if is_default else labels.tolist()), atom_nodes
