"""Tests of normal means in which each sample keeps its own variance: Welch's t test, and the large-sample z test."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import sympy as sp
from scipy import special

from derive.evaluation.floats import evaluate
from derive.model.problem import ProblemRecord, Values
from derive.model.results import Estimate, Numbers, under, within
from derive.model.steps import Section, step
from derive.model.symbols import X
from derive.questions.base import Page
from derive.questions.composite.base import OfUnknowns
from derive.verification.numbers import Check


class _Means(NamedTuple):
    """H0 sets the first mean, less the second if there is one, to `null`."""

    expression: sp.Expr
    null: sp.Expr
    side: int


@dataclass(frozen=True)
class Unpooled(OfUnknowns):
    always: bool = False
    student: bool = False

    def _means(self, analysis: Any) -> _Means | None:
        channels, model = analysis.hypotheses.channels[1], analysis.model
        if analysis.cells or not model.has_model or not 1 + self.student <= len(channels) == len(model.samples) <= 2:
            return None
        stated = analysis.equalities[0] if len(analysis.equalities) == 1 else model.conditions[1]
        sides = {"==": 0, ">": 1, ">=": 1, "<": -1, "<=": -1}
        if not stated.is_Relational or stated.rel_op not in sides or stated.rel_op == "==" and not analysis.equalities:
            return None
        if not all(one.gaussian and one.normal[0] == X and one.count is not None for one in channels):
            return None
        means, spreads = [one.normal[1] for one in channels], [one.normal[2] for one in channels]
        if not {*means} <= {*analysis.unknowns} or sp.Tuple(*spreads).has(*means, analysis.names.index):
            return None
        expression = means[0] - sum(means[1:])
        for sign in (1, -1):
            if not (null := sp.expand(expression - sign * (stated.lhs - stated.rhs))).has(*analysis.unknowns):
                return _Means(expression, null, sign * sides[stated.rel_op])
        return None

    def _worked(self, test: Any, means: _Means, data: list[Any]) -> dict[str, float]:
        if any(x.size < 2 for x in data):
            return {}
        shares = np.array([x.var(ddof=1) / x.size for x in data])
        if not (error := np.sqrt(shares.sum())):
            return {}
        estimate = data[0].mean() - sum(x.mean() for x in data[1:])
        exact = error**4 / sum(share**2 / (x.size - 1) for share, x in zip(shares, data, strict=True))
        free, statistic = np.floor(exact + 1e-9), (estimate - evaluate(means.null, test.scope(None))) / error
        beyond = -means.side * statistic if means.side else -abs(statistic)
        tail = special.stdtr(free, beyond) if self.student else special.ndtr(beyond)
        found = {
            "statistic": statistic,
            "p_value": tail * (1 if means.side else 2),
            "estimate": estimate,
            "error": error,
        }
        found |= {"df": free, "exact_df": exact} if self.student else {}
        if test.level is not None:
            for name, share in (("half", test.level / 2), ("point", test.level / (1 if means.side else 2))):
                found[name] = -(special.stdtrit(free, share) if self.student else special.ndtri(share))
            found |= {"interval.lo": estimate - found["half"] * error, "interval.hi": estimate + found["half"] * error}
        return found

    def answer(self, test: Any) -> Numbers:
        means = self._means(test.analysis)
        found = test.on_data(lambda data: self._worked(test, means, data)) if means else {}
        names = ("statistic", "df", "p_value", "interval.lo", "interval.hi") * ("statistic" in found)
        return under(self.name, {name: Estimate(found[name]) for name in names if name in found})

    def check(self, check: Check, analysis: Any) -> None:
        if not check.numbers or not (means := self._means(analysis)):
            return
        from scipy import stats

        test = analysis.at(check.values)
        null, (first, *second) = float(evaluate(means.null, test.scope(None))), test.data[0]
        want = stats.ttest_ind(first - null, *second, equal_var=False) if second else stats.ttest_1samp(first - null, 0)
        law = stats.t(int(want.df + 1e-9)) if self.student else stats.norm()
        tail = law.sf(means.side * want.statistic) if means.side else 2 * law.sf(abs(want.statistic))
        found = {"statistic": want.statistic, "df": int(want.df + 1e-9), "p_value": tail}
        if test.level is not None:
            low, high = want.confidence_interval(0.5)
            error = (high - low) / 2 / stats.t.isf(0.25, want.df)
            ends = (low + high) / 2 + null + error * np.array(law.interval(1 - test.level))
            found |= {"interval.lo": ends[0], "interval.hi": ends[1]}
        for name, value in found.items():
            check.equal(f"{self.name}.{name}", value, 1e-8)

    def is_shown(self, problem: ProblemRecord) -> bool:
        return self.name in problem.ask

    def steps(self, page: Page) -> Iterable[Section]:
        from derive.analysis.composite.carrying_out import summarised
        from derive.analysis.composite.pivots import named_law
        from derive.analysis.composite.putting_in import in_full

        numbers, means, test = within(self.name, page.numbers), self._means(page.analysis), page.test
        if not (means and "statistic" in numbers):
            return [Section(self.name, (step("no_unpooled_test"),))]
        found = {k: in_full(Estimate(v)) for k, v in test.on_data(lambda x: self._worked(test, means, x)).items()}
        squared = any(one.kind == "sd" for one in page.problem.summaries)
        rows = [
            (one.name, x.size, *(in_full(Estimate(v)) for v in (x.mean(), x.std(ddof=1) if squared else x.var(ddof=1))))
            for one, x in zip(page.analysis.model.samples, test.data[0], strict=True)
        ]
        free = sp.Integer(round(found["df"].value)) if self.student else None
        law = named_law("StudentT", free) if free else named_law("Normal", sp.S.Zero, sp.S.One)
        null = in_full(Estimate(float(evaluate(means.null, test.scope(None)))))
        data = {"rows": rows, "squared": squared, "found": found, "law": law, "null": null, "name": self.name}
        data |= {"letter": "T" if self.student else "Z", "expression": means.expression}
        steps = [*summarised(page, spread=True), step("unpooled_error", **data)]
        wanted = [word for word in page.wanted or () if word.startswith(self.name)]
        if not wanted or any("interval" not in word for word in wanted):
            point = found.get("point") and Estimate(found["point"].value * (means.side or 1))
            verdict = {"z": numbers["statistic"], "side": means.side, "point": point, "level": test.level}
            verdict["numbers"] = {"p_value": numbers["p_value"]}
            steps += [step("unpooled_statistic", **data), step("z_verdict", **data, **verdict)]
        if "half" in found and any("interval" in word for word in wanted):
            places = max(2 - int(np.floor(np.log10(found["half"].value * found["error"].value))), 0)
            ends = [f"{numbers[name].value:.{places}f}" for name in ("interval.lo", "interval.hi")]
            steps.append(step("unpooled_interval", **data, ends=ends))
        return [Section(self.name, tuple(steps))]

    def finding(self, analysis: Any, values: Values) -> str:
        return "it needs a hypothesis on a normal mean, or on the difference of two" * (not self._means(analysis))

    def meaning(self, name: str, analysis: Any) -> str:
        return (
            "Satterthwaite's, rounded down" if name.endswith(".df") else "an approximation, from the sample variances"
        )


QUESTIONS = [Unpooled("welch", student=True, rank=33), Unpooled("z_of_means", rank=34)]
