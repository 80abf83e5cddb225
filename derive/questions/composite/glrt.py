"""The generalised likelihood-ratio test of a level: its threshold, its exact size and its power; and its p-value."""

import math
from collections.abc import Iterable
from typing import Any

import numpy as np
import sympy as sp

from derive.algebra import NoClosedForm, neat
from derive.evaluation.substitution import substituted
from derive.model.problem import ProblemRecord, Values
from derive.model.results import Closed, Estimate, Numbers, known, under, within
from derive.model.steps import Section
from derive.questions.base import Page
from derive.questions.composite.base import OfUnknowns, raw_check
from derive.questions.composite.large_sample import LargeSample
from derive.verification.numbers import Check


def _why_not(analysis: Any) -> str:
    return analysis.null_law.data["reason"] if analysis.null_law and not analysis.null_law.method else ""


class Glrt(OfUnknowns):
    def is_default(self, problem: ProblemRecord) -> bool:
        return True

    def is_shown(self, problem: ProblemRecord) -> bool:
        """Where the tables of counts are too many to list, the large-sample tests answer, unless this is asked for."""
        cells: tuple[int, ...] = getattr(problem.composite, "cells", ())
        seen: Any = problem.observed
        if len(cells) == 1 and "ask" not in problem.given and seen and all(one.is_Integer for one in seen):
            from derive.numerics.glrt import MOST_OUTCOMES

            return math.comb(int(sum(seen)) + cells[0] - 1, cells[0] - 1) * cells[0] <= MOST_OUTCOMES
        return super().is_shown(problem)

    def answer(self, test: Any) -> Numbers:
        if _why_not(test.analysis):
            return {}
        found = {
            name: test.chance(p) for name, p in test.on_data(lambda x: {"p_value": test.call("p_value", *x)}).items()
        }
        if test.level is None:
            return under("glrt", found)
        t = test.threshold
        found["pfa"] = size = test.chance(test.call("pfa", t))
        # The threshold is as doubtful as the level that it was set by.
        near = (
            test.call("threshold_for", np.clip(test.level + np.array([-0.5, 1]) * size.error, 0, 1))
            if size.error > 1e-9 * test.level
            else [t]
        )
        slip = float(np.nan_to_num(np.ptp(near), posinf=0)) or abs(t) * 1e-12 * bool(size.error and np.isfinite(t))
        found |= {"gamma": Estimate(float(test.call("llr_of_statistic", t)), slip), "threshold": Estimate(t, slip)}
        if test.has_power:
            spread = float(np.ptp(test.call("pd", np.array(near))))
            found |= {name: test.chance(test.call(name, t)) + Estimate(0.0, spread) for name in ("pd", "pmiss")}
        return under("glrt", found)

    def formulas(self, analysis: Any) -> Closed:
        own, level, found = analysis.problem.own, analysis.problem.false_alarm, {}
        for name, source in (("threshold", "threshold_for"), ("pd", "roc")) if level is not None else ():
            try:
                found[name] = neat(substituted(analysis.formulas[source], {own.pfa: level}), analysis.hypotheses.facts)
            except (KeyError, NoClosedForm):
                continue
        return Closed(under("glrt", known(found | {"pmiss": sp.S.One - found["pd"] if "pd" in found else None})))

    def check(self, check: Check, analysis: Any) -> None:
        if not check.numbers:
            return
        test, side = analysis.at(check.values), analysis.side
        cuts, sizes = [], []
        if "glrt.p_value" in check:
            seen = float(test.call("statistic", *test.data[0]))
            tail = float(test.call("pfa", seen))
            # Only where L is constant on H0's side, and as low as it can be, does more than the tail reach it.
            lowest = (
                analysis.is_one_sided
                and test.call("llr_of_statistic", seen - side * (1e-3 * abs(seen) + 1))
                == test.call("llr", *test.data[0])
                < np.inf
            )
            check.between(
                "glrt.p_value",
                tail * (1 - 1e-6),
                1.0 if lowest else tail + 1e-6 * (not analysis.is_one_sided) * (tail > 0.999),
            )
            cuts, sizes = [seen], [tail]
        if "glrt.threshold" in check:
            t = check["glrt.threshold"]
            check.equal("glrt.threshold", test.threshold)
            check.equal("glrt.gamma", test.call("llr_of_statistic", t), 1e-12)
            check.equal("glrt.pfa", size := test.call("pfa", t))
            check.between("glrt.pfa", 0, test.level)
            for name in ("pd", "pmiss") if test.has_power else ():
                check.equal(f"glrt.{name}", test.call(name, t))
            cuts, sizes = [*cuts, t], [*sizes, size]
        exact = not analysis.null_law or analysis.null_law.method not in ("simulated", "listed")
        if exact and check.values is check.problem.values:
            return  # The module's law has been simulated at these values already.
        raw, error = raw_check(check, analysis), test.call("error_of", np.array(sizes))
        draws = 400 if analysis.method["llr"] != "closed form" else 4000
        raw.sizes(np.array(cuts), np.array(sizes), draws, error)
        if "glrt.pd" in check:
            truth = {name: value for name, value in raw.centre.items() if name in raw.raw.unknowns(1)}
            low, high = raw.share(1, truth, np.array(cuts[-1:]), draws)
            check.between("glrt.pd", low[0], high[0])

    def steps(self, page: Page) -> Iterable[Section]:
        from derive.analysis.composite.carrying_out import carried_out

        if page.wanted and _why_not(page.analysis) and "wilks.df" in page.numbers:
            return LargeSample("wilks").steps(page)  # With no exact law, a part gets the large-sample test.
        return carried_out(page, within("glrt", page.numbers))

    def finding(self, analysis: Any, values: Values) -> str:
        return f"no exact threshold or p-value is given: {reason}" if (reason := _why_not(analysis)) else ""

    def meaning(self, name: str, analysis: Any) -> str:
        simulated = analysis.null_law is not None and analysis.null_law.method == "simulated"
        words = {
            "pfa": "the greatest over H0",
            "p_value": "exact" if not simulated else "simulated",
            "pd": "at the true values given",
        }
        return words.get(name.removeprefix("glrt."), "")


QUESTIONS = [Glrt("glrt", synonyms=("lrt", "likelihood_ratio", "neyman_pearson", "p_value", "roc"), rank=20)]
