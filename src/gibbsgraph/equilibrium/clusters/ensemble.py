"""The equilibrium that a table gives at one node count, temperature and edge coefficient."""

import math
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.special import gammaln

from gibbsgraph.compiled.arrays import Floats, Int64s
from gibbsgraph.equilibrium.clusters.layout import FIRST_LEAF_MOVE
from gibbsgraph.equilibrium.clusters.partitions import Partitions, SaddlePointPartitions, solve_partitions
from gibbsgraph.equilibrium.clusters.records import ENUMERATED
from gibbsgraph.equilibrium.clusters.table import WALK_COUNT, ClusterTable
from gibbsgraph.equilibrium.jackknife import compute_jackknife_error

BLOCKED_ODDS_ALLOWANCE = 10  # for the reverse of a move, which is not always proposed
TAIL_LENGTH_FRACTION = 1 / 8  # of the largest size: the length over which the weight beyond it decays


class Conditions(NamedTuple):
    """What, beside a table, fixes an equilibrium.

    In the limit of many nodes `node_counts` are fractions, and `edge_coefficient` omits its −ln N.
    """

    node_counts: np.ndarray  # by species
    kT: float
    edge_coefficient: float
    edge_energy: float
    is_limit: bool = False


class Additive(NamedTuple):
    """A sum over components: its value with no edges, plus `values[record]` for each cluster."""

    values: Floats
    empty_value: float = 0.0


class ClusterEnsemble:
    """Means, variances and ln Z, each as jackknife replicates: the estimate, then one without each walk.

    The replicates come from the linear response to the changes in the table. With `counts_truncation`, their
    spread includes an allowance for the clusters that the table lacks.
    """

    def __init__(self, table: ClusterTable, conditions: Conditions, counts_truncation: bool = True) -> None:
        self.tail_factor = counts_truncation * TAIL_LENGTH_FRACTION * table.layout.size_limits.max_size
        self.table, self.conditions, layout = table, conditions, table.layout
        bins, beta_change = table.records.bins, 1 / conditions.kT - 1 / table.kT
        self._reweighting = table.record_log_shares - beta_change * table.record_energies
        has_records = np.bincount(bins, minlength=layout.bin_count) > 0
        bin_log_weights = table.log_weights[0] + conditions.edge_coefficient * layout.bin_edges
        if conditions.is_limit:  # each cycle costs a factor of N
            bin_log_weights[layout.bin_cycles > 0] = -np.inf
        log_sums = _sum_by_group(self._reweighting, bins, layout.bin_count)
        self._bin_shares = np.exp(self._reweighting - log_sums[bins])
        bin_log_weights += np.where(has_records, log_sums, 0.0)
        log_z = _sum_by_group(bin_log_weights, layout.bin_compositions, len(layout.compositions))
        self.partitions: Partitions = (
            SaddlePointPartitions(log_z, layout.compositions, conditions.node_counts, is_limit=True)
            if conditions.is_limit
            else solve_partitions(log_z, layout.compositions, conditions.node_counts)
        )
        self.log_z_by_composition = log_z
        composition_shares = np.exp(
            bin_log_weights - np.where(np.isinf(log_z), 0, log_z)[layout.bin_compositions]
        )
        self.bin_counts = self.partitions.mean_counts[layout.bin_compositions] * composition_shares
        self.record_compositions = layout.bin_compositions[bins]
        # The probability of each record, given its composition. Bins without records pass on their weight.
        probabilities = composition_shares[bins] * self._bin_shares
        totals = np.bincount(self.record_compositions, probabilities)[self.record_compositions]
        self.record_probabilities = probabilities / np.maximum(totals, 1e-300)
        self.record_counts = self.partitions.mean_counts[self.record_compositions] * self.record_probabilities
        self._empty_log_weight = conditions.node_counts @ (
            table.monomer_log_weights - beta_change * table.monomer_energies
        )

    @property
    def mean_edges(self) -> float:
        return float(self.record_counts @ self.table.records.edge_counts)

    @property
    def energy(self) -> Additive:
        """The part of the Hamiltonian that is not a multiple of kT."""
        table, conditions = self.table, self.conditions
        values = table.record_energies + conditions.edge_energy * table.records.edge_counts
        return Additive(values, conditions.node_counts @ table.monomer_energies)

    @property
    def log_weight(self) -> Additive:
        table, conditions = self.table, self.conditions
        values = table.record_log_weights - (1 / conditions.kT - 1 / table.kT) * table.record_energies
        return Additive(
            values + conditions.edge_coefficient * table.records.edge_counts, self._empty_log_weight
        )

    def compute_log_z(self) -> Floats:
        counts = self.conditions.node_counts
        log_labellings = (
            counts @ (np.log(counts) - 1) if self.conditions.is_limit else gammaln(counts + 1).sum()
        )
        return (
            self.partitions.log_q
            + log_labellings
            + self._empty_log_weight
            + self.propagate_errors(self.record_counts)
        )

    def compute_log_z_error(self) -> float:
        return float(compute_jackknife_error(self.propagate_errors(self.record_counts)))

    def compute_mean(self, quantity: Additive) -> Floats:
        return (
            self.record_counts @ quantity.values + quantity.empty_value + self.compute_mean_changes(quantity)
        )

    def compute_mean_changes(self, quantity: Additive) -> Floats:
        """Return the replicates of the mean of `quantity`, less the estimate."""
        return self.propagate_errors(
            self.record_counts * self._compute_influence(self._center_values(quantity.values))
        )

    def compute_covariance(self, first: Additive, second: Additive) -> float:
        influence = self._compute_influence(self._center_values(first.values))
        return float(self.record_counts * influence @ self._center_values(second.values))

    def compute_relative_error(self) -> float:
        """Return the error of a mean as a fraction of the standard deviation.

        It is the largest for the edges, the log weight, the components, the monomers and Σ size².
        """
        records, ratios = self.table.records, [0.0]
        sizes = self.table.layout.bin_sizes[records.bins]
        for values in records.edge_counts, self.log_weight.values, sizes > 0, sizes == 1, sizes**2:
            quantity = Additive(values.astype(float))
            if (variance := self.compute_covariance(quantity, quantity)) > 1e-6:
                ratios.append(
                    compute_jackknife_error(self.compute_mean_changes(quantity)) / math.sqrt(variance)
                )
        return float(max(ratios))

    def propagate_errors(self, sensitivities: Floats) -> Floats:
        """Return the replicates of the change in Σ `sensitivities` · ln (weight of a record)."""
        records, bin_count = self.table.records, self.table.layout.bin_count
        bin_sensitivities = np.bincount(records.bins, sensitivities, bin_count)
        is_used = bin_sensitivities != 0
        log_weights = self.table.log_weights[:, is_used]
        changes = (log_weights - log_weights[0]) @ bin_sensitivities[is_used]
        # Omitting a walk also moves the shares of its records to the other records of their bins.
        excess = sensitivities - np.exp(self.table.record_log_shares) * bin_sensitivities[records.bins]
        walk_excess = np.bincount(records.walks - ENUMERATED, excess, WALK_COUNT + 1)[1:]
        changes[1:] -= walk_excess * WALK_COUNT / (WALK_COUNT - 1)
        # The weight beyond the boundary is taken as a multiple of the weight on it, of either sign.
        omitted = self.tail_factor * bin_sensitivities @ (self.boundary_counts / (self.bin_counts + 1e-300))
        changes[1:] += omitted * (-1) ** np.arange(WALK_COUNT) / math.sqrt(WALK_COUNT - 1)
        return changes

    @cached_property
    def boundary_counts(self) -> Floats:
        """The mean count of each bin, times the probability, at most 1, that it has a neighbour left out."""
        layout, conditions, odds = self.table.layout, self.conditions, self.table.blocked_odds.copy()
        if conditions.is_limit:
            odds[:, :FIRST_LEAF_MOVE] = 0
        else:
            odds[:, FIRST_LEAF_MOVE::2][
                (layout.compositions >= conditions.node_counts)[layout.bin_compositions]
            ] = 0
        # A leaf takes a monomer. Monomers come first in the layout, in reverse order of species.
        monomer_counts = self.partitions.mean_counts[: len(conditions.node_counts)][::-1]
        log_factors = conditions.edge_coefficient + np.log(np.append(1, np.maximum(monomer_counts, 1e-300)))
        factors = np.exp(np.clip(np.outer(log_factors, [1, -1]).ravel(), -300, 300))
        return self.bin_counts * np.minimum(BLOCKED_ODDS_ALLOWANCE * np.minimum(odds, 1e150) @ factors, 1)

    def compute_node_fraction(self, bin_counts: Floats) -> float:
        """Return the fraction of the nodes that `bin_counts` clusters hold."""
        return float(bin_counts @ self.table.layout.bin_sizes / self.conditions.node_counts.sum())

    def compute_reweighting_efficiency(self) -> float:
        """Return the effective fraction of the records of a sampled bin, averaged harmonically over nodes."""
        records = self.table.records
        inefficiency = self._bin_shares * np.bincount(records.bins)[records.bins]
        inefficiency[records.walks == ENUMERATED] = 1
        node_counts = self.record_counts * self.table.layout.bin_sizes[records.bins]
        return float(node_counts.sum() / (node_counts @ inefficiency))

    def draw_records(self, composition_counts: np.ndarray, random: np.random.Generator) -> Int64s:
        """Return a record for each cluster that is not a monomer, given the count of each composition."""
        order, cumulative, last_indices = self._record_distribution
        species_count = self.table.layout.compositions.shape[1]
        compositions = np.repeat(
            np.arange(species_count, len(composition_counts)), composition_counts[species_count:]
        )
        indices = np.searchsorted(cumulative, compositions + random.random(len(compositions)), side="right")
        return order[np.minimum(indices, last_indices[compositions])]

    @cached_property
    def _record_distribution(self) -> tuple[Int64s, Floats, Int64s]:
        """The records in order of composition, and their composition plus their cumulative probability."""
        order = np.argsort(self.record_compositions, kind="stable")
        compositions, probabilities = self.record_compositions[order], self.record_probabilities[order]
        before = np.cumsum(probabilities) - probabilities
        within = before - before[np.searchsorted(compositions, compositions)] + probabilities
        last_indices = (
            np.searchsorted(compositions, np.arange(len(self.log_z_by_composition)), side="right") - 1
        )
        return order, compositions + np.minimum(within, 1), last_indices

    def _compute_composition_means(self, values: Floats) -> Floats:
        composition_count = len(self.log_z_by_composition)
        weights = self.record_probabilities * values
        return np.bincount(self.record_compositions, weights, composition_count)  # type: ignore[return-value]

    def _center_values(self, values: Floats) -> Floats:
        """Subtract a linear fit to the composition. Its total is fixed, so this only reduces rounding."""
        compositions, scales = self.table.layout.compositions, np.sqrt(np.abs(self.partitions.mean_counts))
        slopes = np.linalg.lstsq(
            scales[:, None] * compositions, scales * self._compute_composition_means(values), 1e-7
        )[0]
        return values - (compositions @ slopes)[self.record_compositions]

    def _compute_influence(self, values: Floats) -> Floats:
        """Return the change in the mean of Σ `values`, given that one cluster is a certain record."""
        response = self.partitions.compute_response(self._compute_composition_means(values))
        return values + response[self.record_compositions]


def _sum_by_group(log_terms: Floats, groups: Int64s, group_count: int) -> Floats:
    """Return the log of the sum of exp(`log_terms`) in each group, which is −∞ for an empty one."""
    maxima = np.full(group_count, -1e300)
    np.maximum.at(maxima, groups, log_terms)
    with np.errstate(divide="ignore"):
        return maxima + np.log(np.bincount(groups, np.exp(log_terms - maxima[groups]), group_count))
