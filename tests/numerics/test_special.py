"""Tail probabilities and their inverses against mpmath, down to 1e-300."""

import mpmath as mp
import numpy as np
import pytest

from derive.model import precise
from derive.numerics import special

pytestmark = pytest.mark.filterwarnings("error")

LEVELS = np.array([1e-300, 1e-100, 1e-20, 1e-6, 0.01, 0.3, 0.5, 0.9, 1 - 1e-9])


def exact(function, *arguments):
    with mp.workdps(30):
        return float(function(*(mp.mpf(float(argument)) for argument in arguments)))


def test_normal_tail_and_its_inverse():
    z = special.q_inverse(LEVELS)
    assert [exact(precise.normal_tail, value) for value in z] == pytest.approx(LEVELS, rel=1e-12, abs=0)
    assert special.q(z) == pytest.approx(LEVELS, rel=1e-12, abs=0)


@pytest.mark.parametrize("shape", [1, 2.5, 7, 40, 900, 1e5, 1e6, 1e7])
@pytest.mark.parametrize("upper", [False, True])
def test_gamma_tails_and_their_inverses(shape, upper):
    tail, inverse, reference = (
        (special.gamma_q, special.gamma_q_inverse, precise.gamma_upper)
        if upper
        else (special.gamma_p, special.gamma_p_inverse, precise.gamma_lower)
    )
    levels = LEVELS if shape < 1e7 else LEVELS[[0, 2, 3, -1]]
    z = inverse(shape, levels)
    wanted = [exact(reference, shape, value) for value in z]
    rounding = 1e-14 * shape**0.5
    assert wanted == pytest.approx(levels, rel=5e-12 + rounding, abs=0)
    assert [tail(shape, float(value)) for value in z] == pytest.approx(wanted, rel=5e-12 + rounding, abs=0)
    assert tail(shape, np.tile(z, 100))[: len(z)] == pytest.approx(wanted, rel=5e-12 + rounding, abs=0)


@pytest.mark.parametrize("m", [0.5, 1, 3.5, 30, 45, 2000])
@pytest.mark.parametrize("a", [0, 1e-3, 1, 4, 6.5, 31.6])
@pytest.mark.parametrize("upper", [False, True])
def test_marcum_tails_and_their_inverses(m, a, upper):
    tail, inverse, reference = (
        (special.marcum_q, special.marcum_q_inverse, precise.marcum_upper)
        if upper
        else (special.marcum_p, special.marcum_p_inverse, precise.marcum_lower)
    )
    levels = LEVELS if upper or m >= 1 else LEVELS[1:]
    b = inverse(m, a, levels)
    wanted = [exact(reference, m, a, value) for value in b]
    assert wanted == pytest.approx(levels, rel=3e-12, abs=0)
    assert tail(m, a, b) == pytest.approx(wanted, rel=3e-12, abs=0)
    assert [tail(m, a, float(value)) for value in b] == pytest.approx(wanted, rel=3e-12, abs=0)


def test_marcum_at_random_arguments():
    random = np.random.default_rng(0)
    m, a = np.exp(random.uniform(-1, 5, 100)), np.exp(random.uniform(-2, 3, 100))
    b = np.abs(np.sqrt(2 * m + a**2) + random.normal(0, 2, 100))
    wanted = [exact(precise.marcum_upper, *point) for point in zip(m, a, b, strict=True)]
    assert special.marcum_q(m, a, b) == pytest.approx(wanted, rel=1e-12, abs=0)


def test_marcum_of_a_huge_signal_is_a_normal_tail():
    """At order 1/2 the statistic is the size of one normal variable."""
    shifts = np.array([-30.0, -3, 0, 2**-10, 5, 30])
    assert special.marcum_q(0.5, 2.0**20, 2.0**20 + shifts) == pytest.approx(special.q(shifts), rel=1e-9, abs=0)


def test_ends_and_types():
    assert special.marcum_q(1, 2, [0, np.inf]).tolist() == [1, 0]
    assert special.marcum_p(1, 2, [0, np.inf]).tolist() == [0, 1]
    assert special.marcum_q_inverse(1, 2, [0, 1]).tolist() == [np.inf, 0]
    assert special.marcum_p_inverse(1, 2, [0, 1]).tolist() == [0, np.inf]
    assert np.isnan(special.marcum_q(1, 2, np.nan)) and np.isnan(special.marcum_q_inverse(1, 2, 1.5))
    assert special.marcum_q(1, 2, []).shape == (0,)
    for value in (special.q(1), special.gamma_q(2, 1), special.marcum_q(1, 1, 1), special.marcum_q_inverse(1, 1, 0.1)):
        assert type(value) is float


@pytest.mark.parametrize("shape", [1, 2, 9, 40])
def test_many_gamma_quantiles_of_a_whole_shape(shape):
    z = special.gamma_q_inverse(shape, np.tile([*LEVELS[1:], 0.89, 0, 1], 40))
    assert [exact(precise.gamma_upper, shape, value) for value in z[:9]] == pytest.approx(
        [*LEVELS[1:], 0.89], rel=1e-12, abs=0
    )
    assert z[9:11].tolist() == [np.inf, 0]


@pytest.mark.parametrize(
    ("m", "a", "top"), [(1, 0.2, 28), (1, 4, 17), (2.5, 9, 17), (0.5, 17, 17), (150, 3, 17), (8, 5, 28)]
)
def test_many_marcum_tails_of_one_law(m, a, top):
    b = np.linspace(0, top, 40)
    for tail, reference in ((special.marcum_q, precise.marcum_upper), (special.marcum_p, precise.marcum_lower)):
        assert tail(m, a, b)[::3] == pytest.approx(
            [exact(reference, m, a, value) for value in b[::3]], rel=1e-12, abs=0
        )
