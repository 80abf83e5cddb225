"""Generated source as a module in memory, and exact values as the arguments of its functions."""

import hashlib
import keyword
import linecache
import sys
from collections.abc import Iterable
from types import ModuleType
from typing import Any

import numpy as np

from derive.model.problem import Values


def load_module(source: str, name: str) -> ModuleType:
    """Run the source. The module is registered under a name of its own, so that its functions pickle."""
    unique = f"derive_{name.replace('.', '_')}_{hashlib.sha256(source.encode()).hexdigest()[:12]}"
    if unique not in sys.modules:
        module = ModuleType(unique)
        module.__file__ = f"<{unique}>"
        code = compile(source, module.__file__, "exec")
        linecache.cache[module.__file__] = (len(source), None, source.splitlines(True), module.__file__)
        sys.modules[unique] = module
        try:
            exec(code, module.__dict__)
        except BaseException:
            del sys.modules[unique]
            raise
    return sys.modules[unique]


def python_name(name: str) -> str:
    """A parameter's keyword: its own name, unless that is one of Python's keywords."""
    return name + "_" * keyword.iskeyword(name)


def keywords(parameters: Iterable[Any], values: Values) -> dict[str, Any]:
    """The keyword arguments for those of these parameters that have a value."""

    def plain(value: Any) -> Any:
        if isinstance(value, tuple):
            return np.array([float(entry) for entry in value])
        return int(value) if value.is_Integer and abs(value) < 2**53 else float(value)

    return {python_name(symbol.name): plain(values[symbol.name]) for symbol in parameters if symbol.name in values}
