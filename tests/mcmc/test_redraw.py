"""Models of independent edges, which `sample` draws outright."""

import json
import math

import numpy as np
import pytest
from scipy import stats
from support import graph_code

import gibbsgraph as gg
from gibbsgraph import terms as t
from gibbsgraph.mcmc.moves.redraw import find_block_model

NODES = gg.Graph(4, attributes={"kind": list("abab"), "x": [0.0, 1.0, 0.0, -1.5]})


@pytest.mark.parametrize(
    "hamiltonian",
    [
        0.4 * t.edges(),
        t.edges() - 1.5 * t.nodematch("kind"),
        0.7 * t.nodecov("x") + t.absdiff("x") - t.edges(),
    ],
    ids=["one class", "two classes", "classes of one node"],
)
def test_outright_draws_match_enumeration(hamiltonian):
    model, draws = gg.Model(hamiltonian, NODES), 20_000
    run = gg.sample(model, draws, 1, seed=1, observe=graph_code(), keep=1)
    assert json.loads(run.data.attrs["moves"]) == {"redraw": 1.0}
    exact = gg.exact(model)
    (codes,) = (variable.values.ravel() for variable in run.data.data_vars.values())
    observed = np.bincount(np.searchsorted(exact.codes, codes), minlength=len(exact.codes))
    expected = draws * exact.probabilities
    cell = np.unique(np.where(expected < 10, -1, np.arange(len(expected))), return_inverse=True)[1]
    assert stats.chisquare(np.bincount(cell, observed), np.bincount(cell, expected)).pvalue > 1e-4


def test_large_draws_have_the_exact_mean_and_keep_their_graphs():
    n = 20_000
    run = gg.sample(gg.Model.from_ergm("edges", [-math.log(n)], n), 20, seed=1, observe="edges")
    expected = math.comb(n, 2) / (n + 1)
    assert run.data["edges"].mean() == pytest.approx(expected, abs=4 * math.sqrt(expected / 40))
    assert run.converged and run.data.attrs["burnin"] == 0
    assert [len(graph.edges) for graph in run.graphs] == run.data["edges"].values.ravel().tolist()


@pytest.mark.parametrize(("coefficient", "edge_count"), [(-800, 0), (800, 6)])
def test_certain_graphs_are_drawn(coefficient, edge_count):
    run = gg.sample(gg.Model.from_ergm("edges", [coefficient], 4), 5, seed=1)
    assert (run.data["edges"] == edge_count).all()


@pytest.mark.parametrize(
    "model",
    [
        gg.Model(t.edges() + t.triangles(), 5),
        gg.Model(t.edges(), 5, max_degree=3),
        gg.Model(t.edges(), gg.Graph(5, [(0, 1)]), conserve="edges"),
        gg.Model(t.edges(), 5, fixed=[(0, 1)]),
    ],
    ids=["triangles", "max_degree", "conserved", "fixed edge"],
)
def test_dependent_edges_are_not_a_block_model(model):
    assert find_block_model(model) is None


def test_given_steps_run_a_chain():
    run = gg.sample(gg.Model(t.edges(), 5), 10, seed=1, burnin=100, thin=10)
    assert "surge" in json.loads(run.data.attrs["moves"])
