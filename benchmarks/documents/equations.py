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
from itertools import combinations, pairwise
from typing import Any

import numpy as np

from benchmarks.documents.boundaries import separates
from benchmarks.documents.drawn import KnownLaws
from benchmarks.documents.meanings import CRITERIA, Decisions, Meanings, Names
from benchmarks.documents.reading import RELATIONS, Reader, Unreadable, key, with_bars_paired
from benchmarks.documents.statements import agree, is_name, is_symbolic, members_of, statements_in
from benchmarks.documents.tables import CUMULANTS
from benchmarks.documents.unknowns import UnknownParameters
from derive.documents.blocks import Display, Paragraph, Part
from derive.documents.formula import Nodes, parse, source, split
from derive.documents.wording import Wording
from derive.evaluation.settings import meets, values_where
from derive.solution import Solution

Chain = list[tuple[Nodes, Any, float]]
"""Members, each with its value and how far rounding can move that."""

_EQUAL = ("=", r"\approx")
_BOUNDARY = re.compile(r"(T_\d|[^=]*x_\d[^=]*[-+][^=]*|[^=]*[-+][^=]*x_\d[^=]*) = -?[\d.]+$")
_BETWEEN = re.compile(r"(?:H|\\omega)_\{?(\d+)\}?, (?:H|\\omega)_\{?(\d+)\}?\\colon(?: \\quad)?(.*=.*)")
_DISCRIMINANT = re.compile(r"g_\d+\(\*?x\)")
"""Each criterion has its own."""
_CONSTANT = r"\text{const}"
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
    with np.errstate(all="ignore"):
        for part in parts:
            page.read(part)
    return page.report


class _Page:
    def __init__(self, meanings: Meanings, change: Callable[[str], str]) -> None:
        self.meanings, self.change, self.report = meanings, change, Report()
        self.definitions: dict[str, Nodes] = {}
        self.section = self.criterion = ""

    def read_ahead(self, parts: Sequence[Part]) -> None:
        """A working uses some names before it defines them, as in "L = w'x, where w = ..."."""
        displays = (block for part in parts for block in part.blocks if isinstance(block, Display))
        for nodes in reversed([one for block in displays for row in block.rows for one in statements_in(row.tex)]):
            self._define(members_of(nodes, ("=",)), {}, readable=False)

    def read(self, part: Part) -> None:
        self.section = part.name.removeprefix("class_").removesuffix("_errors").removesuffix("_power")
        self.criterion = self.section if self.section in CRITERIA else self.criterion
        names, decisions = self.meanings.in_section(
            self.criterion if self.section in ("numbers", "case") else self.section.replace("observed", "observation")
        )
        said, rules = Names(), decisions
        for block in part.blocks:
            if isinstance(block, Paragraph):
                said, rules = self._paragraph(block, names, decisions)
            for row in block.rows if isinstance(block, Display) else ():
                listed = (run.content for run in row.reason if run.math and run.content.startswith("j ="))
                classes = [*map(int, re.findall(r"\d+", "".join(listed)))]
                self._row(self.change(row.tex), names | said, rules, classes)

    def _paragraph(self, block: Paragraph, names: Names, decisions: Decisions) -> tuple[Names, Decisions]:
        """The names and the data for the displays after it. "Where L = ..." keeps the data of which that is true."""
        formulas = [members_of(parse(with_bars_paired(run.content)), ("=",)) for run in block.prose if run.math]
        for members in formulas:
            self._define(members, names, inline=True)
        if block.prose[0].content.startswith("Where") and formulas:
            chains = (([*self._values(formulas[0], at, False)], at, decision) for at, decision in decisions)
            decisions = [
                (at, one) for found, at, one in chains if len(found) == 2 and agree(*found[0][1:], *found[1][1:])
            ]
        elif block.prose[-1].content.endswith("which"):  # The least threshold at which the next inequality holds.
            threshold, statistic = self.meanings.name(r"\thr"), self.meanings.name(r"\stat")
            decisions = [(at | {threshold: at[statistic]}, one) for at, one in decisions if statistic in at]
        said = self.meanings.after("".join(run.content for run in block.prose))
        for lead, run in pairwise(block.prose):
            if lead.content.endswith("Write ") and len(members := members_of(parse(run.content), ("=",))) == 2:
                said[key(source(members[0]))] = members[1]
        return said, decisions

    def _row(self, tex: str, names: Names, decisions: Decisions, classes: Sequence[int]) -> None:
        found = [*statements_in(tex)]
        if len(found) > 1 and (point := self._point(found[-1], names)) is not None:
            found, names = found[:-1], names | {names["variable"]: point}
        for place, nodes in enumerate(found):
            heads = {node.head for node in nodes}
            if between := _BETWEEN.fullmatch(source(nodes)):
                pair = [int(one) - names["first class"] for one in between.groups()[:2]]
                self._boundary(parse(between[3]), names, [], pair)
            elif r"\text{ or }" in heads and heads & _ORDERS and not place:
                self._two_sided(nodes, names, decisions)
            elif heads & _ORDERS and not place:
                self._inequality(nodes, names, decisions)
            elif _BOUNDARY.match(source(nodes)) or "x_" in names and re.match(r"x_\d =", source(nodes)):
                self._boundary(nodes, names, decisions)
            elif source(nodes).startswith("x =") and decisions:
                self._condition(nodes, decisions)
            elif heads & {*_EQUAL} and not heads & {",", r"\sim", *_ORDERS} and not re.match("[ijk] =", source(nodes)):
                self._equation(nodes, names, classes)

    def _point(self, where: Nodes, names: Names) -> Any:
        """The x at which to read a row that ends with its root, or with a range that the data are not in."""
        reader, ends, sides = self._reader(names), members_of(where, _ORDERS), members_of(where, _EQUAL)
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
        sides = members_of(nodes, _ORDERS)
        if len(named := members_of(sides[0], _EQUAL)) == 2 and decisions:  # As in T = w'x ≥ t.
            nodes = nodes[len(named[0]) + 1 :]
        elif any(node.head in _EQUAL for node in sides[-1]) and len(sides) == 2:  # As in T ≥ c = z.
            self._equation(sides[-1], names)
            nodes = nodes[: len(nodes) - len(sides[-1])] + members_of(sides[-1], _EQUAL)[0]
        if self.section.endswith("_needed") or self.section == "clt":
            self._bound(nodes, names)
        elif self.section.endswith(("_bounds", "_bound")):
            self._condition(named[0] + nodes[len(sides[0]) :], [(names, True)])
        elif self.section == "interval" and len(sides) == 3:
            ends = [self.meanings.numbers.get(f"interval.{end}") for end in ("lo", "hi")]
            found = [next(self._values([side], names, True), None) for side in sides[::2]]
            pairs = [(*one[1:], end, 0.0) for one, end in zip(found, ends, strict=True) if one and end is not None]
            self._note(nodes, all(agree(*pair) for pair in pairs) if pairs else None)
        else:
            self._condition(nodes, decisions)

    def _two_sided(self, nodes: Nodes, names: Names, decisions: Decisions) -> None:
        """Critical values that are left as letters are put just past the data that the test accepts."""
        clauses, constants = [], Names()
        for clause in split(nodes, r"\text{ or }"):
            statistic, *_, bound = members_of(clause, _ORDERS)
            first, *others = members_of(bound, _EQUAL)
            if others:
                self._equation(bound, names)
            elif re.fullmatch(r"[a-z]_\d", key(source(first))) and decisions:
                with suppress(Unreadable, ValueError):
                    kept = [self._reader(at).value(statistic) for at, rejected in decisions if not rejected]
                    constants[key(source(first))] = max(kept) + 1e-9 if clauses else min(kept) - 1e-9
            clauses.append(source(clause[: len(clause) - len(bound)] + first))
        self._condition(parse(r" \text{ or } ".join(clauses)), [(at | constants, one) for at, one in decisions])

    def _condition(self, nodes: Nodes, decisions: Decisions) -> None:
        verdicts = []
        for names, decision in decisions:
            with suppress(Unreadable):
                verdicts.append(self._reader(names).holds(nodes) == decision)
        self._note(nodes, all(verdicts) if verdicts else None)

    def _boundary(self, nodes: Nodes, names: Names, decisions: Decisions, classes: Sequence[int] = ()) -> None:
        """The decision is one thing on one side of it, whichever that is, and another on the other."""
        left, *_, right = members_of(nodes, _EQUAL)
        side, verdict = parse(f"{source(left)} < {source(right)}"), None

        def margin(x: Any) -> float:
            reader = self._reader(names | {"x_": x} if np.ndim(x) else names | {names["variable"]: x})
            return reader.value(left) - reader.value(right)

        with suppress(Unreadable):
            if decisions:
                verdict = len({self._reader(at).holds(side) == decision for at, decision in decisions}) == 1
            elif isinstance(self.meanings, KnownLaws) and self.meanings.laws:
                verdict = separates(self.meanings, margin, self.criterion, classes)
        self._note(nodes, verdict)

    def _bound(self, nodes: Nodes, names: Names) -> None:
        """A step of a search holds on one side of the answer alone: for a whole number, from the answer up."""
        result = "clt.samples_needed" if self.section == "clt" else self.section.replace("rule_", "rule.")
        numbers, verdict = self.meanings.numbers, None
        answer = numbers.get(result, numbers.get(result.replace("map_", "map.")))
        with suppress(Unreadable, TypeError):
            whole = "samples" in result
            points = (answer - 1, answer) if whole else (answer * 0.999, answer * 1.001)
            below, above = (self._reader(names | {self.meanings.unknown: at}).holds(nodes) for at in points)
            verdict = above and not below if whole else above != below
        self._note(nodes, verdict)

    def _equation(self, nodes: Nodes, names: Names, classes: Sequence[int] = ()) -> None:
        """One about the class `i` or `j` is read for each class."""
        members = [*filter(None, members_of(nodes, _EQUAL))]
        index = re.search(r"(?:H|\\omega|^g)_([ij])", key(source(members[0])))
        if source(members[0]).startswith("g") and len(members) > 2 and source(members[-1]) == "0":
            members.pop()  # It is the equation of a boundary, which the data need not lie on.
        tex, rough = source(nodes), any(node.head == r"\approx" for node in nodes)
        first = names["first class"]
        listed = classes or range(first, first + len(self.meanings.problem.priors))
        places = [{index[1]: at} for at in listed] if index else self.meanings.settings(self.section, tex)
        settings = [names | place for place in places]
        if members[0][0].head == r"\hat":  # An estimate is given in terms of the other estimates.
            under_h0 = bool(re.search(r"0(\^2)?$", key(source(members[0]))))
            settings = [at | at.get("fits", ({}, {}))[under_h0] for at in settings]
        chains = [chain for at in settings for chain in self._chains(members, at, rough)]
        floor = 0.0 if re.match(r"[pfL]\(" if "L()" in names else r"[pf]\(", tex) else 1e-13  # A density may be tiny.
        verdicts = [agree(*one[1:], *other[1:], floor) for chain in chains for one, other in combinations(chain, 2)]
        defines = self._define(members, names)
        if defines and not verdicts:
            return self.report.definitions.append(tex)
        self._note(nodes, all(verdicts) if verdicts else None, [[one[1] for one in chain] for chain in chains[:4]])

    def _chains(self, members: list[Nodes], names: Names, rough: bool) -> Iterator[Chain]:
        """The lists of numbers that must agree for the members to be equal."""
        heads = {node.head for member in members for node in member}
        with suppress(Unreadable):
            if r"\pm" in heads:
                for sign, end in (("-", "lo"), ("+", "hi")):
                    signed = [parse(source(one).replace(r"\pm", sign)) for one in members]
                    ends = [((), self.meanings.numbers[f"interval.{end}"], 0.0)] if self.section == "interval" else []
                    yield [*ends, *self._values(signed, names, rough)]
            elif _CONSTANT in heads:
                moved = names | self.meanings.varied(names, source(members[0]))
                after = {member: value for member, value, _ in self._values(members, moved, rough)}
                found = self._chain(members, names, rough)
                yield [one for one in found if _CONSTANT not in source(one[0])]
                yield [
                    (member, after[member] - value, 2 * slack + 1e-9)
                    for member, value, slack in found
                    if member in after
                ]
            elif key(members[-1][0].tex) in CUMULANTS:
                yield [(member, self._cumulant(member, names), 0.0) for member in members]
            else:
                yield self._chain(members, names, rough)

    def _cumulant(self, member: Nodes, names: Names) -> complex:
        """Of a sum of independent laws and a constant, at one frequency."""
        reader, u = self._reader(names), 0.37
        return sum(
            law(u, *map(reader.value, split(term[-1].parts[0], ",")))
            if (law := CUMULANTS.get(key(term[0].tex)))
            else 1j * u * reader.value(term)
            for term in split(member, "+")
        )

    def _chain(self, members: list[Nodes], names: Names, rough: bool) -> Chain:
        name = key(source(members[0]))
        # A formula that restates a name is not compared with itself.
        restated = not _has_meaning(members[0], names) and source(self.definitions.get(name, ())) in map(
            source, members[1:]
        )
        restated = restated or not (rough and self.section == "observed") and bool(_DISCRIMINANT.fullmatch(name))
        found = list(self._values(members[restated:], names, rough))
        later = [one for one in found if one[0] is not members[0]]
        if later and (values := self.meanings.candidates(name, self._reader(names))):
            return [(members[0], min(values, key=lambda value: abs(value - later[-1][1])), 0.0), *later]
        return found

    def _define(self, members: list[Nodes], names: Names, inline: bool = False, readable: bool = True) -> bool:
        """Whether this gives a formula to a name that has no value. Rounded numbers are results, and define nothing."""
        name = key(source(members[0]))
        if not is_name(members[0]) or _has_meaning(members[0], names) or inline and name in self.definitions:
            return False
        if readable and name in self.definitions and not self.meanings.is_general(self.section):
            return False
        formulas = [one for one in members[1:] if is_symbolic(one) or not (inline or _ROUNDED.search(source(one)))]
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


def _has_meaning(name: Nodes, names: Names) -> bool:
    """Whether it has a value already, or is a power or a call of something that has."""
    spelt = key(source(name))
    return bool({spelt, re.sub(r"\^(2|-1)$", "", spelt), re.sub(r"\(.*\)$", "()", spelt)} & names.keys())
