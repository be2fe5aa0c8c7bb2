"""`sample` by Markov chains: find the phases, choose the starts and the method, draw, and check."""

import json
import math
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from gibbsgraph import limits
from gibbsgraph.equilibrium.phase_table import encode_phase_table
from gibbsgraph.equilibrium.phases.bridges import build_exchange_moves
from gibbsgraph.equilibrium.phases.defects import find_defect, repair_defects
from gibbsgraph.equilibrium.phases.finder import PhaseSet, find_phases
from gibbsgraph.equilibrium.phases.phase import Phase
from gibbsgraph.equilibrium.run import Run
from gibbsgraph.equilibrium.sampler import MIN_DIAGNOSTIC_DRAWS, Sampler, select_kept_draws
from gibbsgraph.equilibrium.tempering import TemperedSampler, is_tempering_indicated
from gibbsgraph.equilibrium.unvisited_states import estimate_unvisited_errors
from gibbsgraph.errors import LimitError
from gibbsgraph.graphs.graph import Graph
from gibbsgraph.graphs.symmetry import permute_within_classes
from gibbsgraph.io.result import StoredModel
from gibbsgraph.mcmc.chain import LOG_WEIGHT, Chain
from gibbsgraph.mcmc.chain_group import MONITORED, ChainGroup, DrawBatch
from gibbsgraph.mcmc.initial_states import build_initial_graphs
from gibbsgraph.mcmc.mixture import Mixture
from gibbsgraph.mcmc.moves.redraw import BlockModel, Redraw, find_block_model
from gibbsgraph.mcmc.moves.surge import Surge
from gibbsgraph.models.edge_limit import check_expected_edges
from gibbsgraph.models.model import Model
from gibbsgraph.observables.base.observer import Observer

MAX_PHASE_CHAINS = 4  # chains that are started in different phases, however few are requested
MAX_REPAIR_ROUNDS = 3
# A small graph can look constant long before it visits its rare states, and steps cost little there.
MIN_THIN, MIN_ORDERED_THIN = 100, 1000


class SampleSettings(NamedTuple):
    """The checked arguments of `sample`."""

    draws: int
    chains: int
    seed: np.random.SeedSequence
    observe: Any
    burnin: int | None
    thin: int | None
    moves: Any
    start: Any
    workers: int | None
    keep: int | None
    effort: float

    @property
    def is_manual(self) -> bool:
        """Whether the steps are fixed."""
        return self.burnin is not None and self.thin is not None

    @property
    def stride(self) -> int:
        """The diagnostics get enough draws however few are requested, and every stride-th is returned."""
        return 1 if self.thin else math.ceil(MIN_DIAGNOSTIC_DRAWS / self.draws)


class _Outcome(NamedTuple):
    batch: DrawBatch
    kept: np.ndarray
    chain: Chain  # that has finished, and may be disturbed
    observer: Observer
    frequencies: dict[str, float]
    problem: str


def sample_with_chains(
    model: Model, settings: SampleSettings, bar: Any, phase_set: PhaseSet | None = None
) -> Run:
    """Return a run, converged or not. `phase_set` saves the search if it has been made."""
    chain_count = (
        settings.chains if settings.is_manual or settings.start is not None else max(settings.chains, 2)
    )
    mixture = Mixture(model, settings.moves)
    starts = [] if settings.start is None else build_initial_graphs(model, settings.start, chain_count)
    row_count = settings.draws + MIN_DIAGNOSTIC_DRAWS * (not settings.is_manual)
    limits.DENSE_VALUES.check(
        chain_count * row_count * Observer(settings.observe, model.graph, MONITORED).width
    )
    search_arguments = settings.seed, settings.workers, bar, settings.effort

    if settings.is_manual or settings.moves is not None:  # the user's chain is run as it is, and then judged
        group = _create_group(
            model, starts or build_initial_graphs(model, None, chain_count), mixture, settings, bar
        )
        outcome = _run_group(group, settings, may_intervene=False)
        if not outcome.problem:
            phase_set = find_phases(model, [], *search_arguments, sampled=group.get_graphs()[0])
            outcome = outcome._replace(problem=_describe_missed_phase(phase_set, outcome.batch))
        return _build_run(model, settings, outcome, phase_set)

    check_expected_edges(model)
    is_default = settings.start is None and settings.burnin is None and settings.thin is None
    if is_default and (blocks := find_block_model(model)):
        return _build_run(
            model, settings._replace(thin=1), _draw_outright(model, blocks, settings, bar), None
        )
    phase_set = phase_set or find_phases(model, starts, *search_arguments)
    check_phase_sizes(phase_set)
    if is_tempering_indicated(model, phase_set) and (tempered := _run_tempering(model, phase_set, settings)):
        return _build_run(model, settings, tempered, phase_set)
    extra_moves = phase_set.extra_moves if phase_set.search.candidates or phase_set.phases else []
    if phase_set.phases:
        starts = _select_starts(phase_set, max(settings.chains, 2), np.random.default_rng(settings.seed))
        if len(phase_set.relevant) > 1 or phase_set.relevant[0].sds[1] < 1:
            classes = phase_set.search.node_classes
            extra_moves = [*extra_moves, *build_exchange_moves(model, starts[:MAX_PHASE_CHAINS], classes)]
    starts = starts or build_initial_graphs(model, None, chain_count)
    group = _create_group(model, starts, Mixture(model, extra_moves=extra_moves), settings, bar)
    is_ordered = phase_set.phases and phase_set.search.candidates
    outcome = _run_group(group, settings, True, MIN_ORDERED_THIN if is_ordered else MIN_THIN)
    problem = outcome.problem or _describe_negligible_draws(phase_set, outcome.batch)
    return _build_run(model, settings, outcome._replace(problem=problem), phase_set)


def check_phase_sizes(phase_set: PhaseSet) -> None:
    """Refuse a model whose dominant phase is too large to simulate."""
    if problem := phase_set.describe_oversized_phase():
        raise LimitError(f"{problem} Set max_degree, or use terms that saturate, such as gwesp.")


def _create_group(
    model: Model, starts: list[Graph], mixture: Mixture, settings: SampleSettings, bar: Any
) -> ChainGroup:
    return ChainGroup(
        model, starts, mixture, settings.observe, settings.seed, settings.workers, bar, settings.effort
    )


def _select_starts(phase_set: PhaseSet, chain_count: int, rng: np.random.Generator) -> list[Graph]:
    """Return draws from the relevant phases in turn, from unlike origins and with random labellings."""
    phases = phase_set.relevant[:MAX_PHASE_CHAINS]
    classes, starts = phase_set.search.node_classes, []
    for index in range(max(chain_count, len(phases))):
        graphs, turn = phases[index % len(phases)].graphs, index // len(phases)
        graph = graphs[(turn // 2 if turn % 2 == 0 else -1 - turn // 2) % len(graphs)]
        starts.append(permute_within_classes(graph, classes, rng))
    return starts


def _run_group(
    group: ChainGroup, settings: SampleSettings, may_intervene: bool, thin_floor: int = 1
) -> _Outcome:
    """Warm up and draw. With `may_intervene`, chains may be steered, and defects are repaired."""
    sampler, model, stride = (
        Sampler(group, not may_intervene, thin_floor),
        group.model,
        settings.stride,
    )
    group.run_warmup(settings.burnin or 0)
    for repair_round in range(MAX_REPAIR_ROUNDS + 1):
        thin = 0 if settings.is_manual else sampler.warm_up_until_converged(may_steer=may_intervene)
        kept = select_kept_draws(
            settings.draws, settings.keep, sum(c.state.g.edge_count + 1 for c in group.chains)
        )
        if settings.thin:
            draws = settings.draws if settings.is_manual else max(settings.draws, MIN_DIAGNOSTIC_DRAWS)
            batch = group.draw(draws, settings.thin, kept)
        else:
            batch = sampler.sample_until_target_ess(settings.draws * stride, thin, (kept + 1) * stride - 1)
        problem = sampler.describe_problem(batch)
        if may_intervene and repair_round < MAX_REPAIR_ROUNDS and group.spent_fraction < 0.7:
            if not any(
                group.map_chains(lambda i: repair_defects(group.chains[i].state, model), None, "checking")
            ):
                break
        else:
            problem = problem or _describe_defect(group)
            break
    return _Outcome(
        batch, kept, group.chains[0], group.observers[0], group.mixture.get_frequencies(), problem
    )


def _describe_defect(group: ChainGroup) -> str:
    defects = group.map_chains(
        lambda index: find_defect(group.chains[index].state, group.model), None, "checking"
    )
    for gain, pairs in filter(None, defects):
        labels = [tuple(group.model.graph.labels[node] for node in pair) for pair in pairs.tolist()]
        return (
            f"A chain is frozen at a defect: toggling the pairs {labels} raises the log weight by {gain:.3g}."
        )
    return ""


def _draw_outright(model: Model, blocks: BlockModel, settings: SampleSettings, bar: Any) -> _Outcome:
    """Every draw is exact and independent, so there is no warm-up and no verdict."""
    mixture = Mixture(model, [], extra_moves=[partial(Redraw, blocks)])
    starts = [model.sample_space.build_minimal_graph()] * settings.chains
    group = _create_group(model, starts, mixture, settings, bar)
    edge_count = settings.chains * math.ceil(blocks.mean_edge_count + 1)
    kept = select_kept_draws(settings.draws, settings.keep, edge_count)
    batch, local_chain = group.draw(settings.draws, 1, kept), Chain(group.chains[0].state, [Surge()], [1])
    return _Outcome(batch, kept, local_chain, group.observers[0], mixture.get_frequencies(), "")


def _run_tempering(model: Model, phase_set: PhaseSet, settings: SampleSettings) -> _Outcome | None:
    sampler = TemperedSampler(
        phase_set,
        model,
        settings.observe,
        max(settings.chains, 2),
        settings.seed,
        settings.workers,
        settings.effort,
    )
    kept, stride = (
        select_kept_draws(settings.draws, settings.keep, model.sample_space.pair_count),
        settings.stride,
    )
    draws = max(settings.draws * stride, MIN_DIAGNOSTIC_DRAWS)
    batch = sampler.sample_until_target_ess(
        draws, (kept + 1) * stride - 1, settings.burnin or 0, settings.thin
    )
    chain, frequencies = sampler.ladders[0].chains[0], sampler.mixture.get_frequencies()
    return batch and _Outcome(batch, kept, chain, sampler.observers[0], frequencies, "")


def _describe_missed_phase(phase_set: PhaseSet, batch: DrawBatch) -> str:
    sampled = _summarise_draws(batch, phase_set.disordered)
    missed = [phase for phase in phase_set.relevant if not phase.overlaps_with(sampled)]
    finding = phase_set.describe_oversized_phase()
    if missed and not finding:
        finding = (
            f"The chains, at {sampled.mean_edges:,.6g} edges, never visit a phase with "
            f"{missed[0].mean_edges:,.6g} edges whose weight is not negligible."
        )
    return finding


def _describe_negligible_draws(phase_set: PhaseSet, batch: DrawBatch) -> str:
    """A last check: the draws must not lie in a phase that was dropped."""
    sampled = _summarise_draws(batch, phase_set.disordered)
    overlapping = [phase for phase in phase_set.phases if phase.overlaps_with(sampled)]
    if overlapping and not set(overlapping) & set(phase_set.relevant):
        return _describe_missed_phase(phase_set, batch)
    return ""


def _summarise_draws(batch: DrawBatch, graph: Graph) -> Phase:
    values = np.array([batch.traces[name].ravel() for name in (LOG_WEIGHT, *MONITORED)])
    return Phase([graph], (values.min(1) + values.max(1)) / 2, np.ptp(values, axis=1) / 6, 0.0, False)


def _build_run(model: Model, settings: SampleSettings, outcome: _Outcome, phase_set: PhaseSet | None) -> Run:
    batch, stride = outcome.batch, settings.stride
    buffers = batch.trace_buffers[: settings.chains]
    rows = np.stack([buffer.table[stride - 1 :: stride][: settings.draws] for buffer in buffers])
    edge_lists = [buffer.edges((draw + 1) * stride - 1) for buffer in buffers for draw in outcome.kept]
    phase_rows, phase_graphs = phase_set.tabulate_phases() if phase_set else ([], [])
    errors = estimate_unvisited_errors(rows, outcome.chain, outcome.observer, phase_rows, phase_graphs)
    if model.conserve:
        errors.pop("edges", None)
    phase_edge_lists = [graph.edges for graph in phase_graphs]
    if len(phase_rows) < 2 and not outcome.problem:
        phase_rows, phase_edge_lists = [[0, 0, 0, batch.estimates["edges"].mean]], edge_lists[-1:]
    data = outcome.observer.to_dataset(rows, ("chain", "draw"))
    data.attrs = {
        "seed": str(settings.seed.entropy),
        "burnin": batch.burnin,
        "thin": batch.thin * stride,
        "moves": json.dumps(outcome.frequencies),
        "problem": outcome.problem,
        "phases": encode_phase_table(phase_rows),
        "extra_errors": json.dumps(errors),
    }
    return Run(data, StoredModel.from_model(model), outcome.kept, edge_lists + phase_edge_lists)
