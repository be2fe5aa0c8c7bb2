"""Terms on directed and two-mode graphs, against R's ergm and networkx."""

import networkx as nx
import numpy as np
import pytest
from support import reference

import gibbsgraph as gg
from gibbsgraph import terms as t
from gibbsgraph.terms.base.formula import parse_formula
from gibbsgraph.terms.checks.locality import check_locality

REFERENCE = reference("graph_kinds")
POSITIONS = np.arange(1, 15)
X = POSITIONS**2 % 7
GRAPHS = {
    "directed": gg.Graph(
        14,
        REFERENCE["edges"]["directed"],
        {"k": list("abc" * 5)[:14], "x": X},
        {"w": (3 * POSITIONS[:, None] + POSITIONS**2) % 5},
        directed=True,
    ),
    "two-mode": gg.Graph(
        14, REFERENCE["edges"]["two-mode"], {"k": list("ababac" + "bd" * 4), "x": X}, bipartite=6
    ),
}


@pytest.mark.parametrize("kind", GRAPHS)
def test_names_and_values_are_those_of_ergm(kind):
    for formula, expected in REFERENCE[kind].items():
        actual = gg.statistics(GRAPHS[kind], formula)
        assert list(actual.index) == list(expected), formula
        assert actual.tolist() == pytest.approx(list(expected.values())), formula


@pytest.mark.parametrize("seed", [1, 2])
def test_a_dense_directed_graph_matches_matrix_counts(seed):
    network = nx.gnp_random_graph(12, 0.55, seed=seed, directed=True)
    a, is_pair = nx.to_numpy_array(network, dtype=int), ~np.eye(12, dtype=bool)
    both = a * a.T
    partners = {"OTP": a @ a, "ITP": (a @ a).T, "RTP": both @ both, "OSP": a @ a.T, "ISP": a.T @ a}
    for name, counts in partners.items():
        for term, mask in (t.desp, a == 1), (t.ddsp, is_pair), (t.dnsp, is_pair & (a == 0)):
            expected = np.bincount(counts[mask], minlength=12)
            assert gg.statistics(network, term(range(12), name)).tolist() == expected.tolist(), (name, term)
    census = gg.statistics(network, "triadcensus(0:15)").rename(
        lambda name: name.removeprefix("triadcensus.")
    )
    assert census.to_dict() == nx.triadic_census(network)
    assert gg.statistics(network, "node_mutual_degrees").tolist() == both.sum(axis=1).tolist()


def test_directed_observables_match_networkx():
    graph = GRAPHS["directed"]
    network, counts = graph.to_networkx(), gg.statistics(graph, "ttriple + twopath")
    expected = [37, nx.density(network), nx.number_weakly_connected_components(network), 1]
    expected += [nx.reciprocity(network), counts["ttriple"] / counts["twopath"]]
    assert gg.statistics(graph).tolist() == pytest.approx(expected)
    for name, degrees in {"in": network.in_degree, "out": network.out_degree}.items():
        actual = gg.statistics(graph, f"{name}_degree_distribution")
        assert actual.tolist() == np.bincount([degree for _, degree in degrees]).tolist()


@pytest.mark.parametrize("kind", GRAPHS)
def test_localities_and_declarations_hold(kind):
    formulas = {
        "directed": "ostar(2) + idegree(1) + gwodegree(1, TRUE) + nodeifactor('k') + nodemix('k')",
        "two-mode": "b2star(2) + b1dsp(0:1) + gwb2dsp(1, TRUE) + b1concurrent + b1nodematch('k')",
    }
    for term in parse_formula(formulas[kind]):
        gg.check_term(term, GRAPHS[kind], trials=10)
        if kind == "two-mode":
            check_locality(term, GRAPHS[kind])


def test_the_modes_need_not_be_in_order():
    shuffled = GRAPHS["two-mode"].reorder_nodes(np.random.default_rng(1).permutation(14))
    formula = "b1star(2) + b2degree(1) + b1factor('k') + b2cov('x') + nodemix('k') + b1dsp(0:1)"
    assert gg.statistics(shuffled, formula).equals(gg.statistics(GRAPHS["two-mode"], formula))


class bifans(gg.DirectedTerm):
    """Two senders that have two receivers in common."""

    def change_arc(self, g, tail, head):
        count = 0
        for other_tail in self.predecessors(g, head):
            for other_head in self.successors(g, tail):
                count += self.has_arc(g, other_tail, other_head)
        return count


class undirected_degree_sum(gg.Term):
    def change(self, g, i, j):
        return 2


def test_a_user_term_of_directed_graphs():
    def count_bifans(graph):
        a = graph.to_scipy().toarray()
        shared = np.triu(a @ a.T, 1)
        return (shared * (shared - 1)).sum() / 2

    gg.check_term(bifans(), gg.Graph(6, directed=True), count_bifans, trials=40)
    assert gg.statistics(GRAPHS["directed"], bifans()).item() == count_bifans(GRAPHS["directed"]) > 0
    assert gg.Model(bifans(), GRAPHS["directed"]).coef.tolist() == [-1]


def test_a_target_takes_a_directed_statistic():
    assert gg.statistics(GRAPHS["directed"], t.target("mutual", 10)).item() == 6


@pytest.mark.parametrize(
    ("graph", "observe", "cause"),
    [
        (GRAPHS["directed"], "kstar(2)", "kstar is for undirected graphs, and this graph is directed"),
        (GRAPHS["directed"], "b1star(2)", "b1star is for two-mode graphs"),
        (GRAPHS["directed"], "mean_distance", "mean_distance is for undirected graphs"),
        (GRAPHS["directed"], "esp(1, type='OOP')", "Unknown type of shared partner"),
        (GRAPHS["directed"], undirected_degree_sum(), "Subclass DirectedTerm"),
        (GRAPHS["two-mode"], "mutual", "mutual is for directed graphs, and this graph is two-mode"),
        (gg.Graph(3), "ostar(2)", "ostar is for directed graphs"),
        (gg.Graph(3), "gwb1dsp(1, TRUE)", "gwb1dsp is for two-mode graphs"),
    ],
)
def test_a_term_of_another_kind_is_refused_by_name(graph, observe, cause):
    with pytest.raises(gg.InputError, match=cause):
        gg.statistics(graph, observe)


@pytest.mark.parametrize("formula", ["triangle", "gwesp(0.5, fixed=TRUE)", "mean_clustering"])
def test_a_two_mode_model_refuses_triangles(formula):
    with pytest.raises(gg.InputError, match="no meaning in a two-mode graph"):
        gg.Model.from_ergm(formula, [1.0], GRAPHS["two-mode"])
