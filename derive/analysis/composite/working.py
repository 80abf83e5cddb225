"""The steps of a generalised likelihood-ratio test: the estimates, the ratio, its law, and the test on the data."""

from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
import sympy as sp

from derive.analysis.composite.channels import Channel
from derive.analysis.composite.estimates import Maximum
from derive.analysis.composite.formulas import by_logarithms
from derive.analysis.composite.pivots import T
from derive.estimation.likelihood import hat
from derive.evaluation.floats import evaluate
from derive.model.aggregates import FiniteSum
from derive.model.distributions import Multinomial
from derive.model.results import Estimate, Numbers, within
from derive.model.steps import Section, Step, step
from derive.model.symbols import X

if TYPE_CHECKING:
    from derive.analysis.composite import CompositeAnalysis
    from derive.questions.base import Page

Rows = list[tuple[sp.Expr, sp.Expr]]


def derivation(analysis: "CompositeAnalysis") -> Iterator[Section]:
    writer = _Derivation(analysis)
    yield Section("estimation", tuple(writer.counts() if analysis.cells else writer.estimates()))
    yield Section("reduction", (writer.ratio(),))
    yield Section("null_law", tuple(writer.law()))


class _Derivation:
    def __init__(self, analysis: "CompositeAnalysis") -> None:
        self.analysis: Any = analysis
        self.reduction: Any = analysis.reduction
        self.names = analysis.names
        self.statistic = sp.Symbol(analysis.problem.own.statistic.name, real=True)
        self.defined: set[sp.Symbol] = set()
        self.stated: set[tuple[sp.Symbol, sp.Expr]] = set()

    def definitions(self, *formulas: sp.Basic | None) -> Rows:
        """Those of the names that these formulas are the first to use."""
        used = self.names.used_by(*(formula for formula in formulas if formula is not None))
        fresh = [symbol for symbol in used if symbol not in self.defined]
        self.defined.update(fresh)
        return [_squared(symbol, self.names.formulas[symbol]) for symbol in fresh]

    def estimates(self) -> Iterator[Step]:
        analysis, hypotheses = self.analysis, self.analysis.hypotheses
        if not analysis.model.has_model:
            for place, maxima in enumerate(analysis.maxima):
                yield self._log_likelihood(place, hypotheses.of(place), label=place)
                yield from (self._maximum(found, place) for found in maxima if found.estimates)
            return
        yield self._log_likelihood(1, analysis.unknowns, label=None)
        faces = {tuple(one.face.changes.items()): one for found in analysis.maxima[::-1] for one in found}
        yield from (self._maximum(found, None) for changes, found in faces.items() if not changes)
        # Edges that leave nothing to estimate need no step of their own.
        restricted = [found for changes, found in faces.items() if changes and (found.rules or found.searched)]
        yield from (self._maximum(found, 0 if analysis.equalities else None) for found in restricted)
        if any(one.face.on_edge for one in faces.values()):
            yield step("estimate_or_edge")

    def _log_likelihood(self, place: int, unknowns: Any, label: int | None) -> Step:
        channels = self.analysis.hypotheses.channels[place]
        whole = sp.Add(*map(_log_likelihood, channels))
        if all(isinstance(sample.laws[place], Multinomial) for sample in self.analysis.model.samples):
            # The channels are Poisson stand-ins, whose means add up to a constant.
            whole = sp.Add(*(term for term in sp.Add.make_args(sp.expand_mul(whole)) if term.has(sp.log, sp.loggamma)))
            whole = by_logarithms(whole, lambda weight, argument: weight * sp.log(argument))
        # Under one model, terms that are free of the unknowns cancel in the ratio.
        plain = label is not None or all(channel.gaussian for channel in channels)
        dropped, kept = (sp.S.Zero, whole) if plain else whole.as_independent(*unknowns, as_Add=True)
        moving = [one for one in channels if sp.Tuple(*one.support).has(*unknowns)]
        data = {"formula": kept, "constant": dropped != 0, "supports": [(one.data, one.support) for one in moving]}
        return step("model_log_likelihood", **data, label=label, unknowns=tuple(unknowns), rows=self.definitions(kept))

    def _maximum(self, found: Maximum, place: int | None) -> Step:
        mark = "_0" if found.face.changes else ""
        own = {symbol: found.estimates[symbol] for symbol in found.rules}
        named = {one for one in own.values() if one in self.names.formulas and "_hat" in one.name}
        rows = self.definitions(*own.values())
        plain = {one: value for one, value in own.items() if value not in named and (one, value) not in self.stated}
        rows += [(sp.Symbol(hat(one).name + mark), value) for one, value in plain.items()]
        self.stated.update(plain.items())
        rules = {rule: [one for one in own if found.rules[one] == rule] for rule in found.rules.values()}
        listed = [
            one for one in found.searched if one in {*self.analysis.model.choices, *self.analysis.hypotheses.onsets}
        ]
        data = {"rows": rows, "rules": rules, "searched": [one for one in found.searched if one not in listed]}
        restriction = [sp.Eq(*change, evaluate=False) for change in found.face.changes.items()]
        return step("maximum", **data, listed=listed, restriction=restriction, place=place)

    def counts(self) -> Iterator[Step]:
        analysis = self.analysis
        yield step("cell_likelihood", table=len(analysis.model.cells) == 2, expected=analysis.cells.expected)
        if analysis.unknowns:
            yield self._log_likelihood(0, analysis.unknowns, label=None)
            yield from (self._maximum(found, 0) for found in analysis.maxima[0])

    def ratio(self) -> Step:
        analysis, reduction = self.analysis, self.reduction
        if analysis.cells:
            return step("cell_ratio", free=analysis.cells.free, shape=analysis.model.cells)
        forms = [analysis.ratio_in_estimates]
        if reduction:
            forms.append(reduction.llr.xreplace({T: abs(self.statistic) if reduction.folded else self.statistic}))
        forms = [form for form in forms if form is not None]
        data: dict[str, Any] = {"forms": forms, "reciprocals": [*map(_reciprocal, forms)] * bool(analysis.equalities)}
        if not reduction:
            return step("ratio_of_maxima", **data, rows=self.definitions(*forms), nested=bool(analysis.equalities))
        statistic = reduction.pivot.facts.get("plain", reduction.pivot.statistic)
        data |= {"statistic": statistic, "rows": self.definitions(statistic, *forms), "reduction": reduction}
        return step("reduced_ratio", **data, nested=bool(analysis.equalities))

    def law(self) -> Iterator[Step]:
        analysis, reduction = self.analysis, self.reduction
        if not reduction:
            yield step("law_of_the_ratio", method=analysis.null_law.method, cells=bool(analysis.cells))
            return
        pivot, own = reduction.pivot, analysis.problem.own
        facts = dict(pivot.facts) | {"quantity": analysis.focus and analysis.focus.quantity}
        facts |= {"within": facts["within"].xreplace({T: own.t})} if "within" in facts else {}
        wide = analysis.model.conditions[0].has(sp.Le, sp.Lt, sp.Ge, sp.Gt)
        laws = [pivot.law(edge) for edge in reduction.edges]
        tested = analysis.focus.quantity.free_symbols if analysis.focus else sp.Tuple(*analysis.equalities).free_symbols
        nuisances = [one for one in analysis.unknowns if one not in tested and one not in analysis.hypotheses.phases]
        data = {"law": laws[0] if len(laws) == 1 else None, "on_edge": wide, "nuisances": nuisances}
        yield step(f"law_from_{pivot.structure}", **facts, **data, **self.alternative())
        formulas = {name: analysis.formulas.get(name) for name in ("pfa", "threshold_for")}
        yield step("test_of_size", **data, **formulas, reduction=reduction, edges=len(laws))
        if "ump" not in analysis.problem.ask and uniformity(analysis) in ("monotone", "two_sided"):
            yield uniformity_step(analysis)
        yield step("power_function", **self.alternative(), reduction=reduction, roc=self._power())

    def alternative(self) -> dict[str, Any]:
        """The statistic's law at the true values, through one named number if that is not just an unknown."""
        pivot, taken = self.reduction.pivot, self.analysis.problem.taken_names
        squared = pivot.structure == "gaussian_subspace"
        wishes = ("lambda", "delta") if squared else ("delta",) if pivot.span.lo == -sp.oo else ("rho",)
        name = next(
            one for one in (*wishes, "eta", "zeta", "kappa", "xi") if one not in {n.split("_")[0] for n in taken}
        )
        symbol = pivot.truth if pivot.truth.is_Symbol else sp.Symbol(name, positive=squared or None, real=True)
        value = pivot.truth.base if squared and pivot.truth.is_Pow else pivot.truth ** (1 + squared)
        z = sp.sqrt(symbol) if squared else symbol
        return {"general": pivot.law(z), "symbol": symbol, "value": value, "z": z}

    def _power(self) -> sp.Expr | None:
        """At the threshold, in the named number."""
        if not self.reduction.side:
            return None
        inside = self.reduction.facts.within(T, *self.reduction.span)
        return inside.tidy(self.reduction.rate(self.alternative()["z"])).xreplace({T: self.analysis.problem.own.t})


def _log_likelihood(channel: Channel) -> sp.Expr:
    """A Gaussian's keeps its usual shape."""
    form = channel.gaussian
    if not form or form[0] != X or form[2].has(channel.names.index):
        return channel.total(channel.log_density)
    square = (channel.data - form[1]) ** 2
    square = square if channel.count is None else FiniteSum(square, (channel.names.index, 0, channel.count - 1))
    return -channel.size / 2 * sp.log(2 * sp.pi * form[2], evaluate=False) - square / (2 * form[2])


def _squared(symbol: sp.Symbol, formula: sp.Expr) -> tuple[sp.Expr, sp.Expr]:
    """A spread reads better by its square."""
    roots = [factor for factor in sp.Mul.make_args(formula) if factor.is_Pow and factor.exp.is_Rational]
    return (symbol**2, formula**2) if any(root.exp == sp.S.Half for root in roots) else (symbol, formula)


def _reciprocal(llr: sp.Expr) -> sp.Expr:
    """exp(-L), with each logarithm as a power."""
    if llr.is_Piecewise:
        return sp.Piecewise(*((_reciprocal(value), when) for value, when in llr.args), evaluate=False)
    parts = [term.as_independent(sp.log, as_Add=False) for term in sp.Add.make_args(llr)]
    powers = [sp.Pow(one.args[0], -weight, evaluate=False) for weight, one in parts if isinstance(one, sp.log)]
    rest = sp.Add(*(weight * one for weight, one in parts if not isinstance(one, sp.log)))
    return sp.Mul(*powers, *[sp.exp(-rest)] * (rest != 0), evaluate=False)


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
    return step("uniformity_with_unknowns", reason=reason, **data, lattice=bool(reduction and reduction.pivot.lattice))


def on_the_data(page: "Page") -> Iterator[Section]:
    analysis, test, numbers = page.analysis, page.test, page.numbers
    if "observed.llr" not in numbers:
        return
    lead = page.lead() | {"values": _known(page)}
    estimates = {key: within(prefix, numbers) for key, prefix in (("free", "mle"), ("null", "mle_h0"))}
    estimates = {key: {name: _in_full(one) for name, one in found.items()} for key, found in estimates.items()}
    fixed = {str(one) for found in analysis.maxima[0] for one in found.face.changes}
    estimates["null"] = {
        name: one for name, one in estimates["null"].items() if name not in fixed and one != estimates["free"].get(name)
    }
    data: dict[str, Any] = {"llr": numbers["observed.llr"], "hats": {one.name: hat(one) for one in analysis.unknowns}}
    if analysis.cells:
        seen = test.data[0][0]
        data |= {"seen": np.atleast_2d(seen), "expected": np.atleast_2d(test.call("expected", seen))}
        yield Section("on_the_data", (step("expected_counts", **data, **estimates, **lead),))
        return
    if reduction := analysis.reduction:
        formula = reduction.pivot.facts.get("plain", reduction.pivot.statistic)
        used = {str(symbol): symbol for symbol in sp.ordered(formula.free_symbols) if symbol in analysis.names.formulas}
        found = test.on_data(lambda x: {name: _at(one, test, x) for name, one in (used | {"": formula}).items()})
        data |= {"statistic": Estimate(found.pop(""))} if "" in found else {}
        if "statistic" in data and len(found) == len(used) and not formula.has(sp.Sum, sp.Indexed):
            # With four figures in each part, the arithmetic that is shown must still come out.
            named = {name: _in_full(Estimate(value)) for name, value in found.items()}
            rounded = {name: float(one.exact or f"{one.value:.4g}") for name, one in named.items()}
            if np.isclose(_at(formula, test, test.data[0], rounded), data["statistic"].value, rtol=5e-3, atol=0):
                data |= {"formula": formula, "named": named}
    yield Section("on_the_data", (step("estimates_on_the_data", **data, **estimates, **lead),))


def _in_full(number: Estimate) -> Estimate:
    """With its exact form, if that is a short decimal, as the mean of typed data often is."""
    short = f"{number.value:.7g}"
    plain = (
        not number.error and np.isfinite(number.value) and abs(float(short) - number.value) <= 1e-13 * abs(number.value)
    )
    return replace(number, exact=sp.Rational(short)) if plain else number


def _at(formula: sp.Expr, test: Any, data: list[Any], changes: Any = ()) -> float:
    with np.errstate(all="ignore"):
        return float(np.ravel(evaluate(formula, test.scope(data) | dict(changes)))[0])


def _known(page: "Page") -> dict[str, Any]:
    return {name: value for name, value in page.values.items() if name not in map(str, page.analysis.unknowns)}


def carried_out(page: "Page", numbers: Numbers) -> Iterator[Section]:
    analysis, test = page.analysis, page.test
    if not numbers:
        return
    simulated = bool(analysis.null_law and analysis.null_law.method == "simulated")
    data = {"numbers": numbers, "reduction": analysis.reduction, "level": test.level, "simulated": simulated}
    seen = page.numbers.get("observed.statistic")
    steps = [step("critical_region", **data, cuts=_cuts(page, numbers), **page.lead() | {"values": _known(page)})]
    yield Section(
        "glrt", (*steps * ("threshold" in numbers), *[step("glrt_verdict", **data, seen=seen)] * ("p_value" in numbers))
    )
    if "pd" in numbers:
        truth = {one.name: page.values[one.name] for one in analysis.true_values}
        named = _Derivation(analysis).alternative() if analysis.reduction else {}
        if named and named["symbol"] not in analysis.unknowns:
            scope = test.scope(None) | {name: float(value) for name, value in truth.items()}
            data |= {"symbol": named["symbol"], "value": Estimate(float(np.ravel(evaluate(named["value"], scope))[0]))}
        yield Section("glrt_power", (step("power_at", **data, truth=truth),))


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
