"""Aggregation kinetics: the accuracy of its estimators, and its speed under component terms."""

import numpy as np
from common import print_header, print_row, run_part, time_call

import gibbsgraph as gg
from gibbsgraph.kinetics import nucleation


def measure_rate_coverage(trials=100):
    """Fit the rate to 30 frames that were simulated at rate 1."""
    model = gg.models.motional(2, 40, 0.25)
    print_header(
        "Process",
        "Time between frames",
        "Events per change",
        "Mean estimate",
        "95% intervals that cover",
        "Refused",
    )
    for process, step in ("lergm", 0.02), ("lergm", 0.5), ("mass_action", 3.0):
        times, fits = step * np.arange(1, 31), []
        paths = gg.evolve(model, process, at=times, replicas=trials, observe="edges", seed=1, workers=1)
        for trial in range(trials):
            frames = list(paths.snapshots(times, trial))
            try:
                fits.append(gg.fit_rate(model, frames, times, process, trial, replicas=8, workers=1))
            except gg.ConvergenceError:
                continue
        rates, events_per_change = [fit.rate for fit in fits], [fit.events / fit.changes for fit in fits]
        mean = f"{np.mean(rates):.3f} ± {np.std(rates, ddof=1) / np.sqrt(len(rates)):.3f}"
        covered = f"{sum(fit.low <= 1 <= fit.high for fit in fits)} of {len(fits)}"
        print_row(process, step, float(np.mean(events_per_change)), mean, covered, trials - len(fits))


def measure_half_time(replicas=8):
    """The half time of irreversible dimerisation under mass action, times A·c. Its limit is 1."""
    print_header("N", "Concentration", "Half time × A·c")
    for n, concentration in (1_000, 0.001), (10_000, 1.0), (100_000, 1000.0):
        model = gg.Model(-60 * gg.terms.edges(), n, 1, "krivitsky", 1, concentration=concentration)
        options = {"replicas": replicas, "observe": "edges", "history": False, "seed": 1, "workers": 1}
        times = gg.evolve(model, "mass_action", until=f"edges >= {n // 4}", **options).final["time"]
        print_row(n, concentration, f"{concentration * times.mean():.3f} ± {concentration * times.sem():.3f}")


def measure_nucleation(n=100, temperature=0.162, direct_runs=100):
    """Forward flux sampling from the gel of order 2 to droplets, beside `direct_runs` direct runs."""
    model, until = gg.models.motional(2, n, float(temperature)), "transitivity > 0.6"
    nucleation.MIN_RARITY = 1e-9  # use interfaces even where direct runs are cheaper
    options = {"until": until, "observe": "edges", "seed": 1, "workers": 1}
    gg.estimate_nucleation_rate(gg.models.motional(2, 5, 0.3), **options)  # compiles
    print_header("N", "T", "Method", "ln rate", "Million events", "Seconds")
    result, seconds = time_call(gg.estimate_nucleation_rate, model, **options)
    method, events = result.data.attrs["method"], result.data.attrs["events"]
    print_row(
        n, float(temperature), method, f"{result.log_rate:.2f} ± {result.se:.2f}", events / 1e6, seconds
    )
    if direct_runs:
        paths, seconds = time_call(gg.evolve, model, replicas=direct_runs, history=False, **options)
        times = paths.final["time"]
        log_rate = f"{-np.log(times.mean()):.2f} ± {times.sem() / times.mean():.2f}"
        print_row(n, float(temperature), "evolve", log_rate, paths.final["events"].sum() / 1e6, seconds)


def measure_component_terms(path, events=300_000):
    """`path` is an aggregation graph, such as a γD-crystallin frame of the R package ergm.components."""
    graph = gg.read_graph(path)
    print_header("Terms beside edges, nsp(1:2) and esp(1)", "N", "Events a second", "Largest component")
    for terms in "none", "compsizesum":
        formula = "edges + nsp(1:2) + esp(1)" + ("" if terms == "none" else f" + {terms}")
        coef = gg.fit(graph, formula, method="mple").coef
        for n in graph.n, 10_000:
            shift = np.log(graph.n / n) * (coef.index == "edges")  # the same concentration
            model = gg.Model.from_ergm(formula, coef.to_numpy() + shift, n)
            options = {"observe": "largest_component", "history": False, "seed": 1, "workers": 1}
            gg.evolve(model, events=10, **options)  # compiles
            paths, seconds = time_call(gg.evolve, model, events=events, **options)
            print_row(terms, n, events / seconds, int(paths.final["largest_component"][0]))


if __name__ == "__main__":
    run_part(measure_rate_coverage, measure_half_time, measure_nucleation, measure_component_terms)
