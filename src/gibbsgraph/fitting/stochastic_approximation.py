"""Stochastic approximation: θ is adjusted every few sweeps, so that the chains keep the observed statistics.

In a large graph the statistics fluctuate little, so a Newton step from a poor θ is short and a run that
leaves the data is slow. Here the chains never leave the data, and θ converges as their structure relaxes.
The idea is that of equilibrium expectation (Byshkin, Stivala, Mira, Robins and Lomi, 2018).
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from gibbsgraph.compiled.arrays import Floats, FloatTable
from gibbsgraph.fitting.chains import CHAINS, PooledChains
from gibbsgraph.fitting.graph_groups import compute_pooled_mean, count_frames
from gibbsgraph.newton import invert_scaled

DRIFT_GAIN = 0.5  # the fraction of the last change of the statistics that the next iteration cancels
DEVIATION_GAIN = 0.3  # and of their deviation from the data
RESPONSE_DECAY = 0.9  # per iteration, of the weight of earlier increments in the response matrix
WINDOW = 8  # the fewest iterations over which θ is averaged
MAX_ITERATIONS = 200
DOUBLING_ITERATIONS = 2, 5, 32, 64  # at which the sweeps per iteration double, as each costs two recounts
MAX_CHANGE = 0.25  # in the log odds of a typical move, per iteration


class Approximation(NamedTuple):
    theta: Floats
    drift: Floats | None = None  # the change over the last half of the iterations, if θ has a steady trend


def approximate_root(
    chains: PooledChains,
    theta: Floats,
    information: FloatTable,
    scale: Floats,
    max_sweeps: float,
    report: Callable[[Floats, float], None],
) -> Approximation:
    """Return the θ under which chains that have the observed statistics stay there.

    Args:
        chains: Chains at the data.
        theta: The starting parameters.
        information: The pseudolikelihood's information per frame.
        scale: The typical change of each statistic in one move.
        max_sweeps: The budget of each chain.
        report: Receives each θ, and the distance of the chains from the data in standard deviations.

    Raises:
        ChainDivergenceError: If a chain leaves the data all the same.
    """
    family = chains.groups[0].family
    history: list[Floats] = []
    response, deviations = _ResponseEstimate(chains, information, scale), 0.0
    while True:
        if len(history) in DOUBLING_ITERATIONS:
            chains.spacing *= 2
            chains.tune(0)
        chains.set_parameters(theta)
        previous, observed = deviations, np.array([group.observed for group in chains.groups])
        deviations = chains.draw(1)[:, :, 0] - observed[:, None]
        inverse = invert_scaled(matrix := response.update(deviations - previous))
        deviation = compute_pooled_mean(chains.groups, deviations).mean(axis=0)
        increment = compute_pooled_mean(chains.groups, deviations - previous).mean(axis=0)
        step = -inverse @ (DRIFT_GAIN * increment + DEVIATION_GAIN * deviation)
        step /= max(1.0, np.abs(step * scale).max() / MAX_CHANGE)
        history.append(theta)
        report(theta, distance := math.sqrt(deviation @ inverse @ deviation))
        theta = family.apply_step(theta, family.limit_step(theta, step))

        is_last = len(history) >= MAX_ITERATIONS or chains.completed_sweeps >= max_sweeps
        if len(history) >= 2 * WINDOW and (is_last or len(history) % (WINDOW // 2) == 0):
            length = max(WINDOW, len(history) // 4)
            latest, earlier, earliest = (
                np.mean(history[::-1][k * length :][:length] or history[:1], axis=0) for k in range(3)
            )
            # A change of a decay acts through its term's coefficient.
            factors = np.where(family.is_decay, np.roll(latest, 1), 1.0)
            change, earlier_change = factors * (latest - earlier), factors * (earlier - earliest)
            is_stationary = change @ matrix @ change < len(theta) / 2
            if is_stationary and distance**2 < 4 * len(theta):
                return Approximation(latest)
            if is_last:
                has_trend = not is_stationary and change @ matrix @ earlier_change > len(theta) / 2
                return Approximation(latest, latest - earliest if has_trend else None)


class _ResponseEstimate:
    """The change of the statistics in one iteration, per unit change of θ.

    By the fluctuation–dissipation theorem, it is half the covariance of their increments, which the
    differences between chains give. The first guess is the pseudolikelihood's information.
    """

    def __init__(self, chains: PooledChains, information: FloatTable, scale: Floats) -> None:
        self.shares = np.abs([group.weight for group in chains.groups]) / count_frames(chains.groups)
        self.products, self.degrees_of_freedom = len(scale) * information, float(len(scale))
        self.floor, self.decay = np.diag(scale**2), RESPONSE_DECAY ** min(1, 5 / len(scale))

    def update(self, increments: np.ndarray) -> FloatTable:
        """Include increments by (group, chain, parameter), and return the estimate."""
        noise = increments - increments.mean(axis=1, keepdims=True)
        self.products = self.decay * self.products + np.einsum("g,gcp,gcq->pq", self.shares, noise, noise) / 2
        self.degrees_of_freedom = self.decay * self.degrees_of_freedom + CHAINS - 1
        return self.products / self.degrees_of_freedom + self.floor
