"""The generated `p_value` against SciPy's own test, on one data set and on 100,000."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from derive.generated import regression_slope, t_test
from scipy import stats

import derive
from benchmarks.tables import Table
from benchmarks.timing import duration, seconds

_SIZE = 20
_Z = np.linspace(0, 5, _SIZE)


def _module(**keys: Any) -> Any:
    return derive.solve(derive.Problem(**keys)).functions()


def _subjects() -> dict[str, tuple[int, Callable[..., Any], Callable[..., Any]]]:
    """For each test: its number of samples, ours, and SciPy's."""
    laws = {name: f"N(mu_{name}, sigma^2)" for name in "xyz"}
    two = _module(model={name: laws[name] for name in "xy"}, h0="mu_x = mu_y", unknown=["sigma"], samples="n")
    three = _module(model=laws, h0="mu_x = mu_y = mu_z", unknown=["sigma"], samples="n")
    return {
        "ttest_1samp": (1, lambda x: t_test.p_value(x, mu_0=0.1), lambda x: stats.ttest_1samp(x, 0.1, axis=-1).pvalue),
        "ttest_ind": (2, two.p_value, lambda *data: stats.ttest_ind(*data, axis=-1).pvalue),
        "f_oneway": (3, three.p_value, lambda *data: stats.f_oneway(*data, axis=-1).pvalue),
        "pearsonr": (1, lambda x: regression_slope.p_value(x, z=_Z), lambda x: stats.pearsonr(_Z, x, axis=-1).pvalue),
    }


def measure(only: Sequence[str] = ()) -> list[Table]:
    random, rows = np.random.default_rng(0), []
    for name, (count, ours, theirs) in _subjects().items():
        for sets in ((), (100_000,)) if name in only or not only else ():
            data = list(random.normal(size=(count, *sets, _SIZE)))
            np.testing.assert_allclose(ours(*data), theirs(*data), rtol=1e-7)
            mine, other = (min(seconds(function, data) for _ in range(3)) for function in (ours, theirs))
            rows.append([f"`{name}`", f"{np.prod(sets):,.0f}", duration(mine), duration(other), f"{other / mine:.1f}x"])
    return [Table("p-values", ["SciPy's test", "Data sets", "derive", "SciPy", "Ratio"], rows)]
