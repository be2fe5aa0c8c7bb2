"""Results of `sample`, `sweep` and `free_energy` that come from cluster weights."""

from functools import partial

import numpy as np
import pytest

import gibbsgraph as gg

build_small_droplets = partial(gg.models.motional, 3, max_degree=3)


def test_sample_selects_cluster_weights_unless_a_chain_is_requested(tmp_path):
    model = build_small_droplets(100, 0.12)
    run = gg.sample(model, 200, seed=1, observe="edges", workers=1, store=tmp_path / "run.nc")
    chain = gg.sample(model, 200, seed=1, observe="edges", workers=1, method="chains")
    assert (run.method, chain.method) == ("clusters", "chains") and "cluster weights" in str(run)
    actual, expected = run.summary().loc["edges"], chain.summary().loc["edges"]
    assert abs(actual["mean"] - expected["mean"]) < 4.5 * np.hypot(actual["mcse"], expected["mcse"])
    assert run.converged and run.phases["graph"][0].n == 100
    loaded = gg.load(tmp_path / "run.nc")
    assert loaded.method == "clusters" and list(loaded.graphs) == list(run.graphs)
    assert gg.sample(model, 5, seed=1, burnin=10, thin=10).method == "chains"
    with pytest.raises(gg.InputError, match="thin applies only to chains"):
        gg.sample(model, thin=10, method="clusters")


def test_sweep_point_is_independent_of_the_points_that_share_its_table():
    options = {"seed": 1, "draws": 20, "observe": "edges", "method": "clusters", "workers": 1}
    sweep = gg.sweep(build_small_droplets, {"n": [12, 14], "temperature": [0.2, 0.3]}, **options)
    single_point = gg.sweep(build_small_droplets, {"n": [14], "temperature": [0.3]}, **options)
    assert sweep.run(n=14, temperature=0.3).summary().equals(single_point.run().summary())
    assert sweep.methods.tolist() == ["clusters"] * 4 and "4 from cluster weights" in str(sweep)


def test_free_energy_from_cluster_weights_matches_enumeration(tmp_path):
    model = gg.models.motional(3, 7, 0.3)
    gg.free_energy(model, 1, temperatures=[0.15, 0.6], method="clusters", workers=1).save(tmp_path / "f.nc")
    result, exact = gg.load(tmp_path / "f.nc"), gg.exact(model)
    assert result.method == "clusters" and abs(result.log_z - exact.log_z) < 4.5 * result.se
    row = result.thermodynamics().iloc[-1]
    expected = gg.exact(model.replace(temperature=0.6)).mean("edges")["edges"]
    assert abs(row["edges"] - expected) < 4.5 * row["edges_se"]
    assert 0.15 < result.transition().temperature < 0.6 and len(result.phases) == 1
    profile = result.profile("edges")
    log_probabilities = np.log(np.bincount(np.bitwise_count(exact.codes), exact.probabilities))
    expected = (
        log_probabilities[int(profile["free_energy"].idxmin())] - log_probabilities[profile.index.astype(int)]
    )
    assert (np.abs(profile["free_energy"] - expected) <= 4.5 * profile["se"].fillna(np.inf)).all()
