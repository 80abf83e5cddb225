"""Two classes of independent binary features, whose discriminant is linear whatever their chances."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

import sympy as sp
from scipy.special import bdtr, bdtrc

from derive.algebra import Facts, NoClosedForm
from derive.analysis.classifier.classes import require_close
from derive.analysis.classifier.working import Shown
from derive.derivation.laws import as_table
from derive.model.distributions import Independent
from derive.model.problem import ProblemRecord, put_values
from derive.model.results import Estimate
from derive.model.steps import Section, Step, Worked, step

_TITLES = {"map.rule": "class_map", "map.error": "map_errors"}
FORM = "weights of binary features"
"""What `Shown` holds once the reader has their formulas."""


def chances_of(problem: ProblemRecord) -> list[list[sp.Expr]]:
    """Each class's chance of a 1 in each feature. Empty unless there are two classes of such features."""
    laws = [law.parts for law in problem.hypotheses if isinstance(law, Independent) and problem.samples is None]
    laws = laws or [(law,) for law in problem.hypotheses if problem.samples is not None]  # One stands for them all.
    masses = [[dict(table.entries) if (table := as_table(part)) else {} for part in parts] for parts in laws]
    binary = len(laws) == len(problem.hypotheses) == 2 and all({*one} == {0, 1} for row in masses for one in row)
    return [[one[1] for one in row] for row in masses] if binary else []


def _of_any_feature(row: Sequence[sp.Expr]) -> sp.Expr | None:
    """The teacher's own name for a class's chance: p where the features are alike, and p_i for p_1, p_2 and so on."""
    if len({*row}) == 1:
        return row[0] if row[0].free_symbols else None
    stem = str(row[0]).removesuffix("_1")
    numbered = all(one.is_Symbol and one.name == f"{stem}_{place}" for place, one in enumerate(row, 1))
    return sp.Symbol(f"{stem}_i") if numbered else None


def linear_form(problem: ProblemRecord, weighted: bool, asked: bool) -> Step:
    chances = chances_of(problem)
    own = [*map(_of_any_feature, chances)]
    if None in own and any(one.free_symbols for row in chances for one in row):
        raise NoClosedForm("one name for each class's chances")
    if any(one is not None and not (one.is_Atom or one.is_Add or isinstance(one, sp.Indexed)) for one in own):
        raise NoClosedForm("chances that are short enough to write")
    alike = None not in own and all(len({*row}) == 1 for row in chances)
    if problem.index is not None and any(one.has(problem.index) for row in chances for one in row):
        own, alike = [row[0].xreplace({problem.index: sp.Symbol("i")}) for row in chances], False
    names = sp.symbols("p_i q_i") if None in own else own
    data = {"names": names, "named": None not in own, "alike": alike, "count": problem.samples or len(chances[0])}
    return step("binary_form", **data, weighted=weighted, asked=asked)


def in_symbols(worked: Worked, words: Sequence[str], seen: Shown, letter: str) -> Iterator[Section]:
    problem = worked.problem
    counted = problem.samples is not None
    if counted and not re.search("feature|component|vector|pixel|attribute", problem.words):
        raise NoClosedForm("samples that are not features")
    for word in words:
        asked = word in ("weights", "discriminant") or word == "map.rule" and not counted
        if not (asked and FORM not in seen or counted and word in ("map.rule", "map.error")):
            raise NoClosedForm(f"the working of {word}")
        steps = [linear_form(problem, problem.priors[0] != problem.priors[1], asked)] * (FORM not in seen)
        seen.setdefault(FORM, letter)
        steps += [] if asked else _by_the_count(worked, word, seen, letter)
        yield Section(_TITLES.get(word, "class_discriminants"), tuple(steps), question="classifier")


def _by_the_count(worked: Worked, word: str, seen: Shown, letter: str) -> Iterator[Step]:
    """Features that are alike have one weight, so only the number of ones matters."""
    problem, formulas = worked.problem, worked.formulas
    ((p,), (q,)), (first, second) = chances_of(problem), problem.priors
    offset = problem.samples * sp.log((1 - p) / (1 - q)) + sp.log(first / second)
    level, threshold = -offset / sp.log(p * (1 - q) / (q * (1 - p))), formulas.get("map.threshold")
    sign = Facts(worked.assumptions).sign(p - q)
    if threshold is None or threshold.has(sp.Piecewise) or sign not in (1, -1) or problem.index is not None:
        raise NoClosedForm("one threshold on the count")
    trial = {
        one: sp.Rational(1, 3 + place)
        for place, one in enumerate(sorted(level.free_symbols | threshold.free_symbols, key=str))
    }
    require_close(abs((level - threshold).xreplace(trial)).evalf(), 0, 1e-9)
    at = put_values(threshold, problem.values)
    data = {"threshold": threshold, "sign": sign, "at": at if at.is_number else None}
    key = FORM, problem.priors
    if key not in seen or word == "map.rule":
        yield step("count_compared", **data, asked=word == "map.rule", source=seen[FORM].replace(letter, ""))
    if word == "map.error":
        yield from _binomial_errors(worked, data, seen.get(key, "").replace(letter, ""))
    seen.setdefault(key, letter)


def _binomial_errors(worked: Worked, data: dict[str, Any], source: str) -> Iterator[Step]:
    problem, rows = worked.problem, []
    count, numbered = put_values(problem.samples, problem.values), "map.error" in worked.numbers
    for truth, ((chance,), rate) in enumerate(zip(chances_of(problem), ("map.pfa", "map.pmiss"), strict=True)):
        row: dict[str, Any] = {"chance": chance, "below": (data["sign"] > 0) != bool(truth)}
        if numbered:
            last = sp.floor(data["at"]) if data["sign"] > 0 else sp.ceiling(data["at"]) - 1
            ends, chance = (0, last) if row["below"] else (last + 1, count), put_values(chance, problem.values)
            if not 0 <= last < count:
                raise NoClosedForm("a rule that always decides one class")
            mass = (bdtr if row["below"] else bdtrc)(int(last), int(count), float(chance))
            require_close(mass, worked.numbers[rate].value)
            row |= {"chance": chance, "ends": ends, "number": worked.numbers[rate]}
        rows.append(row)
    mirrored = rows[0]["chance"] + rows[1]["chance"] == 1 and problem.priors[0] == problem.priors[1]
    mirrored &= isinstance(problem.samples, sp.Symbol) and bool(re.search(r"\bodd\b", problem.words))
    yield step(
        "count_errors",
        rows=rows,
        count=count if numbered else problem.samples,
        source=source,
        mirrored=mirrored,
        **data,
    )
    if numbered:
        total = worked.numbers["map.error"]
        terms = [((put_values(p, problem.values),), row["number"]) for p, row in zip(problem.priors, rows, strict=True)]
        yield step("weighted_total", event="error", terms=terms, total=Estimate(total.value, total.error), asked=True)
