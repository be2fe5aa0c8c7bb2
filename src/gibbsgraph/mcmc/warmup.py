"""Warm-up: probes of growing length, until the chains of a group agree.

`update_warmup` is the whole policy. It is a pure function of a `WarmupState` and of the last probe.
"""

import math
from enum import Enum, auto
from typing import NamedTuple

from gibbsgraph.mcmc.chain_group import PILOT_CYCLES, ChainGroup, DrawBatch
from gibbsgraph.mcmc.diagnostics import ConvergenceCriteria

PROBE_DRAWS = 100  # per chain
THIN_GROWTH = 1.6  # from one probe to the next
MIXED_CRITERIA = ConvergenceCriteria(rhat=1.15, ess=30)  # enough to estimate the autocorrelation time
OVERLAP_CRITERIA = ConvergenceCriteria(rhat=1.6, ess=0)  # beyond it, the chains hardly overlap
MAX_SWEEPS_BEFORE_STEERING = 400  # in one probe
MAX_BUDGET_BEFORE_STEERING = 0.1  # as a fraction
MIN_REMAINING_PROBES = 4  # the budget must allow this many more for warm-up to continue


class WarmupAction(Enum):
    PROBE = auto()
    STEER = auto()  # the chains stay in different phases
    FINISH = auto()  # the chains agree
    ABORT = auto()  # the budget is nearly used up


class WarmupState(NamedTuple):
    thin: int  # steps between the draws of the next probe
    max_sweeps_before_steering: int = MAX_SWEEPS_BEFORE_STEERING


class ProbeSummary(NamedTuple):
    """What `update_warmup` needs to know of a probe and of the budget after it."""

    is_mixed: bool
    has_overlap: bool
    sweep_steps: int
    remaining_steps: float
    spent_fraction: float


def update_warmup(state: WarmupState, probe: ProbeSummary, min_thin: int) -> tuple[WarmupState, WarmupAction]:
    """Return the next state, and what to do after `probe`."""
    if probe.is_mixed:
        return state, WarmupAction.FINISH
    state = state._replace(thin=max(math.ceil(THIN_GROWTH * state.thin), min_thin))
    probe_steps = PROBE_DRAWS * state.thin
    if probe.remaining_steps < MIN_REMAINING_PROBES * probe_steps:
        return state, WarmupAction.ABORT
    is_overdue = (
        probe_steps > state.max_sweeps_before_steering * probe.sweep_steps
        or probe.spent_fraction > MAX_BUDGET_BEFORE_STEERING
    )
    return state, WarmupAction.STEER if is_overdue and not probe.has_overlap else WarmupAction.PROBE


def restart_warmup(state: WarmupState, min_thin: int) -> WarmupState:
    """Return the state after steering has moved a chain: short probes, and twice as long until the next."""
    return WarmupState(min_thin, 2 * state.max_sweeps_before_steering)


def run_probe(group: ChainGroup, thin: int) -> tuple[DrawBatch, ProbeSummary]:
    """Tune the mixture for as long as a probe takes, and then draw the probe."""
    pilot_lengths = group.mixture.compute_pilot_lengths(max(group.sweep_steps, thin))
    pilot_steps = PILOT_CYCLES * sum(pilot_lengths) * group.needs_pilot
    group.advance(max(0, PROBE_DRAWS * thin - pilot_steps))
    group.tune(PILOT_CYCLES, pilot_lengths)
    probe = group.draw(PROBE_DRAWS, thin, stage="burn-in")
    return probe, ProbeSummary(
        is_mixed=not MIXED_CRITERIA.find_failures(probe.estimates),
        has_overlap=not OVERLAP_CRITERIA.find_failures(probe.estimates),
        sweep_steps=group.sweep_steps,
        remaining_steps=group.get_remaining_steps(),
        spent_fraction=group.spent_fraction,
    )
