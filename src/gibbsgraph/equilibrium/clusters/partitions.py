"""The distribution of the number of clusters of each composition, given the node count of each species.

With z_c the weight of composition c, the counts m_c have probability Π z_c^m_c / m_c! / Q, over those with
Σ m_c · c = the node counts. Q is the partition function over Π (node count of a species)!.
"""

import itertools
import math

import numpy as np

from gibbsgraph import limits
from gibbsgraph.compiled.arrays import Floats, FloatTable, Int32Table, Int64s
from gibbsgraph.compiled.jit import inline, kernel
from gibbsgraph.compiled.random import Random
from gibbsgraph.compiled.structs import Struct
from gibbsgraph.parallel import CancellationToken, get_cancellation_token, run_tasks

FAST_RECURSION_WORK = 300_000  # terms of the recursion below which the saddle point is not tried
MAX_SADDLE_CORRECTION = 0.02  # the size of the terms of order 1 / (number of clusters)
MIN_LATTICE_DAMPING = 30.0  # −ln of the largest secondary peak of the characteristic function


class ExactPartitions(Struct):
    """Solves M_s · Q(M) = Σ_c c_s · z_c · Q(M − c) for all node counts M up to `node_counts`.

    `log_q` is ln Q, and `mean_counts` the mean of each m_c.
    """

    log_z: Floats
    compositions: Int32Table
    node_counts: Int64s
    strides: Int64s  # of M in `log_q_lattice`
    offsets: Int64s  # of each composition in `log_q_lattice`
    log_counts: Floats  # ln k
    log_q_lattice: Floats
    remaining: Int64s  # M
    log_terms: Floats

    def __init__(self, log_z: Floats, compositions: np.ndarray, node_counts: Int64s) -> None:
        self.log_z, self.compositions, self.node_counts = log_z, compositions, node_counts
        self.strides = np.cumprod([1, *(node_counts[:-1] + 1)])
        self.offsets = compositions @ self.strides
        self.log_counts = np.log(np.maximum(np.arange(compositions.max() + 1), 1))
        self.log_q_lattice = np.zeros(math.prod(node_counts + 1))
        self.remaining, self.log_terms = np.zeros_like(node_counts), np.zeros(len(log_z))
        if len(self.log_q_lattice) * len(log_z) <= FAST_RECURSION_WORK:
            self._fill_lattice(get_cancellation_token())
        else:
            run_tasks([lambda: self._fill_lattice(get_cancellation_token())], 1)
        self.log_q, self.relative_error = float(self.log_q_lattice[-1]), 0.0
        log_q_without_one = self._get_log_q_without(compositions)
        self.mean_counts = np.exp(log_z + log_q_without_one - self.log_q)
        log_q_without_two = self._get_log_q_without(compositions[:, None] + compositions)
        # A composition that does not fit has no mean count, so its row is never used.
        log_q_without_one[np.isinf(log_q_without_one)] = 0.0
        self._conditional_counts = np.exp(log_z + log_q_without_two - log_q_without_one[:, None])

    def compute_response(self, values: Floats) -> Floats:
        """Return the change in the mean of Σ m · `values` over the other clusters, given one of each c."""
        return self._conditional_counts @ values - self.mean_counts @ values

    def draw_counts(self, draws: int, seed: np.random.SeedSequence) -> Int32Table:
        """Return independent draws of the counts, by (draw, composition)."""
        counts = np.zeros((draws, len(self.log_z)), np.int32)
        # The kernel changes `remaining` and `log_terms`, so only one thread may draw at a time.
        run_tasks([lambda: self._draw_counts(counts, Random(seed), get_cancellation_token())], 1)
        return counts

    def _get_log_q_without(self, removed: np.ndarray) -> np.ndarray:
        fits = (removed <= self.node_counts).all(axis=-1)
        return np.where(fits, self.log_q_lattice[-1 - fits * (removed @ self.strides)], -np.inf)

    @inline
    def _compute_log_terms(self, index: int) -> float:
        """Fill `log_terms` with the terms whose sum is Q(`remaining`), and return the largest."""
        species = 0
        while self.remaining[species] == 0:
            species += 1
        log_node_count, maximum = math.log(self.remaining[species]), -math.inf
        for c in range(len(self.log_z)):
            fits = self.compositions[c, species] > 0
            for other in range(len(self.remaining)):
                fits &= self.compositions[c, other] <= self.remaining[other]
            term = -math.inf
            if fits:
                term = self.log_z[c] + self.log_q_lattice[index - self.offsets[c]] - log_node_count
                term += self.log_counts[self.compositions[c, species]]
            self.log_terms[c], maximum = term, max(maximum, term)
        return maximum

    @kernel
    def _fill_lattice(self, cancellation: CancellationToken) -> None:
        for index in range(1, len(self.log_q_lattice)):
            if cancellation.requested:
                return
            species = 0
            while self.remaining[species] == self.node_counts[species]:
                self.remaining[species], species = 0, species + 1
            self.remaining[species] += 1
            maximum, total = self._compute_log_terms(index), 0.0
            for term in self.log_terms:
                if term > maximum - 37:  # smaller terms are below the rounding error
                    total += math.exp(term - maximum)
            self.log_q_lattice[index] = maximum + math.log(total)

    @kernel
    def _draw_counts(self, counts: Int32Table, random: Random, cancellation: CancellationToken) -> None:
        """Remove the cluster of one node after another. Each term of the recursion is its probability."""
        for draw in range(len(counts)):
            index = len(self.log_q_lattice) - 1
            for species in range(len(self.remaining)):
                self.remaining[species] = self.node_counts[species]
            while index and not cancellation.requested:
                self._compute_log_terms(index)
                uniform, log_q, selected = random.draw_uniform(), self.log_q_lattice[index], 0
                for c in range(len(self.log_z)):
                    if self.log_terms[c] > log_q - 37:
                        uniform, selected = uniform - math.exp(self.log_terms[c] - log_q), c
                        if uniform < 0:
                            break
                counts[draw, selected] += 1
                index -= self.offsets[selected]
                for species in range(len(self.remaining)):
                    self.remaining[species] -= self.compositions[selected, species]


class SaddlePointPartitions:
    """Independent Poisson counts whose mean total is `node_counts`, conditioned on that total.

    It has the members of `ExactPartitions`, to the first order in 1 / (number of clusters), and takes a time
    that does not depend on the node count. With `is_limit` it gives the limit of many nodes, per node.
    """

    def __init__(
        self, log_z: Floats, compositions: np.ndarray, node_counts: np.ndarray, is_limit: bool = False
    ) -> None:
        self.compositions, self.node_counts = compositions, node_counts
        potentials = _solve_chemical_potentials(log_z, compositions, node_counts)
        self.poisson_means = means = np.exp(log_z + compositions @ potentials)
        covariance = compositions.T * means @ compositions
        self._projected = compositions @ np.linalg.pinv(covariance)
        self.log_q, self.mean_counts = float(means.sum() - potentials @ node_counts), means
        self.relative_error = 0.0
        self.is_solved = np.allclose(means @ compositions, node_counts, rtol=1e-7, atol=0)
        if not is_limit:
            leverages = (self._projected * compositions).sum(axis=1)
            self.log_q -= np.linalg.slogdet(2 * np.pi * covariance)[1] / 2
            self.mean_counts = means * (
                1 + (self._projected @ (means * leverages @ compositions) - leverages) / 2
            )
            self.relative_error = float(means @ leverages**2)
            self._basis = _select_basis(compositions, means)

    def is_accurate(self) -> bool:
        """Whether the total of the Poisson counts is nearly normal, with no preference for a sublattice."""
        if not (self.is_solved and self.relative_error <= MAX_SADDLE_CORRECTION):
            return False
        # A secondary peak needs the most frequent compositions in phase, so it lies on their dual lattice.
        basis = self.compositions[self._basis]
        if len(basis) < basis.shape[1] or math.prod(basis.sum(axis=1)) > 100_000:
            return False
        turns = np.linalg.solve(basis, np.array(list(itertools.product(*map(range, basis.sum(axis=1))))).T).T
        turns = np.unique(turns.round(9) % 1, axis=0)[1:]
        damping = (1 - np.cos(2 * np.pi * turns @ self.compositions.T)) @ self.poisson_means
        return bool(
            (damping >= MIN_LATTICE_DAMPING).all()
            and self.poisson_means[self._basis].min() >= MIN_LATTICE_DAMPING
        )

    def compute_response(self, values: Floats) -> Floats:
        return -self._projected @ (self.poisson_means * values @ self.compositions)

    def draw_counts(self, draws: int, seed: np.random.SeedSequence) -> Int32Table:
        """Draw all counts but those of the basis, solve for these, and accept by their probability."""
        from scipy.special import gammaln

        random, means = np.random.default_rng(seed), self.poisson_means[self._basis]
        inverse, modes = np.linalg.inv(self.compositions[self._basis]), np.floor(means)
        is_drawn = self.poisson_means > 1e-16
        is_drawn[self._basis] = False
        counts, count = np.zeros((draws, len(is_drawn)), np.int32), 0
        while count < draws:
            others = random.poisson(self.poisson_means[is_drawn], (1000, is_drawn.sum()))
            solved = (self.node_counts - others @ self.compositions[is_drawn]) @ inverse
            rounded = np.maximum(np.rint(solved), 0)
            log_odds = (rounded - modes) @ np.log(means) - (gammaln(rounded + 1) - gammaln(modes + 1)).sum(
                axis=1
            )
            is_accepted = (np.abs(solved - rounded) < 1e-6).all(axis=1) & (
                random.exponential(size=1000) > -log_odds
            )
            rows = np.flatnonzero(is_accepted)[: draws - count]
            block, count = counts[count : count + len(rows)], count + len(rows)
            block[:, is_drawn], block[:, self._basis] = others[rows], rounded[rows]
        return counts


Partitions = ExactPartitions | SaddlePointPartitions


def solve_partitions(log_z: Floats, compositions: np.ndarray, node_counts: Int64s) -> Partitions:
    """Return the distribution by the recursion, or by the saddle point if that is accurate and faster."""
    work = math.prod((node_counts + 1).tolist()) * len(log_z)
    if work > FAST_RECURSION_WORK and node_counts.all():
        partitions = SaddlePointPartitions(log_z, compositions, node_counts)
        if partitions.is_accurate():
            return partitions
    limits.CLUSTER_RECURSION_TERMS.check(work)
    limits.DENSE_VALUES.check(work // len(log_z))
    return ExactPartitions(log_z, compositions, node_counts)


def _solve_chemical_potentials(log_z: Floats, compositions: np.ndarray, node_counts: np.ndarray) -> Floats:
    """Return the log fugacities at which the mean total of the Poisson counts is `node_counts`."""
    from scipy.optimize import minimize

    fractions, log_z = node_counts / node_counts.sum(), log_z - math.log(node_counts.sum())

    def compute_means(potentials: Floats) -> Floats:
        return np.exp(np.minimum(log_z + compositions @ potentials, 100))

    def compute_hessian(potentials: Floats) -> FloatTable:
        return compositions.T * compute_means(potentials) @ compositions

    potentials = minimize(
        lambda potentials: compute_means(potentials).sum() - potentials @ fractions,
        np.full(len(fractions), (-log_z / compositions.sum(axis=1)).min()),
        method="trust-exact",
        jac=lambda potentials: compute_means(potentials) @ compositions - fractions,
        hess=compute_hessian,
        options={"gtol": 1e-7},
    ).x
    # One undamped step reaches the rounding error, which a test of the function's value cannot.
    excess = compute_means(potentials) @ compositions - fractions
    return potentials - np.linalg.pinv(compute_hessian(potentials), 1e-10) @ excess


def _select_basis(compositions: np.ndarray, means: Floats) -> list[int]:
    """Return the indices of the most frequent compositions that are linearly independent."""
    basis: list[int] = []
    for index in np.argsort(-means).tolist():
        if np.linalg.matrix_rank(compositions[[*basis, index]]) > len(basis):
            basis.append(index)
        if len(basis) == compositions.shape[1]:
            break
    return basis
