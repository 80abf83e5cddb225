"""The formulas of each part in the problem's own symbols. One that disagrees with the checked numbers is dropped."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache, partial

import sympy as sp

from derive.algebra import Facts, NoClosedForm, bounded
from derive.derivation.joining import over_tests
from derive.errors import InputError, Unsupported
from derive.model.derivation import Derivation, RatioTest
from derive.model.problem import ProblemRecord, Values
from derive.model.steps import Estimate
from derive.model.symbols import parameter
from derive.questions.closed import ClosedForms, Formulas, known, prior_symbol
from derive.questions.costs import Envelope
from derive.questions.given import GivenRule, given_rule
from derive.questions.provisos import Provisos, with_provisos
from derive.questions.substitution import agrees
from derive.questions.target import Target
from derive.verification.settings import meets, names_in, sampled_values

NumbersAt = Callable[[Values], Mapping[str, Estimate]]


@dataclass(frozen=True)
class Part:
    """A part's formulas over all the cases, and what they take for granted."""

    formulas: Formulas
    provisos: Provisos = ()
    envelope: Envelope | None = None
    rule: GivenRule | None = None


def all_symbols(problem: ProblemRecord) -> list[sp.Basic]:
    """The model's parameters, and those of the priors, the costs, the levels and the rule."""
    stated = (*problem.priors, *sum(problem.costs, ()), problem.false_alarm, problem.power, problem.rule)
    names = names_in(*(part for part in stated if part is not None), *problem.assumptions)
    others = names - {"x", problem.own.index.name, *(symbol.name for symbol in problem.parameters)}
    return [*problem.parameters, *map(parameter, sorted(others))]


class General:
    def __init__(self, derivation: Derivation, numbers_at: NumbersAt, least_risk: Callable[..., float]) -> None:
        """`least_risk(prior, values)` gives the Bayes risk at any prior."""
        self.derivation, self.problem = derivation, derivation.problem
        self._numbers_at, self._least_risk = numbers_at, least_risk
        self._forms = cache(self._closed_forms)
        self.part = cache(self._part)

    def _closed_forms(self, place: int) -> ClosedForms:
        case = self.derivation.cases[place]
        return ClosedForms(self.problem, case, Facts((*self.derivation.assumptions, *case.when), self.problem.integers))

    def _part(self, name: str) -> Part:
        if name == "rule":
            return self._rule()
        cases = [self._forms(place) for place in range(len(self.derivation.cases))]
        costed = name in ("bayes", "minimax")
        provisos = tuple(dict.fromkeys(sign for forms in cases for sign in forms.provisos)) if costed else ()
        found = []
        for forms in cases:
            formulas: Formulas = {}
            with suppress(NoClosedForm), bounded():
                formulas = getattr(forms, name)()
                formulas |= known({"risk_of_prior": forms.risk_of_prior()}) if name == "minimax" else {}
            found.append(self._confirmed(formulas, f"{name}.", (*forms.case.when, *provisos)))
        envelopes = {forms.envelope for forms in cases}
        return Part(
            self._joined(found, self.derivation.cases), provisos, envelopes.pop() if len(envelopes) == 1 else None
        )

    def _rule(self) -> Part:
        problem = self.problem
        facts = Facts(self.derivation.assumptions, problem.integers)
        try:
            with bounded():
                rule, provisos = with_provisos(
                    partial(given_rule, problem), facts, problem.values, lambda found: found.rates["pfa"] not in (0, 1)
                )
        except NoClosedForm:
            return Part({})
        risk = ClosedForms(problem, self.derivation.cases[0], facts).risk(rule.rates, problem.costs)
        found = self._confirmed(rule.rates | known({"risk": risk}), "rule.", provisos)
        return Part(found, provisos, rule=rule) if rule.rates.keys() <= found.keys() else Part({})

    def needed(self, target: Target) -> Part:
        cases, found = target.derivation.cases, []
        for case in cases:
            formulas = known({target.name: target.formula(case)})
            found.append(self._confirmed(formulas, "", (*case.when, *target.provisos)))
        return Part(self._joined(found, cases), target.provisos)

    @staticmethod
    def _joined(found: list[Formulas], cases: tuple[RatioTest, ...]) -> Formulas:
        """Each formula over the cases. It may leave out a case in which the hypotheses are the same."""
        names = dict.fromkeys(name for one in found for name in one)
        return known({name: over_tests(cases, [one.get(name) for one in found]) for name in names})

    def _confirmed(self, formulas: Formulas, prefix: str, conditions: Provisos) -> Formulas:
        values = self._setting(conditions) if formulas else None
        if values is None:
            return {}
        prior = sp.Rational(3, 10)
        try:
            numbers = dict(self._numbers_at(values))
            if "risk_of_prior" in formulas:
                numbers["minimax.risk_of_prior"] = Estimate(self._least_risk(float(prior), values), 1e-12)
        except (InputError, Unsupported):  # A drawn setting may not be provably in its case.
            return {}
        kept = {}
        for name, formula in formulas.items():
            scope = {**values, prior_symbol(self.problem).name: prior} if name == "risk_of_prior" else values
            if prefix + name in numbers and agrees(numbers[prefix + name], formula, scope):
                kept[name] = formula
        return kept

    def _setting(self, conditions: Provisos) -> Values | None:
        """The problem's own values if they will do, since their numbers are at hand."""
        problem, symbols = self.problem, all_symbols(self.problem)
        if all(symbol.name in problem.values for symbol in symbols) and meets(problem, conditions, problem.values):
            return problem.values
        blank = replace(problem, values={})
        return next(iter(sampled_values(blank, symbols, (*self.derivation.assumptions, *conditions), 1)), None)
