"""Say what the symbols of the priors and the costs mean, where the working is the first to use them."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from derive.documents.blocks import Block, Display, Equations, Paragraph, Part, Prose, Table
from derive.documents.wording import Wording

_WEIGHED = re.compile("map|bayes|posterior|minimax|bound|chernoff|bhattacharyya|discriminant|error")


def glossed(parts: Sequence[Part], wording: Wording) -> list[Part]:
    problem, notation = wording.worked.problem, wording.notation
    if notation.patterns or problem.composite or not problem.hypotheses:
        return list(parts)
    symbols = {"cost": r"C_\{[\dij]{2}\}"}
    symbols |= {"prior": rf"(?<![A-Za-z\\]){re.escape(notation.prior)}_[\dij]"} if notation.prior else {}
    # A statement of ours defines what the file gives, and a teacher's what it has.
    stated = () if problem.parts or problem.source and problem.source.task else problem.given
    due = {word: one for word, one in symbols.items() if f"{word}s" not in stated and not re.search(one, problem.words)}
    questions = {f"({question.letter})": question.problem for question in problem.parts}

    def with_meanings(step: tuple[Block, ...], part: Part) -> tuple[Block, ...]:
        setting = questions.get(part.label, problem)
        if "priors" not in setting.given and not _WEIGHED.search(" ".join(setting.ask)):
            return step  # Here p_1 could only be the chance of a success.
        used = [word for word, symbol in due.items() if any(re.search(symbol, tex) for tex in _formulas(step))]
        fresh = [word for word in used if not _is_defined(word, due[word], step)]
        places = (
            at for at, block in enumerate(step) for word in fresh if re.search(due[word], " ".join(_formulas([block])))
        )
        place = next(places, None)
        for word in used:
            del due[word]
        if place is None:
            return step
        while (
            place
            and not isinstance(step[place], Paragraph)
            and isinstance(step[place - 1], Paragraph | Display | Equations)
        ):
            place -= 1
        meanings = wording.prose("meanings", words=fresh, setting=setting)
        return (*step[:place], Paragraph(meanings), *step[place:])

    return [replace(part, steps=tuple(with_meanings(step, part) for step in part.steps)) for part in parts]


def _is_defined(word: str, symbol: str, step: Sequence[Block]) -> bool:
    """Whether a sentence has the symbol just after the word, as in "the priors p_0 and p_1"."""
    sentences = (_joined(block.prose) for block in step if isinstance(block, Paragraph))
    return any(
        re.search(rf"{word}s?(?: probabilit\w+)?(?: are| is)? {symbol}|{symbol} (is|be) the {word}", one)
        for one in sentences
    )


def _joined(prose: Prose) -> str:
    return "".join(run.content for run in prose)


def _formulas(blocks: Sequence[Block]) -> Iterator[str]:
    for block in blocks:
        match block:
            case Paragraph(prose=prose):
                yield from (run.content for run in prose if run.math)
            case Display(rows=rows):
                yield from (row.tex for row in rows)
            case Equations(lines=lines):
                yield from (f"{line.left} {line.right}" for line in lines)
            case Table(header=header):
                yield from map(_joined, header)
