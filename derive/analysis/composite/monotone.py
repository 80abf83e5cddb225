"""Whether one test is most powerful against every alternative, from the ratio at two values of the unknown."""

from typing import TYPE_CHECKING, Any

import sympy as sp

from derive.algebra import gather_logs
from derive.analysis.composite import usual
from derive.analysis.composite.pivots import T, Z
from derive.model.steps import Step, step

if TYPE_CHECKING:
    from derive.analysis.composite import CompositeAnalysis


def uniformity(analysis: "CompositeAnalysis") -> str:
    """Why there is a uniformly most powerful test, or why not, where one unknown has a monotone likelihood ratio."""
    reduction = analysis.reduction
    if not reduction or len(analysis.unknowns) > 1:
        return "nuisance" if reduction else ""
    if reduction.side and not reduction.folded and reduction.pivot.structure != "gaussian_subspace":
        return "monotone"
    focus = analysis.focus
    inside = analysis.equalities and focus and len(focus.cuts) == 1 and focus.cuts[0] not in focus.span
    return "two_sided" if inside and not reduction.pivot.barred else ""


def uniformity_step(analysis: "CompositeAnalysis") -> Step:
    reason, focus, reduction = uniformity(analysis), analysis.focus, analysis.reduction
    data = {"quantity": focus and focus.quantity, "cut": focus and focus.cuts and focus.cuts[0]}
    data["side"] = reduction and reduction.side
    if reason in ("monotone", "two_sided") and focus:
        data |= _at_two_values(analysis, reason == "two_sided")
    return step("uniformity_with_unknowns", reason=reason, **data, lattice=bool(reduction and reduction.pivot.lattice))


def _at_two_values(analysis: Any, from_h0: bool) -> dict[str, Any]:
    """The log-likelihood ratio of any value to H0's, or else of a greater to a smaller; and its slope in T."""
    pivot, (unknown,), facts = analysis.reduction.pivot, analysis.unknowns, analysis.hypotheses.facts
    values = [sp.Symbol(f"{unknown.name}_{mark}", real=True) for mark in "ab"]
    values = [analysis.maxima[0][0].estimates[unknown], unknown] if from_h0 else values
    profile = pivot.profile.xreplace({Z: pivot.truth})
    if pivot.barred:
        first, second = (profile.xreplace({unknown: one}) for one in values)
        ratio = usual.reciprocal(sp.factor_terms(gather_logs(first - second)))
        plain = pivot.structure == "extreme" and not ratio.has(T)
        return {"values": values, "unknown": unknown, "ratio": ratio, "barred": pivot.barred} if plain else {}
    first, second = (profile.diff(T).xreplace({unknown: one}) for one in values)
    slope, rises = sp.factor_terms(gather_logs(second - first)), facts.sign(sp.factor(profile.diff(T, unknown)))
    if slope.has(T) or not rises:
        return {}
    terms = []
    for channel in analysis.hypotheses.channels[1]:
        first, second = (channel.log_density.xreplace({unknown: one}) for one in values)
        terms += [channel.total(gather_logs(sp.expand(second - first, log=False)), [unknown, *values[0].free_symbols])]
    whole = sp.Add(*terms)
    means = {one: analysis.names.formulas[one] for one in whole.free_symbols if usual.is_mean(one, analysis.names)}
    whole = whole.xreplace(means)
    whole = sp.collect(whole, [*sp.ordered(whole.atoms(sp.Sum))], lambda one: sp.factor_terms(gather_logs(one)))
    return {"values": values, "unknown": unknown, "ratio": whole, "slope": slope, "rises": rises}
