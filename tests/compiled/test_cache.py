"""The cache of machine code."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import gibbsgraph
from gibbsgraph.compiled import cache
from gibbsgraph.compiled.jit import Kernel
from gibbsgraph.compiled.random import Random

PROGRAM = """
import gibbsgraph as gg
from gibbsgraph.compiled import cache
from gibbsgraph.compiled.random import Random, derive_seed
misses, load = [], cache.DiskCache.load
cache.DiskCache.load = lambda self, key: load(self, key) or misses.append(key)
print({expression}, bool(misses))
"""
DRAW = "Random(derive_seed(1)).draw_uniform()"


def evaluate_in_subprocess(expression, **environment):
    """Return the value of `expression`, and whether anything was compiled, as text."""
    command = [sys.executable, "-c", PROGRAM.format(expression=expression)]
    process = subprocess.run(command, env=os.environ | environment, capture_output=True, text=True)
    assert process.returncode == 0, process.stderr
    return process.stdout.split()


def draw_with_new_kernel():
    method = Kernel(Random.draw_uniform.function)
    method.owner = Random
    return method(Random(np.random.SeedSequence(1)))


@pytest.fixture
def entry(tmp_path, monkeypatch):
    """The only file of a new cache."""
    expected = draw_with_new_kernel()
    monkeypatch.setenv("GIBBSGRAPH_CACHE", str(tmp_path))
    assert draw_with_new_kernel() == expected
    (path,) = tmp_path.iterdir()
    return path


def test_second_process_compiles_nothing_for_another_model():
    def get_expression(n, temperature):
        model = f"gg.models.motional(2, {n}, {temperature})"
        return f"gg.sample({model}, 7, burnin=100, thin=10, seed=1, observe='edges').data.sizes['draw']"

    evaluate_in_subprocess(get_expression(40, 0.5))
    assert evaluate_in_subprocess(get_expression(300, 2.0)) == ["7", "False"]


def test_edit_to_a_called_function_invalidates_its_callers(tmp_path):
    package = shutil.copytree(Path(gibbsgraph.__file__).parent, tmp_path / "gibbsgraph")
    header = "from gibbsgraph.compiled.jit import kernel\n{}\n@kernel\ndef get_{}() -> int:\n    return {}\n"
    (package / "caller.py").write_text(header.format("from gibbsgraph.callee import get_a", "b", "get_a()"))
    environment = {"PYTHONPATH": str(tmp_path), "GIBBSGRAPH_CACHE": str(tmp_path / "cache")}
    for value, is_compiled in ("1", "True"), ("1", "False"), ("77", "True"):
        (package / "callee.py").write_text(header.format("", "a", value))
        expression = "__import__('gibbsgraph.caller').caller.get_b()"
        assert evaluate_in_subprocess(expression, **environment) == [value, is_compiled]


def test_unwritable_cache_is_not_an_error(tmp_path, monkeypatch):
    expected = draw_with_new_kernel()
    (tmp_path / "file").touch()
    monkeypatch.setenv("GIBBSGRAPH_CACHE", str(tmp_path / "file" / "cache"))
    assert draw_with_new_kernel() == expected


def test_damaged_entries_are_replaced(tmp_path):
    expected, _ = evaluate_in_subprocess(DRAW, GIBBSGRAPH_CACHE=str(tmp_path))
    for path in tmp_path.iterdir():
        content = path.read_bytes()
        path.write_bytes(content[:200] + bytes(512) + content[712:])  # within the machine code
    assert evaluate_in_subprocess(DRAW, GIBBSGRAPH_CACHE=str(tmp_path)) == [expected, "True"]
    assert evaluate_in_subprocess(DRAW, GIBBSGRAPH_CACHE=str(tmp_path)) == [expected, "False"]


def test_eviction_deletes_only_unused_entries(entry):
    unused, foreign = (entry.with_name(f"{name}-{'0' * 32}") for name in ("unused", "notes"))
    shutil.copy(entry, unused)
    foreign.write_text("A user's file with a name like an entry's.")
    for path in entry, unused, foreign:
        os.utime(path, (0, 0))
    draw_with_new_kernel()
    cache.evict_entries(entry.parent)
    assert set(entry.parent.iterdir()) == {entry, foreign}


def test_eviction_bounds_the_total_size(entry, monkeypatch):
    copies = [shutil.copy(entry, entry.with_name(f"copy-{age:032}")) for age in range(3)]
    for age, path in enumerate(copies, 1):
        os.utime(path, (0, entry.stat().st_mtime - age))
    monkeypatch.setattr(cache, "MAX_CACHE_BYTES", 2 * entry.stat().st_size)
    cache.evict_entries(entry.parent)
    assert set(entry.parent.iterdir()) == {entry, copies[0]}


def test_saving_an_entry_evicts(entry, monkeypatch):
    directory = entry.parent / "other"
    directory.mkdir()
    unused = shutil.copy(entry, directory / f"unused-{'0' * 32}")
    os.utime(unused, (0, 0))
    monkeypatch.setenv("GIBBSGRAPH_CACHE", str(directory))
    draw_with_new_kernel()
    assert [path.name for path in directory.iterdir()] == [entry.name]
