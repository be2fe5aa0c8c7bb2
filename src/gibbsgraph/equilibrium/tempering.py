"""Sampling of small, strongly coupled models by parallel tempering.

Such a model can have many local maxima of similar weight, and no one coordinate connects them.
"""

import math
from functools import partial
from typing import Any

from gibbsgraph.compiled.random import Seed, derive_seed
from gibbsgraph.equilibrium.phases.finder import PhaseSet
from gibbsgraph.equilibrium.sampler import estimate_autocorrelation_steps
from gibbsgraph.mcmc.chain import Chain
from gibbsgraph.mcmc.chain_group import MIN_BUDGET, MONITORED, DrawBatch, build_draw_batch
from gibbsgraph.mcmc.chain_state import ChainState
from gibbsgraph.mcmc.diagnostics import CONVERGED_CRITERIA, TARGET_CRITERIA
from gibbsgraph.mcmc.mixture import Mixture
from gibbsgraph.mcmc.replica_ladder import ReplicaLadder
from gibbsgraph.models.model import Model
from gibbsgraph.observables.base.observer import Observer
from gibbsgraph.parallel import run_tasks

MAX_RUGGED_PAIRS, MIN_RUGGED_SCALE = 66, 4.0  # such models are tempered whatever phases were found
MAX_TEMPERED_PAIRS = 500  # and these, if several phases are relevant
ADAPTATION_SCANS = (60, 120, 240)
TARGET_ROUND_TRIPS, MIN_ROUND_TRIPS = 400, 60  # of all ladders together
MIN_THIN_SCANS = 4
MOVE_COUNTS = {
    None: {"tnt": 6, "relocate": 2, "swap": 1, "relabel": 1},
    "edges": {"relocate": 6, "swap": 2, "relabel": 1},
    "degrees": {"swap": 6, "relabel_equal_degrees": 1},
}


def is_tempering_indicated(model: Model, phase_set: PhaseSet) -> bool:
    pair_count = model.sample_space.pair_count
    has_barriers = phase_set.search.toggle_scale > MIN_RUGGED_SCALE or bool(phase_set.search.candidates)
    is_rugged = pair_count <= MAX_RUGGED_PAIRS and has_barriers
    has_competitors = pair_count <= MAX_TEMPERED_PAIRS and len(phase_set.relevant) > 1
    return (is_rugged or has_competitors) and not model.sample_space.has_one_graph()


class TemperedSampler:
    """Independent replica ladders, each of which takes the place of one chain."""

    def __init__(
        self,
        phase_set: PhaseSet,
        model: Model,
        observe: Any,
        ladder_count: int,
        seed: Seed,
        workers: int | None,
        effort: float,
    ) -> None:
        """The coldest replicas start in the relevant phases, and the others from disorder."""
        graphs = [*(phase.graphs[-1] for phase in phase_set.relevant), phase_set.disordered]
        scale = phase_set.search.toggle_scale
        self.workers, counts = workers, MOVE_COUNTS[model.conserve]
        self.mixture = Mixture(model, counts)
        self.observers = [Observer(observe, model.graph, MONITORED) for _ in range(ladder_count)]
        pair_count = model.sample_space.pair_count
        level_count, self.scan_steps = 3 + math.ceil(1.6 * math.sqrt(pair_count)), pair_count + 10
        self.ladders = []
        for index in range(ladder_count):
            chains = []
            for level in range(level_count):
                graph = graphs[min(level + index % 2, len(graphs) - 1)]
                state = ChainState(model, graph.edges, derive_seed(seed, "replica", index, level))
                chains.append(Chain(state, self.mixture.create_moves(), list(counts.values())))
            self.ladders.append(
                ReplicaLadder(chains, scale, self.scan_steps, derive_seed(seed, "ladder", index))
            )
        self.max_scans = effort * MIN_BUDGET / (2 * level_count * self.scan_steps)

    @property
    def round_trip_count(self) -> int:
        return sum(ladder.round_trip_count for ladder in self.ladders)

    def sample_until_target_ess(
        self, draws: int, kept: Any, min_burnin: int = 0, thin_steps: int | None = None
    ) -> DrawBatch | None:
        """Return converged draws, or None if replicas travel too seldom between β = 0 and β = 1."""
        for scans in (*ADAPTATION_SCANS, math.ceil(min_burnin / self.scan_steps) or 1):
            self._adapt_levels()
            self._run_ladders(1, scans, ())
        thin = MIN_THIN_SCANS
        if thin_steps:  # a whole number of scans, as long as they can be
            self.scan_steps = max(k for k in range(1, 2 * self.scan_steps) if thin_steps % k == 0)
            thin, self.max_scans = thin_steps // self.scan_steps, 0
            for ladder in self.ladders:
                ladder.scan_steps = self.scan_steps
        while True:
            burnin = self.ladders[0].scan_count * self.scan_steps
            batch = build_draw_batch(self._run_ladders(draws, thin, kept), self.observers[0], burnin, thin)
            round_trip_count, affordable_thin = (
                self.round_trip_count,
                int((self.max_scans - self.ladders[0].scan_count) / draws),
            )
            is_on_target = round_trip_count >= TARGET_ROUND_TRIPS and not TARGET_CRITERIA.find_failures(
                batch.estimates
            )
            needed_thin = max(
                estimate_autocorrelation_steps(batch),
                1.2 * thin * TARGET_ROUND_TRIPS / (round_trip_count + 1),
            )
            is_hopeless = (round_trip_count + 3) * affordable_thin / thin < MIN_ROUND_TRIPS
            if is_on_target or is_hopeless or affordable_thin < 1.5 * thin:
                is_converged = round_trip_count >= MIN_ROUND_TRIPS and not CONVERGED_CRITERIA.find_failures(
                    batch.estimates
                )
                return batch._replace(thin=thin * self.scan_steps) if is_converged else None
            thin = min(math.ceil(min(max(needed_thin, 1.5 * thin), 6 * thin)), affordable_thin)
            self._adapt_levels()
            self._run_ladders(1, ADAPTATION_SCANS[-1], ())

    def _adapt_levels(self) -> None:
        for ladder in self.ladders:
            if ladder.rejection_sums.any():
                ladder.adapt_levels()

    def _run_ladders(self, draws: int, thin: int, kept: Any) -> list[Any]:
        pairs = zip(self.ladders, self.observers, strict=True)
        return run_tasks(
            [partial(ladder.draw, observer, draws, thin, kept) for ladder, observer in pairs], self.workers
        )
