"""A fit is right, or it is refused with the cause."""

import math

import networkx as nx
import pytest
from fitting_support import FLORENCE, QUICK

import gibbsgraph as gg
from gibbsgraph import terms as t


@pytest.mark.parametrize("method", ["mle", "mple"])
@pytest.mark.parametrize(
    ("graph", "formula", "options", "message"),
    [
        (nx.star_graph(9), "triangle", {}, "triangle is at its minimum.*no finite estimate"),
        (nx.complete_graph(6), "edges + triangle", {}, "edges is at its maximum"),
        (
            FLORENCE,
            "edges + kstar(2) + triangle + open_two_paths",
            {},
            "kstar2 − 3·triangle − open_two_paths",
        ),
        (FLORENCE, "edges + edges", {}, "collinear"),
        (
            FLORENCE,
            "triangle + kstar(2)",
            {"conserve": "degrees"},
            "degrees conserved, no move changes kstar2",
        ),
        (FLORENCE, "edges", {"max_degree": 3}, "Graph 0 breaks the degree bound"),
        (FLORENCE, 2 * t.edges(), {}, "bare term"),
        (FLORENCE, [], {}, "Give the terms"),
        ([], "edges", {}, "empty"),
        (16, "edges", {}, "targets"),
        (gg.Graph(1), "edges", {}, "minimum"),
        (FLORENCE, "edges", {"precision": 0}, "above zero"),
        (FLORENCE, "offset(edges)", {"offset_coef": 1}, "nothing to fit"),
        (FLORENCE, "edges + offset(triangle)", {}, "offset_coef="),
        (FLORENCE, "edges + offset(triangle)", {"offset_coef": -math.inf}, "infinite coefficient forbids"),
        (FLORENCE, "edges", {"offset_coef": 1}, "0 statistics in offset"),
        (FLORENCE, "edges + offset(triangle)", {"offset_coef": [1, 2]}, "one number for each"),
        (nx.cycle_graph(3), "edges + gwesp(0.5)", {}, "gwesp.decay has no estimate.*fixed=TRUE"),
        (gg.Graph(4, [(0, 1)], missing=[(2, 3)]), "triangle", {"conserve": "edges"}, "missing pairs"),
    ],
)
def test_nonexistent_estimate_or_invalid_argument_is_refused(graph, formula, options, message, method):
    with pytest.raises(gg.InputError, match=message):
        gg.fit(graph, formula, method, seed=1, **options)


def test_limit_in_combination_of_statistics_is_named():
    halves = gg.Graph(8, [(0, 1), (1, 2), (4, 5), (6, 7)], {"side": [0] * 4 + [1] * 4})
    with pytest.raises(gg.InputError, match=r"edges − nodematch\.side is at its limit"):
        gg.fit(halves, "edges + nodematch('side')")
    with pytest.raises(gg.ConvergenceError, match=r"No draw gets past the data in edges .*kstar2"):
        gg.fit(nx.cycle_graph(20), "edges + kstar(2)", seed=1)


def test_graphs_with_different_statistics_are_refused():
    with pytest.raises(gg.InputError, match="on graph 1"):
        gg.fit([nx.path_graph(4), nx.path_graph(5)], t.node_degrees())


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"targets": [5, 300]}, "No graph near the targets"),
        ({"targets": [5]}, "one number for each"),
        ({"targets": {"edges": 5, "triangles": 1}}, "unknown statistic 'triangles'"),
        ({"targets": [5, 1], "method": "mple"}, "neither match targets"),
    ],
)
def test_invalid_targets_are_refused(options, message):
    with pytest.raises(gg.InputError, match=message):
        gg.fit(16, "edges + triangle", seed=1, **options)


def test_divergent_model_is_refused_with_term_and_partial_result():
    with pytest.raises(
        gg.ConvergenceError, match=r"degenerate.*Replace triangle by gwesp.*residual"
    ) as caught:
        gg.fit(nx.les_miserables_graph(), "edges + triangle", seed=1)
    fit = caught.value.run
    assert not fit.converged and fit.se.isna().all() and len(fit.data["path"]) > 2
    assert fit.residuals().loc["triangle", "observed"] == 467


@pytest.mark.parametrize(
    ("formula", "coef", "name"),
    [
        ("edges + triangle", [-4.6, 0.8], "triangle"),
        ("edges + kstar(2) + triangle", [-4.7, 0.08, -0.5], "kstar2"),
    ],
)
def test_metastable_chains_do_not_hide_degeneracy(formula, coef, name):
    """The data come from a metastable sparse phase, while dense graphs hold all the weight."""
    model = gg.Model.from_ergm(formula, coef, 200)
    frames = gg.sample(model, 30, chains=1, burnin=20_000, thin=5_000, start="empty", seed=1).graphs
    assert max(len(graph.edges) for graph in frames) < 600
    with pytest.raises(gg.ConvergenceError, match=f"weight lies elsewhere.*Replace {name}") as caught:
        gg.fit(frames, formula, seed=1, precision=0.1)
    assert caught.value.run.residuals()["z"].abs().max() < 1


def test_dominant_phase_too_large_to_build_is_found():
    """Only cliques of more than 2,300 nodes outweigh the sparse phase."""
    graph = gg.sample(gg.Model.from_ergm("edges", [-8.0], 3000), 1, burnin=50_000, thin=1, seed=1).graph()
    with pytest.raises(gg.ConvergenceError, match=r"weight lies elsewhere.*offset"):
        gg.fit(graph, "edges", offset=-0.01 * t.triangles(), seed=1, precision=0.1)


def test_exhausted_budget_is_refused():
    with pytest.raises(gg.ConvergenceError, match="Raise effort"):
        gg.fit(FLORENCE, "edges + triangle", seed=1, effort=1e-6)


def test_logistic_errors_give_no_intervals():
    fit = gg.fit(FLORENCE, "edges + triangle", "mple", sandwich=False)
    assert "AIC" not in repr(fit)
    with pytest.raises(gg.InputError, match="method='mle'"):
        fit.interval()


def test_degeneracy_of_large_graph_is_found_within_few_steps():
    graph = nx.disjoint_union(nx.gnm_random_graph(1_400, 800, seed=1), nx.caveman_graph(40, 3))
    with pytest.raises(gg.ConvergenceError, match=r"degenerate.*Replace triangle.*tapered") as caught:
        gg.fit(graph, "edges + triangle", seed=1)
    assert len(caught.value.run.data["path"]) < 10


def test_degenerate_pseudolikelihood_estimate_has_no_errors():
    fit = gg.fit(nx.les_miserables_graph(), "edges + triangle", "mple", seed=1)
    assert fit.se.isna().all() and "fitted model is degenerate" in repr(fit)


def test_local_minimum_of_zero_is_not_taken_as_limit():
    """No move from one edge takes this signed statistic below 0, but three edges do."""

    class three_edges(gg.Derived):
        def get_dependencies(self):
            return [t.edges()]

        def compute_value(self):
            return -1.0 * (self.dependencies[0].proposed[0] == 3)

    with pytest.raises(gg.ConvergenceError, match="more distant graphs"):
        gg.fit(
            gg.Graph(5, [(0, 1)], {"x": [1, -1, 0, -2, 3]}), ["nodecov('x')", three_edges()], seed=1, **QUICK
        )


def test_estimate_that_still_drifts_is_refused():
    graph = nx.gnm_random_graph(1_000, 1_500, seed=1)
    with pytest.raises(gg.ConvergenceError, match=r"still changing.*has drifted from.*tapered fit"):
        gg.fit(graph, "edges + concurrent", seed=1, start=[-20, 0], effort=1e-3, workers=1)
