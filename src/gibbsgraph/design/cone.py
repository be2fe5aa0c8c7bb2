"""Polyhedral cones of the form M θ < 0."""

import numpy as np
import pandas as pd

from gibbsgraph import limits
from gibbsgraph.compiled.arrays import Floats, FloatTable

DECIMALS = 9  # rows equal to this many decimals are one inequality, and a smaller product is zero


def get_unique_rows(rows: FloatTable) -> FloatTable:
    if not rows.size:
        return rows[:1]
    return pd.DataFrame(rows.round(DECIMALS) + 0.0).drop_duplicates().to_numpy()


def find_faces(rows: FloatTable) -> np.ndarray:
    """Return a mask of the `rows` of M that are not non-negative combinations of the others."""
    from scipy.optimize import nnls

    limits.CONE_ROWS.check(len(rows))
    is_face = np.ones(len(rows), bool)
    for index in np.argsort(-np.abs(rows).sum(axis=1), kind="stable"):
        is_face[index] = False
        is_implied = is_face.any() and rows[index].any() and nnls(rows[is_face].T, rows[index])[1] < 1e-7
        is_face[index] = not is_implied
    return is_face


def find_shortest_step(rows: FloatTable, bounds: Floats) -> Floats | None:
    """Return the shortest x with `rows` @ x ≤ `bounds`, or None if there is none.

    This is Lawson and Hanson's reduction of least distance programming to non-negative least squares.
    """
    from scipy.optimize import nnls

    limits.CONE_ROWS.check(len(rows))
    scale = max(np.abs(bounds).max(), 1.0)
    matrix, target = -np.vstack([rows.T, bounds / scale]), np.eye(rows.shape[1] + 1)[-1]
    residual = matrix @ nnls(matrix, target)[0] - target
    return None if np.linalg.norm(residual) < 1e-6 else -scale * residual[:-1] / residual[-1]


def compute_rays(faces: FloatTable) -> FloatTable:
    """Return unit vectors that generate the cone, or none if it is empty."""
    from scipy.linalg import null_space, orth
    from scipy.optimize import linprog
    from scipy.spatial import ConvexHull

    if not faces.shape[1]:
        return faces[:0]
    if len(faces) and not linprog(0 * faces[0], faces, -np.ones(len(faces)), bounds=(None, None)).success:
        return faces[:0]
    basis, null_directions = orth(faces.T), null_space(faces).T
    limits.CONE_DIMENSIONS.check(basis.shape[1])
    points = faces @ basis / np.linalg.norm(faces, axis=1, keepdims=True)
    if basis.shape[1] < 2:
        normals = -points
    else:  # each ray is normal to a facet of the hull that contains the origin
        facets = ConvexHull(np.vstack([0 * points[0], points])).equations
        normals = facets[np.abs(facets[:, -1]) < 1e-9, :-1]
    return get_unique_rows(np.vstack([normals @ basis.T, null_directions, -null_directions]))
