"""Tapered models (Fellows and Handcock, 2017): a quadratic restraint keeps statistics near the data."""

import numpy as np

from gibbsgraph.errors import InputError
from gibbsgraph.fitting.graph_groups import GraphGroup
from gibbsgraph.terms.base.hamiltonian import kT
from gibbsgraph.terms.base.properties import get_properties
from gibbsgraph.terms.taper import taper

TAPER_WIDTH = 2.0  # the restraint is 1 kT at this many Poisson standard deviations from the data


def add_taper(group: GraphGroup) -> GraphGroup:
    """Return the group with a restraint on each dyad-dependent statistic, centred on its observed mean."""
    if len(group.missing):
        raise InputError("A tapered fit needs the statistics of the whole graph, and some pairs are missing.")
    family, hamiltonian = group.family, group.family.base.hamiltonian
    means, start = group.values.mean(axis=0), 0
    for term in family.recorded_terms:
        stop = start + term.bind(family.base.graph).count()
        if term in family.terms and not get_properties(term, family.base.graph).dyad_independent:
            weights = 1 / (TAPER_WIDTH**2 * np.maximum(np.abs(means[start:stop]), 1))
            hamiltonian += kT * taper(term, means[start:stop].tolist(), weights.tolist())
        start = stop
    return group._replace(family=family.with_base(family.base.replace(hamiltonian=hamiltonian)))
