"""First-order transitions and free energies."""

import math
from itertools import combinations

import numpy as np
import pytest
from scipy import stats

import gibbsgraph as gg
from gibbsgraph import terms as t

# Nearly all the weight is on the empty and the complete graph, and over 40 kT lie between them.
STRAUSS = gg.Model.from_ergm("edges + triangle", [-8, 4.82], 7)


@pytest.mark.parametrize("seed", range(3))
def test_two_phases_get_their_right_weights(seed):
    expected = gg.exact(STRAUSS)
    share = expected.probabilities[np.bitwise_count(expected.codes) > 10].sum()
    assert 0.2 < share < 0.8
    run = gg.sample(STRAUSS, seed=seed, observe="edges")
    row = run.summary().loc["edges"]
    assert abs((run.data["edges"] > 10).mean() - share) < 4 * row["mcse"] / 21


def test_two_phases_with_the_same_degrees_get_their_right_weights():
    ring = gg.Graph(6, [(i, (i + 1) % 6) for i in range(6)])
    model = gg.Model(-1.0 * t.triangles(), ring, conserve="degrees")
    row = gg.sample(model, seed=1, observe="triangle").summary().loc["triangle"]
    assert abs(row["mean"] - gg.exact(model).mean("triangle")["triangle"]) < 4 * row["mcse"]


@pytest.mark.parametrize(("temperature", "low", "high"), [(0.1275, 2950, 2970), (0.1315, 795, 805)])
def test_order_two_finds_the_heavier_phase(temperature, low, high):
    for seed in range(2):
        run = gg.sample(gg.models.motional(2, 500, temperature), seed=seed, observe="edges")
        assert low < run.data["edges"].mean() < high


def test_metastable_start_is_replaced_by_the_ground_state():
    defect = [(a, b) for a, b in combinations(range(14), 2) if a // 2 != b // 2]
    start = gg.Graph(32, [*defect, *combinations(range(14, 27), 2), *combinations(range(27, 32), 2)])
    run = gg.sample(gg.models.motional(2, 32, 0.05), start=[start, "cliques"], seed=1, observe="edges")
    assert (run.data["edges"] == 2 * math.comb(13, 2) + math.comb(6, 2)).all()


def compute_exact_thermodynamics(model, temperature, step=1e-4):
    """From differences of the exact ln Z alone, which does not depend on how H is split."""
    grid = temperature * (1 + step * np.array([-1, 0, 1]))
    log_z = np.array([gg.exact(model.replace(temperature=at)).log_z for at in grid])
    free = -model.kT / model.temperature * grid * log_z
    entropy = -(free[2] - free[0]) / (grid[2] - grid[0])
    return {
        "log_z": log_z[1],
        "free_energy": free[1],
        "entropy": entropy,
        "energy": free[1] + temperature * entropy,
        "heat_capacity": -temperature * np.diff(free, 2)[0] / (step * temperature) ** 2,
    }


@pytest.mark.parametrize(
    ("model", "simulated", "requested"),
    [
        (gg.models.motional(3, 6, 0.3, max_degree=3), [0.2, 0.6], [0.2, 0.3, 0.45]),
        (
            gg.Model(t.edges() - 0.8 * t.triangles() + gg.kT * 0.1 * t.kstars(2), 6, 300, units="kcal/mol"),
            [200],
            [250],
        ),
    ],
)
def test_thermodynamics_match_enumeration(model, simulated, requested):
    table = gg.free_energy(model, seed=1, temperatures=simulated).thermodynamics(requested)
    for temperature, row in table.iterrows():
        current = model.replace(temperature=temperature)
        expected = compute_exact_thermodynamics(model, temperature) | dict(
            gg.exact(current).mean(["edges", "transitivity"])
        )
        means = gg.exact(current).mean
        expected["mean_hamiltonian"] = sum(
            ((e.fixed + current.kT * e.thermal) * means(term)).sum()
            for term, e in current.hamiltonian.energies.items()
        )
        for name, value in expected.items():
            assert abs(row[name] - value) < 4 * row[f"{name}_se"], (temperature, name)


def test_the_edge_model_matches_its_closed_form():
    result = gg.free_energy(gg.Model.from_ergm("edges", [-math.log(500)], 500), seed=1, observe="edges")
    assert abs(result.log_z - math.comb(500, 2) * math.log1p(1 / 500)) < 4 * result.se < 1


def test_errors_cover_the_exact_value_as_often_as_they_claim():
    model = gg.models.motional(2, 5, 0.3)
    results = [gg.free_energy(model, seed, observe="edges", effort=0.05) for seed in range(30)]
    scores = [(result.log_z - gg.exact(model).log_z) / result.se for result in results]
    assert stats.kstest(scores, stats.t(19).cdf).pvalue > 1e-3


def test_the_profile_and_the_transition_of_the_strauss_model(tmp_path):
    model = gg.Model(-1.0 * t.edges() + gg.kT * (9.0 * t.edges() - 4.8 * t.triangles()), 7)
    results = [gg.free_energy(model, seed, temperatures=[0.7, 1.5], observe="edges") for seed in range(4)]
    result = results[0]
    expected = gg.exact(model)
    counts = np.bitwise_count(expected.codes)
    probabilities = np.bincount(counts, expected.probabilities)
    # At T = 1 the two ends tie, and noise would choose the one that the profile is relative to.
    profiles = [one.profile("edges", 0.95) for one in results]
    cooled = np.log(probabilities) + np.arange(22) * (1 / 0.95 - 1)
    deviations = sum(profile["free_energy"] + cooled - cooled.max() for profile in profiles)
    assert (deviations.abs() <= 4 * sum(profile["se"] ** 2 for profile in profiles) ** 0.5 + 1e-9).all()

    grid = np.linspace(0.9, 1.1, 2001)
    weights = probabilities * np.exp(np.outer(1 / grid - 1, np.arange(22)))
    weights /= weights.sum(axis=1, keepdims=True)
    capacity = (weights @ np.arange(22) ** 2 - (weights @ np.arange(22)) ** 2) / grid**2
    transition = result.transition()
    assert abs(transition.temperature - grid[capacity.argmax()]) < 4 * transition.se < 0.1

    result.save(tmp_path / "free.nc")
    assert gg.load(tmp_path / "free.nc").log_z == result.log_z
    assert len(gg.plot(result).axes) == 2
    with pytest.raises(gg.InputError, match="covers temperatures from"):
        result.thermodynamics(2.0)


def test_a_conserved_quantity_is_refused():
    with pytest.raises(gg.InputError, match="empty graph"):
        gg.free_energy(gg.Model(t.triangles(), gg.Graph(4, [(0, 1)]), conserve="edges"))
