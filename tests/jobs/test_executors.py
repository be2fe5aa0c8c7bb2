"""One seed gives the same numbers wherever the tasks run."""

import multiprocessing
import os
import subprocess
import sys
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from long_jobs import FAMILY, JOBS, assert_same, null_model, sweep

import gibbsgraph as gg
from gibbsgraph import parallel

pytestmark = pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")


@pytest.mark.parametrize("job", JOBS)
def test_threads_and_forked_pools_agree(job):
    expected = job(workers=1)
    assert_same(job(workers=2), expected)
    for executor in ThreadPoolExecutor(2), ProcessPoolExecutor(2, multiprocessing.get_context("fork")):
        with executor:
            assert_same(job(executor=executor), expected)


@pytest.mark.parametrize("backend", ["spawn", "dask"])
def test_a_script_with_its_own_terms_agrees_on_other_processes(backend, tmp_path):
    """On Dask, it also kills a worker in the middle of a sweep, and uses --scheduler."""
    if backend == "dask":
        pytest.importorskip("distributed")
    directory = Path(__file__).parent
    paths = os.pathsep.join([str(Path(gg.__file__).parents[1]), str(directory.parent)])
    script = (directory / "own_terms_script.py").read_text(
        "utf-8"
    )  # given as text, so no worker can import it
    process = subprocess.run(
        [sys.executable, "-c", script, backend],
        cwd=tmp_path,
        env=os.environ | {"PYTHONPATH": paths},
        capture_output=True,
        text=True,
        timeout=600,
    )
    assert (process.returncode, process.stdout.splitlines()[-1:]) == (0, ["agreed"]), process.stderr


def test_a_failing_point_is_marked_and_tried_again(tmp_path):
    def family(temperature):  # the start does not fit the second model
        return FAMILY(temperature).replace(max_degree=12 if temperature != 1 else 1)

    options = {"family": family, "start": gg.Graph(30, [(0, 1), (1, 2)]), "store": tmp_path / "study.nc"}
    for _ in range(2):
        with pytest.warns(RuntimeWarning, match="1 of 3 points failed.*degree bound"):
            result = sweep(**options)
    assert "degree bound" in result.refused()[1]
    assert np.isnan(result.data["edges"].sel(temperature=1)).all()
    assert not result.summary().loc[1, "converged"].any()
    with pytest.raises(gg.InputError, match="no draws"):
        result.run(temperature=1)
    others = sweep([0.5, 2], **options | {"store": None})
    for temperature in 0.5, 2:
        assert_same(result.run(temperature=temperature), others.run(temperature=temperature))


def test_a_null_model_stops_at_the_first_failed_draw_on_any_executor(tmp_path):
    runs = []
    with ThreadPoolExecutor(2) as executor:
        for options in {}, {"executor": executor, "store": tmp_path / "n.nc"}, {"store": tmp_path / "n.nc"}:
            with pytest.raises(gg.ConvergenceError) as refusal:
                null_model([2] * 7, targets={"transitivity": 0.9}, draws=50, effort=0.001, **options)
            runs.append(refusal.value.run)
    assert [list(run.graphs) for run in runs] == [list(runs[0].graphs[:1])] * 3


def test_what_is_not_an_executor_is_refused():
    with pytest.raises(gg.InputError, match="executor must be"):
        sweep(executor=4)


@pytest.mark.parametrize(
    ("membership", "files", "expected"),
    [
        ("0::/", {"cpu.max": "max 100000"}, 64),
        ("0::/", {"cpu.max": "750000 100000"}, 8),
        ("0::/jobs/7", {"jobs/cpu.max": "400000 100000", "jobs/7/cpu.max": "max 100000"}, 4),
        ("3:cpu,cpuacct:/", {"cpu/cpu.cfs_quota_us": "-1", "cpu/cpu.cfs_period_us": "100000"}, 64),
        ("3:cpu,cpuacct:/docker/a", {"cpu/cpu.cfs_quota_us": "250000", "cpu/cpu.cfs_period_us": "50000"}, 5),
        ("3:cpu:/job", {"cpu/job/cpu.cfs_quota_us": "600000", "cpu/job/cpu.cfs_period_us": "100000"}, 6),
    ],
)
def test_default_worker_count_respects_cgroups_and_slurm(membership, files, expected, monkeypatch, tmp_path):
    for name, text in (files | {"membership": membership}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text + "\n")
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(64), raising=False)
    monkeypatch.setattr(parallel, "CGROUP_ROOT", tmp_path)
    monkeypatch.setattr(parallel, "CGROUP_MEMBERSHIP", tmp_path / "membership")
    monkeypatch.delenv("SLURM_CPUS_PER_TASK", raising=False)
    assert parallel.get_worker_count(None) == expected
    monkeypatch.setenv("SLURM_CPUS_PER_TASK", "3")
    assert parallel.get_worker_count(None) == 3
    assert parallel.get_worker_count(5) == 5


def test_processes_compile_into_one_cold_cache_together(tmp_path):
    code = (
        "from gibbsgraph.graphs.adjacency import Adjacency as A; g = A(3); g.load([(0, 1)]); print(g.degree)"
    )
    settings = {"GIBBSGRAPH_CACHE": str(tmp_path), "PYTHONPATH": str(Path(gg.__file__).parents[1])}

    def run(_):
        return subprocess.check_output([sys.executable, "-c", code], env=os.environ | settings, timeout=300)

    with ThreadPoolExecutor(3) as pool:
        assert {*pool.map(run, range(3)), run("from the cache")} == {b"[1 1 0]\n"}
    assert list(tmp_path.iterdir())
    assert not list(tmp_path.glob(".*"))
