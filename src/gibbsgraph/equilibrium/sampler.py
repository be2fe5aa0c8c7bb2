"""The controller of `sample`: warm-up, the choice of the thinning interval, and the convergence verdict."""

import math
from typing import Any

import numpy as np

from gibbsgraph.equilibrium.phase_comparison import (
    ComparisonOutcome,
    PhaseComparison,
    PhaseRepresentative,
    get_phase_representatives,
)
from gibbsgraph.mcmc.chain import LOG_WEIGHT
from gibbsgraph.mcmc.chain_group import ChainGroup, DrawBatch
from gibbsgraph.mcmc.diagnostics import CONVERGED_CRITERIA, TARGET_CRITERIA, estimate, get_min_ess
from gibbsgraph.mcmc.warmup import (
    MIXED_CRITERIA,
    PROBE_DRAWS,
    WarmupAction,
    WarmupState,
    restart_warmup,
    run_probe,
    update_warmup,
)

INITIAL_SWEEPS = 6
INITIAL_PILOT_DRAWS = 16
DRAWS_PER_PILOT_CYCLE = 128  # of a long run; with the next, it limits finer tuning to about 5% of the time
DRAWS_PER_PILOT_DRAW = 50
MIN_DIAGNOSTIC_DRAWS = 500  # per chain, however few are requested
MIN_PHASE_TRANSITIONS = 200  # between phases that both have weight
MAX_GRAPH_BYTES = 256e6  # of the graphs that a run keeps by default
TOO_FEW_TRANSITIONS = (
    f"Two phases have similar weight, and the budget does not allow the {MIN_PHASE_TRANSITIONS} transitions "
    "between them that estimating their weights requires."
)


class Sampler:
    """Chooses the burn-in and the thinning of a chain group, and judges its draws."""

    def __init__(self, group: ChainGroup, checks_frozen_start: bool = False, thin_floor: int = 1) -> None:
        self.group, self._thin_floor = group, thin_floor
        self.failure_reason = ""  # why the chains cannot be trusted even if they agree
        self.mean_residence_steps = 0  # in one phase, while a bias carries the chains between several
        starts = group.get_graphs() if checks_frozen_start else []
        self._has_one_start = not group.model.sample_space.has_one_graph() and len(set(starts)) == 1

    @property
    def min_thin(self) -> int:
        """Closer draws would cost more to measure than to make, or could all lie in one phase."""
        affordable_thin = int(self.group.get_remaining_steps(0.2) / (2 * MIN_DIAGNOSTIC_DRAWS))
        preferred_thin = min(max(self.mean_residence_steps, self._thin_floor), affordable_thin)
        return max(math.ceil(self.group.sweep_steps / 3), preferred_thin)

    def warm_up_until_converged(self, may_steer: bool) -> int:
        """Warm up until the chains agree or the budget ends. Return the steps between independent draws.

        With `may_steer`, each phase that a chain stays in is shown to be negligible, or gets its weight.
        """
        group = self.group
        group.run_warmup(max(0, INITIAL_SWEEPS * group.sweep_steps - group.steps))
        pilot = group.draw(INITIAL_PILOT_DRAWS, math.ceil(group.sweep_steps / 2), stage="burn-in")
        separated_phases = self._find_separated_phases(pilot)
        coordinates = [False] if group.model.conserve else [True, False]  # values of `along_edges` to try
        state = WarmupState(self.min_thin)
        while True:
            probe, summary = run_probe(group, state.thin)
            state, action = update_warmup(state, summary, self.min_thin)
            if action is WarmupAction.FINISH:
                if not (may_steer and self._check_abandoned_phase(separated_phases, probe)):
                    return self._refine_thin(probe)
                state, separated_phases = state._replace(thin=self.min_thin), []
                continue
            if action is WarmupAction.ABORT or self.failure_reason:
                return state.thin
            separated_phases = separated_phases or self._find_separated_phases(probe)
            if action is WarmupAction.STEER and may_steer and coordinates and not self.mean_residence_steps:
                comparison = PhaseComparison(group, get_phase_representatives(group, probe), coordinates[0])
                reserve = max(0.6 - group.spent_fraction, 0.15)
                if self._compare_phases(comparison, reserve) is ComparisonOutcome.UNDECIDED:
                    del coordinates[0]
                else:
                    state, separated_phases = restart_warmup(state, self.min_thin), []

    def _find_separated_phases(self, batch: DrawBatch) -> list[PhaseRepresentative]:
        """Return the phase of each chain if they lie far apart and no chain is in transit."""
        trace = batch.traces[LOG_WEIGHT if self.group.model.conserve else "edges"]
        means = trace.mean(axis=1)
        is_separated = np.ptp(means) > max(5 * trace.std(axis=1).max(), 0.25 * np.abs(means).max())
        return get_phase_representatives(self.group, batch) if is_separated else []

    def _check_abandoned_phase(self, earlier: list[PhaseRepresentative], probe: DrawBatch) -> bool:
        """Compare the current phase with the most distant one in `earlier`, as chains can meet by accident.

        Return True if a chain changed phase or the phases have similar weight.
        """
        if not earlier or self.mean_residence_steps:
            return False
        current, along_edges = get_phase_representatives(self.group, probe), not self.group.model.conserve
        center = current[0].get_coordinate(along_edges)
        abandoned = max(earlier, key=lambda phase: abs(phase.get_coordinate(along_edges) - center))
        comparison = PhaseComparison(self.group, [abandoned, *current[1:]], along_edges)
        if self._compare_phases(comparison, 0.75) is ComparisonOutcome.BALANCED or any(comparison.moved[1:]):
            return True
        self.group.chains[0].state.load(current[0].edges)
        return False

    def _compare_phases(self, comparison: PhaseComparison, reserve: float) -> ComparisonOutcome:
        outcome = comparison.compare_phases(reserve)
        if outcome is ComparisonOutcome.BALANCED:
            self.group.grant_full_budget()
            residence_steps = comparison.flatten_histogram(reserve=0.3)
            self.mean_residence_steps = residence_steps or 0
            if residence_steps is None:
                self.failure_reason = TOO_FEW_TRANSITIONS
        return outcome

    def _refine_thin(self, probe: DrawBatch) -> int:
        """Shorten the thinning of a long probe until its draws are correlated enough to measure."""
        while _get_relative_ess(probe) > 1 / 2 and probe.thin > 4 * self.min_thin:
            shorter = self.group.draw(PROBE_DRAWS, probe.thin // 4, stage="burn-in")
            if MIXED_CRITERIA.find_failures(shorter.estimates):
                break
            probe = shorter
        return estimate_autocorrelation_steps(probe)

    def sample_until_target_ess(self, draws: int, thin: int, kept: Any) -> DrawBatch:
        """Draw, and draw again with more thinning while `TARGET_CRITERIA` fail and the budget lasts."""
        # The floor is there to make the run long enough, which more draws do as well.
        self._thin_floor = min(self._thin_floor, math.ceil(self._thin_floor * MIN_DIAGNOSTIC_DRAWS / draws))
        group, min_thin = self.group, self.min_thin
        if draws >= 16 * MIN_DIAGNOSTIC_DRAWS:  # a long run repays finer tuning
            group.tune(cycles=draws // DRAWS_PER_PILOT_CYCLE)
            pilot_draws = max(MIN_DIAGNOSTIC_DRAWS, draws // DRAWS_PER_PILOT_DRAW)
            pilot = group.draw(pilot_draws, max(min_thin, thin // 3), stage="burn-in")
            thin = math.ceil(0.8 * estimate_autocorrelation_steps(pilot))
        while True:
            thin = max(min_thin, min(thin, int(group.get_remaining_steps() / MIN_DIAGNOSTIC_DRAWS)))
            batch = group.draw(draws, thin, kept)
            min_thin = math.ceil(1.3 * thin)
            is_exhausted = group.get_remaining_steps() < MIN_DIAGNOSTIC_DRAWS * min_thin
            if self.failure_reason or is_exhausted or not TARGET_CRITERIA.find_failures(batch.estimates):
                return batch
            thin = min(4 * thin, estimate_autocorrelation_steps(batch))
            del batch  # it may hold many graphs

    def describe_problem(self, batch: DrawBatch) -> str:
        """Return why the draws of `batch` cannot be trusted, or an empty string."""
        chains = self.group.chains
        if self.failure_reason:
            return self.failure_reason
        sampled_steps = batch.thin * batch.traces["edges"].size
        is_stalled = any(chain.is_stalled for chain in chains)
        if is_stalled or self.mean_residence_steps * MIN_PHASE_TRANSITIONS > sampled_steps:
            return TOO_FEW_TRANSITIONS
        if problem := describe_diagnostic_failure(batch):
            return problem
        is_frozen = self._has_one_start and not any(chain.state.accepted_toggle_count for chain in chains)
        return "No chain ever left the one start that they share." if is_frozen else ""


def describe_diagnostic_failure(batch: DrawBatch) -> str:
    """Describe the quantity that fails `CONVERGED_CRITERIA` worst, or return an empty string."""
    failures = CONVERGED_CRITERIA.find_failures(batch.estimates)
    if not failures:
        return ""
    name, (max_rhat, min_ess) = failures[0], CONVERGED_CRITERIA
    worst = batch.estimates[name]
    if math.isnan(worst.rhat):
        return "There are too few draws to compute R-hat."
    means = ", ".join(f"{estimate(trace[None]).mean:.6g}" for trace in batch.traces[name])
    finding = "The chains disagree on" if worst.rhat > max_rhat else "Too few draws are independent in"
    return (
        f"{finding} {name}: the chains' means are {means}, R-hat is {worst.rhat:.3g} (at most {max_rhat} "
        f"passes), and the effective sample size is {worst.ess:.0f} (at least {min_ess} passes)."
    )


def estimate_autocorrelation_steps(batch: DrawBatch) -> int:
    """Return the integrated autocorrelation time in steps, assuming that correlations decay exponentially."""
    return math.ceil(batch.thin / math.atanh(min(_get_relative_ess(batch), 0.96)))


def _get_relative_ess(batch: DrawBatch) -> float:
    return get_min_ess(batch.estimates.values()) / batch.traces[LOG_WEIGHT].size


def select_kept_draws(draws: int, keep: int | None, edge_count: int) -> np.ndarray:
    """Return the indices of the draws whose graphs to keep: evenly spaced, and always the last.

    `edge_count` is the total of one draw of all chains.
    """
    keep = min(keep or max(1, int(MAX_GRAPH_BYTES / (8 * max(edge_count, 1)))), draws)
    return np.arange(1, keep + 1) * draws // keep - 1
