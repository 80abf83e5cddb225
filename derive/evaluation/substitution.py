"""Put exact values into formulas without the slow steps that SymPy would take: hidden ties and huge powers."""

import math
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from fractions import Fraction
from typing import Any

import mpmath as mp
import numpy as np
import sympy as sp

from derive.algebra import NoClosedForm
from derive.evaluation.digits import precisely
from derive.evaluation.floats import Unresolved, as_floats, evaluate
from derive.model.derivation import FORMULAS, RatioTest, Span
from derive.model.problem import Values, names_in, put_values
from derive.model.results import Estimate
from derive.model.special import BetaI, GammaP, GammaQ
from derive.model.symbols import by_symbol

_LARGEST = 200
"""Of an exponent, a factorial's argument or a number of terms."""
_MOST_WRITTEN_OUT = 30


def substituted(formula: sp.Basic, changes: Mapping[sp.Basic, sp.Basic]) -> sp.Basic:
    """Like `xreplace`, but a branch that is not taken is never built. Raises NoClosedForm for a huge result."""
    if formula in changes:
        return changes[formula]
    if not formula.args or isinstance(formula, sp.Indexed):
        return formula
    if isinstance(formula, sp.Piecewise):
        return _in_branches(formula, changes)
    parts = [substituted(part, changes) for part in formula.args]
    numeric = all(part.is_number for part in parts)
    if numeric and isinstance(formula, sp.Rel):
        return sp.S(precisely(formula.func(*parts, evaluate=False), {}) is True)
    if numeric and isinstance(formula, sp.ceiling | sp.floor) and parts[0].is_finite:
        return sp.Integer(int(precisely(formula.func(*parts, evaluate=False), {})))
    if numeric and isinstance(formula, sp.Min | sp.Max):
        return (min if isinstance(formula, sp.Min) else max)(parts, key=lambda part: precisely(part, {}))
    if tuple(parts) == formula.args:
        return formula
    if _is_huge(formula, parts):
        raise NoClosedForm("an exact value with too many digits")
    return formula.func(*parts)


def _in_branches(formula: sp.Piecewise, changes: Mapping[sp.Basic, sp.Basic]) -> sp.Basic:
    rows = []
    for value, condition in formula.args:
        if (holds := substituted(condition, changes)) != sp.false:
            rows.append((substituted(value, changes), holds))
        if holds == sp.true:
            break
    return rows[0][0] if rows and rows[0][1] == sp.true else sp.Piecewise(*rows, evaluate=False)


def _is_huge(formula: sp.Basic, parts: list[sp.Basic]) -> bool:
    if formula.is_Pow:
        sizes = [parts[1].as_coeff_Add()[0]] if parts[0].atoms(sp.Number) else []
    elif isinstance(formula, sp.exp):
        sizes = [term.as_coeff_Mul()[0] for term in sp.Add.make_args(sp.expand_mul(parts[0])) if term.has(sp.log)]
    elif isinstance(formula, sp.gamma | sp.factorial | sp.binomial):
        sizes = parts[:1]
    elif isinstance(formula, BetaI):
        sizes = parts[:2] if 1 in parts[:2] else []
    else:
        sizes = [parts[1][2]] if isinstance(formula, sp.Sum) else []
    return any(size.is_Rational and max(abs(size.p), size.q) > _LARGEST for size in sizes)


def at_values(formula: sp.Basic, values: Values) -> sp.Basic:
    found = substituted(formula, by_symbol(values))
    return put_values(found, values) if any(isinstance(value, tuple) for value in values.values()) else found


def valued(case: RatioTest, values: Values) -> RatioTest:
    """The case with the values put into its formulas. One that would be unwieldy is left out."""

    def put(formula: sp.Expr | None) -> sp.Expr | None:
        try:
            return None if formula is None else at_values(formula, values)
        except NoClosedForm:
            return None

    def ends(span: Span) -> Span:
        lo, hi = map(put, span)
        return Span(-sp.oo if lo is None else lo, sp.oo if hi is None else hi)

    formulas: dict[str, Any] = {
        name: put(getattr(case, name)) for name in (*FORMULAS, "llr_of_statistic") if name != "llr"
    }
    return replace(case, when=(), span=ends(case.span), levels=ends(case.levels), **formulas)


def written_out(number: sp.Expr) -> sp.Expr:
    """A Poisson tail of a few terms as those terms, and any other short sum likewise."""

    def terms(part: sp.Expr) -> sp.Expr:
        count, z = part.args
        if not (count.is_Integer and 0 < count <= _MOST_WRITTEN_OUT and z.is_Rational):
            return part
        below = sp.exp(-z) * sum(z**k / sp.factorial(k) for k in range(count))
        return below if isinstance(part, GammaQ) else 1 - below

    def is_short(part: sp.Basic) -> bool:
        return isinstance(part, sp.Sum) and (part.limits[0][2] - part.limits[0][1] <= _MOST_WRITTEN_OUT) == sp.true

    def added(total: sp.Sum) -> sp.Expr:
        index, first, last = total.limits[0]
        return sp.Add(*(substituted(total.function, {index: sp.Integer(k)}) for k in range(first, last + 1)))

    number = number.replace(is_short, added)
    return number.replace(lambda part: isinstance(part, GammaP | GammaQ), terms)


def agrees(found: Estimate, formula: sp.Expr, values: Values) -> bool:
    """Whether a formula gives the number that was computed and checked. Many digits are used only if floats say no."""

    def near(value: Any) -> bool:
        slack = 1e-8 * abs(value) + 10 * found.error + (1e-13 if value == 0 else 1e-300)
        return bool(abs(value - found.value) <= slack if mp.isfinite(value) else value == found.value)

    with suppress(Unresolved), np.errstate(all="ignore"):
        return near(np.asarray(evaluate(formula, as_floats(values))).real.item()) or near(precisely(formula, values))
    return False


def confirmed(found: Estimate, exact: sp.Expr | None) -> Estimate:
    """The number with its exact form, if the two agree. A hidden fraction such as ln 8 / ln 2 is shown as one."""
    if exact is None or not exact.is_number or not agrees(found, exact, {}):
        return found
    near = Fraction(found.value).limit_denominator(1000) if math.isfinite(found.value) else 0
    if near not in (0, 1) and not exact.is_Rational and math.isclose(near, found.value, rel_tol=1e-12):
        exact = sp.Rational(near) if precisely(sp.Eq(exact, sp.Rational(near), evaluate=False), {}) is True else exact
    return Estimate(found.value, 0.0, exact)


def is_left_out(formula: sp.Basic, values: Values) -> bool:
    """Whether a formula makes no claim at these values, since none of its cases holds."""
    return isinstance(formula, sp.Piecewise) and all(
        names_in(when) <= values.keys() and precisely(when, values) is False for _, when in formula.args
    )
