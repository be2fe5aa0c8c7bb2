"""Null models of directed and two-mode graphs, and exact constraints, against enumeration."""

import itertools
from collections import Counter

import networkx as nx
import numpy as np
import pytest
from click.testing import CliRunner
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

import gibbsgraph as gg
from gibbsgraph.cli.main import main

TWO_MODE = gg.Graph(
    7, [(0, 1), (0, 3), (2, 3), (2, 5), (4, 5), (4, 6), (1, 2)], bipartite=[0, 1, 0, 1, 0, 1, 1]
)
DIRECTED = gg.Graph(5, [(0, 1), (1, 0), (1, 2), (2, 3), (3, 4), (4, 2)], directed=True)
MUTUAL = DIRECTED.with_edges([(0, 1), (1, 0), (2, 3), (3, 2), (0, 4), (4, 3)])
RING = gg.Graph(
    6, nx.cycle_graph(6).edges, {"kind": list("aabbab"), "x": [0, 1, 2, 2, 1, 0], "y": [0] * 3 + [1] * 3}
)


def enumerate_graphs(graph, conserve):
    exact = gg.exact(gg.Model(0, graph, conserve=conserve))
    return [exact.graph(index) for index in range(len(exact.codes))]


def assert_uniform(graph, preserve, expected):
    counts = Counter(gg.null_model(graph, preserve, draws=20 * len(expected), seed=1, workers=1).graphs)
    assert counts.keys() == set(expected) and len(expected) > 1
    assert stats.chisquare(list(counts.values())).pvalue > 1e-3


@pytest.mark.parametrize(
    ("graph", "preserve"),
    [
        (TWO_MODE, "degrees"),
        (DIRECTED, "degrees"),
        (
            gg.Graph(4, [(0, 1), (1, 2), (2, 0), (3, 0), (3, 1), (3, 2)], directed=True),
            "degrees",
        ),  # a reversal
        (gg.Graph.from_networkx(nx.complement(DIRECTED.to_networkx())), "degrees"),
        (gg.Graph(5, [(0, 2), (1, 3)], bipartite=2), "edges"),
        (gg.Graph(3, [(0, 2), (2, 0)], directed=True), "edges"),
    ],
)
def test_draws_are_uniform(graph, preserve):
    assert_uniform(graph, preserve, enumerate_graphs(graph, preserve))


def count_joint_degrees(graph):
    return sorted(map(sorted, (2 * graph.degrees + graph.bipartite)[graph.edges].tolist()))


def list_lengths(graph):
    positions = np.column_stack([graph.attributes["x"], graph.attributes["y"]])
    return sorted(np.square(np.diff(positions[graph.edges], axis=1)).sum(axis=(1, 2)))


@pytest.mark.parametrize(
    ("graph", "preserve", "measure"),
    [
        (TWO_MODE, "joint_degrees", count_joint_degrees),
        (TWO_MODE, "connected", lambda g: nx.is_connected(g.to_networkx())),
        (RING, "connected", lambda g: nx.is_connected(g.to_networkx())),
        (RING, "mixing('kind')", lambda g: sorted(map(sorted, g.attributes["kind"][g.edges].tolist()))),
        (RING, "edge_lengths(x, y)", list_lengths),
        (DIRECTED, "reciprocity", lambda g: (g.to_scipy() * g.to_scipy().T).sum(axis=1).tolist()),
        (MUTUAL, "reciprocity", lambda g: (g.to_scipy() * g.to_scipy().T).sum(axis=1).tolist()),
    ],
)
def test_constrained_draws_are_uniform(graph, preserve, measure):
    if preserve.startswith("edge_lengths"):
        graph = graph.with_edges([(0, 1), (2, 3), (4, 5)])
    expected = [g for g in enumerate_graphs(graph, "degrees") if measure(g) == measure(graph)]
    assert_uniform(graph, ["degrees", preserve], expected)


@settings(max_examples=60)
@given(st.booleans(), st.data())
def test_unique_degree_sequences_are_recognized(directed, data):
    nodes = gg.Graph(4, directed=True) if directed else gg.Graph(7, bipartite=3)
    pairs = itertools.permutations(range(4), 2) if directed else itertools.product(range(3), range(3, 7))
    model = gg.Model(0, nodes.with_edges([p for p in pairs if data.draw(st.booleans())]), conserve="degrees")
    assert model.sample_space.has_one_graph() == (len(gg.exact(model).codes) == 1)


@pytest.mark.parametrize("graph", [TWO_MODE, DIRECTED])
def test_expected_degrees_are_met(graph):
    null = gg.null_model(graph, "expected_degrees", draws=1000, seed=1, workers=1)
    degrees = np.array([[g.out_degrees, g.in_degrees] for g in null.graphs])
    errors = degrees.mean(axis=0) - [graph.out_degrees, graph.in_degrees]
    assert (np.abs(errors) <= 4 * stats.sem(degrees)).all()


def test_the_davis_graph_is_compared_with_two_mode_graphs(tmp_path):
    network = nx.davis_southern_women_graph()
    gg.null_model(network, draws=200, seed=1, workers=1, store=tmp_path / "null.nc")
    null = gg.load(tmp_path / "null.nc")
    assert null.graph().kind == "two-mode" and not any(nx.triangles(null.graph().to_networkx()).values())
    assert gg.compare(network, null, workers=1)["z"]["cycle4"] == pytest.approx(1.7, abs=4 * 0.11)


def test_one_command_gives_motif_scores(tmp_path):
    network = nx.gnp_random_graph(20, 0.2, seed=1, directed=True)
    (tmp_path / "arcs.csv").write_text("from,to\n" + "".join(f"{i},{j}\n" for i, j in network.edges))
    arguments = [
        "null",
        tmp_path / "arcs.csv",
        "--directed",
        "--preserve",
        "degrees,reciprocity",
        "--draws",
        5,
    ]
    result = CliRunner().invoke(main, list(map(str, [*arguments, "--out", tmp_path])), catch_exceptions=False)
    assert result.exit_code == 0 and "triadcensus.030T" in result.output
    draw = gg.read_graph(tmp_path / "graphs" / "null_4.graphml")
    assert draw == gg.load(tmp_path / "null.nc").graph() != gg.Graph.from_networkx(network)
    assert dict(draw.to_networkx().in_degree) == dict(network.in_degree)
    assert nx.reciprocity(draw.to_networkx()) == nx.reciprocity(network)


@pytest.mark.parametrize(
    ("graph", "preserve", "cause"),
    [
        (TWO_MODE, "transitivity", "'transitivity' cannot be preserved in two-mode graphs"),
        (DIRECTED, "joint_degrees", "'joint_degrees' cannot be preserved in directed graphs"),
        (DIRECTED, "connected", "'connected' cannot be preserved in directed graphs"),
        (RING, "reciprocity", "'reciprocity' cannot be preserved in undirected graphs"),
        (RING, ["connected", "transitivity"], "not with transitivity"),
        (RING, "mixing", r"as in \"mixing\('grade'\)\""),
        (RING.with_edges([(0, 1)]), "connected", "has 5 components"),
        ([2, 2, 2], "connected", "Pass a graph"),
    ],
)
def test_unsupported_features_are_refused_by_name(graph, preserve, cause):
    with pytest.raises(gg.InputError, match=cause):
        gg.null_model(graph, preserve)
