"""Observables of a chain's draws, computed without a recount where that is possible and cheaper."""

import math

import numpy as np

from gibbsgraph.compiled.arrays import Floats, FloatTable, Int32s
from gibbsgraph.compiled.jit import kernel
from gibbsgraph.compiled.structs import Struct
from gibbsgraph.graphs.adjacency import Adjacency
from gibbsgraph.mcmc.chain_state import ChainState
from gibbsgraph.mcmc.moves.move import Move
from gibbsgraph.observables.base.observer import Observer
from gibbsgraph.observables.closure import closure
from gibbsgraph.observables.degrees import bonding
from gibbsgraph.terms.base.markov import is_markov_term
from gibbsgraph.terms.base.term import Term
from gibbsgraph.terms.base.tracker import StatisticTracker
from gibbsgraph.terms.degrees import isolates
from gibbsgraph.terms.stars import edges, kstars
from gibbsgraph.terms.triads import triangles

MAX_TABULATED_DEGREE = 31
RECOUNT_INTERVAL = 4096  # draws; it bounds the rounding error of tracked values
PER_NODE = "per node"

# Named observables that are ratios of terms: a factor, the numerator and the denominator.
RATIOS: dict[str, tuple[int, Term, Term | str | None]] = {
    "edges": (1, edges(), None),
    "monomers": (1, isolates(), None),
    "two_stars_per_vertex": (1, kstars(2), PER_NODE),
    "triangles_per_vertex": (1, triangles(), PER_NODE),
    "transitivity": (3, triangles(), kstars(2)),
}


class Recorder(Struct):
    """Fills the rows of an observer's table, by one of three methods that give the same values.

    1. If `state.is_tracking`, the chain has kept the values of `tracker` up to date.
    2. If all terms are homogeneous Markov statistics, they follow from the degree counts and the triangles.
    3. Otherwise, or if a variable is neither a term nor in `RATIOS`, the observer measures the graph.
    """

    observer: Observer
    has_only_terms: bool
    is_markov: bool
    observes_terms: bool  # whether `observer` would rebuild the graph to count them

    tracker: StatisticTracker
    scratch: Adjacency
    values: Floats  # of `tracker`, then 1 and the node count
    columns: Int32s  # these four have an entry for each column to fill
    factors: Floats
    numerators: Int32s  # indices of `values`
    denominators: Int32s

    coefficients: FloatTable  # of each value, for one node of each degree and then for one triangle
    empty_values: Floats
    degree_counts: Floats

    def __init__(self, observer: Observer, is_restricted: bool) -> None:
        self.observer, graph = observer, observer.graph
        sources = [variable.source for variable in observer.variables.values()]
        self.observes_terms = any(isinstance(source, Term) for source in sources)
        self.has_only_terms = not is_restricted and all(
            isinstance(source, Term) or (type(source) in (bonding, closure) and name in RATIOS)
            for name, source in zip(observer.variables, sources, strict=True)
        )
        if not self.has_only_terms:
            return
        self._map_columns()
        self.is_markov = all(map(is_markov_term, self.tracker.terms))
        if self.is_markov:
            self.degree_counts = np.zeros(min(MAX_TABULATED_DEGREE + 1, graph.n))
            self.coefficients = np.zeros((len(self.degree_counts) + 1, len(self.values) - 2))
            self.empty_values = np.concatenate([term.start for term in self.tracker.terms])
            self._tabulate_coefficients(Adjacency(len(self.degree_counts)))

    def _map_columns(self) -> None:
        """Create `tracker`, and express each column as a ratio of two of `values`."""
        graph, entries = self.observer.graph, []
        for name, (columns, source) in self.observer.variables.items():
            if not isinstance(source, Term):
                entries.append((columns, 0, *RATIOS[name]))
            elif isinstance(columns, slice):
                entries += [(columns.start + k, k, 1, source, None) for k in range(source.count())]
            else:
                entries.append((columns, source.names().index(name), 1, source, None))
        terms = list(dict.fromkeys(term for entry in entries for term in entry[3:] if isinstance(term, Term)))
        self.tracker = StatisticTracker(terms, graph)
        starts = np.cumsum([0, *(term.count() for term in self.tracker.terms), 1])
        start = dict(zip([*terms, None, PER_NODE], starts, strict=True))
        self.values = np.append(np.ones(start[PER_NODE]), graph.n)
        self.columns, offsets, self.factors, numerators, denominators = zip(*entries, strict=True)
        self.numerators = np.add([start[term] for term in numerators], offsets)
        self.denominators = np.array([start[term] for term in denominators])

    def start_tracking(self, state: ChainState) -> None:
        """Make `state` update the terms with every accepted toggle, until `is_tracking` is cleared."""
        if "scratch" not in vars(self):
            self.scratch = Adjacency(state.g.n)
        state.tracker, state.is_tracking = self.tracker, True

    @kernel
    def _tabulate_coefficients(self, star: Adjacency) -> None:
        """Read the coefficients from the changes of the terms as `star` grows."""
        table, last_degree = self.coefficients, star.n - 1
        for degree in range(1, last_degree + 1):
            self._copy_changes(star, 0, degree)
            star.add(0, degree)
            for k in range(table.shape[1]):
                leaf_change = table[1, k] if degree > 1 else self.values[k] / 2
                table[degree, k] = table[degree - 1, k] + self.values[k] - leaf_change
        if last_degree >= 2:
            self._copy_changes(star, 1, 2)
            for k in range(table.shape[1]):
                table[last_degree + 1, k] = self.values[k] - 2 * (table[2, k] - table[1, k])

    @kernel
    def _copy_changes(self, g: Adjacency, i: int, j: int) -> None:
        self.tracker.record_toggle(g, i, j, 1.0)
        self._copy_proposed_values()
        self.tracker.end_transaction(False)

    @kernel
    def _copy_proposed_values(self) -> None:
        index = 0
        for term in self.tracker.terms:
            for value in term.proposed:
                self.values[index] = value
                index += 1

    @kernel
    def record_row(self, state: ChainState, move: Move, table: FloatTable, row: int) -> None:
        """Measure the chain's graph, which `move` may hold as its pending graph."""
        if state.is_tracking:
            if row % RECOUNT_INTERVAL == 0:
                self.tracker.recount(state.g, self.scratch)
            self._copy_proposed_values()
        elif self.is_markov and move.has_pending_graph:
            self._evaluate_counts(move.count_pending_graph(self.degree_counts))
        elif self.is_markov and self.observes_terms and self._count_degrees(state.g):
            self._evaluate_counts(_count_triangles(state.g))
        else:
            move.update_graph(state)
            self.observer.record(state.g, table, row)
            return
        for index, column in enumerate(self.columns):
            numerator, denominator = (
                self.values[self.numerators[index]],
                self.values[self.denominators[index]],
            )
            table[row, column] = self.factors[index] * numerator / denominator if denominator else math.nan

    @kernel
    def _count_degrees(self, g: Adjacency) -> bool:
        """Fill in `degree_counts`, and return whether it has an entry for every degree."""
        for degree in range(len(self.degree_counts)):
            self.degree_counts[degree] = 0
        for degree in g.degree:
            if degree >= len(self.degree_counts):
                return False
            self.degree_counts[degree] += 1
        return True

    @kernel
    def _evaluate_counts(self, triangle_count: int) -> None:
        table, degree_count = self.coefficients, len(self.degree_counts)
        for k in range(table.shape[1]):
            self.values[k] = self.empty_values[k] + triangle_count * table[degree_count, k]
        for degree in range(1, degree_count):
            if self.degree_counts[degree]:
                for k in range(table.shape[1]):
                    self.values[k] += self.degree_counts[degree] * table[degree, k]


@kernel
def _count_triangles(g: Adjacency) -> int:
    corner_count = 0
    for edge in range(g.edge_count):
        corner_count += g.shared_partners(g.half_edge_node[2 * edge], g.half_edge_node[2 * edge + 1])
    return corner_count // 3
