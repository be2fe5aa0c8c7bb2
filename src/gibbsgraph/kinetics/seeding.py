"""Initial graphs for seeded growth."""

from collections import defaultdict, deque
from typing import Any

import numpy as np

from gibbsgraph.errors import InputError, validate_integer
from gibbsgraph.graphs.graph import Graph, as_graph
from gibbsgraph.models.model import Model, as_model


def embed_aggregates(model: Model, aggregate: Any, copies: int = 1) -> Graph:
    """Build a start for seeded growth: copies of an aggregate among free monomers.

    Each node of `aggregate` takes the first unused node of the model that has the same value of every node
    attribute that both graphs have.

    Args:
        model: The model that gives the nodes and the constraints.
        aggregate: A graph, such as `fibrils.build("2-ribbon", layers=6)`.
        copies: The number of copies.

    Returns:
        A graph on the nodes of `model`, for the `start` of `evolve` or of `fibrils.quench`.

    Raises:
        InputError: If the model has too few matching nodes, or the graph violates its constraints.

    Examples:
        >>> import gibbsgraph as gg
        >>> embed_aggregates(gg.models.fibril("2-ribbon", n=100), gg.fibrils.build("2-ribbon", 6), copies=2)
        <Graph: 100 nodes, 32 edges>
    """
    nodes, aggregate = as_model(model).sample_space.build_minimal_graph(), as_graph(aggregate)
    names = [name for name in aggregate.attributes if name in nodes.attributes]
    unused_nodes: dict[tuple[Any, ...], deque[int]] = defaultdict(deque)
    for node, values in enumerate(_list_attribute_values(nodes, names)):
        unused_nodes[values].append(node)
    edges, required_values = [nodes.edges], _list_attribute_values(aggregate, names)
    for copy_index in range(validate_integer("copies", copies)):
        images = []
        for values in required_values:
            if not unused_nodes[values]:
                species = f" with {dict(zip(names, values, strict=True))}" if names else ""
                raise InputError(
                    f"The model has nodes{species} for {copy_index} copies of the aggregate, not {copies}.",
                    "Use fewer copies or more nodes.",
                )
            images.append(unused_nodes[values].popleft())
        edges.append(np.array(images)[aggregate.edges])
    unique_edges = np.unique(np.sort(np.concatenate(edges), axis=1), axis=0)
    return model.check_graph(nodes.with_edges(unique_edges), "The graph with the aggregates")


def _list_attribute_values(graph: Graph, names: list[str]) -> list[tuple[Any, ...]]:
    columns = [graph.attributes[name].tolist() for name in names]
    return list(zip(*columns, strict=True)) if names else [()] * graph.n
