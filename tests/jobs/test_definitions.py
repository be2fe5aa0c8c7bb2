"""Stored work detects a change to a user's class, and nothing else."""

import importlib.util
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest
from long_jobs import RejectingExecutor, assert_same, evolve, null_model, sample, sweep

import gibbsgraph as gg
from gibbsgraph.io import definitions

SOURCE = '''
import numpy as np
import gibbsgraph as gg

OFFSET = 0.0
CACHE = {}

class site_energy(gg.Term):
    SCALE = 1.0
    EMPTY_VALUE = 0.0
    path: str
    values: gg.Floats = gg.prepared()
    workspace: gg.Floats = gg.prepared()

    def prepare(self, graph):
        CACHE[len(CACHE)] = self.path
        self.values = self.SCALE * np.resize(np.loadtxt(self.path), graph.n)
        self.workspace = np.empty(graph.n)

    def on_empty(self, graph):
        return self.EMPTY_VALUE

    def change(self, g, i, j):
        """A docstring."""
        return self.values[i] + self.values[j] + OFFSET
'''
EDITS = {
    "code": ("+ self.values[j]", "* self.values[j]"),
    "prepared field 'values'": ("SCALE = 1.0", "SCALE = 2.0"),
    "constant": ("EMPTY_VALUE = 0.0", "EMPTY_VALUE = 1.0"),
    "constant(s| that)": ("OFFSET = 0.0", "OFFSET = 1.0"),
}
STORED = Path(__file__).parent / "stored" / "1" / "user_terms"


@pytest.fixture
def define_term(tmp_path, monkeypatch):
    """Import SOURCE, after an optional edit, and return an instance of its term."""
    np.savetxt(tmp_path / "sites.txt", [2.0, 1.0])

    def import_term(old="", new=""):
        path = tmp_path / f"terms_{len(list(tmp_path.glob('*.py')))}.py"
        path.write_text(SOURCE.replace(old, new))
        spec = importlib.util.spec_from_file_location(path.stem, path)
        monkeypatch.setitem(sys.modules, path.stem, module := importlib.util.module_from_spec(spec))
        spec.loader.exec_module(module)
        return module.site_energy(str(tmp_path / "sites.txt"))

    return import_term


def simulate_other_python(monkeypatch):
    hash_bytecode = definitions._hash_bytecode
    monkeypatch.setattr(definitions, "PYTHON_VERSION", "cpython-399")
    monkeypatch.setattr(definitions, "_hash_bytecode", lambda code: hash_bytecode(code)[::-1])
    monkeypatch.setattr(gg.Term, "compute_code_digest", classmethod(lambda cls: "0"))


@pytest.mark.parametrize("change", EDITS)
def test_store_and_loaded_model_detect_an_edit(change, define_term, tmp_path):
    path = tmp_path / "run.nc"
    run = sample(gg.Model(define_term(), 8), store=path)
    with pytest.raises(gg.StoreError, match=f"differs in its {change}.* of site_energy"):
        sample(gg.Model(define_term(*EDITS[change]), 8), store=path)
    with pytest.raises(gg.InputError, match=f"site_energy differs .* {change}.*Restore its definition"):
        gg.load(path).model  # noqa: B018
    assert gg.load(path).graph() == run.graph()


def test_every_job_detects_changed_input_of_prepare(define_term, tmp_path):
    term = define_term()
    formula, plain_model = f"site_energy('{term.path}')", gg.Model(0, 8)
    jobs = [
        lambda store: sample(gg.Model(term, 8), store=store),
        lambda store: sweep(family=gg.Model(term, 8), store=store),
        lambda store: sweep(family=plain_model, observe=formula, store=store),
        lambda store: evolve(plain_model, until=f"{formula} > 30", store=store),
        lambda store: null_model([2] * 8, observe=[term], store=store),
    ]
    for index, job in enumerate(jobs):
        for _ in range(2):
            job(tmp_path / f"{index}.nc")
    np.savetxt(term.path, [2.0, -1.0])
    for index, job in enumerate(jobs):
        with pytest.raises(gg.StoreError, match=r"prepared field 'values'|definition of a user's class"):
            job(tmp_path / f"{index}.nc")
    with pytest.raises(gg.InputError, match="prepared field 'values'"):
        gg.load(tmp_path / "1.nc").run(temperature=1).model  # noqa: B018


@pytest.mark.parametrize("is_other_python", [False, True])
def test_docstring_and_python_version_are_not_edits(is_other_python, define_term, tmp_path, monkeypatch):
    path = tmp_path / "sweep.nc"
    first = sweep(family=gg.Model(define_term(), 8), store=path)
    if is_other_python:
        simulate_other_python(monkeypatch)
    model = gg.Model(define_term('"""A docstring."""', "# A comment."), 8)
    assert_same(sweep(family=model, store=path, executor=RejectingExecutor()), first)
    assert gg.load(path).run(temperature=1).model.coef.equals(model.coef)
    with pytest.raises(gg.StoreError, match="definition of a user's class"):
        sweep(family=gg.Model(define_term(*EDITS["code"]), 8), store=path)


def test_code_without_source_is_unverified_under_another_python():
    stored = definitions.CodeChecksums("crowding", "cpython-310", "a", None)
    assert not stored.is_same_code(stored._replace(bytecode="b"))
    with pytest.warns(RuntimeWarning, match="Cannot verify that crowding"):
        assert stored.is_same_code(stored._replace(python="cpython-399", bytecode="b"))


def test_only_unfilled_empty_arrays_are_ignored():
    def prepare(self, graph):
        self.workspace = np.empty(graph.n, int)
        self.filled = np.empty(graph.n)
        self.filled[:] = 1
        self.zeros = np.zeros(graph.n)

    assert definitions._find_uninitialized_fields(prepare) == {"workspace"}


@pytest.mark.skipif(sys.version_info[:2] != (3, 11), reason="Version 0.1.0 stored a checksum of bytecode.")
@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_stores_of_the_first_release_resume_with_user_classes(tmp_path, monkeypatch):
    import stored_user_terms

    directory = shutil.copytree(STORED, tmp_path / "copy")
    assert gg.load(directory / "run.nc").model.n == 6
    results = stored_user_terms.run_jobs(directory, executor=RejectingExecutor())
    assert results["run.nc"].data.equals(gg.load(STORED / "run.nc").data)
    monkeypatch.setattr(stored_user_terms, "SCALE", 0.7)
    with pytest.raises(gg.StoreError, match="differs in its model"):
        stored_user_terms.run_jobs(directory)
    with pytest.warns(RuntimeWarning, match="either its code or the version of Python"):
        assert gg.load(STORED / "run.nc").model.n == 6
