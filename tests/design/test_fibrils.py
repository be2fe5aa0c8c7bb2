"""Fibril structures, the ball rule, and the yields of the presets."""

import math

import networkx as nx
import numpy as np
import pytest

import gibbsgraph as gg
from gibbsgraph.fibrils import KINDS, build, fraction, quench

PER_LAYER = "edges + kstar(2) + esp(0:4) + nsp(1:2) + cycle(3:6)"
ADDED = {
    "1-ribbon": [1, 1, 1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 0],
    "2-ribbon": [3, 6, 3, 0, 0, 0, 0, 2, 2, 0, 1, 0, 1],
    "1,2 2-ribbon": [4, 12, 0, 2, 2, 0, 0, 2, 2, 2, 2, 2, 2],
    "double 1,2 2-ribbon": [5, 20, 0, 0, 4, 0, 1, 0, 4, 4, 7, 8, 12],
    "3-prism": [6, 18, 3, 3, 0, 0, 0, 3, 6, 1, 3, 6, 6],
}
# Terms and θ, before −ln N; then the mean and sd of the yield in 8 runs of R's ergm 4.12, at N = 48 after
# 2^20 steps. For the prism, ergm's own proposal gave 0.39, so the mean is that of plain tie/no-tie moves.
MEASURED = {
    "1-ribbon": ("nsp(1)", [60, -25, 3], 0.99, 0.04),
    "2-ribbon": ("nsp(1:2)", [127, -32.5, 2, 9.5], 0.75, 0.24),
    "1,2 2-ribbon": ("nsp(2:3) + esp(c(0, 2, 3))", [153, -26.3, 8.5, -14, -16, 7.5, -18], 0.97, 0.05),
    "double 1,2 2-ribbon": ("nsp(1:2) + esp(0:3)", [81, -9.5, 0.6, 3.2, -17, -11, -7, -6], 0.85, 0.16),
    "3-prism": (
        "nsp(1:2) + esp(0:3) + cycle(5:6)",
        [83, -13.5, -0.5, 11, 4, 10, -11, -18, 2.5, -5.5],
        0.65,
        0.25,
    ),
}


@pytest.mark.parametrize("kind", KINDS)
def test_each_layer_adds_the_known_statistics(kind):
    short, long = (gg.statistics(build(kind, layers), PER_LAYER) for layers in (12, 13))
    assert (long - short).tolist() == ADDED[kind]


@pytest.mark.parametrize("kind", KINDS)
def test_perfect_fibril_fractions(kind):
    for layers in 4, 5, 6, 12, 300:
        assert fraction(build(kind, layers), kind) == pytest.approx((layers - 4) / layers)
        assert fraction(build(kind, layers), kind, ends=True) == (layers > 4)
        assert fraction(build(kind, layers, ring=True), kind) == (layers > 5)
    scores = gg.statistics(build(kind, 8, ring=True), gg.observables.fibril_fraction())
    assert scores.tolist() == [other == kind for other in KINDS]
    assert gg.statistics(build(kind, 8), f"fibril_fraction.{kind}").item() == 0.5


def get_ego_graph(G, centre):
    result = nx.ego_graph(G, centre, radius=2)
    result.nodes[centre]["centre"] = True
    return result


@pytest.mark.parametrize("kind", KINDS)
def test_the_ball_rule_agrees_with_networkx_on_damaged_fibrils(kind):
    random = np.random.default_rng(1)
    ideal = get_ego_graph(build(kind, 8, ring=True).to_networkx(), 0)
    for _ in range(4):
        ring = build(kind, 30, ring=True)
        G = nx.relabel_nodes(ring.to_networkx(), dict(enumerate(random.permutation(ring.n).tolist())))
        for a in random.choice(ring.n, 3).tolist():  # nearby swaps keep degrees, and often the ball's size
            c = random.choice(sorted(nx.ego_graph(G, a, radius=3)))
            b, d = (random.choice(list(G[node])) for node in (a, c))
            if len({a, b, c, d}) == 4 and not (G.has_edge(a, d) or G.has_edge(c, b)):
                G.remove_edges_from([(a, b), (c, d)])
                G.add_edges_from([(a, d), (c, b)])
        inside = [nx.is_isomorphic(get_ego_graph(G, v), ideal, node_match=dict.__eq__) for v in G]
        shuffled = gg.Graph(ring.n, list(G.edges))
        assert fraction(shuffled, kind) == pytest.approx(np.mean(inside))


@pytest.mark.parametrize("kind", KINDS)
def test_yields_agree_with_other_samplers(kind):
    further_terms, coef, mean, sd = MEASURED[kind]
    raw = gg.Model.from_ergm(f"edges + kstar(2) + {further_terms}", coef, 48, max_degree=12)
    yields = quench(raw.replace(reference="krivitsky"), kind, replicas=8, seed=1, workers=1).yields
    assert abs(yields.mean() - mean) < 3 * math.sqrt((sd**2 + yields.var(ddof=1)) / 8)


@pytest.mark.parametrize("kind", KINDS)
def test_preset_yields_are_high(kind):
    model = gg.models.fibril(kind, n=48)
    assert quench(model, kind, replicas=6, seed=1, workers=1).yields.mean() >= 0.8
    assert "not from a publication" in str(model)


def test_a_quench_is_fixed_by_its_seed_and_survives_storage(tmp_path):
    model = gg.models.fibril("2-ribbon", n=24, source="ergmgp")
    one, two = (quench(model, "2-ribbon", 5000, 4, seed=3, workers=workers) for workers in (1, 2))
    one.save(tmp_path / "quench.nc")
    for other in two, gg.load(tmp_path / "quench.nc"):
        assert one.data.equals(other.data)
        assert list(one.graphs) == list(other.graphs)
        assert "ergmgp" in other.model.note
    assert len(set(one.graphs)) == 4
    assert one.data["edges"][3] == len(one.graph(3).edges)


def test_a_quench_can_start_from_a_fibril():
    start = build("2-ribbon", 12)
    assert quench(gg.models.fibril("2-ribbon", 24), "2-ribbon", 0, 1, start=start).yields == [8 / 12]


def test_bad_arguments_are_explained():
    with pytest.raises(gg.InputError, match="Did you mean '2-ribbon'"):
        build("2 ribbon")
    with pytest.raises(gg.InputError, match="layers must be a whole number from 3"):
        build("2-ribbon", 2, ring=True)
    with pytest.raises(gg.InputError, match="source for the 3-prism"):
        gg.models.fibril("3-prism", source="ergmgp")
    with pytest.raises(gg.InputError, match="cannot conserve edges"):
        quench(gg.Model(0, build("1-ribbon"), conserve="edges"), "1-ribbon")
