"""What each event does to the connected components."""

from functools import partial

import numpy as np
import pandas as pd
import xarray as xr
from numpy.typing import ArrayLike

from gibbsgraph import limits
from gibbsgraph.graphs.connectivity import Connectivity
from gibbsgraph.graphs.graph import as_graph
from gibbsgraph.kinetics.trajectories import Trajectories, as_trajectories, validate_times
from gibbsgraph.parallel import get_cancellation_token, run_tasks

# In pairs: the formation of an edge, and its dissolution.
EVENT_CLASSES = (
    *("dimerisation", "dimer loss"),
    *("monomer gain", "monomer loss"),
    *("merger", "fragmentation"),
    *("internal bond", "internal break"),
)


def event_classes(paths: Trajectories) -> pd.DataFrame:
    """Classify each event by its effect on the connected components.

    Args:
        paths: Trajectories with their history.

    Returns:
        A row for each event: `replica`, `time`, `i`, `j`, `formed`, `kind`, and the sizes `larger` and
        `smaller` of the components that it merges or separates. For an event within a component, `larger` is
        the size of that component and `smaller` is 0.

    Raises:
        InputError: If `paths` has no history.
    """

    def classify_events(replica: int) -> pd.DataFrame:
        table = paths.history(replica).drop(columns="log_wait")
        larger, smaller = (
            sizes[len(paths.start(replica).edges) :] for sizes in _compute_event_sizes(paths, replica)
        )
        family = np.select([smaller == 0, larger == 1, smaller == 1], [3, 0, 1], 2)
        kind = pd.Categorical.from_codes(2 * family + ~table["formed"].to_numpy(), pd.Index(EVENT_CLASSES))
        return table.assign(kind=kind, larger=larger, smaller=smaller)

    return as_trajectories(paths).concatenate_replicas(classify_events)


def component_history(paths: Trajectories, at: ArrayLike | None = None) -> xr.DataArray:
    """Count the components of each size over time.

    Args:
        paths: Trajectories with their history.
        at: Increasing times. By default, those of `paths.data`.

    Returns:
        Counts over (replica, time, component_size). They are NaN after a replica has ended.

    Raises:
        InputError: If `paths` has no history, or `at` is invalid.
    """
    times = as_trajectories(paths).data["time"].values if at is None else validate_times(at)
    tables = run_tasks(
        [partial(_count_component_sizes, paths, times, replica) for replica in paths.final.index]
    )
    largest = max(table.shape[1] for table in tables)
    limits.DENSE_VALUES.check(len(tables) * len(times) * largest)
    counts = np.full((len(tables), len(times), largest), np.nan)
    for replica, table in enumerate(tables):
        counts[replica, : len(table)] = np.pad(table, [(0, 0), (0, largest - table.shape[1])])
    axes = {"replica": paths.final.index.to_numpy(), "time": times, "component_size": np.arange(largest) + 1}
    return xr.DataArray(counts, axes, name="components")


def _count_component_sizes(paths: Trajectories, times: np.ndarray, replica: int) -> np.ndarray:
    """Return counts by time and by size from 1 on, for the `times` that the replica covers."""
    start, (larger, smaller) = paths.start(replica), _compute_event_sizes(paths, replica)
    stops = len(start.edges) + paths.count_events(times[times <= paths.get_end_time(replica)], replica)
    signs = np.append(np.ones(len(start.edges)), 2.0 * paths.events(replica).formed() - 1) * (smaller > 0)
    width = int((larger + smaller).max(initial=1)) + 1
    limits.DENSE_VALUES.check(len(stops) * width)
    changes = np.zeros((len(stops) + 1, width))
    changes[0, 1] = start.n
    rows = np.searchsorted(stops, np.arange(len(signs)), "right")
    for sizes, change in (larger, -signs), (smaller, -signs), (larger + smaller, signs):
        np.add.at(changes, (rows, sizes), change)
    counts = changes.cumsum(axis=0)[:-1, 1:]
    return counts[:, : np.flatnonzero(counts.any(axis=0)).max(initial=0) + 1]


def _compute_event_sizes(paths: Trajectories, replica: int) -> tuple[np.ndarray, np.ndarray]:
    """Return `larger` and `smaller` for the insertion of each initial edge, and then for each event."""
    start = as_graph(paths.start(replica))  # refuses a directed graph
    pairs = np.concatenate([start.edges, paths.events(replica).pairs], dtype=np.int32)
    sizes = np.zeros_like(pairs)
    Connectivity(start.n).toggle_all(pairs, sizes, get_cancellation_token())
    return np.maximum(*sizes.T), np.minimum(*sizes.T)
