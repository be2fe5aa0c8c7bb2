"""Lifetimes of edges."""

import numpy as np
import pandas as pd

from gibbsgraph.compiled.arrays import Floats, Int64s
from gibbsgraph.compiled.jit import kernel
from gibbsgraph.graphs.cover import to_cover
from gibbsgraph.kinetics.history import encode_pairs
from gibbsgraph.kinetics.trajectories import Trajectories, as_trajectories


def bond_lifetimes(paths: Trajectories) -> pd.DataFrame:
    """List the lifetime of every edge that ever existed.

    Args:
        paths: Trajectories with their history.

    Returns:
        A row for each edge: `replica`, `i`, `j`, `born`, `lifetime`, `censored` (it outlived the run) and
        `initial` (it was in the initial graph). With either flag, `lifetime` is only the observed part.
        Dropping the censored rows biases lifetimes downwards.

    Raises:
        InputError: If `paths` has no history.
    """
    return as_trajectories(paths).concatenate_replicas(lambda replica: _compute_lifetimes(paths, replica))


def _compute_lifetimes(paths: Trajectories, replica: int) -> pd.DataFrame:
    start, events = to_cover(paths.start(replica)), paths.events(replica)
    initial, times = len(start.edges), np.append(paths.start_time, events.times())
    codes = encode_pairs(np.concatenate([start.edges, events.pairs]), start.n)
    # Sorted by pair, each formation is followed by the dissolution of that edge, if there is one.
    order = np.argsort(codes, kind="stable")
    next_toggle = np.full(len(codes), -1)
    next_toggle[order[:-1]] = np.where(np.diff(codes[order]) == 0, order[1:], -1)
    births = np.flatnonzero(np.append(np.ones(initial, bool), events.formed()))
    is_censored = next_toggle[births] < 0
    first = np.maximum(births - initial + 1, 0)
    stop = np.where(is_censored, len(times), next_toggle[births] - initial + 1)
    end, lifetimes = paths.final["time"].iloc[replica], np.zeros(len(births))
    with np.errstate(over="ignore"):
        waits = np.append(np.exp(events.log_waits), end - times[-1] if end > times[-1] else 0.0)
    _sum_ranges(np.tile(waits, 2), first, stop, lifetimes)
    i, j = np.divmod(codes[births], start.n)
    columns = {"i": i, "j": j % paths.graphs.nodes.n, "born": times[first], "lifetime": lifetimes}
    return pd.DataFrame(columns | {"censored": is_censored, "initial": births < initial})


@kernel
def _sum_ranges(tree: Floats, first: Int64s, stop: Int64s, sums: Floats) -> None:
    """Sum ranges of the second half of `tree` as a segment tree. Prefix sums would lose short ranges."""
    count = len(tree) // 2
    for node in range(count - 1, 0, -1):
        tree[node] = tree[2 * node] + tree[2 * node + 1]
    for index in range(len(sums)):
        low, high = first[index] + count, stop[index] + count
        while low < high:
            sums[index] += (tree[low] if low & 1 else 0.0) + (tree[high - 1] if high & 1 else 0.0)
            low, high = (low + 1) >> 1, high >> 1
