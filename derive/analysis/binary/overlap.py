"""The working of the divergences and of the bounds on the error: the overlap of two laws, and its best exponent."""

import math
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import sympy as sp

from derive.algebra import NoClosedForm, bounded, compact, log_of, terms_in
from derive.analysis.binary.bounds import HALF, ClosedBounds, slope_and_offset, tilt_symbol
from derive.derivation.laws import as_table
from derive.derivation.pieces import density
from derive.model.costs import as_numbers
from derive.model.derivation import Span
from derive.model.distributions import Named
from derive.model.families import NORMAL
from derive.model.results import Estimate, Formulas, Numbers
from derive.model.steps import Section, Step, step
from derive.model.symbols import X

_MOST_OUTCOMES = 4
_MU = r"mu *\( *s *\)"


def bound_sections(page: Any, formulas: Formulas, numbers: Numbers) -> Iterator[Section]:
    s, closed = tilt_symbol(page.problem), _closed(page)
    data = {"formulas": formulas, "numbers": numbers, "s": s, "values": page.values, "first": False, "case": None}

    def asks(*names: str) -> bool:
        wanted = ("bounds",) if page.wanted is None else page.wanted
        return any(word == "bounds" or name.startswith(word) for word in wanted for name in names)

    def lead() -> dict[str, Any]:
        return data | (page.lead() if page.test else {})

    if asks("kl.01", "kl.10"):
        yield Section("divergences", (step("divergences", **lead(), means=_means(closed, formulas)),))
    priors = as_numbers([page.problem.priors], page.values) if "chernoff.bound" in numbers else None
    data["priors"] = None if priors is None else [Estimate(float(prior)) for prior in priors[0]]
    best, halfway = asks("chernoff.s", "chernoff.bound"), asks("bhattacharyya.bound", "bhattacharyya.distance")
    tilted = (
        best or asks("chernoff.mu", "chernoff.exponent") or halfway and re.search(f"Chernoff|{_MU}", page.problem.words)
    )
    steps: list[Step] = []
    if tilted:
        overlap = _overlap(closed, s)
        box = "chernoff.mu" in (page.wanted or ()) or bool(re.search(_MU, page.problem.words))
        steps.append(step("chernoff_function", **data, overlap=overlap, box=box))
        steps.append(step("chernoff_function_found", **data, overlap=overlap, box=box, gives=("chernoff.mu",)))
        steps += [step("chernoff_inequality", s=s)] * (best or halfway)
    if best:
        steps.append(step("best_tilt", **data, slope=_slope(formulas, s)))
        least = _least(numbers, data["priors"])
        steps.append(
            step("chernoff_bound", **lead(), least=least, gives=("chernoff.s", "chernoff.bound", "chernoff.mu"))
        )
    if halfway:
        overlap = None if tilted else _overlap(closed, HALF)
        gives = ("bhattacharyya.distance", "bhattacharyya.bound")
        steps.append(step("bhattacharyya_bound", **lead(), overlap=overlap, tilted=tilted, gives=gives))
    if tilted:
        steps += [step("bounds_beside_error", **data), step("chernoff_information", **data)]
    if (
        best
        and "chernoff.s" in numbers
        and (not page.wanted or re.search("plot|sketch|graph", page.problem.words, re.I))
    ):
        steps.append(step("figure", names=("chernoff",)))
    yield Section("error_bounds", tuple(steps))


def _closed(page: Any) -> ClosedBounds | None:
    """In the values' case, or in the only one."""
    cases = [page.test.case] if page.test else [case for case in page.analysis.cases if not case.is_blind]
    tests = [test for test in getattr(page.analysis, "closed_tests", ()) if test.case in cases]
    plain = not page.problem.draws and not page.problem.in_matrices
    with suppress(NoClosedForm):
        return ClosedBounds(tests[0]) if len(tests) == 1 and plain else None
    return None


def _least(numbers: Numbers, priors: Any) -> Estimate | None:
    """mu at the best s, which the bound and the priors settle."""
    if priors is None or not (bound := numbers["chernoff.bound"].value) > 0:
        return None
    s = numbers["chernoff.s"].value
    mu = math.log(bound) - (1 - s) * math.log(priors[0].value) - s * math.log(priors[1].value)
    return Estimate(mu if abs(mu) > 1e-12 else 0.0)


def _slope(formulas: Formulas, s: sp.Symbol) -> sp.Expr | None:
    mu: Any = formulas.get("chernoff.mu")
    if mu is None or mu.has(sp.Piecewise, sp.Sum, sp.MatrixExpr, sp.oo, -sp.oo):
        return None
    return sp.factor(mu.diff(s)) if mu.is_polynomial(s) else mu.diff(s)


def _means(closed: ClosedBounds | None, formulas: Formulas) -> dict[str, Any] | None:
    """Those of a statistic in which L is linear."""
    if closed is None or closed.case.statistic_is_llr or not {"kl.01", "kl.10"} <= formulas.keys():
        return None
    with suppress(NoClosedForm), bounded():
        divergences: Any = -formulas["kl.01"], formulas["kl.10"]  # type: ignore[operator]
        line = slope_and_offset(closed.case, closed.problem)
        if line and not sp.Tuple(*divergences).has(sp.oo, -sp.oo, sp.Piecewise, sp.Sum):
            apart = ((one - line[1]).replace(sp.log, lambda z: log_of(z, closed.facts)) for one in divergences)
            both = tuple(
                sp.factor(sp.expand(one / line[0].replace(sp.log, lambda z: log_of(z, closed.facts)))) for one in apart
            )
            return None if sp.Tuple(*both).has(sp.log) else {"statistic": closed.case.statistic, "both": both}
    return None


def _overlap(closed: ClosedBounds | None, s: sp.Expr) -> dict[str, Any] | None:
    """The integral or the sum of f0^(1 - s) f1^s for one scalar sample, with the densities written in."""
    laws: Any = closed and closed.pair.laws
    if closed is None or closed.pair.trials != 1 or laws[0].dimension or laws[0].complex:
        return None
    if any(part.has(closed.problem.own.index) for law in laws for part in law.expressions()):
        return None
    with suppress(NoClosedForm), bounded():
        tables = [dict(table.entries) for law in laws if (table := as_table(law))]
        if len(tables) == 2 and len(shared := [x for x in tables[0] if x in tables[1]]) <= _MOST_OUTCOMES:
            rows = [(tables[0][x], tables[1][x]) for x in shared]
            return {"rows": rows, "discrete": True, "span": (0, 1), "square": False} if rows else None
        return _integrand(laws, closed, s)
    return None


def _shared(first: Span, second: Span) -> Span | None:
    """Where both densities are positive, if that is plain."""
    if first == second:
        return first
    if not all(end.is_number for end in (*first, *second)):
        return None
    lo, hi = max(first.lo, second.lo), min(first.hi, second.hi)
    return Span(lo, hi) if lo < hi else None


def _integrand(laws: Any, closed: ClosedBounds, s: sp.Expr) -> dict[str, Any] | None:
    facts = closed.inside
    first, second = (density(law, facts) for law in laws)
    if not first or not second or sp.Tuple(first[0], second[0]).has(sp.Piecewise):
        return None
    if (span := _shared(first[1], second[1])) is None:
        return None
    mu = closed.pair.mu(s)
    logs = [terms_in(log_of(one[0], facts.within(X, *span)), X) for one in (first, second)]
    weights = {term: (1 - s) * logs[0].get(term, 0) + s * logs[1].get(term, 0) for term in logs[0] | logs[1]}
    constant, square = (
        weights.pop(sp.S.One, sp.S.Zero),
        all(isinstance(law, Named) and law.family is NORMAL for law in laws),
    )
    result = _power_of(mu)
    if square:
        variance = sp.factor(-1 / (2 * weights[X**2]))
        centre = sp.factor(weights.get(X, 0) * variance)
        bell = sp.exp(-((X - centre) ** 2) / (2 * variance), evaluate=False)
        kernel, factor = sp.Mul(facts.tidy(1 / sp.sqrt(2 * sp.pi * variance)), bell, evaluate=False), result
    else:
        kernel, factor = (
            _power_of(sp.Add(*(compact(weight) * term for term, weight in weights.items()))),
            _power_of(constant),
        )
    return {
        "rows": (),
        "discrete": laws[0].discrete,
        "span": span,
        "square": square,
        "factor": factor,
        "kernel": kernel,
        "result": result,
    }


def _power_of(exponent: sp.Expr) -> sp.Expr:
    """Its exponential, with each multiple of a logarithm as a power."""
    powers: dict[sp.Expr, sp.Expr] = {}
    for term in sp.Add.make_args(sp.expand_mul(exponent) if exponent.has(sp.log) else exponent):
        log = next((one for one in sp.Mul.make_args(term) if isinstance(one, sp.log)), None)
        base = sp.E if log is None else log.args[0]
        powers[base] = powers.get(base, 0) + (term if log is None else term / log)
    return sp.Mul(*(base ** (sp.factor(power) if power.has(X) else power) for base, power in powers.items()))
