"""Terms beside the peers."""

import math
from functools import partial

import numpy as np
from common import measure_cpu_time, print_header, print_row, run_part
from peers import Case, find_installed_peers, format_ratio, measure_ess_rate, measure_peer_ess_rate

import gibbsgraph as gg
from gibbsgraph import terms as t

FAMILIES = {
    "degrees": "kstar(2:3) + degree(1:2) + gwdegree(0.5, fixed=TRUE)",
    "attributes": "nodematch('kind') + nodefactor('kind') + absdiff('x')",
    "triads": "triangle + threetrail",
    "edgewise partners": "esp(1:2) + gwesp(0.5, fixed=TRUE)",
    "other partners": "nsp(1:2) + gwdsp(0.5, fixed=TRUE)",
    "cycles": "cycle(4:6)",
    "degree ranges": "degrange(1:2, 4) + concurrent('kind') + altkstar(2, fixed=TRUE)",
    "within species": "triangle('kind') + kstar(2, 'kind')",
    "filters": "F(~gwesp(0.5, fixed=TRUE), ~nodematch('kind')) + nodematch('kind'):absdiff('x')",
    "graphlets": "graphletCount(1:8)",
    "components": "components + bridges",
}
FAMILIES_WITHOUT_PEER = {"graphlets", "components"}
SIZES = (100, 1_000, 10_000)
MODELS = {  # the first coefficient is before −ln N
    "edges + gwesp(0.5, fixed=TRUE) + nodematch('kind')": [0.3, 0.7, 0.8],
    "edges + kstar(2) + nsp(1:2)": [4.0, -0.6, -0.1, 0.8],
    "edges + kstar(2) + cycle(4:6)": [3.0, -0.5, 0.8, 0.2, -0.2],
}


def draw_random_graph(n, hubs):
    """A draw from edges + nodecov('x'), with a mean degree near 4. Hubs come from a power law."""
    random = np.random.default_rng(1)
    weights = np.arange(1, n + 1) ** (-0.6 if hubs else 0.0)
    x = np.log(2 * weights / weights.mean() / math.sqrt(n))
    edges = [(i, j) for i in range(n) for j in np.flatnonzero(random.logistic(size=i) < x[i] + x[:i])]
    return gg.Graph(n, edges, {"x": x, "kind": random.choice(list("abc"), n)})


def measure_step_rate(time_steps, min_seconds=0.12):
    """Steps a second, from a run that is made longer until it can be timed."""
    steps = 2_000
    while (cpu_seconds := time_steps(steps)) < min_seconds:
        steps = int(steps * min(2 * min_seconds / max(cpu_seconds, 1e-3), 300))
    return steps / cpu_seconds


def measure_model_step_rate(model, start, min_seconds=0.12):
    def run(steps):
        gg.sample(model, 1, 1, 1, "edges", burnin=steps, thin=1, moves="tnt", start=start, workers=1)

    run(1)
    setup = measure_cpu_time(run, 1)
    return measure_step_rate(lambda steps: measure_cpu_time(run, steps) - setup, max(min_seconds, 4 * setup))


def measure_families(*indices):
    """Each family has a tiny coefficient, so all programs evaluate it along the same tie/no-tie chain."""
    peers = find_installed_peers()
    graphs = [draw_random_graph(n, hubs) for n in SIZES for hubs in (False, True)]
    print_header("Family", *(f"N = {graph.n:,}, degree ≤ {graph.degrees.max():,}" for graph in graphs))
    for index in indices or range(len(FAMILIES)):
        family, terms = list(FAMILIES.items())[index]
        cells = []
        for graph in graphs:
            count = len(gg.statistics(graph.with_edges(()), terms))
            case = Case(f"nodecov('x') + {terms}", [1.0] + [-1e-9] * count, graph)
            rate, *peer_rates = measure_best_step_rates(
                case, () if family in FAMILIES_WITHOUT_PEER else peers.values()
            )
            cells.append(f"{rate / 1e6:.3g}" + (f" ({rate / max(peer_rates):.1f}×)" if peer_rates else ""))
        print_row(family, *cells)


def measure_best_step_rates(case, peers, repeats=3):
    """Return our rate, then each peer's: the best of `repeats`, as background load only slows a run."""
    model, table = gg.Model.from_ergm(case.formula, case.coef, case.start), []
    for _ in range(repeats):
        rates = [measure_model_step_rate(model, case.start)]
        for run in peers:
            rates.append(
                measure_peer_step_rate(run, case, expected_rate=rates[-1] if rates[1:] else rates[0] / 100)
            )
        table.append(rates)
    return np.max(table, axis=0)


def measure_peer_step_rate(run, case, expected_rate):
    steps = int(0.8 * expected_rate) + 2  # R is slow to start, so aim at one run that is long enough
    while (cpu_seconds := run(case, False, 2, steps // 2)[1]) < 0.2:
        steps = int(steps * 0.3 / max(cpu_seconds, 0.02))
    return steps / cpu_seconds


def measure_models(*indices):
    peers = find_installed_peers()
    print_header("Effective samples a second", "N", "gibbsgraph", *peers, "Ratio")
    for index in indices or range(len(MODELS)):
        formula, (per_edge, *others) = list(MODELS.items())[index]
        for n in SIZES[:2]:
            coef = [per_edge - math.log(n), *others]
            nodes = gg.Graph(n, attributes={"kind": np.array(list("abc"))[np.arange(n) % 3]})
            rate, start = measure_ess_rate(gg.Model.from_ergm(formula, coef, nodes), formula)
            peer_rates = [measure_peer_ess_rate(run, Case(formula, coef, start)) for run in peers.values()]
            print_row(f"`{formula}`", n, rate, *peer_rates, format_ratio(rate, peer_rates))


class user_triangles(gg.Term):
    def change(self, g, i, j):
        return g.shared_partners(i, j)


def measure_user_term(*sizes):
    """The best of seven runs each, as background load only slows a run."""
    print_header("Million steps a second", "N", "Built in", "A user's copy", "Ratio")
    for n in sizes or SIZES:
        graph = draw_random_graph(n, hubs=False)
        pair = [gg.Model(-t.nodecov("x") - 0.2 * term, graph) for term in (t.triangles(), user_triangles())]
        rate, user_rate = np.max(
            [[measure_model_step_rate(model, graph) for model in pair] for _ in range(7)], axis=0
        )
        print_row("triangles", n, rate / 1e6, user_rate / 1e6, f"{user_rate / rate:.2f}")


def measure_fibrils(n=100, events=100_000):
    print_header(f"Preset, N = {n}", "Million quench steps a second", "Thousand events a second")
    for kind, source in [*((kind, None) for kind in gg.fibrils.KINDS), ("2-ribbon", "ergmgp")]:
        model = gg.models.fibril(kind, n, source=source)
        quench = partial(gg.fibrils.quench, model, kind, replicas=1, seed=1, workers=1)
        evolve = partial(gg.evolve, model, observe="edges", workers=1)
        quench(1), evolve(events=10)
        cpu_seconds = measure_cpu_time(evolve, events=events, seed=1)
        label = f"{kind}, {source}" if source else kind
        print_row(label, 2**22 / measure_cpu_time(quench, 2**22) / 1e6, events / cpu_seconds / 1e3)


if __name__ == "__main__":
    run_part(measure_families, measure_models, measure_user_term, measure_fibrils)
