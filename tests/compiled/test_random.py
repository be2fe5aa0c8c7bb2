"""The random streams of compiled code."""

import numpy as np
import pytest

from gibbsgraph.compiled.random import Random


def test_random_bits_match_numpy():
    random = Random(np.random.SeedSequence(7))
    assert [random.draw_bits() for _ in range(5)] == np.random.SFC64(7).random_raw(5).tolist()


def test_bounded_integers_have_no_bias():
    """Without rejection, the three remainders would come up in the ratio 3 : 3 : 2."""
    random, n = Random(np.random.SeedSequence(1)), 3 * 2**29
    frequencies = np.bincount([random.draw_integer(n) % 3 for _ in range(30_000)]) / 30_000
    assert np.abs(frequencies - 1 / 3).max() < 4 * np.sqrt(2 / 9 / 30_000)


def test_integer_pairs_are_unbiased_and_independent():
    random, n = Random(np.random.SeedSequence(1)), 3 * 2**29
    remainders = np.array([random.draw_integer_pair(n, n) for _ in range(30_000)]) % 3
    frequencies = np.bincount(remainders @ [3, 1]) / 30_000
    assert np.abs(frequencies - 1 / 9).max() < 4 * np.sqrt(8 / 81 / 30_000)


@pytest.mark.parametrize(
    ("factor", "exponent"), [(1.0, -0.4), (1.44, -1.0), (3e200, -462.0), (1e-9, 20.0), (0.5, 1.0)]
)
def test_acceptance_matches_the_exact_logarithm(factor, exponent):
    actual, expected = (Random(np.random.SeedSequence(1)) for _ in range(2))
    for _ in range(5000):
        assert actual.accept_with_probability(factor, exponent) == (
            np.log(expected.draw_uniform() / factor) < exponent
        )
