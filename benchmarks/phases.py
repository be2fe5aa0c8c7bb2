"""Checks of the transitions at N = 500 that take too long for the tests. They are in docs/phases.md."""

import math

import numpy as np
from common import print_header, print_row, run_part, time_call
from scipy.integrate import cumulative_simpson

import gibbsgraph as gg

N, CLIQUES = 500, [13] * 38 + [6]


def measure_seeds(count=4):
    """Default calls of `sample`, on either side of the transition of order 2."""
    print_header("T", *(f"Mean edges, seed {seed}" for seed in range(count)), "Most CPU seconds")
    for temperature in 0.125, 0.1275, 0.13, 0.1325:
        model = gg.models.motional(2, N, temperature)
        runs, cpu_seconds = zip(
            *(time_call(gg.sample, model, seed=s, observe="edges") for s in range(count)), strict=True
        )
        cells = ["{:.1f} ± {:.1f}".format(*run.summary().loc["edges", ["mean", "mcse"]]) for run in runs]
        print_row(str(temperature), *cells, max(cpu_seconds))


def compute_mean_edges(order, betas, **chain):
    """Return the mean edge count at each of `betas`, from a chain that stays in its initial phase."""
    means = []
    for beta in betas:
        hamiltonian = gg.models.motional(order, N, 1.0).hamiltonian + (1 - beta) * gg.terms.edges()
        model = gg.Model(hamiltonian, N, reference="krivitsky", max_degree=12)
        run = gg.sample(model, 200, 1, seed=len(means), observe="edges", burnin=10**6, thin=5000, **chain)
        means.append(run.data["edges"].mean().item())
    return np.array(means)


def measure_integration():
    """Where the gel and the droplets of order 2 balance, by integrating d ln Z / dβ = ⟨edges⟩ along each.

    The gel's path begins at a few scattered edges, whose number is Poisson, so that ln Z = ⟨edges⟩.
    That of the droplets begins at the ground state, whose graphs can be counted.
    """
    hot, cold = np.linspace(-4, 7.85, 41), np.linspace(13, 7.7, 41)
    gel = compute_mean_edges(2, hot, moves=["surge", "triad"], start="empty")
    droplets = compute_mean_edges(2, cold, moves=["surge", "triad", "hop"], start="cliques")
    assert gel.max() < 1000 and droplets.min() > 2900, "a chain left its phase"
    log_count = math.lgamma(N + 1) - sum(math.lgamma(size + 1) for size in CLIQUES) - math.lgamma(38 + 1)
    ground = log_count + (cold[0] - 1 - math.log(N)) * sum(math.comb(size, 2) for size in CLIQUES)
    log_z_gel = gel[0] + cumulative_simpson(gel, x=hot, initial=0)
    log_z_droplets = ground - cumulative_simpson(droplets, x=-cold, initial=0)
    betas = np.linspace(cold[-1], hot[-1], 1001)
    odds = np.interp(betas, cold[::-1], log_z_droplets[::-1]) - np.interp(betas, hot, log_z_gel)
    print(f"The phases of order 2 balance at T = {1 / np.interp(0, odds, betas):.5f}.")


def measure_fluctuations():
    """The heat capacity of order 3, from the variance of the edge count in default calls of `sample`."""
    print_header("T", "Mean edges", "Heat capacity", "CPU seconds")
    for temperature in 0.1335, 0.1345, 0.1355, 0.1365, 0.1375:
        run, cpu_seconds = time_call(
            gg.sample, gg.models.motional(3, N, temperature), seed=1, observe="edges"
        )
        mean, sd = run.summary().loc["edges", ["mean", "sd"]]
        print_row(str(temperature), mean, (sd / temperature) ** 2, cpu_seconds)


if __name__ == "__main__":
    run_part(measure_seeds, measure_integration, measure_fluctuations)
