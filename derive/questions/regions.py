"""Where each criterion decides H1, in the units of one continuous observation."""

from collections.abc import Iterable
from contextlib import suppress
from typing import Any

import numpy as np

from derive.analysis.binary.ends import region_ends
from derive.errors import Unsupported
from derive.evaluation.floats import Unresolved
from derive.model.landmarks import is_one_reading
from derive.model.problem import ProblemRecord, Values
from derive.model.results import Estimate, Numbers, within
from derive.model.steps import Section
from derive.questions import least_risk, minimax, neyman_pearson
from derive.questions.base import Page, Question
from derive.verification.numbers import Check
from derive.verification.references import Line, Points

_CRITERIA = [one for file in (least_risk, minimax, neyman_pearson) for one in file.QUESTIONS if "binary" in one.kinds]


def intervals_in(criterion: str, numbers: Numbers) -> list[tuple[Estimate, Estimate]]:
    ends = list(within(f"{criterion}.region", numbers).values())
    return list(zip(ends[::2], ends[1::2], strict=True))


class Regions(Question):
    """A test that tosses a coin has none, nor has one that never decides H1."""

    def is_default(self, problem: ProblemRecord) -> bool:
        return False

    def numbers(self, analysis: Any, values: Values) -> Numbers:
        if not is_one_reading(analysis.problem) or (test := analysis.at(values)) is None:
            return {}
        found = {}
        for criterion in _CRITERIA:
            with suppress(Unsupported):
                own = within(criterion.name, criterion.numbers(analysis, values))
                if "threshold" not in own or own.get("randomisation", Estimate(1)).value < 1:
                    continue
                for place, end in enumerate(region_ends(test, own["threshold"]) or ()):
                    found[f"{criterion.name}.region.{place // 2}.{'hi' if place % 2 else 'lo'}"] = end
        return found

    def check(self, check: Check, analysis: Any) -> None:
        """By the raw laws, the intervals have the test's error rates, and L passes gamma at their ends."""
        if not check.numbers:
            return
        reference = check.reference
        if not isinstance(reference, Line):
            raise Unresolved("the laws could not be integrated")
        hull = min(law.extent[0] for law in reference.laws), max(law.extent[1] for law in reference.laws)
        for name in (criterion.name for criterion in _CRITERIA):
            keys, own = [key for key in check.numbers if key.startswith(f"{name}.")], within(name, check.others(name))
            if not keys:
                continue
            ends, slacks = np.array(
                [(check[key], check.slack(key) + 1e-9 * np.nan_to_num(abs(check[key]), posinf=0)) for key in keys]
            ).T
            ordered = (
                bool(own)
                and (np.diff(ends) > 0).all()
                and hull[0] <= ends[0] + slacks[0]
                and ends[-1] - slacks[-1] <= hull[1]
            )
            check.require(
                keys[0], ordered, "start rising intervals within the supports, for a test that passed its check"
            )
            low, high = reference.within(ends, slacks)
            for rate, least, greatest in zip(("pfa", "pd"), low, high, strict=True):
                slack = 5 * own[rate].error + 1e-6 * own[rate].value
                check.trial.expect(
                    f"{name}.{rate}, against the mass of its region,", own[rate].value, least - slack, greatest + slack
                )
            sides = np.add.outer([0, 0], ends) + np.outer(
                [1, -1], (1e3 * slacks + 1e-9 * (ends == 0)) * (-1) ** np.arange(len(ends))
            )
            inner, outer = (Points(x, reference.laws) for x in sides)
            gamma, slack = own["gamma"].value, 5 * own["gamma"].error + 1e-9 + 2 * (inner.noise + outer.noise)
            wrong = np.isfinite(ends) & ((inner.ratio < gamma - slack) | (outer.ratio > gamma + slack))
            wrong |= (
                np.isfinite(ends) & np.isinf(inner.logs).all(axis=0) & (abs(ends) < 1e3 * abs(reference.points.x).max())
            )
            for key, fails in zip(keys, wrong, strict=True):
                check.require(key, not fails, "be where L passes gamma")

    def steps(self, page: Page) -> Iterable[Section]:
        return ()


QUESTIONS = [Regions("regions", prefixes=tuple(f"{one.name}.region" for one in _CRITERIA), always=True, rank=35)]
