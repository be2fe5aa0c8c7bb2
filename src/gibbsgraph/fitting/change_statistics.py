"""Change statistics: the differences between observed graphs and the graphs one move away from them."""

import math
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from gibbsgraph.compiled.arrays import Floats, FloatTable, Int64s
from gibbsgraph.compiled.random import Seed, derive_seed
from gibbsgraph.errors import InputError
from gibbsgraph.fitting.change_recorder import ChangeRecorder
from gibbsgraph.fitting.family import Family
from gibbsgraph.graphs.graph import Graph
from gibbsgraph.mcmc.chain import Chain
from gibbsgraph.mcmc.moves.relocate import Relocate
from gibbsgraph.mcmc.moves.swap import Swap
from gibbsgraph.parallel import get_cancellation_token, run_tasks
from gibbsgraph.terms.base.hamiltonian import split_infinite_energies
from gibbsgraph.terms.base.properties import find_node_classes

BLOCK_VALUES = 1 << 22  # a block ends once it holds this many numbers
CHUNK_VALUES = 1 << 18  # numbers recorded between checks of cancellation and of the block size
MOVES_PER_EDGE = 100  # random proposals where a quantity is conserved
MIN_MOVES = 20_000
FORBIDDEN_LOG_ODDS = -1e4  # an infinite coefficient gives a move less than this


class ChangeBlock(NamedTuple):
    """Distinct changes from observed graphs to their neighbours, one in each row."""

    changes: FloatTable  # in the statistics of the free parameters
    offsets: Floats  # in the log weight at the family's origin
    counts: Floats


class ChangeCollector:
    """Collects the change statistics of graphs under one family.

    A neighbour differs in one free pair, within the degree bounds. Where a quantity is conserved, it differs
    by a random relocation or swap, which is as likely as its reverse.

    Args:
        family: Gives the statistics and the sample space.
        seed: Fixes the random moves and pairs.
        sample_size: If given, a graph with many more neighbours than this gets a weighted sample of them.
    """

    def __init__(self, family: Family, seed: Seed, sample_size: int | None = None) -> None:
        self.family, self.sample_size, self.space = family, sample_size, family.base.sample_space
        offset_model = family.build_model(family.origin)
        self._has_forbidden_moves = bool(split_infinite_energies(offset_model.hamiltonian)[0].energies)
        self._recorder = ChangeRecorder(family.recorded_terms, offset_model, derive_seed(seed, "moves"))
        self._random = np.random.default_rng(derive_seed(seed, "pairs"))
        self._chunk_size = max(1, CHUNK_VALUES // len(family.all_names))
        self._classes = find_exchangeable_nodes(family)
        self.is_sampled = sample_size is not None and count_distinct_pairs(family) > 4 * sample_size

    def iterate_blocks(self, graphs: Sequence[Graph], bar: Any = None) -> Iterator[ChangeBlock]:
        """Yield the changes of `graphs` in blocks of bounded size. `bar` counts the moves."""
        counter, chunks = self._recorder.counter, self._record_chunks(graphs)

        def fill_block() -> tuple[FloatTable, Floats]:
            cancellation = get_cancellation_token()
            for move_count in chunks:
                if bar is not None:
                    bar.update(move_count)
                if cancellation.requested or counter.size * len(counter.row) >= BLOCK_VALUES:
                    break
            return counter.pop_rows()

        while True:
            rows, counts = run_tasks([fill_block], workers=1)[0]
            is_last = rows.size < BLOCK_VALUES
            if self._has_forbidden_moves:
                if (rows[:, -1] > -FORBIDDEN_LOG_ODDS).any():
                    raise InputError(
                        "A graph has a structure that an infinite coefficient forbids, so its probability is "
                        "zero. Use a finite coefficient."
                    )
                is_allowed = rows[:, -1] > FORBIDDEN_LOG_ODDS
                rows, counts = rows[is_allowed], counts[is_allowed]
            yield ChangeBlock(self.family.project_values(rows[:, :-1]), rows[:, -1].copy(), counts)
            if is_last:
                return

    def _record_chunks(self, graphs: Sequence[Graph]) -> Iterator[int]:
        """Record the changes, and yield the number of moves after each chunk."""
        is_grouped = self._classes is not None and not self.is_sampled
        for graph in graphs:
            self._recorder.load(graph)
            if self.space.conserve:
                yield from self._record_random_moves(len(graph.edges))
            elif self.is_sampled or is_grouped:
                yield from self._record_toggles(graph.edges[self.space.is_free(*graph.edges.T)], 1.0)
                if self.is_sampled:
                    yield from self._record_sampled_additions(graph)
            else:
                yield from self._record_all_toggles()
        if is_grouped and self._classes is not None:
            yield from self._record_additions_by_class(graphs, self._classes)

    def _record_toggles(self, pairs: np.ndarray, weights: Any, partner_density: float = 0.0) -> Iterator[int]:
        weights = np.broadcast_to(weights, len(pairs))
        for start in range(0, len(pairs), self._chunk_size):
            chunk = slice(start, start + self._chunk_size)
            self._recorder.toggle_pairs(pairs[chunk], weights[chunk], partner_density)
            yield len(weights[chunk])

    def _record_all_toggles(self) -> Iterator[int]:
        nodes = np.arange(self.space.node_count, dtype=np.int32)
        row_count = math.ceil(self._chunk_size / len(nodes))
        for start in range(0, len(nodes), row_count):
            first, second = np.broadcast_arrays(nodes[start : start + row_count, None], nodes[start + 1 :])
            is_listed = (first < second) & self.space.is_free(first, second)
            yield from self._record_toggles(np.column_stack([first[is_listed], second[is_listed]]), 1.0)

    def _record_random_moves(self, edge_count: int) -> Iterator[int]:
        chain = Chain(
            self._recorder.state, [Relocate() if self.space.conserve == "edges" else Swap()], [1024]
        )
        move_count = max(min(MOVES_PER_EDGE * edge_count, self.sample_size or 2**62), MIN_MOVES)
        for start in range(0, move_count, self._chunk_size):
            chain.advance(steps := min(self._chunk_size, move_count - start))
            yield steps

    def _record_sampled_additions(self, graph: Graph) -> Iterator[int]:
        """Sample uniform pairs, and the ends of uniform two-paths, with importance weights.

        Pairs with a shared partner are rare in a large graph, but hold most of the information on clustering.
        """
        n, count, random = graph.n, self.sample_size or 0, self._random
        first, second = random.integers(n, size=count), random.integers(n - 1, size=count)
        pairs = np.column_stack([first, second + (second >= first)])
        uniform_density, partner_density = count / math.comb(n, 2), 0.0
        degrees = np.bincount(graph.edges.ravel(), minlength=n)
        if path_count := int(degrees @ (degrees - 1) // 2):
            path_samples = min(count, 4 * path_count)
            centres = np.repeat(
                np.arange(n), random.multinomial(path_samples, degrees * (degrees - 1) / 2 / path_count)
            )
            first, second = random.integers(degrees[centres]), random.integers(degrees[centres] - 1)
            positions = np.column_stack([first, second + (second >= first)])
            neighbours = graph.edges[:, ::-1].ravel()[np.argsort(graph.edges.ravel(), kind="stable")]
            pairs = np.concatenate(
                [pairs, neighbours[(np.cumsum(degrees) - degrees)[centres, None] + positions]]
            )
            partner_density = path_samples / path_count / uniform_density
        codes, repeats = np.unique(pairs.min(axis=1) * n + pairs.max(axis=1), return_counts=True)
        pairs = np.column_stack(np.divmod(codes, n))
        is_addition = self.space.is_free(*pairs.T) & ~np.isin(codes, graph.edges @ [n, 1], assume_unique=True)
        yield from self._record_toggles(
            pairs[is_addition], repeats[is_addition] / uniform_density, partner_density
        )

    def _record_additions_by_class(self, graphs: Sequence[Graph], classes: Int64s) -> Iterator[int]:
        """Record one addition for each two classes, weighted by the number of their non-adjacent pairs."""
        sizes, members = np.bincount(classes), np.argsort(classes, kind="stable")
        first_nodes, last_nodes = members[np.cumsum(sizes) - sizes], members[np.cumsum(sizes) - 1]
        edge_classes = np.sort(classes[np.concatenate([graph.edges for graph in graphs])], axis=1)
        edge_codes, class_count = np.sort(edge_classes @ [len(sizes), 1]), len(sizes)
        self._recorder.load(self.space.build_minimal_graph())
        row_count = math.ceil(self._chunk_size / class_count)
        for start in range(0, class_count, row_count):
            rows = np.arange(start, min(start + row_count, class_count))
            counts = np.triu(np.outer(sizes[rows], sizes), start + 1)
            counts[rows - start, rows] = sizes[rows] * (sizes[rows] - 1) // 2
            low, high = np.searchsorted(edge_codes, [start * class_count, (rows[-1] + 1) * class_count])
            edge_counts = np.bincount(edge_codes[low:high] - start * class_count, minlength=counts.size)
            counts = len(graphs) * counts - edge_counts.reshape(counts.shape)
            first, second = np.nonzero(counts)
            pairs = np.column_stack([first_nodes[first + start], last_nodes[second]])
            yield from self._record_toggles(pairs, counts[first, second])


def find_exchangeable_nodes(family: Family) -> Int64s | None:
    """Return the class of each node if the change statistics of a pair depend on its classes alone."""
    base = family.base
    if not family.has_independent_pairs or base.sample_space.is_restricted:
        return None
    distinct = {term: 1.0 + np.arange(term.bind(base.graph).count()) for term in [*family.terms, *base.theta]}
    return find_node_classes(distinct, base.graph)


def count_distinct_pairs(family: Family) -> int:
    """Return the number of pairs that a complete collection evaluates for one graph."""
    classes, pair_count = find_exchangeable_nodes(family), family.base.sample_space.pair_count
    return pair_count if classes is None else min(math.comb(int(classes.max()) + 2, 2), pair_count)
