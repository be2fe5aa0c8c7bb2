"""Null models beside igraph's rewire. Arguments are graph files."""

from functools import partial
from pathlib import Path

import igraph
import networkx as nx
import numpy as np
from common import grow_network, print_header, print_row, run_part, time_call

import gibbsgraph as gg
from gibbsgraph.null_models.shuffle import Shuffle


def load_networks(paths, *grown_sizes):
    yield from ((Path(path).stem, gg.read_graph(path)) for path in paths)
    yield from (("grown", grow_network(*size)) for size in grown_sizes)


def compute_overlap(graph, edge_lists):
    """The mean share of the graph's edges that the draws have, and its standard error."""
    codes = [np.sort(edges) @ [graph.n, 1] for edges in [graph.edges, *edge_lists]]
    shares = [np.isin(codes[0], draw_codes).mean() for draw_codes in codes[1:]]
    return np.mean(shares), np.std(shares, ddof=1) / len(shares) ** 0.5


def measure_shuffles(*paths):
    """igraph gets the fewest swaps per edge that bring its overlap down to ours."""
    overlaps, times = "Overlap: igraph, ours", ("igraph, ms a draw", "Ours at equal swaps", "Ratio")
    print_header("Network", "Edges", "Swaps an edge", overlaps, *times, "`null_model`", "Ratio")
    for name, graph in load_networks(paths, (40_000, 3)):
        count, peer = len(graph.edges), igraph.Graph(graph.n, graph.edges.tolist())
        draws = int(np.clip(1e6 / count, 8, 1000))
        gg.null_model(graph, draws=1, seed=0, workers=1)  # compiles
        null, call_seconds = time_call(gg.null_model, graph, draws=draws, seed=1, workers=1)
        floor, error = compute_overlap(graph, null.graphs.edge_lists)
        for sweeps in range(2, 13):
            copies, peer_seconds = time_call(list, map(partial(rewire_copy, peer), [sweeps * count] * draws))
            peer_overlap, peer_error = compute_overlap(graph, [copy.get_edgelist() for copy in copies])
            if peer_overlap <= floor + 2 * np.hypot(error, peer_error):
                break
        shuffle = Shuffle(graph, False, np.random.SeedSequence(1), 1.0)
        shuffle.steps = sweeps * count
        edge_lists, shuffle_seconds = time_call(
            list, map(shuffle.draw, np.random.SeedSequence(1).spawn(draws))
        )
        overlaps, ms = f"{peer_overlap:.1%}, {compute_overlap(graph, edge_lists)[0]:.1%}", 1e3 / draws
        print_row(
            name,
            count,
            sweeps,
            overlaps,
            peer_seconds * ms,
            shuffle_seconds * ms,
            peer_seconds / shuffle_seconds,
            call_seconds * ms,
            peer_seconds / call_seconds,
        )


def rewire_copy(graph, swaps):
    copy = graph.copy()
    copy.rewire(swaps)
    return copy


def measure_annealing(*paths):
    preserve, observables = ["degrees", "local_clustering"], ["transitivity", "mean_clustering"]
    gg.null_model(nx.karate_club_graph(), preserve, draws=1, seed=0, workers=1)  # compiles
    error_headers = "Miss in transitivity", "in mean clustering", "node by node"
    print_header("Network", "Edges", "Largest degree", "Seconds", *error_headers, "Overlap")
    for name, graph in load_networks(paths, (40_000, 3), (250_000, 4)):
        null, cpu_seconds = time_call(gg.null_model, graph, preserve, draws=1, seed=1, workers=1)
        shares = (
            (gg.statistics(null.graphs[0], observables) / gg.statistics(graph, observables) - 1)
            .abs()
            .tolist()
        )
        shares += [null.data[key].item() for key in ("local_clustering_miss", "edge_overlap")]
        print_row(
            name, len(graph.edges), graph.degrees.max(), cpu_seconds, *(f"{share:.1%}" for share in shares)
        )


if __name__ == "__main__":
    run_part(measure_shuffles, measure_annealing)
