"""Physical units, and what a printed model shows."""

import math

import pytest
from scipy import constants

import gibbsgraph as gg
from gibbsgraph import terms as t


@pytest.mark.parametrize(("units", "joules"), [("kJ/mol", 1000), ("kcal/mol", 1000 * constants.calorie)])
def test_energies_are_divided_by_rt(units, joules):
    model = gg.Model((-2 + gg.kT) * t.edges(), 50, 310, "krivitsky", units=units)
    for same in model, gg.Model.restore(model.describe(), model.graph), model.replace(max_degree=3):
        assert same.coef["edges"] == pytest.approx(2 * joules / (constants.R * 310) - 1 - math.log(50))


def test_replacing_the_units_preserves_the_coefficients():
    model = gg.Model((-2 + gg.kT) * t.edges() + [1, 2] * t.kstars([2, 3]), 9, 310, units="kcal/mol")
    joules, unitless = model.replace(units="kJ/mol"), model.replace(units=None)
    for same in joules, unitless, unitless.replace(units="kJ/mol", temperature=280):
        assert same.coef.tolist() == pytest.approx(model.coef.tolist())
    assert joules.table()["energy"]["edges"] == pytest.approx(-2 * constants.calorie)
    warmer = model.replace(units="kJ/mol", temperature=350)
    assert warmer.coef.tolist() == pytest.approx(model.replace(temperature=350).coef.tolist())
    with pytest.raises(gg.InputError, match="also give the temperature"):
        unitless.replace(units="kJ/mol")


def test_units_need_a_known_name_and_a_temperature():
    with pytest.raises(gg.InputError, match="Did you mean 'kJ/mol'"):
        gg.Model(t.edges(), 5, 300, units="kj/mol")
    with pytest.raises(gg.InputError, match="kelvin"):
        gg.Model(t.edges(), 5, units="kJ/mol")


def test_the_table_splits_each_coefficient_into_its_parts():
    model = gg.models.motional(order=2, n=500, temperature=0.1)
    log_n = math.log(500)
    assert model.table().loc["edges"].tolist() == pytest.approx([-1, 10, -1, -log_n, 9 - log_n])
    assert model.table().loc["open_two_paths"].tolist() == [0, 0, -1, 0, -1]
    assert all(part in str(model) for part in ("motional", "-ln N", "-6.21461", "2.78539"))


def test_coefficients_of_one_value_add_up():
    assert gg.Model(t.kstars(2) + [2, 3] * t.kstars([2, 3]), 5).coef.to_dict() == {"kstar2": -3, "kstar3": -3}
