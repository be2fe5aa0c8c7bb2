"""Effective samples a second, for this package, ergmx and R's ergm, each on one core.

All times are CPU times. Our figure is for a whole default call of `sample`, with its burn-in and diagnostics.
A peer starts from one of our equilibrium graphs, gets the thinning that suits it, has its set-up time taken
off, and is credited with its best share of triadic proposals. One estimator serves all programs.
"""

import importlib.util
import math
import os
import shutil
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

import gibbsgraph as gg
from gibbsgraph.mcmc.diagnostics import estimate

RSCRIPT = os.environ.get("RSCRIPT") or shutil.which("Rscript")
TARGET_ESS = 200  # effective samples in a peer's run, unless that takes over MAX_SECONDS seconds
MAX_SECONDS = 8.0
TRIADIC_SHARES = (0.0, 0.25, 0.5, 0.75)  # tried in turn, until one is clearly worse than the best
R_NETWORK = """
suppressMessages(library(ergm))
nodes <- read.csv("nodes.csv"); ends <- as.matrix(read.csv("edges.csv")) + 1
g <- network.initialize(nrow(nodes), directed = FALSE)
if (nrow(ends)) g <- network.edgelist(ends, g)
for (name in names(nodes)[-1]) g %v% name <- nodes[[name]]
"""
R_PROGRAM = """
draw <- function(count, interval) simulate(
  g ~ {formula}, coef = c({coef}), constraints = ~{constraints}, nsim = count, output = "stats", seed = 1,
  control = control.simulate.formula(MCMC.burnin = 0, MCMC.interval = interval, MCMC.prop = ~{proposal}))
invisible(draw(2, 1))
setup <- system.time(draw(2, 1))[["user.self"]]
total <- system.time(trace <- draw({draws}, {thin}))[["user.self"]]
write.csv(trace, "table.csv", row.names = FALSE)
cat(total - setup)
"""


@dataclass
class Case:
    """A model as the peers take it. The slowest statistic of the formula is the one that counts."""

    formula: str
    coef: list[float]
    start: gg.Graph
    max_degree: int | None = None


def get_min_ess(trace):
    return min(estimate(column[None]).ess for column in np.asarray(trace, float).T)


def measure_ess_rate(model, observe, seconds=3.0, **options):
    """Return the effective samples per CPU second, and a graph at equilibrium."""
    gg.sample(model, draws=4, observe=observe, seed=0, workers=1, **options)  # compiles
    draws = min(4000, 10**7 // model.n)
    while True:
        start_time = time.process_time()
        run = gg.sample(model, draws, observe=observe, seed=1, workers=1, keep=1, **options)
        cpu_seconds = time.process_time() - start_time
        if cpu_seconds > 0.75 * seconds:
            return run.summary()["ess"].min() / cpu_seconds, run.graph()
        draws = math.ceil(1.1 * draws * seconds / cpu_seconds)


def format_ratio(rate, peer_rates):
    return f"{rate / max(peer_rates):.1f}" if peer_rates else ""


def run_ergmx(case, triadic, draws, thin):
    import ergmx
    import igraph

    attributes = {name: values.tolist() for name, values in case.start.attributes.items()}
    graph = igraph.Graph(case.start.n, case.start.edges.tolist(), vertex_attrs=attributes)

    def time_simulation(count, interval):
        start_time = time.process_time()
        trace = ergmx.simulate(
            graph,
            case.formula,
            case.coef,
            count,
            constraints=case.max_degree and f"bd(maxout={case.max_degree})",
            output="stats",
            seed=1,
            burnin=0,
            interval=interval,
            triadic_weight=float(triadic),
        )
        return trace, time.process_time() - start_time

    time_simulation(2, 1)
    setup = time_simulation(2, 1)[1]
    trace, total = time_simulation(draws, thin)
    return trace, total - setup


def run_ergm(case, triadic, draws, thin):
    program = R_PROGRAM.format(
        formula=case.formula,
        coef=", ".join(map(str, case.coef)),
        constraints=f"bd(maxout = {case.max_degree})" if case.max_degree else ".",
        proposal=f"sparse + triadic(triFocus = {triadic})" if triadic else "sparse",
        draws=draws,
        thin=thin,
    )
    trace, seconds = run_r(case.start, program)
    return trace, float(seconds)


def run_r(graph, program):
    """Run a program on the network `g`. Return the table that it writes to table.csv, and what it prints."""
    with tempfile.TemporaryDirectory() as name:
        directory = Path(name)
        pd.DataFrame(graph.attributes, range(graph.n)).to_csv(directory / "nodes.csv")
        pd.DataFrame(graph.edges).to_csv(directory / "edges.csv", index=False)
        (directory / "run.R").write_text(R_NETWORK + program)
        process = subprocess.run(
            [RSCRIPT, "run.R"], cwd=directory, capture_output=True, text=True, check=True
        )
        return pd.read_csv(directory / "table.csv"), process.stdout


def find_installed_peers():
    peers = {"ergmx": run_ergmx} if importlib.util.find_spec("ergmx") else {}
    if RSCRIPT and subprocess.run([RSCRIPT, "-e", "library(ergm)"], capture_output=True).returncode == 0:
        peers["ergm"] = run_ergm
    return peers


def measure_peer_ess_rate(run, case, seconds=0.5):
    """Return a peer's effective samples per CPU second at its best share of triadic proposals."""
    rates = []
    for triadic in TRIADIC_SHARES:
        thin = max(20, len(case.start.edges) // 2)
        draws = max(500, 2_000_000 // thin // 4)
        while True:
            trace, cpu_seconds = run(case, triadic, draws, thin)
            ess, cpu_seconds = get_min_ess(trace), max(cpu_seconds, 1e-3)
            is_dominated = (
                rates and ess > TARGET_ESS / 8 and cpu_seconds > 0.1 and 1.5 * ess / cpu_seconds < max(rates)
            )
            if (
                is_dominated
                or cpu_seconds > MAX_SECONDS / 2
                or (ess > TARGET_ESS and cpu_seconds > seconds / 2)
            ):
                break
            growth = min(max(1.5 * TARGET_ESS / ess, seconds / cpu_seconds, 2), MAX_SECONDS / cpu_seconds)
            steps = draws * thin * growth
            thin = max(thin, int(draws * thin / ess / 4))  # four draws to an autocorrelation time
            draws = math.ceil(steps / thin)
        rates.append(ess / cpu_seconds)
        if rates[-1] < 0.9 * max(rates):
            break
    return max(rates)
