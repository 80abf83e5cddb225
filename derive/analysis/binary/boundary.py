"""The condition L >= gamma as the plain inequality that a textbook would end with."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import sympy as sp

from derive.algebra import Facts, coefficients, compact, exp_of, gather_logs, neat, terms_in
from derive.analysis.binary.closed import ClosedTest
from derive.evaluation.digits import precisely
from derive.evaluation.settings import values_where
from derive.model.derivation import Span
from derive.model.problem import Values
from derive.model.symbols import DATA, X

_MOST_COMPONENTS = 4
_NUDGE = 1e-6


@dataclass(frozen=True)
class Reduction:
    """The lines from a comparison of two weighted densities to a condition on x."""

    logarithms: bool
    """Whether `collected` comes from taking logarithms, and not from clearing denominators."""
    collected: sp.Rel
    solved: sp.Rel | None
    """x against a formula, or None for a quadratic in numbers, whose roots are the ends of the region."""


def reduction(test: ClosedTest, weights: Sequence[sp.Expr], support: Span, values: Values) -> Reduction | None:
    """None unless the condition is linear in x, or quadratic with numbers for coefficients."""
    llr, gamma, facts = test.case.llr, test.log(weights[0] / weights[1]), test.facts.within(X, *support)
    logarithms = coefficients(llr, X, 2) is not None
    sides = (llr, gamma) if logarithms else _cleared(llr, gamma, facts)
    found = [] if sides is None else _coefficients(sides[0] - sides[1])
    if sides is None or len(found) < 2 or not (sign := facts.sign(found[-1])):
        return None
    relation = sp.Ge if sign > 0 else sp.Le
    monic = [gather_logs(sp.expand_mul(entry / found[-1])) for entry in found]
    if len(found) == 2:
        root = test.threshold(gamma) if test.case.statistic == X else None
        root = neat(-monic[0], facts) if root is None or root.has(sp.Piecewise) else root
        result = Reduction(logarithms, sp.Ge(*sides, evaluate=False), relation(X, root, evaluate=False))
    elif all(entry.is_number for entry in monic):
        left, right = (X**2 + monic[1] * X + monic[0], 0) if monic[1] else (X**2, -monic[0])
        result = Reduction(logarithms, relation(left, right, evaluate=False), None)
    else:
        return None
    scope = {**next(values_where(test.problem, (*test.case.when, *test.provisos)), {}), **values}
    last = result.collected if result.solved is None else result.solved
    return result if _agrees(last, llr - gamma, _round_the_roots(monic, support, scope)) else None


def _coefficients(gap: sp.Expr) -> list[sp.Expr]:
    """From the constant up to the last that is not zero. There are none unless it is at most quadratic."""
    found = [compact(entry) for entry in coefficients(sp.expand(gap), X, 2) or ()]
    while found and found[-1] == 0:
        found.pop()
    return found


def _round_the_roots(polynomial: Sequence[sp.Expr], support: Span, scope: Values) -> list[Values]:
    """The scope with x just either side of each root and each end, where that is in the support."""
    roots = np.roots([float(precisely(entry, scope)) for entry in polynomial[::-1]]).real
    lo, hi = (float(precisely(end, scope)) for end in support)
    points = [x + side * _NUDGE * (1 + abs(x)) for x in (*roots, lo, hi) for side in (-1, 1) if np.isfinite(x)]
    return [{**scope, "x": x} for x in points if lo < x < hi]


def _cleared(llr: sp.Expr, gamma: sp.Expr, facts: Facts) -> tuple[sp.Expr, sp.Expr] | None:
    """The two sides of w ln(a/b) + c >= gamma, with no logarithm and no denominator."""
    terms = terms_in(llr, X)
    constant = terms.pop(sp.S.One, sp.S.Zero)
    if len(terms) != 1 or not isinstance(term := next(iter(terms)), sp.log) or not (sign := facts.sign(terms[term])):
        return None
    top, bottom = term.args[0].as_numer_denom()
    if facts.sign(bottom) != 1:
        return None
    power = abs(terms[term]) if terms[term].is_Integer else 1
    top, bottom, bound = top**power, bottom**power, exp_of(power * (gamma - constant) / terms[term], facts)
    if abs(terms[term]) != power:  # Clearing it would take a root unseen.
        return None
    above, below = bound.as_numer_denom() if bound.is_Rational else (bound, 1)
    left, right = (
        side if by == 1 else sp.Mul(by, side, evaluate=not side.is_Add) for by, side in ((below, top), (above, bottom))
    )
    return (left, right) if sign > 0 else (right, left)


def solved_for_a_component(llr: sp.Expr, gamma: sp.Expr, dimension: int) -> sp.Rel | None:
    """For a vector: L >= gamma, all in numbers, with the last component in which L is linear alone on the left."""
    components = [DATA[place] for place in range(dimension)]
    if dimension > _MOST_COMPONENTS or not llr.is_polynomial(*components):
        return None
    gap = sp.expand(llr - gamma)
    component = next((one for one in reversed(components) if gap.diff(one).is_number and gap.has(one)), None)
    if component is not None:
        scale = gap.diff(component)
        left, right = component, sp.expand(component - gap / scale)
    else:
        constant, varying = gap.as_independent(*components, as_Add=True)
        scale = sp.Poly(varying, *components).LC()
        left, right = sp.expand(varying / scale), sp.expand(-constant / scale)
    if not scale.is_number or scale == 0:
        return None
    relation = (sp.Ge if scale > 0 else sp.Le)(
        _in_figures(left, components), _in_figures(right, components), evaluate=False
    )
    points = np.random.default_rng(0).normal(size=(12, dimension)) * 4
    return relation if _agrees(relation, llr - gamma, [{"x": point} for point in points]) else None


def _in_figures(polynomial: sp.Expr, components: Sequence[sp.Expr]) -> sp.Expr:
    """With its coefficients in decimals if any of them is not a fraction."""
    terms: dict[sp.Expr, sp.Expr] = {}
    for weight, term in (part.as_independent(*components, as_Add=False) for part in sp.Add.make_args(polynomial)):
        terms[term] = terms.get(term, 0) + weight
    if all(weight.is_Rational for weight in terms.values()):
        return polynomial
    return sp.Add(*(term * (weight if weight.is_Integer else weight.evalf(20)) for term, weight in terms.items()))


def _agrees(relation: sp.Rel, gap: sp.Expr, scopes: Sequence[Mapping[str, Any]]) -> bool:
    """Whether the relation holds at just those points where the checked L reaches gamma."""
    return bool(scopes) and all((precisely(relation, at) is True) == (precisely(gap, at) >= 0) for at in scopes)
