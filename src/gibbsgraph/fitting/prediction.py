"""Conditional edge probabilities."""

from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit

from gibbsgraph import limits
from gibbsgraph.compiled.arrays import Floats, Int32Table
from gibbsgraph.compiled.jit import kernel
from gibbsgraph.errors import InputError
from gibbsgraph.graphs.adjacency import Adjacency
from gibbsgraph.graphs.alignment import align_graph
from gibbsgraph.graphs.cover import to_cover
from gibbsgraph.models.evaluator import LogWeightEvaluator
from gibbsgraph.models.model import Model, as_model
from gibbsgraph.models.restrictions import validate_pairs
from gibbsgraph.parallel import CancellationToken, get_cancellation_token, run_tasks
from gibbsgraph.terms.base.properties import get_bound_properties


def predict_edges(model: Model, graph: Any, pairs: Any) -> pd.DataFrame:
    """Return the table of `Fit.predict`."""
    if model.conserve:
        raise InputError(
            f"With the {model.conserve} conserved, the other pairs determine each pair. Average the "
            "adjacency matrices of sample(fit.model) instead."
        )
    if graph is not None:
        graph = align_graph(graph, model.graph, "The graph")
    if pairs is not None:
        pairs = to_cover(model.graph.with_edges(validate_pairs("pairs", pairs, model.graph))).edges
    model = as_model(model, allow_restricted=True)
    graph, space = model.check_graph(model.graph if graph is None else graph), model.sample_space
    if space.is_free(*graph.missing.T).any() and not _has_independent_pairs(model):
        raise InputError(
            "In a dyad-dependent model, these probabilities depend on the states of the missing pairs.",
            "Pass a graph= without missing pairs. To impute the missing pairs, average the draws of "
            "sample(fit.model.replace(free=graph.with_edges(graph.missing))).",
        )
    if pairs is None:
        limits.PREDICTED_PAIRS.check(space.pair_count)
    pairs = np.array(space.list_pairs() if pairs is None else pairs, np.int32)
    is_edge, is_free = np.isin(pairs @ [graph.n, 1], graph.edges @ [graph.n, 1]), space.is_free(*pairs.T)
    g, evaluator, log_odds = (
        Adjacency(graph.n, model.degree_bounds),
        LogWeightEvaluator(model),
        np.zeros(is_free.sum()),
    )
    g.load(graph.edges)
    evaluator.reset(g)
    run_tasks([lambda: _compute_log_odds(g, evaluator, pairs[is_free], log_odds, get_cancellation_token())])
    probabilities = is_edge.astype(float)
    probabilities[is_free] = expit(log_odds)
    source, target = (pd.Index(graph.labels, tupleize_cols=False)[nodes] for nodes in pairs.T)
    table = pd.DataFrame({"source": source, "target": target, "edge": is_edge, "probability": probabilities})
    if len(graph.missing):
        is_missing = np.isin(pairs @ [graph.n, 1], graph.missing @ [graph.n, 1])
        table["edge"] = table["edge"].astype("boolean").mask(is_missing)
    return table


def _has_independent_pairs(model: Model) -> bool:
    return not model.sample_space.is_bounded and all(
        get_bound_properties(term.bind(model.graph)).dyad_independent for term in model.theta
    )


@kernel
def _compute_log_odds(
    g: Adjacency,
    evaluator: LogWeightEvaluator,
    pairs: Int32Table,
    log_odds: Floats,
    cancellation: CancellationToken,
) -> None:
    for index in range(len(pairs)):
        if cancellation.requested:
            return
        i, j = pairs[index, 0], pairs[index, 1]
        sign = -1.0 if g.bonded(i, j) else 1.0
        if sign < 0:
            g.remove(g.find_half_edge(i, j))
        if g.is_unsaturated(i) and g.is_unsaturated(j):
            log_odds[index] = sign * (
                evaluator.record_toggle(g, i, j, sign) + evaluator.compute_nonlinear_delta()
            )
            evaluator.end_transaction(False)
        else:
            log_odds[index] = -np.inf
        if sign < 0:
            g.add(i, j)
