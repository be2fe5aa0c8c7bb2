"""Comparison of phases by steered sampling.

A moving harmonic restraint steers each chain towards the phase of another. By Jarzynski's equality, the work
falls x below the difference in free energy with a probability of at most exp(−x), at any steering speed. So
work far below zero shows that the initial phase is negligible, and only then does a chain stay in the new
one. If slow steering shows nothing, the phases are near balance, and flat-histogram sampling weights them.
"""

import math
from enum import Enum, auto
from functools import partial
from typing import NamedTuple

import numpy as np

from gibbsgraph.compiled.arrays import Floats
from gibbsgraph.equilibrium.bias_estimation import BiasEstimator
from gibbsgraph.mcmc.bias import Bias, build_edge_knots
from gibbsgraph.mcmc.chain import LOG_WEIGHT
from gibbsgraph.mcmc.chain_group import ChainGroup, DrawBatch
from gibbsgraph.mcmc.steering import MIN_STEERING_STEPS, SteeredRun, run_steered_chain

JARZYNSKI_WORK_THRESHOLD = -20.0  # kT
REVERSIBLE_DISSIPATION = 8.0  # kT in a cycle, below which slower steering would show no more
NEGLIGIBLE_LOG_PROBABILITY = 10.0  # below the highest knot
MIN_BARRIER_HEIGHT = 1.5  # chains cross lower barriers without a bias
MIN_KNOT_DISTANCE = 3  # phases that are closer differ in something other than the coordinate
LOG_WEIGHT_KNOTS = 40
MAX_FORCE_CONSTANT = 100.0


class PhaseRepresentative(NamedTuple):
    """The edges of one graph of a phase, and the phase's means."""

    edges: np.ndarray
    mean_edge_count: float
    mean_log_weight: float

    def get_coordinate(self, along_edges: bool) -> float:
        return self.mean_edge_count if along_edges else self.mean_log_weight


def estimate_edge_force(phases: list[PhaseRepresentative]) -> float:
    """Return the largest magnitude of the log weight per edge."""
    return max(abs(phase.mean_log_weight) / max(phase.mean_edge_count, 1) for phase in phases)


def get_phase_representatives(group: ChainGroup, batch: DrawBatch) -> list[PhaseRepresentative]:
    """Return the phase of each chain. `batch` must be the group's last draws."""
    means = zip(*(batch.traces[name].mean(axis=1) for name in ("edges", LOG_WEIGHT)), strict=True)
    return [
        PhaseRepresentative(chain.state.g.edges(), *mean)
        for chain, mean in zip(group.chains, means, strict=True)
    ]


class ComparisonOutcome(Enum):
    MOVED = auto()  # some chains have left a negligible phase
    BALANCED = auto()
    UNDECIDED = auto()


class PhaseComparison:
    """Steering along the edge count, or else along the log weight. `phases` has one entry for each chain."""

    def __init__(self, group: ChainGroup, phases: list[PhaseRepresentative], along_edges: bool) -> None:
        self.group, self.phases, self.along_edges = group, phases, along_edges
        self.values = [phase.get_coordinate(along_edges) for phase in phases]
        self.force = estimate_edge_force(phases) if along_edges else 1.0
        margin = np.ptp(self.values) + 10
        self.bias = self._build_bias(min(self.values) - margin, max(self.values) + margin)
        self.coordinates = [
            self.bias.compute_grid_coordinate(round(phase.mean_edge_count), phase.mean_log_weight)
            for phase in phases
        ]
        self.moved = [False] * len(phases)

    def _build_bias(self, low: float, high: float) -> Bias:
        if self.along_edges:
            return Bias(build_edge_knots(self.group.model, low, high)).with_restraint(self.force)
        spacing = max(np.ptp(self.values) / LOG_WEIGHT_KNOTS, 1.0)
        return Bias(np.arange(low, high + spacing, spacing), along_edges=False).with_restraint(self.force)

    def compare_phases(self, reserve: float) -> ComparisonOutcome:
        """Steer ever more slowly, until there is an outcome or only `reserve` of the budget is left."""
        group, coordinates = self.group, np.array(self.coordinates)
        group.tune(0, exploration_weight=1.0)
        is_rising = coordinates - coordinates.min() < coordinates.max() - coordinates
        targets = np.where(is_rising, coordinates.max(), coordinates.min())
        steps, outcome = max(MIN_STEERING_STEPS, 30 * group.sweep_steps), ComparisonOutcome.UNDECIDED
        while (
            outcome is ComparisonOutcome.UNDECIDED
            and np.ptp(coordinates) >= MIN_KNOT_DISTANCE
            and group.get_remaining_steps(reserve) > steps
        ):
            steer_chain = partial(self._steer_chain, targets=targets, steps=steps)
            steered_runs = group.map_chains(steer_chain, None, "comparing phases")
            works = np.array([run.total_work for run in steered_runs])
            self.moved = (works < JARZYNSKI_WORK_THRESHOLD).tolist()
            if any(self.moved):
                outcome = ComparisonOutcome.MOVED
            elif self._has_coverage_gap(steered_runs):
                self.bias.force_constant *= 3
                continue
            elif works[is_rising].min() + works[~is_rising].min() < REVERSIBLE_DISSIPATION:
                outcome = ComparisonOutcome.BALANCED
            steps *= 2
        for chain, phase, has_moved in zip(group.chains, self.phases, self.moved, strict=True):
            chain.state.bias = Bias()
            if not has_moved:
                chain.state.load(phase.edges)
        return outcome

    def _steer_chain(self, index: int, targets: Floats, steps: int) -> SteeredRun:
        """Steer a chain from its phase. The work includes that of adding and removing the restraint."""
        chain = self.group.chains[index]
        state = chain.state
        state.load(self.phases[index].edges)
        state.bias = self.bias.with_restraint_center(self.coordinates[index])
        initial_energy = state.bias.compute_restraint_energy(state.get_coordinate())
        run = run_steered_chain(chain, self.group.observers[index], targets[index], steps)
        final_energy = state.bias.compute_restraint_energy(state.get_coordinate())
        return run._replace(total_work=initial_energy + run.total_work - final_energy)

    def _has_coverage_gap(self, steered_runs: list[SteeredRun]) -> bool:
        """Return True if a knot between the phases has under 3% of the median visit count, and
        `force_constant` can still be increased."""
        knot_indices = np.rint(np.concatenate([run.coordinates for run in steered_runs])).astype(int)
        between = slice(round(min(self.coordinates)), round(max(self.coordinates)) + 1)
        visit_counts = np.bincount(knot_indices, minlength=len(self.bias.knots))[between]
        has_gap = visit_counts.min() < 0.03 * max(np.median(visit_counts), 1)
        return self.along_edges and self.bias.force_constant < MAX_FORCE_CONSTANT and bool(has_gap)

    def flatten_histogram(self, reserve: float) -> int | None:
        """Give each chain a bias that cancels the barriers between the phases that have weight.

        Return the mean residence steps in a phase, 0 if there is one phase, or None on failure.
        """
        group = self.group
        estimator = BiasEstimator(group, self._build_bias(min(self.values), max(self.values)))
        estimator.calibrate_speed(REVERSIBLE_DISSIPATION / 2, cycle_count=2, reserve=reserve)
        cycles = estimator.run_cycles(2)
        dissipated_work = max(float(np.mean([cycle.dissipated_work for cycle in cycles])), 0.0)
        log_probabilities = estimator.estimate_log_probabilities(cycles)
        peaks = _find_outer_peaks(log_probabilities)
        # Each outer peak is raised with its tail, so that chains often visit a phase of little weight too.
        levels = log_probabilities[np.clip(np.arange(len(log_probabilities)), *peaks)]
        log_bias = np.maximum(log_probabilities.max() - levels - MIN_BARRIER_HEIGHT, 0)

        def steer_to_peak(index: int) -> None:  # alternate peaks, so that the chains have to meet again
            target = float(peaks[index % 2])
            run_steered_chain(group.chains[index], group.observers[index], target, estimator.steps)

        group.map_chains(steer_to_peak, None, "estimating the bias")
        for chain in group.chains:
            chain.state.bias = estimator.bias.with_log_bias(log_bias) if log_bias.any() else Bias()
        if dissipated_work > 2 * REVERSIBLE_DISSIPATION:
            return None
        if not log_bias.any():
            return 0
        passage_steps = self._measure_passage_steps(*peaks, reserve)
        for chain in group.chains:
            chain.max_steps_per_draw = 100 * passage_steps
        return math.ceil(passage_steps * np.exp(-log_bias).mean())

    def _measure_passage_steps(self, left: int, right: int, reserve: float) -> int:
        """Return the mean steps between the knots `left` and `right`, under the bias with no restraint."""
        group, steps = self.group, MIN_STEERING_STEPS

        def trace_coordinates(index: int) -> Floats:
            return run_steered_chain(group.chains[index], group.observers[index], 0.0, steps).coordinates

        while True:
            traces = group.map_chains(trace_coordinates, None, "estimating the bias")
            sides = [(trace > left)[(trace <= left) | (trace >= right)] for trace in traces]
            passage_count = sum(np.count_nonzero(np.diff(side)) for side in sides)
            if passage_count >= 10 or group.get_remaining_steps(reserve) < 8 * steps:
                return math.ceil(len(traces) * steps / (passage_count + 0.5))
            steps *= 3


def _find_outer_peaks(log_probabilities: Floats) -> tuple[int, int]:
    """Return the outermost peaks that are not negligible and that a barrier separates. They may be equal."""
    left_maxima = np.maximum.accumulate(log_probabilities)
    right_maxima = np.maximum.accumulate(log_probabilities[::-1])[::-1]
    envelope = np.minimum(left_maxima, right_maxima)
    is_relevant = envelope > left_maxima[-1] - NEGLIGIBLE_LOG_PROBABILITY
    barriers = np.flatnonzero((envelope > log_probabilities + MIN_BARRIER_HEIGHT) & is_relevant)
    if not len(barriers):
        return int(log_probabilities.argmax()), int(log_probabilities.argmax())
    first, last = barriers[0], barriers[-1]
    return int(log_probabilities[:first].argmax()), int(last + log_probabilities[last:].argmax())
