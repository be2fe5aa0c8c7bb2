"""An estimate of ln Z of the phase with a sparse giant component, which holds at any node count.

In a graph with few short cycles, ln Z per node depends only on the edge coefficient plus ln N, which is
called the field here. One integration over the field, among triangle-free graphs, therefore serves every N.
"""

import math
from typing import Any

import numpy as np

from gibbsgraph.compiled.arrays import FloatTable
from gibbsgraph.equilibrium.clusters.ensemble import ClusterEnsemble
from gibbsgraph.equilibrium.clusters.estimation import extract_energy, remove_edge_term
from gibbsgraph.equilibrium.clusters.species import Species, scale_model
from gibbsgraph.equilibrium.clusters.table import ClusterTable
from gibbsgraph.graphs.adjacency import Adjacency
from gibbsgraph.graphs.components import compute_component_sizes
from gibbsgraph.mcmc.chain_group import ChainGroup
from gibbsgraph.mcmc.mixture import Mixture
from gibbsgraph.models.evaluator import LogWeightEvaluator
from gibbsgraph.models.model import Model
from gibbsgraph.terms.base.hamiltonian import kT
from gibbsgraph.terms.stars import edges
from gibbsgraph.terms.triads import triangles

GEL_NODE_COUNT = 1_000
INITIAL_EDGES_PER_NODE = 0.01
FIELD_STEP, MAX_STAGES, MAX_EDGES_PER_NODE = 0.5, 60, 8
STAGE_SWEEPS = 8
TRIANGLE_PENALTY = 1e4
# Triangles and a lag of the chain make the estimate low, so the gel must lose by a margin.
MARGIN_PER_NODE, MARGIN = 0.15, 7.0
COLUMNS = ["field", "log_z", "edges", "energy"]  # all but the field are per node


def measure_gel(
    model: Model, species: Species, table: ClusterTable, seed: np.random.SeedSequence, bar: Any
) -> FloatTable:
    """Return a row of `COLUMNS` for each field at which most nodes are in one component."""
    layout = table.layout
    is_tree = (layout.bin_cycles == 0) & (layout.bin_sizes > 1) & np.isfinite(table.log_weights[0])
    if not is_tree.any():
        return np.zeros((0, len(COLUMNS)))
    field = (
        (math.log(INITIAL_EDGES_PER_NODE) - table.log_weights[0, is_tree]) / layout.bin_edges[is_tree]
    ).min()
    settings = {"temperature": table.kT, "units": None, "reference": "plain", "concentration": 1.0}
    base, _ = scale_model(
        model, species, GEL_NODE_COUNT, hamiltonian=remove_edge_term(model.hamiltonian), **settings
    )
    energy = LogWeightEvaluator(base.replace(hamiltonian=extract_energy(base.hamiltonian), temperature=1.0))
    empty_energy = energy.reset(Adjacency(GEL_NODE_COUNT))
    hamiltonian = base.hamiltonian + kT * (
        TRIANGLE_PENALTY * triangles() + math.log(GEL_NODE_COUNT) * edges()
    )
    empty = base.graph.with_edges(())
    group = ChainGroup(base, [empty], Mixture(base, {"tnt": 1}), "edges", seed, 1, bar, monitored=())
    rows, log_z, previous_edges, g = [], 0.0, 0.0, group.chains[0].state.g
    for stage in range(MAX_STAGES):
        group.set_model(base.replace(hamiltonian=hamiltonian - field * kT * edges()))
        group.advance(STAGE_SWEEPS * group.sweep_steps)
        mean_edges = (
            group.draw_traces(STAGE_SWEEPS, group.sweep_steps, "gel")["edges"].mean() / GEL_NODE_COUNT
        )
        # d ln Z / d field = ⟨edges⟩. The few edges of the first stage are Poisson, so ln Z = ⟨edges⟩ there.
        log_z += FIELD_STEP * (previous_edges + mean_edges) / 2 if stage else mean_edges
        if 2 * compute_component_sizes(g).max() > GEL_NODE_COUNT:
            rows.append([field, log_z, mean_edges, (energy.reset(g) - empty_energy) / GEL_NODE_COUNT])
        if mean_edges > MAX_EDGES_PER_NODE:
            break
        field, previous_edges = field + FIELD_STEP, mean_edges
    return np.reshape(rows, (-1, len(COLUMNS)))


def describe_gel(ensemble: ClusterEnsemble, gel: FloatTable) -> str:
    """Return why a gel may outweigh the clusters of `ensemble`, or an empty string."""
    table, conditions = ensemble.table, ensemble.conditions
    n = conditions.node_counts.sum()
    if not conditions.is_limit and n <= table.layout.size_limits.max_dense_size:
        return ""
    fields, log_z, mean_edges, energy = gel.T
    shifts = conditions.edge_coefficient + math.log(n) - fields
    # ln Z is convex in the field and in 1 / kT, so each tangent is a lower bound.
    tangents = log_z + shifts * mean_edges - (1 / conditions.kT - 1 / table.kT) * energy
    gel_log_z = tangents[shifts >= 0].max(initial=-math.inf)
    cluster_log_z = (ensemble.compute_log_z()[0] - ensemble.log_weight.empty_value) / n
    if gel_log_z + MARGIN_PER_NODE + (0 if conditions.is_limit else MARGIN / n) < cluster_log_z:
        return ""
    return (
        f"A gel, in which most nodes form one component, may outweigh the clusters: ln Z per node is about "
        f"{gel_log_z:.3f} for the gel and {cluster_log_z:.3f} for the clusters."
    )
