"""Cluster weights against enumeration, closed forms and published counts."""

import math

import numpy as np
import pytest
from scipy import stats

import gibbsgraph as gg
from gibbsgraph import terms as t
from gibbsgraph.compiled.random import derive_seed
from gibbsgraph.equilibrium.clusters import enumeration, partitions
from gibbsgraph.equilibrium.clusters.layout import BinLayout, SizeLimits, list_compositions

MIXTURE = gg.Graph(7, attributes={"kind": list("abababa")})
SMALL_MODELS = {
    "motional": gg.models.motional(3, 7, 0.3),
    "energies": gg.Model(0.4 * t.edges() - 0.5 * t.triangles() + 0.3 * t.isolates(), 7, 0.9, max_degree=4),
    "species": gg.Model(
        0.3 * t.edges() + 0.8 * t.nodematch("kind") - 0.3 * t.triangles(),
        MIXTURE,
        max_degree=[3, 4] * 3 + [3],
    ),
    "inert node": gg.Model(-0.2 * t.edges() + 0.2 * t.components(), 7, max_degree=[0, 3, 3, 3, 3, 3, 3]),
}
OBSERVE = ["edges + triangle", "components", "transitivity", "mean_component_size", "largest_component"]


class squared_degrees(gg.Term):
    def change(self, g, i, j):
        return 2 * (g.degree[i] + g.degree[j] + 1)

    def declare_properties(self):
        return gg.TermProperties(component_additive=True, node_data=())


@pytest.fixture(scope="module")
def droplets():
    return gg.compute_cluster_weights(gg.models.motional(2, 500, 0.12), seed=1, workers=1)


def assert_within_errors(table, expected):
    excess = (table["mean"] - expected).abs() - 4.5 * table["se"]
    assert (excess <= 1e-9).all(), table.assign(expected=expected)


@pytest.mark.parametrize("name", SMALL_MODELS)
def test_means_and_log_z_match_enumeration(name, monkeypatch):
    monkeypatch.setattr(enumeration, "MAX_ENUMERATED_GRAPHS", 10)  # so that the walks do the work
    monkeypatch.setattr(enumeration, "MAX_TREE_SIZE", 0)
    model = SMALL_MODELS[name]
    weights, exact = gg.compute_cluster_weights(model, seed=1, max_size=7, workers=1), gg.exact(model)
    assert_within_errors(weights.compute_means(observe=OBSERVE), exact.mean(OBSERVE))
    value, se = weights.compute_thermodynamics().loc["log_z"]
    assert 0 < se < 0.05 and abs(value - exact.log_z) < 4.5 * se


def test_users_term_at_another_size_and_temperature():
    model = gg.Model(-t.edges() + 0.1 * squared_degrees() + t.isolates(), 40, 1.0, "krivitsky", 3)
    weights = gg.compute_cluster_weights(model, seed=1, max_size=6, workers=1)
    small = model.replace(nodes=6, temperature=0.7, concentration=2.0)
    exact, table = gg.exact(small), weights.compute_thermodynamics(6, 0.7, 2.0)
    hamiltonians = -0.7 * (exact.log_weights - small.log_reference_per_edge * np.bitwise_count(exact.codes))
    mean = exact.probabilities @ hamiltonians
    variance = exact.probabilities @ (hamiltonians - mean) ** 2
    actual = table["value"][["log_z", "energy", "mean_hamiltonian", "heat_capacity"]]
    assert actual.tolist() == pytest.approx([exact.log_z, mean, mean, variance / 0.7**2], rel=1e-9)


def test_draws_follow_the_exact_distribution_of_labelled_graphs():
    nodes = gg.Graph(4, attributes={"kind": list("abab")})
    model = gg.Model(0.5 * t.nodematch("kind") - 0.5 * t.triangles(), nodes)
    exact, run = gg.exact(model), gg.compute_cluster_weights(model, seed=1).sample(2000, seed=1)
    indices = {exact.graph(index): index for index in range(len(exact.codes))}
    counts = np.bincount([indices[graph] for graph in run.graphs], minlength=len(indices))
    assert stats.chisquare(counts, 4000 * exact.probabilities).pvalue > 1e-3


def test_enumerated_trees_follow_cayleys_formula():
    layout = BinLayout(SizeLimits(14, 14), np.array([14]), np.array([13]))
    records, log_multiplicities = enumeration.enumerate_clusters(layout)
    totals = np.bincount(records.bins, np.exp(log_multiplicities))[layout.first_bins]
    assert totals == pytest.approx([k ** (k - 2) / math.factorial(k) for k in range(1, 15)])


@pytest.mark.parametrize("node_counts", [[20_000], [900, 600]])
def test_saddle_point_matches_recursion(node_counts):
    node_counts = np.array(node_counts)
    compositions = list_compositions(node_counts, 4)
    log_z = np.random.default_rng(1).normal(size=len(compositions)) - 5 * (compositions.sum(axis=1) - 1)
    exact = partitions.ExactPartitions(log_z, compositions, node_counts)
    saddle = partitions.SaddlePointPartitions(log_z, compositions, node_counts)
    assert saddle.is_accurate() and abs(saddle.log_q - exact.log_q) < saddle.relative_error
    assert saddle.mean_counts == pytest.approx(exact.mean_counts, rel=1e-3)
    for each in exact, saddle:
        counts = each.draw_counts(400, derive_seed(1))
        assert (counts @ compositions == node_counts).all()
        assert (
            np.abs(counts.mean(axis=0) - exact.mean_counts) < 4.5 * np.sqrt(exact.mean_counts / 400)
        ).all()


def test_frozen_state_rejects_the_saddle_point(droplets):
    n = 13 * 3_000 + 6
    counts = droplets.compute_size_distribution(n, 0.04)["count"]
    assert counts[[6, 13]].tolist() == pytest.approx([1, 3_000], abs=1e-3)


def test_limit_of_many_nodes_matches_random_graphs():
    model = gg.Model(t.edges(), 100, 1.0, "krivitsky", concentration=0.5)
    degree, weights = 0.5 / math.e, gg.compute_cluster_weights(model, seed=1, workers=1)
    expected = [degree / 2, math.exp(-degree), 1 - degree / 2]
    means = weights.compute_means(math.inf)["mean"]
    assert means[["edges", "monomers", "components"]].tolist() == pytest.approx(expected, rel=1e-6)


def test_critical_concentration_of_dimers_follows_mass_action():
    weights = gg.compute_cluster_weights(gg.Model(t.edges(), 100, 1.0, "krivitsky", max_degree=1), seed=1)
    assert weights.find_critical_concentration(math.inf).concentration == pytest.approx(2 * math.e)


def test_gel_is_refused_although_the_largest_size_has_no_weight(droplets):
    assert droplets.compute_means(temperature=0.125).loc["edges", "mean"] == pytest.approx(2968.6, abs=1)
    with pytest.raises(gg.ConvergenceError, match="A gel"):
        droplets.compute_means(temperature=0.13)


def test_dense_phase_beyond_the_table_is_refused():
    weights = gg.compute_cluster_weights(
        gg.Model.from_ergm("edges + triangle", [-8, 0.3], 300), 1, max_size=8
    )
    with pytest.raises(gg.ConvergenceError, match="outweigh"):
        weights.compute_means()


def test_cliques_that_bind_each_other_are_refused():
    # Any further node would cost a triangle, but two triangles can share an edge between them.
    model = gg.Model.from_ergm("edges + triangle", [-3, 40], 90, max_degree=3)
    model = model.replace(hamiltonian=model.hamiltonian + 100 * t.cycles(4))
    with pytest.raises(gg.ConvergenceError, match="bind to each other"):
        gg.compute_cluster_weights(model, 1, max_size=5).compute_means()


def test_saved_weights_give_the_same_answers(droplets, tmp_path):
    droplets.save(tmp_path / "weights.nc")
    loaded = gg.load(tmp_path / "weights.nc")
    assert loaded.compute_means(10**6, 0.04).equals(droplets.compute_means(10**6, 0.04))
    assert "clusters of up to 16 nodes" in str(loaded)
    assert len(gg.plot(loaded).axes) == 4


def test_seed_fixes_the_table_on_any_number_of_workers():
    model = SMALL_MODELS["energies"]
    first = gg.sample(model, 20, seed=1, method="clusters", workers=1)
    assert first.data.equals(gg.sample(model, 20, seed=1, method="clusters", workers=2).data)


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (gg.Model(t.edges(), gg.Graph(9, [(0, 1)]), conserve="edges"), "nothing is conserved"),
        (gg.Model(t.transitivity(), 9), "sum over components"),
        (gg.Model(t.edges(), 9, max_degree=range(9)), "9 species"),
    ],
)
def test_inapplicable_model_raises(model, message):
    with pytest.raises(gg.InputError, match=message):
        gg.compute_cluster_weights(model)


@pytest.mark.parametrize("point", [{"n": 0}, {"n": 2.5}, {"temperature": -1}, {"concentration": 0}])
def test_invalid_state_point_raises(droplets, point):
    with pytest.raises(gg.InputError, match=next(iter(point))):
        droplets.compute_means(**point)
