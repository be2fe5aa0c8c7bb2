"""Target statistics in place of a graph."""

from functools import partial

import numpy as np

from gibbsgraph import limits
from gibbsgraph.compiled.arrays import Floats
from gibbsgraph.compiled.random import Seed, derive_seed
from gibbsgraph.errors import InputError
from gibbsgraph.fitting.family import Family
from gibbsgraph.fitting.graph_groups import GraphGroup
from gibbsgraph.mcmc.chain import Chain
from gibbsgraph.mcmc.chain_state import ChainState
from gibbsgraph.mcmc.mixture import Mixture
from gibbsgraph.parallel import run_tasks
from gibbsgraph.terms.targets import target

FORCE_CONSTANTS = (2, 4, 8, 16, 32, 64)  # by stage: kT for an error of one edge's share of a target
STAGE_SWEEPS = 40


def build_target_group(family: Family, targets: Floats, seed: Seed) -> GraphGroup:
    """Return the targets, with a graph that is annealed towards them. That graph only starts the chains."""
    limits.FREE_COEFFICIENTS.check(len(family.names))
    base = family.base
    graph = base.graph if base.conserve else base.sample_space.build_minimal_graph()
    mixture, splits = Mixture(base), np.cumsum([term.bind(graph).count() for term in family.terms])[:-1]
    for force_constant in FORCE_CONSTANTS:
        size = max(len(graph.edges), graph.n)
        weights = np.split(force_constant * size / np.where(targets, np.abs(targets), size), splits)
        parts = map(target, family.terms, np.split(targets, splits), weights)
        model = base.replace(hamiltonian=base.kT * sum(parts))
        state = ChainState(model, graph.edges, derive_seed(seed, "anneal", force_constant))
        chain = Chain(state, mixture.create_moves(), mixture.proposals_per_cycle)
        run_tasks([partial(chain.advance, 10_000 + 2 * STAGE_SWEEPS * size)])
        graph = graph.with_edges(state.g.edges())
    reached = family.measure([graph])[0]
    if (np.abs(reached - targets) > np.abs(targets) / 2 + 1).any():
        nearest = ", ".join(f"{name} {value:g}" for name, value in zip(family.names, reached, strict=True))
        raise InputError(
            f"No graph near the targets was found; the nearest has {nearest}. Check the targets."
        )
    return GraphGroup(family, [graph], targets[None], [0], weight=1)
