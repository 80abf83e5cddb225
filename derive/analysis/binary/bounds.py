"""Divergences, the bounds on the error that they give, and the normal approximation, in numbers and in formulas."""

import math
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
import sympy as sp

from derive.algebra import NoClosedForm, compact, exp_of, invert, line_in, log_of, neat, terms_in
from derive.algebra.forms import size
from derive.codegen.laws import numeric_laws
from derive.derivation.divergences import ClosedDivergences, as_normal, single_trials
from derive.derivation.laws import total
from derive.errors import Unsupported
from derive.evaluation.digits import precisely
from derive.model.costs import as_numbers
from derive.model.derivation import RatioTest
from derive.model.distributions import Distribution, Table
from derive.model.problem import ProblemRecord, Values, names_in
from derive.model.results import Estimate, Formulas, Numbers, known
from derive.model.special import Q, Qinv
from derive.model.symbols import X, parameter
from derive.numerics.divergences import Divergences, scalar_nodes

_LONGEST, _LONGEST_ROOT = 220, 50
HALF = sp.S.Half


def tilt_symbol(problem: ProblemRecord) -> sp.Symbol:
    """What the s of the Chernoff bound is called."""
    return parameter(next(name for name in ("s", "u", "beta", "s_C") if name not in problem.taken_names))


def _averaged(problem: ProblemRecord, case: RatioTest) -> ProblemRecord:
    """With random parameters, the problem of the sufficient statistic, which has the same L and so the same bounds."""
    if not problem.draws:
        return problem
    laws, samples = (case.reduced.laws, case.reduced.samples) if case.reduced else (case.hypotheses, problem.samples)
    if any(getattr(law, "weight", None) for law in laws):
        raise Unsupported("no one statistic carries the likelihood ratio of these samples")
    return replace(problem, hypotheses=laws, samples=samples, index=None if samples is None else problem.index)


def divergences_at(problem: ProblemRecord, values: Values, case: RatioTest) -> Divergences:
    problem = _averaged(problem, case)
    laws, trials = single_trials(problem.hypotheses)
    if trials != 1 and problem.index is None or all(map(as_normal, laws)):  # Gaussian samples need no quadrature.
        problem = replace(problem, hypotheses=laws, samples=trials * (problem.samples or 1))
    return Divergences(numeric_laws(problem, values))


def sample_count(problem: ProblemRecord, values: Values) -> float:
    return float(as_numbers([[problem.samples or sp.S.One]], values)[0, 0])


def bound_numbers(problem: ProblemRecord, values: Values, pair: Divergences) -> Numbers:
    found = {}
    for true, name in enumerate(("kl.01", "kl.10")):
        with suppress(ArithmeticError):
            found[name] = Estimate(*pair.divergence(true))
    found["bhattacharyya.distance"] = -1 * Estimate(*pair.mu(0.5)) + 0.0
    found["chernoff.exponent"] = -1 / sample_count(problem, values) * Estimate(*pair.mu(pair.least()[0])) + 0.0
    priors = as_numbers([problem.priors], values)
    if priors is None or not priors.all():
        return found
    first, second = np.log(priors[0])
    found["chernoff.s"] = Estimate(*pair.least(second - first))
    for name, s in (("bhattacharyya.bound", 0.5), ("chernoff.bound", found["chernoff.s"].value)):
        mu, error = pair.mu(s)
        bound = math.exp((1 - s) * first + s * second + mu)
        found[name] = Estimate(bound, bound * error)
    return found


def slope_and_offset(case: RatioTest, problem: ProblemRecord) -> tuple[sp.Expr, sp.Expr] | None:
    """The a and b of L = a T + b, where L is linear in the statistic."""
    return None if case.llr_of_statistic.has(sp.Piecewise) else line_in(case.llr_of_statistic, problem.own.t)


def statistic_laws(case: RatioTest) -> tuple[Distribution, ...]:
    """The laws of T, if they are known."""
    return case.hypotheses if case.statistic == X else case.laws


def statistic_moments(problem: ProblemRecord, values: Values, case: RatioTest) -> Numbers:
    """The mean and the variance of T under each hypothesis, or nothing where they have no route."""
    found = {}
    if line := slope_and_offset(case, problem):
        pair, (slope, offset) = divergences_at(problem, values, case), as_numbers([line], values)[0]
        for true, sign in enumerate((-1, 1)):
            mean = sign * Estimate(*pair.divergence(true)) + Estimate(-offset, 1e-15 * abs(offset))
            found[f"mean.{true}"] = 1 / slope * (mean if abs(mean.value) > mean.error else Estimate(0.0, mean.error))
            found[f"variance.{true}"] = slope**-2 * Estimate(*pair.variance(true))
    elif laws := statistic_laws(case):
        nodes = scalar_nodes(numeric_laws(replace(problem, samples=None, index=None), values, laws))
        for true in (0, 1):
            with np.errstate(all="ignore"):
                found[f"mean.{true}"], found[f"variance.{true}"] = (
                    Estimate(*one) for one in nodes.moments(true, nodes.x)
                )
    return found


def scales_with_samples(problem: ProblemRecord, case: RatioTest) -> bool:
    """Whether the statistic's mean and variance are in proportion to the number of samples, or of repeats."""
    if any(draw.symbol.is_Symbol for draw in problem.draws):  # Drawn once, so the samples are not independent.
        return False
    laws = _averaged(problem, case).hypotheses
    varying = problem.index and any(expr.has(problem.index) for law in laws for expr in law.expressions())
    return not varying and slope_and_offset(case, problem) is not None


class ClosedBounds:
    """The formulas in one case of the parameters' signs. Each is left out where the rules do not reach it."""

    def __init__(self, test: Any) -> None:
        self.stated, self.case, self.facts = test.problem, test.case, test.facts
        try:
            self.problem = _averaged(self.stated, self.case)
        except Unsupported as refusal:
            raise NoClosedForm(str(refusal)) from refusal
        self.s, self.count = tilt_symbol(self.problem), self.problem.samples or sp.S.One
        self.inside = self.facts.given(self.s > 0, self.s < 1)
        # Tables as they were typed keep the name of their last mass.
        typed = all(isinstance(law, Table) for law in self.problem.hypotheses)
        laws = self.problem.hypotheses if typed or self.stated.draws else self.case.hypotheses
        self.pair = ClosedDivergences(laws, self.inside)

    def _over_samples(self, term: sp.Expr) -> sp.Expr:
        whole = self.problem.samples is None or term.is_infinite
        return term if whole else total(term, self.problem.own.index, self.count, self.facts)

    def _neat(self, formula: sp.Expr) -> sp.Expr:
        if size(formula) > _LONGEST:
            raise NoClosedForm("a formula too long to read")
        if formula.is_infinite:
            return formula
        apart = formula.replace(sp.log, lambda argument: log_of(argument, self.inside))
        apart = sp.signsimp(apart)
        return min(
            (neat(self.inside.tidy(form), self.inside) for form in (formula, sp.factor_terms(compact(apart)))),
            key=size,
        )

    def _power(self, mu: sp.Expr) -> sp.Expr:
        """exp(mu) of one sample, multiplied over the samples."""
        if mu.has(self.problem.own.index) or not mu.has(sp.log):
            return sp.exp(self._over_samples(mu))
        return self._neat(exp_of(mu, self.facts)) ** self.count

    @cached_property
    def _mu(self) -> sp.Expr:
        return self.pair.mu(self.s)

    @cached_property
    def _mu_at_half(self) -> sp.Expr:
        return self._neat(self.pair.mu(HALF))

    def _root(self, slope: sp.Expr) -> sp.Expr:
        """Where mu'(s) of one sample is -slope."""
        mu = self._mu
        # With s in a denominator the equation is quadratic or worse, and its root too long to read.
        divides = any(power.exp.is_negative and power.base.has(self.s) for power in mu.atoms(sp.Pow))
        if (
            slope == 0
            and mu.has(self.s)
            and self._are_equal(*(mu.xreplace({self.s: sp.Rational(at, 11)}) for at in (3, 8)))
        ):
            return HALF
        if mu.has(self.problem.own.index):
            whole = self._over_samples(compact(mu / (self.s * (1 - self.s))))
            if not whole.has(self.s):
                return HALF + self.count * slope / (2 * whole)
        elif mu.diff(self.s).has(self.s) and not mu.has(sp.gamma, sp.oo, -sp.oo) and not divides:
            powers = (power for power in mu.atoms(sp.Pow) if power.exp.has(self.s))
            rise = mu.xreplace({one: sp.exp(one.exp * sp.log(one.base), evaluate=False) for one in powers}).diff(self.s)
            rise = (
                sp.Add(*(weight * term for term, weight in terms_in(sp.powsimp(rise), self.s).items()))
                if mu.has(sp.exp) or rise.has(sp.exp)
                else rise
            )
            root = invert(rise, self.s, -slope, self.inside, 1)
            # The driver checks the formula at one setting, where the least may lie at an end instead.
            if (
                root is not None
                and size(root) <= _LONGEST_ROOT
                and self._are_equal(mu.diff(self.s).xreplace({self.s: root}), -slope)
            ):
                return self._neat(root)
        raise NoClosedForm("the least of the bounds")

    def _are_equal(self, left: sp.Expr, right: sp.Expr) -> bool:
        """Whether they agree in many digits, at those of several drawn values where both are real."""
        if sp.Tuple(left, right).has(sp.Indexed) or names_in(left, right) & {self.problem.own.index.name}:
            return False
        drawn = self.facts.witnesses(left.free_symbols | right.free_symbols, 4) or [{}]
        scopes = [{str(symbol): value for symbol, value in point.items()} for point in drawn]
        gaps = [precisely(left - right, scope) for scope in scopes if names_in(left, right) <= scope.keys()]
        real = [gap for gap in gaps if gap == gap]
        return bool(real) and all(abs(gap) < 1e-40 for gap in real)

    def _mu_at(self, s: sp.Expr) -> sp.Expr:
        return self._mu_at_half if s == HALF else self._neat(self._mu.xreplace({self.s: s}))

    def _exponent(self) -> Formulas:
        whole = self._over_samples(self._neat(-self._mu_at(self._root(sp.S.Zero))))
        return {"chernoff.exponent": whole / (self.stated.samples or 1)}

    def _chernoff(self, found: Formulas) -> Formulas:
        first, second = self.problem.priors
        if first == second:
            s = self._root(sp.S.Zero)
            return {"chernoff.s": s, "chernoff.bound": first * self._power(self._mu_at(s))}
        odds = sp.log(second / first)
        s = self._root(odds / self.count)
        # The slope at s = 0 is ln(p_1/p_0) - D_01. Past it, the bound is only the smaller prior.
        ends = [
            (0, first, sp.Ge(odds, found["kl.01"], evaluate=False)),
            (1, second, sp.Ge(sp.log(first / second), found["kl.10"], evaluate=False)),
        ]
        ends = [end for end in ends if not (end[2].lhs.is_number and end[2].lhs < 0)]
        bound = first ** (1 - s) * second**s * sp.exp(self._over_samples(self._mu).xreplace({self.s: s}))
        return {
            "chernoff.s": sp.Piecewise(*((at, when) for at, _, when in ends), (s, True), evaluate=False),
            "chernoff.bound": sp.Piecewise(*((prior, when) for _, prior, when in ends), (bound, True), evaluate=False),
        }

    def bounds(self) -> Formulas:
        found: Formulas = {}
        root = sp.sqrt(sp.Mul(*self.problem.priors))
        _attempt(found, lambda: {"kl.01": self._over_samples(self._neat(self.pair.divergence(0)))})
        _attempt(found, lambda: {"kl.10": self._over_samples(self._neat(self.pair.divergence(1)))})
        _attempt(found, lambda: {"bhattacharyya.distance": self._over_samples(self._neat(-self._mu_at_half))})
        _attempt(found, lambda: {"bhattacharyya.bound": root * self._power(self._mu_at_half)})
        _attempt(found, lambda: {"chernoff.mu": self._over_samples(min(self._mu, self._neat(self._mu), key=size))})
        if all(name in found and not found[name].is_infinite for name in ("kl.01", "kl.10")) and not self.case.is_blind:
            _attempt(found, self._exponent)
            _attempt(found, lambda: self._chernoff(found))
        return found

    def normal_approximation(self) -> Formulas:
        problem, direction, line = self.problem, self.case.direction, slope_and_offset(self.case, self.problem)
        if line is None:
            return {}
        found: Formulas = {}
        for true, sign in enumerate((-1, 1)):
            mean = (sign * self._over_samples(self.pair.divergence(true)) - line[1]) / line[0]
            found[f"mean.{true}"] = self._neat(mean)
            found[f"variance.{true}"] = self._neat(self._over_samples(self.pair.variance(true)) / line[0] ** 2)
        if any(
            formula.has(sp.oo, -sp.oo, sp.nan, sp.zoo) or size(formula) > _LONGEST / 4 for formula in found.values()
        ):
            return {}
        if problem.false_alarm is None:
            return found
        gap = self._neat(compact(direction * (found["mean.1"] - found["mean.0"])))
        first, second = (self.facts.tidy(sp.sqrt(found[f"variance.{true}"])) for true in (0, 1))
        level = Qinv(problem.false_alarm)
        found["threshold"] = found["mean.0"] + direction * level * first
        forms = (
            sp.factor_terms((level * first - gap) / second),
            level * self._neat(first / second) - self._neat(gap / second),
        )
        found["pd"] = Q(min(forms, key=size))
        if problem.power is not None and problem.find is None and scales_with_samples(self.stated, self.case):
            ratio = self._neat(
                sp.factor_terms(sp.sqrt(self.count) * (level * first - Qinv(problem.power) * second) / gap)
            )
            usual = self.facts.holds(problem.false_alarm < HALF) and self.facts.holds(problem.power >= HALF)
            found["samples_needed"] = sp.ceiling(ratio**2) if usual else sp.Max(1, sp.ceiling(sp.Max(0, ratio) ** 2))
        return found


def _attempt(found: Formulas, more: Callable[[], Formulas]) -> None:
    with suppress(NoClosedForm):
        found |= {name: formula for name, formula in known(more()).items() if size(formula) <= _LONGEST}
