"""The union bound on the MAP rule's error among several classes."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from derive.model.costs import as_numbers
from derive.model.problem import Values
from derive.model.results import Closed, Numbers
from derive.model.steps import Section, step
from derive.questions.base import Page, Question
from derive.verification.numbers import Check
from derive.verification.references import Points

_MOST_RANKED, _MOST_DISTANCES = 40, 5


class UnionBound(Question):
    def numbers(self, analysis: Any, values: Values) -> Numbers:
        from derive.analysis.multiclass.union import union_number

        priors = as_numbers([analysis.problem.priors], values)
        if analysis.at(values) is None or priors is None:
            return {}
        return {"union.bound": union_number(analysis.structure, values, priors[0])}

    def formulas(self, analysis: Any) -> Closed:
        from derive.analysis.multiclass.union import union_formula

        return Closed({"union.bound": union_formula(analysis.problem)})

    def check(self, check: Check, analysis: Any) -> None:
        """The bound is the mean number of classes that are more probable than the true one."""
        if not check.numbers:
            return
        priors = as_numbers([check.problem.priors], check.values)[0]
        if exact := check.others("map").get("map.error"):
            check.between(
                "union.bound", exact.value - 5 * exact.error, (len(priors) - 1) * (exact.value + 5 * exact.error)
            )
            if len(priors) > _MOST_RANKED:
                return
        ranks, ends = np.arange(1.0, len(priors)), np.zeros(2)
        for true, side in ((true, side) for true in np.flatnonzero(priors).tolist() for side in (0, 1)):

            def rivals(points: Points, true: int = true, margin: float = 1e-9 * (1 - 2 * side)) -> Any:
                scores = np.delete(points.logs + np.log(priors)[:, None], true, axis=0)
                return (scores > points.logs[true] + np.log(priors[true]) + margin).sum(axis=0).astype(float)

            ends[side] += priors[true] * check.reference.above(rivals, ranks, ranks)[side][true].sum()
        check.between("union.bound", ends[0], ends[1], 1e-12)

    def steps(self, page: Page) -> Iterable[Section]:
        from derive.analysis.multiclass.union import pair_distances

        formula, number = page.closed(self).formulas.get("union.bound"), page.numbers.get("union.bound")
        data = {"formula": formula, "number": number, "exact": page.numbers.get("map.error"), "values": page.values}
        alike = formula is not None and len(set(page.problem.priors)) == 1
        pairs = [(key[0], times) for key, times in pair_distances(page.problem).items()] if alike else []
        plain = 0 < len(pairs) <= _MOST_DISTANCES and all(distance != 0 for distance, _ in pairs)
        return [Section("union_bound", (step("pairwise_bound" if plain else "union_bound", **data, pairs=pairs),))]

    def meaning(self, name: str, analysis: Any) -> str:
        return "on map.error"


QUESTIONS = [UnionBound("bounds", ("multiclass",), ("union", "union_bound"), ("union",), rank=70)]
