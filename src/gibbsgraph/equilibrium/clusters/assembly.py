"""Independent draws of whole graphs, assembled from the clusters of a table."""

import json
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from gibbsgraph import limits
from gibbsgraph.compiled.arrays import FloatTable, Int32s, Int32Table, Int64s
from gibbsgraph.compiled.jit import kernel
from gibbsgraph.compiled.random import Random, derive_seed
from gibbsgraph.compiled.structs import Struct
from gibbsgraph.equilibrium.clusters.ensemble import ClusterEnsemble
from gibbsgraph.equilibrium.phase_table import encode_phase_table
from gibbsgraph.equilibrium.run import Run
from gibbsgraph.equilibrium.sampler import select_kept_draws
from gibbsgraph.graphs.adjacency import Adjacency
from gibbsgraph.graphs.graph import Graph
from gibbsgraph.io.result import StoredModel
from gibbsgraph.models.model import Model
from gibbsgraph.observables.base.observer import Observer
from gibbsgraph.parallel import get_cancellation_token, run_tasks

BATCH_DRAWS = 250  # the draws of one task


class GraphAssembler(Struct):
    """Places clusters on random nodes of their species."""

    g: Adjacency
    random: Random
    nodes: Int32s  # grouped by species
    species_stops: Int64s  # in `nodes`
    next_indices: Int64s  # by species: its first unused entry of `nodes`
    pool_starts: Int64s
    pool_images: Int32s  # the node of `g` that each node of the pool stands for
    compositions: Int32Table
    record_compositions: Int64s
    edge_starts: Int64s
    ends: Int32Table

    def __init__(self, ensemble: ClusterEnsemble, node_species: Int64s, seed: np.random.SeedSequence) -> None:
        layout, records = ensemble.table.layout, ensemble.table.records
        self.g, self.random = Adjacency(len(node_species)), Random(seed)
        self.nodes = np.argsort(node_species, kind="stable").astype(np.int32)
        self.species_stops = np.cumsum(ensemble.conditions.node_counts)
        self.next_indices, self.pool_starts = np.zeros_like(self.species_stops), layout.pool_starts
        self.pool_images, self.compositions = np.zeros(layout.capacities.sum(), np.int32), layout.compositions
        self.record_compositions, self.edge_starts = ensemble.record_compositions, records.edge_starts
        self.ends = records.ends

    @kernel
    def assemble_graph(self, records: Int64s) -> None:
        """Make `g` the union of `records`, which must fit in the nodes of each species."""
        self.g.clear()
        for species in range(len(self.species_stops)):
            self.next_indices[species] = self.species_stops[species - 1] if species else 0
        for record in records:
            for species in range(len(self.species_stops)):
                for slot in range(self.compositions[self.record_compositions[record], species]):
                    index = self.next_indices[species]  # one step of a Fisher–Yates shuffle
                    other = index + self.random.draw_integer(self.species_stops[species] - index)
                    self.nodes[index], self.nodes[other] = self.nodes[other], self.nodes[index]
                    self.pool_images[self.pool_starts[species] + slot] = self.nodes[index]
                    self.next_indices[species] += 1
            for edge in range(self.edge_starts[record], self.edge_starts[record + 1]):
                self.g.add(self.pool_images[self.ends[edge, 0]], self.pool_images[self.ends[edge, 1]])


class AssembledDraws(NamedTuple):
    observer: Observer
    rows: FloatTable
    edge_lists: list[np.ndarray]  # of the kept draws


def draw_graphs(
    ensemble: ClusterEnsemble,
    nodes: Graph,
    node_species: Int64s,
    observe: Any,
    is_kept: np.ndarray,
    seed: np.random.SeedSequence,
    workers: int | None = 1,
) -> AssembledDraws:
    """Make one draw for each entry of `is_kept`, and measure it."""
    observer, draws = Observer(observe, nodes), len(is_kept)
    rows = observer.allocate_table(draws)
    limits.DENSE_VALUES.check(draws * len(ensemble.log_z_by_composition))
    counts = ensemble.partitions.draw_counts(draws, derive_seed(seed, "counts"))

    def draw_batch(start: int) -> list[np.ndarray]:
        assembler = GraphAssembler(ensemble, node_species, derive_seed(seed, "nodes", start))
        random, own_observer = (
            np.random.default_rng(derive_seed(seed, "records", start)),
            Observer(observe, nodes),
        )
        edge_lists = []
        for draw in range(start, min(start + BATCH_DRAWS, draws)):
            if get_cancellation_token().requested:
                break
            assembler.assemble_graph(ensemble.draw_records(counts[draw], random))
            own_observer.record(assembler.g, rows, draw)
            edge_lists += [assembler.g.edges()] if is_kept[draw] else []
        return edge_lists

    batches = run_tasks([partial(draw_batch, start) for start in range(0, draws, BATCH_DRAWS)], workers)
    return AssembledDraws(observer, rows, [edges for batch in batches for edges in batch])


def draw_run(
    ensemble: ClusterEnsemble,
    model: Model,
    node_species: Int64s,
    shape: tuple[int, int],
    observe: Any,
    keep: int | None,
    seed: np.random.SeedSequence,
    workers: int | None,
) -> Run:
    """Return a run of `shape`, (chains, draws), whose errors include that of the table."""
    mean_edges = ensemble.mean_edges
    limits.EDGES.check(mean_edges)
    kept, is_kept = select_kept_draws(shape[1], keep, int(shape[0] * (mean_edges + 1))), np.zeros(shape, bool)
    is_kept[:, kept] = True
    observer, rows, edge_lists = draw_graphs(
        ensemble, model.graph, node_species, observe, is_kept.ravel(), seed, workers
    )
    data = observer.to_dataset(rows.reshape(*shape, -1), ("chain", "draw"))
    relative_error = ensemble.compute_relative_error()
    sds = observer.to_series(np.ma.masked_invalid(rows).std(axis=0).filled(0))
    data.attrs = {
        "seed": str(seed.entropy),
        "method": "clusters",
        "burnin": 0,
        "thin": 0,
        "moves": "{}",
        "problem": "",
        "phases": encode_phase_table([[0, 0, 0, mean_edges]]),
        "extra_errors": json.dumps((relative_error * sds).to_dict()),
    }
    return Run(data, StoredModel.from_model(model), kept, [*edge_lists, edge_lists[-1]])
