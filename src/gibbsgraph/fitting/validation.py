"""Tests of a fitted model against data: goodness of fit, and the score of held-out graphs."""

import math
from typing import Any

import numpy as np
import pandas as pd

from gibbsgraph.compiled.random import Seed, derive_seed
from gibbsgraph.errors import ConvergenceError, InputError
from gibbsgraph.fitting.chains import ChainDivergenceError, PooledChains
from gibbsgraph.fitting.change_statistics import ChangeCollector
from gibbsgraph.fitting.graph_groups import (
    GraphGroup,
    add_conditional_groups,
    group_graphs_by_model,
)
from gibbsgraph.fitting.likelihood import LogLikelihood, PathSettings, estimate_log_likelihood
from gibbsgraph.fitting.pseudolikelihood import approximate_blocks
from gibbsgraph.fitting.sandwich import equilibrate_chains
from gibbsgraph.graphs.cover import to_cover
from gibbsgraph.graphs.graph import as_graphs
from gibbsgraph.models.model import Model, as_model
from gibbsgraph.null_models.compare import COMPONENT_SIZES, compare
from gibbsgraph.null_models.model_draws import ModelDraws, add_isolated_nodes
from gibbsgraph.parallel import get_worker_count
from gibbsgraph.progress import create_progress_bar
from gibbsgraph.terms.stars import edges
from gibbsgraph.terms.taper import taper

CHECKED_DISTRIBUTIONS = {
    "undirected": ("degree_distribution", "shared_partner_distribution", "distance_distribution"),
    "two-mode": ("degree_distribution", "b1dsp(0:5) + b2dsp(0:5)", "distance_distribution"),
    "directed": ("in_degree_distribution", "out_degree_distribution", "triadcensus"),
}
SCORE_ERROR = 0.1  # the target Monte Carlo error of the log-likelihood per graph
SCORE_DRAWS = 2_000  # the most independent draws per chain


def check_goodness_of_fit(
    model: Model, graphs: Any, draws: int, seed: Seed, workers: int | None
) -> pd.DataFrame:
    """Return the table of `Fit.check`."""
    frames = as_graphs(model.graph if graphs is None else graphs, allow_directed=True)
    terms = [term for term in model.hamiltonian.energies if not isinstance(term, taper)]
    observe = [*terms, *CHECKED_DISTRIBUTIONS[model.graph.kind], COMPONENT_SIZES]
    return compare(frames, ModelDraws(model, draws, seed, workers), observe, workers)


def score_graphs(model: Model, graphs: Any, seed: Seed, workers: int | None) -> pd.Series:
    """Return the result of `Fit.score`."""
    frames = [
        to_cover(add_isolated_nodes(frame, model.graph)) for frame in as_graphs(graphs, allow_directed=True)
    ]
    if frames[0].kind != model.graph.kind:
        raise InputError(f"The model is of {model.graph.kind} graphs, and these are {frames[0].kind}.")
    model, seed, workers = (
        as_model(model, allow_restricted=True),
        derive_seed(seed),
        get_worker_count(workers),
    )
    # The model is the base of a family whose one coefficient stays zero.
    groups = group_graphs_by_model(frames, [edges()], lambda graph: model.replace(nodes=graph))
    if all(group.family.has_independent_pairs for group in groups):
        result = LogLikelihood(sum(map(_sum_log_likelihood, groups)), 0.0)
    else:
        result = _sample_log_likelihood(add_conditional_groups(groups), len(frames), seed, workers)
    if math.isnan(result.value):
        raise ConvergenceError(
            "The log-likelihood cannot be estimated: on these nodes the model mixes too slowly, forbids a "
            "structure, or lies beyond a phase transition from independent edges. Compare with fit.check()."
        )
    return pd.Series({"log_likelihood": result.value, "mcse": result.mcse}) / len(frames)


def _sum_log_likelihood(group: GraphGroup) -> float:
    blocks = ChangeCollector(group.restrict_to_observed_pairs(), seed=0).iterate_blocks(group.graphs)
    return approximate_blocks(blocks, np.zeros(1)).value


def _sample_log_likelihood(
    groups: list[GraphGroup], frame_count: int, seed: Seed, workers: int
) -> LogLikelihood:
    theta, bar = np.zeros(1), create_progress_bar(False)
    chains = PooledChains(groups, theta, derive_seed(seed, "pilot"), workers, bar)
    try:
        if equilibrate_chains(chains, theta, effort=1.0) is None:
            return LogLikelihood()
    except ChainDivergenceError:
        return LogLikelihood()
    time, mixtures = 2 * chains.spacing, [chain_group.mixture for chain_group in chains.chain_groups]
    settings = PathSettings(time, SCORE_ERROR * frame_count, SCORE_DRAWS * time, seed, workers, bar, mixtures)
    return estimate_log_likelihood(groups, theta, settings)
