"""Monte Carlo maximum likelihood: the θ under which the mean statistics are those of the data."""

import math

import numpy as np

from gibbsgraph.compiled.arrays import Floats, FloatTable
from gibbsgraph.fitting.chains import CHAINS, ChainDivergenceError, PooledChains
from gibbsgraph.fitting.degeneracy import (
    describe_divergence,
    find_competing_phase,
    find_dominant_complete_graph,
)
from gibbsgraph.fitting.existence import DROP_OR_FIX, format_combination
from gibbsgraph.fitting.family import MAX_DECAY, MAX_DECAY_STEP
from gibbsgraph.fitting.graph_groups import count_frames
from gibbsgraph.fitting.importance_sampling import Solution, StatisticSample
from gibbsgraph.fitting.stochastic_approximation import approximate_root
from gibbsgraph.mcmc.diagnostics import CONVERGED_CRITERIA
from gibbsgraph.newton import UnboundedError
from gibbsgraph.terms.taper import taper

MAX_SQUARED_DISTANCE = 0.25  # of the data from the mean of a run, that reweighting may correct
MAX_COSTLY_DISTANCE = 0.625  # the same for a long run, which costs more to repeat than to reweight
MAX_REWEIGHTED_DECAY = 0.1  # the largest change of a decay that the linearised family may make
MAX_REJECTED_STEPS = 10
MAX_ITERATIONS = 100
PILOT_CYCLES = 30  # of all moves, when the mixture is tuned
LARGE_SWEEP = 2_000  # steps. From here on, stochastic approximation precedes the Newton steps
HUGE_SWEEP = 20_000  # steps. From here on, runs start shorter, and the mixture is tuned once
APPROXIMATION_STEPS, MIN_APPROXIMATION_SWEEPS = 1.5e7, 200  # its budget per chain
MIN_STEP_ESS = 16  # a shorter run underestimates the covariance, so its Newton step overshoots
ARRIVAL_TIMES = 40  # autocorrelation times, within which a chain from a distant start must reach the data
DISPLAYED_PARAMETERS = 4  # on the progress bar


class EstimationError(Exception):
    """The reason why the iteration ended without an estimate."""


class MonteCarloMLE:
    """Damped Newton steps on short runs until the data are near; then one run grows until it is precise.

    A step is rejected and halved if the likelihood is lower after it, or if a chain diverges.

    Attributes:
        path: Every θ at which a run was made.
        sample: The draws at the last accepted θ, or None.
    """

    def __init__(self, chains: PooledChains, scale: Floats, precision: float, effort: float) -> None:
        self.chains, self.scale, self.effort = chains, scale, effort
        self.family = chains.groups[0].family
        self.pilot_ess = max(100, 10 * len(scale))
        self.target_ess = min(precision, 1.0) ** -2
        self.path: list[Floats] = []
        self.sample: StatisticSample | None = None
        self._rejection_reasons: list[str] = []
        self._degenerate_step_count = 0
        self._budget_sweeps = chains.remaining_sweeps

    @property
    def autocorrelation_time(self) -> float:
        """The integrated autocorrelation time of the slowest statistic, in sweeps."""
        return self.chains.spacing * (self.sample.draw_count / self.sample.min_ess if self.sample else 1)

    def run(self, safe: Floats, guess: Floats, information: FloatTable) -> Solution:
        """Return the estimate.

        Args:
            safe: A θ at which the chains are sure to mix.
            guess: The first candidate for the estimate.
            information: The pseudolikelihood's information per frame at `guess`.

        Raises:
            EstimationError: If the model is degenerate, or the budget ends.
        """
        radius, current = 3.0, None
        if max(self.chains.sweep_steps) >= LARGE_SWEEP:
            guess, current = self._start_by_stochastic_approximation(guess, information)
        if current is None and (current := self._run_pilot(safe)):
            self.chains.reset_to_data()
            step = guess - safe
        else:
            if (current := current or self._run_pilot(guess)) is None:
                raise EstimationError(f"The model is degenerate even at its start. {self._get_advice()}")
            if solution := self._extend_run():
                return solution
            step = (current := self.sample or current).propose_step(radius)
        while len(self._rejection_reasons) < MAX_REJECTED_STEPS:
            if len(self.path) >= MAX_ITERATIONS or self.chains.remaining_sweeps < 0:
                raise EstimationError(
                    f"The estimate was still moving after {len(self.path)} steps. {self._get_advice()}"
                )
            if (candidate := self._run_pilot(self.family.apply_step(current.theta, step), step)) is None:
                step = step / 2
                radius = min(radius, current.compute_step_length(step))
                continue
            if candidate.residual @ step > current.residual @ step / 4:  # the likelihood still rises steeply
                radius = max(radius, min(2 * radius, 2 * current.compute_step_length(step)))
            if solution := self._extend_run():
                return solution
            current = self.sample or candidate
            step = current.propose_step(radius)
        raise EstimationError(f"The model is degenerate on the way to the data. {self._get_advice()}")

    def _start_by_stochastic_approximation(
        self, guess: Floats, information: FloatTable
    ) -> tuple[Floats, StatisticSample | None]:
        chains, family = self.chains, self.family
        chains.stage = "approximating"
        max_sweeps = self.effort * max(
            MIN_APPROXIMATION_SWEEPS, APPROXIMATION_STEPS / max(chains.sweep_steps)
        )
        is_tapered = any(isinstance(term, taper) for term in family.base.hamiltonian.energies)
        if is_tapered:  # the remedy for a drift, so it must not be refused as early
            max_sweeps = self._budget_sweeps / 2
        try:
            theta, drift = approximate_root(
                chains, guess, information, self.scale, max_sweeps, self._report_progress
            )
        except ChainDivergenceError:
            chains.reset_to_data()
            return guess, None
        if drift is not None:
            self.path.append(theta)
            k = int(np.argmax(np.abs(drift * self.scale) * np.where(family.is_dyadic, 1e-9, 1)))
            remedies = "" if is_tapered else ", make a tapered fit,"
            raise EstimationError(
                f"The model is close to degenerate. After {chains.completed_sweeps:,.0f} sweeps at the "
                f"observed statistics the structure of the chains is still changing, and {family.names[k]} "
                f"has drifted from {theta[k] - drift[k]:.3g} to {theta[k]:.3g} in the last half of them. Add "
                f"terms for the structure of the data{remedies} or raise effort from {self.effort:g}."
            )
        return theta, self._run_pilot(theta)

    def _get_advice(self) -> str:
        reasons = self._rejection_reasons
        return reasons[-1] if reasons else f"Raise effort from {self.effort:g}."

    def _report_progress(self, theta: Floats, distance: float) -> None:
        family = self.family
        displayed_indices = np.argsort(family.is_dyadic, kind="stable")[:DISPLAYED_PARAMETERS]
        values = family.expand_parameters(theta)[family.free_indices]
        parameters = ", ".join(f"{family.names[k]} {values[k]:.3g}" for k in displayed_indices)
        self.chains.bar.set_postfix_str(f"{distance:.2g} sd from the data; {parameters}", refresh=False)

    def _reject_step(self, reason: str) -> None:
        self._rejection_reasons.append(reason)
        self.chains.reset_to_data()

    def _run_pilot(self, theta: Floats, step: Floats | None = None) -> StatisticSample | None:
        """Make a short run at `theta`, which is `step` from the last one. Return it unless it is rejected."""
        chains, previous = self.chains, self.sample
        self.path.append(theta)
        chains.stage = f"step {len(self.path)}"
        chains.set_parameters(theta)
        is_huge, group = max(chains.sweep_steps) >= HUGE_SWEEP, chains.groups[0]
        length = math.ceil((0.6 if is_huge else 2) * self.pilot_ess / CHAINS)
        try:
            statistics = chains.draw(length + length // 4)[:, :, -length:]
        except ChainDivergenceError as error:
            self._reject_step(describe_divergence(error.group, theta, error.statistics))
            return None
        sample = StatisticSample(chains.groups, theta, statistics, self.scale)
        # The trapezoid rule gives the change in the log-likelihood.
        if previous and step is not None and step @ (previous.residual + sample.residual) / 2 < -1:
            self._reject_step(describe_divergence(group, theta, group.observed - sample.residual))
            return None
        if sample.squared_distance > 1 and not np.ptp(statistics, axis=2).any():
            self._reject_step("The chains freeze far from the data. Try other terms, or a weaker offset.")
            return None
        self.sample = sample
        self._report_progress(theta, math.sqrt(sample.squared_distance))
        self._check_complete_graph(sample)
        self._check_decays(sample)
        if is_huge:
            chains.tune(0 if previous else PILOT_CYCLES // 5)
        else:
            chains.tune(PILOT_CYCLES)
        return sample

    def _check_complete_graph(self, sample: StatisticSample) -> None:
        """Stop early if the complete graph dominates, and will still do so at the estimate.

        That is so if the data call for a step that favours it further, or if they are too near for any step
        to remove its excess of log weight.
        """
        if dominant := find_dominant_complete_graph(self.chains):
            direction = dominant.statistics - dominant.group.observed
            deviation = math.sqrt(direction @ sample.precision @ direction)  # of the excess
            change = direction @ sample.precision @ sample.residual  # in a Newton step
            is_rising = change > 4 * deviation / math.sqrt(sample.min_ess)
            self._degenerate_step_count += bool(is_rising)
            is_near = dominant.log_weight_excess + change > (4 + 2 * sample.squared_distance) * deviation
            if is_near or (is_rising and self._degenerate_step_count + bool(self._rejection_reasons) >= 2):
                advice = describe_divergence(dominant.group, sample.theta, dominant.statistics)
                raise EstimationError(
                    f"The model is degenerate near the data: most of its weight lies elsewhere. {advice}"
                )

    def _check_decays(self, sample: StatisticSample) -> None:
        """Stop if a decay has stayed at an end of its range for three steps."""
        if len(self.path) >= 3 and sample.squared_distance < 100:
            for k in np.flatnonzero(self.family.is_decay):
                if {theta[k] for theta in self.path[-3:]} in ({0.0}, {MAX_DECAY}):
                    raise EstimationError(describe_decay_limit(self.family.names[k], sample.theta[k]))

    def _check_estimate(self, sample: StatisticSample) -> None:
        """Stop if the chains contradict an infinite coefficient, or another phase may dominate."""
        family = sample.family
        is_fixed = ~np.isin(np.arange(len(family.all_names)), family.free_indices)
        for group, chain_group in zip(sample.groups, self.chains.chain_groups, strict=True):
            if is_fixed.any():
                values = group.family.measure(chain_group.get_graphs())
                for k in np.flatnonzero(is_fixed & ~np.isclose(values, group.values[0]).all(axis=0)):
                    raise EstimationError(
                        f"No move takes {family.all_names[k]} past its observed value, but more distant "
                        f"graphs do, so its coefficient is neither infinite nor estimable. {DROP_OR_FIX}"
                    )
        if reason := find_competing_phase(self.chains, sample, ARRIVAL_TIMES * self.autocorrelation_time):
            raise EstimationError(reason)

    def _extend_run(self) -> Solution | None:
        """Lengthen the run for as long as the data may be near. Return the estimate if they are."""
        chains = self.chains
        max_distance = MAX_COSTLY_DISTANCE if max(chains.sweep_steps) >= HUGE_SWEEP else MAX_SQUARED_DISTANCE
        while sample := self.sample:
            ess, growth = sample.min_ess, 2.0
            affordable_draws = chains.remaining_sweeps / chains.spacing
            is_last = affordable_draws < sample.chain_length / 4
            noise = 2 * len(self.scale) / ess / len(chains.groups)
            is_far = sample.squared_distance > 20 * len(self.scale)
            if sample.squared_distance > max_distance + noise and (is_far or is_last or ess >= MIN_STEP_ESS):
                max_spacing = self._budget_sweeps / self.pilot_ess / 20  # allows some 30 short runs
                factor = 1.5 if ess < sample.draw_count / 10 else 0.8
                chains.spacing = max(1.0, min(chains.spacing * factor, max_spacing))
                break
            failures = CONVERGED_CRITERIA.find_failures(sample.estimates)
            if is_last and failures:
                raise EstimationError(self._describe_poor_mixing(sample, failures[0]))
            if is_last or (ess >= self.pilot_ess and not failures):
                solution = self._solve_or_refuse(sample, is_last)
                if solution is None:
                    growth = 4.0
                elif solution.efficiency < 0.5 or not self._is_linearization_valid(sample, solution, is_last):
                    break
                elif solution.ess >= self.target_ess or is_last:
                    self._check_estimate(sample)
                    return solution
                else:
                    growth = min(1.04 * self.target_ess / solution.ess, 6)
                    max_distance = MAX_COSTLY_DISTANCE
            statistics = sample.statistics
            if ess < sample.draw_count / 15:  # most draws add no information
                statistics, chains.spacing = statistics[:, :, ::-2][:, :, ::-1], 2 * chains.spacing
            draw_count = max(1, math.ceil(min((growth - 1) * statistics.shape[2], affordable_draws)))
            try:
                extension = chains.draw(draw_count)
            except ChainDivergenceError as error:
                self._reject_step(describe_divergence(error.group, sample.theta, error.statistics))
                break
            statistics = np.concatenate([statistics, extension], axis=2)
            self.sample = StatisticSample(chains.groups, sample.theta, statistics, self.scale)
            self._report_progress(sample.theta, math.sqrt(self.sample.squared_distance))
        return None

    def _is_linearization_valid(self, sample: StatisticSample, solution: Solution, is_last: bool) -> bool:
        """Return whether each decay changes little, or by no more than its Monte Carlo error."""
        is_decay = self.family.is_decay
        old, new = sample.theta[is_decay], solution.theta[is_decay]
        errors = solution.mcse[self.family.free_indices][is_decay]
        is_valid = np.abs(new - old) <= MAX_REWEIGHTED_DECAY + 2 * errors
        if is_last or solution.ess >= self.target_ess:
            is_valid &= (new > 0) & (new < MAX_DECAY) & (np.abs(new - old) < MAX_DECAY_STEP)
        return bool(is_valid.all())

    def _solve_or_refuse(self, sample: StatisticSample, is_last: bool) -> Solution | None:
        """Return None if the draws may be too few to show an event that is rare in the pooled frames."""
        try:
            return sample.solve_score_equations()
        except UnboundedError as error:
            if not is_last and sample.min_ess < 20 * count_frames(sample.groups):
                return None
            is_frozen = not np.ptp(sample.statistics, axis=2).any() and len(self.path) > 1
            direction = sample.theta - self.path[0] if is_frozen else error.direction
            combination = format_combination(direction, self.family.names, self.scale)
            raise EstimationError(
                f"No draw gets past the data in {combination}. Either that is at its limit and no finite "
                f"estimate exists, or the chains are frozen. {DROP_OR_FIX}"
            ) from None

    def _describe_poor_mixing(self, sample: StatisticSample, name: str) -> str:
        worst, criteria = sample.estimates[name], CONVERGED_CRITERIA
        return (
            f"The chains mix too slowly in {name}: R-hat is {worst.rhat:.3g} (at most {criteria.rhat} "
            f"passes), and the effective sample size is {worst.ess:.0f} (at least {criteria.ess} passes). "
            + self._get_advice()
        )


def describe_decay_limit(name: str, decay: float) -> str:
    """Explain that the estimate of a decay lies at or beyond `decay`, an end of its range."""
    remedy = "Replace the term by its linear limit, or fix" if decay else "Fix"
    return (
        f"The estimate of {name} lies {'above' if decay else 'below'} {decay:g}, outside its range. "
        f"{remedy} the decay with fixed=TRUE."
    )
