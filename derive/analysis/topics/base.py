"""What the topics share: their parameters, the order of their working, and the form of their checks."""

from abc import abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import sympy as sp

from derive.algebra import Facts
from derive.analysis.base import Analysis
from derive.codegen import ModuleWriter
from derive.errors import InputError, VerificationError
from derive.evaluation.calling import ModuleAt
from derive.evaluation.settings import drawn_values
from derive.model.problem import ProblemRecord, Values, put_values
from derive.model.results import Numbers
from derive.model.steps import Section
from derive.verification.numbers import Check

_COMMON_KEYS = ("topic", "name", "title", "statement", "values", "vary", "points", "notation")


class Topic(Analysis[ModuleAt]):
    """A derivation that holds for any parameters, with numbers and figures once each has a value."""

    def __init__(
        self,
        problem: ProblemRecord,
        parameters: Iterable[sp.Symbol],
        assumptions: Iterable[sp.Basic],
        integers: Iterable[sp.Symbol],
        keys: Iterable[str],
        bounds: Iterable[sp.Basic] = (),
    ) -> None:
        """`keys` are those of the problem file that it uses, and `bounds` are limits that documents do not state."""
        super().__init__(problem)
        if stray := problem.given - {*_COMMON_KEYS, *keys}:
            raise InputError(f"{min(stray)}: the topic {problem.topic!r} does not use this key.")
        self.parameters = tuple(dict.fromkeys(parameters))
        self._stated = tuple(dict.fromkeys((*problem.assumptions, *assumptions)))
        self.integers = problem.integers | frozenset(integers)
        self.facts = Facts((*self.assumptions, *bounds), self.integers)

    @property
    def assumptions(self) -> tuple[sp.Basic, ...]:
        return self._stated

    @abstractmethod
    def working(self, values: Values | None) -> list[Section]:
        """The working; with numbers and figures if there are values."""

    @abstractmethod
    def results(self, values: Values) -> Numbers: ...

    @abstractmethod
    def check(self, check: Check) -> None:
        """Compare the results with the independent computation that `verify` holds the module and formulas to."""

    def settles(self, values: Values) -> bool:
        """Whether every parameter has a value. Values that the topic cannot take are refused."""
        names = [symbol.name for symbol in self.parameters]
        for name, value in values.items():
            if name not in names or isinstance(value, tuple):
                raise InputError(f"values: this topic takes one number for each of {', '.join(names)}, not {name!r}.")
            if not value.is_finite or any(symbol.name == name for symbol in self.integers) and not value.is_Integer:
                raise InputError(f"values: {name} must be a {'whole' if value.is_finite else 'finite'} number.")
        for condition in self.facts.assumptions:
            if put_values(condition, values) == sp.false:
                raise InputError(f"values: this topic needs {condition}.")
        return len(values) == len(names)

    def evaluate(self, values: Values) -> ModuleAt | None:
        return ModuleAt(self.module, self.parameters, values) if self.settles(values) else None

    def writer(self, summary: str, parameters: Sequence[sp.Symbol], reserved: Iterable[str] = ()) -> ModuleWriter:
        own = [condition for condition in self.assumptions if condition.free_symbols <= set(parameters)]
        title = self.problem.title or self.problem.name
        return ModuleWriter(title, [summary], tuple(parameters), own, self.integers & set(parameters), reserved)

    def call(self, function: str, values: Values, /, *arguments: Any) -> Any:
        """A function of the module, at the values of the parameters that it takes."""
        return ModuleAt(self.module, self.parameters, values).call(function, *arguments)

    def trials(self) -> list[Values]:
        """The values to verify at: the user's, and some others that meet the assumptions."""
        limited, values = (
            replace(self.problem, implied=self.facts.assumptions, integers=self.integers),
            self.problem.values,
        )
        found = [values] * self.settles(values) + list(drawn_values(limited, count=2, symbols=self.parameters))
        if not found:
            raise InputError("assume: found no values that meet the assumptions. Give some under [values].")
        return found


def require_close(what: str, found: Any, expected: Any, relative: float, absolute: Any = 0.0) -> None:
    if not np.all(np.abs(np.subtract(found, expected)) <= relative * np.abs(expected) + absolute):
        raise VerificationError(f"The {what} came out as {found}, but an independent computation gives {expected}.")
