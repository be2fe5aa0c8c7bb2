"""Terms on subgraphs keep a private copy of the subgraph, which must follow every move."""

import networkx as nx
import numpy as np
import pytest

import gibbsgraph as gg
from gibbsgraph import terms as t
from gibbsgraph.terms.base.formula import parse_fit_formula

NODES = gg.Graph(6, attributes={"kind": list("aaaabb"), "x": [0, 1, 2, 3, 4, 5]})
FORMULA = "edges + triangle('kind') + F(~gwesp(0.5, fixed=TRUE) + components, ~absdiff('x') < 4)"


class squared_edges(gg.Term):
    def change(self, g, i, j):
        return 2 * g.edge_count + 1


def test_sampling_matches_enumeration():
    model = gg.Model.from_ergm(FORMULA, [-0.5, 0.8, -0.4, 0.7], NODES)
    summary = gg.sample(model, draws=2000, seed=1, observe=FORMULA, moves="tnt", workers=1).summary()
    assert (abs(summary["mean"] - gg.exact(model).mean(FORMULA)) < 4 * summary["mcse"]).all()


def test_enumerated_weights_match_independent_counts():
    exact = gg.exact(gg.Model(-1.0 * t.within_species(squared_edges(), "kind") - t.hamming(), NODES))
    for index in np.random.default_rng(1).integers(2**15, size=50).tolist():
        network = exact.graph(index).to_networkx()
        within = sum(nx.number_of_edges(network.subgraph(nodes)) for nodes in (range(4), (4, 5)))
        assert exact.log_weights[index] == pytest.approx(within**2 + len(network.edges))


def test_fit_formula_marks_offsets_and_curved_terms():
    entries = parse_fit_formula("net ~ offset(edges + triangle) + gwesp + gwdegree(1) + gwdsp(2, fixed=T)")
    assert entries == [
        (t.edges(), True, False),
        (t.triangles(), True, False),
        (t.gwesp(0.5), False, True),
        (t.gwdegree(1), False, True),
        (t.gwdsp(2), False, False),
    ]
    with pytest.raises(gg.InputError, match="fixed decay"):
        parse_fit_formula("F(~gwesp(0.5), ~nodematch('kind'))")


def test_user_term_keeps_a_name_that_is_not_reserved(monkeypatch):
    registry = gg.terms.base.quantity.QUANTITY_REGISTRY
    monkeypatch.setitem(registry, "user.meandeg", None)  # removes the class after the test

    class meandeg(squared_edges):
        pass

    assert gg.statistics(nx.path_graph(4), "meandeg + edges").tolist() == [9, 3]
