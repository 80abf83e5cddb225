"""Put a finished formula into the form that a textbook would print."""

from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress

import sympy as sp

from derive.algebra.facts import Facts
from derive.algebra.failure import NoClosedForm
from derive.algebra.forms import ONE, compact, size, terms_in


def branches(pairs: Iterable[tuple[sp.Expr, sp.Basic | bool]]) -> sp.Expr:
    """The first value whose condition holds, and the last one otherwise. Equal neighbours share a row.

    Bounds on one variable that follow each other, such as `t < a` and `t <= b`, must come in rising order.
    """
    kept: list[tuple[sp.Expr, sp.Basic | bool]] = []
    for value, condition in pairs:
        if kept and kept[-1][0] == value:
            earlier = kept.pop()[1]
            condition = condition if _bound_one_variable(earlier, condition) else sp.Or(earlier, condition)
        kept.append((value, condition))
    return kept[0][0] if len(kept) == 1 else sp.Piecewise(*kept[:-1], (kept[-1][0], True), evaluate=False)


def _bound_one_variable(earlier: sp.Basic | bool, later: sp.Basic | bool) -> bool:
    return isinstance(earlier, sp.Lt | sp.Le) and isinstance(later, sp.Lt | sp.Le) and earlier.lhs == later.lhs


def neat(expr: sp.Expr, facts: Facts, variable: sp.Expr | None = None) -> sp.Expr:
    """The shortest of a few equal forms, with positive brackets and with logarithms and powers joined."""
    if expr.is_Atom or isinstance(expr, sp.Indexed | sp.Sum):
        return expr
    if isinstance(expr, sp.Piecewise):
        return sp.Piecewise(*((neat(value, facts, variable), when) for value, when in expr.args), evaluate=False)
    shell = _under_one_root(_neat_inside(expr, facts, variable))
    forms = [shell]
    if shell.has(sp.Add) and not shell.has(sp.oo, -sp.oo, sp.Float):
        with suppress(NoClosedForm):
            forms = [neat_terms(shell, facts, variable), shell, compact(shell)]
    return min((_polished(gather_logs(form), facts) for form in forms), key=size)


def neat_terms(expr: sp.Expr, facts: Facts, variable: sp.Expr | None = None) -> sp.Expr:
    """The expression as a sum of terms in the variable, each with a short coefficient."""
    terms = {ONE: expr} if variable is None else terms_in(expr, variable)
    return sp.Add(*(term * _neat_constant(weight, facts) for term, weight in terms.items()))


def _neat_constant(expr: sp.Expr, facts: Facts) -> sp.Expr:
    by_logs = sp.Add(*(compact(weight) * term for term, weight in terms_in(expr, sp.log).items()))
    return min((_polished(gather_logs(form), facts) for form in (by_logs, expr)), key=size)


def _is_arithmetic(expr: sp.Expr) -> bool:
    return bool(expr.is_Add or expr.is_Mul or expr.is_Pow and expr.exp.is_Integer)


def _neat_inside(expr: sp.Expr, facts: Facts, variable: sp.Expr | None) -> sp.Expr:
    """The expression with the arguments of its functions and roots made neat."""
    if expr.is_Atom or not isinstance(expr, sp.Expr) or isinstance(expr, sp.Indexed | sp.Sum | sp.Piecewise):
        return expr
    parts = tuple((_neat_inside if _is_arithmetic(expr) else neat)(part, facts, variable) for part in expr.args)
    return expr if parts == expr.args else expr.func(*parts)


def _under_one_root(expr: sp.Expr) -> sp.Expr:
    """exp(-z/2) sqrt(3 exp(z) - 2) as sqrt(3 - 2 exp(-z)), which is shorter and has a plain limit."""
    if expr.is_Add:
        terms = tuple(map(_under_one_root, expr.args))
        return expr if terms == expr.args else sp.Add(*terms)
    growths = [factor for factor in expr.args if expr.is_Mul and isinstance(factor, sp.exp) and not factor.has(sp.I)]
    for root in expr.args if growths else ():
        if root.is_Pow and root.base.is_Add and root.exp.is_Rational and root.exp.p == 1:
            constants = [part for part in expr.args if part.is_number and part not in (root, *growths)]
            moved = (sp.Mul(*growths), abs(sp.Mul(*constants)) * sp.Mul(*growths))
            inside = (sp.Add(*(term * by**root.exp.q for term in root.base.args)) for by in moved)
            forms = [expr / (root * by) * base**root.exp for by, base in zip(moved, inside, strict=True)]
            return min([expr, *forms], key=size)
    return expr


def _polished(expr: sp.Expr, facts: Facts) -> sp.Expr:
    if expr.is_Add:
        return sp.Add(*(_polished(term, facts) for term in expr.args))
    sign, factors = ONE, []
    bases: dict[sp.Expr, sp.Expr] = {}
    for factor in sp.Mul.make_args(expr):
        base, power = factor.as_base_exp()
        if base.is_Add and power.is_Integer and facts.plain_sign(base) == -1:
            sign *= (-1) ** power
            factors.append((-base) ** power)
        elif power.is_Rational or base is sp.E or facts.plain_sign(base) != 1:
            factors.append(factor)
        elif -power in bases:
            bases[-power] /= base
        else:
            bases[power] = bases.get(power, ONE) * base
    for power, base in bases.items():
        factors.append((1 / base) ** -power if power.could_extract_minus_sign() and base.is_Mul else base**power)
    return _without_leading_minus(sign, factors, facts)


def _without_leading_minus(sign: sp.Expr, factors: list[sp.Expr], facts: Facts) -> sp.Expr:
    product = sp.Mul(sign, *factors)
    brackets = [factor for factor in factors if factor.is_Add and facts.plain_sign(factor) is None]
    if brackets and product.is_Mul and product.as_coeff_Mul()[0] < 0:
        # -(a - b) reads better as b - a.
        bracket = brackets[0]
        if any(term.could_extract_minus_sign() for term in bracket.args):
            return sp.Mul(-sign, -bracket, *(factor for factor in factors if factor is not bracket))
    return product


def gather_logs(expr: sp.Expr) -> sp.Expr:
    """Join logarithms whose coefficients agree up to sign, as in ln a - ln b = ln(a/b)."""
    if not expr.has(sp.log) or not expr.args:
        return expr
    parts = [gather_logs(part) for part in expr.args]
    if not expr.is_Add:
        rebuilt = expr if tuple(parts) == expr.args else expr.func(*parts)
        if not (rebuilt.is_Mul and rebuilt.is_number):
            return rebuilt
        parts = [rebuilt]
    return _sum_with_logs_joined(parts)


def _sum_with_logs_joined(parts: list[sp.Expr]) -> sp.Expr:
    arguments: dict[sp.Expr, sp.Expr] = {}
    numbers, others = defaultdict(list), []
    for part in parts:
        logs = [factor for factor in sp.Mul.make_args(part) if isinstance(factor, sp.log)]
        if len(logs) != 1:
            others.append(part)
            continue
        weight, argument = part / logs[0], logs[0].args[0]
        if argument.is_Rational:
            power, unit = weight.as_coeff_Mul(rational=True)
            numbers[unit].append((power, argument))
        else:
            _join_log(arguments, weight, argument)
    for unit, pairs in numbers.items():
        for power, argument in _joined_numbers(pairs):
            _join_log(arguments, power * unit, argument)
    for weight, argument in list(arguments.items()):
        # A standard deviation joins a variance as its square.
        heavier = arguments.get(2 * weight)
        if heavier is not None and weight in arguments and argument.has(sp.Add) and not heavier.has(sp.Add):
            arguments[weight] *= arguments.pop(2 * weight) ** 2
    return sp.Add(*others, *(_weighted_log(weight, argument) for weight, argument in arguments.items()))


def _join_log(arguments: dict[sp.Expr, sp.Expr], weight: sp.Expr, argument: sp.Expr) -> None:
    if weight not in arguments and (-weight in arguments or weight.could_extract_minus_sign()):
        weight, argument = -weight, 1 / argument
    arguments[weight] = arguments.get(weight, ONE) * argument


def _joined_numbers(pairs: list[tuple[sp.Rational, sp.Rational]]) -> list[tuple[sp.Rational, sp.Rational]]:
    """Logarithms of fractions as a single one, unless its digits would be many."""
    common = sp.gcd_list([power for power, _ in pairs])
    for unit, most_bits in ((sp.Rational(1, common.q), 12), (common, 40)):
        if sum(abs(power / unit) * (number.p * number.q).bit_length() for power, number in pairs) <= most_bits:
            return [(unit, sp.Mul(*(number ** (power / unit) for power, number in pairs)))]
    return pairs


def _weighted_log(weight: sp.Expr, argument: sp.Expr) -> sp.Expr:
    if argument.as_numer_denom()[0] == 1:
        return -weight * sp.log(1 / argument)
    return weight * sp.log(argument)
