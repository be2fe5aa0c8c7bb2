"""The study of Park and Yook, on a small scale."""

import pytest

from gibbsgraph.studies.clustering import clustering_study


def test_clustering_study_reproduces_published_findings():
    outputs = dict(clustering_study(n=60, effort=0.01, seed=1, workers=1))
    assert {f"figure{number}.png" for number in range(2, 7)} < outputs.keys()
    distance = outputs["figure3.csv"]["D"].unstack()
    assert (distance["optimization"] < distance["linear"]).all()
    means = outputs["figure4.csv"].xs("sparse or shuffled", level="start").xs(0.4, level="clustering")
    assert means["transitivity"].tolist() == pytest.approx([0.4, 0.4], abs=0.05)
    assert means["degree_sd"]["linear"] > 2 * means["degree_sd"]["optimization"]
    condensed = outputs["condensation.csv"]["transitivity"].xs("sparse or shuffled", level="start").unstack()
    assert (condensed[-3.0] > 3 * condensed[0.0]).all()
