"""The wall time of each command and each function, with all cores."""

import math
import os
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import networkx as nx
from common import grow_network, measure_wall_time, print_header, print_row, run_part

import gibbsgraph as gg

SIZES = (50, 500, 5_000)
GWESP = "edges + gwesp(0.5, fixed=TRUE)"
MANY_TERMS = "edges + kstar(2:4) + degree(1:5) + triangle + esp(1:4) + nsp(1:2) + cycle(4) + threetrail"
COMMANDS = {
    "--help": "--help",
    "stats": "stats hubs.csv",
    "sample": "sample --order 2 -n {n} -T 0.3 --seed 1",
    "sweep, 8 points": "sweep --order 1,2 -n {n} -T 0.3:2:4 --seed 1",
    "evolve": "evolve --order 2 -n {n} -T 0.1 --time 100 --seed 1",
    "null": "null hubs.csv --seed 1",
    "null, local clustering": "null hubs.csv --preserve degrees,local_clustering --draws 10 --seed 1",
    "fit --method mple": "fit drawn.graphml --formula edges+gwesp(0.5,fixed=TRUE) --method mple",
    "fit": "fit drawn.graphml --formula edges+gwesp(0.5,fixed=TRUE) --seed 1",
    "plot": "plot drawn.graphml --out graph.png",
}


def draw_gwesp_graph(n):
    """A graph that the model of `GWESP` can fit."""
    model = gg.Model.from_ergm(GWESP, [1 - math.log(n), 0.7], n)
    return gg.sample(model, 1, 1, seed=1, burnin=1000 * n, thin=1, start="empty").graph()


def measure_commands():
    """Cold is with an empty compile cache. Each run has a new directory, so that it resumes nothing."""
    print_header("Command, seconds", f"Cold, N = {SIZES[0]}", *(f"Warm, N = {n:,}" for n in SIZES))
    files = {n: {"hubs.csv": grow_network(n, 3), "drawn.graphml": draw_gwesp_graph(n)} for n in SIZES}
    for label, command in COMMANDS.items():
        with tempfile.TemporaryDirectory() as cache:
            print_row(
                f"`{label}`",
                *(time_command(command.format(n=n), files[n], cache) for n in (SIZES[0], *SIZES)),
            )


def time_command(command, files, cache):
    with tempfile.TemporaryDirectory() as directory:
        for name, graph in files.items():
            gg.write_graph(graph, Path(directory, name))
        call = [sys.executable, "-m", "gibbsgraph", *command.split()]
        environment = os.environ | {"GIBBSGRAPH_CACHE": cache}
        return measure_wall_time(
            subprocess.run, call, cwd=directory, env=environment, check=True, capture_output=True
        )


def build_calls(n, directory):
    """Each function on n nodes. Networks have hubs and 3n edges, and a dense one has degrees of n / 10."""
    hubs, fitted, model = grow_network(n, 3), draw_gwesp_graph(n), gg.models.motional(2, n, 0.3)
    dense = gg.Graph.from_networkx(nx.fast_gnp_random_graph(n, 0.1, seed=1))
    cold, ribbon = gg.models.motional(2, n, 0.1), gg.models.fibril("2-ribbon", n)
    run, trajectories = gg.sample(model, seed=1), gg.evolve(cold, time=20, seed=1)
    null, fibril = gg.null_model(hubs, draws=100, seed=1), gg.fibrils.build("2-ribbon", n // 2)
    temperatures = {"temperature": [0.3, 0.5, 1, 2]}
    short = {"burnin": 1000, "thin": 10, "draws": 10, "chains": 1, "start": "empty"}
    return {
        "statistics, 18 terms": partial(gg.statistics, hubs, MANY_TERMS),
        "statistics, dense": partial(gg.statistics, dense, "edges + triangle + gwesp(0.5, fixed=TRUE)"),
        "write_graph": partial(gg.write_graph, hubs, directory / "hubs.csv"),
        "read_graph": partial(gg.read_graph, directory / "hubs.csv"),
        "sample": partial(gg.sample, model, seed=1),
        "sample, 18 terms observed": partial(gg.sample, model, seed=1, observe=MANY_TERMS),
        "sample, 100 short runs": lambda: [gg.sample(model, seed=seed, **short) for seed in range(100)],
        "save": partial(run.save, directory / "run.nc"),
        "load": partial(gg.load, directory / "run.nc"),
        "sweep, 4 points": partial(gg.sweep, model, temperatures, seed=1),
        "free_energy": partial(gg.free_energy, model, seed=1),
        "evolve, to time 100": partial(gg.evolve, cold, time=100, seed=1),
        "evolve, 200 short replicas": partial(gg.evolve, cold, events=100, replicas=200, seed=1),
        "log_rates": partial(gg.log_rates, cold, trajectories.graph()),
        "log_waiting_time": partial(gg.log_waiting_time, cold, trajectories.graph()),
        "bond_lifetimes": partial(gg.bond_lifetimes, trajectories),
        "event_classes": partial(gg.event_classes, trajectories),
        "component_history": partial(gg.component_history, trajectories),
        "first_passage": partial(gg.first_passage, trajectories, "largest_component >= 40"),
        "null_model, 100 draws": partial(gg.null_model, hubs, draws=100, seed=1),
        "null_model, 2 with local clustering": partial(gg.null_model, hubs, "local_clustering", 2, seed=1),
        "compare": partial(gg.compare, hubs, null),
        "fit, mple": partial(gg.fit, fitted, GWESP, "mple"),
        "fit": partial(gg.fit, fitted, GWESP, seed=1),
        "stability": partial(gg.stability, ribbon, fibril),
        "fibrils.fraction": partial(gg.fibrils.fraction, fibril, "2-ribbon"),
        "fibrils.quench, 16 of 2^18 steps": partial(gg.fibrils.quench, ribbon, "2-ribbon", 2**18, seed=1),
        "plot, a graph": lambda: gg.plot(trajectories.graph()).savefig(directory / "graph.png"),
        "plot, a run": lambda: gg.plot(run).savefig(directory / "run.png"),
        "plot_envelopes": lambda: gg.plot_envelopes(hubs, null).savefig(directory / "envelopes.png"),
    }


def format_wall_time(call):
    start_time = time.perf_counter()
    try:
        call()
    except gg.ConvergenceError:
        return f"refused after {time.perf_counter() - start_time:.0f}"
    return f"{time.perf_counter() - start_time:.3f}"


def measure_functions(*sizes):
    sizes = sizes or SIZES
    with tempfile.TemporaryDirectory() as directory:
        by_size = [build_calls(n, Path(directory)) for n in sizes]
        print_header("Function, seconds", *(f"N = {n:,}" for n in sizes))
        times = [{}, *({} for _ in sizes)]
        for measured, by_name in zip(times, [by_size[0], *by_size], strict=True):  # the first round compiles
            measured.update((name, format_wall_time(call)) for name, call in by_name.items())
        for name in by_size[0]:
            function, _, case = name.partition(",")
            print_row(f"`{function}`{case and ','}{case}", *(measured[name] for measured in times[1:]))


if __name__ == "__main__":
    run_part(measure_commands, measure_functions)
