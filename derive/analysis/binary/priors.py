"""A prior on the tested parameter: its conjugate posterior, and the working of the Bayes factor on the data."""

import math
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
import sympy as sp

from derive.algebra import Facts, NoClosedForm, bounded, log_of, terms_in
from derive.derivation.averaging import within_ranges
from derive.derivation.pieces import density
from derive.evaluation.digits import precisely
from derive.evaluation.floats import as_floats, evaluate
from derive.evaluation.summaries import data_sets
from derive.model.costs import as_numbers
from derive.model.distributions import Compound, Draw, Named
from derive.model.families import BETA, GAMMA, NORMAL
from derive.model.problem import ProblemRecord, Values, put_values
from derive.model.random import mass_between
from derive.model.results import Estimate, within
from derive.model.steps import Section, Step, step
from derive.model.symbols import DATA, X

Weights = dict[sp.Expr, sp.Expr]
_ON_THE_DATA = ("posterior", "observed.ratio", "observed.posterior", "observed.map", "observed.bayes")
_RATIO = ("observed.ratio",)


@dataclass(frozen=True)
class Conjugate:
    """The logarithms of the likelihood and of the prior are sums of the same terms in the parameter."""

    theta: sp.Expr
    likelihood: Weights
    prior: Weights
    posterior: Named

    def kernel(self, *factors: Weights) -> sp.Expr:
        """The product of these, without what is free of the parameter. A parabola has its square completed."""
        theta, terms = self.theta, dict.fromkeys(term for one in factors for term in one)
        weights = {term: sp.Add(*(one.get(term, 0) for one in factors)) for term in terms}
        if square := weights.get(theta**2):
            return sp.exp(sp.Mul(square, (theta + weights.get(theta, 0) / (2 * square)) ** 2, evaluate=False))
        return sp.Mul(*(sp.exp(weight * term) for term, weight in weights.items()))


def whole_model(problem: ProblemRecord) -> Compound | None:
    """The law of the data with the whole prior, if that is the only random parameter."""
    law = next((law for law in problem.hypotheses[::-1] if isinstance(law, Compound)), None)
    if law is None or not problem.conditions or len(law.draws) > 1 or not isinstance(law.draws[0].law, Named):
        return None
    draw = law.draws[0]
    return Compound(law.base, (Draw(draw.symbol, draw.law),)) if problem.conditions[0].has(draw.symbol) else None


def data_of(analysis: Any, values: Values) -> Any:
    test = analysis.at(values)
    found = data_sets(analysis.problem, values, lambda data: test.call("llr", data[0])) if test else []
    return found[0][0] if found else None


def _exact(number: Any) -> sp.Expr:
    """Data are short decimals, so their sums are simple fractions but for rounding."""
    near = sp.Rational(float(number)).limit_denominator(10**5)
    return near if math.isclose(near, number, rel_tol=1e-13, abs_tol=1e-13) else sp.Float(number)


def _scope(problem: ProblemRecord, values: Values, x: Any) -> dict[str, Any]:
    return {**as_floats(values), "x": np.ravel(x), problem.own.index.name: np.arange(np.size(x))}


def conjugate(problem: ProblemRecord, values: Values, x: Any) -> Conjugate | None:
    """Where prior times likelihood is a multiple of a normal, gamma or beta density in the parameter."""
    if x is None or (model := whole_model(problem)) is None or model.complex or not model.draws[0].symbol.is_Symbol:
        return None
    theta, facts = model.draws[0].symbol, within_ranges(model.draws, Facts(problem.assumptions, problem.integers))
    given, prior = density(model.base, facts), density(model.draws[0].law, facts)
    if given is None or prior is None or sp.Tuple(*given[1]).has(theta):
        return None

    def weights(formula: sp.Expr, count: int) -> Weights:
        terms = terms_in(log_of(formula, facts.within(X, *given[1])), theta)
        each = {term: evaluate(weight, _scope(problem, values, x)) for term, weight in terms.items() if term != 1}
        return {term: _exact(np.broadcast_to(weight, count).sum()) for term, weight in each.items()}

    factors = weights(given[0], np.size(x)), weights(prior[0].xreplace({X: theta}), 1)
    both = {term: sum(one.get(term, 0) for one in factors) for term in factors[0] | factors[1]}
    law = _by_form(both, theta, tuple(prior[1]))
    return Conjugate(theta, *factors, law) if law else None


def _by_form(weights: dict[sp.Expr, Any], theta: sp.Expr, support: tuple[Any, ...]) -> Named | None:
    """The law on this support whose log density has these terms."""
    terms = (theta, theta**2, sp.log(theta), sp.log(1 - theta))
    line, square, power, rest = (sp.S(weights.pop(term, 0)) for term in terms)
    laws = {
        (-sp.oo, sp.oo): (NORMAL, (-line / (2 * square or 1), -1 / sp.S(2 * square or 1)), power or rest),
        (0, sp.oo): (GAMMA, (power + 1, -line), square or rest),
        (0, 1): (BETA, (power + 1, rest + 1), line or square),
    }
    family, arguments, foreign = laws.get(support, (None, (), True))
    return None if weights or foreign or family is None else Named(family, arguments)


def with_bayes_factor(sections: Sequence[Section], page: Any) -> list[Section]:
    """A part that only weighs the hypotheses on the data needs no test, so it is worked at those data alone."""
    wanted = {*(page.wanted or ())} - {"observed"}
    if whole_model(page.problem) and wanted and all(word.startswith(_ON_THE_DATA) for word in wanted):
        with suppress(NoClosedForm), bounded():
            if steps := tuple(_Weighing(page, sections).steps()):
                question = "observed" if any(word.startswith("observed") for word in wanted) else "posterior_law"
                return [Section("weighing", steps, question=question)]
    return list(sections)


class _Weighing:
    """Raises NoClosedForm wherever a line would not come to the checked numbers."""

    def __init__(self, page: Any, sections: Sequence[Section]) -> None:
        self.page, self.problem, self.values = page, page.problem, page.values
        self.numbers, self.x = within("observed", page.numbers), data_of(page.analysis, page.values)
        model = whole_model(self.problem)
        if model is None or self.x is None:
            raise NoClosedForm("a posterior without data")
        self.base, self.draw = model.base, model.draws[0]
        self.prior: Any = self.draw.law.replaced({one: self._put(one) for one in self.problem.parameters})
        self.found = conjugate(self.problem, self.values, self.x)
        self.averaging = [one for section in sections if section.name == "random" for one in section.steps]
        self.point = next((at for at, law in enumerate(self.problem.hypotheses) if not isinstance(law, Compound)), None)

    def _put(self, formula: sp.Expr) -> sp.Expr:
        return put_values(formula, self.values)

    def _asks(self, *starts: str) -> bool:
        return any(word.startswith(starts) for word in self.page.wanted)

    def _confirm(self, name: str, number: Any) -> None:
        if name not in self.numbers or not math.isclose(self.numbers[name].value, number, rel_tol=1e-7):
            raise NoClosedForm("a working that comes to the checked value")

    def steps(self) -> Iterator[Step]:
        if self._asks("posterior"):
            yield self._posterior()
            moments = within("posterior", self.page.numbers)
            data = {"law": self._conjugate.posterior, "symbol": self.draw.symbol, "point": self.point}
            yield step("posterior_stated", **data, numbers=moments, gives=("posterior.mean", "posterior.sd"))
        if not self._asks("observed"):
            return
        if not {"ratio", "posterior.0", "posterior.1"} <= self.numbers.keys():
            raise NoClosedForm("the posterior probabilities")
        yield from self._of_two_parts() if self.point is None else self._against_a_point()
        for criterion in ("map", "bayes"):
            if self._asks(f"observed.{criterion}"):
                yield step("weighed_decision", criterion=criterion, numbers=self.numbers)

    @property
    def _conjugate(self) -> Conjugate:
        if self.found is None:
            raise NoClosedForm("the posterior")
        return self.found

    def _statistic(self) -> tuple[sp.Expr, sp.Expr]:
        """What the data come down to, and its value."""
        reduced = self.page.test.case.reduced
        if reduced is None and self.problem.samples is None:
            return X, _exact(np.ravel(self.x)[0])
        if reduced is None or reduced.samples is not None or len(reduced.statistic) > 1:
            raise NoClosedForm("one statistic of the data")
        data = tuple(map(sp.Float, np.ravel(self.x)))
        return reduced.statistic[0], _exact(float(precisely(reduced.statistic[0], {**self.values, "x": data})))

    def _likelihood(self) -> dict[str, Any]:
        found = self._conjugate
        single = density(self.base, within_ranges([self.draw], Facts(self.problem.assumptions, self.problem.integers)))
        assert single is not None
        term = self._put(single[0]).xreplace({X: DATA[self.problem.own.index]} if self.problem.samples else {})
        return {
            "symbol": found.theta,
            "term": term,
            "seen": self._statistic(),
            "kernel": found.kernel(found.likelihood),
        }

    def _posterior(self) -> Step:
        found = self._conjugate
        laws = {"prior": self.prior, "law": found.posterior}
        kernels = {"before": found.kernel(found.prior), "after": found.kernel(found.likelihood, found.prior)}
        own = _by_form(dict(found.likelihood), found.theta, (-sp.oo, sp.oo))
        return step("posterior_kernel", **self._likelihood(), **laws, **kernels, own=own)

    def _of_two_parts(self) -> Iterator[Step]:
        """Each hypothesis has the mass of its part, before the data and after."""
        theta, law = self.draw.symbol, self._conjugate.posterior
        spans = [[tuple(map(self._put, span)) for span in one.draws[0].spans] for one in self.problem.hypotheses]
        before, after = (
            [float(sum(evaluate(mass_between(one, *span), {}) for span in own)) for own in spans]
            for one in (self.prior, law)
        )
        for place in (0, 1):
            self._confirm(f"posterior.{place}", after[place])
        self._confirm("ratio", after[1] / after[0] * before[0] / before[1])
        place = int(len(spans[0]) > 1)
        if len(spans[place]) > 1 or not math.isclose(sum(before), 1):
            raise NoClosedForm("the mass of one interval")
        if not self._asks("posterior"):
            yield self._posterior()

        def mass(one: Named) -> dict[str, Any]:
            formula = one.family.density(theta, *one.arguments)
            return {"law": one, "symbol": theta, "span": spans[place][0], "place": place, "formula": formula}

        yield step("posterior_mass", **mass(law))
        if self._asks("observed.posterior"):
            gives = ("observed.posterior.0", "observed.posterior.1")
            yield step("posterior_masses", place=place, numbers=self.numbers, gives=gives)
        if self._asks("observed.ratio"):
            priors = [*map(Estimate, before)]
            yield step("odds_ratio", mass=mass(self.prior), priors=priors, numbers=self.numbers, gives=_RATIO)

    def _against_a_point(self) -> Iterator[Step]:
        """The likelihood at the point, and its average over the prior."""
        whole = not any(draw.spans for draw in self.problem.draws)
        by_kernel = whole and self.found is not None and self.found.posterior.family is not NORMAL
        steps, marginals = self._by_kernel() if by_kernel else self._by_laws()
        self._confirm("ratio", marginals[1].value / marginals[0].value)
        yield from steps
        if self._asks("observed.ratio"):
            yield step("marginal_ratio", marginals=marginals, numbers=self.numbers, gives=_RATIO)
        if self._asks("observed.posterior", "observed.map", "observed.bayes"):
            if as_numbers([self.problem.priors], self.values) is None:
                raise NoClosedForm("a posterior without priors")
            priors, gives = [*map(self._put, self.problem.priors)], ("observed.posterior.0", "observed.posterior.1")
            yield step("posterior_by_factor", priors=priors, numbers=self.numbers, gives=gives)

    def _by_kernel(self) -> tuple[list[Step], list[Estimate]]:
        found, theta = self._conjugate, self.draw.symbol
        assert self.point is not None
        roots = sp.solveset(self._put(self.problem.conditions[self.point]), theta)
        (at,), kernel = roots, found.kernel(found.likelihood)
        logs = [_log_norm(law) for law in (self.prior, found.posterior)]
        sizes = [float(sp.log(kernel.xreplace({theta: at}))), logs[1] - logs[0]]
        if max(map(abs, sizes)) > 600:
            raise NoClosedForm("likelihoods within the range of floats")
        marginals = [Estimate(math.exp(size)) for size in sizes[:: 1 - 2 * self.point]]
        data = {"at": at, "point": self.point, "prior": self.prior, "law": found.posterior, "marginals": marginals}
        after = found.kernel(found.likelihood, found.prior)
        return [step("marginal_kernels", **self._likelihood(), **data, after=after)], marginals

    def _by_laws(self) -> tuple[list[Step], list[Estimate]]:
        case, (statistic, value) = self.page.test.case, self._statistic()
        facts = Facts(self.problem.assumptions, self.problem.integers)
        laws = case.reduced.laws if case.reduced else case.hypotheses
        formulas = [self._put(found[0]) for law in laws if (found := density(law, facts))]
        if len(formulas) < 2 or sp.Tuple(*formulas).has(sp.Piecewise, sp.Integral):
            raise NoClosedForm("the marginal densities")
        marginals = [Estimate(float(evaluate(formula, {"x": float(value)}))) for formula in formulas]
        if not all(0 < one.value < math.inf for one in marginals):
            raise NoClosedForm("likelihoods within the range of floats")
        name = next((one.data["name"] for one in self.averaging if one.rule == "random_renamed"), statistic)
        steps = [one for one in self.averaging if one.rule != "random_renamed"]
        laws = [law.replaced({one: self._put(one) for one in self.problem.parameters}) for law in laws]
        data = {"name": name, "value": value, "laws": laws, "formulas": [one.xreplace({X: name}) for one in formulas]}
        return [*steps, step("marginals_at", **data, marginals=marginals)], marginals


def _log_norm(law: Named) -> float:
    """Of the integral of a gamma or beta density's kernel."""
    a, b = map(float, law.arguments)
    return math.lgamma(a) + (math.lgamma(b) - math.lgamma(a + b) if law.family is BETA else -a * math.log(b))
