"""Maximum-likelihood estimators, derived from a density by general rules."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import sympy as sp
from numpy.typing import NDArray

from derive.algebra import Facts, compact, factored, line_in, log_of, terms_in
from derive.model.aggregates import Extreme, FiniteSum, SampleMax, SampleMin
from derive.model.derivation import Span
from derive.model.distributions import Named
from derive.model.steps import Step, step
from derive.model.symbols import DATA, X, parameter


class SampleMedian(Extreme):
    word = "median"

    def _latex(self, printer: Any) -> str:
        term, index, _ = self.args
        return rf"\operatorname{{median}}_{{{printer._print(index)}}} {printer._print(term)}"


def hat(symbol: sp.Symbol) -> sp.Symbol:
    """The symbol of a parameter's estimate."""
    letter, bar, subscript = symbol.name.partition("_")
    return parameter(f"{letter}_hat{bar}{subscript}")


@dataclass(frozen=True)
class Sample:
    """The symbols of `count` independent observations."""

    index: sp.Symbol
    count: sp.Symbol

    def total(self, expr: sp.Expr, opened: sp.Symbol | None = None) -> sp.Expr:
        """The sum of a formula in x over the sample. Squares stay whole, but for those that hold `opened`."""
        squares = {
            power: sp.Function(f"square{place}")(X)
            for place, power in enumerate(sp.ordered(expr.atoms(sp.Pow)))
            if power.base.is_Add and power.has(X) and not (opened and power.has(opened))
        }
        restore = {mask: power for power, mask in squares.items()}
        terms = terms_in(expr.xreplace(squares), X).items()
        return sp.Add(*(weight * self._sum(term.xreplace(restore)) for term, weight in terms))

    def _sum(self, term: sp.Expr) -> sp.Expr:
        entry = term.xreplace({X: DATA[self.index]})
        return self.count if term == 1 else FiniteSum(entry, (self.index, 0, self.count - 1))

    def ranked(self, kind: type[Extreme]) -> sp.Expr:
        return kind(DATA[self.index], self.index, self.count)


@dataclass(frozen=True)
class Likelihood:
    """The log-likelihood of a sample, and what maximises it."""

    sample: Sample
    log_likelihood: sp.Expr
    estimators: Mapping[sp.Symbol, sp.Expr]
    """The closed forms. Each may hold the parameters before it, which stand for their estimates."""
    unsolved: tuple[sp.Symbol, ...]
    steps: tuple[Step, ...]

    def evaluate(self, x: NDArray[np.float64], known: Mapping[sp.Symbol, float]) -> dict[sp.Symbol, float]:
        """The known values, and the closed-form estimates from these data."""
        found = {**known}
        for unknown, formula in self.estimators.items():
            values = {symbol: sp.Float(value) for symbol, value in found.items()} | {self.sample.count: len(x)}
            parts = formula.atoms(FiniteSum, Extreme)
            number = formula.xreplace({part: self._reduce(part, x, values) for part in parts} | values)
            found[unknown] = float(number) if sp.sympify(number).is_real else np.nan
        return found

    def _reduce(self, part: sp.Expr, x: NDArray[np.float64], values: Mapping[sp.Symbol, Any]) -> sp.Expr:
        term = part.args[0].xreplace({DATA[self.sample.index]: X})
        names = sorted(term.free_symbols - {X}, key=str)
        function = sp.lambdify([X, *names], term, ["scipy", "numpy"], dummify=True)
        with np.errstate(all="ignore"):
            entries = function(x, *(float(values[name]) for name in names))
            return sp.Float(float(getattr(np, getattr(part, "word", "sum"))(entries)))


def log_density(law: Named, facts: Facts) -> sp.Expr:
    """The logarithm of the density inside its support, expanded."""
    inside = facts.within(X, *law.family.support(*law.arguments))
    return inside.tidy(log_of(inside.tidy(law.family.density(X, *law.arguments)), inside))


def maximise(law: Named, unknowns: Sequence[sp.Symbol], facts: Facts, sample: Sample) -> Likelihood:
    """The estimators of the unknowns from independent draws of the law."""
    support = law.family.support(*law.arguments)
    one = log_density(law, facts)
    total = sample.total(one)
    density = facts.tidy(law.family.density(X, *law.arguments))
    steps = [
        step(
            "log_likelihood", density=density, discrete=law.discrete, support=Span(*support), total=total, sample=sample
        )
    ]
    attempts = {unknown: _estimator(one, unknown, support, facts, sample) for unknown in unknowns}
    estimators: dict[sp.Symbol, sp.Expr] = {}
    for _ in unknowns:
        for unknown, (formula, rule, score) in attempts.items():
            waiting = set(unknowns) - set(estimators)
            if unknown in waiting and formula is not None and not formula.free_symbols & waiting:
                shown = formula.xreplace({symbol: hat(symbol) for symbol in estimators})
                data = {
                    "estimate": hat(unknown),
                    "earlier": [hat(other) for other in estimators if shown.has(hat(other))],
                }
                steps.append(step(rule, unknown=unknown, score=score, formula=shown, **data))
                estimators[unknown] = formula
    unsolved = tuple(unknown for unknown in unknowns if unknown not in estimators)
    if unsolved:
        steps.append(step("estimator_numeric", scores=[(unknown, attempts[unknown][2]) for unknown in unsolved]))
    return Likelihood(sample, total, estimators, unsolved, tuple(steps))


def _estimator(
    one: sp.Expr, unknown: sp.Symbol, support: tuple[sp.Expr, sp.Expr], facts: Facts, sample: Sample
) -> tuple[sp.Expr | None, str, sp.Expr]:
    """The best value of one unknown given the others, the rule that found it, and the score."""
    slope = sp.diff(one, unknown)
    if facts.holds(support[0] >= 0) and facts.sign(unknown) == 1:
        slope = slope.replace(lambda part: part.is_Pow and _is_scaled(part.base, unknown), _factor_by_factor)
    score = sample.total(slope, opened=unknown)
    if any(end.has(unknown) for end in support):
        direction = facts.within(X, *support).sign(slope)
        return _last_admissible(unknown, direction, support, facts, sample), "estimator_at_edge", score
    kink = factored(slope).as_independent(X, as_Add=False)[1]
    if isinstance(kink, sp.sign) and (line := line_in(kink.args[0], unknown)):
        centre = compact(-line[1] / line[0])
        return centre.xreplace({X: sample.ranked(SampleMedian)}), "estimator_median", score
    return score_root(score, unknown, facts), "estimator_from_score", score


def _is_scaled(base: sp.Expr, unknown: sp.Symbol) -> bool:
    return base in (X / unknown, X * unknown)


def _factor_by_factor(power: sp.Expr) -> sp.Expr:
    return sp.Mul(*(base ** (inner * power.exp) for base, inner in power.base.as_powers_dict().items()))


def _last_admissible(
    unknown: sp.Symbol, direction: int | None, support: tuple[sp.Expr, sp.Expr], facts: Facts, sample: Sample
) -> sp.Expr | None:
    """How far the unknown can go in the direction that raises the likelihood before the support loses a sample."""
    stops = []
    for end, kind, inwards in zip(support, (SampleMin, SampleMax), (1, -1), strict=True):
        if end.has(unknown):
            line = line_in(end, unknown)
            if not (line and direction and facts.sign(line[0]) == direction * inwards):
                return None
            stops.append((sample.ranked(kind) - line[1]) / line[0])
    return stops[0] if len(stops) == 1 else (sp.Min if direction == 1 else sp.Max)(*stops, evaluate=False)


def score_root(score: sp.Expr, unknown: sp.Symbol, facts: Facts) -> sp.Expr | None:
    """The root of a score that, cleared of fractions, has two powers of the unknown and no more."""
    sums = {part: sp.Symbol(f"sum {place}") for place, part in enumerate(sp.ordered(score.atoms(FiniteSum)))}
    if any(part.has(unknown) for part in sums):
        return None
    restore = {mask: part for part, mask in sums.items()}
    cleared = sp.expand_mul(sp.together(score.xreplace(sums)).as_numer_denom()[0])
    terms = terms_in(sp.powsimp(cleared), unknown).items()
    powers = [(*term.as_coeff_exponent(unknown), weight) for term, weight in terms]
    if len(powers) != 2 or any(rest != 1 for rest, _, _ in powers):
        return None
    (_, low, constant), (_, high, leading) = powers
    if (high - low).could_extract_minus_sign():
        low, constant, high, leading = high, leading, low, constant
    if high - low != 1 and facts.sign(unknown) != 1:
        return None
    above, below = factored(-constant / leading).as_numer_denom()
    base = (-above / -below if above.could_extract_minus_sign() else above / below).xreplace(restore)
    return base if high - low == 1 else sp.Pow(base, 1 / (high - low), evaluate=False)


def class_shares(classes: int) -> tuple[list[sp.Expr], Step]:
    """The priors that make the counts of the classes likeliest, by a Lagrange multiplier for their sum."""
    counts, priors = ([parameter(f"{letter}_{index}") for index in range(classes)] for letter in "np")
    multiplier = parameter("kappa")
    labels = sp.Add(*(count * sp.log(prior) for count, prior in zip(counts, priors, strict=True)))
    lagrangian = labels - multiplier * (sp.Add(*priors) - 1)
    facts = Facts([symbol > 0 for symbol in (*counts, *priors, multiplier)])
    slopes = [sp.diff(lagrangian, prior) for prior in priors]
    roots: list[Any] = [score_root(slope, prior, facts) for slope, prior in zip(slopes, priors, strict=True)]
    value = score_root(sp.Add(*roots) - 1, multiplier, facts)
    shares = [root.xreplace({multiplier: value}) for root in roots]
    data = {"labels": labels, "multiplier": multiplier, "slope": slopes[0], "value": value, "priors": priors}
    return shares, step("prior_estimates", counts=counts, estimates=list(map(hat, priors)), shares=shares, **data)
