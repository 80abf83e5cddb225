"""Run a kernel over broadcast arguments: at once if they are small, else in blocks on several threads."""

import contextvars
import math
import os
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

PLAIN = (float, int)
PLAIN_OR_NONE = (float, int, type(None))
FLOAT = np.dtype(float)
COMPLEX = np.dtype(complex)
# A name of our own is three times as quick to look up as one of NumPy's.
ARRAY, DOUBLE = np.ndarray, np.float64

# Elements in a block: few enough to stay in the cache, and enough that threads seldom wait for each other.
BLOCK = 65536


def has_masked(value: Any, axes: int) -> bool:
    """Whether an array, or a list of arrays, hides entries that `np.asarray` would bring back."""
    if isinstance(value, list | tuple):
        return axes > 1 and any(has_masked(row, axes - 1) for row in value)
    return isinstance(value, np.ndarray) and type(value) is not np.ndarray and np.ma.is_masked(value)


def numeric(value: Any, kinds: str = "fiub") -> Any:
    """The value as an array of numbers. It is not converted yet, which for a large one would copy it whole."""
    array = np.asarray(value)
    if array is not value and has_masked(value, array.ndim):
        raise ValueError("some values are masked; leave them out, or fill them with NaN")
    if array.dtype.kind in kinds:
        return array
    if array.dtype.kind != "O":
        raise TypeError(f"expected real numbers, not {array.dtype.name}")
    if any(isinstance(entry, complex | np.complexfloating) for entry in array.flat):
        return numeric(array.astype(complex), kinds)
    return array.astype(float)


def double(array: Any) -> Any:
    """The array in double precision; a NumPy scalar if it has no axes."""
    if array is None:  # A parameter that was left out.
        return None
    array = array if array.dtype.char in "dD" else array.astype(complex if array.dtype.kind == "c" else float)
    return array if array.ndim else array[()]


def doubles(*values: Any) -> list[Any]:
    return [value if value is None else double(numeric(value)) for value in values]


def without_warnings() -> contextvars.Context:
    context = contextvars.Context()
    context.run(np.seterr, all="ignore")
    return context


# To run in a copy of this costs a tenth of `np.errstate`.
QUIET = without_warnings()


def evaluate(
    kernel: Callable[..., None],
    given: Any,
    *arguments: Any,
    axes: tuple[int, ...] = (),
    dtype: type = float,
    tail: tuple[int, ...] = (),
    kinds: str = "fiub",
) -> Any:
    """What `kernel(out, *arguments)` writes to `out`, in the `given` array if there is one.

    `axes` counts the last axes of each argument that do not broadcast, and `tail` is the shape of one result.
    `kinds` are the kinds of number that the first argument may hold.
    """
    axes = axes or (0,) * len(arguments)
    shape, width, operands, ready = broadcast(arguments, axes, kinds)
    out: Any = np.empty(shape + tail, dtype) if given is None else workspace(given, shape + tail, dtype, operands)
    if shape and out.size * width > BLOCK:
        in_blocks(kernel, out, shape, operands, axes, width * math.prod(tail))
    else:
        QUIET.copy().run(kernel, out, *(operands if ready else map(double, operands)))
    if given is None:
        return out if out.ndim else out.item()
    if out is not given:
        np.copyto(given, out)
    return given


def broadcast(arguments: tuple[Any, ...], axes: tuple[int, ...], kinds: str) -> tuple[Any, int, list[Any], bool]:
    """The shape of the results, the entries behind each, the arguments in NumPy's types, and if all are doubles."""
    shape: tuple[int, ...] = ()
    operands: list[Any] = []
    width, ready = 1, True
    for value in arguments:
        own = axes[len(operands)]
        if type(value) in PLAIN and not own:
            value = DOUBLE(value)
        elif value is not None:
            if type(value) is not ARRAY or value.dtype is not FLOAT or not value.ndim:
                value, ready = numeric(value, "fiub" if operands else kinds), False
            outer = value.shape
            if len(outer) < own:
                raise ValueError(f"samples, components and sequences lie along the last axes; got the shape {outer}")
            if own:
                outer, width = outer[:-own], max(width, math.prod(outer[-own:]))
            if outer and outer != shape:
                shape = np.broadcast_shapes(shape, outer) if shape else outer
        operands.append(value)
    return shape, width, operands, ready


def workspace(given: Any, shape: tuple[int, ...], dtype: type, operands: list[Any]) -> Any:
    """The caller's `out` if a kernel can work in it, and otherwise a new array."""
    if type(given) is not np.ndarray or not np.can_cast(dtype, given.dtype, "same_kind"):
        raise TypeError(f"out must be a NumPy array that can hold {dtype.__name__}")
    if given.shape != shape:
        raise ValueError(f"out must have the shape {shape}, not {given.shape}")
    apart = not any(np.may_share_memory(given, value) for value in operands if value is not None)
    return given if apart and given.dtype == dtype and given.flags.carray else np.empty(shape, dtype)


def places(shape: tuple[int, ...], size: int) -> Iterator[tuple[slice, ...]]:
    """Slices of the leading axes that cut this shape into parts of at most `size` entries."""
    rest = math.prod(shape[1:])
    step = max(1, size // rest)
    for start in range(0, shape[0], step):
        for inner in places(shape[1:], size) if rest > size else [()]:
            yield (slice(start, start + step), *inner)


def thread_count() -> int:
    """The cores that this process may use, up to 8. The environment variable DERIVE_THREADS lowers it."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    asked = os.environ.get("DERIVE_THREADS") or "8"
    if not asked.isdecimal() or int(asked) < 1:
        raise ValueError(f"DERIVE_THREADS must be a positive whole number, not {asked!r}")
    return min(cores, int(asked), 8)


def in_blocks(kernel: Any, out: Any, shape: tuple[int, ...], operands: list[Any], axes: Any, width: int) -> None:
    # An operand keeps its axes of length 1, so that terms in it alone are computed once for each block.
    padded = [
        value[(None,) * (len(shape) + own - value.ndim)] if np.ndim(value) > own else double(value)
        for value, own in zip(operands, axes, strict=True)
    ]

    def part(value: Any, own: int, place: tuple[slice, ...]) -> Any:
        if value is None or value.ndim == own:
            return value
        return double(value[tuple(slice(None) if value.shape[axis] == 1 else cut for axis, cut in enumerate(place))])

    def work(share: list[tuple[slice, ...]]) -> None:
        with np.errstate(all="ignore"):
            for place in share:
                kernel(out[place], *(part(value, own, place) for value, own in zip(padded, axes, strict=True)))

    # A long job takes larger blocks, as long as their temporary arrays stay small beside the result.
    size = min(max(BLOCK, out.nbytes * width // 90), 4 * BLOCK)
    blocks = list(places(shape, max(1, size // width)))
    threads = min(thread_count(), len(blocks) // 4)
    if threads < 2:
        return work(blocks)
    on_threads(work, [blocks[len(blocks) * i // threads : len(blocks) * (i + 1) // threads] for i in range(threads)])


def on_threads(work: Callable[[Any], None], shares: list[Any]) -> None:
    """One thread for each share. They end with the call, so a fork has nothing to inherit."""
    from concurrent.futures import ThreadPoolExecutor

    with ThreadPoolExecutor(len(shares) - 1) as pool:
        others = [pool.submit(work, share) for share in shares[1:]]
        work(shares[0])
        for other in others:
            other.result()


def by_case(out: Any, cases: list[tuple[Any, Callable[..., None]]], *operands: Any) -> None:
    """Fill each entry of `out` from the kernel of the first case that holds there. The last holds everywhere."""
    unfilled = True
    for holds, kernel in cases:
        if not isinstance(holds, np.ndarray) and unfilled is True:
            if holds:
                return kernel(out, *operands)
        elif np.any(holds & unfilled):
            answer = np.empty_like(out)
            kernel(answer, *operands)
            np.copyto(out, answer, where=holds & unfilled)
            unfilled = unfilled & np.logical_not(holds)
