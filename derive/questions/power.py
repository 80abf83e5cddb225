"""What it takes for a test to reach a target power or error: the number of samples, or a parameter's value."""

import math
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import dropwhile, takewhile
from typing import TYPE_CHECKING, Any

import numpy as np
import sympy as sp

from derive.derivation.joining import over_tests
from derive.errors import InputError, Unsupported
from derive.evaluation.digits import precisely
from derive.evaluation.settings import meets, too_many_samples
from derive.evaluation.substitution import agrees
from derive.model.problem import ProblemRecord, Values, names_in
from derive.model.results import Closed, Estimate, Formulas, Numbers, known
from derive.model.special import Probability
from derive.model.steps import Section, step
from derive.model.terms import is_negative
from derive.parsing import parse_number
from derive.parsing.criteria import unknown_named
from derive.questions.base import Page, Question
from derive.questions.rule import QUESTIONS as GIVEN
from derive.verification.curve import Curve
from derive.verification.numbers import Check
from derive.verification.trial import Trial, run

if TYPE_CHECKING:
    from derive.analysis.binary.needed import Needed
    from derive.analysis.binary.target import Target

_UNREACHABLE = {
    "same": "the hypotheses are the same, so no {name} does better than guessing",
    "certain": "H1 can give any data that H0 can, so a miss is never impossible",
    "level": "H0 can give any data that H1 can, so a test with no false alarms never detects",
    "limit": "the {rate} is still {power:.6g} at {name} = {last:,.0f}, the most that was tried",
    "sequence": "the known sequence ends after {last:,.0f} samples, where the {rate} is {power:.6g}",
    "range": "no value of {name} that the assumptions allow was found to give it; the nearest {rate} was {power:.6g}",
}
_IMPOSSIBLE = ("same", "certain", "level")
"""The reasons which prove that no value will do."""
TESTS = {
    "": "the Neyman-Pearson test",
    "unrandomised.": "the best test that does not randomise",
    "rule.": "the given rule",
    "map.": "the MAP rule",
}


class Search(Question):
    rate = "power"

    def set_up(self, analysis: Any) -> "list[Target]":
        """One target for each test that is searched for; none if the problem does not ask."""
        raise NotImplementedError

    def targets(self, analysis: Any) -> "list[Target]":
        if self not in analysis.targets:
            analysis.targets[self] = self.set_up(analysis)
        return analysis.targets[self]

    def found(self, analysis: Any, values: Values) -> "list[tuple[Target, Needed]]":
        """The answers that the values settle. Any but the first may be out of reach."""
        found: list[tuple[Target, Needed]] = []
        for target in self.targets(analysis):
            with suppress(*[Unsupported] * bool(found)):
                found += [(target, answer)] if (answer := target.solve(values)) else []
            if not found or found[0][1].value is None:
                break
        return found

    def numbers(self, analysis: Any, values: Values) -> Numbers:
        return {
            target.name: Estimate(math.inf if needed.value is None else float(needed.value), needed.error)
            for target, needed in self.found(analysis, values)
            if needed.value is not None or needed.why_not in _IMPOSSIBLE
        }

    def formulas(self, analysis: Any) -> Closed:
        for target in self.targets(analysis)[:1]:
            forms = [target.formulas(when).get(target.name) for when in target.solved]
            joined = over_tests(target.analysis.cases, forms) if hasattr(target, "analysis") else forms[0]
            return Closed(known({target.name: joined}), tuple(target.solved), (*target.adopted, *target.provisos))
        return Closed()

    def exact(self, analysis: Any, values: Values) -> Formulas:
        return {}

    def check(self, check: Check, analysis: Any) -> None:
        for target in (target for target in self.targets(analysis) if target.name in check):
            aim, value = float(precisely(target.aim, check.values)), check[target.name]
            margin = 1e-9 * min(abs(aim), 1 - aim) + 1e-12 * (aim > 0)
            if math.isinf(value):
                blind = abs(target.power(check.values, 64) - target.power(check.values, 1)) <= margin
                hopeless = blind or target.hopeless(target.values_at(check.values, 64), aim) in ("certain", "level")
                check.require(target.name, hopeless, "be finite, since the hypotheses differ")
                continue
            step = 1 if target.whole else check.slack(target.name) + 1e-9 * abs(value)
            before, here, after = (target.power(check.values, value + side * step) for side in (-1, 0, 1))
            # A value that is not allowed has the power NaN, so it counts as one that falls short.
            neighbours = [before] if target.counts else [before, after]
            reaches = (here if target.whole else np.nanmax([before, here, after, -np.inf])) >= aim - margin
            first = not all(power > aim + margin for power in neighbours)
            if target.zigzags and target.counts and reaches and first:
                first = value == target.solve(check.values).value  # type: ignore[union-attr]
            what = f"be where the {self.rate}, {abs(here):.6g} there, first comes to {abs(aim):.6g}"
            check.require(target.name, reaches and first, what)

    def steps(self, page: Page) -> Iterable[Section]:
        from derive.analysis.binary.asked import substitution  # Only documents need these.
        from derive.analysis.binary.given_steps import two_conditions

        first = int(without_a_coin(page) and len(self.found(page.analysis, page.values)) > 1)
        for target in self.targets(page.analysis)[first:][:1]:
            formula = page.closed(self).formulas.get(target.name)
            cases = [when for when in target.solved if meets(page.problem, when, page.values)]
            settled = len(cases) == 1 and formula is not None
            curve, moves = target.solved[cases[0]] if settled else (_curve(target, page), ())
            samples = target.name.endswith("samples_needed")
            shared = {"unknown": target.unknown, "whole": target.whole, "samples": samples, "test": target.test[:-1]}
            working: dict[str, Any] = {
                "formula": formula,
                "moves": moves,
                "inverted": _inverted(moves),
                "roc": curve,
                "when": cases[0] if settled else (),
            }
            working |= {"valued": target.name in page.numbers, "gives": (target.name,) * bool(moves)}
            steps = list(two_conditions(page, page.closed(GIVEN[0]))) if target.test == "rule." and moves else []
            steps.append(step("target", **shared, **working, provisos=target.provisos))
            if answers := self.found(page.analysis, page.values)[first:]:
                (_, found), *more = answers
                others = {name: value for name, value in page.values.items() if name != target.unknown.name}
                solved = moves and found.value is not None and names_in(moves[-1].relation.rhs) <= others.keys()
                bound = float(precisely(moves[-1].relation.rhs, others)) if solved else None
                value = None if found.value is None else page.numbers[target.name]
                data = {"found": found, "value": value, "bound": bound, "values": others, "gives": (target.name,)}
                data |= {"solved": moves[-1].relation, **substitution(moves[-1].relation.rhs, others)} if solved else {}
                plain = next((one for _, one in more if one.value is not None), None)
                steps.append(
                    step("target_numbers", **shared, **data, plain=plain, loss=page.numbers.get(f"{target.test}loss"))
                )
            yield Section(target.name.replace(".", "_"), tuple(steps))

    def finding(self, analysis: Any, values: Values) -> str:
        for target, found in self.found(analysis, values):
            name, test = target.unknown.name, TESTS[target.test]
            if found.value is None and target is self.targets(analysis)[0]:
                reason = _UNREACHABLE[found.why_not].format(
                    name=name, rate=self.rate, power=abs(found.power), last=found.last
                )
                return f"the target {self.rate} is out of reach{f' of {test}' * bool(target.test)}: {reason}"
            if found.relapse:
                first = f"{test} first reaches the power at {name} = {found.value:,}"
                return f"{first}, and falls short again at {found.relapse:,}"
        return ""

    def meaning(self, name: str, analysis: Any) -> str:
        problem = analysis.problem
        unit = "samples" if problem.samples is not None else "independent repeats of the whole observation x"
        what = unit if name.endswith("samples_needed") else f"the value of {problem.find}"
        test = TESTS[name[: name.rfind(".") + 1]]
        return f"{what}, for {test}{', not the given rule' * (problem.rule is not None and test != TESTS['rule.'])}"


@dataclass(frozen=True)
class Power(Search):
    aim: tuple[sp.Symbol | None, sp.Expr, sp.Expr] | None = None
    """The unknown, the level and the power, if they are not the problem's."""

    def is_default(self, problem: ProblemRecord) -> bool:
        return {"power", "false_alarm"} <= problem.given

    def set_up(self, analysis: Any) -> "list[Target]":
        problem = analysis.problem
        unknown, level, power = self.aim or (problem.find, problem.false_alarm, problem.power)
        if level is None or power is None:
            return []
        from derive.analysis.binary.aims import MostPowerful, Unrandomised

        kinds = [MostPowerful, *[Unrandomised] * problem.hypotheses[0].discrete]
        return [kind(analysis, unknown, level, power) for kind in kinds]

    def check(self, check: Check, analysis: Any) -> None:
        super().check(check, analysis)
        target: Any = next(iter(self.targets(analysis)), None)
        if target is None or target.name not in check or math.isinf(value := check[target.name]):
            return

        def by_raw_laws(trial: Trial) -> None:
            least, greatest = Curve(trial.reference).power(target.level_at(check.values))
            trial.expect(
                f"the power at {target.name}", target.power(check.values, value), least - 1e-6, greatest + 1e-6
            )

        if not too_many_samples(target.problem, design := target.values_at(check.values, value)):
            run(by_raw_laws, target.problem, design, check.trial.coverage)


class PowerOfRule(Search):
    """With `find`, it also gives the loss: what the rule needs, over what the most powerful test does."""

    def is_default(self, problem: ProblemRecord) -> bool:
        return False

    def is_shown(self, problem: ProblemRecord) -> bool:
        asked = self.name in problem.ask or "power" in problem.ask or "ask" not in problem.given
        sized = problem.find is not None or problem.samples is not None
        return asked and sized and problem.rule is not None and problem.power is not None

    def set_up(self, analysis: Any) -> "list[Target]":
        problem = analysis.problem
        if problem.rule is None or problem.power is None or problem.find is None and problem.samples is None:
            return []
        from derive.analysis.binary.aims import OfGivenRule

        return [OfGivenRule(analysis, problem.find, problem.power)]

    def numbers(self, analysis: Any, values: Values) -> Numbers:
        found = super().numbers(analysis, values)
        # The two compare only at one level, and as a ratio only where the parameter is a size.
        if (own := found.get("rule.strength_needed")) and analysis.problem.free_constant(values) is not None:
            with suppress(Unsupported):
                if (best := POWER.numbers(analysis, values).get("strength_needed")) and 0 < best.value <= own.value * (
                    1 + 1e-9
                ):
                    found["rule.loss"] = (own + Estimate(0.0, best.error * own.value / best.value)) * (1 / best.value)
        return found

    def check(self, check: Check, analysis: Any) -> None:
        super().check(check, analysis)
        if "rule.loss" in check:
            best = check.others("power").get("strength_needed", Estimate(math.inf))
            check.equal("rule.loss", check["rule.strength_needed"] / best.value)

    def meaning(self, name: str, analysis: Any) -> str:
        loss = f"the {analysis.problem.find} that the given rule needs, over that which the Neyman-Pearson test needs"
        return loss if name == "rule.loss" else super().meaning(name, analysis)


class TargetError(Search):
    rate = "error"

    def set_up(self, analysis: Any) -> "list[Target]":
        if (error := analysis.problem.target_error) is None:
            return []
        from derive.analysis.binary.aims import LeastError
        from derive.analysis.multiclass.aims import LeastErrorOfClasses

        kind = LeastError if len(analysis.problem.hypotheses) == 2 else LeastErrorOfClasses
        return [kind(analysis, analysis.problem.find, error)]


def without_a_coin(page: Page) -> bool:
    """Whether a part asks what the test that does not randomise needs."""
    return any(word.startswith(("unrandomised", "design.unrandomised")) for word in page.wanted or ())


def _curve(target: "Target", page: Page) -> sp.Expr | None:
    """The power's formula, where it cannot be solved but gives the answer that the search found."""
    curves = [one for when, one in target.curves() if one is not None and meets(page.problem, when, page.values)]
    found = target.solve(page.values)
    if len(curves) != 1 or not found or found.value is None:
        return None
    return (
        curves[0]
        if agrees(Estimate(found.power, 1e-9), curves[0], target.values_at(page.values, found.value))
        else None
    )


def _inverted(moves: Sequence[Any]) -> sp.Rel | None:
    """The line after the power's own function is undone, with the unknown's side positive."""
    undone = list(dropwhile(lambda move: move.relation.lhs.has(Probability), moves))
    found = next(iter(undone), None)
    for move in takewhile(lambda one: one.kind == "move", undone[1:]):
        found = move
    if found is None or found is moves[-1]:
        return None
    line = found.relation
    return line.reversedsign if is_negative(line.lhs) else line


def _names(*tests: str) -> tuple[str, ...]:
    return tuple(f"{test}{name}_needed" for test in tests for name in ("samples", "strength"))


_ASKED: dict[str, Any] = {"needs_key": True, "always": True}
POWER = Power(
    "power",
    synonyms=("samples_needed", "sample_size"),
    prefixes=_names("", "unrandomised."),
    key="power",
    rank=60,
    **_ASKED,
)
OF_RULE = PowerOfRule("rule_power", prefixes=(*_names("rule."), "rule.loss"), key="rule", rank=71, **_ASKED)
TARGET_ERROR = TargetError(
    "target_error", ("binary", "multiclass"), prefixes=_names("map."), key="target_error", rank=61, **_ASKED
)
QUESTIONS = [POWER, OF_RULE, TARGET_ERROR]


def needed(analysis: Any, unknown: str, false_alarm: Any, power: Any) -> Power:
    """The question with its own arguments, which replace the problem's."""
    problem, aims = analysis.problem, []
    for key, theirs in (("false_alarm", false_alarm), ("power", power)):
        aims.append(aim := getattr(problem, key) if theirs is None else parse_number(theirs, key))
        if aim is None or aim.is_number and not 0 <= aim <= 1:
            raise InputError(f"{key}: give a probability, here or in the problem")
    return replace(POWER, aim=(unknown_named(unknown, problem), aims[0], aims[1]))
