import _thread
import math
import threading
from itertools import combinations

import networkx as nx
import numpy as np
import pytest
import xarray as xr

import gibbsgraph as gg
from gibbsgraph import terms as t

WARM = gg.models.motional(2, 40, 0.3)


def assert_near(run, name, expected, tolerance=0.0):
    row = run.summary().loc[name]
    assert abs(row["mean"] - expected) <= 4 * row["mcse"] + tolerance


@pytest.mark.parametrize(
    ("order", "temperature", "edges"),
    [(2, 0.1, 2979), (2, 0.12, 2978), (2, 0.135, 776), (2, 0.14, 745), (3, 0.1, 2979), (3, 0.125, 2968)],
)
def test_cold_values(order, temperature, edges):
    """The values come from another implementation's long chains, which give them to about one edge."""
    assert_near(gg.sample(gg.models.motional(order, 500, temperature), seed=1), "edges", edges, tolerance=1)


def test_a_large_sparse_model_reaches_equilibrium():
    n = 20_000
    run = gg.sample(gg.Model.from_ergm("edges", [-math.log(n)], n), seed=1, observe="edges")
    assert_near(run, "edges", n * (n - 1) / 2 / (n + 1))


def test_a_frozen_empty_graph_is_not_taken_for_equilibrium():
    model = gg.Model.from_ergm("edges + triangle", [-750, 750], 20)
    assert (gg.sample(model, seed=1).data["edges"] == 190).all()
    assert not gg.sample(model, seed=1, burnin=10_000, thin=100).converged
    assert (gg.sample(model, seed=1, start="empty").data["edges"] == 190).all()
    with pytest.raises(gg.ConvergenceError, match="left the one start"):
        gg.sample(model, seed=1, start="empty", moves="tnt")


def test_chains_that_disagree_are_refused_with_their_draws():
    model = gg.models.motional(2, 60, 0.08)
    with pytest.raises(gg.ConvergenceError, match=r"disagree on .* means are") as refusal:
        gg.sample(model, draws=50, seed=1, moves="tnt", effort=0.02)
    assert not refusal.value.run.converged
    assert refusal.value.run.data.sizes == {"chain": 2, "draw": 50}


def test_one_chain_is_still_checked_against_another():
    with pytest.raises(gg.ConvergenceError):
        gg.sample(gg.models.motional(2, 60, 0.08), chains=1, seed=1, moves="tnt", effort=0.02)
    assert gg.sample(WARM, draws=7, chains=1, seed=1).data.sizes == {"chain": 1, "draw": 7}


def test_given_steps_are_made_exactly():
    """As no removal is accepted, each step of this chain adds at most one edge, and nearly always one."""
    model = gg.Model.from_ergm("edges", [100.0], 2000)
    run = gg.sample(model, 4, 1, seed=1, burnin=10, thin=3, moves="surge", start="empty", observe="edges")
    assert run.data["edges"].values.tolist() == [[13, 16, 19, 22]]
    assert not run.converged
    tuned = gg.sample(WARM, 200, seed=1, burnin=123_457, thin=1000)
    assert (tuned.data.attrs["burnin"], tuned.data.attrs["thin"], tuned.converged) == (123_457, 1000, True)


def test_a_seed_fixes_the_result_for_any_number_of_workers():
    first, second, other = (gg.sample(WARM, 50, 3, seed, workers=w) for seed, w in [(5, 1), (5, 3), (6, 3)])
    xr.testing.assert_identical(first.data, second.data)
    assert not first.data.equals(other.data)
    unseeded = gg.sample(WARM, 50, burnin=100, thin=10)  # given steps, so that no seed causes a refusal
    repeated = gg.sample(WARM, 50, burnin=100, thin=10, seed=int(unseeded.data.attrs["seed"]))
    xr.testing.assert_identical(unseeded.data, repeated.data)


@pytest.mark.parametrize("draws", [3, 501])
def test_each_draw_has_its_graph(draws):
    run = gg.sample(WARM, draws, seed=1)
    for chain, draw in (0, 0), (1, 1), (1, -1):
        statistics = gg.statistics(run.graph(chain, draw))
        np.testing.assert_allclose([run.data[name][chain, draw] for name in statistics.index], statistics)


def test_a_graph_that_was_not_kept_says_how_to_keep_it():
    run = gg.sample(WARM, 10, seed=1, keep=2)
    assert len(run.graph(1, 4).edges) == run.data["edges"][1, 4]
    with pytest.raises(gg.InputError, match="keep=10"):
        run.graph(0, 0)


def test_per_node_bounds_hold():
    bounds = np.arange(30) % 5
    run = gg.sample(gg.Model(-8.0 * t.edges(), 30, reference="krivitsky", max_degree=bounds), 20, seed=1)
    assert all((graph.degrees <= bounds).all() for graph in run.graphs)
    assert max(graph.degrees.max() for graph in run.graphs) == 4


@pytest.mark.parametrize("moves", [None, "tnt"])
def test_one_and_two_nodes(moves):
    assert gg.sample(gg.models.motional(3, 1), seed=1, moves=moves).summary()["mean"]["components"] == 1
    for theta in 0.0, 0.7:
        run = gg.sample(gg.Model.from_ergm("edges", [theta], 2), seed=1, moves=moves)
        assert_near(run, "edges", 1 / (1 + math.exp(-theta)))


def test_distributions_add_up():
    data = gg.sample(WARM, 20, seed=1, observe=["degree_distribution", "component_size_distribution"]).data
    assert (data["degree_distribution"].sum("degree") == 40).all()
    assert ((data["component_size_distribution"] * data["component_size"]).sum("component_size") == 40).all()


def test_standard_errors_cover_the_exact_value():
    model = gg.models.motional(2, 6, 0.3, max_degree=3)
    expected = gg.exact(model).mean(["edges", "transitivity"])
    summaries = [gg.sample(model, seed=seed, observe=list(expected.index)).summary() for seed in range(50)]
    scores = np.array([(summary["mean"] - expected) / summary["mcse"] for summary in summaries])
    assert np.abs(scores.mean(axis=0)).max() < 4 / math.sqrt(50)
    assert np.abs(scores.std(axis=0) - 1).max() < 4 / math.sqrt(2 * 50)


def test_ctrl_c_ends_a_run_that_would_never_end():
    gg.sample(WARM, 4, burnin=1, thin=1)
    before = set(threading.enumerate())
    with pytest.raises(KeyboardInterrupt):
        threading.Timer(0.3, _thread.interrupt_main).start()
        gg.sample(WARM, 1, burnin=0, thin=10**15)
    for thread in set(threading.enumerate()) - before:
        thread.join(60)
        assert not thread.is_alive()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"draws": 0}, "draws must be a whole number"),
        ({"thin": 2.5}, "thin must be a whole number"),
        ({"seed": -1}, "seed must be"),
        ({"moves": "tnnt"}, "Did you mean 'tnt'"),
        ({"moves": "swap"}, "cannot reach every graph"),
        ({"observe": "transitivty"}, "Did you mean 'transitivity'"),
        ({"start": "full"}, "Unknown start"),
        ({"start": gg.Graph(39)}, "39 nodes"),
        ({"start": nx.star_graph(39)}, "breaks the degree bound: node 0 has 39"),
        ({"start": [gg.Graph(40, combinations(range(4), 2))] * 3}, "3 graphs for 2 chains"),
        ({"draws": 10**9}, "the limit is"),
    ],
)
def test_bad_arguments(arguments, message):
    with pytest.raises(gg.InputError, match=message):
        gg.sample(WARM, **arguments)
