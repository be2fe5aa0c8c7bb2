"""Mass action, schedules, seeded growth and sweeps."""

import math
from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from click.testing import CliRunner
from scipy import linalg, stats
from support import graph_code

import gibbsgraph as gg
from gibbsgraph import terms as t
from gibbsgraph.cli.main import main

SIGNIFICANCE = 1e-4
MODEL = gg.models.motional(2, 16, 0.4)


def build_mass_action_generator(model):
    """Return the rate matrix from the definition, with −H/kT from the model under the plain reference."""
    exact = gg.exact(model.replace(reference="plain", concentration=1))
    codes, log_weights = exact.codes, exact.log_weights
    is_toggle = np.bitwise_count(codes[:, None] ^ codes) == 1
    prefactor = np.where(codes > codes[:, None], model.concentration / model.n, 1)
    matrix = is_toggle * prefactor / (1 + np.exp(log_weights[:, None] - log_weights))
    return matrix - np.diag(matrix.sum(axis=1))


def test_schedule_matches_master_equation():
    first = gg.Model(-0.6 * t.edges() + 0.4 * t.triangles(), 4, 1.0, "krivitsky", concentration=1.5)
    second = first.replace(concentration=6.0)
    third = second.replace(temperature=0.2)
    schedule, replicas = [(0.5, {"concentration": 6.0}), (1.0, third)], 100
    options = {"at": [0.25, 0.75, 1.0, 2.0], "replicas": replicas, "seed": 1, "workers": 1}
    paths = gg.evolve(first, "mass_action", schedule=schedule, observe=graph_code(), **options)
    distribution, edge_counts = np.eye(64)[0], np.bitwise_count(np.arange(64))
    intervals = [
        (first, 0.25, 0.25),
        (first, 0.25, None),
        (second, 0.25, 0.75),
        (second, 0.25, 1),
        (third, 1, 2),
    ]
    for model, duration, time in intervals:
        distribution = distribution @ linalg.expm(duration * build_mass_action_generator(model))
        if time:
            observed = np.bitwise_count(paths.data["graph_code"].sel(time=time).values.astype(int))
            mean = distribution @ edge_counts
            se = math.sqrt(distribution @ (edge_counts - mean) ** 2 / replicas)
            assert abs(observed.mean() - mean) < 4 * se


def test_schedule_matches_closed_form_for_independent_pairs():
    model, fraction, pair_count = gg.Model(-t.edges(), 300, 1, "krivitsky", concentration=30), 0.0, 44850
    steps = [(0, 30, 1), (1, 200, 1), (1.5, 200, 0.3), (3, 5, 4), (4, None, None)]
    schedule = [(time, {"concentration": c, "temperature": kt}) for time, c, kt in steps[1:-1]]
    paths = gg.evolve(model, "mass_action", schedule=schedule, at=[1, 1.5, 3, 4], observe="edges", seed=1)
    for (start, concentration, kt), (end, _, _) in pairwise(steps):
        formation, dissolution = concentration / 300 / (1 + math.exp(-1 / kt)), 1 / (1 + math.exp(1 / kt))
        limit = formation / (formation + dissolution)
        fraction = limit + (fraction - limit) * math.exp(-(formation + dissolution) * (end - start))
        se = math.sqrt(fraction * (1 - fraction) / pair_count)
        assert paths.data["edges"].sel(time=end).item() / pair_count == pytest.approx(fraction, abs=4 * se)


def test_waiting_time_spans_the_steps_of_a_schedule():
    """With one pair, the integrated rate up to the first event is exponential."""
    model = gg.Model(-50 * t.edges(), 2, reference="krivitsky")
    schedule = [(0.5, {"concentration": 4.0}), (1.0, {"concentration": 0.5})]
    paths = gg.evolve(
        model, "mass_action", schedule=schedule, events=1, replicas=100, observe="edges", seed=1
    )
    times = paths.final["time"].to_numpy()
    np.testing.assert_array_equal(times, [paths.history(replica)["time"][0] for replica in range(100)])
    integrated = np.interp(times, [0, 0.5, 1, 1001], [0, 0.25, 1.25, 251.25])
    assert stats.kstest(integrated, "expon").pvalue > SIGNIFICANCE


@pytest.mark.parametrize(("n", "concentration"), [(2000, 0.01), (8000, 5.0)])
def test_dimerisation_half_time_is_inverse_concentration(n, concentration):
    model = gg.Model(-60 * t.edges(), n, 1, "krivitsky", max_degree=1, concentration=concentration)
    options = {"until": f"edges >= {n // 4}", "replicas": 8, "observe": "edges", "seed": 1}
    times = gg.evolve(model, "mass_action", 3.0, **options).final["time"]
    se = math.sqrt(14 / (3 * n) / 8)  # from the sum of the squared mean waits
    assert times.mean() * 3.0 * concentration == pytest.approx(1, abs=4 * se)


def test_schedule_is_stored_and_does_not_change_earlier_events(tmp_path):
    options = {"time": 20, "observe": "edges", "seed": 1}
    paths = gg.evolve(MODEL, schedule=[(10, {"temperature": 5})], store=tmp_path / "run.nc", **options)
    constant = gg.evolve(MODEL, **options)
    pd.testing.assert_frame_equal(paths.history().query("time < 10"), constant.history().query("time < 10"))
    times = paths.data["time"].values
    assert [len(graph.edges) for graph in paths.snapshots(times)] == paths.data["edges"][0].values.tolist()
    ((time, model),) = gg.load(tmp_path / "run.nc").schedule
    assert (time, model.temperature) == (10, 5)
    with pytest.raises(gg.StoreError, match="schedule"):
        gg.evolve(MODEL, schedule=[(10, {"temperature": 6})], store=tmp_path / "run.nc", **options)


@pytest.mark.parametrize(
    ("schedule", "message"),
    [
        ((1.0, MODEL), "must list"),
        ([(1.0, 0.2)], "has a float at time 1"),
        ([(0, MODEL)], "above zero"),
        ([(2, MODEL), (1, MODEL)], "1 follows 2"),
        ([(1, {"max_degree": 2})], "other nodes or constraints"),
        ([(1, gg.models.motional(2, 17, 0.4))], "other nodes or constraints"),
        ([(1, {"temprature": 2})], "Did you mean 'temperature'"),
    ],
)
def test_invalid_schedule_raises(schedule, message):
    with pytest.raises(gg.InputError, match=message):
        gg.evolve(MODEL, time=3, schedule=schedule)


def test_fixed_backbone_gives_the_equilibrium_of_its_sample_space():
    model = gg.Model(0.3 * t.edges() - 0.5 * t.triangles(), 5, fixed=[(0, 1), (1, 2)], forbidden=[(0, 4)])
    times = 10.0 * np.arange(1, 1001)
    paths = gg.evolve(model, at=times, observe="edges", seed=1)
    assert not {(0, 1), (1, 2), (0, 4)} & set(zip(*paths.history()[["i", "j"]].values.T, strict=True))
    assert np.flatnonzero(np.isinf(gg.log_rates(model, paths.graph()))).tolist() == [0, 3, 4]
    edge_counts = paths.data["edges"].values[0]
    expected = gg.exact(model).mean("edges").item()
    assert edge_counts.mean() == pytest.approx(expected, abs=4 * stats.sem(edge_counts))
    with pytest.raises(gg.InputError, match="other nodes or constraints"):
        gg.evolve(model, time=2, schedule=[(1, {"forbidden": [(0, 3)]})])
    frozen = gg.evolve(model.replace(free=[], forbidden=None), events=1, observe="edges")
    assert frozen.final["ending"][0] == "stuck"


def test_aggregates_are_embedded_by_species():
    model = gg.Model(t.edges(), gg.Graph(7, attributes={"species": list("aaaabbb")}), max_degree=2)
    trimer = gg.Graph(3, [(0, 1), (1, 2)], attributes={"species": list("aba")})
    assert gg.embed_aggregates(model, trimer, 2).edges.tolist() == [[0, 4], [1, 4], [2, 5], [3, 5]]
    with pytest.raises(gg.InputError, match=r"'species': 'a'.* for 2 copies of the aggregate, not 3"):
        gg.embed_aggregates(model, trimer, 3)
    with pytest.raises(gg.InputError, match="degree bound"):
        gg.embed_aggregates(model, gg.fibrils.build("2-ribbon", 3))


def test_sweep_points_are_independent_of_the_grid_and_are_stored(tmp_path):
    options = {"process": "mass_action", "time": 5, "replicas": 2, "seed": 1, "history": True}
    options["observe"] = ["edges", "component_size_distribution"]
    grid = {"concentration": [0.01, 4], "temperature": [0.3, 0.4, 0.5]}
    sweep = gg.sweep_evolve(MODEL, grid, store=tmp_path / "sweep.nc", **options)
    single = gg.sweep_evolve(MODEL, {"concentration": 4, "temperature": 0.4}, workers=1, **options)
    loaded = gg.load(tmp_path / "sweep.nc")
    assert sweep.data["edges"].dims == ("concentration", "temperature", "replica", "time")
    assert not sweep.data.to_dataarray().isnull().any()
    xr.testing.assert_equal(loaded.data, sweep.data)
    pd.testing.assert_frame_equal(loaded.final, sweep.final)
    point = loaded.trajectories(concentration=4, temperature=0.4)
    pd.testing.assert_frame_equal(point.history(1), single.trajectories().history(1))
    assert (point.model.concentration, point.model.temperature) == (4, 0.4)
    assert sweep.summary().loc[(4, 0.4, 5, "edges"), "mean"] == point.final["edges"].mean()
    assert len(gg.plot(loaded, "edges").axes[0].lines) == 6
    with pytest.raises(gg.InputError, match="Give temperature one of"):
        sweep.trajectories(concentration=4)
    with pytest.raises(gg.InputError, match="Did you mean 'replicas'"):
        gg.sweep_evolve(MODEL, grid, time=1, replica=2)


def test_evolve_command_sweeps_with_schedule_and_aggregate(tmp_path):
    gg.write_graph(aggregate := gg.fibrils.build("1-ribbon", 3), tmp_path / "seed.graphml")
    flags = "--order 2 -n 16 -T 0.4 --set concentration=1,2 --process mass_action --time 2 --observe edges"
    flags += " --schedule 1:temperature=2 --copies 2 --seed 4"
    paths = ["--aggregate", str(tmp_path / "seed.graphml"), "--out", str(tmp_path / "out")]
    result = CliRunner().invoke(main, ["evolve", *flags.split(), *paths])
    assert result.exit_code == 0, result.output
    options = {"process": "mass_action", "time": 2, "observe": "edges", "schedule": [(1, {"temperature": 2})]}
    start = gg.embed_aggregates(MODEL, aggregate, 2)
    expected = gg.sweep_evolve(MODEL, {"concentration": [1, 2]}, 4, start=start, **options)
    xr.testing.assert_equal(gg.load(tmp_path / "out" / "trajectories.nc").data, expected.data)
