"""The bias that makes a histogram flat, estimated by steering chains over its whole range and back."""

from typing import NamedTuple

import numpy as np

from gibbsgraph.compiled.arrays import Floats, FloatTable
from gibbsgraph.mcmc.bias import Bias
from gibbsgraph.mcmc.chain_group import ChainGroup
from gibbsgraph.mcmc.steering import MIN_STEERING_STEPS, SteeredRun, run_steered_chain

CHEAP_RUN_WORK = 1e6  # steered runs below this are slowed to a tenth of the requested dissipation
MIN_FORCE_CONSTANT = 0.15
OVERSHOOT_KNOTS = 4.0  # how far the restraint's center goes past each end


class SteeringCycle(NamedTuple):
    up: SteeredRun
    down: SteeredRun

    @property
    def dissipated_work(self) -> float:
        """The total work, which tends to zero as steering slows."""
        return self.up.total_work + self.down.total_work

    @property
    def work(self) -> FloatTable:
        """The cumulative work of the two runs, by rising restraint center."""
        return np.array([self.up.work, self.down.work[::-1]])


class BiasEstimator:
    """Fits `bias.log_bias` to cancel the model's free-energy profile.

    At first a stiff restraint supplies all the force. It softens as the bias takes over, because a soft
    restraint accepts the moves that change many edges at once.
    """

    def __init__(self, group: ChainGroup, bias: Bias) -> None:
        self.group, self.bias = group, bias
        self.bias.force_constant *= 10
        self.ends = len(bias.knots) - 1 + OVERSHOOT_KNOTS, -OVERSHOOT_KNOTS
        self.steps = max(MIN_STEERING_STEPS, 20 * group.sweep_steps)

    def calibrate_speed(self, dissipated_work: float, cycle_count: int, reserve: float) -> None:
        """Increase `steps` until a cycle dissipates less than `dissipated_work`, or until `cycle_count` more
        cycles would use all but `reserve` of the budget."""
        group = self.group
        while True:
            cycles = self.run_cycles(1)
            is_cheap = self.steps * group.work_per_step < CHEAP_RUN_WORK * group.effort
            mean_dissipation = abs(np.mean([cycle.dissipated_work for cycle in cycles]))
            is_slow = mean_dissipation < dissipated_work / (10 if is_cheap else 1)
            was_soft = self.bias.force_constant == MIN_FORCE_CONSTANT
            self.bias.log_bias = -self.estimate_log_probabilities(cycles)
            self.bias.force_constant = max(self.bias.force_constant / 5, MIN_FORCE_CONSTANT)
            affordable_steps = int(group.get_remaining_steps(reserve) / (2 * cycle_count + 2.5))
            if was_soft and (is_slow or affordable_steps < 1.3 * self.steps):
                return
            if not is_slow:
                self.steps = max(self.steps, min(self.steps * (3 if was_soft else 2), affordable_steps))

    def run_cycles(self, count: int, is_recorded: bool = False) -> list[SteeringCycle]:
        """Run `count` cycles on each chain."""

        def run_chain(index: int) -> list[SteeringCycle]:
            chain, observer = self.group.chains[index], self.group.observers[index]
            is_at_lower_end = chain.state.bias.is_on
            chain.state.bias = bias = self.bias.with_restraint_center(self.ends[1])
            if not is_at_lower_end:
                bias.restraint_center = chain.state.get_coordinate()
                run_steered_chain(chain, observer, self.ends[1], self.steps)

            def steer_to(end: float) -> SteeredRun:
                return run_steered_chain(chain, observer, end, self.steps, is_recorded)

            return [SteeringCycle(*map(steer_to, self.ends)) for _ in range(count)]

        chain_cycles = self.group.map_chains(run_chain, None, "estimating the bias")
        return [cycle for cycles in chain_cycles for cycle in cycles]

    def estimate_log_probabilities(self, cycles: list[SteeringCycle]) -> Floats:
        """Return the log probability of each knot's cell, extrapolated linearly past the visited knots.

        It comes from the visit count and the mean restraint force at each knot, as in adaptive biasing force.
        That is local, so a range that the chains cross too fast does not affect the others.
        """
        knots = np.arange(len(self.bias.knots), dtype=float)
        coordinates = np.concatenate([run.coordinates for cycle in cycles for run in cycle])
        lags = np.concatenate([run.restraint_centers for cycle in cycles for run in cycle]) - coordinates
        nearest = np.rint(coordinates).astype(int)
        visit_counts = np.bincount(nearest, minlength=len(knots))
        visited = np.flatnonzero(visit_counts)
        mean_lag = np.interp(knots, visited, np.bincount(nearest, lags)[visited] / visit_counts[visited])
        restraint_work = self.bias.force_constant * (np.cumsum(mean_lag) - mean_lag / 2)
        profile = np.log(visit_counts + 0.5) - restraint_work - self.bias.log_bias
        first, last = visited[0], visited[-1]
        if first < last:
            profile[:first] = profile[first] + (first - knots[:first]) * (profile[first] - profile[first + 1])
            profile[last:] = profile[last] + (knots[last:] - last) * (profile[last] - profile[last - 1])
        return profile - np.logaddexp.reduce(profile)
