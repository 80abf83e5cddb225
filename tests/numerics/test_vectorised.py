"""The numba target's own special functions, against NumPy's and SciPy's."""

import runpy
from pathlib import Path

import numpy as np
import pytest
from scipy import special

numba = pytest.importorskip("numba")
vectorised = pytest.importorskip("derive.numerics.vectorised")

RANDOM = np.random.default_rng(0)
SIZES = np.concatenate(
    [10 ** RANDOM.uniform(-320, 308, 3000), RANDOM.uniform(0, 750, 3000), RANDOM.uniform(0, 3, 3000)]
)
NEAR = 10 ** RANDOM.uniform(-17, 0, 1000)
POINTS = np.concatenate([SIZES, -SIZES, 1 - NEAR, NEAR - 1, 0.5 + NEAR, [0, 0.5, 1, -1, np.inf, -np.inf, np.nan]])


@pytest.mark.parametrize(
    ("name", "reference", "error"),
    [
        ("exp", np.exp, 1e-15),
        ("expm1", np.expm1, 1e-15),
        ("log", np.log, 1e-15),
        ("log1p", np.log1p, 1e-15),
        ("ndtr", special.ndtr, 5e-13),
        ("ndtri", special.ndtri, 5e-15),
    ],
)
def test_each_holds_over_all_the_floats(name, reference, error):
    function = getattr(vectorised, name)
    with np.errstate(all="ignore"):
        found = numba.njit(lambda points: [function(point) for point in points], error_model="numpy")(POINTS)
        np.testing.assert_allclose(found, reference(POINTS), rtol=error, atol=1e-307)


def test_powers_of_any_sign():
    raised, numbers = vectorised.raised, np.array([-3, -2, -1, -0.5, 0, 0.3, 1, 2, 3, 40.5, np.inf, np.nan])
    base, exponent = (part.ravel() for part in np.meshgrid(numbers, numbers))
    with np.errstate(all="ignore"):
        found = numba.njit(lambda a, b: [raised(a[i], b[i]) for i in range(len(a))])(base, exponent)
        np.testing.assert_allclose(found, base**exponent, rtol=1e-13)


def test_the_coefficients_are_those_of_the_script():
    script = runpy.run_path(str(Path(__file__).parents[2] / "scripts" / "coefficients.py"))
    assert script["MODULE"].read_text(encoding="utf-8") == script["source"]()
