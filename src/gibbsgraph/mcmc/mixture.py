"""The selection of moves, and the tuning of their frequencies."""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from gibbsgraph.compiled.arrays import Floats, FloatTable
from gibbsgraph.errors import InputError, validate_choice, validate_positive
from gibbsgraph.mcmc.chain import Chain
from gibbsgraph.mcmc.moves.move import MOVES, Move
from gibbsgraph.models.model import Model
from gibbsgraph.observables.base.observer import Observer

CYCLE_WORK = 512  # the work in one cycle over all moves
MIN_SLICE_STEPS = 32
MIN_WORK_SHARE = 0.005
DOMINANT_TOGGLES_PER_WORK = 1.0  # more than any move that evaluates its toggles can reach
MIN_IRREDUCIBLE_SHARE, MIN_IRREDUCIBLE_SHARE_IF_DOMINATED = 0.1, 0.02
_STRICTNESS = {None: 0, "edges": 1, "degrees": 2}

MoveFactory = Callable[[], Move]


class Mixture:
    """The moves for a model. `moves` is None, a name, a list of names, or a mapping from name to frequency.

    Frequencies are tuned unless they are given. Work is counted in evaluated toggles and never in seconds, so
    that a seed fixes the result. `extra_moves` make moves that depend on more than the model.
    """

    def __init__(self, model: Model, moves: Any = None, extra_moves: Sequence[MoveFactory] = ()) -> None:
        if moves is None:
            moves = [
                name
                for name, move_class in MOVES.items()
                if model.conserve in move_class.default_for and move_class.is_applicable(model)
            ]
        names = list(dict.fromkeys(moves)) if isinstance(moves, list | tuple | Mapping) else [moves]
        self.move_classes = [MOVES[validate_choice("move", name, MOVES)] for name in names]
        for move_class in self.move_classes:
            if _STRICTNESS[move_class.conserved_quantity] < _STRICTNESS[model.conserve]:
                raise InputError(
                    f"The move {move_class.name!r} changes the {model.conserve}. Remove it from moves."
                )
        self._factories: list[MoveFactory] = [*self.move_classes, *extra_moves]
        self.move_classes += [type(create_move()) for create_move in extra_moves]
        names += [move_class.name for move_class in self.move_classes[len(names) :]]
        # A move that conserves more than the model does cannot help with the slowest quantities.
        self.efficiency_prior = [
            move_class.efficiency_prior / (1 if move_class.conserved_quantity == model.conserve else 8)
            for move_class in self.move_classes
        ]
        irreducible_names = [
            move_class.name
            for move_class in [*MOVES.values(), *self.move_classes]
            if move_class.is_irreducible and move_class.conserved_quantity == model.conserve
        ]
        if not set(irreducible_names) & set(names):
            raise InputError(f"The moves {names} cannot reach every graph. Add one of {irreducible_names}.")
        self.irreducible_index = next(index for index, name in enumerate(names) if name in irreducible_names)
        self.has_dominant_move = False  # at the last tuning
        self.is_tuned = len(names) > 1 and not isinstance(moves, Mapping)
        self.proposal_work = np.array(
            [1 + move_class.proposal_overhead for move_class in self.move_classes]
        )  # until it is measured
        if not isinstance(moves, Mapping):
            initial_shares = [move_class.initial_share for move_class in self.move_classes]
            shares = np.where(np.arange(len(names)) == self.irreducible_index, 4.0, initial_shares)
        else:
            shares = np.array([validate_positive(f"The frequency of {name}", moves[name]) for name in names])
        self.proposals_per_cycle = _round_proposal_counts(shares / shares.sum())

    def create_moves(self) -> list[Move]:
        return [create_move() for create_move in self._factories]

    def get_frequencies(self) -> dict[str, float]:
        total = sum(self.proposals_per_cycle)
        frequencies: dict[str, float] = {}
        for move_class, count in zip(self.move_classes, self.proposals_per_cycle, strict=True):
            frequencies[move_class.name] = frequencies.get(move_class.name, 0.0) + count / total
        return frequencies

    def compute_work(self, proposal_counts: np.ndarray, evaluation_counts: np.ndarray) -> Floats:
        """Return the work of each move, from its counts of proposals and of evaluated toggles."""
        return (
            proposal_counts * np.array([move_class.proposal_overhead for move_class in self.move_classes])
            + evaluation_counts
        )

    def compute_pilot_lengths(self, sweep: int) -> list[int]:
        """Return each move's proposals per cycle in a pilot run: the work of a third of `sweep` steps."""
        return (
            np.ceil(
                sweep / 3 / self.proposal_work * [move_class.pilot_scale for move_class in self.move_classes]
            )
            .astype(int)
            .tolist()
        )

    def measure_decorrelation_rates(self, chain: Chain, observer: Observer, cycles: int) -> FloatTable:
        """Return the decay rate of the autocorrelation per unit of work, by (move, quantity).

        `chain` must have been adapted to `compute_pilot_lengths`. A block of proposals, unlike a single one,
        shows the persistence of a lifted move, and gives no credit for changes that the move soon reverses.
        """
        moves = len(self.move_classes)
        chain.start_cycle([0] * moves)
        traces = chain.draw(observer, cycles * moves, thin=0).get_traces(observer)
        values = np.nan_to_num(np.column_stack(list(traces.values())))
        increments = np.diff(values, axis=0, prepend=values[:1]).reshape(cycles, moves, -1)
        decorrelation = np.mean(increments**2, axis=0) / (
            2 * values.var(axis=0) + 1e-18 * np.mean(values**2, axis=0) + 1e-300
        )
        return (
            -np.log1p(-np.minimum(decorrelation, 0.7))
            * [[move.get_pilot_rate_factor()] for move in chain.moves]
            / self.compute_work(chain.proposal_counts, chain.evaluation_counts)[:, None]
        )

    def tune(
        self, chains: Sequence[Chain], exploration_weight: float, rates: list[FloatTable] | None = None
    ) -> None:
        """Divide the work among the moves, by their performance since the last tuning.

        At `exploration_weight` 0 the shares minimize the longest autocorrelation time, given `rates` from
        `measure_decorrelation_rates` for each chain. Without `rates` they favor the move with the most
        accepted toggles. At `exploration_weight` 1, every move that is accepted at all gets work by its
        `barrier_weight`.
        """
        proposal_counts = np.sum([chain.proposal_counts for chain in chains], axis=0)
        is_postponed = np.any([chain.min_turn_steps for chain in chains], axis=0) & (proposal_counts == 0)
        if self.is_tuned and proposal_counts.any() and (proposal_counts + is_postponed).all():
            work = self.compute_work(
                proposal_counts, np.sum([chain.evaluation_counts for chain in chains], axis=0)
            )
            work, proposal_counts = work + is_postponed * self.proposal_work, proposal_counts + is_postponed
            toggle_counts = np.sum([chain.accepted_toggle_counts for chain in chains], axis=0) + 1
            toggles_per_work = np.where(is_postponed, 0.0, toggle_counts / work)
            self.has_dominant_move = toggles_per_work.max() > DOMINANT_TOGGLES_PER_WORK
            predicted = np.mean([[m.predict_toggle_rate(c.state) for m in c.moves] for c in chains], axis=0)
            toggles_per_work = np.maximum(toggles_per_work, predicted * proposal_counts / work)
            mixing_shares = (toggles_per_work * self.efficiency_prior) ** 3
            mixing_shares = mixing_shares / mixing_shares.sum()
            if rates:
                mixing_shares = _optimize_shares(np.mean(rates, axis=0), mixing_shares)
            barrier_shares = np.minimum(toggles_per_work / 1e-2, 1) ** 0.5 * [
                move_class.barrier_weight for move_class in self.move_classes
            ]
            shares = (
                (1 - exploration_weight) * mixing_shares
                + exploration_weight * barrier_shares / barrier_shares.sum()
                + MIN_WORK_SHARE
            )
            shares = np.minimum(shares, [move_class.max_work_share for move_class in self.move_classes])
            min_share = (
                MIN_IRREDUCIBLE_SHARE_IF_DOMINATED if self.has_dominant_move else MIN_IRREDUCIBLE_SHARE
            )
            shares[self.irreducible_index] = max(
                shares[self.irreducible_index], min_share, 0.9 - shares.sum()
            )
            self.proposal_work = work / proposal_counts
            self.proposals_per_cycle = _round_proposal_counts(shares / self.proposal_work)
        # A small graph decorrelates within one cycle, so the cycle is interleaved in shorter slices.
        sweep = min(chain.state.g.n + chain.state.g.edge_count for chain in chains)
        slice_count = (
            math.ceil(sum(self.proposals_per_cycle) / max(sweep / 4, MIN_SLICE_STEPS)) if self.is_tuned else 1
        )
        for chain in chains:
            chain.adapt(self.proposals_per_cycle, slice_count)


def _optimize_shares(rates: FloatTable, initial_shares: Floats) -> Floats:
    """Return the shares that minimize Σ τ⁴ over the quantities, where 1/τ = shares @ `rates`."""
    varying_rates = rates[:, rates.max(axis=0) > 1e-6 * rates.max()]
    if not varying_rates.size:
        return initial_shares
    shares = initial_shares + 0.05
    for _ in range(30):
        speeds = shares @ varying_rates
        shares *= (varying_rates @ ((speeds.min() / speeds) ** 4 / speeds)) ** 0.3
        shares /= shares.sum()
    return shares


def _round_proposal_counts(proposals_per_work: Floats) -> list[int]:
    return np.maximum(1, np.rint(CYCLE_WORK * proposals_per_work)).astype(int).tolist()
