"""One family fitted to one column of numbers."""

from collections.abc import Mapping
from functools import cache

import numpy as np
import sympy as sp
from scipy import stats

from derive.algebra import Facts, line_in
from derive.errors import InputError
from derive.estimation.likelihood import Likelihood, Sample, maximise
from derive.estimation.search import LARGEST_WHOLE, Floats, NoMaximum, maximise_numerically, maximise_over_integers
from derive.estimation.triangle import fit_triangle
from derive.model.distributions import Named
from derive.model.families import TRIANGULAR, Family
from derive.model.symbols import X, parameter

Arguments = Mapping[str, float]

_LETTERS = {
    "mean": "mu",
    "loc": "mu",
    "variance": "v",
    "rate": "lambda",
    "noncentrality": "lambda",
    "shape": "alpha",
    "scale": "s",
    "df": "nu",
    "df1": "nu_1",
    "df2": "nu_2",
    "population": "M",
    "successes": "D",
    "draws": "m",
    "lo": "a",
    "mode": "c",
    "hi": "b",
}


def generic(family: Family) -> tuple[Named, Facts]:
    """The family with a letter for each parameter, and what holds of the letters."""
    letters = tuple(parameter(_LETTERS.get(name, name)) for name in family.parameters)
    return Named(family, letters), Facts(quantity > 0 for quantity in family.positive(*letters))


@cache
def estimators(family: Family, known: frozenset[str]) -> Likelihood:
    """The derivation for the parameters that are neither known nor whole numbers."""
    law, facts = generic(family)
    pairs = zip(family.parameters, law.arguments, strict=True)
    unknowns = [letter for name, letter in pairs if name not in known and name not in family.whole]
    return maximise(law, unknowns, facts, Sample(parameter("k"), parameter("n")))


def log_density(family: Family, x: Floats, arguments: Arguments) -> Floats:
    name, keywords = family.scipy(*(np.float64(arguments[name]) for name in family.parameters))
    law = getattr(stats, name)
    with np.errstate(all="ignore"):
        return (law.logpmf if family.discrete else law.logpdf)(x, **keywords)


def estimate(family: Family, x: Floats, known: Arguments) -> dict[str, float]:
    """The maximum-likelihood arguments. An InputError says, as a clause, why there are none."""
    _require_support(family, x, known)
    try:
        found = _estimate(family, x, known)
    except NoMaximum as failure:
        at_zero = [0 if name == failure.name else 1 for name in family.parameters]
        if not (failure.shrinks and min(family.positive(*at_zero)) > 0):
            raise
        found = _estimate(family, x, {**known, failure.name: 0.0})
    if not _admissible(family, found):
        shown = ", ".join(f"{name} = {value:.6g}" for name, value in found.items())
        cause = f" (every value is {x[0]:g})" if x.min() == x.max() else ""
        raise InputError(f"the estimate would be {shown}, which the {family.name} family does not allow{cause}")
    return found


def _admissible(family: Family, arguments: Arguments) -> bool:
    values = [arguments[name] for name in family.parameters]
    return bool(np.isfinite(values).all()) and min(family.positive(*values)) > 0


def _require_support(family: Family, x: Floats, known: Arguments) -> None:
    law, facts = generic(family)
    given = {
        letter: known[name] for name, letter in zip(family.parameters, law.arguments, strict=True) if name in known
    }
    partly = (sp.sympify(given.get(letter, letter)) for letter in law.arguments)
    if any(quantity.is_nonpositive for quantity in family.positive(*map(sp.nsimplify, partly))):
        raise InputError(f"the {family.name} family does not allow the known values")
    outside = x != np.round(x) if family.discrete else np.zeros(len(x), dtype=bool)
    for end, side in zip(family.support(*law.arguments), (-1, 1), strict=True):
        if (edge := end.subs(given)).is_number:
            # The likelihood is 0 or unbounded at an end where the density depends on x through a power or a logarithm.
            vanishes = edge.is_finite and _degenerate_at(law, facts, end)
            outside |= (side * x > side * float(edge)) | (vanishes and x == float(edge))
        elif side < 0 and facts.sign(end) == 1:
            outside |= x <= 0
    if outside.any():
        raise InputError(f"the value {x[outside.argmax()]:.15g} is one that the {family.name} family cannot take")
    if x.min() == x.max() and estimators(family, frozenset(known)).unsolved:
        raise InputError(f"every value is {x[0]:g}")


def _degenerate_at(law: Named, facts: Facts, end: sp.Expr) -> bool:
    density = law.family.density(end, *law.arguments)
    return not law.discrete and (density.has(sp.nan, sp.zoo) or facts.sign(density) != 1)


def _estimate(family: Family, x: Floats, known: Arguments) -> dict[str, float]:
    law, facts = generic(family)
    letters = dict(zip(family.parameters, law.arguments, strict=True))
    if whole := next((name for name in family.whole if name not in known), None):
        return _estimate(family, x, {**known, whole: _whole_number(family, x, known, whole)})
    if family is TRIANGULAR:
        return fit_triangle(x, known)
    derived = estimators(family, frozenset(known))
    closed = derived.evaluate(x, {letters[name]: value for name, value in known.items()})
    found = {name: closed[letter] for name, letter in letters.items() if letter in closed}
    if positive := {name: facts.sign(letter) == 1 for name, letter in letters.items() if name not in found}:
        found |= maximise_numerically(lambda rows, rest: log_density(family, rows, found | dict(rest)), x, positive)
    return {name: found[name] for name in family.parameters}


def _whole_number(family: Family, x: Floats, known: Arguments, name: str) -> int:
    """The whole-number parameter with the greatest likelihood once the others are fitted."""
    law, _ = generic(family)
    letter, ends = law.arguments[family.parameters.index(name)], family.support(*law.arguments)
    if letter in ends and not family.density(X, *law.arguments).has(X):
        return int(x.min() if letter == ends[0] else x.max())  # A flat law is likeliest on the shortest range.
    if others := [other for other in family.whole if other != name and other not in known]:
        options = " ".join(f"--known {other}=VALUE" for other in others)
        raise InputError(f"only one whole number of the {family.name} family can be fitted. Fix the rest: {options}")
    points, counts = np.unique(x, return_counts=True)

    @cache
    def profile(value: int) -> float:
        return float(counts @ log_density(family, points, _estimate(family, x, {**known, name: value})))

    return maximise_over_integers(profile, name, *_whole_range(law, letter, x, known))


def _whole_range(law: Named, letter: sp.Symbol, x: Floats, known: Arguments) -> tuple[int, int]:
    """The least and the greatest value of a whole parameter at which the family can give the data."""
    pairs = zip(law.family.parameters, law.arguments, strict=True)
    given = {other: sp.Rational(known[name]) for name, other in pairs if name in known}
    lo, hi = law.family.support(*law.arguments)
    margins = [quantity - 1 for quantity in law.family.positive(*law.arguments)]
    margins += [int(x.min()) - end for end in (lo.args if isinstance(lo, sp.Max) else [lo])]
    margins += [end - int(x.max()) for end in (hi.args if isinstance(hi, sp.Min) else [hi])]
    lines = [line_in(margin.xreplace(given), letter) for margin in margins if margin.has(letter)]
    bounds = [(slope > 0, int(-rest / slope)) for slope, rest in filter(None, lines)]
    least = max((bound for below, bound in bounds if below), default=1)
    greatest = min((bound for below, bound in bounds if not below), default=LARGEST_WHOLE)
    if least > greatest:
        raise InputError(f"no member of the {law.family.name} family with the known values can give all the data")
    return least, greatest
