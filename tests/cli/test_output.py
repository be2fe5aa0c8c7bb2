"""A command replaces only the files that a command wrote."""

import shlex
import shutil
from pathlib import Path

import pandas as pd
import pytest
from click.testing import CliRunner

from gibbsgraph.cli.main import main

EDGE_LIST = "from,to\na,b\nb,c\nc,a\nc,d\nd,e\ne,f\nf,d\n"
NULL = "null --degrees 2,2,2,2,2,2,2,2 --seed 1 --workers 1 --out . --draws"


@pytest.fixture(autouse=True)
def temporary_working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run(command):
    result = CliRunner().invoke(main, shlex.split(command), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.output


def test_user_file_with_the_name_of_an_output_is_kept():
    Path("draws.csv").write_text(EDGE_LIST)
    for draws in 3, 4:
        assert "The output is draws-2.csv" in run(f"{NULL} {draws}")
        assert (Path("draws.csv").read_text(), len(pd.read_csv("draws-2.csv"))) == (EDGE_LIST, draws)
    assert not Path("draws-3.csv").exists()


def test_edited_output_is_neither_replaced_nor_deleted():
    run(f"{NULL} 4")
    edited_paths = [Path(name) for name in ("summary.csv", "graphs/null_3.csv", "graphs/null_77.csv")]
    for path in edited_paths:
        path.write_text(EDGE_LIST)
    run(f"{NULL} 2")
    assert [path.read_text() for path in edited_paths] == [EDGE_LIST] * 3
    assert len(pd.read_csv("draws.csv")) == 2
    assert not Path("graphs/null_2.csv").exists()


def test_link_is_not_written_through():
    Path("draws.csv").symlink_to("missing.csv")
    run(f"{NULL} 2")
    assert not Path("missing.csv").exists()


def test_plot_replaces_only_its_own_figure():
    Path("g.csv").write_text(EDGE_LIST)
    Path("photo.svg").write_text("A user's picture.")
    for _ in range(2):
        assert "Wrote photo-2.svg" in run("plot g.csv --out photo.svg")
    assert Path("photo.svg").read_text() == "A user's picture."


def test_outputs_without_a_manifest_are_kept_as_backups():
    stored = Path(__file__).parents[1] / "jobs" / "stored" / "1"
    shutil.copytree(stored / "Sweep.nc.parts", "sweep.nc.parts")
    Path("summary.csv").write_text("An earlier summary.")
    options = "--draws 5 --burnin 100 --thin 10 --observe edges --observe degree_distribution --out ."
    CliRunner().invoke(main, shlex.split(f"sweep --order 2 -n 8 -T 0.5,1 {options}"), catch_exceptions=False)
    assert Path("previous/summary.csv").read_text() == "An earlier summary."
    assert "mean" in pd.read_csv("summary.csv")
