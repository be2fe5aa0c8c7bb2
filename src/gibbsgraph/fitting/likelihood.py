"""The log-likelihood, by path sampling along a line in θ from a model whose likelihood is known.

Along θ = θ₀ + s·δ, the slope of the log-likelihood is δ · (t(data) − ⟨t⟩).
"""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy.special import bdtrc

from gibbsgraph.compiled.arrays import Floats, FloatTable
from gibbsgraph.compiled.random import Seed
from gibbsgraph.fitting.chains import ChainDivergenceError, PooledChains
from gibbsgraph.fitting.change_statistics import ChangeCollector, count_distinct_pairs
from gibbsgraph.fitting.family import Family
from gibbsgraph.fitting.graph_groups import GraphGroup
from gibbsgraph.fitting.pseudolikelihood import Pseudolikelihood, approximate_blocks
from gibbsgraph.mcmc.diagnostics import estimate
from gibbsgraph.mcmc.mixture import Mixture
from gibbsgraph.models.model import Model
from gibbsgraph.terms.base.hamiltonian import split_infinite_energies
from gibbsgraph.terms.stars import edges

QUADRATURE_POINTS = 9  # of the Gauss–Legendre rule
PILOT_DRAWS = 24  # per chain at each point, on the way to θ₀
BURN_IN_DRAWS = 6
MAX_SUMMED_PAIRS = 50_000_000  # beyond this, the known model gives every pair the same probability


class LogLikelihood(NamedTuple):
    """A log-likelihood with its Monte Carlo error. Both are NaN if it could not be estimated."""

    value: float = math.nan
    mcse: float = math.nan


class PathSettings(NamedTuple):
    autocorrelation_time: float  # at the end of the path, in sweeps
    target_error: float
    max_sweeps: float  # per chain
    seed: Seed
    workers: int | None
    bar: Any
    mixtures: Sequence[Mixture] = ()


class _Path(NamedTuple):
    group: GraphGroup  # with a free coefficient for every term of the model
    start: Floats
    end: Floats
    start_log_likelihood: float


def estimate_log_likelihood(
    groups: Sequence[GraphGroup], theta: Floats, settings: PathSettings
) -> LogLikelihood:
    """Return the log-likelihood of all graphs. Where a quantity is conserved, it is relative to θ = 0.

    The chains go to the known model in short runs, and return in runs whose lengths minimise the variance.
    If the two directions disagree, a phase transition lies between the models, and the result is NaN.
    """
    paths: list[_Path] = []
    for group in groups:
        paths.append(_build_path(group, group.family.build_model(theta), paths[-1] if paths else None))
    known = sum(path.start_log_likelihood for path in paths)
    if math.isnan(known):
        return LogLikelihood()
    integrator = _PathIntegrator(paths, settings)
    try:
        outward = [
            integrator.draw_slopes(point, PILOT_DRAWS) for point in reversed(range(QUADRATURE_POINTS))
        ][::-1]
        inward = [
            integrator.draw_slopes(*arguments) for arguments in enumerate(integrator.allocate_draws(outward))
        ]
    except ChainDivergenceError:
        return LogLikelihood()
    (first, first_error), (second, second_error) = (
        integrator.integrate_slopes(outward),
        integrator.integrate_slopes(inward),
    )
    gap, gap_error = abs(first - second), math.hypot(first_error, second_error)
    if gap > 5 * gap_error + 0.2:
        return LogLikelihood()
    value, error = integrator.integrate_slopes(
        [np.hstack(slopes) for slopes in zip(outward, inward, strict=True)]
    )
    return LogLikelihood(known + value, error if gap < 3 * gap_error else max(error, gap / 2))


class _PathIntegrator:
    def __init__(self, paths: Sequence[_Path], settings: PathSettings) -> None:
        groups, self.settings = [path.group for path in paths], settings
        self.starts, ends = np.array([path.start for path in paths]), np.array([path.end for path in paths])
        self.steps = ends - self.starts
        self.chains = PooledChains(
            groups, ends, settings.seed, settings.workers, settings.bar, 1.0, settings.mixtures
        )
        self.chains.stage = "likelihood"
        self.weighted_steps = self.steps * [[group.weight] for group in groups]
        self.observed = np.array([group.observed for group in groups])
        points, weights = np.polynomial.legendre.leggauss(QUADRATURE_POINTS)
        self.points, self.weights = (points + 1) / 2, weights / 2
        time = settings.autocorrelation_time  # chains slow down as edges come to interact
        self.spacings = min(max(time / 2, 1), 2) * max(time / 8, 1) ** (self.points**2)

    def draw_slopes(self, point: int, draw_count: int) -> FloatTable:
        """Return estimates of the slope at one quadrature point, by (chain, draw)."""
        self.chains.set_parameters(self.starts + self.points[point] * self.steps)
        self.chains.spacing = self.spacings[point]
        statistics = self.chains.draw(draw_count + BURN_IN_DRAWS)[:, :, BURN_IN_DRAWS:]
        return np.einsum("gcdp,gp->cd", self.observed[:, None, None] - statistics, self.weighted_steps)

    def allocate_draws(self, pilots: Sequence[FloatTable]) -> list[int]:
        """Return the further draws at each point that reach the target error in the fewest sweeps."""
        deviations = (
            self.weights * [estimate(slopes).mcse for slopes in pilots] * math.sqrt(PILOT_DRAWS) + 1e-12
        )
        shares, total = deviations / np.sqrt(self.spacings), deviations @ np.sqrt(self.spacings)
        factor = min(total / self.settings.target_error**2, self.settings.max_sweeps / total)
        return np.maximum(factor * shares - PILOT_DRAWS, PILOT_DRAWS / 2).astype(int).tolist()

    def integrate_slopes(self, slopes: Sequence[FloatTable]) -> tuple[float, float]:
        """Return the integral of the slopes, and its Monte Carlo error."""
        means, errors = np.transpose([(summary.mean, summary.mcse) for summary in map(estimate, slopes)])
        return float(self.weights @ means), float(np.linalg.norm(self.weights * errors))


def _build_path(group: GraphGroup, model: Model, previous: _Path | None) -> _Path:
    """Return the line from a known model to `model`. A conditional group shares that of `previous`."""
    infinite_part, finite_part = split_infinite_energies(model.hamiltonian)
    coefficients = {edges(): np.zeros(1)} | dict(model.replace(hamiltonian=finite_part).theta)
    base = model.replace(hamiltonian=infinite_part, reference="plain", concentration=1.0)
    family, end = Family(list(coefficients), base), np.concatenate(list(coefficients.values()))
    group = GraphGroup.measure(family, group.graphs)._replace(weight=group.weight)
    if group.is_conditional and previous:
        return _Path(group, previous.start, end, 0.0)
    start, log_likelihood = np.zeros(len(end)), 0.0
    independent = Family([term for term in coefficients if Family([term], base).is_dyadic.all()], base)
    if independent.has_independent_pairs and count_distinct_pairs(independent) <= MAX_SUMMED_PAIRS:
        start[family.is_dyadic], log_likelihood = _fit_independent_model(independent, group)
    elif infinite_part.energies:
        log_likelihood = math.nan
    elif not model.conserve:
        start[0], log_likelihood = _choose_sparse_model(model, group)
    return _Path(group, start, end, log_likelihood)


def _fit_independent_model(family: Family, group: GraphGroup) -> tuple[Floats, float]:
    """Return coefficients of dyad-independent terms that fit the graphs, and the exact log-likelihood."""
    group = GraphGroup.measure(family, group.graphs)
    theta = Pseudolikelihood([group], seed=0, subsample=True).maximize_penalized(family.is_dyadic)
    blocks = ChangeCollector(group.restrict_to_observed_pairs(), seed=0).iterate_blocks(group.graphs)
    return theta, approximate_blocks(blocks, theta).value


def _choose_sparse_model(model: Model, group: GraphGroup) -> tuple[float, float]:
    """Return the edge coefficient and log-likelihood of Bernoulli graphs that hardly ever reach a bound."""
    space, edge_count = model.sample_space, group.observed[0] - len(model.sample_space.fixed_edges)
    probability = (edge_count + 0.5) / (group.observed_pair_count + 1)
    capacities = np.minimum(space.degree_bounds - space.build_minimal_graph().degrees, model.n - 1)
    while bdtrc(capacities, model.n - 1, probability).sum() > 1e-4:
        probability *= 0.8
    log_odds = math.log(probability / (1 - probability))
    return log_odds, group.weight * (
        log_odds * edge_count + group.observed_pair_count * math.log1p(-probability)
    )
