"""A part that only puts its values into a formula that an earlier part has found."""

from dataclasses import replace
from typing import Any

import sympy as sp

from derive.documents.repeats import Unrepeated
from derive.model.steps import Section, step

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
        return self._by_the_posterior(section) if section.question == "observed" else self._from_the_formula(section)

    def _by_the_posterior(self, section: Section) -> Section:
        """The MAP decision between two hypotheses, where an earlier part has the posterior of one."""
        pair = len(self.worked.problem.hypotheses) == 2 and {*self.solution.wanted} - {"observed"} == {"observed.map"}
        for place in range(2 * pair):
            name = f"observed.posterior.{place}"
            if (letter := self._found_in(name)) and abs((number := self.worked.numbers[name]).value - 0.5) > 1e-4:
                self._reused.clear()
                return replace(
                    section, steps=(step("decided_by_posterior", place=place, number=number, letter=letter),)
                )
        return section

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
