"""The search for ordered graphs that may belong to a phase of their own. It uses only the model's weight."""

import math
from typing import NamedTuple

import numpy as np

from gibbsgraph.compiled.arrays import FloatTable, Int64s
from gibbsgraph.compiled.random import Seed, derive_seed
from gibbsgraph.equilibrium.phases.annealed_motifs import find_annealed_motifs
from gibbsgraph.equilibrium.phases.block_motifs import BASIC_FAMILIES, FURTHER_FAMILIES, score_block_families
from gibbsgraph.equilibrium.phases.cone_motifs import find_cone_motifs
from gibbsgraph.equilibrium.phases.directed_motifs import find_directed_motifs, pair_senders_with_receivers
from gibbsgraph.equilibrium.phases.motif import Motif, MotifScorer
from gibbsgraph.equilibrium.phases.node_pools import NodePools, build_node_pools
from gibbsgraph.equilibrium.phases.orbit_annealing import OrbitAnnealer
from gibbsgraph.equilibrium.phases.regular_motifs import find_regular_motifs
from gibbsgraph.equilibrium.phases.tiling import TilingPlan, TilingPlanner, build_tiling
from gibbsgraph.graphs.graph import Graph
from gibbsgraph.models.model import Model
from gibbsgraph.terms.base.properties import find_node_classes

BASIC_FAMILY_WORK, FURTHER_FAMILY_WORK = 5e3, 2e4  # change evaluations, for each family
DIRECTED_FAMILY_WORK = 1e6
ANNEALING_WORK = 6e4  # at a coupling strength of 1
MAX_STRENGTH = 200.0  # the work grows with the square of the largest coefficient, up to this factor
MAX_FAMILY_STRENGTH = 40.0
FULL_ANNEALING_NODES = 24  # smaller models have fewer structures, and get less work
MAX_CANDIDATES, MAX_DILUTE_CANDIDATES = 4, 2


class Candidate(NamedTuple):
    graph: Graph
    motif: Motif  # the lead motif of its tiling
    pools: NodePools
    is_dilute: bool  # see `TilingPlan`

    @property
    def is_plain_clique(self) -> bool:
        """Whether the motif is a clique of like nodes, which the default moves assemble."""
        return self.motif.is_clique and len(self.pools.pools) == 1 and self.pools.is_exchangeable


class SearchResult(NamedTuple):
    candidates: list[Candidate]
    oversized: Motif | None  # the best motif that is too large to simulate
    node_classes: Int64s  # nodes of one class are exchangeable
    toggle_scale: float  # the largest change in the log weight of a term that one edge was seen to make


def search_candidates(model: Model, disordered: Graph, seed: Seed, effort: float = 1.0) -> SearchResult:
    """Find tilings that may have weight and that chains may not reach from the graph `disordered`."""
    rng, scorer = np.random.default_rng(derive_seed(seed, "search")), MotifScorer(model)
    bounds = model.graph.degrees if model.conserve == "degrees" else model.degree_bounds.astype(np.int64)
    space = model.sample_space
    pool_classes = find_node_classes(
        model.theta, model.graph, [bounds, space.free_pairs.node_class], infer=True
    )
    node_classes = np.arange(model.n) if has_listed_pairs(model) else pool_classes
    if space.has_one_graph():
        return SearchResult([], None, node_classes, 0.0)
    max_edges, edge_field = math.inf, 0.0
    if model.conserve:  # an edge in a motif gives up the weight and the entropy of an edge at random
        max_edges = len(disordered.edges) - len(space.fixed_edges)
        mean_log_weight = scorer.trace_log_weights(disordered.edges)[-1].sum() / max_edges
        edge_field = -mean_log_weight - math.log(math.e * space.pair_count / max_edges)

    plans: list[TilingPlan] = []
    for pools in build_node_pools(pool_classes, bounds, scorer, rng):
        motifs = _find_motifs(model, pools, scorer, max_edges, edge_field, rng, effort)
        if model.conserve == "degrees":
            motifs = [motif for motif in motifs if _is_saturated(motif, pools)]
        if motifs:
            plans += TilingPlanner(motifs, pools, max_edges, edge_field).plan_tilings()
    if model.graph.kind == "directed" and model.conserve != "degrees" and not scorer.is_dyadic.all():
        pools = pair_senders_with_receivers(pools)
        if motifs := list(find_directed_motifs(pools, scorer, max_edges, effort * DIRECTED_FAMILY_WORK)):
            plans += TilingPlanner(motifs, pools, max_edges, edge_field).plan_tilings()
    plans.sort(key=lambda plan: -plan.score)
    oversized = next((plan.parts[0][0] for plan in plans if plan.parts[0][0].edges is None), None)
    candidates = []
    plans = [plan for plan in plans if plan.parts[0][0].edges is not None]
    condensed, dilute = ([plan for plan in plans if plan.is_dilute == value] for value in (False, True))
    for plan in _select_plans(condensed) + _select_plans(dilute)[:MAX_DILUTE_CANDIDATES]:
        if (graph := build_tiling(plan, model, scorer, disordered)) is not None:
            candidates.append(Candidate(graph, plan.parts[0][0], plan.pools, plan.is_dilute))
    return SearchResult(
        candidates, oversized, node_classes, max(scorer.max_change, _get_strength(model, scorer))
    )


def has_listed_pairs(model: Model) -> bool:
    """Return True if the sample space singles out pairs, so that no permutation is known to preserve it."""
    return bool(len(model.sample_space.free_pairs.listed_codes) or len(model.sample_space.fixed_edges))


def _find_motifs(
    model: Model,
    pools: NodePools,
    scorer: MotifScorer,
    max_edges: float,
    edge_field: float,
    rng: np.random.Generator,
    effort: float,
) -> list[Motif]:
    basic = list(score_block_families(BASIC_FAMILIES, pools, scorer, max_edges, BASIC_FAMILY_WORK))
    motifs = [motif for scores in basic for motif in scores.motifs]
    if scorer.is_dyadic.all() or not basic:
        return []
    edge_log_weights = np.concatenate([scores.edge_log_weights for scores in basic])
    if not _may_order(edge_log_weights, scorer.is_dyadic, edge_field, model.n):
        return motifs
    strength = effort * min(max(_get_strength(model, scorer) ** 2, 1.0), MAX_STRENGTH)
    for families, work in (BASIC_FAMILIES, 5 * FURTHER_FAMILY_WORK), (FURTHER_FAMILIES, FURTHER_FAMILY_WORK):
        work *= min(strength, MAX_FAMILY_STRENGTH) / len(pools.pools)
        motifs += [
            m for s in score_block_families(families, pools, scorer, max_edges, work) for m in s.motifs
        ]
    work = FURTHER_FAMILY_WORK * min(strength, MAX_FAMILY_STRENGTH) / len(pools.pools)
    motifs += find_cone_motifs(pools, scorer, max_edges, work)
    if not (model.conserve or model.sample_space.is_restricted):
        motifs += find_regular_motifs(pools, scorer, work)
    if len(model.sample_space.fixed_edges):  # annealing needs isolated nodes
        return motifs
    if model.conserve == "degrees":  # only a saturated graph is of use
        edge_field = 10 * max(scorer.max_change, 1.0)
    annealer = OrbitAnnealer(model, edge_field, np.random.SeedSequence(rng.integers(2**62)))
    work = ANNEALING_WORK * strength * min(model.n / FULL_ANNEALING_NODES, 1.0) ** 3
    return motifs + find_annealed_motifs(
        annealer, pools, scorer, max_edges, model.conserve == "degrees", work, rng
    )


def _may_order(
    edge_log_weights: FloatTable, is_dyadic: np.ndarray, edge_field: float, node_count: int
) -> bool:
    """Return False if no structure of degree 3 could make up for its loss of entropy.

    Each interaction is credited with twice the best log weight per edge that it has in any block, and with
    none of its penalties. An interaction that no block shows could reward anything.
    """
    interactions = edge_log_weights[:, ~is_dyadic]
    reward = np.maximum(interactions.max(axis=0), 0).sum()
    edge_log_weight = edge_log_weights[:, is_dyadic].sum(axis=1).max() + edge_field + 2 * reward
    return bool(1.5 * edge_log_weight + math.log(node_count) - 1 > 0 or not interactions.any(axis=0).all())


def _get_strength(model: Model, scorer: MotifScorer) -> float:
    interactions = (
        term for term, is_dyadic in zip(scorer.terms, scorer.is_dyadic, strict=True) if not is_dyadic
    )
    return max((float(np.abs(model.theta[term]).max()) for term in interactions), default=0.0)


def _is_saturated(motif: Motif, pools: NodePools) -> bool:
    return 2 * motif.edge_count == pools.degree_bounds[pools.assign_nodes(motif.pool_indices)].sum()


def _select_plans(plans: list[TilingPlan]) -> list[TilingPlan]:
    """Return the best plans with unlike lead motifs, and the one that thermal motion could help most.

    Chains resize a clique by themselves, so cliques of the same pools count as alike.
    """
    distinct: dict[object, TilingPlan] = {}
    for plan in plans:
        lead = plan.parts[0][0]
        key = (
            tuple(np.unique(lead.pool_indices))
            if lead.is_clique
            else (len(lead.pool_indices), lead.edge_count, round(lead.log_weight, 6))
        )
        distinct.setdefault((id(plan.pools), lead.is_clique, key), plan)
    selected, rest = (
        list(distinct.values())[: MAX_CANDIDATES - 1],
        list(distinct.values())[MAX_CANDIDATES - 1 :],
    )
    return selected + sorted(rest, key=lambda plan: -plan.optimistic_score)[:1]
