"""The conventions that a problem's documents follow: what it chooses, or else what its course would expect."""

import re
from collections.abc import Mapping

import sympy as sp

from derive.errors import InputError
from derive.model.distributions import Named
from derive.model.problem import ProblemRecord, put_values
from derive.parsing import canonical_name


def preset_for(problem: ProblemRecord, choice: str | None) -> str:
    """Conditions on a model's parameters, and counts in cells, are how statisticians state hypotheses."""
    composite = problem.composite
    classless = choice == "pattern_recognition" and (problem.topic or composite)
    usual = "statistics" if composite and (composite.has_model or composite.cells) else "engineering"
    return usual if choice is None or classless else choice


def first_sample(problem: ProblemRecord, preset: str, choice: object) -> int:
    """Where a formula uses the index itself, as cos(w*k) does, it counts from 0 as it was written."""
    if str(choice) not in ("None", "0", "1"):
        raise InputError(f"notation: first_index is 0 or 1, not {choice}")
    if not _uses_the_index(problem):
        ones = r"\b[xXyYzZrRk]_1\b|\b[ik] *= *1, *(2, *)?\\[lc]?dots"
        typed = re.search(ones, problem.words) and not re.search(r"\b[xXyYzZrRk]_0", problem.words)
        from_one = preset != "engineering" or first_class(problem, preset, None, problem.notation) or typed
        return int(bool(from_one) and not problem.topic) if choice is None else int(str(choice))
    if str(choice) == "1":
        raise InputError(f"notation: first_index cannot be 1, since a formula uses {problem.own.index} from 0")
    return 0


def _uses_the_index(problem: ProblemRecord) -> bool:
    """Other than to pick an entry."""
    samples = problem.composite.samples if problem.composite else ()
    laws = [*problem.hypotheses, *(law for sample in samples for law in sample.laws)]
    rules = [one.rule for one in (problem, *(part.problem for part in problem.parts)) if one.rule is not None]
    stated = sp.Tuple(*(expr for law in laws for expr in law.expressions()), *rules, *problem.assume)
    terms = sp.Tuple(stated, *(total.function for total in stated.atoms(sp.Sum)))
    entries = {entry: sp.Dummy(real=True) for entry in terms.atoms(sp.Indexed)}
    return problem.own.index in terms.xreplace(entries).free_symbols


def first_class(problem: ProblemRecord, preset: str, choice: object, renamed: Mapping[str, str]) -> int:
    """Two hypotheses are H0 and H1, unless the course calls them otherwise."""
    labels = {canonical_name(name): tex for name, tex in renamed.items()}
    if number := re.search(r"_\{?([01])\}?$", labels.get("H_0", "")):
        return int(number[1])
    patterns = preset == "pattern_recognition"
    return int(patterns if choice is None else str(choice) == "1" and (patterns or len(problem.priors) > 2))


def has_truth_first(problem: ProblemRecord, first: int) -> bool:
    """Whether the costs that the teacher's words give fit the table only with their subscripts the other way round."""
    stated = re.findall(
        r"(?:lambda|[LCc])_\{(\d),? ?(\d)\} *= *(\d{1,9}(?:\.\d{1,9})?)(?![\d/]| *\\[a-z]*_)", problem.words
    )
    ours = theirs = 0
    for costs in {one.costs for one in (problem, *(part.problem for part in problem.parts))}:
        entries = {(i + first, j + first): cost for i, row in enumerate(costs) for j, cost in enumerate(row)}
        for i, j, number in stated:
            straight, turned = (entries.get((int(a), int(b))) == sp.Rational(number) for a, b in ((i, j), (j, i)))
            ours, theirs = ours + (straight and not turned), theirs + (turned and not straight)
    return theirs > 0 == ours


def names_of_costs(problem: ProblemRecord) -> frozenset[str]:
    problems = (problem, *(part.problem for part in problem.parts))
    costs = sp.Tuple(*(cost for one in problems for row in one.costs for cost in row))
    laws = sp.Tuple(*(expr for law in problem.hypotheses for expr in law.expressions()))
    return frozenset(map(str, costs.free_symbols - laws.free_symbols))


def sample_names(problem: ProblemRecord) -> frozenset[str]:
    return frozenset(sample.name for sample in problem.composite.samples) if problem.composite else frozenset("x")


def prior_letter(problem: ProblemRecord, first: int) -> str:
    """Empty if the teacher writes P(H_0)."""
    problems = (problem, *(part.problem for part in problem.parts))
    priors = {f"p_{i}" for one in problems for i, p in enumerate(one.priors) if str(p) == f"p_{i}"}
    clash = {f"p_{i}" for i in range(len(problem.priors))} & problem.taken_names - priors
    if not priors and re.search(r"P(?:r|\})? *[(\[] *H_\{?\w\}? *[)\]]", problem.words):
        return ""
    named = re.search(rf"prior[\w ]{{0,20}} \$P_{first}\b", problem.words)
    if (
        named
        and not priors
        and (str(problem.priors[0]) == f"P_{first}" or f"P_{first}" not in map(str, problem.symbols))
    ):
        return "P"
    return r"\pi" if clash or re.search(r"\\pi_\{?[01]|p_[01] *\(", problem.words) else "p"


def is_about_detection(problem: ProblemRecord) -> bool:
    """Whether it speaks of a level or a ROC, and so of false alarms."""
    problems = [part.problem for part in problem.parts] or [problem]
    if problem.parts and not re.search(
        r"(?i)false.(alarm|positive)|detect|\bhits?\b|\bmiss(es)?\b|P_\{?[DF]", problem.words
    ):
        return any({"roc", "auc"} & {*one.ask} for one in problems)
    return any(one.false_alarm is not None or {"roc", "auc", "pd", "neyman_pearson"} & {*one.ask} for one in problems)


def stated_numbers(problem: ProblemRecord) -> frozenset[sp.Expr]:
    """The numbers in the laws, and for each chance the opposite one."""
    numbers = {number for law in problem.hypotheses for expr in law.expressions() for number in expr.atoms(sp.Rational)}
    return frozenset(numbers | {1 - number for number in numbers if 0 < number < 1})


def squares(problem: ProblemRecord) -> frozenset[sp.Expr]:
    """Normal variances and squared means, the variance of a mean, and one that a hypothesis names."""
    problems = (problem, *(part.problem for part in problem.parts))
    normal = [law.arguments for law in problem.hypotheses if isinstance(law, Named) and law.family.name == "Normal"]
    found = {square for mean, variance in normal for square in (mean**2, variance)}
    counts = {put_values(one.samples, one.values) for one in problems if one.samples is not None}
    variances = {put_values(variance, one.values) for _, variance in normal for one in problems}
    variances = {one for one in variances if one.is_Rational and not sp.sqrt(one).is_Rational}
    found |= variances | {variance / count for variance in variances for count in counts}
    return frozenset(one for one in found | _tested_squares(problem) if one.is_Rational)


def _tested_squares(problem: ProblemRecord) -> set[sp.Expr]:
    relations = sp.Tuple(*(problem.composite.conditions if problem.composite else ())).atoms(sp.Rel)
    return {one.rhs for one in relations if one.lhs.is_Pow and one.lhs.exp == 2}


def is_in_decimals(problem: ProblemRecord) -> bool:
    stated = [expr for law in problem.hypotheses for expr in law.expressions()]
    stated += [*problem.priors * ("priors" in problem.given), *(cost for row in problem.costs for cost in row)]
    stated += [value for value in problem.values.values() if not isinstance(value, tuple)]
    denominators = {expr.q for expr in stated if isinstance(expr, sp.Rational)}
    return any(q % 5 == 0 for q in denominators) and all(10**20 % q == 0 for q in denominators)
