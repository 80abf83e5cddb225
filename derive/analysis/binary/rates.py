"""A given rule's error rates at any values: from its formulas, which are derived once, or else by integration."""

import math
from contextlib import suppress
from dataclasses import replace
from functools import cached_property, lru_cache, partial
from typing import Any

import numpy as np
import sympy as sp

from derive.algebra import Facts, NoClosedForm, bounded
from derive.analysis.binary.given import CHANCES, given_rule, without_random
from derive.analysis.binary.provisos import with_provisos
from derive.derivation.laws import simplified
from derive.evaluation.calling import refusing
from derive.evaluation.digits import precisely
from derive.evaluation.floats import Unresolved, as_floats, evaluate
from derive.evaluation.settings import meets
from derive.model.distributions import ComplexNormal, Distribution, Named
from derive.model.families import RAYLEIGH, RICE
from derive.model.problem import ProblemRecord, Values, put_values
from derive.model.results import Conditions, Estimate
from derive.model.symbols import COMPLEX_DATA, COMPLEX_X, DATA, X

_MOST_FAILURES = 3
"""Of attempts at formulas. One may fail only because the values lie on the border between two cases."""


class RuleRates:
    """The values that its methods take hold one for each name in the rule, its constant included."""

    def __init__(self, problem: ProblemRecord) -> None:
        self.problem, self._failures = problem, 0
        self._general = _Formulas(problem)
        self._valued = lru_cache(8)(lambda setting: _Formulas(with_values_in(problem, dict(setting))))
        self._integrated = lru_cache(32)(self._integrate)

    def rate(self, name: str, values: Values, precise: bool = False) -> Estimate:
        """One of "pfa", "pd" and "pmiss". Unless it is `precise`, a small difference may have lost digits."""
        formulas = self._general.at(values)
        if formulas is None and self._failures < _MOST_FAILURES:
            constant = str(self.problem.free_constant(self.problem.values))
            formulas = self._valued(tuple(item for item in values.items() if item[0] != constant)).at(values)
            self._failures += formulas is None
        with suppress(Unresolved):
            if formulas is not None and math.isfinite(found := formulas[name].value(values, precise)):
                return Estimate(min(max(found, 0.0), 1.0))
        return self.integrated(name, values)

    @property
    def is_general(self) -> bool:
        """Whether formulas in all the parameters have been found."""
        return bool(self._general.cases)

    def integrated(self, name: str, values: Values) -> Estimate:
        """The rate by numeric integration, which owes nothing to the formulas. Raises Unsupported."""
        truth, holds = CHANCES[name]
        *chances, error = self._integrated(truth, tuple(values.items()))
        return Estimate(chances[not holds], error)

    @cached_property
    def _simplified(self) -> ProblemRecord:
        with suppress(NoClosedForm), bounded():
            facts = Facts(self.problem.assumptions, self.problem.integers)
            problem = without_random(self.problem, facts)[0] if self.problem.draws else self.problem
            return replace(problem, hypotheses=tuple(simplified(law, facts) for law in problem.hypotheses))
        return self.problem

    def _integrate(self, truth: int, setting: tuple[tuple[str, Any], ...]) -> tuple[float, float, float]:
        from derive.codegen.rules import numeric_rule

        with refusing("rule: "):
            return numeric_rule(*_on_magnitudes(self._simplified, self._simplified.hypotheses[truth]), dict(setting))


def _on_magnitudes(problem: ProblemRecord, law: Distribution) -> tuple[ProblemRecord, Distribution]:
    """A rule that sees only |x| of complex normal data, as a rule on real data. That integrates far more finely."""
    sizes = {size: size.args[0] for size in problem.rule.atoms(sp.Abs)}
    real = {
        size: X if x == COMPLEX_X else DATA[x.indices]
        for size, x in sizes.items()
        if x == COMPLEX_X or getattr(x, "base", None) == COMPLEX_DATA
    }
    if not isinstance(law, ComplexNormal) or (rule := problem.rule.xreplace(real)).has(COMPLEX_X, COMPLEX_DATA):
        return problem, law
    scale = sp.sqrt(law.variance / 2)
    law = Named(RAYLEIGH, (scale,)) if law.mean == 0 else Named(RICE, (sp.Abs(law.mean), scale))
    return replace(problem, hypotheses=(law, law), rule=rule), law


def with_values_in(problem: ProblemRecord, values: Values) -> ProblemRecord:
    """The problem with these numbers written into its laws and its rule."""
    scalars = {name: value for name, value in values.items() if not isinstance(value, tuple)}
    return replace(
        problem,
        hypotheses=tuple(law.map(lambda part: put_values(part, values)) for law in problem.hypotheses),
        samples=problem.samples and put_values(problem.samples, values),
        rule=put_values(problem.rule, scalars),
        assume=tuple(put_values(fact, scalars) for fact in problem.assumptions),
        implied=(),
    )


class _Formulas:
    """The rates' formulas in each case of the signs that has come up so far."""

    def __init__(self, problem: ProblemRecord) -> None:
        self.problem, self._failures = problem, 0
        self.cases: list[tuple[Conditions, dict[str, _Rate]]] = []

    def at(self, values: Values) -> "dict[str, _Rate] | None":
        problem = self.problem
        found = next((rates for provisos, rates in self.cases if meets(problem, provisos, values)), None)
        if found is None and self._failures < _MOST_FAILURES:
            with suppress(NoClosedForm), bounded():
                attempt, facts = (
                    partial(given_rule, problem, piecewise=True),
                    Facts(problem.assumptions, problem.integers),
                )
                rule, provisos = with_provisos(attempt, facts, values, lambda _: 0)
                if meets(problem, provisos, values):
                    found = {name: _Rate(rate) for name, rate in rule.rates.items()}
                    self.cases.append((provisos, found))
            self._failures += found is None
        return found


class _Rate:
    """A formula in floats. Its comparisons and roundings are made in many digits, since a count may tie with them."""

    def __init__(self, formula: sp.Expr) -> None:
        steps = (
            part for part in formula.atoms(sp.floor, sp.ceiling, sp.Rel) if part.free_symbols <= formula.free_symbols
        )
        self._steps = {step: sp.Symbol(f"step {place}") for place, step in enumerate(steps)}
        self._formula, self._smooth = formula, formula.xreplace(self._steps)

    @np.errstate(all="ignore")
    def value(self, values: Values, precise: bool) -> float:
        if not precise:
            steps = {name.name: np.float64(precisely(step, values)) for step, name in self._steps.items()}
            if math.isfinite(found := float(np.asarray(evaluate(self._smooth, as_floats(values) | steps)).real.item())):
                return found
        with suppress(Unresolved):
            return float(precisely(self._formula, values))
        return self.value(values, False) if precise else math.nan
