"""Regions in the data's units, and the functions of a module that design with a test."""

import math

import numpy as np
import pytest
from scipy import stats

import derive


def region(numbers, criterion):
    return [value for name, value in numbers.items() if name.startswith(f"{criterion}.region.")]


@pytest.mark.parametrize("seed", range(4))
def test_log_normal_regions_are_the_roots_of_a_quadratic(seed):
    solution = derive.solve(derive.Problem(h0="LogNormal(a, sigma=s)", h1="LogNormal(b, sigma=u)", assume=["u > s"]))
    a, b, s, u = np.random.default_rng(seed).uniform([-30, -1, 0.2, 1.2], [30, 1, 1, 2]).round(2)
    roots = np.sort(np.roots([1 / s**2 - 1 / u**2, 2 * b / u**2, -(b**2) / u**2 + 2 * math.log(s / u)]))
    found = region(solution.numbers(a=a, b=round(a + b, 2), s=s, u=u), "ml")
    assert found == pytest.approx([0, *np.exp(a + roots), math.inf], rel=1e-9, abs=0)


@pytest.mark.parametrize(
    ("h0", "h1", "ends"),
    [
        ("U(0, 8)", "Exponential(rate=1/2)", [0, 2 * math.log(4), 8, math.inf]),
        ("U(0, 1)", "U(2, 3)", [2, 3]),
        ("U(2, 3)", "Mixture([1/2, 1/2], [U(0, 1), U(4, 5)])", [0, 1, 4, 5]),
        ("Cauchy(-1, 1)", "Cauchy(1, 1)", [0, math.inf]),
        ("N(1e6, 1e-6)", "N(1e6 - 0.002, 1e-6)", [-math.inf, 1e6 - 0.001]),
        ("Exponential(mean=1e-18)", "Exponential(mean=2e-18)", [2e-18 * math.log(2), math.inf]),
    ],
)
def test_a_region_keeps_to_the_supports_at_any_scale(h0, h1, ends):
    assert region(derive.solve(derive.Problem(h0=h0, h1=h1)).numbers(), "ml") == pytest.approx(ends, rel=1e-11, abs=0)


def test_the_module_gives_a_narrow_region_for_a_level():
    module = derive.solve(derive.Problem(h0="N(m, 4)", h1="N(m, 1)")).functions()
    half = 2 * stats.norm.ppf(0.5 + 1e-4 / 2)
    assert np.ravel(module.region_for(1e-4, m=7)) == pytest.approx([7 - half, 7 + half], rel=1e-9)


def test_the_module_finds_what_a_power_needs_for_whole_arrays():
    laws = {"h0": "N(0, s^2)", "h1": "N(A, s^2)", "assume": ["A > 0"], "samples": "n", "false_alarm": 0.1, "power": 0.9}
    powers, levels = np.array([[0.5], [0.99]]), np.array([1e-9, 1e-3, 0.1])
    shift = stats.norm.isf(levels) - stats.norm.isf(powers)
    counts = derive.solve(derive.Problem(**laws)).functions().needed(powers, levels, A=np.array([0.5, 0.1, 1]), s=1)
    assert np.array_equal(counts, np.ceil((shift / [0.5, 0.1, 1]) ** 2))
    noise = derive.solve(derive.Problem(**laws, find="s")).functions()
    assert noise.needed(powers, levels, A=1e-9, n=4) == pytest.approx(2e-9 / shift, rel=1e-9, abs=0)
    assert math.isnan(noise.needed(0.05, 0.1, A=1, n=1))
