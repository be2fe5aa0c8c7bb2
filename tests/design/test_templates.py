"""The yield of a user's template, and searches that start inside its stable cone."""

import networkx as nx
import numpy as np
import pytest
from scipy.optimize import minimize

import gibbsgraph as gg
from gibbsgraph import terms as t
from gibbsgraph.design.cone import find_shortest_step
from gibbsgraph.observables import template_fraction
from gibbsgraph.terms.base.quantity import restore

SQUARE = gg.Graph(4, [(0, 1), (1, 2), (2, 3), (0, 3)])


def get_ball(graph, centre, radius):
    ball = nx.ego_graph(graph, centre, radius or len(graph))
    ball.nodes[centre]["is_centre"] = True
    return ball


@pytest.mark.parametrize("radius", [2, 3, None])
@pytest.mark.parametrize("seed", range(3))
def test_template_fraction_agrees_with_networkx(radius, seed):
    template, random = (
        nx.connected_watts_strogatz_graph(12, 2 + 2 * (seed % 2), 0.4, seed=seed),
        np.random.default_rng(seed),
    )
    graph = nx.disjoint_union_all([template] * 4)
    graph.remove_edge(*next(iter(graph.edges)))
    graph.add_edge(5, 20)
    balls = [get_ball(template, node, radius) for node in template]
    expected = [
        any(nx.is_isomorphic(get_ball(graph, node, radius), ball, node_match=dict.__eq__) for ball in balls)
        for node in graph
    ]
    shuffled = gg.Graph(48, random.permutation(48)[np.array(graph.edges)])
    assert gg.fibrils.fraction(shuffled, template_fraction(template, radius)) == pytest.approx(
        np.mean(expected)
    )
    assert 0.5 <= np.mean(expected) < 1


def test_graphs_with_equal_refined_colours_are_told_apart():
    """Wheels around a hexagon and around two triangles have the same colours."""
    spokes = [(6, node) for node in range(6)]
    wheel = gg.Graph(7, [*spokes, *((node, (node + 1) % 6) for node in range(6))])
    other = gg.Graph(7, [*spokes, (0, 1), (1, 2), (0, 2), (3, 4), (4, 5), (3, 5)])
    assert [gg.fibrils.fraction(graph, wheel) for graph in (wheel, other)] == [1, 0]


def test_a_ring_is_the_template_of_its_fibril():
    ring, ladder = gg.fibrils.build("2-ribbon", 8, ring=True), gg.fibrils.build("2-ribbon", 20)
    assert gg.fibrils.fraction(ladder, ring) == gg.fibrils.fraction(ladder, "2-ribbon") == 0.8
    assert gg.fibrils.fraction(ladder, ring, ends=True) == 1
    assert restore(template_fraction(ring, None).describe()) == template_fraction(ring, None)
    with pytest.raises(gg.InputError, match="no edges"):
        template_fraction(gg.Graph(3))


def test_the_shortest_step_agrees_with_a_general_solver():
    random = np.random.default_rng(1)
    rows, bounds = random.normal(1, 1, (8, 4)), random.normal(-5, 3, 8)
    constraint = {"type": "ineq", "fun": lambda x: bounds - rows @ x}
    expected = minimize(lambda x: x @ x, np.zeros(4), constraints=constraint, tol=1e-10).x
    assert np.allclose(find_shortest_step(rows, bounds), expected, atol=1e-4)
    assert find_shortest_step(np.array([[1.0], [-1.0]]), np.array([-1.0, -1.0])) is None


def test_a_search_from_the_stable_cone_finds_squares():
    model, terms = gg.Model(2.0 * t.edges(), 12), "edges + kstar(2) + cycle(3:4)"
    found = gg.search(model, SQUARE, terms, steps=4000, generations=8, replicas=16, seed=1, stable=True)
    assert gg.stability(found.start.replace(nodes=4), SQUARE).is_stable
    assert gg.fibrils.quench(model, SQUARE, steps=4000, seed=2).yields.mean() < 0.1
    assert gg.fibrils.quench(found.model, SQUARE, steps=4000, seed=2).yields.mean() > 0.5
    with pytest.raises(gg.InputError, match="No coefficients of edges"):
        gg.search(model, SQUARE, stable=True)
