"""Every kind of result prints, shows itself in a notebook, and has a figure with labelled axes."""

from pathlib import Path
from xml.etree import ElementTree

import pandas as pd
import pytest
from click.testing import CliRunner

import gibbsgraph as gg
from gibbsgraph.cli.main import main
from gibbsgraph.display import Table, format_for_terminal
from gibbsgraph.io.netcdf import FORMAT_VERSION

STORED = Path(__file__).parent / "jobs" / "stored" / str(FORMAT_VERSION)
each_result = pytest.mark.parametrize("path", sorted(STORED.glob("*.nc")), ids=lambda path: path.stem)


def parse_html(displayable):
    return ElementTree.fromstring(f"<div>{displayable._repr_html_()}</div>")


@each_result
def test_text_and_html_agree(path):
    result = gg.load(path)
    page, text = parse_html(result), repr(result)
    assert page.find("p").text == text.splitlines()[0]
    cells = [cell.text for cell in page.iter("td") if cell.text]
    assert cells and set(cells) <= set(text.split())


def test_html_is_escaped():
    model = gg.Model(gg.terms.nodematch("<i>"), gg.Graph(2, attributes={"<i>": [1, 2]}), note="a < b")
    page = parse_html(model)
    assert page.findall("p")[-1].text == "a < b"
    assert "nodematch.<i>" in [cell.text for cell in page.iter("th")]


@each_result
def test_axes_are_labelled(path):
    panels = gg.plot(gg.load(path)).axes
    assert panels and all(panel.get_xlabel() and panel.get_ylabel() for panel in panels)


@pytest.mark.parametrize(
    ("name", "flags", "message"),
    [("Fit", ["--graph"], "no last graph"), ("Search", ["--observe", "nothing"], "Unknown observable")],
)
def test_plot_refuses_what_a_result_lacks(name, flags, message, tmp_path):
    arguments = ["plot", str(STORED / f"{name}.nc"), "--out", str(tmp_path / "a.png"), *flags]
    result = CliRunner().invoke(main, arguments, catch_exceptions=False)
    assert (result.exit_code, message in result.output) == (1, True)


@each_result
def test_compact_text_fits_the_terminal(path):
    assert max(map(len, format_for_terminal(gg.load(path), 60).splitlines())) <= 60


def test_compact_table_omits_only_trailing_floats_and_names_them():
    frame = pd.DataFrame({f"observable_{k}": [0.5] for k in range(5)} | {"converged": [False]})
    header, _, *note = format_for_terminal(Table(frame), 45).splitlines()
    assert header.split() == ["observable_0", "observable_1", "converged"]
    assert " ".join(note).endswith(": observable_2, observable_3, observable_4.")
    assert format_for_terminal(Table(frame), 110) == str(Table(frame))
