"""The least number of samples, or the value of a parameter, at which the generalised test reaches a power."""

import math
from bisect import bisect_left
from collections.abc import Iterable
from dataclasses import replace
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
import sympy as sp
from scipy import special

from derive.errors import InputError, Unsupported
from derive.evaluation.calling import ModuleAt
from derive.evaluation.digits import precisely
from derive.evaluation.settings import drawn_values
from derive.model.problem import Values, names_in, put_values
from derive.model.results import Estimate, Numbers
from derive.model.steps import Section, step
from derive.model.symbols import parameter
from derive.questions.base import Page
from derive.questions.composite.base import OfUnknowns
from derive.verification.numbers import Check
from derive.verification.trial import Trial, run

_MOST_SAMPLES = 10**9
_MOST_TRIED = 3000


class _Search(NamedTuple):
    """The power as a function of one name."""

    analysis: Any
    name: str
    whole: bool

    def values_at(self, values: Values, value: float) -> Values:
        cut = self.name == str(self.analysis.problem.samples)
        lists = {name: entries[: int(value)] for name, entries in values.items() if cut and isinstance(entries, tuple)}
        return {**values, **lists, self.name: sp.Rational(value)}

    def power(self, values: Values, value: float) -> float:
        """NaN at a value that is not allowed."""
        problem, at = self.analysis.problem, self.values_at(values, value)
        pivot = self.analysis.reduction and self.analysis.reduction.pivot
        if pivot and pivot.freedom is not None and not precisely(pivot.freedom, at) > 0:
            return math.nan
        try:
            return float(
                ModuleAt(self.analysis.module, problem.parameters, at).call(
                    "roc", float(precisely(problem.false_alarm, at))
                )
            )
        except InputError:
            return math.nan


@lru_cache(maxsize=4)
def _search(analysis: Any) -> _Search:
    problem, samples = analysis.problem, analysis.model.samples
    if not analysis.has_power or analysis.null_law and analysis.null_law.method == "simulated":
        raise Unsupported("power: a search needs the exact law of the statistic, which this test does not have")
    if problem.find is not None:
        return _Search(analysis, problem.find.name, problem.find in problem.integers)
    if len({sample.count for sample in samples}) > 1:
        raise Unsupported("power: the samples differ in size. Give them one size, or say with `find` which is to grow.")
    if isinstance(count := problem.samples, sp.Symbol):
        return _Search(analysis, count.name, True)
    count = parameter(next(name for name in ("n", "N", "n_s", "n_samples") if name not in problem.taken_names))
    stated = replace(
        problem.composite, samples=tuple(replace(one, count=count, observed=None) for one in problem.composite.samples)
    )
    changes: dict[str, Any] = {"parameters": (*problem.parameters, count), "implied": (*problem.implied, count > 0)}
    changes |= {"integers": problem.integers | {count}, "taken_names": problem.taken_names | {count.name}}
    return _Search(
        analysis.related(replace(problem, samples=count, observed=None, summaries=(), composite=stated, **changes)),
        count.name,
        True,
    )


def _least_count(search: _Search, values: Values, aim: float) -> int:
    """The power of a test on counts zigzags, so there each size is tried in turn."""
    lengths = [
        len(value)
        for value in values.values()
        if isinstance(value, tuple) and search.name == str(search.analysis.problem.samples)
    ]
    most = min(lengths, default=2**20 if search.analysis.problem.index is not None else _MOST_SAMPLES)

    def reaches(count: int) -> bool:
        return search.power(values, count) >= aim * (1 - 1e-12)

    above = next((count for power in range(31) if reaches(count := min(2**power, most))), None)
    if above is None:
        raise Unsupported(
            f"power: it is still {search.power(values, most):.4g} at {search.name} = {most:,}, the most that was tried"
        )
    found = above // 2 + 1 + bisect_left(range(above // 2 + 1, above), True, key=reaches)
    if any(channel.law.discrete for channel in search.analysis.hypotheses.channels[0]):
        first = max(1, found - 40 - 12 * math.isqrt(found))
        if found - first > _MOST_TRIED:
            raise Unsupported(f"power: near {found:,} the power of a test on counts zigzags over too many sizes to try")
        return next(count for count in range(first, found + 1) if reaches(count))
    return found


def _by_normal_points(search: _Search, values: Values, count: float) -> dict[str, Any] | None:
    """For a normal statistic whose mean grows as the root of the count: the usual formula, if it gives that count."""
    from derive.analysis.composite.usual import is_tabled

    problem, reduction = search.analysis.problem, search.analysis.reduction
    law = reduction and reduction.side and reduction.pivot.law(reduction.edges[0])
    if not is_tabled(law) or law.family.name != "Normal":
        return None
    n = sp.Symbol(search.name, positive=True)
    others = {name: value for name, value in values.items() if name != search.name}
    mean = put_values(reduction.pivot.truth, others).xreplace({parameter(search.name): n})
    level = problem.false_alarm / (1 + reduction.folded)
    points = [-special.ndtri(float(precisely(one, values))) for one in (level, 1 - problem.power)]
    if not (each := sp.simplify(mean / sp.sqrt(n))).is_number or each == 0 or min(points) <= 0:
        return None
    root, each = (sum(points) / float(each)) ** 2, each if each.is_Rational else sp.Float(each)
    data = {"law": law, "level": level, "points": points, "root": root, "folded": reduction.folded}
    return data | {"mean": each * sp.sqrt(n), "size": abs(each) * sp.sqrt(n)} if math.ceil(root) == count else None


class PowerOfGlrt(OfUnknowns):
    def numbers(self, analysis: Any, values: Values) -> Numbers:
        from derive.analysis.binary.needed import strength

        problem = analysis.problem
        if problem.power is None:
            return {}
        search = _search(analysis)
        wanted = {
            *problem.missing(values),
            *map(str, analysis.true_values),
            *names_in(problem.power, problem.false_alarm),
        }
        if wanted - values.keys() - {search.name}:
            return {}
        aim, name = (
            float(precisely(problem.power, values)),
            "samples_needed" if problem.find is None else "strength_needed",
        )
        if search.whole:
            return {name: Estimate(float(_least_count(search, values, aim)))}
        others = {key: value for key, value in values.items() if key != search.name}
        within = [problem.composite.conditions[1]] if problem.composite.conditions[1].is_Relational else []
        start = values.get(search.name) or next(drawn_values(problem, within, held=others), {}).get(search.name, 1)
        # The power is least at H0's edge, so the search must not step over it.
        edges = [
            cut
            for cut in (analysis.focus.cuts if analysis.focus else ())
            if str(analysis.focus.quantity) == search.name
        ]
        found = strength(
            lambda value: search.power(values, value),
            aim,
            float(start),
            sorted({0.0, *(float(precisely(cut, values)) for cut in edges)}),
        )
        if found.value is None:
            raise Unsupported(
                f"power: no value of {search.name} was found to give it; the nearest was {found.power:.6g}"
            )
        return {name: Estimate(found.value, 1e-10 * found.error + 1e-13 * abs(found.value))}

    def check(self, check: Check, analysis: Any) -> None:
        from derive.verification.composite import CompositeCheck

        for name in check.numbers:
            search, value, aim = _search(analysis), check[name], float(precisely(check.problem.power, check.values))
            before, here = (search.power(check.values, value - back) for back in (search.whole, 0))
            reached = here >= aim * (1 - 1e-9) and not before > aim if search.whole else abs(here - aim) < 1e-7
            check.require(name, reached, f"be where the power, {here:.6g} there, comes to {aim:.6g}")

            def by_raw_laws(trial: Trial, search: _Search = search, here: float = here) -> None:
                raw = CompositeCheck(trial, search.analysis.module)
                t = raw.call("threshold_for", np.array([float(precisely(check.problem.false_alarm, trial.values))]))
                trial.expect("the power there", here, *raw.share(1, raw.centre, t, 3000))

            run(by_raw_laws, search.analysis.problem, search.values_at(check.values, value), check.trial.coverage)

    def steps(self, page: Page) -> Iterable[Section]:
        name = "samples_needed" if page.problem.find is None else "strength_needed"
        search, value = _search(page.analysis), page.numbers.get(name)
        powers = [search.power(page.values, value.value - back) for back in (0, 1)] if value and search.whole else []
        given = {
            one.name: page.values[one.name]
            for one in page.analysis.true_values
            if one.name in page.values and one.name != search.name
        }
        data = {
            "unknown": parameter(search.name),
            "value": value,
            "powers": [p for p in powers if not math.isnan(p)],
            "values": given,
            "normal": value and search.whole and _by_normal_points(search, page.values, value.value),
        }
        return [
            Section(name, (step("glrt_target", **data, counts=page.analysis.hypotheses.channels[0][0].law.discrete),))
        ]

    def meaning(self, name: str, analysis: Any) -> str:
        problem = analysis.problem
        unit = (
            "samples in each group"
            if len(analysis.model.samples) > 1
            else "samples"
            if problem.samples is not None
            else "independent repeats of the observation"
        )
        unit = unit if problem.find is None else f"the value of {problem.find}"
        return f"{unit}, for the generalised likelihood-ratio test"


QUESTIONS = [
    PowerOfGlrt(
        "power",
        synonyms=("samples_needed", "sample_size"),
        prefixes=("samples_needed", "strength_needed"),
        key="power",
        needs_key=True,
        rank=60,
    )
]
