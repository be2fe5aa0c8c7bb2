"""`evolve`, its result, the analyses of histories, and the commands."""

import math
from collections import Counter

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from click.testing import CliRunner
from PIL import Image

import gibbsgraph as gg
from gibbsgraph import terms as t
from gibbsgraph.cli.main import main
from gibbsgraph.studies.kinetics import clique_log_wait

MODEL = gg.models.motional(2, 16, 0.4)
START = gg.Graph(16, [(0, 1), (1, 2), (0, 2), (5, 6)])
OBSERVE = ["edges", "largest_component", "triangle", "component_size_distribution"]


@pytest.fixture(scope="module")
def paths():
    return gg.evolve(MODEL, start=START, time=30, replicas=3, observe=OBSERVE, seed=1, workers=1)


def replay_events(paths, replica):
    """Each event, with the networkx graph in which its edge is absent."""
    graph = paths.start(replica).to_networkx()
    for event in paths.history(replica).itertuples():
        assert graph.has_edge(event.i, event.j) != event.formed
        if not event.formed:
            graph.remove_edge(event.i, event.j)
        yield event, graph
        if event.formed:
            graph.add_edge(event.i, event.j)


def test_observables_are_those_of_the_graph_at_that_time(paths):
    times = paths.data["time"].values
    assert (times[0], times[-1]) == (0, 30)
    np.testing.assert_allclose(np.diff(np.log10(times[1:-1])), 0.1)
    for replica in range(3):
        observed = paths.data.sel(replica=replica)
        counts = [gg.statistics(graph, ["edges", "triangle"]) for graph in paths.snapshots(times, replica)]
        np.testing.assert_array_equal(
            counts, observed[["edges", "triangle"]].to_dataframe()[["edges", "triangle"]]
        )
        assert observed["events"].values.tolist() == [
            (paths.history(replica)["time"] <= x).sum() for x in times
        ]
        assert paths.graph(replica, 30) == paths.graph(replica)
        assert list(paths.snapshots([30, 0], replica))[1] == START


def test_the_seed_alone_fixes_the_events(paths):
    other = gg.evolve(MODEL, start=START, at=[1, 30], replicas=2, seed=1, workers=2)
    pd.testing.assert_frame_equal(other.history(1), paths.history(1), check_exact=True)
    assert not paths.history(0).equals(paths.history(1))
    without_history = gg.evolve(
        MODEL, start=START, time=30, replicas=3, observe=OBSERVE, seed=1, history=False
    )
    xr.testing.assert_identical(without_history.data, paths.data)
    with pytest.raises(gg.InputError, match="history=True"):
        without_history.history()


def test_data_is_nan_after_a_replica_ends():
    paths = gg.evolve(MODEL, events=50, replicas=4, at=np.linspace(0, 6, 60), observe=OBSERVE, seed=1)
    assert paths.final[["ending", "events"]].drop_duplicates().values.tolist() == [["events", 50]]
    has_ended = paths.data["time"].values > paths.final["time"].to_numpy()[:, None]
    assert 0 < has_ended.mean() < 1
    np.testing.assert_array_equal(paths.data["edges"].isnull(), has_ended)
    np.testing.assert_array_equal(gg.component_history(paths).isnull().any("component_size"), has_ended)
    assert paths.summary().xs("edges", level=1)["replicas"].tolist() == (~has_ended).sum(axis=0).tolist()


@pytest.mark.parametrize(
    ("until", "is_met"),
    [
        ("edges >= 14", lambda g: len(g.edges) >= 14),
        ("edges<4", lambda g: len(g.edges) < 4),
        ("edges == 4", lambda g: len(g.edges) == 4),
        ("largest_component > 11", lambda g: max(map(len, nx.connected_components(g.to_networkx()))) > 11),
        ("largest_component < 3", lambda g: max(map(len, nx.connected_components(g.to_networkx()))) < 3),
        ("transitivity < 0.4", lambda g: nx.transitivity(g.to_networkx()) < 0.4),
        ("components <= 4", lambda g: nx.number_connected_components(g.to_networkx()) <= 4),
        ((t.triangles(), "<=", 0), lambda g: not any(nx.triangles(g.to_networkx()).values())),
    ],
)
def test_first_passage(paths, until, is_met):
    stopped = gg.evolve(MODEL, start=START, time=30, until=until, replicas=3, seed=1).final
    passages = gg.first_passage(paths, until)
    pd.testing.assert_frame_equal(passages[["time", "events"]], stopped[["time", "events"]], check_exact=True)
    assert passages["censored"].tolist() == (stopped["ending"] == "time").tolist()
    is_met_by_event = map(is_met, paths.snapshots([0, *paths.history()["time"]]))
    first = next((count for count, is_true in enumerate(is_met_by_event) if is_true), None)
    assert first == (None if passages["censored"][0] else passages["events"][0])


def test_event_classes(paths):
    table = gg.event_classes(paths)
    assert table["kind"].nunique() == 8
    expected = []
    for replica in range(3):
        for event, graph in replay_events(paths, replica):
            a, b = (nx.node_connected_component(graph, node) for node in (event.i, event.j))
            larger, smaller = (len(a), 0) if a == b else sorted(map(len, (a, b)), reverse=True)
            kinds = {0: ("internal break", "internal bond"), 1: ("monomer loss", "monomer gain")}
            kind = kinds.get(smaller, ("fragmentation", "merger"))
            kind = ("dimer loss", "dimerisation") if larger == 1 else kind
            expected.append([replica, kind[event.formed], larger, smaller])
    assert table[["replica", "kind", "larger", "smaller"]].values.tolist() == expected


def test_component_history(paths):
    measured = paths.data["component_size_distribution"][..., 1:]
    xr.testing.assert_equal(gg.component_history(paths), measured)


def test_bond_lifetimes(paths):
    born, expected = dict.fromkeys(map(tuple, START.edges.tolist()), 0.0), []
    for event, _ in replay_events(paths, 2):
        if event.formed:
            born[event.i, event.j] = event.time
        else:
            birth = born.pop((event.i, event.j))
            expected.append((birth, event.i, event.j, event.time - birth, False, birth == 0))
    expected += [(birth, i, j, 30 - birth, True, birth == 0) for (i, j), birth in born.items()]
    table = gg.bond_lifetimes(paths).query("replica == 2")
    columns = ["born", "i", "j", "lifetime", "censored", "initial"]
    np.testing.assert_allclose(table[columns].to_numpy(float), sorted(expected), atol=1e-12)


def test_a_run_with_no_event_can_be_analysed_and_saved(tmp_path):
    gg.evolve(MODEL, events=0, seed=1).save(tmp_path / "none.nc")
    paths = gg.load(tmp_path / "none.nc")
    assert len(gg.bond_lifetimes(paths)) == len(gg.event_classes(paths)) == len(paths.history()) == 0
    assert gg.component_history(paths).values.tolist() == [[[16]]]
    assert gg.plot_snapshots(paths).axes[0].get_title() == "time 0, 0 events"


def test_save_and_load(tmp_path):
    dissolution_model = gg.Model.from_ergm("edges", [1.0], 16, max_degree=2)
    starts = [START, gg.Graph(16)]
    paths = gg.evolve(
        MODEL, "cstergm", 2, starts, 5, replicas=2, observe=OBSERVE, dissolution=dissolution_model, seed=1
    )
    assert paths.graph().degrees.max() == 2
    paths.save(tmp_path / "paths.nc")
    loaded = gg.load(tmp_path / "paths.nc")
    xr.testing.assert_equal(loaded.data, paths.data)
    pd.testing.assert_frame_equal(loaded.final, paths.final)
    pd.testing.assert_frame_equal(loaded.history(1), paths.history(1), check_exact=True)
    assert [loaded.start(0), loaded.start(1), loaded.graph(1)] == [*starts, paths.graph(1)]
    assert repr(loaded.stored_models["dissolution"].model) == repr(dissolution_model)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"time": None}, "requires a stopping criterion"),
        ({"time": -1}, "above zero"),
        ({"events": 1.5}, "whole number"),
        ({"time": None, "events": 1e9}, "history=False"),
        ({"process": "lerg"}, "Did you mean 'lergm'"),
        ({"process": "cstergm"}, "takes dissolution=<a Model> or formation"),
        ({"process": "cdcstergm", "dissolution": MODEL}, "takes dissolution=<a log rate>"),
        ({"process": "cfcstergm", "formation": math.inf}, "finite"),
        ({"formation": 1.0}, "neither formation nor dissolution"),
        ({"process": "cstergm", "formation": gg.models.motional(1, 5)}, "has 5 nodes"),
        ({"at": [0.5, 0.2]}, "increasing order"),
        ({"at": [2]}, "Increase time"),
        ({"until": "edges"}, "until must look like"),
        ({"until": "kstar(2:3) > 1"}, "one number"),
        ({"until": "degree_distribution > 1"}, "one number"),
        ({"start": [START] * 2}, "2 graphs for 1 replicas"),
        ({"start": nx.complete_graph(16)}, "breaks the degree bound"),
        ({"model": gg.Model(t.triangles(), START, conserve="edges")}, "conserves edges"),
        ({"model": gg.Model(t.edges(), 100_000)}, "edges, and the limit"),
        ({"model": gg.Model(t.bridges(), 100_000)}, "listed rates"),
    ],
)
def test_invalid_arguments_raise(arguments, message):
    with pytest.raises(gg.InputError, match=message):
        gg.evolve(**{"model": MODEL, "time": 1} | arguments)


def test_a_time_outside_the_run_is_refused(paths):
    with pytest.raises(gg.InputError, match="covers the times from 0 to 30"):
        paths.graph(0, 31)


@pytest.mark.parametrize("order", range(4))
def test_figure_6_matches_its_closed_form(order):
    for size, temperature in zip(range(1, 14), [0.05, 0.1, 1.0] * 5, strict=False):
        n = 200 - 200 % size
        bond, inside = 1 / temperature - (order >= 1) - math.log(n), n * (size - 1) / 2
        breaking = -bond - (order >= 2) * (size - 2)
        bridging = bond - (order >= 2) * 2 * (size - 1) - (order == 3) * (size - 1) ** 2
        total = inside / (1 + math.exp(-breaking))
        total += (size < 13) * (n * (n - 1) / 2 - inside) / (1 + math.exp(-bridging))
        assert clique_log_wait(order, temperature, size, 200) == pytest.approx(-math.log(total), abs=1e-9)


def test_animation(paths, tmp_path):
    gg.animate(paths, tmp_path / "run.gif", frames=3)
    with Image.open(tmp_path / "run.gif") as animation:
        assert animation.n_frames == 3


def test_evolve_command(tmp_path):
    flags = (
        "--order 2 -n 16 -T 0.4 --process cdcstergm --dissolution -1 --at 0.1:10:3 --observe edges --seed 4"
    )
    result = CliRunner().invoke(main, ["evolve", *flags.split(), "--out", str(tmp_path)])
    assert result.exit_code == 0, result.output
    expected = gg.evolve(MODEL, "cdcstergm", dissolution=-1, at=[0.1, 1, 10], observe="edges", seed=4)
    xr.testing.assert_equal(gg.load(tmp_path / "trajectories.nc").data, expected.data)
    assert Counter(path.suffix for path in tmp_path.glob("[!.]*")) == {
        ".nc": 1,
        ".parts": 1,
        ".csv": 2,
        ".png": 2,
    }


def test_kinetics_study_outputs(monkeypatch):
    from gibbsgraph.studies import kinetics

    monkeypatch.setattr(kinetics, "TEMPERATURES", [0.1])
    outputs = dict(kinetics.kinetics_study(n=40, replicas=2, seed=1, workers=1))
    assert outputs["figure5.gif"].graph() == outputs["figure5.nc"].graph(0)
    assert (outputs["figure5_final.csv"]["transitivity"] > 0.8).all()
    assert len(outputs["figure6.csv"]) == 4 * 13
