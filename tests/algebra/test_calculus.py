import mpmath
import pytest
import sympy as sp
from sympy import Abs, Rational, cos, cosh, exp, log, oo, pi, sin, sqrt

from derive.algebra import Facts, integral, invert, limit_at, series_sum
from derive.model.special import GammaQ, Q

x, y, a, b = sp.symbols("x y a b", real=True)
FACTS = Facts([a > b, b > 0, b < 1])
VALUES = {a: Rational(7, 4), b: Rational(2, 5)}


@pytest.mark.parametrize(
    ("expr", "lo", "hi"),
    [
        (a * x ** (a - 1), 0, 1),
        ((2 - Abs(x)) / 4, -2, 2),
        (x**2 * exp(-a * x), 0, oo),
        (x ** (a - 1) * exp(-b * x), 1, oo),
        (x * exp(-(x**2) / a), 0, oo),
        (x**2 * exp(-((x - b) ** 2) / a), -oo, 1),
        (x ** (a - 1) * exp(-(x**a)), 0, 2),
        (1 / (1 + x) ** (a + 1), 0, oo),
        (1 / (a**2 + x**2), -oo, oo),
        (x / (1 + x) ** 3, 0, oo),
        (-log(x), 0, 1),
        (x * log(x), 0, a),
        (x * sin(x), 0, pi),
        (x**2 * cos(x), 0, 1),
        (cos(x) ** 2, 0, 1),
        (exp(-Abs(x - b)), -oo, oo),
        (exp(-x) / (1 + exp(-x)) ** 2, -oo, 1),
        (x**a * (1 - x) ** b, 0, Rational(1, 2)),
        (x * (1 - x) ** a, 0, 1),
        (1 / sqrt(1 - x**2), 0, Rational(1, 2)),
        (exp(-(log(x) ** 2)) / x, 1, oo),
        (sp.Min(x, 2 - x), 0, 2),
        (sp.Piecewise((x, x < b), (x**2, True)), 0, 1),
        (Q(x), 0, oo),
    ],
)
def test_integral_agrees_with_quadrature(expr, lo, hi):
    lo, hi = sp.sympify(lo), sp.sympify(hi)
    found = integral(expr, x, lo, hi, FACTS)
    ends = [float(end.subs(VALUES)) for end in (lo, hi)]
    points = [ends[0], *(point for point in (0, 0.4, 1) if ends[0] < point < ends[1]), ends[1]]
    function = sp.lambdify(x, expr.subs(VALUES).replace(Q, lambda z: sp.erfc(z / sqrt(2)) / 2), "mpmath")
    assert float(found.subs(VALUES)) == pytest.approx(float(mpmath.quad(function, points)), rel=1e-9)


def test_integral_across_a_pole_is_not_given():
    assert integral(1 / x**2, x, sp.S(-1), sp.S(1), FACTS) in (None, oo)
    assert integral(1 / x, x, sp.S(1), oo, FACTS) is oo


@pytest.mark.parametrize(
    ("expr", "lo", "hi"),
    [
        (b**x, 1, oo),
        (x * b ** (x - 1), 1, oo),
        (a * x**2, -4, 4),
        (a**x / sp.factorial(x), 0, oo),
        (b ** Abs(x), -3, oo),
    ],
)
def test_sum_agrees_with_adding_the_terms(expr, lo, hi):
    found = series_sum(expr, x, sp.S(lo), sp.S(hi), FACTS)
    expected = sum(float(expr.subs(VALUES).subs(x, point)) for point in range(lo, min(hi, 60) + 1))
    assert float(found.subs(VALUES)) == pytest.approx(expected, rel=1e-12)


@pytest.mark.parametrize(
    ("expr", "lo", "hi", "point"),
    [
        ((b - a) * x + log(a), -oo, oo, 2),
        (log(cosh(a * x)), -oo, 0, -1),
        (log(x) - log(1 + x), 0, oo, 3),
        (x**2 - 2 * x, -oo, 1, -2),
        (log(1 + (x + 1) ** 2) - log(1 + (x - 1) ** 2), -sqrt(2), sqrt(2), 1),
        (log(1 + (x + 1) ** 2) - log(1 + (x - 1) ** 2), sqrt(2), oo, 5),
        ((1 + x**2) / (4 + x**2), -oo, 0, -3),
        (2 * exp(-x) - exp(-2 * x), 0, oo, 1),
        (GammaQ(a, b * x**2), 0, oo, 2),
        (b**x, 0, oo, 2),
        (x**3, -oo, oo, -2),
    ],
)
def test_inverse_returns_to_the_point(expr, lo, hi, point):
    slope = int(sp.sign(expr.diff(x).subs(VALUES).subs(x, point).evalf()))
    inverse = invert(expr, x, y, FACTS.within(x, sp.S(lo), sp.S(hi)), slope)
    assert float(inverse.subs(VALUES).subs(y, expr.subs(VALUES).subs(x, point).evalf(30))) == pytest.approx(point)


@pytest.mark.parametrize(
    ("expr", "point", "limit"),
    [
        (x * exp(-a * x), oo, 0),
        (x**a * log(x), 0, 0),
        (log(a * x + 1) - log(x + 2), oo, log(a)),
        (b * x**2 - a * x, oo, oo),
        (log(x) - x, oo, -oo),
        (log(1 + exp(x)) - x, oo, 0),
        (3 * exp(x) / (sqrt(9 * exp(2 * x) + 4) + 2), oo, 1),
        ((sqrt(a * exp(x) + 1) + 1) ** 2 * exp(-2 * x), oo, 0),
        (exp(x) - sqrt(4 * exp(2 * x) + b), oo, -oo),
    ],
)
def test_limit(expr, point, limit):
    assert limit_at(expr, x, sp.S(point), FACTS.within(x, sp.S.Zero, oo)) == limit
