"""Moves that reject unpromising proposals before they evaluate them."""

import math

import numpy as np

from gibbsgraph.compiled.arrays import Floats
from gibbsgraph.compiled.jit import inline
from gibbsgraph.mcmc.chain_state import ChainState
from gibbsgraph.mcmc.moves.move import Move

UNSCREENED_INTERVAL = 32
TRIANGLE_LEVELS, DEGREE_LEVELS = 12, 7  # distinguished triangle counts and degree differences


@inline
def compute_proposal_class(removed_triangles: int, added_triangles: int, degree_difference: int) -> int:
    """Classify a proposal. `degree_difference` is that of the old endpoints minus that of the new ones."""
    degree_level = min(max(degree_difference + DEGREE_LEVELS // 2, 0), DEGREE_LEVELS - 1)
    return (
        min(removed_triangles, TRIANGLE_LEVELS - 1) * TRIANGLE_LEVELS
        + min(added_triangles, TRIANGLE_LEVELS - 1)
    ) * DEGREE_LEVELS + degree_level


class DelayedAcceptanceMove(Move):
    """A move with a cheap first stage, for clustered graphs, where most proposals remove too many triangles.

    A proposal passes screening with a probability that depends on its class and enters the Hastings ratio.
    Warm-up learns these probabilities from unscreened proposals. Those continue after warm-up, so screening
    never makes the chain reducible.
    """

    step_count: int
    screening_probability: Floats  # these three are indexed by proposal class
    unscreened_count: Floats
    accepted_count: Floats

    def __init__(self) -> None:
        self.screening_probability, self.unscreened_count, self.accepted_count = (
            np.ones(TRIANGLE_LEVELS * TRIANGLE_LEVELS * DEGREE_LEVELS) for _ in range(3)
        )

    def adapt(self, state: ChainState) -> None:
        """Screen each class in proportion to its efficiency, relative to that of a typical accepted proposal.

        A proposal is weighted by the triangles that it changes, as dense groups relax most slowly.
        """
        removed_triangles, added_triangles, _ = np.indices(
            (TRIANGLE_LEVELS, TRIANGLE_LEVELS, DEGREE_LEVELS)
        ).reshape(3, -1)
        importance, successes = 1 + removed_triangles + added_triangles, self.accepted_count - 1
        if successes.any():
            efficiency = importance * self.accepted_count / self.unscreened_count
            self.screening_probability = np.minimum(
                1, efficiency / np.average(efficiency, weights=importance * successes)
            )
        self.unscreened_count, self.accepted_count = (
            1 + 0.8 * (self.unscreened_count - 1),
            1 + 0.8 * successes,
        )

    @inline
    def passes_screening(self, state: ChainState, proposal_class: int) -> bool:
        self.step_count += 1
        return (self.step_count % UNSCREENED_INTERVAL == 0) | (
            state.random.draw_uniform() < self.screening_probability[proposal_class]
        )

    @inline
    def accept_or_reject(
        self, state: ChainState, ratio: float, proposal_class: int, reverse_class: int
    ) -> None:
        """Call `ChainState.accept_or_reject` for a proposal that has passed screening."""
        if self.step_count % UNSCREENED_INTERVAL:
            state.accept_or_reject(
                math.log(
                    ratio
                    * self.screening_probability[reverse_class]
                    / self.screening_probability[proposal_class]
                )
            )
        else:
            self.unscreened_count[proposal_class] += 1
            self.accepted_count[proposal_class] += state.accept_or_reject(math.log(ratio))
