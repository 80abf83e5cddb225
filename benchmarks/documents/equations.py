"""Evaluate every display of a solution as it is printed, and compare it with the problem's checked numbers.

The members of a chain of equalities must agree, to their printed figures. An inequality on the data, and a rule in a
box, must decide as the test does, just either side of its boundary.
"""

import math
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import Any

import numpy as np
import sympy as sp

from benchmarks.documents.reading import RELATIONS, Reader, Unreadable, key
from derive.codegen.laws import numeric_laws
from derive.documents.blocks import Display, Paragraph, Part
from derive.documents.breaking import statements
from derive.documents.formula import Nodes, parse, source
from derive.documents.notation import notation_of
from derive.documents.printer import TextbookPrinter
from derive.documents.wording import Wording
from derive.errors import DeriveError
from derive.evaluation.floats import as_floats, evaluate
from derive.evaluation.settings import meets, values_where
from derive.model.problem import put_values
from derive.model.results import within
from derive.model.symbols import DATA, X
from derive.solution import Solution
from derive.verification.random import drawn_data

_WORKING = ("densities", "ratio", "threshold", "errors", "roc")
_CRITERIA = ("ml", "map", "bayes", "minimax", "neyman_pearson")
_RESULTS = {"pfa": r"\PFA", "pd": r"\PD", "pmiss": r"\PM", "threshold": r"\thr", "gamma": r"\gam"}
_RESULTS |= {"error": "P_e", "risk": "R", "randomisation": r"\rho", "p_value": "p", "statistic": "W"}
_MOST_SAMPLES = 300


@dataclass
class Report:
    true: int = 0
    false: list[str] = field(default_factory=list)
    unread: list[str] = field(default_factory=list)
    """Definitions, laws, matrices, and whatever else has no two sides with values."""


def read_back(solution: Any, change: Callable[[str], str] = str) -> Report:
    """`change` is applied to each display before it is read, so that a test can plant faults."""
    problem = solution.problem
    worked = solution.worked(problem.values, figures=False)
    if worked.taught:
        solution = Solution(solution.answers.taught)
        problem = solution.problem
    granted = [*worked.assumptions, *(sign for signs in worked.provisos.values() for sign in signs)]
    drawn = {} if problem.topic else next(values_where(problem, granted), {})
    page = _Page(solution, {**drawn, **problem.values})
    shown = replace(worked, sections=tuple(one for one in worked.sections if meets(problem, one.when, page.values)))
    parts = Wording(shown, page.notation, math.inf).parts()
    for part in parts * 2 * bool(problem.composite):  # Such a working uses some names before it defines them.
        page.read(part, change)
    page.report = report = Report()
    for part in parts:
        page.read(part, change)
    return report


class _Page:
    def __init__(self, solution: Any, values: Any) -> None:
        self.problem, self.values, self.report = solution.problem, values, Report()
        self.notation = notation_of(self.problem)
        self.numbers = {name: number.value for name, number in solution.answers.numbers(values).items()}
        self.known = self._parameters()
        self.definitions: dict[str, Nodes] = {}
        self.test, self.data = solution.analysis.at(values), []
        self.pair = hasattr(self.test, "at_gamma")
        count = self.problem.samples and put_values(self.problem.samples, values)
        if self.problem.composite:
            self.known |= self._estimates()
        elif hasattr(self.test, "call") and self.problem.hypotheses and (count or 0) <= _MOST_SAMPLES:
            generator = np.random.default_rng(1)
            with suppress(DeriveError, ArithmeticError, AttributeError):
                if self.problem.draws:
                    drawn = list(drawn_data(self.problem, values, 6))
                else:
                    drawn = [x for law in numeric_laws(self.problem, values) for x in law.sample(generator, 6)]
                self.data = sorted((x for x in drawn if math.isfinite(self._llr(x))), key=self._llr)

    def _name(self, item: Any) -> str:
        return key(
            self.notation.expand(item) if isinstance(item, str) else TextbookPrinter(self.notation).doprint(item)
        )

    def _llr(self, x: Any) -> float:
        return float(self.test.call("llr", x)) if self.pair else 0.0

    def _parameters(self) -> dict[str, Any]:
        first = self.notation.first_class
        names: dict[str, Any] = {"first index": self.notation.first_sample}
        with suppress(TypeError):
            priors = [float(put_values(prior, self.values)) for prior in self.problem.priors]
            names |= {self._name(rf"\prior{{{i}}}"): prior for i, prior in enumerate(priors)}
            costs = np.array([[put_values(cost, self.values) for cost in row] for row in self.problem.costs], float)
            names |= {f"C_{i + first}{j + first}": cost for (i, j), cost in np.ndenumerate(costs)}
        for name, value in self.values.items():
            with suppress(TypeError):
                listed = isinstance(value, tuple)
                names[key(self.notation.symbol(name)) + "_" * listed] = np.array(value, float)[()]
        names.pop(self._name(r"\PFA"), None)  # A level called α is also the size of any test.
        return names

    def _estimates(self) -> dict[str, Any]:
        """With unknown parameters, the symbols stand for their values on the problem's own data."""
        names: dict[str, Any] = {}
        for sample in (one for one in self.problem.composite.samples if one.observed is not None):
            with suppress(TypeError):
                data = np.array(sample.observed, float)
                names |= {f"{letter}_": data for letter in (sample.name, sample.name.upper())}
        for prefix, mark in (("mle", ""), ("mle_h0", "0")):
            for name, value in within(prefix, self.numbers).items():
                symbol = key(self.notation.symbol(name))
                names[rf"\hat{symbol}{(',' if '_' in symbol else '_') * bool(mark)}{mark}"] = value
        if "observed.llr" in self.numbers:
            llr = self.numbers["observed.llr"]
            names |= {self._name(r"\LLR"): llr, r"\Lambda": math.exp(-max(llr, 0))}
        return names

    def _at(self, x: Any) -> dict[str, Any]:
        """What the data settle. With several samples, `x` alone is the first of them."""
        problem, llr = self.problem, self._llr(x)
        names = {self._name(r"\LLR"): llr, self._name(r"\LLR(\obs)"): llr} if self.pair else {}
        names |= {self._name(r"\stat"): float(self.test.call("statistic", x))} if self.pair else {}
        if np.ndim(x):
            names |= {self._name(DATA[0]).partition("_")[0] + "_": x, "x_": x}
            names[self._name(r"\idx")] = self.known["first index"]
        if not problem.hypotheses[0].dimension:
            one, letter, stated = np.ravel(x)[0].item(), self._name(X), problem.hypotheses
            if problem.draws:
                one, letter, stated = self._sufficient(x, one)
                names[letter], names[self._name(rf"\LLR({letter})")] = one, llr
            laws = [law.replaced({problem.own.index: sp.S.Zero}) for law in stated]
            laws = [law.map(lambda expr: put_values(expr, self.values)) for law in laws]
            names[letter] = one
            with suppress(DeriveError, ArithmeticError):
                for i, law in enumerate(numeric_laws(replace(problem, samples=None, index=None), self.values, laws)):
                    density = math.exp(law.log_density(np.array([one]))[0])
                    names[self._name(rf"p({letter} \mid \H{i})")] = density
        return names

    def _sufficient(self, x: Any, first: Any) -> tuple[Any, str, Any]:
        """With random parameters: what the working takes as the observation, its letter, and its averaged laws."""
        case = self.test.case
        about = next((section.about for section in case.sections if section.about), None)
        if about is None or case.reduced.samples is not None or len(case.reduced.statistic) > 1:
            return first, self._name(X), case.hypotheses
        value = evaluate(case.reduced.statistic[0], {**as_floats(self.values), "x": x})
        return np.ravel(value)[0].item(), about.notation["x"], case.reduced.laws

    def _results(self, section: str) -> dict[str, float]:
        """What the section's symbols stand for. In the general working, the test at a gamma among the data's."""
        found = within(section, self.numbers)
        if section in _WORKING and self.data and self.pair:
            levels = sorted({self._llr(x) for x in self.data})
            gamma = float(np.mean(levels[(len(levels) - 1) // 2 :][:2]))
            found = {"gamma": gamma, **self.test.at_gamma(gamma)._asdict()}
            found["threshold"] = found["t"]
            found = found if found["pfa"] else {name: found[name] for name in ("gamma", "threshold")}  # It underflowed.
        if "threshold" in found and getattr(getattr(self.test, "case", None), "lattice", False):
            side = self.test.direction
            found["whole"] = side * np.ceil(side * found["threshold"] - 1e-9)
        return found

    def _names(self, section: str) -> tuple[dict[str, Any], dict[str, float]]:
        """What each symbol stands for in the section, and the section's results."""
        found = self._results(section)
        if section in (*_WORKING[3:], *_CRITERIA) and "whole" in found:
            found["threshold"] = found["whole"]
        results = {self._name(tex): found[name] for name, tex in _RESULTS.items() if name in found}
        names = results | self.known | ({self._name(r"\AUC"): self.numbers["auc"]} if "auc" in self.numbers else {})
        if section == "observation" and "observed.posterior.1" in self.numbers:
            names[self._name(r"\Prob(\H1 \mid \obs)")] = self.numbers["observed.posterior.1"]
        return names, found

    def read(self, part: Part, change: Callable[[str], str]) -> None:
        section = part.name.removeprefix("class_").removesuffix("_errors").removesuffix("_power")
        (names, found), at_data = self._names(section), {}
        if self.data:
            observed = section == "observation" and "observed.llr" in self.numbers
            x = np.array(self.problem.observed, self.data[0].dtype)[()] if observed else self.data[len(self.data) // 2]
            at_data = self._at(x)
        decides, on_a_range = self._decisions(section, found, names), False
        for block in part.blocks:
            if isinstance(block, Paragraph):
                on_a_range = block.prose[0].content.startswith("Where") or block.prose[-1].content.endswith("which")
                for run in block.prose[1:2] if block.prose[0].content.startswith("For short") else ():
                    self._chain(parse(run.content), at_data | names)
            for row in block.rows if isinstance(block, Display) else ():
                self._row(change(row.tex), at_data | names, [] if on_a_range else decides)

    def _decisions(self, section: str, found: dict[str, float], names: dict[str, Any]) -> list[tuple[Any, bool]]:
        """Sets of data, some of them close to the boundary, each with whether the test decides H1."""
        if section in ("glrt", "equal_tails") and {"p_value", "pfa"} <= found.keys():
            return [(names, found["p_value"] <= found["pfa"] * (1 + 1e-9))]
        if section not in ("threshold", *_CRITERIA) or "threshold" not in found or not (self.data and self.pair):
            return []
        return self._round_the_threshold(found["threshold"], names)

    def _round_the_threshold(self, t: float, names: dict[str, Any]) -> list[tuple[Any, bool]]:
        def margin(x: Any) -> float:
            return self.test.direction * (float(self.test.call("statistic", x)) - t)

        counts = self.problem.hypotheses[0].discrete and not np.ndim(self.data[0])
        points = [*np.arange(min(self.data), max(self.data) + 1)[:100]] if counts else self.data
        points = [x for x in points if math.isfinite(self._llr(x)) and abs(margin(x)) > 1e-3 * abs(t) + 1e-9]
        low, high = (next((x for x in points if (margin(x) > 0) == side), None) for side in (False, True))
        if low is not None and high is not None and not self.problem.hypotheses[0].discrete:
            points += [x for x in _either_side(margin, low, high) if math.isfinite(self._llr(x))]
        return [(self._at(x) | names, margin(x) > 0) for x in points]

    def _row(self, tex: str, names: dict[str, Any], decides: list[tuple[Any, bool]]) -> None:
        tex = source(_unboxed(parse(tex)))
        tex = re.sub(r"\\underset\{.*?\\gtrless\}\}", r"\\ge", re.sub(r"\\underset\{.*?\\lessgtr\}\}", r"\\le", tex))
        if tex.startswith(r"\text"):
            tex = rule[1] if len(rule := re.split(r" (?:when|if) \}", tex)) == 2 and "probability" not in tex else ""
        for place, statement in enumerate(statements(tex)):
            nodes = parse(statement.rstrip(".,").removeprefix(r"\text{with }"))
            heads = {node.head for node in nodes}
            if heads & (RELATIONS.keys() - {"="}) and not place:
                self._condition(nodes, decides)
            elif heads & {"=", r"\approx"} and "," not in heads:
                self._chain(nodes, names) if not tex.lstrip().startswith("x =") else self._condition(nodes, decides)

    def _reader(self, names: dict[str, Any], nudged: int = -1) -> Reader:
        names = dict(names)
        for name, nodes in self.definitions.items():
            with suppress(Unreadable):
                value = Reader(names).value(nodes)
                names.setdefault(name.removesuffix("^2"), math.sqrt(abs(value)) if name.endswith("^2") else value)
        return Reader(names, nudged)

    def _condition(self, nodes: Nodes, decides: list[tuple[Any, bool]]) -> None:
        verdicts = []
        for names, decision in decides:
            with suppress(Unreadable):
                verdicts.append(self._reader(names).holds(nodes) == decision)
        self._note(nodes, all(verdicts) if verdicts else None)

    def _chain(self, nodes: Nodes, names: dict[str, Any]) -> None:
        cuts = [at for at, node in enumerate(nodes) if node.head in ("=", r"\approx")]
        members = [nodes[a + 1 : b] for a, b in pairwise([-1, *cuts, len(nodes)])]
        if members[0][:1] and members[0][0].head == "g" and len(members) > 2 and source(members[-1]) == "0":
            members.pop()  # It is the equation of a boundary, which the data need not lie on.
        rough = any(nodes[at].head == r"\approx" for at in cuts)
        found = list(self._values(members, names, rough))
        if len(found) > 1 and (needed := self._needed(members[0])):
            found[0] = members[0], min(needed, key=lambda value: abs(value - found[-1][1])), 0.0
        if found and found[0][0] is not members[0] and _defines(members[0], found[0][0]):
            self.definitions[key(source(members[0]))] = found[0][0]
        agree = [_agree(*first[1:], *second[1:]) for first, second in pairwise(found)]
        self._note(nodes, all(agree) if agree else None, [value for _, value, _ in found])

    def _needed(self, name: Nodes) -> list[float]:
        """If the name is what the problem searches for, the answers of its searches."""
        unknown = self.problem.find or self.problem.samples or sp.Symbol("n")
        answers = [value for result, value in self.numbers.items() if result.endswith("_needed")]
        return answers if answers and key(source(name)) == self._name(unknown) else []

    def _values(self, members: list[Nodes], names: dict[str, Any], rough: bool) -> Iterator[tuple[Nodes, float, float]]:
        """Each member that can be read, with its value and how far the rounding of its decimals can move that."""
        for member in filter(None, members):
            with suppress(Unreadable):
                reader = self._reader(names)
                value = reader.value(member)
                rounded = [at for at, digits in enumerate(reader.decimals) if rough or len(digits.lstrip("0.")) > 3]
                yield member, value, sum(abs(self._reader(names, at).value(member) - value) for at in rounded)

    def _note(self, nodes: Nodes, true: bool | None, values: Any = "") -> None:
        if true:
            self.report.true += 1
        else:
            (self.report.unread if true is None else self.report.false).append(f"{source(nodes)}  {values}")


def _agree(a: float, slack: float, b: float, other: float) -> bool:
    return a == b or abs(a - b) <= 1e-6 * max(abs(a), abs(b)) + 1e-13 + 1.05 * (slack + other) < math.inf


def _defines(name: Nodes, formula: Nodes) -> bool:
    """Whether this is a name with a formula for it. A sum in rounded numbers is a result, and defines nothing."""
    symbolic = re.search("[A-Za-z]", re.sub(r"\\(frac|sqrt|left|right|cdot|times)", "", source(formula)))
    return bool(name) and len(name) == 1 + (name[0].head == "g") and bool(symbolic or "." not in source(formula))


def _either_side(margin: Callable[[Any], float], low: Any, high: Any) -> tuple[Any, Any]:
    """Two points by the boundary that lies between these, far enough from it for a rounded threshold."""
    step = high - low
    for _ in range(20):
        low, high = (low, middle) if margin(middle := (low + high) / 2) > 0 else (middle, high)
    nudge = step * max(0.01, 2e-3 * np.max(np.abs(high)) / np.max(np.abs(step)))
    return low - nudge, high + nudge


def _unboxed(nodes: Nodes) -> Nodes:
    spaced = (f" {source(node.parts[0])} " if node.head == r"\boxed" else node.tex for node in nodes)
    return parse("".join(spaced))
