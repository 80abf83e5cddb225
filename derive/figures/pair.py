"""The figures of a test between two hypotheses, computed by its generated module."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from types import ModuleType
from typing import Any

import numpy as np
import sympy as sp
from scipy.special import expit

from derive.codegen.laws import numeric_laws
from derive.codegen.rules import numeric_rule
from derive.errors import InputError, Unsupported
from derive.evaluation.calling import ModuleAt, python_name
from derive.evaluation.settings import meets
from derive.figures.catalogue import Catalogue
from derive.figures.classes import line_figure
from derive.figures.corners import corner_layers
from derive.figures.densities import RANDOMISE, Interval, density_figure, intervals_of, tail_figure
from derive.figures.naming import CRITERIA, drawn_for
from derive.figures.plane import is_planar, plane_figure
from derive.figures.profiles import MOST_STEMS, POINTS, REACH, Profile, of_laws, of_tails
from derive.figures.record import Array, Axis, Curve, Figure, Label, Layer, Mark, Math, Note, Stems, runs
from derive.figures.risk import risk_figure
from derive.figures.sweeps import Sweep, family_curves, power_figure
from derive.model.costs import as_numbers, weights_of
from derive.model.derivation import Derivation
from derive.model.distributions import Named
from derive.model.families import NORMAL
from derive.model.problem import Values, names_in, put_values
from derive.model.results import Estimate
from derive.model.symbols import X

USUAL_LEVEL = 0.05
"""The false-alarm rate of a power curve, where the problem sets none."""
_VISIBLE = 0.015
_FEWEST_DRAWN = 5
"""Fewer outcomes than this are plain enough from their table."""
_LOG_BELOW = 2e-3
"""An operating point at a false-alarm rate below this would be lost on a linear axis."""


class PairFigures(Catalogue):
    """It is empty if the values leave a parameter open."""

    def __init__(self, derivation: Derivation, module: ModuleType, values: Values, numbers: Mapping[str, Estimate]):
        super().__init__()
        self.problem = problem = derivation.problem
        self.given = values
        self.numbers = {name: estimate.value for name, estimate in numbers.items()}
        if "rule.constant" in self.numbers and (constant := problem.free_constant(values)) is not None:
            self.given = {**values, constant.name: sp.Rational(self.numbers["rule.constant"])}
        case = derivation.case_at(values)
        if case is None or any(symbol.name not in values for symbol in problem.parameters):
            return
        self.case, self._call = case, ModuleAt(module, problem.parameters, values).call
        self.scalar = problem.samples is None and not (problem.hypotheses[0].dimension or problem.hypotheses[0].complex)
        solved = [name for name in CRITERIA if f"{name}.threshold" in self.numbers]
        if (self.scalar or is_planar(problem)) and len(problem.costs) > 2 and "bayes.risk" in self.numbers:
            solved = [*dict.fromkeys([*solved, "bayes"])]
        self.asked = [name for name in solved if name in problem.ask] or solved[:1]
        if self.asked:
            self._list_regions(solved)
        one_sided = len(derivation.cases) == 1 and problem.rule is None and not case.breaks_ties
        if one_sided and {"observed.p_value", "observed.statistic"} <= self.numbers.keys():
            self.makers["p_value"] = self.p_value
        self._list_laws()
        self._list_curves()
        self._place()

    def _list_laws(self) -> None:
        problem, first = self.problem, self.problem.hypotheses[0]
        if first.dimension or first.complex or problem.draws and not self.scalar:
            return
        varying = [
            law for law in problem.hypotheses if problem.index and sp.Tuple(*law.expressions()).has(problem.index)
        ]
        if not varying:
            self.makers["laws"] = self.laws
        elif all(isinstance(law, Named) and law.family is NORMAL for law in problem.hypotheses):
            self.makers |= {"signals": self.signals} if (self._number(problem.samples) or 0) <= POINTS else {}
        if self.scalar and "rule.pd" in self.numbers and not problem.draws and _is_plain(problem.rule):
            self.makers["densities.rule"] = self.given_rule

    def _list_regions(self, solved: Sequence[str]) -> None:
        # The last criterion asked for, unless its false alarms are too few to see.
        self.main = max(reversed(self.asked), key=lambda name: self.numbers.get(f"{name}.pfa", 1) > _VISIBLE)
        # The plane is drawn from L, which cannot show a tie that the statistic breaks.
        flat = [name for name in solved if not (self.case.breaks_ties and name in ("minimax", "neyman_pearson"))]
        lined = [name for name in solved if self.scalar or f"{name}.threshold" in self.numbers]
        for kind, draw, names in (
            ("regions", self.regions, flat * is_planar(self.problem)),
            ("densities", self.densities, lined),
        ):
            self.makers |= {kind: partial(draw, self.main)} if self.main in names else {}
            self.makers |= {f"{kind}.{name}": partial(draw, name) for name in names}
        if "map" in lined:
            self.makers["posteriors"] = partial(self.densities, "map", posteriors=True)

    def _place(self) -> None:
        """Each figure with the section that it answers. Where the ROC is asked for, it closes the solution."""
        ask, few = self.problem.ask, 0 < len(self.case.outcomes) < _FEWEST_DRAWN

        def drawn(*names: str) -> tuple[str, ...]:
            return tuple(name for name in names if name in self)[:1]

        for name in self.asked * (not few):
            self.places[name] = self.places[f"{name}_errors"] = drawn(f"regions.{name}", f"densities.{name}")
        self.places["minimax"] = drawn("risk") or self.places.get("minimax", ())
        self.places |= {"rule": drawn("power.rule"), "ump": drawn("power_curve") * ("ump" in ask and "rule" not in ask)}
        self.places["observation"] = drawn("posteriors") * ("map" in ask and self.scalar and not few)
        if "roc" in ask:
            faint = any(0 < mark.x < _LOG_BELOW and mark.x > 1e-12 and mark.y < 0.999 for mark in self._marks())
            regions = drawn(f"regions.{self.main}", f"densities.{self.main}") if self.asked else ()
            self.usual = (*regions, "roc_log" if faint else "roc")

    def _list_curves(self) -> None:
        self.makers |= {"roc": self.roc, "roc_log": partial(self.roc, log=True)}
        if self._variables():
            self.makers |= {"roc_family": self.roc_family, "power": self.power}
        if tested := next((symbol.name for symbol in self._variables() if self._is_tested(symbol)), None):
            self.makers["power_curve"] = partial(self.power, tested, rule=False)
            if (
                "rule.pd" in self.numbers
                and not self.problem.draws
                and names_in(self.problem.rule) <= {"x", *self.given}
            ):
                self.makers["power.rule"] = partial(self.power, tested, rule=True)
        costs = as_numbers(self.problem.costs, self.given)
        if costs is not None and len(costs) == 2 and costs[1, 0] > costs[0, 0] and costs[0, 1] > costs[1, 1]:
            self.makers["risk"] = partial(risk_figure, self.problem, self.given, self._call, self.numbers)

    def _number(self, formula: sp.Expr | None) -> float | None:
        value = None if formula is None else put_values(formula, self.given)
        return float(value) if value is not None and value.is_number else None

    def laws(self) -> Figure:
        """Those of one real observation or sample, with no test."""
        one = replace(self.problem, samples=None, index=None)
        profile = of_laws(numeric_laws(one, self.given, self.case.hypotheses))
        return density_figure(one, profile, (), X, "", self._at_values(self.problem.samples))

    def signals(self) -> Figure:
        """The mean of each sample."""
        problem: Any = self.problem
        places = range(int(put_values(problem.samples, self.given)))
        means = [[self._number(law.arguments[0].subs(problem.index, k)) for k in places] for law in problem.hypotheses]
        series = Stems if len(places) <= MOST_STEMS else Curve
        layers = [series(places, row, Math(f"<H{j}>"), j) for j, row in enumerate(np.array(means, float)) if row.any()]
        caption = ("The mean of each sample, under ", layers[0].label if len(layers) == 1 else "each hypothesis", ".")
        return Figure(Axis(problem.index, integer=True), Axis("mean"), tuple(layers), caption)

    def _at_values(self, *but: Any) -> Label:
        held = {symbol for law in self.problem.hypotheses for expr in law.expressions() for symbol in expr.free_symbols}
        shown = {*held, self.problem.samples} & {*self.problem.parameters} - {*but}
        return drawn_for(self.problem, self.given, sorted(shown, key=str) * (len(shown) < 5))

    def densities(self, criterion: str, posteriors: bool = False) -> Figure:
        """Those of the observation if it is a real scalar, and otherwise those of the statistic.

        A rule of least risk weights them, so that they cross at its boundaries.
        """
        problem, case = self.problem, self.case
        table: Any = as_numbers(weights_of(problem, criterion), self.given) if criterion in ("map", "bayes") else None
        if criterion == "bayes" and len(problem.costs) > 2 and self.scalar:
            return line_figure(problem, self.given, case.hypotheses, X, table, criterion)
        t, test = self.numbers[f"{criterion}.threshold"], f"the {CRITERIA[criterion]} test"
        coin = self.numbers.get(f"{criterion}.randomisation", 1.0) or 1.0
        profile, intervals, variable, mark = (self._of_observation if self.scalar else self._of_statistic)(t, coin < 1)
        weights = () if table is None or len(table) > 2 else (table[1, 0] - table[0, 0], table[0, 1] - table[1, 1])
        remark = ""
        if profile.kind == "tail":
            weights, posteriors = (), False
        elif weights and (posteriors or criterion == "map" and not _both_show(profile, weights)):
            posteriors = True
        elif weights and weights[0] != weights[1] and _both_show(profile, weights):
            remark = " Each weight is a prior times the cost of an error." * (criterion == "bayes")
        else:
            weights = ()
        return density_figure(problem, profile, intervals, variable, test, remark, mark, weights, posteriors, coin)

    def given_rule(self) -> Figure:
        """The laws of one real observation, with the errors of the problem's own rule."""
        laws, condition = numeric_laws(self.problem, self.given), put_values(self.problem.rule, self.given)
        holds = sp.lambdify(X, condition, ["scipy", "numpy"])
        profile = of_laws(laws)
        intervals = intervals_of(profile.x, lambda x: holds(x) + np.zeros(len(x), int), laws[0].discrete)
        return density_figure(self.problem, profile, intervals, X, "the given rule")

    def p_value(self) -> Figure:
        """The statistic's law under H0, with the tail beyond the observed value."""
        seen = self.numbers["observed.statistic"]
        profile, _, variable, _ = self._of_statistic(seen)
        if profile.kind == "tail":
            raise Unsupported("the statistic has no density")
        return tail_figure(profile, X if self.case.statistic == X else variable, seen, self.case.direction)

    def _of_observation(self, t: float, randomised: bool) -> tuple[Profile, list[Interval], Any, Label]:
        """Its laws, the regions, its name and that of the threshold."""
        side, laws = self.case.direction, numeric_laws(self.problem, self.given, self.case.hypotheses)

        def decide(x: Array) -> Array:
            statistic = np.asarray(self._call("statistic", x), dtype=float)
            on_a_tie = RANDOMISE if randomised else 1
            return np.where(np.isclose(statistic, t, 1e-11, 0), on_a_tie, side * statistic >= side * t)

        def regions(x: Array) -> list[Interval]:
            return intervals_of(x[~np.isnan(self._call("statistic", x))], decide, laws[0].discrete)

        def dense(profile: Profile, reach: float = 0.0) -> Array:
            x, margin = profile.x, reach * np.ptp(profile.x)
            wide = np.linspace(
                max(x[0] - margin, min(law.lo for law in laws)), min(x[-1] + margin, max(law.hi for law in laws)), 4000
            )
            return x if profile.kind == "mass" else np.union1d(wide[1:-1], x)

        if self.case.statistic == X:
            profile = of_laws(laws, [t])
            return profile, regions(dense(profile)), X, self.problem.own.t
        wide = regions(dense(of_laws(laws), REACH))
        profile = of_laws(laws, [start for start, _, _ in wide[1:]])
        return profile, regions(dense(profile)), X, ""

    def _of_statistic(self, t: float, randomised: bool = False) -> tuple[Profile, list[Interval], Any, Label]:
        case, side, own = self.case, self.case.direction, self.problem.own
        lo, hi = (float(put_values(end, self.given)) for end in case.span)
        atoms = self.problem.hypotheses[0].discrete and not case.lattice
        profile = of_tails([partial(self._upper, name) for name in ("pfa", "pd")], (lo, hi), case.lattice, atoms, t)
        cut = side * (np.ceil(side * t - 1e-9) - 0.5) if case.lattice else t
        variable, mark = (Math("L"), own.gamma) if case.statistic_is_llr else (own.statistic, own.t)
        intervals = [(-np.inf, cut, int(side < 0)), (cut, np.inf, int(side > 0))]
        if randomised and case.lattice:
            intervals = [(-np.inf, t - 1, int(side < 0)), (t, t, RANDOMISE), (t + 1, np.inf, int(side > 0))]
        return profile, intervals, variable, "" if case.lattice else mark

    def _upper(self, rate: str, t: Array) -> Array:
        """P(T >= t), from the error rates of the threshold test."""
        if self.case.direction > 0:
            return np.asarray(self._call(rate, t))
        return 1 - np.asarray(self._call(rate, np.ceil(t) - 1 if self.case.lattice else t))

    def regions(self, criterion: str) -> Figure:
        if criterion == "bayes" and len(self.problem.costs) > 2:
            weights = as_numbers(weights_of(self.problem, criterion), self.given)
        else:
            gamma = np.clip(self._call("llr_of_statistic", self.numbers[f"{criterion}.threshold"]), -600, 600)
            weights = np.array([[0, 1], [np.exp(gamma - 1e-8), 0]])
        return plane_figure(self.problem, self.given, weights, criterion)

    def _marks(self) -> list[Mark]:
        names = {name: CRITERIA[name] for name in self.asked if name in self.problem.ask} | {"rule": "given rule"}
        return [
            Mark(self.numbers[f"{name}.pfa"], self.numbers[f"{name}.pd"], label)
            for name, label in names.items()
            if f"{name}.pfa" in self.numbers
        ]

    def _rates(self, log: bool) -> Array:
        marked = [mark.x for mark in self._marks()]
        if log:
            decades = np.floor(np.log10(min([1e-3, *(rate for rate in marked if rate > 1e-30)]))) - 1
            return np.union1d(np.logspace(decades, 0, 300), [rate for rate in marked if rate > 1e-30])
        return np.union1d(np.r_[np.linspace(0, 1, 301), expit(np.linspace(-12, 7, 80))], marked)

    def _roc_frame(self, layers: Sequence[Layer], log: bool, caption: Label) -> Figure:
        rates = self._rates(log)
        guessing = Curve(rates, rates, "guessing", "guide", inline=True)
        return Figure(Axis(Math("<pfa>"), rates[0], 1, log), Axis(Math("<pd>"), 0, 1), (guessing, *layers), caption)

    def roc(self, log: bool = False) -> Figure:
        corners = self._corners()
        rates = self._rates(log)
        rates = np.union1d(rates, [corner.x for corner in corners if corner.x > rates[0]])
        powers = np.asarray(self._call("roc", rates))
        curve = Curve(rates, powers) if log else Curve(np.r_[0, rates], np.r_[0, powers])
        area = self.numbers["auc"] if "auc" in self.numbers else float(self._call("auc"))
        digits = rf" \approx {area:.3f}" if round(area, 3) != area else f" = {area:g}"
        if area > 0.999:
            digits = " > 0.999" if area < 1 else r" \approx 1"  # A float of 1 may have been rounded up.
        caption = ("The ROC", *runs(self._at_values()), " Each dot is a whole threshold." * bool(corners))
        dots = corner_layers(corners, self._marks(), log)
        return self._roc_frame([curve, *dots, *self._marks(), Note(Math("<auc>" + digits))], log, caption)

    def _corners(self) -> list[Mark]:
        """The points of the ROC that the whole thresholds on a count give."""
        if not self.case.lattice:
            return []
        counts = self._of_statistic(np.nan)[0].x
        if len(counts) > MOST_STEMS:
            return []
        points = zip(counts, self._call("pfa", counts), self._call("pd", counts), strict=True)
        return [Mark(pfa, pd, (self.problem.own.t, Math(f"{{}} = {t + 0:g}"))) for t, pfa, pd in points]

    def _variables(self) -> list[sp.Symbol]:
        """The parameters that can vary, the most telling first: the sample size if it is asked for, then H1's own."""
        problem = self.problem
        scalars = [symbol for symbol in problem.parameters if isinstance(symbol, sp.Symbol) and symbol.is_real]
        if not all(symbol.is_Symbol for symbol in problem.parameters):  # A known sequence fixes the number of samples.
            scalars = [symbol for symbol in scalars if symbol != problem.samples]
        held = [{symbol for expr in law.expressions() for symbol in expr.free_symbols} for law in problem.hypotheses]
        wanted = (problem.find or problem.samples) if problem.power is not None else None
        return sorted(scalars, key=lambda symbol: (symbol != wanted, symbol not in held[1], symbol in held[0]))

    def _is_tested(self, symbol: sp.Symbol) -> bool:
        """Whether the parameter is H1's alone."""
        held = [any(expr.has(symbol) for expr in law.expressions()) for law in self.problem.hypotheses]
        return held == [False, True]

    def _sweep(self, parameter: str | None, rule: bool = False) -> Sweep:
        symbols = {symbol.name: symbol for symbol in self._variables()}
        if not symbols or (parameter is not None and parameter not in symbols):
            choices = ", ".join(symbols) or "none"
            raise InputError(f"there is no parameter {parameter or ''} to vary. The choices: {choices}")
        symbol = symbols[parameter or next(iter(symbols))]
        name, level = python_name(symbol.name), self._number(self.problem.false_alarm)

        def roc(rates: Array | float, value: float) -> Array:
            return np.asarray(self._call("roc", rates, **{name: value}))

        def of_rule(_: Array | float, value: float) -> Any:
            values, problem = {**self.given, symbol.name: sp.Rational(value)}, self.problem
            # One point that is ruled out, such as a mean of 0, makes no gap in the curve.
            if not meets(problem, [fact for fact in problem.assumptions if not isinstance(fact, sp.Ne)], values):
                raise ValueError("outside the assumptions")
            return numeric_rule(problem, problem.hypotheses[1], values)[0]

        sweep = Sweep(
            symbol, float(self.given[symbol.name]), symbol in self.problem.integers, roc, level or USUAL_LEVEL
        )
        sweep = replace(sweep, roc=of_rule, test="the given rule") if rule else sweep
        return sweep if self.problem.in_decibels(symbol, sweep.value) is None else sweep.in_decibels()

    def roc_family(self, parameter: str | None = None, at: Sequence[float] = (), log: bool = False) -> Figure:
        sweep = self._sweep(parameter)
        caption = ("The ROC for several values of ", sweep.symbol, ".")
        return self._roc_frame(family_curves(sweep, at, self._rates(log)), log, caption)

    def power(
        self, parameter: str | None = None, stretch: tuple[float, float] | None = None, rule: bool | None = None
    ) -> Figure:
        """That of the most powerful test at the level, or of the given rule, which is the default with no level."""
        problem = self.problem
        if rule or rule is None and "power.rule" in self and problem.false_alarm is None:
            return power_figure(self._sweep(parameter, rule=True), stretch, 41, None)
        sweep = self._sweep(parameter)
        target = self._number(problem.power) if rule is None else None
        return power_figure(sweep, stretch, 25 if self.case.pfa is None else 121, target)


def _both_show(profile: Profile, weights: Sequence[float]) -> bool:
    """Whether neither of two weighted laws would be lost along the axis."""
    peaks = np.quantile(profile.heights, 0.98, axis=1) * weights
    return bool(peaks.min() > 0.06 * peaks.max())


def _is_plain(rule: Any) -> bool:
    """Whether it only compares algebraic functions of x."""
    return (
        rule.has(X) and not rule.has(sp.Sum, sp.Indexed) and all(isinstance(f, sp.Abs) for f in rule.atoms(sp.Function))
    )
