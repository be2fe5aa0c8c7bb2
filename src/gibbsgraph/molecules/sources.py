"""Frames of coordinates, read one at a time from an array, an iterable or an MDAnalysis trajectory."""

import itertools
import warnings
from collections.abc import Generator, Iterable, Sized
from typing import Any, NamedTuple

import numpy as np

from gibbsgraph.errors import InputError
from gibbsgraph.molecules.neighbours import BOX_SHAPES


class Frame(NamedTuple):
    number: int  # the index in the whole trajectory
    time: float
    positions: Any
    box: Any  # None for open space


def count_frames(source: Any, selection: slice) -> int | None:
    """Return the number of frames that `selection` takes from `source`, if its length is known."""
    return len(range(len(source))[selection]) if isinstance(source, Sized) else None


def iterate_trajectory(atoms: Any, selection: slice) -> Generator[Frame, None, None]:
    """Yield the frames of an AtomGroup, and then return its trajectory to the current frame."""
    trajectory = atoms.universe.trajectory
    current_index = trajectory.frame
    try:
        for step in trajectory[selection]:
            with warnings.catch_warnings():
                warnings.filterwarnings("ignore", "Reader has no dt")  # the times are then frame indices
                time = float(trajectory.time)
            yield Frame(step.frame, time, atoms.positions, step.dimensions)
    finally:
        trajectory[current_index]


def iterate_arrays(positions: Any, selection: slice) -> Generator[Frame, None, None]:
    """Yield the frames of an array or of an iterable of arrays. The time of a frame is its index."""
    if isinstance(positions, str | bytes) or not isinstance(positions, Iterable):
        raise InputError(
            f"positions must be coordinates or an AtomGroup, not {type(positions).__name__}.",
            "For files, pass MDAnalysis.Universe(topology, trajectory).",
        )
    bounds = selection.start, selection.stop, selection.step
    for index, frame in itertools.islice(enumerate(positions), *bounds):
        yield Frame(index, float(index), frame, None)


def validate_boxes(box: Any, frame_count: int | None) -> np.ndarray:
    """Return `box` as an array with one row, or with one row for each of `frame_count` frames."""
    boxes = convert_numbers(box, "box")
    if boxes.shape == (3, 3) and frame_count == 3 and (boxes > 0).all():
        raise InputError(
            "With three frames, a 3 × 3 box could be lattice vectors or the lengths in each frame.",
            "Give each frame's box as three lengths and three angles.",
        )
    if boxes.shape in BOX_SHAPES and box is not True:
        return boxes[None]
    if boxes.shape[1:] in BOX_SHAPES[1:] and frame_count in (None, len(boxes)):
        return boxes
    raise InputError(
        f"box has the shape {boxes.shape}.",
        "Give one length, three lengths, three lengths and three angles, or 3 × 3 lattice vectors. For a box "
        "that changes, give one of the last three for each frame.",
    )


def convert_numbers(values: Any, name: str) -> np.ndarray:
    try:
        return np.asarray(values, float)
    except (TypeError, ValueError):
        raise InputError(f"{name} must be a rectangular array of numbers.") from None
