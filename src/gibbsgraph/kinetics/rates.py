"""The rates of the events that can happen next in one graph."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from gibbsgraph import limits
from gibbsgraph.compiled.arrays import Floats
from gibbsgraph.kinetics.dynamics import Dynamics
from gibbsgraph.kinetics.rate_evaluator import RateEvaluator
from gibbsgraph.limits import Limit
from gibbsgraph.models.model import Model

CHUNK_SIZE = 1 << 16  # pairs


def log_rates(
    model: Model,
    graph: Any,
    process: str = "lergm",
    rate: float = 1.0,
    dissolution: Model | float | None = None,
    formation: Model | float | None = None,
) -> Floats:
    """Compute the log rate at which each pair of a graph is toggled.

    Args:
        model: The model whose log weight sets the rates.
        graph: The current graph.
        process: The name of the process, as in `evolve`.
        rate: The collision rate A.
        dissolution: A model or a constant log rate for dissolution, as in `evolve`.
        formation: A model or a constant log rate for formation, as in `evolve`.

    Returns:
        The natural logarithms, in the order of `itertools.combinations(range(n), 2)` over the model's
        nodes, or of `itertools.permutations` for the arcs of a directed graph. A toggle that the model does
        not allow has −inf.

    Raises:
        InputError: If an argument is invalid, or `graph` violates the model's constraints.

    Examples:
        >>> import gibbsgraph as gg
        >>> log_rates(gg.Model.from_ergm("edges", [-2.0], 3), gg.Graph(3, [(0, 1)]), "ci")
        array([ 0., -2., -2.])
    """
    dynamics = Dynamics(model, process, rate, formation, dissolution, decompose=False)
    values = np.concatenate(list(_iterate_log_rates(dynamics, graph, limits.DENSE_VALUES)))
    if model.graph.kind != "directed":
        return values
    (i, j), n = np.triu_indices(dynamics.model.n, 1), dynamics.model.n // 2
    return values[(i < n) & (j >= n) & (j != n + i)]


def log_waiting_time(
    model: Model,
    graph: Any,
    process: str = "lergm",
    rate: float = 1.0,
    dissolution: Model | float | None = None,
    formation: Model | float | None = None,
) -> float:
    """Compute the logarithm of the mean waiting time for the next event.

    Args:
        model: The model whose log weight sets the rates.
        graph: The current graph.
        process: The name of the process, as in `evolve`.
        rate: The collision rate A.
        dissolution: A model or a constant log rate for dissolution, as in `evolve`.
        formation: A model or a constant log rate for formation, as in `evolve`.

    Returns:
        The natural logarithm, which is inf if no event is possible.

    Raises:
        InputError: If an argument is invalid, or `graph` violates the model's constraints.

    Examples:
        >>> import gibbsgraph as gg
        >>> round(log_waiting_time(gg.Model.from_ergm("edges", [-750.0], 20), gg.Graph(20)), 3)
        744.753
    """
    dynamics, log_total = Dynamics(model, process, rate, formation, dissolution, decompose=False), -np.inf
    for chunk in _iterate_log_rates(dynamics, graph, limits.WEIGHED_PAIRS):
        if (max_log_rate := chunk.max(initial=-np.inf)) > -np.inf:
            log_total = np.logaddexp(log_total, max_log_rate + np.log(np.exp(chunk - max_log_rate).sum()))
    return -float(log_total)


def _iterate_log_rates(dynamics: Dynamics, graph: Any, limit: Limit) -> Iterator[Floats]:
    n = dynamics.model.n
    limit.check(n * (n - 1) // 2)
    evaluator, rows = RateEvaluator(dynamics, dynamics.check_graph(graph).edges), -(-CHUNK_SIZE // n)
    for first in range(0, n, rows):
        out = np.empty(rows * n)
        yield out[: evaluator.fill_log_rates(first, min(first + rows, n), out)]
