"""ln Z as a sum over phases, each measured without leaving it, or by parallel tempering of a small model."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import xarray as xr
from scipy.special import log_expit

from gibbsgraph.compiled.random import derive_seed
from gibbsgraph.equilibrium.phases.anchors import Bracket, bracket_random_graphs, build_dilution
from gibbsgraph.equilibrium.phases.finder import PhaseFinder
from gibbsgraph.equilibrium.phases.phase import Phase
from gibbsgraph.equilibrium.record_layout import RecordLayout
from gibbsgraph.equilibrium.steered_free_energy import (
    CHAINS,
    CYCLES,
    TARGET_DISSIPATED_WORK,
    describe_dissipation,
)
from gibbsgraph.equilibrium.tempering import TemperedSampler, is_tempering_indicated
from gibbsgraph.mcmc.annealing import run_annealing
from gibbsgraph.mcmc.chain_group import ChainGroup
from gibbsgraph.mcmc.mixture import Mixture
from gibbsgraph.mcmc.replica_ladder import ReplicaLadder
from gibbsgraph.observables.base.observer import Observer
from gibbsgraph.parallel import run_tasks

RECORDS, MAX_PHASES = 120, 6  # in each cycle; any number of phases up to the limit divides them
MIN_CYCLE_SWEEPS = 20
MIN_DISSIPATED_WORK = 0.05  # that is stored: a frozen phase has excitations too rare to be seen
DILUTION_SWEEPS = 300


class _Measurement(NamedTuple):
    """Of one phase, by cycle."""

    brackets: np.ndarray
    table: np.ndarray
    log_weights: np.ndarray


def measure_phases(
    finder: PhaseFinder,
    layout: RecordLayout,
    seed: np.random.SeedSequence,
    workers: int | None,
    bar: Any,
    effort: float,
) -> tuple[xr.Dataset | None, str]:
    """Return the records of one temperature, or None and the reason."""
    model, phases = finder.model, finder.get_phase_set().relevant
    observer = Observer(layout.observe, model.graph)
    if is_tempering_indicated(model, finder.get_phase_set()):
        tempered = measure_by_tempering(finder, layout, seed, workers, effort)
        if tempered is not None:
            return tempered, ""
    finder.group.grant_full_budget()
    for phase in phases:
        finder.cool_phase(phase, 8 * MIN_CYCLE_SWEEPS)
    certificates = [phase.ground_state_certificate for phase in phases]
    if len(phases) > MAX_PHASES or len(set(certificates)) < len(certificates):
        return None, f"{len(phases)} phases may have weight, and they cannot be measured apart."
    measurements: list[_Measurement] = []
    for phase in phases:
        brackets = _bracket_phase(finder, phase, effort, budget_share=0.7 / len(phases))
        if brackets is None:
            return (
                None,
                f"Chains do not return to the phase with {phase.mean_edges:,.0f} edges after annealing.",
            )
        starts, mixture = [phase.graphs[0], phase.graphs[-1]], Mixture(model, extra_moves=finder.extra_moves)
        own_seed = derive_seed(seed, "records", len(measurements))
        group = ChainGroup(model, starts, mixture, layout.observe, own_seed, workers, bar, effort, ())
        group.run_warmup(8 * MIN_CYCLE_SWEEPS * group.sweep_steps)
        buffers = group.draw(CYCLES * RECORDS // len(phases), 2 * group.sweep_steps).trace_buffers
        table, log_weights = (
            np.array([getattr(b, name) for b in buffers]) for name in ("table", "log_weights")
        )
        measurements.append(_Measurement(brackets, table, log_weights))
    records = _build_records(measurements, layout, observer)
    return records, describe_dissipation(float(records["_friction"].mean()))


def _bracket_phase(
    finder: PhaseFinder, phase: Phase, effort: float, budget_share: float
) -> np.ndarray | None:
    """Slow the cycles until they dissipate little, and return the brackets of `CYCLES` more of each chain."""
    has_ground_state, group = phase.ground_state_certificate is not None, finder.group
    run_cycle: Callable[[Phase, int], list[Bracket]] = (
        finder.cool_phase if has_ground_state else finder.melt_phase
    )
    sweeps, brackets = MIN_CYCLE_SWEEPS, list[Bracket]()
    while True:
        initial_fraction = group.spent_fraction
        widths = [abs(upper - lower) for lower, upper in run_cycle(phase, sweeps)]
        is_slow = len(widths) == CHAINS and np.mean(widths) < TARGET_DISSIPATED_WORK / 3 / effort
        if is_slow or 2 * (CYCLES + 2) * (group.spent_fraction - initial_fraction) > budget_share:
            break
        sweeps *= 2
    for _ in range(2 * CYCLES):
        cycle = run_cycle(phase, sweeps)
        if (phase.ground_state_certificate is not None) == has_ground_state:
            brackets += cycle
        if len(brackets) >= CHAINS * CYCLES:
            return np.array(brackets[: CHAINS * CYCLES])
    return None


def measure_by_tempering(
    finder: PhaseFinder,
    layout: RecordLayout,
    seed: np.random.SeedSequence,
    workers: int | None,
    effort: float,
) -> xr.Dataset | None:
    """Return the records of replica ladders, whose blocks of draws serve as cycles, or None."""
    model, phase_set = finder.model, finder.get_phase_set()
    sampler = TemperedSampler(phase_set, model, layout.observe, CHAINS, seed, workers, effort)
    batch = sampler.sample_until_target_ess(CYCLES * RECORDS, (), 0, None)
    if batch is None:
        return None
    log_ratios = np.concatenate([_bridge_levels(ladder) for ladder in sampler.ladders])
    log_counts = np.array([bracket_random_graphs(model)] * len(log_ratios))
    if np.ptp(log_counts) > 0:
        chain, steps = sampler.ladders[0].chains[0], DILUTION_SWEEPS * sampler.scan_steps
        dilution, log_z = build_dilution(model, 0.0, steps)

        def run_cycle() -> Bracket:
            lower = log_z + run_annealing(chain, dilution.reverse_order(), steps)
            return Bracket(lower, log_z - run_annealing(chain, dilution, steps))

        chain.state.load(phase_set.disordered.edges)
        log_counts = np.array(run_tasks([run_cycle] * len(log_ratios), 1))
    table, log_weights = (
        np.array([getattr(b, name) for b in batch.trace_buffers]) for name in ("table", "log_weights")
    )
    return _build_records(
        [_Measurement(log_counts + log_ratios[:, None], table, log_weights)], layout, sampler.observers[0]
    )


def _bridge_levels(ladder: ReplicaLadder) -> np.ndarray:
    """Return ln Z(β = 1) − ln Z(β = 0) for each block, by bridge sampling between adjacent levels."""
    log_weights = ladder.level_log_weights.reshape(CYCLES, RECORDS, -1)
    half_steps = -np.diff(ladder.inverse_temperatures) / 2
    upward = np.logaddexp.reduce(half_steps * log_weights[..., 1:], axis=1)
    return (upward - np.logaddexp.reduce(-half_steps * log_weights[..., :-1], axis=1)).sum(axis=1)


def _compute_pseudovalues(brackets: np.ndarray) -> np.ndarray:
    """Return an estimate of ln Z for each cycle, whose mean and jackknife error are those of all together."""
    omitted = np.array(
        [_solve_acceptance_ratio(np.delete(brackets, k, axis=0)) for k in range(len(brackets))]
    )
    return _solve_acceptance_ratio(brackets) + (len(brackets) - 1) * (omitted.mean() - omitted)


def _solve_acceptance_ratio(brackets: np.ndarray) -> float:
    """Return Bennett's estimate of ln Z, which a few runs of very large work do not disturb."""
    from scipy.optimize import brentq

    lowers, uppers = brackets.T

    def compute_imbalance(log_z: float) -> float:
        return np.logaddexp.reduce(log_expit(lowers - log_z)) - np.logaddexp.reduce(log_expit(log_z - uppers))

    return brentq(compute_imbalance, brackets.min() - 1, brackets.max() + 1)


def _build_records(measurements: list[_Measurement], layout: RecordLayout, observer: Observer) -> xr.Dataset:
    cycle_count, phase_records = CHAINS * CYCLES, RECORDS // len(measurements)
    table = np.concatenate([m.table.reshape(cycle_count, phase_records, -1) for m in measurements], axis=1)
    log_weights = np.concatenate([m.log_weights.reshape(cycle_count, -1) for m in measurements], axis=1)
    brackets = np.stack([m.brackets for m in measurements], axis=1)  # by (cycle, phase, bound)
    variables = layout.build_variables(observer, table, log_weights)
    estimates = np.column_stack([_compute_pseudovalues(m.brackets) for m in measurements])
    variables["_log_z"], log_z = np.repeat(estimates, phase_records, axis=1), estimates.mean(axis=0)
    dissipated_work = np.abs(np.median(np.diff(brackets)[..., 0], axis=0))
    shares = np.exp(log_z - np.logaddexp.reduce(log_z))
    return xr.Dataset(
        {name: (("trip", "record"), values) for name, values in variables.items()}
        | {
            "_log_share": ("record", np.full(RECORDS, -math.log(phase_records))),
            "_friction": ("trip", np.full(cycle_count, dissipated_work @ shares + MIN_DISSIPATED_WORK)),
        }
    )
