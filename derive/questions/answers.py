"""Every number of a pair at one set of values. None is given out before the raw laws have confirmed it."""

from contextlib import suppress
from dataclasses import replace
from functools import cached_property

from derive.algebra import Facts, NoClosedForm, bounded
from derive.codegen.rules import numeric_rule
from derive.errors import Unsupported
from derive.model.problem import put_values
from derive.model.steps import Estimate
from derive.questions import observed
from derive.questions.closed import RATES, ClosedForms
from derive.questions.criteria import Criteria, Numbers, under
from derive.questions.given import GivenRule, given_rule
from derive.questions.operating import Operating
from derive.questions.substitution import agrees, at_values, valued
from derive.verification import verify_numbers
from derive.verification.digits import precisely
from derive.verification.settings import names_in


class Answers:
    def __init__(self, test: Operating) -> None:
        self.test, self.problem, self.values = test, test.problem, test.values
        self.criteria = Criteria(test)

    @cached_property
    def checked(self) -> Numbers:
        """The numbers of the criteria, the given rule and the AUC. Raises VerificationError."""
        criteria = self.criteria
        found = criteria.ml() | criteria.map() | criteria.bayes() | criteria.minimax() | criteria.neyman_pearson()
        found |= criteria.auc() | self._rule_numbers()
        verify_numbers(self.problem, self.values, found, closed=self.test.case.pfa is not None)
        return found

    @cached_property
    def numbers(self) -> Numbers:
        found = self.checked
        return found | (observed.observed_numbers(self.criteria, found) if self.is_observed else {})

    @property
    def is_observed(self) -> bool:
        return observed.applies(self.problem, self.values)

    @cached_property
    def closed(self) -> ClosedForms:
        """The closed forms with the values put in."""
        problem = self.problem
        numeric = replace(
            problem,
            priors=tuple(put_values(prior, self.values) for prior in problem.priors),
            costs=tuple(tuple(put_values(cost, self.values) for cost in row) for row in problem.costs),
            false_alarm=None if problem.false_alarm is None else put_values(problem.false_alarm, self.values),
        )
        facts = Facts([put_values(fact, self.values) for fact in problem.assumptions], problem.integers)
        return ClosedForms(numeric, valued(self.test.case, self.values), facts)

    @cached_property
    def _rule(self) -> tuple[GivenRule | None, Numbers]:
        """The rule in closed form, if numeric integration agrees with it or is out of reach; and its rates."""
        problem, closed = self.problem, None
        if problem.rule is None or names_in(problem.rule) - {"x", *self.values}:
            return None, {}
        with suppress(NoClosedForm), bounded():
            count = problem.samples and put_values(problem.samples, self.values)
            laws = tuple(law.map(lambda part: put_values(part, self.values)) for law in problem.hypotheses)
            scalars = {name: value for name, value in self.values.items() if not isinstance(value, tuple)}
            numeric = replace(problem, hypotheses=laws, samples=count, rule=put_values(problem.rule, scalars))
            closed = given_rule(numeric, Facts())
            closed = replace(closed, rates={name: at_values(rate, self.values) for name, rate in closed.rates.items()})
        exact = closed.rates if closed else {}
        try:
            (pfa, _, slip0), (pd, pmiss, slip1) = numeric_rule(problem, self.values, self.test.case.hypotheses)
            rates = dict(zip(RATES, (Estimate(pfa, slip0), Estimate(pd, slip1), Estimate(pmiss, slip1)), strict=True))
            if not exact or not all(agrees(rates[name], rate, self.values) for name, rate in exact.items()):
                return None, rates
        except ArithmeticError as error:
            if not exact:
                raise Unsupported(f"rule: {error}") from error
        return closed, {name: Estimate(float(precisely(rate, self.values))) for name, rate in exact.items()}

    @property
    def given_rule(self) -> GivenRule | None:
        return self._rule[0]

    def _rule_numbers(self) -> Numbers:
        found, test, criteria = dict(self._rule[1]), self.test, self.criteria
        if not found:
            return {}
        if criteria.priors is not None and criteria.costs is not None:
            found["risk"] = criteria.risk(found, criteria.costs)
        size, power = found["pfa"], found["pd"]
        best, higher = (test.call("roc", min(size.value + slip, 1.0)) for slip in (0.0, size.error))
        error = higher - best + test.error * min(best, 1 - best)
        gap = best - power.value
        found["best_pd"] = Estimate(best, error)
        found["shortfall"] = Estimate(gap if gap > 1e-11 * best + error + power.error else 0.0, error + power.error)
        return under("rule", found)
