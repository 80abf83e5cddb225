"""Evaluate every display of a solution as it is printed, and compare it with the problem's checked numbers.

The members of a chain of equalities must agree, to their printed figures. An inequality on the data, and a rule in a
box, must decide as the test does, just either side of its boundary. A name that has no value of its own is defined
by its formula, which is then tested wherever the name is used.
"""

import math
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import Any

import numpy as np

from benchmarks.documents.drawn import KnownLaws
from benchmarks.documents.meanings import CRITERIA, Decisions, Names, UnknownParameters
from benchmarks.documents.reading import RELATIONS, Reader, Unreadable, key, with_bars_paired
from derive.documents.blocks import Display, Paragraph, Part
from derive.documents.breaking import statements
from derive.documents.formula import Nodes, parse, source
from derive.documents.wording import Wording
from derive.evaluation.settings import meets, values_where
from derive.solution import Solution

_EQUAL = ("=", r"\approx")
_BOUNDARY = re.compile(r"(T_\d|[^=]*x_\d[^=]*[-+][^=]*|[^=]*[-+][^=]*x_\d[^=]*) = -?[\d.]+$")
_ROUNDED = re.compile(r"\.\d{3}")
_ORDERS = RELATIONS.keys() - {"="}


@dataclass
class Report:
    true: int = 0
    false: list[str] = field(default_factory=list)
    definitions: list[str] = field(default_factory=list)
    """They give a name its meaning, and so are neither true nor false."""
    unread: list[str] = field(default_factory=list)

    def __add__(self, other: "Report") -> "Report":
        return Report(*(mine + theirs for mine, theirs in zip(vars(self).values(), vars(other).values(), strict=True)))


def read_back(solution: Any, change: Callable[[str], str] = str) -> Report:
    """`change` is applied to each display before it is read, so that a test can plant faults.

    Each of a teacher's parts is read as it is worked when it stands alone.
    """
    problem = solution.problem
    if problem.parts:
        asking = (solution.part(one.part.letter) for one in solution.parts() if one.request.questions)
        return sum((read_back(part, change) for part in asking), Report())
    worked = solution.worked(problem.values, figures=False)
    if worked.taught:
        solution = Solution(solution.answers.taught)
        problem = solution.problem
    granted = [*worked.assumptions, *(sign for signs in worked.provisos.values() for sign in signs)]
    values = {**({} if problem.topic else next(values_where(problem, granted), {})), **problem.values}
    page = _Page((UnknownParameters if problem.composite else KnownLaws)(solution, values), change)
    shown = replace(worked, sections=tuple(one for one in worked.sections if meets(problem, one.when, values)))
    parts = Wording(shown, page.meanings.notation, math.inf).parts()
    page.read_ahead(parts)
    for part in parts:
        page.read(part)
    return page.report


class _Page:
    def __init__(self, meanings: KnownLaws | UnknownParameters, change: Callable[[str], str]) -> None:
        self.meanings, self.change, self.report = meanings, change, Report()
        self.definitions: dict[str, Nodes] = {}
        self.section = self.criterion = ""

    def read_ahead(self, parts: Sequence[Part]) -> None:
        """A working uses some names before it defines them, as in "L = w'x, where w = ..."."""
        displays = (block for part in parts for block in part.blocks if isinstance(block, Display))
        for nodes in reversed([one for block in displays for row in block.rows for one in _statements(row.tex)]):
            self._define(_members(nodes, ("=",)), {}, readable=False)

    def read(self, part: Part) -> None:
        self.section = part.name.removeprefix("class_").removesuffix("_errors").removesuffix("_power")
        self.criterion = self.section if self.section in CRITERIA else self.criterion
        names, decisions = self.meanings.in_section(
            self.criterion if self.section in ("numbers", "case") else self.section.replace("observed", "observation")
        )
        on_a_range = False
        for block in part.blocks:
            if isinstance(block, Paragraph):
                on_a_range = block.prose[0].content.startswith("Where") or block.prose[-1].content.endswith("which")
                for run in (run for run in block.prose if run.math):
                    self._define(_members(parse(with_bars_paired(run.content)), ("=",)), names, inline=True)
            for row in block.rows if isinstance(block, Display) else ():
                listed = (run.content for run in row.reason if run.math and run.content.startswith("j ="))
                classes = [*map(int, re.findall(r"\d+", "".join(listed)))]
                self._row(self.change(row.tex), names, [] if on_a_range else decisions, classes)

    def _row(self, tex: str, names: Names, decisions: Decisions, classes: Sequence[int]) -> None:
        found = [*_statements(tex)]
        if len(found) > 1 and (point := self._point(found[-1], names)) is not None:
            found, names = found[:-1], names | {names["variable"]: point}
        for place, nodes in enumerate(found):
            heads = {node.head for node in nodes}
            if heads & _ORDERS and not place:
                self._inequality(nodes, names, decisions)
            elif _BOUNDARY.match(source(nodes)) or "x_" in names and re.match(r"x_\d =", source(nodes)):
                self._boundary(nodes, decisions)
            elif source(nodes).startswith("x =") and decisions:
                self._condition(nodes, decisions)
            elif heads & {*_EQUAL} and not heads & {",", r"\sim", *_ORDERS} and not re.match("[ijk] =", source(nodes)):
                self._equation(nodes, names, classes)

    def _point(self, where: Nodes, names: Names) -> Any:
        """The x at which to read a row that ends with its root, or with a range that the data are not in."""
        reader, ends, sides = self._reader(names), _members(where, _ORDERS), _members(where, _EQUAL)
        with suppress(Unreadable):
            if len(ends) == 3 and key(source(ends[1])) == names["variable"] and not reader.holds(where):
                return (reader.value(ends[0]) + reader.value(ends[2])) / 2
            if len(sides) > 1 and key(source(sides[0])) == names["variable"] and "," not in source(where):
                root, rounded = reader.value(sides[-1]), _ROUNDED.search(source(sides[-1]))
                return (lambda inner: inner.estimate(root, 5e-4 * abs(root))) if rounded else root
        return None

    def _reader(self, names: Names, nudged: int = -1) -> Reader:
        return Reader(self.definitions | names, nudged)

    def _inequality(self, nodes: Nodes, names: Names, decisions: Decisions) -> None:
        sides = _members(nodes, _ORDERS)
        if len(named := _members(sides[0], _EQUAL)) == 2 and decisions:  # As in T = w'x ≥ t.
            nodes = nodes[len(named[0]) + 1 :]
        elif any(node.head in _EQUAL for node in sides[-1]) and len(sides) == 2:  # As in T ≥ c = z.
            self._equation(sides[-1], names)
            nodes = nodes[: len(nodes) - len(sides[-1])] + _members(sides[-1], _EQUAL)[0]
        if self.section.endswith("_needed"):
            self._bound(nodes, names)
        elif self.section.endswith(("_bounds", "_bound")):
            self._condition(named[0] + nodes[len(sides[0]) :], [(names, True)])
        elif self.section == "interval" and len(sides) == 3:
            ends = [self.meanings.numbers.get(f"interval.{end}") for end in ("lo", "hi")]
            found = [next(self._values([side], names, True), None) for side in sides[::2]]
            pairs = [(*one[1:], end, 0.0) for one, end in zip(found, ends, strict=True) if one and end is not None]
            self._note(nodes, all(_agree(*pair) for pair in pairs) if pairs else None)
        else:
            self._condition(nodes, decisions)

    def _condition(self, nodes: Nodes, decisions: Decisions) -> None:
        verdicts = []
        for names, decision in decisions:
            with suppress(Unreadable):
                verdicts.append(self._reader(names).holds(nodes) == decision)
        self._note(nodes, all(verdicts) if verdicts else None)

    def _boundary(self, nodes: Nodes, decisions: Decisions) -> None:
        """The test decides H1 on one side of it, whichever that is."""
        side, same = parse(source(nodes).replace("=", "<")), set()
        with suppress(Unreadable):
            same = {self._reader(names).holds(side) == decision for names, decision in decisions}
        self._note(nodes, len(same) == 1 if same else None)

    def _bound(self, nodes: Nodes, names: Names) -> None:
        """A step of a search holds on one side of the answer alone: for a whole number, from the answer up."""
        answer, verdict = self.meanings.numbers.get(self.section.replace("rule_", "rule.")), None
        with suppress(Unreadable, TypeError):
            whole = "samples" in self.section
            points = (answer - 1, answer) if whole else (answer * 0.999, answer * 1.001)
            below, above = (self._reader(names | {self.meanings.unknown: at}).holds(nodes) for at in points)
            verdict = above and not below if whole else above != below
        self._note(nodes, verdict)

    def _equation(self, nodes: Nodes, names: Names, classes: Sequence[int] = ()) -> None:
        """One about the class `i` or `j` is read for each class."""
        members = [*filter(None, _members(nodes, _EQUAL))]
        index = re.search(r"(?:H|\\omega|^g)_([ij])", key(source(members[0])))
        if source(members[0]).startswith("g") and len(members) > 2 and source(members[-1]) == "0":
            members.pop()  # It is the equation of a boundary, which the data need not lie on.
        if re.match(r"\\ell\(", key(source(members[0]))) and isinstance(self.meanings, UnknownParameters):
            return self._note(nodes, self._likelihood(members[-1], names))
        if members[0][0].head == r"\hat" and isinstance(self.meanings, UnknownParameters):
            names = names | self.meanings.fits[bool(re.search(r"0(\^2)?$", key(source(members[0]))))]
        rough = any(node.head == r"\approx" for node in nodes)
        first = names["first class"]
        places = (
            [{index[1]: at} for at in classes or range(first, first + len(self.meanings.problem.priors))]
            if index
            else [{}]
        )
        chains = [self._chain(members, names | place, rough) for place in places]
        verdicts = [_agree(*one[1:], *other[1:]) for chain in chains for one, other in pairwise(chain)]
        defines = self._define(members, names)
        if defines and not verdicts:
            return self.report.definitions.append(source(nodes))
        self._note(nodes, all(verdicts) if verdicts else None, [value for _, value, _ in chains[0]])

    def _chain(self, members: list[Nodes], names: Names, rough: bool) -> list[tuple[Nodes, Any, float]]:
        name = key(source(members[0]))
        # A formula that restates a name is not compared with itself.
        restated = name not in names and source(self.definitions.get(name, ())) in map(source, members[1:])
        restated = restated or bool(re.fullmatch(r"g_\d+\(\*?x\)", name))  # Each criterion has its own.
        found = list(self._values(members[restated:], names, rough))
        later = [one for one in found if one[0] is not members[0]]
        if later and (values := self.meanings.candidates(name, self._reader(names))):
            return [(members[0], min(values, key=lambda value: abs(value - later[-1][1])), 0.0), *later]
        return found

    def _likelihood(self, formula: Nodes, names: Names) -> bool | None:
        """Between the estimates under H0 and the free ones, it rises by the log-likelihood ratio of the data."""
        fits = self.meanings.fits
        with suppress(Unreadable, KeyError):
            if fits[0].keys() == fits[1].keys() and not self.meanings.problem.composite.cells:
                free, null = (self._reader(names | fit).value(formula) for fit in fits)
                return _agree(free - null, 1e-6, max(self.meanings.numbers["observed.llr"], 0), 0)
        return None

    def _define(self, members: list[Nodes], names: Names, inline: bool = False, readable: bool = True) -> bool:
        """Whether this gives a formula to a name that has no value. Rounded numbers are results, and define nothing."""
        name = key(source(members[0]))
        if not _is_name(members[0]) or name in names or inline and name in self.definitions:
            return False
        formulas = [one for one in members[1:] if _is_symbolic(one) or not (inline or _ROUNDED.search(source(one)))]
        if formulas:
            read = (one for one, _, _ in self._values(formulas * readable, names, False))
            self.definitions[name] = next(read, formulas[-1])
        return bool(formulas)

    def _values(self, members: list[Nodes], names: Names, rough: bool) -> Iterator[tuple[Nodes, Any, float]]:
        """Each member that can be read, with its value and how far the rounding of its decimals can move that."""
        for member in filter(None, members):
            with suppress(Unreadable):
                reader = self._reader(names)
                value = reader.value(member)
                rounded = [at for at, digits in enumerate(reader.rough) if rough or len(digits.lstrip("0.")) > 3]
                yield member, value, sum(abs(self._reader(names, at).value(member) - value) for at in rounded)

    def _note(self, nodes: Nodes, true: bool | None, values: Any = "") -> None:
        if true:
            self.report.true += 1
        else:
            (self.report.unread if true is None else self.report.false).append(f"{source(nodes)}  {values}")


def _statements(tex: str) -> Iterator[Nodes]:
    """Those of a row. Of a rule in words, its condition."""
    tex = with_bars_paired(source(_unboxed(parse(tex))))
    tex = re.sub(r"\\underset\{.*?\\gtrless\}\}", r"\\ge", re.sub(r"\\underset\{.*?\\lessgtr\}\}", r"\\le", tex))
    tex = re.sub(r"\\text\{ ?(with|and|so|where) \}(?![^=]*\\[lg]e)", "", tex).strip()
    if tex.startswith(r"\text"):
        tex = rule[1] if len(rule := re.split(r" (?:when|if) \}", tex)) == 2 and "probability" not in tex else ""
    return (parse(statement.rstrip(".,")) for statement in statements(tex))


def _is_name(nodes: Nodes) -> bool:
    """A symbol, which may have its argument after it."""
    called = len(nodes) == 2 and nodes[1].fence and not nodes[0].tex.endswith(" ")
    called = called and nodes[0].head not in ("Q", r"\Phi") and not re.search(r"\\mid|\\[lg]e|[<>]", nodes[1].tex)
    return bool((len(nodes) == 1 or called) and re.match(r"(?!\\frac)\*?\\?[A-Za-z]", key(source(nodes))))


def _members(nodes: Nodes, signs: Any) -> list[Nodes]:
    cuts = [at for at, node in enumerate(nodes) if node.head in signs]
    return [nodes[a + 1 : b] for a, b in pairwise([-1, *cuts, len(nodes)])]


def _agree(a: Any, slack: Any, b: Any, other: Any) -> bool:
    if np.shape(a) != np.shape(b) or np.array_equal(a, b):
        return np.array_equal(a, b)
    room = 1e-6 * max(np.max(np.abs(a)), np.max(np.abs(b))) + 1e-13 + 1.05 * (slack + other)
    return bool(np.all(np.abs(a - b) <= room) and np.all(room < math.inf))


def _is_symbolic(formula: Nodes) -> bool:
    return bool(re.search("[A-Za-z]", re.sub(r"\\(frac|sqrt|left|right|cdot|times)", "", source(formula))))


def _unboxed(nodes: Nodes) -> Nodes:
    spaced = (f" {source(node.parts[0])} " if node.head == r"\boxed" else node.tex for node in nodes)
    return parse("".join(spaced))
