"""Statistics of one graph, or of each of many."""

from typing import Any

from gibbsgraph.graphs.adjacency import Adjacency
from gibbsgraph.graphs.cover import to_cover
from gibbsgraph.graphs.graph import as_graph, as_graphs, is_graph_collection
from gibbsgraph.observables.base.observer import Observer
from gibbsgraph.observables.base.tables import tabulate_statistics
from gibbsgraph.parallel import get_cancellation_token, run_tasks


def statistics(graph: Any, observe: Any = None) -> Any:
    """Compute statistics of one graph, or of each of many.

    Args:
        graph: A `Graph`, or any object that converts to one; or a list of those.
        observe: A formula, a term, an observable or its name, or a list of those. The default is the edge
            count and the nine observables of Huang, Diessner and Butts.

    Returns:
        The values, indexed by name. For a list, a DataFrame with a row for each frame.

    Raises:
        InputError: If `observe` is invalid, or needs an attribute that `graph` lacks.

    >>> from gibbsgraph import Graph
    >>> statistics(Graph(4, [(0, 1), (0, 2), (0, 3), (1, 2)]), "edges + kstar(2:3) + triangle").to_dict()
    {'edges': 4.0, 'kstar2': 5.0, 'kstar3': 1.0, 'triangle': 1.0}
    """
    if is_graph_collection(graph):
        return tabulate_statistics(as_graphs(graph, allow_directed=True), observe)
    graph = to_cover(as_graph(graph, allow_directed=True))
    observer, g = Observer(observe, graph), Adjacency(graph.n)
    g.load(graph.edges)
    table = observer.allocate_table(1)

    def measure_graph() -> None:
        observer.set_cancellation(get_cancellation_token())
        observer.record(g, table, 0)

    run_tasks([measure_graph])
    return observer.to_series(table[0])
