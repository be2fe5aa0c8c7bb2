import igraph
import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from support import graphs

import gibbsgraph as gg
from gibbsgraph.graphs.adjacency import Adjacency


@given(graphs())
def test_other_libraries_give_the_same_graph(graph):
    others = graph.to_networkx(), graph.to_scipy(), igraph.Graph(graph.n, graph.edges.tolist())
    assert gg.Graph.from_networkx(others[0]) == graph
    assert all(gg.statistics(other).equals(gg.statistics(graph)) for other in others)


def test_labels_and_attributes_pass_through_networkx():
    original = nx.karate_club_graph()
    restored = gg.Graph.from_networkx(nx.relabel_nodes(original, str)).to_networkx()
    assert dict(restored.nodes(data="club")) == {
        str(node): club for node, club in original.nodes(data="club")
    }


@given(graphs())
def test_observables_match_networkx(graph):
    other = graph.to_networkx()
    sizes = [len(component) for component in nx.connected_components(other)]
    stars, corners = sum(d * (d - 1) // 2 for _, d in other.degree), sum(nx.triangles(other).values())
    expected = {
        "edges": other.size(),
        "density": nx.density(other) if graph.n > 1 else np.nan,
        "components": len(sizes),
        "monomers": sizes.count(1),
        "dimers": sizes.count(2),
        "mean_component_size": np.mean(sizes),
        "two_stars_per_vertex": stars / graph.n,
        "triangles_per_vertex": corners / 3 / graph.n,
        "transitivity": corners / stars if stars else np.nan,
        "unbuttressed_edges": sum(not set(other[a]) & set(other[b]) for a, b in other.edges),
    }
    assert gg.statistics(graph).to_dict() == pytest.approx(expected, nan_ok=True)
    assert gg.statistics(graph, "degree_distribution").tolist() == nx.degree_histogram(other)
    assert gg.statistics(graph, "component_size_distribution").tolist() == np.bincount(sizes).tolist()


def test_counts_do_not_overflow():
    star = gg.Graph(70_001, [(0, leaf) for leaf in range(1, 70_001)])
    assert gg.statistics(star, "kstar(2)")["kstar2"] == 2_449_965_000
    assert gg.statistics(star)["two_stars_per_vertex"] == 2_449_965_000 / 70_001


@pytest.mark.parametrize("n", [90, 1500, 3000, 40_000])  # each size finds partners in another way
@given(seed=st.integers(0, 99))
def test_the_adjacency_follows_any_toggles(n, seed):
    random = np.random.default_rng(seed)
    nodes = random.choice(n, 90, replace=False).tolist()
    g, truth = Adjacency(n), nx.empty_graph(nodes)
    for a, b in (90 * random.random((600, 2)) ** [6, 1]).astype(int):  # the first few nodes become hubs
        i, j = nodes[a], nodes[b]
        if truth.has_edge(i, j) and random.random() < 0.3:
            g.remove(g.find_half_edge(i, j))
            truth.remove_edge(i, j)
        elif i != j and not truth.has_edge(i, j):
            g.add(i, j)
            truth.add_edge(i, j)
    assert gg.Graph(n, g.edges()) == gg.Graph(n, truth.edges)
    for i in nodes[:3]:
        for j in nodes[3:30]:
            assert g.bonded(i, j) == truth.has_edge(i, j)
            assert g.shared_partners(i, j) == len(set(truth[i]) & set(truth[j]))


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: gg.Graph(0), "number of nodes"),
        (lambda: gg.Graph(10**9), "the limit is"),
        (lambda: gg.Graph(3, [(0, 3)]), r"\(0, 3\) is out of range"),
        (lambda: gg.Graph(3, [(-1, 2)]), "out of range"),
        (lambda: gg.Graph(3, [(0, 2**32 + 1)]), "out of range"),
        (lambda: gg.Graph(3, [(1, 1)]), "self-loop"),
        (lambda: gg.Graph(3, [(0, 1), (1, 0)]), "listed twice"),
        (lambda: gg.Graph(3, [(0, 1.5)]), "pairs of node numbers"),
        (lambda: gg.Graph(3, [("a", "b")]), "pairs of node numbers"),
        (lambda: gg.Graph(3, attributes={"x": [1, 2]}), "each of 3 nodes"),
        (lambda: gg.Graph(2, dyad_attributes={"w": [[0, 1], [2, 0]]}), "not symmetric"),
        (lambda: gg.statistics(sparse.csr_array([[0, 1], [0, 0]])), "not symmetric"),
        (lambda: gg.statistics([(0, 1)]), "Expected a graph"),
    ],
)
def test_bad_graphs(make, message):
    with pytest.raises(gg.InputError, match=message):
        make()
