"""A bias potential along one collective variable, which flattens the barrier between two phases."""

from __future__ import annotations

import math

import numpy as np

from gibbsgraph.compiled.arrays import Floats
from gibbsgraph.compiled.jit import inline, kernel
from gibbsgraph.compiled.structs import Struct
from gibbsgraph.models.model import Model

CELL_COUNT = 4096  # in the table of a bias along the log weight


class Bias(Struct):
    """The extra log weight: `log_bias`, interpolated linearly, minus a harmonic restraint, plus two slopes.

    The collective variable is the edge count or the log weight. Its grid coordinate is measured in knots, so
    2.5 is midway between knots 2 and 3. The bias is constant beyond the outer knots.
    """

    is_on: bool
    along_edges: bool
    knots: Floats
    log_bias: Floats
    force_constant: float
    restraint_center: float  # the grid coordinate at which the restraint energy is zero
    scale: float  # cells per unit of the collective variable
    coordinates: Floats  # the grid coordinate of each cell
    log_weight_slope: float  # β − 1, for sampling at the inverse temperature β
    edge_slope: float  # added to the log weight of each edge

    def __init__(self, knots: Floats | None = None, along_edges: bool = True) -> None:
        self.is_on, self.along_edges = knots is not None, along_edges
        self.knots = np.zeros(1) if knots is None else knots
        self.log_bias = np.zeros(len(self.knots))
        span = self.knots[-1] - self.knots[0]
        self.scale = CELL_COUNT / span if span and not along_edges else 1.0
        cells = self.knots[0] + np.arange(round(span * self.scale) + 1) / self.scale
        self.coordinates = np.interp(cells, self.knots, np.arange(len(self.knots)))

    @classmethod
    def from_slopes(cls, log_weight_slope: float = 0.0, edge_slope: float = 0.0) -> Bias:
        bias = cls(np.zeros(1))
        bias.log_weight_slope, bias.edge_slope = log_weight_slope, edge_slope
        return bias

    def with_restraint(self, force: float) -> Bias:
        """Return a copy whose restraint can balance `force`, in log weight per unit of the variable."""
        bias = self.with_restraint_center(0.0)
        bias.force_constant = max(0.4, force * np.ptp(self.knots) / len(self.knots) / 50)
        return bias

    def with_log_bias(self, log_bias: Floats) -> Bias:
        bias = Bias(self.knots, self.along_edges)
        bias.log_bias = log_bias.copy()
        return bias

    def with_restraint_center(self, coordinate: float) -> Bias:
        bias = self.with_log_bias(self.log_bias)
        bias.force_constant, bias.restraint_center = self.force_constant, coordinate
        return bias

    @inline
    def compute_grid_coordinate(self, edge_count: int, log_weight: float) -> float:
        # An offset of 0.4937, rather than 0.5, keeps discrete values off the cell boundaries.
        cell = ((edge_count if self.along_edges else log_weight) - self.knots[0]) * self.scale + 0.4937
        return self.coordinates[int(min(max(cell, 0.0), len(self.coordinates) - 1))]

    @kernel
    def compute_log_bias(self, edge_count: int, log_weight: float) -> float:
        linear = self.log_weight_slope * log_weight + self.edge_slope * edge_count
        if len(self.knots) == 1:
            return linear + self.log_bias[0] - self.compute_restraint_energy(0.0)
        coordinate = self.compute_grid_coordinate(edge_count, log_weight)
        below, above = int(coordinate), math.ceil(coordinate)
        interpolated = self.log_bias[below] + (coordinate - below) * (
            self.log_bias[above] - self.log_bias[below]
        )
        return linear + interpolated - self.compute_restraint_energy(coordinate)

    @inline
    def compute_edge_slope(self, edge_count: int, half_width: int) -> float:
        """Return the mean log bias per added edge, within `half_width` of `edge_count`."""
        if not (self.is_on and self.along_edges):
            return 0.0
        return (
            self.compute_log_bias(edge_count + half_width, 0.0)
            - self.compute_log_bias(edge_count - half_width, 0.0)
        ) / (2 * half_width)

    @inline
    def compute_restraint_energy(self, coordinate: float) -> float:
        return self.force_constant / 2 * (coordinate - self.restraint_center) ** 2


def build_edge_knots(model: Model, low: float, high: float) -> Floats:
    """Return edge counts from `low` to `high`, one random-graph standard deviation apart."""
    max_edge_count = max(1, np.minimum(model.degree_bounds, model.n - 1).sum() // 2)
    if max_edge_count <= 200:  # in a small graph, the weights of adjacent edge counts differ greatly
        return np.arange(math.floor(max(low, 0)), min(math.ceil(high), max_edge_count) + 1.0)
    first, last = np.arcsin(np.sqrt(np.clip([low, high], 0, max_edge_count) / max_edge_count))
    angles = np.linspace(first, last, 2 + math.ceil((last - first) * 2 * math.sqrt(max_edge_count)))
    return np.unique(np.rint(max_edge_count * np.sin(angles) ** 2))
