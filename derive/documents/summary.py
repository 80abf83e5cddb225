"""The closing slide, which gives the answer to each question in a sentence or two."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby, pairwise
from typing import NamedTuple

from derive.documents.beats import together
from derive.documents.blocks import Block, Display, Items, Paragraph, Part, Prose, Row, Run, Table
from derive.documents.breaking import at_relation, statements
from derive.documents.formula import RELATIONS, measure, parse, source
from derive.documents.results import WORKING, Names, answers_in, is_rule, named, spelling

_MOST_ANSWERS, _LONGEST_REMARK = 4, 200
_OF_A_RATE = re.compile(r"P_\w+|P\(error.*\)|R|AUC|\\alpha|(1-)?\\beta")
_NUMBER = re.compile(r"-?[\d.]+( ?\\times ?10\^\{?-?\d+\}?)?")
_ARITHMETIC = re.compile(r"(?:\\(?:t?frac|cdot|times|left|right|Phi|ln|sqrt|binom|[,!])|[\d\sQe.+\-/^(){}\[\]])+")
"""Numbers alone. An equation in the data, such as a boundary's, is no sum to be cut short."""
_LEADS_TO_A_VALUE = re.compile(r"\b(at|gives?|observe|if|when|for)\s*$", re.IGNORECASE)
"""As in "a maximum at T = n/2", which does not say what T is."""
_WANTS_WORDS = re.compile(
    r"\b(compare|comment|explain|interpret|agrees?|why|conclu\w+)\b|(^|[.?] )(is|are|does|do|can|would|which)\b",
    re.IGNORECASE,
)


class Setting(NamedTuple):
    words: Prose
    """Those that give the values which a part has of its own."""
    shapes_rule: bool
    """False for the true value of an unknown, which changes how a test performs but not the test."""
    pointer: Prose
    """The words that send the reader to the part's last frame, for an answer that is too long to repeat."""


def summary(parts: Sequence[Part], names: Names) -> tuple[Block, ...]:
    """The answers of each section, after its title unless they say it themselves."""
    found = [(part, answers) for part in parts if part.title and (answers := answers_in(part.blocks, names))]
    asked = [(part, answers) for part, answers in found if part.name not in WORKING]
    if len(found) == 1 and not found[0][0].case:
        return (Items(tuple(_sentences([answer]) for answer in joined(found[0][1]))),)
    items: list[Prose] = []
    before = ""
    for part, answers in asked if len(asked) > 1 or any(part.case for part, _ in found) else found:
        case = (Run(" ("), *part.case, Run(")")) if part.case and part.name in (*WORKING, "roc") else ()
        heading = tuple(replace(run, bold=not run.math) for run in (*part.title, *case, Run(". ")))
        lead, title = (prose[0].content.lower().removeprefix("the ") for prose in (answers[0], part.title))
        answers = _in_symbols(joined(answers), names)
        if before and part.name == f"{before}_errors":  # A test's errors stay with it.
            items[-1] += _sentences(answers)
        else:
            items.append((() if lead.startswith(title) and not case else heading) + _sentences(answers))
        before = part.name
    return (Items(tuple(items)),) if items else ()


def summary_of_parts(parts: Sequence[Part], settings: Sequence[Setting], names: Names) -> tuple[Block, ...]:
    """The answers to each of a teacher's parts, after the words that give the values which it has of its own."""
    items, undefined = [], _definition(parts, names.statistic)
    said: Prose = ()
    given: set[Prose] = set()
    for part, setting in zip(parts, settings, strict=True):
        every = [answer for blocks in together(part.blocks) for answer in answers_in(blocks, names)]
        answers = answers_in(part.blocks, names) if part.answers == 1 else [*dict.fromkeys(every)]
        answers = named(_in_symbols(joined(answers)[-max(part.answers, _MOST_ANSWERS) :], names), part, names)
        answers = [one for one in joined(answers) if not one[0].content.startswith("The answer ")] or answers
        # A rule that an earlier part has found stands there.
        answers, given = [one for one in answers if one not in given or not is_rule(one)] or answers, {*given, *answers}
        if not (answers := [*answers, *_reply(part)] if answers else _last_word(part, names)):
            items += [Items((setting.pointer,), part.label)] * bool(setting.pointer)
            continue
        for place, answer in enumerate(answers):
            if undefined and any(_has_symbol(run, names.statistic) for run in answer):
                defines = any(run.content.startswith(f"{names.statistic} =") for run in answer)
                answers[place], undefined = (*answer, *undefined * (not defines)), ()
        if setting.words and setting.words != said:
            place = 0 if setting.shapes_rule else next((at for at, one in enumerate(answers) if not is_rule(one)), 0)
            place += "function" in answers[place][0].content and place + 1 < len(answers)
            answers[place] = _led_by(setting.words, answers[place])
        said = setting.words
        items.append(Items(tuple(_sentences([answer]) for answer in answers), part.label))
    return tuple(items)


def _brief(answer: Prose) -> Prose:
    """A verdict without the comparison that leads to it, and a number without its arithmetic."""
    if answer[0].content.startswith("Since "):
        for place, run in enumerate(answer):
            if not run.math and (found := re.search(r", ((?:we|at the) .*)", run.content)):
                return Run(found[1][0].upper() + found[1][1:]), *answer[place + 1 :]
    *words, last = answer
    if last.math and (boundary := re.fullmatch(r"(.*?) *\\colon *\\quad *(.*)", last.content)):
        return *words, Run(rf"{boundary[2]} \text{{ for }} ({boundary[1]})", True)
    nodes = parse(last.content) if last.math else ()
    signs = [place for place, node in enumerate(nodes) if node.head in RELATIONS]
    if not signs or any(nodes[place].head not in ("=", r"\approx") for place in signs):
        return answer
    number = source(nodes[signs[-1] + 1 :]).strip()
    if not _NUMBER.fullmatch(number) or number == "0" or any(node.head == "," for node in nodes):
        return answer
    arithmetic = _ARITHMETIC.fullmatch(source(nodes[: signs[0]]).strip())
    if words and words[0].content.endswith(" is") and ("p-value" in words[0].content or arithmetic):
        return *words, Run(number, True)
    if len(signs) > 1 and re.search(r"\\cdot|\d \+ \d", source(nodes[signs[0] :])):
        sign = "=" if all(nodes[place].head == "=" for place in signs) else r"\approx"
        return *words, Run(f"{source(nodes[: signs[0]])} {sign} {number}", True)
    return answer


def _in_symbols(answers: Sequence[Prose], names: Names) -> list[Prose]:
    """Several results whose symbols say what they are make one line, without their names."""

    def is_plain(answer: Prose) -> bool:
        left = spelling(at_relation(answer[-1].content).left) if len(answer) == 3 and answer[-1].math else ""
        return bool(_OF_A_RATE.fullmatch(left)) and answer[:1] == names.quantities.get(left)

    lines: list[Prose] = []
    for plain, group in groupby(answers, is_plain):
        alike = list(group)
        lines += joined([one[-1:] for one in alike]) if plain and len(alike) > 1 else alike
    return lines


def _led_by(words: Prose, answer: Prose) -> Prose:
    first, *rest = answer
    if first.math:
        return *words, Run(" "), *answer
    if first.content.startswith(("For ", "At ", "With ", "Yes", "No:", "No,")):
        return answer
    lowered = re.sub(r"^(The|We|By|Decide|Choose|Reject|Do|Since|It)\b", lambda word: word[0].lower(), first.content)
    return *words, Run(" "), replace(first, content=lowered), *rest


def joined(answers: Sequence[Prose]) -> list[Prose]:
    """In brief. Formulas that follow the same words, or none, make one sentence."""
    sentences: list[Prose] = []
    for lead, group in groupby(map(_brief, answers), lambda one: one[:-1] if one[-1].math and len(one) <= 3 else one):
        first, *others = group
        if others and lead and (single := re.fullmatch(r"(.*?)(y?) is", lead[0].content)):
            first = (Run(f"{single[1]}{'ies' if single[2] else 's'} are"), *first[1:])
        links = [*[Run(", ")] * (len(others) - 1), Run(" and ")]
        sentences.append((*first, *(run for link, one in zip(links, others, strict=False) for run in (link, one[-1]))))
    return sentences


def _has_symbol(run: Run, symbol: str) -> bool:
    return run.math and bool(re.search(rf"(?<![\w^{{\\]){re.escape(symbol)}(?!\w)", run.content))


def _definition(parts: Sequence[Part], symbol: str) -> Prose:
    """The words that say what the statistic is, if the working says so briefly."""
    for tex in (tex for part in parts for block in part.blocks for tex in _formulas(block)):
        left, _, right = tex.strip().rstrip(".,").partition(" = ")
        if left == symbol and right:
            formula = f"{left} = {re.split(r' = |.approx|.sim', right)[0].strip().rstrip(',')}"
            brief = (box := measure(formula, False)).width < 14 and box.height < 2.8 and "boxed" not in formula
            return (Run(", where "), Run(formula, True)) * (brief and formula.count("{") == formula.count("}"))
    return ()


def _formulas(block: Block) -> Iterator[str]:
    if isinstance(block, Display):
        yield from (one for row in block.rows for one in statements(row.tex))
    elif isinstance(block, Paragraph):
        for before, run in pairwise((Run(""), *block.prose)):
            if run.math and not _LEADS_TO_A_VALUE.search(before.content):
                yield run.content


def _reply(part: Part) -> list[Prose]:
    """The remark that closes a part, where the question wants a verdict or a comparison in words."""
    *_, last = (block for block in part.blocks if block.kind != "figures")
    wanted = _WANTS_WORDS.search("".join(run.content for run in part.title))
    decided = any(re.match("Do not reject|Reject", one[0].content) for one in answers_in(part.blocks))
    return (
        _remark(last.prose) if wanted and not decided and isinstance(last, Paragraph) and not answers_in([last]) else []
    )


def _remark(prose: Prose) -> list[Prose]:
    """A short paragraph that can stand by itself."""
    whole = (
        prose[0].math
        or prose[0].content[:1].isupper()
        and not prose[0].content.startswith(("Here ", "Equival", "The answer "))
    )
    short = sum(len(run.content) for run in prose) < _LONGEST_REMARK
    if len(prose) > 1 and prose[0].content == "So ":  # The summary has not the steps that this follows from.
        prose = prose[1:]
    return [(*prose[:-1], replace(prose[-1], content=prose[-1].content.removesuffix(".")))] * (whole and short)


def _sentences(answers: Sequence[Prose]) -> Prose:
    return tuple(run for answer in answers for run in (*answer, Run(". ")))


def _last_word(part: Part, names: Names) -> list[Prose]:
    """Where nothing is boxed: a closing table of two columns, formula or remark."""
    match [block for block in part.blocks if block.kind != "figures"][-1:]:
        case [Table(header=(_, _), rows=rows)] if len(rows) <= 4:
            return [(*left, Run(": "), *right) for left, right in rows]
        case [Display(rows=rows)] if len(rows) <= 4 and all(at_relation(row.tex).left for row in rows):
            return answers_in([Display(tuple(Row(rf"\boxed{{{row.tex}}}") for row in rows))], names)
        case [Paragraph(prose=prose)] if remark := _remark(prose):
            return remark
    return []
