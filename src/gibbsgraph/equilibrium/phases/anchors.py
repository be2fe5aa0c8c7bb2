"""Paths from a phase to an ensemble of known weight, and back, which bracket the phase's ln Z.

By Jarzynski's equality, the way out overestimates ln Z of the phase and the way back underestimates ln Z of
the graphs it reaches, at any speed: either falls x on the wrong side with a probability of at most exp(−x).
Melting leads to random graphs, and serves any phase. Cooling leads to a ground state, whose labellings are
counted. It crosses no transition, but its upper bound must allow for other ground states.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy.special import bdtr, entr, expit, gammaln

from gibbsgraph.compiled.arrays import Int64s
from gibbsgraph.graphs.graph import Graph
from gibbsgraph.graphs.symmetry import Symmetry, compute_symmetry
from gibbsgraph.mcmc.annealing import Schedule, concatenate_schedules, run_annealing
from gibbsgraph.mcmc.chain import Chain
from gibbsgraph.models.model import Model

STAGE_STEPS = 8  # between changes of β and μ
MAX_STAGES = 200_000
MAX_INVERSE_TEMPERATURE = 300.0  # excitations of over 0.1 kT have frozen out by then
MAX_BOUND_CORRECTION = 0.02  # if degree bounds change ln Z of the random graphs by more, it is measured
FINAL_MEAN_EDGES = 1e-3  # at the end of dilution


class Bracket(NamedTuple):
    lower: float
    upper: float


class GroundState(NamedTuple):
    """The end of cooling, with its symmetry within the node classes and over all nodes."""

    log_weight: float
    labelled: Symmetry
    shape: Symmetry


def describe_ground_state(graph: Graph, log_weight: float, node_classes: Int64s) -> GroundState:
    labelled = compute_symmetry(graph, node_classes)
    shape = compute_symmetry(graph, np.zeros_like(node_classes)) if node_classes.any() else labelled
    return GroundState(log_weight, labelled, shape)


def run_cooling_cycle(
    chain: Chain, model: Model, node_classes: Int64s, steps: int
) -> tuple[Bracket, GroundState]:
    """Cool a chain and heat it again. The bracket assumes that the phase has this one ground state."""
    progress = _build_progress(steps)
    schedule = Schedule(MAX_INVERSE_TEMPERATURE ** (progress**2), np.zeros(len(progress)))
    cooling = run_annealing(chain, schedule, steps)
    graph = model.graph.with_edges(chain.state.g.edges())
    ground_state = describe_ground_state(graph, chain.state.log_weight, node_classes)
    anchor = MAX_INVERSE_TEMPERATURE * ground_state.log_weight + ground_state.labelled.log_labelling_count
    heating = run_annealing(chain, schedule.reverse_order(), steps)
    return Bracket(anchor + heating, anchor - cooling), ground_state


def run_melting_cycle(
    chain: Chain, model: Model, mean_edges: float, toggle_scale: float, steps: int
) -> Bracket:
    """Turn the model's weight off at a constant mean edge count, and on again."""
    progress, steepness = _build_progress(steps), math.log(2 + toggle_scale)
    betas = np.expm1(steepness * progress[::-1]) / math.expm1(steepness)
    space = model.sample_space
    free_edges = min(max(mean_edges - len(space.fixed_edges), 0), space.pair_count)
    field = 0.0 if model.conserve else math.log((free_edges + 0.5) / (space.pair_count - free_edges + 0.5))
    schedule, anchor = Schedule(betas, field * (1 - betas)), bracket_random_graphs(model, field)
    if not model.conserve and anchor.upper - anchor.lower > MAX_BOUND_CORRECTION:
        dilution, log_z = build_dilution(model, field, steps)
        schedule, anchor, steps = concatenate_schedules(schedule, dilution), Bracket(log_z, log_z), 2 * steps
    melting = run_annealing(chain, schedule, steps)
    freezing = run_annealing(chain, schedule.reverse_order(), steps)
    return Bracket(anchor.lower + freezing, anchor.upper - melting)


def build_dilution(model: Model, field: float, steps: int) -> tuple[Schedule, float]:
    """Return the schedule from random graphs at the edge field `field` to no free edge, and ln Z there."""
    space, progress = model.sample_space, _build_progress(steps)
    final_field = min(math.log(FINAL_MEAN_EDGES / max(space.pair_count, 1)), field)
    root_odds = np.interp(progress, [0, 1], np.exp([field / 2, final_field / 2]))  # equal steps in sd
    return Schedule(np.zeros(len(progress)), 2 * np.log(root_odds)), final_field * len(space.fixed_edges)


def bracket_random_graphs(model: Model, field: float = 0.0) -> Bracket:
    """Bracket ln Σ exp(`field` · edges) over the sample space. With a conserved quantity, `field` is 0."""
    space, degrees = model.sample_space, model.graph.degrees
    fixed_count, pair_count = len(space.fixed_edges), space.pair_count
    if not model.conserve:
        upper = pair_count * np.logaddexp(0, field) + fixed_count * field
        is_bounded = model.degree_bounds < model.n - 1
        slack = (model.degree_bounds - space.build_minimal_graph().degrees)[is_bounded]
        with np.errstate(
            divide="ignore"
        ):  # by Harris's inequality, meeting the bounds is positively correlated
            return Bracket(upper + np.log(bdtr(slack, model.n - 1, expit(field))).sum(), upper)
    edge_count = len(model.graph.edges) - fixed_count
    subsets = gammaln(pair_count + 1) - gammaln(edge_count + 1) - gammaln(pair_count - edge_count + 1)
    if model.conserve == "edges" and model.degree_bounds.min() >= min(model.n - 1, len(model.graph.edges)):
        return Bracket(subsets, subsets)
    if space.is_restricted:
        return Bracket(0.0, subsets)
    # Pairings of half-edges count each graph with these degrees, and multigraphs too. McKay's asymptotic
    # correction for those is λ + λ²; twice that covers dense graphs.
    pairings = gammaln(2 * edge_count + 1) - gammaln(edge_count + 1) - edge_count * math.log(2)
    pairings -= gammaln(degrees + 1).sum()
    mean_loops = float(degrees @ (degrees - 1.0)) / max(4 * edge_count, 1)
    lower = max(pairings - 2 * (mean_loops + mean_loops**2) - 2, 0.0)
    return Bracket(lower, subsets if model.conserve == "edges" else min(pairings, subsets))


def bound_entropy(model: Model, mean_edges: float, edge_error: float) -> float:
    """Return the largest entropy of an ensemble whose mean edge count is `mean_edges` ± `edge_error`."""
    if model.conserve:
        return bracket_random_graphs(model).upper
    pair_count, free_edges = (
        max(model.sample_space.pair_count, 1),
        mean_edges - len(model.sample_space.fixed_edges),
    )
    density = min((min(free_edges, pair_count - free_edges) + edge_error) / pair_count, 0.5)
    return pair_count * float(entr(density) + entr(1 - density))


def _build_progress(steps: int) -> np.ndarray:
    return np.linspace(0, 1, min(max(steps // STAGE_STEPS, 2), MAX_STAGES))
