"""What all the steps of one criterion share: its costs and discriminants, and what the reader has seen so far."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import sympy as sp

from derive.analysis.classifier.classes import Classes
from derive.analysis.classifier.discriminants import Scores, scores_of
from derive.analysis.classifier.line import Line
from derive.analysis.multiclass.gains import gains
from derive.model.costs import Costs, costs_of
from derive.model.steps import Step, step

_OF_THE_LAWS = ("inverse", "densities", "distance", "distances", "form", "direction", "projection", "ratio")
_OF_THE_PRIORS = ("scores", "gap", "observed", "posteriors", "functions")
REVERSED = "the first class leads"
"""What `Shown` holds if the question's one discriminant is the first class's less the second's."""
Shown = dict[Any, str]
"""What the reader has seen, each with the letter of its part."""


@dataclass
class Working:
    """One criterion's. Its methods raise NoClosedForm for what they cannot work."""

    classes: Classes
    criterion: str
    seen: Shown
    letter: str
    formula: Step | None = None
    """Gives the threshold by an earlier part's formula."""
    in_symbols: str = ""
    """The letter of the earlier part that found the rule in symbols, if any."""

    def _key(self, what: Any) -> Any:
        """With all that it depends on, so that a part with other priors or costs works it again."""
        name, criterion = what[0] if isinstance(what, tuple) else what, self.criterion
        depends = self.classes.priors(criterion) if name in _OF_THE_PRIORS else self.classes.weights(criterion)
        return what, self.classes.problem.hypotheses, () if name in _OF_THE_LAWS else depends

    def has_shown(self, what: Any) -> bool:
        return self._key(what) in self.seen

    def is_new(self, what: Any) -> bool:
        """Whether the reader has yet to see it. From here on they have."""
        new = not self.has_shown(what)
        self.seen.setdefault(self._key(what), self.letter)
        return new

    def source(self, what: Any) -> str:
        """The letter of the earlier part that showed it, if any."""
        return self.seen.get(self._key(what), "").replace(self.letter, "")

    def first_source(self, what: str) -> str:
        """The same, under whatever priors and costs."""
        own = (what, self.classes.problem.hypotheses)
        return next((one for key, one in self.seen.items() if key[:2] == own), "").replace(self.letter, "")

    def step(self, rule: str, /, **data: Any) -> Step:
        return step(rule, criterion=self.criterion, priors=self.classes.priors(self.criterion), **data)

    @cached_property
    def costs(self) -> Costs:
        return costs_of(self.classes.problem, self.criterion)

    @cached_property
    def gains(self) -> Sequence[sp.Expr] | None:
        """What a right decision saves on each class, if the best action has the greatest gain times posterior."""
        found = gains(self.costs)
        return found if found and min(found) > 0 else None

    @property
    def is_plain(self) -> bool:
        """Whether all errors cost the same, so that the best class is the most probable."""
        return self.gains is not None and len(set(self.gains)) == 1

    @cached_property
    def scores(self) -> Scores | None:
        return scores_of(self.classes, self.criterion)

    @property
    def lead(self) -> int:
        """Of two classes, the one for which the difference of the discriminants is positive."""
        return int(REVERSED not in self.seen and not (self.scores and self.scores.kind == "binary"))

    def gap(self, values: Sequence[sp.Expr]) -> sp.Expr:
        return values[self.lead] - values[1 - self.lead]

    @cached_property
    def line(self) -> Line:
        return Line(self.classes, self.criterion)
