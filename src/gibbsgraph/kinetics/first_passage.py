"""First-passage times of trajectories."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from gibbsgraph.compiled.arrays import Int32s, Int32Table
from gibbsgraph.compiled.jit import kernel
from gibbsgraph.graphs.adjacency import Adjacency
from gibbsgraph.graphs.cover import to_cover
from gibbsgraph.kinetics.conditions import Condition, build_condition
from gibbsgraph.kinetics.trajectories import Trajectories, as_trajectories
from gibbsgraph.parallel import CancellationToken, get_cancellation_token, run_tasks


def first_passage(paths: Trajectories, until: Any) -> pd.DataFrame:
    """Find when each replica first met a condition.

    Args:
        paths: Trajectories with their history.
        until: A condition, as in `evolve`.

    Returns:
        A row for each replica, with `time`, the count of `events`, and `censored`. A censored replica never
        met the condition, and has the time and count at which it ended.

    Raises:
        InputError: If `paths` has no history, or `until` is invalid.
    """
    rows = run_tasks(
        [
            partial(_find_first_passage, paths, until, replica)
            for replica in as_trajectories(paths).final.index
        ]
    )
    return pd.DataFrame(rows, paths.final.index, ["time", "events", "censored"])


def _find_first_passage(paths: Trajectories, until: Any, replica: int) -> tuple[float, int, bool]:
    start, events = to_cover(paths.start(replica)), paths.events(replica)
    g = Adjacency(start.n)
    g.load(start.edges)
    times, is_tested = np.append(paths.start_time, events.times()), np.ones(len(events.pairs) + 1, np.int32)
    if paths.is_observed:  # the graphs between the events of one frame were never observed
        is_tested[:-1] = np.diff(times) > 0
    condition = build_condition(until, start, start.edges)
    count = _replay_until_met(g, events.pairs, is_tested, condition, get_cancellation_token())
    if count < 0:
        return paths.final["time"].iloc[replica], len(events.pairs), True
    return times[count], count, False


@kernel
def _replay_until_met(
    g: Adjacency, pairs: Int32Table, is_tested: Int32s, condition: Condition, cancellation: CancellationToken
) -> int:
    """Return the number of events after which `condition` is first met, or −1.

    `is_tested[k]` says whether to test the graph after k events.
    """
    count = 0
    while not (is_tested[count] and condition.is_met(g)):
        if count == len(pairs) or cancellation.requested:
            return -1
        i, j = pairs[count, 0], pairs[count, 1]
        half_edge = g.find_half_edge(i, j)
        if half_edge >= 0:
            g.remove(half_edge)
        condition.record_toggle(g, i, j, 1.0 if half_edge < 0 else -1.0)
        if half_edge < 0:
            g.add(i, j)
        count += 1
    return count
