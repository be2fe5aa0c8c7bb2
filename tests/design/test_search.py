import numpy as np
import pytest

import gibbsgraph as gg
from gibbsgraph import terms as t
from gibbsgraph.design.search import INITIAL_SCALE_SD, _compute_preconditioner
from gibbsgraph.fitting.family import Family

START = gg.Model(2.0 * t.edges(), 12)


def test_the_search_finds_a_model_of_dimers(tmp_path):
    """Dimers need a positive edges and a negative kstar2 coefficient. The model has no kstar2 at first."""
    search = gg.search(START, "dimers", "edges + kstar(2)", steps=2000, generations=12, replicas=16, seed=1)
    (before, _, before_se), (after, _, after_se) = search.summary().values
    assert after > 5 and after - before > 4 * np.hypot(before_se, after_se)
    assert search.model.coef["edges"] > 0 > search.model.coef["kstar2"]
    search.save(tmp_path / "search.nc")
    loaded = gg.load(tmp_path / "search.nc")
    assert repr(loaded) == repr(search) and loaded.start.coef.equals(START.coef)
    assert gg.plot(loaded).axes


def test_the_first_steps_rescale_a_model_only_if_all_of_it_may_vary():
    """Scaling only some terms would change the ratios of the coefficients."""
    stiff = gg.Model(-900 * t.edges() + 400 * t.kstars(2), 12)
    graphs, seed = [gg.fibrils.build("1-ribbon", 12)], np.random.SeedSequence(1)
    whole = _compute_preconditioner(Family([t.kstars(2), t.triangles(), t.edges()], stiff), graphs, seed)
    part = _compute_preconditioner(Family([t.triangles(), t.edges()], stiff), graphs, seed)
    scaling = INITIAL_SCALE_SD * np.array([-400, 0, 900])
    assert whole @ whole.T == pytest.approx(np.outer(scaling, scaling), abs=10)
    assert np.abs(part @ part.T).max() < 10


def test_a_seed_fixes_the_search_whatever_the_workers():
    first, second = (gg.search(START, "edges", None, 200, 2, 4, seed=1, workers=w) for w in (1, 2))
    assert first.data.identical(second.data) and first.model.coef.equals(second.model.coef)


@pytest.mark.parametrize(
    ("model", "maximise", "message"),
    [
        (START, "edges + triangle", "one number"),
        (START, "degree_distribution", "one number"),
        (gg.Model(0, 12), "edges", "no terms to vary"),
        (gg.Model(t.triangles(), gg.Graph(4, [(0, 1)]), conserve="edges"), "edges", "cannot conserve"),
    ],
)
def test_invalid_search_arguments_raise(model, maximise, message):
    with pytest.raises(gg.InputError, match=message):
        gg.search(model, maximise)
