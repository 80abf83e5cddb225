"""Find the law of a function of one observation, and recognise a standard family by the form of its density."""

from contextlib import suppress

import sympy as sp

from derive.algebra import Facts, NoClosedForm, compact, exp_of, invert, limit_at, log_of, smooth_pieces, terms_in
from derive.algebra.limits import INFINITIES
from derive.derivation.laws import simplified
from derive.derivation.line import monotone_parts
from derive.derivation.pieces import density, pieces
from derive.model.distributions import Affine, Distribution, Named
from derive.model.families import (
    BERNOULLI,
    BINOMIAL,
    EXPONENTIAL,
    GAMMA,
    GEOMETRIC,
    NONCENTRAL_CHI_SQUARED,
    NORMAL,
    POISSON,
)
from derive.model.symbols import X

ZERO, ONE = sp.S.Zero, sp.S.One
_IMAGE = sp.Symbol("image y", real=True)


def law_of(function: sp.Expr, law: Distribution, facts: Facts) -> Distribution | None:
    """The law of `function` of X, if it is a standard one."""
    base = law.base if isinstance(law, Affine) else law
    if function == X and isinstance(base, Named) and (base.family.additive or base.family.special_case_of):
        return law
    with suppress(NoClosedForm):
        if law.discrete:
            return _counting_family(law, facts) if function == X else None
        if function.is_Pow and function.exp == 2:
            centre, kernel = function.base.as_independent(X, as_Add=True)
            inner = law_of(kernel, law, facts)
            if isinstance(inner, Named) and inner.family is NORMAL:
                mean, variance = inner.arguments
                return squared_normals(ONE, (mean + centre) ** 2, variance, facts)
        return _continuous_family(*_image_density(function, law, facts), facts)
    return None


def squared_normals(count: sp.Expr, squared_mean: sp.Expr, variance: sp.Expr, facts: Facts) -> Distribution:
    """The law of the squared length of a normal vector whose components are independent with one variance."""
    standard = Named(NONCENTRAL_CHI_SQUARED, (count, compact(squared_mean / variance)))
    return simplified(Affine(standard, variance, ZERO), facts)


def _image_density(function: sp.Expr, law: Distribution, facts: Facts) -> tuple[sp.Expr, sp.Expr, sp.Expr]:
    """The density and range of the function's value, by a change of variable on branches that share one range."""
    total, ranges = ZERO, set()
    for piece in pieces(law, facts):
        for lo, hi, smooth in smooth_pieces(function, X, piece.lo, piece.hi, facts):
            for start, end, slope in monotone_parts(smooth, lo, hi, facts):
                inside = facts.within(X, start, end)
                ends = tuple(facts.tidy(limit_at(smooth, X, point, inside)) for point in (start, end))[::slope]
                image = facts.within(_IMAGE, *ends)
                inverse = invert(smooth, X, _IMAGE, inside.within(_IMAGE, *ends), slope)
                if inverse is None:
                    raise NoClosedForm("the change of variable")
                total += image.tidy(piece.density.xreplace({X: inverse}) * slope * inverse.diff(_IMAGE))
                ranges.add(ends)
    if len(ranges) != 1:
        raise NoClosedForm("the change of variable")
    return (total.xreplace({_IMAGE: X}), *ranges.pop())


def _log_terms(formula: sp.Expr, lo: sp.Expr, hi: sp.Expr, facts: Facts) -> dict[sp.Expr, sp.Expr]:
    inside = facts.within(X, lo, hi)
    terms = terms_in(log_of(inside.tidy(formula), inside), X)
    return {term: compact(weight) for term, weight in terms.items() if term != 1}


def _continuous_family(formula: sp.Expr, lo: sp.Expr, hi: sp.Expr, facts: Facts) -> Distribution | None:
    if lo in INFINITIES and hi in INFINITIES:
        terms = _log_terms(formula, lo, hi, facts)
        if X**2 not in terms or not terms.keys() <= {X, X**2}:
            return None
        variance = compact(-1 / (2 * terms[X**2]))
        return Named(NORMAL, (compact(terms.get(X, ZERO) * variance), variance))
    if lo not in INFINITIES and hi not in INFINITIES:
        return None
    side, edge = (ONE, lo) if hi is sp.oo else (-ONE, hi)
    terms = _log_terms(formula.xreplace({X: edge + side * X}), ZERO, sp.oo, facts)
    if X not in terms or not terms.keys() <= {X, sp.log(X)}:
        return None
    shape, rate = terms.get(sp.log(X), ZERO) + 1, -terms[X]
    return simplified(
        Affine(Named(EXPONENTIAL, (rate,)) if shape == 1 else Named(GAMMA, (shape, rate)), side, edge), facts
    )


def _counting_family(law: Distribution, facts: Facts) -> Distribution | None:
    """A mass is h(x) r^x up to a constant; h and the support name the family, and r gives its parameter."""
    found = density(law, facts)
    if found is None or found[0].has(sp.Piecewise) or found[1].lo in INFINITIES:
        return None
    formula, (lo, hi) = found
    terms = _log_terms(formula, lo, hi, facts)
    ratio = exp_of(terms.pop(X, ZERO), facts)
    chance = compact(ratio / (1 + ratio))
    if not terms and hi is sp.oo:
        return simplified(Affine(Named(GEOMETRIC, (compact(1 - ratio),)), ONE, lo - 1), facts)
    shapes = [
        ({}, ONE, Named(BERNOULLI, (chance,))),
        ({sp.log(sp.factorial(X)): -1}, sp.oo, Named(POISSON, (ratio,))),
        ({sp.log(sp.binomial(hi, X)): 1} if hi is not sp.oo else None, hi, Named(BINOMIAL, (hi, chance))),
    ]
    return next((named for shape, last, named in shapes if lo == 0 and hi == last and terms == shape), None)
