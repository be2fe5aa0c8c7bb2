"""The formats other than delimited text."""

import pickle

import igraph
import networkx as nx
import numpy as np
import pandas as pd
import pytest
import scipy.io
from scipy import sparse

import gibbsgraph as gg

CLUB = nx.relabel_nodes(nx.karate_club_graph(), "p{}".format)
MATRIX = nx.to_pandas_adjacency(CLUB, weight=None, dtype=int)
ARRAY = MATRIX.to_numpy()
EDGES = nx.to_pandas_edgelist(CLUB)


def write_workbook(path, **sheets):
    with pd.ExcelWriter(path) as writer:
        for name, table in sheets.items():
            table.to_excel(writer, sheet_name=name, index=False)


def read_text(directory, name, text, **options):
    (directory / name).write_text(text, "utf-8")
    return gg.read_graph(directory / name, **options)


def read_graphml(directory, keys, first, second):
    return read_text(
        directory,
        "graph.graphml",
        f'<graphml xmlns:y="http://www.yworks.com/xml/graphml">{keys}<graph edgedefault="undirected">'
        f'<node id="n0">{first}</node><node id="n1">{second}</node><edge source="n0" target="n1"/>'
        "</graph></graphml>",
    )


@pytest.mark.parametrize(
    ("name", "write"),
    [
        ("unsigned.mtx", lambda path: scipy.io.mmwrite(path, sparse.coo_array(ARRAY.astype(np.uint32)))),
        ("dense.npy", lambda path: np.save(path, ARRAY)),
        ("pairs.npy", lambda path: np.save(path, np.argwhere(np.triu(ARRAY)))),
        ("sparse.npz", lambda path: sparse.save_npz(path, sparse.csr_array(ARRAY))),
        ("arrays.npz", lambda path: np.savez_compressed(path, adjacency=ARRAY > 0, xy=np.ones((34, 2)))),
        ("dense.mat", lambda path: scipy.io.savemat(path, {"A": ARRAY, "n": 34, "title": "club"})),
        (
            "struct.mat",
            lambda path: scipy.io.savemat(path, {"Problem": {"A": sparse.csc_array(1.0 * ARRAY)}}),
        ),
        ("gephi.gexf", lambda path: nx.write_gexf(CLUB, path)),
        ("new.gexf.gz", lambda path: nx.write_gexf(CLUB, path, version="1.3")),
        ("edges.xlsx", lambda path: EDGES.to_excel(path)),
        ("offset.xlsx", lambda path: MATRIX.to_excel(path, startrow=2, startcol=1)),
        ("utf16.graphml", lambda path: nx.write_graphml_xml(nx.Graph(CLUB.edges), path, encoding="utf-16")),
        ("titled.net", lambda path: path.write_text("A club\n" + "\n".join(nx.generate_pajek(CLUB)))),
        ("igraph.graphml", lambda path: igraph.Graph.from_networkx(CLUB).write_graphml(str(path))),
        ("igraph.gml", lambda path: igraph.Graph.TupleList(CLUB.edges).write_gml(str(path))),
    ],
)
def test_file_from_another_program(tmp_path, name, write):
    write(tmp_path / name)
    graph = gg.read_graph(tmp_path / name).to_networkx()
    assert (graph.size(), sum(nx.triangles(graph).values())) == (78, 3 * 45)


@pytest.mark.parametrize("write", [nx.write_gexf, nx.write_graphml_xml, nx.write_gml])
def test_labels_attributes_and_threshold(tmp_path, write):
    write(CLUB, tmp_path / "club")
    graph = gg.read_graph(tmp_path / "club", threshold=3).to_networkx()
    assert dict(graph.nodes(data="club")) == dict(CLUB.nodes(data="club"))
    expected = {frozenset(edge) for *edge, weight in CLUB.edges(data="weight") if weight > 3}
    assert set(map(frozenset, graph.edges)) == expected


def test_workbook_with_nodes_and_edges(tmp_path):
    nodes = pd.DataFrame({"Id": [3, 1, 2], "age": [30, 10.5, 20]})
    write_workbook(tmp_path / "club.xlsx", Nodes=nodes, Edges=pd.DataFrame({"Source": [1], "Target": [2.0]}))
    graph = gg.read_graph(tmp_path / "club.xlsx")
    assert (graph.labels, graph.edges.tolist()) == ((3, 1, 2), [[1, 2]])
    assert graph.attributes["age"].tolist() == [30, 10.5, 20]


@pytest.mark.parametrize(
    ("name", "write"),
    [
        ("waves.xlsx", lambda path: write_workbook(path, first=EDGES[:5], second=EDGES)),
        ("waves.mat", lambda path: scipy.io.savemat(path, {"first": 0 * ARRAY, "second": ARRAY})),
        ("waves.npz", lambda path: np.savez(path, first=0 * ARRAY, second=ARRAY)),
    ],
)
def test_key_selects_one_of_several_networks(tmp_path, name, write):
    write(tmp_path / name)
    with pytest.raises(gg.InputError, match=r"more than one .*first, second.*key="):
        gg.read_graph(tmp_path / name)
    assert len(gg.read_graph(tmp_path / name, key="second").edges) == 78


def test_object_array_is_not_unpickled(tmp_path):
    np.save(tmp_path / "objects.npy", np.array([[0, 1], [1, 0]], object))
    with pytest.raises(gg.InputError, match=r"Object arrays cannot be loaded.*Save it as CSV"):
        gg.read_graph(tmp_path / "objects.npy")


def test_sparse_indices_are_checked(tmp_path):
    arrays = {"data": [1], "indices": [10**6], "indptr": [0, 1, 1], "shape": [2, 2], "format": b"csr"}
    np.savez(tmp_path / "sparse.npz", **arrays)
    with pytest.raises(gg.InputError, match="damaged"):
        gg.read_graph(tmp_path / "sparse.npz")


@pytest.mark.parametrize(
    ("name", "content", "format_name"),
    [
        ("a.sif", b"a pp b\n", "SIF"),
        ("a.txt", b"1 Ada\n2 Bo\n3 Cy\n#\n1 2\n2 3\n3 1\n", "TGF"),
        ("a.txt", b"DL n=3\nformat = edgelist1\ndata:\n1 2\n", "UCINET DL"),
        ("a.txt", b"graph G {\n1 -- 2\n}\n", "DOT"),
        ("a.txt", b'{"nodes": [], "links": []}', "JSON"),
        ("a.txt", b"nodedef>name VARCHAR\na\n", "GDF"),
        ("a.adjlist", b"1 2\n2 3\n", "adjacency list"),
        ("a.txt", pickle.dumps([(0, 1)]), "pickle"),
        ("a.rds", b"X\n\0\0\0\3", "R data"),
        ("a.xls", b"\xd0\xcf\x11\xe0", "Excel 97"),
        ("a.mat", b"MATLAB 7.3 MAT-file", "MATLAB 7.3"),
    ],
)
def test_other_formats_are_refused_by_name(tmp_path, name, content, format_name):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(gg.InputError, match=f"is .*{format_name}.*(Export the network|Save it)"):
        gg.read_graph(tmp_path / name)


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
@pytest.mark.parametrize("text", ["from,to\nÉmile,Bo\n", '*Vertices 2\n1 "Bo"\n2 "Émile"\n*Edges\n1 2\n'])
def test_encoding(tmp_path, text, encoding):
    (tmp_path / "graph").write_text(text, encoding)
    with pytest.raises(gg.InputError, match=r"not UTF-8 text.*encoding="):
        gg.read_graph(tmp_path / "graph")
    assert gg.read_graph(tmp_path / "graph", encoding=encoding).labels == ("Bo", "Émile")


def test_yed_label_with_child_element(tmp_path):
    node = '<data key="d"><y:ShapeNode><y:NodeLabel>{}</y:NodeLabel></y:ShapeNode></data>'.format
    keys = '<key for="node" id="d" yfiles.type="nodegraphics"/>'
    graph = read_graphml(tmp_path, keys, node("Ada<y:LabelModel>\n</y:LabelModel>\n"), node("Bo"))
    assert graph.labels == ("Ada", "Bo")


def test_graphml_key_shared_by_nodes_and_edges(tmp_path):
    keys = '<key id="k" attr.name="k" for="node"/><key id="k" attr.name="k" attr.type="int" for="edge"/>'
    graph = read_graphml(tmp_path, keys, '<data key="k">x</data>', '<data key="k">y</data>')
    assert graph.attributes["k"].tolist() == ["x", "y"]


def test_graphml_attribute_split_over_two_keys(tmp_path):
    keys = '<key id="a" attr.name="x" attr.type="long"/><key id="b" attr.name="x" attr.type="double"/>'
    graph = read_graphml(tmp_path, keys, '<data key="a">1</data>', '<data key="b">2.5</data>')
    assert graph.attributes["x"].tolist() == [1, 2.5]


@pytest.mark.parametrize("missing", ["NA", "", "nan"])
def test_missing_text_is_not_a_category(tmp_path, missing):
    with pytest.warns(gg.GraphFileWarning, match="Left out the attribute 's'"):
        graph = read_graphml(
            tmp_path, '<key id="s"/>', '<data key="s">a</data>', f'<data key="s">{missing}</data>'
        )
    assert not graph.attributes


@pytest.mark.parametrize("name", ["graph.gml", "graph.graphml"])
def test_category_named_na_survives_writing(tmp_path, name):
    gg.write_graph(gg.Graph(2, attributes={"region": ["NA", "EU"]}), tmp_path / name)
    assert gg.read_graph(tmp_path / name).attributes["region"].tolist() == ["NA", "EU"]


def test_repeated_gml_key_is_not_reduced_to_one_value(tmp_path):
    text = 'graph [ node [ id 1 tag "a" tag "b" age 3 ] node [ id 2 tag "a" age 4 ] ]'
    with pytest.warns(gg.GraphFileWarning, match="'tag', which has several values"):
        assert list(read_text(tmp_path, "graph.gml", text).attributes) == ["age"]
    with pytest.raises(gg.InputError, match=r"label is given twice. Keep one"):
        read_text(tmp_path, "graph.gml", 'graph [ node [ id 1 label "a" label "b" ] ]')


def test_pajek_relations_are_not_merged(tmp_path):
    with pytest.raises(gg.InputError, match=r"line 4, a second relation.*Extract one"):
        read_text(tmp_path, "graph.net", '*Vertices 3\n*Edges :1 "likes"\n1 2\n*Edges :2 "dislikes"\n2 3\n')
