"""The terms of a sum, grouped and ordered as a textbook has them."""

from collections.abc import Sequence

import sympy as sp

from derive.documents.notation import Notation
from derive.documents.ordering import arranged
from derive.model.special import Qinv
from derive.model.terms import CONSTANT, is_negative, ordered_terms, rank

_MOST_SHARING = 4
_LONGEST_RATIO = 10**4


def terms_of(expr: sp.Expr, notation: Notation, valued: bool) -> list[sp.Expr]:
    """In the order in which they are written. If `valued`, numbers will stand for the symbols."""
    expr = _as_log_of_ratio(expr)
    terms = ordered_terms(expr, notation.own) if expr.is_Add else [expr]
    # Q(Q^-1(α) + δ), whatever the sign of δ.
    terms = sorted(terms, key=lambda term: not (isinstance(term, Qinv) and not expr.is_number))
    if valued and len(terms) == 2 and terms[1].is_Rational and terms[1] > 1 and len(terms[0].free_symbols) > 1:
        return terms[::-1]
    if (shared := _over_one_denominator(terms, notation) or _with_one_weight(terms)) is not None:
        return [shared]
    halves = [term.as_coeff_Mul()[0] == sp.S.Half and (2 * term).is_Symbol for term in terms[:2]]
    if len(terms) > 2 and all(halves):
        return [_over_one_denominator(terms[:2], notation), *terms[2:]]
    return _about_a_centre(_with_logs_joined(terms), notation)


def _over_one_denominator(terms: Sequence[sp.Expr], notation: Notation) -> sp.Expr | None:
    """(a + b)/2 for a/2 + b/2, and 2(x + 1)/3 for 2x/3 + 2/3."""
    products = [arranged(term, notation) for term in terms]
    below = products[0].below
    if not below or not 1 < len(terms) <= _MOST_SHARING or any(one.below != below or one.after for one in products):
        return None
    sign = -1 if all(one.negative for one in products) else 1
    wholes = [one.above[0] if one.above and one.above[0].is_Integer else sp.S.One for one in products]
    # The weights of components stay as they were found.
    common = sp.S.One if all(term.has(sp.Indexed) for term in terms) else sp.Integer(sp.igcd(*wholes))
    tops = (
        sp.Mul((-sign if one.negative else sign) * whole / common, *one.above[whole != 1 :], evaluate=False)
        for one, whole in zip(products, wholes, strict=True)
    )
    reciprocals = (sp.Pow(factor, -1, evaluate=False) for factor in below)
    return sp.Mul(sign * common, sp.Add(*tops, evaluate=False), *reciprocals, evaluate=False)


def _with_one_weight(terms: Sequence[sp.Expr]) -> sp.Expr | None:
    """Sums of squares from several samples share one fraction."""
    weights, totals = zip(*(term.as_coeff_Mul() for term in terms), strict=True)
    if len(terms) < 2 or len(set(weights)) > 1 or weights[0].is_Integer:
        return None
    shared = all(isinstance(total, sp.Sum) for total in totals)
    return sp.Mul(weights[0], sp.Add(*totals, evaluate=False), evaluate=False) if shared else None


def _about_a_centre(terms: list[sp.Expr], notation: Notation) -> list[sp.Expr]:
    """(μ - 500)/16 for μ/16 - 125/4, since SymPy multiplies a number into a bracket."""
    constant = next((term for term in terms if term.is_Rational), sp.S.Zero)
    for term in terms if constant else ():
        weight, rest = term.as_coeff_Mul()
        base, power = rest.as_base_exp()
        if not (weight.is_Rational and weight.q > 1 and base.is_Symbol and power in (1, 2)):
            continue
        centre = -constant / weight
        stated = rank(base, notation.own) == CONSTANT and centre > 1 and sp.root(centre, power) in notation.stated
        if stated or len(terms) == 2 and power == 1 and centre.is_Integer and centre > 0 and 1 < constant.q != weight.q:
            bracket = sp.Mul(abs(weight), sp.sign(weight) * (rest - centre), evaluate=False)
            return [bracket if one is term else one for one in terms if one is not constant]
    return terms


def _with_logs_joined(terms: list[sp.Expr]) -> list[sp.Expr]:
    """6 ln 10 for 6 ln 2 + 6 ln 5, and ln(9/10) for 2 ln 3 - ln 2 - ln 5."""
    logs = {term: term.as_coeff_Mul() for term in terms if isinstance(term.as_coeff_Mul()[1], sp.log)}
    logs = {term: pair for term, pair in logs.items() if pair[0].is_Rational and pair[1].args[0].is_Integer}
    if len(logs) < 2:
        return terms
    weights = [weight for weight, _ in logs.values()]
    common = sp.Rational(sp.igcd(*(one.p for one in weights)), sp.ilcm(*(one.q for one in weights)))
    if max(map(abs, weights)) > 12 * common:
        return terms
    ratio = sp.Mul(*(log.args[0] ** (weight / common) for weight, log in logs.values()))
    if ratio == 1 or ratio.p * ratio.q > _LONGEST_RATIO:
        return terms
    first, *others = logs
    return [common * sp.log(ratio, evaluate=False) if one is first else one for one in terms if one not in others]


def _as_log_of_ratio(expr: sp.Expr) -> sp.Expr:
    """The sum with `ln a - ln b` as `ln(a/b)`."""
    logs = [term for term in expr.args if any(isinstance(factor, sp.log) for factor in sp.Mul.make_args(term))]
    if len(logs) != 2:
        return expr
    logs.sort(key=is_negative)
    top, bottom = (next(part for part in sp.Mul.make_args(term) if isinstance(part, sp.log)) for term in logs)
    if logs[0] / top != -logs[1] / bottom:
        return expr
    joined = logs[0] / top * sp.log(top.args[0] / bottom.args[0], evaluate=False)
    others = [term for term in expr.args if term not in logs]
    return sp.Add(*others, joined, evaluate=False) if others else joined
