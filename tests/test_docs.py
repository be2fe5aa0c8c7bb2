"""Every example in the manual and in a docstring runs."""

import doctest
import importlib
import pkgutil
import re
import shlex
import sys
from pathlib import Path
from types import ModuleType

import pytest
from click.testing import CliRunner

import gibbsgraph
from gibbsgraph.cli.main import main

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^```(\w+)(?: title=\"(.+?)\")?\n(.*?)^```", re.MULTILINE | re.DOTALL)
MODULES = [module.name for module in pkgutil.walk_packages(gibbsgraph.__path__, "gibbsgraph.")]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples_on_a_page(page, tmp_path, monkeypatch):
    """Blocks run in order, in one directory. One with a title is a file, and a `console` one is commands."""
    monkeypatch.chdir(tmp_path)
    script = ModuleType("example")
    monkeypatch.setitem(sys.modules, script.__name__, script)
    for language, title, text in BLOCK.findall(page.read_text("utf-8")):
        if title:
            Path(title).write_text(text, "utf-8")
        elif language == "python":
            exec(compile(text, page.name, "exec"), vars(script))
        elif language == "console":
            for command in re.findall(r"^\$ gibbsgraph (.*)", text.replace("\\\n", ""), re.MULTILINE):
                result = CliRunner().invoke(main, shlex.split(command, comments=True), catch_exceptions=False)
                assert result.exit_code == 0, result.output


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_link_targets_exist(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text("utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_docstring_examples():
    results = [doctest.testmod(importlib.import_module(name)) for name in MODULES]
    assert sum(result.failed for result in results) == 0
    assert sum(result.attempted for result in results) > 5
