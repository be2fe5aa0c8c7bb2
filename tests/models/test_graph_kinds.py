"""Models of directed and two-mode graphs: enumeration, sampling, stores, fits and kinetics."""

import itertools
import math

import networkx as nx
import numpy as np
import pytest
from scipy import linalg, optimize, stats

import gibbsgraph as gg

DIRECTED = gg.Graph(4, [(0, 1), (1, 0), (1, 2), (2, 3), (3, 1)], {"kind": list("aabb")}, directed=True)
TWO_MODE = gg.Graph(7, [(0, 3), (0, 4), (1, 3), (1, 4), (1, 5), (2, 3), (2, 6)], bipartite=3)
CASES = {
    "directed": (DIRECTED, "edges + mutual + twopath", [-0.5, 1.0, -0.2]),
    "two-mode": (TWO_MODE, "edges + b2star(2) + cycle(4)", [0.2, -0.5, 0.4]),
}


def test_directed_enumeration_matches_a_plain_sum():
    arcs, total = list(itertools.permutations(range(3), 2)), 0.0
    for present in itertools.product([False, True], repeat=6):
        chosen = set(itertools.compress(arcs, present))
        if (0, 1) in chosen and (2, 0) not in chosen and sum(head == 1 for _, head in chosen) <= 1:
            total += math.exp(
                (0.3 - math.log(3)) * len(chosen) + sum((j, i) in chosen for i, j in chosen) / 2
            )
    options = {"fixed": [(0, 1)], "forbidden": [(2, 0)], "max_in_degree": [2, 1, 2]}
    model = gg.Model.from_ergm("edges + mutual", [0.3, 1], gg.Graph(3, directed=True), **options)
    exact = gg.exact(model.replace(reference="krivitsky"))
    assert exact.log_z == pytest.approx(math.log(total))
    assert exact.model.n == 3 and exact.graph(0) == gg.Graph(3, [(0, 1)], directed=True)


def test_directed_blocks_are_ordered():
    exact = gg.exact(gg.Model(0, DIRECTED, blocks={"kind": [("a", "b")]}))
    assert len(exact.codes) == 2**8 and exact.graph(0).edges.tolist() == [[1, 2]]


@pytest.mark.parametrize("conserve", [None, "edges", "degrees"])
@pytest.mark.parametrize("kind", CASES)
def test_sample_matches_enumeration_and_is_stored(kind, conserve, tmp_path):
    graph, formula, coef = CASES[kind]
    model = gg.Model.from_ergm(formula, coef, graph, conserve=conserve)
    gg.sample(model, observe=formula, seed=1, workers=1, store=tmp_path / "run.nc")
    run = gg.load(tmp_path / "run.nc")
    deviations = (run.summary()["mean"] - gg.exact(model).mean(formula)).abs()
    assert (deviations <= 4 * run.summary()["mcse"].fillna(0) + 1e-9).all()
    assert repr(run.model) == repr(model) and kind in repr(model)
    assert (run.graph().kind, run.graph().n) == (kind, graph.n)
    assert gg.statistics(run.graph(), formula).tolist() == [
        run.data[name][0, -1].item() for name in model.coef.index
    ]


def test_a_sweep_of_directed_models():
    def build(temperature):
        return gg.Model(-1.0 * gg.terms.mutual(), gg.Graph(2, directed=True), temperature)

    result = gg.sweep(build, {"temperature": [0.5, 1]}, observe="mutual", seed=1, workers=1)
    row = result.run(temperature=1).summary().loc["mutual"]
    assert abs(row["mean"] - math.e / (3 + math.e)) < 4 * row["mcse"]
    assert result.graph(temperature=1).directed


def test_the_complete_directed_phase_is_found():
    model = gg.Model.from_ergm("edges + ttriple", [-5.0, 0.3], gg.Graph(30, directed=True))
    assert gg.sample(model, seed=1, workers=1).data["edges"].mean() > 860  # the sparse phase has 6


def test_independent_dyads_are_fitted_exactly():
    graphs = [DIRECTED, DIRECTED.with_edges([(0, 2), (2, 0), (3, 1)])]
    formula, offset = "edges + mutual + nodeofactor('kind')", 0.4 * gg.terms.nodematch("kind")
    fit = gg.fit(graphs, formula, offset=offset, workers=1)
    exact = gg.exact(fit.model)
    observed = sum(gg.statistics(graph, formula) for graph in graphs) / 2
    assert exact.mean(formula).tolist() == pytest.approx(observed.tolist())
    log_weights = [gg.statistics(graph, fit.model.hamiltonian) @ fit.model.coef for graph in graphs]
    assert fit.log_likelihood == pytest.approx(sum(log_weights) - 2 * exact.log_z)
    # With 1 mutual, 2 asymmetric and 3 empty dyads, the estimates are log ratios of multinomial counts.
    fit = gg.fit(gg.Graph(4, [(0, 1), (1, 0), (1, 2), (2, 3)], directed=True), "edges + mutual")
    assert fit.coef.tolist() == pytest.approx([math.log(1 / 3), math.log(3)])
    assert fit.se.tolist() == pytest.approx(np.sqrt([1 / 2 + 1 / 3, 1 + 1 / 3 + 4 / 2]))


@pytest.mark.parametrize(
    ("graph", "formula"), [(DIRECTED, "edges + ttriple"), (TWO_MODE, "edges + b2star(2)")]
)
def test_a_fit_matches_the_exact_maximum(graph, formula):
    graph = graph.with_edges([*graph.edges, (0, 2)]) if graph.directed else graph
    observed = gg.statistics(graph, formula).to_numpy()

    def compute_loss(theta):
        return gg.exact(gg.Model.from_ergm(formula, theta, graph)).log_z - theta @ observed

    maximum = optimize.minimize(compute_loss, np.zeros(2))
    fit = gg.fit(graph, formula, seed=1, workers=1)
    assert (np.abs(fit.coef - maximum.x) < 4 * fit.data["mcse"].values).all()
    assert (fit.model.graph.kind, fit.model.n) == (graph.kind, graph.n)
    assert len(fit.predict()) == 12 and fit.predict()["edge"].sum() == len(graph.edges)
    assert fit.check(draws=20, seed=1, workers=1)["observed"]["edges"] == len(graph.edges)


def test_a_fit_counts_only_free_and_observed_pairs():
    graph = gg.Graph(4, DIRECTED.edges, directed=True, missing=[(0, 2), (0, 3)])
    fit = gg.fit(graph, "edges", fixed=[(0, 1)], forbidden=[(3, 0)])
    assert fit.coef.item() == pytest.approx(math.log(4 / 4), abs=1e-6)
    assert gg.fit(nx.davis_southern_women_graph(), "edges").coef.item() == pytest.approx(math.log(89 / 163))


@pytest.mark.parametrize("process", ["lergm", "ci", "ds", "ctergm", "crsaom", "mass_action", "cdcstergm"])
@pytest.mark.parametrize("kind", CASES)
def test_kinetics_matches_the_master_equation(kind, process):
    graph = gg.Graph(3, directed=True) if kind == "directed" else gg.Graph(5, bipartite=2)
    model = gg.Model.from_ergm(*CASES[kind][1:], graph)
    options = {"dissolution": -0.3} if process == "cdcstergm" else {}
    exact = gg.exact(model)
    states, generator = [exact.graph(code) for code in range(64)], np.zeros((64, 64))
    for code, state in enumerate(states):
        log_rates = gg.log_rates(model, state, process, **options)
        generator[code, code ^ (1 << np.arange(6))] = np.exp(log_rates[np.isfinite(log_rates)])
    generator -= np.diag(generator.sum(axis=1))
    if process in ("lergm", "ci", "ds", "mass_action"):
        np.testing.assert_allclose(exact.probabilities @ generator, 0, atol=1e-12)

    lag = 3 / -generator.diagonal().mean()
    times = lag * np.arange(2001)
    paths = gg.evolve(model, process, time=times[-1], observe="edges", seed=1, **options)
    index_of = {state: code for code, state in enumerate(states)}
    codes = np.array([index_of[snapshot] for snapshot in paths.snapshots(times)])
    # The randomized rank of each transition among those from its state is uniform.
    probabilities = linalg.expm(lag * generator)
    chosen = codes[:-1], codes[1:]
    ranks = (
        probabilities.cumsum(axis=1)[chosen] - np.random.default_rng(0).random(2000) * probabilities[chosen]
    )
    assert stats.kstest(ranks, "uniform").pvalue > 1e-4


def test_a_directed_history_lists_arcs(tmp_path):
    model = gg.Model.from_ergm("edges + ostar(2) + istar(2)", [0.2, -0.3, -0.1], DIRECTED)
    schedule = [(1.0, model.replace(temperature=2))]
    gg.evolve(model, start=DIRECTED, time=5, schedule=schedule, seed=1, store=tmp_path / "paths.nc")
    paths, arcs = gg.load(tmp_path / "paths.nc"), set(map(tuple, DIRECTED.edges.tolist()))
    for i, j, is_formed in paths.history()[["i", "j", "formed"]].itertuples(index=False):
        assert ((i, j) in arcs) != is_formed
        arcs ^= {(i, j)}
    assert paths.graph() == DIRECTED.with_edges(arcs) and paths.start() == DIRECTED
    assert set(gg.bond_lifetimes(paths).query("censored")[["i", "j"]].itertuples(index=False)) == arcs
    assert gg.first_passage(paths, "mutual >= 1")["events"].item() == 0
    assert gg.first_passage(paths, "largest_component >= 5")["censored"].item()
    with pytest.raises(gg.InputError, match="does not support directed graphs"):
        gg.event_classes(paths)
