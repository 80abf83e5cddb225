"""Student's and Fisher's tails: floats against many digits, and those against quadrature of the definitions."""

import mpmath as mp
import numpy as np
import pytest
import sympy as sp

from derive.model import t_and_f as exact
from derive.parsing import parse_expression, to_text


def drawn(function, count):
    random = np.random.default_rng(5)

    def spread(lo, hi):
        return 10 ** random.uniform(lo, hi, count)

    def signed(lo, hi):
        return spread(lo, hi) * random.choice([-1, 1], count)

    df1, df2 = spread(-0.2, 2.5), spread(-0.2, 4)
    return {
        exact.StudentQ: (df2, signed(-3, 3)),
        exact.NoncentralStudentQ: (df2, signed(-2, 1.6), signed(-2, 2.5)),
        exact.FisherQ: (df1, df2, spread(-4, 4)),
        exact.FisherP: (df1, df2, spread(-4, 4)),
        exact.NoncentralFisherQ: (df1, df2, spread(-2, 3.3), spread(-3, 4)),
        exact.NoncentralFisherP: (df1, df2, spread(-2, 3.3), spread(-3, 4)),
        exact.Kummer: (df1 + df2, df1, spread(-3, 4)),
        exact.ChiMGF: (1 + df2, signed(-3, 2)),
    }[function]


TAILS = [exact.StudentQ, exact.NoncentralStudentQ, exact.FisherQ, exact.FisherP]
TAILS += [exact.NoncentralFisherQ, exact.NoncentralFisherP]
COUNT = 25


def in_many_digits(function, columns):
    with mp.workdps(25):
        return [function.precisely(*map(mp.mpf, row)) for row in zip(*columns, strict=True)]


@pytest.mark.parametrize("tail", TAILS, ids=str)
def test_a_tail_keeps_its_digits_and_its_quantile_undoes_it(tail):
    *shape, z = columns = drawn(tail, COUNT)
    expected = np.array(in_many_digits(tail, columns), float)
    assert tail._imp_(*columns) == pytest.approx(expected, rel=1e-9, abs=1e-280)
    assert tail._imp_(*(float(column[0]) for column in columns)) == pytest.approx(expected[0], rel=1e-9, abs=1e-280)
    telling = (expected > 1e-200) & (expected < 0.999)
    found = tail.inverse._imp_(*(column[telling] for column in shape), expected[telling])
    assert found == pytest.approx(z[telling], rel=1e-7)


@pytest.mark.parametrize("function", [exact.Kummer, exact.ChiMGF], ids=str)
def test_a_logarithm_holds_past_overflow(function):
    columns = drawn(function, COUNT)
    expected = [float(mp.log(value)) for value in in_many_digits(function, columns)]
    assert function.logarithm(*columns) == pytest.approx(expected, rel=1e-11, abs=1e-11)


@pytest.mark.parametrize("df, delta, t", [(3, 2, 9), (3, -4, 2), (7, -3, -1), (7, 3, -1), (1, 6, 0.5)])
def test_the_noncentral_t_tail_is_the_mean_of_a_normal_tail(df, delta, t):
    def integrand(r):
        return r ** (df - 1) * mp.exp(-r * r / 2) * mp.ncdf(delta - t * r / mp.sqrt(df))

    with mp.workdps(35):
        expected = mp.quad(integrand, [0, 0.5, 1, 2, 4, 8, 16]) / (2 ** mp.mpf(df / 2 - 1) * mp.gamma(df / 2))
        assert abs(exact.NoncentralStudentQ.precisely(*map(mp.mpf, (df, delta, t))) / expected - 1) < 1e-26


@pytest.mark.parametrize("tail", TAILS, ids=str)
def test_the_ends_the_complement_and_the_text(tail):
    shape = sp.symbols(f"a_:{min(tail.nargs) - 1}", real=True)
    numbers = [3.0, 5.0, 2.0][: len(shape)]
    ends = np.array(tail.domain, float)
    assert list(tail._imp_(*numbers, ends)) == pytest.approx([0, 1][:: tail.slope], abs=1e-15)
    assert list(tail.inverse._imp_(*numbers, np.array([0.0, 1.0]))) == list(ends[:: tail.slope])
    value = tail(*map(sp.Rational, numbers), sp.Rational(3, 2))
    assert float(value) + float(value.complement()) == pytest.approx(1)
    assert float(tail.inverse(*value.args[:-1], value.evalf(30))) == pytest.approx(1.5)
    for formula in (tail(*shape, 2), tail.inverse(*shape, sp.Rational(1, 20))):
        assert parse_expression(to_text(formula)) == formula
