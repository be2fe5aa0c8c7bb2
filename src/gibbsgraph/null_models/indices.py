"""Standard summaries of a network relative to an ensemble."""

from typing import Any

import numpy as np
import pandas as pd

from gibbsgraph.errors import InputError
from gibbsgraph.graphs.graph import as_graph
from gibbsgraph.null_models.compare import compare

_MOTIFS = {
    "undirected": "graphletCount(3:8)",
    "two-mode": "graphletCount(c(3, 4, 5))",
    "directed": "triadcensus(3:15)",
}


def compute_motif_profile(graph: Any, ensemble: Any, workers: int | None = None) -> pd.Series:
    """Compute the significance profile of Milo et al. (2004): the z-scores of motifs, scaled to length 1.

    The motifs are the 13 connected triads of a directed graph, and otherwise the connected graphlets of four
    nodes.

    Args:
        graph: The network.
        ensemble: The ensemble, as in `compare`.
        workers: The number of threads. The default is all cores.

    Returns:
        The profile by motif. A motif whose count is the same in all draws is NaN, and is left out of the
        length.

    Raises:
        InputError: If the ensemble's graphs do not have the network's nodes.
    """
    graph = as_graph(graph, allow_directed=True)
    scores = compare(graph, ensemble, _MOTIFS[graph.kind], workers)["z"]
    scores = scores.where(np.isfinite(scores))
    return (scores / np.sqrt(np.square(scores).sum())).rename("significance")


def compute_small_world_index(graph: Any, ensemble: Any, workers: int | None = None) -> float:
    """Compute σ = (C / C₀) / (L / L₀) of Humphries and Gurney (2008). A small world has σ well above 1.

    C is the transitivity and L the mean distance of connected pairs. C₀ and L₀ are their ensemble means.

    Args:
        graph: An undirected network.
        ensemble: The ensemble, as in `compare`.
        workers: The number of threads. The default is all cores.

    Returns:
        σ.

    Raises:
        InputError: If no graph of the ensemble has a triangle.
    """
    table = compare(as_graph(graph), ensemble, ["transitivity", "mean_distance"], workers)
    if not table["mean"]["transitivity"] > 0:
        raise InputError("No graph of the ensemble has a triangle, so the index is undefined.")
    clustering, distance = table["observed"] / table["mean"]
    return float(clustering / distance)


def compute_best_modularity(graph: Any) -> float:
    """Compute the modularity of the communities that networkx's Louvain method finds, with a fixed seed.

    Pass this function to `compare` as an entry of `observe`.

    Args:
        graph: An undirected or directed graph.

    Returns:
        The modularity, or NaN without an edge.
    """
    from networkx import community

    graph = as_graph(graph, allow_directed=True)
    # The method visits nodes in an order that derives from theirs, so sort them by label.
    network = graph.reorder_nodes(np.argsort(list(map(str, graph.labels)))).to_networkx()
    if not network.number_of_edges():
        return np.nan
    return float(community.modularity(network, community.louvain_communities(network, seed=0)))
