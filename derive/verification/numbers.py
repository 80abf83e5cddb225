"""What a question's numbers are checked with: the module, which has passed its own check, and the raw laws."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from derive.evaluation.floats import Unresolved
from derive.evaluation.settings import too_many_samples
from derive.model.results import Estimate, Numbers
from derive.verification.curve import rates_at
from derive.verification.references import Reference
from derive.verification.trial import Trial

Rates = Callable[[Any], tuple[Any, Any]]
"""For an array of gammas, the least and the greatest that P(L >= gamma) can be, with a row for each hypothesis."""

_RELATIVE = 1e-6


class Check:
    """One question's numbers at one set of values. A comparison of a number that is not there does nothing."""

    def __init__(self, trial: Trial, numbers: Mapping[str, Estimate], others: Callable[[str], Numbers]) -> None:
        self.trial, self.problem, self.values, self.numbers = trial, trial.problem, trial.values, numbers
        self.others = others
        """The checked numbers of another question, by its name."""
        self.unchecked = set(numbers)

    def __contains__(self, name: str) -> bool:
        return name in self.numbers

    def __getitem__(self, name: str) -> float:
        return self.numbers[name].value

    def slack(self, name: str) -> float:
        """How far a number may be from its true value, by its stated error and by rounding."""
        found = self.numbers[name]
        return 5 * found.error + 4e-12 * abs(found.value) if np.isfinite(found.value) else 0.0

    def between(self, name: str, low: Any, high: Any, absolute: float = 1e-300) -> None:
        """Raises VerificationError unless the number is in this range, up to its stated error and `absolute`."""
        if name in self.numbers:
            self.unchecked.discard(name)
            slack = self.slack(name) + absolute + _RELATIVE * np.nan_to_num(abs(self[name]), posinf=0)
            self.trial.expect(name, self[name], float(low) - slack, float(high) + slack)

    def equal(self, name: str, want: Any, absolute: float = 1e-300) -> None:
        self.between(name, want, want, absolute)

    def matrix(self, names: Sequence[str], low: Any, high: Any, absolute: float) -> None:
        """`between`, for the entries of a matrix at once."""
        if names[0] in self.numbers:
            self.unchecked.difference_update(names)
            got, errors = np.array([(self.numbers[name].value, self.numbers[name].error) for name in names]).T
            slack = 5 * errors + _RELATIVE * np.abs(got) + absolute
            self.trial.expect("an entry", got, low.ravel() - slack, high.ravel() + slack, entry=names)

    def require(self, name: str, holds: Any, what: str) -> None:
        """Raises VerificationError unless the number has a property, which `what` says after "must"."""
        self.unchecked.discard(name)
        if not holds:
            self.trial.fail(f"{name} is {self[name]:.9g}", f"it must {what}")

    def rates(self, test: str, low: Any, high: Any, absolute: float = 1e-12) -> None:
        """A test's error rates, from bounds on the chance that it decides H1 under each hypothesis."""
        self.between(f"{test}.pfa", low[0], high[0], absolute)
        self.between(f"{test}.pd", low[1], high[1], absolute)
        self.between(f"{test}.pmiss", 1 - high[1], 1 - low[1], max(absolute, 1e-15))

    @property
    def reference(self) -> Reference:
        """The raw laws. Where they are out of reach this ends the check, so compare with the module first."""
        if too_many_samples(self.problem, self.values):
            raise Unresolved("too many samples to simulate")
        return self.trial.reference

    def raw_rates(self, test: Any) -> Iterator[Rates]:
        """The law of L by a pair's module, and then by the raw laws."""
        yield test.rates_near
        reference = self.reference
        yield lambda gammas: rates_at(reference, gammas)
