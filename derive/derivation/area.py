"""The area under an ROC that is one law's tail at another's quantile: the chance that one draw beats the other."""

from contextlib import suppress

import sympy as sp

from derive.algebra import Facts, NoClosedForm, compact, integral, line_in, terms_in, vanishes
from derive.model.derivation import Span
from derive.model.special import BetaI, GammaP, GammaQ, MarcumP, MarcumQ, Q, Qinv, Quantile

_DRAW = sp.Symbol("draw z", positive=True)


def area_by_comparison(roc: sp.Expr, level: sp.Symbol, span: Span, facts: Facts) -> sp.Expr | None:
    """The integral of the ROC over the span, or None if no rule applies."""
    # An exponential law's quantile has already become a logarithm.
    quantiles = [part for part in roc.atoms(Quantile) or roc.atoms(sp.log) if part.has(level)]
    if len(quantiles) != 1 or (line := line_in(quantiles[0].args[-1], level)) is None:
        return None
    quantile = quantiles[0]
    ends = {compact(line[0] * end + line[1]) for end in span}
    formula = facts.tidy(roc.xreplace({quantile: -_DRAW if isinstance(quantile, sp.log) else _DRAW}))
    with suppress(NoClosedForm):
        terms = terms_in(formula, _DRAW)
        rest = integral(terms.pop(sp.S.One, sp.S.Zero), level, *span, facts)
        mean = sp.Add(*(weight * _mean(term, quantile, ends, facts) for term, weight in terms.items()))
        return None if rest is None or mean.has(level) else rest + (span.hi - span.lo) * mean
    return None


def _mean(term: sp.Expr, quantile: sp.Expr, ends: set[sp.Expr], facts: Facts) -> sp.Expr:
    """The mean of the term as the quantile's argument moves evenly between the ends."""
    if isinstance(quantile, Qinv):
        if isinstance(term, Q) and (line := line_in(term.args[0], _DRAW)):
            return _normal_mean(*line, ends, facts)
    elif ends == {0, 1} and (isinstance(quantile, sp.log) or quantile.inverse in (GammaP, GammaQ)):
        return _gamma_mean(term, sp.S.One if isinstance(quantile, sp.log) else quantile.args[0], facts)
    raise NoClosedForm("the area")


def _normal_mean(slope: sp.Expr, intercept: sp.Expr, ends: set[sp.Expr], facts: Facts) -> sp.Expr:
    """The mean of Q(slope Z + intercept) for a standard normal Z, or for one that is positive or negative."""
    if ends == {0, 1}:
        return Q(compact(facts.tidy(intercept / sp.sqrt(1 + slope**2))))
    if ends in ({0, sp.S.Half}, {sp.S.Half, 1}):
        slope = slope if 0 in ends else -slope
        side = facts.settled_sign(slope)
        if vanishes(intercept):
            return sp.atan(compact(1 / slope)) / sp.pi + int(side < 0)
        if vanishes(slope - side):
            return int(side < 0) + side * Q(compact(side * intercept / sp.sqrt(2))) ** 2
    raise NoClosedForm("the area")


def _gamma_mean(term: sp.Expr, shape: sp.Expr, facts: Facts) -> sp.Expr:
    """The mean of a tail at a multiple of a standard gamma variable of this shape."""
    if isinstance(term, GammaP | GammaQ) and not (ratio := compact(term.args[1] / _DRAW)).has(_DRAW):
        if isinstance(term, GammaQ):
            return BetaI(shape, term.args[0], compact(1 / (1 + ratio)))
        return BetaI(term.args[0], shape, compact(ratio / (1 + ratio)))
    if isinstance(term, MarcumP | MarcumQ) and shape == 1:
        order, a, b = term.args
        if not (ratio := compact(facts.tidy(b**2 / (2 * _DRAW)))).has(_DRAW):
            # Against an exponential draw this is the noncentral law's Laplace transform.
            below = compact(ratio / (1 + ratio)) ** order * sp.exp(compact(-(a**2) / (2 * (1 + ratio))))
            return below if isinstance(term, MarcumP) else 1 - below
    raise NoClosedForm("the area")
