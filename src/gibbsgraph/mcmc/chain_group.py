"""Several chains on one model, with their move mixture and their budget of work."""

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple, TypeVar

import numpy as np

from gibbsgraph.compiled.arrays import FloatTable
from gibbsgraph.compiled.random import Seed, derive_seed
from gibbsgraph.graphs.graph import Graph
from gibbsgraph.mcmc.chain import Chain, TraceBuffer
from gibbsgraph.mcmc.chain_state import ChainState
from gibbsgraph.mcmc.diagnostics import Estimate, estimate
from gibbsgraph.mcmc.mixture import Mixture
from gibbsgraph.models.evaluator import LogWeightEvaluator
from gibbsgraph.models.model import Model
from gibbsgraph.observables.base.observer import Observer
from gibbsgraph.parallel import run_tasks

Value = TypeVar("Value")

MONITORED = ("edges", "two_stars_per_vertex", "triangles_per_vertex")  # in addition to `observe`
MONITORED_IF_CONSERVED = (*MONITORED, "assortativity")
MONITORED_IF_DIRECTED = (*MONITORED, "reciprocity")
PILOT_CYCLES = 60  # of all moves, in one measurement of their decorrelation rates
MAX_SWEEPS_WITHOUT_PILOT = 100

# Work is counted in change evaluations of a cheap term, and never in seconds, so a seed fixes a result.
FULL_BUDGET = 2e9  # about one minute
MIN_BUDGET = FULL_BUDGET / 20
BUDGET_PER_NODE = 4e6  # up to FULL_BUDGET
BUDGET_SWEEPS = 2e4  # for graphs on which this exceeds FULL_BUDGET


class DrawBatch(NamedTuple):
    """Consecutive draws of all chains."""

    trace_buffers: list[TraceBuffer]
    burnin: int
    thin: int
    traces: dict[str, FloatTable]  # of each monitored quantity, by (chain, draw)
    estimates: dict[str, Estimate]


class ChainGroup:
    """Chains that run side by side in stages, one from each graph of `starts`.

    The group alone changes its budget, and counts all work that goes through `map_chains`. `monitored`
    names the observables that are recorded in addition to `observe`.
    """

    def __init__(
        self,
        model: Model,
        starts: Sequence[Graph],
        mixture: Mixture,
        observe: Any,
        seed: Seed,
        workers: int | None,
        bar: Any,
        effort: float = 1.0,
        monitored: tuple[str, ...] | None = None,
    ) -> None:
        self.model, self.mixture, self.workers, self.bar, self.effort = model, mixture, workers, bar, effort
        if monitored is None:
            monitored = MONITORED_IF_CONSERVED if model.conserve else MONITORED
            monitored = MONITORED_IF_DIRECTED if model.graph.kind == "directed" else monitored
        self.observers = [Observer(observe, model.graph, monitored) for _ in starts]

        def create_chain(index: int) -> Chain:
            state = ChainState(model, starts[index].edges, derive_seed(seed, "chain", index))
            return Chain(state, mixture.create_moves(), mixture.proposals_per_cycle)

        self.chains = run_tasks([partial(create_chain, index) for index in range(len(starts))], workers)
        self._warmup_steps = 0
        self._min_budget = MIN_BUDGET
        self._spent_work = 0.0  # per chain
        self._work_per_step = 1.0  # in the last stage

    @property
    def steps(self) -> int:
        """The steps that every chain has made."""
        return min(chain.steps for chain in self.chains)

    @property
    def sweep_steps(self) -> int:
        """The steps in one Monte Carlo sweep: one for each node and each edge of the densest chain.

        A sample space with few free pairs needs only a few steps for each.
        """
        steps = self.model.n + max(chain.state.g.edge_count for chain in self.chains)
        space = self.model.sample_space
        return min(steps, 4 * space.pair_count + 1) if space.is_restricted else steps

    @property
    def needs_pilot(self) -> bool:
        """Whether to measure decorrelation rates: not while one move dominates and warm-up is short."""
        is_short = self._warmup_steps < MAX_SWEEPS_WITHOUT_PILOT * self.sweep_steps
        return self.mixture.is_tuned and not (self.mixture.has_dominant_move and is_short)

    @property
    def work_per_step(self) -> float:
        return self._work_per_step

    @property
    def budget(self) -> float:
        """The work allowed to each chain."""
        sparsest = min(self.chains, key=lambda chain: chain.state.g.edge_count)
        sweep_work = (self.model.n + sparsest.state.g.edge_count) * _estimate_evaluation_work(sparsest)
        node_work = min(BUDGET_PER_NODE * self.model.n, FULL_BUDGET)
        return self.effort * max(BUDGET_SWEEPS * sweep_work, self._min_budget, node_work)

    @property
    def spent_fraction(self) -> float:
        """The fraction of the budget that has been used."""
        return self._spent_work / self.budget

    def get_remaining_steps(self, reserve: float = 0.0) -> float:
        """Return the steps that the budget still allows, with the fraction `reserve` of it set aside."""
        return ((1 - reserve) * self.budget - self._spent_work) / self._work_per_step

    def grant_full_budget(self) -> None:
        """Allow at least `FULL_BUDGET`, however small the model is."""
        self._min_budget = FULL_BUDGET

    def set_model(self, model: Model) -> None:
        """Continue from the current graphs under `model`, which must have the same sample space."""
        self.model = model
        for chain in self.chains:
            chain.state.evaluator = LogWeightEvaluator(model)
            chain.state.log_weight = chain.state.evaluator.reset(chain.state.g)

    def load_graphs(self, graphs: Sequence[Graph]) -> None:
        """Move each chain to its entry of `graphs`."""
        for chain, graph in zip(self.chains, graphs, strict=True):
            chain.state.load(graph.edges)

    def get_graphs(self) -> list[Graph]:
        """Return the current graph of each chain."""
        return [self.model.graph.with_edges(chain.state.g.edges()) for chain in self.chains]

    def map_chains(self, task: Callable[[int], Value], steps: int | None, stage: str) -> list[Value]:
        """Call `task` with the index of each chain. `steps` is its number of steps, if that is known."""
        initial_steps = self.steps
        initial_counts = [(c.proposal_counts.copy(), c.evaluation_counts.copy()) for c in self.chains]
        self.bar.set_description(stage, refresh=False)
        self.bar.reset(steps or math.inf)

        def update_progress() -> None:
            self.bar.update(self.steps - initial_steps - self.bar.n)

        tasks = [partial(task, index) for index in range(len(self.chains))]
        results = run_tasks(tasks, self.workers, update_progress)
        works, step_counts = [], []
        for chain, (initial_proposals, initial_evaluations) in zip(self.chains, initial_counts, strict=True):
            proposals = chain.proposal_counts - initial_proposals
            evaluations = (chain.evaluation_counts - initial_evaluations) * _estimate_evaluation_work(chain)
            works.append(self.mixture.compute_work(proposals, evaluations).sum())
            step_counts.append(proposals.sum())
        self._spent_work += float(np.mean(works))
        if steps or sum(step_counts):
            self._work_per_step = max(float(np.mean(works) / (steps or np.mean(step_counts))), 0.1)
        return results

    def run_warmup(self, steps: int) -> None:
        """Make exactly `steps` steps, and tune the mixture after segments that grow fourfold."""
        stop = self.steps + steps
        while self.steps < stop:
            segment_steps = min(max(3 * self.steps, 4 * self.sweep_steps, 2000), stop - self.steps)
            pilot_lengths = self.mixture.compute_pilot_lengths(self.sweep_steps)
            pilot_steps = PILOT_CYCLES * sum(pilot_lengths)
            has_pilot = self.needs_pilot and pilot_steps <= segment_steps
            self.advance(segment_steps - has_pilot * pilot_steps)
            self.tune(PILOT_CYCLES * has_pilot, pilot_lengths)

    def advance(self, steps: int) -> None:
        """Make `steps` warm-up steps with the current mixture."""
        self.map_chains(lambda index: self.chains[index].advance(steps), steps, "burn-in")
        self._warmup_steps = self.steps

    def tune(
        self, cycles: int, pilot_lengths: list[int] | None = None, exploration_weight: float | None = None
    ) -> None:
        """Tune the mixture after a pilot run of `cycles` cycles, which may be 0.

        By default `exploration_weight` rises from 0 to 1 as warm-up grows from 1,000 to 10,000 sweeps.
        """
        rates = None
        if cycles and self.needs_pilot:
            pilot_lengths = pilot_lengths or self.mixture.compute_pilot_lengths(self.sweep_steps)
            for chain in self.chains:
                chain.adapt(pilot_lengths)

            def run_pilot(index: int) -> FloatTable:
                chain, observer = self.chains[index], self.observers[index]
                return self.mixture.measure_decorrelation_rates(chain, observer, cycles)

            rates = self.map_chains(run_pilot, cycles * sum(pilot_lengths), "tuning")
        if exploration_weight is None:
            exploration_weight = math.log10(max(self._warmup_steps, 1) / (1000 * self.sweep_steps))
        self.mixture.tune(self.chains, min(max(exploration_weight, 0.0), 1.0), rates)

    def draw(self, draws: int, thin: int, kept: Any = (), stage: str = "sampling") -> DrawBatch:
        """Record `draws` draws of each chain, `thin` steps apart, with the graphs of the indices `kept`."""
        burnin = self.steps
        return build_draw_batch(self._record_draws(draws, thin, kept, stage), self.observers[0], burnin, thin)

    def draw_traces(self, draws: int, thin: int, stage: str) -> dict[str, FloatTable]:
        """Return the traces of `draw` without their diagnostics."""
        return _stack_traces(self._record_draws(draws, thin, (), stage), self.observers[0])

    def _record_draws(self, draws: int, thin: int, kept: Any, stage: str) -> list[TraceBuffer]:
        return self.map_chains(
            lambda index: self.chains[index].draw(self.observers[index], draws, thin, kept),
            draws * thin,
            stage,
        )


def build_draw_batch(
    trace_buffers: list[TraceBuffer], observer: Observer, burnin: int, thin: int
) -> DrawBatch:
    """Stack the traces of the chains, and compute their diagnostics."""
    traces = _stack_traces(trace_buffers, observer)
    estimates = {name: estimate(trace) for name, trace in traces.items()}
    return DrawBatch(trace_buffers, burnin, thin, traces, estimates)


def _stack_traces(trace_buffers: list[TraceBuffer], observer: Observer) -> dict[str, FloatTable]:
    chain_traces = [trace_buffer.get_traces(observer) for trace_buffer in trace_buffers]
    return {name: np.stack([chain[name] for chain in chain_traces]) for name in chain_traces[0]}


def _estimate_evaluation_work(chain: Chain) -> float:
    """Return the work of one change evaluation, at the mean degree of the chain's half-edges."""
    degrees = chain.state.g.degree.astype(float)
    return 1 + chain.state.evaluator.cost(float(np.square(degrees).sum() / max(degrees.sum(), 1))) / 4
