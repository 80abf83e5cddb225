"""The errors of a module's functions against its formulas in mpmath, for probabilities down to 1e-100."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import mpmath as mp
import numpy as np
import sympy as sp

from benchmarks.subjects import Subject, bundled_pairs
from benchmarks.tables import Table
from derive.model.special import FUNCTIONS
from derive.model.symbols import COMPLEX_DATA, COMPLEX_X, DATA, X
from derive.numerics.crossing import crossing

LEVELS = (0.9, 0.4, 1e-2, 1e-5, 1e-10, 1e-20, 1e-50, 1e-100)
MEASURED = ("llr", "threshold", "pfa", "pd", "pmiss", "threshold_for", "roc", "auc")
_DIGITS = 140


class Exact:
    """One of a test's formulas in mpmath, at the floats that the module is given."""

    def __init__(self, subject: Subject, formula: Any, symbol: Any) -> None:
        self.inputs = list(subject.parameters.values())
        names = {
            part: sp.IndexedBase(f"a{place}") if isinstance(part, sp.IndexedBase) else sp.Symbol(f"a{place}")
            for place, part in enumerate((symbol, *subject.problem.parameters))
        }
        precise = {name: function.precisely for name, function in FUNCTIONS.items()}
        precise |= {"ceil": lambda z: int(mp.ceil(z)), "floor": lambda z: int(mp.floor(z))}
        self.function = sp.lambdify(list(names.values()), formula.xreplace(names), [precise, "mpmath"], use_imps=False)
        self.whole = [False, *(part in subject.problem.integers for part in subject.problem.parameters)]

    def __call__(self, argument: Any, nudged: int | None = None, side: int = 1) -> Any:
        """The value, with the input of this place moved by a unit in its last digit."""
        inputs = []
        for place, value in enumerate((argument, *self.inputs)):
            scale = 1 + side * mp.mpf(2) ** -52 * (place == nudged)
            precise = np.frompyfunc(lambda entry, scale=scale: mp.mpmathify(entry) * scale, 1, 1)
            inputs.append(value if self.whole[place] else precise(value))
        return mp.re(self.function(*inputs))

    def error(self, argument: Any, found: Any, floor: float = 0.0) -> float:
        """The relative error, less what the rounding of the inputs explains. `floor` is the least scale."""
        wanted = self(argument)
        scale, gap = max(abs(wanted), floor, 1e-300), 0 if found == wanted else abs(found - wanted)
        if gap > 1e-13 * scale:
            gap -= sum(
                max(abs(self(argument, place, side) - wanted) for side in (-1, 1)) for place in range(len(self.whole))
            )
        return float(max(gap, 0) / scale) if gap == gap else np.inf


def _both_ways(subject: Subject, function: str, argument: Any) -> list[float]:
    """The value from the scalar path, and from the one for arrays."""
    return [subject.call(function, argument), subject.call(function, np.array([argument] * 300))[0]]


def _thresholds(subject: Subject, function: str) -> set[float]:
    """Where this error rate passes each level."""
    sign = subject.case.direction * (1 if function == "pmiss" else -1)
    rising: Callable[[Any], Any] = lambda u: subject.call(function, sign * u)  # noqa: E731
    found = sign * crossing(rising, np.array(LEVELS), -np.inf, np.inf, subject.case.lattice)[1]
    found = found[np.isfinite(found)]
    # Beside an atom, a threshold is a tie by convention, which the formula knows nothing of.
    return {float(t) for t in (found + sign * 1e-9 * (1 + abs(found)) if subject.case.statistic_is_llr else found)}


def _errors(subject: Subject) -> Iterator[tuple[str, float]]:
    case, own, problem = subject.case, subject.problem.own, subject.problem
    if case.llr is not None:
        data = next((symbol for symbol in (DATA, COMPLEX_DATA, COMPLEX_X) if case.llr.has(symbol)), X)
        llr = Exact(subject, case.llr, data)
        for x in subject.observations(6):
            x = x if x.ndim else x.item()
            yield from (("llr", llr.error(x, found, 1.0)) for found in _both_ways(subject, "llr", x))
    if case.threshold is not None:
        threshold = Exact(subject, case.threshold, own.gamma)
        for gamma in (-230.3, -20.1, -0.37, 0.41, 3.3, 20.1, 230.3):
            yield from (("threshold", threshold.error(gamma, t)) for t in _both_ways(subject, "threshold", gamma))
    if case.auc is not None and not case.auc.has(sp.Sum):
        yield "auc", Exact(subject, case.auc, own.t).error(0.0, subject.call("auc"))
    if case.pfa is None:
        return
    rates = {name: Exact(subject, getattr(case, name), own.t) for name in ("pfa", "pd", "pmiss")}
    for name, rate in rates.items():
        for t in _thresholds(subject, name):
            yield from ((name, rate.error(t, found)) for found in _both_ways(subject, name, t))
    roc = None if case.roc is None or case.lattice else Exact(subject, case.roc, own.pfa)
    for level in LEVELS:
        t = subject.call("threshold_for", level)
        if case.threshold_for is not None or not (case.statistic_is_llr or problem.hypotheses[0].discrete):
            found = _both_ways(subject, "threshold_for", level)
            yield from (("threshold_for", rates["pfa"].error(t, level)) for t in found)
        if roc:
            yield from (("roc", roc.error(level, found)) for found in _both_ways(subject, "roc", level))
        elif np.isfinite(t) and not case.statistic_is_llr and (size := float(rates["pfa"](t))) > 1e-300:
            yield from (("roc", rates["pd"].error(t, found)) for found in _both_ways(subject, "roc", size))


def worst_errors(subject: Subject) -> dict[str, float]:
    """For each function that has a closed form, or that inverts one."""
    worst: dict[str, float] = {}
    with mp.workdps(_DIGITS):
        for name, error in _errors(subject):
            worst[name] = max(worst.get(name, 0.0), error)
    return worst


def measure(only: Sequence[str] = ()) -> list[Table]:
    rows = []
    for subject in bundled_pairs():
        worst = worst_errors(subject)
        rows.append(
            [f"`{subject.problem.name}`", *(f"{worst[name]:.0e}" if name in worst else "" for name in MEASURED)]
        )
    return [Table("errors", ["Module", *(f"`{name}`" for name in MEASURED)], rows)]
