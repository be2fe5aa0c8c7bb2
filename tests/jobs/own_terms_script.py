"""A user's script, run by test_executors.py. Its argument is "spawn" or "dask"."""

from __future__ import annotations

import multiprocessing
import os
import signal
import sys
from concurrent.futures import ProcessPoolExecutor

import numpy as np
from long_jobs import JOBS, assert_same, sweep

import gibbsgraph as gg
from gibbsgraph.cli.main import main

SCALE = 0.5


def compute_excess(degree):
    return SCALE * max(degree - 1, 0)


class weighted_crowding(gg.Term):
    strength: float
    weights: gg.Floats = gg.prepared()

    def prepare(self, graph):
        self.weights = np.linspace(0, self.strength, graph.n)

    def change(self, g, i, j):
        return self.weights[i] * compute_excess(g.degree[i]) + self.weights[j] * compute_excess(g.degree[j])


class first_degree(gg.Observable):
    def measure(self, g):
        return g.degree[0]


def run_user_sweep(**options):
    model = gg.Model(gg.terms.edges() + weighted_crowding(2.0), 20)
    return sweep(family=model, observe=["edges", "first_degree"], **options)


def check_executor(executor):
    for job, expected in EXPECTED.items():
        assert_same(job(executor=executor, store=f"{job.__name__}.nc"), expected)


class KillingOneWorker:
    """Kills a worker that is busy with a point, when the first point has finished."""

    def __init__(self, client):
        self.client, self.executor, self.killed = client, client.get_executor(pure=False), None
        self.workers = client.run(os.getpid)

    def submit(self, *arguments):
        future = self.executor.submit(*arguments)
        future.add_done_callback(self.kill_worker)
        return future

    def kill_worker(self, _):
        workers = self.client.cluster.scheduler.workers
        if not self.killed:
            self.killed = self.workers[next(address for address in workers if workers[address].processing)]
            os.kill(self.killed, signal.SIGKILL)


EXPECTED = {job: job() for job in [*JOBS, run_user_sweep]}
if sys.argv[1] == "spawn":
    with ProcessPoolExecutor(2, multiprocessing.get_context("spawn")) as pool:
        check_executor(pool)
else:
    from distributed import Client, LocalCluster

    loopback = {
        "host": "127.0.0.1",
        "dashboard_address": "127.0.0.1:0",
        "scheduler_kwargs": {"dashboard": False},
    }
    with LocalCluster(n_workers=2, threads_per_worker=1, **loopback) as cluster, Client(cluster) as client:
        check_executor(client)
        null = ["null", "--degrees", "2,2,2,2,2,2", "--draws", "3", "--seed", "1"]
        main([*null, "--scheduler", cluster.scheduler_address], standalone_mode=False)
        assert list(gg.load("results/null.nc").graphs) == list(gg.null_model([2] * 6, draws=3, seed=1).graphs)
        long, killing = {"temperatures": range(1, 9), "burnin": 500_000}, KillingOneWorker(client)
        assert_same(sweep(executor=killing, store="killed.nc", **long), sweep(**long))
        assert killing.killed in killing.workers.values()
        assert killing.killed not in client.run(os.getpid).values()
print("agreed")
