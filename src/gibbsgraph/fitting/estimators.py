"""The three estimators: exact likelihood, pseudolikelihood and Monte Carlo likelihood."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import compress
from typing import Any, NamedTuple

import numpy as np

from gibbsgraph.compiled.arrays import Floats, FloatTable
from gibbsgraph.compiled.random import Seed, derive_seed
from gibbsgraph.errors import InputError
from gibbsgraph.fitting.chains import PooledChains
from gibbsgraph.fitting.existence import DROP_OR_FIX, format_combination
from gibbsgraph.fitting.family import MAX_DECAY
from gibbsgraph.fitting.graph_groups import (
    GraphGroup,
    add_conditional_groups,
    compute_pooled_mean,
    count_frames,
)
from gibbsgraph.fitting.likelihood import LogLikelihood, PathSettings, estimate_log_likelihood
from gibbsgraph.fitting.monte_carlo import EstimationError, MonteCarloMLE, describe_decay_limit
from gibbsgraph.fitting.pseudolikelihood import Pseudolikelihood
from gibbsgraph.newton import QuadraticApproximation, UnboundedError, invert_scaled

LIKELIHOOD_ERROR = 7.0  # the target Monte Carlo error of the log-likelihood, in units of `precision`
LIKELIHOOD_WORK = 1.0  # its largest cost, relative to that of the estimate
MAX_DECAY_ITERATIONS = 60
DECAY_TOLERANCE = 1e-5


class SamplingSettings(NamedTuple):
    seed: Seed
    precision: float
    effort: float
    workers: int | None
    bar: Any


@dataclass
class Estimate:
    """The output of an estimator. `covariance` and `mcse` refer to the reported parameters."""

    groups: Sequence[GraphGroup]  # linearised at `theta`, or at the θ of `draws`
    theta: Floats
    covariance: FloatTable
    mcse: Floats
    expected: FloatTable | None = None  # the mean statistics of each group under the model
    log_likelihood: LogLikelihood = field(default_factory=LogLikelihood)
    problem: str = ""  # why the estimate is refused
    remark: str = ""  # why it has no covariance
    path: Sequence[Floats] = ()
    draws: np.ndarray | None = None  # pooled statistics by (chain, draw, parameter)


def estimate_exactly(pseudo: Pseudolikelihood) -> Estimate:
    """Return the maximum-likelihood estimate for independent pairs."""
    theta, maximum = _maximize_or_refuse(pseudo, "")
    jacobian, groups = pseudo.family.compute_jacobian(theta), pseudo.groups
    covariance = jacobian @ invert_scaled(maximum.information) @ jacobian.T
    expected = np.array([group.observed for group in groups])
    if len(groups) > 1:
        expected -= pseudo.compute_group_scores(theta) / [[group.weight] for group in groups]
    return Estimate(
        groups, theta, covariance, np.zeros(len(jacobian)), expected, LogLikelihood(maximum.value, 0.0)
    )


def estimate_by_pseudolikelihood(pseudo: Pseudolikelihood) -> Estimate:
    """Return the maximum pseudolikelihood estimate, with the covariance of a logistic regression.

    Decays are estimated by Gauss–Newton iteration, with new change statistics at each step.
    """
    advice, family = " Or use method='mle', which looks further.", pseudo.family
    theta = family.origin
    if not family.is_curved:
        theta, maximum = _maximize_or_refuse(pseudo, advice)
    else:
        theta = theta + pseudo.maximize_penalized(~family.is_decay)
        for _ in range(MAX_DECAY_ITERATIONS):
            coefficients = np.where(family.is_decay, 0.0, theta)
            optimum, maximum = _maximize_or_refuse(pseudo, advice, coefficients)
            previous, theta = (
                theta,
                family.apply_step(theta, family.limit_step(theta, optimum - coefficients)),
            )
            for k in np.flatnonzero(family.is_decay & (theta == previous) & np.isin(theta, [0, MAX_DECAY])):
                raise InputError(describe_decay_limit(family.names[k], theta[k]))
            if np.abs(theta - previous)[family.is_decay].max() < DECAY_TOLERANCE:
                break
            pseudo = Pseudolikelihood(
                [group.linearize_at(theta) for group in pseudo.groups], pseudo.seed, bar=pseudo.bar
            )
        else:
            raise InputError("The decays did not converge. Fix them with fixed=TRUE, or use method='mle'.")
    # Where a quantity is conserved, the curvature reflects only the number of moves that were tried.
    error = math.nan if family.base.conserve else 0.0
    jacobian = family.compute_jacobian(theta)
    covariance = jacobian @ invert_scaled(maximum.information) @ jacobian.T + error
    return Estimate(pseudo.groups, theta, covariance, np.full(len(jacobian), error))


def _maximize_or_refuse(
    pseudo: Pseudolikelihood, advice: str, start: Floats | None = None
) -> tuple[Floats, QuadraticApproximation]:
    try:
        return pseudo.find_maximum(start)
    except UnboundedError as error:
        combination = format_combination(error.direction, pseudo.family.names, pseudo.scale)
        raise InputError(
            f"{combination} is at its limit among the graphs one move away, so no finite estimate exists. "
            f"{DROP_OR_FIX}{advice}"
        ) from None


def estimate_by_monte_carlo(
    pseudo: Pseudolikelihood,
    groups: Sequence[GraphGroup],
    start: Floats | None,
    with_likelihood: bool,
    settings: SamplingSettings,
) -> Estimate:
    """Return the Monte Carlo maximum-likelihood estimate, or the last θ with a `problem`.

    Args:
        pseudo: Gives the starting point and the scale of the statistics.
        groups: The data. Their base models may differ from those of `pseudo`.
        start: The first θ to try, in place of the maximum pseudolikelihood estimate.
        with_likelihood: Whether to estimate the log-likelihood too.
        settings: The precision and the resources.
    """
    family, (seed, precision, effort, workers, bar) = pseudo.family, settings
    safe = family.origin + pseudo.maximize_penalized(family.is_dyadic)
    guess = family.origin + pseudo.maximize_penalized(~family.is_decay) if start is None else start
    information = pseudo.approximate_likelihood(
        np.where(family.is_decay, 0.0, guess)
    ).information / count_frames(groups)
    complete_groups, groups = groups, add_conditional_groups(groups)
    chains = PooledChains(groups, guess, seed, workers, bar, effort)
    estimator, size = MonteCarloMLE(chains, pseudo.scale, precision, effort), len(family.all_names)
    try:
        solution = estimator.run(safe, guess, information)
        result = Estimate(complete_groups, solution.theta, solution.covariance, solution.mcse)
    except EstimationError as error:
        theta = estimator.sample.theta if estimator.sample else estimator.path[-1]
        result = Estimate(
            complete_groups,
            theta,
            np.full((size, size), math.nan),
            np.full(size, math.nan),
            problem=str(error),
        )
    result.path = estimator.path
    if sample := estimator.sample:
        is_complete = [not group.is_conditional for group in groups]
        result.groups = list(compress(sample.groups, is_complete))
        result.expected = sample.statistics[is_complete].mean(axis=(1, 2))
        # With missing pairs, the draws are shifted by what those pairs add to the observed statistics.
        shift = sum(group.observed for group in sample.groups if group.is_conditional) / count_frames(groups)
        result.draws = compute_pooled_mean(groups, sample.statistics) + shift
    if with_likelihood and not result.problem:
        path_settings = PathSettings(
            estimator.autocorrelation_time,
            LIKELIHOOD_ERROR * precision,
            LIKELIHOOD_WORK * chains.completed_sweeps,
            derive_seed(seed, "likelihood"),
            workers,
            bar,
            [chain_group.mixture for chain_group in chains.chain_groups],
        )
        result.log_likelihood = estimate_log_likelihood(groups, result.theta, path_settings)
    return result
