"""The likelihood around one θ, by importance sampling of the draws at that θ (Geyer and Thompson, 1992)."""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from gibbsgraph.compiled.arrays import Floats, FloatTable
from gibbsgraph.fitting.graph_groups import GraphGroup, compute_pooled_mean, count_frames
from gibbsgraph.mcmc.diagnostics import Estimate, estimate, get_min_ess
from gibbsgraph.newton import QuadraticApproximation, invert_scaled, maximize_newton

MIN_OBSERVED_INFORMATION = 0.01  # as a fraction of that of complete data


class Solution(NamedTuple):
    """An estimate. `covariance` and `mcse` refer to the reported parameters."""

    theta: Floats
    covariance: FloatTable  # of the exact estimate, from one data set to another
    mcse: Floats
    ess: float  # the smallest effective sample size of any parameter
    efficiency: float  # the effective fraction of the draws after reweighting


class StatisticSample:
    """The statistics of draws at `theta`, by (group, chain, draw, parameter).

    Likelihoods are means per frame. `scale` is the typical change of each statistic in one move.

    Attributes:
        residual: The observed statistics minus their mean, which is the gradient of the log-likelihood.
        covariance: The Fisher information.
    """

    def __init__(
        self, groups: Sequence[GraphGroup], theta: Floats, statistics: np.ndarray, scale: Floats
    ) -> None:
        self.groups, self.theta, self.statistics, self.scale = groups, theta, statistics, scale
        self.family = groups[0].family
        self._shares = np.array([group.weight for group in groups]) / count_frames(groups)
        self.chain_length, self.draw_count = statistics.shape[2], statistics[0, ..., 0].size
        observed = np.array([group.observed for group in groups])
        self._deviations = statistics.reshape(len(groups), self.draw_count, -1) - observed[:, None]
        _, self.residual, self.covariance = self.approximate_likelihood(np.zeros(len(theta)))

    def _compute_weights(self, step: Floats) -> tuple[FloatTable, Floats]:
        """Return the normalised weights of the draws after `step`, and their log mean weight, by group."""
        log_weights = self._deviations @ step
        maxima = log_weights.max(axis=1)
        weights = np.exp(log_weights - maxima[:, None])
        return weights / weights.sum(axis=1, keepdims=True), maxima + np.log(weights.mean(axis=1))

    def _centre_deviations(self, weights: FloatTable) -> tuple[FloatTable, np.ndarray]:
        means = weights[:, None] @ self._deviations
        return means[:, 0], self._deviations - means

    def approximate_likelihood(self, step: Floats) -> QuadraticApproximation:
        """Return the log-likelihood after `step`, relative to that at `theta`."""
        weights, log_means = self._compute_weights(step)
        means, centred = self._centre_deviations(weights)
        information = _sum_outer_products(centred, weights * self._shares[:, None])
        if self._shares.min() < 0:
            complete = _sum_outer_products(centred, weights * np.maximum(self._shares, 0)[:, None])
            information = _clip_information(information, complete + 1e-9 * np.diag(self.scale**2))
        return QuadraticApproximation(-self._shares @ log_means, -self._shares @ means, information)

    @cached_property
    def estimates(self) -> dict[str, Estimate]:
        traces = np.moveaxis(compute_pooled_mean(self.groups, self.statistics), -1, 0)
        return {name: estimate(trace) for name, trace in zip(self.family.names, traces, strict=True)}

    @property
    def min_ess(self) -> float:
        return get_min_ess(self.estimates.values())

    @cached_property
    def _regularized_covariance(self) -> FloatTable:
        """The covariance, with a floor for statistics that change too rarely to be seen."""
        return self.covariance + np.diag(self.scale**2) / self.draw_count / len(self.groups) / 100

    @cached_property
    def precision(self) -> FloatTable:
        return invert_scaled(self._regularized_covariance)

    @property
    def squared_distance(self) -> float:
        """The squared Mahalanobis distance of the data from the mean of the draws."""
        return float(self.residual @ self.precision @ self.residual)

    def compute_step_length(self, step: Floats) -> float:
        """Return how much `step` changes the log weights of the draws, and those of their neighbours."""
        return float(np.sqrt(step @ self.covariance @ step + np.square(step * self.scale).sum()))

    def propose_step(self, radius: float) -> Floats:
        """Return the Newton step, damped until its length is at most `radius`."""
        metric, damping = self.covariance + np.diag(self.scale**2), 0.0
        step = self.precision @ self.residual
        while self.compute_step_length(step) > radius:
            damping = max(1.5 * damping, 1e-3)
            step = invert_scaled(self._regularized_covariance + damping * metric) @ self.residual
        return self.family.limit_step(self.theta, step)

    def solve_score_equations(self) -> Solution:
        """Return the θ at which the reweighted draws match the data. It may raise `UnboundedError`."""
        step, maximum = maximize_newton(self.approximate_likelihood, np.zeros(len(self.theta)), self.scale)
        theta, weights = self.family.apply_step(self.theta, step), self._compute_weights(step)[0]
        jacobian, centred = self.family.compute_jacobian(theta), self._centre_deviations(weights)[1]
        sensitivity = jacobian @ invert_scaled(maximum.information)  # of the parameters to the statistics
        influences = centred @ sensitivity[self.family.free_indices].T
        traces = compute_pooled_mean(self.groups, influences * weights[..., None]) * self.draw_count
        errors = np.array([estimate(trace.reshape(-1, self.chain_length)).mcse for trace in traces.T])
        # The variance of each parameter, given one independent draw from each group.
        variances = np.einsum("g,gd,gdp->p", self._shares**2, weights, influences**2)
        mcse = np.zeros(len(jacobian))
        mcse[self.family.free_indices] = errors
        efficiency = 1 / (self.draw_count * np.square(weights).sum(axis=1).max())
        covariance = sensitivity @ jacobian.T / count_frames(self.groups)
        return Solution(theta, covariance, mcse, min(variances / errors**2), efficiency)


def _clip_information(observed: FloatTable, complete: FloatTable) -> FloatTable:
    """Keep the information positive. With missing pairs it is a difference of two noisy covariances."""
    factor = np.linalg.cholesky(complete)
    fractions, directions = np.linalg.eigh(np.linalg.solve(factor, np.linalg.solve(factor, observed).T))
    directions = factor @ directions
    return directions * np.maximum(fractions, MIN_OBSERVED_INFORMATION) @ directions.T


def _sum_outer_products(rows: np.ndarray, weights: np.ndarray) -> FloatTable:
    rows = rows.reshape(weights.size, -1)
    return rows.T * weights.ravel() @ rows
