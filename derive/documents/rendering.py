"""From worked problems to the text of a document."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from derive.documents.blocks import Part, Prose, Run
from derive.documents.borrowing import with_named_sum
from derive.documents.deck import deck
from derive.documents.glossing import glossed
from derive.documents.layouts import Folder, layout
from derive.documents.macros import commands
from derive.documents.notation import Choice, Notation, notation_of
from derive.documents.parts import as_asked, lettered
from derive.documents.wording import Wording
from derive.documents.writers import WRITERS, LatexWriter, MarkdownWriter, SlideWriter, lettering_of
from derive.errors import InputError
from derive.figures.drawing import Size
from derive.figures.lettering import Lettering
from derive.model.problem import ProblemRecord
from derive.model.steps import Worked

STYLES = ("solution", "slides", "question", "fragment", "macros")
FORMATS = tuple(WRITERS)

_EM = 10.95
"""In points, at the size of our pages."""


@dataclass(frozen=True)
class _Room:
    width: float
    """In ems."""
    whole: Size
    half: Size


_PAGE = _Room(42.9, Size(10.0, 5.4), Size(7.9, 5.8))
_SLIDE = _Room(math.inf, Size(11.5, 5.7), Size(6.9, 5.1))
"""Each frame fits its own blocks, since a picture may take part of its width."""
_ANYWHERE = _Room(28.0, Size(10.4, 5.9), Size(5.2, 4.8))
"""The narrowest place that a fragment is likely to land in: a 4:3 frame."""


def render(
    worked: Worked,
    style: str = "solution",
    format: str = "tex",
    *,
    notation: Choice = None,
    templates: Folder = None,
    handout: bool = False,
    prefix: str | None = None,
    keep_picture: Callable[[str, bytes], str] | None = None,
) -> str:
    """The text of a document.

    `notation` is a preset's name or a mapping like a problem's [notation] table, and `templates` a folder that is
    searched before ours. `handout` prints each slide once, and `prefix` starts the names of macros. In Markdown,
    `keep_picture(name, png)` stores a figure and returns its link; without it, figures go into the text.
    """
    for kind, choice, known in (("style", style, STYLES), ("format", format, FORMATS)):
        if choice not in known:
            raise InputError(f"There is no {kind} '{choice}'. Choose from {', '.join(known)}.")
    if style in ("slides", "macros") and format != "tex":
        raise InputError(
            f"The style '{style}' is LaTeX, so it can be written only as .tex" + " or .pdf" * (style == "slides") + "."
        )
    symbols = _notation(worked, notation)
    room = {"fragment": _ANYWHERE if format == "tex" else _PAGE, "slides": _SLIDE}.get(style, _PAGE)
    wording = Wording(worked, symbols, room.width, templates, slides=style == "slides")
    writer = WRITERS[format](symbols, room.whole, room.half)
    if isinstance(writer, MarkdownWriter):
        writer.keep = keep_picture
    context: dict[str, Any] = {"writer": writer, "title": wording.prose("problem_title"), "problem": worked.problem}
    if style == "slides":
        chapters = [
            _chapter((), wording, context["title"] if worked.problem.title else wording.prose("title_of_statement"))
        ]
        return layout("slides.tex.j2", templates, chapters=chapters, handout=handout, title_page=False, **context)
    if style == "macros":
        return layout("macros.tex.j2", templates, commands=commands(worked, symbols, prefix), **context)
    statement = () if style == "fragment" else wording.blocks("problem_statement", question=style == "question")
    parts = _parts(wording, style != "question")
    name = "body" if style == "fragment" else "document"
    return layout(f"{name}.{format}.j2", templates, statement=statement, parts=parts, style=style, **context)


def _notation(worked: Worked, choice: Choice) -> Notation:
    pages = (worked, *(part.worked for part in worked.parts))
    summed = not any(page.problem.on_mean or page.problem.composite for page in pages)
    statistic = worked.formulas.get("statistic") if summed else None
    return notation_of(with_named_sum(worked.problem, statistic, worked.problem), choice)


def _parts(wording: Wording, solved: bool) -> list[Part]:
    if wording.worked.problem.parts:
        return glossed(lettered(wording, solved), wording)
    return glossed(as_asked(wording).parts(), wording) if solved else []


def render_deck(
    title: str,
    chapters: Sequence[tuple[str, Worked]],
    *,
    statements: bool = True,
    notation: Choice = None,
    templates: Folder = None,
    handout: bool = False,
) -> str:
    """One Beamer file from several worked problems, each under its own heading."""
    written = []
    for heading, worked in chapters:
        wording = Wording(worked, _notation(worked, notation), _SLIDE.width, templates, slides=True)
        stated = bool(worked.problem.hypotheses or worked.problem.costs or worked.problem.topic)
        opening = wording.prose("title_of_statement") if statements and stated else ()
        written.append(_chapter((Run(heading),) if heading else (), wording, opening))
    writer = LatexWriter(notation_of(ProblemRecord(), notation), _SLIDE.whole, _SLIDE.half)
    context = {"title": (Run(title),), "writer": writer, "chapters": written, "handout": handout}
    return layout("slides.tex.j2", templates, title_page=True, **context)


def _chapter(heading: Prose, wording: Wording, opening: Prose) -> dict[str, Any]:
    writer = SlideWriter(wording.notation, _SLIDE.whole, _SLIDE.half)
    return {"heading": heading, "writer": writer, "frames": deck(as_asked(wording), opening)}


def body(
    worked: Worked, part: str, *, notation: Choice = None, templates: Folder = None, width: float | None = None
) -> str:
    """The "question" or the "solution" in LaTeX, with no preamble and no title, for a line `width` points long.

    The "statement" is the question without its lettered parts.
    """
    symbols = _notation(worked, notation)
    ems = (width or 430) / _EM
    wording = Wording(worked, symbols, ems, templates)
    writer = LatexWriter(symbols, _PAGE.whole, _PAGE.half._replace(width=_PAGE.half.width * ems / _PAGE.width))
    statement = wording.blocks("problem_statement", question=True) if part != "solution" else ()
    parts = [] if part == "statement" else _parts(wording, part != "question")
    return layout("body.tex.j2", templates, writer=writer, statement=statement, parts=parts, style=part)


def lettering(problem: ProblemRecord, notation: Choice = None) -> Lettering:
    """How a figure of this problem is labelled."""
    return lettering_of(notation_of(problem, notation))
