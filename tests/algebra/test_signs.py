import random

import pytest
import sympy as sp
from sympy import exp, log, sqrt

from derive.algebra import Facts, OpenSign

a, b, c, p, q, n = sp.symbols("a b c p q n", real=True)
ORDERED = [a > b, b > 0]
CHANCES = [p > 0, p < 1, q > 0, q < 1, q > p]


@pytest.mark.parametrize(
    ("assumptions", "expr", "sign"),
    [
        (ORDERED, 1 / a - 1 / b, -1),
        (ORDERED, 1 / b**2 - 1 / a**2, 1),
        (ORDERED, log(a) - log(b), 1),
        (ORDERED, sqrt(a) - sqrt(b), 1),
        (ORDERED, exp(-a) - exp(-b), -1),
        (ORDERED + [c > 0], a**c - b**c, 1),
        (ORDERED, a - 2 * b, None),
        (ORDERED, sqrt(a**2 + b**2) - a, 1),
        (ORDERED, (a + b) ** 2 - a**2 - 2 * a * b - b**2, 0),
        (CHANCES, log(q) - log(p) + log(1 - p) - log(1 - q), 1),
        (CHANCES, log(1 - q) - log(1 - p), -1),
        (CHANCES, p + q - 1, None),
        ([p > 0, p < sp.S.Half], log((1 - p) / p), 1),
        ([a**2 > b**2, a > 0, b > 0], a - b, 1),
        ([a * b > 0], 3 * a * b, 1),
        ([a >= 0], a, None),
        ([sp.Ne(a, 0)], a**2, 1),
        ([], log(4) + log(9) - 2 * log(6), 0),
    ],
)
def test_sign(assumptions, expr, sign):
    assert Facts(assumptions).sign(expr) == sign


def test_a_positive_integer_is_at_least_one():
    assert Facts([n > 0], [n]).sign(n - sp.S.Half) == 1
    assert Facts([n > 0]).sign(n - sp.S.Half) is None


def test_an_open_sign_names_the_simplest_quantity():
    with pytest.raises(OpenSign) as caught:
        Facts([a > 0, b > 0]).settled_sign((log(a) - log(b)) / a**2)
    assert caught.value.quantity in (a - b, b - a)


def test_impossible_assumptions_are_seen():
    assert Facts([a > b, b > c, c > a]).contradictory
    assert not Facts([a > b, b > c]).contradictory


def test_no_proved_sign_is_contradicted_by_admissible_values():
    draw = random.Random(5)
    pool = [a > 0, b > 0, c > 0, a > b, b < 1, a < 3, c >= b, a + b < 2, a * b > 1, c < 0, a >= 0, c <= 1]
    atoms = [a, b, c, a * b, a**2, exp(a), exp(-c), sp.S.One, a - b, log(1 + b**2), sqrt(1 + c**2), sp.Abs(c)]
    grid = [sp.Rational(k, 4) for k in (-9, -1, 0, 1, 3, 4, 5, 11, 40)]
    proved = 0
    for _ in range(60):
        assumptions = draw.sample(pool, 4)
        points = [{symbol: draw.choice(grid) for symbol in (a, b, c)} for _ in range(60)]
        points = [point for point in points if all(condition.xreplace(point) for condition in assumptions)][:6]
        facts = Facts(assumptions)
        assert not (points and facts.contradictory)
        for _ in range(4):
            expr = sum(draw.choice([-1, 1, 2]) * atom for atom in draw.sample(atoms, 2))
            signs = facts.signs(expr)
            proved += len(signs) < 3
            assert all(sp.sign(expr.xreplace(point)) in signs for point in points), (assumptions, expr)
    assert proved > 60


def test_witnesses_meet_the_assumptions():
    assumptions = [*CHANCES, a * p > 2, n > 1]
    found = Facts(assumptions, [n]).witnesses([c], 3, seed=1)
    assert len(found) == 3
    for values in found:
        assert all(condition.xreplace(values) for condition in assumptions)
        assert values[n].is_Integer and c in values
