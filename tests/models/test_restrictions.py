"""Fixed, forbidden and free pairs, and blocks."""

import itertools
import math
from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import gibbsgraph as gg
from gibbsgraph import terms as t
from gibbsgraph.compiled.random import Random
from gibbsgraph.graphs.pair_set import PairSampler, PairSet

HAMILTONIAN = -0.4 * t.edges() + 0.5 * t.open_two_paths() - 0.2 * t.triangles()
NODES = gg.Graph(6, [(0, 1), (1, 2), (3, 4)], {"kind": list("aabbbc")}, labels=list("uvwxyz"))
PAIRS = list(itertools.combinations(range(6), 2))
RESTRICTIONS = {
    "fixed": ({"fixed": [(1, 0), (2, 5)], "forbidden": [(0, 2)]}, {(0, 1), (2, 5)}, {(0, 2)}),
    "names": ({"fixed": [("v", "u")]}, {(0, 1)}, set()),
    "graph": ({"fixed": NODES.reorder_nodes([5, 4, 3, 2, 1, 0])}, {(0, 1), (1, 2), (3, 4)}, set()),
    "free": ({"free": [(0, 1), (0, 2), (2, 3)]}, {(1, 2), (3, 4)}, set(PAIRS) - {(0, 1), (0, 2), (2, 3)}),
    "blocks": ({"blocks": {"kind": [("b", "b"), ("c", "a")]}}, {(3, 4)}, {(2, 3), (2, 4), (0, 5), (1, 5)}),
}


def get_edge_set(graph):
    return set(map(tuple, graph.edges.tolist()))


@given(st.data())
def test_a_pair_set_has_the_pairs_of_its_definition(data):
    node_class = data.draw(st.lists(st.integers(0, 2), min_size=6, max_size=6))
    has_block = np.reshape(data.draw(st.lists(st.booleans(), min_size=9, max_size=9)), (3, 3))
    has_block |= has_block.T
    subsets = st.lists(st.sampled_from(PAIRS))
    included, excluded = data.draw(st.none() | subsets), data.draw(subsets)
    expected = [
        (i, j)
        for i, j in PAIRS
        if has_block[node_class[i], node_class[j]]
        and (included is None or (i, j) in included)
        and (i, j) not in excluded
    ]
    pairs = PairSet(node_class, has_block, included, excluded)
    sampler = PairSampler(pairs)
    assert list(map(tuple, pairs.list_pairs().tolist())) == expected and pairs.count == len(expected)
    assert [(i, j) for i, j in PAIRS if pairs.contains(j, i)] == expected
    assert [(i, j) for i, j in PAIRS if sampler.contains(j, i)] == expected


@pytest.mark.parametrize("name", RESTRICTIONS)
def test_free_pairs_are_drawn_with_the_stated_probability(name):
    space = gg.Model(0, NODES, **RESTRICTIONS[name][0]).sample_space
    sampler, random, draws = space.create_pair_sampler(), Random(np.random.SeedSequence(1)), 5000
    counts = Counter(tuple(sorted(sampler.draw_pair(random))) for _ in range(draws))
    observed = [counts.pop(tuple(pair)) for pair in space.list_pairs().tolist()]
    assert all(i == j for i, j in counts)
    probability = 1 / sampler.draw_count
    assert stats.chi2.sf(np.var(observed) * len(observed) / np.mean(observed), len(observed) - 1) > 1e-4
    assert stats.binomtest(sum(observed), draws, min(1, probability * len(observed))).pvalue > 1e-4


@pytest.mark.parametrize("name", RESTRICTIONS)
def test_enumeration_conditions_the_unrestricted_model(name):
    restrictions, present, absent = RESTRICTIONS[name]
    full = gg.exact(gg.Model(HAMILTONIAN, NODES, max_degree=3))
    present_mask, absent_mask = (sum(1 << PAIRS.index(p) for p in s) for s in (present, absent - present))
    is_kept = (full.codes & present_mask == present_mask) & (full.codes & absent_mask == 0)
    model = gg.Model(HAMILTONIAN, NODES, max_degree=3, **restrictions)
    exact = gg.exact(model)
    np.testing.assert_allclose(exact.log_weights, full.log_weights[is_kept], atol=1e-9)
    assert exact.graph(-1) == full.graph(np.flatnonzero(is_kept)[-1])
    mean_edges = np.average(np.bitwise_count(full.codes[is_kept]), weights=full.probabilities[is_kept])
    assert exact.mean("edges").item() == pytest.approx(mean_edges)


@pytest.mark.parametrize(("name", "conserve"), [("fixed", None), ("free", None), ("blocks", "edges")])
def test_sample_matches_enumeration_and_is_stored(name, conserve, tmp_path):
    model = gg.Model(HAMILTONIAN, NODES, conserve=conserve, **RESTRICTIONS[name][0])
    options = {
        "observe": "edges + triangle + kstar(2)",
        "seed": 1,
        "workers": 1,
        "store": tmp_path / "run.nc",
    }
    summary = gg.sample(model, **options).summary()
    deviations = (summary["mean"] - gg.exact(model).mean(options["observe"])).abs()
    assert (deviations <= 4 * summary["mcse"].fillna(0) + 1e-9).all()
    loaded = gg.load(tmp_path / "run.nc")
    assert np.array_equal(loaded.model.sample_space.list_pairs(), model.sample_space.list_pairs())
    assert all(get_edge_set(graph) >= RESTRICTIONS[name][1] for graph in loaded.graphs)
    with pytest.raises(gg.StoreError):
        gg.sample(model.replace(forbidden=[(4, 5), (0, 2)]), **options)


def test_a_few_free_pairs_of_a_large_graph_mix_in_few_steps():
    n, free = 2000, [(i, i + 2) for i in range(0, 120, 10)]
    ring = gg.Graph(n, [(i, (i + 1) % n) for i in range(n)])
    model = gg.Model.from_ergm("edges + triangle", [-1.0, 1.5], ring, free=free)
    run = gg.sample(model, observe="triangle", seed=1, workers=1, keep=1)
    row = run.summary().loc["triangle"]
    assert abs(row["mean"] - 12 / (1 + math.exp(-0.5))) < 4 * row["mcse"]
    assert run.data.attrs["thin"] < 500
    assert gg.exact(model).mean("triangle").item() == pytest.approx(12 / (1 + math.exp(-0.5)))


def test_a_space_without_free_pairs_has_one_graph():
    assert set(gg.sample(gg.Model(HAMILTONIAN, NODES, free=[]), seed=1, workers=1).graphs) == {NODES}


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"fixed": [(0, 1)], "forbidden": [(1, 0)]}, "both fixed and forbidden"),
        ({"fixed": [(0, 6)]}, "fixed: .* out of range"),
        ({"free": [0, 1]}, "must list pairs"),
        ({"forbidden": [("u", "q")]}, "unknown node 'q'"),
        ({"fixed": [(0, 1), (0, 2)], "max_degree": 1}, "fixed edges breaks the degree bound"),
        ({"blocks": {"kind": [("a", "d")]}}, "no node has the kind 'd'"),
        ({"blocks": {"knd": [("a", "a")]}}, "Did you mean 'kind'"),
        ({"forbidden": [(0, 1)], "conserve": "edges"}, r"has the edge \('u', 'v'\)"),
        ({"forbidden": [(0, 5)], "conserve": "degrees"}, "cannot reach every graph"),
        ({"forbidden": [(0, 5)], "conserve": "edges", "max_degree": 2}, "cannot reach every graph"),
    ],
)
def test_invalid_restrictions_are_refused(options, cause):
    with pytest.raises(gg.InputError, match=cause):
        gg.Model(HAMILTONIAN, NODES, **options)


def test_starts_and_unsupported_jobs_are_refused_by_name():
    model = gg.Model(HAMILTONIAN, NODES, fixed=[(0, 5)])
    with pytest.raises(gg.InputError, match=r"lacks the fixed edge \('u', 'z'\)"):
        gg.sample(model, start=NODES)
    with pytest.raises(gg.InputError, match="does not support a model with fixed="):
        gg.free_energy(model)
