"""Parallel scaling, store overhead and resumption. `cores` and `study` need a quiet machine."""

import random
import signal
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from statistics import median

import xarray as xr
from common import get_peak_megabytes, measure_wall_time, print_header, print_row, run_part, time_call

import gibbsgraph as gg
from gibbsgraph.jobs import checkpoints, store
from gibbsgraph.studies.motional import WIDE_TEMPERATURES, motional_study


def sweep_figure2(n, **options):
    grid = {"order": range(4), "temperature": WIDE_TEMPERATURES[4:]}
    return gg.sweep(partial(gg.models.motional, n=n), grid, seed=1, draws=250, **options)


def measure_cores(*indices):
    model = gg.models.motional(2, 500, 0.2)
    ring = gg.Graph(2000, [(i, (i + k) % 2000) for i in range(2000) for k in (1, 2, 3)])
    short_points = partial(sweep_figure2, 500)
    with ProcessPoolExecutor(1) as single, ProcessPoolExecutor(2) as double:
        pools = {1: single, 2: double}
        jobs = {
            "`sweep`, N = 2,000": partial(sweep_figure2, 2000),
            "`sweep`, N = 500": short_points,
            "`sweep`, N = 500, in a process pool": lambda workers: short_points(executor=pools[workers]),
            "`sample`": partial(gg.sample, model, draws=500, seed=1, burnin=10**7, thin=10**5),
            "`evolve`": partial(gg.evolve, model, events=400_000, replicas=16, seed=1),
            "`null_model`": partial(gg.null_model, ring, draws=1000, seed=1),
        }
        print_header("Job", "One core, s", "Two cores, s", "Speed-up")
        for index in indices or range(len(jobs)):
            name, job = list(jobs.items())[index]
            job(workers=2)  # compiles
            pairs = [[measure_wall_time(job, workers=workers) for workers in (1, 2)] for _ in range(3)]
            one, two = map(median, zip(*pairs, strict=True))
            print_row(name, one, two, one / two)


def measure_study():
    """The time of the motional study without a store and with one, and the part that went into writing."""
    write_seconds = []

    def wrap_with_timer(function):
        def timed_function(*arguments, **options):
            start_time, value = time.perf_counter(), function(*arguments, **options)
            write_seconds.append(time.perf_counter() - start_time)
            return value

        return timed_function

    for module, name in (store, "write_records"), (store, "write_groups"), (checkpoints, "write_records"):
        setattr(module, name, wrap_with_timer(getattr(module, name)))
    gg.sweep(gg.models.motional, {"order": range(4), "n": [50], "temperature": [0.1, 1]})  # compiles
    print_header("The motional study", "Seconds on the clock", "CPU seconds", "Seconds spent writing")
    with tempfile.TemporaryDirectory() as temporary_directory:
        for label, directory in ("without a store", None), ("with a store", Path(temporary_directory)):
            clock, cpu = time_call(
                measure_wall_time, list, motional_study(seed=1, output_directory=directory)
            )
            print_row(label, clock, cpu, float(sum(write_seconds)))


def measure_memory():
    """Each size runs in a process of its own."""
    print_header("Points in a stored sweep", "Result, MB", "Peak memory, MB")
    for points in 100, 1000, 10_000:
        subprocess.run([sys.executable, __file__, "peak_memory", str(points)], check=True)


def measure_peak_memory(points):
    grid = {"temperature": [1 + k / 1000 for k in range(points)]}
    steps = {"burnin": 0, "thin": 1, "moves": "tnt", "chains": 1, "draws": 3, "start": "empty", "workers": 1}
    model = gg.Model(gg.terms.edges(), 2000, reference="krivitsky")
    with tempfile.TemporaryDirectory() as directory:
        path = Path(directory) / "sweep.nc"
        gg.sweep(model, grid, 1, store=path, observe=["edges", gg.terms.node_triangles()], **steps)
        print_row(points, path.stat().st_size / 2**20, get_peak_megabytes())


COMMANDS = {
    "run.nc": "sample --order 2 -n 500 -T 0.15 --draws 200 --burnin 1e7 --thin 7e4 --observe edges",
    "sweep.nc": "sweep --order 1,2 -n 300 -T 0.25:4:40 --observe edges",
    "trajectories.nc": "evolve --order 2 -n 500 -T 0.1 --events 2e6 --replicas 2 --observe edges",
    "null.nc": f"null --degrees {'4,' * 300}4 --target transitivity=0.3 --draws 200 --graphs none",
}


def measure_kills(minimum=50):
    """Kill commands until they finish, either at a random time or as soon as a write starts."""
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job would pass on "ignore"
    generator, counts, interrupt_seconds = (
        random.Random(1),
        {"random": 0, "aimed": 0, "left half a file": 0},
        [],
    )
    with tempfile.TemporaryDirectory() as temporary_directory:
        durations = {}
        for name in COMMANDS:
            start_time = time.perf_counter()
            start_command(name, Path(temporary_directory, "uninterrupted", name)).wait()
            durations[name] = time.perf_counter() - start_time
        while counts["random"] + counts["aimed"] < minimum:
            for name in COMMANDS:
                out = Path(tempfile.mkdtemp(dir=temporary_directory))
                while not (out / name).exists():
                    stop_method = generator.choice(["random", "random", "aimed", "Ctrl-C"])
                    before, process = set(out.rglob(".*.partial.*")), start_command(name, out)
                    time.sleep(generator.uniform(1, 2 + durations[name] / 3))
                    while (
                        stop_method == "aimed"
                        and process.poll() is None
                        and set(out.rglob(".*.partial.*")) <= before
                    ):
                        time.sleep(0.0005)
                    signal_time = time.perf_counter()
                    process.send_signal(signal.SIGINT if stop_method == "Ctrl-C" else signal.SIGKILL)
                    status = 130 if process.wait() == -signal.SIGINT else process.returncode  # as shells say
                    assert status in (0, 3, 130 if stop_method == "Ctrl-C" else -signal.SIGKILL), (
                        name,
                        stop_method,
                        status,
                    )
                    if status == 130:
                        interrupt_seconds.append(time.perf_counter() - signal_time)
                    elif status < 0:
                        counts[stop_method] += 1
                        counts["left half a file"] += bool(set(out.rglob(".*.partial.*")) - before)
                assert read_contents(out / name) == read_contents(
                    Path(temporary_directory, "uninterrupted", name, name)
                ), name
    print_header(
        "Kills at random", "Kills aimed at a write", "Left half a file", "Ctrl-C", "Slowest Ctrl-C, s"
    )
    print_row(*counts.values(), len(interrupt_seconds), max(interrupt_seconds))


def start_command(name, out):
    command = [sys.executable, "-m", "gibbsgraph", *COMMANDS[name].split(), "--seed", "1", "--workers", "1"]
    return subprocess.Popen([*command, "--out", out], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)


def read_contents(path):
    """The bytes of every variable, and the attributes."""
    groups = xr.open_groups(path)
    return {
        group_path: (str(group.attrs), {name: v.values.tobytes() for name, v in group.variables.items()})
        for group_path, group in groups.items()
    }


if __name__ == "__main__":
    run_part(measure_cores, measure_study, measure_memory, measure_peak_memory, measure_kills)
