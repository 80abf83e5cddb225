"""Learning the classifier directly: the posterior is a logistic function of the statistic."""

from collections.abc import Mapping
from functools import cached_property, partial

import numpy as np
import sympy as sp
from scipy.special import expit

from derive.algebra import compact, gather_logs, terms_in, vanishes
from derive.analysis.topics.base import Topic, require_close
from derive.analysis.topics.pictures import posterior_figure
from derive.analysis.topics.simulation import MOST_DRAWS, draw, reference_log_density
from derive.errors import InputError, Unsupported
from derive.estimation.likelihood import log_density
from derive.evaluation.floats import as_floats, evaluate
from derive.figures.record import Figure
from derive.model.distributions import Named
from derive.model.problem import ProblemRecord, Values, put_values
from derive.model.results import Estimate, Formulas, Numbers
from derive.model.steps import Section, Step, step
from derive.model.symbols import X, parameter
from derive.verification.numbers import Check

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
        arguments = ", ".join(["x", *writer.passed()])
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

    def figures(self, values: Values, numbers: Numbers) -> Mapping[str, Figure]:
        direct = self.direct(values)
        fitted = None if direct is None else lambda x: expit(direct @ self._features(x))
        derived = partial(self.call, "posterior", values)
        return {"posterior": posterior_figure(self.laws, values, self.data(values), derived, fitted)}

    def _features(self, x: np.ndarray) -> np.ndarray:
        """The functions of x that the weights multiply, a row for each."""
        return np.array([np.ones(len(x)), *(evaluate(term, {"x": x}) for term in self.terms)])

    def _by_bayes_rule(self, values: Values) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Seeded points, with the log-likelihood ratio and the log-odds there by SciPy's densities."""
        x = np.concatenate([draw(law, values, 20) for law in self.laws])
        first, second = (reference_log_density(law, values, x) for law in self.laws)
        odds = put_values(self.problem.priors[1] / self.problem.priors[0], values)
        return x, second - first, second - first + np.log(float(odds))

    def _require_weights(self, weights: np.ndarray, values: Values) -> None:
        x, _, log_odds = self._by_bayes_rule(values)
        terms = self._features(x)
        require_close("log-odds", weights @ terms, log_odds, 1e-8, 1e-10 * (1 + abs(weights) @ abs(terms)))

    def verify(self) -> str:
        for trial in self.trials():
            x, ratio, log_odds = self._by_bayes_rule(trial)
            with np.errstate(over="ignore"):
                found = {name: evaluate(one, as_floats(trial) | {"x": x}) for name, one in self.formulas.items()}
            for posterior in (self.call("posterior", trial, x), found.pop("posterior")):
                require_close("posterior", posterior, expit(log_odds), 1e-7, 1e-12)
            require_close("log-likelihood ratio", found.pop("llr"), ratio, 1e-7, 1e-7)
            for weights in (self.call("weights", trial), np.array([*found.values()])):
                self._require_weights(weights, trial)
        return "The posterior and the weights agree with Bayes' rule on SciPy's densities, at seeded points."

    def check(self, check: Check) -> None:
        names = [f"w_{place}" for place in range(len(self.weights))]
        self._require_weights(np.array([check[name] for name in names]), check.values)
        check.unchecked -= {*names}
        if "direct.w_0" in check:
            x, y = self.data(check.values)
            terms, direct = self._features(x), np.array([check[f"direct.{name}"] for name in names])
            level = abs(terms @ (y - expit(direct @ terms))) <= 1e-6 * abs(terms).sum(axis=1)
            for name in names:
                check.require(f"direct.{name}", level.all(), "be where the labels' likelihood has no slope")
