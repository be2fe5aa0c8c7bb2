"""Estimates against R's ergm, against enumeration, and against the coefficients that made the data."""

from functools import partial
from itertools import combinations

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from fitting_support import FLORENCE, QUICK, SIX, draw_graphs
from hypothesis import given, settings
from scipy import stats
from scipy.special import log_expit, logit
from support import graphs, reference

import gibbsgraph as gg
from gibbsgraph import terms as t
from gibbsgraph.fitting import change_statistics, pseudolikelihood
from gibbsgraph.fitting.chains import PooledChains
from gibbsgraph.fitting.family import Family, as_terms
from gibbsgraph.fitting.graph_groups import GraphGroup, group_graphs_by_model
from gibbsgraph.fitting.monte_carlo import LARGE_SWEEP
from gibbsgraph.fitting.stochastic_approximation import approximate_root
from gibbsgraph.progress import create_progress_bar


@pytest.mark.parametrize("case", reference("fits")["cases"], ids=lambda case: case["formula"])
def test_fits_agree_with_ergm(case):
    pseudo = gg.fit(FLORENCE, case["formula"], "mple", sandwich=False)
    full = gg.fit(FLORENCE, case["formula"], seed=1)
    assert list(full.coef.index) == case["names"]
    assert pseudo.coef.values == pytest.approx(case["mple"]["coef"], abs=1e-6)
    assert pseudo.se.values == pytest.approx(case["mple"]["se"], abs=1e-6)
    assert (abs(full.coef - case["mle"]["mean"]) < 0.25 * full.se).all()
    assert full.se.values == pytest.approx(case["mle"]["se"], rel=0.15)  # each side is good to about 3%


@settings(max_examples=12)
@given(graphs(3, 6))
def test_pseudolikelihood_equals_sum_over_allowed_toggles(graph):
    terms, theta = [t.edges(), t.triangles(), t.transitivity()], np.array([-0.4, 0.7, 1.1])
    base = gg.Model(0.3 * t.open_two_paths(), graph, max_degree=max(graph.degrees.max(), 2))
    edges, expected = set(map(tuple, graph.edges.tolist())), 0.0

    def compute_log_weight(g):
        return np.nan_to_num(gg.statistics(g, [*terms, t.open_two_paths()])) @ [*theta, -0.3]

    for pair in combinations(range(graph.n), 2):
        other = graph.with_edges(edges ^ {pair})
        if other.degrees.max() <= base.max_degree:
            expected += log_expit(compute_log_weight(graph) - compute_log_weight(other))
    pseudo = pseudolikelihood.Pseudolikelihood([GraphGroup.measure(Family(terms, base), [graph])], seed=0)
    assert pseudo.approximate_likelihood(theta).value == pytest.approx(expected)


def test_uncached_change_statistics_give_same_estimate(monkeypatch):
    random = np.random.default_rng(1)
    pairs = [pair for pair in combinations(range(60), 2) if random.random() < 0.1]
    graph, formula = gg.Graph(60, pairs, {"x": random.random(60)}), "edges + triangle + nodecov('x')"
    cached = gg.fit(graph, formula, "mple", sandwich=False)
    monkeypatch.setattr(pseudolikelihood, "MAX_CACHED_VALUES", 1000)
    monkeypatch.setattr(change_statistics, "BLOCK_VALUES", 500)
    monkeypatch.setattr(change_statistics, "CHUNK_VALUES", 300)
    assert gg.fit(graph, formula, "mple", sandwich=False).summary().values == pytest.approx(
        cached.summary().values
    )


@pytest.mark.parametrize(
    ("formula", "options"),
    [
        ("edges + triangle", {}),
        ("edges + triangle", {"max_degree": 3}),
        ("edges", {"offset": t.motional_correction(2), "reference": "krivitsky", "temperature": 0.5}),
        ("triangle", {"conserve": "edges"}),
        ("triangle", {"conserve": "degrees"}),
    ],
)
def test_estimate_errors_and_likelihood_match_enumeration(formula, options):
    fit = gg.fit(SIX, formula, seed=1, **options)
    enumeration, terms = gg.exact(fit.model), as_terms(formula)
    family, mean = Family(terms, fit.model), enumeration.mean(formula).values
    increments = 1e-5 * np.eye(len(mean))
    information = (
        np.array([gg.exact(family.build_model(h)).mean(formula).values - mean for h in increments]) / 1e-5
    )
    covariance = np.linalg.inv(information)
    error = covariance @ (gg.statistics(SIX, formula).values - mean)
    assert (abs(error) < 4 * fit.mcse).all()
    assert fit.se.values == pytest.approx(np.sqrt(np.diag(covariance)), rel=4 * 0.03)
    log_weight = fit.model.coef @ gg.statistics(SIX, list(fit.model.theta))
    uniform = -np.log(len(enumeration.codes)) if "conserve" in options else 0
    mcse = fit.data.attrs["log_likelihood_mcse"]
    assert fit.log_likelihood == pytest.approx(log_weight - enumeration.log_z - uniform, abs=4 * mcse)


def test_independent_pairs_are_fitted_exactly():
    fit, probability = gg.fit([FLORENCE, SIX], "edges"), 27 / 135
    assert fit.coef["edges"] == pytest.approx(np.log(probability / (1 - probability)))
    assert fit.se["edges"] == pytest.approx((135 * probability * (1 - probability)) ** -0.5)
    assert fit.log_likelihood == pytest.approx(27 * np.log(probability) + 108 * np.log(1 - probability))
    assert (fit.aic, fit.bic) == pytest.approx(np.array([2, np.log(135)]) - 2 * fit.log_likelihood)


def test_mcse_matches_variance_between_seeds():
    fits = [gg.fit(FLORENCE, "edges + triangle", seed=s, **QUICK) for s in range(40)]
    ratio = np.var([f.coef for f in fits], axis=0, ddof=1) / np.mean([f.mcse**2 for f in fits], axis=0)
    low, high = stats.chi2.interval(0.999, 39)
    assert ((low < 39 * ratio) & (39 * ratio < high)).all()


def test_intervals_have_nominal_coverage():
    truth = np.array([-2.0, -0.2])
    model = gg.Model.from_ergm("edges + open_two_paths", truth, 60)
    covered = np.zeros(2)
    for seed, graph in enumerate(draw_graphs(model, 80, seed=1)):
        fit = gg.fit(graph, "edges + open_two_paths", seed=seed, **QUICK)
        low, high = fit.interval(0.8).values.T
        covered += (low < truth) & (truth < high)
    minimum, maximum = stats.binom.interval(0.999, 80, 0.8)
    assert ((minimum <= covered) & (covered <= maximum)).all()


def test_frames_of_different_sizes_recover_edge_energy():
    frames = [g for n in (20, 35, 50) for g in draw_graphs(gg.models.motional(2, n, 0.4), 30, seed=n)]
    settings = {"temperature": 0.4, "reference": "krivitsky", "max_degree": 12, "independent": True}
    fit = gg.fit(frames, t.edges(), offset=t.motional_correction(2), seed=1, **settings)
    energy, se, _ = fit.summary(energies=True).loc["edges"]
    assert abs(energy + 1) < 4 * se < 0.1
    assert fit.model.coef["edges"] == pytest.approx(fit.coef["edges"] - 1 - np.log(20))


@pytest.mark.parametrize("conserve", ["edges", "degrees"])
def test_pseudolikelihood_recovers_coefficient_under_conservation(conserve):
    ring = gg.Graph(12, [(i, (i + step) % 12) for i in range(12) for step in (1, 2)])
    frames = draw_graphs(gg.Model.from_ergm("triangle", [0.3], ring, conserve=conserve), 120, seed=1)
    estimates = [
        gg.fit(frames[index::10], "triangle", "mple", index, conserve=conserve, sandwich=False).coef
        for index in range(10)
    ]
    assert abs(np.mean(estimates) - 0.3) < 4 * stats.sem(estimates) < 0.3


def test_unused_attributes_do_not_split_frame_groups():
    frames = [gg.Graph(16, FLORENCE.edges, {"position": np.arange(16) + index}) for index in range(50)]
    one, many = (
        gg.fit(g, "edges + triangle", seed=1, likelihood=False, independent=True) for g in (FLORENCE, frames)
    )
    assert len(group_graphs_by_model(frames, [t.edges()], partial(gg.Model, 0))) == 1
    assert len(group_graphs_by_model(frames, [t.nodecov("position")], partial(gg.Model, 0))) == 50
    assert (abs(many.coef - one.coef) < 4 * np.hypot(many.mcse, one.mcse)).all()
    assert 50 * many.data["covariance"].values == pytest.approx(one.data["covariance"].values, rel=0.3)


def test_fit_to_targets_matches_enumeration():
    fit = gg.fit(6, "edges + triangle", targets={"triangle": 1.5, "edges": 6.5}, seed=1)
    error = fit.data["covariance"].values @ (gg.exact(fit.model).mean("edges + triangle") - [6.5, 1.5])
    assert (abs(error) < 4 * fit.mcse).all()


def test_seeded_fit_is_independent_of_worker_count():
    first, second = (gg.fit(FLORENCE, "edges + triangle", seed=3, workers=w) for w in (1, 2))
    assert first.data.identical(second.data)


def test_sampled_pseudolikelihood_is_unbiased():
    graph = gg.Graph.from_networkx(nx.powerlaw_cluster_graph(150, 2, 0.6, seed=1))
    family, theta = (
        Family(as_terms("edges + gwesp(0.5, fixed=TRUE)"), gg.Model(0, graph)),
        np.array([-4.5, 0.8]),
    )

    def compute_score(seed, sample_size):
        blocks = change_statistics.ChangeCollector(family, seed, sample_size).iterate_blocks([graph])
        return pseudolikelihood.approximate_blocks(blocks, theta).gradient

    scores = np.array([compute_score(seed, 500) for seed in range(40)])
    assert (abs(scores.mean(axis=0) - compute_score(0, None)) < 4 * stats.sem(scores)).all()


def test_independent_pairs_of_large_graph_are_fitted_exactly():
    n, half = 100_000, 50_000
    pairs = [(i, i + 1) for i in range(0, n, 2)] + [(i, i + half) for i in range(1_000)]
    fit = gg.fit(gg.Graph(n, pairs, {"side": np.arange(n) // half}), "edges + nodematch('side')")
    between, within = logit(1_000 / half**2), logit(half / (half * (half - 1)))
    assert fit.data.attrs["method"] == "exact"
    assert fit.coef.values == pytest.approx([between, within - between], rel=1e-9)


def test_stochastic_approximation_reaches_root_from_poor_start():
    """The edges are independent, so the root is known."""
    graph = gg.Graph.from_networkx(nx.gnm_random_graph(2_000, 3_000, seed=1))
    groups = group_graphs_by_model([graph], [t.edges()], partial(gg.Model, 0))
    start, expected = np.array([-5.5]), logit(3_000 / (1_000 * 1_999))
    chains = PooledChains(groups, start, 1, 1, create_progress_bar(False))
    root, drift = approximate_root(chains, start, np.array([[3_000.0]]), np.ones(1), 1e3, lambda *_: None)
    assert drift is None
    assert root[0] == pytest.approx(expected, abs=3_000**-0.5)  # one standard error


def test_large_graph_recovers_coefficients():
    formula, truth = "edges + gwesp(0.25, fixed=TRUE) + gwdegree(0.5, fixed=TRUE)", [-7.0, 1.2, 0.5]
    (graph,) = draw_graphs(gg.Model.from_ergm(formula, truth, 1_200), 1, seed=1, thin=1_000_000)
    fit = gg.fit(graph, formula, seed=1, **QUICK)
    assert graph.n + len(graph.edges) > LARGE_SWEEP
    assert (abs(fit.coef - truth) < 4 * fit.se).all()


@pytest.mark.parametrize("method", ["exact", "mple", "mle"])
@pytest.mark.parametrize(("shift", "factor"), [(20_200_301, 1), (0, 1e-15), (-3e17, 1e9)])
def test_fit_is_invariant_to_covariate_offset_and_scale(method, shift, factor):
    formula = "nodecov('x') + edges" + ("" if method == "exact" else " + triangle")
    wealth, options = FLORENCE.attributes["wealth"], QUICK | {"sandwich": False, "seed": 1}
    first, second = (
        gg.fit(gg.Graph(16, FLORENCE.edges, {"x": x}), formula, method.replace("exact", "mle"), **options)
        for x in (wealth, factor * wealth + shift)
    )
    factors = np.array([factor, np.nan, 1])[: len(first.coef)]
    tolerance = 4 * np.hypot(first.mcse, factors * second.mcse) + 1e-6 * first.se
    assert (abs(factors * second.coef - first.coef) < tolerance).drop("edges").all()
    assert (factors * second.se / first.se).drop("edges").values == pytest.approx(
        1, rel=0.3 if method == "mle" else 1e-6
    )


def test_pure_and_mixed_frames_pool():
    frames = [gg.Graph(4, [(0, 1), (1, 2)], {"s": list(species)}) for species in ("aaaa", "aaab", "bbbb")]
    fit = gg.fit(frames, "nodematch('s', diff=TRUE)")
    assert fit.coef.to_dict() == pytest.approx({"nodematch.s.a": logit(4 / 9), "nodematch.s.b": logit(2 / 6)})


def test_named_arguments_are_aligned_by_label():
    names, options = ["edges", "triangle"], {"seed": 1, **QUICK}
    ordered = gg.fit(6, "edges + triangle", targets=[6.5, 1.5], start=[-0.5, 0.2], **options)
    targets, start = (pd.Series(values, names)[::-1] for values in ([6.5, 1.5], [-0.5, 0.2]))
    assert gg.fit(6, "edges + triangle", targets=targets, start=start, **options).data.identical(ordered.data)


def test_sandwich_errors_match_variance_between_graphs():
    """With these strong two-star effects, a logistic regression's errors are far too small."""
    formula = "edges + kstar(2)"
    frames = draw_graphs(gg.Model.from_ergm(formula, [1.0, -0.8], 60), 100, seed=1)
    plain = [gg.fit(graph, formula, "mple", sandwich=False) for graph in frames]
    deviation = np.std([fit.coef for fit in plain], axis=0, ddof=1)
    errors = [gg.fit(graph, formula, "mple", seed, workers=1).se for seed, graph in enumerate(frames[:4])]
    low, high = np.sqrt(np.array(stats.chi2.interval(0.999, 99)) / 99)
    assert ((low < deviation / np.mean(errors, axis=0)) & (deviation / np.mean(errors, axis=0) < high)).all()
    assert (deviation / np.mean([fit.se for fit in plain], axis=0) > high).any()
