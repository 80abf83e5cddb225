"""Where a claim is tried: admissible values of the parameters, and data that either hypothesis could give."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from random import Random
from typing import Any

import numpy as np
import sympy as sp

from derive.algebra import Facts
from derive.checking.claims import names_of
from derive.codegen import keywords
from derive.codegen.laws import numeric_laws
from derive.errors import InputError
from derive.model.problem import ProblemRecord, Value, Values, put_values
from derive.model.symbols import COMPLEX_DATA, COMPLEX_X, DATA, X
from derive.parsing import values_with
from derive.solutions.base import Solution
from derive.verification.digits import precisely
from derive.verification.floats import Unresolved
from derive.verification.settings import meets

_EACH_CASE = ((3, 1), (3, 3))
"""How many sets of values to draw in each case, and how widely."""
_DRAWS = 200
_MOST_SAMPLES = 400
"""More than this are too many to write into a formula."""


def exact(number: Any, digits: int = 17) -> sp.Expr:
    """The decimal that a float rounds to."""
    if np.iscomplexobj(number):
        return exact(number.real, digits) + sp.I * exact(number.imag, digits)
    return (
        sp.Rational(f"{number:.{digits}g}" if digits < 17 else repr(float(number)))
        if np.isfinite(number)
        else sp.S(float(number))
    )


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
        return getattr(self.solution.functions(), function)(
            *arguments, **keywords(self.problem.parameters, self.values)
        )

    @cached_property
    def numbers(self) -> Any:
        return self.solution.estimates(self.values)

    def formula(self, name: str) -> sp.Basic | None:
        """A closed form, unless these values break what it takes for granted."""
        holds = meets(self.problem, self.solution.provisos(name), self.values)
        return self.solution.working_formula(name) if holds else None

    def laws(self, one_sample: bool = False) -> list[Any]:
        return numeric_laws(replace(self.problem, samples=None) if one_sample else self.problem, self.values)

    def data(self, laws: Sequence[Any]) -> Any:
        """Draws from these laws, rounded as far as their spread allows, so that a counter-example is short."""
        random = np.random.default_rng(0)
        drawn = np.concatenate([law.sample(random, _DRAWS) for law in laws])
        spread = np.min([np.median(np.abs(part - part[0])) for part in np.split(drawn, len(laws))])
        rounded = drawn if laws[0].discrete or not spread else np.round(drawn, 2 - int(np.floor(np.log10(spread))))
        return rounded[np.any([np.isfinite(law.log_density(rounded)) for law in laws], axis=0)]

    def data_point(self, x: Any) -> dict[sp.Basic, sp.Expr]:
        """One observation as exact values of the symbols that formulas use for it."""
        circular = np.iscomplexobj(x)
        if np.ndim(x) == 0:
            return {COMPLEX_X if circular else X: exact(x)}
        return {(COMPLEX_DATA if circular else DATA)[place]: exact(entry) for place, entry in np.ndenumerate(x)}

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
    if own := own_setting(solution):
        yield own
    for conditions in cases:
        yield from (Setting(solution, values) for values in drawn_values(solution.problem, conditions, _EACH_CASE))


def drawn_values(
    problem: ProblemRecord, conditions: Sequence[sp.Basic], draws: Sequence[tuple[int, int]]
) -> Iterator[Values]:
    """Values that meet the assumptions and these conditions. Each of `draws` says how many, and how widely spread."""
    wanted = names_of(problem)
    sequences = [base.name for base in problem.parameters if isinstance(base, sp.IndexedBase)]
    scalars = {symbol for symbol in wanted if symbol.name not in sequences}
    facts = Facts((*problem.assumptions, *conditions), problem.integers)
    for seed, (count, spread) in enumerate(draws if wanted else ()):
        for witness in facts.witnesses(scalars, count, seed, spread):
            values: dict[str, Value] = {symbol.name: value for symbol, value in witness.items() if symbol in scalars}
            length = 0 if not sequences else int(put_values(problem.samples, values))
            random = Random(str(values))
            values |= {name: tuple(sp.Rational(random.randint(1, 9), 4) for _ in range(length)) for name in sequences}
            # Sequences are drawn blindly, so they may miss the case.
            if meets(problem, conditions, values):
                with suppress(InputError):
                    yield values_with(replace(problem, values={}), values)


def own_setting(solution: Solution) -> Setting | None:
    values = solution.problem.values
    return Setting(solution, values) if all(symbol.name in values for symbol in names_of(solution.problem)) else None


def spread_out(data: Any, order: Any, count: int = 7) -> Any:
    """A few of the observations, evenly through the distinct values of `order`."""
    _, places = np.unique(order, return_index=True)
    chosen = np.unique(np.linspace(0, len(places) - 1, count).round().astype(int))
    # The middle ones come first, since they make the plainest counter-examples.
    return data[places[sorted(chosen, key=lambda place: abs(place - len(places) / 2))]]
