"""The slides of one problem: its statement, its working and a summary."""

import re
from collections.abc import Sequence
from dataclasses import replace

from derive.documents.blocks import Block, Figures, Items, Part, Point, Prose, Run, Table
from derive.documents.frames import Frame, frames_of
from derive.documents.glossing import glossed
from derive.documents.parts import lettered
from derive.documents.results import Names, spelling
from derive.documents.summary import Setting, summary, summary_of_parts
from derive.documents.wording import Wording
from derive.model.parts import Part as Question


def deck(wording: Wording, opening: Prose) -> list[Frame]:
    """`opening` titles the statement. Without it there is the working alone, with only the figures that it places."""
    questions, names = wording.worked.problem.parts, _names(wording)
    parts = glossed(lettered(wording, solved=True) if questions else wording.parts(), wording)
    if not opening:
        parts = [replace(part, steps=tuple(map(_without_offers, part.steps))) for part in parts]
    parts = _with_sketches_where_asked(parts)
    groups = [[part] for part in parts if part.steps] if questions else [parts]
    if not opening:
        return frames_of(groups, names)
    groups = [[*map(_with_a_point, group)] for group in groups]
    listed = [block for part in (lettered(wording, solved=False) if questions else ()) for block in _listed(part)]
    stated = (*wording.blocks("problem_statement", question=False), *listed, *wording.blocks("opening_picture"))
    groups.insert(0, [Part(opening, ((*stated, Point(wording.prose("title_of_tasks"))),), at_once=True)])
    frames = frames_of(groups, names)
    if questions:
        answers = summary_of_parts(parts, [_setting(wording, question, frames) for question in questions], names)
    else:  # One frame of working is its own summary.
        answers = summary(parts, names) if len(frames) > 2 else ()
    closing = Part(wording.prose("title_of_summary"), (answers,), at_once=True)
    return frames + frames_of([[closing]] * bool(answers), names)


def _with_sketches_where_asked(parts: Sequence[Part]) -> list[Part]:
    """A curve that a part asks to have drawn is not given away by an earlier one."""
    parts = list(parts)
    for place, part in enumerate(parts):
        words = "".join(run.content for run in part.title)
        asked = re.search(r"(?i)\b(?:sketch|plot|graph|draw)\b", words) and re.search(r"(?i)power|roc", words)
        if not asked or not part.label or any(isinstance(block, Figures) for block in part.blocks):
            continue
        for at, earlier in enumerate(parts[:place]):
            curves = [one for one in earlier.blocks if isinstance(one, Figures) and len(one.figures) == 1]
            if curves := [one for one in curves if one.figures[0][0].startswith(asked[0].lower())]:
                steps = (tuple(block for block in step if block not in curves) for step in earlier.steps)
                parts[at] = replace(earlier, steps=tuple(filter(None, steps)))
                parts[place] = replace(part, steps=(*part.steps, (replace(curves[0], optional=False),)))
                break
    return parts


def _with_a_point(part: Part) -> Part:
    """A section that starts with no point takes its title for one, and may then share a frame."""
    first, *rest = part.steps
    if part.label or not part.title or isinstance(first[0], Point):
        return part
    return replace(part, steps=((Point(part.title), *first), *rest))


def _without_offers(step: tuple[Block, ...]) -> tuple[Block, ...]:
    return tuple(block for block in step if not (isinstance(block, Figures) and block.optional)) or step


def _listed(part: Part) -> tuple[Block, ...]:
    marks = [Run(f"\N{NO-BREAK SPACE}[{part.marks}]")] * bool(part.marks)
    return Items(((*part.title, *marks),), part.label), *part.blocks


def _names(wording: Wording) -> Names:
    table = next(block for block in wording.blocks("names_of_results") if isinstance(block, Table))
    theirs = {spelling(wording.notation.symbol(name)) for name in wording.notation.parameters}
    named = {spelling(symbol[0].content): words for symbol, words in table.rows}
    quantities = {symbol: words for symbol, words in named.items() if symbol not in theirs}
    asked = {f"({one.letter})": wording.prose("name_of_asked", question=one) for one in wording.worked.problem.parts}
    answers, working = (
        next(block.items for block in wording.blocks(macro) if isinstance(block, Items))
        for macro in ("titles_of_answers", "titles_of_working")
    )
    statistic, *rates = (run.content for run in wording.prose("symbols_in_results") if run.math)
    rule = wording.prose("title_of_a_rule")
    return Names(quantities, named["test"], asked, answers, working, rule, statistic, (*map(spelling, rates),))


def _setting(wording: Wording, question: Question, frames: Sequence[Frame]) -> Setting:
    unknowns = question.problem.composite.unknowns if question.problem.composite else ()
    true_values = bool(question.own_values) and {*question.own_values} <= {*map(str, unknowns)}
    titles = [frame.title for frame in frames if f"({question.letter})" in frame.part.label]
    pointer = (*wording.prose("pointer_to_a_frame"), Run(" \u201c"), *titles[-1], Run("\u201d.")) if titles else ()
    return Setting(wording.prose("own_setting", question=question), not true_values, pointer)
