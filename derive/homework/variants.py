"""Draw each student's values for a problem that has been derived once."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from hashlib import sha256
from itertools import count
from math import prod

from derive.errors import InputError, Unsupported
from derive.model.problem import Values, put_values
from derive.model.results import Estimate
from derive.parsing import to_text, values_with
from derive.solution import Solution

_MOST_REJECTED = 2_000
_NEGLIGIBLE = 1e-9


@dataclass(frozen=True, eq=False)
class Variant:
    values: Values
    numbers: Mapping[str, Estimate]


class Variants:
    """The variants of one problem. Each is checked once, however many students get it."""

    def __init__(self, solution: Solution, label: str) -> None:
        self.solution, self.label = solution, label
        self._vary = dict(sorted(solution.problem.vary.items()))
        self._tried: dict[tuple[int, ...], Variant | str] = {}
        try:
            # What the teacher's own values show is intended, such as a test that never decides H1.
            self._intended = _flaws(solution.estimates(solution.problem.values))
        except InputError:
            self._intended = set()

    def draw(self, seed: str, student: str) -> Variant:
        """The first good variant in a sequence that depends on nothing but the seed, the student and the label."""
        for attempt in count():
            # A hash gives the same choice on every machine and in every version of Python.
            digests = (
                sha256(repr((seed, student, self.label, name, attempt)).encode()).digest() for name in self._vary
            )
            choice = tuple(
                int.from_bytes(d) % len(options) for d, options in zip(digests, self._vary.values(), strict=True)
            )
            if choice not in self._tried:
                self._tried[choice] = self._variant(choice)
            if isinstance(found := self._tried[choice], Variant):
                return found
            hopeless = len(self._tried) >= min(prod(map(len, self._vary.values())), _MOST_REJECTED)
            if hopeless and not any(isinstance(tried, Variant) for tried in self._tried.values()):
                break
        raise InputError(f"{self.label}: no choice from [vary] makes a usable problem. In the last one tried, {found}")

    def _variant(self, choice: tuple[int, ...]) -> Variant | str:
        """The variant, or the reason why it cannot be set."""
        problem = self.solution.problem
        chosen = {name: options[place] for (name, options), place in zip(self._vary.items(), choice, strict=True)}
        try:
            values = values_with(problem, chosen)
            if not chosen and not _settles(self.solution, values):
                return Variant(values, {})
            numbers = self.solution.estimates(values)
        except (InputError, Unsupported) as error:
            return str(error)
        laws = {law.map(lambda expr: put_values(expr, values)) for law in problem.hypotheses}
        flaws = _flaws(numbers) - self._intended | (
            {"two hypotheses are the same"} if len(laws) < len(problem.hypotheses) and not problem.composite else set()
        )
        if chosen and flaws:
            return f"{min(flaws)} at {', '.join(f'{name} = {to_text(value)}' for name, value in chosen.items())}"
        return Variant(values, numbers)


def _settles(solution: Solution, values: Values) -> bool:
    try:
        return bool(solution.estimates(values))
    except InputError:
        return False


def _flaws(numbers: Mapping[str, Estimate]) -> set[str]:
    """What would leave a student with nothing to work out."""
    flaws = set()
    for criterion in (name.removesuffix(".pfa") for name in numbers):
        if re.fullmatch(r"([a-z]\.)?(ml|map|bayes)", criterion):
            pfa, pd, pmiss = (numbers[f"{criterion}.{rate}"].value for rate in ("pfa", "pd", "pmiss"))
            if max(pfa, pd) < _NEGLIGIBLE or max(1 - pfa, pmiss) < _NEGLIGIBLE:
                flaws.add(f"the {criterion} test always gives the same answer")
            elif max(pfa, pmiss) < _NEGLIGIBLE:
                flaws.add(f"the {criterion} test all but never errs")
    return flaws
