"""The signs that an expression can take, from its shape and the signs of its symbols."""

from collections.abc import Callable, Iterator
from itertools import product

import sympy as sp

from derive.algebra.forms import MOST_TERMS, coefficients, expanded_length, factored, masked
from derive.model.special import Probability, Quantile, Rising, evaluated

Signs = frozenset[int]
POSITIVE, NEGATIVE, ZERO = frozenset({1}), frozenset({-1}), frozenset({0})
NONNEGATIVE, ANY = POSITIVE | ZERO, frozenset({-1, 0, 1})

SignsOf = Callable[[sp.Expr], Signs]

_ODD = (sp.sinh, sp.tanh, sp.atan, sp.asin, sp.asinh, sp.atanh, sp.sign)


def times(left: Signs, right: Signs) -> Signs:
    return frozenset(a * b for a, b in product(left, right))


def plus(left: Signs, right: Signs) -> Signs:
    pairs = list(product(left, right))
    return ANY if any(a * b < 0 for a, b in pairs) else frozenset(a or b for a, b in pairs)


def number_signs(number: sp.Expr) -> Signs:
    """The sign of a constant. One that cancels to a hundred digits is zero."""
    value = number if number.is_Number else evaluated(number, 15)
    if not value.is_Number or value is sp.nan:
        return ANY
    if value.is_Float and value._prec <= 1:
        return ZERO
    return POSITIVE if value.is_extended_positive else NEGATIVE if value.is_extended_negative else ZERO


def shape_signs(expr: sp.Expr, signs: SignsOf) -> Signs:
    """What the outermost operation shows, given a way to find the signs of the parts."""
    if expr.is_Add or expr.is_Mul:
        combine, found = (plus, ZERO) if expr.is_Add else (times, POSITIVE)
        for part in expr.args:
            found = combine(found, signs(part))
        return found
    if expr.is_Pow:
        base = signs(expr.base)
        if expr.exp.is_negative and base != ZERO:
            base -= ZERO
        if expr.exp.is_Integer:
            return base if expr.exp.is_odd else frozenset(map(abs, base))
        if expr.exp.is_Rational:  # A root is taken only where it is real.
            return base & NONNEGATIVE or ANY
        return base if base <= NONNEGATIVE else ANY
    return _function_signs(expr, signs)


def _function_signs(expr: sp.Expr, signs: SignsOf) -> Signs:
    if isinstance(expr, sp.exp | sp.cosh | Rising):
        return POSITIVE
    if isinstance(expr, sp.Abs):
        return frozenset(map(abs, signs(expr.args[0])))
    if isinstance(expr, _ODD):
        return signs(expr.args[0])
    if isinstance(expr, sp.log):
        return signs(expr.args[0] - 1)
    if isinstance(expr, sp.sin | sp.cos):
        turn = half_turn(expr.args[0] + sp.pi / 2 * int(isinstance(expr, sp.cos)), signs)
        return ANY if turn is None else NEGATIVE if turn % 2 else POSITIVE
    if isinstance(expr, sp.gamma | sp.factorial):
        return POSITIVE if signs(expr.args[0] + int(isinstance(expr, sp.factorial))) == POSITIVE else ANY
    if isinstance(expr, sp.binomial):
        top, bottom = expr.args
        return POSITIVE if signs(bottom + 1) == signs(top - bottom + 1) == POSITIVE else ANY
    if isinstance(expr, sp.besseli):
        return POSITIVE if signs(expr.args[0] + 1) == signs(expr.args[1]) == POSITIVE else ANY
    if isinstance(expr, Probability):
        return POSITIVE if expr.domain[0] is -sp.oo else NONNEGATIVE
    if isinstance(expr, Quantile):
        return NONNEGATIVE if expr.inverse.domain[0] == 0 else ANY
    if isinstance(expr, sp.Min | sp.Max):
        choose = min if isinstance(expr, sp.Min) else max
        return (
            frozenset(choose(choice) for choice in product(*map(signs, expr.args[:4]))) if len(expr.args) <= 4 else ANY
        )
    if isinstance(expr, sp.Sum):
        term, (index, first, _) = signs(expr.function), expr.limits[0]
        return plus(signs(expr.function.xreplace({index: first})) & term or term, plus(term, term) | ZERO)
    if isinstance(expr, sp.Piecewise):
        return frozenset().union(*(signs(piece.expr) for piece in expr.args))
    if expr.is_Symbol:
        return POSITIVE if expr.is_positive else NONNEGATIVE if expr.is_nonnegative else ANY
    return ANY


def half_turn(angle: sp.Expr, signs: SignsOf) -> int | None:
    """The small m for which the angle lies strictly between m pi and (m + 1) pi."""
    turns = (m for m in (0, -1, 1, 2, -2) if signs(angle - m * sp.pi) == signs((m + 1) * sp.pi - angle) == POSITIVE)
    return next(turns, None)


def same_signed(total: sp.Expr, signs: SignsOf) -> Iterator[sp.Expr]:
    """Simpler expressions with exactly the sign of this sum."""
    if len(total.args) == 2 and signs(total.args[0]) | signs(total.args[1]) == POSITIVE | NEGATIVE:
        gain, loss = sorted(total.args, key=lambda term: signs(term) != POSITIVE)
        if signs(gain) == POSITIVE and signs(loss) == NEGATIVE:
            yield from _compared_by_logs(gain, -loss, signs)
    terms = [term.as_coeff_Mul() for term in total.args]
    if all(isinstance(rest, sp.log) for _, rest in terms):
        unit = sp.gcd_list([weight for weight, _ in terms])
        if all(abs(weight / unit) <= 4 for weight, _ in terms):
            yield sp.Mul(*(rest.args[0] ** (weight / unit) for weight, rest in terms)) - 1
    roots = [term for term in total.args if any(map(_is_square_root, sp.Mul.make_args(term)))]
    if roots:
        root, rest = roots[0], total - roots[0]
        if times(signs(root), signs(rest)) == NEGATIVE:
            yield (root**2 - rest**2) * min(signs(root))


def _is_square_root(expr: sp.Expr) -> bool:
    return bool(expr.is_Pow and expr.exp.is_Rational and expr.exp.q == 2)


def _compared_by_logs(gain: sp.Expr, loss: sp.Expr, signs: SignsOf) -> Iterator[sp.Expr]:
    factors = [factor.as_base_exp() for factor in sp.Mul.make_args(gain / loss)]
    if any(not power.is_Rational or base is sp.E for base, power in factors):
        if all(signs(base) == POSITIVE for base, _ in factors):
            yield factored(sp.Add(*(power * sp.log(base) for base, power in factors)))
    elif any(isinstance(base, sp.cosh) for base, _ in factors) and len(factors) == 1:
        yield factors[0][1] * factors[0][0].args[0] ** 2


def rearranged(total: sp.Expr) -> Iterator[sp.Expr]:
    """Equal forms of a sum in which its sign may show."""
    yield factored(total)
    rational, parts = masked(total)
    if expanded_length(rational) <= MOST_TERMS:
        yield sp.expand(rational).xreplace(parts)
        for symbol in sorted(rational.free_symbols, key=str)[:4]:
            found = coefficients(rational, symbol, most=2)
            if found and len(found) == 3 and found[1] != 0 and found[2].is_number:
                c, b, a = found
                yield (a * (symbol + b / (2 * a)) ** 2 + factored(c - b**2 / (4 * a))).xreplace(parts)


def polynomial_signs(total: sp.Expr) -> Signs:
    """The sign of a polynomial in one positive symbol that has no positive root."""
    symbol, *others = total.free_symbols
    found = None if others or not symbol.is_positive else coefficients(total, symbol, most=12)
    if not found or not all(number.is_Rational for number in found):
        return ANY
    return ANY if sp.Poly(found[::-1], symbol).count_roots(0) > int(found[0] == 0) else number_signs(found[-1])


def bounds(total: sp.Expr, signs: SignsOf) -> Iterator[tuple[int, sp.Expr]]:
    """Pairs (side, bound) with side * (total - bound) >= 0, from standard inequalities."""
    for term in total.args:
        for factor in sp.Mul.make_args(term):
            limits = _limits(factor, signs)
            weight = signs(term / factor) if limits else ANY
            if weight in (POSITIVE, NEGATIVE):
                yield from ((side * min(weight), total - term + term / factor * limit) for side, limit in limits)


def _limits(expr: sp.Expr, signs: SignsOf) -> list[tuple[int, sp.Expr]]:
    """Pairs (+1, a lower bound) and (-1, an upper bound)."""
    one = sp.S.One
    if isinstance(expr, sp.log) and not expr.is_number:
        return [(1, 1 - 1 / expr.args[0]), (-1, expr.args[0] - 1)]
    if isinstance(expr, sp.exp):
        return [(1, 1 + expr.args[0]), *([(-1, one)] if signs(-expr.args[0]) <= NONNEGATIVE else [])]
    if isinstance(expr, sp.sin | sp.cos | sp.tanh):
        return [(1, -one), (-1, one)]
    return [(-1, one)] if isinstance(expr, Probability) else []
