"""The answers of a solution in words, gathered from what its sections box or set in bold."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

from derive.documents.blocks import Block, Display, Paragraph, Part, Prose, Run
from derive.documents.breaking import at_relation, statements
from derive.documents.formula import RELATIONS, measure, parse, source
from derive.documents.text import reveal

_WIDEST, _TALLEST = 30.0, 4.2
"""Of a formula that can stand in a list, in ems."""
_WIDEST_MIDDLE = 12.0
"""Of the formula that is kept between a quantity and its value."""
WORKING = ("threshold", "errors")
"""The sections whose results only lead to those of the questions."""
_SHAPE = re.compile(
    r"\\text\{(the|an?) (\w+ )?(line|plane|hyperplane|circle|sphere|ellipse|parabola|hyperbola|curve)\b"
)
_NAMING = re.compile(
    r"(?:^|[.,:] |\b[Ss]o |\band )((?:[Tt]he|[A-Z]\w+'s)(?: [\w-]+){1,5}?)(?: then)? (is|are)(?: then)?$"
)
_NUMBER = re.compile(r"-?[\d.]+( ?\\times ?10\^\{?-?\d+\}?)?")


@dataclass(frozen=True)
class Names:
    """The words for results."""

    quantities: Mapping[str, Prose] = field(default_factory=dict)
    """What leads up to a statement, by the `spelling` of its left side."""
    test: Prose = ()
    """What leads up to a comparison with a threshold."""
    asked: Mapping[str, Prose] = field(default_factory=dict)
    """What leads up to the one result that a part asks for, by its label."""
    answers: tuple[Prose, ...] = ()
    working: tuple[Prose, ...] = ()
    """Titles for a frame that has no other: one with an answer on it, and any."""
    rule: Prose = ()
    """The title of a frame that ends in a rule."""
    statistic: str = ""
    rates: tuple[str, ...] = ("", "")
    """The spellings of the two axes of the ROC."""

    def lead(self, tex: str, introduction: Prose = ()) -> Prose:
        """The words for a formula. Its `introduction` in the working serves for a bound, and for an unknown kind."""
        if r"\gtrless" in tex or r"\lessgtr" in tex:
            return self.test or introduction
        if re.match(r"(\\omega|H)_\w+,(\\omega|H)_\w+\\colon", spelling(tex)):
            return self.quantities.get("boundary", introduction)
        left, right = (line := at_relation(tex)).left, line.right
        posterior = re.fullmatch(r"P\((\\omega|H)_\w\\mid.*\)", spelling(left))
        words = self.quantities.get("posterior" if posterior else spelling(left), ())
        words = words or self.quantities.get(re.sub(r"\(.*\)$", "()", spelling(left)), ())
        if words == self.quantities.get(self.rates[1]) and self.rates[0] in spelling(right):
            words = self.quantities.get("roc", ())
        if re.fullmatch(r"\\(wide)?hat[^-+(]*", spelling(left)):
            words = words or self.quantities.get("estimate", ())
        if right.startswith(r"\le") and spelling(left) in ("P_e", "P(error)"):
            return introduction or self.quantities.get("bound", ())
        return words if words and right.startswith(("=", r"\approx")) else introduction


def spelling(tex: str) -> str:
    return re.sub(r"\\mathrm|\\text|[{}\s]", "", tex)


def is_rule(answer: Prose) -> bool:
    """Whether it says when to decide what, as a verdict on the data does not."""
    words = "".join(run.content for run in answer)
    return bool(re.match(r"(Decide|Reject) .*\b(if|when|where)\b|The (test|threshold|critical value) is", words))


def named(answers: Sequence[Prose], part: Part, names: Names) -> list[Prose]:
    """A bare formula takes the name of what its part asks for, if the part boxes none of another kind."""
    lead = names.asked.get(part.label, ())
    bare = [answer for answer in answers_in(part.blocks, names) if answer[0].math]
    alike = len({re.sub(r"_\{?\d+\}?", "", at_relation(answer[0].content).left) for answer in bare}) == 1
    first = next((answer for answer in answers if answer[0].math), None)
    return [(*lead, Run(" "), *answer) if lead and alike and answer is first else answer for answer in answers]


def answers_in(blocks: Sequence[Block], names: Names = Names(), brief: bool = False) -> list[Prose]:  # noqa: B008
    """In order. Where a quantity is boxed twice, as a formula and then as a number, the later one stands."""
    found: dict[object, Prose] = {}
    for before, block in zip([None, *blocks], blocks, strict=False):
        if isinstance(block, Display):
            for tex in _boxed(block, 0.0 if brief else _WIDEST_MIDDLE):
                box, lead = measure(tex, False), names.lead(tex, _introduction(before, block))
                if tex.startswith(r"\text{") and box.width < 3 * _WIDEST:
                    shape = names.quantities.get("boundary", ()) if _SHAPE.match(reveal(tex)) else ()
                    words = _as_prose(tex, shape)
                    name = "rule" if re.search(r"\b(when|if|always|never)\b", tex) else tex
                    found.pop("test", None)
                    found.pop(name, None)
                    # A rule comes before the numbers that describe it.
                    found = {name: words} | found if name == "rule" else found | {name: words}
                elif box.height < _TALLEST and _fits_in_lines(tex):
                    name = "test" if lead and lead == names.test else at_relation(tex).left or tex
                    found[name] = (*lead, *[Run(" ")] * bool(lead), Run(tex, True))
        elif isinstance(block, Paragraph):
            found |= {sentence: sentence for sentence in _bold_sentences(block.prose)}
    return list(found.values())


def _fits_in_lines(tex: str) -> bool:
    """A formula may run over two lines, but breaks only between its pieces."""
    return measure(tex, False).width < 2 * _WIDEST and all(
        measure(one.tex, False).width < _WIDEST for one in parse(tex)
    )


def _introduction(before: Block | None, display: Display) -> Prose:
    """The words that name a display's result in the sentence that leads to it, such as "the p-value is"."""
    if not isinstance(before, Paragraph) or not (found := _NAMING.search(before.prose[-1].content.rstrip(": "))):
        return ()
    claims = [one for row in display.rows for one in statements(row.tex) if at_relation(one).left]
    claims = claims or [row.tex for row in display.rows if row.tex.lstrip().startswith(r"\boxed")]
    alone = len(claims) == 1 or found[2] == "are" and all(r"\boxed" in one for one in claims)
    return (Run(f"{found[1][0].upper()}{found[1][1:]} {found[2]}"),) * alone


def _boxed(display: Display, room: float) -> Iterator[str]:
    """Each boxed statement. A box round a value alone takes the name of what it equals."""
    chain = ""
    for statement in (one for row in display.rows for one in statements(row.tex)):
        nodes = parse(statement)
        chain = chain if nodes and nodes[0].head in RELATIONS else ""  # A row may go on from the one above.
        for place, node in enumerate(nodes):
            if node.head == r"\boxed":
                valued = place > 0 and nodes[place - 1].head in RELATIONS
                lead = f"{chain} {source(nodes[:place])} " if valued else ""
                inside = source(node.parts[0]).replace(r"\qquad", r"\ ").strip().rstrip(".,")
                yield _shortened((lead + inside).strip().removeprefix(r"\text{so }").strip(), room)
        chain += f" {statement}"


def _shortened(tex: str, room: float) -> str:
    """`a = b = c` as `a = c`. Before a number, the last formula that is narrow enough stays."""
    nodes = parse(tex)
    places = [place for place, node in enumerate(nodes) if node.head in RELATIONS]
    chain = all(nodes[place].head in ("=", r"\approx") for place in places)
    before = nodes[1 : places[-1]] if places else ()
    if len(places) < 2 or not chain or any(node.head == "," or node.head.startswith(r"\text{") for node in before):
        return tex
    # Members are cut out only from a stretch of exact equalities.
    exact = next((at for at, place in enumerate(places) if nodes[place].head != "="), len(places))
    members = [source(nodes[start + 1 : end]) for start, end in zip(places, [*places[1:], len(nodes)], strict=True)]
    if members[-1].strip() == "0":
        return tex
    narrow = [one for one in members[: min(exact, len(places) - 1)] if measure(one, False).width < room]
    narrow = [one for one in narrow if not re.search(r"\\(frac|sum|int|mid|Phi)|_|Q", one)]
    middle = f" = {narrow[-1]}" if narrow and _NUMBER.fullmatch(members[-1].strip()) else ""
    relation = "=" if exact == len(places) else r"\approx"
    return f"{source(nodes[: places[0]])}{middle} {relation} {members[-1]}"


def _as_prose(tex: str, lead: Prose) -> Prose:
    """A rule in words becomes a sentence, so that it can break across lines."""
    nodes = parse(tex)
    if not nodes[0].head.startswith(r"\text"):
        return (Run(tex, True),)
    runs = [*lead, Run(" ")] * bool(lead)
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
        # Nor is one an answer if it only brings in a term, as "The **Chernoff bound** takes" does.
        term = len(sentence) > 1 and sentence[0].content == "The " and sentence[1].bold
        if any(run.bold and run.content for run in sentence) and sentence is not sentences[-1] and not term:
            yield tuple(replace(run, bold=False) for run in _standing_alone(sentence) if run.content)


def _standing_alone(sentence: Sequence[Run]) -> list[Run]:
    """Without the reason that leads up to its bold words. A sentence that opens on a condition stays whole."""
    runs = [run for run in sentence if run.content]
    if runs[0].content.startswith(("If ", "When ", "For ", "By ", "At ", "Under ", "With ")):
        return runs
    bold = next(place for place, run in enumerate(runs) if run.bold)
    for place in reversed(range(bold)):
        if not runs[place].math and (reason := re.match(r"(.*(, so|:)|So) ", runs[place].content)):
            cut = replace(runs[place], content=runs[place].content[reason.end() :])
            runs = [run for run in (cut, *runs[place + 1 :]) if run.content]
            break
    words = re.sub(r"^it is\b", "the test is", runs[0].content)
    return runs if runs[0].math else [replace(runs[0], content=words[:1].upper() + words[1:]), *runs[1:]]
