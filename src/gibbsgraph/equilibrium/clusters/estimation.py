"""Estimating a table of cluster weights from rounds of independent walks."""

from __future__ import annotations

from functools import partial
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import splu

from gibbsgraph.compiled.arrays import Floats, FloatTable, Int64s
from gibbsgraph.compiled.random import derive_seed
from gibbsgraph.equilibrium.clusters.enumeration import enumerate_clusters
from gibbsgraph.equilibrium.clusters.layout import ADD_EDGE, REMOVE_EDGE, BinLayout
from gibbsgraph.equilibrium.clusters.records import ENUMERATED, ClusterRecords
from gibbsgraph.equilibrium.clusters.species import Species, select_hamiltonian, select_nodes
from gibbsgraph.equilibrium.clusters.table import WALK_COUNT, ClusterTable
from gibbsgraph.equilibrium.clusters.walk import ClusterWalk
from gibbsgraph.graphs.adjacency import Adjacency
from gibbsgraph.models.evaluator import LogWeightEvaluator
from gibbsgraph.models.model import Model
from gibbsgraph.parallel import run_tasks
from gibbsgraph.terms.base.hamiltonian import Energy, Hamiltonian
from gibbsgraph.terms.stars import edges

WANG_LANDAU_GAINS = (0.5, 0.15, 0.05, 0.015)
TRANSITION_MATRIX_GAINS = (0.005, 0.002)
# A stage of adaptation runs in chunks until it has visited nearly every discovered bin, and every clique.
CHUNK_STEPS_PER_BIN, MIN_CHUNKS, MAX_CHUNKS, MIN_VISITED_FRACTION = 200, 3, 40, 0.98
ADAPTATION_RECORD_INTERVAL = 300
ROUND_RECORDS = 20_000
MIN_RECORDS_PER_BIN = 12  # expected in a round
UNIFORM_FRACTION = 0.03  # of the visits of a round
# A walk that visits a bin far more often than planned is trapped by an underestimated weight.
QUOTA_FACTOR, MIN_QUOTA, ESCAPE_GAIN = 8, 2_000, 0.002
MIN_LINK_PRECISION = 0.01
TINY = 1e-200


class Links(NamedTuple):
    """Estimates of the log ratio of the weights of the two bins of each link."""

    log_ratios: FloatTable  # by (replicate, link)
    precisions: Floats  # roughly the inverse variance, and 0 for an unmeasured link

    def merge_links(self, other: Links | None) -> Links:
        if other is None:
            return self
        precisions = self.precisions + other.precisions
        sums = self.precisions * self.log_ratios + other.precisions * other.log_ratios
        return Links(sums / np.maximum(precisions, TINY), precisions)


class Round(NamedTuple):
    """The evidence after a round: the table, and the links that a further round adds to."""

    table: ClusterTable
    links: Links | None  # None after adaptation


class TableEstimator:
    """Runs walks for one model and layout. It holds no results, so threads may share it.

    A link joins the two bins between which a move and its reverse lead. The log weights are the weighted
    least-squares fit to the ratios on all links, with the enumerated bins held at their exact values.
    """

    def __init__(self, model: Model, species: Species, layout: BinLayout) -> None:
        self.layout, self.kT, self.neighbours = layout, select_table_kT(model), layout.build_neighbours()
        hamiltonian = remove_edge_term(model.hamiltonian)
        energy = extract_energy(hamiltonian)

        def build_model(summands: Hamiltonian, kT: float, nodes: Int64s) -> Model:
            max_degrees = layout.max_degrees[species.node_species[nodes]]
            summands = select_hamiltonian(summands, model.graph, nodes)
            return Model(summands, select_nodes(model.graph, nodes), kT, max_degree=max_degrees)

        def evaluate_empty(nodes: Int64s) -> Floats:
            models = build_model(hamiltonian, self.kT, nodes), build_model(energy, 1.0, nodes)
            return np.array([LogWeightEvaluator(each).reset(Adjacency(len(nodes))) for each in models])

        pool_nodes = species.list_pool_nodes(layout.capacities)
        self.pool_model = build_model(hamiltonian, self.kT, pool_nodes)
        self.energy_model = build_model(energy, 1.0, pool_nodes)  # its log weight is the energy
        self.monomer_values = species.compute_monomer_values(evaluate_empty)

        self.enumerated, log_multiplicities = enumerate_clusters(layout)
        self.enumerated_log_terms = log_multiplicities + self.enumerated.compute_log_weights(self.pool_model)
        self.exact_log_weights = np.full(layout.bin_count, -np.inf)
        np.logaddexp.at(self.exact_log_weights, self.enumerated.bins, self.enumerated_log_terms)
        self.is_exact = self.exact_log_weights > -np.inf
        self.link_sources, half_moves = np.nonzero(self.neighbours[:, ::2] >= 0)
        self.link_moves = 2 * half_moves  # the reverse of an even move is the next one
        self.link_targets = self.neighbours[self.link_sources, self.link_moves]
        identity = sparse.eye_array(layout.bin_count, format="csr")
        self.incidence = identity[self.link_targets] - identity[self.link_sources]

    def run_adaptation(self, seed: np.random.SeedSequence, bar: Any) -> Round:
        """Discover the bins with one walk. Its table has no errors, and only guides the rounds."""
        layout, bin_count = self.layout, self.layout.bin_count
        walk = ClusterWalk(self.pool_model, layout, self.neighbours, derive_seed(seed, "adaptation"))
        # Every cluster but a monomer with the degree bound 0 can be reached from this one.
        monomer = int(np.argmax(layout.compositions[: len(layout.capacities)] @ layout.max_degrees))
        walk.load_cluster(monomer, np.zeros((0, 2), np.int32))
        walk.can_discover, is_anchor = True, self.is_exact & (layout.bin_cycles > 0)

        def run_stage(bias: Floats, gain: float) -> Floats:
            """Return the bias with its penalties. Bins that the stage did not visit become undiscovered."""
            walk.set_bias(bias, gain, np.zeros(bin_count))
            for chunk in range(1, MAX_CHUNKS + 1):
                run_tasks([partial(walk.advance, CHUNK_STEPS_PER_BIN * bin_count)], 1)
                bar.update(CHUNK_STEPS_PER_BIN * bin_count)
                is_visited = np.asarray(walk.proposal_counts.any(axis=1))
                is_complete = is_visited.sum() >= MIN_VISITED_FRACTION * np.isfinite(walk.bias).sum()
                if chunk >= MIN_CHUNKS and is_complete and is_visited[is_anchor].all():
                    break
            return np.where(is_visited, walk.bias + walk.penalties, np.nan)

        bias, links = np.where(np.arange(bin_count) == monomer, 0.0, np.nan), None
        for gain in WANG_LANDAU_GAINS:
            bias = run_stage(bias, gain)
        walk.set_record_intervals(np.full(bin_count, ADAPTATION_RECORD_INTERVAL), np.full(bin_count, 0.999))
        for gain in TRANSITION_MATRIX_GAINS:
            prior = run_stage(bias, gain)
            links = self._estimate_links([walk], walk.bias).merge_links(links)
            log_weights = self._fit_log_weights(links, prior, seed)[0]
            bias = np.where(np.isnan(prior), np.nan, log_weights)
        records = walk.get_records(0)
        records = ClusterRecords.concatenate([self.enumerated, records.select(~self.is_exact[records.bins])])
        # An exact bin that the walk did not reach may have unknown neighbours.
        blocked_odds = walk.blocked_odds
        blocked_odds[np.isnan(bias) & is_anchor, REMOVE_EDGE] = np.inf
        table = self._build_table(np.tile(log_weights, (WALK_COUNT + 1, 1)), blocked_odds, records, 0)
        return Round(table, None)

    def compute_general_importance(self, table: ClusterTable) -> Floats:
        """Return the visits by bin for a table that serves any edge coefficient and node count.

        A bin is important if some edge coefficient gives it much of the weight of its composition.
        """
        layout, log_weights = self.layout, np.maximum(table.log_weights[0], -1 / TINY)
        slopes = (self.incidence @ log_weights)[self.link_moves == ADD_EDGE]
        slopes = np.append(slopes[np.abs(slopes) < 1e9], 0)
        log_shares = np.full(layout.bin_count, -np.inf)
        for edge_coefficient in -np.quantile(slopes, np.linspace(0, 1, 41)):
            tilted = log_weights + edge_coefficient * layout.bin_cycles
            maxima = np.maximum.reduceat(tilted, layout.first_bins)[layout.bin_compositions]
            log_shares = np.maximum(log_shares, tilted - maxima)
        return np.exp(log_shares / 4) * np.minimum(1, layout.size_limits.max_dense_size / layout.bin_sizes)

    def compute_importance(self, evidence: Round, cluster_counts: Floats) -> Floats:
        """Return the visits by bin that minimize the error of Σ `cluster_counts` · log weight.

        The sensitivity of that sum to a link is the current in it, if the bins are sources and the
        precisions are conductances. The best number of visits is proportional to the current.
        """
        is_free = np.isfinite(evidence.table.log_weights[0]) & ~self.is_exact
        conductances = MIN_LINK_PRECISION + (
            evidence.links.precisions if evidence.links else np.ones(len(self.link_moves))
        )
        is_used = np.isfinite(evidence.table.log_weights[0][[self.link_sources, self.link_targets]]).all(
            axis=0
        )
        incidence = self.incidence[is_used][:, is_free]
        potentials = _solve_laplacian(incidence, conductances[is_used], cluster_counts[is_free])
        currents = np.zeros(len(is_used))
        currents[is_used] = np.abs(conductances[is_used] * (incidence @ potentials))
        return abs(self.incidence).T @ currents

    def run_round(
        self,
        previous: Round,
        importance: Floats,
        steps: int,
        seed: np.random.SeedSequence,
        workers: int | None,
        bar: Any,
    ) -> Round:
        """Add `steps` steps of independent walks, mostly in proportion to each bin's `importance`."""
        log_weights, starts = previous.table.log_weights[0], previous.table.records
        is_known = np.isfinite(log_weights)
        visits = is_known * (importance + UNIFORM_FRACTION * importance[is_known].mean() + TINY)
        visits /= visits.sum()
        bias = np.where(is_known, log_weights - np.log(visits + ~is_known), np.nan)
        intervals = np.minimum(steps / ROUND_RECORDS, steps * visits / MIN_RECORDS_PER_BIN)
        intervals = np.where(self.is_exact, 2**62, np.maximum(intervals, 1).astype(np.int64))
        edge_starts = starts.edge_starts

        def run_walk(index: int) -> ClusterWalk:
            walk = ClusterWalk(
                self.pool_model, self.layout, self.neighbours, derive_seed(seed, "walk", index)
            )
            random = np.random.default_rng(derive_seed(seed, "start", index))
            # A walk continues from one of its own clusters, so the walks stay independent.
            candidates = np.flatnonzero(np.isin(starts.walks, (index, ENUMERATED)) | (previous.links is None))
            bins = starts.bins[candidates]
            odds = visits[bins] / np.bincount(bins)[bins] * (starts.edge_counts[candidates] > 0) + TINY
            start = random.choice(candidates, p=odds / odds.sum())
            walk.load_cluster(starts.bins[start], starts.ends[edge_starts[start] : edge_starts[start + 1]])
            walk.set_bias(bias, ESCAPE_GAIN, QUOTA_FACTOR * visits * steps / WALK_COUNT + MIN_QUOTA)
            walk.set_record_intervals(intervals, random.random(len(bias)) * ~self.is_exact)
            walk.advance(steps // WALK_COUNT)
            bar.update(steps // WALK_COUNT)
            return walk

        walks = run_tasks([partial(run_walk, index) for index in range(WALK_COUNT)], workers)
        links = self._estimate_links(walks, bias).merge_links(previous.links)
        parts = [walk.get_records(index) for index, walk in enumerate(walks)]
        records = ClusterRecords.concatenate([starts if previous.links else self.enumerated, *parts])
        proposal_counts = np.maximum(sum(walk.proposal_counts for walk in walks), 1)
        blocked_odds = sum(walk.blocked_odds for walk in walks) / proposal_counts
        blocked_odds = np.maximum(blocked_odds, previous.table.blocked_odds)
        replicates = self._fit_log_weights(links, log_weights, seed)
        return Round(
            self._build_table(replicates, blocked_odds, records, previous.table.step_count + steps), links
        )

    def _build_table(
        self, log_weights: FloatTable, blocked_odds: FloatTable, records: ClusterRecords, step_count: int
    ) -> ClusterTable:
        log_shares = -np.log(np.bincount(records.bins)[records.bins])
        exact_log_shares = self.enumerated_log_terms - self.exact_log_weights[self.enumerated.bins]
        log_shares[: len(exact_log_shares)] = exact_log_shares
        return ClusterTable(
            self.layout,
            self.kT,
            step_count,
            log_weights,
            np.where(
                (self.neighbours >= 0) & np.isfinite(log_weights[0, self.neighbours]), 0.0, blocked_odds
            ),
            records,
            records.compute_log_weights(self.pool_model),
            records.compute_log_weights(self.energy_model),
            log_shares,
            *self.monomer_values.T,
        )

    def _estimate_links(self, walks: list[ClusterWalk], bias: Floats) -> Links:
        log_rates, totals = [], []
        for bins, moves in (self.link_sources, self.link_moves), (self.link_targets, self.link_moves + 1):
            sums = _compute_leave_one_out_sums([walk.acceptance_sums[bins, moves] for walk in walks])
            counts = _compute_leave_one_out_sums([walk.proposal_counts[bins, moves] for walk in walks])
            # Without the only walk that used a link, its rate is taken to fall fivefold.
            rates = np.maximum(sums, sums[0] / 10) / np.maximum(counts, counts[0] / 2 + TINY)
            log_rates.append(np.log(rates + TINY))
            totals.append(sums[0] + TINY)
        is_measured = np.minimum(*totals) > 2 * TINY
        log_ratios = log_rates[0] - log_rates[1] + bias[self.link_targets] - bias[self.link_sources]
        precisions = 1 / (1 / totals[0] + 1 / totals[1]) + MIN_LINK_PRECISION
        return Links(np.where(is_measured, log_ratios, 0.0), is_measured * precisions)

    def _fit_log_weights(self, links: Links, prior: Floats, seed: np.random.SeedSequence) -> FloatTable:
        """Return the replicates of the log weights. Unmeasured links take their ratio from `prior`."""
        is_known = np.isfinite(prior)
        is_used = is_known[self.link_sources] & is_known[self.link_targets]
        incidence, is_free = self.incidence[is_used], is_known & ~self.is_exact
        log_ratios, precisions = links.log_ratios[:, is_used], links.precisions[is_used]
        # Noise in the replicates gives a large error to bins that no measured path joins to an exact one.
        noise = np.random.default_rng(derive_seed(seed, "prior")).normal(size=log_ratios.shape)
        noise[0] = 0
        prior_ratios = incidence @ np.where(is_known, prior, 0) + noise
        log_ratios = np.where(precisions > 0, log_ratios, prior_ratios)
        precisions = np.where(precisions > 0, precisions, MIN_LINK_PRECISION / 100)
        residuals = log_ratios - incidence @ np.where(self.is_exact, self.exact_log_weights, 0)
        log_weights = np.tile(self.exact_log_weights, (len(log_ratios), 1))
        sources = incidence[:, is_free].T @ (precisions * residuals).T
        log_weights[:, is_free] = _solve_laplacian(incidence[:, is_free], precisions, sources).T
        return log_weights


def remove_edge_term(hamiltonian: Hamiltonian) -> Hamiltonian:
    return Hamiltonian({term: energy for term, energy in hamiltonian.energies.items() if term != edges()})


def extract_energy(hamiltonian: Hamiltonian) -> Hamiltonian:
    """Return the Hamiltonian whose log weight at kT = 1 is the part of `hamiltonian` without kT."""
    return Hamiltonian({term: Energy(-energy.fixed) for term, energy in hamiltonian.energies.items()})


def select_table_kT(model: Model) -> float:
    """Return the kT of a table. If only the edges have an energy, one table serves every temperature."""
    energies = remove_edge_term(model.hamiltonian).energies.values()
    return model.kT if any(np.any(energy.fixed) for energy in energies) else 1.0


def _solve_laplacian(incidence: sparse.csr_array, conductances: Floats, sources: np.ndarray) -> np.ndarray:
    if not len(sources):
        return sources
    laplacian = incidence.T @ sparse.diags_array(conductances) @ incidence
    laplacian += 1e-12 * sparse.eye_array(len(sources))  # for bins that no link joins to an exact one
    return splu(laplacian.tocsc(), permc_spec="MMD_AT_PLUS_A").solve(sources)


def _compute_leave_one_out_sums(parts: list[Floats]) -> FloatTable:
    total = np.sum(parts, axis=0)
    return np.vstack([total, total - parts])
