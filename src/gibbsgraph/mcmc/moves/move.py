"""The base class and registry of moves."""

import math
from typing import ClassVar

from gibbsgraph.compiled.arrays import Floats
from gibbsgraph.compiled.jit import inline
from gibbsgraph.compiled.structs import Struct, virtual
from gibbsgraph.mcmc.chain_state import ChainState
from gibbsgraph.models.model import Model

MOVES: dict[str, type["Move"]] = {}


class Move(Struct):
    """A Markov kernel that leaves the model's distribution invariant.

    A subclass is registered under its `name`, and the tests then check it against enumeration. One that
    needs arguments is declared with `is_selectable=False`.
    """

    name: ClassVar[str]
    conserved_quantity: ClassVar[str | None] = None  # "edges" or "degrees", if it never changes them
    is_irreducible: ClassVar[bool] = False  # on the graphs with equal `conserved_quantity`
    default_for: ClassVar[tuple[str | None, ...]] = ()  # the values of `conserve` for which it is a default
    proposal_overhead: ClassVar[float] = 0.4  # work per proposal; evaluating one toggle is 1
    efficiency_prior: ClassVar[float] = 1.0  # per accepted toggle; lower if it reverses its own toggles
    pilot_scale: ClassVar[float] = 1.0  # its relative length in a pilot run; lower if it saturates early
    initial_share: ClassVar[float] = 1.0  # of the proposals, until the mixture is tuned
    barrier_weight: ClassVar[float] = 1.0  # its relative share of the work in a long warm-up

    # A turn is a run of consecutive steps of one move. These serve a move that keeps state during a turn.
    min_turn_steps: int  # the chain postpones shorter turns, and joins them
    efficient_turn_steps: int  # the same, for a move that makes most steps of a long chain
    is_new_turn: bool  # set by the chain, and cleared by the move
    may_defer_graph: bool  # in this segment: whether the move may run on its own copy of the graph
    has_pending_graph: bool  # whether it has done so, and `state.g` is out of date
    max_work_share: ClassVar[float] = math.inf  # for a move that a pilot run would overrate

    def __init_subclass__(cls, is_selectable: bool = True) -> None:
        if is_selectable and "name" in vars(cls):
            MOVES[cls.name] = cls

    @classmethod
    def is_applicable(cls, model: Model) -> bool:
        """Return whether the move belongs in the default mixture of `model`."""
        return True

    def adapt(self, state: ChainState) -> None:
        """Adapt the proposal to `state`. Called before the first step, and during warm-up."""

    def get_pilot_rate_factor(self) -> float:
        """Return a correction to the rates of a pilot run, which assumes exponential decay."""
        return 1.0

    def predict_toggle_rate(self, state: ChainState) -> float:
        """Return the accepted toggles per step to expect, if those since `adapt` understate them; or 0."""
        return 0.0

    def begin_segment(self, state: ChainState, allows_deferral: bool) -> None:
        """Called whenever Python starts the chain, and so may have changed the model or the bias."""

    @virtual
    def step(self, state: ChainState) -> float | None:
        """Make one proposal."""

    @virtual
    def run_steps(self, state: ChainState, count: int) -> float | None:
        """Make `count` proposals. A move overrides either this or `step`."""
        for _ in range(count):
            self.step(state)
        return None

    @inline
    def update_graph(self, state: ChainState) -> None:
        """Bring `state.g` up to date."""
        if self.has_pending_graph:
            self.write_pending_graph(state)
            self.has_pending_graph = False

    @virtual
    def write_pending_graph(self, state: ChainState) -> float | None:
        """Write the pending graph to `state.g`."""

    @virtual
    def count_pending_graph(self, degree_counts: Floats) -> int:
        """Fill in the pending graph's number of nodes of each degree, and return its triangle count."""
        return 0
