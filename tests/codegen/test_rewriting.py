"""Textbook formulas keep their digits in floating point, for scalars and for arrays."""

import mpmath as mp
import numpy as np
import pytest
import sympy as sp
from sympy import Abs, acosh, asinh, atan, besseli, binomial, cos, cosh, exp, factorial, gamma, log, pi, sinh, sqrt, tan

from derive.codegen import Argument, ModuleWriter, load_module
from derive.errors import Unsupported
from derive.model.aggregates import FiniteSum
from derive.model.special import FUNCTIONS, BetaI, GammaP, GammaQ, MarcumQ, Q, Qinv

pytestmark = pytest.mark.filterwarnings("error")

z, a, n, k = sp.symbols("z a n k", real=True)
HALF = sp.S.Half
TINY, HUGE = [1e-200, 1e-30, 1e-9, 1e-3, 0.4], [0.7, 30.0, 800.0, 1e5]

FORMULAS = [
    (1 - exp(-a * z), TINY),
    (exp(a * z) - 1, TINY),
    (1 - (1 - z) ** a, TINY),
    (1 - (1 - z) ** n, TINY + [1.5]),
    (z ** (a / 5), TINY + HUGE),
    (z ** (5 / a), [1e-30, *HUGE]),
    (z ** (1 / a), TINY + HUGE),
    (1 - (1 - z) ** 3, TINY + [1.5]),
    ((1 - z) ** (10**9), [1e-12, 1e-8]),
    (sqrt(9 + 16 * z) / 2 - 3 * HALF, TINY),
    (sqrt(16 * exp(2 * z) / 9 + 1) - 4 * exp(z) / 3, [-40.0, 0.0, 20.0, 41.0, 200.0]),
    (sqrt(64 * exp(2 * z) + 9) / 2 - 4 * exp(z) + 5 * HALF, [0.0, 37.0, 400.0]),
    (1 - (sqrt(pi**2 - 9 * z) + pi) / (2 * pi), TINY),
    (sqrt(z**2 + a) - z, [-1e12, -1.0, 0.0, 3.0, 1e12]),
    (z - a * sqrt(z**2 / a**2 + 1), [-1e12, 0.0, 1e12]),
    (16 - exp(z) - sqrt(exp(2 * z) - 96 * exp(z) + 256), [-200.0, -39.0, 0.0, 1.0]),
    (log(sqrt(z**2 + 4) / 2 - z / 2), [-1e200, -1e-30, 1e-30, 2.0, 1e9, 1e200]),
    (log(sqrt(z**2 * exp(600 * a) + 4) / 2 - z * exp(300 * a) / 2), [-0.5, 0.0, 1e-300, 0.5]),
    (1 - 1 / (1 + exp(z)), [-300.0, -30.0, 0.0, 800.0]),
    (exp(z) / (1 + exp(z)), [-300.0, 0.0, 800.0]),
    (1 - (1 + z) * exp(-z), [1e-50, 1e-5, 0.3, 0.7, 9.0]),
    (1 - (1 + a * z + (a * z) ** 2 / 2) * exp(-a * z), [1e-30, 1e-3, 0.25, 0.35, 9.0]),
    (1 - (a * exp(-z) - exp(-a * z)) / (a - 1), [1e-50, 1e-5, 0.19, 0.21, 9.0]),
    (exp(z - 1) - exp(-z - 1), TINY),
    (1 - cos(z), [1e-100, 1e-3, 2.0]),
    (1 - sp.tanh(z), [0.1, 200.0]),
    (HALF - atan(z) / pi, [-1e9, 0.0, 1e9, 1e200]),
    (HALF + atan(z) / pi, [-1e200, -1e9, 3.0]),
    (atan(2 * z) - atan(z), [-1e200, -1e9, 1e-9, 1e9, 1e200]),
    (tan(pi * (HALF - z)), TINY),
    (1 - Q(z), [-35.0, -8.0, 0.0, 8.0]),
    (1 - 2 * Q(z), TINY),
    (1 - Q(z - a) - Q(z + a), TINY + [0.002, 0.004, 9.0]),
    (Q(z) - Q(z + a), [-35.0, -9.0, -1.0, 9.0, 30.0]),
    (1 - Q(z) / 3 - 2 * Q(z + 1) / 3, [-30.0, 0.5]),
    (Q(Qinv(z) - a), TINY),
    (1 - GammaQ(a, z), [1e-30, 0.5]),
    (GammaP(HALF, z), [1e-30, 0.5]),
    (GammaQ(a, z) - GammaQ(a, 2 * z), [1e-30, 1.0, 200.0]),
    (1 - BetaI(a, 3, z), [0.2, 1 - 2.0**-40]),
    (BetaI(a, 10**6, 1 - z) + BetaI(10**6, a, 1 - z), [1e-5]),
    (1 - MarcumQ(1, 30, z), [1.0, 29.0]),
    (log(1 + z), TINY),
    (log(cosh(a * z)), [-1e5, 1e-100, 1e-3, *HUGE]),
    (log(sinh(z) / z), HUGE),
    (log(besseli(0, z)), [1e-100, 0.011, 0.029, 0.031, *HUGE, 1e12]),
    (log(besseli(a, z)), [1e-200, *HUGE, 1e12]),
    (log(besseli(500, z)), [1e-3, 0.8, 30.0, 100.0, 1e4]),
    (exp(-z) * besseli(1, z), [0.7, 30.0, 800.0, 1e4]),
    (log(exp(z) + exp(a * z)), [-1e4, *HUGE]),
    (log(exp(z) / 4 - HALF**2), [1e-9, *HUGE]),
    (log(1 - exp(-z)), [1e-30, 0.5, 200.0]),
    (log(exp(3 * z) - a * exp(z) + 4), HUGE),
    (log(Q(z)), [-9.0, 0.5, 500.0]),
    (exp(z**2 / 2) * Q(z), [1.0, 50.0]),
    (acosh(exp(z)), TINY + HUGE),
    (asinh(a * exp(z)), [-200.0, *HUGE]),
    (gamma(z + HALF) / gamma(z), [0.3, 29.0, 31.0, 400.0, 1e9]),
    (sp.loggamma(z + a) - sp.loggamma(z), [0.3, 1e9]),
    (z**400 * exp(-z) / factorial(400), [300.0, 400.0]),
    (z**n * exp(-z) / factorial(n), [-2.0, 0.0, 3.0, 600.0]),
    (binomial(1200, z) * HALF**1200, [500.0, 600.0]),
    (z - z * log(z), [1e-200, 0.5, 1.0]),
    ((a + z) ** 2 / z - Abs(z - a), [-3.0, 0.5]),
    (sp.Piecewise((sqrt(-z), z < 0), (log(1 + z), z <= 2), (1 / z, True)), [-4.0, 0.0, 2.0, 3.0]),
    (sp.Max(0, sp.Min(z, a), z - 9), [-1.0, 1.0, 5.0, 20.0]),
    (sp.LambertW(z) + sp.LambertW(-z, -1), [1e-9, 0.3]),
    (FiniteSum(z**k / factorial(k), (k, 0, n)) * exp(-z), [0.0, 2.0, 600.0]),
    (FiniteSum(1 / (k + a) ** 2, (k, 1, sp.floor(z))), [0.5, 3.0, 700.5]),
]


def written(formula):
    writer = ModuleWriter("A formula", [], [a, n], [a > 0, n > 0], {n})
    writer.formula("f", formula, Argument(z, "z"), summary="Its value.")
    return load_module(writer.source(), "formula").f


@pytest.mark.parametrize(("formula", "points"), FORMULAS, ids=lambda part: str(part)[:40].replace(" ", ""))
def test_digits_are_kept(formula, points):
    names = {name: function.precisely for name, function in FUNCTIONS.items()} | {"floor": lambda u: int(mp.floor(u))}
    with mp.workdps(720):
        exact = sp.lambdify([z, a, n], formula, [names, "mpmath"], use_imps=False)
        wanted = [float(mp.re(exact(mp.mpf(point), mp.mpf(2.5), 7))) for point in points]
    function = written(formula)
    assert [function(point, a=2.5, n=7) for point in points] == pytest.approx(wanted, rel=5e-12, abs=0)
    assert function(points, a=2.5, n=7) == pytest.approx(wanted, rel=5e-12, abs=0)
    assert function(points, a=[[2.5], [2.5]], n=[[7], [7]])[1] == pytest.approx(wanted, rel=5e-12, abs=0)


def test_zero_times_its_logarithm_is_zero():
    assert written(z - z * log(z))(0.0, a=1, n=1) == 0


def test_random_expressions_mean_what_sympy_means():
    random = np.random.default_rng(0)
    unary = [exp, atan, cosh, Abs, Q, lambda u: -u, lambda u: 1 - u, lambda u: u**2, lambda u: log(1 + u**2)]
    binary = [sp.Add, sp.Mul, sp.Max, lambda u, v: u - v, lambda u, v: u / (1 + v**2), lambda u, v: (1 + u**2) ** v]

    def grown(depth):
        if depth == 0:
            return [z, z, a, n / 9, -z / 3, a - z][random.integers(6)]
        if random.random() < 0.4:
            return unary[random.integers(len(unary))](grown(depth - 1))
        return binary[random.integers(len(binary))](grown(depth - 1), grown(depth - 1))

    formulas = [grown(3) for _ in range(60)]
    writer = ModuleWriter("Formulas", [], [a, n], [a > 0], {n})
    for place, formula in enumerate(formulas):
        writer.formula(f"f{place}", formula, Argument(z, "z"), summary="Its value.")
    module = load_module(writer.source(), "formulas")
    for place, formula in enumerate(formulas):
        exact, function = sp.lambdify([z, a, n], formula, "math"), getattr(module, f"f{place}")
        wanted = pytest.approx([exact(point, 0.6, 2) for point in (-0.7, 0.3)], rel=1e-10, abs=1e-13)
        assert [function(point, a=0.6, n=2) for point in (-0.7, 0.3)] == wanted, formula
        assert function([-0.7, 0.3], a=0.6, n=2) == wanted, formula


def test_an_unknown_function_is_refused():
    with pytest.raises(Unsupported, match="airyai"):
        written(sp.airyai(z))
