"""Turn steps into blocks, by the macros in `templates/steps`."""

import re
from collections.abc import Mapping, Sequence
from copy import copy
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import jinja2
import sympy as sp
from markupsafe import Markup

from derive.documents.blocks import Block, Figures, Part, Point, Prose
from derive.documents.borrowing import cuts_at_theta
from derive.documents.dialects import in_dialect
from derive.documents.fitting import fit
from derive.documents.layouts import Folder, reporting_faults, template_loader
from derive.documents.letters import of_the_boundary
from derive.documents.markup import NEW_PARAGRAPH, read_blocks, read_prose
from derive.documents.naming import _mapped, with_sums_named
from derive.documents.notation import Notation
from derive.documents.vocabulary import Vocabulary, cancelled, for_any_class, joined
from derive.errors import Unsupported
from derive.figures.record import Label, Math, runs
from derive.model.problem import ProblemRecord
from derive.model.special import Q, Qinv
from derive.model.steps import Section, Worked
from derive.model.symbols import DATA
from derive.templates import DELIMITERS

_MACRO = re.compile(r"<%-?\s*macro\s+([A-Za-z]\w*)")
_ONLY_TAGS = re.compile(r"\s*(<%(?:(?!%>).)*%>\s*|<#(?:(?!#>).)*#>\s*)+")


class _WordingEnvironment(jinja2.Environment):
    def preprocess(self, source: str, name: str | None = None, filename: str | None = None) -> str:
        """A blank line in the source starts a paragraph, and any other line's end is a space, tags or no tags."""
        lines = []
        for line in source.splitlines():
            keeps_end = re.search(r"(?<![-+])%>$", line) and not _ONLY_TAGS.fullmatch(line) and "<%" in line
            lines.append(line[:-2] + "+%>" if keeps_end else line if line.strip() else NEW_PARAGRAPH)
        return "\n".join(lines)


@jinja2.pass_context
def _written(context: jinja2.runtime.Context, value: Any) -> Markup:
    return Markup(value) if isinstance(value, jinja2.Undefined) else context["written"](value)


@lru_cache(maxsize=8)
def _library(templates: Folder) -> tuple[jinja2.Environment, dict[str, list[str]]]:
    """The environment, and for each macro the files that define it, a course's own first."""
    environment = _WordingEnvironment(
        loader=template_loader(templates), autoescape=True, finalize=_written, **DELIMITERS
    )
    files: dict[str, list[str]] = {}
    for name in environment.list_templates(
        filter_func=lambda name: re.fullmatch(r"(own|ours)/steps/.*\.j2", name) is not None
    ):
        assert environment.loader is not None
        for macro in _MACRO.findall(environment.loader.get_source(environment, name)[0]):
            files.setdefault(macro, []).insert(0 if name.startswith("own") else len(files[macro]), name)
    return environment, files


@lru_cache(maxsize=256)
def _required(environment: jinja2.Environment, file: str, rule: str) -> list[str]:
    """The data that a macro declares with no default."""
    assert environment.loader is not None
    macros = environment.parse(environment.loader.get_source(environment, file)[0]).find_all(jinja2.nodes.Macro)
    return [
        one.name
        for macro in macros
        if macro.name == rule
        for one in macro.args[: len(macro.args) - len(macro.defaults)]
    ]


class Wording:
    """The wording of one worked problem, broken to a width in ems."""

    def __init__(
        self, worked: Worked, notation: Notation, width: float, templates: Folder = None, slides: bool = False
    ) -> None:
        self.worked, sums = with_sums_named(_as_taught(worked), notation.preset == "engineering")
        self.notation = notation
        self.width, self.templates, self.slides = width, templates, slides
        self._environment, self._files = _library(templates and Path(templates).resolve())
        self._modules: dict[str, Any] = {}
        self._vocabulary = words = Vocabulary(worked.problem, notation, sums)
        self._defined: set[str] = set()
        steps = (step for section in self.worked.sections for step in section.steps)
        self._sums = {step.data["name"].name: step.data for step in steps if step.rule == "named_sum"}
        self._inner: Wording | None = None
        self._when: tuple[sp.Basic, ...] = ()
        self._names = {name: getattr(words, name) for name in dir(Vocabulary) if not name.startswith("_")}
        self._names |= {"problem": worked.problem, "own": notation.own, "worked": self.worked, "slides": slides}
        self._names |= {
            "sp": sp,
            "oo": sp.oo,
            "Q": Q,
            "Qinv": Qinv,
            "statistics": notation.statistics,
            "patterns": notation.patterns,
        }
        self._names |= {"first_sample": notation.first_sample, "first_class": notation.first_class}
        self._names |= {function.__name__: function for function in (cancelled, for_any_class, joined)}
        self._names |= {"say": self.say, "has_wording": self._files.__contains__, "noted": self._noted}
        self._names |= {"decide": lambda place: self.say("decision", place=place)}
        self._names |= {"Decide": lambda place: _capitalised(self.say("decision", place=place))}
        self._names |= {"action": lambda place: self.say("action_label", place=place)}
        self._names |= {"mentions": self._mentions, "borrowed": notation.terms, "boundary_name": self._boundary_name}
        self._names |= {"part": None, "asks": lambda *results: True, "cited": lambda words: False}
        self._names["words"] = terms = SimpleNamespace()
        vars(terms).update({term: self.say(f"word_for_{term}") for term in ("pfa", "pd", "pmiss")})

    def say(self, rule: str, /, **data: Any) -> Markup:
        """The markup of a macro, which is given those of the data that it declares."""
        if rule not in self._files:
            raise LookupError(f"no file in templates/steps has a macro named {rule}")
        file, *replaced = self._files[rule]
        with reporting_faults(self.templates):
            macro = self._macro(file, rule)
            if replaced:  # A course's macro that expects what the step lacks must stop, not leave a gap in a sentence.
                known = self._macro(replaced[-1], rule).arguments
                lacking = (name for name in _required(self._environment, file, rule) if name not in known)
                data = {name: jinja2.StrictUndefined(f"the step {rule} has no '{name}'") for name in lacking} | data
            return macro(**{name: data[name] for name in macro.arguments if name in data})

    def _macro(self, file: str, rule: str) -> Any:
        if file not in self._modules:
            self._modules[file] = self._environment.get_template(file).make_module(self._names)
        return getattr(self._modules[file], rule)

    def _noted(self, rule: str) -> list[Mapping[str, Any]]:
        """The data of every step with this rule in the case that is being written."""
        sections = (section for section in self.worked.sections if section.when in ((), self._when))
        return [step.data for section in sections for step in section.steps if step.rule == rule]

    def _mentions(self, *patterns: str) -> bool:
        """Whether the teacher's question, that of the part or else the statement, has all of these."""
        part = self._names["part"]
        words = "".join(str(getattr(run, "tex", run)) for run in (part.text if part else self.worked.problem.statement))
        return all(re.search(pattern, words, re.IGNORECASE) for pattern in patterns)

    def _boundary_name(self) -> str | None:
        """What the question in hand calls the point between two regions."""
        part, problem = self._names["part"], self.worked.problem
        if self.notation.patterns and cuts_at_theta(problem, part.words if part else problem.words):
            return r"\theta"
        return of_the_boundary(problem, part.words if part else None)

    def prose(self, rule: str, /, **data: Any) -> Prose:
        return read_prose(self.say(rule, **data), self.notation)

    def blocks(self, rule: str, /, **data: Any) -> tuple[Block, ...]:
        """A step, followed by the meaning of each abbreviation and special function that it is the first to use."""
        if rule in ("named_sum", "named_value") and not self._is_due(rule, data):
            return ()
        abbreviations = self._vocabulary.abbreviations
        named = len(abbreviations)
        markup = self._markup(rule, data)
        for name, definition in self._sums.items():
            if re.search(rf"(?<![\w\\]){re.escape(name)}(?![a-z])", markup) and self._is_new(name, definition["sum"]):
                valued = definition.get("valued")
                due = valued and self._is_new(name, valued["value"])
                value = self.say("named_value", with_its_name=True, **definition["valued"]) if due else ""
                markup = f"{self.say('named_sum', **definition)} {value}{NEW_PARAGRAPH}{markup}"
        if len(abbreviations) > named:
            markup += NEW_PARAGRAPH + str(self.say("abbreviations", names=list(abbreviations.items())[named:]))
        fresh = self._vocabulary.functions - self._defined
        if fresh:
            markup += NEW_PARAGRAPH + str(self.say("definitions", fresh=fresh, known=frozenset(self._defined)))
            self._defined |= self._vocabulary.functions
        blocks = fit(read_blocks(markup, self.notation, self._figures), self.width)
        if blocks and self.slides:
            blocks += tuple(read_blocks(self.say("picture_for", step=rule, data=data), self.notation, self._figures))
        if blocks and self.slides and f"point_{rule}" in self._files:
            return Point(self.prose(f"point_{rule}", **data)), *blocks
        return blocks

    def _is_due(self, rule: str, data: Mapping[str, Any]) -> bool:
        """Whether a sum's name or value is given here. Among known laws, both wait for the name to be used."""
        name = data["name"].name
        if rule == "named_sum":
            return bool(self.worked.problem.composite) and self._is_new(name, data["sum"])
        self._sums[name] = {**self._sums[name], "valued": data}
        return f"{name} = {self._sums[name]['sum']}" in self._defined and self._is_new(name, data["value"])

    def _is_new(self, name: str, meaning: sp.Expr) -> bool:
        """Notes that the reader is told this, and says whether it is the first time."""
        new = (said := f"{name} = {meaning}") not in self._defined
        self._defined.add(said)
        return new

    def _markup(self, rule: str, data: Mapping[str, Any]) -> str:
        return str(self.say(rule, **data))

    def _figures(self, names: Sequence[str]) -> list[Block]:
        if names[:1] == ["beside"]:
            drawn = self._figures(names[1:]) if self.slides else ()
            return [replace(block, optional=True) for block in drawn if isinstance(block, Figures)]
        found, remarks = [], list[Any]()
        for name in filter(self.worked.figures.__contains__, names):
            try:
                found.append((name, self.worked.figures[name]))
            except Unsupported as reason:  # The working stands without a figure that cannot be drawn.
                remarks += read_blocks(str(self.say("no_figure", reason=str(reason))), self.notation, self._figures)
        figures = [(name, figure, self._caption(figure.caption)) for name, figure in found]
        return [*(Figures(tuple(figures[start : start + 2])) for start in range(0, len(figures), 2)), *remarks]

    def _caption(self, label: Label) -> Prose:
        def markup(run: Any) -> str:
            if isinstance(run, Math):
                return "$" + re.sub(r"<(\w+)>", lambda term: self.notation.term(term[1]), run.tex) + "$"
            return self._vocabulary.written(in_dialect(run, self.notation) if isinstance(run, str) else run)

        return read_prose("".join(map(markup, runs(label))), self.notation)

    def parts(self) -> list[Part]:
        """The sections, numbered. Each case counts on from the sections that come before the cases."""
        parts: list[Part] = []
        cases = list(dict.fromkeys(section.when for section in self.worked.sections if section.when))
        number = before_cases = 0
        case: Prose = ()
        for section in self.worked.sections:
            opens = bool(section.name) and section.when != self._when
            if opens:
                if section.when:
                    number = before_cases = before_cases if self._when else number
                    case = self.prose("case_heading", when=section.when, number=cases.index(section.when) + 1)
                else:
                    case = self.prose("after_cases") if len(cases) > 1 else ()
                self._when = section.when
                self._vocabulary.abbreviations.clear()
            if steps := self._steps(section):
                number += bool(section.name)
                title = self.prose(f"title_{section.name}") if section.name else ()
                place = number if section.name else None
                parts.append(Part(title, steps, place, case, opens and bool(case), section.name))
        return parts

    def _steps(self, section: Section) -> tuple[tuple[Block, ...], ...]:
        wording = self if section.about is None else self._about(section.about)
        return tuple(blocks for step in section.steps if (blocks := wording.blocks(step.rule, **step.data)))

    def _about(self, problem: ProblemRecord) -> "Wording":
        """The wording of steps in which a sufficient statistic is the observation."""
        if self._inner is None:
            several = problem.samples is not None or bool(problem.hypotheses[0].dimension)
            overrides = (*self.notation.overrides, ("x", problem.notation["x"]))
            notation = replace(self.notation, overrides=overrides, several=several)
            problem = replace(problem, ask=self.worked.problem.ask, words=self.worked.problem.words)
            # A copy, so that in a teacher's part it knows what has been shown.
            inner, worked = copy(self), replace(self.worked, problem=problem)
            Wording.__init__(inner, worked, notation, self.width, self.templates, self.slides)
            inner._names |= {name: self._names[name] for name in ("part", "asks", "cited")}
            inner._modules.clear()  # They hold the names as they were.
            self._inner = inner
        self._inner._defined, self._inner._when = self._defined, self._when
        return self._inner


def _as_taught(worked: Worked) -> Worked:
    """With the results that go with the sections, and the sample mean under its own name."""
    if worked.taught is not None:
        worked = replace(worked, formulas=worked.taught.formulas, numbers=worked.taught.numbers, taught=None)
    if not worked.problem.on_mean:
        return worked
    own = worked.problem.own

    def named(expr: sp.Basic) -> sp.Basic:
        """A search for the sample size has the mean of any number of samples."""
        totals = (one for one in expr.atoms(sp.Sum) if one.function == DATA[own.index])
        return expr.xreplace({total / (total.limits[0][2] + 1): own.statistic for total in totals})

    return replace(worked, sections=_mapped(worked.sections, named))


def _capitalised(markup: Markup) -> Markup:
    return Markup(str(markup[:1]).upper() + str(markup[1:]))
