"""Nucleation rates against the mean first-passage times of the master equation."""

import math

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import gibbsgraph as gg
from gibbsgraph import terms as t
from gibbsgraph.cli.main import main
from gibbsgraph.kinetics import nucleation

MODEL = gg.Model(2.8 * t.edges() - 0.5 * t.triangles(), 5)
OPTIONS = {"observe": ["edges", "triangle"], "seed": 1, "workers": 1}


def compute_exact_log_rate(model, edge_count):
    """Solve for the mean time from the empty graph to `edge_count` edges, under lergm."""
    exact = gg.exact(model)
    is_toggle = np.bitwise_count(exact.codes[:, None] ^ exact.codes) == 1
    matrix = is_toggle / (1 + np.exp(exact.log_weights[:, None] - exact.log_weights))
    generator, is_transient = matrix - np.diag(matrix.sum(axis=1)), np.bitwise_count(exact.codes) < edge_count
    times = np.linalg.solve(generator[np.ix_(is_transient, is_transient)], -np.ones(is_transient.sum()))
    return -math.log(times[0])


@pytest.fixture(scope="module")
def result():
    return gg.estimate_nucleation_rate(MODEL, "edges >= 10", rate=3, coordinate="edges", **OPTIONS)


def test_forward_flux_matches_master_equation(result):
    assert result.data.attrs["method"] == "forward flux"
    assert abs(result.log_rate - compute_exact_log_rate(MODEL, 10) - math.log(3)) < 4 * result.se <= 1.2


def test_rate_is_unbiased_along_another_coordinate():
    estimate = gg.estimate_nucleation_rate(MODEL, "edges >= 8", coordinate="kstar(2)", **OPTIONS)
    assert estimate.data.attrs["coordinate"] == "kstar(2)"
    assert abs(estimate.log_rate - compute_exact_log_rate(MODEL, 8)) < 4 * estimate.se


def test_falling_condition_matches_that_of_the_complement():
    model, complete_graph = gg.Model(-2 * t.edges(), 5), gg.Graph(5, np.transpose(np.triu_indices(5, 1)))
    estimate = gg.estimate_nucleation_rate(model, "edges < 2", start=complete_graph, **OPTIONS)
    assert abs(estimate.log_rate - compute_exact_log_rate(gg.Model(2 * t.edges(), 5), 9)) < 4 * estimate.se


def test_frequent_transition_is_measured_directly():
    first, second = (
        gg.estimate_nucleation_rate(MODEL, "edges >= 3", seed=1, workers=count) for count in (1, 2)
    )
    assert first.data.attrs["method"] == "direct"
    assert first.data.identical(second.data)
    assert abs(first.log_rate - compute_exact_log_rate(MODEL, 3)) < 4 * first.se <= 1.2


def test_pathways_lead_from_the_first_interface_to_the_condition(result, tmp_path):
    result.save(tmp_path / "rate.nc")
    loaded = gg.load(tmp_path / "rate.nc")
    assert repr(loaded) == repr(result)
    pathways = loaded.pathways
    assert (pathways.data["edges"][:, 0] == math.ceil(loaded.data["interface"].values[0])).all()
    assert (pathways.final["edges"] == 10).all()
    passages = gg.first_passage(pathways, "edges >= 10")
    pd.testing.assert_frame_equal(passages[["time", "events"]], pathways.final[["time", "events"]])
    assert gg.first_passage(pathways, "edges < 1")["censored"].all()
    assert len(gg.plot(loaded, "triangle").axes) == 2


def test_unreached_precision_raises_with_the_estimate():
    effort = 2e5 / nucleation.EVENT_BUDGET
    with pytest.raises(gg.ConvergenceError, match=r"above precision=0\.001") as error:
        gg.estimate_nucleation_rate(MODEL, "edges >= 4", precision=0.001, effort=effort, **OPTIONS)
    assert not error.value.run.converged


def test_unreachable_condition_raises():
    with pytest.raises(gg.ConvergenceError, match="No pilot run reached"):
        gg.estimate_nucleation_rate(MODEL.replace(max_degree=1), "edges >= 3", effort=1e-4, **OPTIONS)


@pytest.mark.parametrize(
    ("until", "coordinate", "message"),
    [
        ("edges == 3", None, "direction"),
        ("edges < 3", None, "already meets"),
        ("edges > 3", "degree_distribution", "coordinate must give one number"),
    ],
)
def test_invalid_arguments_raise(until, coordinate, message):
    with pytest.raises(gg.InputError, match=message):
        gg.estimate_nucleation_rate(MODEL, until, coordinate=coordinate)


def test_nucleate_command(tmp_path):
    flags = ["--formula", "edges", "--coef", "-2", "-n", "5", "--until", "edges >= 3", "--seed", "1"]
    outcome = CliRunner().invoke(main, ["nucleate", *flags, "--observe", "edges", "--out", str(tmp_path)])
    assert outcome.exit_code == 0, outcome.output
    expected = gg.estimate_nucleation_rate(gg.Model(2 * t.edges(), 5), "edges >= 3", **OPTIONS)
    assert gg.load(tmp_path / "nucleation.nc").log_rate == expected.log_rate
    assert {path.name for path in tmp_path.glob("[!.]*")} == {"nucleation.nc", "stages.csv", "nucleation.png"}
