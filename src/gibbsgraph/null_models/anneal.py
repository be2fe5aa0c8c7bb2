"""Simulated annealing of a graph towards target statistics, by edge swaps."""

from typing import NamedTuple

import numpy as np

from gibbsgraph import terms
from gibbsgraph.compiled.arrays import Floats
from gibbsgraph.graphs.graph import Graph
from gibbsgraph.mcmc.chain import Chain
from gibbsgraph.mcmc.chain_state import ChainState
from gibbsgraph.mcmc.moves.closing_swap import ClosingSwap
from gibbsgraph.mcmc.moves.joint_swap import JointSwap
from gibbsgraph.mcmc.moves.move import Move
from gibbsgraph.mcmc.moves.swap import Swap
from gibbsgraph.mcmc.moves.targeted_swap import TargetedSwap
from gibbsgraph.models.model import Model
from gibbsgraph.null_models.annealing_targets import PROFILE_TOLERANCE_FACTOR, AnnealingTarget
from gibbsgraph.parallel import get_cancellation_token

STOP_FRACTION = 0.3  # annealing stops at this fraction of the allowed error
BETAS = np.geomspace(0.1, 3.0, 16)  # the stages of one cooling cycle
FINAL_STAGE_COUNT = 3
INITIAL_SWEEPS, MAX_SWEEPS = 40, 4000  # steps per edge, in the first cycle and in total


class AnnealingResult(NamedTuple):
    edges: np.ndarray
    errors: dict[str, float]
    steps: int


def get_allowed_error(target: AnnealingTarget, tolerance: float) -> float:
    return PROFILE_TOLERANCE_FACTOR * tolerance if target.is_profile else tolerance


def anneal_graph(
    graph: Graph,
    targets: list[AnnealingTarget],
    joint: bool,
    tolerance: float,
    effort: float,
    seed: np.random.SeedSequence,
) -> AnnealingResult:
    """Run cooling cycles of doubling length, and return the best graph at the end of a cycle.

    Stop when the relative error is within STOP_FRACTION of the allowed error. After `soft_step_limit` steps,
    also stop if it is within the allowed error, or exceeds 3 times that and fell by under 5% in three cycles.
    """
    hamiltonian = sum(terms.target(target.term, target.values, target.weights) for target in targets)
    model = Model(hamiltonian, graph, conserve="degrees")
    state, edge_count = ChainState(model, graph.edges, seed), len(graph.edges)
    chain, target_terms = _create_chain(state, targets, joint), state.evaluator.tracker.terms
    soft_step_limit = effort * min(2e4 * edge_count, 2e7)
    hard_step_limit = effort * max(MAX_SWEEPS * edge_count, min(2e6 * edge_count, 2e8))
    steps = max(INITIAL_SWEEPS * edge_count, 20_000) if edge_count else 0
    best_ratios: list[float] = []  # by cycle: the minimum so far of the largest error / allowed error
    while True:
        for betas in zip(
            *(_compute_betas(target, targets, len(best_ratios)) for target in targets), strict=True
        ):
            for term, beta in zip(target_terms, betas, strict=True):
                term.theta[0] = -beta
            chain.advance(steps // len(BETAS))
        errors = {
            target.name: target.compute_relative_error(term.dependencies[0].current)
            for target, term in zip(targets, target_terms, strict=True)
        }
        ratio = max(errors[target.name] / get_allowed_error(target, tolerance) for target in targets)
        if not best_ratios or ratio < best_ratios[-1]:
            best = state.g.edges(), errors
        best_ratios.append(best_ratio := min([ratio, *best_ratios]))
        is_stalled = len(best_ratios) > 4 and best_ratio > max(3, 0.95 * best_ratios[-4])
        steps *= 2
        step_limit = soft_step_limit if best_ratio <= 1 or is_stalled else hard_step_limit
        if (
            best_ratio <= STOP_FRACTION
            or chain.steps + steps >= step_limit
            or get_cancellation_token().requested
        ):
            return AnnealingResult(*best, chain.steps)


def _compute_betas(target: AnnealingTarget, targets: list[AnnealingTarget], cycle_count: int) -> Floats:
    """Return β by stage. A scalar target is down-weighted beside a profile, and up-weighted at the end."""
    if target.is_profile:
        return BETAS
    emphasis = np.full(len(BETAS), 0.3 if any(other.is_profile for other in targets) else 1.0)
    emphasis[-FINAL_STAGE_COUNT:] = np.geomspace(1, 4 * 1.5**cycle_count, FINAL_STAGE_COUNT)
    return BETAS * emphasis


def _create_chain(state: ChainState, targets: list[AnnealingTarget], joint: bool) -> Chain:
    """Scalar targets need only exact Metropolis moves. Profiles and joint degrees add `TargetedSwap`."""
    proposal_counts: dict[Move, int] = {JointSwap(state.g.degree.copy()) if joint else Swap(): 32}
    tracked_terms = {
        target.name: term.dependencies[0]
        for target, term in zip(targets, state.evaluator.tracker.terms, strict=True)
    }
    if triangle_targets := [target for target in targets if target.name != "assortativity"]:
        finest = max(triangle_targets, key=lambda target: (target.is_profile, len(target.values)))
        if not joint:
            proposal_counts[ClosingSwap()] = 64 if finest.is_profile else 256
        if joint or finest.is_profile:
            value_of = np.zeros(state.g.n, np.int32) if finest.value_of is None else finest.value_of
            proposal_counts[TargetedSwap(tracked_terms[finest.name], finest.values, value_of, joint)] = 512
    return Chain(state, list(proposal_counts), list(proposal_counts.values()))
