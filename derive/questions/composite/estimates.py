"""On the data: the maximum-likelihood estimates under each hypothesis, and the ratio that they give."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from derive.errors import InputError
from derive.evaluation.floats import Unresolved
from derive.model.distributions import Mass, Named
from derive.model.results import Estimate, Numbers
from derive.model.steps import Section
from derive.questions.base import Page
from derive.questions.composite.base import OfUnknowns, raw_check
from derive.verification.numbers import Check


def _with_complex_parts(estimates: dict[str, float]) -> dict[str, float]:
    """The pair `g_re` and `g_im` are also the parts of `g`."""
    stems = [name[:-3] for name in estimates if name.endswith("_re") and f"{name[:-3]}_im" in estimates]
    return estimates | {f"{stem}.{part}": estimates[f"{stem}_{part}"] for stem in stems for part in ("re", "im")}


class Estimates(OfUnknowns):
    def answer(self, test: Any) -> Numbers:
        def results(data: list[Any]) -> dict[str, Any]:
            found = {f"observed.{name}": test.call(name, *data) for name in ("llr", "statistic")}
            for prefix, place in (("mle", None), ("mle_h0", 0))[bool(test.analysis.cells) :]:
                found |= {
                    f"{prefix}.{name}": value
                    for name, value in _with_complex_parts(test.estimates(data, place)).items()
                    if not np.isnan(value)
                }
            return found

        law = test.analysis.hypotheses.channels[0][0].law
        if test.data and law.discrete and isinstance(law, Named | Mass) and any(np.any(x % 1) for x in test.data[0]):
            raise InputError("observed: counts are whole numbers")
        error = 1e-8 * (test.analysis.method["llr"] != "closed form")
        return {
            name: Estimate(value, error * abs(value) if np.isfinite(value) else 0.0)
            for name, value in test.on_data(results).items()
        }

    def check(self, check: Check, analysis: Any) -> None:
        if not check.numbers:
            return
        test = analysis.at(check.values)
        data = test.data[0]
        check.equal("observed.llr", llr := float(test.call("llr", *data)))
        check.equal("observed.statistic", test.call("statistic", *data))
        found = [test.estimates(data, place) for place in (0, 1)]
        for prefix, estimates in (("mle_h0", found[0]), ("mle", found[llr > -1e-11])):
            for name, value in _with_complex_parts(estimates).items():
                check.equal(f"{prefix}.{name}", value, 1e-12 if llr else 1e-6 * (1 + abs(value)))
        if sum(map(np.size, data)) > 1e6:
            raise Unresolved("the data are too many to search the likelihood of")
        raw_check(check, analysis).maxima(data, llr)

    def steps(self, page: Page) -> Iterable[Section]:
        from derive.analysis.composite.carrying_out import on_the_data

        return on_the_data(page)

    def meaning(self, name: str, analysis: Any) -> str:
        return {"mle": "under the likelier hypothesis", "mle_h0": "under H0"}.get(name.partition(".")[0], "")


QUESTIONS = [
    Estimates(
        "observed",
        synonyms=("mle", "estimates"),
        prefixes=("observed", "mle", "mle_h0"),
        key="observed",
        needs_key=True,
        rank=10,
    )
]
