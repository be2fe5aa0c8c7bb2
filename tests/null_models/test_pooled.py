"""Statistics and comparisons of many frames."""

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from scipy import signal, stats

import gibbsgraph as gg
from gibbsgraph.cli.main import main
from gibbsgraph.null_models.pooled import Stratum, resample_means


def draw_random_graphs(n, count, seed, probability=0.08):
    random, pairs = np.random.default_rng(seed), np.transpose(np.triu_indices(n, 1))
    return [gg.Graph(n, pairs[random.random(len(pairs)) < probability]) for _ in range(count)]


def test_statistics_has_a_row_for_each_frame_with_its_own_attributes():
    frames = [
        gg.Graph(len(kinds), [(0, 1), (1, 2)], {"kind": list(kinds)}) for kinds in ("aab", "abab", "aaa")
    ]
    table = gg.statistics(frames, ["nodematch('kind')", "monomers"])
    assert table.to_numpy().tolist() == [[1, 0], [0, 1], [2, 0]]


def test_the_mean_of_the_frames_is_tested_whichever_is_first():
    ensemble, frames = draw_random_graphs(20, 200, 1), draw_random_graphs(20, 6, 2)
    table, rotated = gg.compare(frames, ensemble), gg.compare(frames[3:] + frames[:3], ensemble)
    pd.testing.assert_frame_equal(table, rotated)
    assert table["observed"]["edges"] == pytest.approx(np.mean([len(frame.edges) for frame in frames]))
    expected_sd = np.std([len(graph.edges) for graph in ensemble]) * np.sqrt(1 / 6 + 1 / 200)
    assert table["sd"]["edges"] == pytest.approx(expected_sd, rel=4 / np.sqrt(2 * 999))
    assert table["p_adjusted"].min() > 0.01 and "component_size_distribution[2]" in table.index


def test_many_frames_detect_a_small_difference_and_repeated_frames_do_not():
    ensemble, frames = draw_random_graphs(20, 200, 1), draw_random_graphs(20, 100, 3, probability=0.1)
    assert gg.compare(frames, ensemble, "edges")["p"].item() == 0.001
    typical = next(frame for frame in frames if len(frame.edges) == 19)
    assert gg.compare([typical] * 100, ensemble, "edges")["p"].item() > 0.1


@pytest.mark.parametrize("correlation", [0, 0.8])
def test_false_positive_rate_of_correlated_frames(correlation):
    """Each column is an independent trial, with a first-order autoregression as its frames."""
    random, trial_count = np.random.default_rng(4), 300
    noise = random.normal(0, np.sqrt(1 - correlation**2), (250, trial_count))
    frames = signal.lfilter([1], [1, -correlation], noise, axis=0)[50:]
    means = resample_means([Stratum(range(200), frames, random.normal(size=(200, trial_count)))])
    p_values = (np.abs(means.errors) >= np.abs(means.observed - means.expected)).mean(axis=0)
    assert stats.binomtest((p_values < 0.1).sum(), trial_count, 0.1).pvalue > 0.001


def test_a_fit_is_sampled_on_the_nodes_of_each_frame(tmp_path, monkeypatch):
    frames = draw_random_graphs(10, 30, 5) + draw_random_graphs(25, 10, 6)
    fit = gg.fit(frames, "edges", seed=1, workers=1)
    table = gg.compare(frames, fit, workers=1)
    assert abs(table["z"]["edges"]) < 1.5 and table["p_adjusted"].min() > 0.01  # the fit matches the edges
    assert fit.check(frames, seed=1, workers=1)["observed"]["edges"] == table["observed"]["edges"]
    panel = gg.plot_envelopes(frames, fit, workers=1).axes[-1]
    assert [text.get_text() for text in panel.get_xticklabels()][:4] == ["1", "2", "3–4", "5–8"]
    assert panel.lines[1].get_ydata().sum() == pytest.approx(np.mean([frame.n for frame in frames]))

    monkeypatch.chdir(tmp_path)
    names = [f"{index}.graphml" for index in range(4)]
    for frame, name in zip(frames, names, strict=False):
        gg.write_graph(frame, name)
    result = CliRunner().invoke(main, ["fit", *names, "--formula", "edges", "--check", "--seed", "1"])
    assert result.exit_code == 0, result.output
    expected = np.mean([len(frame.edges) for frame in frames[:4]])
    assert pd.read_csv("results/compare.csv", index_col=0)["observed"]["edges"] == expected
    assert f"{expected:g}" in CliRunner().invoke(main, ["stats", *names, "--observe", "edges"]).output
