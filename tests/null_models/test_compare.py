"""`compare`, its observables and plots, and the commands `stats` and `null`."""

from collections import Counter

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from hypothesis import example, given
from support import graphs

import gibbsgraph as gg
from gibbsgraph.cli.main import main
from gibbsgraph.graphs.adjacency import Adjacency
from gibbsgraph.null_models.null_model import CONDENSATION_THRESHOLD
from gibbsgraph.parallel import CancellationToken

KARATE = nx.karate_club_graph()


@pytest.fixture(scope="module")
def null():
    return gg.null_model(KARATE, draws=39, seed=1, workers=1)


@given(graphs())
@example(gg.Graph.from_networkx(nx.gnm_random_graph(150, 260, seed=1)))  # more than 64 searches
def test_distributions_match_networkx(graph):
    network = graph.to_networkx()
    cores = list(nx.core_number(network).values())
    distances = [d for i, row in nx.shortest_path_length(network) for j, d in row.items() if i < j]
    partners = [len(nx.common_neighbors(network, *edge)) for edge in network.edges]
    for name, values in {"core": cores, "distance": distances, "shared_partner": partners}.items():
        actual = gg.statistics(graph, f"{name}_distribution")
        assert actual.tolist() == np.bincount(np.array(values, int), minlength=1).tolist()
    expected = [max(cores), cores.count(max(cores)), np.mean(distances) if distances else np.nan]
    actual = gg.statistics(graph, ["deepest_core", "deepest_core_size", "mean_distance"])
    np.testing.assert_allclose(actual, expected)


def test_distances_of_a_large_ring_are_scaled_up_from_the_sources():
    actual = gg.statistics(nx.cycle_graph(3001), gg.observables.distance_distribution(3))
    np.testing.assert_allclose(actual, [0, 3001, 3001, 3001 * 1498])


def test_estimated_distances_are_unbiased_over_node_orders(monkeypatch):
    graph = gg.Graph(9, [(0, 1), (1, 2), (2, 3), (1, 4), (4, 5), (6, 7)])
    expected = gg.statistics(graph, gg.observables.distance_distribution(5))
    monkeypatch.setattr("gibbsgraph.observables.structure.MAX_SOURCES", 3)
    rotations = [graph.with_edges((graph.edges + shift) % 9) for shift in range(9)]
    estimates = pd.DataFrame([gg.statistics(g, gg.observables.distance_distribution(5)) for g in rotations])
    assert estimates.std().any()
    np.testing.assert_allclose(estimates.fillna(0).mean()[expected.index], expected)


def test_crowding_is_one_for_scattered_triangles_and_more_for_a_clique():
    scattered = nx.gnp_random_graph(300, 0.1, seed=1)
    assert gg.statistics(scattered, "triangle_crowding").item() == pytest.approx(1, abs=0.05)
    assert (
        gg.statistics(nx.compose(scattered, nx.complete_graph(25)), "triangle_crowding").item()
        > CONDENSATION_THRESHOLD
    )


def test_the_table_follows_its_definitions(null):
    row = gg.compare(KARATE, null, workers=1).loc["assortativity"]
    observed = nx.degree_assortativity_coefficient(KARATE)
    draws = np.array([nx.degree_assortativity_coefficient(g.to_networkx()) for g in null.graphs])
    centre = np.mean([observed, *draws])
    p = (1 + np.sum(abs(draws - centre) >= abs(observed - centre))) / 40
    z = (observed - draws.mean()) / draws.std(ddof=1)
    expected = [observed, draws.mean(), draws.std(ddof=1), *np.quantile(draws, [0.025, 0.975]), z, p]
    np.testing.assert_allclose(
        row[["observed", "mean", "sd", "low", "high", "z", "p"]].astype(float), expected
    )


def test_p_values_are_uniform_when_the_network_is_one_more_draw():
    """Each graph is the network in turn, so the bounds on false positives hold exactly."""
    members = list(gg.null_model(KARATE, "edges", draws=20, seed=1, workers=1).graphs)
    observe = ["mean_clustering", "assortativity", "degree_distribution"]
    tables = [gg.compare(g, [h for h in members if h is not g], observe, workers=1) for g in members]
    assert sorted(table["p"]["assortativity"] for table in tables) == pytest.approx(np.arange(1, 21) / 20)
    assert all((table["p_adjusted"] >= table["p"]).all() for table in tables)
    assert sum(table["p_adjusted"].min() <= 0.2 for table in tables) <= 4
    assert sum(table["p"].min() <= 0.2 for table in tables) > 10


def test_preserved_features_are_not_tested():
    null = gg.null_model(KARATE, "local_clustering", draws=3, seed=1, workers=1)
    table = gg.compare(KARATE, null, ["mean_clustering", "assortativity"], workers=1)
    assert table["preserved"].tolist() == [True, False] and table["p_adjusted"]["mean_clustering"] == 1
    assert not gg.compare(nx.path_graph(34), null, workers=1)["preserved"].any()


def test_linear_functions_of_an_annealed_feature_are_preserved():
    network = nx.random_geometric_graph(150, 0.13, seed=1)
    null = gg.null_model(network, "mean_clustering", draws=9, seed=1, workers=1, tolerance=0.03)
    functions = {
        "percent": lambda graph: 100 * nx.average_clustering(graph.to_networkx()),
        "transitivity": lambda graph: nx.transitivity(graph.to_networkx()),
    }
    table = gg.compare(network, null, functions, workers=1)
    assert table.loc["percent", "sd"] > 0
    assert table["preserved"].tolist() == [True, False] and table.loc["percent", "p"] == 1


def test_only_values_that_every_draw_matches_are_preserved():
    network = gg.Graph.from_networkx(
        nx.relabel_nodes(nx.random_geometric_graph(150, 0.13, seed=1), "n{}".format)
    )
    null = gg.null_model(network, "local_clustering", draws=2, seed=1, workers=1, tolerance=0.06, effort=0.01)
    expected = np.array(list(nx.clustering(network.to_networkx()).values()))
    errors = np.abs([list(nx.clustering(g.to_networkx()).values()) for g in null.graphs] - expected)
    is_met = (errors <= 0.3 * expected + 1e-9).all(axis=0)
    table = gg.compare(network, null, "local_clustering", workers=1)
    assert 0 < is_met.sum() < 150
    assert table["preserved"].tolist() == is_met.tolist()
    row = null.summary().loc["local_clustering"]
    assert row["worst_node_miss"] == pytest.approx(errors.max())
    assert errors[:, network.labels.index(row["worst_node"])].max() == pytest.approx(errors.max())
    assert f"for {(errors > 0.1).sum(axis=1).max()} of the nodes" in repr(null)


def test_expected_degrees_are_tested_conditionally_on_the_degrees():
    null = gg.null_model(KARATE, "expected_degrees", draws=99, seed=1, workers=1)
    table = gg.compare(KARATE, null, ["degree_sd", "edges", "kstar(3)", "triangle"], workers=1)
    assert table["p"].tolist()[:3] == [1, 1, 1] and table["preserved"].tolist()[:2] == [True, True]
    assert table["mean"]["edges"] == pytest.approx(null.data["edges"].mean())
    shuffled = gg.compare(KARATE, gg.null_model(KARATE, draws=99, seed=1, workers=1), "triangle", workers=1)
    expected = shuffled["z"].item()
    assert abs(table["z"]["triangle"] - expected) < 4 * np.sqrt(2 * (1 + expected**2 / 2) / 99)


def test_a_cancelled_distance_search_stops_at_once():
    observable, token = gg.observables.distance_distribution().bind(gg.Graph(3)), CancellationToken()
    g, token.requested = Adjacency(3), True
    g.load([(0, 1), (1, 2)])
    observable.searches.count_pairs(g)
    assert observable.searches.pairs.sum() == 3
    observable.set_cancellation(token)
    observable.searches.count_pairs(g)
    assert observable.searches.pairs.sum() == 0


def test_user_functions_are_compared(null):
    def diameter(graph):
        return max(max(row.values()) for _, row in nx.shortest_path_length(graph.to_networkx()))

    own = {
        "bincount": lambda g: np.bincount(g.degrees),
        "club": lambda g: Counter(g.attributes["club"].tolist()),
    }
    table = gg.compare(KARATE, null, [diameter, own, "degree_distribution"], workers=1)
    assert table["observed"][["diameter", "club[Officer]"]].tolist() == [5, 17]
    assert table["mean"]["bincount[2]"] == table["mean"]["degree_distribution[2]"] == 11


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (([KARATE],), "two or more"),
        (([KARATE, nx.path_graph(3)],), "has 3"),
        (([KARATE] * 2, lambda g: "five"), "finite numbers"),
        (([KARATE] * 2, [lambda g: 1, lambda g: 2]), "one function"),
        (([KARATE] * 2, ["edges", {"edges": lambda g: 1}]), "Two statistics"),
    ],
)
def test_bad_comparisons_are_refused(arguments, cause):
    with pytest.raises(gg.InputError, match=cause):
        gg.compare(KARATE, *arguments)


def test_envelopes_show_the_network(null):
    figure = gg.plot(null)
    assert [panel.get_xlabel() for panel in figure.axes][2:] == [
        "shared partners",
        "distance",
        "core number",
        "component size",
    ]
    assert figure.axes[0].lines[1].get_ydata().tolist() == nx.degree_histogram(KARATE)


def run(*arguments):
    return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)


def test_the_commands_keep_labels_and_isolated_nodes(tmp_path):
    network = nx.relabel_nodes(nx.florentine_families_graph(), {"Medici": "de' Medici, Cosimo"})
    network.add_node("Pucci")
    gg.write_graph(network, source := tmp_path / "families.gml")
    printed = dict(line.split() for line in run("stats", source).output.splitlines())
    assert (printed["nodes"], printed["edges"], printed["triangle"]) == ("16", "20", "3")

    command = ["null", source, "--preserve", "degrees,transitivity", "--draws", 3, "--out", tmp_path / "out"]
    assert run(*command, "--seed", 1).exit_code == 0
    written = gg.read_graph(tmp_path / "out/graphs/null_2.csv").to_networkx()
    assert dict(written.degree) == dict(network.degree) and sum(nx.triangles(written).values()) == 9
    assert nx.utils.edges_equal(written.edges, gg.load(tmp_path / "out/null.nc").graph().to_networkx().edges)
    assert pd.read_csv(tmp_path / "out/compare.csv", index_col=0)["preserved"]["transitivity"]
    assert "differs in its seed" in run(*command, "--seed", 2).output


def test_the_null_command_refuses_and_keeps_its_work(tmp_path):
    assert "not graphical" in run("null", "--degrees", "3,3,1,1", "--out", tmp_path).output
    result = run("null", "--degrees", "2,2,2,2", "--target", "transitivity=0.5", "--out", tmp_path)
    assert result.exit_code == 3 and not gg.load(tmp_path / "null.nc").converged
    assert not (tmp_path / "graphs").exists()
