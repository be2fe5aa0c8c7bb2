"""The Monte Carlo error from states that no chain visited.

In n draws, a state of probability 1/n is often missed. If an observable is constant or
nearly so, its sample variance says nothing of such states.
"""

from collections.abc import Sequence

import numpy as np

from gibbsgraph.graphs.graph import Graph
from gibbsgraph.mcmc.bias import Bias
from gibbsgraph.mcmc.chain import Chain
from gibbsgraph.observables.base.observer import Observer

MIN_MINORITY_DRAWS = 20  # with fewer draws away from the median, an observable is nearly constant
SCREENED_DRAWS = 1000  # if these first draws vary enough, the others need no test
EXCURSIONS, EXCURSION_STEPS = 8, 4
MISSED_DRAWS = 2  # a state that is expected this often is missed 14% of the time
MAX_EXCURSION_STEPS = 4096  # if no move is accepted


def estimate_unvisited_errors(
    rows: np.ndarray,
    chain: Chain,
    observer: Observer,
    phase_rows: Sequence[Sequence[float]],
    phase_graphs: Sequence[Graph],
) -> dict[str, float]:
    """Return an error for each nearly constant observable of `rows`. This disturbs `chain`.

    It is the distance to a nearby graph over the number of draws, plus the distance to each phase that was
    not drawn times that phase's probability.
    """
    rows = rows.reshape(-1, rows.shape[-1])
    is_candidate = _find_constant_columns(np.nan_to_num(rows[:SCREENED_DRAWS]))[1]
    if not any(is_candidate[observer.variables[name].columns].any() for name in observer.asked):
        return {}
    draws = np.nan_to_num(rows)
    medians, is_constant = _find_constant_columns(draws)
    is_constant &= len(draws) > MIN_MINORITY_DRAWS
    if not is_constant.any():
        return {}
    table, state = observer.allocate_table(EXCURSIONS + len(phase_graphs)), chain.state
    state.bias = Bias.from_slopes(log_weight_slope=-1.0)  # every graph is equally likely
    for row in range(EXCURSIONS):
        toggle_count, stop = state.accepted_toggle_count, chain.steps + MAX_EXCURSION_STEPS
        while state.accepted_toggle_count < toggle_count + EXCURSION_STEPS and chain.steps < stop:
            chain.advance(max(EXCURSION_STEPS, (chain.steps + MAX_EXCURSION_STEPS - stop) // 2))
        observer.record(state.g, table, row)
    for row, graph in enumerate(phase_graphs, EXCURSIONS):
        state.g.load(graph.edges)
        observer.record(state.g, table, row)
    distances = np.nan_to_num(np.abs(table - medians))
    is_unvisited = distances[EXCURSIONS:] > np.abs(draws - medians).max(axis=0) + 1e-9
    probabilities = np.exp([row[0] for row in phase_rows])
    is_count = (table % 1 == 0).all(axis=0)  # it changes by at least 1, if it can change
    errors = MISSED_DRAWS * np.maximum(distances[:EXCURSIONS].max(axis=0), is_count) / len(draws)
    errors += probabilities @ (distances[EXCURSIONS:] * is_unvisited) / max(probabilities.sum(), 1)
    series = observer.to_series(errors * is_constant)
    return series[series > 0].to_dict()


def _find_constant_columns(draws: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the median of each column, and whether fewer than `MIN_MINORITY_DRAWS` draws differ from it."""
    medians = np.median(draws, axis=0)
    return medians, (~np.isclose(draws, medians, 1e-9, 1e-12)).sum(axis=0) < MIN_MINORITY_DRAWS
