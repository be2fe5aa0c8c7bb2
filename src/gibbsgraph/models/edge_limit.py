"""An early refusal of models whose graphs would exceed the limit on edges."""

from collections.abc import Callable

import numpy as np

from gibbsgraph import limits
from gibbsgraph.compiled.random import Random
from gibbsgraph.graphs.adjacency import Adjacency
from gibbsgraph.models.evaluator import LogWeightEvaluator
from gibbsgraph.models.model import Model
from gibbsgraph.terms.base.properties import get_properties

SAMPLED_PAIRS = 2000


def check_expected_edges(model: Model, get_probability: Callable[[float], float] | None = None) -> None:
    """Raise LimitError if a dyad-independent model is expected to exceed `limits.EDGES`.

    Other models are refused only when a graph reaches the limit.

    Args:
        model: The model.
        get_probability: The probability that a pair is an edge, given its log odds. By default it is the
            equilibrium probability.
    """
    space, bounds = model.sample_space, model.degree_bounds
    if model.conserve or min(space.pair_count, bounds.sum(dtype=np.int64) / 2) <= limits.EDGES.maximum:
        return
    terms = [term for term, values in model.theta.items() if values.any()]
    if not all(get_properties(term, model.graph).dyad_independent for term in terms):
        return
    evaluator, g, sampler = LogWeightEvaluator(model), Adjacency(model.n), space.create_pair_sampler()
    random, probabilities = Random(np.random.SeedSequence(0)), np.zeros(SAMPLED_PAIRS)
    for index in range(SAMPLED_PAIRS):
        i, j = sampler.draw_pair(random)
        if i != j:
            log_odds = evaluator.record_toggle(g, i, j, 1.0) + evaluator.compute_nonlinear_delta()
            evaluator.end_transaction(False)
            probability = (get_probability or _compute_logistic)(log_odds)
            probabilities[index] = min(probability, min(bounds[i], bounds[j]) / model.n)
    standard_error = probabilities.std() / np.sqrt(SAMPLED_PAIRS)
    limits.EDGES.check(sampler.draw_count * (probabilities.mean() - 5 * standard_error))


def _compute_logistic(log_odds: float) -> float:
    return float(np.exp(-np.logaddexp(0, -log_odds)))
