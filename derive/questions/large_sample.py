"""Wilks', Wald's and the score test: three statistics that are chi-square under H0 when the samples are many."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import sympy as sp
from scipy import special

from derive.algebra import vanishes
from derive.evaluation.floats import evaluate
from derive.model.problem import ProblemRecord, Values
from derive.model.results import Estimate, Numbers, under, within
from derive.model.steps import Section, step
from derive.questions.base import Page
from derive.questions.unknowns import OfUnknowns, raw_check
from derive.verification.numbers import Check


def why_not(analysis: Any) -> str:
    """Why the large-sample laws do not apply, if they do not."""
    if analysis.cells:
        return ""
    if not analysis.equalities or analysis.model.choices or analysis.hypotheses.onsets:
        return "they need an H0 that sets parameters equal to something, against everything else"
    null = analysis.maxima[0][0]
    if any(end.has(*_tested(analysis)) for channel in analysis.hypotheses.channels[1] for end in channel.support):
        return "the support depends on a tested parameter"
    if any(vanishes((bound.lhs - bound.rhs).xreplace(null.face.changes)) for bound in analysis.hypotheses.bounds):
        return "H0 lies on an edge of the parameters' range"
    return "" if set(null.estimates) == set(analysis.unknowns) else "a parameter of H1 has no meaning under H0"


def _tested(analysis: Any) -> list[sp.Symbol]:
    return [one for one in analysis.unknowns if sp.Tuple(*analysis.equalities).has(one)]


def _regular(analysis: Any) -> list[sp.Symbol]:
    ends = sp.Tuple(*(end for channel in analysis.hypotheses.channels[1] for end in channel.support))
    return [one for one in analysis.unknowns if not ends.has(one)]


def _freedom(analysis: Any) -> int:
    return analysis.cells.free if analysis.cells else len(analysis.maxima[0][0].face.changes)


def _null_point(test: Any, data: list[Any]) -> dict[str, float]:
    """H0's estimates, with the values that it gives to the unknowns of H1 alone."""
    point, changes = test.estimates(data, 0), test.analysis.maxima[0][0].face.changes
    return {one.name: float(evaluate(value, {**test.scope(data), **point})) for one, value in changes.items()} | point


def _contrasts(test: Any, data: list[Any], point: dict[str, float]) -> tuple[Any, Any]:
    """Each equality's left side minus its right, and their slopes."""
    scope, gaps = {**test.scope(data), **point}, [one.lhs - one.rhs for one in test.analysis.equalities]
    slopes = [[evaluate(gap.diff(unknown), scope) for unknown in _regular(test.analysis)] for gap in gaps]
    return np.array([evaluate(gap, scope) for gap in gaps]), np.array(slopes)


def _form(vector: Any, matrix: Any) -> float:
    """v' M^-1 v, in units that keep M well scaled; NaN if M is not a finite covariance."""
    unit = np.sqrt(np.diag(matrix))
    if not np.isfinite([*vector, *np.ravel(matrix)]).all() or not unit.all():
        return np.nan
    return float(
        (vector / unit) @ np.linalg.pinv(matrix / np.outer(unit, unit), 1e-13, hermitian=True) @ (vector / unit)
    )


def _wald(gaps: Any, slopes: Any, information: Any) -> float:
    unit = np.sqrt(np.diag(information))
    if not np.isfinite(information).all() or not unit.all():
        return np.nan
    return _form(gaps, (slopes / unit) @ np.linalg.pinv(information / np.outer(unit, unit), 1e-14) @ (slopes / unit).T)


@dataclass(frozen=True)
class LargeSample(OfUnknowns):
    large_sample: bool = True

    def is_default(self, problem: ProblemRecord) -> bool:
        """Pearson's test is what a table of counts asks for. The others are worked where no exact law is known."""
        return (
            self.name == "score" and bool(problem.composite and problem.composite.cells) and "observed" in problem.given
        )

    def is_shown(self, problem: ProblemRecord) -> bool:
        return self.name in problem.ask or self.name == "wilks" and "ask" not in problem.given

    def _statistic(self, test: Any, data: list[Any]) -> float:
        if self.name == "wilks":
            return 2 * max(float(test.call("llr", *data)), 0.0)
        if test.analysis.cells:
            expected = test.call("expected", *data)
            return float(np.sum((data[0] - expected) ** 2 / expected)) if self.name == "score" else np.nan
        from derive.analysis.composite.information import score_and_information

        point = test.estimates(data, 1) if self.name == "wald" else _null_point(test, data)
        score, information = score_and_information(test, data, point, _regular(test.analysis))
        return _wald(*_contrasts(test, data, point), information) if self.name == "wald" else _form(score, information)

    def answer(self, test: Any) -> Numbers:
        if why_not(test.analysis):
            return {}
        with np.errstate(all="ignore"):
            statistic = test.on_data(lambda data: {"": self._statistic(test, data)}).get("", np.nan)
        free = _freedom(test.analysis)
        found = {"df": free} if self.name == "wilks" else {}
        found |= {"statistic": statistic, "p_value": special.chdtrc(free, statistic)} if np.isfinite(statistic) else {}
        return under(self.name, {name: Estimate(float(value)) for name, value in found.items()})

    def check(self, check: Check, analysis: Any) -> None:
        if not check.numbers:
            return
        from scipy import stats

        test, name, raw = analysis.at(check.values), f"{self.name}.statistic", raw_check(check, analysis)
        check.equal("wilks.df", free := raw.freedom())
        if name not in check:
            return
        check.between(name, 0, np.inf)
        check.equal(f"{self.name}.p_value", stats.chi2.sf(check[name], free))
        data = test.data[0]
        if self.name == "wilks":
            check.equal(name, 2 * check.others("observed")["observed.llr"].value, 1e-10)
        elif analysis.cells:
            check.equal(name, raw.pearson(data, test.estimates(data, 0)), 1e-10)
        else:
            point = test.estimates(data, 1) if self.name == "wald" else _null_point(test, data)
            score, information = raw.derivatives(data, point, [one.name for one in _regular(analysis)])
            want = (
                _wald(*_contrasts(test, data, point), information) if self.name == "wald" else _form(score, information)
            )
            check.between(name, want / 1.5, want * 1.5, 1e-3)

    def _is_wanted(self, analysis: Any) -> bool:
        exact = analysis.reduction or analysis.null_law.method not in ("", "simulated", "listed")
        return self.name in analysis.problem.ask or not exact and not why_not(analysis)

    def steps(self, page: Page) -> Iterable[Section]:
        from derive.analysis.composite.approximating import large_sample_working

        analysis, numbers = page.analysis, within(self.name, page.numbers)
        if not self._is_wanted(analysis):
            return ()
        if reason := why_not(analysis):
            return [Section(self.name, (step("no_large_sample", reason=reason),))]
        level = page.test and page.test.level
        data = {"numbers": numbers, "free": _freedom(analysis), "cells": bool(analysis.cells), "level": level}
        data["critical"] = level and Estimate(float(special.chdtri(data["free"], level)))
        data["gaps"] = [one.lhs - one.rhs for one in analysis.equalities]
        working = large_sample_working(self.name, page, numbers.get("statistic"))
        steps = step(f"{self.name}_test", **data, **working), step("large_sample_verdict", name=self.name, **data)
        before = [step("fisher_information", information=working["information"])] if "information" in working else []
        return [Section(self.name, (*before, *steps))]

    def finding(self, analysis: Any, values: Values) -> str:
        reason = why_not(analysis) if self.name in analysis.problem.ask else ""
        return f"the large-sample laws do not apply: {reason}" if reason else ""

    def meaning(self, name: str, analysis: Any) -> str:
        pearson = "Pearson's statistic; " * bool(analysis.cells and name == "score.statistic")
        return f"{pearson}a large-sample approximation" if not name.endswith(".df") else ""


QUESTIONS = [
    LargeSample("wilks", rank=30),
    LargeSample("wald", rank=31),
    LargeSample("score", synonyms=("pearson", "rao"), rank=32),
]
