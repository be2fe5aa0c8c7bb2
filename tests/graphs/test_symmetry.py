"""Counts of labellings, against igraph's exact count of automorphisms."""

import math

import igraph
import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from random_models import CAGES
from support import graphs

import gibbsgraph as gg
from gibbsgraph.graphs.symmetry import compute_symmetry

STRUCTURES = {
    "cliques": nx.disjoint_union_all([nx.complete_graph(k) for k in (13, 13, 13, 6, 1, 1)]),
    "star": nx.star_graph(300),
    "friendship": nx.windmill_graph(20, 3),
    "bipartite": nx.complete_bipartite_graph(20, 20),
    "ring": nx.cycle_graph(500),
    "path": nx.path_graph(100),
    "ladders": nx.disjoint_union_all([nx.circular_ladder_graph(k) for k in (9, 9, 20)]),
    "cages": nx.disjoint_union_all([CAGES[index]() for index in (0, 0, 1, 3, 4, 5, 10)]),
}


def count_log_labellings(graph, classes):
    automorphisms = igraph.Graph(graph.n, graph.edges.tolist()).count_automorphisms(color=classes.tolist())
    return sum(math.lgamma(size + 1) for size in np.bincount(classes)) - math.log(automorphisms)


@pytest.mark.parametrize("name", STRUCTURES)
def test_count_is_exact_for_ordered_structures(name):
    graph = gg.Graph.from_networkx(nx.Graph(STRUCTURES[name]))
    classes = np.zeros(graph.n, int)
    actual = compute_symmetry(graph, classes).log_labelling_count
    assert actual == pytest.approx(count_log_labellings(graph, classes), abs=1e-6)


@given(graphs(), st.data())
def test_count_is_a_lower_bound_that_ignores_node_order(graph, data):
    classes = np.array(data.draw(st.lists(st.integers(0, 1), min_size=graph.n, max_size=graph.n)))
    symmetry = compute_symmetry(graph, classes)
    assert symmetry.log_labelling_count <= count_log_labellings(graph, classes) + 1e-9
    images = np.array(data.draw(st.permutations(range(graph.n))))
    permuted = compute_symmetry(graph.with_edges(images[graph.edges]), classes[np.argsort(images)])
    assert permuted.certificate == symmetry.certificate


def test_certificate_separates_regular_graphs():
    pair = (gg.Graph.from_networkx(g) for g in (nx.cubical_graph(), nx.circulant_graph(8, [1, 4])))
    assert len({compute_symmetry(graph, np.zeros(8, int)).certificate for graph in pair}) == 2
