"""Graphs and exact likelihoods that the tests of fitting share."""

from itertools import combinations

import numpy as np
from scipy.special import logsumexp
from support import reference_graph

import gibbsgraph as gg

FLORENCE = reference_graph("fits", "flomarriage")
SIX = gg.Graph(6, [(0, 1), (0, 2), (1, 2), (2, 3), (3, 4), (4, 5), (1, 5)])
QUICK = {"precision": 0.1, "likelihood": False, "workers": 1}  # threads only slow such short runs


def draw_graphs(model, count, seed, thin=5_000):
    return list(
        gg.sample(model, count, chains=1, burnin=20_000, thin=thin, seed=seed, observe="edges").graphs
    )


def enumerate_adjacency(n):
    """Return the adjacency matrices of all graphs on `n` nodes."""
    first, second = np.transpose(list(combinations(range(n), 2)))
    matrices = np.zeros((2 ** len(first), n, n), np.int8)
    matrices[:, first, second] = np.arange(len(matrices))[:, None] >> np.arange(len(first)) & 1
    return matrices + matrices.transpose(0, 2, 1)


def compute_log_likelihood(log_weights, matrices, graph):
    """Return the log probability of the observed pairs of `graph`, given the log weight of every graph."""
    differences = matrices != graph.to_scipy().toarray()
    differences[:, *graph.missing.T] = differences[:, *graph.missing.T[::-1]] = False
    return logsumexp(log_weights[~differences.any(axis=(1, 2))]) - logsumexp(log_weights)


def maximize_numerically(function, start):
    """Return the maximum of `function`, and the square roots of the diagonal of its inverse curvature."""
    point, steps = np.array(start, float), 1e-3 * np.eye(len(start))

    def compute_gradient(x):
        return np.array([function(x + step) - function(x - step) for step in steps]) / 2e-3

    for _ in range(5):
        curvature = (
            np.array([compute_gradient(point - step) - compute_gradient(point + step) for step in steps])
            / 2e-3
        )
        point += np.linalg.solve(curvature, compute_gradient(point))
    return point, np.sqrt(np.diag(np.linalg.inv(curvature)))
