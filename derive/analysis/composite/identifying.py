"""Whether data could settle the unknowns at all."""

from typing import TYPE_CHECKING, Any

import numpy as np
import sympy as sp

from derive.errors import InputError
from derive.evaluation.floats import as_floats, evaluate
from derive.evaluation.settings import drawn_values
from derive.model.distributions import Density, Mass
from derive.model.problem import Values
from derive.model.symbols import X

if TYPE_CHECKING:
    from derive.analysis.composite.hypotheses import Hypotheses

_MOST_ROWS = 2000


def refuse_unidentified(hypotheses: "Hypotheses", values: Values | None = None) -> None:
    """The laws must change with every change of the unknowns: at these known values, or at any if there are none."""
    problem, unknowns = hypotheses.problem, hypotheses.unknowns
    held = {name: value for name, value in (values or {}).items() if name not in map(str, unknowns)}
    ample = [
        one.count > len(unknowns) for one in hypotheses.model.samples if one.count is not None and one.count.is_Symbol
    ]
    free = [one for one in unknowns if one not in (*hypotheses.model.choices, *hypotheses.onsets)]
    for place in (0, 1) if not hypotheses.stated.has_model and not hypotheses.model.cells else (1,):
        own, tied = [one for one in free if one in hypotheses.of(place)], list[list[sp.Symbol]]()
        for setting in drawn_values(problem, () if held else ample, 2, held=held) if own else ():
            tied.append(_tied(hypotheses, place, own, as_floats(setting)))
            if not tied[-1]:
                break
        if tied and all(tied):
            names = " and ".join(map(str, tied[0]))
            what = "cannot be told apart" if len(tied[0]) > 1 else "has no effect on the data"
            counters = [
                one.name for one in problem.parameters if one.name in ("i", "j", "k", "t") and one not in unknowns
            ]
            hint = f'. If {counters[0]} counts the samples, say index = "{counters[0]}".' if counters else ""
            why = ", with these values and so few samples" * bool(held)
            raise InputError(f"unknown: {names} {what}{why}{hint * (problem.index is None)}")


def _tied(hypotheses: "Hypotheses", place: int, unknowns: list[sp.Symbol], scope: dict[str, object]) -> list[sp.Symbol]:
    """The unknowns that can move together and leave every law as it is."""
    blocks = []
    for channel in hypotheses.channels[place]:
        count = min(int(evaluate(channel.size, scope)), _MOST_ROWS)
        at = {**scope, hypotheses.names.index.name: np.arange(float(count))}
        for part in channel.law.expressions():
            if part.has(X) and isinstance(channel.law, Density | Mass) or channel.data.has(*unknowns):
                return []  # A formula of the user's is left to the search, which finds no single maximum.
            if part.has(*unknowns) and not part.has(X):
                columns = [np.real(_slope(part, unknown.name, at)) + np.zeros(count) for unknown in unknowns]
                blocks.append(np.column_stack(columns))
    slopes = np.concatenate(blocks) if blocks else np.full((1, len(unknowns)), np.nan)
    if not np.isfinite(slopes).all():
        return []
    _, sizes, axes = np.linalg.svd(
        np.vstack([slopes / (np.abs(slopes).max(axis=0) + 1e-300), np.zeros((len(unknowns),) * 2)]), full_matrices=False
    )
    return (
        [one for one, share in zip(unknowns, axes[-1], strict=True) if abs(share) > 1e-4]
        if sizes[-1] <= 1e-9 * sizes[0]
        else []
    )


def _slope(part: sp.Expr, name: str, scope: dict) -> Any:
    step = 1e-4 * (abs(scope[name]) or 1.0)
    with np.errstate(all="ignore"):
        if not part.has(sp.Abs, sp.sign, sp.floor, sp.Max, sp.Min, sp.re, sp.im):
            return evaluate(part.diff(sp.Symbol(name, real=True)), scope)
        return (
            evaluate(part, {**scope, name: scope[name] + step}) - evaluate(part, {**scope, name: scope[name] - step})
        ) / step
