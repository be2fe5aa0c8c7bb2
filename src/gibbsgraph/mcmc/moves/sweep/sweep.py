"""A systematic scan that replaces nearly every edge once per pass."""

import math

import numpy as np

from gibbsgraph.compiled.arrays import ROW_WIDTH, Floats, Int32s, prefetch
from gibbsgraph.compiled.jit import inline, kernel
from gibbsgraph.compiled.random import Random
from gibbsgraph.mcmc.chain_state import ChainState
from gibbsgraph.mcmc.moves.move import Move
from gibbsgraph.mcmc.moves.sweep.backends import GeneralGraph, MarkovGraph
from gibbsgraph.mcmc.moves.sweep.degree_classes import (
    CLASS_COUNT,
    TABLE_BITS,
    TABLE_SIZE,
    DegreeClasses,
    build_class_table,
    get_degree_class,
)
from gibbsgraph.terms.base.markov import is_markov_term

EMPTY = -1
TYPICAL_TOGGLE_RATE = 0.8
BIRTHS_PER_OPEN_EDGE = 1.03  # proposals per pass
CLOSING_LEVELS = 1 << 20  # `closing_probability` is a multiple of the inverse
CLOSINGS_PER_TRIANGLE_EDGE = 3.0  # proposals per pass; two-paths differ greatly in weight
MIN_PREFETCH_NODES = 2000
PREFETCH_DISTANCE = 16  # entries of `slots`


class Sweep(Move):
    """Visit M slots in turn: propose to remove the edge in an occupied slot, and to fill an empty one.

    Each turn begins by assigning the m edges to random slots. That extends the state space, and gives each
    assignment the weight of its graph times (M − m)! / M!. Every step is a Metropolis–Hastings update of one
    slot under that weight. A graph that does not fit in the slots is left unchanged.

    A birth proposes either two endpoints by degree class, or the ends of a two-path. Warm-up learns the class
    frequencies and M, so that births are proposed slightly more often than the model needs. Then nearly every
    removal is accepted, and one pass gives a nearly independent graph.
    """

    name = "sweep"
    default_for = (None,)
    proposal_overhead = 0.6
    pilot_scale = 0.5
    initial_share = 4.0
    barrier_weight = 0.0

    general_graph: GeneralGraph
    markov_graph: MarkovGraph
    is_on_markov_graph: bool  # in this turn
    is_idle: bool  # in this turn, as the graph does not fit
    base_log_weight: float  # the part of the log weight that `markov_graph` does not account for

    classes: DegreeClasses
    slots: Int32s  # two nodes for each, or `EMPTY` first
    cursor: int
    edge_count: int

    closing_probability: float
    endpoint_table: Int32s
    endpoint_shares: Floats
    middle_table: Int32s
    middle_shares: Floats

    # Since the last call of `adapt`.
    class_size_sums: Floats
    edge_count_sum: int
    sample_count: int
    step_count: int
    triangle_edge_count: int

    def adapt(self, state: ChainState) -> None:
        g = state.g
        if "classes" not in vars(self):
            self.classes, self.class_size_sums = DegreeClasses(g.n), np.zeros(CLASS_COUNT)
            self.general_graph, self.markov_graph = GeneralGraph(state), MarkovGraph(state, 0)
            self._evaluator: object = None  # the one for which `_is_markov` was determined
            self._triangle_edge_fraction, self._was_measured = 0.0, False
            self._is_markov = False
        if self.step_count and self.edge_count_sum:
            edge_visits = self.step_count * self.edge_count_sum / self.sample_count / (len(self.slots) // 2)
            self._triangle_edge_fraction = min(self.triangle_edge_count / edge_visits, 1.0)
        sizes = np.bincount(np.minimum(g.degree, CLASS_COUNT - 1), minlength=CLASS_COUNT).astype(float)
        edge_count = float(g.edge_count)
        mean_edge_count = (self.edge_count_sum + edge_count) / (self.sample_count + 1)
        if abs(mean_edge_count - edge_count) < 5 * math.sqrt(mean_edge_count):  # else the chain has drifted
            sizes, edge_count = (self.class_size_sums + sizes) / (self.sample_count + 1), mean_edge_count
        self._set_proposal(sizes, edge_count)
        self._adapted_edge_count, self._was_measured = edge_count, self._was_measured or self.step_count > 0
        self._has_low_degrees = sizes[ROW_WIDTH:].sum() < 0.02
        self.min_turn_steps = (g.n + len(self.slots) // 2) // 2
        # Copying to and from `markov_graph` costs about two passes, which a long turn repays.
        self.efficient_turn_steps = 64 * self.min_turn_steps * (self._is_markov and self._has_low_degrees)
        self.class_size_sums[:] = 0
        self.edge_count_sum = self.sample_count = self.step_count = self.triangle_edge_count = 0

    def _set_proposal(self, sizes: Floats, edge_count: float) -> None:
        """Propose births as edges occur in a graph with these mean class `sizes`."""
        degrees = np.arange(CLASS_COUNT)
        prior = 0.5**degrees
        endpoint_weights = np.append((degrees * sizes)[1:], 0.0)  # by the degree without the edge
        top_weight = max(2 * edge_count - endpoint_weights.sum(), 0.0) + endpoint_weights[-2] / 2
        endpoint_weights[-2:] = endpoint_weights[-2] / 2, top_weight
        self.endpoint_table, self.endpoint_shares = build_class_table(endpoint_weights + 0.1 * prior)
        self.middle_table, self.middle_shares = build_class_table(
            degrees * (degrees - 1) * (sizes + 0.1 * prior)
        )
        triangle_edges = self._triangle_edge_fraction * edge_count
        open_births = max(edge_count - 2 * triangle_edges, edge_count / 2)  # triangles relax more slowly
        open_births = BIRTHS_PER_OPEN_EDGE * open_births + 1.5 * math.sqrt(open_births) + 2
        closings = min(
            max(CLOSINGS_PER_TRIANGLE_EDGE * triangle_edges, 0.03 * edge_count + 0.5), 2 * open_births
        )
        self.closing_probability = (
            math.ceil(CLOSING_LEVELS * closings / (closings + open_births)) / CLOSING_LEVELS
        )
        self.slots = np.zeros(2 * math.ceil(edge_count + open_births + closings), np.int32)

    def get_pilot_rate_factor(self) -> float:
        """A scan repeats no slot, which doubles the rate; but its steps on the general graph are slow."""
        return 2.0 if self.may_defer_graph else 1.0

    def predict_toggle_rate(self, state: ChainState) -> float:
        edge_count = state.g.edge_count
        has_drifted = abs(edge_count - self._adapted_edge_count) > 4 * math.sqrt(edge_count)
        is_unknown = has_drifted or not (self.step_count or self._was_measured)
        return (
            TYPICAL_TOGGLE_RATE
            if is_unknown and self._is_markov and state.g.degree.max() <= ROW_WIDTH
            else 0.0
        )

    def begin_segment(self, state: ChainState, allows_deferral: bool) -> None:
        evaluator, g = state.evaluator, state.g
        if evaluator is not self._evaluator:
            self._evaluator, max_degrees = evaluator, np.minimum(g.max_degree, min(ROW_WIDTH, g.n - 1))
            self._max_degree = int(max_degrees[0])
            is_markov = evaluator.is_linear and not state.free_pairs.is_restricted
            is_markov = is_markov and all(map(is_markov_term, evaluator.linear))
            self._is_markov = is_markov and self._max_degree > 0 and not np.ptp(max_degrees)
        is_usable = allows_deferral and self._is_markov and self._has_low_degrees and not state.bias.is_on
        if is_usable and not len(self.markov_graph.degree):
            self.markov_graph = MarkovGraph(state, g.n)
        self.may_defer_graph = is_usable and self.markov_graph.tabulate_weights(evaluator, self._max_degree)

    def run_steps(self, state: ChainState, count: int) -> None:
        if self.is_new_turn:
            self._begin_turn(state)
        if self.is_idle:
            return
        self.step_count += count
        if self.is_on_markov_graph:
            graph = self.markov_graph
            self._scan_slots(graph, state.random, count)
            state.log_weight = self.base_log_weight + self._compute_markov_log_weight()
            state.accepted_toggle_count += graph.toggle_count
            graph.toggle_count, self.has_pending_graph = 0, True
        else:
            self._scan_slots(self.general_graph, state.random, count)

    def write_pending_graph(self, state: ChainState) -> None:
        state.g.clear()
        for slot in range(0, len(self.slots), 2):
            if self.slots[slot] != EMPTY:
                state.g.add(self.slots[slot], self.slots[slot + 1])

    def count_pending_graph(self, degree_counts: Floats) -> int:
        for degree in range(len(degree_counts)):
            degree_counts[degree] = self.classes.get_size(degree) if degree <= ROW_WIDTH else 0
        return self.markov_graph.triangle_count

    @kernel
    def _begin_turn(self, state: ChainState) -> None:
        g, slots = state.g, self.slots
        self.is_new_turn, self.cursor, self.edge_count = False, 0, g.edge_count
        self.classes.sort_nodes(g.degree)
        self._sample_class_sizes()
        self.is_on_markov_graph = self.may_defer_graph
        has_high_degree = self.classes.start[ROW_WIDTH + 1] < g.n
        self.is_idle = 2 * g.edge_count > len(slots) or (self.is_on_markov_graph and has_high_degree)
        if self.is_idle:
            return
        for slot in range(len(slots) // 2):  # an inside-out Fisher–Yates shuffle
            target = state.random.draw_integer(slot + 1)
            for side in range(2):
                slots[2 * slot + side] = slots[2 * target + side]
                slots[2 * target + side] = g.half_edge_node[2 * slot + side] if slot < g.edge_count else EMPTY
        if self.is_on_markov_graph:
            self.markov_graph.copy_graph(g)
            self.base_log_weight = state.log_weight - self._compute_markov_log_weight()

    @kernel
    def _sample_class_sizes(self) -> None:
        for degree_class in range(CLASS_COUNT):
            self.class_size_sums[degree_class] += self.classes.get_size(degree_class)
        self.edge_count_sum += self.edge_count
        self.sample_count += 1

    @inline
    def _compute_markov_log_weight(self) -> float:
        graph = self.markov_graph
        total = graph.triangle_count * graph.triangle_log_weight
        for degree in range(1, ROW_WIDTH + 1):
            total += self.classes.get_size(degree) * graph.node_log_weights[degree]
        return total

    @kernel
    def _scan_slots(self, graph: GeneralGraph | MarkovGraph, random: Random, count: int) -> None:
        slots, is_large = self.slots, len(graph.degree) > MIN_PREFETCH_NODES
        while count:
            start, stop = self.cursor, min(self.cursor + 2 * count, len(slots))
            for slot in range(start, stop, 2):
                if is_large:
                    for side in range(2):
                        node = slots[min(slot + PREFETCH_DISTANCE, len(slots) - 2) + side]
                        graph.prefetch_node(node)
                        prefetch(self.classes.index, node)
                if slots[slot] == EMPTY:
                    self._propose_birth(graph, random, slot)
                else:
                    self._propose_death(graph, slot)
            self.cursor, count = stop, count - (stop - start) // 2
            if stop == len(slots):
                self.cursor = 0
                self._sample_class_sizes()

    @inline
    def _propose_death(self, graph: GeneralGraph | MarkovGraph, slot: int) -> None:
        i, j = self.slots[slot], self.slots[slot + 1]
        degree_i, degree_j = graph.degree[i] - 1, graph.degree[j] - 1
        self.classes.lower_degree(i, degree_i)
        self.classes.lower_degree(j, degree_j)
        partners = graph.find_shared_partners(i, j)
        rate, scale = self._compute_birth_rate(graph, degree_i, degree_j, partners, self.edge_count - 1)
        if len(partners):
            self.triangle_edge_count += 1
        if graph.propose_remove_edge(i, j, len(partners), rate, scale):
            self.slots[slot], self.edge_count = EMPTY, self.edge_count - 1
        else:
            self.classes.raise_degree(i, degree_i)
            self.classes.raise_degree(j, degree_j)

    @inline
    def _propose_birth(self, graph: GeneralGraph | MarkovGraph, random: Random, slot: int) -> None:
        classes, bits = self.classes, int(np.int64(random.draw_bits() >> 24))
        first_entry, second_entry = bits & (TABLE_SIZE - 1), (bits >> TABLE_BITS) & (TABLE_SIZE - 1)
        if bits >> (2 * TABLE_BITS) < self.closing_probability * CLOSING_LEVELS:
            degree_class = self.middle_table[first_entry]
            if degree_class < 2 or not classes.get_size(degree_class):
                return
            middle = classes.get_node(degree_class, random.draw_integer(classes.get_size(degree_class)))
            first, second = random.draw_integer_pair(graph.degree[middle], graph.degree[middle] - 1)
            i, j = graph.get_neighbour(middle, first), graph.get_neighbour(middle, second + (second >= first))
        else:
            class_i, class_j = self.endpoint_table[first_entry], self.endpoint_table[second_entry]
            size_i, size_j = classes.get_size(class_i), classes.get_size(class_j)
            if not size_i * size_j:
                return
            first, second = random.draw_integer_pair(size_i, size_j)
            i, j = classes.get_node(class_i, first), classes.get_node(class_j, second)
        if i == j or not graph.can_add_edge(i, j):
            return
        degree_i, degree_j, partners = graph.degree[i], graph.degree[j], graph.find_shared_partners(i, j)
        rate, scale = self._compute_birth_rate(graph, degree_i, degree_j, partners, self.edge_count)
        if graph.propose_add_edge(i, j, len(partners), rate, scale):
            self.slots[slot], self.slots[slot + 1], self.edge_count = i, j, self.edge_count + 1
            classes.raise_degree(i, degree_i)
            classes.raise_degree(j, degree_j)

    @inline
    def _compute_birth_rate(
        self,
        graph: GeneralGraph | MarkovGraph,
        degree_i: int,
        degree_j: int,
        partners: Int32s,
        edge_count: int,
    ) -> tuple[float, float]:
        """Return the empty slots times the probability that a birth proposes the pair, both without its edge.

        The result is a numerator and a denominator, which saves a slow division.
        """
        classes, class_i, class_j = self.classes, get_degree_class(degree_i), get_degree_class(degree_j)
        share = (1 - self.closing_probability) * self.endpoint_shares[class_i] * self.endpoint_shares[class_j]
        pair_count = float(classes.get_size(class_i) * classes.get_size(class_j))
        for index in range(len(partners)):
            degree = graph.degree[partners[index]]
            choices = classes.get_size(get_degree_class(degree)) * degree * (degree - 1)
            share += (
                self.closing_probability * self.middle_shares[get_degree_class(degree)] * pair_count / choices
            )
        return share * (
            len(self.slots) - 2 * edge_count
        ), pair_count  # twice the empty slots, for both orders
