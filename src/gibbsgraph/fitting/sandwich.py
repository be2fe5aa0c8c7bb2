"""The sandwich covariance of a maximum pseudolikelihood estimate (Schmid and Hunter, 2023).

It is H⁻¹ V H⁻¹, where H is the mean information and V the variance of the score, over graphs drawn from the
fitted model. A logistic regression takes V = H, which holds only for independent pairs.
"""

import math
from dataclasses import replace

import numpy as np

from gibbsgraph.compiled.arrays import Floats
from gibbsgraph.compiled.random import derive_seed
from gibbsgraph.fitting.chains import CHAINS, ChainDivergenceError, PooledChains
from gibbsgraph.fitting.change_statistics import ChangeCollector
from gibbsgraph.fitting.degeneracy import describe_divergence
from gibbsgraph.fitting.estimators import Estimate, SamplingSettings
from gibbsgraph.fitting.graph_groups import remove_pairs
from gibbsgraph.fitting.importance_sampling import StatisticSample
from gibbsgraph.fitting.pseudolikelihood import approximate_blocks
from gibbsgraph.graphs.graph import Graph
from gibbsgraph.newton import invert_scaled

GRAPH_COUNT = 200  # over all groups. The standard errors then have a relative error of about 5%
PILOT_DRAWS = 25  # per chain
PAIRS_PER_EDGE = 5  # sampled from a large graph, of each kind
MAX_PILOT_STEPS = 2e7  # per chain, at an effort of 1


def add_sandwich_covariance(estimate: Estimate, settings: SamplingSettings) -> Estimate:
    """Return `estimate` with the sandwich covariance, or with NaN and a `remark` if the model is unusable."""
    theta, groups = estimate.theta, estimate.groups
    seed, family = derive_seed(settings.seed, "sandwich"), groups[0].family
    chains = PooledChains(groups, theta, seed, settings.workers, settings.bar, settings.effort)
    chains.stage = "errors"
    unknown = replace(estimate, covariance=np.full_like(estimate.covariance, math.nan))
    try:
        if (sample := equilibrate_chains(chains, theta, settings.effort)) is None:
            return replace(
                unknown, remark="There are no errors: the fitted model mixes too slowly. Raise effort."
            )
        graphs: list[list[Graph]] = [[] for _ in groups]
        for _ in range(math.ceil(GRAPH_COUNT / CHAINS / len(groups))):
            chains.draw(1)
            for drawn, chain_group in zip(graphs, chains.chain_groups, strict=True):
                drawn += chain_group.get_graphs()
    except ChainDivergenceError as error:
        advice = describe_divergence(error.group, theta, error.statistics)
        return replace(unknown, remark=f"There are no errors: the fitted model is degenerate. {advice}")
    step = np.where(family.is_decay, 0.0, theta)
    information, variance = np.zeros((2, len(theta), len(theta)))
    for index, (group, drawn) in enumerate(zip(groups, graphs, strict=True)):
        sample_size = None if family.base.conserve else PAIRS_PER_EDGE * chains.sweep_steps[index]
        collector = ChangeCollector(group.restrict_to_observed_pairs(), derive_seed(seed, index), sample_size)
        for graph in drawn:
            _, score, curvature = approximate_blocks(
                collector.iterate_blocks([remove_pairs(graph, group.missing)]), step
            )
            information += group.weight / len(drawn) * curvature
            variance += group.weight / len(drawn) * np.outer(score, score)
    sensitivity = family.compute_jacobian(theta) @ invert_scaled(information)
    covariance = sensitivity @ variance @ sensitivity.T
    expected = sample.statistics.mean(axis=(1, 2))
    return replace(estimate, covariance=covariance, mcse=np.zeros(len(covariance)), expected=expected)


def equilibrate_chains(chains: PooledChains, theta: Floats, effort: float) -> StatisticSample | None:
    """Double the spacing until draws are nearly independent. Return the last run, or None at the budget."""
    scale = np.ones(len(theta))
    while chains.spacing * PILOT_DRAWS * max(chains.sweep_steps) <= max(
        effort * MAX_PILOT_STEPS, 2 * PILOT_DRAWS * max(chains.sweep_steps)
    ):
        sample = StatisticSample(chains.groups, theta, chains.draw(PILOT_DRAWS), scale)
        chains.tune(0)
        if sample.min_ess >= sample.draw_count / 2:
            return sample
        chains.spacing *= 2
    return None
