"""What the plain target needs beside ufuncs, so that pandas and xarray keep their labels, and arrays their masks."""

from collections.abc import Callable
from typing import Any

import numpy as np


def floats(value: Any) -> Any:
    if type(value) is float:
        return np.float64(value)
    return value if hasattr(value, "dtype") and value.dtype.kind in "fc" else np.multiply(value, 1.0)


def as_precise_as(data: Any, result: Any) -> Any:
    """A result for float32 data in float32, where a parameter's term or SciPy has widened it."""
    return result.astype(np.float32) if np.asarray(data).dtype.char in "fF" else result


def bare(value: Any, blank: Any) -> Any:
    """The numbers alone, in double precision and in the order of `blank`. A valid one stands in for any masked."""
    kind = {"b": bool, "c": complex}.get(np.asarray(value).dtype.kind, float)
    value = blank + value if blank is not None and np.ndim(value) else value
    if hasattr(value, "compressed") and value.count():
        value = value.filled(value.compressed()[0])
    return np.require(np.asarray(value), kind, "W")[()]


def labelled(function: Callable[..., Any], *arguments: Any) -> Any:
    """`function` of bare arrays, with the labels or the mask of the arguments put back."""
    arrays = [value for value in arguments if getattr(value, "ndim", 0)]
    dressed = any(type(value) is not np.ndarray for value in arrays)
    blank = sum(np.isnan(value) * np.int8(0) for value in arrays) if dressed else None
    result = np.asarray(function(*(value if value is None else bare(value, blank) for value in arguments)))
    return (blank + result).astype(result.dtype) if dressed else result[()]


def choose(holds: Any, yes: Any, no: Any) -> Any:
    """`np.where`, which by itself drops labels and masks."""
    if {type(holds), type(yes), type(no)} <= {np.ndarray, np.float64, np.bool_, float}:
        return np.where(holds, yes, no)[()]
    if any(hasattr(value, "compressed") for value in (holds, yes, no)):
        return np.ma.where(holds, yes, no)
    return labelled(np.where, holds, yes, no)


def over_samples(method: str, terms: Any, x: Any) -> Any:
    """The sum, the least or the greatest along the last axis of x. A sample that is missing is not skipped."""
    if hasattr(x, "dims"):
        return getattr(terms, method)(x.dims[-1], skipna=False)
    if hasattr(terms, "iloc"):
        return getattr(terms, method)(axis=terms.ndim - 1, skipna=False)
    found = getattr(terms, method)(axis=-1)
    return np.ma.masked_where(np.ma.getmaskarray(terms).any(-1), found) if hasattr(terms, "compressed") else found


def inner(terms: Any, weights: Any, x: Any) -> Any:
    """The sum of products along the last axis of x."""
    quick = type(terms) is type(weights) is np.ndarray and weights.shape == terms.shape[-1:]
    return terms @ weights if quick else over_samples("sum", terms * weights, x)


def each_sample(value: Any) -> Any:
    """A parameter, made to broadcast against an axis of samples."""
    return np.asarray(value)[..., None] if np.ndim(value) and not hasattr(value, "dims") else value


def component(x: Any, place: int) -> Any:
    return x.T.iloc[place] if hasattr(x, "iloc") else x[..., place]
