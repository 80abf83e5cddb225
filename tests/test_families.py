"""Each family's formulas against `scipy.stats`. A new family is tested here without more ado."""

import numpy as np
import pytest
import sympy as sp
from scipy import stats

from derive.algebra import Facts
from derive.model.families import FAMILIES


@pytest.mark.parametrize("family", FAMILIES.values(), ids=str)
def test_a_family_agrees_with_scipy(family):
    symbols = sp.symbols(family.parameters, real=True)
    whole = [symbol for symbol in symbols if symbol.name in family.whole]
    settings = Facts([quantity > 0 for quantity in family.positive(*symbols)], whole).witnesses(symbols, 3)
    assert len(settings) == 3
    for setting in settings:
        arguments = [setting[symbol] for symbol in symbols]
        name, keywords = family.scipy(*map(float, arguments))
        law = getattr(stats, name)(**keywords)
        assert [float(end) for end in family.support(*arguments)] == pytest.approx(law.support())
        points = law.ppf([0.02, 0.5, 0.97])
        # The tails of a count must also hold just past its support.
        for x in np.append(points, points[-1] + 1) if family.discrete else points:
            exact, step = sp.Rational(x), int(family.discrete)
            tails = [float(tail(exact, *arguments)) for tail in (family.upper, family.lower)]
            assert tails == pytest.approx([law.sf(x - step), law.cdf(x - step)], abs=1e-12)
        densities = [float(family.density(sp.Rational(x), *arguments)) for x in points]
        assert densities == pytest.approx(law.pmf(points) if family.discrete else law.pdf(points))
