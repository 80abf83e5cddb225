"""The printers of a module: one for each target."""

from pkgutil import resolve_name

from derive.codegen.targets.base import Target
from derive.errors import InputError

TARGETS = {"numpy": "checked:NumpyTarget", "plain": "plain:PlainTarget", "numba": "compiled:NumbaTarget"}


def target_named(name: str) -> type[Target]:
    if name not in TARGETS:
        raise InputError(f"there is no target {name!r}. Choose from {', '.join(TARGETS)}.")
    return resolve_name(f"{__name__}.{TARGETS[name]}")
