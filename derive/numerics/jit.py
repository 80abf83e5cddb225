"""How the numba target compiles its functions, and how arrays reach its loops."""

import os
import re
from collections.abc import Callable
from types import ModuleType
from typing import Any

import llvmlite.binding
import numba
import numpy as np
from numba.extending import get_cython_function_address, overload, register_jitable
from scipy.special import cython_special

from derive.numerics.blocks import on_threads, thread_count
from derive.numerics.reductions import LONGEST_SUM

# Division by zero gives an infinity, as in NumPy: a test for it would keep a loop from vectorising.
inlined: Any = register_jitable(error_model="numpy", forceinline=True)
approximation: Any = register_jitable(error_model="numpy", forceinline=True, fastmath={"contract"})
kernel: Any = numba.njit(error_model="numpy", forceinline=True)
loop: Any = numba.njit(error_model="numpy", nogil=True, cache=os.path.isfile(__file__))

# For plain arithmetic, a shorter array is done before a second thread could start.
ONE_THREAD = 1_000_000


@register_jitable(forceinline=True, fastmath={"reassoc"})
def add_in_any_order(total: Any, term: Any) -> Any:
    return total + term


@inlined
def pick(holds: Any, yes: Any, no: Any) -> Any:
    """A choice between two values that are both computed, so that it needs no branch."""
    return yes if holds else no


@inlined
def counting(first: float, last: float) -> range:
    if not last - first < LONGEST_SUM:
        raise ValueError("a sum is too long to evaluate")
    return range(int(first), int(last) + 1)


def at(values: Any, place: int) -> Any:
    """An entry of an array. Any other value is the same at every place."""
    return values[place] if np.ndim(values) else values


def extent(values: Any) -> int:
    return len(values) if np.ndim(values) else 1


def by_type(function: Any, for_array: Any, for_scalar: Any) -> Any:
    """Have compiled code take one of two forms of the function, by the type of its first argument."""

    def chosen(*types: Any) -> Any:
        return for_array if isinstance(types[0], numba.types.Array) else for_scalar

    overload(function, strict=False, jit_options={"forceinline": True})(chosen)
    return function


entry = by_type(at, lambda values, place: values[place], lambda values, place: values)
length = by_type(extent, lambda values: len(values), lambda values: 1)


def run_loop(compiled: Any, out: Any, axes: tuple[int, ...], *operands: Any) -> None:
    """Run a loop along `out`, over operands that broadcast to it. `axes` counts those of their own, which stay."""
    flat = []
    for place, (value, own) in enumerate(zip(operands, axes, strict=True)):
        if not place or np.ndim(value) > own:
            inner = value.shape[value.ndim - own :]
            value = value if value.shape == out.shape + inner else np.broadcast_to(value, out.shape + inner)
            value = np.require(value.reshape(out.size, *inner), requirements=["C", "W"])
        flat.append(value)
    compiled(out.reshape(-1), *flat)


def run_in_parts(compiled: Any, least: int, out: Any, data: Any, *setting: Any) -> None:
    """Run a loop at one setting, on as many threads as can each have `least` points."""
    threads = min(thread_count(), len(out) // least) if len(out) >= 2 * least else 1
    if threads == 1:
        return compiled(out, data, *setting)
    parts = [slice(len(out) * i // threads, len(out) * (i + 1) // threads) for i in range(threads)]
    on_threads(lambda part: compiled(out[part], data[part], *setting), parts)


def all_scalars(axes: tuple[int, ...], *parameters: Any) -> bool:
    """Whether the parameters have one setting."""
    return all(value is None or value.ndim == own for value, own in zip(parameters, axes, strict=True))


def from_scipy(name: str, count: int) -> Any:
    """SciPy's compiled function of so many floats. It takes a last 0, which Cython asks for."""
    wanted = f'"double ({"double, " * count}int '
    capsules = vars(cython_special)["__pyx_capi__"].items()
    found = next(
        key
        for key, capsule in capsules
        if re.fullmatch(rf"(__pyx_fuse_[\d_]+)?{name}", key) and wanted in repr(capsule)
    )
    llvmlite.binding.add_symbol(f"derive_{name}", get_cython_function_address(cython_special.__name__, found))
    return numba.types.ExternalFunction(f"derive_{name}", numba.float64(*[numba.float64] * count, numba.intc))


def interpreted(function: Callable[..., Any], kind: str = "float64") -> Any:
    """A Python function that compiled code can call. Each call holds the interpreter's lock."""

    returned = getattr(numba, kind)

    @numba.njit
    def call(*arguments: Any) -> Any:
        with numba.objmode(value=returned):
            value = function(*arguments)
        return value

    return call


def namespace(**functions: Any) -> Any:
    """A module, since that is where compiled code can look a function up by name."""
    module = ModuleType("kernels")
    vars(module).update(functions)
    return module
