"""Densities or masses, with the decision regions and the errors shaded."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np
import sympy as sp

from derive.figures.naming import action_label, class_label, observed_point
from derive.figures.profiles import MOST_STEMS, Profile
from derive.figures.record import (
    Array,
    Axis,
    Band,
    Curve,
    Figure,
    Fill,
    Label,
    Layer,
    Mark,
    Math,
    Rule,
    Run,
    Stems,
    runs,
)
from derive.model.problem import ProblemRecord
from derive.model.symbols import X

Interval = tuple[float, float, int]
"""Its ends and its action."""
RANDOMISE = -1
"""The action where a coin decides."""
_MOST_KEYED = 6
_THINNEST = 0.015
"""The height of a tail that can just be seen, as a share of the curves'."""
_PLURALS = {"density": "densities", "mass": "mass functions", "tail": "tail probabilities"}


def density_figure(
    problem: ProblemRecord,
    profile: Profile,
    intervals: Sequence[Interval],
    variable: sp.Basic | Math,
    test: str,
    remark: Label = "",
    threshold: Label = "",
    weights: Sequence[float] = (),
    posteriors: bool = False,
    coin: float = 1.0,
) -> Figure:
    """With `weights`, such as priors, each law is multiplied by its own. `posteriors` shows their shares instead.

    `coin` is the chance of deciding H1 where the test randomises.
    """
    x, heights = profile.x, profile.heights * (np.array(weights)[:, None] if weights else 1)
    lo, hi, half = _view(profile)
    remarks = (*runs(remark), *_randomised(intervals, variable, coin), *_out_of_view(intervals, lo, hi, variable))
    intervals = _tiled(intervals, lo, hi)
    shaded = profile.kind != "tail" and not posteriors
    errors = _errors(x, heights, intervals, half, bool(weights), coin) if shaded else []
    if posteriors:
        with np.errstate(invalid="ignore"):
            heights = heights / heights.sum(axis=0)
    series = Stems if half and len(x) <= MOST_STEMS else Curve
    laws = [series(x, row, _key(problem, j, profile, variable, bool(weights)), j) for j, row in enumerate(heights)]
    up = Axis("posterior", 0, 1.05) if posteriors else _upright(profile, weights)
    across = Axis(variable, lo, hi, integer=bool(half) and bool(np.all(x == np.rint(x))))
    what = "posteriors" if posteriors else "weighted " * bool(weights) + _PLURALS[profile.kind]
    drawn: tuple[Run, ...] = (f"The {what}",) if variable == X else (f"The {what} of ", variable)
    bare = Figure(across, up, tuple(laws), (*drawn, *runs(remark if not intervals else ".")))
    bare = replace(bare, caption="") if variable == X and not weights and remark in ("", (".",)) else bare
    if not intervals:
        return bare
    # Between two outcomes, the line is not at the threshold. Where weighted curves cross, its number is enough.
    regions = _regions(problem, profile, intervals, variable, "" if half or weights else threshold)
    ruled = Figure(across, up, (*laws, *regions), (*drawn, f", and the regions of {test}.", *remarks))
    # A caption that spoke of shading would send the reader looking for what cannot be seen.
    visible = {one.style for one in errors if np.max(one.y) > _THINNEST * np.quantile(heights, 0.99)}
    if len(heights) == len(intervals) == 2 and len(visible) == 1 and heights.min() > 0:
        unseen = "One error" if weights else Math("<pmiss>" if 0 in visible else "<pfa>")
        remarks = (" ", unseen, " is too small to see.", *remarks)
    caption = (*drawn, f", with the errors of {test} shaded.", *remarks) if visible else ruled.caption
    return Figure(across, up, (*errors, *ruled.layers), caption, stages={"laws": bare, "rule": ruled})


def _view(profile: Profile) -> tuple[float, float, float]:
    """The ends of the axis, and half the width of an outcome's bar. An axis that starts close to 0 starts there."""
    x = profile.x
    half = np.diff(x).min(initial=x[-1] - x[0] or 1.0) / 2 if profile.kind == "mass" else 0.0
    lo, hi = x[0] - 1.2 * half, x[-1] + 1.2 * half
    return 0.0 if not half and 0 < lo < (hi - lo) / 200 else lo, hi, half


def _regions(
    problem: ProblemRecord, profile: Profile, intervals: Sequence[Interval], variable: sp.Basic | Math, threshold: Label
) -> list[Layer]:
    """A line at each boundary, a band for each decision, and the observation."""
    cuts = [start for start, _, _ in intervals[1:]]
    ticked = (np.interp(cuts, profile.x, profile.heights.sum(axis=0)) > 0) & (profile.kind != "mass")
    mark = threshold if len(cuts) == 1 else ""
    layers: list[Layer] = [Rule(cut, mark, bool(tick)) for cut, tick in zip(cuts, ticked, strict=True)]
    layers += [_band(problem, *interval) for interval in intervals]
    if variable == X and (seen := observed_point(problem)) and intervals[0][0] <= seen[0] <= intervals[-1][1]:
        layers.append(Mark(seen[0], 0, (X, Math(f"{{}} = {seen[0]:g}"))))
    return layers


def tail_figure(profile: Profile, variable: sp.Basic | Math, seen: float, side: int) -> Figure:
    """The first law, with the values on one side of an observed one picked out."""
    x, heights, mass = profile.x, profile.heights[0], profile.kind == "mass"
    margin = np.ptp(x[heights > 0.002 * np.quantile(heights, 0.99)]) / 12
    bulk = [*x[heights > 0.002 * np.quantile(heights, 0.99)], seen - margin, seen + margin]
    kept = (x >= min(bulk)) & (x <= max(bulk))
    x, heights, beyond = x[kept], heights[kept], side * (x[kept] - seen) >= 0
    layers: list[Layer] = [Rule(seen - side * 0.5 * mass, ticked=not mass)]
    if mass and len(x) <= MOST_STEMS:
        layers += [Stems(x[~beyond], heights[~beyond]), Stems(x[beyond], heights[beyond], "p-value", 1)]
    elif beyond.any():
        tail = x[beyond]
        layers += [Fill(np.r_[tail[0], tail, tail[-1]], np.r_[0, heights[beyond], 0], "p-value", 1)]
        layers.append(Curve(x, heights))
    else:
        layers.append(Curve(x, heights))
    caption = ("The distribution of ", variable, " under ", Math("<H0>"), ".")
    return Figure(Axis(variable, integer=mass), _upright(profile, ()), tuple(layers), caption)


def _upright(profile: Profile, weights: Sequence[float]) -> Axis:
    label = "weighted " * bool(weights) + ("density" if profile.kind == "density" else "probability")
    return Axis(label, 0, profile.top and profile.top * max(weights, default=1.0))


def _randomised(intervals: Sequence[Interval], variable: sp.Basic | Math, coin: float) -> tuple[Run, ...]:
    ties = [(lo, hi) for lo, hi, action in intervals if action == RANDOMISE]
    if len(ties) == 1 and np.isclose(ties[0][1] - ties[0][0], 0):
        return " At ", variable, Math(f"{{}} = {ties[0][0]:g}"), " (grey band) the test randomises."
    return (" In the grey band the test randomises.",) if ties else (" On a tie, the test randomises.",) * (coin < 1)


def _out_of_view(intervals: Sequence[Interval], lo: float, hi: float, variable: sp.Basic | Math) -> Iterator[Run]:
    for start in (start for start, _, _ in intervals[1:] if np.isfinite(start) and not lo <= start <= hi):
        yield from (" A boundary at ", variable, Math("{} = {}"), sp.Float(start), " is out of view.")


def _key(problem: ProblemRecord, j: int, profile: Profile, variable: sp.Basic | Math, weighted: bool) -> Label:
    """A law's entry in the legend. With many classes there is none, and the bands are the key."""
    if len(profile.heights) == 2 and not weighted:
        return *_law(problem, f"<H{j}>", profile.kind, variable), f", {problem.names[j]}" if problem.names else ""
    return class_label(problem, j) if len(profile.heights) <= _MOST_KEYED else ""


def intervals_of(x: Array, decide: Callable[[Array], Array], discrete: bool) -> list[Interval]:
    """The runs of one action along rising points. On a continuum they meet where the action changes."""
    actions = decide(x)
    changes = np.flatnonzero(np.diff(actions))
    ends, starts = x[changes], x[changes + 1]
    for _ in range(0 if discrete or not len(changes) else 40):
        middle = (ends + starts) / 2
        same = decide(middle) == actions[changes]
        ends, starts = np.where(same, middle, ends), np.where(same, starts, middle)
    return list(zip([x[0], *starts], [*ends, x[-1]], map(int, actions[[*changes, -1]]), strict=True))


def _tiled(intervals: Sequence[Interval], lo: float, hi: float) -> list[Interval]:
    """The intervals in view, widened to meet half way and to reach the ends."""
    intervals = [part for part in intervals if part[1] >= lo and part[0] <= hi]
    cuts = [(before[1] + after[0]) / 2 for before, after in pairwise(intervals)]
    return list(zip([lo, *cuts], [*cuts, hi], (action for *_, action in intervals), strict=False))


def _errors(
    x: Array, heights: Array, intervals: Sequence[Interval], half: float, weighted: bool, coin: float
) -> list[Fill]:
    """The area under each law where another class is chosen. Smaller areas come later, so that they show."""
    areas: list[tuple[float, int, Array, Array]] = []
    for lo, hi, action in intervals:
        inside = (x >= lo) & (x <= hi)
        for j, row in enumerate(heights * [[coin], [1 - coin]] if action == RANDOMISE else heights):
            if half:
                across = (x[inside, None] + half * np.array([-1, -1, 1, 1])).ravel()
                up = np.kron(row[inside], [0, 1, 1, 0])
            else:
                across = np.r_[lo, x[inside], hi]
                up = np.interp(across, x, row)
            if j != action and action < len(heights) and up.max(initial=0) > 0.003 * np.quantile(heights, 0.99):
                areas.append((np.trapezoid(up, across), j, np.r_[across[0], across, across[-1]], np.r_[0, up, 0]))
    areas.sort(key=lambda area: -area[0])
    rates = len(heights) == 2 and not weighted and all(i < 2 for *_, i in intervals)
    names = {0: Math("<pfa>"), 1: Math("<pmiss>")} if rates else {}
    return [Fill(across, up, names.pop(j, ""), j, inline=not half) for _, j, across, up in areas]


def _band(problem: ProblemRecord, lo: float, hi: float, action: int) -> Band:
    if action == RANDOMISE:
        return Band(lo, hi, "randomise", "guide")
    label = action_label(problem, action)
    if action >= len(problem.hypotheses):
        return Band(lo, hi, label, "guide")
    band = Band(lo, hi, label if problem.actions else ("decide ", label), action, (label, Math(f"<H{action}>")))
    verdict = "reject" if action else "do not reject"
    verdicts = ((f"{verdict} ", Math("<H0>")), verdict, verdict if action else "retain")
    plain = len(problem.costs or "01") == 2 and len(problem.hypotheses) == 2 and not problem.actions
    return replace(band, verdicts=verdicts) if plain else band


def _law(problem: ProblemRecord, given: str, kind: str, variable: sp.Basic | Math) -> tuple[Run, ...]:
    event = (variable, Math(r"{}\geq{}"), problem.own.t) if kind == "tail" else (variable,)
    return Math("<density>(" if kind == "density" else "P("), *event, Math(rf"{{}}\mid {given})")
