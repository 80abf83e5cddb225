"""Any of a solution's numbers over a grid of values. Nothing is derived again."""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from itertools import product
from typing import Any

import numpy as np
import sympy as sp

from derive import limits
from derive.errors import DeriveError, InputError
from derive.evaluation.floats import Unresolved, evaluate
from derive.evaluation.settings import meets
from derive.model.distributions import Density, Distribution, Mass
from derive.model.grid import Column, Grid
from derive.model.problem import ProblemRecord, Values, names_in
from derive.model.results import Estimate
from derive.parsing import values_with
from derive.parsing.messages import brief, suggestion
from derive.parsing.ranges import Range
from derive.solution import Solution
from derive.stack import roomy

Track = Callable[[Sequence[Any]], Iterable[Any]]


@roomy
def tabulate(solution: Solution, ranges: Sequence[Range], keys: Sequence[str], track: Track = iter) -> Grid:
    """A checked formula fills its column at once. Any other cell is worked out and checked by itself."""
    problem, names = solution.problem, [one.name for one in ranges]
    limits.check(math.prod(len(one.values) for one in ranges), limits.GRID_CELLS, "cells in a table")
    changes = [dict(zip(names, point, strict=True)) for point in product(*(one.values for one in ranges))]
    allowed = _allowed(problem, changes)
    found = {key: _by_formula(solution, key, allowed) for key in keys}
    gaps = _fill_in(solution, found, changes, track)
    columns = [Column(one.name, [float(change[one.name]) for change in changes], one.decibels) for one in ranges]
    results = [
        Column(key, list(map(found[key].get, range(len(changes)))), problem.parameter_of(key) in problem.decibels)
        for key in keys
    ]
    return Grid(problem, columns, results, gaps)


def _fill_in(
    solution: Solution, found: dict[str, dict[int, Estimate]], changes: Sequence[Values], track: Track
) -> dict[str, int]:
    """Add the cells that no formula gave, and count the reasons for those that stay empty. No column may."""
    problem, gaps = solution.problem, Counter[str]()
    for key, column in found.items():
        if not (column or solution.answers.owner(key) or key in solution.estimates(problem.values)):
            raise _no_such(key, solution)
    left = [place for place in range(len(changes)) if any(place not in column for column in found.values())]
    for place in track(left):
        for key in (key for key in found if place not in found[key]):
            try:
                found[key][place] = _checked(solution, key, values_with(problem, changes[place]))
            except DeriveError as error:
                gaps[str(error)] += 1
    if empty := [key for key in found if not found[key]]:
        raise _no_such(empty[0], solution) if _unanswered(empty[0]) in gaps else InputError(next(iter(gaps)))
    return dict(gaps)


def _allowed(problem: ProblemRecord, changes: Sequence[Values]) -> dict[int, Values]:
    """The values of each cell that the problem allows. Mostly its assumptions say all, and are quick to test."""
    found: dict[int, Values] = {}
    simple = not problem.in_matrices and all(map(_is_standard, problem.hypotheses))
    simple &= not sp.Tuple(*problem.assumptions).has(sp.Eq) and all(symbol.is_Symbol for symbol in problem.symbols)
    for place, change in enumerate(changes):
        with suppress(InputError):
            values = {**problem.values, **change} if simple and found else values_with(problem, change)
            whole = all(values.get(symbol.name, sp.S.One).is_Integer for symbol in problem.integers)
            if whole and meets(problem, problem.assumptions, values):
                found[place] = values
    return found


def _is_standard(law: Distribution) -> bool:
    return not isinstance(law, Density | Mass) and all(map(_is_standard, law.children()))


def _unanswered(key: str) -> str:
    return f"these values give no {key}"


def _no_such(key: str, solution: Solution) -> InputError:
    problem = solution.problem
    names = list(solution.answers.numbers(problem.values))
    missing = " ".join(f"--set {name}=.." for name in problem.missing(problem.values) if name != str(problem.find))
    hint = (
        f"Its numbers need {missing}." if missing else suggestion(key, names, f"It has {', '.join(names) or 'none'}.")
    )
    return InputError(f"--show: the problem has no number named {brief(key)}. {hint}")


def _checked(solution: Solution, key: str, values: Values) -> Estimate:
    owner = solution.answers.owner(key)
    checked = solution.answers.checked(owner, values) if owner else None
    if checked and checked.refusal:
        raise checked.refusal
    if key not in (numbers := checked.numbers if checked else solution.estimates(values)):
        raise InputError(owner and owner.finding(*solution.analysis.instance(values)) or _unanswered(key))
    return numbers[key]


@np.errstate(all="ignore")
def _by_formula(solution: Solution, key: str, cells: dict[int, Values]) -> dict[int, Estimate]:
    """The cells in which the result's formula holds, and floats can be trusted with it."""
    answers, problem = solution.answers, solution.problem
    formula, first = answers.formula(key), next(iter(cells.values()), {})
    if not isinstance(formula, sp.Expr) or formula.has(sp.Sum, sp.Indexed, sp.MatrixSymbol):
        return {}
    provisos, names = answers.provisos(key), names_in(formula)
    if not names_in(formula, *provisos) <= first.keys() or not cells or names & problem.complex_names:
        return {}
    places = [place for place, values in cells.items() if meets(problem, provisos, values)]
    scope = {name: np.array([float(cells[place][name]) for place in places]) for name in names}
    with suppress(Unresolved):
        found = np.broadcast_to(evaluate(formula, scope), len(places))
        sound = np.isfinite(found) & np.isreal(found) & ~_is_delicate(formula, scope)
        return {place: Estimate(float(value.real)) for place, value, ok in zip(places, found, sound, strict=True) if ok}
    return {}


def _is_delicate(formula: sp.Basic, scope: dict[str, Any]) -> Any:
    """Where a sum has lost half its digits, or rounding could change a comparison or a whole number."""
    delicate: Any = False
    for part in formula.atoms(sp.Add, sp.Rel, sp.floor, sp.ceiling):
        terms = [evaluate(term, scope) for term in part.args]
        if not part.is_Add:
            terms = [terms[0], -(terms[1] if part.is_Relational else np.rint(terms[0]))]
        exact = all(term.is_Atom or (-term).is_Atom for term in part.args) & (sum(terms) == 0)
        delicate = delicate | (abs(sum(terms)) < 1e-7 * sum(map(abs, terms))) & ~exact
    return delicate
