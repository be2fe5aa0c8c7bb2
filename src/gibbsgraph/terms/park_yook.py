"""The named Hamiltonians of Park and Yook. Their general form, Eq. 15, is `target`."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from gibbsgraph.compiled.arrays import Floats
from gibbsgraph.compiled.jit import inline
from gibbsgraph.errors import InputError
from gibbsgraph.graphs.adjacency import Adjacency
from gibbsgraph.graphs.graph import Graph
from gibbsgraph.terms.base.declarations import TermProperties
from gibbsgraph.terms.base.hamiltonian import Hamiltonian
from gibbsgraph.terms.base.locality import Between, Locality
from gibbsgraph.terms.base.quantity import prepared
from gibbsgraph.terms.base.term import Term
from gibbsgraph.terms.clustering import NodeClusteringTerm, count_neighbour_pairs
from gibbsgraph.terms.per_node import node_degrees
from gibbsgraph.terms.stars import edges
from gibbsgraph.terms.targets import broadcast_node_numbers, target
from gibbsgraph.terms.triads import triangles


class linear_degree(Term):
    """H_LD = −Σ k_i ln q_i. In a sparse graph of Σ q_i / 2 edges, node i then has about q_i on average.

    For the form Σ θ_i k_i, write `theta * node_degrees()`.

    Args:
        degrees: q, as one positive number or one for each node.
    """

    degrees: Any
    log_degrees: Floats = prepared()

    def prepare(self, graph: Graph) -> None:
        degrees = broadcast_node_numbers("The degrees of linear_degree", self.degrees, graph, minimum=0)
        if not degrees.all():
            raise InputError(
                "linear_degree needs degrees above 0. To isolate a node, set its max_degree to 0."
            )
        self.log_degrees = np.log(degrees)

    def change(self, g: Adjacency, i: int, j: int) -> float:
        return -(self.log_degrees[i] + self.log_degrees[j])

    def locality(self) -> Locality:
        return Locality(reach=0, far=Between(-2 * self.log_degrees.max(), -2 * self.log_degrees.min()))

    def cost(self, degree: float) -> float:
        return 0

    def declare_properties(self) -> TermProperties:
        return TermProperties(dyad_independent=True, component_additive=True, node_data=[self.log_degrees])


def optimization_degree(degrees: ArrayLike) -> Term:
    """H_OD = Σ |k_i − q_i|, for one degree q or one for each node.

    Args:
        degrees: q.

    Returns:
        A `target` on `node_degrees`.
    """
    return target(node_degrees(), degrees)


class targeted_clustering(NodeClusteringTerm):
    """H_C = Σ |t_i − γ_i · C(k_i, 2)|, for one clustering coefficient γ or one for each node.

    Args:
        clustering: γ, from 0 to 1.
    """

    clustering: Any
    gamma: Floats = prepared()

    def prepare(self, graph: Graph) -> None:
        self.gamma = broadcast_node_numbers(
            "The target clustering", self.clustering, graph, minimum=0, maximum=1
        )

    def update(self) -> None:
        t, k, change = self.dependencies[0], self.dependencies[1], 0.0
        for i in t.get_changed_indices():
            change += self._node_change(t, k, i)
        for i in k.get_changed_indices():
            if not t.is_value_changed[i]:
                change += self._node_change(t, k, i)
        self.add(0, change)

    @inline
    def _node_change(self, t: Term, k: Term, i: int) -> float:
        after = t.proposed[i] - self.gamma[i] * count_neighbour_pairs(k.proposed[i])
        before = t.current[i] - self.gamma[i] * count_neighbour_pairs(k.current[i])
        return abs(after) - abs(before)

    def declare_properties(self) -> TermProperties:
        return TermProperties(component_additive=True, node_data=[self.gamma])


def strauss(theta: float, tau: float) -> Hamiltonian:
    """H_S = θ · edges + τ · triangles. With τ = 0 it gives Erdős–Rényi graphs.

    Args:
        theta: θ, the energy of an edge.
        tau: τ, the energy of a triangle.

    Returns:
        The Hamiltonian.

    >>> strauss(4.0, -1.5)
    4 * edges() - 1.5 * triangles()
    """
    return edges() * theta + triangles() * tau


def milo(count: float) -> Term:
    """H_Milo = |triangles − count|.

    Args:
        count: The target number of triangles.

    Returns:
        A `target` on `triangles`.
    """
    return target(triangles(), count)
