"""The pseudolikelihood: the product over neighbouring graphs of the probability of the data against each.

With one pair toggled at a time, it is the logistic regression of edges on their change statistics.
"""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, log_expit

from gibbsgraph import limits
from gibbsgraph.compiled.arrays import Floats
from gibbsgraph.compiled.random import Seed, derive_seed
from gibbsgraph.fitting.change_statistics import ChangeBlock, ChangeCollector, count_distinct_pairs
from gibbsgraph.fitting.graph_groups import GraphGroup, compute_pooled_mean, count_frames
from gibbsgraph.newton import QuadraticApproximation, maximize_newton

MAX_CACHED_VALUES = 40_000_000  # with more distinct changes than this, each pass collects them again
SAMPLE_SIZE = 500_000  # pairs over all frames that suffice for a starting point
MIN_SAMPLE_SIZE = 2_000  # for one frame


def approximate_blocks(blocks: Iterable[ChangeBlock], step: Floats) -> QuadraticApproximation:
    """Return the log pseudolikelihood of `blocks` around the point `step` away from the family's origin."""
    value, gradient, information = 0.0, np.zeros(len(step)), np.zeros((len(step), len(step)))
    for changes, offsets, counts in blocks:
        log_odds = changes @ step + offsets
        expected_moves = counts * expit(log_odds)
        value += counts @ log_expit(-log_odds)
        gradient -= expected_moves @ changes
        information += changes.T * (expected_moves * expit(-log_odds)) @ changes
    return QuadraticApproximation(value, gradient, information)


class Pseudolikelihood:
    """The log pseudolikelihood of some groups, as a function of the step from their family's origin.

    With `subsample`, large graphs contribute a weighted sample of their non-adjacent pairs.

    Attributes:
        decrease_counts, increase_counts: The number of moves that lower, and that raise, each statistic.
        gram_factor: The triangular R for which RᵀR is the sum over moves of the outer product of the changes.
        scale: The root mean square of each statistic's nonzero changes.
    """

    def __init__(
        self, groups: Sequence[GraphGroup], seed: Seed, subsample: bool = False, bar: Any = None
    ) -> None:
        self.groups, self.seed, self.bar = groups, seed, bar
        self.family, self.is_sampled = groups[0].family, False
        self._sample_size = max(SAMPLE_SIZE // count_frames(groups), MIN_SAMPLE_SIZE) if subsample else None
        if not (subsample or self.family.base.conserve):
            limits.PSEUDOLIKELIHOOD_PAIRS.check(count_evaluated_pairs(groups))
        size = len(self.family.names)
        magnitudes = np.abs(compute_pooled_mean(groups, (np.abs(group.observed) for group in groups)))
        rounding_error = 1e-13 * magnitudes + np.where(self.family.is_dyadic, 0, 1e-12)
        self.decrease_counts, self.increase_counts = np.zeros(size), np.zeros(size)
        self.gram_factor = np.zeros((size, size))
        self._cached_blocks: list[tuple[int, ChangeBlock]] | None = None
        blocks, value_count = [], 0
        for index, block in self._iterate_blocks():
            changes, _, counts = block
            self.decrease_counts += counts @ (changes < -rounding_error)
            self.increase_counts += counts @ (changes > rounding_error)
            rows = np.concatenate([self.gram_factor, changes * np.sqrt(counts)[:, None]])
            self.gram_factor = np.linalg.qr(rows, mode="r")  # type: ignore[assignment]
            value_count += len(counts) * (size + 2)
            blocks.append((index, block))
            if value_count > MAX_CACHED_VALUES:
                blocks.clear()
        self._cached_blocks = blocks or None
        move_counts, squares = (
            self.decrease_counts + self.increase_counts,
            np.sum(self.gram_factor**2, axis=0),
        )
        self.scale = np.sqrt(np.where(move_counts, squares, 1) / np.where(move_counts, move_counts, 1))

    def _iterate_blocks(self) -> Iterator[tuple[int, ChangeBlock]]:
        """Yield each block with the index of its group."""
        if self._cached_blocks is not None:
            yield from self._cached_blocks
            return
        for index, group in enumerate(self.groups):
            collector = ChangeCollector(
                group.restrict_to_observed_pairs(),
                derive_seed(self.seed, "changes", index),
                self._sample_size,
            )
            self.is_sampled |= collector.is_sampled
            for block in collector.iterate_blocks(group.graphs, self.bar):
                yield index, block

    def approximate_likelihood(self, step: Floats) -> QuadraticApproximation:
        return approximate_blocks((block for _, block in self._iterate_blocks()), step)

    def find_maximum(self, start: Floats | None = None) -> tuple[Floats, QuadraticApproximation]:
        """Return the step to the maximum, and the approximation there. It may raise `UnboundedError`."""
        if start is None and self._cached_blocks is None:  # each pass is slow, so start near the maximum
            start = Pseudolikelihood(self.groups, self.seed, True).maximize_penalized(~self.family.is_decay)
        return maximize_newton(
            self.approximate_likelihood, np.zeros(len(self.scale)) if start is None else start, self.scale
        )

    def maximize_penalized(self, is_free: NDArray[np.bool_]) -> Floats:
        """Return the best step in the parameters `is_free`. A small ridge penalty keeps it finite."""
        step, penalty = np.zeros(len(is_free)), 0.01 * self.scale[is_free] ** 2

        def approximate_penalized(free_step: Floats) -> QuadraticApproximation:
            step[is_free] = free_step
            value, gradient, information = self.approximate_likelihood(step)
            return QuadraticApproximation(
                value - penalty @ free_step**2 / 2,
                gradient[is_free] - penalty * free_step,
                information[np.ix_(is_free, is_free)] + np.diag(penalty),
            )

        if is_free.any():
            step[is_free] = maximize_newton(approximate_penalized, step[is_free], self.scale[is_free])[0]
        return step

    def compute_group_scores(self, step: Floats) -> np.ndarray:
        """Return the gradient at `step` by group."""
        scores = np.zeros((len(self.groups), len(step)))
        for index, block in self._iterate_blocks():
            scores[index] += approximate_blocks([block], step).gradient
        return scores


def count_evaluated_pairs(groups: Sequence[GraphGroup]) -> int:
    """Return the number of pairs that one complete pass over `groups` evaluates."""
    return sum(
        count_distinct_pairs(group.restrict_to_observed_pairs())
        * (1 if group.family.has_independent_pairs else len(group.graphs))
        for group in groups
    )
