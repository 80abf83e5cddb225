"""Is the Neyman-Pearson test uniformly most powerful over H1's own parameters? Neither answer is given unproved."""

import math
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import combinations
from types import ModuleType
from typing import Any

import numpy as np
import sympy as sp

from derive.analysis.binary.balancing import neyman_pearson
from derive.analysis.binary.operating import Operating
from derive.codegen.laws import numeric_laws
from derive.errors import DeriveError
from derive.evaluation.settings import drawn_values
from derive.model.derivation import Derivation, RatioTest
from derive.model.problem import ProblemRecord, Values, put_values

USUAL_LEVEL = sp.Rational(1, 20)
_DRAWS = 400
_MOST_NUMBERS = 2_000
_MARGIN = 1e-3


@dataclass(frozen=True)
class Uniformity:
    exists: bool | None
    """None where neither could be proved."""
    reason: str
    """One of "monotone", "opposite", "example", "simple" and "open"."""
    parameters: tuple[sp.Symbol, ...] = ()
    """Those of H1 that the verdict is about."""
    known: tuple[sp.Symbol, ...] = ()
    """Those of H1 that the test needs to know."""
    cases: tuple[RatioTest, ...] = ()
    example: dict[str, Any] = field(default_factory=dict)
    """Two alternatives, and an observation on which their most powerful tests must differ."""


def uniformity(derivation: Derivation, module: ModuleType, values: Values, search: bool = True) -> Uniformity:
    """`search` allows the numeric hunt for a counter-example."""
    problem = derivation.problem
    own = alternative_parameters(problem)
    if not own:
        return Uniformity(None, "simple")
    cases = [case for case in derivation.cases if not case.is_blind]
    free = _absent_from_statistic(own, cases)
    known = tuple(symbol for symbol in own if symbol not in free)
    # Outside an adopted case, another test may be best.
    limited = any(condition.has(*free) and not isinstance(condition, sp.Ne) for condition in derivation.adopted)
    if free and not limited and len({case.direction for case in cases}) == 1:
        return Uniformity(True, "monotone", free, known, tuple(cases))
    for pair in combinations(cases if free else (), 2):
        opposed = pair[0].direction != pair[1].direction and all(map(_is_strictly_monotone, pair))
        if opposed and _both_possible(derivation, pair, free, values):
            return Uniformity(False, "opposite", free, known, pair)
    with suppress(DeriveError, ArithmeticError):
        if search and (example := _example(derivation, module, own, values)):
            return Uniformity(False, "example", own, example=example)
    return Uniformity(None, "open", own)


def alternative_parameters(problem: ProblemRecord) -> tuple[sp.Symbol, ...]:
    """The scalars that H1 has and H0 lacks."""
    null, other = ({s for part in law.expressions() for s in part.free_symbols} for law in problem.hypotheses)
    return tuple(s for s in problem.parameters if s.is_Symbol and s in other - null and s != problem.samples)


def _is_strictly_monotone(case: RatioTest) -> bool:
    return not case.flats and not case.llr_of_statistic.has(sp.Piecewise)


def _settings(
    derivation: Derivation, when: Sequence[sp.Basic], moving: Sequence[sp.Symbol], base: Values, count: int
) -> Iterator[Values]:
    """Values in a case that differ from `base` only in the moving parameters."""
    held = {name: value for name, value in base.items() if name not in {symbol.name for symbol in moving}}
    return drawn_values(derivation.problem, (*derivation.adopted, *when), count, symbols=moving, held=held)


def _base(derivation: Derivation, when: Sequence[sp.Basic], own: Sequence[sp.Symbol], values: Values) -> Values | None:
    if set(derivation.problem.missing(values)) <= {symbol.name for symbol in own}:
        return values
    return next(_settings(derivation, when, derivation.problem.parameters, {}, 1), None)


def _both_possible(
    derivation: Derivation, pair: Sequence[RatioTest], free: Sequence[sp.Symbol], values: Values
) -> bool:
    """Whether the free parameters alone can move the problem from one case to the other."""
    base = _base(derivation, pair[0].when, free, values)
    return base is not None and all(any(_settings(derivation, case.when, free, base, 1)) for case in pair)


def _absent_from_statistic(own: Sequence[sp.Symbol], cases: Sequence[RatioTest]) -> tuple[sp.Symbol, ...]:
    """Those of the parameters that the statistic is free of, if all the cases share one."""
    reduced = bool(cases) and all(not case.statistic_is_llr and case.statistic == cases[0].statistic for case in cases)
    return tuple(symbol for symbol in own if reduced and not sp.Tuple(cases[0].statistic).has(symbol))


def _example(derivation: Derivation, module: ModuleType, own: Sequence[sp.Symbol], values: Values) -> dict[str, Any]:
    """A most powerful test has no choice where L is not at its threshold, so one such clash rules a UMP test out."""
    problem, base = derivation.problem, _base(derivation, (), own, values)
    if (
        base is None
        or put_values(problem.samples or sp.S.One, base) * (problem.hypotheses[0].dimension or 1) > _MOST_NUMBERS
    ):
        return {}
    level = put_values(problem.false_alarm, values) if problem.false_alarm is not None else USUAL_LEVEL
    level = level if level.is_number else USUAL_LEVEL
    settings = [found for case in derivation.cases for found in _settings(derivation, case.when, own, base, 3)]
    settings = [values] * all(symbol.name in values for symbol in problem.parameters) + settings
    tests = [Operating(derivation, module, found) for found in settings[:5]]
    return _clash(tests, level)


def _clash(tests: Sequence[Operating], level: sp.Expr) -> dict[str, Any]:
    """Drawn data on which the best tests of a level for two settings must decide differently; empty if none is."""
    gammas = [neyman_pearson(test, float(level)).gamma for test in tests]
    random = np.random.default_rng(0)
    laws = [law for test in tests for law in numeric_laws(test.problem, test.values)]
    draws = np.concatenate([law.sample(random, _DRAWS) for law in laws])
    x = draws if laws[0].discrete else np.round(draws, 2 - math.floor(math.log10(np.median(abs(draws)) or 1)))
    with np.errstate(invalid="ignore"):
        margins = [test.call("llr", x) - gamma for test, gamma in zip(tests, gammas, strict=True)]
        for first, second in ((a, b) for a in range(len(tests)) for b in range(len(tests))):
            clash = np.nan_to_num(np.minimum(margins[first], -margins[second]), nan=0.0).clip(max=0.1)
            if clash.max() > _MARGIN + 100 * (tests[first].error + tests[second].error):
                place = int(clash.argmax())
                rows = [(tests[i].values, float(tests[i].call("llr", x[place])), gammas[i]) for i in (first, second)]
                return {"level": level, "x": x[place], "data": _exactly(x[place]), "rows": rows}
    return {}


def _exactly(x: Any) -> Any:
    if np.ndim(x):
        return tuple(map(_exactly, x))
    return sp.Rational(repr(float(x.real))) + sp.I * sp.Rational(repr(float(x.imag)))
