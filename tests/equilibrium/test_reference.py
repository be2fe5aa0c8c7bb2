"""Equilibrium means, against R's ergm."""

import re

import numpy as np
import pytest
from support import reference, reference_graph

import gibbsgraph as gg

OBSERVABLE_BY_ERGM_NAME = {"G3": "four_lines", "isolates": "monomers", "esp0": "unbuttressed_edges"}
OBSERVE = [
    "edges + kstar(2) + triangle + four_lines",
    "monomers",
    "dimers",
    "unbuttressed_edges",
    "components",
]
CASES = reference("equilibrium")["cases"]


def build_model(case):
    if case["kind"] != "generic":
        return gg.models.motional(case["order"], case["n"], case["temperature"], case["max_degree"])
    conserve = re.fullmatch(r"~(edges|degrees)?\.?", case["constraint"])[1]
    graph = reference_graph("equilibrium", case["graph"])
    return gg.Model.from_ergm(case["formula"], case["coef"], graph, conserve=conserve)


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["id"])
def test_means_agree(case):
    observe = OBSERVE + [case["formula"]] * (case["kind"] == "generic")
    summary = gg.sample(build_model(case), seed=1, observe=observe).summary()
    actual = summary.loc[[OBSERVABLE_BY_ERGM_NAME.get(name, name) for name in case["names"]]]
    mean, se = (case["exact"], 0) if "exact" in case else (case["mean"], case["se"])
    excess_errors = np.abs(actual["mean"] - mean) - 4 * np.hypot(actual["mcse"], se)
    assert (excess_errors[~np.array(case["rare"])] <= 1e-9).all(), actual.assign(reference=mean)


@pytest.mark.parametrize("case", [case for case in CASES if "exact" in case], ids=lambda case: case["id"])
def test_enumeration_agrees(case):
    ergm = gg.Model.from_ergm(case["formula"], case["coef"], case["n"], max_degree=case["max_degree"])
    for model in build_model(case), ergm:
        means = gg.exact(model).mean(OBSERVE)[
            [OBSERVABLE_BY_ERGM_NAME.get(name, name) for name in case["names"]]
        ]
        assert means.tolist() == pytest.approx(case["exact"], rel=1e-9)
