"""Cluster weights: their speed, their agreement with chains, and the coverage of their errors."""

import numpy as np
from common import print_header, print_row, run_part, time_call

import gibbsgraph as gg
from gibbsgraph import terms as t


def format_estimate(value, se):
    return f"{value:,.2f} ± {se:.2g}"


def measure_speed():
    """Default calls, on one thread."""
    gg.sample(gg.models.motional(3, 100, 0.12, max_degree=3), 5, seed=1, workers=1)  # loads the kernels
    print_header("Call", "Method", "Edges, or ln Z", "CPU seconds")
    for order, n, temperature in (3, 3_000, 0.1095), (3, 500, 0.135), (2, 500, 0.13):
        run, seconds = time_call(gg.sample, gg.models.motional(order, n, temperature), seed=1, workers=1)
        edges = format_estimate(*run.summary().loc["edges", ["mean", "mcse"]])
        print_row(f"`sample`, order {order}, N = {n:,}, T = {temperature}", run.method, edges, seconds)
    result, seconds = time_call(gg.free_energy, gg.models.motional(2, 5_000, 0.3), seed=1, workers=1)
    label = "`free_energy`, order 2, N = 5,000, T = 0.3"
    print_row(label, result.method, format_estimate(result.log_z, result.se), seconds)


def measure_scaling():
    """Means and draws from one table, among droplets and oligomers."""
    weights = gg.compute_cluster_weights(gg.models.motional(3, 500, 0.135), seed=1, workers=1)
    weights.sample(1, seed=1), weights.compute_means()
    print_header("N", "T", "Means, CPU seconds", "10 draws, CPU seconds")
    for n, temperature in (500, 0.13), (20_000, 0.08), (1_000_000, 0.06):
        means_seconds = time_call(weights.compute_means, n, temperature)[1]
        draw_seconds = time_call(weights.sample, 10, 1, 1, n=n, temperature=temperature, keep=1)[1]
        print_row(f"{n:,}", str(temperature), means_seconds, draw_seconds)


def measure_agreement():
    """The mean edge count at N = 500, by both methods."""
    mixture = gg.Graph(500, attributes={"kind": ["a", "b"] * 250})
    models = {
        "order 3 oligomers": gg.models.motional(3, 500, 0.16),
        "order 2 droplets": gg.models.motional(2, 500, 0.12),
        "gwesp, sparse": gg.Model.from_ergm("edges + gwesp(0.5, fixed=TRUE)", [-7.5, 1.5], 500, 4),
        "two species": gg.Model(
            -t.edges() + 3 * t.nodematch("kind"), mixture, 1.0, "krivitsky", [1, 3] * 250
        ),
        "size penalty": gg.Model(-3 * t.edges() + 0.1 * t.component_size_sum(), 500, 1.0, "krivitsky", 3),
    }
    print_header("Model", "Cluster weights", "Chains", "Difference / error")
    for name, model in models.items():
        table = gg.compute_cluster_weights(model, seed=1).compute_means(observe="edges").loc["edges"]
        run = gg.sample(model, 2_000, seed=1, observe="edges", method="chains", keep=1)
        chains = run.summary().loc["edges", ["mean", "mcse"]]
        score = (table["mean"] - chains["mean"]) / np.hypot(table["se"], chains["mcse"])
        print_row(name, format_estimate(*table), format_estimate(*chains), f"{score:.1f}")


def measure_coverage(seed_count=40):
    """How often the mean over all seeds lies within the stated errors of one seed."""
    model, scores = gg.models.motional(3, 500, 0.16, max_degree=6), {}
    tables = [
        gg.compute_cluster_weights(model, seed=seed, workers=1).compute_thermodynamics()
        for seed in range(seed_count)
    ]
    for name in "log_z", "energy", "heat_capacity":
        values, errors = np.transpose([table.loc[name] for table in tables])
        scores[name] = np.abs(values - values.mean()) / errors
    print_header("Function", "Within 1 error (67% expected)", "Within 2 errors (94% expected)")
    for name, values in scores.items():
        print_row(name, f"{np.mean(values < 1):.0%}", f"{np.mean(values < 2):.0%}")


if __name__ == "__main__":
    run_part(measure_speed, measure_scaling, measure_agreement, measure_coverage)
