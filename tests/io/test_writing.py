import csv
import warnings

import igraph
import networkx as nx
import numpy as np
import pytest
import scipy.io
from hypothesis import given, settings
from hypothesis import strategies as st

import gibbsgraph as gg
from gibbsgraph import limits

TARGETS = [(name, None) for name in ("g.txt", "g.csv", "g.tsv", "g.mtx", "g.graphml", "g.GML", "g.net.gz")]
TARGETS += [("g.csv", "matrix"), ("g.txt", "matrix")]
AWKWARD = [
    "007",
    "7",
    "7.0",
    "0",
    "1",
    "-1",
    "NA",
    "source",
    "target",
    "from",
    "to",
    "n0",
    "n1",
    "#a",
    "# b",
    "%",
]
AWKWARD += [
    "=1+1",
    "'=x",
    "a b",
    "a,b",
    "a;b",
    'q"',
    "{}",
    "&amp;",
    "<",
    "\\",
    "*Vertices",
    "\xe9",
    "e\u0301",
]
NAMED = gg.Graph(4, [(0, 1), (1, 3)], labels=["Émile", "Bo Lin", "Lone", "007"])


@st.composite
def graphs(draw):
    labels = draw(
        st.lists(st.sampled_from(AWKWARD) | st.text(max_size=3), min_size=1, max_size=5, unique=True)
    )
    pairs = [(i, j) for j in range(len(labels)) for i in range(j) if draw(st.booleans())]
    return gg.Graph(len(labels), pairs, labels=labels)


@pytest.mark.parametrize(("name", "format"), TARGETS)
@settings(max_examples=120, derandomize=True, deadline=None, database=None)
@given(graph=graphs())
def test_labels_and_isolated_nodes_survive(tmp_path_factory, name, format, graph):
    path = tmp_path_factory.getbasetemp() / name
    with warnings.catch_warnings(record=True) as notes:
        warnings.simplefilter("always")
        try:
            gg.write_graph(graph, path, format=format)
        except gg.InputError as error:
            assert ".gml" in str(error) and name != "g.GML"
            assert any(
                not label.strip().isprintable() or label != label.strip() or not label
                for label in graph.labels
            )
            return
        copy = gg.read_graph(path)
    assert nx.utils.graphs_equal(nx.relabel_nodes(copy.to_networkx(), str), graph.to_networkx())
    if notes:
        assert ["order of the nodes" in str(note.message) for note in notes] == [True]
    else:
        assert tuple(map(str, copy.labels)) == graph.labels


@pytest.mark.parametrize(("name", "format"), TARGETS)
@pytest.mark.parametrize("graph", [gg.Graph(1), gg.Graph(3), gg.Graph(2, [(0, 1)]), gg.Graph(12, [(10, 2)])])
def test_unlabelled_graphs_come_back_equal(tmp_path, name, format, graph):
    gg.write_graph(graph, tmp_path / name, format=format)
    copy = gg.read_graph(tmp_path / name)
    assert (copy, copy.labels) == (graph, graph.labels)


@pytest.mark.parametrize(("name", "peer"), [("g.graphml", nx.read_graphml), ("g.gml", nx.read_gml)])
def test_attributes_survive(tmp_path, name, peer):
    attributes = {"name": ["007", ' <"é"&\r\n'], "x": [1e20, -np.inf], "k": [2**40, -1], "on": [True, False]}
    gg.write_graph(gg.Graph(2, [(0, 1)], attributes, labels=["n0", "n1"]), tmp_path / name)
    copy, other = gg.read_graph(tmp_path / name), peer(tmp_path / name)
    assert copy.labels == ("n0", "n1")
    assert {key: values.tolist() for key, values in copy.attributes.items()} == attributes
    assert {key: [other.nodes[node][key] for node in copy.labels] for key in attributes} == attributes


def test_other_libraries_read_what_is_written(tmp_path):
    for name in "g.mtx", "g.net", "g.edges":
        gg.write_graph(NAMED if name != "g.edges" else gg.Graph(4, NAMED.edges), tmp_path / name)
    assert (scipy.io.mmread(tmp_path / "g.mtx").toarray() == NAMED.to_scipy().toarray()).all()
    assert list(nx.read_pajek(tmp_path / "g.net")) == list(NAMED.labels)
    assert igraph.Graph.Read_Pajek(str(tmp_path / "g.net")).get_edgelist() == [(0, 1), (1, 3)]
    assert list(nx.read_edgelist(tmp_path / "g.edges", nodetype=int).edges) == [(0, 1), (1, 3)]


def test_a_table_holds_no_formula(tmp_path):
    gg.write_graph(gg.Graph(3, [(0, 1), (0, 2)], labels=["-1", "=A1", "@b"]), tmp_path / "g.csv")
    rows = list(csv.reader((tmp_path / "g.csv").read_text().splitlines()))
    assert rows == [["source", "target"], ["-1", "'=A1"], ["-1", "'@b"]]


def test_what_a_format_leaves_out_is_named(tmp_path):
    graph = gg.Graph(2, [(0, 1)], {"kind": ["a", "b"]}, {"distance": np.ones((2, 2))})
    with pytest.warns(gg.GraphFileWarning, match="'distance'.*'kind'"):
        gg.write_graph(graph, tmp_path / "g.net")


@pytest.mark.parametrize(
    ("graph", "name", "cause"),
    [
        (NAMED, "g.xlsx", "Unknown extension"),
        (gg.Graph(2, labels=[1, "1"]), "g.gml", "same as text"),
        (gg.Graph(1, attributes={"my kind": [1]}), "g.gml", r"\.graphml"),
        (gg.Graph(1, labels=["\ud800"]), "g.net", "Unicode"),
        (gg.Graph(500), "g.gml.gz", "limit"),
    ],
)
def test_a_refused_write_keeps_the_old_file(tmp_path, monkeypatch, graph, name, cause):
    monkeypatch.setattr(limits, "FILE_BYTES", limits.FILE_BYTES._replace(maximum=1000))
    (tmp_path / name).write_text("old")
    with pytest.raises(gg.InputError, match=cause):
        gg.write_graph(graph, tmp_path / name)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]
