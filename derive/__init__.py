"""Derive likelihood-ratio tests, verify them, and write them out as documents and code."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from derive.errors import DeriveError, InputError, Unsupported, VerificationError
from derive.stack import roomy

if TYPE_CHECKING:
    from derive.checking import check
    from derive.driver import solve
    from derive.fitting import fit
    from derive.parsing import Problem, load
    from derive.solution import Solution

__version__ = "0.2.0"

# Loaded on first use, so that `derive --help` and `derive.generated` do not pay for SymPy.
_HOMES = {
    "Problem": "derive.parsing",
    "Solution": "derive.solution",
    "check": "derive.checking",
    "fit": "derive.fitting",
    "load": "derive.parsing",
    "solve": "derive.driver",
}

__all__ = [
    "DeriveError",
    "InputError",
    "Problem",
    "Solution",
    "Unsupported",
    "VerificationError",
    "check",
    "fit",
    "load",
    "solve",
]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'derive' has no attribute {name!r}")
    return getattr(roomy(import_module)(_HOMES[name]), name)


def __dir__() -> list[str]:
    return __all__
