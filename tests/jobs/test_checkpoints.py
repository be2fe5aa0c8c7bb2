"""A task resumes from a checkpoint bit for bit, and only from one that this user wrote.

No test waits for the clock. A term with a zero statistic requests each pause, as a function of the graph.
"""

import math
from functools import partial

import numpy as np
import pytest
from long_jobs import MODEL, assert_same, evolve, sample

import gibbsgraph as gg
from gibbsgraph.jobs import checkpoints
from gibbsgraph.jobs.records import read_records, write_records
from gibbsgraph.parallel import CancellationToken

PAUSE = CancellationToken()


class pause_trigger(gg.Term):
    flag: gg.Int64s = gg.prepared()

    def prepare(self, graph):
        self.flag = PAUSE._scalars["requested"][:8].view(np.int64)
        self.flag[0] = 0

    def change(self, g, i, j):
        if i + j == 1:
            self.flag[0] = 1


@pytest.fixture
def path(tmp_path):
    return tmp_path / "study.nc"


@pytest.fixture(autouse=True)
def restored(monkeypatch):
    """Disable pauses by the clock, and list the progress of each restored state."""
    progress, restore_snapshot = [], checkpoints.restore_snapshot

    def restore_and_record(state, *arrays):
        restore_snapshot(state, *arrays)
        progress.append(state[0].steps if hasattr(state[0], "steps") else state[0].events)

    monkeypatch.setattr(checkpoints, "restore_snapshot", restore_and_record)
    monkeypatch.setattr(checkpoints, "MIN_INTERVAL", math.inf)
    monkeypatch.setattr(checkpoints, "MIN_SAVED_SECONDS", 0)
    return progress


@pytest.fixture
def first_pause_is_kept(monkeypatch):
    """Pause each segment once, where `pause_trigger` requests it, and keep that checkpoint."""
    save_state, run_segment, tokens = checkpoints.Checkpoints._save_state, checkpoints.Checkpoints.run, []

    def run_with_trigger(*arguments):
        tokens[:] = [PAUSE]
        run_segment(*arguments)

    def create_token():
        PAUSE.requested = False
        return tokens.pop() if tokens else CancellationToken()

    monkeypatch.setattr(checkpoints, "CancellationToken", create_token)
    monkeypatch.setattr(checkpoints.Checkpoints, "run", run_with_trigger)
    monkeypatch.setattr(checkpoints.Checkpoints, "_save_state", lambda *args: args[-1] or save_state(*args))
    monkeypatch.setattr(gg.jobs.store.Store, "delete_checkpoints", lambda self: None)


def add_trigger(model):
    return model.replace(hamiltonian=model.hamiltonian + pause_trigger())


def delete_finished_work(path):
    for finished_path in path, *path.parent.glob("*/part-*"):
        finished_path.unlink()


@pytest.mark.parametrize("keep", [None, 1])
def test_more_draws_continue_from_the_stored_ones(keep, path, restored):
    job = partial(sample, burnin=0, chains=1, keep=keep)
    job(store=path)
    assert_same(job(store=path, draws=11), job(draws=11))
    assert restored[-1] == 8 * 100
    assert_same(job(store=path, draws=5), job(draws=5))


@pytest.mark.parametrize(
    ("job", "total"),
    [
        (partial(sample, burnin=0, thin=20_000, chains=1), 160_000),
        (partial(evolve, events=9000, replicas=1), 9000),
    ],
    ids=["chain", "trajectory"],
)
def test_task_resumes_from_the_middle_of_a_segment(job, total, path, restored, first_pause_is_kept):
    model = add_trigger(MODEL)
    job(model, store=path)
    delete_finished_work(path)
    with pytest.raises(gg.InputError, match="unfinished"):
        gg.load(path)
    assert_same(job(model, store=path), job(model))
    assert 0 < restored[-1] < total


def test_adaptive_run_with_two_phases_resumes_from_every_segment(path, restored, first_pause_is_kept):
    model = add_trigger(gg.Model.from_ergm("edges + triangle", [-5, 1.25], 14))
    job = partial(gg.sample, model, draws=100, seed=1, workers=1)
    job(store=path)
    delete_finished_work(path)
    checkpoint_count = len(list(path.parent.glob("*/checkpoints/*/*")))
    assert_same(job(store=path), job())
    assert len(restored) >= checkpoint_count > 10


def test_finished_trajectories_leave_no_checkpoints(path):
    evolve(store=path)
    assert not list(path.parent.rglob("checkpoints"))


@pytest.mark.parametrize("origin", ["other user", "edited", "unsigned"])
def test_foreign_checkpoint_is_not_restored(origin, path, restored, tmp_path, monkeypatch):
    expected = sample(burnin=0, store=path)
    delete_finished_work(path)
    for checkpoint in [] if origin == "other user" else list(path.parent.glob("*/checkpoints/*/*")):
        record = read_records(checkpoint)["state"]
        if origin == "edited":
            record["content"][-1] ^= 1
        else:
            del record["signature"]
        checkpoint.unlink()
        write_records(checkpoint.parent, checkpoint.name.rsplit("-", 1)[0], {"state": record})
    if origin == "other user":
        monkeypatch.setattr(checkpoints.platformdirs, "user_state_path", lambda _: tmp_path / "other")
    with pytest.warns(RuntimeWarning, match="not signed by this user"):
        assert_same(sample(burnin=0, store=path), expected)
    assert restored == []


def test_signing_key_is_private_and_persistent(tmp_path, monkeypatch):
    monkeypatch.setattr(checkpoints.platformdirs, "user_state_path", lambda _: tmp_path / "state")
    key = checkpoints.get_signing_key()
    assert (len(key), checkpoints.get_signing_key()) == (32, key)
    assert (tmp_path / "state" / "checkpoint-key").stat().st_mode & 0o077 == 0
