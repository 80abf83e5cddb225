"""The locally most powerful test: a threshold on the score, at the edge where H1 becomes H0."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import sympy as sp

from derive.errors import Unsupported
from derive.evaluation.floats import evaluate
from derive.model.aggregates import FiniteSum
from derive.model.results import Estimate, Numbers, under, within
from derive.model.steps import Section, step
from derive.model.symbols import X
from derive.numerics.crossing import crossing
from derive.questions.base import Page
from derive.questions.composite.base import OfUnknowns, raw_check
from derive.verification.numbers import Check


def _score(analysis: Any) -> tuple[sp.Expr, sp.Expr, int]:
    """One observation's score at the edge, that edge, and the side on which H1 lies."""
    focus, (channel, *others), facts = analysis.focus, analysis.hypotheses.channels[1], analysis.hypotheses.facts
    if (
        focus is None
        or [focus.quantity] != list(analysis.unknowns)
        or len(focus.cuts) != 1
        or others
        or channel.data.has(sp.re)
    ):
        raise Unsupported(
            "a locally best test needs one sample of real numbers, one unknown, and H0 at or up to one value"
        )
    edge, tested = focus.cuts[0], focus.quantity
    sides = [side for side, end in ((1, "lo"), (-1, "hi")) if all(getattr(span, end) == edge for span in focus.sets[1])]
    if not sides or any(end.has(tested) for end in channel.support):
        raise Unsupported("a locally best test needs an H1 on one side of H0, and a support that does not move with it")
    score = facts.tidy(channel.log_density.diff(tested).xreplace({tested: edge}))
    if not score.has(X):
        raise Unsupported(f"the score in {tested} vanishes at H0. State the model in a parameter such as {tested}^2.")
    return score, edge, sides[0]


@dataclass(frozen=True)
class LocallyBest(OfUnknowns):
    always: bool = False

    def answer(self, test: Any) -> Numbers:
        from derive.codegen.rules import sum_law

        analysis = test.analysis
        edge, channel = _score(analysis)[1], analysis.hypotheses.channels[1][0]
        statistic = self._statistic(analysis)
        found = {
            name: Estimate(value)
            for name, value in test.on_data(
                lambda x: {"statistic": np.ravel(evaluate(statistic, test.scope(x)))[0]}
            ).items()
        }
        if test.level is None:
            return under(self.name, found)
        (tested,) = analysis.unknowns
        values = {tested.name: sp.S.One, **test.values}
        null = sum_law(replace(test.problem, rule=statistic >= 0), values, channel.law.replaced({tested: edge}))
        t = float(crossing(lambda u: -null.tails(np.asarray(u))[1], -test.level * (1 - 1e-12), -np.inf, np.inf)[0])
        # A threshold within rounding of an atom is moved on to it.
        reach = 1e-9 * (1 + abs(t))
        wide, strict = (float(null.tails(np.asarray(t + step))[1]) for step in (-reach, reach))
        share = (test.level - strict) / (wide - strict) if wide - strict > 1e-6 * test.level else None
        found |= {
            "threshold": Estimate(float(f"{t:.10g}") if share is not None else t, reach),
            "pfa": Estimate(test.level),
        }
        found |= {"randomisation": Estimate(share, 10 * null.error)} if share is not None else {}
        if tested.name in test.values:
            law = sum_law(replace(test.problem, rule=statistic >= 0), values, channel.law)
            wide, strict = (float(law.tails(np.asarray(t + step * (share is not None)))[1]) for step in (-reach, reach))
            power = strict + (share or 0) * (wide - strict)
            found["pd"] = Estimate(power, (null.error + law.error + 1e-10) * min(power, 1 - power))
        return under(self.name, found)

    def _statistic(self, analysis: Any) -> sp.Expr:
        (score, _, side), channel = _score(analysis), analysis.hypotheses.channels[1][0]
        term = (side * score).xreplace({X: channel.data})
        return term if channel.count is None else FiniteSum(term, (analysis.names.index, 0, channel.count - 1))

    def check(self, check: Check, analysis: Any) -> None:
        if not check.numbers:
            return
        test, raw, (_, edge, side) = analysis.at(check.values), raw_check(check, analysis), _score(analysis)
        name, start = analysis.unknowns[0].name, float(evaluate(edge, raw.raw.known))
        if test.data:
            seen = raw.slopes([np.asarray(x)[None] for x in test.data[0]], {name: start}, name, side)[0]
            check.equal("locally_best.statistic", seen, 1e-4 * (1 + abs(seen)))
        if test.level is None:
            return
        check.equal("locally_best.pfa", test.level)
        t, share = check["locally_best.threshold"], check.numbers.get("locally_best.randomisation", Estimate(0.5)).value
        check.between("locally_best.randomisation", 0, 1)
        for key, point in (("pfa", start), ("pd", raw.centre[name])):
            if f"locally_best.{key}" in check:
                scores = raw.slopes(
                    raw.raw.draw(1, {name: point}, 40_000 if raw.size < 50 else 4000), {name: start}, name, side
                )
                chances = np.where(np.abs(scores - t) < 1e-3 * np.std(scores), share, scores > t)
                error = (6 if check.trial.thorough else 4) * np.sqrt((chances.var() + 1 / len(scores)) / len(scores))
                check.between(f"locally_best.{key}", chances.mean() - error, chances.mean() + error)
        check.unchecked.discard("locally_best.threshold")

    def steps(self, page: Page) -> Iterable[Section]:
        from derive.analysis.composite.approximating import locally_best_working

        analysis, numbers = page.analysis, within(self.name, page.numbers)
        _, edge, side = _score(analysis)
        data = {"tested": analysis.unknowns[0], "edge": edge, "side": side, "statistic": self._statistic(analysis)}
        data |= locally_best_working(page, edge, side, numbers.get("threshold"))
        return [Section(self.name, (step("locally_best_test", **data, numbers=numbers),))]

    def meaning(self, name: str, analysis: Any) -> str:
        return "the score at H0, signed towards H1" if name.endswith(("statistic", "threshold")) else ""


QUESTIONS = [LocallyBest("locally_best", synonyms=("lmp", "locally_most_powerful"), rank=50)]
