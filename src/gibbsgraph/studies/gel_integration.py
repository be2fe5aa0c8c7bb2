"""ln Z of the gel of a motional model, by integrating d ln Z / dθ = ⟨edges⟩ over the edge coefficient θ."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from scipy.interpolate import CubicSpline

from gibbsgraph.errors import ConvergenceError
from gibbsgraph.mcmc.chain_group import ChainGroup
from gibbsgraph.mcmc.diagnostics import estimate
from gibbsgraph.mcmc.mixture import Mixture
from gibbsgraph.models import motional
from gibbsgraph.terms import edges

INITIAL_MEAN_DEGREE = 0.01
COARSE_STEP, FINE_STEP = 0.8, 0.2  # in θ
MIN_BALANCE = -0.7  # the phases balance above this θ
LARGE_NODE_COUNT = (
    5_000  # a smaller gel needs fine steps near the balance, beyond which it nucleates droplets
)
MAX_EDGE_COEFFICIENT = 5.0
BURNIN_SWEEPS, MIN_DRAWS, NODE_DRAWS = 5, 4, 100_000  # in each stage. The draws are NODE_DRAWS / N


class Gel(NamedTuple):
    log_z: Callable[[float], float]
    edges: Callable[[float], float]
    se: float  # of ln Z at the end
    bracket: tuple[float, float]  # the last step in θ


def integrate_gel(
    order: int, n: int, droplet_log_z: Callable[[float], float], seed: np.random.SeedSequence, bar: Any
) -> Gel:
    """Raise θ from a dilute state until `droplet_log_z` exceeds ln Z, and lower it again.

    The chain makes only local moves, which rarely nucleate a droplet. Its lag has opposite signs in the
    two directions.
    """
    base = motional(order, n, 1.0)  # θ = −ln N
    is_large = n >= LARGE_NODE_COUNT
    moves = ["sweep", "surge"] if is_large else ["surge", "triad"]
    group = ChainGroup(base, [base.graph], Mixture(base, moves), "edges", seed, 1, bar, monitored=())

    def measure_edges(coefficient: float) -> tuple[float, float]:
        group.set_model(base.replace(hamiltonian=base.hamiltonian - (coefficient + math.log(n)) * edges()))
        group.advance(BURNIN_SWEEPS * group.sweep_steps)
        group.tune(0, exploration_weight=0.0)
        result = estimate(
            group.draw_traces(max(MIN_DRAWS, NODE_DRAWS // n), group.sweep_steps, "gel")["edges"]
        )
        return result.mean, result.mcse

    def integrate_edges(means: Any) -> Callable[[float], float]:
        integral = CubicSpline(grid, means).antiderivative()
        return lambda coefficient: float(means[0] + integral(coefficient))  # the first edges are Poisson

    grid = [math.log(INITIAL_MEAN_DEGREE / n)]
    rising = [measure_edges(grid[0])]
    while grid[-1] < MIN_BALANCE or integrate_edges([mean for mean, _ in rising])(grid[-1]) > droplet_log_z(
        grid[-1]
    ):
        if grid[-1] > MAX_EDGE_COEFFICIENT:
            raise ConvergenceError(
                f"The gel of order {order} at n={n} turned into droplets. Try another seed."
            )
        grid.append(grid[-1] + (COARSE_STEP if is_large or grid[-1] < MIN_BALANCE else FINE_STEP))
        rising.append(measure_edges(grid[-1]))
    falling = [measure_edges(coefficient) for coefficient in reversed(grid)][::-1]
    means, errors = np.transpose([rising, falling], (2, 0, 1))
    lag_error = (integrate_edges(means[0])(grid[-1]) - integrate_edges(means[1])(grid[-1])) / 2
    se = math.hypot(np.linalg.norm(errors * np.gradient(grid)) / 2, lag_error)
    spline = CubicSpline(grid, means.mean(axis=0))
    bracket = grid[-2] - FINE_STEP, grid[-1] + FINE_STEP
    return Gel(integrate_edges(means.mean(axis=0)), lambda x: float(spline(max(x, grid[0]))), se, bracket)
