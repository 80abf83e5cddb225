"""The closed forms of a generalised likelihood-ratio test, in the data and the parameters alone."""

from collections.abc import Callable
from typing import TYPE_CHECKING

import sympy as sp

from derive.algebra import gather_logs, neat
from derive.algebra.forms import size
from derive.analysis.composite.estimates import Maximum
from derive.analysis.composite.pivots import T, Z
from derive.estimation.likelihood import SampleMedian
from derive.model.results import Formulas

if TYPE_CHECKING:
    from derive.analysis.composite import CompositeAnalysis

_LONGEST = 6000


def by_logarithms(formula: sp.Expr, product: Callable[[sp.Expr, sp.Expr], sp.Expr]) -> sp.Expr:
    """Each logarithm with its whole weight, as `product(weight, argument)`, so that 0 ln 0 can be taken as 0."""
    if formula.is_Piecewise:
        return sp.Piecewise(*((by_logarithms(value, product), when) for value, when in formula.args), evaluate=False)
    if isinstance(formula, sp.Min | sp.Max):
        return formula.func(*(by_logarithms(part, product) for part in formula.args), evaluate=False)
    weights: dict[sp.Expr, sp.Expr] = {}
    for term in sp.Add.make_args(sp.expand_mul(formula, deep=False)):
        weight, factor = term.as_independent(sp.log, as_Add=False)
        if factor.is_Add or factor.is_Piecewise:
            weight, factor = (
                by_logarithms(sp.expand_mul(term, deep=False), product)
                if factor.is_Add
                else weight * by_logarithms(factor, product),
                sp.S.One,
            )
        weights[factor] = weights.get(factor, sp.S.Zero) + weight
    return sp.Add(
        *(product(w, f.args[0]) if isinstance(f, sp.log) and not w.is_number else w * f for f, w in weights.items())
    )


def _guarded(weight: sp.Expr, argument: sp.Expr) -> sp.Expr:
    return sp.Piecewise((0, sp.Eq(weight, 0, evaluate=False)), (weight * sp.log(argument), True), evaluate=False)


def ratio_of(maxima: tuple[tuple[Maximum, ...], ...]) -> sp.Expr | None:
    """L in the estimates, if each hypothesis has them in closed form, within it or else on its one edge."""
    supports = {frozenset(one.needs[len(one.face.needs) :]) for found in maxima for one in found}
    if len(supports) > 1 or any(one.searched for found in maxima for one in found):
        return None
    if any(len(found) > 2 or len(found) == 2 and not found[1].face.on_edge for found in maxima):
        return None
    rows = []
    for null, other in ((null, other) for null in maxima[0] for other in maxima[1]):
        needs = sp.And(*null.needs[: len(null.face.needs)], *other.needs[: len(other.face.needs)])
        # Estimates that are within both hypotheses lie on their shared edge, which the other rows take in.
        if null.face.changes != other.face.changes or needs == sp.true:
            rows.append((gather_logs(sp.expand_mul(other.log_likelihood - null.log_likelihood, deep=False)), needs))
    if not rows:
        return None
    return rows[0][0] if len(rows) == 1 and rows[0][1] == sp.true else sp.Piecewise(*rows, evaluate=False)


def formulas_of(analysis: "CompositeAnalysis") -> Formulas:
    own, names, reduction = analysis.problem.own, analysis.names, analysis.reduction
    llr = analysis.ratio
    if llr is not None and any(channel.law.discrete for channel in analysis.hypotheses.channels[0]):
        llr = by_logarithms(
            llr,
            lambda weight, part: (
                _guarded(weight, part) if part.has(T) or names.has_data(part) else weight * sp.log(part)
            ),
        )
    found = {"llr": llr, "statistic": llr, "direction": sp.S(analysis.side)}
    if reduction and llr is not None:
        found["llr"] = found["statistic"] = llr.xreplace({T: (usual := sp.Dummy(real=True))})
        names.formulas[usual] = reduction.statistic
    if reduction and reduction.side:
        truth, inside = reduction.pivot.truth, reduction.facts.within(T, *reduction.span)
        found |= {"statistic": reduction.statistic, "pfa": reduction.rate(reduction.edges[0])}
        found |= {"pd": reduction.rate(truth), "pmiss": reduction.rate(truth, decides_h1=False)}
        if (t := reduction.threshold_for) is not None:
            power = inside.tidy(found["pd"])
            found |= {"threshold_for": t, "roc": neat(power.xreplace({T: t}), reduction.facts)}
    written = {
        name: names.written_out(one)
        for name, one in found.items()
        if one is not None and _length(one, analysis) < _LONGEST
    }
    if reduction:
        del names.formulas[usual]
    return {name: one.xreplace({T: own.t, Z: own.pfa}) for name, one in written.items() if not one.has(SampleMedian)}


def _length(formula: sp.Basic, analysis: "CompositeAnalysis") -> int:
    """Roughly that of the formula written out, without writing it."""
    lengths: dict[sp.Basic, int] = {}
    for symbol, one in (
        *((symbol, analysis.names.formulas[symbol]) for symbol in analysis.names.used_by(formula)),
        (formula, formula),
    ):
        lengths[symbol] = size(one) + sum(lengths.get(part, 0) for part in sp.preorder_traversal(one) if part.is_Symbol)
    return lengths[formula]
