"""Exact maximum likelihood for directed models in which an arc depends on its reverse only.

Each dyad is then an independent draw from four states: no arc, one arc in either direction, or both.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from gibbsgraph.compiled.arrays import Floats, FloatTable
from gibbsgraph.errors import InputError
from gibbsgraph.fitting.estimators import Estimate
from gibbsgraph.fitting.existence import DROP_OR_FIX, format_combination
from gibbsgraph.fitting.graph_groups import GraphGroup
from gibbsgraph.fitting.likelihood import LogLikelihood
from gibbsgraph.fitting.pseudolikelihood import Pseudolikelihood
from gibbsgraph.graphs.adjacency import Adjacency
from gibbsgraph.newton import QuadraticApproximation, UnboundedError, invert_scaled, maximize_newton
from gibbsgraph.terms.base.changes import compute_toggle_changes
from gibbsgraph.terms.base.directed import DirectedTerm
from gibbsgraph.terms.base.properties import get_properties
from gibbsgraph.terms.base.tracker import StatisticTracker

MAX_TABLE_VALUES = 20_000_000  # dyads times statistics, in all groups


class _DyadTable(NamedTuple):
    """By (state, dyad), for the three states that have an arc."""

    statistics: np.ndarray  # the last axis is the free parameter
    offsets: FloatTable  # the log weight under the base model
    counts: FloatTable  # of the graphs in which the dyad has the state


def has_independent_dyads(groups: Sequence[GraphGroup]) -> bool:
    """Return whether `estimate_from_dyads` applies, and its tables are small enough."""
    size = 0
    for group in groups:
        family, base = group.family, group.family.base
        is_plain = family.is_unconstrained and not (base.sample_space.pair_restrictions or len(group.missing))
        if base.graph.kind != "directed" or not is_plain or family.names != family.all_names:
            return False
        for term in *family.terms, *base.theta:
            is_dyad_term = (
                isinstance(term, DirectedTerm) and term.reads_reverse_only and not term.is_user_defined
            )
            if not (is_dyad_term or get_properties(term, base.graph).dyad_independent):
                return False
        size += math.comb(base.n // 2, 2) * (len(family.names) + sum(map(len, base.theta.values())) + 2)
    return size <= MAX_TABLE_VALUES


def estimate_from_dyads(pseudo: Pseudolikelihood) -> Estimate:
    """Return the maximum-likelihood estimate, by Newton's method."""
    groups, family = pseudo.groups, pseudo.family
    tables = list(map(_tabulate_dyads, groups))

    def compute_approximation(theta: Floats) -> QuadraticApproximation:
        parts = [_approximate_group(t, group.weight, theta) for t, group in zip(tables, groups, strict=True)]
        return QuadraticApproximation(*map(sum, zip(*parts, strict=True)))  # type: ignore[arg-type]

    try:
        theta, maximum = maximize_newton(compute_approximation, family.origin, pseudo.scale)
    except UnboundedError as error:
        combination = format_combination(error.direction, family.names, pseudo.scale)
        raise InputError(
            f"{combination} is at its limit, so no finite estimate exists. {DROP_OR_FIX}"
        ) from None
    jacobian = family.compute_jacobian(theta)
    covariance = jacobian @ invert_scaled(maximum.information) @ jacobian.T
    expected = [
        group.observed - _approximate_group(table, group.weight, theta).gradient / group.weight
        for table, group in zip(tables, groups, strict=True)
    ]
    likelihood = LogLikelihood(maximum.value, 0.0)
    return Estimate(groups, theta, covariance, np.zeros(len(jacobian)), np.array(expected), likelihood)


def _tabulate_dyads(group: GraphGroup) -> _DyadTable:
    family, base = group.family, group.family.base
    n, width = base.n // 2, len(family.all_names)
    i, j = np.triu_indices(n, 1)
    forward, backward = np.column_stack([i, n + j]), np.column_stack([j, n + i])
    tracker, g = StatisticTracker([*family.terms, *base.theta], base.graph), Adjacency(base.n)

    def compute_changes(pairs: np.ndarray) -> FloatTable:
        changes = np.zeros((len(pairs), len(tracker.values())))
        compute_toggle_changes(tracker, g, np.pad(pairs, ((0, 0), (0, 1))).astype(np.int32), changes)
        return changes

    tracker.recount(g, Adjacency(base.n))
    first, second = compute_changes(forward), compute_changes(backward)
    g.load(forward)
    tracker.recount(g, Adjacency(base.n))
    values = np.array([first, second, first + compute_changes(backward)])
    counts = np.zeros((4, len(i)))
    for graph in group.graphs:
        has_arc = np.zeros((n, n), np.int8)
        has_arc[graph.edges[:, 0], graph.edges[:, 1] - n] = 1
        counts[has_arc[i, j] + 2 * has_arc[j, i], np.arange(len(i))] += 1
    offsets = values[..., width:] @ np.concatenate([[], *base.theta.values()])
    return _DyadTable(family.project_values(values[..., :width]), offsets, counts[1:])


def _approximate_group(table: _DyadTable, graph_count: int, theta: Floats) -> QuadraticApproximation:
    log_weights = table.statistics @ theta + table.offsets
    log_z = np.logaddexp.reduce(log_weights, axis=0, initial=0.0)
    weighted = np.exp(log_weights - log_z)[..., None] * table.statistics
    means = weighted.sum(axis=0)
    return QuadraticApproximation(
        float(np.sum(table.counts * log_weights) - graph_count * log_z.sum()),
        np.tensordot(table.counts, table.statistics) - graph_count * means.sum(axis=0),
        graph_count * (np.tensordot(weighted, table.statistics, ((0, 1), (0, 1))) - means.T @ means),
    )
