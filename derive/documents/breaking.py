"""Break mathematics into lines of a given width, at the places where a typesetter would."""

import re
from collections.abc import Callable, Sequence
from functools import lru_cache
from itertools import pairwise

from derive.documents.blocks import Line
from derive.documents.formula import RELATIONS, SIGNS, WORDS, Node, Nodes, measure, parse, source, split

_FULL_SIZE = r"\displaystyle "
_INDENT = r"\quad "
_INDENT_WIDTH = 1.6
_NARROWEST = 6.0
_SHORT_END = 8.0


def width_of(tex: str) -> float:
    return measure(tex).width


def at_relation(tex: str) -> Line:
    nodes = parse(tex)
    place = next((place for place, node in enumerate(nodes) if node.head in RELATIONS), 0)
    return Line(source(nodes[:place]), source(nodes[place:]))


def aligned_width(lines: Sequence[Line]) -> float:
    return max(width_of(line.left) for line in lines) + max(width_of(line.right) for line in lines)


def statements(tex: str) -> list[str]:
    """The parts between `\\qquad`s."""
    return [source(part) for part in split(parse(tex), r"\qquad") if part]


def packed(chunks: Sequence[str], width: float, glue: str = " ") -> list[str]:
    """As many chunks to a line as fit."""
    lines = [chunks[0]]
    for chunk in chunks[1:]:
        if width_of(lines[-1]) + width_of(f"{{}}{glue}{chunk}") <= width:
            lines[-1] += glue + chunk
        else:
            lines.append(chunk)
    return lines


@lru_cache(maxsize=4096)
def aligned(rows: tuple[str, ...], width: float) -> tuple[tuple[Line, ...], ...]:
    """For each row its lines. All are aligned at their first relations, or failing that on the left."""
    sides = [at_relation(row) for row in rows]
    if aligned_width(sides) <= width:
        return tuple((line,) for line in sides)
    left = max(width_of(line.left) for line in sides)
    if left <= 0.4 * width:
        broken = [(line.left, _broken(line.right, width - left)) for line in sides]
    else:
        broken = [("", _broken(row, width)) for row in rows]
    return tuple((Line(start, first), *(Line("", line) for line in rest)) for start, (first, *rest) in broken)


def _broken(tex: str, width: float) -> list[str]:
    """Each link of a chain starts a line unless it fits on the last, and what runs over is indented."""
    if width_of(tex) <= width:
        return [tex]
    lines: list[str] = []
    whole = False
    for statement in statements(tex):
        links = _cut(parse(statement), lambda _, node: node.head in RELATIONS)
        if len(links) > 2 and width_of(links[-1]) < _SHORT_END and width_of(" ".join(links[-2:])) <= width:
            links[-2:] = [" ".join(links[-2:])]  # A number is not left alone on the last line.
        for link in links:
            if whole and width_of(f"{lines[-1]} {link}") <= width:
                lines[-1] += f" {link}"
                continue
            first, *rest = _wrapped(link, width)
            lines += [first, *(_continued(line) for line in rest)]
            whole = not rest
        whole = False
    return lines


def _continued(line: str) -> str:
    return _INDENT + "{}" * (line[0] in "+-") + line


def _wrapped(tex: str, width: float) -> list[str]:
    if width_of(tex) <= width:
        return [tex]
    room = max(width - _INDENT_WIDTH, _NARROWEST)
    lines = _evenly(_chunks(parse(tex), room), room)
    return [re.sub(r"^\\TIMES", r"\\times", line).replace(r"\TIMES ", "") for line in lines]


def _evenly(chunks: Sequence[str], width: float) -> list[str]:
    """On as few lines as they need, and those of about one length."""
    fewest = packed(chunks, width)
    narrower = (packed(chunks, width * share / 20) for share in range(10, 20))
    return next((lines for lines in narrower if len(lines) == len(fewest)), fewest)


def _cut(nodes: Nodes, between: Callable[[Node, Node], bool]) -> list[str]:
    cuts = [place for place in range(1, len(nodes)) if between(nodes[place - 1], nodes[place])]
    return [source(nodes[start:end]) for start, end in pairwise([0, *cuts, len(nodes)])]


def _between_phrases(last: Node, node: Node) -> bool:
    return last.head in (",", ";") or node.head.startswith(r"\text{ ") or node.head == r"\quad"


def _between_conditions(last: Node, node: Node) -> bool:
    return last.head.endswith((" when }", " if }")) or node.head.startswith(r"\text{ or")


def _between_terms(last: Node, node: Node) -> bool:
    return node.head in RELATIONS | SIGNS and last.head not in RELATIONS | SIGNS


def _between_factors(last: Node, node: Node) -> bool:
    """Only where it is plain that one factor has ended and another begins."""
    ended = bool(last.fence) or last.head in (r"\frac", r"\binom", r"\sqrt") or last.head == "e" and bool(last.scripts)
    return node.head in (r"\cdot", r"\times") or ended and node.head not in (",", ".", ";", "/", "!", r"\,")


def _chunks(nodes: Nodes, width: float) -> list[str]:
    """Pieces no wider than `width` where that can be done, any of which may start a line."""
    tex = source(nodes)
    if width_of(tex) <= width:
        return [tex]
    for between in (_between_phrases, _between_terms, _between_factors):
        first, *rest = _cut(nodes, between)
        if rest:
            chunks = _chunks(parse(first), width)
            for part in rest:
                start, *others = _chunks(parse(part), width)
                implied = between is _between_factors and not start.startswith((r"\cdot", r"\times"))
                chunks += [r"\TIMES " * implied + start, *others]
            return chunks
    place = max(range(len(nodes)), key=lambda place: width_of(nodes[place].tex))
    before, after = source(nodes[:place]), source(nodes[place + 1 :])
    room = max(width - width_of(before) - width_of(after), _NARROWEST)
    is_argument = place > 0 and nodes[place - 1].head in (*WORDS, "/") and not nodes[place].fence
    inner = _bracketed(nodes[place : place + 1], room) if is_argument else _opened(nodes[place], room)
    inner[0] = f"{before} {inner[0]}".strip()
    inner[-1] = f"{inner[-1]} {after}".strip()
    return inner


def _opened(node: Node, width: float) -> list[str]:
    """The inside of one node that is too wide."""
    scripts = "".join(f"{mark}{{{source(script)}}}" for mark, script in node.scripts)
    if node.fence and all(node.fence):
        return _bracketed(node.parts[0], width, *node.fence, after=scripts)
    if scripts:
        if node.head == "e" and len(node.scripts) == 1:
            return _bracketed(node.scripts[0][1], width, before=r"\exp")
        return [node.tex]
    if node.head == r"\sqrt":
        return _bracketed(node.parts[0], width, after="^{1/2}")
    if node.head == r"\frac":
        top, bottom = node.parts
        if width_of(source(bottom)) < width - 1:
            reciprocal = rf"\frac{{1}}{{{source(bottom)}}}"
            start, *rest = _bracketed(top, width)
            return [reciprocal, rf"\TIMES {start}", *rest]
        start, *rest = _bracketed(bottom, width, after="^{-1}")
        return [start, *rest] if source(top) == "1" else [*_bracketed(top, width), rf"\TIMES {start}", *rest]
    if node.head == r"\boxed":
        return [rf"\boxed{{{_stacked(source(node.parts[0]), width - 1)}}}"]
    if node.head == r"\begin{cases}":
        return [_narrow_cases(node, width - 1.2)]
    return [node.tex]


def _bracketed(
    nodes: Nodes, width: float, left: str = "(", right: str = ")", before: str = "", after: str = ""
) -> list[str]:
    size = r"\bigg" if measure(source(nodes)).height > 1.8 else r"\big"
    chunks = _chunks(nodes, max(width - 1.5 - width_of(before + after), _NARROWEST))
    chunks[0] = f"{before}{size}l{left} {chunks[0]}"
    chunks[-1] = f"{chunks[-1]} {size}r{right}{after}"
    return chunks


def _stacked(tex: str, width: float) -> str:
    if tex.startswith(r"\text"):  # A rule in words breaks before its conditions, and is centred.
        clauses = _cut(parse(tex), lambda _, node: node.head.startswith(r"\text{ and with"))
        phrases = [line for clause in clauses for line in packed(_cut(parse(clause), _between_conditions), width)]
        rows = (line for phrase in phrases for line in _wrapped(phrase, width))
        return r"\begin{gathered} " + r" \\ ".join(rows) + r" \end{gathered}"
    lines = [line for row in aligned(tuple(statements(tex)), width) for line in row]
    if len(lines) == 1:
        return f"{lines[0].left} {lines[0].right}"
    return r"\begin{aligned} " + r" \\ ".join(f"{line.left} &{line.right}" for line in lines) + r" \end{aligned}"


def _cases(node: Node) -> list[tuple[str, str]]:
    rows = (split(row, "&") for row in split(node.parts[0], "\\\\") if row)
    return [(source(row[0]).removeprefix(_FULL_SIZE), source(row[-1]) if row[1:] else "") for row in rows]


def _as_cases(rows: Sequence[tuple[str, str]]) -> str:
    """Cases whose fractions and sums keep their full size, unless they are mere numbers."""
    tall = any(re.search(r"\\sum|\\int|\\frac(?!\{\d+\}\{\d+\})", value) for value, _ in rows)
    lines = (_FULL_SIZE * tall + value + f" & {condition}" * bool(condition) for value, condition in rows)
    return r"\begin{cases} " + (r" \\[1.6ex] " if tall else r" \\ ").join(lines) + r" \end{cases}"


def with_roomy_cases(tex: str) -> str:
    innermost = r"\\begin\{cases\}(?:(?!\\begin\{cases\}).)*?\\end\{cases\}"
    return re.sub(innermost, lambda found: _as_cases(_cases(parse(found[0])[0])), tex)


def _narrow_cases(node: Node, width: float) -> str:
    """Cases whose values are broken, with each condition beside the last line or else below it."""
    rows = _cases(node)
    room = width - 1 - max(measure(condition, False).width for _, condition in rows)
    beside = room > 0.55 * width
    lines = []
    for value, condition in rows:
        first, *rest = _wrapped(value, room if beside else width)
        *parts, last = first, *map(_continued, rest)
        lines += [*((part, "") for part in parts), (last, condition * beside)]
        if not beside:
            lead = "" if condition.startswith(r"\text") else r"\text{if } "
            lines += [(rf"\qquad {line}", "") for line in _wrapped(lead + condition, width - 2)]
    return _as_cases(lines)
