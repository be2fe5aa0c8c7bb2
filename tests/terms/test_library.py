"""Every built-in plain term against a count from its definition, and against the locality it declares."""

import math
from functools import cache
from itertools import combinations, permutations

import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from support import graphs

import gibbsgraph as gg
from gibbsgraph import terms as t
from gibbsgraph.graphs import adjacency
from gibbsgraph.graphs.adjacency import Adjacency
from gibbsgraph.parallel import CancellationToken
from gibbsgraph.terms.base.properties import get_properties
from gibbsgraph.terms.base.quantity import restore
from gibbsgraph.terms.base.term import Derived, Term
from gibbsgraph.terms.base.tracker import StatisticTracker
from gibbsgraph.terms.checks.consistency import check_consistency
from gibbsgraph.terms.checks.locality import check_locality

GRAPHLETS = [  # the sorted degrees tell them apart
    *([1, 1], [1, 1, 2], [2, 2, 2], [1, 1, 2, 2], [1, 1, 1, 3]),
    *([2, 2, 2, 2], [1, 2, 2, 3], [2, 2, 3, 3], [3, 3, 3, 3]),
]


def add_attributes(graph):
    nodes = np.arange(graph.n)
    attributes = {"kind": np.array(list("abc"))[nodes % 3], "x": np.cos(nodes), "many": nodes % 9}
    return gg.Graph(graph.n, graph.edges, attributes, {"w": np.sin(np.outer(nodes, nodes))})


def count_partners(G, pairs):
    return np.array([len(G[i].keys() & G[j].keys()) for i, j in pairs], int)


def count_equal(counts, *ks):
    return [np.sum(np.equal(counts, k)) for k in ks]


def sum_geometric_weights(counts, decay):
    return math.exp(decay) * np.sum(1 - (1 - math.exp(-decay)) ** np.array(counts))


def get_degrees(G, nodes=None):
    return np.array([d for _, d in G.degree(nodes)], int)


def get_component_sizes(G):
    return np.array([len(component) for component in nx.connected_components(G)])


@cache
def count_graphlets(G):
    groups = (group for size in (2, 3, 4) for group in combinations(G, size))
    actual = [sorted(len(G[node].keys() & group) for node in group) for group in groups]
    return [actual.count(graphlet) for graphlet in GRAPHLETS]


@cache
def get_cycle_lengths(G):
    return [len(cycle) for cycle in nx.simple_cycles(G, length_bound=7)]


def count_trails(G):
    arcs = [*G.edges, *(edge[::-1] for edge in G.edges)]
    return sum(a != c and d != b for b, c in arcs for a in G[b] for d in G[c]) / 2


def get_edge_species(G):
    return ["".join(sorted(G.nodes[node]["kind"] for node in edge)) for edge in G.edges]


def count_degrees_by_species(G):
    return [n for kind in range(3) for n in count_equal(get_degrees(G, range(kind, len(G), 3)), 0, 2)]


def count_triad_edges(G):
    return [sum(G.has_edge(*pair) for pair in combinations(triad, 2)) for triad in combinations(G, 3)]


COUNTS = {
    t.edges(): lambda G: len(G.edges),
    t.kstars([1, 2, 4]): lambda G: [sum(math.comb(d, k) for d in get_degrees(G)) for k in (1, 2, 4)],
    t.triangles(): lambda G: count_graphlets(G)[2],
    t.open_two_paths(): lambda G: count_graphlets(G)[1],
    t.four_lines(): lambda G: count_graphlets(G)[3],
    t.graphlets(): count_graphlets,
    t.graphlets([2, 1]): lambda G: count_graphlets(G)[2:0:-1],
    t.cycles([3, 4, 5, 6, 7]): lambda G: count_equal(get_cycle_lengths(G), 3, 4, 5, 6, 7),
    t.cycles([4, 3]): lambda G: count_equal(get_cycle_lengths(G), 4, 3),
    t.cycles(5): lambda G: count_equal(get_cycle_lengths(G), 5),
    t.cycles(6): lambda G: count_equal(get_cycle_lengths(G), 6),
    t.three_trails(): count_trails,
    t.degree([3, 0, 1, 99]): lambda G: count_equal(get_degrees(G), 3, 0, 1, 99),
    t.degree([0, 2], by="kind"): count_degrees_by_species,
    t.isolates(): nx.number_of_isolates,
    t.concurrent(): lambda G: np.sum(get_degrees(G) > 1),
    t.degree_three_halves(): lambda G: np.sum(get_degrees(G) ** 1.5),
    t.gwdegree(0.7): lambda G: sum_geometric_weights(get_degrees(G), 0.7),
    t.gwdegree(0): lambda G: np.count_nonzero(get_degrees(G)),
    t.esp([0, 1, 3]): lambda G: count_equal(count_partners(G, G.edges), 0, 1, 3),
    t.nsp([2, 0, 1]): lambda G: count_equal(count_partners(G, nx.non_edges(G)), 2, 0, 1),
    t.dsp([0, 1, 2]): lambda G: count_equal(count_partners(G, combinations(G, 2)), 0, 1, 2),
    t.gwesp(0.5): lambda G: sum_geometric_weights(count_partners(G, G.edges), 0.5),
    t.gwnsp(0): lambda G: np.count_nonzero(count_partners(G, nx.non_edges(G))),
    t.gwdsp(1.5): lambda G: sum_geometric_weights(count_partners(G, combinations(G, 2)), 1.5),
    t.dimers(): lambda G: np.sum(get_component_sizes(G) == 2),
    t.isolatededges(): lambda G: np.sum(get_component_sizes(G) == 2),
    t.components(): nx.number_connected_components,
    t.component_size_sum(): lambda G: np.sum(get_component_sizes(G) ** 2),
    t.component_size_sum(1.5, log=True): lambda G: np.sum(np.log(get_component_sizes(G)) ** 1.5),
    t.bridges(): lambda G: len(list(nx.bridges(G))),
    t.nodematch("kind", levels=-1): lambda G: (
        get_edge_species(G).count("bb") + get_edge_species(G).count("cc")
    ),
    t.nodematch("kind", True, ["c", "a"]): lambda G: [
        get_edge_species(G).count("cc"),
        get_edge_species(G).count("aa"),
    ],
    t.nodematch("many"): lambda G: sum(i % 9 == j % 9 for i, j in G.edges),
    t.nodefactor("kind"): lambda G: ["".join(get_edge_species(G)).count(kind) for kind in "bc"],
    t.nodemix("kind"): lambda G: [get_edge_species(G).count(pair) for pair in ("ab", "bb", "ac", "bc", "cc")],
    t.nodemix("kind", [1, 3], "a.c"): lambda G: get_edge_species(G).count("ac"),
    t.nodecov("x"): lambda G: sum(math.cos(i) + math.cos(j) for i, j in G.edges),
    t.edge_length(["x", "many"]): lambda G: sum(
        math.hypot(math.cos(i) - math.cos(j), i % 9 - j % 9) for i, j in G.edges
    ),
    t.edge_length("x", True): lambda G: sum(math.log(abs(math.cos(i) - math.cos(j))) for i, j in G.edges),
    t.absdiff("x", 2): lambda G: sum((math.cos(i) - math.cos(j)) ** 2 for i, j in G.edges),
    t.edgecov("w"): lambda G: sum(math.sin(i * j) for i, j in G.edges),
    t.degree_products(): lambda G: sum(G.degree[i] * G.degree[j] for i, j in G.edges),
    t.meandeg(): lambda G: get_degrees(G).mean(),
    t.density(): nx.density,
    t.twopath(): lambda G: count_graphlets(G)[1] + 3 * count_graphlets(G)[2],
    t.triadcensus([0, 3, 1, 2]): lambda G: count_equal(count_triad_edges(G), 0, 3, 1, 2),
    t.transitiveties(): lambda G: np.count_nonzero(count_partners(G, G.edges)),
    t.cyclicalties(): lambda G: np.count_nonzero(count_partners(G, G.edges)),
    t.altkstar(2): lambda G: sum(
        (-0.5) ** (k - 2) * math.comb(d, k) for d in get_degrees(G) for k in range(2, d + 1)
    ),
    t.degrange([0, 2], [3, None]): lambda G: [np.sum(get_degrees(G) < 3), np.sum(get_degrees(G) >= 2)],
    t.concurrent(by="kind", levels=-1): lambda G: [np.sum(get_degrees(G)[k::3] > 1) for k in (1, 2)],
    t.gwdegree(0.7, by="kind", levels="c"): lambda G: sum_geometric_weights(get_degrees(G)[2::3], 0.7),
    t.sociality([3, 1]): lambda G: get_degrees(G)[[2, 0]],
    t.hamming("w"): lambda G: sum(G.has_edge(i, j) != (i * j > 0) for i, j in combinations(G, 2)),
    t.absdiffcat("many", ["2", "1"]): lambda G: count_equal([abs(i % 9 - j % 9) for i, j in G.edges], 2, 1),
    t.mm("kind ~ many > 0", levels2=["c.TRUE", "a.FALSE"]): lambda G: [
        sum((i % 3, j % 9 > 0) == cell for i, j in G.to_directed().edges) for cell in [(2, True), (0, False)]
    ],
    t.interaction(t.nodefactor("kind"), t.nodecov("x")): lambda G: [
        sum(((i % 3 == k) + (j % 3 == k)) * (math.cos(i) + math.cos(j)) for i, j in G.edges) for k in (1, 2)
    ],
    t.within_species(t.kstars([1, 2]), "~many < 2", diff=True): lambda G: [
        sum(math.comb(d, k) for d in get_degrees(G.subgraph(i for i in G if (i % 9 < 2) == is_low)))
        for is_low in (False, True)
        for k in (1, 2)
    ],
    t.linear_degree(3): lambda G: -get_degrees(G).sum() * math.log(3),
}


# The inner terms have reach 0, 1 and 2, and no locality.
for inner in t.degree([3, 0, 1, 99]), t.gwdsp(1.5), t.cycles(6), t.bridges():
    COUNTS[t.filtered(inner, t.edgecov("w"), ">", -0.5)] = lambda G, inner=inner: COUNTS[inner](
        nx.restricted_view(G, [], [(i, j) for i, j in G.edges if math.sin(i * j) <= -0.5])
    )
COUNTS[t.filtered(t.esp([0, 1, 3]), t.nodematch("kind"), "==")] = lambda G: COUNTS[t.esp([0, 1, 3])](
    nx.restricted_view(G, [], [(i, j) for i, j in G.edges if i % 3 == j % 3])
)


def check_counts(graph, terms=COUNTS):
    """A value is the sum of the changes as the graph is built, so this tests every one of those changes."""
    graph = add_attributes(graph)
    G = graph.to_networkx()
    for term in terms:
        actual = gg.statistics(graph, term).to_numpy()
        np.testing.assert_allclose(actual, np.ravel(COUNTS[term](G)), atol=1e-9, err_msg=str(term))


def test_every_plain_term_has_a_count():
    exported = [cls for cls in vars(t).values() if isinstance(cls, type) and issubclass(cls, Term)]
    scalar = {cls for cls in exported if not issubclass(cls, Derived) and cls.dimension is None}
    scalar = {cls for cls in scalar if "undirected" in cls.graph_kinds}  # see test_graph_kinds.py
    assert scalar <= {type(term) for term in COUNTS}


@given(graphs(minimum=3, maximum=8))
def test_terms_match_their_definitions(graph):
    check_counts(graph)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("matrix", [True, False])
def test_sparse_graphs_and_hubs_match_too(seed, matrix, monkeypatch):
    monkeypatch.setattr(adjacency, "SMALL_MATRIX", 2048 * matrix)
    G = nx.gnm_random_graph(22, 22, seed=seed)
    G.add_edges_from((0, k) for k in range(1, 20) if seed == 0)
    check_counts(gg.Graph.from_networkx(G))


@pytest.mark.parametrize("term", COUNTS, ids=repr)
def test_locality_holds(term):
    ladder = nx.ladder_graph(6)
    ladder.add_edges_from([(0, 7), (12, 13)])
    for G in ladder, nx.gnm_random_graph(12, 12, seed=1):
        check_locality(term, add_attributes(gg.Graph.from_networkx(G)))


@pytest.mark.parametrize("term", COUNTS, ids=repr)
def test_restore_inverts_describe(term):
    assert restore(term.describe()) == term


def test_the_order_of_nodes_does_not_matter():
    edges = np.array([(0, 1), (1, 2), (2, 0), (2, 3), (3, 4)])
    structural = "bridges + components + cycle(3:5) + nsp(1) + graphletCount"
    values = {
        tuple(gg.statistics(gg.Graph(5, np.take(p, edges)), structural)) for p in permutations(range(5))
    }
    assert len(values) == 1


@pytest.mark.parametrize(
    ("formula", "names"),
    [
        ("degree(d=1:2, by='s')", [f"deg{k}.s.{s}" for s in "aBc" for k in (1, 2)]),
        ("nodemix('s', levels=c('c', 'a'), levels2=TRUE)", ["mix.s.c.c", "mix.s.c.a", "mix.s.a.a"]),
        ("nodemix('s', levels2=c(3, 1))", ["mix.s.B.B", "mix.s.a.a"]),
        ("nodematch('s', diff=TRUE, levels=-2)", ["nodematch.s.a", "nodematch.s.c"]),
        ("nodefactor('flag') + nodefactor('x')", ["nodefactor.flag.TRUE", "nodefactor.x.2"]),
        ("absdiff('x', pow=2) + gwesp(1, fixed=T)", ["absdiff2.x", "gwesp.fixed.1"]),
        ("compsizesum + compsizesum(TRUE, 1)", ["compsizesum.pow.2", "compsizesum.log.pow.1"]),
    ],
)
def test_names_are_those_of_ergm(formula, names):
    graph = gg.Graph(3, attributes={"s": list("aBc"), "flag": [True, False, True], "x": [0.5, 2, 2]})
    assert list(gg.statistics(graph, formula).index) == names


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("gwesb(0.5, fixed=TRUE)", "Did you mean 'gwesp'"),
        ("gwesp(0.5)", "fixed=TRUE"),
        ("gwesp(-1, fixed=TRUE)", "0 or more"),
        ("cycle(8)", "from 3 to 7"),
        ("graphletCount(9)", "from 0 to 8"),
        ("esp", "missing 1 required"),
        ("nodematch('knd')", "Did you mean 'kind'"),
        ("nodematch('kind', 'a')", "true or false"),
        ("nodecov('kind')", "holds text"),
        ("nodecov('gap')", "missing or infinite"),
        ("nodefactor('kind', levels=3)", "positions from 1"),
        ("nodefactor('same')", "one or more different levels"),
        ("edgecov('w')", "no dyad_attributes"),
        ("nodemix('kind', levels2='a.b')", "does not select pairs by name"),
        ("nodefactor('kind', 'b')", "this argument is base"),
        ("nodefactor('kind', levels=LARGEST)", "quoted names"),
        ("nodefactor('kind', levels='B')", "Did you mean 'b'"),
        ("nodematch('kind', levels=c('a', 1))", "mixes text and numbers"),
        ("nodecovrange('same')", "'nodecovrange' is not implemented"),
        ("nodecov(~poly(same, 2))", "the functions are"),
        ("nodecov(~log(same - 1))", "missing or infinite"),
        ("nodecov(~kind + 1)", "needs numbers"),
        ("absdiff(c('same', 'same'))", "one attribute"),
        ("triangle:edges", "dyad_independent"),
        ("F(~edges, ~triangle)", "one value and is dyad_independent"),
        ("F(~transitivity, ~edges)", "change statistic"),
        ("F(edges)", "two one-sided formulas"),
        ("offset(edges)", "only in a fit"),
        ("altkstar(2)", "fixed lambda"),
        ("degrange(3, 2)", "upper limit above"),
        ("(" * 100 + "edges" + ")" * 100, "nests more than"),
        ("compsizesum(3)", "true or false"),
        ("compsizesum(log=TRUE, power=-1)", "infinite"),
    ],
)
def test_bad_arguments_are_explained(formula, message):
    graph = gg.Graph(2, attributes={"kind": ["a", "b"], "gap": [1, np.nan], "same": [1, 1]})
    with pytest.raises(gg.InputError, match=message):
        gg.statistics(graph, formula)


PER_NODE_AND_DERIVED = [
    *(t.node_degrees(), t.node_triangles(), t.local_clustering(), t.mean_clustering(), t.transitivity()),
    *(t.assortativity(), t.clustering_by_degree(3), t.milo(2), t.optimization_degree([1, 2, 3] * 3)),
    *(t.targeted_clustering([0, 0.5, 1] * 3), t.taper(t.kstars([2, 3]), [4, 1], [0.5, 2])),
]


@pytest.mark.parametrize("term", [*COUNTS, *PER_NODE_AND_DERIVED], ids=repr)
def test_built_in_declarations_hold(term):
    check_consistency(term, add_attributes(gg.Graph(9)))


def test_built_in_terms_declare_their_properties():
    graph = add_attributes(gg.Graph(9))
    dyadic = {type(term).__name__ for term in COUNTS if get_properties(term, graph).dyad_independent}
    assert dyadic >= {"edges", "nodematch", "nodefactor", "nodemix", "nodecov", "absdiff", "edgecov"}
    assert get_properties(t.four_lines(), graph).component_additive
    assert not get_properties(t.mean_clustering(), graph).component_additive


def test_cancelled_count_stops_after_one_edge():
    graph, term = gg.Graph.from_networkx(nx.complete_graph(9)), t.triangles()
    tracker, token, g = StatisticTracker([term], graph), CancellationToken(), Adjacency(9)
    tracker.set_cancellation(token)
    token.requested = True
    g.load(graph.edges)
    tracker.recount(g, scratch := Adjacency(9))
    assert scratch.edge_count == 1


def test_cancelled_cycle_count_stops_after_one_neighbour():
    graph, token = gg.Graph(9, list(combinations(range(9), 2))[1:]), CancellationToken()
    tracker, g = StatisticTracker([t.cycles(7)], graph), Adjacency(9)
    tracker.set_cancellation(token)
    token.requested = True
    g.load(graph.edges)
    tracker.record_toggle(g, 0, 1, 1.0)
    assert tracker.terms[0].proposed[0] == math.perm(7, 5) / 7 and not g.mark.any()
