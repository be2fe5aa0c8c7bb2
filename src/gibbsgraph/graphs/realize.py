"""From a degree sequence to a graph that has it."""

from typing import Any

import numpy as np

from gibbsgraph import limits
from gibbsgraph.compiled.arrays import Int32s, Int32Table, Int64s
from gibbsgraph.compiled.jit import kernel
from gibbsgraph.errors import InputError
from gibbsgraph.graphs.alignment import align_values, has_labels
from gibbsgraph.graphs.graph import Graph


def build_graph_with_degrees(degrees: Any) -> Graph:
    """Build a graph with `degrees`. It is not random: the nodes of highest degree form a dense core.

    The keys of a Series or a dict become its labels.

    >>> build_graph_with_degrees([1, 2, 1]).edges.tolist()
    [[0, 1], [1, 2]]
    """
    labels = list(degrees.keys()) if has_labels(degrees) else None
    degrees = _validate_degree_sequence(align_values(degrees, labels or (), "The degree sequence"))
    order = np.argsort(-degrees, kind="stable")
    edges = np.zeros((degrees.sum() // 2, 2), np.int32)
    _run_havel_hakimi(degrees[order].astype(np.int32), order.astype(np.int32), edges)
    return Graph(len(degrees), edges, labels=labels)


def build_cliques_with_degrees(degrees: Int64s) -> Graph:
    """Build a graph with `degrees`, in which as many nodes as possible form cliques of equal degree."""
    classes = {k: np.flatnonzero(degrees == k) for k in np.unique(degrees[degrees > 0]).tolist()}
    for fraction in (1, 0.99, 0.5, 0.25, 0):
        residual, edges = degrees.copy(), []
        for k, nodes in classes.items():
            if count := int(fraction * (len(nodes) // (k + 1))):
                cliques = nodes[: count * (k + 1)].reshape(count, k + 1)
                residual[cliques] = 0
                edges.append(cliques[:, np.column_stack(np.triu_indices(k + 1, 1))].reshape(-1, 2))
        if (_compute_slack(residual) >= 0).all():
            break
    return Graph(len(degrees), np.concatenate([*edges, build_graph_with_degrees(residual).edges]))


def has_unique_realization(degrees: Int64s) -> bool:
    """Whether no other graph has these degrees, as for a star. Such graphs are the threshold graphs."""
    return not _compute_slack(degrees).any()


def has_unique_two_mode_realization(first: Int64s, second: Int64s, directed: bool) -> bool:
    """Whether no other graph has these degrees of two modes, or these out- and in-degrees.

    That is so if all the inequalities of Gale and Ryser, or of Fulkerson and Chen, are equalities.
    """
    n, order = len(first), np.lexsort((-second, -first)) if directed else np.argsort(-first)
    capacities = np.cumsum(np.cumsum(np.bincount(second, minlength=n + 1)[::-1])[::-1][1:])
    if directed:  # the k-th inequality loses 1 for each of the first k nodes whose in-degree is at least k
        starts = np.flatnonzero(second[order] > np.arange(n))
        changes = np.bincount(starts, minlength=n) - np.bincount(second[order][starts], minlength=n)
        capacities -= np.cumsum(changes)
    return np.array_equal(np.cumsum(first[order]), capacities)


def _compute_slack(degrees: Int64s) -> Int64s:
    """Return the slack of each Erdős–Gallai inequality, up to the Durfee number k."""
    descending = np.sort(degrees)[::-1]
    tail_counts = np.cumsum(np.bincount(degrees, minlength=len(degrees) + 1)[::-1])[::-1]
    k = np.count_nonzero(descending > np.arange(len(degrees)))
    return np.cumsum(tail_counts[1 : k + 1] - 1 - descending[:k])


def _validate_degree_sequence(values: Any) -> Int64s:
    degrees = np.asarray(values)
    if degrees.ndim != 1 or not len(degrees) or degrees.dtype.kind not in "iuf":
        raise InputError("The degrees must be a list of whole numbers, one for each node.")
    if (invalid := ~((degrees >= 0) & (degrees < len(degrees)) & (degrees == np.floor(degrees)))).any():
        raise InputError(
            f"The degrees are not graphical: on {len(degrees)} nodes each is a whole number from 0 to "
            f"{len(degrees) - 1}, not {degrees[invalid][0]}."
        )
    degrees = degrees.astype(np.int64)
    limits.EDGES.check(degrees.sum() // 2)
    if degrees.sum() % 2:
        raise InputError(
            f"The degrees are not graphical: their sum, {degrees.sum()}, is odd. Change one by 1."
        )
    if len(violated := np.flatnonzero(_compute_slack(degrees) < 0)):
        raise InputError(
            f"The degrees are not graphical: the {violated[0] + 1} largest need more edges than the other "
            "nodes can accept. Lower them, or raise the others."
        )
    return degrees


@kernel
def _run_havel_hakimi(residual: Int32s, nodes: Int32s, edges: Int32Table) -> None:
    """Join each node to those of largest `residual` degree, which stays in descending order."""
    count = 0
    for i in range(len(residual)):
        if not residual[i]:
            return
        last, rest = i + residual[i], residual[i + 1 :]
        tie_start = i + 1 + _count_above(rest, residual[last])
        tie_stop = i + 1 + _count_above(rest, residual[last] - 1)
        for index in range(i + 1, last + 1):
            partner = index if index < tie_start else index + tie_stop - 1 - last
            edges[count, 0], edges[count, 1] = nodes[i], nodes[partner]
            residual[partner] -= 1
            count += 1


@kernel
def _count_above(descending: Int32s, value: int) -> int:
    low, high = 0, len(descending)
    while low < high:
        middle = (low + high) // 2
        low, high = (middle + 1, high) if descending[middle] > value else (low, middle)
    return low
