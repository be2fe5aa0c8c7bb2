import gzip
import json
import re
import warnings
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import scipy.io
from hypothesis import given, settings
from hypothesis import strategies as st

import gibbsgraph as gg
from gibbsgraph import limits

INPUTS = Path(__file__).parent / "inputs"
EXPECTED = json.loads((INPUTS / "expected.json").read_text(encoding="utf-8"))
READABLE = [name for name, expected in EXPECTED["files"].items() if "refuse" not in expected]
MTX = "%%MatrixMarket matrix "


def read_with_notes(path, **options):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("error")
        warnings.simplefilter("always", gg.GraphFileWarning)
        graph = gg.read_graph(path, **options)
    return graph, " ".join(str(warning.message) for warning in caught)


def save_content(directory, content):
    path = directory / "graph"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def format_edges(graph):
    return " ".join(sorted("-".join(sorted(map(str, edge))) for edge in graph.to_networkx().edges))


def build_graphml(body, keys="", default="undirected"):
    return f'<graphml>{keys}<graph edgedefault="{default}">{body}</graph></graphml>'


@pytest.mark.parametrize("name", READABLE)
def test_sample_files(name):
    expected = EXPECTED["files"][name]
    graph, notes = read_with_notes(INPUTS / name)
    reference = nx.Graph(EXPECTED["graph"]["edge_list"])
    reference.add_nodes_from(range(expected["nodes"]))
    assert nx.is_isomorphic(graph.to_networkx(), reference)
    assert set(expected.get("labels_include", [])) <= set(graph.labels)
    for key, verb in ("self_loops_dropped", "Dropped"), ("repeats_merged", "Merged"):
        assert sum(map(int, re.findall(verb + r" (\d+)", notes))) == expected.get(key, 0)


@pytest.mark.parametrize("name", sorted(set(EXPECTED["files"]) - set(READABLE)))
def test_faulty_sample_files(name):
    expected = EXPECTED["files"][name]
    with pytest.raises(gg.InputError, match=re.escape(name)) as caught:
        gg.read_graph(INPUTS / name)
    cause = str(caught.value).partition(name)[2].lower()
    assert any(word.lower() in cause for word in expected["message_has_any"])
    assert "line" not in expected or re.search(rf"line {expected['line']}\b", cause)


@pytest.mark.parametrize(
    ("content", "edges"),
    [
        ("a b\nb c\n", "a-b b-c"),
        ("1, 2, 7\n2, 3, 1\n", "1-2 2-3"),
        ("1\t2\r2  3 \r\r", "1-2 2-3"),
        ("1 2 1,5\n2 3 2,5\n", "1-2 2-3"),
        ("1 2 5\n2 3 3\n1 3 2\n", "1-2 1-3 2-3"),
        ("1 2\n#1 3\n# note\n2 3\n", "1-2 2-3"),
        ("a b {'w': 1, 'k': 'x, y'}\nb c {}\n", "a-b b-c"),
        ("My survey\nMade by:,me\n\nWeight , TARGET,Source\n2,a, b\n1,c,d\n,,\n", "a-b c-d"),
        ("sep=;\nx;y\n1;2\n2;3\n", "1-2 2-3"),
        ("from,to\n#tag,b\n%c,b\n", "#tag-b %c-b"),
        ("id,gene_a,gene_b,p\n1,a,b,0.1\n2,c,d,0.2\n", "a-b c-d"),
        ("node1,node2\na,b\nc,d\n", "a-b c-d"),
        ("node1,node2\nnode2,node3\n", "node1-node2 node2-node3"),
        ("# time source target\n10 1 2\n20 2 3\n", "1-2 2-3"),
        ('"from" "to"\n"1" "a" "b"\n"2" "b" "c"\n', "a-b b-c"),
        ("from,to\n\xe9,b\ne\u0301,c\n", "b-\xe9 c-\xe9"),
        ("0 1 0\n1 0 2.5\n0 2.5 0\n", "0-1 1-2"),
        ("a b c\n0 1 0\n1 0 1\n0 1 0\n", "a-b b-c"),
        ("a 0 1 0\nb 1 0 1\nc 0 1 0\n", "a-b b-c"),
        ("a b c\na 0 1 0\nb 1 0 1\nc 0 1 0\n", "a-b b-c"),
        ("Title\n,C,B,A\na,0,1,0\nb,1,0,1\nc,0,1,0\n", "a-b b-c"),
        (",V1,V2,V3\n1,0,1,0\n2,1,0,1\n3,0,1,0\n", "1-2 2-3"),
        ("id,4,5,6\n4,0,1,0\n5,1,0,1\n6,0,1,0\n", "4-5 5-6"),
        ("% saved by Octave\n0 1 0\n1 0 1\n0 1 0\n", "0-1 1-2"),
        (MTX + "coordinate real symmetric\n3 3 2\n2 1 0,5\n3 1 0\n", "1-2"),
        ("*vertices 3\n1 a\n2 b\n3 c\n*Matrix\n0 1 0\n1 0 1\n0 1 0\n", "a-b b-c"),
        ("*Vertices 3\n*Arcs\n1 2\n2 1\n*Edges\n2 3\n", "1-2 2-3"),
        ('graph[node[id 1 label "é" graphics[x 1]]node[id 2 label "&amp;"]edge[source 1 target 2]]', "&-é"),
        (
            build_graphml(
                '<edge source="a" target="b" directed="false"/><node id="a"/><node id="b"/>', "", "directed"
            ),
            "a-b",
        ),
    ],
)
def test_forms_that_people_save(tmp_path, content, edges):
    graph, notes = read_with_notes(save_content(tmp_path, content))
    assert (format_edges(graph), notes) == (edges, "")


@pytest.mark.parametrize(
    ("content", "options", "edges"),
    [
        ("a,b\nc,d\n", {"header": True}, "c-d"),
        ("a,b\nc,d\n", {"header": False}, "a-b c-d"),
        ("9 4\n1 2\n2 3\n3 5\n5 1\n", {"header": True}, "1-2 1-5 2-3 3-5"),
        ("who,whom,p\na,b,1\nc,d,2\n", {"columns": ("who", "whom")}, "a-b c-d"),
        ("a pp b\na pp c\n", {"columns": (0, 2)}, "a-b a-c"),
        ("1 2\n2 3\n3 NA\n", {"nodes": [1, 2, 3, "NA"]}, "1-2 2-3 3-NA"),
        ("from,to\nA,b\nA,c\na,c\n", {"columns": (0, 1)}, "A-b A-c a-c"),
        ("1 2.0\n2 3.0\n", {"columns": (0, 1)}, "1-2.0 2-3.0"),
        ("1 2 3\n2 4 5\n3 5 6\n", {"format": "edges", "columns": (0, 1)}, "1-2 2-4 3-5"),
        ("1 2 4\n2 4 5\n4 5 6\n", {"format": "matrix", "threshold": 3}, "0-2 1-2"),
        ("0 1 2 3\n1 0 1 0\n2 1 0 0\n3 0 0 0\n", {"header": True}, "1-2"),
        ("0 1 1\n0 0 0\n0 0 0\n", {"symmetrize": True}, "0-1 0-2"),
    ],
)
def test_a_refusal_names_the_option_that_settles_it(tmp_path, content, options, edges):
    path = save_content(tmp_path, content)
    with pytest.raises(gg.InputError, match=f"{next(iter(options))}="):
        gg.read_graph(path)
    assert format_edges(read_with_notes(path, **options)[0]) == edges


@pytest.mark.parametrize(
    "content",
    [
        "# Directed graph\n2 1\n",
        "% asym unweighted\n2 1\n",
        "Source,Target,Type\n2,1,Directed\n",
        "*Vertices 2\n*Arcs\n2 1\n",
        "graph [ directed 1 node [ id 1 ] node [ id 2 ] edge [ source 2 target 1 ] ]",
    ],
)
def test_declared_arcs_are_kept_unless_symmetrized(tmp_path, content):
    path = save_content(tmp_path, content)
    assert gg.read_graph(path) == gg.Graph(2, [(1, 0)], directed=True)
    assert gg.read_graph(path, symmetrize=True) == gg.Graph(2, [(0, 1)])


def test_sample_files_of_other_kinds():
    assert [gg.read_graph(INPUTS / name).kind for name in ("arcs.graphml", "out.konect_two_mode")] == [
        "directed",
        "two-mode",
    ]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("source,target\n", "empty"),
        ("Target,Weight\na,1\nb,2\n", "which two"),
        (",3,70\n1,2,5\n2,3,5\n", "line 1.*two nodes"),
        ("#DIV/0! 3\n1 2\n2 3\n", "line 1.*missing value"),
        ("% sym\n1 2\n2 3\nNaN 1\n", "line 4.*missing value"),
        ("source,target\n1,2\n3,\n", "line 3.*two nodes"),
        ("source,target\n1,2\n2,3\nTotal,5\n", "line 4.*unlike"),
        ("source,target\na,b\nsource,target\n", "header"),
        ("source,target\nOrr, Gus,b\na,b\n", "line 2.*more fields"),
        ('source,target\na,"b\nc,d\n', "quote"),
        ("Ada Kit\nBo Lin Kit\nKit Ivo\n", "line 2.*quotes"),
        ("#a b\nb c\nc d\n", "comment or an edge"),
        (
            "".join(f"{100 + t // 2} {t % 5} {(t + 1) % 5}\n" for t in range(12)),
            "frames, times or row numbers",
        ),
        ("# Nodes: 3 Edges: 3\n1 2\n", "cut short"),
        ("% sym\n% 1 2 2\n1 3\n", "line 3.*declared"),
        (",x,y,z\na,0,1,0\nb,1,0,1\nc,0,1,0\n", "same nodes.*row 'a'"),
        ("0 1 0 1\n1 0 1 1\n", "not square"),
        (MTX + "coordinate pattern symmetric\n3 3 1\n3 1.5\n", "line 3.*whole"),
        (MTX + "coordinate real general\n3 3 1\n2 1 1\0\n", "line 3.*not a number"),
        (MTX + "array real general\n1000000 1000000\n1\n", "declares"),
        (MTX + "coordinate pattern general\n99999999999 99999999999 0\n", "limit"),
        ("% sym\n% 1 99999999999 99999999999\n1 2\n", "limit"),
        ("*Vertices 99999999999\n", "limit"),
        ("*Vertices 4 2\n*Edges\n1 2\n", "two nodes of one mode"),
        ("graph [ node [ id 1 ] node [ id 1 ] ]", "twice"),
        ("graph [ node [ id 1 ] edge [ source 1 target 2 ] ]", "not declared"),
        ("graph [ node [ id 1 ]", "cut short"),
        (build_graphml('<node id="a"><graph/></node>'), "nested"),
        (build_graphml('<node id="a"/>')[:-5], "cut short"),
        ('<!DOCTYPE g [<!ENTITY a "b">]>' + build_graphml('<node id="&a;"/>'), "entity"),
        ("\xe9 b\nb c\n".encode("latin-1"), "UTF-8"),
        (gzip.compress(b"1 2\n", mtime=0)[:-4], "cut short"),
    ],
)
def test_refusals(tmp_path, content, cause):
    with pytest.raises(gg.InputError) as caught:
        gg.read_graph(save_content(tmp_path, content))
    assert re.search(cause, str(caught.value).removeprefix(str(tmp_path)))


def test_the_size_limit_counts_unpacked_bytes(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "FILE_BYTES", limits.FILE_BYTES._replace(maximum=1000))
    with pytest.raises(gg.LimitError):
        gg.read_graph(save_content(tmp_path, gzip.compress(b"1 2\n" * 1000)))


def test_a_missing_file_and_a_directory(tmp_path):
    for path in tmp_path / "absent.txt", tmp_path:
        with pytest.raises(gg.InputError, match=re.escape(str(path))):
            gg.read_graph(path)


def test_numbered_nodes_are_sorted_integers(tmp_path):
    assert gg.read_graph(save_content(tmp_path, "10 9\n9 -1\n")).labels == (-1, 9, 10)
    assert gg.read_graph(save_content(tmp_path, "10 09\n09 9\n")).labels == ("09", "9", "10")


def test_graphml_defaults_and_incomplete_attributes(tmp_path):
    keys = '<key id="k" for="node" attr.name="age" attr.type="int"><default>3</default></key><key id="pet"/>'
    nodes = '<node id="a"><data key="k">5</data><data key="pet">cat</data></node><node id="b"/>'
    graph, notes = read_with_notes(save_content(tmp_path, build_graphml(nodes, keys)))
    assert {name: values.tolist() for name, values in graph.attributes.items()} == {"age": [5, 3]}
    assert "'pet'" in notes


def test_nodes_that_share_a_name_stay_apart(tmp_path):
    graph, notes = read_with_notes(save_content(tmp_path, '*Vertices 2\n1 "a"\n2 "a"\n*Edges\n1 2\n'))
    assert (format_edges(graph), graph.attributes["label"].tolist()) == ("1-2", ["a", "a"])
    assert "ids" in notes


@pytest.mark.parametrize(
    "write",
    [
        nx.write_edgelist,
        nx.write_weighted_edgelist,
        nx.write_gml,
        nx.write_graphml_xml,
        nx.write_pajek,
        lambda g, path: nx.to_pandas_edgelist(g).to_csv(path),
        lambda g, path: nx.to_pandas_adjacency(g).to_csv(path),
        lambda g, path: nx.to_pandas_adjacency(g).to_csv(path, index=False),
        lambda g, path: pd.DataFrame(list(g.edges)).to_csv(path),
        lambda g, path: np.savetxt(path, nx.to_numpy_array(g)),
        lambda g, path: np.savetxt(path, list(g.edges)),
        lambda g, path: scipy.io.mmwrite(path, nx.to_scipy_sparse_array(g)),
        lambda g, path: scipy.io.mmwrite(path, nx.to_numpy_array(g), symmetry="symmetric"),
        lambda g, path: scipy.io.mmwrite(path, nx.to_numpy_array(g), symmetry="general"),
    ],
)
@pytest.mark.filterwarnings("ignore:.*not processed")
def test_files_that_other_libraries_write(tmp_path, write):
    karate, path = nx.karate_club_graph(), tmp_path / "karate.mtx"
    write(karate, path)
    assert gg.read_graph(path.rename(tmp_path / "karate")) == gg.Graph.from_networkx(karate)


@settings(max_examples=500, derandomize=True, deadline=None, database=None)
@given(
    st.sampled_from(READABLE),
    st.integers(0, 600),
    st.integers(0, 30),
    st.text('019-.e ,;\t\n"#%*[]<>\0', max_size=4),
)
def test_a_damaged_file_gives_a_graph_or_an_input_error(tmp_path_factory, name, start, length, text):
    data = (INPUTS / name).read_bytes()
    path = save_content(tmp_path_factory.getbasetemp(), data[:start] + text.encode() + data[start + length :])
    try:
        assert read_with_notes(path)[0].n > 0
    except gg.InputError as error:
        assert str(path) in str(error)


@pytest.mark.parametrize("zero", [0, 0.0, False, None, np.nan, np.float64(0), np.False_, "0"])
def test_zero_weight_in_a_networkx_attribute_column_is_not_an_edge(zero, tmp_path):
    network, path = nx.path_graph(5), tmp_path / "graph.edgelist"
    nx.set_edge_attributes(network, {(0, 1): 2.5, (1, 2): zero, (2, 3): np.int64(3)}, "weight")
    nx.set_edge_attributes(network, "a, b", "note")
    nx.write_edgelist(network, path)
    with warnings.catch_warnings(action="ignore", category=gg.GraphFileWarning):
        assert gg.read_graph(path).edges.tolist() == [[0, 1], [2, 3], [3, 4]]
        assert gg.read_graph(path, threshold=2.7).edges.tolist() == [[2, 3]]
        assert len(gg.read_graph(path, columns=(0, 1, None)).edges) == 4


@pytest.mark.parametrize(
    ("weight", "message"), [("-1", "threshold"), ("'high'", "line 2.*not a finite.*columns")]
)
def test_unclear_weight_in_a_networkx_attribute_column_is_refused(weight, message, tmp_path):
    path = tmp_path / "graph.edgelist"
    path.write_text(f"0 1 {{'weight': 2}}\n1 2 {{'weight': {weight}}}\n")
    with pytest.raises(gg.InputError, match=message):
        gg.read_graph(path)
