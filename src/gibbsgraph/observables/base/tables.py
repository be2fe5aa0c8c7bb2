"""Statistics of many graphs, as a table with a row for each."""

from collections.abc import Callable, Hashable, Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from gibbsgraph import limits
from gibbsgraph.errors import InputError
from gibbsgraph.graphs.adjacency import Adjacency
from gibbsgraph.graphs.cover import to_cover
from gibbsgraph.graphs.graph import Graph
from gibbsgraph.observables.base.observer import Observer
from gibbsgraph.parallel import get_cancellation_token, get_worker_count, run_tasks

Measures = dict[str, float]


def reads_attributes(observe: Any, graph: Graph) -> bool:
    """Return whether `observe` needs the attributes of `graph`."""
    if observe and (graph.attributes or graph.dyad_attributes):
        try:
            Observer(observe, to_cover(Graph(graph.n, directed=graph.directed, bipartite=graph.bipartite)))
        except (InputError, KeyError):
            return True
    return False


def get_node_key(graph: Graph, with_attributes: bool) -> Hashable:
    """Return a key that is equal for graphs that one `Observer` can measure. Attributes include labels."""
    modes = None if graph.bipartite is None else graph.bipartite.tobytes()
    if not with_attributes:
        return graph.n, graph.kind, modes
    arrays = (graph.attributes | graph.dyad_attributes).items()
    return graph.n, graph.kind, modes, graph.labels, *((name, a.dtype, a.tobytes()) for name, a in arrays)


def group_indices(graphs: Sequence[Graph], get_key: Callable[[Graph], Hashable]) -> list[list[int]]:
    groups: dict[Hashable, list[int]] = {}
    for index, graph in enumerate(graphs):
        groups.setdefault(get_key(graph), []).append(index)
    return list(groups.values())


def measure_edge_lists(
    graph: Graph, edge_lists: list[Any], observe: Any, workers: int | None
) -> list[Measures]:
    """Measure each of `edge_lists` on the nodes of `graph`."""

    def measure_chunk(chunk: range) -> list[Measures]:
        observer, g, rows = Observer(observe, graph), Adjacency(graph.n), []
        table = observer.allocate_table(1)
        observer.set_cancellation(get_cancellation_token())
        for index in chunk:
            if get_cancellation_token().requested:
                break
            g.load(edge_lists[index])
            observer.record(g, table, 0)
            rows.append(observer.to_series(table[0]).to_dict())
            limits.DENSE_VALUES.check(len(edge_lists) * len(rows[-1]))
        return rows

    count, size = len(edge_lists), -(-len(edge_lists) // get_worker_count(workers))
    tasks = [partial(measure_chunk, range(count)[start : start + size]) for start in range(0, count, size)]
    return [row for rows in run_tasks(tasks, workers) for row in rows]


def build_table(rows: list[Measures]) -> pd.DataFrame:
    """A column for each value that is ever defined. Where a vector is shorter, it is filled with zeros."""
    families: dict[str, list[str]] = {}
    for name in dict.fromkeys(name for row in rows for name in row):
        families.setdefault(name.partition("[")[0], []).append(name)
    names = [name for family in families.values() for name in family]
    table = pd.DataFrame([[row.get(name, 0.0) for name in names] for row in rows], columns=names, dtype=float)
    return table.loc[:, table.notna().any() | np.array(["[" not in name for name in names], bool)]


def tabulate_statistics(graphs: Sequence[Graph], observe: Any) -> pd.DataFrame:
    """Measure each graph with its own attributes. The graphs may differ in size."""
    rows: dict[int, Measures] = {}
    for indices in group_indices(graphs, partial(get_node_key, with_attributes=True)):
        covers = [to_cover(graphs[index]) for index in indices]
        measures = measure_edge_lists(covers[0], [cover.edges for cover in covers], observe, None)
        rows.update(zip(indices, measures, strict=True))
    return build_table([rows[index] for index in range(len(graphs))]).rename_axis("frame")
