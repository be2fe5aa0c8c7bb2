"""Observed frames as trajectories, and the rate that they give."""

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import xarray as xr

import gibbsgraph as gg

MODEL = gg.models.motional(2, 30, 0.3)


def simulate_frames(times, process="lergm", rate=1.0, seed=1):
    paths = gg.evolve(MODEL, process, rate, at=times, observe=["edges", "components"], seed=seed)
    return paths, list(paths.snapshots(times))


def test_frames_are_reproduced_at_their_times(tmp_path):
    times = 100 + 0.1 * np.arange(40)
    simulated, frames = simulate_frames(times)
    gg.Trajectories.from_frames(iter(frames), times, ["edges", "components"]).save(tmp_path / "frames.nc")
    observed = gg.load(tmp_path / "frames.nc")
    assert list(observed.snapshots(times)) == frames
    assert list(observed.snapshots(np.nextafter(times[1:], 0))) == frames[:-1]
    xr.testing.assert_equal(observed.data[["edges", "components"]], simulated.data[["edges", "components"]])
    xr.testing.assert_equal(gg.component_history(observed), gg.component_history(simulated))
    assert gg.plot(observed).axes and gg.plot_snapshots(observed).axes
    with pytest.raises(gg.InputError, match=r"from 100 to 103\.9"):
        observed.graph(time=99)
    with pytest.raises(gg.InputError, match="no model"):
        _ = observed.model


def test_analyses_of_labelled_frames():
    edge_lists = ["ab"], ["ab", "bc"], ["ab", "bc"], ["cd", "bc"]
    frames = [nx.Graph(map(tuple, edges)) for edges in edge_lists]
    for frame in frames:
        frame.add_nodes_from("abcd")
    observed = gg.Trajectories.from_frames([frames, frames[::-1]], [10, 12, 15, 19], "edges")
    lifetimes = gg.bond_lifetimes(observed).query("replica == 0").drop(columns="replica")
    expected = [[0, 1, 10, 9, False, True], [1, 2, 12, 7, True, False], [2, 3, 19, 0, True, False]]
    np.testing.assert_allclose(lifetimes.to_numpy(float), expected, atol=1e-12)
    kinds = gg.event_classes(observed).query("replica == 0")["kind"]
    assert kinds.tolist() == ["monomer gain", "monomer loss", "monomer gain"]
    # The second replica has one edge in the middle of its second frame's events, and in its last frame.
    expected = pd.DataFrame({"time": [10.0, 19.0], "events": [0, 3], "censored": False})
    pd.testing.assert_frame_equal(gg.first_passage(observed, "edges <= 1"), expected.rename_axis("replica"))


@pytest.mark.parametrize(
    ("frames", "times", "message"),
    [
        ([], [0], "must be a list of graphs"),
        (gg.Graph(30), [0], "must be a list of graphs"),
        ([gg.Graph(30)] * 2, [0, 1, 2], "2 frames"),
        ([gg.Graph(30)] * 2, [1, 0], "times must list"),
        ([gg.Graph(30), gg.Graph(4)], [0, 1], "Frame 1 has 4 nodes"),
    ],
)
def test_invalid_frames_raise(frames, times, message):
    with pytest.raises(gg.InputError, match=message):
        gg.Trajectories.from_frames(frames, times)
    with pytest.raises(gg.InputError, match=message):
        gg.fit_rate(MODEL, frames, times)


@pytest.mark.parametrize(("process", "step"), [("lergm", 0.01), ("lergm", 0.15), ("mass_action", 2.0)])
def test_rate_is_recovered(process, step):
    times = step * np.arange(100)
    paths, frames = simulate_frames(times, process, 2.5)
    fit = gg.fit_rate(MODEL, frames, times, process, seed=2, workers=1)
    assert abs(fit.rate - 2.5) < 4 * fit.se < 1.5
    assert fit.low < fit.rate < fit.high
    assert fit.high - fit.low == pytest.approx(2 * 1.96 * fit.se, rel=0.2)
    assert fit.events == pytest.approx(paths.final["events"][0], rel=4 * fit.se / fit.rate)


def test_rate_matches_closed_form_for_independent_pairs():
    """With Δ = 0 each pair flips at A/2, and so differs after a time t with probability (1 − e^−At)/2."""
    frames = [gg.Graph(40), nx.gnm_random_graph(40, 260, seed=1)]
    fit, repeated = (
        gg.fit_rate(gg.Model(0, 40), frames, [5, 7], seed=1, replicas=100, workers=count) for count in (1, 2)
    )
    fraction = 260 / 780
    se = np.sqrt(fraction * (1 - fraction) / 780) / (1 - 2 * fraction)
    assert fit == repeated
    assert fit.rate == pytest.approx(-np.log(1 - 2 * fraction) / 2, abs=4 * se / np.sqrt(100))
    assert fit.se == pytest.approx(se, rel=4 / np.sqrt(2 * 100))


def test_frames_that_do_not_determine_the_rate_raise():
    times = 100.0 * np.arange(1, 11)
    with pytest.raises(gg.ConvergenceError, match="closer in time"):
        gg.fit_rate(MODEL, simulate_frames(times)[1], times, seed=1)
    with pytest.raises(gg.InputError, match="Only 0 pairs change"):
        gg.fit_rate(MODEL, [gg.Graph(30)] * 10, times)
