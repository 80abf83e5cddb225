"""Which letters are the imaginary unit, and which parameters are complex."""

import re
from collections.abc import Collection, Iterable, Mapping
from typing import Any

import sympy as sp

from derive.errors import InputError
from derive.parsing.names import canonical_name, is_letter

UNITS = frozenset("ij")
_UNIT_IN_TEXT = re.compile(r"(?<![A-Za-z_\\])[ij](?![A-Za-z_])")


def is_written_complex(item: Any) -> bool:
    """Whether a value, or an entry of a list or a table of them, is written with an imaginary part, if only 0i."""
    if isinstance(item, str | sp.Basic):
        return bool(_UNIT_IN_TEXT.search(item) if isinstance(item, str) else item.has(sp.I))
    if hasattr(item, "dtype") and item.dtype.kind not in "OU":
        return bool(item.dtype.kind == "c")
    if isinstance(item, Mapping | list | tuple) or hasattr(item, "flat"):
        return any(map(is_written_complex, item.values() if isinstance(item, Mapping) else getattr(item, "flat", item)))
    return isinstance(item, complex)


def complex_names(tables: Iterable[Mapping[str, Any]]) -> frozenset[str]:
    """The parameters that one of these tables gives a complex value."""
    return frozenset(
        canonical_name(str(name)) for table in tables for name, item in table.items() if is_written_complex(item)
    )


def refuse_lookalikes(names: Collection[str]) -> None:
    """Refuse names that beside complex data read as the imaginary unit or a multiple of it: i, j, I, j2, jb."""
    for name in sorted(names):
        if name == "I" or name[0] in UNITS and (re.fullmatch(r"(_\d+)?", name[1:]) or is_letter(name[1:])):
            raise InputError(
                f"{name} reads as an imaginary number. That is written 2j, j*2 or j*b, and only in the mean of CN. "
                "If it is a real parameter, give it a value or another name."
            )
