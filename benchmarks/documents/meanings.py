"""What the symbols of a page stand for: the problem's values, its data and its checked numbers."""

from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
import sympy as sp

from benchmarks.documents.reading import Reader, Unreadable, key
from derive.documents.notation import notation_of
from derive.documents.printer import TextbookPrinter
from derive.errors import DeriveError
from derive.evaluation.floats import Unresolved
from derive.model.problem import put_values
from derive.model.results import within
from derive.model.symbols import X

Names = dict[str, Any]
Decisions = list[tuple[Names, bool]]
"""Sets of data, each with whether the test decides H1."""

WORKING = ("densities", "ratio", "threshold", "errors", "roc")
CRITERIA = ("ml", "map", "bayes", "minimax", "neyman_pearson")
FAILURES = (DeriveError, Unresolved, ArithmeticError, AttributeError, TypeError, ValueError, LookupError)
_RESULTS = {"pfa": r"\PFA", "pd": r"\PD", "pmiss": r"\PM", "threshold": r"\thr", "gamma": r"\gam"}
_RESULTS |= {"error": "P_e", "risk": "R", "randomisation": r"\rho", "p_value": "p", "statistic": "W"}
_RESULTS |= {"prior": r"p_{\mathrm{LF}}"}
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
            for letter in ("C", r"\lambda")[: (1 + self.notation.losses) * (len(costs) <= 10)]:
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

    def is_general(self, section: str) -> bool:
        """Whether the section may give a name a new formula."""
        return True

    def settings(self, section: str, tex: str) -> list[Names]:
        """The values at which to read a statement, where they differ from the section's."""
        return [{}]

    def varied(self, names: Names, tex: str) -> Names:
        """New values for all that a constant in this formula must be free of."""
        raise Unreadable("a constant")

    def after(self, words: str) -> Names:
        """What a paragraph says of the displays that follow it."""
        return {}

    def candidates(self, name: str, reader: Reader) -> list[float]:
        """The values of a name that may stand for one of several, such as what several searches look for."""
        answers = [value for result, value in self.numbers.items() if result.endswith("_needed")]
        return answers if answers and name == self.unknown else []

    @cached_property
    def unknown(self) -> str:
        """What the problem searches for."""
        return self.name(self.problem.find or self.problem.samples or sp.Symbol("n"))
