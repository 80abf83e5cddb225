"""The figures of a test with unknown parameters: the statistic's law under H0, and the power curve."""

from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
import sympy as sp
from scipy import special

from derive.analysis.composite.pivots import T
from derive.errors import Unsupported
from derive.evaluation.calling import ModuleAt
from derive.evaluation.digits import precisely
from derive.evaluation.floats import evaluate
from derive.figures.catalogue import Catalogue
from derive.figures.densities import intervals_of
from derive.figures.record import Axis, Curve, Figure, Fill, Label, Layer, Mark, Math, Rule, Stems
from derive.figures.sweeps import Sweep, power_figure
from derive.model.problem import Values
from derive.model.results import Numbers, within
from derive.numerics.glrt import point_with

if TYPE_CHECKING:
    from derive.analysis.composite import CompositeAnalysis

_MOST_STEMS = 80


class CompositeFigures(Catalogue):
    def __init__(self, analysis: "CompositeAnalysis", values: Values, numbers: Numbers) -> None:
        super().__init__()
        self.analysis, self.given, self.numbers = analysis, values, numbers
        test: Any = analysis.at(values)
        self.test = test
        for name in ("wilks", "wald", "score"):
            if f"{name}.statistic" in numbers and "wilks.df" in numbers and test.level:
                self.makers[f"{name}_region"] = partial(self._chi_square, name)
        if analysis.cells and len(analysis.model.cells) == 1 and "observed.llr" in numbers:
            self.makers["counts"] = self._counts
        if "glrt.threshold" not in numbers:
            return
        if analysis.reduction:
            self.makers["glrt_region"] = self._null_law
        if (held := self._held()) is not None:
            self.makers["power_curve"] = lambda: self._power_curve(*held)
        self.usual = tuple(name for name in ("glrt_region", "power_curve") if name in self)

    def _held(self) -> tuple[sp.Symbol, dict[str, Any]] | None:
        """The unknown to vary, and the true values. The data's estimates stand in for those that are not given."""
        analysis, law = self.analysis, self.analysis.null_law
        if not analysis.has_power or law and law.method == "simulated":
            return None
        listed = {*analysis.model.choices, *analysis.hypotheses.onsets, *analysis.hypotheses.phases}
        tested = [one for one in analysis.true_values if one not in listed]
        tested.sort(key=lambda one: not sp.Tuple(*analysis.model.conditions).has(one))
        truth = {name: sp.Rational(f"{one.value:.4g}") for name, one in within("mle", self.numbers).items()}
        with suppress(TypeError, ValueError):
            if analysis.focus and analysis.focus.cuts and analysis.focus.quantity.is_Symbol:
                truth.setdefault(
                    str(analysis.focus.quantity), sp.Rational(str(float(precisely(analysis.focus.cuts[0], self.given))))
                )
        truth = {one.name: self.given.get(one.name, truth.get(one.name)) for one in analysis.true_values}
        return (tested[0], truth) if tested and None not in truth.values() else None

    def _power_curve(self, symbol: sp.Symbol, truth: dict[str, Any]) -> Figure:
        analysis, t = self.analysis, self.test.threshold

        def power(_: Any, value: float) -> Any:
            values = {**self.given, **truth, symbol.name: sp.Rational(value)}
            return ModuleAt(analysis.module, analysis.problem.parameters, values).call("pd", t)

        others = [
            (", ", sp.Symbol(name), Math("{} = {}"), sp.Float(float(value)))
            for name, value in truth.items()
            if name != symbol.name
        ]
        test = (
            "the test with ",
            Math("<pfa> = {}"),
            sp.Float(self.test.level),
            *(run for one in others for run in one),
        )
        sweep = Sweep(symbol, float(truth[symbol.name]), False, power, self.test.level, test=test)
        return power_figure(sweep, self._stretch(sweep), 81, None)

    def _stretch(self, sweep: Sweep) -> tuple[float, float]:
        """As far to each side as the power goes on changing."""
        unit = abs(sweep.value) or 1.0
        steps = unit * 2.0 ** np.arange(-10, 6, 0.5)
        grid = np.unique(np.r_[sweep.value - steps, sweep.value * 2.0 ** np.arange(-6, 0.1, 0.5), sweep.value + steps])
        powers = np.array([sweep.power_at(value) for value in grid])
        grid, powers = grid[~np.isnan(powers)], powers[~np.isnan(powers)]
        live = np.flatnonzero((powers > sweep.level / 20) & (powers < 0.99) | (grid == sweep.value))
        if len(grid) < 2 or not len(live):
            raise Unsupported(f"the power does not change with {sweep.symbol}")
        return float(grid[max(live[0] - 1, 0)]), float(grid[min(live[-1] + 1, len(grid) - 1)])

    def _null_law(self) -> Figure:
        reduction, scope = self.analysis.reduction, self.test.scope(None)
        assert reduction is not None
        pivot, tails = reduction.pivot, reduction.pivot.tails(reduction.edges[-1])

        def at(formula: sp.Expr, t: Any) -> Any:
            with np.errstate(all="ignore"):
                return evaluate(formula, scope | {T.name: t}) + 0 * t

        span = (float(evaluate(pivot.span.lo, scope)), float(evaluate(pivot.span.hi, scope)))
        level = min(0.002, self.test.level / 8)
        lo, hi = (
            point_with(lambda t, side: at(tails[side < 0], t), side, level, span, pivot.lattice) for side in (-1, 1)
        )
        lo, hi = max(float(lo), span[0]), min(float(hi), span[1])
        x = np.unique(np.rint(np.linspace(lo, hi, 400))) if pivot.lattice else np.linspace(lo, hi, 401)[1:-1]
        step = 1 if pivot.lattice else (hi - lo) * 1e-5
        heights = (at(tails[0], x) - at(tails[0], x + step)) / step

        def rejects(t: Any) -> Any:
            folded = np.abs(t) if reduction.folded else t
            if reduction.side:
                return reduction.side * (folded - self.test.threshold) >= 0
            return ~(at(reduction.llr, folded) < self.numbers["glrt.gamma"].value * (1 - 1e-10))

        seen = self.test.on_data(lambda data: {"": np.ravel(evaluate(pivot.statistic, self.test.scope(data)))[0]})
        statistic = Math("<statistic>")
        where = "on the boundary of " if self.analysis.model.conditions[0].has(sp.Le, sp.Lt, sp.Ge, sp.Gt) else "under "
        law = ("The distribution of ", statistic, f" {where}", Math("<H0>"))
        return _critical_region(statistic, x, heights, rejects, seen.get(""), law, pivot.lattice)

    def _chi_square(self, name: str) -> Figure:
        free, seen = self.numbers["wilks.df"].value, self.numbers[f"{name}.statistic"].value
        critical = special.chdtri(free, self.test.level)
        end = special.chdtri(free, self.test.level / 20)
        edges = np.linspace(0, max(end, 1.1 * seen * (seen < 2.5 * end)), 401)
        heights = np.diff(special.chdtr(free, edges)) / edges[1]
        law = ("The ", Math(rf"\chi^2_{{{free:.0f}}}"), " density")
        middles = edges[1:] - edges[1] / 2
        return _critical_region("statistic", middles, heights, lambda t: t >= critical, seen, law, False)

    def _counts(self) -> Figure:
        seen = self.test.data[0][0]
        cells, rows = np.arange(1, len(seen) + 1), {"observed": seen, "expected": self.test.call("expected", seen)}
        layers = tuple(Stems(cells, np.ravel(row), label, style) for style, (label, row) in enumerate(rows.items()))
        return Figure(Axis("cell", 0.5, len(seen) + 0.5, integer=True), Axis("count"), layers)


def _critical_region(
    variable: Label, x: Any, heights: Any, rejects: Any, seen: float | None, law: tuple[Any, ...], lattice: bool
) -> Figure:
    """A law under H0 with the values that reject it. The observed one is marked at the last stage."""
    intervals = intervals_of(x, lambda t: 1 * rejects(t), lattice)
    layers: list[Layer] = [Rule(start - 0.5 * lattice, ticked=not lattice) for start, _, _ in intervals[1:]]
    if lattice and len(x) <= _MOST_STEMS:
        parts: Any = ((~rejects(x), "", "main"), (rejects(x), "reject", 1))
        layers += [Stems(x[own], heights[own], label, style) for own, label, style in parts if own.any()]
    else:
        for across in (np.r_[lo, x[(x > lo) & (x < hi)], hi] for lo, hi, rejected in intervals if rejected):
            layers.append(
                Fill(np.r_[across[0], across, across[-1]], np.r_[0, np.interp(across, x, heights), 0], style=1)
            )
        layers.append(Curve(x, heights))
    top = None if lattice else 1.1 * min(heights.max(), 4 * np.quantile(heights, 0.9))
    axes = (
        Axis(variable, 0 if 0 < x[0] < x[-1] / 200 else None, integer=lattice),
        Axis("probability" if lattice else "density", 0, top),
    )
    rule = Figure(*axes, tuple(layers), (*law, ", and the rejection region."))
    if seen is None:
        return rule
    if not x[0] <= seen <= x[-1]:
        return Figure(*axes, rule.layers, (*law, ", and the rejection region. The observed value is off the axis."))
    return Figure(*axes, (*layers, Mark(seen, 0, "observed")), rule.caption, stages={"rule": rule})
