"""Densities or masses, with the decision regions and the errors shaded."""

from collections.abc import Sequence
from itertools import groupby

import numpy as np
import sympy as sp

from derive.figures.naming import action_label, class_label
from derive.figures.profiles import MOST_STEMS, Profile
from derive.figures.record import Array, Axis, Band, Curve, Figure, Fill, Label, Layer, Math, Rule, Run, Stems, under
from derive.model.problem import ProblemRecord

Interval = tuple[float, float, int]
"""Its ends and its action."""
_MOST_KEYED = 6


def density_figure(
    problem: ProblemRecord,
    profile: Profile,
    intervals: Sequence[Interval],
    variable: sp.Basic | Math,
    caption: Label,
    threshold: Label = "",
    priors: Sequence[float] = (),
) -> Figure:
    """With `priors`, each law is weighted by its own."""
    x, count = profile.x, len(profile.heights)
    heights = profile.heights * (np.array(priors)[:, None] if priors else 1)
    stems = profile.kind == "mass" and len(x) <= MOST_STEMS
    half = np.diff(x).min(initial=x[-1] - x[0] or 1.0) / 2 if profile.kind == "mass" else 0.0
    lo, hi = x[0] - 1.2 * half, x[-1] + 1.2 * half
    if not half and 0 < lo < (hi - lo) / 200:
        lo = 0.0
    intervals = _tiled([part for part in intervals if part[1] >= lo and part[0] <= hi], lo, hi)
    layers: list[Layer] = [] if profile.kind == "tail" else _errors(x, heights, intervals, half)
    for j, row in enumerate(heights):
        label: Label = class_label(problem, j)
        if count == 2:
            label = (*_law(problem, f"<H{j}>", profile.kind, variable), f", {label}" if problem.names else "")
        elif count > _MOST_KEYED:
            label = ""  # The bands are the key.
        layers.append(Stems(x, row, label, j) if stems else Curve(x, row, label, j))
    layers += [Rule(start, threshold if len(intervals) == 2 else "") for start, _, _ in intervals[1:]]
    layers += [_band(problem, *interval) for interval in intervals]
    height: Label = "density" if profile.kind == "density" else "probability"
    if count > 2:
        height = (Math(r"p_i\,") if priors else "", *_law(problem, "<Hi>", profile.kind, variable))
    top = profile.top and profile.top * max(priors, default=1.0)
    whole = bool(half) and bool(np.all(x == np.rint(x)))
    return Figure(Axis(variable, lo, hi, integer=whole), Axis(height, 0, top), tuple(layers), caption)


def intervals_of(x: Array, actions: Array) -> list[Interval]:
    """The runs of one action along rising points."""
    places = (list(run) for _, run in groupby(range(len(x)), key=actions.__getitem__))
    return [(x[run[0]], x[run[-1]], int(actions[run[0]])) for run in places]


def _tiled(intervals: Sequence[Interval], lo: float, hi: float) -> list[Interval]:
    """The intervals, widened to meet half way and to reach the ends."""
    cuts = [(before[1] + after[0]) / 2 for before, after in zip(intervals[:-1], intervals[1:], strict=True)]
    return list(zip([lo, *cuts], [*cuts, hi], (action for *_, action in intervals), strict=False))


def _errors(x: Array, heights: Array, intervals: Sequence[Interval], half: float) -> list[Layer]:
    """The area under each law where another class is chosen. Smaller areas come later, so that they show."""
    areas: list[tuple[float, int, Fill]] = []
    for lo, hi, action in intervals:
        inside = (x >= lo) & (x <= hi)
        for j, row in enumerate(heights):
            if half:
                across, up = (
                    (x[inside, None] + half * np.array([-1, -1, 1, 1])).ravel(),
                    np.kron(row[inside], [0, 1, 1, 0]),
                )
            else:
                across = np.r_[lo, x[inside], hi]
                up = np.interp(across, x, row)
            if j != action and action < len(heights) and up.max(initial=0) > 0.003 * np.quantile(heights, 0.99):
                areas.append((float(np.trapezoid(up, across)), j, under(across, up, style=j)))
    areas.sort(key=lambda area: -area[0])
    names = {0: Math("<pfa>"), 1: Math("<pmiss>")} if len(heights) == 2 and all(i < 2 for *_, i in intervals) else {}
    return [Fill(fill.x, fill.y, names.pop(j, ""), j, inline=not half) for _, j, fill in areas]


def _band(problem: ProblemRecord, lo: float, hi: float, action: int) -> Band:
    label = action_label(problem, action)
    if action >= len(problem.hypotheses):
        return Band(lo, hi, label, "guide")
    return Band(lo, hi, label if problem.actions else ("decide ", label), action, (label, Math(f"<H{action}>")))


def _law(problem: ProblemRecord, given: str, kind: str, variable: sp.Basic | Math) -> tuple[Run, ...]:
    event = (variable, Math(r"{}\geq{}"), problem.own.t) if kind == "tail" else (variable,)
    return Math("p(" if kind == "density" else "P("), *event, Math(rf"{{}}\mid {given})")
