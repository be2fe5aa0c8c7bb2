"""Observed frames as events: the pairs that differ between consecutive graphs."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from gibbsgraph import limits
from gibbsgraph.compiled.arrays import Floats, FloatTable
from gibbsgraph.errors import InputError
from gibbsgraph.graphs.adjacency import Adjacency
from gibbsgraph.graphs.alignment import align_graph
from gibbsgraph.graphs.graph import Graph, as_graphs, is_graph_collection
from gibbsgraph.kinetics.history import Events, encode_pairs
from gibbsgraph.observables.base.observer import Observer


def read_replicas(frames: Any, frame_count: int) -> list[list[Graph]]:
    """Return the graphs of each replica, all in the node order of the first.

    `frames` lists `frame_count` graphs, or lists one such sequence for each replica.
    """
    if not is_graph_collection(frames) or not (frames := list(frames)):
        raise InputError("frames must be a list of graphs, or a list with one such list for each replica.")
    replicas = [as_graphs(each) for each in (frames if is_graph_collection(frames[0]) else [frames])]
    for graphs in replicas:
        if len(graphs) != frame_count:
            raise InputError(f"There are {len(graphs)} frames, but {frame_count} times. Give one for each.")
        for index in (k for k, graph in enumerate(graphs) if len(graph.missing)):
            raise InputError(
                f"Frame {index} has missing pairs, which would count as dissolved edges.",
                "Leave out the frame and its time, or give each pair a state.",
            )
        graphs[:] = (align_graph(graph, replicas[0][0], f"Frame {k}") for k, graph in enumerate(graphs))
    return replicas


def find_changed_pairs(before: Graph, after: Graph) -> np.ndarray:
    """Return the dissolved and then the formed edges, each in the node order that `Events` uses."""
    old, new = (encode_pairs(graph.edges, graph.n) for graph in (before, after))
    dissolved = before.edges[~np.isin(old, new, assume_unique=True)]
    formed = after.edges[~np.isin(new, old, assume_unique=True)]
    return np.concatenate([dissolved[:, ::-1], formed], dtype=np.int32)


def convert_frames(
    graphs: Sequence[Graph], times: Floats, observer: Observer, rows: FloatTable
) -> tuple[np.ndarray, np.ndarray, Events]:
    """Fill `rows` with the observables and the event count of each frame.

    Returns the first edges, the last edges and the events. Each event has the time of the later frame.
    """
    pairs, log_waits = [np.zeros((0, 2), np.int32)], [np.zeros(0)]
    event_count, last_event_time = 0, times[0]
    g, previous = Adjacency(graphs[0].n), graphs[0]
    for index, graph in enumerate(graphs):
        if len(changed_pairs := find_changed_pairs(previous, graph)):
            event_count += len(changed_pairs)
            limits.KEPT_EVENTS.check(event_count)
            pairs.append(changed_pairs)
            log_waits.append(np.full(len(changed_pairs), -np.inf))
            log_waits[-1][0], last_event_time = math.log(times[index] - last_event_time), times[index]
        g.load(graph.edges)
        observer.record(g, rows, index)
        rows[index, -1], previous = event_count, graph
    return graphs[0].edges, previous.edges, Events(np.concatenate(pairs), np.concatenate(log_waits))
