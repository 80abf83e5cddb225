"""What it takes for the most powerful test to reach a target power: the number of samples, or a parameter's value."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np
import sympy as sp

from derive.errors import InputError
from derive.evaluation.digits import precisely
from derive.evaluation.settings import meets, too_many_samples
from derive.evaluation.substitution import substituted
from derive.model.problem import Values, names_in
from derive.model.results import Closed, Estimate, Formulas, Numbers
from derive.model.steps import Section, step
from derive.parsing import parse_number
from derive.parsing.criteria import unknown_named
from derive.questions.base import Page, Question
from derive.verification.curve import Curve
from derive.verification.numbers import Check
from derive.verification.trial import Trial, run

if TYPE_CHECKING:
    from derive.analysis.binary.needed import Needed
    from derive.analysis.binary.target import Target

_UNREACHABLE = {
    "same": "the hypotheses are the same, so the power equals the level for every {name}",
    "certain": "H1 can give any data that H0 can, so a miss is never impossible",
    "level": "H0 can give any data that H1 can, so a test with no false alarms never detects",
    "limit": "the power is still only {power:.6g} at {name} = {last:,.0f}, the most that was tried",
    "sequence": "the known sequence ends after {last:,.0f} samples, with a power of {power:.6g}",
    "range": "no value of {name} that the assumptions allow was found to give it; the nearest power was {power:.6g}",
}
_IMPOSSIBLE = ("same", "certain", "level")
"""The reasons which prove that no value will do."""


@dataclass(frozen=True)
class Power(Question):
    aim: tuple[sp.Symbol | None, sp.Expr, sp.Expr] | None = None
    """The unknown, the level and the power, if they are not the problem's."""

    def _aim(self, analysis: Any) -> tuple[sp.Symbol | None, sp.Expr, sp.Expr]:
        return self.aim or (analysis.problem.find, analysis.problem.false_alarm, analysis.problem.power)

    def target(self, analysis: Any) -> "Target":
        return analysis.target(self._aim(analysis)[0])

    def _needed(self, analysis: Any, values: Values) -> "Needed | None":
        _, level, power = self._aim(analysis)
        return None if power is None else self.target(analysis).solve(values, level, power)

    def numbers(self, analysis: Any, values: Values) -> Numbers:
        found = self._needed(analysis, values)
        if found is None or found.value is None and found.why_not not in _IMPOSSIBLE:
            return {}
        name, plain = self.target(analysis).name, found.unrandomised
        numbers = {name: Estimate(math.inf if found.value is None else float(found.value), found.error)}
        return numbers | ({f"unrandomised.{name}": Estimate(float(plain))} if plain else {})

    def formulas(self, analysis: Any) -> Closed:
        if analysis.problem.power is None:
            return Closed()
        target = self.target(analysis)
        found = target.analysis.in_cases(lambda test: target.formulas(test.case))
        return replace(found, provisos=(*target.analysis.adopted, *target.provisos))

    def exact(self, analysis: Any, values: Values) -> Formulas:
        return {}

    def check(self, check: Check, analysis: Any) -> None:
        if not check.numbers:
            return
        target = self.target(analysis)
        level, aim = (float(precisely(part, check.values)) for part in self._aim(analysis)[1:])
        value, margin = check[target.name], 1e-9 * min(aim, 1 - aim) + 1e-12
        if math.isinf(value):
            blind = target.power(check.values, 64, level) <= level + margin
            check.require(target.name, blind or aim == 1 or level == 0, "be finite, since the hypotheses differ")
            return
        step = 1 if target.whole else check.slack(target.name) + 1e-9 * abs(value)
        before, here, after = (target.power(check.values, value + side * step, level) for side in (-1, 0, 1))
        # A value that is not allowed has the power NaN, so it counts as one that falls short.
        neighbours = [before] if target.counts else [before, after]
        reaches = (here if target.whole else np.nanmax([before, here, after])) >= aim - margin
        first = not all(power > aim + margin for power in neighbours)
        check.require(target.name, reaches and first, f"be where the power, {here:.6g} there, comes to {aim:.6g}")
        if (name := f"unrandomised.{target.name}") in check:
            before, here = (target.power(check.values, check[name] - back, level, False) for back in (1, 0))
            check.require(name, here >= aim - margin and not before > aim + margin, f"first reach {aim:.6g}")

        def by_raw_laws(trial: Trial) -> None:
            least, greatest = Curve(trial.reference).power(level)
            trial.expect(
                f"the power at {target.name}", target.power(check.values, value, level), least - 1e-6, greatest + 1e-6
            )

        if not too_many_samples(target.problem, design := target.values_at(check.values, value)):
            run(by_raw_laws, target.problem, design, check.trial.coverage)

    def steps(self, page: Page) -> Iterable[Section]:
        target, problem, found = self.target(page.analysis), page.problem, self._needed(page.analysis, page.values)
        formula = page.closed(self).formulas.get(target.name)
        cases = [case for case in target.analysis.cases if meets(problem, case.when, page.values)]
        settled = len(cases) == 1 and formula is not None
        moves = target.moves(cases[0]) if settled else ()
        roc = substituted(cases[0].roc, {problem.own.pfa: problem.false_alarm}) if moves else None
        shared = {"unknown": target.unknown, "whole": target.whole, "samples": target.name == "samples_needed"}
        working = {"formula": formula, "moves": moves, "roc": roc, "when": cases[0].when if settled else ()}
        steps = [step("target", **shared, **working, provisos=target.provisos)]
        if found is not None:
            others = {name: value for name, value in page.values.items() if name != target.unknown.name}
            solved = moves and found.value is not None and names_in(moves[-1].relation.rhs) <= others.keys()
            bound = float(precisely(moves[-1].relation.rhs, others)) if solved else None
            value = None if found.value is None else page.numbers[target.name]
            steps.append(step("target_numbers", **shared, found=found, value=value, bound=bound, values=others))
        return [Section(target.name, tuple(steps))]

    def finding(self, analysis: Any, values: Values) -> str:
        found = self._needed(analysis, values)
        if found is None or found.value is not None:
            return ""
        name = self.target(analysis).unknown.name
        reason = _UNREACHABLE[found.why_not].format(name=name, power=found.power, last=found.last)
        return f"the target power is out of reach: {reason}"

    def meaning(self, name: str, analysis: Any) -> str:
        problem = analysis.problem
        unit = "samples" if problem.samples is not None else "independent repeats of the whole observation x"
        test = "the best test that does not randomise" if "." in name else "the Neyman-Pearson test"
        what = unit if name.endswith("samples_needed") else f"the value of {problem.find}"
        return f"{what}, for {test}{', not the given rule' * (problem.rule is not None)}"


POWER = Power(
    "power",
    synonyms=("samples_needed", "sample_size"),
    prefixes=tuple(f"{test}{name}_needed" for test in ("", "unrandomised.") for name in ("samples", "strength")),
    key="power",
    needs_key=True,
    always=True,
    rank=60,
)
QUESTIONS = [POWER]


def needed(analysis: Any, unknown: str, false_alarm: Any, power: Any) -> Power:
    """The question with its own arguments, which replace the problem's."""
    problem, aims = analysis.problem, []
    for key, theirs in (("false_alarm", false_alarm), ("power", power)):
        aims.append(aim := getattr(problem, key) if theirs is None else parse_number(theirs, key))
        if aim is None or aim.is_number and not 0 <= aim <= 1:
            raise InputError(f"{key}: give a probability, here or in the problem")
    return replace(POWER, aim=(unknown_named(unknown, problem), aims[0], aims[1]))
