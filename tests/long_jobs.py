"""Small jobs of every kind that takes a store, and the comparison of their results."""

from functools import partial

import numpy as np
import pytest
import xarray as xr

import gibbsgraph as gg

MODEL = gg.models.motional(2, 30, 0.5)
FAMILY = partial(gg.models.motional, 2, 30)
NETWORK = gg.Graph(30, [(i, (i + k) % 30) for i in range(30) for k in (1, 2)])
STEPS = {"burnin": 2000, "thin": 100, "draws": 8}


def sample(model=MODEL, **options):
    return gg.sample(model, **STEPS | {"seed": 1, "workers": 1} | options)


def sweep(temperatures=(0.5, 1, 2), family=FAMILY, **options):
    return gg.sweep(family, {"temperature": temperatures}, **STEPS | {"seed": 1, "workers": 1} | options)


def evolve(model=MODEL, **options):
    return gg.evolve(model, **{"events": 300, "replicas": 3, "seed": 1, "workers": 1} | options)


def null_model(graph=NETWORK, **options):
    return gg.null_model(graph, **{"draws": 3, "seed": 1, "workers": 1} | options)


JOBS = [sample, sweep, evolve, null_model]


class RejectingExecutor:
    def submit(self, *arguments):
        pytest.fail("A stored task was run again.")


def assert_same(first, second):
    """Compare bit for bit the data, the graphs, the histories and the models."""
    actual, expected = ({"": result.data.copy()} | result.groups() for result in (first, second))
    assert type(first) is type(second)
    assert actual.keys() == expected.keys()
    for groups in actual, expected:
        groups[""].attrs.pop("gibbsgraph_version", None)
    for name in actual:
        xr.testing.assert_identical(actual[name], expected[name])
    assert any(len(np.unique(values)) > 1 for values in first.data.data_vars.values())
