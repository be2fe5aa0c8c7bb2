"""Default settings find the dominant phase, whatever its structure."""

import math
from functools import partial

import networkx as nx
import numpy as np
import pytest
import random_models
from scipy.special import logsumexp

import gibbsgraph as gg
from gibbsgraph import terms as t
from gibbsgraph.equilibrium.phases.anchors import run_cooling_cycle, run_melting_cycle
from gibbsgraph.equilibrium.phases.defects import find_defect, repair_defects
from gibbsgraph.mcmc.chain import Chain
from gibbsgraph.mcmc.chain_state import ChainState
from gibbsgraph.mcmc.moves.tie_no_tie import TieNoTie

SIX_NODES = gg.Model.from_ergm("edges + triangle + cycle(4)", [-8, -30, 10], 6)
STAR = gg.Model.from_ergm("edges + kstar(2) + cycle(4) + triangle", [-7, 0.2, -3, -3], 200)
CUBE_FORMULA = "edges + cycle(4) + triangle + nsp(3)"
CUBES = gg.Model.from_ergm(CUBE_FORMULA, [-20, 45, -60, -60], 48, max_degree=3)
HUB = gg.Model(-0.2 * t.kstars(2) + 1.0 * t.triangles(), nx.cycle_graph(200), conserve="edges")


def build_minority_model(species):
    formula = "edges + nodematch('s', diff=TRUE, levels='b') + triangle"
    return gg.Model.from_ergm(formula, [-70, 65, 0.6], gg.Graph(len(species), attributes={"s": species}))


def compute_mean_edges(model, **options):
    return gg.sample(model, seed=1, observe="edges", **options).data["edges"].mean().item()


@pytest.mark.parametrize("seed", range(24))
def test_random_small_model_matches_enumeration(seed):
    run = gg.sample(random_models.draw_small_model(seed), seed=seed, observe=random_models.OBSERVED)
    assert random_models.compute_scores(run).max() < random_models.MAX_SCORE


@pytest.mark.parametrize("seed", range(len(random_models.PLANTERS)))
def test_planted_structure_is_found(seed):
    model, planted = random_models.draw_planted_model(seed)
    assert random_models.compute_shortfall(gg.sample(model, seed=seed, observe="edges"), planted) < 1


@pytest.mark.parametrize(
    ("model", "expected"),
    [
        (SIX_NODES, 9),
        (CUBES, 72),
        (gg.Model.from_ergm("edges + triangle + cycle(4)", [-6, -3, 0.4], 96, max_degree=12), 576),
    ],
    ids=["six nodes", "cubes", "bipartite blocks"],
)
def test_frozen_structure_is_found(model, expected):
    assert compute_mean_edges(model) == pytest.approx(expected, abs=0.02)


def test_friendship_graph_is_found_where_the_star_is_light():
    """Its log weight is −15, and its labellings add 185. A few of its 150 edges are missing at times."""
    model = gg.Model.from_ergm("edges + nsp(1) + esp(1)", [-10, 0.15, 5], 101)
    assert 148 < compute_mean_edges(model) <= 150


def test_dense_disordered_phase_invalidates_cluster_weights():
    """ln Z per node is 5.9 for the 10-regular graphs, −9.3 for cliques, and 0.03 for the sparse phase."""
    model = gg.Model.from_ergm("edges + degree(10)", [-8, 28], 200)
    with pytest.raises(gg.ConvergenceError, match="mean degree of 10,"):
        gg.compute_cluster_weights(model, seed=1).compute_thermodynamics()


def test_transitive_tournament_is_found():
    """Its log weight is 1,664. Each of 39 arcs gains its reverse with the odds e^−7.6, and the se is 0.01."""
    nodes = gg.Graph(40, directed=True)
    model = gg.Model.from_ergm("edges + mutual + ttriple + ctriple", [-8, -30, 0.8, -3], nodes)
    assert compute_mean_edges(model) == pytest.approx(780 + 39 * math.exp(-7.6), abs=0.04)


def test_phases_of_a_directed_model_hold_directed_graphs():
    run = gg.sample(gg.Model.from_ergm("edges", [1.0], gg.Graph(5, directed=True)), seed=1, observe="edges")
    assert run.phases["graph"][0] == run.graph(chain=-1)


def test_blocks_of_a_complete_bipartite_phase_fluctuate_in_size():
    """K(a, b) has the log weight 2.35 · ab, and each of its edges is missing with probability e^−9.7."""
    model = gg.Model.from_ergm("edges + kstar(2) + triangle", [-5, 0.15, -1], 100)
    edge_counts = np.array([a * (100 - a) for a in range(101)])
    log_weights = 2.35 * edge_counts + [math.log(math.comb(100, a) / 2) for a in range(101)]
    missing = math.exp(-9.7)
    row = gg.sample(model, seed=1, observe="edges").summary().loc["edges"]
    expected = np.exp(log_weights - logsumexp(log_weights)) @ edge_counts * (1 - missing)
    assert abs(row["mean"] - expected) < 4 * row["mcse"]
    result = gg.free_energy(model, seed=1, observe="edges")
    assert abs(result.log_z - logsumexp(log_weights + edge_counts * missing)) < 4 * result.se < 1


def test_node_order_does_not_change_the_phase():
    species = np.array(["a"] * 80 + ["b"] * 40)
    for order in species, species[::-1], np.random.default_rng(1).permutation(species):
        assert compute_mean_edges(build_minority_model(order)) == pytest.approx(780, abs=0.02)


def test_every_node_can_be_the_hub():
    run = gg.sample(STAR, seed=1, observe="edges")
    assert len({graph.degrees.argmax() for graph in run.graphs}) > 10
    assert min(graph.degrees.max() for graph in run.graphs) == 199


def test_phase_of_a_users_term_is_found():
    class squares(gg.Term):
        def change(self, g, i, j):
            count = 0
            for k in g.neighbours(i):
                count += g.shared_partners(k, j)
            return count

    model = gg.Model(20.0 * t.edges() - 25.0 * squares() + 60.0 * t.triangles(), 48, max_degree=3)
    run = gg.sample(model, seed=1, observe=[squares()])
    assert (run.data["squares"] == 8 * 9).all()  # eight copies of K(3, 3)


def test_rare_motif_gets_its_abundance():
    """Squares are the only components of any weight, so their number has a closed form."""
    model, counts = gg.Model.from_ergm("edges + cycle(4)", [-30, 105], 60, max_degree=2), np.arange(16)
    log_weights = [
        math.lgamma(61) - math.lgamma(61 - 4 * c) - math.lgamma(c + 1) - c * (15 + math.log(8))
        for c in counts
    ]
    row = gg.sample(model, seed=1, observe="cycle(4)").summary().iloc[0]
    assert abs(row["mean"] - np.exp(log_weights - logsumexp(log_weights)) @ counts) < 4 * row["mcse"] < 0.2
    result = gg.free_energy(model, seed=1, observe="edges")
    assert abs(result.log_z - logsumexp(log_weights)) < 4 * result.se < 1


def test_start_that_the_search_cannot_find_is_compared():
    graph = gg.Graph.from_networkx(nx.gnm_random_graph(40, 60, seed=1))

    class copy_of_graph(gg.Derived):
        def get_dependencies(self):
            return [t.edgecov("template")]

        def compute_value(self):
            return self.dependencies[0].proposed[0] == 60

    nodes = gg.Graph(40, dyad_attributes={"template": graph.to_scipy().toarray()})
    hamiltonian = 10.0 * t.edges() - 1000.0 * copy_of_graph()
    assert compute_mean_edges(gg.Model(hamiltonian, nodes), start=graph) == pytest.approx(60, abs=0.1)
    assert compute_mean_edges(gg.Model(hamiltonian, nodes.with_edges(graph.edges))) == pytest.approx(
        60, abs=0.1
    )


def test_phases_are_listed_and_stored(tmp_path):
    run = gg.sample(STAR, seed=1, observe="edges")
    run.save(tmp_path / "run.nc")
    sweep = gg.sweep(STAR, {"temperature": [1.0]}, seed=1, observe="edges", store=tmp_path / "sweep.nc")
    for phases in run.phases, gg.load(tmp_path / "run.nc").phases, sweep.run().phases:
        star, sparse = phases.iloc[0], phases.iloc[-1]
        assert (star["log_weight"], star["graph"].degrees.max()) == (0, 199)
        assert sparse["edges"] < 40 and sparse["graph"].degrees.max() < 10
        # One star has the log weight 2,547.2 and 200 labellings. Leaves add 1.4, and the sparse phase has 19.
        assert sparse["lower"] < 19 - 2547.2 - math.log(200) - 1.4 < sparse["upper"]
    assert len(run.graphs) == 1000
    assert "Phases" in str(run)


def test_chosen_steps_that_miss_the_dominant_phase_are_not_converged():
    run = gg.sample(STAR, seed=1, observe="edges", burnin=20_000, thin=1000, start="empty")
    assert not run.converged
    assert "never visit a phase" in run.problem
    with pytest.raises(gg.ConvergenceError, match=r"never visit a phase.* Leave out moves"):
        gg.sample(STAR, seed=1, observe="edges", moves="tnt")


def test_dominant_phase_too_large_to_simulate_is_refused():
    with pytest.raises(gg.LimitError, match=r"degenerate.* 8,000 nodes.* max_degree"):
        gg.sample(gg.Model.from_ergm("edges + triangle", [-10, 0.01], 8000), seed=1)


def test_hub_gets_its_last_edges():
    edges = [(0, k) for k in range(1, 198)] + [(1, 2), (3, 4), (198, 199)]
    state = ChainState(HUB, np.array(edges), np.random.SeedSequence(1))
    assert find_defect(state, HUB)[0] == pytest.approx(40, abs=1)
    assert repair_defects(state, HUB)
    assert state.g.degree[0] == 199
    assert find_defect(state, HUB) is None
    assert gg.sample(HUB, seed=1, observe="edges").graph().degrees.max() == 199


def test_chain_that_jumps_while_it_is_summarised_does_not_merge_two_phases():
    family = partial(gg.models.motional, n=14)
    run = gg.sweep(family, {"order": [3], "temperature": [0.0884]}, 1, draws=10).run(
        order=3, temperature=0.0884
    )
    assert run.converged
    assert run.phases["edges"][0] == len(run.phases["graph"][0].edges) == 78


def test_constant_draws_have_an_error():
    model = gg.Model(12.0 * t.edges() + t.triangles(), 6)
    row = gg.sample(model, seed=1, observe="edges").summary().loc["edges"]
    assert row["sd"] == 0
    assert gg.exact(model).mean("edges").item() < row["mcse"] < 0.1


@pytest.mark.parametrize("max_degree", [None, 3])
def test_annealing_brackets_the_exact_free_energy(max_degree):
    model = gg.Model.from_ergm("edges + triangle + kstar(2)", [-1, 1.5, -0.2], 7, max_degree=max_degree)
    chain = Chain(ChainState(model, np.zeros((0, 2)), np.random.SeedSequence(1)), [TieNoTie()], [1])
    chain.advance(1000)
    mean_edges, classes = gg.exact(model).mean("edges").item(), np.zeros(7, int)
    melting = [run_melting_cycle(chain, model, mean_edges, 5.0, 20_000) for _ in range(30)]
    cooling = [run_cooling_cycle(chain, model, classes, 50_000)[0] for _ in range(30)]
    for estimates in np.mean(melting, axis=1), np.mean(cooling, axis=1):
        assert abs(estimates.mean() - gg.exact(model).log_z) < 4 * estimates.std() / math.sqrt(30) < 0.5


def test_free_energy_of_a_small_hidden_phase_matches_enumeration():
    result = gg.free_energy(SIX_NODES, seed=1, observe="edges", temperatures=[1.5])
    for temperature, row in result.thermodynamics([1, 1.2, 1.5]).iterrows():
        exact = gg.exact(SIX_NODES.replace(temperature=temperature))
        assert abs(row["log_z"] - exact.log_z) < 4 * row["log_z_se"] < 0.5


def test_free_energy_of_cubes_counts_their_labellings(tmp_path):
    gg.free_energy(CUBES, seed=1, observe="edges").save(tmp_path / "cubes.nc")
    result = gg.load(tmp_path / "cubes.nc")
    expected = 6 * (6 * 45 - 12 * 20) + math.lgamma(49) - 6 * math.log(48) - math.lgamma(7)
    assert abs(result.log_z - expected) < 4 * result.se < 0.1
    assert result.phases["edges"][0] == 72


def test_large_phases_near_balance_are_weighted_by_flat_histograms():
    """Each graph has the weight of its complement, so the mean density is one half."""
    n, edge_coef = 34, -8.0
    model = gg.Model.from_ergm("edges + kstar(2)", [edge_coef, -edge_coef / (n - 2)], n)
    run = gg.sample(model, seed=1, observe="edges")
    row = run.summary().loc["edges"]
    assert abs(row["mean"] - math.comb(n, 2) / 2) < 4 * row["mcse"] < 100
