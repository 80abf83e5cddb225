"""Learning the classifier directly: the posterior is a logistic function of the statistic."""

from collections.abc import Mapping
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import sympy as sp

from derive.algebra import compact, gather_logs, terms_in, vanishes
from derive.analysis.topics.base import Topic, passed_on, require_close
from derive.analysis.topics.simulation import MOST_DRAWS, draw, reference_log_density
from derive.errors import InputError, Unsupported
from derive.estimation.likelihood import log_density
from derive.model.distributions import Named
from derive.model.problem import ProblemRecord, Values, put_values
from derive.model.results import Estimate, Formulas, Numbers
from derive.model.steps import Section, Step, step
from derive.model.symbols import X, parameter

if TYPE_CHECKING:
    from derive.figures.record import Figure

ODDS = parameter("z")


def logistic_form() -> tuple[sp.Expr, Step]:
    """The posterior of H1 in terms of the log-odds, from Bayes' rule."""
    joint = sp.symbols("a b", positive=True)
    posterior = (joint[1] / (joint[0] + joint[1])).subs(joint[0], joint[1] * sp.exp(-ODDS))
    curve = sp.factor_terms(posterior)
    return curve, step("posterior_is_logistic", curve=curve)


def direct_learning() -> Step:
    """The slope and curvature, in the log-odds, of one label's log-likelihood; in terms of the posterior s."""
    curve, label, chance = logistic_form()[0], parameter("y"), parameter("s")
    one = label * sp.log(curve) + (1 - label) * sp.log(1 - curve)
    slope, curvature = (sp.factor(sp.diff(one, ODDS, k).subs(sp.exp(-ODDS), 1 / chance - 1)) for k in (1, 2))
    return step("direct_learning", slope=slope, curvature=curvature)


def _tidy(weight: sp.Expr) -> sp.Expr:
    """The weight in a short form, with a leading minus sign taken into a difference."""
    weight = gather_logs(compact(weight))
    return sp.expand_mul(sp.numer(weight), deep=False) / sp.denom(weight) if weight.is_Mul else weight


class LogisticPosterior(Topic):
    def __init__(self, problem: ProblemRecord) -> None:
        self.laws = [law for law in problem.hypotheses if isinstance(law, Named)]
        if len(self.laws) != 2 or len(problem.hypotheses) != 2:
            raise InputError('This topic needs two named families, such as h0 = "N(0, 1)" and h1 = "N(mu, 1)".')
        self.count = parameter("N" if "n" in problem.taken_names else "n")
        of_priors = sorted(sp.Tuple(*problem.priors).free_symbols, key=str)
        self.model = tuple(dict.fromkeys((*problem.parameters, *of_priors)))
        keys = ("h0", "h1", "hypotheses", "priors", "assume", "names")
        super().__init__(
            problem, (*self.model, self.count), (), [self.count], keys, [self.count >= 2, self.count <= MOST_DRAWS]
        )
        supports = [law.family.support(*law.arguments) for law in self.laws]
        if any(first != second and not vanishes(first - second) for first, second in zip(*supports, strict=True)):
            raise Unsupported(
                "The supports differ, so that the posterior reaches 0 or 1, which no logistic curve does."
            )
        first, second = (log_density(law, self.facts) for law in self.laws)
        parts = {term: _tidy(weight) for term, weight in terms_in(second - first, X).items()}
        offset = parts.pop(sp.S.One, sp.S.Zero)
        if not parts or any(term.free_symbols != {X} for term in parts) or 0 in problem.priors:
            raise Unsupported("The log-odds are not a weighted sum of fixed functions of x, so they have no weights.")
        self.terms = list(sp.ordered(parts))
        self.weights = [offset + sp.log(problem.priors[1] / problem.priors[0]), *(parts[term] for term in self.terms)]
        self.ratio = sp.Add(offset, *(weight * term for term, weight in parts.items()))
        self.log_odds = self.ratio - offset + self.weights[0]
        self.method |= dict.fromkeys(self.formulas, "closed form")

    @cached_property
    def formulas(self) -> Formulas:
        weights = {f"w_{place}": weight for place, weight in enumerate(self.weights)}
        return {"llr": self.ratio, **weights, "posterior": logistic_form()[0].subs(ODDS, self.log_odds)}

    def python(self) -> str:
        summary = "The posterior of H1 as a logistic function, and its weights from data."
        writer = self.writer(summary, self.model, ["log_odds"])
        writer.add("from derive.numerics.regression import regress")
        data, terms = writer.observation(self.problem), ", ".join(map(str, [1, *self.terms]))
        writer.formula("weights", self.weights, summary=f"The weights of {terms} in the log-odds.")
        writer.formula("log_odds", self.log_odds, data, summary="ln P(H1 | x) / P(H0 | x).")
        arguments = ", ".join(["x", *passed_on(writer)])
        writer.function("posterior", ["x"], f"return special.expit(log_odds({arguments}))", summary="P(H1 | x).")
        body = (
            "x, y = np.asarray(x, dtype=float), np.asarray(y)\n"
            "if x.ndim != 1 or x.shape != y.shape or set(np.unique(y)) != {0, 1}:\n"
            '    raise ValueError("y must hold a label for each x: some 0, and the others 1")\n'
            f"return regress(np.array([{', '.join(map(writer.expression, self.terms))}]), y.astype(int))[0]"
        )
        summary = "The same weights, fitted to observations x with labels y. Separable classes raise ValueError."
        writer.function("fit_weights", ["x", "y"], body, summary=summary, returns="np.ndarray", parameters=[])
        return writer.source()

    def data(self, values: Values) -> tuple[np.ndarray, np.ndarray]:
        """Seeded observations and their labels."""
        count, prior = int(values[self.count.name]), float(put_values(self.problem.priors[1], values))
        y = np.random.default_rng(1).random(count) < prior
        return np.where(y, *(draw(law, values, count) for law in reversed(self.laws))), y.astype(int)

    def direct(self, values: Values) -> np.ndarray | None:
        """The weights fitted to the seeded sample, unless it has no likeliest ones."""
        try:
            return self.module.fit_weights(*self.data(values))
        except ValueError:
            return None

    def results(self, values: Values) -> dict[str, Estimate]:
        found = {}
        for place, (value, formula) in enumerate(zip(self.call("weights", values), self.weights, strict=True)):
            found[f"w_{place}"] = Estimate(float(value), exact=put_values(formula, values))
        if (direct := self.direct(values)) is not None:
            found |= {f"direct.w_{place}": Estimate(float(value), 1e-8) for place, value in enumerate(direct)}
        return found

    def working(self, values: Values | None) -> list[Section]:
        weights = step("logistic_weights", ratio=self.ratio, terms=self.terms, weights=self.weights)
        sections = [
            Section("logistic", (logistic_form()[1],)),
            Section("logistic_weights", (weights,)),
            Section("direct_learning", (direct_learning(),)),
        ]
        if values is None:
            return sections
        found = self.results(values)
        rows = [(place, found[f"w_{place}"], found.get(f"direct.w_{place}")) for place in range(len(self.weights))]
        given = {name: value for name, value in values.items() if name != self.count.name}
        numbers = step("simulated_weights", count=values[self.count.name], values=given, rows=rows)
        return [*sections, Section("simulation", (numbers, step("figure", names=("posterior",))))]

    def figures(self, values: Values, numbers: Numbers) -> Mapping[str, "Figure"]:
        from derive.analysis.topics.pictures import logistic_figures

        return logistic_figures(self, values)

    def verify_at(self, values: Values | None) -> str:
        for trial in self.trials(values):
            x = np.concatenate([draw(law, trial, 20) for law in self.laws])
            first, second = (
                reference_log_density(law, trial, x) + np.log(float(put_values(prior, trial)))
                for law, prior in zip(self.laws, self.problem.priors, strict=True)
            )
            require_close(
                "posterior", self.call("posterior", trial, x), np.exp(second - np.logaddexp(first, second)), 1e-7, 1e-12
            )
            terms = np.array([np.ones(len(x)), *(sp.lambdify(X, term, "scipy")(x) for term in self.terms)])
            weights = self.call("weights", trial)
            require_close("log-odds", weights @ terms, second - first, 1e-8, 1e-10 * (1 + abs(weights) @ abs(terms)))
        return "The posterior and the weights agree with Bayes' rule on SciPy's densities, at seeded points."
