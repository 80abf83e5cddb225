"""The slides of one problem: its statement, its working and a summary."""

from collections.abc import Sequence
from dataclasses import replace

from derive.documents.blocks import Block, Figures, Items, Part, Point, Prose, Run, Table
from derive.documents.frames import Frame, frames_of
from derive.documents.parts import lettered
from derive.documents.summary import Names, spelling, summary, summary_of_parts
from derive.documents.wording import Wording


def deck(wording: Wording, opening: Prose) -> list[Frame]:
    """`opening` titles the statement. Without it there is the working alone, with only the figures that it places."""
    questions, names = wording.worked.problem.parts, _names(wording)
    parts = lettered(wording, solved=True) if questions else wording.parts()
    if not opening:
        parts = [replace(part, steps=tuple(map(_without_offers, part.steps))) for part in parts]
    groups = [[part] for part in parts if part.steps] if questions else [parts]
    if not opening:
        return frames_of(groups, names)
    for place, question in enumerate(questions):
        if not question.problem.ask and parts[place].steps:  # The teacher's own words have no picture of their own.
            *steps, last = parts[place].steps
            groups[groups.index([parts[place]])] = [
                replace(parts[place], steps=(*steps, (*last, *_chief_pictures(parts[:place]))))
            ]
    groups = [[*map(_with_a_point, group)] for group in groups]
    listed = [block for part in (lettered(wording, solved=False) if questions else ()) for block in _listed(part)]
    stated = (*wording.blocks("problem_statement", question=False), *listed, *wording.blocks("opening_picture"))
    groups.insert(0, [Part(opening, ((*stated, Point(wording.prose("title_of_tasks"))),), at_once=True)])
    if questions:
        settings = [wording.prose("own_setting", question=question) for question in questions]
        answers = summary_of_parts(parts, settings, names)
    else:
        answers = summary(parts, names)
    if answers:
        groups.append([Part(wording.prose("title_of_summary"), ((*answers, *_chief_pictures(parts)),), at_once=True)])
    return frames_of(groups, names)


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


def _chief_pictures(parts: Sequence[Part]) -> list[Figures]:
    """Those that could stand beside the summary: the finished drawings of the working."""
    drawn = [one for part in parts for block in part.blocks if isinstance(block, Figures) for one in block.figures]
    drawn.sort(key=lambda one: ("/" in one[0], not one[0].startswith("regions")))
    drawn += [(name, figure.stages["rule"], ()) for name, figure, _ in drawn if "rule" in figure.stages]
    return [Figures((one,), optional=True) for one in drawn if not one[0].endswith(("laws", "signals"))]


def _names(wording: Wording) -> Names:
    table = next(block for block in wording.blocks("names_of_results") if isinstance(block, Table))
    theirs = {spelling(wording.notation.symbol(name)) for name in wording.notation.parameters}
    named = {spelling(symbol[0].content): words for symbol, words in table.rows}
    quantities = {symbol: words for symbol, words in named.items() if symbol not in theirs}
    asked = {f"({one.letter})": wording.prose("name_of_asked", question=one) for one in wording.worked.problem.parts}
    return Names(quantities, named["test"], wording.prose("title_of_answer"), asked)
