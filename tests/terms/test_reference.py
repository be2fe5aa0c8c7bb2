"""Names and values of terms against those of R's ergm."""

import numpy as np
import pytest
from support import reference, reference_graph

import gibbsgraph as gg


def check_case(source, case):
    actual = gg.statistics(reference_graph(source, case["graph"]), case["formula"])
    assert list(actual.index) == case["names"]
    np.testing.assert_allclose(actual, case["values"], rtol=1e-12, atol=1e-9, err_msg=case["formula"])


@pytest.mark.parametrize("key", reference("statistics")["graphs"])
def test_statistics_agree_with_ergm(key):
    cases = [case for case in reference("statistics")["cases"] if case["graph"] == key]
    assert cases
    for case in cases:
        check_case("statistics", case)


@pytest.mark.parametrize("case", reference("ergm_terms")["cases"], ids=lambda case: case["formula"])
def test_arguments_and_operators_agree_with_ergm(case):
    check_case("ergm_terms", case)
