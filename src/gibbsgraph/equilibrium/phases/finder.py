"""Finding the phases of a model, and dropping those of negligible weight without crossing a barrier."""

import contextlib
import math
from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from gibbsgraph.compiled.random import Seed, derive_seed
from gibbsgraph.equilibrium.phases.anchors import (
    Bracket,
    GroundState,
    bound_entropy,
    describe_ground_state,
    run_cooling_cycle,
    run_melting_cycle,
)
from gibbsgraph.equilibrium.phases.bridges import build_motif_moves
from gibbsgraph.equilibrium.phases.defects import repair_defects
from gibbsgraph.equilibrium.phases.phase import NEGLIGIBLE_LOG_WEIGHT, Phase
from gibbsgraph.equilibrium.phases.search import SearchResult, has_listed_pairs, search_candidates
from gibbsgraph.errors import InputError
from gibbsgraph.graphs.graph import Graph
from gibbsgraph.graphs.symmetry import permute_within_classes
from gibbsgraph.mcmc.chain import LOG_WEIGHT
from gibbsgraph.mcmc.chain_group import MONITORED, ChainGroup
from gibbsgraph.mcmc.initial_states import build_disordered_graph, build_initial_graphs
from gibbsgraph.mcmc.mixture import Mixture, MoveFactory
from gibbsgraph.models.model import Model
from gibbsgraph.parallel import run_tasks

RELAXATION_SWEEPS = 8
SUMMARY_DRAWS = 24
MAX_RELAXATION_DOUBLINGS = 4
MIN_JUMP = 12.0  # in log weight, beyond thermal fluctuations
MIN_SWEEP_STEPS = 100
CYCLE_SWEEPS = (10, 40, 160, 640)  # in each direction, in successive rounds
BALANCED_WIDTH = 3.0  # phases whose brackets are this narrow and still overlap are near balance
MAX_WORK_ALLOWANCE = 8.0  # added to a stochastic bound, which then fails with a probability below exp(−8)
MAX_PHASES = 12
MAX_BUDGET_FRACTION = 0.3
EXPLORATION_WEIGHT = 0.7
STAGE = "searching for phases"


class PhaseSet(NamedTuple):
    """The phases that were found, heaviest first. There are none if nothing competes with disorder."""

    phases: list[Phase]
    search: SearchResult
    extra_moves: list[MoveFactory]  # that chains need in ordered phases
    disordered: Graph

    @property
    def relevant(self) -> list[Phase]:
        """The phases that were not shown to be negligible."""
        best_lower = max((phase.lower for phase in self.phases), default=0.0)
        return [phase for phase in self.phases if not phase.is_negligible(best_lower)]

    def describe_oversized_phase(self) -> str:
        """Describe a phase that outweighs all others and is too large to simulate, if there is one."""
        motif = self.search.oversized
        if motif is None or motif.log_weight < max(phase.upper for phase in self.phases):
            return ""
        return (
            f"The model is degenerate: most of its weight is on graphs with at least {motif.edge_count:,} "
            f"edges among {len(motif.pool_indices):,} nodes, which are too large to simulate."
        )

    def tabulate_phases(self) -> tuple[list[list[float]], list[Graph]]:
        """Return the rows of `Run.phases`, and a graph for each."""
        if not self.phases:
            return [], []
        best, *others = self.phases
        rows = [[0.0, 0.0, 0.0, best.mean_edges]]
        for phase in others:
            bounds = phase.lower - best.upper, phase.upper - best.lower
            rows.append([phase.log_z - best.log_z, *bounds, phase.mean_edges])
        return rows, [phase.graphs[-1] for phase in self.phases]


def find_phases(
    model: Model,
    starts: Sequence[Graph],
    seed: Seed,
    workers: int | None,
    bar: Any,
    effort: float = 1.0,
    sampled: Graph | None = None,
) -> PhaseSet:
    """Search for phases, also from the model's own graph and from `starts`, and bracket their weights.

    The graph `sampled` is compared too, but only if anything competes with disorder.
    """
    finder = PhaseFinder(model, seed, workers, bar, effort)
    finder.relax_candidates(starts)
    if sampled is not None and finder.phases:
        finder.relax_graph(sampled, is_seeded=True)
    finder.separate_phases()
    return finder.get_phase_set()


class PhaseFinder:
    def __init__(self, model: Model, seed: Seed, workers: int | None, bar: Any, effort: float) -> None:
        self.model, self.disordered, self.phases = model, build_disordered_graph(model), list[Phase]()
        self.search = run_tasks([partial(search_candidates, model, self.disordered, seed, effort)], 1)[0]
        self.extra_moves = build_motif_moves(model, self.search)
        self._group_arguments = (), derive_seed(seed, "phases"), workers, bar, effort, MONITORED
        self._group: ChainGroup | None = None

    @property
    def group(self) -> ChainGroup:
        """Two chains, which visit each phase in turn."""
        if self._group is None:
            # The excursions of `nucleate` are fitted to β = 1, and are very long at any other.
            names = [name for name in Mixture(self.model).get_frequencies() if name != "nucleate"]
            mixture = Mixture(self.model, names, self.extra_moves)
            self._group = ChainGroup(self.model, [self.disordered] * 2, mixture, *self._group_arguments)
        return self._group

    def get_phase_set(self) -> PhaseSet:
        return PhaseSet(
            sorted(self.phases, key=lambda phase: -phase.log_z),
            self.search,
            self.extra_moves,
            self.disordered,
        )

    def relax_candidates(self, starts: Sequence[Graph], always: bool = False) -> None:
        """Run chains from each candidate until they are stationary, and collect their phases."""
        model, graphs = self.model, [*(c.graph for c in self.search.candidates if not c.is_dilute), *starts]
        with contextlib.suppress(InputError):  # it may lie outside the sample space
            graphs.append(model.check_graph(model.graph))
        graphs = [graph for graph in dict.fromkeys(graphs) if graph != self.disordered]
        if not (graphs or self.search.oversized or always):
            return
        if model.conserve or model.sample_space.is_restricted:
            graphs += build_initial_graphs(model, "cliques", 1)
        for graph in self.disordered, *graphs:
            self.relax_graph(graph, is_seeded=graph is not self.disordered)

    def relax_graph(self, graph: Graph, is_seeded: bool) -> None:
        group = self.group
        group.load_graphs([graph] * 2)
        # Local moves go first, or a move that builds a whole motif could skip the disordered phase.
        for chain in group.chains:
            chain.adapt(self._get_local_proposal_counts())
        for _ in range(3):  # a sweep grows with the graph
            group.advance(RELAXATION_SWEEPS * self._sweep_steps)
        for _ in range(2):
            group.tune(0, exploration_weight=EXPLORATION_WEIGHT)
            group.advance(RELAXATION_SWEEPS * self._sweep_steps // 2)
        for doubling in range(MAX_RELAXATION_DOUBLINGS + 1):
            group.map_chains(lambda index: repair_defects(group.chains[index].state, self.model), None, STAGE)
            summaries = self._summarise_chains(is_seeded, thin=self._sweep_steps << doubling)
            is_stationary = not any(summary.drift for summary in summaries)
            if is_stationary or group.spent_fraction > MAX_BUDGET_FRACTION / 2:
                break
        for summary in summaries:
            self._register_phase(summary)
        self._verify_node_classes(summaries[0].graphs[0])

    def _verify_node_classes(self, graph: Graph) -> None:
        """The classes of a user's term are inferred. Drop them if a relabelling changes a graph's weight."""
        state, rng, log_weights = self.group.chains[0].state, np.random.default_rng(0), []
        for variant in (
            graph,
            *(permute_within_classes(graph, self.search.node_classes, rng) for _ in range(2)),
        ):
            state.load(variant.edges)
            log_weights.append(state.log_weight)
        if not np.allclose(log_weights, log_weights[0], 1e-9, 1e-9):
            self.search = self.search._replace(node_classes=np.arange(graph.n))

    def resembles_relevant_phase(self, graph: Graph) -> bool:
        """Return True if a relevant phase has about as many edges as `graph`."""
        edge_count = len(graph.edges)
        return any(
            abs(phase.mean_edges - edge_count) <= 0.25 * edge_count for phase in self.get_phase_set().relevant
        )

    def _get_local_proposal_counts(self) -> list[int]:
        mixture = self.group.mixture
        return [8 if move.is_irreducible else int(move.barrier_weight == 1) for move in mixture.move_classes]

    @property
    def _sweep_steps(self) -> int:
        return max(self.group.sweep_steps, MIN_SWEEP_STEPS)

    def _summarise_chains(self, is_seeded: bool, thin: int) -> list[Phase]:
        group = self.group
        traces = group.draw_traces(SUMMARY_DRAWS, thin, STAGE)
        tables = np.stack([traces[name] for name in (LOG_WEIGHT, *MONITORED)], axis=-1)
        summaries = []
        for table, graph in zip(tables, group.get_graphs(), strict=True):
            earlier, later = table[: SUMMARY_DRAWS // 2], table[SUMMARY_DRAWS // 2 :]
            noise = np.sqrt(np.mean(np.diff(table, axis=0) ** 2, axis=0) / 2)  # blind to a steady trend
            shifts = np.abs(later.mean(axis=0) - earlier.mean(axis=0))
            # One early jump inflates the noise, and its spread would make unlike phases overlap.
            has_jumped = abs(table[0, 0] - later[:, 0].mean()) > 6 * later[:, 0].std() + MIN_JUMP
            has_trend = (shifts[:2] > 2.5 * noise[:2] + 1e-6).any()
            drift = float(max(shifts[:2])) if has_jumped or has_trend else 0.0
            sds = np.maximum(later.std(axis=0), np.where(drift, 0, table.std(axis=0)))
            summary = Phase([graph], later.mean(axis=0), sds, drift, is_seeded)
            summary.upper = summary.mean_log_weight + bound_entropy(
                self.model, summary.mean_edges, sds[1] + 1
            )
            summary.upper += 2 * sds[0] + 2
            summaries.append(summary)
        return summaries

    def _register_phase(self, summary: Phase) -> Phase:
        """Return the known phase that `summary` overlaps with, or else add it."""
        for phase in self.phases:
            if phase.overlaps_with(summary):
                phase.graphs = [*phase.graphs[: 2 * MAX_PHASES], *summary.graphs]
                phase.is_seeded |= summary.is_seeded
                phase.drift = min(phase.drift, summary.drift)
                return phase
        self.phases.append(summary)
        return summary

    def separate_phases(self) -> None:
        """Bracket ln Z of the phases ever more tightly, until one is left or the rest are near balance."""
        if len(self.phases) < 2:
            return
        for phase in self.phases:
            self._count_labellings(phase)
        for round_index, sweeps in enumerate(CYCLE_SWEEPS):
            for phase in self.get_phase_set().phases:
                relevant = self.get_phase_set().relevant
                is_open = phase in relevant and len(relevant) > 1 and phase.estimate_width > BALANCED_WIDTH
                if not round_index or (is_open and self.group.spent_fraction < MAX_BUDGET_FRACTION):
                    self.measure_phase(phase, sweeps)

    def _count_labellings(self, phase: Phase) -> None:
        """All labellings of one draw are a lower bound on the phase."""
        graph, state = phase.graphs[-1], self.group.chains[0].state
        state.load(graph.edges)
        draw = describe_ground_state(graph, state.log_weight, self.search.node_classes)
        phase.lower = max(phase.lower, draw.log_weight + draw.labelled.log_labelling_count)

    def measure_phase(self, phase: Phase, sweeps: int) -> None:
        """Run a cooling cycle on each chain, and a melting cycle too unless that has decided its status."""
        self.cool_phase(phase, sweeps)
        is_dropped = phase.is_negligible(max(other.lower for other in self.phases))
        if phase.ground_state_certificate is not None or (is_dropped and phase.is_seeded):
            return
        self.melt_phase(phase, sweeps)

    def melt_phase(self, phase: Phase, sweeps: int) -> list[Bracket]:
        steps, scale = self._load_phase(phase, sweeps), self.search.toggle_scale

        def melt_chain(index: int) -> Bracket:
            return run_melting_cycle(self.group.chains[index], self.model, phase.mean_edges, scale, steps)

        return self._apply_brackets(phase, self.group.map_chains(melt_chain, None, STAGE))

    def _load_phase(self, phase: Phase, sweeps: int) -> int:
        self.group.load_graphs([phase.graphs[0], phase.graphs[-1]])
        self.group.advance(2 * self._sweep_steps)
        self.group.tune(0, exploration_weight=EXPLORATION_WEIGHT)
        return sweeps * self._sweep_steps

    def cool_phase(self, phase: Phase, sweeps: int) -> list[Bracket]:
        steps, classes = self._load_phase(phase, sweeps), self.search.node_classes

        def cool_chain(index: int) -> tuple[Bracket, GroundState]:
            return run_cooling_cycle(self.group.chains[index], self.model, classes, steps)

        brackets, (first, second) = zip(*self.group.map_chains(cool_chain, None, STAGE), strict=True)
        is_unique = phase.is_seeded and first.labelled.certificate == second.labelled.certificate
        is_unique &= not has_listed_pairs(self.model)  # relabelling may not reach the equivalent graphs
        has_one_shape = phase.is_seeded and first.shape.certificate == second.shape.certificate
        # Other ground states may place unlike nodes differently, or have another shape of equal complexity.
        allowances = [
            0.0
            if is_unique
            else state.shape.log_labelling_count
            - state.labelled.log_labelling_count
            + (0.0 if has_one_shape else state.shape.description_length)
            for state in (first, second)
        ]
        phase.ground_state_certificate = first.labelled.certificate if is_unique else None
        return self._apply_brackets(phase, list(brackets), max(allowances))

    def _apply_brackets(
        self, phase: Phase, brackets: list[Bracket], uncounted_entropy: float = 0.0
    ) -> list[Bracket]:
        """Tighten the bounds. A lower bound belongs to the phase in which its chain has ended.

        Return the brackets of the chains that came back to `phase`.
        """
        lowers, uppers = np.array(brackets).T
        spread = float(np.ptp([*lowers, *uppers]))
        allowance = min(3 * math.sqrt(spread), MAX_WORK_ALLOWANCE)
        summaries, returned = self._summarise_chains(phase.is_seeded, self._sweep_steps // 2), []
        for summary, (lower, upper) in zip(summaries, brackets, strict=True):
            is_heavy = lower > max(other.lower for other in self.phases) - NEGLIGIBLE_LOG_WEIGHT
            if phase.overlaps_with(summary) or phase.has_excitation(summary):
                returned.append(Bracket(lower, upper))
                phase.lower = max(phase.lower, lower - allowance)
            elif is_heavy and len(self.phases) < MAX_PHASES:
                other = self._register_phase(summary)
                other.lower = max(other.lower, lower - MAX_WORK_ALLOWANCE)
        phase.upper = max(min(phase.upper, uppers.min() + uncounted_entropy + allowance), phase.lower)
        lower = float(np.mean([bracket.lower for bracket in returned])) if returned else phase.lower
        width = max(spread, uppers.mean() - lower) + uncounted_entropy
        if width <= phase.estimate_width:
            phase.estimate, phase.estimate_width = (lower + uppers.mean()) / 2, width
        return returned
