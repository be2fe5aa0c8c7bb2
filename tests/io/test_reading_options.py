"""Every command that takes a graph takes all the reading options."""

import inspect

import pytest
from click.testing import CliRunner

import gibbsgraph as gg
from gibbsgraph.cli.main import main
from gibbsgraph.io.graph_file import READING_OPTIONS


@pytest.mark.parametrize("command", ["stats", "null", "fit", "plot", "sample", "sweep", "evolve"])
def test_command_has_every_reading_option(command):
    help_text = CliRunner().invoke(main, [command, "--help"]).output
    assert {*READING_OPTIONS, "path"} == set(inspect.signature(gg.read_graph).parameters)
    assert [name for name in READING_OPTIONS if f"--{name}" not in help_text] == []


@pytest.mark.parametrize("graph_option", [[], ["--graph", "ties.csv"]])
def test_options_apply_to_the_graph_and_the_start(tmp_path, monkeypatch, graph_option):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "ties.csv").write_text("who,whom,r\nAda,Émile,0.9\nÉmile,Cy,-0.2\n", "cp1252")
    (tmp_path / "people.csv").write_text("id,team\nCy,y\nDi,y\nAda,x\nÉmile,x\n", "cp1252")
    arguments = "evolve --formula nodematch('team') --coef 1 --time 1e-9 --seed 1 --start ties.csv"
    reading = "--nodes people.csv --columns who,whom,r --threshold 0.5 --encoding cp1252"
    result = CliRunner().invoke(main, [*arguments.split(), *reading.split(), *graph_option])
    assert result.exit_code == 0, result.output
    (path,) = (tmp_path / "results").glob("*.nc")
    start = gg.load(path).start(0)
    assert (start.labels, start.edges.tolist()) == (("Cy", "Di", "Ada", "Émile"), [[2, 3]])
