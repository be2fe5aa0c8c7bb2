"""A phase: the graphs that a chain stays among, with bounds on their total weight."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from gibbsgraph.compiled.arrays import Floats
from gibbsgraph.graphs.graph import Graph

MAX_SEPARATION = 4.0  # standard deviations between the means of two chains in one phase
NEGLIGIBLE_LOG_WEIGHT = 7.0  # below the heaviest phase
EXCITATION_FRACTION = 0.02
DRIFT_FACTOR = 3.0  # a chain that is still rising may go this many times as far again


@dataclass(eq=False)
class Phase:
    """`means` and `sds` are those of the log weight, the edge count and further monitored quantities."""

    graphs: list[Graph]  # draws, one for each chain that came to rest in the phase
    means: Floats
    sds: Floats
    drift: float  # the rise of the log weight over the last draws, beyond its noise
    is_seeded: bool  # whether a chain was started in it, rather than from disorder
    lower: float = -math.inf  # bounds on ln Z
    upper: float = math.inf
    estimate: float = math.nan
    estimate_width: float = math.inf  # of the bracket that `estimate` is the middle of
    ground_state_certificate: int | None = None  # if cooling has shown that there is one ground state

    @property
    def mean_log_weight(self) -> float:
        return float(self.means[0])

    @property
    def mean_edges(self) -> float:
        return float(self.means[1])

    @property
    def log_z(self) -> float:
        """The best estimate of ln Z."""
        estimate = self.lower if math.isnan(self.estimate) else self.estimate
        return max(min(estimate, self.upper), self.lower)

    def overlaps_with(self, other: Phase) -> bool:
        tolerances = MAX_SEPARATION * np.hypot(self.sds, other.sds) + 1e-7 * (1 + np.abs(self.means))
        return bool((np.abs(self.means - other.means) <= tolerances).all())

    def has_excitation(self, other: Phase) -> bool:
        """Return True if `other` is only slightly lighter, like this phase with a few slow excitations."""
        is_close = np.abs(self.means - other.means)[:2] <= EXCITATION_FRACTION * np.abs(self.means[:2])
        return other.mean_log_weight < self.mean_log_weight and bool(is_close.all())

    def is_negligible(self, best_lower: float) -> bool:
        return self.upper + DRIFT_FACTOR * self.drift < best_lower - NEGLIGIBLE_LOG_WEIGHT
