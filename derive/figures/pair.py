"""The figures of a test between two hypotheses, computed by its generated module."""

from collections.abc import Mapping, Sequence
from functools import partial
from types import ModuleType

import numpy as np
import sympy as sp
from scipy.special import expit

from derive.codegen.laws import numeric_laws
from derive.errors import InputError
from derive.evaluation.calling import ModuleAt, python_name
from derive.figures.catalogue import Catalogue
from derive.figures.classes import line_figure
from derive.figures.densities import density_figure, intervals_of
from derive.figures.naming import CRITERIA
from derive.figures.plane import is_planar, plane_figure
from derive.figures.profiles import of_laws, of_tails
from derive.figures.record import Array, Axis, Curve, Figure, Label, Layer, Mark, Math, Note
from derive.figures.sweeps import Sweep, family_curves, power_figure
from derive.model.costs import as_numbers, weights_of
from derive.model.derivation import Derivation
from derive.model.problem import Values, put_values
from derive.model.results import Estimate
from derive.model.symbols import X

USUAL_LEVEL = 0.05
"""The false-alarm rate of a power curve, where the problem sets none."""
_VISIBLE = 0.015
_LOG_BELOW = 2e-3
"""An operating point at a false-alarm rate below this would be lost on a linear axis."""


class PairFigures(Catalogue):
    """It is empty if the values leave a parameter open."""

    def __init__(self, derivation: Derivation, module: ModuleType, values: Values, numbers: Mapping[str, Estimate]):
        super().__init__()
        self.problem = problem = derivation.problem
        self.given = values
        self.numbers = {name: estimate.value for name, estimate in numbers.items()}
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
        self._list_curves()

    def _list_regions(self, solved: Sequence[str]) -> None:
        # The last criterion asked for, unless its false alarms are too few to see.
        main = max(reversed(self.asked), key=lambda name: self.numbers.get(f"{name}.pfa", 1) > _VISIBLE)
        # The plane is drawn from L, which cannot show a tie that the statistic breaks.
        if is_planar(self.problem) and not (self.case.breaks_ties and main in ("minimax", "neyman_pearson")):
            self.makers["regions"] = partial(self.regions, main)
        lined = [name for name in solved if self.scalar or f"{name}.threshold" in self.numbers]
        self.makers |= {"densities": partial(self.densities, main)} if main in lined else {}
        self.makers |= {f"densities.{name}": partial(self.densities, name) for name in lined}

    def _list_curves(self) -> None:
        self.makers |= {"roc": self.roc, "roc_log": partial(self.roc, log=True)}
        if self._variables():
            self.makers |= {"roc_family": self.roc_family, "power": self.power}
        costs = as_numbers(self.problem.costs, self.given)
        if costs is not None and len(costs) == 2 and costs[1, 0] > costs[0, 0] and costs[0, 1] > costs[1, 1]:
            self.makers["risk"] = self.risk
        faint = any(0 < mark.x < _LOG_BELOW and mark.x > 1e-12 and mark.y < 0.999 for mark in self._marks())
        usual = ("regions" if "regions" in self else "densities", "roc_log" if faint else "roc")
        self.usual = tuple(name for name in usual if name in self)

    def _number(self, formula: sp.Expr | None) -> float | None:
        value = None if formula is None else put_values(formula, self.given)
        return float(value) if value is not None and value.is_number else None

    def densities(self, criterion: str) -> Figure:
        """Those of the observation if it is a real scalar, and otherwise those of the statistic."""
        problem, case = self.problem, self.case
        if criterion == "bayes" and len(problem.costs) > 2 and self.scalar:
            weights = as_numbers(weights_of(problem, criterion), self.given)
            return line_figure(problem, self.given, case.hypotheses, X, weights, criterion)
        t, side = self.numbers[f"{criterion}.threshold"], case.direction
        caption: Label = f"The regions of the {CRITERIA[criterion]} test, with its errors shaded."
        if criterion == "neyman_pearson" and 0 < self.numbers.get("neyman_pearson.randomisation", 0) < 1:
            caption = f"{caption} On a tie, the test randomises."
        if self.scalar:
            profile = of_laws(numeric_laws(problem, self.given, case.hypotheses), [t] if case.statistic == X else [])
            x = profile.x
            if profile.kind != "mass":
                x = np.union1d(np.linspace(x[0], x[-1], 4000), x)
            statistic = np.asarray(self._call("statistic", x), dtype=float)
            x, statistic = x[~np.isnan(statistic)], statistic[~np.isnan(statistic)]
            intervals = intervals_of(x, (side * statistic >= side * t) | np.isclose(statistic, t, 1e-11, 0))
            return density_figure(problem, profile, intervals, X, caption, problem.own.t if case.statistic == X else "")
        lo, hi = (float(put_values(end, self.given)) for end in case.span)
        atoms = problem.hypotheses[0].discrete and not case.lattice
        tails = [partial(self._upper, name) for name in ("pfa", "pd")]
        profile = of_tails(tails, (lo, hi), case.lattice, atoms, t)
        cut = side * (np.ceil(side * t - 1e-9) - 0.5) if case.lattice else t
        intervals = [(-np.inf, cut, int(side < 0)), (cut, np.inf, int(side > 0))]
        own = problem.own
        variable, mark = (Math("L"), own.gamma) if case.statistic_is_llr else (own.statistic, own.t)
        if profile.kind == "tail":
            caption = f"The statistic's law under each hypothesis, and the regions of the {CRITERIA[criterion]} test."
        return density_figure(problem, profile, intervals, variable, caption, "" if case.lattice else mark)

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
        names = {name: CRITERIA[name] for name in self.asked} | {"rule": "given rule"}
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
        rates = self._rates(log)
        powers = np.asarray(self._call("roc", rates))
        curve = Curve(rates, powers) if log else Curve(np.r_[0, rates], np.r_[0, powers])
        area = self.numbers["auc"] if "auc" in self.numbers else float(self._call("auc"))
        digits = rf" \approx {area:.3f}" if round(area, 3) != area else f" = {area:g}"
        if area > 0.999:
            digits = " > 0.999" if area < 1 else r" \approx 1"  # A float of 1 may have been rounded up.
        return self._roc_frame([curve, *self._marks(), Note(Math("<auc>" + digits))], log, "The ROC.")

    def _variables(self) -> list[sp.Symbol]:
        """The parameters that can vary, the most telling first: the sample size if it is asked for, then H1's own."""
        problem = self.problem
        scalars = [symbol for symbol in problem.parameters if isinstance(symbol, sp.Symbol)]
        if len(scalars) < len(problem.parameters):  # A known sequence fixes the number of samples.
            scalars = [symbol for symbol in scalars if symbol != problem.samples]
        held = [{symbol for expr in law.expressions() for symbol in expr.free_symbols} for law in problem.hypotheses]
        wanted = problem.samples if problem.power is not None else None
        return sorted(scalars, key=lambda symbol: (symbol != wanted, symbol not in held[1], symbol in held[0]))

    def _sweep(self, parameter: str | None) -> Sweep:
        symbols = {symbol.name: symbol for symbol in self._variables()}
        if not symbols or (parameter is not None and parameter not in symbols):
            choices = ", ".join(symbols) or "none"
            raise InputError(f"there is no parameter {parameter or ''} to vary. The choices: {choices}")
        symbol = symbols[parameter or next(iter(symbols))]
        name, level = python_name(symbol.name), self._number(self.problem.false_alarm)

        def roc(rates: Array | float, value: float) -> Array:
            return np.asarray(self._call("roc", rates, **{name: value}))

        sweep = Sweep(
            symbol, float(self.given[symbol.name]), symbol in self.problem.integers, roc, level or USUAL_LEVEL
        )
        return sweep if self.problem.in_decibels(symbol, sweep.value) is None else sweep.in_decibels()

    def roc_family(self, parameter: str | None = None, at: Sequence[float] = (), log: bool = False) -> Figure:
        sweep = self._sweep(parameter)
        caption = ("The ROC for several values of ", sweep.symbol, ".")
        return self._roc_frame(family_curves(sweep, at, self._rates(log)), log, caption)

    def power(self, parameter: str | None = None, stretch: tuple[float, float] | None = None) -> Figure:
        points = 25 if self.case.pfa is None else 121
        return power_figure(self._sweep(parameter), stretch, points, self._number(self.problem.power))

    def risk(self) -> Figure:
        """The least risk at each prior. A fixed test's risk is a tangent to it."""
        (right0, miss), (alarm, right1) = as_numbers(self.problem.costs, self.given)

        def ends(prior: Array) -> tuple[Array, Array]:
            """The risk under each hypothesis of the test that is best for this prior."""
            t = self._call("threshold", np.log((alarm - right0) * (1 - prior) / ((miss - right1) * prior)))
            return right0 + (alarm - right0) * self._call("pfa", t), right1 + (miss - right1) * self._call("pmiss", t)

        def least(prior: Array) -> Array:
            under0, under1 = ends(prior)
            return (1 - prior) * under0 + prior * under1

        priors = np.union1d(np.linspace(0, 1, 401)[1:-1], [1e-4, 1e-3, 1 - 1e-3, 1 - 1e-4])
        risks = least(priors)
        worst = self.numbers.get("minimax.prior", priors[risks.argmax()])
        top = self.numbers.get("minimax.risk", risks.max())
        layers: list[Layer] = [
            Curve([0, 1], [top, top], style="guide"),
            Curve(np.r_[0, priors, 1], np.r_[right0, risks, right1]),
            Mark(worst, top, "minimax"),
        ]
        own = self._number(self.problem.priors[1])
        if "priors" in self.problem.given and own is not None and 0 < own < 1:
            label = ("Bayes test for ", Math("p_1 = {}"), sp.Float(own))
            layers += [Curve([0, 1], np.array(ends(np.array(own))), label, 1), Mark(own, float(least(np.array(own))))]
        floor = min(right0, right1)
        up = Axis("risk", floor, floor + 1.4 * (top - floor) if top > floor else None)
        return Figure(Axis(Math("p_1"), 0, 1), up, tuple(layers), "The least risk against the prior.")
