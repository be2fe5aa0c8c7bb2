"""Standard indices of a network, against networkx."""

import networkx as nx
import numpy as np
import pytest

import gibbsgraph as gg

KARATE = nx.Graph(nx.karate_club_graph().edges)
nx.set_node_attributes(KARATE, dict(nx.karate_club_graph().nodes(data="club")), "club")


@pytest.mark.parametrize("largest", [None, 4])
def test_rich_club(largest):
    expected = list(nx.rich_club_coefficient(KARATE, normalized=False).values())
    actual = gg.statistics(KARATE, gg.observables.rich_club(largest)).dropna()
    assert actual.tolist() == pytest.approx(expected[: largest and largest + 1])


def test_modularity():
    clubs = nx.utils.groups(dict(KARATE.nodes(data="club"))).values()
    actual = gg.statistics(KARATE, gg.observables.modularity("club")).item()
    assert actual == pytest.approx(nx.community.modularity(KARATE, clubs))
    assert gg.compute_best_modularity(nx.caveman_graph(4, 5)) == pytest.approx(1 - 1 / 4)


def test_small_world_index():
    null = gg.null_model(KARATE, "connected", draws=5, seed=1, workers=1)
    networks = [KARATE, *(graph.to_networkx() for graph in null.graphs)]
    values = np.array([[nx.transitivity(g), nx.average_shortest_path_length(g)] for g in networks])
    clustering, distance = values[0] / values[1:].mean(axis=0)
    assert gg.compute_small_world_index(KARATE, null, workers=1) == pytest.approx(clustering / distance)


def test_motif_profile():
    network = nx.gnp_random_graph(15, 0.4, seed=1, directed=True)
    null = gg.null_model(network, draws=10, seed=1, workers=1)
    networks = [network, *(graph.to_networkx() for graph in null.graphs)]
    counts = np.array([list(nx.triadic_census(g).values())[3:] for g in networks])
    scores = (counts[0] - counts[1:].mean(axis=0)) / counts[1:].std(axis=0, ddof=1)
    actual = gg.compute_motif_profile(network, null, workers=1)
    assert actual.tolist() == pytest.approx(scores / np.linalg.norm(scores))


def test_drawings_show_arcs_and_modes():
    lines, nodes, arrowheads = gg.plot(gg.Graph(2, [(1, 0)], directed=True)).axes[0].collections
    distances = np.linalg.norm(nodes.get_offsets() - arrowheads.get_paths()[0].vertices[0], axis=1)
    assert len(lines.get_segments()) == 1 and distances[0] < distances[1]
    _, first, second = gg.plot(gg.Graph(5, [(0, 2), (1, 3)], bipartite=2)).axes[0].collections
    assert (len(first.get_offsets()), len(second.get_offsets())) == (2, 3)
