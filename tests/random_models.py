"""Random strongly coupled models with known answers, for the tests and for `benchmarks/hidden_phases.py`."""

import math
from functools import cache
from itertools import combinations

import networkx as nx
import numpy as np
from scipy.optimize import linprog

import gibbsgraph as gg
from gibbsgraph import terms as t

OBSERVED = ["edges", "triangle", "kstar(2)", "nodematch('species')", "isolates"]
MAX_SCORE = 5.5  # standard errors; 5,000 honest estimates all pass with probability 0.9998

TERM_FACTORIES = [
    t.triangles,
    t.open_two_paths,
    t.four_lines,
    t.isolates,
    t.concurrent,
    t.dimers,
    t.components,
    t.bridges,
    t.component_size_sum,
    t.degree_three_halves,
    t.three_trails,
    t.degree_products,
    t.transitivity,
    t.mean_clustering,
    t.assortativity,
    t.node_degrees,
    t.node_triangles,
    t.local_clustering,
    lambda: t.kstars([2, 3]),
    lambda: t.cycles(4),
    lambda: t.cycles([5, 6]),
    lambda: t.degree([1, 2, 3]),
    lambda: t.esp([0, 1, 2]),
    lambda: t.dsp([1, 2]),
    lambda: t.nsp([1, 2, 3]),
    lambda: t.gwesp(0.5),
    lambda: t.gwdsp(0.5),
    lambda: t.gwnsp(0.5),
    lambda: t.gwdegree(0.7),
    lambda: t.graphlets([4, 5, 6, 7]),
    lambda: t.nodematch("species"),
    lambda: t.nodefactor("species"),
    lambda: t.nodemix("species"),
    lambda: t.nodecov("charge"),
    lambda: t.absdiff("charge"),
    lambda: t.edgecov("distance"),
    lambda: t.target(t.triangles(), 3),
    lambda: t.targeted_clustering(0.5),
]


def draw_small_model(seed, max_nodes=7):
    """Two to four terms of the library, with coefficients up to about 30, bounds and conserved quantities."""
    rng = np.random.default_rng([1, seed])
    n = int(rng.integers(4, max_nodes + 1))
    distances = rng.random((n, n))
    attributes = {
        "species": rng.permutation(["a", "b", *rng.choice(["a", "b"], n - 2)]),
        "charge": rng.normal(size=n),
    }
    graph = gg.Graph(n, [], attributes, {"distance": distances + distances.T})
    scale = rng.choice([3.0, 10.0, 30.0])
    hamiltonian = scale * rng.normal() * t.edges()
    for index in rng.choice(len(TERM_FACTORIES), rng.integers(1, 4), replace=False):
        term = TERM_FACTORIES[index]()
        hamiltonian += scale * rng.normal(size=len(gg.statistics(graph, term))) * rng.choice([0.3, 1]) * term
    max_degree = [None, None, int(rng.integers(2, n)), rng.integers(1, n, n)][rng.integers(4)]
    conserve = [None, None, None, "edges", "degrees"][rng.integers(5)]
    if conserve:
        capacities, edges, density = (
            np.full(n, n if max_degree is None else max_degree),
            [],
            rng.uniform(0.3, 0.7),
        )
        for i, j in rng.permutation(list(combinations(range(n), 2))):
            if capacities[i] and capacities[j] and rng.random() < density:
                capacities[[i, j]] -= 1
                edges.append((i, j))
        graph = graph.with_edges(edges)
    return gg.Model(hamiltonian, graph, max_degree=max_degree, conserve=conserve)


def compute_exact_means(model):
    """Count `OBSERVED` with NumPy on every graph that is not negligible."""
    exact, (rows, columns) = gg.exact(model), np.triu_indices(model.n, 1)
    is_likely = exact.probabilities > 1e-13
    matrices = np.zeros((is_likely.sum(), model.n, model.n), np.int8)
    for bit, (i, j) in enumerate(zip(rows, columns, strict=True)):
        matrices[:, i, j] = matrices[:, j, i] = exact.codes[is_likely] >> bit & 1
    degrees, species = matrices.sum(axis=2, dtype=np.int8), model.graph.attributes["species"]
    counts = [
        degrees.sum(axis=1) / 2,
        sum(
            matrices[:, i, j] & matrices[:, j, k] & matrices[:, i, k]
            for i, j, k in combinations(range(model.n), 3)
        ),
        (degrees * (degrees - 1)).sum(axis=1) / 2,
        matrices[:, species[:, None] == species].sum(axis=1) / 2,
        (degrees == 0).sum(axis=1),
    ]
    return np.array(counts) @ exact.probabilities[is_likely] / exact.probabilities[is_likely].sum()


def compute_scores(run):
    """Return the distance of each mean from its exact value, in the run's own standard errors."""
    summary, expected = run.summary(), compute_exact_means(run.model)
    return (summary["mean"] - expected).abs() / (summary["mcse"] + 1e-8)


CAGES = [
    nx.cubical_graph,
    nx.petersen_graph,
    nx.octahedral_graph,
    nx.icosahedral_graph,
    nx.dodecahedral_graph,
    nx.heawood_graph,
    nx.moebius_kantor_graph,
    nx.truncated_tetrahedron_graph,
    nx.frucht_graph,
    lambda: nx.line_graph(nx.cubical_graph()),
    lambda: nx.hypercube_graph(4),
    lambda: nx.circular_ladder_graph(5),
    lambda: nx.grid_2d_graph(3, 3, periodic=True),
    lambda: nx.circulant_graph(13, [1, 5]),
]
MIN_MARGIN = 2.0  # kT per node
SHAPE_TERMS = "edges + triangle + cycle(4:6) + esp(0:3) + nsp(1:4)"


def tile_motif(motif, rng, attributes=None):
    """Return 40 to 200 nodes in random order, covered with copies of `motif` but for any remainder."""
    motif = nx.convert_node_labels_to_integers(motif)
    size = len(motif)
    copies = rng.integers(math.ceil(40 / size), 200 // size + 1)
    n = min(size * copies + rng.choice([0, 0, rng.integers(size)]), 200)
    nodes = rng.permutation(n)[: size * copies].reshape(copies, size)
    return gg.Graph(n, nodes[:, list(motif.edges)].reshape(-1, 2), attributes)


def count_shapes(motif):
    graph = gg.Graph.from_networkx(motif)
    return gg.statistics(graph, SHAPE_TERMS).values / graph.n


@cache
def count_competing_shapes(max_degree):
    """Return the counts per node of many graphs: all small ones, cages, blocks, fibrils and regular ones."""
    graphs = [graph for graph in nx.graph_atlas_g()[1:209] if nx.is_connected(graph)]
    graphs += [build_cage() for build_cage in CAGES]
    graphs += [nx.complete_bipartite_graph(a, b) for a in range(2, 6) for b in range(a, 6)]
    graphs += [
        gg.fibrils.build(kind, k, ring=True).to_networkx() for kind in gg.fibrils.KINDS for k in (4, 5, 6, 9)
    ]
    graphs += [
        nx.circulant_graph(n, steps) for n in range(7, 17) for steps in combinations(range(1, n // 2 + 1), 2)
    ]
    graphs += [nx.random_regular_graph(max_degree, n, seed) for n in (8, 10, 12, 16, 60) for seed in range(6)]
    return np.array(
        [count_shapes(graph) for graph in graphs if max(dict(graph.degree).values()) <= max_degree]
    )


def plant_shape(motif, rng):
    """Choose coefficients under which the motif beats its competitors by the most, and one edge is costly."""
    counts, max_degree = count_shapes(motif), max(dict(motif.degree).values())
    variants = [nx.restricted_view(motif, [], [edge]) for edge in motif.edges]
    variants += [nx.double_edge_swap(nx.Graph(motif), seed=seed) for seed in range(10)]
    gaps = np.vstack([count_competing_shapes(max_degree), *map(count_shapes, variants)]) - counts
    gaps = gaps[np.abs(gaps).max(axis=1) > 1e-9]
    rows = np.vstack([gaps, count_shapes(nx.path_graph(2))])  # each times the coefficients is below −margin
    limits = rng.uniform(20, 60, len(counts))
    bounds = [*zip(-limits, np.where(counts > 0, limits, -limits), strict=True), (None, None)]
    solution = linprog(
        [0] * len(counts) + [-1],
        np.column_stack([rows, np.ones(len(rows))]),
        np.zeros(len(rows)),
        bounds=bounds,
    )
    *coef, margin = solution.x
    if margin < MIN_MARGIN:
        return None
    planted, conserve = tile_motif(motif, rng), [None, None, "edges", "degrees"][rng.integers(4)]
    nodes = gg.null_model(planted, "degrees", draws=1, seed=1).graph(0) if conserve else planted.n
    return gg.Model.from_ergm(SHAPE_TERMS, coef, nodes, max_degree, conserve), planted


def plant_cage(rng):
    return plant_shape(CAGES[rng.integers(len(CAGES))](), rng) or plant_cage(rng)


def plant_fibril(rng):
    kind = gg.fibrils.KINDS[rng.integers(1, len(gg.fibrils.KINDS))]
    ring = gg.fibrils.build(kind, int(rng.integers(7, 14)), ring=True).to_networkx()
    return plant_shape(ring, rng) or plant_cage(rng)


def plant_ring(rng):
    size = int(rng.integers(4, 8))
    planted, cost = tile_motif(nx.cycle_graph(size), rng), rng.uniform(15, 30)
    return gg.Model.from_ergm(f"edges + cycle({size})", [-cost, size * (cost + 10)], planted.n, 2), planted


def plant_cliques(rng):
    size = int(rng.integers(4, 13))
    planted, cost = tile_motif(nx.complete_graph(size), rng), rng.uniform(8, 20)
    return gg.Model.from_ergm(
        "edges + triangle", [-cost, 3 * (cost + 4) / (size - 2)], planted.n, size - 1
    ), planted


def plant_bicliques(rng):
    size = int(rng.integers(3, 11))
    planted, cost = tile_motif(nx.complete_bipartite_graph(size, size), rng), rng.uniform(8, 20)
    coef = [-cost, -cost, 4 * (cost + 4) / (size - 1) ** 2]
    return gg.Model.from_ergm("edges + triangle + cycle(4)", coef, planted.n, size), planted


def plant_multipartite_blocks(rng):
    size, block_count = int(rng.integers(2, 5)), int(rng.integers(3, 5))
    planted = tile_motif(nx.complete_multipartite_graph(*[size] * block_count), rng)
    degree, cost = size * (block_count - 1), rng.uniform(8, 20)
    formula = f"edges + esp({degree - size}) + nsp({degree})"
    return gg.Model.from_ergm(formula, [-cost, cost + 3, 20], planted.n, degree), planted


def plant_hub(rng):
    n = int(rng.integers(40, 201))
    cost = rng.uniform(6, 12)
    planted = gg.Graph(n, rng.permutation(n)[list(nx.star_graph(n - 1).edges),])
    coef = [-cost, 2 * (cost + 12) / n, -2 * cost, -2 * cost]
    return gg.Model.from_ergm("edges + kstar(2) + cycle(4) + triangle", coef, n), planted


def plant_species_clique(rng):
    n, size = int(rng.integers(40, 201)), int(rng.integers(10, 30))
    species = rng.choice(["a", "c"], n)
    members = rng.choice(n, size, replace=False)
    species[members] = "b"
    planted = gg.Graph(n, list(combinations(members, 2)), {"species": species})
    formula = "edges + nodematch('species', diff=TRUE, levels='b') + triangle"
    return gg.Model.from_ergm(formula, [-400, 392, 36 / (size - 2)], planted.with_edges([])), planted


PLANTERS = [
    plant_cage,
    plant_cliques,
    plant_fibril,
    plant_hub,
    plant_cage,
    plant_bicliques,
    plant_species_clique,
    plant_ring,
    plant_cage,
    plant_multipartite_blocks,
]


def draw_planted_model(seed):
    """Return a model, and a graph that far outweighs its disordered phase."""
    return PLANTERS[seed % len(PLANTERS)](np.random.default_rng([2, seed]))


def compute_log_weight(model, graph):
    return sum(
        theta @ np.nan_to_num(gg.statistics(graph, term).values) for term, theta in model.theta.items()
    )


def compute_shortfall(run, planted):
    """Return by how much the log weight of the last draws is below that of `planted`, in kT per node.

    The labellings of another structure, and thermal motion, can make up for about 1.
    """
    drawn = [compute_log_weight(run.model, run.graph(chain)) for chain in range(run.data.sizes["chain"])]
    return (compute_log_weight(run.model, planted) - min(drawn)) / planted.n
