"""The answers of a solution, gathered from what its sections box or set in bold."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from derive.documents.blocks import Block, Display, Items, Paragraph, Part, Prose, Run
from derive.documents.breaking import at_relation, statements
from derive.documents.formula import RELATIONS, measure, parse, source
from derive.documents.text import reveal

_WIDEST, _TALLEST = 26.0, 1.9
"""Of a formula that can stand in a list, in ems."""
_WORKING = ("threshold", "errors")
"""The sections whose results only lead to those of the questions."""


def summary(parts: Sequence[Part]) -> Items | None:
    """An item for each section that has an answer."""
    found = [(part, answers) for part in parts if part.title and (answers := answers_in(part.blocks))]
    asked = [(part, answers) for part, answers in found if part.name not in _WORKING]
    items = []
    for part, answers in asked if len(asked) > 1 or any(part.case for part, _ in found) else found:
        case = (Run(" ("), *part.case, Run(")")) if part.case and part.name in (*_WORKING, "roc") else ()
        heading = [replace(run, bold=not run.math) for run in (*part.title, *case, Run(". "))]
        for answer in answers:
            heading += [*answer, Run(". ")]
        items.append(tuple(heading))
    return Items(tuple(items)) if items else None


def answers_in(blocks: Sequence[Block]) -> list[Prose]:
    """In order. Where a quantity is boxed twice, as a formula and then as a number, the later one stands."""
    found: dict[object, Prose] = {}
    for block in blocks:
        if isinstance(block, Display):
            for tex in (tex for row in block.rows for tex in _boxed(row.tex)):
                box, worded = measure(tex, False), tex.startswith(r"\text")
                if worded and box.width < 3 * _WIDEST:
                    # A rule comes first, and takes the place of its threshold and of any earlier rule.
                    found = {"rule": _as_prose(tex)} | {
                        name: one for name, one in found.items() if name not in ("rule", "t")
                    }
                elif box.width < _WIDEST and box.height < _TALLEST:
                    found[at_relation(tex).left or tex] = _as_prose(tex)
        elif isinstance(block, Paragraph):
            found |= {sentence: sentence for sentence in _bold_sentences(block.prose)}
    return list(found.values())


def _boxed(tex: str) -> Iterator[str]:
    """Each boxed statement. A box round a value alone takes the name of what it equals."""
    for statement in statements(tex):
        nodes = parse(statement)
        for place, node in enumerate(nodes):
            if node.head == r"\boxed":
                named = place > 0 and nodes[place - 1].head in RELATIONS
                lead = f"{at_relation(statement).left} {nodes[place - 1].head} " if named else ""
                yield _shortened(lead + source(node.parts[0]).replace(r"\qquad", r"\ ").rstrip(".,"))


def _shortened(tex: str) -> str:
    """`a = b ≈ 0.5` as `a ≈ 0.5`, and `a = b = c` as `a = c`."""
    nodes = parse(tex)
    places = [place for place, node in enumerate(nodes) if node.head in RELATIONS]
    chain = all(nodes[place].head in ("=", r"\approx") for place in places)
    if len(places) > 1 and chain and not any(node.head == "," or node.head.startswith(r"\text") for node in nodes):
        return f"{source(nodes[: places[0]])} {source(nodes[places[-1] :])}"
    return tex


def _as_prose(tex: str) -> Prose:
    """A rule in words becomes a sentence, so that it can break across lines."""
    nodes = parse(tex)
    if not nodes[0].head.startswith(r"\text"):
        return (Run(tex, True),)
    runs: list[Run] = []
    for node in nodes:
        if node.head.startswith(r"\text{"):
            words = reveal(node.head[6:-1])
            runs.append(Run(words if runs else words[:1].upper() + words[1:]))
        else:
            runs.append(Run((runs.pop().content if runs and runs[-1].math else "") + node.tex, True))
    return tuple(replace(run, content=run.content.strip()) if run.math else run for run in runs)


def _bold_sentences(prose: Prose) -> Iterator[Prose]:
    sentences: list[list[Run]] = [[]]
    for run in prose:
        first, *rest = [run.content] if run.math else re.split(r"\.(?: |$)", run.content)
        sentences[-1].append(replace(run, content=first))
        sentences += [[replace(run, content=text)] for text in rest]
    for sentence in sentences:
        # A sentence that ends in a display is not whole.
        if any(run.bold and run.content for run in sentence) and (sentence is not sentences[-1]):
            yield tuple(replace(run, bold=False) for run in sentence if run.content)
