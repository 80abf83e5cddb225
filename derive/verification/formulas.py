"""The formulas that users see, put beside the module's values, which have been checked against the raw laws."""

from collections.abc import Callable
from typing import Any

import numpy as np

from derive.algebra import NoClosedForm, timed
from derive.errors import VerificationError
from derive.evaluation.digits import DIGITS, precisely
from derive.evaluation.floats import Unresolved, evaluate
from derive.evaluation.substitution import is_left_out
from derive.model.derivation import RatioTest
from derive.model.results import Formulas
from derive.verification.trial import Trial

_MOST_NUMBERS = 200_000
_MOST_DIGITS = 700
"""Enough for a difference of two numbers as large as floats can be, under a root."""
_SECONDS = 3.0
"""Of processor time, for one formula in many digits."""


def _settle_each(name: str, settle: Callable[[int], None], got: Any, doubtful: Any) -> None:
    """Settle the doubtful places. If time runs out, a formula fails where floats gave a value that disagrees."""
    if not doubtful.any():
        return
    try:
        with timed(_SECONDS):
            for place in np.flatnonzero(doubtful):
                settle(int(place))
                doubtful[place] = False
    except NoClosedForm:
        if np.isfinite(got[doubtful]).any():
            raise VerificationError(f"the formula for {name} disagrees with the module in floating point") from None
        raise Unresolved(f"the formula for {name} takes too long in many digits") from None


class FormulaCheck:
    """A formula is first evaluated in floats. Only where it then disagrees is it evaluated in many digits."""

    def __init__(self, trial: Trial, case: RatioTest, formulas: Formulas, call: Callable[..., Any]) -> None:
        self.trial, self.case, self.formulas, self.call = trial, case, formulas, call
        own = trial.problem.own
        self.arguments = {"threshold": own.gamma.name, "roc": own.pfa.name, "threshold_for": own.pfa.name}
        self.t = own.t.name

    def shown(self, name: str) -> Any:
        """The joined formula, which is what users get. Where there is none, the documents show the case's own."""
        joined = self.formulas.get(name)
        return getattr(self.case, name) if joined is None or is_left_out(joined, self.trial.values) else joined

    def _floats(self, formula: Any, argument: str, points: Any) -> Any:
        try:
            values = evaluate(formula, {**self.trial.scope, argument: points})
        except ArithmeticError:
            values = np.nan
        return np.array(np.broadcast_to(np.real(values), len(points)), dtype=float)

    def _digits(self, formula: Any, argument: str, point: Any, digits: int = DIGITS) -> float:
        return float(precisely(formula, {**self.trial.values, argument: point}, digits))

    def of_data(self, name: str, x: Any, want: Any, error: Any) -> None:
        formula = self.shown(name)
        if formula is None:
            return
        count = max(1, _MOST_NUMBERS // x[0].size)
        x, want, error = x[:count], want[:count], np.nan_to_num(error[:count], posinf=0)
        error = error + 1e-9 * np.nan_to_num(np.abs(want), posinf=0)
        got = self._floats(formula, "x", x)

        def settle(place: int) -> None:
            found = self._digits(formula, "x", x[place])
            low, high = want[place] - error[place], want[place] + error[place]
            self.trial.expect(f"the formula for {name}", found, low, high, x=x[place : place + 1])

        _settle_each(name, settle, got, ~((got == want) | (np.abs(got - want) <= error)))

    def of_number(self, name: str, points: Any, want: Any, equivalent: bool = False) -> None:
        """With `equivalent` the formula is a threshold, and any that gives the same rates will do."""
        formula, argument = self.shown(name), self.arguments.get(name, self.t)
        if formula is None:
            return
        error = np.nan_to_num(1e-6 * np.abs(want), posinf=0) + (0 if equivalent else 1e-12)
        got = self._floats(formula, argument, points)

        def settle(place: int) -> None:
            point = points[place]
            # The argument was rounded, and the module reads one that is within rounding of a break as the break.
            rounding = 4e-12 * (
                abs(point) + (name == "threshold" or (argument == self.t and self.case.statistic_is_llr))
            )
            found = [self._digits(formula, argument, point + step) for step in (0, -rounding, rounding)]
            if min(found) - error[place] <= want[place] <= max(found) + error[place]:
                return
            if equivalent and self._same_rates(found[0], want[place]):
                return
            if abs(self._digits(formula, argument, point, _MOST_DIGITS) - want[place]) <= error[place]:
                return
            at = {argument: [point]} if name not in ("auc", "direction") else {}
            self.trial.expect(f"the formula for {name}", found[0], want[place], want[place], **at)

        _settle_each(name, settle, got, np.isfinite(points) & ~((got == want) | (np.abs(got - want) <= error)))

    def _same_rates(self, first: float, second: float) -> bool:
        rates = (self.call(name, np.array([first, second])) for name in ("pfa", "pd"))
        return all(np.isclose(pair[0], pair[1], rtol=1e-6, atol=1e-12) for pair in rates)

    def at_ties(self, x: Any, low: Any, high: Any) -> None:
        """P_FA at a gamma that is exactly the ratio of an observation, with no rounding between the formulas."""
        case, values = self.case, self.trial.values
        if case.llr is None or case.threshold is None or np.any(x != np.rint(x)) and case.hypotheses[0].discrete:
            return
        gammas = [precisely(case.llr, {**values, "x": point}) for point in x]
        thresholds = [precisely(case.threshold, {**values, self.arguments["threshold"]: gamma}) for gamma in gammas]
        got = [self._digits(case.pfa, self.t, t) for t in thresholds]
        self.trial.expect("the formula for pfa at a tie", got, low, high, x=x)
