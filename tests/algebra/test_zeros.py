import pytest
import sympy as sp

from derive.algebra import vanishes

a, b = sp.symbols("a b", real=True)
NOTHING = (a + b) ** 2 - a**2 - 2 * a * b - b**2


@pytest.mark.parametrize(
    ("expr", "zero"),
    [
        (NOTHING, True),
        (sp.log(a) * NOTHING**2, True),
        ((a + sp.sqrt(2)) * (a - sp.sqrt(2)) - a**2 + 2, True),
        (sp.exp(a) * (sp.exp(a) + 1) - sp.exp(2 * a) - sp.exp(a), True),
        (1 / (a + 1) + a / (a + 1) - 1, True),
        (NOTHING + sp.Rational(1, 10**40), False),
        (1 / NOTHING, False),
        (NOTHING**a, False),
    ],
)
def test_zeros_are_found_without_factoring(expr, zero):
    assert vanishes(expr) is zero
