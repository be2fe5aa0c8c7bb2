"""The warm-up policy, without running a chain."""

import pytest

from gibbsgraph.mcmc.warmup import (
    MAX_SWEEPS_BEFORE_STEERING,
    PROBE_DRAWS,
    ProbeSummary,
    WarmupAction,
    WarmupState,
    restart_warmup,
    update_warmup,
)

SEPARATED = ProbeSummary(
    is_mixed=False, has_overlap=False, sweep_steps=1000, remaining_steps=1e12, spent_fraction=0.0
)


def test_mixed_probe_finishes_with_its_own_thinning():
    state = WarmupState(thin=50)
    probe = SEPARATED._replace(is_mixed=True, remaining_steps=0)
    assert update_warmup(state, probe, min_thin=80) == (state, WarmupAction.FINISH)


@pytest.mark.parametrize(("min_thin", "expected"), [(10, 160), (500, 500)])
def test_failed_probe_increases_thinning(min_thin, expected):
    assert update_warmup(WarmupState(100), SEPARATED, min_thin) == (WarmupState(expected), WarmupAction.PROBE)


def test_separated_chains_are_steered_once_probes_are_long():
    state, action, thins = WarmupState(300), WarmupAction.PROBE, []
    while action is WarmupAction.PROBE:
        state, action = update_warmup(state, SEPARATED, min_thin=300)
        thins.append(state.thin)
    assert action is WarmupAction.STEER
    assert thins[-2] <= MAX_SWEEPS_BEFORE_STEERING * SEPARATED.sweep_steps / PROBE_DRAWS < thins[-1]


def test_separated_chains_are_steered_early_on_a_small_budget():
    probe = SEPARATED._replace(spent_fraction=0.2)
    assert update_warmup(WarmupState(10), probe, min_thin=10)[1] is WarmupAction.STEER


def test_overlapping_chains_are_not_steered():
    probe = SEPARATED._replace(has_overlap=True, spent_fraction=0.5)
    assert update_warmup(WarmupState(10**6), probe, min_thin=10)[1] is WarmupAction.PROBE


def test_exhausted_budget_aborts_before_steering():
    probe = SEPARATED._replace(remaining_steps=1e6, spent_fraction=0.9)
    assert update_warmup(WarmupState(10**4), probe, min_thin=10)[1] is WarmupAction.ABORT


def test_restart_shortens_probes_and_delays_steering():
    assert restart_warmup(WarmupState(10**6, 400), min_thin=30) == WarmupState(30, 800)
