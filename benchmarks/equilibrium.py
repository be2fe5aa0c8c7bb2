"""Sampling the motional models, beside the peers and at large sizes."""

import math
import time
from itertools import product

from common import get_peak_megabytes, measure_cpu_time, print_header, print_row, run_part, time_call
from peers import Case, find_installed_peers, format_ratio, measure_ess_rate, measure_peer_ess_rate

import gibbsgraph as gg

OBSERVE = ["edges", "two_stars_per_vertex", "triangles_per_vertex"]
FORMULA = "edges + kstar(2) + triangle"
SIZES = (100, 500, 10_000)
TEMPERATURES = (1.0, 0.3, 0.2)


def create_case(order, temperature, start):
    coef = [1 / temperature - 1 - math.log(start.n), *((0, 0), (-1, 3))[order - 1]]
    return Case(FORMULA, coef, start, max_degree=12)


def measure_order1(*sizes):
    peers = find_installed_peers()
    print_header("N", "T", "gibbsgraph", *peers, "Ratio")
    for n, temperature in product(sizes or SIZES, TEMPERATURES):
        rate, start = measure_ess_rate(gg.models.motional(1, n, temperature), OBSERVE)
        peer_rates = [
            measure_peer_ess_rate(run, create_case(1, temperature, start)) for run in peers.values()
        ]
        print_row(n, temperature, rate, *peer_rates, format_ratio(rate, peer_rates))


def measure_order2(*sizes):
    """Three ways of calling: by name, by formula, and by formula with `burnin` and `thin` given."""
    peers = find_installed_peers()
    print_header(
        "N", "T", "gibbsgraph", *peers, "Ratio", "Ratio by formula", "Ratio with `burnin` and `thin`"
    )
    for n, temperature in product(sizes or SIZES, TEMPERATURES):
        model = gg.models.motional(2, n, temperature)
        rate, start = measure_ess_rate(model, OBSERVE)
        steps = {"burnin": 20 * (n + len(start.edges)), "thin": max(20, len(start.edges))}
        rates = [rate, *(measure_ess_rate(model, FORMULA, **options)[0] for options in ({}, steps))]
        peer_rates = [
            measure_peer_ess_rate(run, create_case(2, temperature, start)) for run in peers.values()
        ]
        print_row(n, temperature, rate, *peer_rates, *(format_ratio(each, peer_rates) for each in rates))


def measure_step_rates(steps=20_000_000):
    print_header("Million steps a second, N = 500", "Order 2", "Order 3", "Ratio")
    for moves in None, "tnt":
        for temperature in TEMPERATURES:
            rates = []
            for order in (2, 3):
                model = gg.models.motional(order, 500, temperature)
                for burnin in 100_000, steps:  # the first call compiles
                    cpu_seconds = measure_cpu_time(
                        gg.sample, model, 1, 1, seed=1, burnin=burnin, thin=1, moves=moves
                    )
                rates.append(steps / 1e6 / cpu_seconds)
            print_row(f"{moves or 'default'} moves, T = {temperature}", *rates, f"{rates[1] / rates[0]:.2f}")


def measure_large(*sizes):
    """Default calls with an edge coefficient of −ln N. Peak memory is per process, so `sizes` must rise."""
    print_header("N", "Mean edges", "Exact mean", "CPU seconds", "Wall seconds", "Peak MB")
    gg.sample(gg.Model.from_ergm("edges", [-5.0], 100), seed=1)  # compiles
    for n in sizes or (100_000, 1_000_000):
        start_time = time.perf_counter()
        run, cpu_seconds = time_call(gg.sample, gg.Model.from_ergm("edges", [-math.log(n)], n), seed=1)
        wall_seconds = time.perf_counter() - start_time
        mean, error = run.summary().loc["edges", ["mean", "mcse"]]
        print_row(
            n,
            f"{mean:,.0f} ± {error:.0f}",
            round(math.comb(n, 2) / (n + 1)),
            cpu_seconds,
            wall_seconds,
            get_peak_megabytes(),
        )


if __name__ == "__main__":
    run_part(measure_order1, measure_order2, measure_step_rates, measure_large)
