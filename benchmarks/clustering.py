"""Sampling Park and Yook's clustered models."""

from functools import partial

from common import print_header, print_row, run_part, time_call

import gibbsgraph as gg


def measure_moves():
    """Effective samples a second under H2. Both chains start from the same equilibrated graph.

    The paper's move gets more steps, as a run that is too short overstates its effective sample size.
    """
    observe = ["transitivity", "degree_sd", "assortativity"]
    print_header("H2", "Transitivity", "Ratio", "sd of degree", "Ratio", "Assortativity", "Ratio")
    for clustering, n, thin in (0.3, 500, 2.5e4), (0.5, 100, 4e4):
        model = gg.models.clustered([10] * n, clustering)
        sample = partial(gg.sample, model, chains=1, observe=observe, keep=1, workers=1)
        start = sample(draws=4, burnin=1e7, thin=1, start="shuffled", seed=1).graph()
        rates = []
        for chosen, steps in (None, thin), ("relocate", 3 * thin):
            run, cpu_seconds = time_call(
                sample, draws=2000, burnin=5e5, thin=steps, moves=chosen, start=start, seed=2
            )
            rates.append(run.summary()["ess"] / cpu_seconds)
        cells = [(f"{a:.3g} against {b:.3g}", f"{a / b:.1f}") for a, b in zip(*rates, strict=True)]
        print_row(f"γ = {clustering}, N = {n}", *(cell for pair in cells for cell in pair))


if __name__ == "__main__":
    run_part(measure_moves)
