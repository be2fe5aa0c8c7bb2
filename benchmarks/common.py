"""Timers, table output and the command line of the benchmarks."""

import resource
import sys
import time
from pathlib import Path

import networkx as nx

import gibbsgraph as gg


def time_call(function, *arguments, **options):
    """Return the result of the call and its CPU time in seconds."""
    start_time = time.process_time()
    return function(*arguments, **options), time.process_time() - start_time


def measure_cpu_time(function, *arguments, **options):
    return time_call(function, *arguments, **options)[1]


def measure_wall_time(function, *arguments, **options):
    start_time = time.perf_counter()
    function(*arguments, **options)
    return time.perf_counter() - start_time


def get_peak_megabytes():
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)


def grow_network(n, edges_per_node):
    """Return a network from Holme and Kim's growth model, which has hubs and clustering."""
    return gg.Graph.from_networkx(nx.powerlaw_cluster_graph(n, edges_per_node, 0.7, seed=1))


def print_row(*cells):
    print("|", *(f"{_format_cell(cell)} |" for cell in cells), flush=True)


def print_header(*cells):
    print()
    print_row(*cells)
    print_row(*["---"] * len(cells))


def _format_cell(cell):
    """Round a float to three significant digits."""
    if isinstance(cell, float):
        return f"{float(f'{cell:.3g}'):,.10g}"
    return cell if isinstance(cell, str) else f"{cell:,}"


def run_part(*parts):
    """Call the function `measure_PART` that the first argument names, with the remaining arguments."""
    by_name = {part.__name__.removeprefix("measure_"): part for part in parts}
    if len(sys.argv) < 2 or sys.argv[1] not in by_name:
        sys.exit(f"Usage: python {Path(sys.argv[0]).name} {' | '.join(by_name)} [ARGUMENT ...]")
    by_name[sys.argv[1]](*(int(word) if word.isdigit() else word for word in sys.argv[2:]))
