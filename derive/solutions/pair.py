"""Solutions for two hypotheses."""

from collections.abc import Mapping
from dataclasses import replace
from functools import cache, cached_property, lru_cache
from types import ModuleType
from typing import TYPE_CHECKING, Any

import numpy as np
import sympy as sp

from derive.derivation.joining import over_tests
from derive.errors import InputError, Unsupported
from derive.model.derivation import FORMULAS, Derivation
from derive.model.problem import Values
from derive.model.steps import Estimate, Section, Worked, step
from derive.parsing import parse_number, to_text, values_with
from derive.parsing.criteria import unknown_named
from derive.questions.answers import Answers
from derive.questions.findings import uniformity_in_words, why_unreachable
from derive.questions.general import General
from derive.questions.needed import Needed
from derive.questions.operating import Operating, missing
from derive.questions.target import Solve, Target
from derive.questions.uniform import Uniformity, uniformity
from derive.questions.working import CRITERIA, Working
from derive.solutions.base import Solution

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

Setting = tuple[tuple[str, Any], ...]


class PairSolution(Solution):
    """`solve` derives and verifies a related problem, such as this one with any number of samples."""

    def __init__(self, derivation: Derivation, source: str, module: ModuleType, solve: Solve) -> None:
        super().__init__(derivation.problem)
        self.derivation, self._source, self._module = derivation, source, module
        self._general = General(derivation, self.estimates, lambda prior, values: self._risk(prior, values))
        self._target = cache(lambda unknown: Target(derivation, module, unknown, solve))
        self._answers_at = lru_cache(16)(self._new_answers)
        self._needed_at = lru_cache(16)(self._new_needed)
        closed = [name for name in FORMULAS if name in self._test_formulas]
        self.method |= {name: "closed form" if name in closed else "numeric" for name in FORMULAS}

    def python(self) -> str:
        return self._source

    def _new_answers(self, setting: Setting) -> Answers | None:
        values = self.problem.values if dict(setting) == self.problem.values else dict(setting)
        return None if missing(self.problem, values) else Answers(Operating(self.derivation, self._module, values))

    def answers(self, values: Values) -> Answers | None:
        """None if the values leave a parameter of the model open."""
        return self._answers_at(tuple(values.items()))

    def _new_needed(self, setting: Setting) -> Needed | None:
        problem = self.problem
        if problem.power is None:
            return None
        return self._target(problem.find).solve(dict(setting), problem.false_alarm, problem.power)

    @cached_property
    def _test_formulas(self) -> dict[str, sp.Basic]:
        cases = self.derivation.cases
        found = {name: over_tests(cases, [getattr(case, name) for case in cases]) for name in (*FORMULAS, "direction")}
        return {name: formula for name, formula in found.items() if formula is not None}

    def _formulas_of(self, part: str) -> dict[str, sp.Basic]:
        if part in CRITERIA or part == "rule" and self.problem.rule is not None:
            return {f"{part}.{name}": found for name, found in self._general.part(part).formulas.items()}
        if part == "power" and self.problem.power is not None:
            return dict(self._general.needed(self._target(self.problem.find)).formulas)
        return {}

    def working_formulas(self) -> Mapping[str, sp.Basic]:
        return self._test_formulas | {k: v for part in self.problem.ask for k, v in self._formulas_of(part).items()}

    def working_formula(self, name: str) -> sp.Basic | None:
        part = "power" if name.endswith("_needed") else name.partition(".")[0]
        return (self._test_formulas if "." not in name and part != "power" else self._formulas_of(part)).get(name)

    def provisos(self, name: str) -> tuple[sp.Basic, ...]:
        part = name.partition(".")[0]
        if part in ("bayes", "minimax") or part == "rule" and "." in name and self.problem.rule is not None:
            return self._general.part(part).provisos
        aimed = name.endswith("_needed") and self.problem.power is not None
        return self._target(self.problem.find).provisos if aimed else ()

    def estimates(self, values: Values) -> Mapping[str, Estimate]:
        answers, needed = self.answers(values), self._needed_at(tuple(values.items()))
        return (answers.numbers if answers else {}) | self._needed_numbers(needed)

    def _needed_numbers(self, needed: Needed | None) -> dict[str, Estimate]:
        if needed is None:
            return {}
        name = self._target(self.problem.find).name
        found = {name: Estimate(np.inf if needed.value is None else float(needed.value), needed.error)}
        if needed.value is None and needed.why_not not in ("same", "certain", "level"):
            return {}  # Only those three prove that no value will do.
        return found | ({f"unrandomised.{name}": Estimate(float(needed.unrandomised))} if needed.unrandomised else {})

    def numbers(self, /, **overrides: Any) -> dict[str, float]:
        return super().numbers(**overrides) or self._refuse_open(values_with(self.problem, overrides))

    def _refuse_open(self, values: Values) -> Any:
        needed = missing(self.problem, values)
        if found := self.findings(values).get("power"):
            raise Unsupported(found)
        raise InputError(f"numbers need values for {', '.join(needed)}. Give them in [values], or as keywords.")

    def findings(self, values: Values) -> dict[str, str]:
        found, problem = {}, self.problem
        for part in problem.ask:
            if signs := self.provisos(f"{part}.risk"):
                found[part] = f"the formulas take it that {' and '.join(map(to_text, signs))}"
        if (verdict := self._uniformity(values)) is not None:
            found["ump"] = uniformity_in_words(verdict)
        if (needed := self._needed_at(tuple(values.items()))) and needed.value is None:
            found["power"] = why_unreachable(needed, self._target(problem.find).unknown)
        return found

    def _uniformity(self, values: Values) -> Uniformity | None:
        """The verdict if it was asked for, or if it follows at no cost from a Neyman-Pearson test that was."""
        asked = "ump" in self.problem.ask
        if not asked and ("ask" in self.problem.given or "neyman_pearson" not in self.problem.ask):
            return None
        found = uniformity(self.derivation, self._module, values, search=asked)
        return found if asked or found.exists is not None else None

    def ump(self, /, **overrides: Any) -> Uniformity:
        """Whether the Neyman-Pearson test is uniformly most powerful over H1's own parameters, and why."""
        return uniformity(self.derivation, self._module, values_with(self.problem, overrides))

    def needed(
        self, unknown: str = "samples", /, power: Any = None, false_alarm: Any = None, **overrides: Any
    ) -> float:
        """The least number of samples, or the value of a parameter, at which P_D reaches `power`."""
        problem, values = self.problem, values_with(self.problem, overrides)
        stated = {"false_alarm": (false_alarm, problem.false_alarm), "power": (power, problem.power)}
        aims = {key: ours if theirs is None else parse_number(theirs, key) for key, (theirs, ours) in stated.items()}
        for key, aim in aims.items():
            if aim is None or aim.is_number and not 0 <= aim <= 1:
                raise InputError(f"{key}: give a probability, here or in the problem")
        target = self._target(unknown_named(unknown, problem))
        found = target.solve(values, *aims.values())
        if found is None:
            raise InputError(f"every parameter but {target.unknown} needs a value")
        if found.value is None:
            raise Unsupported(why_unreachable(found, target.unknown))
        return found.value

    def risk(self, prior: "ArrayLike", /, **overrides: Any) -> Any:
        """The Bayes risk when H1 has this prior probability."""
        values = values_with(self.problem, overrides)
        if not np.all((np.asarray(prior) >= 0) & (np.asarray(prior) <= 1)):
            raise InputError("a prior is between 0 and 1")
        return np.vectorize(lambda one: self._risk(one, values), otypes=[float])(prior)[()]

    def _risk(self, prior: float, values: Values) -> float:
        answers = self.answers(values) or self._refuse_open(values)
        if answers.criteria.costs is None:
            raise InputError("the risk needs a value for every cost")
        return answers.criteria.least_risk(prior)

    def worked(self, values: Values, *, figures: bool = True) -> Worked:
        problem, answers = self.problem, self.answers(values)
        working = Working(self.derivation, self._general, values, answers)
        sections = [*working.test_sections(), *(working.criterion(name) for name in CRITERIA if name in problem.ask)]
        if verdict := self._uniformity(values):
            sections.append(Section("ump", (working.uniformity(verdict),)))
        needed = self._needed_at(tuple(values.items()))
        sections += [working.needed(self._target(problem.find), needed)] if "power" in problem.ask else []
        sections += [working.rule()] if "rule" in problem.ask else []
        sections += [working.observation()] if "observed" in problem.ask else []
        numbers = working.numbers | self._needed_numbers(needed)
        drawn: Mapping[str, Any] = {}
        if figures and answers:
            from derive.figures.pair import PairFigures

            drawn = catalogue = PairFigures(self.derivation, self._module, values, numbers)
            sections.append(Section("", (step("figure", names=catalogue.usual),)))
        assumptions = self.derivation.assumptions
        return Worked(
            replace(problem, values=values), tuple(sections), assumptions, self.working_formulas(), numbers, drawn
        )
