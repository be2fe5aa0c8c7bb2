"""The models of Park and Yook."""

import numpy as np
from numpy.typing import ArrayLike

from gibbsgraph.errors import validate_choice
from gibbsgraph.graphs.realize import build_graph_with_degrees
from gibbsgraph.models.model import Model
from gibbsgraph.terms.park_yook import linear_degree, optimization_degree, targeted_clustering


def clustered(
    degrees: ArrayLike,
    clustering: ArrayLike | None = None,
    degree_term: str = "optimization",
    beta_degree: float = 1.0,
    beta_clustering: float = 1.0,
) -> Model:
    """Build a model of graphs whose degrees are near q_i, and whose local clustering is near γ.

    Args:
        degrees: q, one for each node. Some graph must have them.
        clustering: γ, for all nodes or for each. With None, H is the degree term alone.
        degree_term: "optimization" gives H2 = H_OD + H_C, and "linear" gives H1 = H_LD + H_C.
        beta_degree: β_d, the factor of the degree term.
        beta_clustering: β_c, the factor of the clustering term.

    Returns:
        The model, which conserves the edge count Σ q_i / 2.

    Raises:
        InputError: If no graph has `degrees`, or `degree_term` is unknown.

    >>> clustered([10] * 500, 0.3)
    Model: 500 nodes, kT = 1, plain reference, fixed edges
    H = 1 * target(node_degrees(), […]) + 1 * targeted_clustering(0.3)
    """
    graph, max_degree = build_graph_with_degrees(degrees), None
    if validate_choice("degree term", degree_term, ["optimization", "linear"]) == "optimization":
        hamiltonian = optimization_degree(graph.degrees) * beta_degree
    else:
        hamiltonian = linear_degree(np.maximum(graph.degrees, 1)) * beta_degree
        if not graph.degrees.all():  # q = 0 gives an edge infinite energy
            max_degree = np.where(graph.degrees, graph.n, 0)
    if clustering is not None:
        hamiltonian += targeted_clustering(clustering) * beta_clustering
    return Model(hamiltonian, graph, max_degree=max_degree, conserve="edges")
