"""The functions of a pair's module that design with it: the region for a level, and what a power needs."""

from contextlib import suppress

import sympy as sp

from derive.algebra import Facts, NoClosedForm, line_in
from derive.codegen.names import fresh
from derive.codegen.writer import ModuleWriter
from derive.model.derivation import Derivation
from derive.model.landmarks import is_one_reading, landmarks

_REGION = (
    "The intervals (lo, hi) of x on which the test at `threshold_for(pfa)` decides H1, from left to right. It takes "
    "one number for each argument."
)
_COUNT = "The least {} at which `roc(pfa)` reaches `power`; infinite where none does."
_VALUE = "The {} at which `roc(pfa)` is `power`; NaN where none was found."


def add_design_functions(writer: ModuleWriter, derivation: Derivation) -> None:
    if not writer.parameters.pairs:
        if is_one_reading(derivation.problem):
            _add_region(writer, derivation)
        if derivation.problem.power is not None and all(case.pfa is not None for case in derivation.cases):
            with suppress(NoClosedForm):
                _add_needed(writer, derivation)


def _passed(writer: ModuleWriter) -> str:
    return "".join(f", {word}={name}" for word, name in zip(writer.parameters.keywords, writer.names, strict=True))


def _add_region(writer: ModuleWriter, derivation: Derivation) -> None:
    level, side = (fresh(word, {*writer.names, *writer.parameters.keywords}) for word in ("pfa", "side"))
    marks, passed = ", ".join(map(writer.expression, landmarks(derivation.problem.hypotheses))), _passed(writer)
    ties = any(case.flats or case.is_blind for case in derivation.cases)
    writer.add("from derive.numerics.regions import passing_intervals")
    body = (
        f"{side} = direction({passed[2:]})\n"
        "return passing_intervals(\n"
        f"    lambda x: {side} * statistic(x{passed}),\n"
        f"    {side} * threshold_for({level}{passed}),\n"
        f"    lambda x: llr(x{passed}),\n"
        f"    [{marks}],\n"
        f"    ties={ties},\n"
        ")"
    )
    writer.function("region_for", [level], body, summary=_REGION, returns="list[tuple[float, float]]")


def _add_needed(writer: ModuleWriter, derivation: Derivation) -> None:
    problem = derivation.problem
    unknown = problem.find or problem.samples
    whole = unknown in problem.integers
    if not isinstance(unknown, sp.Symbol) or whole and problem.index is not None:
        return
    lows, highs = _bounds(unknown, derivation, whole)
    power, level = (fresh(word, {*writer.names, *writer.parameters.keywords}) for word in ("power", "pfa"))
    lo, hi = writer.expression(sp.Max(*lows) if lows else -sp.oo if highs else 0), writer.expression(sp.Min(*highs))
    search, name = "least_needed" if whole else "value_needed", writer.expression(unknown)
    writer.add(f"from derive.numerics.targets import {search}")
    body = f"return {search}(lambda {name}: roc({level}{_passed(writer)}), {power}, {lo}, {hi})"
    others = [symbol for symbol in problem.parameters if symbol != unknown]
    summary = (_COUNT if whole else _VALUE).format(unknown)
    writer.function("needed", [power, level], body, summary=summary, parameters=others)


def _bounds(unknown: sp.Symbol, derivation: Derivation, whole: bool) -> tuple[list[sp.Expr], list[sp.Expr]]:
    """The lower and the upper bounds that the assumptions set. Raises NoClosedForm for any other kind of condition."""
    facts, bounds = Facts(derivation.assumptions, derivation.problem.integers), {1: [], -1: []}  # type: ignore[var-annotated]
    for holds in (holds for holds in derivation.assumptions if holds.has(unknown)):
        line = None if isinstance(holds, sp.Eq | sp.Ne) else line_in(holds.gts - holds.lts, unknown)
        if line is None or holds.has(sp.Indexed):
            if isinstance(holds, sp.Ne) and holds.lhs - holds.rhs in (unknown, -unknown):
                continue
            raise NoClosedForm("the range of the unknown")
        side, end = facts.settled_sign(line[0]), -line[1] / line[0]
        strict = whole and isinstance(holds, sp.Gt | sp.Lt)
        bounds[side].append(side * (sp.floor(side * end) + 1) if strict else end)
    return bounds[1], bounds[-1]
