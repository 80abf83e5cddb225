"""Wilks', Wald's and the score test: three statistics that are chi-square under H0 when the samples are many."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import sympy as sp
from scipy import special

from derive.algebra import vanishes
from derive.evaluation.floats import evaluate
from derive.model.problem import ProblemRecord, Values
from derive.model.results import Estimate, Numbers, under, within
from derive.model.steps import Section, step
from derive.questions.base import Page
from derive.questions.composite.base import OfUnknowns, raw_check
from derive.verification.numbers import Check


class Restriction(NamedTuple):
    """What is tested: each gap is 0 on H0's edge, and H1 lies to one `side` of it, or to both."""

    gaps: list[sp.Expr]
    null: Any
    """The greatest likelihood on that edge."""
    side: int = 0


def restriction_of(analysis: Any) -> Restriction | None:
    if analysis.model.choices or analysis.hypotheses.onsets:
        return None
    if analysis.equalities:
        return Restriction([one.lhs - one.rhs for one in analysis.equalities], analysis.maxima[0][0])
    other = analysis.model.conditions[1]
    if not isinstance(other, sp.Gt | sp.Ge | sp.Lt | sp.Le) or other.has(sp.Abs) or _free(analysis).searched:
        return None
    other = other if other.lhs.has(*analysis.unknowns) else other.reversed
    gap, side = other.lhs - other.rhs, 1 if isinstance(other, sp.Gt | sp.Ge) else -1
    edges = [one for one in analysis.maxima[0] if len(one.face.changes) == 1 and not one.searched]
    return next((Restriction([gap], one, side) for one in edges if vanishes(gap.xreplace(one.face.changes))), None)


def _free(analysis: Any) -> Any:
    """The greatest likelihood with no restriction, though a one-sided H1 may not allow its estimates."""
    from derive.analysis.composite.spaces import Face

    return analysis.hypotheses.maximum(Face({}), 1)


def point_of(maximum: Any, test: Any, data: list[Any]) -> dict[str, float]:
    scope = test.scope(data)
    return {one.name: float(np.ravel(evaluate(value, scope))[0]) for one, value in maximum.estimates.items()}


def free_point(test: Any, data: list[Any]) -> dict[str, float]:
    return point_of(_free(test.analysis), test, data)


def why_not(analysis: Any, name: str) -> str:
    """Why the large-sample law of this statistic does not apply, if it does not."""
    if analysis.cells:
        return ""
    found = restriction_of(analysis)
    if not found or found.side and name == "wilks":
        return "they need an H0 that sets parameters equal to something, against everything else"
    tested = [one for one in analysis.unknowns if sp.Tuple(*found.gaps).has(one)]
    if any(end.has(*tested) for channel in analysis.hypotheses.channels[1] for end in channel.support):
        return "the support depends on a tested parameter"
    if any(vanishes((one.lhs - one.rhs).xreplace(found.null.face.changes)) for one in analysis.hypotheses.bounds):
        return "H0 lies on an edge of the parameters' range"
    return "" if set(found.null.estimates) == set(analysis.unknowns) else "a parameter of H1 has no meaning under H0"


def regular(analysis: Any) -> list[sp.Symbol]:
    ends = sp.Tuple(*(end for channel in analysis.hypotheses.channels[1] for end in channel.support))
    return [one for one in analysis.unknowns if not ends.has(one)]


def _restriction(analysis: Any) -> Restriction:
    return restriction_of(analysis) or Restriction([], None)


def _freedom(analysis: Any) -> int:
    return analysis.cells.free if analysis.cells else len(_restriction(analysis).null.face.changes)


def _point(name: str, test: Any, data: list[Any]) -> dict[str, float]:
    """Where the information is taken: at the free estimates, or at H0's with its values for H1's own unknowns."""
    if (found := _restriction(test.analysis)).side:
        return free_point(test, data) if name == "wald" else point_of(found.null, test, data)
    if name == "wald":
        return test.estimates(data, 1)
    point, changes = test.estimates(data, 0), test.analysis.maxima[0][0].face.changes
    return {one.name: float(evaluate(value, {**test.scope(data), **point})) for one, value in changes.items()} | point


def contrasts(test: Any, data: list[Any], point: dict[str, float]) -> tuple[Any, Any]:
    """Each equality's left side minus its right, and their slopes."""
    scope, gaps = {**test.scope(data), **point}, _restriction(test.analysis).gaps
    slopes = [[evaluate(gap.diff(unknown), scope) for unknown in regular(test.analysis)] for gap in gaps]
    return np.array([evaluate(gap, scope) for gap in gaps]), np.array(slopes)


def _form(vector: Any, matrix: Any) -> float:
    """v' M^-1 v, in units that keep M well scaled; NaN if M is not a finite covariance."""
    unit = np.sqrt(np.diag(matrix))
    if not np.isfinite([*vector, *np.ravel(matrix)]).all() or not unit.all():
        return np.nan
    return float(
        (vector / unit) @ np.linalg.pinv(matrix / np.outer(unit, unit), 1e-13, hermitian=True) @ (vector / unit)
    )


def _signed(square: float, test: Any, data: list[Any]) -> float:
    """The z statistic of one restriction."""
    return float(np.sign(contrasts(test, data, _point("wald", test, data))[0][0]) * np.sqrt(square))


def wald(gaps: Any, slopes: Any, information: Any) -> float:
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

    def _is_pearsons(self, analysis: Any) -> bool:
        return self.name == "score" and bool(analysis.cells)

    def _statistic(self, test: Any, data: list[Any]) -> float:
        if self.name == "wilks":
            return 2 * max(float(test.call("llr", *data)), 0.0)
        if test.analysis.cells:
            expected = test.call("expected", *data)
            return float(np.sum((data[0] - expected) ** 2 / expected)) if self.name == "score" else np.nan
        from derive.analysis.composite.information import score_and_information

        point = _point(self.name, test, data)
        score, information = score_and_information(test, data, point, regular(test.analysis))
        return wald(*contrasts(test, data, point), information) if self.name == "wald" else _form(score, information)

    def answer(self, test: Any) -> Numbers:
        side = 0 if test.analysis.cells else _restriction(test.analysis).side
        if side and self.name not in test.problem.ask or why_not(test.analysis, self.name):
            return {}
        with np.errstate(all="ignore"):
            statistic = test.on_data(lambda data: {"": self._statistic(test, data)}).get("", np.nan)
        free = _freedom(test.analysis)
        found: dict[str, float] = {"df": free} if self.name == "wilks" or self._is_pearsons(test.analysis) else {}
        if np.isfinite(statistic):
            statistic = _signed(statistic, test, test.data[0]) if side else statistic
            tail = special.ndtr(-side * statistic) if side else special.chdtrc(free, statistic)
            found |= {"statistic": statistic, "p_value": tail}
        return under(self.name, {name: Estimate(float(value)) for name, value in found.items()})

    def check(self, check: Check, analysis: Any) -> None:
        if not check.numbers:
            return
        from scipy import stats

        test, name, raw = analysis.at(check.values), f"{self.name}.statistic", raw_check(check, analysis)
        check.equal(f"{self.name}.df", free := raw.freedom())
        if name not in check:
            return
        data, side = test.data[0], 0 if analysis.cells else _restriction(analysis).side
        check.between(name, -np.inf if side else 0, np.inf)
        tail = stats.norm.sf(side * check[name]) if side else stats.chi2.sf(check[name], free)
        check.equal(f"{self.name}.p_value", tail)
        if self.name == "wilks":
            check.equal(name, 2 * check.others("observed")["observed.llr"].value, 1e-10)
        elif analysis.cells:
            check.equal(name, raw.pearson(data, test.estimates(data, 0)), 1e-10)
        else:
            point = _point(self.name, test, data)
            score, information = raw.derivatives(data, point, [one.name for one in regular(analysis)])
            want = (
                wald(*contrasts(test, data, point), information) if self.name == "wald" else _form(score, information)
            )
            ends = [_signed(one, test, data) if side else one for one in (want / 1.5, want * 1.5)]
            check.between(name, min(ends), max(ends), 1e-3)

    def _is_wanted(self, analysis: Any) -> bool:
        exact = analysis.reduction or analysis.null_law.method not in ("", "simulated", "listed")
        return self.name in analysis.problem.ask or not exact and not why_not(analysis, self.name)

    def steps(self, page: Page) -> Iterable[Section]:
        from derive.analysis.composite.approximating import large_sample_working, z_working

        analysis, numbers = page.analysis, within(self.name, page.numbers)
        if not self._is_wanted(analysis):
            return ()
        if reason := why_not(analysis, self.name):
            return [Section(self.name, (step("no_large_sample", reason=reason),))]
        stated = page.problem.false_alarm  # The critical value needs no other value.
        level = page.test.level if page.test else float(stated) if stated is not None and stated.is_number else None
        data = {"numbers": numbers, "free": _freedom(analysis), "cells": bool(analysis.cells), "level": level}
        data["critical"] = level and Estimate(float(special.chdtri(data["free"], level)))
        found = Restriction([], None) if analysis.cells else _restriction(analysis)
        data |= {"gaps": found.gaps, "name": self.name}
        if len(found.gaps) == 1 and self.name != "wilks":
            z = numbers.get("statistic")
            z = Estimate(_signed(z.value, page.test, page.test.data[0])) if z and not found.side else z
            data |= z_working(self.name, page, found, z)
        if found.side:
            return [Section(self.name, (step("z_test", **data), step("z_verdict", **data)))]
        working = large_sample_working(self.name, page, numbers.get("statistic"))
        steps = step(f"{self.name}_test", **data, **working), step("large_sample_verdict", **data)
        before = (
            [step("fisher_information", information=working["information"], apart=working.get("apart"))]
            if "information" in working
            else []
        )
        return [Section(self.name, (*before, *steps))]

    def finding(self, analysis: Any, values: Values) -> str:
        reason = why_not(analysis, self.name) if self.name in analysis.problem.ask else ""
        return f"the large-sample laws do not apply: {reason}" if reason else ""

    def meaning(self, name: str, analysis: Any) -> str:
        pearson = "Pearson's statistic; " * bool(analysis.cells and name == "score.statistic")
        signed = "the z statistic; " * bool(not analysis.cells and _restriction(analysis).side and "statistic" in name)
        return f"{pearson}{signed}a large-sample approximation" if not name.endswith(".df") else ""


QUESTIONS = [
    LargeSample("wilks", rank=30),
    LargeSample("wald", rank=31),
    LargeSample("score", synonyms=("pearson", "rao", "z_test"), rank=32),
]
