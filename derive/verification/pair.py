"""The check of a pair's module against the raw laws, at one setting of the parameters."""

from functools import cached_property
from types import ModuleType
from typing import Any

import numpy as np

from derive.evaluation.floats import Unresolved
from derive.model.derivation import RatioTest
from derive.model.results import Formulas
from derive.verification.curve import UNDERFLOW, Curve, rates_at, slack_of
from derive.verification.formulas import FormulaCheck
from derive.verification.references import Points, Simulation
from derive.verification.trial import Trial

RATES = ("pfa", "pd", "pmiss")


class PairCheck:
    """Without `everything`, results that have no formula are left out, since they cost a numeric solution."""

    def __init__(self, trial: Trial, case: RatioTest, formulas: Formulas, module: ModuleType, everything: bool) -> None:
        self.trial, self.case, self.everything, trial.module = trial, case, everything, module
        self.reference, self.points = trial.reference, trial.reference.typical
        self.call = trial.caller(module, trial.problem.parameters)
        self.formulas = FormulaCheck(trial, case, formulas, self.call)
        if not len(self.points.x):
            raise Unresolved("rounding hides the densities")
        self.reach = UNDERFLOW if np.isinf(self.reference.points.ratio).any() else np.inf
        self.closed = case.pfa is not None
        self.error = 0.0

    def run(self) -> None:
        trial, case = self.trial, self.case
        trial.coverage.methods[self.reference.method] = None
        with trial.checking("llr"):
            self._ratio()
        self._choose_gammas()
        with trial.checking("statistic", "direction", "threshold"):
            self._decisions()
        if not (self.closed or self.everything):
            return
        with trial.checking(*RATES):
            self._rates()
            self._slopes()
            self._ties()
            self._statistic_tails()
            for name, check in (("threshold_for", self._levels), ("roc", self._roc), ("auc", self._area)):
                if self.everything or getattr(case, name) is not None:
                    with trial.checking(name):
                        check()

    def _ratio(self) -> None:
        x, want = self.points.x, self.points.ratio
        got = self.call("llr", x)
        # A density near the end of the floats' range has lost its digits.
        faint = np.abs(want) > UNDERFLOW
        error = 100 * self.points.noise + 1e-7 * (1 + np.abs(want)) + 1e-2 * np.abs(want) * faint
        low = np.where(want == np.inf, UNDERFLOW, np.where(want == -np.inf, want, want - error))
        high = np.where(want == -np.inf, -UNDERFLOW, want + error)
        self.trial.expect("llr", got, low, high, x=x)
        self.formulas.of_data("llr", x, got, np.where(np.isfinite(got), error, 0))

    def _choose_gammas(self) -> None:
        """Pairs of thresholds close around values that L takes, and then some beyond its range."""
        ratios = np.unique(self.points.ratio[np.abs(self.points.ratio) < self.reach])
        picked = ratios[np.unique(np.linspace(0, len(ratios) - 1, 9 if self.closed else 5).astype(int))[: len(ratios)]]
        centres = np.union1d(picked if self.closed or len(picked) < 5 else picked[1:-1], [0.0])
        step = np.clip(1e-3 * np.ptp(centres), 1e-7, 5e-3) + 10 * slack_of(self.reference, centres)
        seen = self.reference.points.ratio
        seen = np.append(seen[np.abs(seen) < min(self.reach, 100) - 2], 0)
        beyond = [seen.min() - 0.7, seen.max() + 0.7, -37.0, 37.0] if self.closed else []
        self.pairs = len(centres)
        self.gammas = np.concatenate([centres - step, centres + step, beyond])

    def _decisions(self) -> None:
        x, gammas, call = self.points.x, self.gammas, self.call
        self.direction, self.thresholds = int(call("direction")), call("threshold", gammas)
        self.trial.expect("direction", self.direction, self.case.direction, self.case.direction)
        self.formulas.of_number("direction", np.zeros(1), np.full(1, self.direction))
        statistic = self.statistics = call("statistic", x)
        if self.formulas.shown("statistic") != self.formulas.shown("llr") or not self.case.statistic_is_llr:
            typical = np.abs(statistic[np.isfinite(statistic)]).max(initial=0)
            self.formulas.of_data("statistic", x, statistic, 1e-7 * np.abs(statistic) + 1e-12 * typical)
        margins = self.points.ratio[:, None] - gammas
        wanted = np.where(np.abs(margins) > 2 * slack_of(self.reference, gammas), margins > 0, np.nan)
        decides = len(self.trial.problem.costs) <= 2 and x.size < 100_000
        for place, (gamma, t, want) in enumerate(zip(gammas, self.thresholds, wanted.T, strict=True)):
            passes = self.direction * statistic >= self.direction * t
            self.trial.expect(f"the decision by the threshold {t:.9g} for gamma = {gamma:.9g}", passes, want, want, x=x)
            if decides and place % 4 == 0:
                self.trial.expect(f"decide for gamma = {gamma:.9g}", call("decide", x, gamma), want, want, x=x)
        self.formulas.of_number("threshold", gammas, self.thresholds, equivalent=self.closed)

    def _expect_rates(self, thresholds: Any, low: Any, high: Any, **at: Any) -> list[Any]:
        got = [self.call(name, thresholds) for name in RATES]
        self.error = 5 * float(self.call("error_bound"))
        bounds = [(low[0], high[0]), (low[1], high[1]), (1 - high[1], 1 - low[1])]
        for name, found, (least, greatest) in zip(RATES, got, bounds, strict=True):
            error = self.error + 1e-6 * found + 1e-15
            self.trial.expect(name, found, np.nan_to_num(least - error), np.nan_to_num(greatest + error), **at)
            self.formulas.of_number(name, thresholds, found)
        return got

    def _rates(self) -> None:
        if not hasattr(self, "thresholds"):
            raise Unresolved("there is no threshold")
        if self.reference.missing.max() > 0.05:
            raise Unresolved("much of the probability is too close to a point for floating point")
        low, high = rates_at(self.reference, self.gammas)
        rates = np.array(self._expect_rates(self.thresholds, low, high, gamma=self.gammas))
        self.trial.expect("pd + pmiss", rates[1] + rates[2], 1 - 1e-8 - self.error, 1 + 1e-8 + self.error)
        self.wide, self.narrow = rates[:, : self.pairs], rates[:, self.pairs : 2 * self.pairs]
        self.rounding = 1e-13 + 2 * self.error + 4 * self.reference.missing.max()
        if isinstance(self.reference, Simulation) and self.reference.draws < 100:
            self.trial.coverage.gaps["the size of the rates with this many samples (only their ratio was)"] = None

    def _slope_bounds(self) -> tuple[Any, Any]:
        slack = slack_of(self.reference, self.gammas[: self.pairs])
        return np.exp(self.gammas[: self.pairs] - slack), np.exp(self.gammas[self.pairs : 2 * self.pairs] + slack)

    def _slopes(self) -> None:
        """Between two thresholds, P_D changes by exp(gamma) times P_FA's change. This is sharp for any n."""
        (alarms, gain, _), (least, greatest) = self.wide - self.narrow, self._slope_bounds()
        alarm_error, gain_error, _ = 1e-8 * self.wide + self.rounding
        low, high = least * (alarms - alarm_error) - gain_error, greatest * (alarms + alarm_error) + gain_error
        self.trial.expect("the change in pd against that in pfa", gain, low, high, gamma=self.gammas)

    def _ties(self) -> None:
        """An observation whose ratio equals gamma decides H1."""
        if not self.closed or isinstance(self.reference, Simulation):
            return
        points = self.points
        small = np.abs(points.x).reshape(len(points.x), -1).sum(axis=1) < 200
        usable = small & (points.noise < 1e-12) & (np.abs(points.ratio) < 30)
        levels, first = np.unique(points.ratio[usable].round(9), return_index=True)
        if not self.trial.problem.hypotheses[0].discrete:
            # Only a level that several points share can be a flat stretch.
            first = first[[np.sum(points.ratio[usable].round(9) == level) > 2 for level in levels]]
        x = points.x[usable][first[:: 1 + len(first) // 4]]
        if len(x):
            gammas = self.call("llr", x)
            low, high = self.reference.above(lambda points: points.ratio, gammas - 1e-9, gammas - 1e-11)
            thresholds = self.call("threshold", gammas)
            for row, name in enumerate(RATES[:2]):
                got = self.call(name, thresholds)
                self.trial.expect(f"{name} at a tie", got, low[row] - 1e-4, high[row] + 1e-4, gamma=gammas)
            self.formulas.at_ties(x, low[0] - 1e-4, high[0] + 1e-4)

    def _statistic_tails(self) -> None:
        """The rates at thresholds that no gamma gives: within a flat stretch, between counts, out of range."""
        if self.case.statistic_is_llr or not self.closed or not self.reference.faithful:
            return
        seen = np.unique(self.statistics[np.isfinite(self.statistics)])
        if len(seen) < 2 or self.reference.points.x.size > 500_000:
            return
        between = (0.6 * seen[1:] + 0.4 * seen[:-1])[:: 1 + len(seen) // 6]
        t = np.concatenate([between, [seen[0] - 0.9 * np.ptp(seen), seen[-1] + 0.9 * np.ptp(seen)]])
        slack = 1e-11 * (np.abs(t) + np.ptp(seen) * self.case.lattice)

        def score(points: Points) -> Any:
            return self.direction * self.call("statistic", points.x)

        low, high = self.reference.above(score, self.direction * t - slack, self.direction * t + slack)
        self._expect_rates(t, low, high, t=t)

    def _halfway(self) -> tuple[Any, Any]:
        """False-alarm rates halfway between those of each pair of thresholds, and which of them are usable."""
        levels = (self.wide[0] + self.narrow[0]) / 2
        usable = np.flatnonzero((levels > 1e-9) & (levels < 1 - 1e-6))
        return levels[usable], usable

    def _levels(self) -> None:
        levels, usable = self._halfway()
        if not len(levels):
            return
        # A level may be the very size of a test, which a numeric law knows only to within its error.
        thresholds = self.call("threshold_for", levels * (1 + min(self.error, 1e-8)))
        sizes, powers = self.call("pfa", thresholds), self.call("pd", thresholds)
        error = self.rounding + 1e-6 * levels + self.reference.typical.noise.max()
        self.trial.expect("pfa at threshold_for", sizes, 0, levels + error, level=levels)
        least = self.narrow[1, usable] * (1 - 1e-6) - error
        self.trial.expect("pd at threshold_for", powers, least, 1, level=levels)
        self.formulas.of_number("threshold_for", levels, thresholds, equivalent=True)

    def _roc(self) -> None:
        """The curve lies between the chord of each pair of tests and their tangents."""
        levels, usable = self._halfway()
        slope = self._slope_bounds()[1][usable]
        wide, narrow = self.wide[:, usable], self.narrow[:, usable]
        chord = (wide[1] + narrow[1]) / 2
        error = 1e-6 * chord + self.rounding * (1 + slope)
        tangent = narrow[1] + slope * (levels - narrow[0])
        # The levels of the tests may all be 0 or 1, so the reference's own curve adds some.
        more = np.array([0.0, 0.01, 0.3, 1.0])
        least, greatest = self._curve.power(more)
        levels, margin = np.append(levels, more), 1e-6 + 2 * self.error
        got = self.call("roc", levels)
        low, high = np.append(chord - error, least - margin), np.append(tangent + error, greatest + margin)
        self.trial.expect("roc", got, low, high, pfa=levels)
        inner = (levels > 0) & (levels < 1)
        self.formulas.of_number("roc", levels[inner], got[inner])

    @cached_property
    def _curve(self) -> Curve:
        return Curve(self.reference)

    def _area(self) -> None:
        got, (least, greatest) = self.call("auc"), self._curve.area()
        margin = 1e-6 + 2 * self.error
        self.trial.expect("auc", got, least - margin, greatest + margin)
        if self.closed and self.case.auc is not None and isinstance(self.reference, Simulation):
            # Simulation is rough, but the curve that has just been checked brackets its own area.
            levels = np.linspace(0, 1, 257) ** 3
            powers = self.call("roc", levels)
            widths = np.diff(levels)
            under, over = widths @ (powers[1:] + powers[:-1]) / 2, widths @ powers[1:]
            self.trial.expect("auc", got, under - margin, over + margin)
        self.formulas.of_number("auc", np.zeros(1), got.reshape(1))
