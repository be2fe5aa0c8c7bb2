from functools import partial

import numpy as np
import pytest
import xarray as xr

import gibbsgraph as gg
from gibbsgraph import terms as t

GRID = {"order": [1, 2], "temperature": [0.3, 1.0], "n": [6]}


@pytest.fixture(scope="module")
def result():
    return gg.sweep(gg.models.motional, GRID, seed=1, observe=["edges", "degree_distribution"])


def test_each_point_has_its_own_model(result):
    table = result.summary()
    for order in GRID["order"]:
        for temperature in GRID["temperature"]:
            row = table.loc[order, temperature, 6, "edges"]
            expected = gg.exact(gg.models.motional(order, 6, temperature)).mean("edges")["edges"]
            assert abs(row["mean"] - expected) < 4 * row["mcse"]
    assert (result.data["degree_distribution"].sum("degree") == 6).all()


def test_point_is_independent_of_other_grid_points(result):
    grid = {"n": 6, "temperature": [1], "order": [2]}
    single_point = gg.sweep(
        gg.models.motional, grid, seed=1, observe=["edges", "degree_distribution"], workers=1
    )
    np.testing.assert_array_equal(
        single_point.run().data["edges"], result.run(order=2, temperature=1).data["edges"]
    )


def test_unconverged_point_is_marked_and_sweep_continues():
    model = partial(gg.models.motional, n=60, temperature=0.5)  # tie/no-tie cannot dissolve cliques
    sweep = gg.sweep(model, {"order": [0, 2]}, seed=1, moves="tnt", effort=0.1)
    assert sweep.data["converged"].values.tolist() == [True, False]
    assert "order 2: The chains disagree" in sweep.report()
    assert sweep.summary()["converged"].groupby("order").all().tolist() == [True, False]
    assert "not converged" in [text.get_text() for text in gg.plot(sweep).legends[0].get_texts()]


def test_save_and_load_round_trip(result, tmp_path):
    nodes = gg.Graph(4, attributes={"kind": ["a/b", "a/b", "=é", "=é"]}, labels=["x", (1, 2), 3, "3"])
    model = gg.Model(0.5 * t.edges() + gg.kT * [1, 2] * t.kstars([2, 3]), nodes, 2.0, max_degree=[1, 2, 3, 3])
    run = gg.sample(model, 20, seed=1, observe="edges + nodematch('kind', diff=TRUE)")
    for saved in run, result:
        gg.save(saved, tmp_path / "result.nc")
        assert gg.load(tmp_path / "result.nc").data.equals(saved.data)
    assert gg.load(tmp_path / "result.nc").graph(order=2, temperature=0.3) == result.graph(
        order=2, temperature=0.3
    )
    run.save(tmp_path / "run.nc")
    loaded = gg.load(tmp_path / "run.nc")
    assert list(loaded.graphs) == list(run.graphs)
    assert loaded.graph().labels == nodes.labels
    xr.testing.assert_equal(gg.sample(loaded.model, 20, seed=1).data, gg.sample(model, 20, seed=1).data)


@pytest.mark.parametrize(
    ("grid", "message"),
    [
        ({}, "maps names to lists"),
        ({"order": [2], "temprature": [1]}, "Did you mean 'temperature'"),
        ({"order": [2], "temperature": [1, 0]}, "above zero"),
        ({"order": [2, 2]}, "listed once"),
        ({"temperature": [1]}, "order"),
    ],
)
def test_invalid_grid_raises(grid, message):
    with pytest.raises(gg.InputError, match=message):
        gg.sweep(gg.models.motional, grid)
