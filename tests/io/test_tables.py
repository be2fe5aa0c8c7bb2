"""Tables and matrices are read only where they are unambiguous."""

import networkx as nx
import numpy as np
import pandas as pd
import pytest

import gibbsgraph as gg

pytestmark = pytest.mark.filterwarnings("ignore::gibbsgraph.GraphFileWarning")

CLUB = nx.relabel_nodes(nx.karate_club_graph(), "p{}".format)
MATRIX = nx.to_pandas_adjacency(CLUB, weight=None, dtype=int)
TRIANGLE = "Ada-Bo Ada-Cy Bo-Cy"
CORRELATIONS = pd.DataFrame(
    [[1, 0.8, -0.3, 0.1], [0.8, 1, 0.6, 0.2], [-0.3, 0.6, 1, 0.4], [0.1, 0.2, 0.4, 1]], [*"abcd"], [*"abcd"]
)


@pytest.fixture
def read_text(tmp_path):
    def read_with_options(text, **options):
        (tmp_path / "table.txt").write_text(text, "utf-8")
        return gg.read_graph(tmp_path / "table.txt", **options)

    return read_with_options


def format_edges(graph):
    return " ".join(sorted("-".join(sorted(map(str, edge))) for edge in graph.to_networkx().edges))


@pytest.mark.parametrize(
    "text",
    [
        "from,to,value\nAda,Bo,4\nBo,Cy,2\nCy,Ada,5\nCy,Di,0\n",
        "source,target,weight\nAda,Bo,4\nBo,Cy,2\nCy,Ada,5\nCy,Di,NA\n",
        "source;target;Weight\nAda;Bo;0,4\nBo;Cy;2\nCy;Ada;5\nCy;Di;\n",
        "Var1,Var2,Freq\nAda,Bo,1\nBo,Cy,1\nCy,Ada,1\nCy,Di,0\n",
        "protein1 protein2 fusion combined_score\nAda Bo 0 900\nBo Cy 0 150\nCy Ada 40 5\nCy Di 0 0\n",
        "Ada Bo TRUE\nBo Cy TRUE\nCy Ada TRUE\nCy Di FALSE\n",
        "Ada Bo 1\nBo Cy 1\nCy Ada 1\nCy Di 0\n",
    ],
)
def test_zero_false_and_missing_values_are_not_edges(read_text, text):
    with pytest.warns(gg.GraphFileWarning, match="Left out 1 row whose value is 0, false or missing"):
        graph = read_text(text)
    assert (format_edges(graph), graph.labels) == (TRIANGLE, ("Ada", "Bo", "Cy", "Di"))


@pytest.mark.parametrize(
    "text",
    [
        "from,to,frame\nAda,Bo,0\nBo,Cy,0\nCy,Ada,1\n",
        "Source,Target,Id,Weight\nAda,Bo,0,\nBo,Cy,1,\nCy,Ada,2,\n",
        "gene_a,gene_b\nAda,Bo\nBo,Cy\nCy,Ada\n",
        "0,1\nAda,Bo\nBo,Cy\nCy,Ada\n",
        '"who" "whom" "weight"\n"1" "Ada" "Bo" 3\n"4" "Bo" "Cy" 1\n"2" "Cy" "Ada" 1\n',
    ],
)
def test_every_row_is_an_edge(read_text, text):
    assert format_edges(read_text(text)) == TRIANGLE


def test_row_names_are_not_nodes(read_text):
    text = '"who" "whom"\n"1" "Ada" "Bo"\n"2" "Bo" "Cy"\n"3" "Cy" "Ada"\n'
    assert format_edges(read_text(text, columns=("who", "whom"))) == TRIANGLE


@pytest.mark.parametrize(
    ("text", "cause", "options", "expected"),
    [
        ("0 1 2\n0 2 3\n0 3 1\n1 1 2\n1 2 3\n1 3 1\n", "frames", {"columns": (1, 2)}, "1-2 1-3 2-3"),
        ("1\tpp\t2\n2\tpp\t3\n3\tpp\t1\n", "SIF", {"columns": (0, 2)}, "1-2 1-3 2-3"),
        ("0.5 1 20\n1.5 20 30\n", "first two need not be", {"columns": (1, 2)}, "1-20 20-30"),
        ("person,event\n1,1\n1,2\n2,3\n", "two-mode", {"columns": (0, 1)}, "1-2 2-3"),
        (
            "id,friend1,friend2\n1,2,3\n2,1,3\n3,2,4\n4,3,1\n5,1,2\n",
            "wide",
            {"columns": (0, 1)},
            "1-2 1-5 2-3 3-4",
        ),
        (
            ",event1,event2\nAda,3,5\nBo,4,0\n",
            "two-mode matrix",
            {"format": "matrix", "bipartite": True},
            "Ada-event1 Ada-event2 Bo-event1",
        ),
        ("ego,alter,alter2\na,b,c\nb,c,d\n", "wide", {"columns": (0, 1)}, "a-b b-c"),
        ('from,to\na,b\nb,c\nd,"a;c"\n', "several nodes", {"columns": (0, 1)}, "a-b a;c-d b-c"),
        ("from,to,friends\na,b,TRUE\nb,c,FALSE\n", "'friends' is 0, false", {"columns": (0, 1, 2)}, "a-b"),
        ("a b 0\nb c 17\n", "column 2 is 0", {"columns": (0, 1, None)}, "a-b b-c"),
        ("from,to\nAda,Bo\nCy,NA\n", "missing value", {"nodes": ["Ada", "Bo", "Cy", "NA"]}, "Ada-Bo Cy-NA"),
        ("5 4\n1 2\n2 3\n3 4\n4 5\n", "numbers of nodes and edges", {"header": True}, "1-2 2-3 3-4 4-5"),
        ("0.5 1.5 2.1\n2.5 3.5 0.7\n", "coordinates", {"columns": (0, 1)}, "0.5-1.5 2.5-3.5"),
        ("0,1\n0,2\n1,2\n", "pandas", {"header": True}, "0-2 1-2"),
        ("from,to,weight\na,b,1\nb,c,-1\n", "signed", {"threshold": 0}, "a-b"),
        (CORRELATIONS.to_csv(), "signed", {"threshold": 0.5}, "a-b b-c"),
        (CORRELATIONS.abs().to_csv(), "Every pair", {"threshold": 0.5}, "a-b b-c"),
        (
            "i,j,correlation\n"
            + "".join(f"{i},{j},{(j * j + i - 1) / 100}\n" for j in range(6) for i in range(j)),
            "Nearly every pair",
            {"threshold": 0.265},
            "3-5 4-5",
        ),
        (CORRELATIONS.to_csv(index=False), "signed", {"threshold": 0.5}, "a-b b-c"),
        (
            "i,j,distance\n" + "".join(f"{i},{j},{j + i / 10}\n" for j in range(5) for i in range(j)),
            "Every pair",
            {"threshold": 4.15},
            "2-4 3-4",
        ),
        (",a,b,c\na,,,\nb,1,,\nc,0,1,\n", "not symmetric", {"symmetrize": True}, "a-b b-c"),
    ],
)
def test_refusal_names_the_cause_and_the_argument_that_resolves_it(read_text, text, cause, options, expected):
    with pytest.raises(gg.InputError) as caught:
        read_text(text)
    assert cause in caught.value.reason.partition("table.txt")[2]
    assert options.keys() <= {argument.name for argument in caught.value.arguments}
    assert format_edges(read_text(text, **options)) == expected


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            "id,friend1,friend2,friend3\n1,2,3,4\n2,1,3,5\n3,1,2,6\n4,1,5,6\n5,2,4,6\n6,3,4,5\n",
            "more than two.*Reshape",
        ),
        (",e1,e2\nAda,1,0\nBo,1,1\nCy,0,1\nDi,0,1\n", "two-mode"),
        (
            "name,chess,judo,choir\nAda,1,0,0\nBo,1,1,0\nCy,0,1,1\nDi,0,1,0\nEd,1,0,0\n",
            "not square.*two-mode",
        ),
        ('source,target,weight\na,b,1\nb,c,"1,250"\n', "line 3.*thousands or decimals.*Save"),
        ("source,target,weight\na,b,1\nb,c,2\nc,d,high\n", "line 4.*not a number.*Correct"),
        (",a,b,c\na,0,1,NA\nb,1,0,0\nc,NA,0,0\n", "line 2.*missing.*Write 0"),
    ],
)
def test_refusal_names_the_cause_and_the_correction(read_text, text, message):
    with pytest.raises(gg.InputError, match=message):
        read_text(text)


def test_threshold_needs_values(read_text):
    with pytest.raises(gg.InputError, match=r"no weights. Omit it"):
        read_text("a b\nb c\n", threshold=1)


@pytest.mark.parametrize("separator", [",", ";", "\t"])
@pytest.mark.parametrize("layout", [{}, {"index": False}, {"index_label": "name"}, {"index_label": False}])
@pytest.mark.parametrize(
    "matrix",
    [
        MATRIX.astype(bool),
        MATRIX.astype(object).replace(0, ""),
        MATRIX.astype(object).replace(0, "NA"),
        MATRIX.astype(object).mask(np.eye(34, dtype=bool), "-"),
        nx.to_pandas_adjacency(CLUB),
    ],
    ids=["boolean", "blank", "NA", "dash on the diagonal", "weighted"],
)
def test_matrix_layouts(read_text, matrix, layout, separator):
    graph = read_text(matrix.to_csv(sep=separator, **layout))
    assert format_edges(graph) == format_edges(gg.Graph.from_networkx(CLUB))


@pytest.mark.parametrize(
    "source",
    [
        MATRIX,
        MATRIX.astype(bool),
        MATRIX[sorted(MATRIX)],
        MATRIX.reset_index(),
        MATRIX.reset_index(drop=True),
        nx.to_pandas_edgelist(CLUB),
        nx.to_pandas_edgelist(CLUB).set_index(["source", "target"]),
        pd.DataFrame(CLUB.edges),
        MATRIX.stack().rename_axis(["from", "to"]).reset_index(name="value"),
    ],
)
def test_data_frame_is_a_graph(source):
    assert format_edges(gg.Model(0, source).graph) == format_edges(gg.Graph.from_networkx(CLUB))


def test_data_frame_keeps_the_type_of_its_labels():
    graph = gg.Graph.from_pandas(pd.DataFrame({"from": ["1", "2"], "to": ["2", "10"]}))
    assert graph.labels == ("1", "2", "10")
    assert gg.Graph.from_pandas(pd.DataFrame({"from": [5, 7], "to": [7.0, 9.0]})).labels == (5, 7, 9)


def test_numpy_matrix_is_a_graph():
    assert gg.Model(0, MATRIX.to_numpy()).graph == gg.Graph.from_networkx(CLUB)


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (CORRELATIONS, "from_pandas.*signed.*threshold="),
        (CORRELATIONS.to_numpy(), "signed.*threshold=.*from_pandas"),
        (CORRELATIONS.to_numpy() > 0.5, "self-loop at node 0. Set its diagonal"),
        (np.array([(0, 1), (1, 2), (2, 3)]), r"not square.*Graph\(n, edges\)"),
        (pd.DataFrame({"from": ["a", "b"], "to": ["b", None]}), "needs two nodes.*nodes="),
    ],
)
def test_ambiguous_object_is_refused(source, message):
    with pytest.raises(gg.InputError, match=message):
        gg.Model(0, source)
