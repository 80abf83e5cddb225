"""A given rule, with its free constant set for the problem's level: in numbers, and as formulas."""

import math
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

import sympy as sp

from derive.algebra import Facts, NoClosedForm, bounded, invert, neat
from derive.analysis.base import Compared
from derive.analysis.binary.constant import Constant, constant_for, exactly
from derive.analysis.binary.given import GivenRule, given_rule
from derive.analysis.binary.given_power import without_roots
from derive.analysis.binary.provisos import with_provisos
from derive.analysis.binary.rates import RuleRates, with_values_in
from derive.errors import Unsupported
from derive.evaluation.digits import precisely
from derive.evaluation.settings import meets, values_where
from derive.evaluation.substitution import at_values, substituted
from derive.model.problem import ProblemRecord, Values, names_in
from derive.model.results import Conditions, Estimate, Formulas, Numbers
from derive.model.special import BetaIinv, Q, Qinv
from derive.model.symbols import parameter

_MOST_KEPT = 4096


class RuleDesign:
    def __init__(self, problem: ProblemRecord) -> None:
        self.problem, self.rates = problem, RuleRates(problem)
        self.steps = problem.hypotheses[0].discrete or sp.Tuple(problem.rule).has(sp.Piecewise, sp.floor, sp.sign)
        """Whether the rule looks at a count, so that its size may move in jumps."""
        self._names = names_in(
            problem.rule,
            *problem.hypotheses[0].expressions(),
            sp.S(problem.false_alarm or 0),
            sp.S(problem.samples or 0),
        )
        self._constants: dict[tuple[Any, ...], Constant] = {}
        self._latest: float | None = None

    def is_settled(self, values: Values) -> bool:
        """Whether the values leave nothing open but the constant."""
        problem, constant = self.problem, self.problem.free_constant(values)
        stated = (problem.rule, *[problem.false_alarm] * (constant is not None))
        return not problem.missing(values) and names_in(*stated) <= {"x", str(constant), *values}

    def constant(self, values: Values) -> Constant | None:
        """None if the rule has none that is free."""
        return None if self.problem.free_constant(values) is None else self._constant(values)

    def _constant(self, values: Values) -> Constant:
        """It depends on H0 alone, so a search over H1's parameters solves for it once."""
        setting = tuple(item for item in values.items() if item[0] in self._names)
        if setting not in self._constants:
            if len(self._constants) == _MOST_KEPT:
                self._constants.clear()
            self._constants[setting] = self._solve(values)
        return self._constants[setting]

    def completed(self, values: Values, constant: float | None = None) -> Values:
        """The values with one for the free constant: this one, or else the one for the level."""
        if (symbol := self.problem.free_constant(values)) is None:
            return values
        return {**values, symbol.name: exactly(self._constant(values).value if constant is None else constant)}

    def _solve(self, values: Values) -> Constant:
        problem = self.problem
        level, symbol = float(precisely(problem.false_alarm, values)), problem.free_constant(values)
        limits = [fact for fact in problem.assumptions if fact.has(symbol)]
        parts = [part for part in problem.rule.atoms(sp.Pow, sp.log) if part.has(symbol) and "x" not in names_in(part)]

        def size(constant: float, precise: bool = False) -> float:
            if not math.isfinite(constant):
                return math.nan
            at = self.completed(values, constant)
            allowed = meets(problem, limits, at) and all(math.isfinite(precisely(part, at)) for part in parts)
            return self.rates.rate("pfa", at, precise).value if allowed else math.nan

        found = constant_for(size, level, self.steps, self._latest)
        if not (found.jump or found.slack or math.isclose(size(found.value, True), level, rel_tol=1e-10)):
            found = constant_for(partial(size, precise=True), level, True, found.value)
        self._latest = None if found.slack else found.value
        return found

    def numbers(self, values: Values) -> Numbers:
        """The constant, if it is free, and the rates."""
        at, constant = self.completed(values), self.constant(values)
        rates = {name: self.rates.rate(name, at, precise=True) for name in ("pfa", "pd", "pmiss")}
        if constant is None:
            return rates
        error = 0.0
        if rates["pfa"].error and not (constant.jump or constant.slack):
            step = 1e-4 * (abs(constant.value) or 1)
            moved = self.rates.rate("pfa", self.completed(values, constant.value + step)).value - rates["pfa"].value
            error = step * rates["pfa"].error / abs(moved) if moved else step
        return {"constant": Estimate(constant.value, error)} | rates

    def compared(self, values: Values) -> Compared:
        """The rule itself, with the values in it."""
        values = self.completed(values)
        numbers = {parameter(name): value for name, value in values.items() if not isinstance(value, tuple)}
        numbers |= {name: sp.Float(f"{float(value):.6g}") for name, value in numbers.items() if sp.denom(value) > 1000}
        return Compared(self.problem.rule.xreplace(numbers), 0)

    def in_symbols(self, facts: Facts, values: Values) -> tuple[GivenRule, Conditions]:
        """The rule's working under the signs that these values have. Raises NoClosedForm."""
        return with_provisos(
            partial(given_rule, self.problem), facts, values, lambda one: one.rates["pfa"] not in (0, 1)
        )

    def in_numbers(self, values: Values) -> GivenRule | None:
        """The rule's working in exact numbers, where its constant is a simple one."""
        if self.problem.free_constant(values) is not None and not self._constant(values).jump:
            return None
        values = self.completed(values)
        with suppress(NoClosedForm), bounded():
            rule = given_rule(with_values_in(self.problem, values), Facts())
            return replace(rule, rates={name: at_values(rate, values) for name, rate in rule.rates.items()})
        return None

    def closed(self, facts: Facts) -> tuple[Formulas, Conditions, GivenRule | None]:
        """The rule's formulas, what they take for granted, and their working. Raises NoClosedForm."""
        if self.problem.free_constant(self.problem.values) is not None:
            return *self._designed(facts), None
        rule, provisos = self.in_symbols(facts, self.problem.values)
        return {name: rate.replace(Q, _constant_apart) for name, rate in rule.rates.items()}, provisos, rule

    def _designed(self, facts: Facts) -> tuple[Formulas, Conditions]:
        """The free constant and the rates that it gives, with what they take for granted. Raises NoClosedForm."""
        problem, level = self.problem, self.problem.false_alarm
        symbol: Any = problem.free_constant(problem.values)
        values = next(values_where(problem, facts.assumptions), None)
        try:
            if values is None or (found := self.constant(values)) is None or found.jump or found.slack:
                raise NoClosedForm("the rule's constant")
        except Unsupported as refusal:
            raise NoClosedForm("the rule's constant") from refusal
        values = self.completed(values)
        rule, provisos = with_provisos(partial(given_rule, problem, piecewise=True), facts, values, lambda _: 0)
        size, branch = _branch_at(rule.rates["pfa"], values)
        inside = facts.given(*provisos, *branch)
        slope = (
            1
            if precisely(size, {**values, symbol.name: values[symbol.name] + abs(values[symbol.name]) / 10**9})
            > precisely(size, values)
            else -1
        )
        constant = invert(inside.tidy(size), symbol, level, inside, slope)
        if constant is None:
            raise NoClosedForm("the rule's constant")
        constant = neat(facts.tidy(constant), facts)
        signs = [substituted(sign, {symbol: constant}) for sign in (*provisos, *branch)]
        signs = [sign for sign in dict.fromkeys(signs) if not _always(sign, facts)]
        facts = facts.given(*signs)
        rates = {
            name: facts.tidy(substituted(inside.tidy(rule.rates[name]), {symbol: constant})) for name in ("pd", "pmiss")
        }
        return {"constant": constant, "pfa": level} | {
            name: without_roots(neat(rate, facts)).replace(Q, _point_apart) for name, rate in rates.items()
        }, tuple(signs)


def _point_apart(z: sp.Expr) -> sp.Expr:
    """Q(z_α + shift), where the constant has left the normal point inside a bracket."""
    shift, point = sp.expand_mul(z).as_independent(Qinv, as_Add=True)
    return Q(point + sp.factor(shift)) if isinstance(point.as_coeff_Mul()[1], Qinv) else Q(z)


def _constant_apart(z: sp.Expr) -> sp.Expr:
    """Q(c + shift), where the rule is stated in standard errors."""
    terms = sp.Add.make_args(sp.expand_mul(z))
    bare = [term for term in terms if term.as_coeff_Mul()[1].is_Symbol and abs(term.as_coeff_Mul()[0]) == 1]
    return Q(bare[0] + sp.factor(sp.Add(*terms) - bare[0])) if len(bare) == 1 and not z.is_Add else Q(z)


def _always(sign: sp.Basic, facts: Facts) -> bool:
    """Whether a sign is sure, given too that a quantile of the beta law lies between 0 and 1."""
    share = sp.Symbol("beta quantile", real=True)
    if len(quantiles := sign.atoms(BetaIinv)) == 1:
        sign, facts = sign.xreplace({quantiles.pop(): share}), facts.within(share, sp.S.Zero, sp.S.One)
    return bool(facts.holds(sign))


def _branch_at(formula: sp.Expr, values: Values) -> tuple[sp.Expr, list[sp.Basic]]:
    """The formula with each Piecewise replaced by the piece that holds at these values, and the conditions for that."""
    conditions = []

    def chosen(*rows: sp.Tuple) -> sp.Expr:
        place = next(place for place, (_, holds) in enumerate(rows) if precisely(holds, values))
        conditions.extend([*(~holds for _, holds in rows[:place]), rows[place][1]])
        return rows[place][0]

    return formula.replace(sp.Piecewise, chosen), [holds for holds in conditions if holds != sp.true]
