"""Recording of change statistics: a chain proposes each move, a term records its changes and rejects it."""

from collections.abc import Sequence
from typing import Any, cast

import numpy as np

from gibbsgraph.compiled.arrays import Floats, FloatTable, Int32s, Int32Table, Int64s
from gibbsgraph.compiled.jit import inline, kernel
from gibbsgraph.compiled.structs import Struct, interpreted
from gibbsgraph.graphs.graph import Graph
from gibbsgraph.mcmc.chain_state import ChainState
from gibbsgraph.models.model import Model
from gibbsgraph.terms.base.hamiltonian import kT
from gibbsgraph.terms.base.quantity import prepared
from gibbsgraph.terms.base.term import Derived, Term, nan_to_zero

REJECTION_ENERGY = 1e90  # in kT


class RowCounter(Struct):
    """A hash table that sums the weights of equal rows."""

    row: Floats  # the next row to count
    row_bits: Int64s  # the same memory
    weight: float  # of the next row
    rows: FloatTable
    counts: Floats
    slots: Int32s  # the index of a row plus one, or 0
    size: int

    def __init__(self, width: int) -> None:
        self.row = np.zeros(width)
        self.row_bits = self.row.view(np.int64)
        self._clear()

    def pop_rows(self) -> tuple[FloatTable, Floats]:
        """Return the distinct rows and their total weights, and empty the table."""
        rows, counts = self.rows[: self.size], self.counts[: self.size].copy()
        self._clear()
        return rows, counts

    def _clear(self) -> None:
        self.rows, self.counts, self.size = np.zeros((512, len(self.row))), np.zeros(512), 0
        self.slots = np.zeros(1024, np.int32)

    @interpreted
    def _double_capacity(self) -> None:
        self.rows, self.counts = (np.concatenate([a, np.zeros_like(a)]) for a in (self.rows, self.counts))
        self.slots = np.zeros(2 * len(self.counts), np.int32)

    @inline
    def _find_slot(self) -> int:
        """Return the slot that holds `row`, or the empty slot for it."""
        digest = 0
        for bits in self.row_bits:
            digest = (digest ^ bits ^ (bits >> 32)) * 0x2545F4914F6CDD1D
            digest ^= digest >> 29
        slot = (digest >> 24) & (len(self.slots) - 1)
        while self.slots[slot]:
            differs = False
            for k in range(len(self.row)):
                differs |= self.rows[self.slots[slot] - 1, k] != self.row[k]
            if not differs:
                break
            slot = (slot + 1) & (len(self.slots) - 1)
        return slot

    @kernel
    def count_row(self) -> None:
        slot = self._find_slot()
        if not self.slots[slot]:
            for k in range(len(self.row)):
                self.rows[self.size, k] = self.row[k]
            self.size += 1
            self.slots[slot] = self.size
        self.counts[self.slots[slot] - 1] += self.weight
        if self.size == len(self.counts):
            self._double_capacity()
            for index in range(self.size):
                for k in range(len(self.row)):
                    self.row[k] = self.rows[index, k]
                self.slots[self._find_slot()] = index + 1


class _RecordingTerm(Derived):
    """Counts a row for each proposal: the changes in `terms`, then that in the log weight of `offset_terms`.

    While it records, its value rises in every proposal, so a large energy makes the chain reject them all.
    """

    terms: Any
    offset_terms: Any
    is_recording: bool = prepared()  # whether the fields below are set
    term_count: int = prepared()
    offset_theta: Floats = prepared()
    counter: RowCounter = prepared()

    def get_dependencies(self) -> list[Term]:
        return [*self.terms, *self.offset_terms]

    def update(self) -> None:
        if not self.is_recording:
            return
        self.add(0, 1.0)
        if not self.counter.weight:
            return
        row, column, offset_column, offset = self.counter.row, 0, 0, 0.0
        for index in range(len(self.dependencies)):
            term = self.dependencies[index]
            if index < self.term_count:
                for k in range(len(term.current)):
                    row[column] = nan_to_zero(term.proposed[k]) - nan_to_zero(term.current[k])
                    column += 1
            else:
                for k in term.get_changed_indices():
                    change = nan_to_zero(term.proposed[k]) - nan_to_zero(term.current[k])
                    offset += self.offset_theta[offset_column + k] * change
                offset_column += len(term.current)
        row[column] = offset
        self.counter.count_row()


class ChangeRecorder:
    """A chain state that rejects every proposal, after adding a row of its changes to `counter`."""

    def __init__(self, terms: Sequence[Term], offset_model: Model, seed: np.random.SeedSequence) -> None:
        offsets = {term: theta for term, theta in offset_model.theta.items() if theta.any()}
        model = offset_model.replace(
            hamiltonian=REJECTION_ENERGY * kT * _RecordingTerm(list(terms), list(offsets))
        )
        self.state = ChainState(model, np.zeros((0, 2), np.int32), seed)
        tracker = self.state.evaluator.tracker
        term = cast(_RecordingTerm, tracker.terms[0])
        self.counter = RowCounter(sum(part.count() for part in term.dependencies[: len(terms)]) + 1)
        term.term_count, term.counter, term.is_recording = len(terms), self.counter, True
        term.offset_theta = np.concatenate([[], *offsets.values()])
        self._needs_values = len(tracker.derived) > 1

    def load(self, graph: Graph) -> None:
        """Start from `graph`. Only the changes of derived terms need the current values."""
        self.counter.weight = 0.0
        (self.state.load if self._needs_values else self.state.g.load)(graph.edges)
        self.counter.weight = 1.0

    def toggle_pairs(self, pairs: np.ndarray, weights: Any, partner_density: float = 0.0) -> None:
        """Propose to toggle each of `pairs`, within the degree bounds.

        The row of a pair with s shared partners gets its weight divided by 1 + `partner_density` · s.
        """
        pairs, weights = np.ascontiguousarray(pairs, np.int32), np.zeros(len(pairs)) + weights
        _toggle_pairs(self.state, self.counter, pairs, weights, partner_density)


@kernel
def _toggle_pairs(
    state: ChainState, counter: RowCounter, pairs: Int32Table, weights: Floats, partner_density: float
) -> None:
    g = state.g
    for index in range(len(pairs)):
        i, j = pairs[index, 0], pairs[index, 1]
        counter.weight = weights[index]
        if partner_density:
            counter.weight /= 1 + partner_density * g.shared_partners(i, j)
        if g.bonded(i, j):
            state.propose_remove_edge(g.find_half_edge(i, j), 1.0)
        elif g.is_unsaturated(i) and g.is_unsaturated(j):
            state.propose_add_edge(i, j, 1.0)
