"""Sums over samples, components and indices."""

from collections.abc import Callable
from functools import lru_cache
from typing import Any

import numpy as np

from derive.numerics.blocks import ARRAY

LONGEST_SUM = 1e8


@lru_cache(maxsize=8)
def ones(length: int) -> Any:
    return np.ones(length)


def dot(data: Any, weights: Any) -> Any:
    """The sum of products along the last axis."""
    if weights.ndim == 1 and data.shape[-1] == len(weights):
        return data.dot(weights) if data.ndim < 3 else data @ weights
    return total(data * weights)


def combination(vectors: Any, *weights: Any) -> Any:
    """The sum of each component times its weight."""
    if ARRAY not in map(type, weights):
        return dot(vectors, np.array(weights))
    result = vectors[..., 0] * weights[0]
    for place in range(1, len(weights)):
        result = result + vectors[..., place] * weights[place]
    return result


def total(terms: Any) -> Any:
    """The sum along the last axis. For short rows a matrix product is ten times faster than `sum`."""
    length = terms.shape[-1]
    if length > 4096:
        return terms.sum(-1)
    return terms.dot(ones(length)) if terms.ndim < 3 else terms @ ones(length)


def power(z: Any) -> Any:
    """The squared modulus."""
    return z.real * z.real + z.imag * z.imag


def total_power(z: Any) -> Any:
    """The sum of squared moduli along the last axis."""
    parts = np.ascontiguousarray(z).view(float) if z.dtype.kind == "c" else z
    return parts.dot(parts) if parts.ndim == 1 else total(parts * parts)


def extreme(which: Any, terms: Any) -> Any:
    """`np.minimum` or `np.maximum` along the last axis; short rows are faster to compare column by column."""
    if terms.shape[-1] > 32 or terms.size < 100 * terms.shape[-1]:
        return which.reduce(terms, -1)
    result = terms[..., 0].copy()
    for column in range(1, terms.shape[-1]):
        which(result, terms[..., column], out=result)
    return result


def column(value: Any) -> Any:
    """A parameter, made to broadcast against an axis of samples."""
    return value[..., None] if isinstance(value, np.ndarray) and value.ndim else value


def series(term: Callable[[Any], Any], first: Any, last: Any, *operands: Any) -> Any:
    """The sum of `term(k)` for whole k from `first` to `last`. `operands` are the arrays that the term holds."""
    shape = np.broadcast_shapes(*map(np.shape, (first, last, *operands)))
    count = last - first + 1
    longest = np.max(count, initial=0, where=np.isfinite(count))
    if longest > LONGEST_SUM:
        raise ValueError(f"a sum of {longest:.3g} terms is too long to evaluate")
    result = np.zeros(shape)
    step = max(1, 65536 // max(1, result.size))
    for start in range(0, int(longest), step):
        k = first + np.arange(start, min(start + step, longest)).reshape(-1, *[1] * len(shape))
        result += np.where(k <= last, term(k), 0.0).sum(0)
    return np.where(count < np.inf, result, np.nan)[()]
