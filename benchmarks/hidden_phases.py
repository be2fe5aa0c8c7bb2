"""How often a default `sample` misses the dominant phase, and what the search for it costs."""

import itertools
import sys
from collections import Counter
from pathlib import Path

from common import measure_cpu_time, print_header, print_row, run_part, time_call

import gibbsgraph as gg
from gibbsgraph.equilibrium.phases.finder import find_phases
from gibbsgraph.progress import create_progress_bar

sys.path.append(str(Path(__file__).parents[1] / "tests"))
import random_models


def count_outcomes(seeds, run_trial):
    outcomes, seconds = Counter(), []
    for seed in seeds:
        try:
            outcome, elapsed = time_call(run_trial, seed)
            seconds.append(elapsed)
        except gg.ConvergenceError as error:
            outcome = f"refused: {error}"
        if outcome != "right":
            print(f"Seed {seed}: {outcome}", file=sys.stderr, flush=True)
        outcomes[outcome.partition(":")[0]] += 1
    print_header("Models", "Wrong", "Refused", "Median CPU seconds of an answer", "Longest")
    print_row(
        len(seeds), outcomes["wrong"], outcomes["refused"], sorted(seconds)[len(seconds) // 2], max(seconds)
    )


def measure_small(first=0, count=1000):
    """Random models of up to 7 nodes, against enumeration. The time includes that of the enumeration."""

    def run_trial(seed):
        model = random_models.draw_small_model(seed)
        run = gg.sample(model, seed=seed, observe=random_models.OBSERVED, workers=1)
        scores = random_models.compute_scores(run)
        return "right" if scores.max() < random_models.MAX_SCORE else f"wrong: {scores.round(1).to_dict()}"

    count_outcomes(range(first, first + count), run_trial)


def measure_planted(first=0, count=200):
    """Planted structures on 40 to 200 nodes."""

    def run_trial(seed):
        model, planted = random_models.draw_planted_model(seed)
        shortfall = random_models.compute_shortfall(
            gg.sample(model, seed=seed, observe="edges", workers=1), planted
        )
        return "right" if shortfall < 1 else f"wrong: {shortfall:.1f} kT per node"

    count_outcomes(range(first, first + count), run_trial)


def measure_free_energies(first=0, count=100):
    """ln Z of the small models that conserve nothing, against enumeration."""

    def run_trial(seed):
        model = random_models.draw_small_model(seed)
        result = gg.free_energy(model, seed, observe="edges", workers=1)
        score = abs(result.log_z - gg.exact(model).log_z) / result.se
        return "right" if score < random_models.MAX_SCORE else f"wrong: {score:.1f} errors of {result.se:.2g}"

    seeds = (seed for seed in itertools.count(first) if not random_models.draw_small_model(seed).conserve)
    count_outcomes(list(itertools.islice(seeds, count)), run_trial)


def measure_overhead():
    """The CPU time of the search and comparison, beside that of a default `sample`. Best of three seeds."""
    print_header("Order", "N", "T", "Search, ms", "Whole call, ms", "Added by the search")
    points = [(order, 500, temperature) for order in (2, 3) for temperature in (1, 0.3, 0.2, 0.16, 0.14, 0.1)]
    for order, n, temperature in [(1, 500, 0.3), *points, (2, 50_000, 1), (2, 50_000, 0.15)]:
        model, seeds = gg.models.motional(order, n, temperature), range(3 if n == 500 else 1)
        search = min(
            measure_cpu_time(find_phases, model, [], s, 1, create_progress_bar(False)) for s in seeds
        )
        whole = min(measure_cpu_time(gg.sample, model, seed=s, workers=1, method="chains") for s in seeds)
        print_row(order, n, str(temperature), 1e3 * search, 1e3 * whole, f"{search / (whole - search):.0%}")


if __name__ == "__main__":
    run_part(measure_small, measure_planted, measure_free_energies, measure_overhead)
