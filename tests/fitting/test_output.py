"""What a fit reports: tables, predictions, checks, files and the command."""

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from fitting_support import FLORENCE, QUICK, SIX
from scipy import stats
from scipy.special import expit

import gibbsgraph as gg
from gibbsgraph.cli.main import main


@pytest.fixture(autouse=True)
def use_temporary_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run_command(*arguments):
    return CliRunner().invoke(main, ["fit", "--seed", "1", *arguments], catch_exceptions=False)


@pytest.mark.parametrize("method", ["mle", "mple"])
def test_saved_fit_loads_unchanged(method):
    fit = gg.fit(FLORENCE, "edges + triangle", method, seed=1, temperature=300, units="kJ/mol")
    fit.save("fit.nc")
    loaded = gg.load("fit.nc")
    assert repr(loaded) == repr(fit) and "energy (kJ/mol)" in repr(fit)
    assert loaded.model.coef.values == pytest.approx(fit.coef.values)
    assert gg.plot(loaded).axes


def test_command_matches_function():
    gg.write_graph(FLORENCE, "florence.graphml")
    result = run_command("florence.graphml", "--formula", "edges + triangle")
    assert result.exit_code == 0 and "AIC" in result.output
    expected = gg.fit(FLORENCE, "edges + triangle", seed=1)
    assert pd.read_csv("results/coefficients.csv")["coef"].values == pytest.approx(expected.coef.values)


def test_command_saves_refused_fit():
    gg.write_graph(nx.karate_club_graph(), "club.graphml")
    result = run_command("club.graphml", "--formula", "edges + triangle")
    assert result.exit_code == 3 and "Replace triangle" in result.output
    assert not gg.load("results/fit.nc").converged
    assert "converged fit" in CliRunner().invoke(main, ["sample", "results/fit.nc", "--out", "drawn"]).output


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "Give either"),
        (["-n", "9"], "targets"),
        (["-n", "9", "--targets", "x"], "needs a number"),
        (["-n", "0", "--targets", "1"], "whole number"),
    ],
)
def test_command_names_missing_argument(arguments, message):
    result = run_command("--formula", "edges", *arguments)
    assert result.exit_code == 1 and message in result.output


def test_command_takes_infinite_offset_coefficient():
    gg.write_graph(nx.cycle_graph(8), "ring.graphml")
    result = run_command("ring.graphml", "--formula", "edges + offset(triangle)", "--offset-coef", "-Inf")
    assert result.exit_code == 0 and gg.load("results/fit.nc").model.coef["triangle"] == -np.inf


def test_z_and_p_are_wald_tests():
    fit = gg.fit(FLORENCE, "edges + nodecov('wealth')")
    assert fit.z.values == pytest.approx([-4.841, 2.256], abs=1e-3)  # as in ergm's vignette
    assert fit.p.values == pytest.approx(2 * stats.norm.sf(abs(fit.z)))
    assert "0.024" in repr(fit)


def test_predictions_are_conditional_probabilities():
    fit = gg.fit(SIX, "edges + triangle", seed=1, max_degree=3, **QUICK)
    table, (per_edge, per_triangle) = fit.predict().set_index(["source", "target"]), fit.coef
    assert len(table) == 15 and table["edge"].sum() == 7
    expected = {
        (0, 1): expit(per_edge + per_triangle),
        (3, 4): expit(per_edge),
        (2, 4): 0,
    }  # node 2 is saturated
    assert table["probability"][list(expected)].values == pytest.approx(list(expected.values()))
    other = fit.predict(SIX.with_edges([(0, 3), (3, 4)]), pairs=[(4, 0)])
    assert other["probability"].item() == pytest.approx(expit(per_edge + per_triangle))


def test_check_finds_unmodelled_clustering():
    table = gg.fit(nx.caveman_graph(6, 4), "edges").check(seed=1, workers=1)
    assert table.loc["edges", "p"] > 0.5 and table.loc["shared_partner_distribution[2]", "p"] < 0.01
    with pytest.raises(gg.InputError, match="Pass the graphs"):
        gg.fit([SIX, SIX], "edges").check()


def test_diagnostics_cover_estimated_statistics():
    fit = gg.fit(nx.path_graph(12), "edges + triangle", seed=1, **QUICK)
    table = fit.diagnostics()
    assert list(table.index) == ["edges"] and table["ess"].item() >= 100 and table["rhat"].item() <= 1.05
    assert [panel.get_ylabel() for panel in gg.plot(fit).axes] == ["edges", "density", "autocorrelation"]


def test_comparison_table_aligns_parameters():
    small, large = gg.fit(FLORENCE, "edges"), gg.fit(FLORENCE, "nodecov('wealth') + edges")
    table = gg.compare_fits({"small": small, "large": large})
    assert table.loc["edges"].tolist() == [
        small.coef["edges"],
        small.se["edges"],
        large.coef["edges"],
        large.se["edges"],
    ]
    assert np.isnan(table.loc["nodecov.wealth", ("small", "estimate")])
    assert table.loc["aic", ("large", "estimate")] == large.aic
    with pytest.raises(gg.InputError, match="differ in their data"):
        gg.compare_fits([small, gg.fit(SIX, "edges")])
