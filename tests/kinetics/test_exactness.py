"""Trajectories against the master equation, and against the rates of every pair."""

import math
import pickle
from itertools import combinations

import numpy as np
import pytest
from scipy import sparse, stats
from scipy.sparse import csgraph, linalg

import gibbsgraph as gg
from gibbsgraph import terms as t
from gibbsgraph.kinetics.dynamics import Dynamics
from gibbsgraph.kinetics.event_loop import Trajectory
from gibbsgraph.kinetics.history import History
from gibbsgraph.kinetics.processes import PROCESSES
from gibbsgraph.kinetics.rate_evaluator import RateEvaluator
from gibbsgraph.terms.base.locality import Between, Locality

SIGNIFICANCE = 1e-4
CONSTANT = -0.3
LOG_REFERENCE = math.log(3 / 5)  # of mass_action, at concentration 3
# From the definitions: the log rate, given q before, q after, the second model's Δ and the direction.
LOG_RATES = {
    "lergm": lambda before, after, other, forms: -math.log1p(math.exp(before - after)),
    "mass_action": lambda before, after, other, forms: (
        forms * LOG_REFERENCE - math.log1p(math.exp(before - after + (1 if forms else -1) * LOG_REFERENCE))
    ),
    "ci": lambda before, after, other, forms: min(0, after - before),
    "crsaom": lambda before, after, other, forms: after,
    "ds": lambda before, after, other, forms: -before - math.log(10),
    "ctergm": lambda before, after, other, forms: after - before,
    "cstergm": lambda before, after, other, forms: after - before if forms else other,
    "cdcstergm": lambda before, after, other, forms: after - before if forms else CONSTANT,
    "cfcstergm": lambda before, after, other, forms: CONSTANT if forms else after - before,
}


def simulate_five_node_process(process, bound):
    """Return a run on five nodes, its state codes, its generator and its stationary distribution."""
    hamiltonian = 0.2 * t.edges() + 0.15 * t.open_two_paths() - 0.3 * t.triangles() - 0.1 * t.four_lines()
    model = gg.Model(hamiltonian, 5, max_degree=bound)
    if process == "mass_action":
        model = model.replace(reference="krivitsky", concentration=3)
    second = gg.Model(-0.4 * t.edges() + 0.2 * t.kstars(2), 5, max_degree=bound)
    codes, q, other = gg.exact(model).codes, gg.exact(model).log_weights, gg.exact(second).log_weights
    matrix = np.zeros((len(codes), len(codes)))
    for a, b in np.argwhere(np.bitwise_count(codes[:, None] ^ codes) == 1):
        matrix[a, b] = 1.5 * math.exp(
            LOG_RATES[process](q[a], q[b], other[b] - other[a], codes[b] > codes[a])
        )
    shift = CONSTANT * np.bitwise_count(codes)
    stationary_log_weights, arguments = {
        "ctergm": (2 * q, {}),
        "cstergm": (q + other, {"dissolution": second}),
        "cdcstergm": (q - shift, {"dissolution": CONSTANT}),
        "cfcstergm": (q + shift, {"formation": CONSTANT}),
    }.get(process, (q, {}))
    paths = gg.evolve(model, process, 1.5, events=200_000, observe="edges", seed=1, **arguments)
    return (
        paths,
        codes,
        matrix - np.diag(matrix.sum(axis=1)),
        np.exp(stationary_log_weights) / np.exp(stationary_log_weights).sum(),
    )


def sample_states(lag, paths, codes):
    history = paths.history()
    bits = np.zeros((5, 5), int)
    bits[np.triu_indices(5, 1)] = 1 << np.arange(10)
    visited = np.append(0, np.bitwise_xor.accumulate(bits[history["i"], history["j"]]))
    assert np.isin(visited, codes).all()
    return np.searchsorted(codes, visited[paths.count_events(np.arange(0, history["time"].max(), lag))])


def compute_p_value(observed, expected, constraints=1):
    """Pearson's test, with cells of expected count below 5 pooled."""
    is_rare = expected < 5
    observed, expected = (np.append(x[~is_rare], x[is_rare].sum()) for x in (observed, expected))
    chi2 = np.sum((observed - expected) ** 2 / np.maximum(expected, 1))
    return stats.chi2.sf(chi2, len(expected) - constraints)


def compute_transition_p_value(paths, codes, matrix):
    """Moves over a fixed lag, from one edge count to another, against the exponential of the rate matrix."""
    lag = 2 * paths.final["time"][0] / paths.final["events"][0]
    states, sizes = sample_states(lag, paths, codes), np.eye(11)[np.bitwise_count(codes)]
    observed = np.zeros_like(sizes)
    np.add.at(observed, (states[:-1], np.bitwise_count(codes)[states[1:]]), 1)
    expected = observed.sum(axis=1, keepdims=True) * linalg.expm_multiply(
        sparse.csr_array(lag * matrix), sizes
    )
    return compute_p_value(*((sizes.T @ counts).ravel() for counts in (observed, expected)))


@pytest.mark.parametrize("bound", [None, [2, 2, 3, 1, 3]], ids=["free", "bounded"])
@pytest.mark.parametrize("process", PROCESSES)
def test_master_equation(process, bound):
    paths, codes, matrix, distribution = simulate_five_node_process(process, bound)
    np.testing.assert_allclose(distribution @ matrix, 0, atol=1e-12)
    assert compute_transition_p_value(paths, codes, matrix) > SIGNIFICANCE
    symmetric = sparse.csr_array(np.sqrt(distribution[:, None] / distribution) * matrix)
    gap = -linalg.eigsh(symmetric, 2, which="LA", v0=np.cos(codes))[0].min()
    counts = np.bincount(sample_states(4 / gap, paths, codes)[1:], minlength=len(codes))
    assert counts.sum() > 2000
    assert compute_p_value(counts, distribution * counts.sum()) > SIGNIFICANCE


def test_master_equation_check_rejects_biased_rates():
    paths, codes, matrix, _ = simulate_five_node_process("lergm", None)
    assert compute_transition_p_value(paths, codes, 1.05 * matrix) < SIGNIFICANCE


class two_paths_without_locality(t.open_two_paths):
    def locality(self):
        return None


class two_paths_without_far_bound(t.open_two_paths):
    def locality(self):
        return Locality(reach=0)


class two_paths_with_infinite_bound(t.open_two_paths):
    def locality(self):
        return Locality(reach=0, span=2, far=Between(-math.inf, math.inf))


def build_model(formula, coef, n=24, **options):
    attributes = {"kind": np.arange(n) % 3, "tag": np.arange(n) % 5, "x": np.linspace(-1, 1, n)}
    return gg.Model.from_ergm(formula, coef, gg.Graph(n, attributes=attributes), **options)


RATE_CASES = {
    "order 2": lambda: (gg.models.motional(2, 30, 0.2, max_degree=4), "lergm"),
    "mass action": lambda: (gg.models.motional(2, 30, 0.2).replace(concentration=4), "mass_action"),
    "order 3": lambda: (gg.models.motional(3, 30, 0.2), "ci"),
    "four-lines favoured": lambda: (
        build_model("edges + kstar(2) + graphletCount(3)", [0, -1.5, 0.2]),
        "ctergm",
    ),
    "ribbon": lambda: (build_model("edges + kstar(2) + nsp(1:2)", [106, -25, -1.25, 3.25]), "lergm"),
    "rings": lambda: (build_model("edges + cycle(5:7)", [-2.5, 1, 0.5, -1], max_degree=3), "lergm"),
    "partners": lambda: (build_model("edges + gwesp(0.5, fixed=TRUE) + dsp(1)", [-2.5, 0.5, -0.1]), "crsaom"),
    "species": lambda: (
        build_model("edges + nodematch('kind') + nodematch('tag') + absdiff('x')", [-3, 2, 1, -2]),
        "lergm",
    ),
    "dense": lambda: (build_model("edges + kstar(2)", [3, -0.1]), "lergm"),
    "components": lambda: (gg.Model(2.5 * t.edges() - 0.5 * t.components(), 16), "lergm"),
    "small clusters": lambda: (build_model("edges + nsp(1) + compsizesum", [-1.5, -0.2, -0.03], 40), "lergm"),
    "giant cluster": lambda: (
        build_model("edges + nodematch('kind') + compsizesum + components", [-5, 1, 0.01, -1], max_degree=3),
        "ctergm",
    ),
    "sizes and cycles": lambda: (
        build_model("edges + compsizesum(TRUE, 2) + cycle(3:6)", [-2, -0.3, 0.3, 0.4, -0.5, -0.8]),
        "crsaom",
    ),
    "backbone": lambda: (
        build_model("edges + triangle + compsizesum + cycle(5)", [-3, 0.5, -0.01, 0.3]).replace(
            fixed=[(i, i + 1) for i in range(23) if i % 4 < 3], forbidden=[(0, 2), (0, 9)]
        ),
        "lergm",
    ),
    "blocks": lambda: (
        build_model("edges + nodematch('tag') + kstar(2)", [-1, 1, -0.3]).replace(
            blocks={"kind": [(0, 0), (1, 2)]}
        ),
        "ds",
    ),
    "bridges": lambda: (build_model("edges + bridges + components", [-2, 0.5, 0.5], 12), "lergm"),
    "derived": lambda: (gg.Model(t.edges() + 8 * t.target(t.transitivity(), 0.6), 12), "lergm"),
    "no locality": lambda: (gg.Model(t.edges() + 0.5 * two_paths_without_locality(), 16), "lergm"),
    "no far bound": lambda: (
        gg.Model(t.edges() + 0.5 * two_paths_without_far_bound(), 16, max_degree=3),
        "lergm",
    ),
    "infinite bound": lambda: (gg.Model(t.edges() + 0.5 * two_paths_with_infinite_bound(), 16), "ctergm"),
}


@pytest.mark.parametrize("name", RATE_CASES)
def test_each_event_follows_the_rates_of_all_pairs(name):
    """Rescaled by the true rates, waits are exponential, and the rank of the chosen pair is uniform."""
    model, process = RATE_CASES[name]()
    paths = gg.evolve(model, process, events=4000, observe="edges", seed=2)
    events = paths.events()
    evaluator = RateEvaluator(Dynamics(model, process, decompose=False), paths.start().edges)
    pair_indices = {pair: index for index, pair in enumerate(combinations(range(model.n), 2))}
    random, log_rates, waits, ranks = np.random.default_rng(0), np.zeros(len(pair_indices)), [], []
    for (i, j), log_wait in zip(events.pairs.tolist(), events.log_waits, strict=True):
        evaluator.fill_log_rates(0, model.n, log_rates)
        rates, chosen = np.exp(log_rates + log_wait), pair_indices[min(i, j), max(i, j)]
        is_below, is_tied = rates < rates[chosen], rates == rates[chosen]
        assert rates[chosen] > 0
        waits.append(rates.sum())
        ranks.append((rates[is_below].sum() + random.random() * rates[is_tied].sum()) / rates.sum())
        if i > j:
            evaluator.g.remove(evaluator.g.find_half_edge(i, j))
        evaluator.commit_event(i, j, 1.0 if i < j else -1.0)
        if i < j:
            evaluator.g.add(i, j)
    assert stats.kstest(waits, "expon").pvalue > SIGNIFICANCE
    assert stats.kstest(ranks, "uniform").pvalue > SIGNIFICANCE


@pytest.mark.parametrize(
    "false_locality", [Locality(reach=1, span=3, far=100), Locality(reach=0)], ids=["far", "reach"]
)
def test_a_false_locality_is_refused(monkeypatch, false_locality):
    monkeypatch.setattr(t.four_lines, "locality", lambda self: false_locality)
    with pytest.raises(gg.InputError, match="contradicts the declared locality"):
        gg.evolve(gg.Model(2.0 * t.edges() + 0.02 * t.four_lines(), 20), events=5000, seed=1)


def test_resumed_trajectory_matches_uninterrupted_run():
    def create_trajectory():
        dynamics = Dynamics(gg.models.motional(3, 40, 0.15))
        return Trajectory(dynamics, np.zeros((0, 2)), np.random.SeedSequence(3), History(True))

    uninterrupted, resumed = create_trajectory(), create_trajectory()
    uninterrupted.advance(time=300.0)
    for time in np.geomspace(0.01, 300, 25):
        resumed.advance(time, resumed.events + 7)
        resumed.advance(time)
        resumed = pickle.loads(pickle.dumps(resumed))
    assert uninterrupted.events > 500
    for expected, actual in zip(
        uninterrupted.history.events()[:2], resumed.history.events()[:2], strict=True
    ):
        np.testing.assert_array_equal(expected, actual)


def build_edges_model(coefficient, n=20, **options):
    return gg.Model.from_ergm("edges", [coefficient], n, **options)


def test_a_rate_below_the_smallest_float():
    paths = gg.evolve(build_edges_model(-750), time=10, seed=1)
    assert paths.final.loc[0, ["ending", "time", "events"]].tolist() == ["time", 10, 0]
    assert paths.data["edges"].sel(time=10).item() == 0
    assert gg.log_waiting_time(build_edges_model(-750), gg.Graph(20)) == pytest.approx(744.753, abs=5e-4)


@pytest.mark.parametrize("coefficient", [-60, -750, -1e5])
def test_short_waits_after_long_ones(coefficient):
    paths = gg.evolve(build_edges_model(coefficient), events=2000, observe="edges", seed=1)
    forming, breaking = paths.history()["log_wait"].to_numpy().reshape(-1, 2).T
    assert stats.kstest(np.exp(forming + coefficient) * 190, "expon").pvalue > SIGNIFICANCE
    assert stats.kstest(np.exp(breaking), "expon").pvalue > SIGNIFICANCE
    np.testing.assert_allclose(gg.bond_lifetimes(paths)["lifetime"], np.exp(breaking))


def test_rates_above_the_largest_float():
    history = gg.evolve(build_edges_model(800, 6), "ctergm", events=16, seed=1).history()
    assert history["formed"].tolist() == [True] * 15 + [False]
    assert history["log_wait"].tolist() == pytest.approx([-800] * 15 + [800], abs=12)


def test_the_total_does_not_drift():
    graph = gg.Graph(12, attributes={"x": [0] * 10 + [1] * 2})
    model = gg.Model.from_ergm("edges + nodefactor('x') + triangle", [-35, 17.5, 0.01], graph)
    trajectory = Trajectory(Dynamics(model, "ctergm"), graph.edges, np.random.SeedSequence(1))
    trajectory.advance(events=10**6)
    near, spans = trajectory.near, []
    for edges in [], [(0, 1)]:
        spans += gg.log_rates(model, graph.with_edges(edges), "ctergm").tolist()
    assert np.ptp(spans) > 30 * math.log(10)
    rows = zip(near.row_start, near.row_length, strict=True)
    stored = math.fsum(rate for start, length in rows for rate in near.rates[start : start + length])
    assert near.tree.get_total() == pytest.approx(stored, rel=1e-14, abs=0)


@pytest.mark.parametrize(
    "model",
    [
        build_edges_model(1, 1),
        build_edges_model(1, max_degree=0),
        build_edges_model(1, 3, max_degree=[2, 0, 0]),
    ],
)
def test_a_state_with_no_event_ends_cleanly(model):
    assert gg.log_waiting_time(model, gg.Graph(model.n)) == math.inf
    for stop, time in ({"events": 5}, 0), ({"time": 7}, 7), ({"until": "edges > 0"}, 0):
        paths = gg.evolve(model, observe="edges", seed=1, **stop)
        assert paths.final.loc[0].tolist() == ["stuck", time, 0, 0]
        assert (paths.data["edges"] == 0).all()


def test_block_without_far_pairs_causes_few_rejections():
    """Both nodes of a dimer are unsaturated and in one class, but only a rare dissolution is possible."""
    trajectory = Trajectory(
        Dynamics(build_edges_model(300, 2)), np.array([[0, 1]]), np.random.SeedSequence(1)
    )
    trajectory.advance(events=1000)
    assert trajectory.proposals < 3000


@pytest.mark.parametrize(
    ("model", "span"),
    [(gg.models.motional(3, 2100, 0.1), 3), (gg.Model.from_ergm("edges + triangle", [-1, 0.01], 150), 2)],
    ids=["no bit matrix", "long rows"],
)
def test_catalog_stores_the_rates_of_near_pairs(model, span):
    trajectory = Trajectory(Dynamics(model), np.zeros((0, 2)), np.random.SeedSequence(1))
    trajectory.advance(events=6000)
    near, graph = trajectory.near, gg.Graph(model.n, trajectory.evaluator.g.edges())
    stored = np.zeros((model.n, model.n))
    for i, (start, length) in enumerate(zip(near.row_start, near.row_length, strict=True)):
        partners, rates = near.partners[start : start + length], near.rates[start : start + length]
        stored[i, partners] = rates * (near.row_version[partners] < near.row_version[i])
    pairs = np.triu_indices(model.n, 1)
    is_near = csgraph.dijkstra(graph.to_scipy(), limit=span)[pairs] <= span
    expected = np.exp(gg.log_rates(model, graph)) * is_near
    np.testing.assert_allclose((stored + stored.T)[pairs], expected, rtol=1e-12)
