import pytest

import gibbsgraph as gg
from gibbsgraph.io.stored_graphs import graph_from_dataset, graph_to_dataset

GRAPH = gg.Graph(4, [(0, 1), (1, 2)], labels=list("abcd"), missing=[(3, 0), (0, 2)])


def test_missing_pairs_follow_their_labels_and_are_stored():
    assert GRAPH.reorder_nodes([3, 2, 1, 0]).missing.tolist() == [[0, 3], [1, 3]]
    assert graph_from_dataset(graph_to_dataset(GRAPH)).missing.tolist() == [[0, 2], [0, 3]]
    assert len(GRAPH.with_edges([(0, 2)]).missing) == 0


@pytest.mark.parametrize(
    ("missing", "message"), [([(1, 0)], "both an edge and missing"), ([(0, 9)], "range")]
)
def test_invalid_missing_pairs_are_refused(missing, message):
    with pytest.raises(gg.InputError, match=message):
        gg.Graph(4, [(0, 1)], missing=missing)


def test_writer_warns_that_it_omits_missing_pairs(tmp_path):
    with pytest.warns(gg.GraphFileWarning, match="missing pairs"):
        gg.write_graph(GRAPH, tmp_path / "graph.graphml")
