"""The posterior law of a tested parameter whose prior is conjugate."""

from collections.abc import Iterable
from contextlib import suppress
from typing import Any

import numpy as np
import sympy as sp

from derive.algebra import Facts, NoClosedForm, bounded, log_of, terms_in
from derive.evaluation.floats import as_floats, evaluate
from derive.evaluation.summaries import data_sets
from derive.model.distributions import Compound, Draw, Named
from derive.model.families import BETA, GAMMA, NORMAL
from derive.model.problem import ProblemRecord, Values
from derive.model.results import Closed, Estimate, Numbers, within
from derive.model.steps import Section, step
from derive.model.symbols import X
from derive.questions.base import Page, Question
from derive.verification.numbers import Check


def _model(problem: ProblemRecord) -> Compound | None:
    """The law of the data with the whole prior, if that is the only random parameter."""
    law = next((law for law in problem.hypotheses[::-1] if isinstance(law, Compound)), None)
    if law is None or not problem.conditions or len(law.draws) > 1 or not isinstance(law.draws[0].law, Named):
        return None
    draw = law.draws[0]
    return Compound(law.base, (Draw(draw.symbol, draw.law),)) if problem.conditions[0].has(draw.symbol) else None


def _data(analysis: Any, values: Values) -> Any:
    test = analysis.at(values)
    found = data_sets(analysis.problem, values, lambda data: test.call("llr", data[0])) if test else []
    return found[0][0] if found else None


def _posterior(problem: ProblemRecord, values: Values, x: Any) -> Named | None:
    """Prior times likelihood, as a function of the parameter, is a multiple of a normal, gamma or beta density."""
    from derive.derivation.averaging import within_ranges
    from derive.derivation.pieces import density

    if x is None or (model := _model(problem)) is None or model.complex or not model.draws[0].symbol.is_Symbol:
        return None
    theta, facts = model.draws[0].symbol, within_ranges(model.draws, Facts(problem.assumptions, problem.integers))
    given, prior = density(model.base, facts), density(model.draws[0].law, facts)
    if given is None or prior is None or sp.Tuple(*given[1]).has(theta):
        return None
    x, weights = np.ravel(x), dict[sp.Expr, float]()
    scope = {**as_floats(values), "x": x, problem.own.index.name: np.arange(len(x))}
    for formula, count in ((given[0], len(x)), (prior[0].xreplace({X: theta}), 1)):
        for term, weight in terms_in(log_of(formula, facts.within(X, *given[1])), theta).items():
            if term != 1:
                weights[term] = weights.get(term, 0) + np.broadcast_to(evaluate(weight, scope), count).sum()
    return _by_form(weights, theta, tuple(prior[1]))


def _by_form(weights: dict[sp.Expr, float], theta: sp.Expr, support: tuple[Any, ...]) -> Named | None:
    """The law on this support whose log density has these terms."""
    line, square, power, rest = (weights.pop(term, 0) for term in (theta, theta**2, sp.log(theta), sp.log(1 - theta)))
    laws = {
        (-sp.oo, sp.oo): (NORMAL, (-line / (2 * square or 1), -1 / (2 * square or 1)), power or rest),
        (0, sp.oo): (GAMMA, (power + 1, -line), square or rest),
        (0, 1): (BETA, (power + 1, rest + 1), line or square),
    }
    family, arguments, foreign = laws.get(support, (None, (), True))
    if weights or foreign or family is None:
        return None
    return Named(family, tuple(sp.Integer(round(one)) if one % 1 == 0 else sp.Float(one) for one in arguments))


class Posterior(Question):
    def is_default(self, problem: ProblemRecord) -> bool:
        return "observed" in problem.given and _model(problem) is not None

    def law(self, analysis: Any, values: Values) -> Named | None:
        with suppress(NoClosedForm), bounded():
            if self.is_default(analysis.problem):
                return _posterior(analysis.problem, values, _data(analysis, values))
        return None

    def numbers(self, analysis: Any, values: Values) -> Numbers:
        if (law := self.law(analysis, values)) is None:
            return {}
        a, b = map(float, law.arguments)
        if law.family is BETA:
            a, b = a / (a + b), a * b / ((a + b) ** 2 * (a + b + 1))
        mean, variance = (a / b, a / b**2) if law.family is GAMMA else (a, b)
        return {"posterior.mean": Estimate(mean), "posterior.sd": Estimate(variance**0.5)}

    def formulas(self, analysis: Any) -> Closed:
        return Closed()

    def check(self, check: Check, analysis: Any) -> None:
        """Two mean squares, about the mean and about a point beside it, settle both moments."""
        from derive.verification.random import Hierarchy

        if check.numbers and (model := _model(check.problem)):
            raw, x = Hierarchy(check.problem, model, check.trial.scope), _data(analysis, check.values)
            mean, sd = check["posterior.mean"], check["posterior.sd"]
            step = abs(sd) or 1.0
            about_mean, beside = (raw.mean_square(x, centre) for centre in (mean, mean + step))
            offset = (about_mean + step**2 - beside) / (2 * step)
            check.equal("posterior.mean", mean + offset, 1e-6 * step)
            check.equal("posterior.sd", np.sqrt(about_mean - offset**2))

    def steps(self, page: Page) -> Iterable[Section]:
        numbers, model = within("posterior", page.numbers), _model(page.problem)
        if not numbers or model is None:
            return []
        point = not all(isinstance(law, Compound) for law in page.problem.hypotheses)
        data = {"law": self.law(page.analysis, page.values), "symbol": model.draws[0].symbol, "point": point}
        return [Section("posterior_law", (step("posterior_law", numbers=numbers, **data),))]

    def meaning(self, name: str, analysis: Any) -> str:
        return "of the tested parameter, given the data and its whole prior"


QUESTIONS = [Posterior("posterior_law", prefixes=("posterior",), key="observed", needs_key=True, rank=79)]
