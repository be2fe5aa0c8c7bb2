"""Each null model: known distributions against enumeration, annealed features against networkx."""

import pickle
from collections import Counter

import networkx as nx
import numpy as np
import pytest
from scipy import stats
from scipy.optimize import minimize

import gibbsgraph as gg
from gibbsgraph.null_models.independent import ExpectedDegrees
from gibbsgraph.null_models.plan import PRESERVABLE_FEATURES, Plan

SOCIAL = gg.Graph.from_networkx(nx.powerlaw_cluster_graph(300, 3, 0.7, seed=1))
SEVEN = gg.Graph(7, [(0, 1), (1, 2), (2, 3), (0, 3), (0, 4), (3, 5), (5, 6), (2, 6)])


def null_model(*arguments, **options):
    return gg.null_model(*arguments, **{"seed": 1, "workers": 1} | options)


def enumerate_graphs(graph, conserve):
    exact = gg.exact(gg.Model(0, graph, conserve=conserve))
    return [exact.graph(index) for index in range(len(exact.codes))]


def assert_uniform(null, graphs):
    counts = Counter(null.graphs)
    assert counts.keys() == set(graphs)
    assert stats.chisquare(list(counts.values())).pvalue > 1e-3


def joint_degrees(graph):
    return sorted(map(tuple, np.sort(graph.degrees[graph.edges]).tolist()))


def test_a_degree_sequence_gives_its_seven_graphs_equally_often():
    null = null_model([3, 2, 2, 2, 3], draws=1400)
    graphs = enumerate_graphs(null.graph(), "degrees")
    assert len(graphs) == 7 and null.graph().degrees.tolist() == [3, 2, 2, 2, 3]
    assert_uniform(null, graphs)


def test_a_nearly_complete_graph_is_shuffled_too():
    network = nx.complete_graph(100)
    network.remove_edges_from([(0, 1), (2, 3)])
    assert len(set(null_model(network, draws=30).graphs)) == 3


def test_joint_degrees_are_uniform():
    graphs = [g for g in enumerate_graphs(SEVEN, "degrees") if joint_degrees(g) == joint_degrees(SEVEN)]
    assert_uniform(null_model(SEVEN, "joint_degrees", draws=25 * len(graphs)), graphs)


@pytest.mark.parametrize("n", [4, 5])  # pairs are numbered differently for odd and even N
def test_edges_are_uniform(n):
    graph = gg.Graph(n, [(0, 1), (1, 2)])
    assert_uniform(null_model(graph, "edges", draws=900), enumerate_graphs(graph, "edges"))


def test_expected_degrees_follow_the_maximum_entropy_model():
    def compute_probabilities(theta):
        return 1 / (1 + np.exp(theta[:, None] + theta)) * (1 - np.eye(7))

    def log_likelihood(theta):
        return -theta @ SEVEN.degrees - np.triu(np.log1p(np.exp(-theta[:, None] - theta)), 1).sum()

    expected = compute_probabilities(minimize(lambda theta: -log_likelihood(theta), np.zeros(7)).x)
    counts = sum(g.to_scipy().toarray() for g in null_model(SEVEN, "expected_degrees", draws=2000).graphs)
    assert (abs(counts / 2000 - expected) <= 4 * np.sqrt(expected * (1 - expected) / 2000)).all()


@pytest.mark.parametrize("network", [nx.star_graph(30), nx.barabasi_albert_graph(400, 2, seed=1)])
def test_expected_degrees_hold_for_hubs_too(network):
    graph = gg.Graph(len(network) + 1, list(network.edges))
    base_sampler = ExpectedDegrees(graph)
    degree_class = np.unique(graph.degrees, return_inverse=True)[1]
    probabilities = base_sampler.probabilities[degree_class][:, degree_class] * (1 - np.eye(graph.n))
    np.testing.assert_allclose(probabilities.sum(axis=1), graph.degrees, rtol=1e-5, atol=1e-5)


def by_degree(network):
    local, degrees = np.array(list(nx.clustering(network).values())), SOCIAL.degrees
    return np.bincount(degrees, local)


FEATURES = {
    "assortativity": nx.degree_assortativity_coefficient,
    "transitivity": nx.transitivity,
    "mean_clustering": nx.average_clustering,
    "clustering_by_degree": by_degree,
    "local_clustering": lambda network: np.array(list(nx.clustering(network).values())),
}


@pytest.mark.filterwarnings("ignore::gibbsgraph.CondensationWarning")
@pytest.mark.parametrize("base", ["degrees", "joint_degrees"])
@pytest.mark.parametrize("name", FEATURES)
def test_annealed_features_are_preserved_with_low_edge_overlap(name, base):
    null = null_model(SOCIAL, [base, name], draws=2, effort=0.1)
    expected = FEATURES[name](SOCIAL.to_networkx())
    for graph in null.graphs:
        assert (graph.degrees == SOCIAL.degrees).all()
        assert base == "degrees" or joint_degrees(graph) == joint_degrees(SOCIAL)
        error = np.sum(np.abs(FEATURES[name](graph.to_networkx()) - expected)) / np.sum(np.abs(expected))
        assert error <= (0.1 if np.ndim(expected) else 0.02)
    first, second, network = (set(map(tuple, g.edges.tolist())) for g in [*null.graphs, SOCIAL])
    assert null.data["edge_overlap"][0] == len(first & network) / len(network) < 0.3
    assert len(first & second) < 0.3 * len(first)


@pytest.mark.parametrize("base", ["edges", "expected_degrees"])
def test_edge_and_expected_degree_bases_do_not_fix_degrees(base):
    null = null_model(SOCIAL, [base, "mean_clustering"], draws=1)
    assert (null.graph().degrees != SOCIAL.degrees).any()
    expected = nx.average_clustering(SOCIAL.to_networkx())
    assert nx.average_clustering(null.graph().to_networkx()) == pytest.approx(expected, rel=0.02)


@pytest.mark.parametrize(
    "targets",
    [{"local_clustering": 0.3}, {"clustering_by_degree": {3: 0.3, 6: 0.3}}, {"mean_clustering": 0.3}],
)
def test_degrees_and_targets_need_no_graph(targets):
    null = null_model([3, 6] * 100, targets=targets | {"assortativity": -0.3}, draws=1, effort=0.1)
    network = null.graph().to_networkx()
    assert nx.average_clustering(network) == pytest.approx(0.3, rel=0.02)
    assert nx.degree_assortativity_coefficient(network) == pytest.approx(-0.3, rel=0.02)
    assert null.network is None and "edge_overlap" not in null.data


def test_a_missed_target_is_refused_and_cannot_be_compared():
    with pytest.raises(gg.ConvergenceError, match=r"transitivity is 0\.\d+, and 0\.9 was asked") as refusal:
        null_model(SOCIAL, targets={"transitivity": 0.9}, effort=0.01)
    assert len(refusal.value.run.graphs) == 1 and not refusal.value.run.converged
    with pytest.raises(gg.ConvergenceError, match="was refused"):
        gg.compare(SOCIAL, refusal.value.run)


def test_condensation_is_reported():
    degrees = nx.barabasi_albert_graph(1500, 3, seed=1)
    with pytest.warns(gg.CondensationWarning, match="deepest core"):
        assert null_model(degrees, targets={"transitivity": 0.1}, draws=1).data["condensed"].all()
    assert not null_model(SOCIAL, "local_clustering", draws=1, effort=0.1).condensation


@pytest.mark.parametrize("name", PRESERVABLE_FEATURES)
def test_sample_spaces_of_one_graph(name):
    for network in nx.empty_graph(1), nx.empty_graph(3), nx.complete_graph(5), nx.star_graph(4):
        null = null_model(network, name, draws=2)
        if name != "edges" or nx.density(network) in (0, 1):
            assert null.graph() == gg.Graph.from_networkx(network)
            assert set(gg.compare(network, null, workers=1)["p"].dropna()) == {1}


@pytest.mark.parametrize("preserve", ["edges", "expected_degrees", "joint_degrees", "mean_clustering"])
def test_a_draw_depends_on_the_seed_and_its_number_alone(preserve):
    graphs = null_model(SOCIAL, preserve, draws=3, workers=2).graphs
    plan = Plan(SOCIAL, preserve, None, None, 0.02, 1.0, np.random.SeedSequence(1))
    assert SOCIAL.with_edges(pickle.loads(pickle.dumps(plan)).draw(2).edges) == graphs[2] != graphs[1]


def test_an_ensemble_round_trips_through_a_file(tmp_path):
    network = nx.relabel_nodes(nx.karate_club_graph(), "member {}".format)
    network.add_node("alone", club="none")
    null = null_model(network, "local_clustering", draws=2, observe="degree_distribution")
    null.save(tmp_path / "null.nc")
    loaded = gg.load(tmp_path / "null.nc")
    assert list(loaded.graphs) == list(null.graphs) and repr(loaded) == repr(null)
    assert loaded.data.equals(null.data) and loaded.graph().labels == tuple(network)
    assert loaded.summary()["kept"][["degrees", "transitivity", "assortativity"]].tolist() == [
        *("exact", "annealed", "free")
    ]


@pytest.mark.parametrize(
    ("source", "options", "cause"),
    [
        ([3, 3, 1, 1], {}, "not graphical"),
        ([1, 1, 1], {}, "is odd"),
        ([1.5, 1.5, 1], {}, "whole number"),
        ([(0, 1), (1, 2)], {}, "list of whole numbers"),
        ([2, 2, 2], {"preserve": "transitivity"}, "give targets"),
        ([2, 2, 2], {"preserve": "joint_degrees"}, "Pass a graph"),
        (SEVEN, {"preserve": "degree"}, "Did you mean 'degrees'"),
        (SEVEN, {"preserve": []}, "nothing to preserve"),
        (SEVEN, {"targets": {"transitivity": 30}}, "from 0 to 1"),
        (SEVEN, {"targets": {"clustering_by_degree": {2: 0.1}}}, "no value for degree 3"),
        (SEVEN, {"targets": {"assortativity": 0}, "preserve": "joint_degrees"}, "fix the assortativity"),
        ([2] * 9, {"targets": {"assortativity": 0}}, "undefined"),
        ([1] * 8, {"targets": {"transitivity": 0.2}}, "undefined"),
        (SEVEN, {"draws": 10**9}, "limit"),
    ],
)
def test_bad_requests_are_refused(source, options, cause):
    with pytest.raises(gg.InputError, match=cause):
        null_model(source, **options)
