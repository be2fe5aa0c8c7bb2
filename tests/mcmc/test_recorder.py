"""Each way of recording a draw gives the statistics of its graph."""

import numpy as np
import pytest

import gibbsgraph as gg
from gibbsgraph import terms as t
from gibbsgraph.mcmc.chain import Chain

NAMES = ["edges", "monomers", "two_stars_per_vertex", "triangles_per_vertex", "transitivity"]
MARKOV_FORMULA = "kstar(2:3) + triangle + degree(0:2) + gwdegree(0.5, fixed=TRUE)"
OTHER_TERMS = ["gwesp(0.5, fixed=TRUE)", "transitivity", t.node_triangles(), t.target(t.triangles(), 3)]
SPARSE = gg.models.motional(2, 40, 0.2)
DENSE = gg.Model.from_ergm("edges", [0.8], 40)
BERNOULLI = gg.Model.from_ergm("edges", [-2.0], 40)


@pytest.fixture
def tracking_flags(monkeypatch):
    """Whether the chain tracked the terms, for each segment that keeps all of its graphs."""
    flags, run_segment = [], Chain.run_segment

    def record_flag(chain, run_remaining, structs, name, *arguments):
        if isinstance(name, tuple) and name[-1] == "all":
            flags.append(chain.state.is_tracking)
        run_segment(chain, run_remaining, structs, name, *arguments)

    monkeypatch.setattr(Chain, "run_segment", record_flag)
    return flags


@pytest.mark.parametrize(
    ("model", "observe", "thin", "is_tracked"),
    [
        (SPARSE, NAMES, 200, False),
        (SPARSE, MARKOV_FORMULA, 200, False),
        (SPARSE, OTHER_TERMS, 200, False),
        (SPARSE, OTHER_TERMS, 9, True),
        (SPARSE, None, 9, False),
        (DENSE, MARKOV_FORMULA, 2000, False),
        (DENSE, NAMES, 30, True),
    ],
)
def test_recorded_values_match_a_recount(model, observe, thin, is_tracked, tracking_flags):
    run = gg.sample(model, 40, 1, seed=1, observe=observe, burnin=30_000, thin=thin)
    assert tracking_flags == [is_tracked]
    assert_matches_recount(run, observe)


@pytest.mark.parametrize("model", [SPARSE, BERNOULLI])
def test_tracking_follows_proposals_of_several_toggles(model, tracking_flags):
    moves = {"surge": 1, "hop": 2, "swap": 2}
    run = gg.sample(model, 40, 1, seed=1, observe=OTHER_TERMS, burnin=3000, thin=9, moves=moves)
    assert tracking_flags == [True]
    assert_matches_recount(run, OTHER_TERMS)


def assert_matches_recount(run, observe):
    recorded = np.column_stack([variable.values[0] for variable in run.data.data_vars.values()])
    expected = [gg.statistics(run.graph(draw=draw), observe) for draw in range(40)]
    np.testing.assert_allclose(recorded, expected, rtol=1e-12, atol=1e-12)
    assert len(np.unique(recorded, axis=0)) > 3


def test_kept_graphs_do_not_change_the_draws():
    runs = [gg.sample(SPARSE, 200, seed=1, observe=NAMES, burnin=30_000, thin=50, keep=k) for k in (1, 200)]
    assert runs[0].data.equals(runs[1].data)
