"""Stores: the work that they keep and reuse, and the jobs that they refuse."""

import errno
import fcntl
import multiprocessing
import os
import resource
import signal
import socket
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import pytest
import xarray as xr
from click.testing import CliRunner
from long_jobs import FAMILY, JOBS, MODEL, NETWORK, assert_same, evolve, null_model, sample, sweep
from matplotlib.figure import Figure

import gibbsgraph as gg
from gibbsgraph.cli.main import main
from gibbsgraph.jobs import checkpoints, lock, store
from gibbsgraph.studies import motional

FORK = multiprocessing.get_context("fork")
pytestmark = pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")


class CountingExecutor(ThreadPoolExecutor):
    count = 0

    def submit(self, *arguments):
        self.count += 1
        return super().submit(*arguments)


def run_counting_tasks(job, **options):
    with CountingExecutor(1) as executor:
        return job(executor=executor, **options), executor.count


def run_in_subprocess(function):
    child = FORK.Process(target=function)
    child.start()
    child.join(60)
    return child.exitcode


def read_files(directory):
    return {path: path.read_bytes() for path in directory.rglob("*") if path.is_file()}


@pytest.fixture
def path(tmp_path):
    return tmp_path / "study.nc"


@pytest.fixture
def short_write_intervals(monkeypatch):
    monkeypatch.setattr(checkpoints, "MIN_INTERVAL", 0.01)
    monkeypatch.setattr(checkpoints, "POLL_SECONDS", 0.001)
    monkeypatch.setattr(checkpoints, "MIN_INTERVAL_PER_WRITE", 0)
    monkeypatch.setattr(store, "MIN_WRITE_INTERVAL", 0)


@pytest.mark.parametrize("job", JOBS)
def test_store_matches_plain_run_and_repeats_no_task(job, path):
    expected = job()
    assert_same(job(store=path), expected)
    assert_same(gg.load(path), expected)
    again, count = run_counting_tasks(job, store=path, seed=None)
    assert_same(again, expected)
    assert count == 0
    for file in path.parent.rglob("*.nc"):
        with xr.open_dataset(file) as opened:
            assert opened.attrs["gibbsgraph_format"] == 2


@pytest.mark.parametrize(
    ("job", "extension", "new"),
    [
        (sweep, {"temperatures": [3, 2, 1.0, 0.7]}, 2),
        (sweep, {"temperatures": [5]}, 1),
        (evolve, {"replicas": 5}, 2),
        (null_model, {"draws": 4}, 1),
    ],
)
def test_extended_job_reuses_stored_tasks(job, extension, new, path):
    first = job(store=path)
    result, count = run_counting_tasks(job, store=path, **extension)
    assert count == new
    assert_same(result, job(**extension))
    assert_same(first, job())
    assert run_counting_tasks(job, store=path)[1] == 0


def build_shifted_model(temperature):
    return FAMILY(temperature + (temperature > 1))


@pytest.mark.parametrize(
    ("first", "second", "cause"),
    [
        (sweep, partial(sweep, seed=2), r"seed \(stored 1, now 2\)"),
        (sweep, partial(sweep, thin=7), "thin"),
        (sweep, partial(sweep, family=partial(gg.models.motional, 1, 30)), "model at temperature=0.5"),
        (sweep, partial(sweep, [9], partial(gg.models.motional, 2, 31)), "model at temperature=0.5"),
        (sweep, partial(sweep, family=build_shifted_model), "model at temperature=2"),
        (sample, partial(sample, MODEL.replace(max_degree=11)), "model"),
        (sweep, evolve, "kind of job"),
        (evolve, partial(evolve, MODEL.replace(temperature=0.6)), "model"),
        (evolve, partial(evolve, start=NETWORK), "start"),
        (null_model, partial(null_model, NETWORK.with_edges(NETWORK.edges[1:])), "graph"),
    ],
)
def test_another_job_is_refused_and_nothing_changes(first, second, cause, path):
    first(store=path)
    before = read_files(path.parent)
    with pytest.raises(gg.StoreError, match=f"differs in its {cause}"):
        second(store=path)
    assert read_files(path.parent) == before


def test_an_edited_observable_is_refused(path):
    def define_observable(factor):
        class scaled_size(gg.Observable):
            def measure(self, g):
                return factor * g.edge_count

    define_observable(1)
    evolve(observe="scaled_size", store=path)
    define_observable(2)
    with pytest.raises(gg.StoreError, match="constants of scaled_size"):
        evolve(observe="scaled_size", store=path)


def test_foreign_result_file_is_not_overwritten(path):
    other = evolve()
    other.save(path)
    with pytest.raises(gg.StoreError, match="cannot be resumed"):
        sweep(store=path)
    path.unlink()
    sweep(store=path)
    other.save(path)
    with pytest.raises(gg.StoreError, match="not written by this job"):
        sweep(store=path)
    assert_same(gg.load(path), other)


def test_invalid_argument_leaves_new_store_usable(path):
    with pytest.raises(gg.InputError, match="Unknown move"):
        sweep(store=path, moves="tnnt")
    assert_same(sweep(store=path), sweep())


def test_a_family_that_is_not_repeatable_is_refused(path):
    temperatures = iter(range(1, 100))
    with pytest.raises(gg.InputError, match="fixed seed"):
        sweep(family=lambda temperature: FAMILY(next(temperatures)), store=path)


LONG_JOBS = [
    partial(sample, burnin=1_000_000, thin=100_000, workers=2),
    partial(sweep, burnin=1_500_000, thin=100_000, temperatures=[0.5, 1]),
    partial(evolve, events=60_000, replicas=2, until="edges > 1000"),
    partial(null_model, preserve="local_clustering", graph=NETWORK, draws=2, tolerance=1),
]


@pytest.mark.parametrize("job", LONG_JOBS, ids=lambda job: job.func.__name__)
def test_resume_after_sigkill_matches_uninterrupted_run(job, path, short_write_intervals):
    expected = job()

    def kill_during_write(number):
        writes = iter(range(number - 1, -1, -1))

        def truncate_and_kill(descriptor):
            if not next(writes):
                os.ftruncate(descriptor, os.fstat(descriptor).st_size // 2)
                os.kill(os.getpid(), signal.SIGKILL)

        os.fsync = truncate_and_kill
        job(store=path)

    statuses = [run_in_subprocess(partial(kill_during_write, number)) for number in (3, 2, 4)]
    assert statuses[0] == -signal.SIGKILL
    assert set(statuses) <= {0, -signal.SIGKILL}
    assert_same(job(store=path), expected)


def test_a_refused_run_is_refused_again_from_its_store(path):
    for _ in range(2):
        with pytest.raises(gg.ConvergenceError) as refusal:
            sample(burnin=None, thin=1, store=path)
    assert_same(gg.load(path), refusal.value.run)


def test_ctrl_c_ends_a_command_with_130_and_keeps_finished_work(tmp_path):
    command = ["sweep", "--order", "2", "-n", "30", "--draws", "4", "--burnin", "0", "--thin", "100000"]
    command += ["--workers", "1", "--out", str(tmp_path), "-T"]
    sweep()
    child = FORK.Process(target=main, args=[[*command, "0.5:5:1000"]])
    child.start()
    try:
        while child.is_alive() and not list(tmp_path.glob("*/part-*")):
            time.sleep(0.02)
        os.kill(child.pid, signal.SIGINT)
        child.join(30)
    finally:
        child.kill()
    assert child.exitcode == 130
    options = {"draws": 4, "burnin": 0, "thin": 100_000, "seed": None, "store": tmp_path / "sweep.nc"}
    assert run_counting_tasks(sweep, temperatures=[0.5], **options)[1] == 0


@pytest.mark.parametrize("max_file_bytes", [2_000, 40_000], ids=["for a part", "for the result"])
def test_full_disk_raises_and_keeps_stored_results(max_file_bytes, path):
    first = sweep(store=path)

    def run_with_full_disk():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (max_file_bytes, max_file_bytes))
        with pytest.raises(gg.StoreError, match=r"Cannot write.*is safe"):
            sweep([0.5, 7], store=path)

    assert run_in_subprocess(run_with_full_disk) == 0
    assert not list(path.parent.rglob(".*"))
    assert_same(gg.load(path), first)
    assert_same(sweep([0.5, 7], store=path), sweep([0.5, 7]))


def test_damaged_part_is_named_and_only_its_task_repeats(path, short_write_intervals):
    first = sweep(store=path)
    part = next(path.parent.glob("*/part-*"))
    part.write_bytes(part.read_bytes()[:-1] + b"\xa5")
    with pytest.raises(gg.StoreError, match=f"{part.name} is damaged"):
        sweep(store=path)
    assert_same(gg.load(path), first)
    part.unlink()
    result, count = run_counting_tasks(sweep, store=path)
    assert count == 1
    assert_same(result, first)


@pytest.mark.parametrize("damage", ["cut short", "one number"])
def test_damaged_result_is_named_and_rebuilt(damage, path):
    first = sweep(store=path)
    content, numbers = path.read_bytes(), first.data["density"].values[0].tobytes()
    path.write_bytes(content[:5000] if damage == "cut short" else content.replace(numbers, numbers[::-1]))
    for attempt in partial(gg.load, path), partial(sweep, store=path):
        with pytest.raises(gg.InputError, match="damaged"):
            attempt()
    path.unlink()
    assert run_counting_tasks(sweep, store=path)[1] == 0


@pytest.fixture(params=["flock", "no flock"])
def locking(request, monkeypatch):
    def reject_flock(*_):
        raise OSError(errno.ENOSYS, "Function not implemented")

    if request.param == "no flock":
        monkeypatch.setattr(fcntl, "flock", reject_flock)
        monkeypatch.setattr(lock, "LEASE_SECONDS", 3.0)


@pytest.mark.parametrize("locking", ["no flock"], indirect=True)
def test_lease_of_a_job_that_died_on_another_host_expires(path, locking):
    def die_with_lease():
        with lock.lock_store(path.with_name("study.nc.parts"), path):
            os.kill(os.getpid(), signal.SIGKILL)

    assert run_in_subprocess(die_with_lease) == -signal.SIGKILL
    lease, host = path.with_name("study.nc.parts") / "lease", socket.gethostname()
    assert host in lease.read_text()
    lease.write_text(lease.read_text().replace(host, "another-host"))
    assert_same(sweep(store=path), sweep())


def test_two_jobs_cannot_share_a_store(path, locking):
    first, submitted, released = sweep(store=path), threading.Event(), threading.Event()

    class BlockingExecutor(ThreadPoolExecutor):
        def submit(self, *arguments):
            submitted.set()
            released.wait(60)
            return super().submit(*arguments)

    def assert_store_is_busy():
        with pytest.raises(gg.StoreError, match="Another job is using"):
            sweep(store=path)
        assert_same(gg.load(path), first)

    with BlockingExecutor(1) as executor, ThreadPoolExecutor(1) as background:
        running = background.submit(sweep, [4], store=path, executor=executor)
        try:
            assert submitted.wait(60)
            assert run_in_subprocess(assert_store_is_busy) == 0
            assert_store_is_busy()
        finally:
            released.set()
        assert_same(running.result(), sweep([4]))


def test_a_forked_worker_does_not_hold_the_store_after_its_parent_is_killed(path, locking):
    ready, done = FORK.Event(), FORK.Event()

    class ForkingExecutor:
        def submit(self, *arguments):
            if not os.fork():
                ready.set()
                done.wait(60)
                os._exit(0)
            ready.wait(60)
            os.kill(os.getpid(), signal.SIGKILL)

    child = FORK.Process(target=partial(sweep, store=path, executor=ForkingExecutor()))
    child.start()
    try:
        while child.exitcode is None:
            time.sleep(0.02)
        assert child.exitcode == -signal.SIGKILL
        assert_same(sweep(store=path), sweep())
    finally:
        done.set()


def test_command_resumes_with_stored_seed_and_refuses_other_jobs(tmp_path):
    def run(*arguments):
        return CliRunner().invoke(main, [*arguments, "--workers", "1", "--out", str(tmp_path)])

    null = ["null", "--degrees", "2,2,2,2,2,2,2,2", "--draws"]
    assert run(*null, "3").exit_code == 0
    first = gg.load(tmp_path / "null.nc")
    assert "Resuming" in run(*null, "11").output
    assert list(gg.load(tmp_path / "null.nc").graphs[:3]) == list(first.graphs)
    assert len(list(tmp_path.glob("graphs/*"))) == 11
    before = read_files(tmp_path)
    assert "differs in its seed" in run(*null, "3", "--seed", "1").output
    assert "another job" in run("sweep", "--order", "2", "-n", "30", "-T", "1,2").output
    assert read_files(tmp_path) == before


def test_study_resumes_with_one_seed_in_all_stores(tmp_path, monkeypatch):
    command = ["reproduce", "motional", "-n", "12", "--draws", "8", "--paper-steps", "--out", str(tmp_path)]
    monkeypatch.setattr(motional, "PAPER_CHAIN", motional.PAPER_CHAIN | {"burnin": 100, "thin": 10})
    monkeypatch.setattr(motional, "WIDE_TEMPERATURES", [1.0])
    monkeypatch.setattr(motional, "COLD_TEMPERATURES", [0.25])
    for figure in "plot_sweep", "_plot_typical_graphs":  # the study stops where it would draw this
        with monkeypatch.context() as patch:
            patch.setattr(motional, "plot_sweep", lambda *_: Figure())
            patch.setattr(motional, figure, lambda *_: sys.exit(9))
            assert CliRunner().invoke(main, command).exit_code == 9
    first, second = (gg.load(tmp_path / name).data.attrs["seed"] for name in ("figure2.nc", "figure4.nc"))
    assert first == second
