"""Node tables give a graph its isolated nodes and its attributes."""

import pandas as pd
import pytest

import gibbsgraph as gg

TIES = "from,to\nAda,Bo\nBo,Cy\nCy,Ada\n"
PEOPLE = pd.DataFrame({"id": ["Cy", "Di", "Ada", "Bo"], "team": [*"yyxx"]})


@pytest.fixture
def read_with_nodes(tmp_path):
    def read_files(edges, nodes, **options):
        (tmp_path / "ties.csv").write_text(edges)
        if isinstance(nodes, str):
            (tmp_path / "people.csv").write_text(nodes)
            nodes = tmp_path / "people.csv"
        return gg.read_graph(tmp_path / "ties.csv", nodes=nodes, **options)

    return read_files


def get_attribute(graph, name):
    return dict(zip(graph.labels, graph.attributes[name].tolist(), strict=True))


@pytest.mark.parametrize(
    "nodes",
    [
        PEOPLE.to_csv(index=False),
        PEOPLE.to_csv(),
        PEOPLE.rename(columns={"id": "person"}).to_csv(sep="\t"),
        PEOPLE.set_index("id").to_csv(index_label=False, sep=" "),
        PEOPLE.set_index("id").to_csv(index_label=""),
        "Members\n\nTeam size;team;Name\n2;y;Cy\n2;y;Di\n;;\n2;x;Ada\n2;x;Bo\n",
        "Id,Label,team\n0,Cy,y\n1,Di,y\n2,Ada,x\n3,Bo,x\n",
        PEOPLE,
        PEOPLE.set_index("id"),
        PEOPLE.set_index("id")["team"],
        PEOPLE.set_axis([7, 3, 9, 1]),
    ],
)
def test_node_table_gives_attributes_and_isolated_nodes(read_with_nodes, nodes):
    graph = read_with_nodes(TIES, nodes)
    assert get_attribute(graph, "team") == {"Cy": "y", "Di": "y", "Ada": "x", "Bo": "x"}
    assert (graph.labels, graph.degrees.tolist()) == (("Cy", "Di", "Ada", "Bo"), [2, 0, 2, 2])


@pytest.mark.parametrize(
    "nodes",
    [
        ",person,age\n1,3,30\n2,1,10\n3,2,20\n",
        pd.DataFrame({"id": [3, 1, 2], "age": [30, 10, 20]}, index=[2, 3, 1]),
        pd.DataFrame({"age": [30, 10, 20]}, index=[3, 1, 2]),
    ],
)
def test_row_numbers_are_not_mistaken_for_ids(read_with_nodes, nodes):
    assert get_attribute(read_with_nodes("1 2\n2 3\n", nodes), "age") == {1: 10, 2: 20, 3: 30}


@pytest.mark.parametrize("nodes", [4, range(4), "0\n1\n2\n3\n", "id\n0\n1\n2\n3\n"])
@pytest.mark.parametrize(("edges", "expected"), [("2 1\n", [(1, 2)]), ("source,target\n", []), ("", [])])
def test_node_list_completes_a_frame(read_with_nodes, nodes, edges, expected):
    graph = read_with_nodes(edges, nodes)
    assert (graph, graph.has_all_nodes) == (gg.Graph(4, expected), True)


def test_node_table_resolves_the_header(read_with_nodes):
    assert len(read_with_nodes("who,whom\nAda,Bo\nBo,Cy\n", PEOPLE).edges) == 2
    assert len(read_with_nodes("Ada,Bo\nCy,Di\n", PEOPLE).edges) == 2


def test_node_table_names_the_rows_of_a_matrix(read_with_nodes):
    graph = read_with_nodes("0 0 1 0\n0 0 0 0\n1 0 0 0\n0 0 0 0\n", PEOPLE)
    assert list(graph.to_networkx().edges) == [("Cy", "Ada")]


def test_misspelled_category_is_reported(read_with_nodes):
    with pytest.warns(gg.GraphFileWarning, match="'RED' is a category of its own"):
        read_with_nodes(TIES, "id,team\nAda,red\nBo,red\nCy,RED\n")


def test_attribute_types_and_missing_values(read_with_nodes):
    nodes = (
        "id;age;mass;on;zip;ion;pet\nAda;31;1,5;TRUE;007;Na;cat\nBo;28;2;FALSE;7;K;NA\nCy;45;3;TRUE;8;-;\n"
    )
    with pytest.warns(gg.GraphFileWarning, match="attribute 'pet', which 2 nodes lack"):
        graph = read_with_nodes(TIES, nodes)
    assert {name: values.tolist() for name, values in graph.attributes.items()} == {
        "age": [31, 28, 45],
        "mass": [1.5, 2, 3],
        "on": [True, False, True],
        "zip": ["007", "7", "8"],
        "ion": ["Na", "K", "-"],
    }


@pytest.mark.parametrize(
    ("edges", "nodes", "message"),
    [
        (TIES, "id,team\nAda,x\nBo,y\n", "lacks the node 'Cy'.*Add a row"),
        (TIES, "id,team\nAda,x\nBo,y\nCy,x\nBo,x\n", "repeats 'Bo'. List each node once"),
        (TIES, "id,team\nAda,x\nBo,y\nCy,x\n,x\n", "lacks a label. Complete"),
        (TIES, "Ada\nBo\nCy\n", "could be a header or a node. Give it the header"),
        (TIES, "Di,x\nAda,x\nBo,y\nCy,z\n", "needs a header.*Add one"),
        ("1 2\n", "3,x\n1,x\n2,y\n", "needs a header.*Add one"),
        (",Ada,Bo\nAda,0,1\nBo,1,0\n", PEOPLE, "lists 'Cy', 'Di', which the graph does not declare.*Remove"),
        (TIES, "id,age\nAda,1\nBo,2\nCy,3\nTotal,6\n", "'Total', could be a total.*Remove the row"),
        (TIES, "id,age,team\nAda,1,x\nBo,2,x\nCy,3,y\nSurvey of May\n", "or a note.*Remove the row"),
        (TIES, {"Ada"}, "nodes must be a table, a list of labels or a node count"),
    ],
)
def test_mismatched_node_table_is_refused(read_with_nodes, edges, nodes, message):
    with pytest.raises(gg.InputError, match=message):
        read_with_nodes(edges, nodes)


@pytest.mark.parametrize(
    ("settings", "edge_count"), [('graph = "ties.csv"\ncolumns = [0, 1, "n"]\nthreshold = 1', 1), ("", 0)]
)
def test_model_file_takes_the_reading_options(tmp_path, settings, edge_count):
    (tmp_path / "ties.csv").write_text("who,whom,n\nAda,Bo,2\nBo,Cy,1\n")
    PEOPLE.to_csv(tmp_path / "people.csv", index=False)
    (tmp_path / "model.toml").write_text(
        f"{settings}\nnodes = 'people.csv'\nformula = \"nodematch('team')\"\ncoef = [1.0]\n"
    )
    graph = gg.read_model(tmp_path / "model.toml").graph
    assert (graph.labels, len(graph.edges)) == (tuple(PEOPLE["id"]), edge_count)
