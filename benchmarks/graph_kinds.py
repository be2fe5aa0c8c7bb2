"""Directed and two-mode graphs: fits beside ergm and ergmx, and shuffles beside igraph."""

from functools import partial
from pathlib import Path

import networkx as nx
import numpy as np
from common import print_header, print_row, run_part, time_call
from nulls import rewire_copy
from peers import run_r

import gibbsgraph as gg
from gibbsgraph.graphs.cover import to_cover
from gibbsgraph.null_models.shuffle import Shuffle

FORMULAS = {
    "samplk3": "edges + mutual",
    "davis": "edges + b1star(2)",
    "faux.dixon.high": "edges + mutual + nodematch('grade') + nodematch('race') + gwesp(0.1, fixed=TRUE)",
}
R_PROGRAM = """
suppressMessages(library(ergm))
data(samplk); data(faux.dixon.high)
davis <- network(matrix(c({incidence}), 18), bipartite = 18, directed = FALSE)
seconds <- system.time(fit <- suppressMessages(ergm({name} ~ {formula}, control = control.ergm(seed = 1))))
write.csv(data.frame(coef = coef(fit)), "table.csv")
cat(seconds[["user.self"]])
"""


def measure_fits(*names):
    """Each fit has default settings and one core, and includes the log-likelihood."""
    import ergmx.datasets

    davis = nx.davis_southern_women_graph()
    incidence = gg.Graph.from_networkx(davis).to_scipy().toarray()[:18, 18:]
    print_header("Network", "Ours, s", "ergm", "ergmx", "Ratio", "Largest difference from ergm, in s.e.")
    for name in names or FORMULAS:
        formula, network = FORMULAS[name], davis if name == "davis" else ergmx.datasets.load(name)
        gg.fit(network, formula, seed=0, workers=1, precision=1, likelihood=False)  # compiles
        fit, seconds = time_call(gg.fit, network, formula, seed=1, workers=1)
        options = {"bipartite": "bipartite"} if name == "davis" else {}
        ergmx_seconds = time_call(ergmx.ergm, network, formula, seed=1, **options)[1]
        program = R_PROGRAM.format(
            name=name, formula=formula, incidence=str(incidence.T.ravel().tolist())[1:-1]
        )
        table, output = run_r(gg.Graph(2, [(0, 1)]), program)  # the program loads its own network
        ergm_seconds, coef = float(output), table["coef"].to_numpy()
        ratio, difference = (
            min(ergm_seconds, ergmx_seconds) / seconds,
            ((fit.coef - coef) / fit.se).abs().max(),
        )
        print_row(name, seconds, ergm_seconds, ergmx_seconds, ratio, difference)


def compute_overlap(graph, edge_lists):
    """Return the mean share of the graph's arcs that the draws have, and its standard error."""
    shares = [np.isin(graph.edges @ [graph.n, 1], edges @ [graph.n, 1]).mean() for edges in edge_lists]
    return np.mean(shares), np.std(shares, ddof=1) / len(shares) ** 0.5


def measure_shuffles(*paths):
    """Arguments are lists of arcs. Each gets the fewest swaps per arc that reach the final overlap."""
    networks = {Path(path).stem: gg.read_graph(path, directed=True) for path in paths}
    grown = nx.DiGraph(nx.scale_free_graph(20_000, 0.1, 0.8, 0.1, delta_in=2, delta_out=2, seed=1))
    grown.remove_edges_from(list(nx.selfloop_edges(grown)))
    networks["grown"] = gg.Graph.from_networkx(grown)
    print_header("Network", "Arcs", "Swaps an arc: igraph, ours", "igraph, ms a draw", "Ours", "Ratio")
    for name, graph in networks.items():
        count, peer = len(graph.edges), gg.Graph(graph.n, graph.edges, directed=True).to_igraph()
        seeds = np.random.SeedSequence(1).spawn(int(np.clip(5e5 / count, 4, 500)))
        shuffle = Shuffle(to_cover(graph), False, seeds[0], 1.0)
        floor, error = compute_overlap(graph, [np.sort(shuffle.draw(seed)) % graph.n for seed in seeds])
        results = []
        for is_peer in True, False:
            for sweeps in range(2, 25):
                shuffle.steps = sweeps * count
                draw = partial(rewire_copy, peer) if is_peer else shuffle.draw
                draws, seconds = time_call(
                    list, map(draw, [shuffle.steps] * len(seeds) if is_peer else seeds)
                )
                edge_lists = [np.array(d.get_edgelist()) if is_peer else np.sort(d) % graph.n for d in draws]
                overlap, overlap_error = compute_overlap(graph, edge_lists)
                if overlap <= floor + 2 * np.hypot(error, overlap_error):
                    break
            results.append((sweeps, 1e3 * seconds / len(seeds)))
        (peer_sweeps, peer_ms), (sweeps, ms) = results
        print_row(name, count, f"{peer_sweeps}, {sweeps}", peer_ms, ms, peer_ms / ms)


if __name__ == "__main__":
    run_part(measure_fits, measure_shuffles)
