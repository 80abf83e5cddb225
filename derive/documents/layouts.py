"""The Jinja templates that lay a document out, ours and a course's own."""

import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from typing import Any

import jinja2
from jinja2.debug import rewrite_traceback_stack

from derive.documents.compiling import LUALATEX
from derive.documents.text import UNICODE_TEXT, escape_latex
from derive.errors import InputError
from derive.templates import DELIMITERS

Folder = str | Path | None


def template_loader(templates: Folder) -> jinja2.BaseLoader:
    """Finds a name in the course's folder first. With `ours/` or `own/` before it, it looks in only one place."""
    places: dict[str, jinja2.BaseLoader] = {"ours": jinja2.PackageLoader("derive.templates", "")}
    if templates is not None:
        if not Path(templates).is_dir():
            raise InputError(f"templates: {templates} is not a folder.")
        places = {"own": jinja2.FileSystemLoader(templates, encoding="utf-8-sig"), **places}
    return jinja2.ChoiceLoader([*places.values(), jinja2.PrefixLoader(places)])


@lru_cache(maxsize=8)
def _environment(templates: Folder) -> jinja2.Environment:
    layouts = jinja2.Environment(loader=template_loader(templates), keep_trailing_newline=True, **DELIMITERS)
    layouts.filters["text"] = escape_latex
    return layouts


def layout(name: str, /, templates: Folder = None, **context: Any) -> str:
    """A layout filled in. Values go in as they are; the filter `text` makes one safe for LaTeX."""
    with reporting_faults(templates):
        layouts = _environment(templates and Path(templates).resolve())
        text = layouts.get_template(name).render(**context)
        return _for_lualatex(text, layouts) if name.endswith(".tex.j2") and UNICODE_TEXT in text else text


def _for_lualatex(text: str, layouts: jinja2.Environment) -> str:
    """The document with the fonts for its marked words. A piece for another document leaves fonts to that one."""
    preamble, begin, body = text.partition(r"\begin{document}")
    if not begin:
        return rf"\providecommand{{{UNICODE_TEXT}}}[2]{{#2}}%" + "\n" + text
    fonts = layouts.get_template("unicode.tex.j2").render()
    return f"{LUALATEX}\n{preamble}{fonts}{begin}{body}"


@contextmanager
def reporting_faults(templates: Folder) -> Iterator[None]:
    """A mistake in a course's own template is the user's to mend, so it is reported with its place."""
    try:
        yield
    except (jinja2.TemplateError, TypeError, LookupError, UnicodeDecodeError) as fault:
        if templates is None:
            raise
        folder = Path(templates).resolve()
        calls = traceback.extract_tb(rewrite_traceback_stack().__traceback__)  # With the templates' own line numbers.
        theirs = [call for call in calls if folder in Path(call.filename).parents]
        if theirs:
            raise InputError(f"{theirs[-1].filename}, line {theirs[-1].lineno}: {fault}") from fault
        if isinstance(fault, UnicodeDecodeError):
            raise InputError(f"templates: a file in {templates} is not saved as UTF-8.") from fault
        raise
