"""Fits on one core, in CPU time.

likelihood FILE: statnet's faux_mesa_high with its node attributes, in GraphML for instance. Each tool makes
its default fit, with the log-likelihood.
published PEER: six published models on the networks that ergmx ships, beside "ergmx" or "ergm".
pseudolikelihood FILE: a large network, such as LastFM Asia.
large [NODES]: recovery of known coefficients from a simulated graph. It uses all cores, and wall time.
degenerate [FILE ATTRIBUTE]: the time to diagnose a degenerate model. FILE is LastFM Asia, with its countries.
tapered FILE ATTRIBUTE: the tapered fit of that model.
coverage [FITS]: how often intervals cover a decay, and coefficients under missing pairs.
"""

import contextlib
import time
from typing import NamedTuple

import numpy as np
from common import get_peak_megabytes, measure_cpu_time, print_header, print_row, run_part, time_call
from peers import find_installed_peers, run_r

import gibbsgraph as gg

SCHOOL = "edges + nodefactor('Sex') + nodematch('Grade') + nodematch('Race') + gwesp(0.5, fixed=TRUE)"
LARGE = "edges + gwesp(0.5, fixed=TRUE) + gwdegree(0.5, fixed=TRUE)"
PUBLISHED = [  # from ergm's vignette and the statnet tutorials
    ("flomarriage", "edges + triangle"),
    ("flobusiness", "edges + degree(1)"),
    ("zach", "edges + nodematch('club') + gwesp(0.5, fixed=TRUE)"),
    ("faux.mesa.high", "edges + nodematch('Grade') + gwesp(0.25, fixed=TRUE)"),
    ("faux.mesa.high", SCHOOL),
    (
        "faux.magnolia.high",
        "edges + gwesp(0.25, fixed=TRUE) + nodematch('Grade') + nodematch('Race') + nodematch('Sex')",
    ),
]
NEAR_DEGENERATE = "edges + nodematch('{}') + gwdegree(1, fixed=TRUE) + gwesp(0.5, fixed=TRUE)"
R_FIT = """
seconds <- system.time(fit <- suppressMessages(ergm(g ~ {formula}, control = control.ergm(seed = {seed}))))
errors <- function(sources) sqrt(diag(vcov(fit, sources = sources)))
write.csv(data.frame(coef(fit), errors("all"), errors("estimation")), "table.csv", row.names = FALSE)
cat(seconds[["user.self"]], logLik(fit), sqrt(attr(logLik(fit), "vcov")))
"""


class Outcome(NamedTuple):
    seconds: float
    coef: np.ndarray
    mcse: np.ndarray  # relative to the standard error
    log_likelihood: float
    log_likelihood_mcse: float


def fit_gibbsgraph(network, seed, formula=SCHOOL, **options):
    fit, cpu_seconds = time_call(gg.fit, network, formula, seed=seed, workers=1, **options)
    error = fit.data.attrs["log_likelihood_mcse"]
    return Outcome(cpu_seconds, fit.coef, fit.mcse / fit.se, fit.log_likelihood, error)


def fit_ergmx(network, seed, formula=SCHOOL):
    import ergmx

    fit, cpu_seconds = time_call(ergmx.ergm, network.to_networkx(), formula, seed=seed)
    table = fit.to_frame()  # "MCMC %" is the Monte Carlo share of the variance
    return Outcome(cpu_seconds, table["Estimate"], np.sqrt(table["MCMC %"] / 100), fit.loglik, fit.loglik_se)


def fit_ergm(network, seed, formula=SCHOOL):
    table, output = run_r(network, R_FIT.format(formula=formula, seed=seed))
    (coef, se, mcse), (cpu_seconds, *likelihood) = table.values.T, map(float, output.split())
    return Outcome(cpu_seconds, coef, mcse / se, *likelihood)


def measure_likelihood(path):
    """The Monte Carlo error as each tool states it, and as the RMS deviation from a much longer fit."""
    network = gg.read_graph(path)
    tools = {"gibbsgraph": (fit_gibbsgraph, 8), "ergmx": (fit_ergmx, 2), "ergm": (fit_ergm, 2)}
    fit_gibbsgraph(network, 0)  # compiles
    precise = gg.fit(network, SCHOOL, seed=0, precision=0.008, likelihood=False, effort=10, workers=1)
    print_header(
        "Tool", "Fits", "Seconds", "Ratio", "Stated error / se", "Measured error / se", "Log-likelihood"
    )
    times = []
    for name in "gibbsgraph", *find_installed_peers():
        fit, count = tools[name]
        outcomes = Outcome(*map(np.array, zip(*(fit(network, s + 1) for s in range(count)), strict=True)))
        times.append(outcomes.seconds.mean())
        deviations = (outcomes.coef - precise.coef.values) / precise.se.values
        errors = (f"{np.sqrt(np.mean(ratios**2)):.3f}" for ratios in (outcomes.mcse, deviations))
        value = f"{outcomes.log_likelihood.mean():.1f} ± {outcomes.log_likelihood_mcse.mean():.2f}"
        print_row(name, count, times[-1], times[-1] / times[0], *errors, value)


def measure_pseudolikelihood(path):
    """The estimate alone, without sandwich errors. The peak memory is that of the whole process."""
    network = gg.read_graph(path)
    cpu_seconds = min(
        measure_cpu_time(gg.fit, network, LARGE, "mple", sandwich=False, workers=1) for _ in range(2)
    )
    print_header("Nodes", "Edges", "Seconds", "Peak MB")
    print_row(network.n, len(network.edges), cpu_seconds, get_peak_megabytes())


def load_network(name):
    from ergmx import datasets

    return gg.Graph.from_networkx(datasets.load(name, "networkx"))


def measure_published(peer):
    """Our precision is set to the peer's stated Monte Carlo error. `Gap` is between the two estimates."""
    fit_peer, ratios = {"ergmx": fit_ergmx, "ergm": fit_ergm}[peer], []
    print_header(
        "Network", "Terms", "Seconds", f"{peer} seconds", "Ratio", "Error / se", f"{peer} error / se",
        "Gap / se", "Log-likelihood error", f"{peer} log-likelihood error",
    )  # fmt: skip
    for name, formula in PUBLISHED:
        network = load_network(name)
        with contextlib.suppress(gg.ConvergenceError):
            gg.fit(network, formula, seed=0, effort=1e-6, workers=1)  # compiles
        expected = fit_peer(network, 1, formula)
        error = float(np.sqrt(np.mean(expected.mcse**2)))
        fit, seconds = time_call(gg.fit, network, formula, seed=1, precision=error, workers=1)
        ratios.append(expected.seconds / seconds)
        print_row(
            name, len(fit.coef), seconds, expected.seconds, ratios[-1],
            float(np.sqrt(np.mean((fit.mcse / fit.se) ** 2))), error,
            float((abs(fit.coef - np.array(expected.coef)) / fit.se).max()),
            float(fit.data.attrs["log_likelihood_mcse"]), float(expected.log_likelihood_mcse),
        )  # fmt: skip
    print_row("Geometric mean", *[""] * 3, float(np.exp(np.mean(np.log(ratios)))), *[""] * 5)


def draw_graphs(model, count, sweeps):
    """Return draws of one chain, which are `sweeps` times 2N steps apart."""
    steps = 2 * sweeps * model.n
    return gg.sample(
        model, count, chains=1, burnin=0, thin=steps, start="empty", seed=1, observe="edges"
    ).graphs


def measure_large(n=100_000):
    formula = "edges + nodematch('species') + gwesp(0.25, fixed=TRUE) + gwdegree(0.5, fixed=TRUE)"
    truth, nodes = [0.2 - np.log(n), 1.5, 2.0, 0.5], gg.Graph(n, attributes={"species": np.arange(n) % 5})
    (graph,) = draw_graphs(gg.Model.from_ergm(formula, truth, nodes), 1, sweeps=150)
    start_time = time.perf_counter()
    fit, cpu_seconds = time_call(gg.fit, graph, formula, seed=1)
    wall_seconds, error = time.perf_counter() - start_time, float((abs(fit.coef - truth) / fit.se).max())
    print_header("Nodes", "Edges", "Wall seconds", "CPU seconds", "Peak MB", "Largest error / se")
    print_row(n, len(graph.edges), wall_seconds, cpu_seconds, get_peak_megabytes(), error)


def report_fit(name, network, formula, **options):
    start_time = time.process_time()
    try:
        outcome = gg.fit(network, formula, seed=1, **options).problem or "Converged"
    except gg.ConvergenceError as error:
        outcome = error.reason.partition(". ")[0]
    print_row(name, time.process_time() - start_time, outcome)


def measure_degenerate(path=None, attribute=None):
    gg.fit(load_network("flomarriage"), "edges + triangle", seed=1)  # compiles
    print_header("Model", "CPU seconds", "Outcome")
    report_fit("faux.magnolia.high, triangles", load_network("faux.magnolia.high"), "edges + triangle")
    if path:
        report_fit("LastFM Asia", gg.read_graph(path), NEAR_DEGENERATE.format(attribute))


def measure_tapered(path, attribute):
    print_header("Model", "CPU seconds", "Outcome")
    report_fit("LastFM Asia, tapered", gg.read_graph(path), NEAR_DEGENERATE.format(attribute), tapered=True)


def hide_pairs(graph, fraction, random):
    pairs = np.column_stack(np.triu_indices(graph.n, 1))
    missing = pairs[random.random(len(pairs)) < fraction]
    is_hidden = np.isin(graph.edges @ [graph.n, 1], missing @ [graph.n, 1])
    return gg.Graph(graph.n, graph.edges[~is_hidden], missing=missing)


def measure_coverage(fit_count=60):
    """The fraction of 90% intervals that hold the true value, among the fits that are not refused."""
    random = np.random.default_rng(1)
    cases = [
        ("Decay", "edges + gwdegree({})", 1.0, [-3.2, -1.2, 1.0], 200, 0.0),
        ("30% missing", "edges + gwesp({}, fixed=TRUE)", 0.25, [-3.4, 0.6], 60, 0.3),
    ]
    print_header("Case", "Fits", "Refused", "Parameter", "True", "Mean estimate", "Coverage")
    for name, template, decay, truth, n, fraction in cases:
        fixed_formula = template.replace("{})", "{}, fixed=TRUE)").format(decay)
        fits = []
        for seed, graph in enumerate(
            draw_graphs(gg.Model.from_ergm(fixed_formula, truth[:2], n), fit_count, 200)
        ):
            with contextlib.suppress(gg.ConvergenceError, gg.InputError):
                data, formula = hide_pairs(graph, fraction, random), template.format(0.25)
                fits.append(gg.fit(data, formula, seed=seed, precision=0.1, likelihood=False, workers=1))
        for k, (parameter, value) in enumerate(zip(fits[0].coef.index, truth, strict=True)):
            low, high = np.transpose([fit.interval(0.9).iloc[k] for fit in fits])
            mean, coverage = np.mean((low + high) / 2), np.mean((low < value) & (value < high))
            print_row(name, len(fits), fit_count - len(fits), parameter, value, float(mean), float(coverage))


if __name__ == "__main__":
    run_part(
        measure_likelihood,
        measure_published,
        measure_pseudolikelihood,
        measure_large,
        measure_degenerate,
        measure_tapered,
        measure_coverage,
    )
