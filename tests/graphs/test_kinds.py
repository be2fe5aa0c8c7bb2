"""Directed and two-mode graphs: construction, conversion and files."""

import networkx as nx
import numpy as np
import pandas as pd
import pytest

import gibbsgraph as gg

DAVIS = nx.davis_southern_women_graph()
ARCS = gg.Graph(4, [(2, 0), (0, 1), (1, 0), (1, 2)], labels=["a", "b", "c", "d"], directed=True)
AFFILIATIONS = gg.Graph(
    5, [(0, 2), (0, 3), (1, 3), (1, 4)], labels=["Ada", "Ben", "x", "y", "z"], bipartite=2
)


def describe(graph):
    modes = None if graph.bipartite is None else graph.bipartite.tolist()
    return graph.kind, list(graph.labels), graph.edges.tolist(), modes


def test_arcs_keep_their_direction():
    assert ARCS.edges.tolist() == [[0, 1], [1, 0], [1, 2], [2, 0]]
    assert (ARCS.out_degrees.tolist(), ARCS.in_degrees.tolist()) == ([1, 2, 1, 0], [2, 1, 1, 0])
    assert gg.Graph(2, [(0, 1)], directed=True) != gg.Graph(2, [(0, 1)])
    assert nx.utils.edges_equal(
        ARCS.reorder_nodes([3, 2, 0, 1]).to_networkx().edges, ARCS.to_networkx().edges
    )
    assert gg.Graph.from_matrix(ARCS.to_scipy(), directed=True) == ARCS


def test_networkx_declares_modes_by_an_attribute_that_all_edges_cross():
    graph = gg.Graph.from_networkx(DAVIS)
    assert graph.kind == "two-mode" and graph.bipartite.sum() == 14
    assert gg.statistics(graph, "density").item() == 89 / (18 * 14)
    assert gg.Graph.from_networkx(nx.compose(DAVIS, nx.Graph([("E1", "E2")]))).kind == "undirected"


@pytest.mark.parametrize("graph", [ARCS, AFFILIATIONS])
def test_round_trip_through_other_libraries(graph):
    assert describe(gg.Graph.from_networkx(graph.to_networkx())) == describe(graph)
    pytest.importorskip("igraph")
    assert describe(gg.Model(0, graph.to_igraph()).graph) == describe(graph)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("graph", "extension", "options"),
    [
        *((ARCS, extension, {}) for extension in ["graphml", "gml", "net", "csv", "txt"]),
        *((AFFILIATIONS, extension, {}) for extension in ["graphml", "gml", "net"]),
        (ARCS, "mtx", {"directed": True}),
        (ARCS.with_edges([(0, 1), (1, 0)]), "graphml", {}),
    ],
)
def test_round_trip_through_a_file(graph, extension, options, tmp_path):
    gg.write_graph(graph, path := tmp_path / f"graph.{extension}")
    assert describe(gg.read_graph(path, **options)) == describe(graph)


def test_a_format_that_loses_the_kind_warns(tmp_path):
    with pytest.warns(gg.GraphFileWarning, match="the modes"):
        gg.write_graph(AFFILIATIONS, tmp_path / "graph.csv")
    assert describe(gg.read_graph(tmp_path / "graph.csv", bipartite=True)) == describe(AFFILIATIONS)
    with pytest.warns(gg.GraphFileWarning, match="the direction"):
        gg.write_graph(ARCS.with_edges([(0, 1), (1, 0)]), tmp_path / "graph.gml")


@pytest.mark.parametrize(
    ("text", "options", "labels"),
    [
        ("source,target\nAda,x\nAda,y\nBen,y\nBen,z\n", {"bipartite": True}, AFFILIATIONS.labels),
        (
            "person,event,weight\nAda,x,1\nAda,y,1\nBen,y,2\nBen,z,1\n",
            {"bipartite": True},
            AFFILIATIONS.labels,
        ),
        (",x,y,z\nAda,1,1,0\nBen,0,1,1\n", {"bipartite": True}, AFFILIATIONS.labels),
        ("1 1 0\n0 1 1\n", {"bipartite": True}, range(5)),
        ("% bip unweighted\n1 1\n1 2\n2 2\n2 3\n", {}, ["b1.1", "b1.2", "b2.1", "b2.2", "b2.3"]),
    ],
)
def test_two_mode_tables(text, options, labels, tmp_path):
    (tmp_path / "table.txt").write_text(text)
    graph = gg.read_graph(tmp_path / "table.txt", **options)
    assert describe(graph) == ("two-mode", list(labels), *describe(AFFILIATIONS)[2:])


def test_tables_in_memory():
    incidence = pd.DataFrame([[1, 1, 0], [0, 1, 1]], ["Ada", "Ben"], ["x", "y", "z"])
    assert describe(gg.Graph.from_pandas(incidence, bipartite=True)) == describe(AFFILIATIONS)
    assert (
        describe(gg.Graph.from_matrix(incidence.to_numpy(), bipartite=True))[2:] == describe(AFFILIATIONS)[2:]
    )
    arcs = pd.DataFrame({"source": list("cabb"), "target": list("abac")})
    assert describe(gg.Graph.from_pandas(arcs, nodes=list("abcd"), directed=True)) == describe(ARCS)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: AFFILIATIONS.with_edges([(0, 1)]), r"\('Ada', 'Ben'\) joins two nodes of one mode"),
        (lambda: gg.Graph(3, bipartite=True), "number of nodes in the first mode"),
        (lambda: gg.Graph(3, bipartite=3), "Each mode needs a node"),
        (lambda: gg.Graph(3, bipartite=1, directed=True), "both directed and two-mode"),
        (lambda: gg.statistics(np.triu(np.ones((3, 3)), 1)), "directed=True"),
        (lambda: gg.statistics(np.ones((2, 3))), "bipartite=True"),
        (lambda: gg.compare(ARCS, [gg.Graph(4)] * 2), "is undirected, but a graph that is directed"),
        (lambda: gg.fibrils.fraction(ARCS, "1-ribbon"), "directed"),
        (lambda: gg.free_energy(gg.Model(0, ARCS)), "does not support directed graphs"),
        (lambda: gg.Model(0, ARCS, max_degree=2), "Give max_out_degree and max_in_degree"),
        (lambda: gg.Model(0, 4, max_in_degree=2), "max_in_degree is for directed graphs"),
    ],
)
def test_invalid_input_is_refused(call, cause):
    with pytest.raises(gg.InputError, match=cause):
        call()
