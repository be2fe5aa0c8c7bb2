"""The terms and observables of Park and Yook, against networkx and against enumeration."""

import warnings
from itertools import combinations

import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from support import graphs

import gibbsgraph as gg
from gibbsgraph import terms as t
from gibbsgraph.graphs.adjacency import Adjacency
from gibbsgraph.graphs.realize import (
    build_cliques_with_degrees,
    build_graph_with_degrees,
    has_unique_realization,
)
from gibbsgraph.mcmc.chain import Chain
from gibbsgraph.mcmc.chain_state import ChainState
from gibbsgraph.mcmc.initial_states import build_initial_graphs
from gibbsgraph.mcmc.mixture import Mixture
from gibbsgraph.terms.checks.locality import check_locality


def compute_expected_values(graph):
    """Each term with its values, as networkx and NumPy give them."""
    network, k = graph.to_networkx(), graph.degrees
    corners = np.array(list(nx.triangles(network).values()))
    local = np.array(list(nx.clustering(network).values()))
    q, gamma = 1 + np.arange(graph.n) % 3, np.linspace(0, 1, graph.n)
    with warnings.catch_warnings(action="ignore"):
        ends = k[np.concatenate([graph.edges, graph.edges[:, ::-1]])]
        r = np.corrcoef(*ends.T)[0, 1] if len(ends) and np.ptp(ends) else np.nan
        by_degree = np.array([local[k == degree].mean() for degree in range(graph.n)])
    transitivity = nx.transitivity(network) if k.max() > 1 else np.nan
    return {
        t.node_degrees(): k,
        t.node_triangles(): corners,
        t.local_clustering(): local,
        t.mean_clustering(): local.mean(),
        t.transitivity(): transitivity,
        t.assortativity(): r,
        t.clustering_by_degree(): by_degree,
        t.clustering_by_degree(2): by_degree[:3],
        t.linear_degree(q): -k @ np.log(q),
        t.optimization_degree(q): np.abs(k - q).sum(),
        t.targeted_clustering(gamma): np.abs(corners - gamma * k * (k - 1) / 2).sum(),
        t.milo(3): abs(corners.sum() / 3 - 3),
        t.target(t.assortativity(), 0.2): abs(np.nan_to_num(r) - 0.2),
        t.target(t.local_clustering(), gamma, weights=q): q @ np.abs(local - gamma),
        t.target(t.clustering_by_degree(), gamma): np.abs(np.nan_to_num(by_degree) - gamma).sum(),
        t.target(t.kstars([1, 2]), [4, np.nan]): abs(k.sum() - 4),
        t.target(t.milo(3), 1): abs(abs(corners.sum() / 3 - 3) - 1),
    }


def compute_log_weight(graph):
    return -0.3 * sum(np.nansum(values) for values in compute_expected_values(graph).values())


def build_model_of_all_terms(graph, conserve=None):
    return gg.Model(0.3 * sum(compute_expected_values(graph)), graph, conserve=conserve)


@given(graphs(maximum=8))
def test_terms_match_independent_counts(graph):
    for term, expected in compute_expected_values(graph).items():
        np.testing.assert_allclose(gg.statistics(graph, term), expected, atol=1e-9, err_msg=repr(term))


@given(graphs())
def test_observables_match_independent_counts(graph):
    counts, k = compute_expected_values(graph), graph.degrees
    corners, target_degrees = counts[t.node_triangles()], np.arange(graph.n) // 2
    expected = [
        counts[t.mean_clustering()],
        counts[t.assortativity()],
        corners @ k / corners.sum() if corners.any() else np.nan,
        k.std(),
        sum(abs(np.mean(k == degree) - np.mean(target_degrees == degree)) for degree in range(graph.n)),
    ]
    names = ["mean_clustering", "assortativity", "mean_corner_degree", "degree_sd"]
    actual = gg.statistics(graph, [*names, gg.observables.degree_distance(target_degrees)])
    np.testing.assert_allclose(actual, expected, atol=1e-9)


@pytest.mark.parametrize("conserve", [None, "edges", "degrees"])
def test_chain_tracks_log_weight_through_accepted_and_rejected_moves(conserve):
    graph = gg.Graph.from_networkx(nx.gnm_random_graph(12, 24, seed=1))
    model = build_model_of_all_terms(graph, conserve)
    mixture, state = Mixture(model), ChainState(model, graph.edges, np.random.SeedSequence(1))
    chain = Chain(state, mixture.create_moves(), [3] * len(mixture.move_classes))
    for _ in range(5):
        chain.advance(2000)
        assert state.log_weight == pytest.approx(compute_log_weight(graph.with_edges(state.g.edges())))
    assert 0 < state.accepted_toggle_count < state.evaluation_count


def test_enumeration_evaluates_every_term():
    exact = gg.exact(build_model_of_all_terms(gg.Graph(4)))
    np.testing.assert_allclose(
        exact.log_weights, [compute_log_weight(exact.graph(index)) for index in range(64)]
    )


@pytest.mark.parametrize("degree_term", ["linear", "optimization"])
def test_sampling_h1_and_h2_matches_enumeration(degree_term):
    model = gg.models.clustered([4, 3, 3, 2, 2, 2, 0], 0.4, degree_term)
    observe = ["transitivity", "assortativity", "degree_sd", "monomers"]
    summary = gg.sample(model, draws=4000, seed=1, observe=observe, workers=1).summary()
    assert (abs(summary["mean"] - gg.exact(model).mean(observe)) < 4 * summary["mcse"]).all()


@pytest.mark.parametrize("term", [t.node_degrees(), t.node_triangles(), t.linear_degree(np.arange(1, 13))])
def test_declared_localities_hold(term):
    check_locality(term, nx.gnm_random_graph(12, 15, seed=2))


@pytest.mark.parametrize("n", [60, 900, 40_000])  # each has its own way to look up a pair
def test_common_neighbours_after_half_edge_swaps(n):
    network, g = nx.powerlaw_cluster_graph(60, 3, 0.5, seed=1), Adjacency(n)
    g.load(np.array(network.edges))
    for first, second in np.random.default_rng(1).integers(2 * g.edge_count, size=(300, 2)).tolist():
        a, b, c, d = g.half_edge_node[[first, first ^ 1, second, second ^ 1]].tolist()
        assert sorted(g.common_neighbours(a, b)) == sorted(nx.common_neighbors(network, a, b))
        if not (b == c or a == d or network.has_edge(b, c) or network.has_edge(a, d)):
            g.swap_half_edges(first, second)
            network.remove_edges_from([(a, b), (c, d)])
            network.add_edges_from([(b, c), (a, d)])
            assert (g.find_half_edge(c, b), g.find_half_edge(a, d), g.bonded(a, b)) == (first, second, False)


def test_every_sequence_on_five_nodes_is_realized_or_refused():
    pairs, counts = np.array(list(combinations(range(5), 2))), {}
    for code in range(1024):
        degrees = tuple(np.bincount(pairs[code >> np.arange(10) & 1 == 1].ravel(), minlength=5))
        counts[degrees] = counts.get(degrees, 0) + 1
    for degrees in np.ndindex(*[5] * 5):
        if degrees in counts:
            assert tuple(build_graph_with_degrees(degrees).degrees) == degrees
            assert tuple(build_cliques_with_degrees(np.array(degrees)).degrees) == degrees
            assert has_unique_realization(np.array(degrees)) == (counts[degrees] == 1)
        else:
            with pytest.raises(gg.InputError, match="not graphical"):
                build_graph_with_degrees(degrees)


@pytest.mark.parametrize(("conserve", "bound"), [("edges", None), ("edges", 6), ("degrees", None)])
def test_conserving_chains_start_far_apart(conserve, bound):
    model = gg.Model(0, nx.circulant_graph(100, [1, 7, 20]), max_degree=bound, conserve=conserve)
    shuffled, packed = (gg.statistics(g)["transitivity"] for g in build_initial_graphs(model, None, 2))
    assert shuffled < 0.15 and packed > 0.8


def test_a_conserving_chain_that_cannot_reach_the_cliques_is_refused():
    model = gg.Model(-8.0 * t.triangles(), build_graph_with_degrees([10] * 440), conserve="degrees")
    with pytest.raises(gg.ConvergenceError):
        gg.sample(model, seed=1, moves="swap", effort=0.002, workers=1)


@pytest.mark.parametrize("conserve", ["edges", "degrees"])
@pytest.mark.parametrize("graph", [nx.complete_graph(4), nx.star_graph(4), nx.empty_graph(3)])
def test_models_with_little_or_no_freedom_converge(graph, conserve):
    assert gg.sample(gg.Model(0, graph, conserve=conserve), seed=1, workers=1).converged


@pytest.mark.parametrize(
    ("term", "cause"),
    [
        (lambda: t.target("edges + triangle", 1), "one term"),
        (lambda: t.target(t.node_degrees(), [1, 2]), "or 4 numbers, not 2"),
        (lambda: t.target(t.edges(), np.inf), "finite"),
        (lambda: t.target(t.edges(), np.nan), "no number"),
        (lambda: t.target(t.edges(), "many"), "one number"),
        (lambda: t.targeted_clustering(1.5), "from 0 to 1"),
        (lambda: t.linear_degree([1, 0, 1, 1]), "above 0"),
    ],
)
def test_bad_arguments_are_refused(term, cause):
    with pytest.raises(gg.InputError, match=cause):
        gg.Model(term(), 4)


def test_kinetics_evaluates_every_term():
    graph = gg.Graph(5, [(0, 1), (0, 2), (1, 2), (2, 3)])
    model, edges = build_model_of_all_terms(graph), set(map(tuple, graph.edges.tolist()))
    log_weights = [compute_log_weight(graph.with_edges(edges ^ {pair})) for pair in combinations(range(5), 2)]
    expected = -np.logaddexp(0, compute_log_weight(graph) - np.array(log_weights))
    np.testing.assert_allclose(gg.log_rates(model, graph), expected, atol=1e-9)


@pytest.mark.parametrize(
    "hamiltonian",
    [
        t.optimization_degree(2) + t.targeted_clustering(0.5) + 2 * t.target(t.assortativity(), 0.2),
        t.linear_degree([0.5, 1, 1, 2, 3])
        + 0.05 * t.degree_products()
        - [0, 0, 1, 1, 0] * t.node_triangles(),
        [1, 0.5, 0, 0, -0.5] * t.node_degrees(),
    ],
)
def test_kinetics_converges_to_the_enumerated_model(hamiltonian):
    model, observe = gg.Model(hamiltonian, 5), ["edges", "mean_clustering"]
    ends = gg.evolve(model, time=40, replicas=300, at=[40], observe=observe, seed=1, workers=1).data
    for name, mean in gg.exact(model).mean(observe).items():
        assert abs(ends[name].mean() - mean) < 4 * ends[name].std() / 300**0.5


def test_the_snapshots_of_the_paper_have_its_transitivity():
    for degree_term, published in ("linear", 0.35), ("optimization", 0.31):
        model = gg.models.clustered([5] * 50, 0.4, degree_term)
        run = gg.sample(model, draws=200, burnin=2e5, thin=2000, seed=1, observe="transitivity", workers=1)
        mean, sd, error, *_ = run.summary().loc["transitivity"]
        assert abs(mean - published) < 0.005 + 3 * error and round(sd, 2) in (0.01, 0.02)
