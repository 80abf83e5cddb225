"""The limit of an expression at an end of the interval that the facts confine its variable to."""

import sympy as sp

from derive.algebra.arithmetic import power_runs_on
from derive.algebra.facts import Facts
from derive.algebra.failure import NoClosedForm
from derive.algebra.forms import HIGHEST_DEGREE, coefficients, compact, line_in, vanishes
from derive.algebra.kernels import as_fraction, joined_logs, kernel_forms
from derive.model.special import Probability

INFINITIES = (sp.oo, -sp.oo)


def limit_at(expr: sp.Expr, variable: sp.Symbol, point: sp.Expr, facts: Facts) -> sp.Expr:
    """The limit, which may be infinite. Raises NoClosedForm for an indeterminate form that no rule resolves."""
    if not expr.has(variable):
        return expr
    if expr == variable:
        return point
    if point in INFINITIES and expr.is_Add and (found := coefficients(expr, variable)) and len(found) > 2:
        return facts.settled_sign(found[-1]) * point ** (len(found) - 1)
    values = [limit_at(part, variable, point, facts) for part in expr.args]
    if expr.is_Add:
        value = _sum(expr, values, variable)
    elif expr.is_Mul:
        value = _product(expr, values, variable, facts)
    elif expr.is_Pow:
        value = _power(expr, values[0], values[1], facts)
    elif isinstance(expr, sp.log) and vanishes(values[0]):
        value = -sp.oo
    elif isinstance(expr, sp.besseli) and values[1] is sp.oo:
        value = sp.oo
    else:
        value = expr.func(*values)
    if value not in INFINITIES and value.has(sp.nan, sp.zoo, sp.AccumBounds, *INFINITIES):
        return _indeterminate(expr, variable, point, facts)
    return value


def _growth(expr: sp.Expr, variable: sp.Symbol) -> int | None:
    """How fast a part that tends to 0 or infinity does so: 0 like a logarithm, 1 a power, 2 an exponential."""
    expr = expr.as_independent(variable, as_Add=False)[1]
    base, power = expr.as_base_exp()
    if power.has(variable):
        return 2 if not base.has(variable) and _growth(power, variable) == 1 else None
    if isinstance(base, sp.log | Probability) and _growth(base.args[-1], variable) == 1:
        return (
            0 if isinstance(base, sp.log) else 2 if base.light and base.domain[1] is sp.oo and base.slope < 0 else None
        )
    parts = [part for part in expr.atoms(sp.Function, sp.Pow) if part.has(variable)]
    return 1 if all(part.is_Pow and not part.exp.has(variable) for part in parts) else None


def _fastest(parts: list[tuple[sp.Expr, sp.Expr]], variable: sp.Symbol) -> set[sp.Expr]:
    """The limits of the parts that move fastest, or of all where that is not known."""
    rates = [_growth(part, variable) for part, _ in parts]
    fastest = None if None in rates else max(rate or 0 for rate in rates)
    return {value for (_, value), rate in zip(parts, rates, strict=True) if fastest in (None, rate)}


def _sum(expr: sp.Expr, values: list[sp.Expr], variable: sp.Symbol) -> sp.Expr:
    infinite = [pair for pair in zip(expr.args, values, strict=True) if pair[1] in INFINITIES]
    return sp.Add(*_fastest(infinite, variable)) if infinite else compact(sp.Add(*values))


def _product(expr: sp.Expr, values: list[sp.Expr], variable: sp.Symbol, facts: Facts) -> sp.Expr:
    if not any(value in INFINITIES for value in values):
        return sp.Mul(*values)
    extreme = [pair for pair in zip(expr.args, values, strict=True) if pair[1] in (*INFINITIES, 0)]
    winners = _fastest(extreme, variable)
    if 0 in winners:
        return sp.S.Zero if len(winners) == 1 else sp.nan
    signs = (facts.settled_sign(part if value == 0 else value) for part, value in zip(expr.args, values, strict=True))
    return sp.Mul(*signs) * sp.oo


def _power(expr: sp.Expr, base: sp.Expr, power: sp.Expr, facts: Facts) -> sp.Expr:
    if power in INFINITIES:
        side = sp.nan if base in INFINITIES else facts.settled_sign(base - 1) * power
        return sp.exp(side)
    if base not in (*INFINITIES, 0):
        if power_runs_on(base, power):
            raise NoClosedForm("a number too long to write")
        return base**power
    rise = facts.settled_sign(power)
    if rise == 0:
        return sp.nan
    if (base == 0) == (rise > 0):
        return sp.S.Zero
    return sp.oo * (facts.settled_sign(base if base != 0 else expr.base) if power.is_odd else 1)


def _indeterminate(expr: sp.Expr, variable: sp.Symbol, point: sp.Expr, facts: Facts) -> sp.Expr:
    if expr.is_Add and (joined := joined_logs(expr, variable)) is not None:
        return limit_at(joined, variable, point, facts)
    for outer, kernel in kernel_forms(expr, variable) if expr.is_Add or expr.is_Mul else ():
        fraction = as_fraction(outer, HIGHEST_DEGREE)
        end = limit_at(kernel, variable, point, facts) if fraction else None
        if fraction and end in (*INFINITIES, 0):
            orders = [[power for power, c in enumerate(side) if c != 0][0 if end == 0 else -1] for side in fraction]
            lead = compact(fraction[0][orders[0]] / fraction[1][orders[1]])
            facts.settled_sign(lead)
            if (leading := lead * kernel ** (orders[0] - orders[1])) != expr:
                return limit_at(leading, variable, point, facts)
    if point not in INFINITIES:
        raise NoClosedForm("the limit", expr)
    weight, rate = _leading(expr, variable, sp.sign(point), facts)
    if rate > 0:
        if not (sign := facts.settled_sign(weight)):
            raise NoClosedForm("the limit", expr)
        return sign * sp.oo
    return compact(weight) if rate == 0 else sp.S.Zero


def _leading(expr: sp.Expr, variable: sp.Symbol, side: sp.Expr, facts: Facts) -> tuple[sp.Expr, sp.Expr]:
    """(c, r) such that an algebraic function of exponentials goes as c exp(r |variable|), far out on this side."""
    if not expr.has(variable):
        return expr, sp.S.Zero
    if isinstance(expr, sp.exp) and (line := line_in(expr.args[0], variable)) and line[0].is_Rational:
        return sp.exp(line[1]), side * line[0]
    if expr.is_Pow and expr.exp.is_Rational:
        weight, rate = _leading(expr.base, variable, side, facts)
        if facts.sign(weight) == 1 or expr.exp.is_Integer and (expr.exp > 0 or facts.sign(weight)):
            return weight**expr.exp, rate * expr.exp
    if expr.is_Mul or expr.is_Add:
        weights, rates = zip(*(_leading(part, variable, side, facts) for part in expr.args), strict=True)
        if expr.is_Mul:
            return sp.Mul(*weights), sp.Add(*rates)
        total = sp.Add(*(weight for weight, rate in zip(weights, rates, strict=True) if rate == max(rates)))
        if not vanishes(total):
            return total, max(rates)
    raise NoClosedForm("the limit", expr)
