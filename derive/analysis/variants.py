"""A module in part, or for another target. It passes the same check as the default before anyone sees it."""

from collections.abc import Callable, Sequence
from copy import copy
from functools import wraps
from importlib.util import find_spec
from itertools import islice
from types import ModuleType
from typing import Any

import numpy as np

from derive.analysis.base import Analysis
from derive.codegen import ModuleSource, load_module
from derive.codegen.functions import Function
from derive.codegen.header import header
from derive.errors import Unsupported, VerificationError


def variant(analysis: Analysis, only: Sequence[str], target: str) -> tuple[str, ModuleType]:
    """The source and the module."""
    if not isinstance(analysis.written, ModuleSource):
        raise Unsupported("this kind of problem has only its whole module, for the target numpy")
    if target == "numba" and not find_spec("numba"):
        raise Unsupported('the target numba needs Numba. Install it with: pip install "derive-lrt[numba]"')
    source = header(analysis.problem.origin, only, target) + analysis.written.printed(target, only)
    module = load_module(source, analysis.problem.name)
    # The check calls every function, so the default module supplies those that were not asked for.
    tried = ModuleType(analysis.problem.name)
    vars(tried).update(vars(analysis.module))
    vars(tried).update({title: getattr(module, title) for title in module.__all__})
    for record in analysis.written.module.functions if target == "numba" else ():
        apart = hasattr(module, f"_{record.title}_at") and not hasattr(module, f"_{record.title}_loop")
        if apart and isinstance(record, Function):
            setattr(tried, record.title, _with_kernel_compared(module, record))
    trial = copy(analysis)
    trial.module, trial.method, trial._tests = tried, {}, {}
    try:
        trial.verify()
    except VerificationError as error:
        raise VerificationError(f"the module for the target {target} failed its check: {error}") from error
    return source, module


def _with_kernel_compared(module: ModuleType, record: Function) -> Callable[..., Any]:
    """The function, which at each call is compared at a few points with a compiled kernel that it does not run."""
    function, kernel = getattr(module, record.title), getattr(module.kernels, record.title)
    axes = [argument.axes for argument in record.arguments]
    axes += [int(not symbol.is_Symbol) for symbol in record.parameters.stated_symbols]

    @wraps(function)
    def compared(*arguments: Any, **keywords: Any) -> Any:
        values = np.asarray(result := function(*arguments, **keywords))
        given = [np.asarray(part) * 1.0 for part in (*arguments, *map(keywords.get, record.parameters.keywords))]
        spread = [
            np.broadcast_to(part, values.shape + part.shape[part.ndim - own :])
            for part, own in zip(given, axes, strict=True)
        ]
        rounding = 1e-12 * abs(values[np.isfinite(values)] * 1.0).max(initial=0)
        for place in islice(np.ndindex(values.shape), 0, None, 1 + values.size // 16):
            found = kernel(*(part[place].copy() for part in spread))
            if not np.isclose(found, values[place], 1e-9, rounding, equal_nan=True):
                raise VerificationError(f"its kernel gives {found}, not {values[place]}")
        return result

    return compared
