"""A part that only applies what an earlier part has found: a formula, a rule or a posterior."""

from dataclasses import replace
from typing import Any

import sympy as sp

from derive.documents import digits
from derive.documents.repeats import Unrepeated
from derive.model.steps import Section, Step, step

_TESTS = ("ml", "map", "bayes", "minimax", "neyman_pearson")


class Recalling(Unrepeated):
    def _note_thresholds(self) -> None:
        for test in _TESTS:
            formula: Any = self.worked.formulas.get(name := f"{test}.threshold")
            plain = formula is not None and formula.free_symbols and not formula.has(sp.Piecewise)
            stated = self._asks(f"{test}.rule") and name not in self.worked.numbers
            if plain and self._asks(test) and (stated or any(self._formula(name) in one for one in self._written)):
                self.shown.thresholds.setdefault(test, (self.question.letter, formula, self.worked.problem.false_alarm))

    def _threshold_from(self, test: str) -> str:
        """The earlier part whose formula is this test's threshold, which now only needs its values."""
        name, level = f"{test}.threshold", self.worked.problem.false_alarm
        if test not in self.shown.thresholds or name not in self.worked.numbers or name in self.worked.provisos:
            return ""
        letter, formula, theirs = self.shown.thresholds[test]
        formula = formula.xreplace({theirs: level}) if isinstance(theirs, sp.Symbol) and level is not None else formula
        return letter if formula == self.worked.formulas.get(name) else ""

    def _shortened(self, section: Section) -> Section:
        if section.question != "observed":
            return self._from_the_formula(section)
        tests = [word.removeprefix("observed.") for word in self.solution.wanted if word.startswith("observed.")]
        problem = self.worked.problem
        if tests not in (["ml"], ["map"], ["bayes"]) or len(problem.costs) != 2 or problem.readings:
            return section
        decided = tests == ["map"] and self._by_the_posterior() or self._by_the_threshold(tests[0])
        return replace(section, steps=(decided,)) if decided else section

    def _by_the_posterior(self) -> Step | None:
        """The MAP decision, where an earlier part has the posterior of either hypothesis."""
        for place in (0, 1):
            name = f"observed.posterior.{place}"
            if (letter := self._found_in(name)) and abs((number := self.worked.numbers[name]).value - 0.5) > 1e-4:
                self._reused.clear()
                return step("decided_by_posterior", place=place, number=number, letter=letter)
        return None

    def _by_the_threshold(self, test: str) -> Step | None:
        """The decision by a rule that the reader has, if it sets x, a sum or a mean against a number."""
        numbers, formulas, name = self.worked.numbers, self.worked.formulas, f"{test}.threshold"
        statistic, direction = formulas.get("statistic"), formulas.get("direction")
        if not {name, "observed.statistic", f"observed.{test}"} <= numbers.keys() or direction not in (1, -1):
            return None
        value, edge, choice = numbers["observed.statistic"], numbers[name], numbers[f"observed.{test}"].value
        letter, on_mean = self._found_in(name), self.worked.problem.on_mean
        known = (
            letter or self._asks(f"{test}.rule") and digits.decimal(edge.value, edge.error) in " ".join(self._written)
        )
        plain = on_mean or isinstance(statistic, sp.Symbol | sp.Sum)
        agrees = value.value != edge.value and choice == ((value.value > edge.value) == (direction == 1))
        plain = plain and all(0 < numbers[key].value < 1 for key in [f"{test}.pfa"] if key in numbers)
        if not (known and plain and agrees) or self._mentions(r"posterior|likelihood|expected cost|risk|\\mid|\|"):
            return None
        self._reused = {letter: "test"} if letter else self._reused
        return step("rule_applied", side=None if on_mean else statistic, value=value, edge=edge, choice=int(choice))

    def _from_the_formula(self, section: Section) -> Section:
        """Without the steps that would solve for the threshold again."""
        test, rules = section.name, [one.rule for one in section.steps]
        if not (letter := self._threshold_from(test)) or not {"rule_stated", "criterion_numbers"} & {*rules}:
            return section
        if "criterion_numbers" in rules:
            self._reused[letter] = "test"
            return replace(section, steps=section.steps[rules.index("criterion_numbers") :])
        name, place = f"{test}.threshold", rules.index("rule_stated")
        data = {"formula": self.worked.formulas[name], "number": self.worked.numbers[name], "letter": letter}
        if self._first_shown(f"{name} comes to {data['number']}"):
            self._reused[self.shown.steps[f"{name} comes to {data['number']}"][0]] = "test"
            return replace(section, steps=section.steps[place + 1 :])
        self._reused.clear()
        put = step("evaluated", key=name, **data, box=self._asks(f"{test}.rule", name), gives=(name,))
        return replace(section, steps=(put, *section.steps[place + 1 :]))

    def _by_earlier_formulas(self) -> list[dict[str, Any]]:
        """Where the part only puts other values into formulas that earlier parts were asked for, one step for each."""
        worked, found = self.worked, []
        for name in self.solution.wanted:
            formula: Any = worked.formulas.get(name)
            number = worked.numbers.get(name)
            earlier = formula is not None and name not in worked.provisos and self._first_shown(f"{name} is {formula}")
            if (
                earlier
                and number
                and formula.free_symbols
                and self._was_written(name)
                and self._vocabulary.fits(formula, 0.6)
                and not formula.has(sp.Piecewise, sp.Sum)
            ):
                found.append({"key": name, "formula": formula, "number": number, "letter": earlier[0]})
        return found if len(found) == len(self.solution.wanted) and not self.question.answer else []

    def _was_written(self, name: str) -> bool:
        """A test's rate may have been worked in numbers alone."""
        return not name.startswith(("rule.", "neyman_pearson.")) or any(
            self._formula(name) in one for one in self.shown.steps
        )
