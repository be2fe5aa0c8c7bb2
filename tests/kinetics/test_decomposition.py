"""The stored rates of cycle and component terms, against those that the terms give pair by pair."""

import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import graphs

import gibbsgraph as gg
from gibbsgraph.graphs.adjacency import Adjacency
from gibbsgraph.kinetics.dynamics import Dynamics
from gibbsgraph.kinetics.event_loop import Trajectory
from gibbsgraph.kinetics.path_counter import PathCounter

N = 40


@given(graphs(minimum=2, maximum=7), st.integers(4, 6))
def test_path_counts_match_networkx(graph, max_length):
    g, network = Adjacency(graph.n), graph.to_networkx()
    g.load(graph.edges)
    counter, theta = PathCounter(g, max_length), 200.0 ** np.arange(-1, 6) * (np.arange(7) > 1)
    for source in 0, 1:
        counter.count_paths(source)
        for target in set(network) - {source}:
            paths = nx.all_simple_paths(network, source, target, max_length)
            assert counter.compute_delta(theta, target) == sum(theta[len(path) - 1] for path in paths)


def build_model(formula, coef):
    return gg.Model.from_ergm(formula, coef, N, max_degree=4)


SIZES = build_model("edges + nsp(1) + compsizesum + components", [-1.5, -0.1, -0.02, 0.5])
CYCLES = build_model("edges + nsp(1:2) + cycle(5:6)", [-2, -0.2, 0.3, 0.5, -0.4])
BOTH = build_model("edges + compsizesum(TRUE, 2) + cycle(c(3, 7))", [-2.5, -0.1, 1, 0.3])


@pytest.mark.parametrize(
    ("model", "process", "dissolution"),
    [
        (SIZES, "lergm", None),
        (CYCLES, "crsaom", None),
        (BOTH, "ds", None),
        (build_model("edges + cycle(5:7)", [-2.2, -0.1, -0.2, -0.3]), "lergm", None),
        (BOTH, "crsaom", None),
        (SIZES, "cstergm", CYCLES.replace(temperature=5)),
        (CYCLES, "cstergm", SIZES.replace(temperature=5)),
    ],
)
def test_stored_rates_are_exact_after_events_and_restarts(model, process, dissolution):
    dynamics = Dynamics(model, process, dissolution=dissolution)
    edges = gg.fibrils.build("2-ribbon", 8).edges
    trajectory = Trajectory(dynamics, edges, np.random.SeedSequence(1))
    near, pairs = trajectory.near, np.triu_indices(N, 1)
    for step in range(20):
        if step % 5 == 4:
            trajectory.restart(edges)
        trajectory.advance(events=trajectory.events + 40)
        graph = gg.Graph(N, trajectory.evaluator.g.edges())
        log_rates = gg.log_rates(model, graph, process, dissolution=dissolution)
        expected = np.exp(log_rates - trajectory.evaluator.compute_log_unit())
        stored = np.zeros((N, N))
        for i, (start, length) in enumerate(zip(near.row_start, near.row_length, strict=True)):
            partners, rates = near.partners[start : start + length], near.rates[start : start + length]
            stored[i, partners] = rates * (near.row_version[partners] < near.row_version[i])
        distances = nx.floyd_warshall_numpy(graph.to_networkx())[pairs]
        is_deferred = (distances == 1) & dynamics.has_size_terms
        is_stored = (distances <= dynamics.span) & ~is_deferred
        np.testing.assert_allclose((stored + stored.T)[pairs], expected * is_stored, rtol=1e-9)
        assert trajectory.components.tree.get_total() == pytest.approx(expected[is_deferred].sum(), rel=1e-9)
