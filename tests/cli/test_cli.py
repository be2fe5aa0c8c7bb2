import shlex
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import gibbsgraph as gg
from gibbsgraph.cli.main import main
from gibbsgraph.studies.motional import DRAWN_TEMPERATURES


@pytest.fixture(autouse=True)
def temporary_working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run(command):
    return CliRunner().invoke(main, shlex.split(command), catch_exceptions=False)


def test_help_imports_nothing_heavy():
    program = "import sys, gibbsgraph.cli.main; print({'numpy', 'numba'} & set(sys.modules))"
    assert subprocess.run([sys.executable, "-c", program], capture_output=True, text=True).stdout == "set()\n"


def test_output_survives_a_narrow_encoding(monkeypatch):
    monkeypatch.setenv("PYTHONIOENCODING", "cp1252")
    assert b"Commands" in subprocess.check_output([sys.executable, "-m", "gibbsgraph", "--help"])


def test_sample_command_matches_the_function(tmp_path):
    assert run("sample --order 2 -n 30 -T 0.3 --draws 40 --seed 3").exit_code == 0
    expected = gg.sample(gg.models.motional(2, 30, 0.3), 40, seed=3)
    assert gg.load("results/run.nc").data.equals(expected.data)
    assert pd.read_csv("results/summary.csv")["mean"].tolist() == pytest.approx(
        expected.summary()["mean"].tolist()
    )
    assert {"traces.png", "graph.png", "draws.csv"} < {path.name for path in (tmp_path / "results").iterdir()}
    assert run("plot results/run.nc --graph --out last.svg").exit_code == 0
    assert (tmp_path / "last.svg").read_text().startswith("<?xml")


def test_unconverged_result_is_written_and_exits_with_3():
    result = run("sweep --order 0,2 -n 60 -T 0.5 --moves tnt --effort 0.1 --seed 1 --observe edges")
    assert (result.exit_code, ": The chains disagree" in result.output) == (3, True)
    assert pd.read_csv("results/summary.csv")["converged"].tolist() == [True, False]


def test_options_override_a_model_file(tmp_path):
    (tmp_path / "m.toml").write_text('order = 1\nn = 9\n[sweep]\ntemperature = "0.5:2:3"')
    assert run("sweep m.toml -n 5 --observe edges --seed 1").exit_code == 0
    result = gg.load("results/sweep.nc")
    assert (result.data["temperature"].values.tolist(), result.graph(temperature=1).n) == ([0.5, 1, 2], 5)


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("sample", "No model was given"),
        ("sample --order 2 -T -1", "above zero"),
        ("sample --order 2 -T 1,2", "gibbsgraph sweep"),
        ("sample --formula edges --coef nan -n 5", "must be finite"),
        ("sweep --order 2 -T 1", "Nothing to sweep"),
        ("sweep --order 2 -T 0:1:5", "first:last:count"),
    ],
)
def test_errors_are_messages(command, message):
    result = run(command)
    assert (result.exit_code, message in result.output) == (1, True)


@pytest.mark.parametrize(
    ("text", "flags"),
    [
        ("x y\nu v\n", "--no-header"),
        ("a b c\nb c d\nc a d\n", "--columns 0,1"),
    ],
)
def test_reader_advice_names_options_that_work(text, flags, tmp_path):
    (tmp_path / "g.txt").write_text(text)
    refusal = run("plot g.txt")
    assert (refusal.exit_code, flags in refusal.output) == (1, True)
    assert run(f"plot g.txt {flags}").exit_code == 0


def test_a_series_of_sizes_is_rounded():
    assert run("sweep --order 0 -n 4:8:3 --draws 10 --observe edges --seed 1").exit_code == 0
    assert gg.load("results/sweep.nc").data["n"].values.tolist() == [4, 6, 8]


def test_the_phase_study_resumes_from_its_files(tmp_path):
    first = run("reproduce phases -n 6 --seed 1")
    assert first.exit_code == 0, first.output
    table = pd.read_csv("results/transitions.csv")
    for order, temperature, se in table[["order", "temperature", "se"]].itertuples(index=False):
        exact, grid = gg.exact(gg.models.motional(order, 6, 1.0)), temperature + np.linspace(-0.02, 0.02, 81)
        counts = np.bincount(np.bitwise_count(exact.codes), exact.probabilities)
        weights = counts * np.exp(np.outer(1 / grid - 1, np.arange(16)))
        slopes = -np.gradient(weights @ np.arange(16) / weights.sum(axis=1))
        assert abs(grid[slopes.argmax()] - temperature) < 4 * se + 0.00025  # half a step of the grid
    assert run("reproduce phases -n 6").exit_code == 0
    assert pd.read_csv("results/transitions.csv").equals(table)
    assert "another seed" in run("reproduce phases -n 6 --seed 2").output


def test_the_motional_study_on_a_few_nodes(tmp_path, monkeypatch):
    monkeypatch.setattr("gibbsgraph.studies.motional.WIDE_TEMPERATURES", [0.1, 1, 10])
    monkeypatch.setattr("gibbsgraph.studies.motional.COLD_TEMPERATURES", sorted(DRAWN_TEMPERATURES))
    result = run("reproduce motional -n 14 --draws 20 --seed 1")
    assert (result.exit_code, "No point was refused" in result.output) == (0, True)
    assert all((tmp_path / "results" / f"figure{number}.png").stat().st_size for number in (2, 3, 4))
