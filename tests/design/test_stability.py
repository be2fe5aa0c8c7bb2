"""Local stability against recounts of every neighbouring graph."""

from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from scipy.optimize import nnls
from support import graphs

import gibbsgraph as gg
from gibbsgraph import terms as t


def compute_ribbon_stability(ring):
    model = gg.models.fibril("2-ribbon", n=48, source="ergmgp")
    return gg.stability(model, gg.fibrils.build("2-ribbon", 24, ring))


@pytest.mark.parametrize(("ring", "rows", "gain"), [(False, 15, 0.13), (True, 7, -11.63)])
def test_the_known_cones_of_the_two_ribbon(ring, rows, gain):
    result = compute_ribbon_stability(ring)
    assert (len(result.inequalities), round(result.largest_gain, 2)) == (rows, gain)
    assert result.is_stable == result.contains(result.model.coef[::-1]) == ring


@given(graphs(maximum=6))
def test_gains_are_differences_of_log_weights(graph):
    hamiltonian = [1, -0.7] * t.nsp([1, 2]) + 0.3 * t.nsp(1) + t.target(t.triangles(), 1)
    model = gg.Model(hamiltonian, graph.n, 0.5, "krivitsky", max_degree=max(3, graph.degrees.max()))

    def log_weight(edges):
        return gg.statistics(graph.with_edges(edges), list(model.theta)) @ model.coef

    edges = set(map(tuple, graph.edges.tolist()))
    expected = {
        pair: log_weight(edges ^ {pair}) - log_weight(edges)
        for pair in combinations(range(graph.n), 2)
        if graph.with_edges(edges ^ {pair}).degrees.max() <= model.max_degree
    }
    weakest = gg.stability(model, graph).weakest(99)
    assert {(row.i, row.j): row.gain for row in weakest.itertuples()} == pytest.approx(expected, abs=1e-8)
    assert weakest["gain"].is_monotonic_decreasing
    assert [(row.i, row.j) in edges for row in weakest.itertuples()] == weakest["bonded"].tolist()


@pytest.mark.parametrize("ring", [False, True])
def test_faces_and_rays_describe_the_same_cone(ring):
    result = compute_ribbon_stability(ring)
    rays, faces = result.rays.to_numpy(), result.faces.to_numpy()
    assert len(faces) < len(result.inequalities)
    points = rays.mean(axis=0) + np.random.default_rng(0).normal(0, 0.05, (300, 4))
    inside = [result.contains(point) for point in points]
    assert 0 < sum(inside) < len(inside)
    assert (points @ faces.T < 0).all(axis=1).tolist() == inside
    assert [nnls(rays.T, point)[1] < 1e-8 for point in points] == inside


def test_cones_that_are_empty_or_hold_a_line():
    model = gg.Model(t.edges() + t.triangles(), 4)
    assert gg.stability(model, gg.Graph(4, [(0, 1)])).rays.empty
    rays = gg.stability(model, gg.Graph(4)).rays
    assert sorted(rays.to_numpy().tolist()) == [[-1, 0], [0, -1], [0, 1]]


def test_bad_input_is_explained():
    with pytest.raises(gg.InputError, match="has 3 nodes, but 4 are expected"):
        gg.stability(gg.Model(t.edges(), 4), gg.Graph(3))
    with pytest.raises(gg.InputError, match="one coefficient for each"):
        compute_ribbon_stability(True).contains([1, 2])
    with pytest.raises(gg.LimitError):
        gg.stability(gg.Model(t.edges(), 10**5), gg.Graph(10**5))
