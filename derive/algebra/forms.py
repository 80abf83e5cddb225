"""Rearrangements that hold for any values. Each has a size limit, so none can run long."""

from collections import defaultdict
from functools import lru_cache
from itertools import combinations
from math import prod

import sympy as sp
from sympy.polys.rings import PolyElement

from derive.algebra.failure import NoClosedForm

MOST_TERMS = 300
"""The longest expansion that we attempt."""
HIGHEST_DEGREE = 24
_MOST_BITS = 256
"""Factoring takes minutes once coefficients are much longer than this."""
ONE = sp.S.One


def size(expr: sp.Basic) -> int:
    """Roughly how much there is to read."""
    if expr.is_Rational:
        return 0 if abs(expr) == 1 else 1 + (expr.q != 1)
    if expr.is_Pow and expr.exp == -1:
        return size(expr.base) + 6 * any(map(_is_fraction, expr.base.args if expr.base.is_Add else ()))
    return (not expr.is_Mul) + sum(map(size, expr.args))


def _is_fraction(term: sp.Expr) -> bool:
    return any(factor.as_base_exp()[1].is_negative for factor in sp.Mul.make_args(term) if not factor.is_Function)


def expanded_length(expr: sp.Expr) -> int:
    """A bound on the number of terms that expanding would give."""
    if expr.is_Add:
        return sum(map(expanded_length, expr.args))
    if expr.is_Mul:
        return prod(map(expanded_length, expr.args))
    if expr.is_Pow and expr.exp.is_Integer:
        power = abs(int(expr.exp))
        if power > HIGHEST_DEGREE:
            return MOST_TERMS + 1
        return int(sp.binomial(expanded_length(expr.base) + power - 1, power))
    return 1


def masked(expr: sp.Expr) -> tuple[sp.Expr, dict[sp.Symbol, sp.Expr]]:
    """The expression as a rational function of symbols, and what each new symbol stands for."""
    masks: dict[sp.Expr, sp.Symbol] = {}

    def mask(part: sp.Expr) -> sp.Expr:
        if part.is_Rational or part.is_Symbol:
            return part
        if part.is_Add or part.is_Mul:
            return part.func(*map(mask, part.args))
        if part.is_Pow and part.exp.is_Integer and abs(part.exp) <= HIGHEST_DEGREE:
            return mask(part.base) ** part.exp
        return masks.setdefault(part, _mask_symbol(len(masks)))

    return mask(expr), {symbol: part for part, symbol in masks.items()}


@lru_cache
def _mask_symbol(number: int) -> sp.Symbol:
    return sp.Symbol(f"mask {number}")


def factored(expr: sp.Expr) -> sp.Expr:
    """The expression over one denominator, in factors. Functions and roots are left as they are."""
    return expr if expr.is_Atom or expr.has(sp.oo, -sp.oo, sp.Float) else sp.Mul(*_factors(expr))


@lru_cache(maxsize=4096)
def _factors(expr: sp.Expr) -> tuple[sp.Expr, ...]:
    """Kept apart until the end, since SymPy multiplies a number into a lone bracket."""
    if expr.is_Mul:
        return tuple(factor for part in expr.args for factor in _factors(part))
    if expr.is_Pow and expr.exp.is_Integer:
        return tuple(factor**expr.exp for factor in _factors(expr.base))
    if not expr.is_Add:
        return (expr,)
    if (fraction := _over_one_denominator(expr)) is None:
        return (expr,)
    polynomial, denominator, parts = fraction
    ring = polynomial.ring
    if polynomial.is_ground:
        content, found = polynomial.LC, []
    elif any((c.numerator * c.denominator).bit_length() > _MOST_BITS for c in polynomial.values()):
        content, found = ring.domain.one, [(polynomial, 1)]
    else:
        content, found = polynomial.factor_list()
    above = [ring.domain.to_sympy(content), *(factor.as_expr() ** power for factor, power in found)]
    return tuple(factor.xreplace(parts) for factor in (*above, *(1 / factor for factor in _factors(denominator))))


@lru_cache(maxsize=4096)
def _over_one_denominator(total: sp.Expr) -> tuple[PolyElement, sp.Expr, dict[sp.Symbol, sp.Expr]] | None:
    """A sum's masked numerator multiplied out, its denominator and the masks, or None if that would be too long."""
    rational, parts = masked(total)
    numerator, denominator = rational.as_numer_denom()
    if expanded_length(numerator) > MOST_TERMS or len(rational.free_symbols) > 12:
        return None
    return sp.sring(numerator, domain=sp.QQ)[1], denominator, parts


def compact(expr: sp.Expr) -> sp.Expr:
    """The shorter of the expression and its factored form."""
    forms = [_conjugates_joined(factored(expr)), expr]
    if expr.is_Add and any(map(_is_fraction, expr.args)):
        rational, parts = masked(expr)
        top, bottom = rational.as_numer_denom()
        forms.append((top / bottom).xreplace(parts))
    return min(forms, key=size)


def _conjugates_joined(product: sp.Expr) -> sp.Expr:
    """(a - b)(a + b) back to a^2 - b^2."""
    pairs = [factor.as_base_exp() for factor in sp.Mul.make_args(product)]
    binomials = [(base, power) for base, power in pairs if base.is_Add and len(base.args) == 2]
    for (left, power), (right, other) in combinations(binomials, 2):
        shared = (left + right) / 2, (left - right) / 2
        if power == other and not any(part.is_Add for part in shared):
            rest = sp.Mul(*(base**exponent for base, exponent in pairs if base not in (left, right)))
            return rest * (shared[0] ** 2 - shared[1] ** 2) ** power
    return product


def vanishes(expr: sp.Expr) -> bool:
    """Whether the expression is zero as a rational function of its parts."""
    return expr == 0 or not expr.has(sp.oo, -sp.oo, sp.Float) and _is_zero(expr)


def _is_zero(expr: sp.Expr) -> bool:
    """By multiplying out, which is far cheaper than factoring."""
    if expr.is_Mul or expr.is_Pow:
        zeros = [power for base, power in (part.as_base_exp() for part in sp.Mul.make_args(expr)) if _is_zero(base)]
        return bool(zeros) and all(power.is_Integer and power > 0 for power in zeros)
    if not expr.is_Add or (fraction := _over_one_denominator(expr)) is None:
        return bool(expr == 0)
    numerator, denominator, parts = fraction
    # Only roots and powers can cancel once they are unmasked, as in sqrt(2)^2 - 2.
    if numerator and not any(part.is_Pow or isinstance(part, sp.exp | sp.Abs) for part in parts.values()):
        return False
    return bool(numerator.as_expr().xreplace(parts) == 0 and not _is_zero(denominator.xreplace(parts)))


def terms_in(expr: sp.Expr, variable: sp.Expr) -> dict[sp.Expr, sp.Expr]:
    """Each distinct term in the variable with its coefficient, multiplied out. The constant's key is 1."""
    gathered = defaultdict(list)
    for term, coefficient in _spread(expr, variable):
        gathered[term].append(coefficient)
    sums = {term: sp.Add(*parts) for term, parts in gathered.items()}
    return {term: total for term, total in sums.items() if not (total == 0 or total.is_Add and vanishes(total))}


def _spread(expr: sp.Expr, variable: sp.Expr) -> list[tuple[sp.Expr, sp.Expr]]:
    if not expr.has(variable):
        return [(ONE, expr)]
    if expr.is_Add:
        return [pair for part in expr.args for pair in _spread(part, variable)]
    if expr.is_Mul:
        factors = list(expr.args)
    elif expr.is_Pow and expr.base.is_Add and expr.exp.is_Integer and 1 < expr.exp <= HIGHEST_DEGREE:
        factors = [expr.base] * int(expr.exp)
    else:
        return [(expr, ONE)]
    pairs = [(ONE, ONE)]
    for factor in factors:
        gathered: dict[sp.Expr, sp.Expr] = defaultdict(lambda: sp.S.Zero)
        for other, weight in _spread(factor, variable):
            for term, coefficient in pairs:
                constant, product = (term * other).as_independent(variable, as_Add=False)
                gathered[product] += coefficient * weight * constant
        pairs = list(gathered.items())
        if len(pairs) > MOST_TERMS:
            raise NoClosedForm("too many terms")
    return pairs


def collected(expr: sp.Expr, variable: sp.Expr) -> sp.Expr:
    """The expression as a sum of terms in the variable, each with a compact coefficient."""
    return sp.Add(*(compact(coefficient) * term for term, coefficient in terms_in(expr, variable).items()))


def grouped(expr: sp.Expr) -> sp.Expr:
    """The shortest of the expression's forms as a polynomial in one of its symbols."""
    return min(
        [compact(expr), *(collected(expr, symbol) for symbol in sorted(expr.free_symbols, key=str)[:4])], key=size
    )


def coefficients(expr: sp.Expr, variable: sp.Expr, most: int = HIGHEST_DEGREE) -> list[sp.Expr] | None:
    """A polynomial's coefficients from the constant up, or None if it is not one of degree `most` or less."""
    powers = {}
    for term, coefficient in terms_in(expr, variable).items():
        base, power = (variable, sp.S.Zero) if term == 1 else term.as_base_exp()
        if base != variable or not power.is_Integer or not 0 <= power <= most:
            return None
        powers[int(power)] = coefficient
    return [powers.get(power, sp.S.Zero) for power in range(max(powers, default=0) + 1)]


def line_in(expr: sp.Expr, variable: sp.Expr) -> tuple[sp.Expr, sp.Expr] | None:
    """The slope and the intercept, if the expression is of degree 1 in the variable."""
    found = coefficients(expr, variable, most=1)
    return (found[1], found[0]) if found and len(found) == 2 else None


def common_factor(parts: list[sp.Expr]) -> sp.Expr:
    """What divides all the parts and leaves them free of fractions."""
    marks = [sp.Dummy() for _ in parts]
    total = sp.Add(*(mark * factored(part) for mark, part in zip(marks, parts, strict=True)))
    common = sp.gcd_terms(total, clear=True).as_independent(*marks, as_Add=False)[0]
    return -common if (parts[0] / common).could_extract_minus_sign() else common
