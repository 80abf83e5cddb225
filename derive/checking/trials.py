"""The right value of each kind of result, at points where a claim can be held against it."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace

import numpy as np
import sympy as sp

from derive.checking.settings import Setting, exact, spread_out
from derive.errors import InputError, Unsupported
from derive.model.problem import names_in
from derive.model.results import within
from derive.model.symbols import COMPLEX_DATA, COMPLEX_X, X, parameter

Point = dict[sp.Basic, sp.Expr]

_LEVELS = ("0.1", "0.001", "0.4", "0.7", "0.97")
_FORMULA_ERROR, _MODULE_ERROR = 1e-13, 1e-9
RATES = ("pfa", "pd", "pmiss")


@dataclass(frozen=True)
class Trial:
    setting: Setting
    point: Point
    right: sp.Basic
    error: float = 0.0
    """The relative error of `right`."""
    also: dict[str, sp.Basic] = field(default_factory=dict)
    """Other results at the same point, with which this one is often confused."""
    tie: bool = False
    """Whether the data's ratio equals the threshold."""


def trials(name: str, formula: sp.Basic | None, setting: Setting, statistic: sp.Expr | None) -> Iterator[Trial]:
    """`statistic` is what the claim's t refers to, if not to ours."""
    own = setting.problem.own
    if name in RATES:
        yield from _rates(name, setting, statistic)
    elif name == "threshold":
        yield from _thresholds(setting, statistic)
    elif name in ("roc", "threshold_for"):
        for level in map(sp.Rational, _LEVELS):
            yield Trial(setting, {own.pfa: level}, *_right(name, setting, own.pfa, level))
    elif name in ("llr", "statistic") or formula is not None and formula.has(X, COMPLEX_X, COMPLEX_DATA):
        yield from _on_data(name, formula, setting)
    elif formula is None:
        found = setting.numbers.get(name)
        if found is not None:
            error = _MODULE_ERROR + (found.error / abs(found.value) if found.value else 0)
            yield from _restated(name, Trial(setting, {}, exact(found.value), error), statistic)
    else:
        (*arguments,) = map(parameter, names_in(formula) - setting.values.keys())
        for level in map(sp.Rational, _LEVELS if arguments else _LEVELS[:1]):
            point = dict.fromkeys(arguments, level)
            right = setting.evaluate(formula, point)
            yield from _restated(name, Trial(setting, point, right, _FORMULA_ERROR), statistic)


def _right(name: str, setting: Setting, argument: sp.Symbol, value: sp.Expr) -> tuple[sp.Basic, float]:
    """A function's value and its relative error: from its formula, or else from the generated module."""
    formula = setting.solution.answers.formula(name)
    if formula is not None and not setting.problem.composite:  # Its noncentral laws are slow in many digits.
        return setting.evaluate(formula, {argument: value}), _FORMULA_ERROR
    if setting.problem.composite:
        found = setting.call(name, float(value))
        slip = setting.call("error_of", float(value) if name == "threshold_for" else found)
        return exact(found), _MODULE_ERROR + 10 * slip / (value if name == "threshold_for" else found or 1)
    return exact(setting.call(name, float(value))), _MODULE_ERROR + 10 * setting.call("error_bound")


def _statistics(setting: Setting, statistic: sp.Expr | None) -> list[tuple[sp.Expr, sp.Expr]]:
    """Values within the range of our statistic, each with the value of the claim's statistic on the same data."""
    if not setting.is_small or setting.problem.composite:
        levels = setting.call("threshold_for", np.array(_LEVELS, dtype=float)) if statistic is None else []
        return [(exact(t), exact(t)) for t in levels if np.isfinite(t)]
    data = setting.any_data()
    ours = setting.call("statistic", data)
    data = spread_out(data[np.isfinite(ours)], ours[np.isfinite(ours)]) if np.isfinite(ours).any() else data[:0]
    formula = setting.solution.answers.formula("statistic")
    if statistic is None:
        # Rounding moves t off the values of L that have a probability, where an exact tie would have to be told.
        return [(exact(t, 10), exact(t, 10)) for t in setting.call("statistic", data)]
    pairs = []
    for x in data:
        point = setting.data_point(x)
        t = exact(setting.call("statistic", x)) if formula is None else setting.evaluate(formula, point)
        pairs.append((_rational(t), _rational(setting.evaluate(statistic, point))))
    steps = np.sign(np.diff([float(theirs) if theirs.is_real else np.nan for _, theirs in sorted(pairs)]))
    if len(set(steps)) > 1 or not np.all(np.abs(steps) == 1):
        raise InputError("statistic: the test cannot be written as this statistic against a threshold")
    return pairs


def _rational(number: sp.Expr) -> sp.Expr:
    if not number.is_Float:
        return number
    near = sp.Rational(number).limit_denominator(10**9)
    return near if abs(near - number) < 1e-25 else sp.Rational(number)


def _rates(name: str, setting: Setting, statistic: sp.Expr | None) -> Iterator[Trial]:
    t = setting.problem.own.t
    for ours, theirs in _statistics(setting, statistic):
        if "pfa" not in setting.solution.answers.formulas():
            ours, theirs = _off_ties(setting, ours, theirs)
        others = {other: _right(other, setting, t, ours)[0] for other in RATES if other != name}
        yield Trial(setting, {t: theirs}, *_right(name, setting, t, ours), others)


def _off_ties(setting: Setting, ours: sp.Expr, theirs: sp.Expr) -> tuple[sp.Expr, sp.Expr]:
    """The module takes a near miss for a tie, and a formula does not."""
    return (exact(float(ours) - 1e-4, 6),) * 2 if ours == theirs and not ours.is_Integer else (ours, theirs)


def _thresholds(setting: Setting, statistic: sp.Expr | None) -> Iterator[Trial]:
    gamma = setting.problem.own.gamma
    for ours, theirs in _statistics(setting, statistic):
        level = setting.call("llr_of_statistic", float(ours))
        if not np.isfinite(level):
            continue
        if statistic is not None:
            if np.isclose(setting.call("threshold", level), float(ours), rtol=1e-9, atol=0):
                yield Trial(setting, {gamma: exact(level)}, theirs, 1e3 * _MODULE_ERROR)
            continue
        value = exact(level, 4)
        right, error = _right("threshold", setting, gamma, value)
        # Past the range of L the test always gives one answer, and any threshold out of range will do.
        if right.is_finite and np.isclose(setting.call("llr_of_statistic", float(right)), float(value), atol=1e-9):
            yield Trial(setting, {gamma: value}, right, error)
    formula = setting.solution.answers.formula("threshold")
    if statistic is None and formula is not None:
        for value in map(sp.Rational, ("0.013", "-0.9", "1.3")):
            right = setting.evaluate(formula, {gamma: value})
            if right.is_finite and 0 < setting.call("pfa", float(right)) + setting.call("pd", float(right)) < 2:
                yield Trial(setting, {gamma: value}, right, _FORMULA_ERROR)


def _restated(name: str, trial: Trial, statistic: sp.Expr | None) -> Iterator[Trial]:
    """A criterion's threshold on the claim's own statistic, which must be a scaled and shifted power of ours."""
    if statistic is None or not name.endswith(".threshold"):
        criterion, _, rate = name.rpartition(".")
        rates = within(criterion, trial.setting.numbers) if rate in RATES else {}
        yield replace(trial, also={one: exact(rates[one].value) for one in RATES if one in rates and one != rate})
        return
    pairs = _statistics(trial.setting, statistic)
    for change in (sp.Id, lambda t: t**2, sp.sqrt, sp.log, sp.exp) if len(pairs) > 2 else ():
        (a, p), (b, q), *rest = ((change(ours).evalf(30), theirs) for ours, theirs in pairs)
        if all(abs(p + (q - p) * (c - a) / (b - a) - r) <= 1e-12 * (abs(p) + abs(q)) for c, r in rest):
            yield Trial(trial.setting, {}, p + (q - p) * (change(trial.right) - a) / (b - a), 1e3 * trial.error)
            return
    if len(pairs) > 2:
        raise InputError("statistic: to check a criterion's threshold on this statistic, claim the rule instead")


def _on_data(name: str, formula: sp.Basic | None, setting: Setting) -> Iterator[Trial]:
    if (model := setting.problem.composite) and (len(model.cells) > 1 or [one.name for one in model.samples] != ["x"]):
        raise Unsupported(
            f"claim: a formula for {name} can be checked only on one sample, x. Claim its value on the data."
        )
    data = setting.any_data() if setting.is_small else []
    order = setting.call("llr", data) if len(setting.problem.hypotheses) == 2 and len(data) else np.arange(len(data))
    # L may be constant on a stretch, so the first draws join those that spread it out.
    for x in (*spread_out(data, order), *data[:3]) if len(data) else ():
        point = setting.data_point(x)
        if formula is None:
            yield Trial(setting, point, exact(setting.call(name, x)), _MODULE_ERROR)
        else:
            yield Trial(setting, point, setting.evaluate(formula, point), _FORMULA_ERROR)


def densities(hypothesis: int, setting: Setting, joint: bool) -> Iterator[Trial]:
    """For a claim about the density of one sample or, if `joint`, of them all together."""
    if joint and not setting.is_small:
        return
    laws = setting.laws(one_sample=not joint)
    data = setting.data([laws[hypothesis]])
    for x in spread_out(data, data if data.ndim == 1 and not np.iscomplexobj(data) else np.arange(len(data))):
        values = [sp.exp(sp.Float(float(law.log_density(np.array([x]))[0]), 30)) for law in laws]
        others = {f"h{place}": value for place, value in enumerate(values) if place != hypothesis}
        yield Trial(setting, setting.data_point(x), values[hypothesis], 100 * _MODULE_ERROR, others)
