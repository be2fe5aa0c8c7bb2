"""A Markov chain: a state, a cycle of moves, and the recording of draws."""

from collections.abc import Callable, Sequence

import numpy as np

from gibbsgraph.compiled.arrays import Floats, FloatTable, Int32s, Int64s
from gibbsgraph.compiled.jit import inline, kernel
from gibbsgraph.compiled.structs import Struct, interpreted
from gibbsgraph.mcmc.chain_state import ChainState
from gibbsgraph.mcmc.moves.move import Move
from gibbsgraph.mcmc.recorder import Recorder
from gibbsgraph.observables.base.observer import Observer
from gibbsgraph.parallel import CancellationToken, get_cancellation_token, run_checkpointed

LOG_WEIGHT = "the log weight"
MAX_UNCANCELLABLE_STEPS = 1 << 9
OBSERVABLE_WORK_PER_EDGE = 0.25  # of measuring named observables, where evaluating one toggle is 1
MIN_DEFERRED_SHARE = 0.8  # of the steps: a move with more gets long turns, and its counts replace tracking


class TraceBuffer(Struct):
    """The draws of one chain: a row of observables and a log weight for each, and the edges of some."""

    table: FloatTable
    log_weights: Floats
    is_kept: Int32s
    kept_nodes: Int32s
    kept_stop: Int64s  # where the edges of each draw end in `kept_nodes`
    count: int  # of draws so far
    rejected_steps: int  # steps since the last draw whose states were rejected to undo a bias

    def __init__(self, table: FloatTable, kept: Sequence[int] | np.ndarray, capacity: int) -> None:
        self.table, self.log_weights = table, np.zeros(len(table))
        self.is_kept, self.kept_stop = np.zeros(len(table), np.int32), np.zeros(len(table) + 1, np.int64)
        self.is_kept[kept] = 1
        self.kept_nodes = np.zeros(capacity, np.int32)

    def extend_draws(self, draws: int, kept: Sequence[int] | np.ndarray) -> None:
        """Extend the buffer to `draws` rows, after a shorter run was restored from a checkpoint."""
        if extra := draws - len(self.table):
            self.table, self.log_weights = (
                np.pad(self.table, [(0, extra), (0, 0)]),
                np.pad(self.log_weights, (0, extra)),
            )
            self.is_kept, self.kept_stop = (
                np.isin(np.arange(draws), kept).astype(np.int32),
                np.pad(self.kept_stop, (0, extra)),
            )

    def edges(self, draw: int) -> np.ndarray:
        return self.kept_nodes[self.kept_stop[draw] : self.kept_stop[draw + 1]].reshape(-1, 2)

    def get_traces(self, observer: Observer) -> dict[str, Floats]:
        """Return one series for each quantity that convergence is diagnosed on."""
        traces = {}
        for name, (columns, _) in observer.variables.items():
            trace = self.table[:, columns]
            if trace.ndim == 2:  # diagnose one linear combination, as some entries are always rare
                trace = np.nan_to_num(trace) @ np.cos(2.4 * np.arange(trace.shape[1]))
            traces[name] = trace
        return traces | {LOG_WEIGHT: self.log_weights.round(5)}  # a running sum, with rounding errors

    @interpreted
    def _grow_edge_buffer(self, required_size: int) -> None:
        old, self.kept_nodes = self.kept_nodes, np.zeros(required_size + required_size // 2, np.int32)
        self.kept_nodes[: len(old)] = old

    @kernel
    def record(self, state: ChainState, observer: Observer, draw: int) -> None:
        observer.record(state.g, self.table, draw)
        self.finish_draw(state, draw)

    @kernel
    def finish_draw(self, state: ChainState, draw: int) -> None:
        """Record all but the row of `table`."""
        self.count, self.rejected_steps = draw + 1, 0
        self.log_weights[draw] = state.log_weight
        start, count = self.kept_stop[draw], 2 * state.g.edge_count * self.is_kept[draw]
        if start + count > len(self.kept_nodes):
            self._grow_edge_buffer(start + count)
        for half_edge in range(count):
            self.kept_nodes[start + half_edge] = state.g.half_edge_node[half_edge]
        self.kept_stop[draw + 1] = start + count


class Chain(Struct):
    """A systematic scan over `moves`, each with its `proposals_per_cycle`. One proposal is one step."""

    state: ChainState
    moves: list[Move]
    proposals_per_cycle: Int64s
    slice_count: int  # a cycle visits the moves this many times, with a fraction of their proposals each time
    slice_index: int
    move_index: int
    proposals_left: int
    min_turn_steps: Int64s  # by move
    postponed_steps: Int64s  # by move: the proposals of its turns that were too short
    steps: int
    steps_left: int  # in the current segment, or until the next draw
    max_steps_per_draw: int  # under a bias
    is_stalled: bool  # whether a draw exceeded `max_steps_per_draw`, which invalidates the later ones

    # By move, since the last call of `adapt`.
    proposal_counts: Int64s
    evaluation_counts: Int64s
    accepted_toggle_counts: Int64s

    def __init__(self, state: ChainState, moves: Sequence[Move], proposals_per_cycle: Sequence[int]) -> None:
        self.state, self.moves = state, list(moves)
        self._recorder: Recorder | None = None
        self.adapt(proposals_per_cycle)

    def adapt(self, proposals_per_cycle: Sequence[int], slice_count: int = 1) -> None:
        """Set the move frequencies, reset the counts and adapt each move. Valid during warm-up only."""
        self.proposals_per_cycle = np.array(proposals_per_cycle, np.int64)
        self.slice_count = slice_count
        self.proposal_counts, self.evaluation_counts, self.accepted_toggle_counts = (
            np.zeros(len(self.moves), np.int64) for _ in range(3)
        )
        for move in self.moves:
            move.adapt(self.state)
        # A long turn starves the other moves. It is kept to a small part of the run so far, so that warm-up
        # sees every move between two tunings.
        is_dominant = self.proposals_per_cycle > MIN_DEFERRED_SHARE * self.proposals_per_cycle.sum()
        long_turns = is_dominant * [min(move.efficient_turn_steps, self.steps // 8) for move in self.moves]
        self.start_cycle(np.maximum(long_turns, [move.min_turn_steps for move in self.moves]).tolist())

    def start_cycle(self, min_turn_steps: Sequence[int]) -> None:
        """Return to the first move, and from now on postpone turns that are shorter than `min_turn_steps`."""
        self.min_turn_steps, self.postponed_steps = np.array(min_turn_steps), np.zeros(len(self.moves), int)
        self.move_index, self.slice_index = len(self.moves) - 1, self.slice_count - 1
        self.proposals_left = 0

    def advance(self, steps: int) -> None:
        self.steps_left = steps
        self.run_segment(lambda: self._run_remaining_steps(get_cancellation_token()), [], steps)

    def draw(
        self, observer: Observer, draws: int, thin: int, kept: Sequence[int] | np.ndarray = ()
    ) -> TraceBuffer:
        """Record a draw after every `thin` steps, with the edges of the draws whose indices are in `kept`.

        If `thin` is 0, record a draw whenever the move changes.
        """
        if not (self._recorder and self._recorder.observer is observer):
            self._recorder = Recorder(observer, self.state.free_pairs.is_restricted)
        recorder = self._recorder
        allows_deferral = self._choose_recording(recorder, thin)
        capacity = int(2.2 * (self.state.g.edge_count + 8)) * len(kept)
        trace_buffer = TraceBuffer(observer.allocate_table(draws), np.array(kept, int), capacity)

        def run_remaining() -> None:
            trace_buffer.extend_draws(draws, kept)
            self._record_draws(recorder, trace_buffer, thin, get_cancellation_token())

        # A longer run can resume a shorter one that kept the graphs that it requires.
        kept_key = (
            "all" if len(kept) == draws else "last" if list(kept) == [draws - 1] else list(map(int, kept))
        )
        self.steps_left = 0
        try:
            self.run_segment(
                run_remaining, [recorder, trace_buffer], (thin, kept_key), draws, allows_deferral
            )
        finally:
            self.state.is_tracking = False
        return trace_buffer

    def _choose_recording(self, recorder: Recorder, thin: int) -> bool:
        """Start tracking if that is cheaper than a recount. Return whether moves may defer the graph."""
        state = self.state
        toggles_per_draw = thin * max(state.evaluation_count / max(self.steps, 1), 1)
        recount_work = state.g.edge_count * (1 if recorder.observes_terms else OBSERVABLE_WORK_PER_EDGE)
        if not 0 < toggles_per_draw < recount_work:
            return True
        deferred_steps = self.proposals_per_cycle @ [move.may_defer_graph for move in self.moves]
        if recorder.is_markov and deferred_steps > MIN_DEFERRED_SHARE * self.proposals_per_cycle.sum():
            return True
        if recorder.has_only_terms:
            recorder.start_tracking(state)
        return False

    def run_segment(
        self,
        run_remaining: Callable[[], None],
        structs: list[Struct],
        name: object,
        length: int = 0,
        allows_deferral: bool = True,
    ) -> None:
        """Call `run_remaining` with checkpoints, keyed by `name` and the state of the random stream."""
        for move in self.moves:
            move.is_new_turn = True
            move.begin_segment(self.state, allows_deferral)
        random = self.state.random
        run_checkpointed(
            run_remaining,
            [self, *structs],
            (random.a, random.counter, self.proposals_per_cycle.tolist(), name),
            length,
        )

    @kernel
    def _run_remaining_steps(self, cancellation: CancellationToken) -> None:
        self.steps_left = self._run_turns(self.steps_left, True, cancellation)
        self._update_graph()

    @kernel
    def _run_steps(self, steps: int, cancellation: CancellationToken) -> None:
        """Make steps for a kernel that changes the bias between calls. It skips moves with long turns."""
        if self.moves[self.move_index].min_turn_steps:
            self.proposals_left = 0
        self._run_turns(steps, False, cancellation)

    @kernel
    def _run_turns(self, steps: int, allows_long_turns: bool, cancellation: CancellationToken) -> int:
        """Return the steps that remain after a cancellation. The graph may be left pending."""
        state = self.state
        while steps and not cancellation.requested:
            self._ensure_turn(allows_long_turns)
            index, count = self.move_index, min(steps, self.proposals_left, MAX_UNCANCELLABLE_STEPS)
            evaluation_count, toggle_count = state.evaluation_count, state.accepted_toggle_count
            self.moves[index].run_steps(state, count)
            self.proposal_counts[index] += count
            self.evaluation_counts[index] += state.evaluation_count - evaluation_count
            self.accepted_toggle_counts[index] += state.accepted_toggle_count - toggle_count
            steps -= count
            self.steps += count
            self.proposals_left -= count
        return steps

    @inline
    def _ensure_turn(self, allows_long_turns: bool) -> None:
        """If the turn is over, give the next one to the next move that has enough proposals."""
        while not self.proposals_left:
            self._update_graph()
            self.move_index += 1
            if self.move_index == len(self.moves):
                self.move_index = 0
                self.slice_index = self.slice_index + 1 if self.slice_index + 1 < self.slice_count else 0
            index, later_slices = self.move_index, self.slice_count - 1 - self.slice_index
            if not allows_long_turns and self.moves[index].min_turn_steps:
                continue
            self.postponed_steps[index] += (
                self.proposals_per_cycle[index] + later_slices
            ) // self.slice_count
            if self.postponed_steps[index] >= self.min_turn_steps[index]:
                self.proposals_left, self.postponed_steps[index] = self.postponed_steps[index], 0
                self.moves[index].is_new_turn = True

    @inline
    def _update_graph(self) -> None:
        self.moves[self.move_index].update_graph(self.state)

    @kernel
    def _is_draw_rejected(self, rejected_steps: int) -> bool:
        """Undo the bias by rejection sampling: a state is drawn with probability exp(−bias)."""
        state = self.state
        if state.random.draw_exponential() < state.bias.compute_log_bias(
            state.g.edge_count, state.log_weight
        ):
            self.is_stalled |= rejected_steps > self.max_steps_per_draw
            return not self.is_stalled
        return False

    @kernel
    def _record_draws(
        self, recorder: Recorder, trace_buffer: TraceBuffer, thin: int, cancellation: CancellationToken
    ) -> None:
        while trace_buffer.count < len(trace_buffer.log_weights) and not cancellation.requested:
            if not thin and not self.steps_left:
                self._ensure_turn(True)
            self.steps_left = self._run_turns(
                self.steps_left or thin or self.proposals_left, True, cancellation
            )
            if self.steps_left:
                break
            if thin and self.state.bias.is_on and self._is_draw_rejected(trace_buffer.rejected_steps):
                trace_buffer.rejected_steps += thin
            else:
                move, draw = self.moves[self.move_index], trace_buffer.count
                recorder.record_row(self.state, move, trace_buffer.table, draw)
                if trace_buffer.is_kept[draw]:
                    move.update_graph(self.state)
                trace_buffer.finish_draw(self.state, draw)
        self._update_graph()
