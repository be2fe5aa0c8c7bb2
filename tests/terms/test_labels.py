"""Coefficients and arguments stay with their levels and nodes."""

import json

import numpy as np
import pandas as pd
import pytest

import gibbsgraph as gg
from gibbsgraph import terms as t

NAMES = ["Ada", "Bo", "Cy", "Di"]
PAW = gg.Graph(4, [(0, 1), (1, 2), (0, 2), (2, 3)], {"s": list("aabc")}, labels=NAMES)
DEGREES = [2, 1, 3, 1]
SHUFFLED = pd.Series(DEGREES, NAMES).iloc[[2, 0, 3, 1]]


def build_mixture(species):
    return gg.Graph(6, [(0, 1), (1, 2), (3, 4)], {"s": list(species)})


def copy_through_storage(model):
    return gg.Model.restore(json.loads(json.dumps(model.describe())), model.graph)


class site_energy(gg.Term):
    energies: gg.Floats

    def change(self, g, i, j):
        return self.energies[i] + self.energies[j]


@pytest.mark.parametrize(
    "formula",
    [
        "nodefactor('s')",
        "nodemix('s')",
        "mm('s')",
        "nodematch('s', diff=TRUE)",
        "degree(1, 's')",
        "gwdegree(1, TRUE, 's')",
        "triangle('s', TRUE)",
        "nodefactor('s'):edges",
        "F(~nodefactor('s'), ~edges)",
    ],
)
def test_coefficients_stay_with_their_levels(formula):
    original = build_mixture("aabbcc")
    model = gg.Model.from_ergm(formula, np.arange(len(gg.statistics(original, formula))) + 1.0, original)
    moved = model.replace(nodes=build_mixture("bbccdd"))
    for other in moved, copy_through_storage(moved), moved.replace(nodes=build_mixture("cccccc")):
        assert other.coef.equals(model.coef)


def test_absent_level_counts_as_zero(tmp_path):
    model = gg.Model([1.0, 2.0] * t.nodefactor("s"), build_mixture("aabbcc"))
    moved = model.replace(nodes=build_mixture("cccddd"))
    assert gg.statistics(moved.graph, moved.hamiltonian).to_dict() == {
        "nodefactor.s.b": 0,
        "nodefactor.s.c": 4,
    }
    gg.sample(moved, 5, seed=1, burnin=10, thin=10, moves="tnt", workers=1).save(tmp_path / "run.nc")
    assert gg.load(tmp_path / "run.nc").model.coef.equals(model.coef)


@pytest.mark.parametrize("term", ["nodefactor('s', levels='b')", "nodefactor('s')"])
def test_fit_pools_pure_and_mixed_frames(term):
    fit = gg.fit([build_mixture(species) for species in ("aaaaaa", "aaabbb", "bbbbbb")], f"edges + {term}")
    assert fit.converged and list(fit.coef.index) == ["edges", "nodefactor.s.b"]
    assert fit.model.replace(nodes=build_mixture("bbbccc")).coef.to_dict() == pytest.approx(
        fit.coef.to_dict()
    )


def test_stored_model_keeps_its_order_of_accented_levels():
    graph = gg.Graph(3, attributes={"s": ["Österreich", "Polen", "Schweiz"]})
    model = gg.Model([1.0, 2.0] * t.nodefactor("s"), graph)
    assert copy_through_storage(model).coef.to_dict() == {
        "nodefactor.s.Polen": -1,
        "nodefactor.s.Schweiz": -2,
    }
    format_1 = model.describe()
    del format_1["hamiltonian"][0]["arguments"]["known_levels"]
    restored = gg.Model.restore(format_1, graph)
    assert restored.coef.to_dict() == {"nodefactor.s.Schweiz": -1, "nodefactor.s.Österreich": -2}


@pytest.mark.parametrize("labelled", [SHUFFLED, SHUFFLED.to_dict()], ids=["series", "mapping"])
@pytest.mark.parametrize(
    "build",
    [
        t.linear_degree,
        t.optimization_degree,
        lambda values: t.target(t.node_triangles(), 0, weights=values),
        gg.observables.degree_distance,
        site_energy,
    ],
)
def test_per_node_arguments_are_aligned(build, labelled):
    quantity, expected = build(labelled), gg.statistics(PAW, build(DEGREES)).item()
    assert gg.statistics(PAW, quantity).item() == expected
    if isinstance(quantity, gg.Term):
        restored = copy_through_storage(gg.Model(quantity, PAW)).hamiltonian
        assert gg.statistics(PAW.reorder_nodes(np.array([3, 1, 0, 2])), restored).item() == pytest.approx(
            expected
        )
    with pytest.raises(gg.InputError, match="Eve"):
        gg.statistics(PAW, build(SHUFFLED.rename({"Bo": "Eve"})))


def test_per_level_arguments_are_aligned():
    assert gg.statistics(PAW, t.target(t.nodefactor("s"), {"c": 1, "b": 3})).item() == 0
    assert gg.statistics(PAW, t.target(t.kstars([2, 3]), {"kstar3": 1, "kstar2": 5})).item() == 0
    assert gg.statistics(PAW, t.target(t.degree([1, 2]), {2: 2, 1: 1})).item() == 0


def test_labelled_coefficients_are_aligned():
    by_level = pd.Series({"c": 2.0, "b": 1.0}) * t.nodefactor("s") + gg.kT * {
        "b": 10,
        "c": 20,
    } * t.nodefactor("s")
    assert gg.Model(by_level, PAW).coef.to_dict() == {"nodefactor.s.b": -11, "nodefactor.s.c": -22}
    model = gg.Model(-SHUFFLED * t.node_degrees(), PAW)
    assert model.coef.tolist() == DEGREES
    assert model.replace(nodes=PAW.reorder_nodes(np.arange(4)[::-1])).coef.tolist() == DEGREES[::-1]
    with pytest.raises(gg.InputError, match="only one has labels"):
        SHUFFLED * t.node_degrees() + DEGREES * t.node_degrees()
