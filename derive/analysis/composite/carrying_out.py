"""The steps of a test in numbers: the statistic of the data, the critical region, the decision and the power."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np
import sympy as sp

from derive.algebra import line_in
from derive.analysis.composite.pivots import T, Z
from derive.analysis.composite.putting_in import (
    coming_out,
    expected_counts,
    in_full,
    in_numbers,
    known_values,
    value_of,
)
from derive.analysis.composite.spaces import Face
from derive.analysis.composite.usual import (
    Fraction,
    alternative,
    correlator,
    every_one,
    fraction_of,
    is_tabled,
    plain,
)
from derive.estimation.likelihood import hat
from derive.evaluation.floats import evaluate
from derive.model.aggregates import Extreme
from derive.model.problem import put_values
from derive.model.results import Estimate, Numbers, within
from derive.model.steps import Section, Step, step
from derive.model.symbols import X

if TYPE_CHECKING:
    from derive.questions.base import Page

_TESTS = ("glrt", "wilks", "wald", "score", "equal_tails", "conditional", "welch", "z_of_means")


def null_law(page: "Page") -> Any:
    """That of the statistic at H0's one edge, in numbers."""
    reduction = page.analysis.reduction
    law = reduction.pivot.law(reduction.edges[0]) if reduction and len(reduction.edges) == 1 else None
    return law and law.map(lambda part: put_values(part, known_values(page)))


def on_the_data(page: "Page") -> Iterator[Section]:
    analysis, test, numbers = page.analysis, page.test, page.numbers
    if "observed.llr" not in numbers:
        return
    free, null = (
        {name: in_full(one) for name, one in within(key, numbers).items() if "." not in name}
        for key in ("mle", "mle_h0")
    )
    fixed = {str(one) for found in analysis.maxima[0] for one in found.face.changes}
    null = {name: one for name, one in null.items() if name not in fixed and one != free.get(name)}
    if analysis.cells:  # Only H0 has parameters.
        free, null = null, {}
    lead = page.lead() | {"values": _shown_values(page)}
    hats = {one.name: hat(one) for one in analysis.unknowns}
    working = _estimates_worked(page, free) if any(word.startswith("mle") for word in page.wanted or ()) else {}
    # An estimate that another is worked from comes first, and is not among what the data have.
    order = [one.name for one in analysis.names.formulas]
    place = {name: order.index(hats[name].name) if hats[name].name in order else len(order) for name in free}
    free = {name: free[name] for name in sorted(free, key=place.__getitem__)} if working else free
    for one in filter(None, working.values()):
        one["rows"] = [row for row in one["rows"] if str(row[0]) not in map(str, hats.values())]
    estimates = {"hats": hats, "free": free, "null": null, "working": working}
    steps = [step("estimates_on_the_data", **estimates, equation=_likelihood_equation(page, free), **lead)]
    if analysis.cells:
        counts = {"seen": np.atleast_2d(test.data[0][0]), "expected": np.atleast_2d(expected_counts(page))}
        steps.append(step("expected_counts", **counts, llr=numbers["observed.llr"]))
    else:
        steps += statistic_steps(page)
    # A part that asks what the data say wants the decision too.
    if page.wanted and "observed" in page.wanted and not any(word.startswith(_TESTS) for word in page.wanted):
        steps += _decision(page, within("glrt", numbers))
    yield Section("on_the_data", tuple(steps))


def _estimates_worked(page: "Page", estimates: Numbers) -> dict[str, Any]:
    """The numbers in the formula of each estimate, where that gives it."""
    analysis, found = page.analysis, {}
    best = analysis.maxima[0][0] if analysis.cells else analysis.hypotheses.maximum(Face({}), 1)
    for unknown, estimate in best.estimates.items():
        formula = plain(analysis.names.formulas.get(estimate, estimate), analysis.names)
        summarised = formula.has(sp.Sum) and any(one.kind != "sum" for one in page.problem.summaries)
        if unknown.name in estimates and not (summarised or isinstance(formula, Extreme) or best.searched):
            found[unknown.name] = coming_out(in_numbers(Fraction(formula), page), estimates[unknown.name].value)
    return found


def _likelihood_equation(page: "Page", estimates: Numbers) -> sp.Expr | None:
    """For counts in cells, the polynomial that the score comes to, if the searched estimate is a root of it."""
    analysis = page.analysis
    if not analysis.cells or len(estimates) != 1 or not analysis.maxima[0][0].searched:
        return None
    unknown, means = analysis.unknowns[0], (put_values(one, known_values(page)) for one in analysis.cells.expected)
    counts = map(sp.Integer, page.test.data[0][0])
    score = sp.Add(*(count * mean.diff(unknown) / mean for count, mean in zip(counts, means, strict=True)))
    if score.free_symbols != {unknown} or not score.is_rational_function(unknown):
        return None
    top = sp.Poly(sp.numer(sp.cancel(score)), unknown).primitive()[1]
    if not 0 < top.degree() <= 4 or not np.isclose(np.roots(top.all_coeffs()), estimates[unknown.name].value).any():
        return None
    return (top * sp.sign(top.LC())).as_expr()


def _shown_values(page: "Page") -> dict[str, Any]:
    """A list is in the question already, and too long to repeat."""
    return {name: value for name, value in known_values(page).items() if not isinstance(value, tuple)}


def statistic_steps(page: "Page") -> list[Step]:
    reduction = page.analysis.reduction
    statistic = reduction and value_of(reduction.pivot.facts.get("plain", reduction.pivot.statistic), page)
    if not statistic:
        return [step("ratio_on_the_data", llr=page.numbers["observed.llr"])]
    pivot = reduction.pivot
    if pivot.structure == "gaussian_subspace" and pivot.facts["free"] is not None and (table := _anova(page)):
        return [step("analysis_of_variance", **table, statistic=statistic)]
    form = correlator(page.analysis) or fraction_of(pivot, page.analysis.names)
    data = {"statistic": statistic, "numbers": coming_out(in_numbers(form, page), statistic.value)}
    if correlator(page.analysis):
        data["estimate"] = pivot.facts["estimate"], value_of(pivot.facts["estimate"], page)
    return [*pooled(page), step("statistic_on_the_data", **data)]


def pooled(page: "Page") -> list[Step]:
    """From the data to each sample's mean and variance, and from those to the pooled variance."""
    facts = page.analysis.reduction.pivot.facts
    return [*summarised(page, "sums" in facts or facts.get("free") is not None), *_pooled_variance(page)]


def summarised(page: "Page", spread: bool) -> list[Step]:
    """The total and the sum of squares of each normal sample that is given in full."""
    analysis = page.analysis
    channels, data = analysis.hypotheses.channels[1], page.test.data
    if page.problem.summaries or not data or page.problem.index is not None or len(channels) != len(data[0]):
        return []
    rows = []
    for channel, x in zip(channels, data[0], strict=True):
        if not channel.gaussian or channel.normal[0] != X or not channel.normal[1].has(*analysis.unknowns):
            return []
        if x.ndim != 1 or x.size < 2:
            return []
        squares = np.sum((x - x.mean()) ** 2)
        numbers = (
            in_full(Estimate(float(f"{one:.12g}"))) for one in (x.sum(), x.mean(), squares, squares / (x.size - 1))
        )
        rows.append((channel.label, x.size, *numbers))
    # S is the sample variance only where the model's variance has no known factor.
    plain_variances = all(one.normal[2].as_base_exp()[0].is_Symbol for one in channels)
    return [step("sample_summaries", rows=rows, spread=spread)] * (plain_variances or not spread)


def _pooled_variance(page: "Page") -> list[Step]:
    """The spread from the samples' own variances, where it is their weighted mean."""
    facts, data = page.analysis.reduction.pivot.facts, page.test.data
    if facts.get("free") is None or not data or len(data[0]) < 2 or any(x.size < 2 for x in data[0]):
        return []
    variances = [*page.test.on_data(lambda xs: {str(at): np.var(x, ddof=1) for at, x in enumerate(xs)}).values()]
    free, whole = [x.size - 1 for x in data[0]], value_of(facts["spread"] ** 2, page)
    if not whole or len(variances) < len(free) or not np.isclose(np.average(variances, weights=free), whole.value):
        return []
    squared = any(one.kind == "sd" for one in page.problem.summaries)
    spreads = [in_full(Estimate(one ** (0.5 if squared else 1))) for one in variances]
    return [step("pooled_variance", spread=facts["spread"], free=free, spreads=spreads, squared=squared, value=whole)]


def _anova(page: "Page") -> dict[str, Any] | None:
    analysis, facts = page.analysis, page.analysis.reduction.pivot.facts
    rank, free = facts["rank"], put_values(facts["free"], page.values)
    formulas = (facts["explained"], facts["explained"] / rank, free * facts["spread"] ** 2, facts["spread"] ** 2)
    found = [value_of(one, page) for one in (*formulas, formulas[0] + formulas[2])]
    groups = len(analysis.model.samples) == facts["gains"] == rank + 1 and analysis.problem.index is None
    if None in found:
        return None
    return {"squares": found, "rank": rank, "free": free, "groups": groups} | (_groups(page, found) if groups else {})


def _groups(page: "Page", squares: Any) -> dict[str, Any]:
    """Each group's size, mean and sum of squares, and the overall mean, if they give the table's sums."""
    data = page.test.data[0]
    sizes, means = np.array([x.size for x in data]), np.array([x.mean() for x in data])
    inside, overall = [np.sum((x - x.mean()) ** 2) for x in data], np.average(means, weights=sizes)
    if not np.allclose([sizes @ (means - overall) ** 2, sum(inside)], [squares[0].value, squares[2].value]):
        return {}

    def shown(number: float) -> Estimate:
        return in_full(Estimate(float(f"{number:.12g}")))

    # A difference of means needs more figures than its square shows.
    places = next(
        (
            at
            for at in range(2, 9)
            if np.isclose(sizes @ (means.round(at) - round(overall, at)) ** 2, squares[0].value, 3e-4)
        ),
        9,
    )
    rounded = [sp.Rational(f"{one:.{places}f}") for one in (*means, overall)]
    return {"rows": list(zip(sizes.tolist(), rounded, map(shown, inside), strict=False)), "overall": rounded[-1]}


def in_the_tails(page: "Page") -> dict[str, Any]:
    """The statistic's law if it is in the tables, its value on the data, and whether that is in the lower tail."""
    reduction, law = page.analysis.reduction, null_law(page)
    seen = value_of(reduction.pivot.statistic, page) if page.test.data else None
    tails = (
        [value_of(one, page, {T.name: seen.value}) for one in reduction.pivot.tails(reduction.edges[0])] if seen else []
    )
    if not (tails and tails[0] and tails[1]):
        return {"law": law if is_tabled(law) else None}
    return {"law": law if is_tabled(law) else None, "seen": seen, "low": tails[1].value < tails[0].value}


def carried_out(page: "Page", numbers: Numbers) -> Iterator[Section]:
    if page.wanted and "p_value" in numbers and "observed" not in page.problem.ask and not page.analysis.cells:
        yield Section("on_the_data", tuple(statistic_steps(page)))
    if numbers:
        yield Section("glrt", tuple(_decision(page, numbers)))
    if "pd" in numbers:
        yield Section("glrt_power", (step("power_at", **power_working(page, numbers, _cuts(page, numbers))),))


def _decision(page: "Page", numbers: Numbers) -> Iterator[Step]:
    analysis, reduction, level = page.analysis, page.analysis.reduction, page.test.level
    law = null_law(page)
    data = {"numbers": numbers, "reduction": reduction, "level": level, "law": law if is_tabled(law) else None}
    if "threshold" in numbers:
        data |= {"simulated": bool(analysis.null_law and analysis.null_law.method == "simulated")}
        data |= {"equal": within("equal_tails", page.numbers), **_beside_the_threshold(page, numbers)}
        lead = page.lead() | {"values": _shown_values(page)}
        data["cuts"] = _cuts(page, numbers)
        yield step("critical_region", **data, **lead)
    if "p_value" in numbers:
        yield step(
            "glrt_verdict",
            **data,
            tails=_as_extreme(page, numbers["p_value"]),
            seen=page.numbers.get("observed.statistic"),
        )


def _as_extreme(page: "Page", p_value: Estimate) -> list[tuple[int, bool, Estimate]]:
    """The two tails of counts in which L is at least the data's, and their chances, if those add up to the p-value."""
    reduction, found = page.analysis.reduction, []
    if not reduction or not reduction.pivot.lattice or len(reduction.edges) > 1:
        return []
    for cut, above in _cuts(page, {"gamma": page.numbers["observed.llr"]}):
        chance = value_of(reduction.pivot.tails(reduction.edges[0])[not above], page, {T.name: cut.value})
        found += [(int(cut.value), above, chance)] if chance else []
    return found if np.isclose(sum(one[2].value for one in found), p_value.value, rtol=1e-9, atol=0) else []


def _beside_the_threshold(page: "Page", numbers: Numbers) -> dict[str, Any]:
    """For counts, the size of the next larger region. Otherwise the same region in the units of the data."""
    reduction, t, names = page.analysis.reduction, numbers["threshold"].value, page.analysis.names
    if not (reduction and reduction.side and np.isfinite(t)):
        return {}
    pivot = reduction.pivot
    if pivot.lattice:
        return {"next": (int(t - reduction.side), Estimate(float(page.test.call("pfa", t - reduction.side))))}
    if pivot.structure == "extreme":
        return _solved(page, t)
    if pivot.structure == "gaussian_contrast":
        quantity, cut = pivot.facts["estimate"], t * pivot.facts["error"]
        quantity, cut = (
            (quantity - pivot.facts["cut"], cut) if reduction.folded else (quantity, cut + pivot.facts["cut"])
        )
    elif pivot.structure == "gamma_sum":
        quantity = pivot.facts["sums"][0].mean.as_independent(*names.formulas, sp.Sum, as_Add=False)[1]
        line = line_in(pivot.statistic.subs(quantity, Z), Z) if quantity != 1 else None
        slope = line and not names.has_data(line[0]) and value_of(line[0], page)
        cut = (t - line[1]) / line[0] if line and slope and slope.value > 0 else quantity
    else:
        return {}
    number = None if names.has_data(cut) or quantity == pivot.statistic else value_of(cut, page)
    scale = pivot.facts["error"] if pivot.structure == "gaussian_contrast" and cut == t * pivot.facts["error"] else None
    return {"units": (abs(quantity) if reduction.folded else quantity, number, scale)} if number else {}


def _solved(page: "Page", t: float) -> dict[str, Any]:
    """The threshold's formula, with the values that make it `t`."""
    formula, own = page.analysis.formulas.get("threshold_for"), page.problem.own
    given = {own.pfa.name: page.problem.false_alarm}
    for one in () if formula is None else formula.args if isinstance(formula, sp.Min | sp.Max) else [formula]:
        if (value := value_of(one, page, {own.pfa.name: page.test.level})) and np.isclose(value.value, t):
            return {"solved": (one, known_values(page) | given)}
    return {}


def power_working(page: "Page", numbers: Numbers, cuts: Any) -> dict[str, Any]:
    analysis, reduction = page.analysis, page.analysis.reduction
    truth = {one.name: page.values[one.name] for one in analysis.true_values}
    data: dict[str, Any] = {"numbers": numbers, "truth": truth, "reduction": reduction}
    named = alternative(analysis) if reduction else {}
    if not named or not (value := value_of(named["value"], page, truth)):
        return data
    known = known_values(page) | truth
    law = named["general"] and named["general"].map(lambda part: put_values(part, known))
    data |= {"law": law, "null": null_law(page), "value": value}
    if named["symbol"] not in analysis.unknowns:
        data |= {"symbol": named["symbol"], "shift": named["shift"], "put_in": in_numbers(named["shift"], page, truth)}
    if reduction.pivot.structure == "extreme" and 0 < numbers["pd"].value < 1 and not reduction.pivot.lattice:
        facts = reduction.pivot.facts
        data["within"] = every_one(facts["within"].xreplace({T: analysis.problem.own.t}), facts["count"])
    return data | {"tails": _tails_at_the_truth(page, cuts, numbers["pd"])}


def _tails_at_the_truth(page: "Page", cuts: Any, power: Estimate) -> list[tuple[Estimate, bool, Estimate]]:
    """The pieces of a two-sided region and their chances, if those add up to the power."""
    pivot, found = page.analysis.reduction.pivot, []
    truth = {one.name: page.values[one.name] for one in page.analysis.true_values}
    for cut, above in cuts:
        chance = value_of(pivot.tails(pivot.truth)[not above], page, truth | {T.name: cut.value})
        found += [(cut, above, chance)] if chance else []
    return found if np.isclose(sum(one[2].value for one in found), power.value, rtol=1e-7, atol=0) else []


def _cuts(page: "Page", numbers: Numbers) -> list[tuple[Estimate, bool]]:
    """Where the decision changes along the usual statistic, and whether H0 is rejected above. L must confirm each."""
    test, reduction = page.test, page.analysis.reduction
    if not reduction or reduction.side or "gamma" not in numbers or not np.isfinite(gamma := numbers["gamma"].value):
        return []
    found = []
    for cut in test.call("critical_values", gamma):
        steps = np.array([-1, 1]) * (1 if reduction.pivot.lattice else 1e-7 * abs(cut) + 1e-12)
        with np.errstate(all="ignore"):
            ratios = evaluate(reduction.llr, test.scope(None) | {T.name: cut + steps})
        below, above = ~(ratios < gamma - 1e-10 * abs(gamma) * reduction.pivot.lattice)
        if below == above:
            return []
        found.append((Estimate(float(cut)), bool(above)))
    return found
