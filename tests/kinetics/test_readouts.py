"""Mass fractions, fibril lengths, half times and scaling exponents."""

import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from support import graphs

import gibbsgraph as gg
from gibbsgraph import terms as t
from gibbsgraph.fibrils import KINDS, build

DIMERS = gg.Model(-60 * t.edges(), 1000, 1, "krivitsky", max_degree=1)
OPTIONS = {"process": "mass_action", "observe": ["aggregate_fraction", "monomers"], "seed": 1, "workers": 1}


@given(graphs())
def test_aggregate_fraction_matches_networkx(graph):
    sizes = np.array([len(nodes) for nodes in nx.connected_components(graph.to_networkx())])
    actual = gg.statistics(graph, ["aggregate_fraction", gg.observables.aggregate_fraction(4)])
    expected = {
        "aggregate_fraction": sizes[sizes >= 2].sum(),
        "aggregate_fraction.4": sizes[sizes >= 4].sum(),
    }
    assert (actual * graph.n).to_dict() == pytest.approx(expected)


def test_fibrils_of_a_mixture():
    expected = [
        (kind, layers, ring) for kind in KINDS for layers, ring in ((5, False), (9, False), (8, True))
    ]
    fibrils = [build(*arguments).to_networkx() for arguments in expected]
    mixture = nx.disjoint_union_all([*fibrils, nx.complete_graph(5), build("2-ribbon", 4).to_networkx()])
    table, sizes = gg.fibrils.list_fibrils(mixture), [len(fibril) for fibril in fibrils]
    assert list(table[["kind", "length", "ring"]].itertuples(index=False)) == expected
    assert table["nodes"].tolist() == sizes
    nodes = gg.fibrils.classify_nodes(mixture)
    assert nodes["kind"].dropna().tolist() == np.repeat([kind for kind, _, _ in expected], sizes).tolist()
    yields = gg.statistics(mixture, gg.observables.fibril_fraction())
    assert nodes["interior"].mean() == pytest.approx(yields.sum())
    values = gg.statistics(mixture, ["fibril_mass_fraction", "fibril_count", "mean_fibril_length"])
    assert values.tolist() == pytest.approx([sum(sizes) / len(mixture), 15, 22 / 3])


def test_defect_splits_a_fibril():
    branched = nx.path_graph(15)
    branched.add_edge(6, 15)
    assert gg.fibrils.list_fibrils(branched)["length"].tolist() == [7, 9]
    assert gg.fibrils.classify_nodes(branched)["kind"].isna().tolist() == [False] * 15 + [True]
    assert gg.fibrils.list_fibrils(gg.Graph(3)).empty


def test_times_of_a_piecewise_linear_curve():
    """The edge count is 0 until time 14, and then rises by 2 per unit of time to 8."""
    frames = [gg.Graph(9, [(k, k + 1) for k in range(count)]) for count in (0, 0, 4, 8, 8, 8)]
    stalled = [*frames[:3], *[frames[2]] * 3]
    observed = gg.Trajectories.from_frames([frames, frames, stalled], [10, 14, 16, 18, 30, 40], "edges")
    table = gg.compute_aggregation_times(observed, "edges")
    np.testing.assert_allclose(table, [[6, 4, 8], [6, 4, 8], [6, np.nan, 8]])


def test_dimerisation_scales_with_inverse_concentration():
    sweep = gg.sweep_evolve(DIMERS, {"concentration": [0.5, 2, 8]}, time=500, replicas=8, **OPTIONS)
    scaling = gg.fit_scaling_exponent(sweep, plateau=1)
    assert abs(scaling.exponent + 1) < 4 * scaling.se < 0.1
    assert (abs(scaling.times["median"] - 1 / scaling.times.index) < 4 * scaling.times["se"]).all()
    rising, falling = (
        gg.compute_aggregation_times(sweep, name) for name in ("aggregate_fraction", "monomers")
    )
    np.testing.assert_allclose(rising["half_time"], falling["half_time"])
    with pytest.raises(gg.InputError, match="lag_time is zero or censored"):
        gg.fit_scaling_exponent(sweep, quantity="lag_time")


@pytest.mark.parametrize(
    ("at", "arguments", "message"),
    [
        ([0, 0.25, 0.5], {}, "has not levelled off"),
        ([0, 100, 200], {}, "3/4 complete by the first observation"),
        ([1, 2], {}, "at time 0"),
        ([0, 1], {"plateau": 0}, "starts at its plateau"),
        ([0, 1], {"observable": "triangle"}, "Unknown observed scalar"),
    ],
)
def test_curves_without_a_half_time_raise(at, arguments, message):
    with pytest.raises(gg.InputError, match=message):
        gg.compute_aggregation_times(gg.evolve(DIMERS, at=at, replicas=2, **OPTIONS), **arguments)
