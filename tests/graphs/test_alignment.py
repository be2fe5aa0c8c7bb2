"""Nodes and statistics are identified by label, never by position."""

import networkx as nx
import numpy as np
import pandas as pd
import pytest

import gibbsgraph as gg
from gibbsgraph.graphs.alignment import align_graph, align_pair_values, align_values
from gibbsgraph.graphs.graph import as_graphs
from gibbsgraph.io.stored_graphs import graph_from_dataset, graph_to_dataset

PATH = gg.Graph(3, [(0, 1), (1, 2)], {"s": [*"xxy"]}, labels=["Ada", "Bo", "Cy"])


def read_frames(directory, edge_lists, **options):
    frames = []
    for edges in edge_lists:
        (directory / "frame.csv").write_text("source,target\n" + "".join(f"{i},{j}\n" for i, j in edges))
        frames.append(gg.read_graph(directory / "frame.csv", **options))
    return frames


@pytest.mark.parametrize(
    ("values", "labels"),
    [
        (pd.Series({"b": 2, "a": 1}), "ab"),
        ({"b": 2, "a": 1}, "ab"),
        (pd.Series({"8": 2, "7": 1}), [7, 8]),
        (pd.Series([1, 2]), "ab"),
        (pd.Series([2, 1]), [1, 0]),
        ([1, 2], [1, 0]),
    ],
)
def test_values_follow_their_labels(values, labels):
    assert list(align_values(values, labels, "x")) == [1, 2]


def test_both_axes_of_a_data_frame_are_aligned():
    table = pd.DataFrame([[3, 4], [1, 2]], index=["b", "a"], columns=["a", "b"])
    assert align_pair_values(table, "ab", "x").tolist() == [[1, 2], [3, 4]]


def test_columns_of_one_data_frame_correspond():
    people = pd.DataFrame({"id": [2, 0, 1], "age": [20, 0, 10]})
    graph = gg.Graph(3, attributes={"age": people["age"]}, labels=people["id"])
    assert graph.attributes["age"].tolist() == [20, 0, 10]


def test_integer_labels_are_labels_and_matrix_rows_are_not():
    reference = nx.Graph([(2, 0), (0, 1)])
    expected = gg.Graph.from_networkx(reference)
    assert align_graph(gg.Graph(3, [(2, 0), (0, 1)]), expected, "x") == expected
    assert align_graph(nx.to_numpy_array(reference), expected, "x") == expected


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (
            lambda: gg.Graph(2, attributes={"s": pd.Series({"a": 1, "z": 2})}, labels="ab"),
            "lacks the node 'b'.*unknown node 'z'. Label it",
        ),
        (
            lambda: gg.Graph(2, attributes={"s": pd.Series([1, 2], ["a", "a"])}, labels="ab"),
            "repeats the node 'a'. List each",
        ),
        (lambda: gg.Model.from_ergm("edges", {"edge": 1}, 3), "lacks the statistic 'edges'.*Label it"),
        (lambda: gg.Model(0, PATH, max_degree={"Ada": 1, "Bo": 2}), "max_degree lacks the node 'Cy'"),
        (
            lambda: gg.Model(0, PATH).check_graph(nx.path_graph(["Ada", "Bo", "Di"])),
            "lacks the node 'Cy'.*same labels",
        ),
        (
            lambda: gg.compare(PATH, [nx.path_graph(3)] * 2, "nodematch('s')"),
            "Graph 0 .* lacks the node 'Ada'",
        ),
        (
            lambda: gg.statistics(nx.MultiGraph([("Ada", "Cy"), ("Bo", "Cy"), ("Bo", "Cy")])),
            "'Cy', 'Bo'.*twice",
        ),
        (lambda: gg.statistics(nx.Graph([("Ada", "Bo"), ("Bo", "Bo")])), "'Bo'.*self-loop.*Remove it"),
    ],
)
def test_mismatch_is_refused_with_labels(call, message):
    with pytest.raises(gg.InputError, match=message):
        call()


@pytest.mark.parametrize(
    "values",
    [
        ["a", np.nan, "a"],
        ["a", None, "a"],
        ["a", "", "a"],
        pd.Series(["a", None, "a"]),
        pd.Categorical(["a", None, "a"]),
        pd.array([True, None, False], "boolean"),
        np.ma.masked_equal([1, -1, 1], -1),
    ],
)
def test_missing_value_is_not_a_category(values):
    with pytest.raises(gg.InputError, match=r"missing.*node 'Bo'. Give each node a value"):
        gg.Graph(3, attributes={"s": values}, labels=PATH.labels)


def test_networkx_attribute_with_a_missing_value_is_omitted():
    graph = PATH.to_networkx()
    graph.nodes["Bo"]["s"] = np.nan
    assert gg.Graph.from_networkx(graph).attributes == {}


def test_numbered_graphs_serve_where_nodes_are_exchangeable():
    assert gg.compare(PATH, [nx.complete_graph(3)] * 2, "edges", workers=1)["mean"].item() == 3
    assert gg.Model(0, 3).check_graph(PATH) == PATH


def test_replacing_the_nodes_keeps_each_bound_with_its_node():
    model = gg.Model(0, PATH, max_degree=[1, 2, 0]).replace(nodes=PATH.reorder_nodes([2, 0, 1]))
    assert dict(zip(model.graph.labels, model.max_degree, strict=True)) == {"Ada": 1, "Bo": 2, "Cy": 0}


def test_edge_list_gains_the_isolated_nodes_of_the_model(tmp_path):
    (start,) = read_frames(tmp_path, [[("Cy", "Ada")]])
    assert gg.Model(0, PATH).check_graph(start).edges.tolist() == [[0, 2]]


def test_edge_list_frames_need_all_nodes(tmp_path):
    edge_lists = [[(0, 1), (2, 3)], [(1, 4)], [(0, 1)]]
    for frames in read_frames(tmp_path, edge_lists), [nx.Graph(edges) for edges in edge_lists]:
        with pytest.raises(gg.InputError, match=r"Graph [01] lacks the node.*omits isolated nodes.*nodes="):
            as_graphs(frames)
    fit = gg.fit(read_frames(tmp_path, edge_lists, nodes=6), "edges")
    assert fit.coef["edges"] == pytest.approx(np.log(4 / (3 * 15 - 4)))


@pytest.mark.parametrize("edges", [[("a", "b"), ("c", "d")], [(0, 3), (1, 2)]])
def test_networkx_frames_with_nested_labels_need_all_nodes(edges):
    with_isolated_nodes = nx.Graph(edges)
    with_isolated_nodes.remove_edge(*edges[1])
    for complete in nx.Graph(edges), with_isolated_nodes:
        with pytest.raises(gg.InputError, match=r"Graph 1 lacks the node.*omits isolated nodes.*nodes="):
            as_graphs([complete, nx.Graph(edges[:1])])


def test_observed_frames_of_unequal_size_are_refused():
    with pytest.raises(gg.InputError, match=r"Frame 1 has 4 nodes, but 3 are expected.*nodes="):
        gg.Trajectories.from_frames([nx.path_graph(3), nx.path_graph(4)], [0, 1])


def test_missing_pair_in_a_frame_is_not_an_event():
    with pytest.raises(gg.InputError, match=r"Frame 1 has missing pairs.*Leave out the frame"):
        gg.Trajectories.from_frames([gg.Graph(3, [(0, 1)]), gg.Graph(3, missing=[(0, 1)])], [0, 1])


def test_scored_edge_list_gains_isolated_nodes(tmp_path):
    (frame,) = read_frames(tmp_path, [[("Cy", "Ada")]])
    assert gg.fit(PATH, "edges").score(frame)["log_likelihood"] == pytest.approx(np.log(2 / 27))


def test_stored_graph_may_have_empty_text():
    dataset = graph_to_dataset(gg.Graph(2, attributes={"s": np.array(["", "a"])}))
    dataset["attribute_0"] = dataset["attribute_0"].astype(object)  # as netCDF may return it
    assert graph_from_dataset(dataset).attributes["s"].tolist() == ["", "a"]


def list_fixed_edges(model):
    return list(model.sample_space.build_minimal_graph().to_networkx().edges)


def test_listed_pairs_are_integer_labels():
    graph = gg.Graph(4, [(0, 1)], labels=[1, 2, 3, 4])
    for pairs in [(1, 2)], nx.Graph([(1, 2)]).edges, graph.edges, graph.to_scipy().toarray():
        model = gg.Model(0, graph, fixed=pairs)
        for copy in model, model.replace(temperature=2), gg.Model.restore(model.describe(), graph):
            assert list_fixed_edges(copy) == [(1, 2)]
    assert gg.fit(graph, "edges").predict(pairs=[(1, 2)])["edge"].item()
    with pytest.raises(gg.InputError, match=r"fixed has the unknown node 0\. Use 1, 2"):
        gg.Model(0, graph, fixed=[(0, 1)])


@pytest.mark.parametrize("directed", [False, True])
def test_array_of_pairs_that_could_be_labels_or_indices_is_refused(directed):
    graph = gg.Graph(4, [(0, 1), (1, 2)], labels=[1, 2, 3, 4], directed=directed, missing=[(1, 3)])
    array, message = np.array([(2, 3)]), r"integers are node labels.*tolist\(\).*with_edges"
    for name in "fixed", "forbidden", "free":
        with pytest.raises(gg.InputError, match=message):
            gg.Model(0, graph, **{name: array})
    for pairs, expected in (array.tolist(), [[1, 2]]), (graph.with_edges(array), [[2, 3]]):
        model = gg.Model(0, graph, fixed=pairs)
        restored = gg.Model.restore(model.describe(), graph)
        for copy in model.replace(temperature=2), model.replace(nodes=graph), restored:
            assert copy.describe()["fixed"] == expected
    fit = gg.fit(graph, "edges", fixed=array.tolist())
    assert fit.coef.item() == pytest.approx(-np.log(9 if directed else 3), abs=1e-6)
    with pytest.raises(gg.InputError, match=message):
        fit.predict(pairs=array)


def test_replacing_the_nodes_keeps_fixed_pairs_with_their_nodes():
    model = gg.Model(0, PATH, fixed=[("Ada", "Bo")])
    larger = gg.Graph(4, labels=["Di", "Cy", "Ada", "Bo"])
    assert list_fixed_edges(model.replace(nodes=larger)) == [("Ada", "Bo")]
    with pytest.raises(gg.InputError, match="lack, for fixed, the node 'Bo'"):
        model.replace(nodes=gg.Graph(2, labels=["Ada", "Cy"]))
    with pytest.raises(gg.InputError, match=r"another order.*by label"):
        model.replace(nodes=PATH.reorder_nodes([2, 0, 1]), max_degree=[1, 2, 2])


def test_replacing_the_nodes_keeps_sociality_with_its_node():
    model = gg.Model.from_ergm("sociality", [1.0, 2.0], PATH)
    reordered = model.replace(nodes=PATH.reorder_nodes([2, 0, 1]))
    assert reordered.graph.labels == PATH.labels and reordered.coef.equals(model.coef)
    with pytest.raises(gg.InputError, match=r"selects nodes by position.*by label"):
        gg.Model(gg.terms.sociality(2), PATH).replace(nodes=gg.Graph(4, labels=["Di", *PATH.labels]))


def test_complete_frames_may_differ_in_size():
    assert [graph.n for graph in as_graphs([nx.path_graph(3), nx.path_graph(5), gg.Graph(4)])] == [3, 5, 4]


def test_graph_list_is_accepted_as_start():
    model = gg.models.motional(2, 20, 0.3)
    first = gg.evolve(model, time=1, replicas=2, seed=1, workers=1)
    assert gg.evolve(model, start=first.graphs, replicas=2, time=1, seed=1).start(1) == first.graph(1)
