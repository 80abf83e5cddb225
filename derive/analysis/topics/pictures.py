"""The topics' figures, computed by their generated modules."""

from collections.abc import Callable, Mapping, Sequence
from types import ModuleType
from typing import Any

import numpy as np
import sympy as sp

from derive.analysis.topics.simulation import draw, reference_law, reference_log_density
from derive.estimation.likelihood import hat
from derive.figures.record import Axis, Curve, Figure, Fill, Layer, Mark, Math, Points, Rule, Stems
from derive.model.distributions import Named
from derive.model.problem import Values
from derive.model.symbols import X, parameter

_MOST_DOTS = 150
Call = Callable[..., Any]
"""Calls a function of a topic's module: its name, the values, and its own arguments."""


def dimension_figures(module: ModuleType, values: Mapping[str, float]) -> dict[str, Figure]:
    size, levels = int(values["D"]), int(values["L"])
    sizes = sorted({1, 3, 10, size} if size > 10 else {1, 3, 10, 100, size})
    labels = [Math(f"D = {each}") for each in sizes]
    thickness = np.geomspace(1e-3 / sizes[-1], 0.999, 300)
    shells = [
        Curve(thickness, module.shell_fraction(D=each, epsilon=thickness), labels[i], i) for i, each in enumerate(sizes)
    ]
    shells_mark = Mark(values["epsilon"], module.shell_fraction(D=size, epsilon=values["epsilon"]))
    # Past this dimension the densities would be spikes on one axis, and so are drawn about their own centres.
    centred = size > 400
    lengths = []
    for i, each in enumerate(sizes):
        r = np.linspace(max(np.sqrt(each) - 3.5, 0), np.sqrt(each) + 3.5, 150)
        lengths.append(Curve(r - centred * np.sqrt(each), module.norm_density(r, D=each), labels[i], i))
    features = np.unique(np.linspace(1, min(max(values["d"], 4), 200 // np.log10(levels)), 60).round())
    counts = (
        Curve(features, module.unrestricted_parameters(L=levels, d=features), "unrestricted", 0),
        Curve(features, module.quadratic_parameters(d=features), "quadratic", 1),
        Curve(features, module.linear_parameters(d=features), "linear", 2),
    )
    return {
        "shell": Figure(
            Axis(("thickness ", Math(r"\epsilon")), 0, 1),
            Axis("share of the volume", 0, 1.02),
            (*shells, shells_mark),
            "The share of a ball's volume in its outer shell.",
        ),
        "norm": Figure(
            Axis(Math(r"|x| - \sqrt{D}") if centred else ("length ", Math("r = |x|"))),
            Axis("density", 0),
            tuple(lengths),
            "The length of a standard Gaussian vector: it grows with the dimension, and its spread does not.",
        ),
        "parameters": Figure(
            Axis(("features ", Math("d")), integer=True),
            Axis("parameters", log=True),
            counts,
            ("The size of a classifier on features of ", Math(f"L = {levels}"), " levels."),
        ),
    }


def polynomial_figures(call: Call, values: Values, degrees: Mapping[str, int]) -> dict[str, Figure]:
    best, sigma = degrees["best"], float(values["sigma"])
    figures = {f"fit_{name}": _one_fit(call, values, name, degree) for name, degree in degrees.items()}
    tried = np.arange(max(degrees.values()) + 1)
    bias, variance, training, test = (
        call(name, values, tried) for name in ("squared_bias", "mean_variance", "training_error", "test_error")
    )
    across, top = Axis(("degree ", Math("d")), integer=True), 1.3 * max(test[0], 2.5 * test[best])
    noise = Curve(tried[[0, -1]], [sigma**2] * 2, ("noise ", Math(r"\sigma^2")), "guide")
    figures["errors"] = Figure(
        across,
        Axis("expected error", 0, top),
        (Curve(tried, training, "training", 0), Curve(tried, test, "test", 1), noise, Mark(best, test[best], "best")),
        "The training error falls with the degree, while the test error turns round.",
    )
    figures["bias_variance"] = Figure(
        across,
        Axis("part of the test error", 0, top),
        (Curve(tried, bias, "squared bias", 2), Curve(tried, variance, "variance", 3), Curve(tried, test, "test", 1)),
        "The bias falls with the degree, and the variance rises.",
    )
    figures["learning"] = _learning_curves(call, values, sorted(set(degrees.values())))
    return figures


def _one_fit(call: Call, values: Values, name: str, degree: int) -> Figure:
    points, sigma = call("design", values), float(values["sigma"])
    y = call("truth", values, points) + sigma * np.random.default_rng(0).standard_normal(len(points))
    x = np.linspace(float(values["a"]), float(values["b"]), 240)
    truth, shown = call("truth", values, x), slice(None, None, 1 + len(points) // _MOST_DOTS)
    mean, spread = truth + call("bias", values, x, degree), np.sqrt(call("variance", values, x, degree))
    lo, hi = min(truth.min(), y.min()), max(truth.max(), y.max())
    verdict = {"low": "underfits", "best": "is the best", "high": "overfits", "given": "was asked for"}[name]
    return Figure(
        Axis(X),
        Axis(Math("y"), lo - 0.25 * (hi - lo), hi + 0.35 * (hi - lo)),
        (
            Fill(np.r_[x, x[::-1]], np.r_[mean - 2 * spread, (mean + 2 * spread)[::-1]]),
            Curve(x, truth, style=1),
            Curve(x, call("predict", values, x, y, degree), style=0),
            Points(points[shown], y[shown]),
        ),
        f"Degree {degree} {verdict}. Dashed: the truth. Shaded: the mean fit, give or take two standard deviations.",
    )


def _learning_curves(call: Call, values: Values, degrees: list[int]) -> Figure:
    count, sigma = int(values["n"]), float(values["sigma"])
    sizes = np.unique(np.geomspace(max(count // 2, 2), 20 * min(count, 1000) if count < 20000 else count, 24).round())
    curves = []
    for style, degree in enumerate(degrees):
        errors = [_error_or_nan(call, {**values, "n": sp.Integer(size)}, degree) for size in sizes]
        curves.append(Curve(sizes, errors, f"degree {degree}", style))
    training = [_error_or_nan(call, {**values, "n": sp.Integer(size)}, degree, "training_error") for size in sizes]
    return Figure(
        Axis(("sample size ", Math("n")), log=True),
        Axis("expected error", 0, 1.6 * max(call("test_error", values, degrees[0]), 2 * sigma**2)),
        (*curves, Curve(sizes, training, f"degree {degree}, training", "guide")),
        "The test error against the sample size: more data cures variance, but not bias.",
    )


def _error_or_nan(call: Call, values: Values, degree: int, name: str = "test_error") -> float:
    try:
        return call(name, values, degree)
    except ValueError:  # Too few points for the degree, or a design that leaves the function's domain.
        return np.nan


def estimator_figures(
    law: Named, values: Values, count: sp.Symbol, estimates: Callable[[Any], dict[str, float]]
) -> dict[str, Figure]:
    x = draw(law, values, int(values[count.name]))
    fitted = {**values, **{name: sp.Float(value) for name, value in estimates(x).items()}}
    lo, hi = reference_law(law, values).ppf([0.002, 0.995])
    lo, hi = lo - 0.05 * (hi - lo), hi + 0.05 * (hi - lo)
    if law.discrete and hi - lo < 40:
        grid = np.arange(np.ceil(lo), hi)
        sample: Layer = Points(grid, (x == grid[:, None]).mean(axis=1), "sample")
    else:
        grid = np.unique(np.linspace(lo, hi, 300).round()) if law.discrete else np.linspace(lo, hi, 300)
        edges = np.linspace(max(lo, x.min()), min(hi, x.max()), min(int(np.sqrt(len(x))) + 3, 30))
        edges = np.unique(edges.round()) - 0.5 if law.discrete else edges
        heights = np.histogram(x, edges)[0] / np.diff(edges) / len(x)
        sample = Fill(edges.repeat(2), np.r_[0, heights.repeat(2), 0])
    kind = Stems if isinstance(sample, Points) else Curve
    laws = (
        kind(grid, np.exp(reference_log_density(law, at, grid)), label, style)
        for style, (label, at) in enumerate({"fitted": fitted, "true": values}.items())
    )
    sizes = np.unique(np.geomspace(3, 10**4, 120).astype(int))
    long = draw(law, values, sizes[-1])
    paths = [estimates(long[:size]) for size in sizes]
    layers: list[Layer] = []
    for style, name in enumerate(paths[0]):
        layers.append(Curve(sizes[[0, -1]], [float(values[name])] * 2, style="guide"))
        path = np.nan_to_num([found[name] for found in paths], posinf=np.nan, neginf=np.nan, nan=np.nan)
        layers.append(Curve(sizes, path, hat(parameter(name)), style))
    return {
        "fit": Figure(
            Axis(X, lo, hi, integer=law.discrete),
            Axis("probability" if law.discrete else "density", 0),
            (sample, *laws),
            f"A sample of {len(x)}, with the fitted law and the true one.",
        ),
        "convergence": Figure(
            Axis(("sample size ", count), log=True),
            Axis("estimate"),
            tuple(layers),
            "The estimates settle on the true values as the sample grows.",
        ),
    }


def posterior_figure(
    laws: Sequence[Named],
    values: Values,
    data: tuple[Any, Any],
    derived: Callable[[Any], Any],
    fitted: Callable[[Any], Any] | None,
) -> Figure:
    """`data` are observations and their labels. `derived` and `fitted` give the posterior at x."""
    ends = np.array([reference_law(law, values).ppf([0.002, 0.998]) for law in laws])
    grid = np.linspace(ends.min(), ends.max(), 300)
    grid = np.unique(grid.round()) if laws[0].discrete else grid
    posterior = derived(grid)
    layers: list[Layer] = [Points(data[0][:_MOST_DOTS], data[1][:_MOST_DOTS]), Curve(grid, posterior, "derived", 0)]
    layers += [Curve(grid, fitted(grid), "fitted", 1)] if fitted else []
    layers += [Rule(grid[place : place + 2].mean()) for place in np.flatnonzero(np.diff(posterior >= 0.5))]
    return Figure(
        Axis(X, grid[0], grid[-1]),
        Axis(Math(r"P(<H1> \mid x)"), -0.05, 1.05),
        tuple(layers),
        "The posterior, with some of the labels as dots. The MAP rule changes at the dotted line.",
    )
