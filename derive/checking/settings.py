"""Where a claim is tried: admissible values of the parameters, and data that either hypothesis could give."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from typing import Any

import numpy as np
import sympy as sp

from derive.codegen.laws import numeric_laws
from derive.errors import InputError
from derive.evaluation.calling import ModuleAt
from derive.evaluation.digits import precisely
from derive.evaluation.floats import Unresolved
from derive.evaluation.settings import drawn_values, meets
from derive.model.problem import ProblemRecord, Values, put_values
from derive.model.symbols import data_point
from derive.parsing import values_with
from derive.solution import Solution
from derive.verification.random import drawn_data

_EACH_CASE = ((3, 1), (3, 3))
"""How many sets of values to draw in each case, and how widely."""
_DRAWS = 200
_MOST_SAMPLES = 400
"""More than this are too many to write into a formula."""


def exact(number: Any, digits: int = 17) -> sp.Expr:
    """The decimal that a float rounds to."""
    if np.iscomplexobj(number):
        return exact(number.real, digits) + sp.I * exact(number.imag, digits)
    text = f"{number:.{digits}g}" if digits < 17 else repr(float(number))
    return sp.Rational(text) if np.isfinite(number) else sp.S(float(number))


@dataclass(frozen=True)
class Setting:
    """One set of values."""

    solution: Solution
    values: Values

    @property
    def problem(self) -> ProblemRecord:
        return self.solution.problem

    @property
    def is_small(self) -> bool:
        return self.problem.samples is None or bool(put_values(self.problem.samples, self.values) <= _MOST_SAMPLES)

    def call(self, function: str, *arguments: Any) -> Any:
        """A function of the generated module, at these values."""
        return ModuleAt(self.solution.functions(), self.problem.decision_parameters, self.values).call(
            function, *arguments
        )

    @cached_property
    def numbers(self) -> Any:
        return self.solution.estimates(self.values)

    def formula(self, name: str) -> sp.Basic | None:
        """A closed form, unless these values break what it takes for granted."""
        holds = meets(self.problem, self.solution.answers.provisos(name), self.values)
        return self.solution.answers.formula(name) if holds else None

    def laws(self, one_sample: bool = False) -> list[Any]:
        return numeric_laws(replace(self.problem, samples=None) if one_sample else self.problem, self.values)

    def any_data(self) -> Any:
        """Draws from every hypothesis."""
        return drawn_data(self.problem, self.values, _DRAWS) if self.problem.draws else self.data(self.laws())

    def data(self, laws: Sequence[Any]) -> Any:
        """Draws from these laws, rounded as far as their spread allows, so that a counter-example is short."""
        random = np.random.default_rng(0)
        drawn = np.concatenate([law.sample(random, _DRAWS) for law in laws])
        spread = np.min([np.median(np.abs(part - part[0])) for part in np.split(drawn, len(laws))])
        rounded = drawn if laws[0].discrete or not spread else np.round(drawn, 2 - int(np.floor(np.log10(spread))))
        return rounded[np.any([np.isfinite(law.log_density(rounded)) for law in laws], axis=0)]

    def data_point(self, x: Any) -> dict[sp.Basic, sp.Expr]:
        """One observation as exact values of the symbols that formulas use for it."""
        return data_point(np.vectorize(exact, otypes=[object])(x), np.iscomplexobj(x))

    def evaluate(self, formula: sp.Basic, point: dict[sp.Basic, sp.Expr]) -> sp.Basic:
        """A number to 40 digits, or true or false; NaN where the formula is undefined."""
        try:
            value = precisely(formula, {**self.values, **_scope(point)})
        except (Unresolved, LookupError):  # Such as a sample that is not there.
            return sp.nan
        return sp.S(value) if isinstance(value, bool) else sp.S.Zero if value == 0 else sp.Float(value, 40)


def _scope(point: dict[sp.Basic, sp.Expr]) -> dict[str, Any]:
    """The point by names, with the entries of the data gathered under x."""
    scope: dict[Any, Any] = {}
    for symbol, value in point.items():
        *outer, last = ("x", *map(int, symbol.indices)) if symbol.is_Indexed else (symbol.name,)
        reduce(lambda table, key: table.setdefault(key, {}), outer, scope)[last] = value
    return scope


def settings(solution: Solution, cases: Sequence[Sequence[sp.Basic]]) -> Iterator[Setting]:
    """The problem's own values if it has them all, and then others in each case."""
    if (own := own_setting(solution)) and all(symbol.name in own.values for symbol in solution.problem.symbols):
        yield own
    for conditions in cases:
        for values in varied_values(solution.problem, conditions, _EACH_CASE):
            with suppress(InputError):  # Such as too few samples to estimate the unknowns.
                if solution.problem.composite:
                    solution.analysis.at(values)
                yield Setting(solution, values)


def varied_values(
    problem: ProblemRecord, conditions: Sequence[sp.Basic], draws: Sequence[tuple[int, int]]
) -> Iterator[Values]:
    """Values that meet the assumptions and these conditions. Each of `draws` says how many, and how widely spread."""
    for count, spread in draws if problem.symbols else ():
        for values in drawn_values(problem, conditions, count, spread=spread):
            with suppress(InputError):
                yield values_with(replace(problem, values={}), values)


def own_setting(solution: Solution) -> Setting | None:
    """The problem's values, if they leave nothing open but what the test itself does not know."""
    problem = solution.problem
    wanted = set(problem.symbols) - set(problem.composite.unknowns if problem.composite else ())
    return Setting(solution, problem.values) if all(symbol.name in problem.values for symbol in wanted) else None


def spread_out(data: Any, order: Any, count: int = 7) -> Any:
    """A few of the observations, evenly through the distinct values of `order`."""
    _, places = np.unique(order, return_index=True)
    chosen = np.unique(np.linspace(0, len(places) - 1, count).round().astype(int))
    # The middle ones come first, since they make the plainest counter-examples.
    return data[places[sorted(chosen, key=lambda place: abs(place - len(places) / 2))]]
