"""Files of every format so far still open, and large results are read on demand."""

import copy
import json
import pickle
import shutil
from functools import partial
from pathlib import Path

import h5py
import psutil
import pytest
import xarray as xr
from long_jobs import JOBS, RejectingExecutor, assert_same, sample, sweep

import gibbsgraph as gg
from gibbsgraph.io import netcdf
from gibbsgraph.io.result import Result

STORED = Path(__file__).parent / "stored"
FILES = sorted(STORED.glob("*/*.nc"))


def test_every_kind_of_result_has_a_stored_file_and_is_documented():
    exported = {name: getattr(gg, name) for name in gg.__all__}
    kinds = {name for name, kind in exported.items() if isinstance(kind, type) and issubclass(kind, Result)}
    assert kinds == {path.stem for path in (STORED / str(netcdf.FORMAT_VERSION)).glob("*.nc")}
    manual = (STORED.parents[2] / "docs" / "format.md").read_text("utf-8")
    assert [kind for kind in kinds if f"| `{kind}` |" not in manual] == []


@pytest.mark.parametrize("path", FILES, ids=lambda path: f"{path.parent.name}-{path.stem}")
def test_a_stored_file_opens(path):
    expected, result = json.loads((path.parent / "expected.json").read_text())[path.stem], gg.load(path)
    assert type(result).__name__ == path.stem
    with xr.open_dataset(path) as plain:
        for data in result.data, plain:
            assert {name: float(data[name].sum()) for name in expected["sums"]} == pytest.approx(
                expected["sums"]
            )
    assert repr(result)
    result = result.run(temperature=1) if path.stem == "Sweep" else result
    result = result.trajectories(temperature=1) if path.stem == "TrajectorySweep" else result
    if "edges" in expected:
        assert result.graph().edges.tolist() == expected["edges"]
    nodes = result.network if path.stem == "NullEnsemble" else result.model.graph
    assert nodes.n == 8
    if path.stem not in ("Sweep", "Quench"):
        assert (nodes.labels[-1], "".join(nodes.attributes["kind"])) == (("Å", 1), "aabbaabb")


@pytest.mark.parametrize(
    ("name", "kind", "settings"),
    [
        ("directed", "directed", {"max_out_degree": 2}),
        ("two_mode", "two-mode", {}),
        ("restricted", "undirected", {"fixed": [[0, 3]], "forbidden": [[0, 1]], "concentration": 2}),
    ],
)
def test_stored_run_keeps_its_graph_kind_and_restrictions(name, kind, settings):
    run = gg.load(STORED / "2" / "graph_kinds" / f"{name}.nc")
    assert {key: run.model.describe()[key] for key in settings} == settings
    assert run.model.graph.edges.tolist() == [
        [0, 3],
        *([[1, 5], [4, 1]] if name == "directed" else [[1, 4], [1, 5]]),
    ]
    assert run.model.graph.missing.tolist() == ([[2, 3]] if name == "restricted" else [])
    assert {graph.kind for graph in run.graphs} == {kind}
    assert [len(graph.edges) for graph in run.graphs] == run.data["edges"].values.ravel().tolist()


@pytest.mark.parametrize("directory", sorted(STORED.glob("[0-9]*")), ids=lambda directory: directory.name)
def test_stored_store_resumes_without_running_a_task(directory, tmp_path):
    shutil.copytree(directory / "Sweep.nc.parts", tmp_path / "Sweep.nc.parts")
    steps = {"draws": 5, "burnin": 100, "thin": 10, "observe": ["edges", "degree_distribution"]}
    family, grid = partial(gg.models.motional, 2, 8), {"temperature": [0.5, 1]}
    result = gg.sweep(family, grid, None, RejectingExecutor(), tmp_path / "Sweep.nc", **steps)
    assert result.data.equals(gg.load(directory / "Sweep.nc").data)


def test_a_later_format_is_refused(tmp_path):
    path = shutil.copy(FILES[0], tmp_path)
    with h5py.File(path, "r+") as file:
        file.attrs.update(gibbsgraph_format=netcdf.FORMAT_VERSION + 1, gibbsgraph_version="9.0")
    with pytest.raises(gg.InputError, match=r"gibbsgraph 9\.0\. Upgrade"):
        gg.load(path)


@pytest.mark.parametrize("job", [sample, sweep])
@pytest.mark.parametrize(("old", "new"), [(b'ture": 0.5', b'ture": 0.4'), (b'"Bo"', b'"Cy"')])
def test_damaged_text_is_detected(job, old, new, tmp_path):
    model = gg.Model(gg.terms.edges(), gg.Graph(3, labels=["Ada", "Bo", "Di"]), 0.5)
    path = tmp_path / "result.nc"
    (sample(model) if job is sample else sweep(family=model)).save(path)
    path.write_bytes(path.read_bytes().replace(old, new))
    with pytest.raises(gg.InputError, match=r"damaged.*checksum of the \w+ (model|label)"):
        gg.load(path)


@pytest.mark.parametrize("job", JOBS)
def test_lazy_result_can_be_pickled(job, tmp_path, monkeypatch):
    monkeypatch.setattr(netcdf, "MAX_EAGER_BYTES", 100)
    result, path = job(), tmp_path / "result.nc"
    result.save(path)
    loaded = gg.load(path)
    pickled = pickle.dumps(loaded)
    path.unlink()
    for duplicate in pickle.loads(pickled), copy.deepcopy(loaded), loaded:
        assert_same(duplicate, result)


@pytest.mark.parametrize("blocks_replacement", [False, True])
def test_lazy_result_does_not_hold_its_file_where_that_blocks(blocks_replacement, tmp_path, monkeypatch):
    monkeypatch.setattr(netcdf, "MAX_EAGER_BYTES", 100)
    monkeypatch.setattr(netcdf, "OPEN_FILE_BLOCKS_REPLACEMENT", blocks_replacement)
    result = sweep(store=tmp_path / "sweep.nc")
    is_open = str(tmp_path / "sweep.nc") in {file.path for file in psutil.Process().open_files()}
    assert is_open != blocks_replacement
    assert_same(result, sweep())


@pytest.mark.parametrize("job", JOBS)
def test_lazy_result_outlives_its_file(job, tmp_path, monkeypatch):
    monkeypatch.setattr(netcdf, "MAX_EAGER_BYTES", 100)
    result, path = job(), tmp_path / "result.nc"
    result.save(path)
    loaded = gg.load(path)
    job(seed=2).save(path)
    assert_same(loaded, result)
    gg.load(path).save(path)
    assert_same(gg.load(path), job(seed=2))


def test_graphs_are_read_on_demand(tmp_path, monkeypatch):
    monkeypatch.setattr(netcdf, "MAX_EAGER_BYTES", 100)
    monkeypatch.setattr(netcdf, "CHUNK_ROWS", 16)
    run, path = sample(), tmp_path / "run.nc"
    run.save(path)
    assert list(pickle.loads(pickle.dumps(gg.load(path))).graphs) == list(run.graphs)
    with h5py.File(path) as file:
        first_edges = file["graphs/ends"].id.get_chunk_info(0).byte_offset
    with path.open("r+b") as file:
        file.seek(first_edges)
        file.write(b"\x01\x01")
    loaded = gg.load(path)
    assert loaded.graph(1) == run.graph(1)
    with pytest.raises(gg.InputError, match=r"run\.nc: it is damaged"):
        loaded.graph(0, 0)


def test_a_sweep_pads_vectors_and_keeps_odd_names_in_a_store_too(tmp_path):
    nodes = {n: gg.Graph(n, attributes={"kind": ["a/b%"] * (n - 2) + ["c"] * 2}) for n in (5, 9)}
    observe = ["degree_distribution", gg.terms.node_triangles(), "nodefactor('kind', levels=TRUE)"]
    job = partial(sweep, [5, 9], lambda temperature: gg.Model(0, nodes[temperature]), observe=observe)
    result = job(store=tmp_path / "study.nc")
    assert_same(result, job())
    small = result.data.sel(temperature=5)
    assert (small["degree_distribution"].sum("degree", skipna=False) == 5).all()
    assert small["node_triangles"].isnull().sum() == 2 * 8 * 4
    assert any("a/b%" in name for name in result.data)
    assert result.graph(temperature=9).attributes["kind"][0] == "a/b%"
