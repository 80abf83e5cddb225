"""What the symbols of a page stand for: the problem's values, its data and its checked numbers."""

import math
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
import sympy as sp

from benchmarks.documents.reading import Reader, Unreadable, key
from derive.documents.formula import Nodes, source
from derive.documents.notation import notation_of
from derive.documents.printer import TextbookPrinter
from derive.model.problem import put_values
from derive.model.results import within
from derive.model.symbols import X

Names = dict[str, Any]
Decisions = list[tuple[Names, bool]]
"""Sets of data, each with whether the test decides H1."""

WORKING = ("densities", "ratio", "threshold", "errors", "roc")
CRITERIA = ("ml", "map", "bayes", "minimax", "neyman_pearson")
_RESULTS = {"pfa": r"\PFA", "pd": r"\PD", "pmiss": r"\PM", "threshold": r"\thr", "gamma": r"\gam"}
_RESULTS |= {"error": "P_e", "risk": "R", "randomisation": r"\rho", "p_value": "p", "statistic": "W"}
_EVERYWHERE = {"auc": r"\AUC", "kl.01": "D_{01}", "kl.10": "D_{10}", "bhattacharyya.distance": "B"}
_EVERYWHERE |= {"chernoff.s": "s", "distance": r"\Delta"}


def as_array(value: Any) -> Any:
    entries = np.array(value, complex)
    return (entries if entries.imag.any() else entries.real)[()]


class Meanings:
    """Those that every problem has: its parameters, priors and costs, and the results of each section."""

    def __init__(self, solution: Any, values: Any) -> None:
        self.problem, self.values = solution.problem, values
        notation = notation_of(self.problem)
        # A course's x[n] is read as the x_n that it stands for.
        self.notation = replace(notation, borrowed=tuple(one for one in notation.borrowed if one[0] != "brackets"))
        self.numbers = {name: number.value for name, number in solution.answers.numbers(values).items()}
        self.test = solution.analysis.at(values)
        self.known = self._parameters()

    def name(self, item: Any) -> str:
        tex = self.notation.expand(item) if isinstance(item, str) else TextbookPrinter(self.notation).doprint(item)
        return key(tex)

    def _parameters(self) -> Names:
        first, classes = self.notation.first_class, range(len(self.problem.priors))
        names: Names = {"first index": self.notation.first_sample, "first class": first}
        names |= {self.name(tex): self.numbers[name] for name, tex in _EVERYWHERE.items() if name in self.numbers}
        names["variable"] = self.name(X)
        names |= {f"range of {index}": [first + place for place in classes] for index in "ij"}
        with suppress(TypeError):
            priors = [float(put_values(prior, self.values)) for prior in self.problem.priors]
            names |= {self.name(rf"\prior{{{i}}}"): prior for i, prior in enumerate(priors)}
            costs = np.array([[put_values(cost, self.values) for cost in row] for row in self.problem.costs], float)
            for letter in ("C", r"\lambda")[: 1 + self.notation.losses]:
                names |= {f"{letter}_{i + first}{j + first}": cost for (i, j), cost in np.ndenumerate(costs)}
        for name, value in self.values.items():
            with suppress(TypeError):
                symbol, listed = key(self.notation.symbol(name)), isinstance(value, tuple)
                names |= dict.fromkeys((f"{symbol}_", f"*{symbol}") if listed else (symbol,), as_array(value))
        names.pop(self.name(r"\PFA"), None)  # A level called α is also the size of any test.
        return names

    def results(self, section: str) -> dict[str, float]:
        return within(section, self.numbers)

    def of_results(self, found: dict[str, float]) -> Names:
        names = {self.name(tex): found[name] for name, tex in _RESULTS.items() if name in found}
        names |= {"P(error)": found["error"]} if "error" in found else {}
        if len(self.problem.priors) == len(self.problem.costs) == 2 and {"pfa", "pmiss"} <= found.keys():
            errors = (found["pfa"], found["pmiss"])
            names |= {self.name(rf"P(\mathrm{{error}} \mid \H{i})"): rate for i, rate in enumerate(errors)}
        for name, value in found.items():
            word, *places = name.split(".")
            if word in ("threshold", "gamma") and len(places) == 1:
                names[f"{self.name(_RESULTS[word])}_{places[0]}"] = value
            if word == "confusion" and len(set(places)) == 1 and len(self.problem.priors) > 2:
                names[self.name(rf"P(\mathrm{{error}} \mid \H{{{places[0]}}})")] = 1 - value
        return names

    def in_section(self, section: str) -> tuple[Names, Decisions]:
        return self.of_results(self.results(section)) | self.known, []

    def candidates(self, name: str, reader: Reader) -> list[float]:
        """The values of a name that may stand for one of several, such as what several searches look for."""
        answers = [value for result, value in self.numbers.items() if result.endswith("_needed")]
        return answers if answers and name == self.unknown else []

    @cached_property
    def unknown(self) -> str:
        """What the problem searches for."""
        return self.name(self.problem.find or self.problem.samples or sp.Symbol("n"))


class UnknownParameters(Meanings):
    """The symbols stand for their values on the problem's own data, or on data that have its summaries."""

    def __init__(self, solution: Any, values: Any) -> None:
        super().__init__(solution, values)
        self.fits: list[Names] = [{}, {}]
        for sample in self.problem.composite.samples:
            with suppress(TypeError, KeyError):
                data, letters = self._data(sample), (sample.name, sample.name.upper())
                self.known |= {f"{one}{'_' * bool(np.ndim(data))}": data for one in letters}
                self.known |= {rf"\bar{one}": np.mean(data) for one in letters}
                self.known["range of " + self.name(r"\idx")] = np.arange(np.size(data)) + self.notation.first_sample
        for fit, prefix, mark in zip(self.fits, ("mle", "mle_h0"), ("", "0"), strict=True):
            for name, value in within(prefix, self.numbers).items():
                fit[symbol := key(self.notation.symbol(name))] = value
                self.known[rf"\hat{symbol}{(',' if '_' in symbol else '_') * bool(mark)}{mark}"] = value
        pinned = (one for one in sp.And.make_args(self.problem.composite.conditions[0]) if isinstance(one, sp.Eq))
        for one in (one for one in pinned if one.lhs.is_Symbol):
            with suppress(TypeError):
                self.fits[1].setdefault(self.name(one.lhs), float(put_values(one.rhs, values)))
        if "observed.llr" in self.numbers:
            llr = self.numbers["observed.llr"]
            self.known |= {self.name(r"\LLR"): llr, self.name(r"\LLR(\stat)"): llr, r"\Lambda": math.exp(-max(llr, 0))}

    def _data(self, sample: Any) -> Any:
        if sample.observed is not None:
            return as_array(sample.observed)
        count = int(put_values(sample.count, self.values))
        given = {one.kind: one for one in self.problem.summaries if one.sample == sample.name and one.term == X}
        number = {kind: float(put_values(one.value, self.values)) for kind, one in given.items()}
        mean = number["mean"] if "mean" in number else number["sum"] / count
        spread = number.get("sd", math.sqrt(number.get("var", 0)))
        pattern = np.arange(count) - (count - 1) / 2
        return mean + spread * pattern / pattern.std(ddof=1)

    def in_section(self, section: str) -> tuple[Names, Decisions]:
        found = within(section, self.numbers)
        found = found if "p_value" in found else within("glrt", self.numbers)
        names = self.of_results(found) | self.known
        if "p_value" not in found:
            return names, []
        names |= {"P|": p_value(found["p_value"]), key(r"p\text{-value}"): found["p_value"]}
        tested = section != "wilks" and "pfa" in found and not found.get("randomisation")
        return names, [(names, found["p_value"] <= found["pfa"] * (1 + 1e-9))] if tested else []

    def candidates(self, name: str, reader: Reader) -> list[float]:
        statistic = self.numbers.get("observed.statistic")
        if name == self.name(r"\stat") and statistic not in (None, self.numbers.get("observed.llr")):
            return [statistic, -statistic]
        if name.partition("(")[0] == self.name(r"\PD") and "glrt.pd" in self.numbers and "(" in name:
            return [self.numbers["glrt.pd"]]
        return super().candidates(name, reader)


def p_value(value: float | None) -> Callable[[Reader, Nodes, int | None], float]:
    """The chance of an event is the p-value only if the data lie on its edge."""

    def chance(reader: Reader, event: Nodes, place: int | None) -> float:
        cuts = [at for at, node in enumerate(event) if node.head in (r"\le", r"\ge")]
        if value is None or place or len(cuts) != 1:
            raise Unreadable(source(event))
        sides = (Reader(reader.names).value(side) for side in (event[: cuts[0]], event[cuts[0] + 1 :]))
        return value if math.isclose(*sides, rel_tol=1e-3, abs_tol=1e-9) else -1.0

    return chance
