"""Pairs of atoms within a cutoff, in open space or in a periodic box of any shape."""

from typing import Any

import numpy as np
from scipy.spatial import KDTree

from gibbsgraph import limits
from gibbsgraph.compiled.arrays import FloatTable
from gibbsgraph.errors import Argument, InputError

BOX_SHAPES = ((), (3,), (6,), (3, 3))
PAIR_COUNT_SAMPLES = 200  # atoms whose neighbours are counted to estimate the size of a search


def convert_box(box: np.ndarray) -> FloatTable:
    """Return the three lattice vectors, as rows, of a box that has one of `BOX_SHAPES`."""
    with np.errstate(invalid="ignore", divide="ignore"):
        if box.shape == (3, 3):
            vectors = box
        elif box.shape == (6,):
            cos_alpha, cos_beta, cos_gamma = np.cos(np.radians(box[3:]))
            sin_gamma = np.sin(np.radians(box[5]))
            y = (cos_alpha - cos_beta * cos_gamma) / sin_gamma
            directions = [
                [1, 0, 0],
                [cos_gamma, sin_gamma, 0],
                [cos_beta, y, np.sqrt(1 - cos_beta**2 - y**2)],
            ]
            vectors = box[:3, None] * np.array(directions)
        else:
            vectors = box * np.eye(3)
    has_positive_lengths = box.shape == (3, 3) or (box > 0).all()
    if not (has_positive_lengths and np.isfinite(vectors).all() and np.linalg.matrix_rank(vectors) == 3):
        raise InputError(
            f"The box {box.tolist()} has no volume.",
            "Give positive lengths and angles in degrees, or pass {} for open space.",
            Argument("box", False),
        )
    return vectors


def add_periodic_images(
    points: FloatTable, nodes: np.ndarray, vectors: FloatTable, cutoff: float
) -> tuple[FloatTable, np.ndarray]:
    """Wrap `points` into the box, and append images of those within `cutoff` of one face on each axis.

    Every periodic pair then appears as a plain pair. SciPy's own periodic search is slower, and supports
    only rectangular boxes.

    Returns:
        The points, and the node of each.
    """
    inverse = np.linalg.inv(vectors)
    heights = 1 / np.linalg.norm(inverse, axis=0)
    if 2 * cutoff > heights.min() * (1 + 1e-6):
        raise InputError(
            f"The cutoff {cutoff:g} is more than half of the box's smallest height, {heights.min():.4g}.",
            "Give both in the same unit, or pass {} for open space.",
            Argument("box", False),
        )
    fractions = points @ inverse
    fractions, points = fractions - (cells := np.floor(fractions)), points - cells @ vectors
    for axis in range(3):
        indices = np.flatnonzero(fractions[:, axis] <= cutoff / heights[axis] + 1e-9)
        fractions = np.concatenate([fractions, fractions[indices]])
        points = np.concatenate([points, points[indices] + vectors[axis]])
        nodes = np.concatenate([nodes, nodes[indices]])
    return points, nodes


def find_close_pairs(points: FloatTable, cutoff: float) -> Any:
    """Return the pairs of indices of `points` that are at most `cutoff` apart."""
    tree = KDTree(points, balanced_tree=False)
    samples = points[:: max(1, len(points) // PAIR_COUNT_SAMPLES)]
    neighbour_counts = tree.query_ball_point(samples, cutoff, return_length=True) - 1
    limits.ATOM_PAIRS.check(neighbour_counts.mean() * len(points) / 2)
    return tree.query_pairs(cutoff, output_type="ndarray")
