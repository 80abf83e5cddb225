"""The working of Wilks', Wald's and the score statistic: their formulas, and those with the numbers put in."""

from typing import TYPE_CHECKING, Any

import numpy as np
import sympy as sp
from scipy import special

from derive.algebra import vanishes
from derive.analysis.composite.carrying_out import null_law
from derive.analysis.composite.information import information_formulas
from derive.analysis.composite.pivots import T, Z, named_law
from derive.analysis.composite.putting_in import (
    coming_out,
    deviance,
    expected_counts,
    in_full,
    in_numbers,
    known_values,
    pearson,
    value_of,
)
from derive.analysis.composite.spaces import Face
from derive.analysis.composite.usual import Fraction, definition, fraction_of, is_mean, unsigned
from derive.estimation.likelihood import hat
from derive.evaluation.floats import evaluate
from derive.model.aggregates import FiniteSum
from derive.model.results import Estimate, Numbers
from derive.model.symbols import X

if TYPE_CHECKING:
    from derive.questions.base import Page


def large_sample_working(name: str, page: "Page", statistic: Estimate | None) -> dict[str, Any]:
    """Nothing where there is no short formula, or where it does not give the checked statistic."""
    analysis = page.analysis
    if analysis.cells:
        if statistic is None:
            return {}
        expected = expected_counts(page, deviance if name == "wilks" else pearson)
        return {"pairs": list(zip(np.ravel(page.test.data[0][0]), np.ravel(expected), strict=True))}
    found = _wilks(page) if name == "wilks" else _standardised(name, page)
    if found and name != "wilks":
        used = [one for one in analysis.names.used_by(*found["in_estimates"]) if not is_mean(one, analysis.names)]
        found["rows"] = [definition(one, analysis.names) for one in used]
    if not found or statistic is None:
        return found
    value = value_of(found["formula"], page)
    if value is None or not np.isclose(value.value, statistic.value, rtol=1e-6, atol=1e-12):
        return {}
    if name == "wilks":
        return found | {"put_in": in_numbers(Fraction(found["formula"]), page)}
    gap, variance = (value_of(found["in_estimates"][at], page) for at in (0, 1))
    parts = [in_numbers(Fraction(one), page) for one in found["in_estimates"]]
    return found | {"gap": gap, "variance": variance, "put_in": parts} if gap and variance and all(parts) else {}


def z_working(name: str, page: "Page", restriction: Any, z: Estimate | None) -> dict[str, Any]:
    """One restriction's test on the normal scale. `standard` is its working, where that gives the checked `z`."""
    level, side = page.test and page.test.level, restriction.side
    point = level and Estimate(float(-special.ndtri(level if side else level / 2) * (side or 1)))
    data = {"z": z, "side": side, "point": point, "law": named_law("Normal", sp.S.Zero, sp.S.One)}
    found = standard_error(page, restriction.gaps[0], None if name == "wald" else restriction.null)
    if found and z:
        gap, variance = (_number(found[formula], found[at]) for formula, at in (("gap", "free"), ("variance", "point")))
        found = found if np.isclose(gap / np.sqrt(variance), z.value, rtol=1e-6, atol=1e-12) else {}
    return data | {"standard": found}


def _number(formula: sp.Expr, values: dict[str, Any]) -> float:
    """NaN if the values do not settle it."""
    if {one.name for one in formula.free_symbols} - values.keys():
        return np.nan
    return float(evaluate(formula, {name: float(getattr(one, "value", one)) for name, one in values.items()}))


def wald_interval(page: "Page", expression: sp.Expr, ends: Numbers) -> dict[str, Any]:
    """An estimate and its variance, with the numbers in where they give the checked ends."""
    if not (found := standard_error(page, expression)):
        return {}
    data = {"law": named_law("Normal", sp.S.Zero, sp.S.One), "form": Fraction(*found["shown"])}
    if not (ends and found["estimates"]):
        return data
    point = -special.ndtri(page.test.level / 2)
    centre, variance = (_number(one, found["free"]) for one in (expression, found["variance"]))
    if not np.isclose(centre + point * np.sqrt(variance), ends["hi"].value, rtol=1e-6):
        return data
    rows = [(name, value) for name, _, value in found["estimates"]]
    numbers = {"form": Fraction(expression, found["variance"]), "values": found["free"], "rows": rows}
    return data | {
        "put_in": numbers,
        "estimate": in_full(Estimate(centre)),
        "points": [Estimate(-point), Estimate(point)],
    }


def standard_error(page: "Page", gap: sp.Expr, null: Any = None) -> dict[str, Any]:
    """A gap and its variance in the unknowns, with the values to put in each: the free estimates, or else H0's."""
    analysis = page.analysis
    free = analysis.hypotheses.maximum(Face({}), 1)
    information = information_formulas(analysis.hypotheses.channels[1], analysis.unknowns)
    if not information or free.searched or null and (null.searched or not _is_linear(page, gap, information)):
        return {}
    variance = sp.Add(*(gap.diff(one) ** 2 / each for one, each in information.items()))
    used = [one for one in analysis.unknowns if variance.has(one) or gap.has(one)]
    hats = {one: hat(one) for one in used}
    names = _null_names(page, null, used) if null else hats
    top = gap.xreplace(hats)
    if null and len(used) == 1 and gap == used[0] - null.estimates[used[0]]:  # H0's value has one name throughout.
        top = sp.Add(hats[used[0]], -names[used[0]])
    found = {"gap": gap, "variance": variance, "shown": (top, _at(variance, names)), "names": names}
    known = {key: one for key, one in known_values(page).items() if not isinstance(one, tuple)} if page.test else {}
    rows, under_h0 = (_estimated(page, one, used) for one in (free, null or free))
    for key, at in (("free", rows), ("point", under_h0)):
        found[key] = known | {one.name: row[1] for one, row in at.items()}
    pooled = {names[one]: row for one, row in under_h0.items() if null and "_hat" in names[one].name}
    return found | {
        "estimates": [(hats[one], *row) for one, row in rows.items() if gap.has(one) or not null],
        "pooled": [(name, *row) for name, row in pooled.items()] * (len(gap.free_symbols & {*used}) > 1),
    }


def _null_names(page: "Page", null: Any, unknowns: list[sp.Symbol]) -> dict[sp.Symbol, sp.Symbol]:
    """H0's value of p is p_0. The estimate that p_1 and p_2 share is that of p."""
    found = {}
    for one in unknowns:
        value, stem = null.estimates[one], one.name.partition("_")[0]
        sharing = [other for other in unknowns if null.estimates[other] == value]
        if not page.analysis.names.has_data(value):
            found[one] = value if value.is_Symbol else sp.Symbol(f"{one.name}_0")
        else:
            found[one] = found.get(sharing[0], sp.Symbol(f"{stem}_hat" if len(sharing) > 1 else f"{hat(one).name}_0"))
    return found


def _estimated(page: "Page", maximum: Any, unknowns: list[sp.Symbol]) -> dict[sp.Symbol, tuple[Any, Estimate]]:
    """The working and the value of each estimate, if the data settle them all."""
    found = {}
    for one in unknowns if page.test and page.test.data else ():
        formula = page.analysis.names.formulas.get(maximum.estimates[one], maximum.estimates[one])
        if not (value := value_of(formula, page)):
            return {}
        found[one] = coming_out(in_numbers(Fraction(formula), page), value.value), value
    return found


def _scores(page: "Page", information: Any) -> dict[sp.Symbol, sp.Expr]:
    channels = page.analysis.hypotheses.channels[1]
    return {one: sp.Add(*(own.total(own.log_density.diff(one), [one]) for own in channels)) for one in information}


def _is_linear(page: "Page", gap: sp.Expr, information: Any) -> bool:
    """Where each score is I (estimate - unknown), U²/I is Wald's statistic with H0's variance."""
    names, free = page.analysis.names, page.analysis.hypotheses.maximum(Face({}), 1).estimates
    return not any(gap.diff(one).has(*information) for one in information) and all(
        vanishes(names.written_out(score - information[one] * (free[one] - one)))
        for one, score in _scores(page, information).items()
    )


def _wilks(page: "Page") -> dict[str, Any]:
    analysis = page.analysis
    ratio = analysis.ratio_in_estimates
    if ratio is None and analysis.reduction:
        statistic, llr = analysis.in_names()
        ratio = llr.xreplace({analysis.problem.own.statistic: statistic})
    if ratio is None or ratio.has(sp.Piecewise):
        return {}
    if analysis.hypotheses.channels[1][0].law.discrete:  # A count over its expected value.
        logs = {one: one.args[0] for one in ratio.atoms(sp.log) if one.args[0].has(sp.Add)}
        tidy = {one: unsigned(sp.factor(of), analysis.hypotheses.facts) for one, of in logs.items()}
        ratio = ratio.xreplace({one: sp.log(of, evaluate=False) for one, of in tidy.items()})
    return {"formula": 2 * ratio, "ratio": ratio}


def _standardised(name: str, page: "Page") -> dict[str, Any]:
    """One equality's gap at the free estimates, squared, over its variance at those estimates or at H0's."""
    analysis = page.analysis
    channels, (null, free) = analysis.hypotheses.channels[1], (one[0] for one in analysis.maxima)
    information = information_formulas(channels, analysis.unknowns) or _of_a_gain(analysis)
    if len(analysis.equalities) != 1 or not information or free.searched or null.searched:
        return {}
    gap = analysis.equalities[0].lhs - analysis.equalities[0].rhs
    scale = [one for one in analysis.unknowns if one not in information]
    if name == "score" and (len(information) == 1 or not _is_linear(page, gap, information)):
        return _by_the_score(page, _scores(page, information), information, scale)
    variance = sp.Add(*(gap.diff(one) ** 2 / each for one, each in information.items()))
    point, mark = (free, "") if name == "wald" else (null, "_0")
    hats = {one: sp.Symbol(hat(one).name + mark) for one in analysis.unknowns}
    if name == "score":
        hats |= {one: value.xreplace(hats) for one, value in null.face.changes.items()}
    pair = gap.xreplace(free.estimates), _at(variance, point.estimates)
    shown = gap.xreplace({one: hat(one) for one in information}), _at(variance, hats)
    found = {"information": information, "shown": shown, "in_estimates": pair, "formula": pair[0] ** 2 / pair[1]}
    return found | {"apart": scale}


def _of_a_gain(analysis: Any) -> dict[sp.Symbol, sp.Expr]:
    """The information on the one gain of a signal in Gaussian noise. It shares none with the noise's variance."""
    pivot = analysis.reduction and analysis.reduction.pivot
    if not pivot or pivot.structure != "gaussian_contrast" or pivot.facts["gains"] != 1:
        return {}
    gain = analysis.focus.quantity
    return {gain: 1 / (pivot.facts["scale"] * pivot.facts["variance"])} if gain.is_Symbol else {}


def _at(variance: sp.Expr, point: Any) -> sp.Expr:
    """With each sample's term kept apart."""
    return sp.Add(*(term.xreplace(point) for term in sp.Add.make_args(variance)), evaluate=False)


def _by_the_score(page: "Page", scores: dict[sp.Symbol, sp.Expr], information: Any, scale: Any) -> dict[str, Any]:
    if len(scores) > 1:
        return {}
    ((unknown, score),), point = scores.items(), page.analysis.maxima[0][0].estimates
    names, free = page.analysis.names, page.analysis.maxima[1][0].estimates[unknown]
    # I (estimate - unknown) is the shortest form, where the score has it.
    short = information[unknown] * (free - unknown)
    score = short if not score.has(sp.Sum) and vanishes(names.written_out(score - short)) else sp.factor_terms(score)
    pair = sp.factor_terms(score.xreplace(point)), information[unknown].xreplace(point)
    found = {"information": information, "shown": pair, "in_estimates": pair, "formula": pair[0] ** 2 / pair[1]}
    return found | {"score": score, "at": point[unknown], "apart": scale, "simplest": sp.factor_terms(found["formula"])}


def locally_best_working(page: "Page", edge: sp.Expr, side: int, threshold: Estimate | None) -> dict[str, Any]:
    """The score and the information; and U as a line in the usual statistic, if that gives the checked threshold."""
    analysis, reduction = page.analysis, page.analysis.reduction
    (unknown,), (channel,) = analysis.unknowns, analysis.hypotheses.channels[1]
    term, index = channel.facts.tidy(channel.log_density.diff(unknown)), analysis.names.index
    turned = [one for one in term.atoms(sp.sign) if one.args[0].diff(X).is_negative]
    term = term.xreplace({one: -sp.sign(-one.args[0], evaluate=False) for one in turned})
    weight, rest = sp.factor_terms(term).as_independent(X, index, as_Add=False)
    entry = rest.xreplace({X: channel.data})
    score = weight * (entry if channel.count is None else FiniteSum(entry, (index, 0, channel.count - 1)))
    information = (information_formulas([channel], [unknown]) or _of_a_gain(analysis)).get(unknown)
    if not (square := term.replace(sp.sign, lambda _: sp.S.One) ** 2).has(X) and term.is_Mul:
        information = channel.total(square)  # A sign's square is 1.
    found = {"score": score, "information": information and information.xreplace({unknown: edge})}
    if not (reduction and reduction.side and threshold and page.test) or reduction.pivot.lattice:
        return found
    pivot = reduction.pivot
    line = sp.expand(side * pivot.profile.xreplace({Z: pivot.truth}).diff(unknown).xreplace({unknown: edge}))
    value = value_of(line, page, {T.name: page.test.threshold})
    if not (value and not line.diff(T).has(T) and np.isclose(value.value, threshold.value, rtol=1e-6, atol=1e-9)):
        return found
    own = {"cut": Estimate(page.test.threshold), "known": known_values(page), "law": null_law(page)}
    usual = {"form": fraction_of(pivot, analysis.names), "reduction": reduction}
    return found | {"usual": own | usual | {"line": line.xreplace({T: page.problem.own.statistic})}}
