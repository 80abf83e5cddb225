"""Two classes of independent binary features, whose discriminant is linear whatever their chances."""

from collections.abc import Sequence

import sympy as sp

from derive.algebra import NoClosedForm
from derive.analysis.classifier.working import Shown
from derive.derivation.laws import as_table
from derive.model.distributions import Independent
from derive.model.problem import ProblemRecord
from derive.model.steps import Section, Step, step

FORM = "weights of binary features"
"""What `Shown` holds once the reader has their formulas."""


def chances_of(problem: ProblemRecord) -> list[list[sp.Expr]]:
    """Each class's chance of a 1 in each feature. Empty unless there are two classes of such features."""
    laws = [law.parts for law in problem.hypotheses if isinstance(law, Independent) and problem.samples is None]
    laws = laws or [[law] for law in problem.hypotheses if problem.samples is not None]  # One stands for them all.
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


def in_symbols(problem: ProblemRecord, words: Sequence[str], seen: Shown, letter: str) -> tuple[Section, ...]:
    if FORM in seen or not {*words} <= {"weights", "discriminant", *["map.rule"] * (problem.samples is None)}:
        raise NoClosedForm("the working of binary features in symbols")
    form = linear_form(problem, weighted=problem.priors[0] != problem.priors[1], asked=True)
    seen[FORM] = letter
    return (Section("class_discriminants", (form,), question="classifier"),)
