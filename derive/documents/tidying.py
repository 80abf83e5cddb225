"""Identities that a textbook applies before it sets a formula. They change how it reads, and never its value."""

from functools import lru_cache

import sympy as sp

from derive.documents.digits import terminating
from derive.documents.notation import Notation
from derive.documents.tables import is_below_zero
from derive.model.special import GammaP, GammaQ, Q, Quantile
from derive.model.terms import is_negative, rank

_MOST_TERMS = 3
"""Of an incomplete gamma function that is written out."""
_LEAST_POWER = 16
_LEAST_SQUARE = 10**6


@lru_cache(maxsize=8192)
def tidied(expr: sp.Basic, notation: Notation) -> sp.Basic:
    if isinstance(expr, sp.Rel):
        return expr.func(tidied(expr.lhs, notation), tidied(expr.rhs, notation), evaluate=False)
    if _is_surd(expr):
        return min(expr, sp.expand(sp.radsimp(expr)), key=sp.count_ops)
    rewritten = (Q, GammaP, GammaQ, sp.log, sp.Min, sp.Max)
    if not isinstance(expr, sp.Expr) or not expr.has(*rewritten) or expr.has(sp.Piecewise, sp.Integral):
        return expr
    expr = expr.xreplace({one: _settled(one) for one in expr.atoms(sp.Min, sp.Max) if one.is_number})
    changes = {tail: _written_out(tail) for tail in expr.atoms(GammaP, GammaQ) if _is_elementary(tail)}
    changes |= {log: found for log in expr.atoms(sp.log) if (found := _without_a_power(log)) is not None}
    changes |= {tail: Q(z) for tail in expr.atoms(Q) if (z := _divided_through(tail.args[0])) is not None}
    return _without_minus_signs(expr.xreplace(changes), notation)


def _without_minus_signs(expr: sp.Expr, notation: Notation) -> sp.Expr:
    """Those before a logarithm, and those inside a tail."""
    products = expr.atoms(sp.Mul) - {-sp.log(prior) for prior in notation.priors}
    flips = {term: found for term in products if (found := _positive_log(term)) is not None}
    flips |= {expr: found} if expr.is_Mul and (found := _positive_log(expr, leading=True)) is not None else {}
    if not notation.statistics:
        tails = {term.as_coeff_Mul()[1] for term in sp.Add.make_args(expr)} | {
            q for q in expr.atoms(Q) if q.args[0].is_negative or q.is_number
        }
        # Tables of Q hold positive arguments alone.
        flips |= {one: 1 - Q(-one.args[0]) for one in tails if isinstance(one, Q) and is_below_zero(one.args[0])}
    return expr.xreplace(flips)


def _settled(extreme: sp.Expr) -> sp.Expr:
    """The least or the greatest of some numbers."""
    return (min if isinstance(extreme, sp.Min) else max)(extreme.args, key=lambda number: number.evalf(20))


def _is_surd(expr: sp.Basic) -> bool:
    """Whether it is a number built from fractions and one square root, with a bracket to multiply out."""
    if not isinstance(expr, sp.Expr) or not expr.is_number or expr.has(sp.Function, sp.pi):
        return False
    if not any(part.has(sp.Add) for part in expr.args):
        return False
    roots = [power for power in expr.atoms(sp.Pow) if not power.exp.is_Integer]
    small = all(abs(power.exp) <= 2 for power in expr.atoms(sp.Pow) if power.exp.is_Integer)
    return small and len(roots) == 1 and roots[0].base.is_Integer and roots[0].exp == sp.S.Half


def _divided_through(z: sp.Expr) -> sp.Expr | None:
    """1.96 - μ√n for (1.96√n - nμ)/√n, and z_α + (a - b)/σ for (a + σ z_α - b)/σ, where a denominator cancels."""
    if not z.is_Mul or z.is_number:
        return None
    terms = sp.Add.make_args(found := sp.expand_mul(z, deep=False))
    if z.has(Quantile):
        points = [term for term in terms if isinstance(term, Quantile) or isinstance(-term, Quantile)]
        return points[0] + sp.factor_terms(found - points[0]) if len(points) == 1 else None
    return found if len(terms) > 1 and all(sp.denom(term).is_number for term in terms) else None


def _without_a_power(log: sp.Expr) -> sp.Expr | None:
    """3 ln 3 for ln 27, and (ln 2)/2 for ln √2. Small numbers and short decimals, such as 4 and 0.01, stay."""
    number = log.args[0]
    if number.is_number and not number.is_Rational and number.is_positive and (number**2).is_Rational:
        return sp.log(number**2) / 2
    if not (number.is_Rational and number > 0 and _LEAST_POWER < number.p * number.q < 10**30):
        return None
    if number.p * number.q % 5 == 0 and number.p * number.q < 1000:
        return None
    found = sp.perfect_power(max(number, 1 / number))
    return found[1] * (1 if number > 1 else -1) * sp.log(found[0]) if found else None


def _positive_log(term: sp.Expr, leading: bool = False) -> sp.Expr | None:
    """ln(3/2) for -ln(2/3), below a line too. If the minus would lead a formula, also ln(b/a) for -ln(a/b)."""
    if not is_negative(term):
        return None
    for log, power in (factor.as_base_exp() for factor in term.args):
        if not isinstance(log, sp.log) or power not in (1, -1):
            continue
        of_symbols = leading and all(side.free_symbols for side in sp.fraction(log.args[0]))
        if of_symbols or log.args[0].is_Rational and log.args[0] < 1:
            return -term / log**power * sp.log(1 / log.args[0]) ** power
    return None


def _is_elementary(tail: sp.Expr) -> bool:
    shape, z = tail.args
    return bool(shape.is_Integer and 0 < shape <= _MOST_TERMS and not z.has(Quantile) and sp.count_ops(z) <= 3)


def _written_out(tail: sp.Expr) -> sp.Expr:
    """α(1 - ln α) for Q_Γ(2, -ln α)."""
    shape, z = tail.args
    upper = sp.exp(-z) * sp.Add(*(z**k / sp.factorial(k) for k in range(shape)))
    return upper if isinstance(tail, GammaQ) else 1 - upper


def as_typed(power: sp.Expr, notation: Notation) -> sp.Expr:
    """0.02^x for 50^-x, since SymPy turns a power of 1/50 into one of 50."""
    if not (power.is_Pow and power.base.is_Integer and power.base > 1 and not power.exp.is_number):
        return power
    level = power.base in (100, 1000, 10**4, 10**5, 10**6)
    typed = level or 1 / power.base in notation.stated and power.base not in notation.stated
    if typed and any(map(is_negative, sp.Add.make_args(power.exp))):
        return sp.Pow(1 / power.base, -power.exp, evaluate=False)
    return power


def is_typed_decimal(number: sp.Expr, notation: Notation) -> bool:
    """Whether the teacher gave the number in decimals."""
    stated = number in notation.stated or number in notation.priors
    if number in notation.priors and 1 - number in notation.typed & notation.priors:
        return True  # Beside a prior of 0.75, the other is 0.25.
    return notation.decimals and stated or number in notation.typed and (stated or number != sp.S.Half)


def goes_with_decimals(number: sp.Expr, notation: Notation) -> bool:
    """Whether a number of the working is written as the laws are: 2.5 for 5/2. A divisor, as in x²/2, stays."""
    if not (number.is_Rational and number.q > 1 and notation.decimal_laws and terminating(number, 4)):
        return False
    if abs(number) in notation.priors - notation.typed:
        return False
    return abs(number.p) > 1 or abs(number) in notation.typed & notation.stated and not notation.squares


def as_a_prior(term: sp.Expr, notation: Notation) -> sp.Expr:
    """ln 0.2 for -ln 5, where 0.2 is a prior."""
    if notation.decimals and term.is_Mul and isinstance(-term, sp.log) and 1 / (-term).args[0] in notation.priors:
        return sp.log(1 / (-term).args[0], evaluate=False)
    return term


def as_a_square(number: sp.Rational, notation: Notation) -> str | None:
    """2 · 5000² for 5 × 10⁷, where 5000 is a standard deviation."""
    for times, lead in ((1, ""), (2, r"2 \cdot ")) if number.q == 1 and abs(number) >= _LEAST_SQUARE else ():
        if (
            abs(number) / times in notation.squares
            and (root := sp.sqrt(abs(number) / times)).is_Integer
            and root < 10**6
        ):
            return f"{'-' * bool(number < 0)}{lead}{root}^2"
    return None


def as_a_root(product: sp.Expr, notation: Notation) -> sp.Expr:
    """√0.0002 for 1/(50√2), where 0.0002 is a variance."""
    weight, rest = product.as_coeff_Mul()
    factors = sp.Mul.make_args(rest)
    roots = [one for one in factors if one.is_Pow and one.base.is_Integer and one.exp == sp.S.Half]
    square = weight**2 * roots[0].base if weight.is_Rational and len(roots) == 1 else sp.S.One
    if square.q == 1 or square not in notation.squares or not terminating(square) or product.has(sp.pi):
        return product
    others = [one for one in factors if one is not roots[0]] + [sp.S.NegativeOne] * bool(weight < 0)
    return sp.Mul(sp.Pow(square, sp.S.Half, evaluate=False), *others, evaluate=False)


def in_one_bracket(exponent: sp.Expr, notation: Notation) -> sp.Expr:
    """-n(T - θ) for nθ - nT, and -(x - θ) for θ - x."""
    if exponent.has(sp.I, sp.log, sp.Sum) or not exponent.has(sp.Add):
        return exponent
    factors = list(sp.Mul.make_args(sp.factor_terms(exponent) if exponent.is_Add else exponent))
    brackets = [one for one in factors if one.is_Add]
    if len(brackets) != 1 or len(brackets[0].args) != 2 or any(term.has(sp.Pow) for term in brackets[0].args):
        return exponent
    bracket, weight = brackets[0], sp.Mul(*(one for one in factors if one is not brackets[0]))
    first, second = sorted(bracket.args, key=lambda term: rank(term, notation.own))
    if rank(first, notation.own) == rank(second, notation.own) or second.is_number and weight.is_number:
        return exponent
    if is_negative(first):
        weight, bracket = -weight, -bracket
    if weight == -1 and any(sp.denom(term) != 1 for term in bracket.args):  # n - T/2 is plainer without a bracket.
        return exponent
    return bracket if weight == 1 else sp.Mul(*sp.Mul.make_args(weight), bracket, evaluate=False)
