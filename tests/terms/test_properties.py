"""Declared properties of terms, the node classes that they imply, and users' derived terms."""

import math

import numpy as np
import pytest

import gibbsgraph as gg
from gibbsgraph import terms as t
from gibbsgraph.terms.base.properties import find_node_classes, get_properties

PAW = gg.Graph(4, [(0, 1), (1, 2), (0, 2), (2, 3)])
IONS = gg.Graph(6, attributes={"q": [1, -1, 1, -1, 1, 1], "s": list("aaabbb")})


class probe(gg.Term):
    """One of several statistics, chosen by `mode`, that declares whatever it is given."""

    mode: int
    declared: dict
    charge: gg.Floats = gg.prepared()

    def prepare(self, graph):
        self.charge = graph.attributes["q"]

    def change(self, g, i, j):
        charge_product = self.charge[i] * self.charge[j]
        two_stars = float(g.degree[i] + g.degree[j])
        return (charge_product, two_stars, 2.0 * g.edge_count + 1, 1 / g.n, 1.0 * (i + j))[self.mode]

    def declare_properties(self):
        return gg.TermProperties(**self.declared)


CHARGE_PRODUCT, TWO_STARS, SQUARED_EDGES, EDGES_PER_NODE, INDEX_SUM = range(5)


@pytest.mark.parametrize(
    ("mode", "declared", "message"),
    [
        (TWO_STARS, {"dyad_independent": True}, "declares dyad_independent"),
        (SQUARED_EDGES, {"component_additive": True}, "declares component_additive"),
        (EDGES_PER_NODE, {"component_additive": True}, "more isolated nodes"),
        (CHARGE_PRODUCT, {"node_data": ()}, "same node_data"),
        (CHARGE_PRODUCT, {"node_data": [IONS.attributes["s"]]}, "same node_data"),
        (CHARGE_PRODUCT, {"node_data": [[1, 2]]}, "needs 6 entries"),
        (CHARGE_PRODUCT, {"node_data": IONS.attributes["q"]}, "list of arrays"),
    ],
)
def test_model_refuses_false_declaration(mode, declared, message):
    with pytest.raises(gg.InputError, match=message):
        gg.Model(probe(mode, declared), IONS)


def test_true_declarations_are_accepted():
    declared = {"dyad_independent": True, "component_additive": True, "node_data": [IONS.attributes["q"]]}
    model = gg.Model(probe(CHARGE_PRODUCT, declared), IONS)
    assert find_node_classes(model.theta, IONS).tolist() == [0, 1, 0, 1, 0, 0]


def test_subclass_of_built_in_term_inherits_no_declaration():
    class squared_edges(t.edges):
        def change(self, g, i, j):
            return 2 * g.edge_count + 1

    properties = get_properties(squared_edges(), IONS)
    assert not properties.dyad_independent and properties.node_data is None


@pytest.mark.parametrize(
    ("hamiltonian", "infer", "expected"),
    [
        (t.edges() + t.gwesp(0.5) + 0 * t.nodecov("q"), False, [0, 0, 0, 0, 0, 0]),
        (t.nodematch("s") + t.nodecov("q"), False, [0, 1, 0, 2, 3, 3]),
        ([1, 1, 2, 2, 1, 0] * t.node_triangles(), False, [0, 0, 1, 1, 0, 2]),
        (t.optimization_degree([3, 1, 1, 1, 3, 3]), False, [0, 1, 1, 1, 0, 0]),
        (probe(CHARGE_PRODUCT, {}), False, [0, 1, 2, 3, 4, 5]),
        (probe(CHARGE_PRODUCT, {}), True, [0, 1, 0, 1, 0, 0]),
        (probe(INDEX_SUM, {}), True, [0, 1, 2, 3, 4, 5]),
    ],
)
def test_node_classes(hamiltonian, infer, expected):
    assert find_node_classes(gg.Model(hamiltonian, IONS).theta, IONS, infer=infer).tolist() == expected


class triangles_per_edge(gg.Derived):
    def get_dependencies(self):
        return [t.triangles(), t.edges()]

    def compute_value(self):
        return self.dependencies[0].proposed[0] / self.dependencies[1].proposed[0]


class root_degrees(gg.Derived):
    def names(self):
        return ["first", "second"]

    def get_dependencies(self):
        return [t.node_degrees()]

    def update(self):
        for node in range(2):
            self.set_proposed(node, math.sqrt(self.dependencies[0].proposed[node]))


def test_derived_term_values():
    assert gg.statistics(PAW, [triangles_per_edge(), root_degrees()]).tolist() == [0.25, 2**0.5, 2**0.5]
    assert np.isnan(gg.statistics(gg.Graph(3), triangles_per_edge()).item())
    gg.check_term(root_degrees(), count=lambda graph: np.sqrt(graph.degrees[:2]))


def test_sampling_of_derived_term_matches_enumeration():
    model = gg.Model(1.0 * t.edges() - 6.0 * triangles_per_edge() + [1, -1] * root_degrees(), 5)
    observe = ["edges", root_degrees()]
    summary = gg.sample(model, draws=2000, seed=1, observe=observe, moves="tnt", workers=1).summary()
    exact = gg.exact(model)
    assert (abs(summary["mean"] - exact.mean(observe)) < 4 * summary["mcse"]).all()
    assert exact.log_weights[-1] - exact.log_weights[0] == pytest.approx(-10 + 6)


def test_faulty_derived_terms_are_refused():
    class returns_from_update(root_degrees):
        def update(self):
            return 1.0

    class counts_updates(root_degrees):
        def update(self):
            self.add(0, 1.0)

    class log_triangles(triangles_per_edge):
        def compute_value(self):
            return np.log(self.dependencies[0].proposed[0])

    class lacks_dependencies(gg.Derived):
        def compute_value(self):
            return 0.0

    for term, message in [
        (returns_from_update(), "compute_value"),
        (counts_updates(), "one update for each edge"),
        (log_triangles(), "infinite"),
        (lacks_dependencies(), "needs a method named get_dependencies"),
    ]:
        with pytest.raises(gg.InputError, match=message):
            gg.Model(term, 5)
