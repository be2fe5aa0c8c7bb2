"""A model of independent edges that would exceed the limit on edges is refused before any sampling."""

import pytest

import gibbsgraph as gg


@pytest.mark.parametrize("job", [gg.sample, gg.free_energy])
def test_dense_model_is_refused(job):
    with pytest.raises(gg.LimitError, match="lower the edge coefficient") as caught:
        job(gg.Model.from_ergm("edges", [0.0], 50_000), seed=1, workers=1)
    assert caught.value.size == pytest.approx(50_000**2 / 4, rel=0.01)
