"""The table of cluster weights, which does not depend on the edge coefficient or on the node count."""

from __future__ import annotations

import dataclasses
from functools import cached_property

import numpy as np
import xarray as xr

from gibbsgraph.compiled.arrays import Floats, FloatTable
from gibbsgraph.equilibrium.clusters.layout import BinLayout, SizeLimits
from gibbsgraph.equilibrium.clusters.records import ENUMERATED, ClusterRecords

WALK_COUNT = 16
MIN_WALKS_PER_BIN = 3  # with records from fewer walks, the error of a sampled bin cannot be estimated

_DIMENSIONS = {
    "log_weights": ("replicate", "bin"),
    "blocked_odds": ("bin", "move"),
    "record_log_weights": ("record",),
    "record_energies": ("record",),
    "record_log_shares": ("record",),
    "monomer_log_weights": ("species",),
    "monomer_energies": ("species",),
}


@dataclasses.dataclass(frozen=True)
class ClusterTable:
    """The weight of each bin, and clusters that represent it.

    A bin's weight is the sum of exp(log weight) over its connected labelled graphs, over Π (count of a
    species)!. Log weights and energies omit the `edges` term, and are relative to isolated nodes.
    """

    layout: BinLayout
    kT: float  # at which the log weights hold
    step_count: int
    log_weights: FloatTable  # by bin. Row 0 uses every walk, and row r + 1 omits walk r
    blocked_odds: FloatTable  # by (bin, move): the mean odds of leaving the table, and ∞ beyond its layout
    records: ClusterRecords
    record_log_weights: Floats
    record_energies: Floats
    record_log_shares: Floats  # the fraction of its bin's weight that a record stands for
    monomer_log_weights: Floats
    monomer_energies: Floats

    @cached_property
    def is_resolved(self) -> np.ndarray:
        """Whether each bin is enumerated, or has records from enough walks."""
        has_record = np.zeros((WALK_COUNT + 1, self.layout.bin_count), bool)
        has_record[self.records.walks, self.records.bins] = True
        return has_record[ENUMERATED] | (has_record.sum(axis=0) >= MIN_WALKS_PER_BIN)

    def to_dataset(self) -> xr.Dataset:
        layout, records = self.layout, self.records
        variables = {name: (dims, getattr(self, name)) for name, dims in _DIMENSIONS.items()} | {
            "capacities": (("species",), layout.capacities),
            "max_degrees": (("species",), layout.max_degrees),
            "record_bins": (("record",), records.bins.astype(np.int32)),
            "record_walks": (("record",), records.walks.astype(np.int8)),
            "ends": (("edge", "end"), records.ends.astype(np.min_scalar_type(layout.capacities.sum()))),
        }
        return xr.Dataset(
            variables, attrs={"kT": self.kT, "steps": self.step_count} | layout.size_limits._asdict()
        )

    @classmethod
    def from_dataset(cls, data: xr.Dataset) -> ClusterTable:
        """Rebuild a table, or raise ValueError if its clusters do not fit its bins."""
        size_limits = SizeLimits(*(np.asarray(data.attrs[name]).item() for name in SizeLimits._fields))
        layout = BinLayout(size_limits, data["capacities"].values, data["max_degrees"].values)
        bins, walks = (data[name].values.astype(np.int64) for name in ("record_bins", "record_walks"))
        records = ClusterRecords(bins, walks, layout.bin_edges[bins], data["ends"].values.astype(np.int32))
        _validate_records(records, layout)
        arrays = {name: data[name].values for name in _DIMENSIONS}
        return cls(layout, float(data.attrs["kT"]), int(data.attrs["steps"]), records=records, **arrays)


def _validate_records(records: ClusterRecords, layout: BinLayout) -> None:
    """Compiled code trusts the ends of the edges, so those from a file are checked."""
    ends, pool_size = records.ends, layout.capacities.sum()
    is_valid = len(ends) == records.edge_counts.sum() and ((ends >= 0) & (ends < pool_size)).all()
    if is_valid:
        species = np.searchsorted(layout.pool_starts, ends, side="right") - 1
        compositions = np.repeat(layout.bin_compositions[records.bins], records.edge_counts)
        is_valid = (
            ends - layout.pool_starts[species] < layout.compositions[compositions[:, None], species]
        ).all()
    if not is_valid:
        raise ValueError("the clusters do not match the bins of the table")
