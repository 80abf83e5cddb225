"""One setting of the parameters, at which a module's answers are put beside a reference."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import lru_cache
from types import ModuleType
from typing import Any, NoReturn

import numpy as np

from derive.errors import Unsupported, VerificationError
from derive.evaluation.calling import ModuleAt
from derive.evaluation.floats import Unresolved, as_floats
from derive.evaluation.settings import described
from derive.model.problem import ProblemRecord, Values
from derive.verification.joint import observation_law
from derive.verification.references import Reference, reference_for


@dataclass
class Coverage:
    """What has been checked so far, and what could not be."""

    results: dict[str, None] = field(default_factory=dict)
    methods: dict[str, None] = field(default_factory=dict)
    gaps: dict[str, None] = field(default_factory=dict)
    own_values: bool = False
    sampled: int = 0

    def summary(self) -> str:
        places = ["the given values"] * self.own_values
        places += [f"{self.sampled} sampled setting{'s' * (self.sampled > 1)} of the parameters"] * bool(self.sampled)
        where = f", at {' and '.join(places)}" if places else ""
        done = f"Checked {', '.join(self.results)} against {' and '.join(self.methods)} of the stated laws{where}."
        gaps = f"Not checked: {'; '.join(self.gaps)}."
        return " ".join([done] * bool(self.results) + [gaps] * bool(self.gaps))


@dataclass(frozen=True)
class _Model:
    """A problem, told apart from others only by its laws and the values of their parameters."""

    problem: ProblemRecord = field(compare=False)
    identity: tuple[Any, ...]


@lru_cache(maxsize=2)
def _reference(model: _Model, thorough: bool) -> Reference:
    return reference_for(model.problem, as_floats(dict(model.identity[0])), thorough)


class Trial:
    def __init__(self, problem: ProblemRecord, values: Values, thorough: bool = False) -> None:
        self.problem, self.values, self.scope = problem, values, as_floats(values)
        self.coverage, self.thorough = Coverage(), thorough
        self.module: ModuleType | None = None
        """The one on trial."""

    @property
    def laws(self) -> list[Any]:
        return [observation_law(self.problem, law, self.scope) for law in self.problem.hypotheses]

    @property
    def reference(self) -> Reference:
        problem = self.problem
        values = tuple((symbol.name, self.values[symbol.name]) for symbol in problem.parameters)
        model = _Model(problem, (values, problem.hypotheses, problem.samples, problem.index))
        (reference := _reference(model, self.thorough)).consult(self)
        return reference

    def caller(self, module: ModuleType, parameters: Sequence[Any]) -> Callable[..., Any]:
        """Calls a function of the module by name, at these values."""
        at = ModuleAt(module, parameters, self.values)

        def call(name: str, *arguments: Any, **changes: Any) -> Any:
            try:
                return np.asarray(at.call(name, *arguments, **changes))
            except Unsupported as refusal:
                raise Unresolved(str(refusal)) from refusal
            except Exception as error:
                raise VerificationError(f"{name} failed{self._setting}: {error!r}") from error

        return call

    @property
    def _setting(self) -> str:
        return f" with {described(self.values)}" if self.values else ""

    def expect(self, name: str, got: Any, low: Any, high: Any, **at: Any) -> None:
        """Raise VerificationError unless each value is within its bounds. `at` holds a row for each value."""
        got, low, high = np.broadcast_arrays(*(np.atleast_1d(part).astype(float) for part in (got, low, high)))
        wrong = np.argwhere(~((low <= got) & (got <= high)) & ~np.isnan(low) & ~np.isnan(high))
        if not len(wrong):
            return
        place = tuple(wrong[0])
        where = ", ".join(f"{word} = {_brief(np.asarray(rows)[place[0]])}" for word, rows in at.items())
        least, greatest = f"{low[place]:.6g}", f"{high[place]:.6g}"
        wanted = f"{(low[place] + high[place]) / 2:.9g}" if least == greatest else f"{least} to {greatest}"
        self.fail(f"{name} is {got[place]:.9g}{' at ' * bool(where)}{where}", f"the check gives {wanted}")

    def fail(self, found: str, wanted: str) -> NoReturn:
        raise VerificationError(f"{found}{self._setting}, but {wanted}")

    @contextmanager
    def checking(self, *results: str) -> Iterator[None]:
        """Note these results as checked, or else why they could not be."""
        try:
            yield
        except Unresolved as reason:
            self.coverage.gaps[f"{', '.join(results)}{self._setting} ({reason})"] = None
        else:
            self.coverage.results |= dict.fromkeys(results)


def _brief(value: Any) -> str:
    return np.array2string(np.asarray(value), precision=12, threshold=8, separator=", ", max_line_width=1000)


def run(check: Callable[[Trial], None], problem: ProblemRecord, values: Values, coverage: Coverage) -> bool:
    """Run a check, and say whether it could start. A disagreement counts only if a finer reference confirms it."""
    own = values is problem.values
    with np.errstate(all="ignore"):
        try:
            trial = Trial(problem, values)
            try:
                check(trial)
            except VerificationError:
                trial = Trial(problem, values, thorough=True)
                check(trial)
        except Unresolved as reason:
            coverage.gaps[f"{'the given values' if own else described(values) or 'the results'} ({reason})"] = None
            return False
    coverage.results |= trial.coverage.results
    coverage.gaps |= trial.coverage.gaps
    coverage.methods |= trial.coverage.methods
    coverage.own_values |= own and bool(values)
    coverage.sampled += not own and bool(values)
    return True
