"""The sweep move with a learned proposal, on both of its graphs."""

import math

import numpy as np
import pytest
from scipy import stats

import gibbsgraph as gg
from gibbsgraph import terms as t
from gibbsgraph.mcmc.bias import Bias
from gibbsgraph.mcmc.chain import Chain
from gibbsgraph.mcmc.chain_state import ChainState
from gibbsgraph.mcmc.diagnostics import estimate
from gibbsgraph.mcmc.moves.surge import Surge
from gibbsgraph.mcmc.moves.sweep import Sweep
from gibbsgraph.models.evaluator import LogWeightEvaluator
from gibbsgraph.observables.base.observer import Observer

MARKOV = -0.7 * t.edges() + 0.5 * t.open_two_paths() - 0.3 * t.triangles() + 0.4 * t.isolates()
GENERAL = MARKOV + 0.3 * t.four_lines()


def create_adapted_chain(model):
    """The sweep makes 97% of the steps. The other move reaches graphs that do not fit in its slots."""
    sweep = Sweep()
    chain = Chain(ChainState(model, np.zeros((0, 2)), np.random.SeedSequence(1)), [sweep, Surge()], [97, 3])
    for _ in range(4):
        chain.advance(2000)
        chain.adapt([97, 3])
    return chain, sweep


@pytest.mark.parametrize(
    ("hamiltonian", "max_degree", "bias", "is_deferred"),
    [
        (MARKOV, None, None, True),
        (MARKOV, 2, None, True),
        (MARKOV - 0.9 * t.edges(), None, None, True),
        (MARKOV, [3, 2, 4, 3, 1, 5], None, False),
        (GENERAL, None, None, False),
        (MARKOV, None, [0, 0.1, 0, 0.3, 0.6, 0.4, 1.5, 0.5], False),
    ],
    ids=["markov", "markov with max_degree", "dense markov", "max_degree by node", "general", "bias"],
)
def test_learned_sweep_matches_enumeration(hamiltonian, max_degree, bias, is_deferred):
    model, draws = gg.Model(hamiltonian, 6, max_degree=max_degree), 40_000
    chain, sweep = create_adapted_chain(model)
    if bias:
        chain.state.bias, chain.max_steps_per_draw = Bias(np.arange(8.0)).with_log_bias(np.array(bias)), 10**9
    log_weights = chain.draw(Observer("edges", model.graph), draws, 151).log_weights
    assert sweep.may_defer_graph == is_deferred
    assert chain.accepted_toggle_counts[0] > 10 * chain.accepted_toggle_counts[1]

    exact = gg.exact(model)
    levels, level_of = np.unique(exact.log_weights.round(6) + 0.0, return_inverse=True)
    assert np.isin(log_weights.round(6), levels).all()
    expected = draws * np.bincount(level_of, exact.probabilities)
    observed = np.bincount(np.searchsorted(levels, log_weights.round(6)), minlength=len(levels))
    cell = np.unique(np.where(expected < 10, -1, np.arange(len(levels))), return_inverse=True)[1]
    assert stats.chisquare(np.bincount(cell, observed), np.bincount(cell, expected)).pvalue > 1e-4


@pytest.mark.parametrize(
    ("n", "density", "is_deferred"),
    [(14, 0.35, True), (20, 0.75, False)],
    ids=["degrees beyond a row", "degrees beyond the last class"],
)
def test_sweep_is_exact_at_high_degrees(n, density, is_deferred):
    model = gg.Model.from_ergm("edges", [math.log(density / (1 - density))], n)
    chain, sweep = create_adapted_chain(model)
    sweep._has_low_degrees = is_deferred
    table = chain.draw(Observer("edges + triangle + degree(8:9)", model.graph), 20_000, 200).table
    assert sweep.may_defer_graph == is_deferred
    degree_counts = n * stats.binom.pmf([8, 9], n - 1, density)
    expected = [math.comb(n, 2) * density, math.comb(n, 3) * density**3, *degree_counts]
    for column, expected_mean in zip(table.T, expected, strict=True):
        actual = estimate(column[None])
        assert actual.mean == pytest.approx(expected_mean, abs=4 * actual.mcse)


def test_sweep_follows_a_new_model_and_a_new_graph():
    chain, sweep = create_adapted_chain(gg.Model(MARKOV, 30, reference="krivitsky"))
    chain.advance(10_000)
    model = gg.Model(2 * MARKOV, 30, reference="krivitsky")
    chain.state.evaluator = LogWeightEvaluator(model)
    chain.state.load(np.array([(0, 1), (1, 2), (0, 2)]))
    chain.advance(10_000)
    assert sweep.may_defer_graph
    assert chain.state.log_weight == pytest.approx(LogWeightEvaluator(model).reset(chain.state.g))


def test_extreme_coefficients_use_the_general_graph():
    chain, sweep = create_adapted_chain(gg.Model(-t.edges() + 900 * t.triangles(), 8))
    table = chain.draw(Observer("triangle + edges", gg.Graph(8)), 200, 50).table
    assert not sweep.may_defer_graph
    assert not table[:, 0].any() and table[:, 1].min() > 3
