"""Infinite coefficients, offsets, curved terms, missing pairs and tapering, against full enumeration."""

import networkx as nx
import numpy as np
import pytest
from fitting_support import (
    QUICK,
    SIX,
    compute_log_likelihood,
    draw_graphs,
    enumerate_adjacency,
    maximize_numerically,
)
from scipy.special import logit, logsumexp, softmax

import gibbsgraph as gg

MATRICES = enumerate_adjacency(6)
PARTNERS = MATRICES @ MATRICES
DEGREES = MATRICES.sum(axis=2)
EDGES = DEGREES.sum(axis=1) / 2
TRIANGLES = (PARTNERS * MATRICES).sum(axis=(1, 2)) / 6


def assert_matches_exact_estimate(fit, log_likelihood, names):
    expected, errors = maximize_numerically(log_likelihood, fit.coef[names])
    assert (abs(fit.coef[names] - expected) < 4 * fit.mcse[names]).all()
    assert fit.se[names].values == pytest.approx(errors, rel=0.15)  # each is good to about 3%
    if not np.isnan(fit.log_likelihood):
        mcse = fit.data.attrs["log_likelihood_mcse"]
        assert fit.log_likelihood == pytest.approx(log_likelihood(fit.coef[names].values), abs=4 * mcse)


def test_independent_statistics_at_limits_get_infinite_coefficients(tmp_path):
    pairs = [(0, 1), (0, 4), (1, 5), (2, 6), (4, 5)]
    fit = gg.fit(gg.Graph(7, pairs, {"s": list("aabbccc")}), "edges + nodematch('s', diff=TRUE)")
    between = logit(3 / 16)
    assert fit.coef.values == pytest.approx([between, np.inf, -np.inf, logit(1 / 3) - between])
    assert fit.aic == pytest.approx(2 * 2 - 2 * np.log((3 / 16) ** 3 * (13 / 16) ** 13 * 4 / 27))
    assert "fixed at −∞: nodematch.s.b." in repr(fit) and "fixed at +∞: nodematch.s.a." in repr(fit)
    fit.save(tmp_path / "fit.nc")
    for graph in gg.sample(gg.load(tmp_path / "fit.nc").model, 20, seed=1, workers=1).graphs:
        assert [0, 1] in graph.edges.tolist() and [2, 3] not in graph.edges.tolist()


def test_zero_count_forbids_structure():
    graph = gg.Graph.from_networkx(nx.path_graph(6))
    fit = gg.fit(graph, "edges + triangle", seed=1)
    assert fit.coef["triangle"] == fit.model.coef["triangle"] == -np.inf
    forbidden = np.where(TRIANGLES, -np.inf, 0)
    assert_matches_exact_estimate(
        fit, lambda x: compute_log_likelihood(x[0] * EDGES + forbidden, MATRICES, graph), ["edges"]
    )
    restarted = gg.fit(graph, "edges + triangle", seed=2, start=fit.coef, **QUICK)
    assert abs(restarted.coef["edges"] - fit.coef["edges"]) < 5 * restarted.mcse["edges"]


def test_infinite_coefficient_is_honoured_or_refused():
    model = gg.Model.from_ergm("edges + triangle", [1.0, -np.inf], 6)
    assert gg.exact(model).log_z == pytest.approx(logsumexp(EDGES[TRIANGLES == 0]))
    final = gg.evolve(model, events=200, replicas=4, seed=1, workers=1, observe="triangle").final
    assert not final["triangle"].any()
    for call in (
        lambda: gg.free_energy(model),
        lambda: gg.stability(model, SIX),
        lambda: gg.search(model, "edges"),
    ):
        with pytest.raises(gg.InputError, match="needs finite coefficients"):
            call()


def test_likelihood_allows_for_infinite_independent_coefficient():
    graph = gg.Graph(6, SIX.edges, {"s": list("abbabb")})
    fit = gg.fit(graph, "edges + triangle + nodematch('s', levels='a')", seed=1)
    forbidden = np.where(MATRICES[:, 0, 3], -np.inf, 0)
    assert np.isfinite(fit.log_likelihood)
    assert_matches_exact_estimate(
        fit,
        lambda x: compute_log_likelihood(x[0] * EDGES + x[1] * TRIANGLES + forbidden, MATRICES, graph),
        ["edges", "triangle"],
    )


def test_offset_term_keeps_its_coefficient():
    fit = gg.fit(
        SIX, "offset(triangle) + edges", offset_coef={"offset(triangle)": 0.4}, seed=1, temperature=2
    )
    assert list(fit.coef.index) == ["offset(triangle)", "edges"]
    assert fit.coef.iloc[0] == fit.model.coef["triangle"] == 0.4 and fit.aic == 2 - 2 * fit.log_likelihood
    assert_matches_exact_estimate(
        fit, lambda x: compute_log_likelihood(x[0] * EDGES + 0.4 * TRIANGLES, MATRICES, SIX), ["edges"]
    )


def compute_gwdegree(decay, degrees):
    return np.exp(decay) * (1 - (1 - np.exp(-decay)) ** degrees).sum(axis=-1)


def test_decay_matches_enumeration():
    """The edge coefficient is given: on six nodes, gwdegree and its derivative nearly span the edges."""
    model = gg.Model.from_ergm("edges + gwdegree(1, fixed=TRUE)", [-2.0, 2.5], 6)
    frames = draw_graphs(model, 100, seed=1, thin=500)
    options = {"offset": 2 * gg.terms.edges(), "independent": True, "likelihood": False, "precision": 0.01}
    fit = gg.fit(frames, "gwdegree(0.3)", seed=1, **options)
    assert list(fit.coef.index) == ["gwdegree", "gwdegree.decay"]
    sequences, counts = np.unique(np.sort(DEGREES), axis=0, return_counts=True)
    observed = np.array([graph.degrees for graph in frames])

    def compute_curved_likelihood(x):
        data, every = (x[0] * compute_gwdegree(x[1], d) - d.sum(axis=1) for d in (observed, sequences))
        return data.sum() - len(frames) * logsumexp(every, b=counts)

    assert_matches_exact_estimate(fit, compute_curved_likelihood, fit.coef.index)
    assert fit.model.coef.index[0] == f"gwdeg.fixed.{fit.coef.iloc[1]:.15g}"


def test_pseudolikelihood_decay_maximises_profile():
    graph = gg.Graph.from_networkx(nx.powerlaw_cluster_graph(40, 3, 0.8, seed=1))
    fit = gg.fit(graph, "edges + gwesp", "mple", sandwich=False)

    def log_pseudolikelihood(decay):
        table = gg.fit(graph, f"edges + gwesp({decay}, fixed=TRUE)", "mple", sandwich=False).predict()
        return np.log(np.where(table["edge"], table["probability"], 1 - table["probability"])).sum()

    below, at_estimate, above = (
        log_pseudolikelihood(fit.coef["gwesp.decay"] + d) for d in (-0.002, 0, 0.002)
    )
    assert at_estimate > max(below, above)


def test_decay_outside_range_is_refused():
    """Every edge that lies in a triangle lies in one only, except in a single diamond."""
    graph = nx.disjoint_union_all(
        [nx.caveman_graph(25, 3), nx.diamond_graph(), nx.empty_graph(10), nx.path_graph(30)]
    )
    with pytest.raises(gg.ConvergenceError, match=r"gwesp\.decay lies below 0.*fixed=TRUE"):
        gg.fit(graph, "edges + gwesp(0.2)", seed=1, **QUICK)


def test_missing_pairs_are_left_out_of_independent_fit():
    fit = gg.fit(gg.Graph(10, [(0, 1), (1, 6), (2, 5)], missing=[(3, 5), (3, 8), (4, 5)]), "edges")
    assert fit.coef["edges"] == pytest.approx(logit(3 / 42)) and fit.data.attrs["pairs"] == 42


@pytest.mark.parametrize("max_degree", [None, 4])
def test_fit_with_missing_pairs_matches_enumeration(max_degree):
    graph = gg.Graph(6, SIX.edges, missing=[(0, 5), (2, 4), (1, 3)])
    fit = gg.fit(graph, "edges + triangle", seed=1, max_degree=max_degree)
    forbidden = np.where(DEGREES.max(axis=1) > (max_degree or 5), -np.inf, 0)
    assert np.isfinite(fit.log_likelihood)
    assert_matches_exact_estimate(
        fit,
        lambda x: compute_log_likelihood(x[0] * EDGES + x[1] * TRIANGLES + forbidden, MATRICES, graph),
        ["edges", "triangle"],
    )


def test_missing_pairs_are_never_taken_as_absent():
    graph = gg.Graph(6, SIX.edges, missing=[(0, 5), (2, 4)])
    with pytest.raises(gg.InputError, match=r"states of the missing pairs.*method='mle'"):
        gg.fit(graph, "edges + triangle", "mple")
    fit = gg.fit(graph, "edges + triangle", seed=1, **QUICK)
    with pytest.raises(gg.InputError, match=r"states of the missing pairs.*impute"):
        fit.predict()
    assert len(fit.predict(SIX)) == 15
    imputation = fit.model.replace(free=graph.with_edges(graph.missing)).sample_space
    assert imputation.pair_count == 2 and imputation.fixed_edges.tolist() == SIX.edges.tolist()
    table = gg.fit(graph, "edges", "mple").predict()
    assert table.loc[table["edge"].isna(), ["source", "target"]].values.tolist() == [[0, 5], [2, 4]]
    assert table["probability"].values == pytest.approx(len(SIX.edges) / 13)


def test_tapered_fit_matches_enumeration():
    fit = gg.fit(SIX, "edges + triangle", seed=1, tapered=True)
    restraint = -((TRIANGLES - 1) ** 2) / 4
    assert_matches_exact_estimate(
        fit,
        lambda x: compute_log_likelihood(x[0] * EDGES + x[1] * TRIANGLES + restraint, MATRICES, SIX),
        ["edges", "triangle"],
    )
    probabilities = softmax(fit.coef["edges"] * EDGES + fit.coef["triangle"] * TRIANGLES + restraint)
    assert gg.exact(fit.model).mean("triangle").item() == pytest.approx(probabilities @ TRIANGLES)


def test_tapering_rescues_degenerate_model():
    fit = gg.fit(nx.karate_club_graph(), "edges + triangle", seed=1, tapered=True, **QUICK)
    assert fit.coef["triangle"] > 0 and "tapered" in repr(fit)
    assert fit.residuals()["z"].abs().max() < 1


def test_score_of_held_out_graphs_matches_enumeration():
    fit = gg.fit(gg.Graph(7, SIX.edges), "edges + triangle", seed=1, **QUICK)
    held_out = [SIX, SIX.with_edges([(0, 1), (2, 3)]), gg.Graph(6, SIX.edges, missing=[(0, 5)])]
    log_weights = fit.coef["edges"] * EDGES + fit.coef["triangle"] * TRIANGLES
    expected = np.mean([compute_log_likelihood(log_weights, MATRICES, graph) for graph in held_out])
    value, mcse = fit.score(held_out, seed=1, workers=1)
    assert value == pytest.approx(expected, abs=4 * mcse)
    assert gg.fit(SIX, "edges").score(gg.Graph(3)).tolist() == pytest.approx([3 * np.log(8 / 15), 0])
