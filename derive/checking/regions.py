"""The right decision at points where a claimed rule can be held against it, close to the boundary above all."""

from collections.abc import Callable, Iterator
from itertools import pairwise
from typing import Any

import numpy as np
import sympy as sp

from derive.checking.settings import Setting, spread_out
from derive.checking.trials import Trial

_GAMMAS = ("0.3", "-0.7", "1.9")
_TIE = 1e-10
_NEARNESS = (1e-2, 1e-6)
"""How far from the boundary to look, as a share of the way between two observations on its two sides."""


def rule_trials(name: str, setting: Setting) -> Iterator[Trial]:
    """A criterion's rule is a condition on the data; the plain `rule` also holds gamma."""
    if not setting.is_small:
        return
    laws = setting.laws()
    data = setting.data(laws)
    # Stretched copies reach a far interval that no draw would.
    far = [data[::40].mean() + k * (data[::40] - data[::40].mean()) for k in (4, 30) if not laws[0].discrete]
    data = np.concatenate([data, *far])
    data = data[~np.isnan(setting.call("llr", data))]
    for point, margin in _margins(name, setting):
        margins = margin(data)
        near = [] if laws[0].discrete else list(_near_boundaries(data, margins, margin))
        for x in (*spread_out(data, margins, 40 if laws[0].discrete else 9), *near):
            if abs(side := margin(x)) > _TIE:
                yield Trial(setting, point | setting.data_point(x), sp.S(bool(side > 0)))
        # A tie goes to H1, which matters only where it has a probability, and not where the test randomises.
        ties = np.unique(data[np.abs(margins) <= _TIE], axis=0)
        if (laws[0].discrete or len(ties) > 8) and name.partition(".")[0] in ("ml", "map", "bayes"):
            yield from (Trial(setting, setting.data_point(x), sp.true, tie=True) for x in ties[len(ties) // 2 :][:1])


def _margins(name: str, setting: Setting) -> Iterator[tuple[dict[sp.Basic, sp.Expr], Callable[[Any], Any]]]:
    """Functions of the data that are positive where the test decides H1."""
    if name == "rule":
        for level in map(sp.Rational, _GAMMAS):
            yield {setting.problem.own.gamma: level}, _above(setting, float(level))
        return
    criterion = name.removesuffix(".rule")
    gamma, t = (setting.numbers.get(f"{criterion}.{key}") for key in ("gamma", "threshold"))
    if t is not None and criterion in ("minimax", "neyman_pearson") and _breaks_ties(setting):
        yield {}, lambda x: setting.call("direction") * np.subtract(setting.call("statistic", x), t.value)
    elif gamma is not None:
        yield {}, _above(setting, gamma.value)


def _breaks_ties(setting: Setting) -> bool:
    case = getattr(setting.solution.analysis.at(setting.values), "case", None)
    return case is not None and case.breaks_ties


def _above(setting: Setting, gamma: float) -> Callable[[Any], Any]:
    def margin(x: Any) -> Any:
        with np.errstate(invalid="ignore"):
            return np.nan_to_num(np.subtract(setting.call("llr", x), gamma), nan=0.0)

    return margin


def _near_boundaries(data: Any, margins: Any, margin: Callable[[Any], Any]) -> Iterator[Any]:
    inside = margins > 0
    order = np.argsort(data) if data.ndim == 1 and not np.iscomplexobj(data) else np.arange(len(data))
    crossings = [(data[a], data[b]) for a, b in pairwise(order) if inside[a] != inside[b]][:4]
    for start, end in crossings:
        lo, hi = 0.0, 1.0
        for _ in range(40):
            middle = (lo + hi) / 2
            lo, hi = (
                (middle, hi) if (margin(start + middle * (end - start)) > 0) == (margin(start) > 0) else (lo, middle)
            )
        width = max(np.max(np.abs(end - start)), np.ptp(np.percentile(np.abs(data), (25, 75))))
        for share in _NEARNESS:
            step = share * width / np.max(np.abs(end - start))
            places = 2 - int(np.floor(np.log10(share * width)))
            yield from (np.round(start + (lo + side * step) * (end - start), places) for side in (-1, 1))
