"""Calls of a generated module at exact values of its parameters."""

import inspect
import keyword
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from types import ModuleType
from typing import Any

import numpy as np
import sympy as sp

from derive.errors import DeriveError, InputError, Unsupported
from derive.model.problem import Values


def python_name(name: str) -> str:
    """A parameter's keyword: its own name, unless that is one of Python's keywords."""
    return name + "_" * keyword.iskeyword(name)


def keywords(parameters: Iterable[Any], values: Values) -> dict[str, Any]:
    """The keyword arguments for those of these parameters that have a value."""

    def inexact(value: Any) -> float | complex:
        return complex(value) if value.has(sp.I) else float(value)

    def plain(value: Any) -> Any:
        if isinstance(value, tuple):
            return np.array([plain(entry) * 1.0 for entry in value])
        return int(value) if value.is_Integer and abs(value) < 2**53 else inexact(value)

    return {python_name(symbol.name): plain(values[symbol.name]) for symbol in parameters if symbol.name in values}


@contextmanager
def refusing(lead: str = "") -> Iterator[None]:
    """Turn the built-in errors that numeric code raises into ours."""
    try:
        yield
    except DeriveError:
        raise
    except ArithmeticError as error:
        raise Unsupported(f"{lead}{error}") from error


class ModuleAt:
    """A module whose parameters have these values. Each function is given those that it takes."""

    def __init__(self, module: ModuleType, parameters: Iterable[Any], values: Values) -> None:
        self.module, self.values, self.keywords = module, values, keywords(parameters, values)
        self._taken: dict[str, dict[str, Any]] = {}

    def call(self, name: str, /, *arguments: Any, **changes: Any) -> Any:
        """Raises Unsupported where the result is out of reach, and InputError for values that the module refuses."""
        function = getattr(self.module, name)
        if name not in self._taken:
            taken = inspect.signature(function).parameters
            self._taken[name] = {word: value for word, value in self.keywords.items() if word in taken}
        try:
            with refusing():
                return function(*arguments, **self._taken[name] | changes)
        except ValueError as error:
            raise InputError(str(error)) from error
