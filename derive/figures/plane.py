"""Decision regions in two dimensions."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import sympy as sp
from contourpy import contour_generator

from derive.codegen.laws import numeric_laws
from derive.figures.naming import CRITERIA, action_label, class_label, observed_point
from derive.figures.record import Array, Axis, Curve, Figure, Fill, Layer, Mark, Math, Points
from derive.model.distributions import GaussianVector
from derive.model.problem import ProblemRecord, Values, put_values
from derive.model.symbols import COMPLEX_X, DATA

_GRID = 161
_DRAWS = 10_000
_MOST_CONTOURS = 8


@dataclass(frozen=True)
class _InThePlane:
    """The law of a complex number, as that of its two parts."""

    law: Any

    def sample(self, random: np.random.Generator, count: int) -> Array:
        return np.stack([(z := self.law.sample(random, count)).real, z.imag], axis=-1)

    def log_density(self, points: Array) -> Array:
        return self.law.log_density(points @ [1, 1j])


def is_planar(problem: ProblemRecord) -> bool:
    law = problem.hypotheses[0]
    return (law.dimension == 2 or law.complex) and problem.samples is None and not (law.discrete or problem.draws)


def plane_figure(problem: ProblemRecord, values: Values, weights: Array, criterion: str) -> Figure:
    """The regions where each row of `weights` has the least sum of weight times likelihood."""
    laws, caption = numeric_laws(problem, values), f"The regions of the {CRITERIA[criterion]} rule."
    circular = problem.hypotheses[0].complex
    laws = list(map(_InThePlane, laws)) if circular else laws
    draws = [law.sample(np.random.default_rng(0), _DRAWS) for law in laws]
    lo, hi = _round_closed_regions(laws, weights, *_window(draws))
    if seen := observed_point(problem):
        lo, hi = np.minimum(lo, seen - (hi - lo) / 12), np.maximum(hi, seen + (hi - lo) / 12)
    xs, ys = np.linspace(lo, hi, _GRID).T
    with np.errstate(all="ignore"):
        logs = np.array([law.log_density(np.stack(np.meshgrid(xs, ys), axis=-1)) for law in laws])
        # Risks on a log scale are nearly linear across a cell, so the contours come out smooth.
        peak = np.nan_to_num(logs.max(axis=0), neginf=0.0)
        risks = peak + np.log(np.tensordot(weights - weights.min(axis=0), np.exp(logs - peak), 1))
    risks += 1e-9 * np.arange(len(risks))[:, None, None]  # So that rounding does not speckle a region of ties.
    ranked = np.sort(risks, axis=0)
    layers: list[Layer] = []
    for action, risk in enumerate(risks):
        with np.errstate(invalid="ignore"):
            lead = np.nan_to_num(np.where(risk == ranked[0], ranked[1], ranked[0]) - risk, posinf=1e3, neginf=-1e3)
        lead = np.where((risks.argmin(axis=0) == action) & np.isfinite(logs).any(axis=0), 1, -1) * (abs(lead) + 1e-12)
        contours = contour_generator(xs, ys, lead, line_type="Separate", fill_type="OuterOffset")
        filled: Any = contours.filled(0, np.inf)
        rings = [ring for path, starts in zip(*filled, strict=True) for ring in np.split(path, starts[1:-1])]
        style: Any = action if action < len(laws) else "guide"
        layers += [Fill(*_joined(rings), action_label(problem, action), style), Curve(*_joined(contours.lines(0)))]
    classes: list[Layer]
    if len(laws) <= _MOST_CONTOURS:
        classes = [_contour(law, points, j) for j, (law, points) in enumerate(zip(laws, draws, strict=True))]
        key = "Each contour holds 50% of its class's probability."
        if means := _means(problem, values):
            classes += [Points([x], [y], style=j) for j, (x, y) in enumerate(means)]
            key = "Each class has its mean and its 50% contour marked."
    else:
        classes, key = [Mark(*np.median(points, axis=0)) for points in draws], "Each dot is the centre of a class."
    layers += [*classes, *([Mark(seen[0], seen[1], Math("<observation>"))] if seen else [])]
    across, up = map(Axis, (sp.re(COMPLEX_X), sp.im(COMPLEX_X)) if circular else (DATA[0], DATA[1]), lo, hi)
    equal = bool(0.5 <= (hi[0] - lo[0]) / (hi[1] - lo[1]) <= 3)
    named = [
        replace(one, label=class_label(problem, j), inline=True) if isinstance(one, Curve) else one
        for j, one in enumerate(classes)
    ]
    bare = Figure(across, up, tuple(named), key, equal)
    return Figure(across, up, tuple(layers), f"{caption} {key}", equal, {"laws": bare})


def _means(problem: ProblemRecord, values: Values) -> list[list[float]]:
    """Those of the classes, if all are Gaussian."""
    laws = [law for law in problem.hypotheses if isinstance(law, GaussianVector)]
    means = [[float(put_values(entry, values)) for entry in law.mean] for law in laws]
    return means if len(means) == len(problem.hypotheses) else []


def _window(draws: Sequence[Array]) -> tuple[Array, Array]:
    """A box round the bulk of every class, widened to suit a page unless the axes have quite different scales."""
    low, high = np.stack([np.quantile(points, [0.1, 0.9], axis=0) for points in draws], 1)
    lo, hi = (low - 0.4 * (high - low)).min(axis=0), (high + 0.4 * (high - low)).max(axis=0)
    least, most = np.concatenate(draws).min(axis=0), np.concatenate(draws).max(axis=0)
    lo, hi = np.maximum(lo, least), np.minimum(hi, most)
    wanted = (hi - lo)[::-1] * [1.25, 0.6]
    margin = np.where(hi - lo > wanted / 5, np.maximum(wanted - (hi - lo), 0) / 2, 0) * (least < lo)
    return lo - margin, hi + margin


def _round_closed_regions(laws: Sequence[Any], weights: Array, lo: Array, hi: Array) -> tuple[Array, Array]:
    """The box, widened to hold each region that closes near it, such as the inside of a circle."""
    step = (hi - lo) / 20
    grid = np.stack(np.meshgrid(*np.linspace(lo - 20 * step, hi + 20 * step, 61).T), axis=-1)
    with np.errstate(all="ignore"):
        logs = np.array([law.log_density(grid) for law in laws])
        best = np.tensordot(weights - weights.min(axis=0), np.exp(logs - logs.max(axis=0)), 1).argmin(axis=0)
    if np.isfinite(logs).all():  # Otherwise it is a support that closes a region.
        for action in {*best.flat} - {*best[[0, -1]].flat, *best[:, [0, -1]].flat}:
            inside = grid[best == action]
            lo, hi = np.minimum(lo, inside.min(axis=0) - 1.5 * step), np.maximum(hi, inside.max(axis=0) + 1.5 * step)
    return lo, hi


def _contour(law: Any, points: Array, style: int) -> Curve:
    """A contour of a class's density, on a grid of its own in case the class is small."""
    low, high = np.quantile(points, [0.02, 0.98], axis=0)
    xs, ys = np.linspace(low - (high - low) / 10, high + (high - low) / 10, 70).T
    with np.errstate(all="ignore"):
        logs = law.log_density(np.stack(np.meshgrid(xs, ys), axis=-1))
    level = np.median(law.log_density(points)) - 1e-9
    lines = contour_generator(xs, ys, np.maximum(logs, level - 20), line_type="Separate").lines(level)
    return Curve(*_joined(lines), style=style)


def _joined(paths: Sequence[Any]) -> tuple[Array, Array]:
    x, y = np.vstack([[np.nan, np.nan], *(part for path in paths for part in (path, [np.nan, np.nan]))]).T
    return x, y
