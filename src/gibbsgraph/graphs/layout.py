"""Positions for the nodes of a graph, with its components packed side by side.

networkx's layouts overlap components, and take seconds for a few hundred of them.
"""

from typing import Any

import numpy as np
from scipy.sparse import csgraph
from scipy.spatial.distance import cdist

from gibbsgraph import limits
from gibbsgraph.compiled.arrays import FloatTable
from gibbsgraph.graphs.graph import Graph

GAP = 0.9  # between components, in edge lengths
MIN_SPACING = {2: 0.8, 3: 1.1}  # by dimension: the side of the square or cube that a node has on average
MAX_STRESS_NODES = 1000  # larger components keep their pivot MDS layout
PIVOT_COUNT = 40


def compute_layout(graph: Graph, dimensions: int = 2) -> FloatTable:
    """Return 2-D or 3-D positions, in units of about one edge. Components fill rows, the tallest first."""
    limits.DRAWN_NODES.check(graph.n)
    matrix = graph.to_scipy()
    matrix = matrix.maximum(matrix.T).tocsr()
    _, component = csgraph.connected_components(matrix, directed=False)
    order = np.argsort(component, kind="stable")
    members = np.split(order, np.cumsum(np.bincount(component))[:-1])
    shapes = [_compute_component_layout(matrix, nodes, dimensions) for nodes in members]
    corners = _pack_boxes(np.array([shape.max(axis=0) + GAP for shape in shapes]))
    positions = np.zeros((graph.n, dimensions))
    for nodes, shape, corner in zip(members, shapes, corners, strict=True):
        positions[nodes] = shape + corner
    return positions * (1, -1, 1)[:dimensions]


def _pack_boxes(sizes: FloatTable) -> FloatTable:
    """Return the corner of each box. Boxes fill rows along x, and in 3-D the rows fill layers along y."""
    dimensions = sizes.shape[1]
    width = max(sizes[:, 0].max(), 1.1 * sizes.prod(axis=1).sum() ** (1 / dimensions))
    corners, corner, extent = np.zeros_like(sizes), np.zeros(dimensions), np.zeros(dimensions)
    for index in np.lexsort(-sizes.round(6).T):
        for axis in range(dimensions - 1):
            if corner[axis] and corner[axis] + sizes[index, axis] > width:
                corner[: axis + 1] = extent[: axis + 1] = 0
                corner[axis + 1] = extent[axis + 1]
        corners[index], extent = corner, np.maximum(extent, corner + sizes[index])
        corner[0] += sizes[index, 0]
    return corners


def _compute_component_layout(matrix: Any, nodes: np.ndarray, dimensions: int) -> FloatTable:
    """Lay out one component by pivot MDS and stress majorisation, with its corner at the origin."""
    size = len(nodes)
    if size <= 2:
        return np.outer(np.arange(size), np.eye(dimensions)[0])
    block = matrix[nodes][:, nodes]
    if dimensions == 2 and block.nnz >= 0.8 * size * (size - 1):  # nearly a clique
        angles = 2 * np.pi * np.arange(size) / size
        points = 0.35 * np.sqrt(size) * np.column_stack([np.cos(angles), np.sin(angles)])
        return points - points.min(axis=0)
    pivots = np.arange(size) if size <= MAX_STRESS_NODES else np.linspace(0, size - 1, PIVOT_COUNT, dtype=int)
    distances = csgraph.shortest_path(block, unweighted=True, indices=pivots)
    squares = distances[:: -(-len(pivots) // PIVOT_COUNT)] ** 2
    centred = squares - squares.mean(axis=0) - squares.mean(axis=1, keepdims=True) + squares.mean()
    _, singular_values, directions = np.linalg.svd(centred, full_matrices=False)
    points = directions[:dimensions].T * np.sqrt(singular_values[:dimensions])
    points *= distances.max() / np.ptp(points[:, 0])
    points += np.random.default_rng(0).normal(0, 0.05, points.shape)  # separates coincident nodes
    if size <= MAX_STRESS_NODES:
        points = _minimise_stress(points, distances)
    density = size / np.prod(np.ptp(points, axis=0) + 1)
    points *= max(1.0, MIN_SPACING[dimensions] * density ** (1 / dimensions))
    return points - points.min(axis=0)


def _minimise_stress(points: FloatTable, distances: FloatTable) -> FloatTable:
    np.fill_diagonal(distances, np.inf)
    weights = distances**-2.0
    totals = weights.sum(axis=1, keepdims=True)
    for _ in range(40):
        ratios = 1 / (distances * (cdist(points, points) + 1e-9))
        repulsion = ratios.sum(axis=1, keepdims=True) * points - ratios @ points
        points = (points + (weights @ points + repulsion) / totals) / 2
    return points
