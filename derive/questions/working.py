"""The worked parts that follow the test: one section for each thing that the problem asks."""

import math
from collections.abc import Iterator, Mapping
from typing import Any

import sympy as sp

from derive.model.derivation import Derivation
from derive.model.problem import Values, put_values
from derive.model.steps import Estimate, Section, Step, step
from derive.questions.answers import Answers
from derive.questions.balancing import Balanced
from derive.questions.closed import prior_symbol
from derive.questions.costs import is_ordinary
from derive.questions.exact import Exact
from derive.questions.general import General, Part
from derive.questions.needed import Needed
from derive.questions.region import region
from derive.questions.substitution import substituted
from derive.questions.target import Target
from derive.questions.uniform import Uniformity
from derive.verification.digits import precisely
from derive.verification.settings import meets, names_in

CRITERIA = ("ml", "map", "bayes", "minimax", "neyman_pearson")


class Working:
    """`answers` is None where the values leave a parameter of the model open."""

    def __init__(self, derivation: Derivation, general: General, values: Values, answers: Answers | None) -> None:
        self.derivation, self.problem, self.general = derivation, derivation.problem, general
        self.values, self.answers = values, answers
        self.exact = Exact(answers) if answers else None
        parts = [part for part in (*CRITERIA, "rule", "observed") if part in self.problem.ask]
        self.numbers = self.exact.numbers([*parts, "auc"]) if self.exact else {}
        self._values_stated = False

    def test_sections(self) -> Iterator[Section]:
        """The derivation, with the area's value at the end of the case that the values fall in."""
        for case in self.derivation.cases:
            for section in case.sections:
                if section.name != "roc":
                    yield section
                elif "roc" in self.problem.ask:
                    mine = self.answers is not None and case is self.answers.test.case
                    evaluated = case.auc is not None and not self.problem.parameters
                    area = step("auc_value", values=self._model_values(), area=self.numbers.get("auc"))
                    yield Section("roc", (*section.steps, *[area] * (mine and not evaluated)), section.when)

    def _model_values(self) -> Values:
        return {
            symbol.name: self.values[symbol.name] for symbol in self.problem.parameters if symbol.name in self.values
        }

    def _under(self, name: str) -> dict[str, Estimate]:
        return {key.partition(".")[2]: found for key, found in self.numbers.items() if key.startswith(f"{name}.")}

    def _lead(self) -> dict[str, Any]:
        """The values are listed the first time that they are used."""
        first, self._values_stated = not self._values_stated, True
        cases = self.derivation.cases
        case = cases.index(self.answers.test.case) + 1 if self.answers and len(cases) > 1 else None
        return {"values": self.values, "first": first, "case": case}

    def _part(self, name: str) -> Part:
        """The general formulas, unless they take for granted something that these values break."""
        part = self.general.part(name)
        return part if meets(self.problem, part.provisos, self.values) else Part({})

    def criterion(self, name: str) -> Section:
        part, numbers = self._part(name), self._under(name)
        criteria = self.answers.criteria if self.answers else None
        envelope = part.envelope or (criteria.envelope if criteria and criteria.costs else None)
        # With no parameters the formulas are the numbers, which are shown once.
        formulas = {key: found for key, found in part.formulas.items() if found.free_symbols or not numbers}
        data: dict[str, Any] = {"criterion": name, "formulas": formulas, "provisos": part.provisos, "numbers": numbers}
        data |= {"gamma": part.formulas.get("gamma"), "prior": prior_symbol(self.problem), "envelope": envelope}
        if name in ("bayes", "minimax") and not (envelope and is_ordinary(self.problem.costs, envelope)):
            steps = [step(f"{name}_actions", **data, closed=part.formulas, test=self._shape())]
            if numbers:
                confusion = self._under("confusion") if name == "bayes" else {}
                steps.append(step("action_numbers", **data, **self._lead(), confusion=confusion))
            return Section(name, tuple(steps))
        steps = [step(f"{name}_rule", **data, test=self._shape())]
        if numbers:
            steps += self._numeric_steps(name, data)
        if name == "map":
            steps.append(step("prior_limits", formulas=formulas, numbers=numbers))
        if name == "minimax" and numbers:
            steps.append(step("figure", names=("risk",)))
        return Section(name, tuple(steps))

    def _shape(self) -> dict[str, Any]:
        """What the test compares with its threshold, in the values' case or in all."""
        cases = [self.answers.test.case] if self.answers else self.derivation.cases
        case = cases[0]
        shared = all(one.statistic == case.statistic for one in cases if not one.is_blind)
        statistic = case.statistic if shared and not case.statistic_is_llr else None
        if statistic is not None and self.exact and not statistic.has(sp.Indexed):
            statistic = self.exact.closed.put(self.exact.closed.case.statistic, {})
        return {
            "statistic": statistic,
            "on_ratio": all(one.statistic_is_llr for one in cases if one is case or not one.is_blind),
            "direction": case.direction,
            "lattice": case.lattice,
            "closed": all(one.pfa is not None for one in cases),
            "ties": self.problem.hypotheses[0].discrete or any(one.flats and not one.breaks_ties for one in cases),
        }

    def _numeric_steps(self, name: str, data: Mapping[str, Any]) -> list[Step]:
        assert self.answers is not None and self.exact is not None
        criteria, numbers = self.answers.criteria, data["numbers"]
        best: Balanced | None = None
        if name in ("minimax", "neyman_pearson"):
            best = criteria.equaliser if name == "minimax" else criteria.most_powerful
        shared = {**data, **self._lead(), "test": self._shape()}
        if best is not None and best.ties and best.share < 1:
            counted = self.answers.test.case.lattice and abs(best.strict.t - best.wide.t) == 1
            rows = {"wide": self.exact.rates(best.wide), "strict": self.exact.rates(best.strict)}
            outcomes = self._outcomes(best.gamma)
            return [step("randomised_numbers", **shared, **rows, counted=counted, outcomes=outcomes)]
        t, gamma = numbers["threshold"], numbers["gamma"].value
        always = next((place for place in (0, 1) if numbers["pfa"].value == numbers["pd"].value == place), None)
        if always is not None and numbers["pmiss"].value != 1 - always:
            always = None
        count = None
        if self.answers.test.case.lattice and math.isfinite(t.value):
            side = self.answers.test.direction
            count = side * math.ceil(side * t.value - 1e-9)
        rule = {"always": always, "count": count, "outcomes": self._outcomes(gamma)}
        if best is not None and best.in_flat and always is None:
            return [step("criterion_numbers", **shared, **rule, region=None), step("broken_tie", **shared)]
        return [step("criterion_numbers", **shared, **rule, region=region(self.answers, gamma, t))]

    def _outcomes(self, gamma: float) -> dict[str, list[sp.Expr]] | None:
        """The listed outcomes whose ratio is above gamma, and those on it."""
        assert self.answers is not None
        case = self.answers.test.case
        if not case.statistic_is_llr or not case.outcomes or not all(outcome.points for outcome in case.outcomes):
            return None
        found: dict[str, list[sp.Expr]] = {"above": [], "on": []}
        for outcome in case.outcomes:
            level = float(put_values(outcome.llr, self.values))
            on = math.isclose(level, gamma, rel_tol=1e-9, abs_tol=1e-9)
            found["on" if on else "above"] += outcome.points if on or level > gamma else ()
        found["all"] = found["above"] + found["on"]
        return {side: sorted(points, key=sp.default_sort_key) for side, points in found.items()}

    def rule(self) -> Section:
        part, numbers = self._part("rule"), self._under("rule")
        general = part.rule if any(found.free_symbols for found in part.formulas.values()) else None
        closed = general or (self.answers.given_rule if self.answers else None) or part.rule
        formulas = part.formulas if general or not numbers else {}
        steps = [step("given_rule", rule=closed, formulas=formulas, provisos=part.provisos, numeric=bool(numbers))]
        if numbers:
            least = self.numbers.get("bayes.risk") if {"costs", "priors"} & self.problem.given else None
            steps.append(step("given_rule_numbers", numbers=numbers, least=least, **self._lead()))
        return Section("rule", tuple(steps))

    def uniformity(self, found: Uniformity) -> Step:
        level = self.problem.false_alarm
        power = None
        if found.exists and len(found.cases) == 1:
            part = self._part("neyman_pearson").formulas.get("pd") if level is not None else found.cases[0].roc
            power = part if part is not None and not part.has(sp.Min, sp.floor) else None
        closed = all(case.pd is not None for case in found.cases)
        return step("uniformity", verdict=found, power=power, closed=closed)

    def needed(self, target: Target, found: Needed | None) -> Section:
        formula = self.general.needed(target).formulas.get(target.name)
        cases = [case for case in target.derivation.cases if meets(self.problem, case.when, self.values)]
        settled = len(cases) == 1 and formula is not None
        moves = target.moves(cases[0]) if settled else ()
        roc = substituted(cases[0].roc, {self.problem.own.pfa: self.problem.false_alarm}) if moves else None
        shared = {"unknown": target.unknown, "whole": target.whole, "samples": target.name == "samples_needed"}
        when = cases[0].when if settled else ()
        steps = [step("target", **shared, formula=formula, moves=moves, roc=roc, when=when, provisos=target.provisos)]
        if found is not None:
            others = {name: value for name, value in self.values.items() if name != target.unknown.name}
            bound = None
            if moves and found.value is not None and names_in(moves[-1].relation.rhs) <= others.keys():
                bound = float(precisely(moves[-1].relation.rhs, others))
            value = None if found.value is None else Estimate(found.value, found.error)
            steps.append(step("target_numbers", **shared, found=found, value=value, bound=bound, values=others))
        return Section("samples_needed" if shared["samples"] else "strength_needed", tuple(steps))

    def observation(self) -> Section:
        numbers = self._under("observed")
        asked = [name for name in (*CRITERIA, "rule") if name in self.problem.ask and name in numbers]
        asked = asked or ["map" if "map" in numbers else "ml"]
        data = {"numbers": numbers, "decisions": asked, "test": self._shape()}
        return Section("observation", (step("observation", **data, **(self._lead() if numbers else {})),))
