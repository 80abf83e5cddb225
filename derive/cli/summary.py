"""The few lines that answer what was asked. They are built from the results' names, whatever question gave them."""

import math
import re
from collections.abc import Iterator, Mapping
from typing import Any

import sympy as sp

from derive.analysis.base import Compared
from derive.answers import Answers
from derive.cli.layout import Row, aligned, decimal, equation, given_values, matrices, shown, with_unit, wrapped
from derive.model.aggregates import Extreme, counted
from derive.model.measured import in_decimals, measured_figures
from derive.model.problem import ProblemRecord, Values
from derive.model.results import Estimate, Numbers, Result, within
from derive.questions.base import Question
from derive.questions.regions import intervals_in
from derive.solution import Solution

_FIRST = ("rule_power", "target_error", "power", "design", "rule", "observed")
"""A search or a given rule is the point of a problem that has one."""
_UNASKED = ("ml", "roc", "ump")
"""What a problem is asked when it asks nothing."""
_RATES = {"pfa": "P_FA", "pd": "P_D", "error": "P_error", "risk": "risk"}
_IN_THE_RULE = ("gamma", "threshold", "randomisation", "pmiss")
_LONGEST_STATISTIC = 70


def asked_for(solution: Solution, results: Mapping[str, Result]) -> tuple[list[list[str]], bool]:
    """Blocks of lines with the answers; and whether they are the whole answer, or the general test should follow."""
    problem, answers = solution.problem, solution.answers
    if not problem.hypotheses or problem.topic is not None:
        return [], False
    asked, numbers, stated = _asked(answers), answers.numbers(problem.values), decisions(answers, problem.values)
    owners = {name: answers.owner(name) for name in results}
    listed = [one for question in asked for one in results.values() if owners[one.name] == question]
    listed = [
        one for one in listed if "costs" in problem.given or not re.match(r"observed\..*(cost\.|bayes)", one.name)
    ]
    listed += [one for one in results.values() if one.name.startswith("discriminant")]
    grids = matrices({one.name: one.number for one in listed if one.number}, problem)
    heading = wrapped(f"At {given_values(problem)}", "") * bool(problem.values and numbers)
    rows = aligned(_rows(listed, stated, numbers, problem))
    return [heading + rows, *grids] * bool(rows or grids), bool(numbers) and not _wants_the_test(problem, asked)


def _asked(answers: Answers) -> list[Question]:
    """In the problem's order, or else with what makes the problem special first, and without what that outdates."""
    problem = answers.problem
    asked = [one for one in answers.shown if one.name in problem.ask or one.name not in ("ml", "map", "bayes")]
    names = {one.name for one in asked}
    if "ask" in problem.given or names <= {*_UNASKED}:
        return asked
    outdated = (*_UNASKED, "neyman_pearson") if names & {*_FIRST[:-1]} else ("ml",)
    return sorted(
        (one for one in asked if one.name not in outdated), key=lambda one: (*_FIRST, one.name).index(one.name)
    )


def _wants_the_test(problem: ProblemRecord, asked: list[Question]) -> bool:
    """Whether a pair's problem asks for its general test: by naming the ROC, or by asking nothing else."""
    named = "ask" in problem.given and "roc" in problem.ask
    return len(problem.hypotheses) == 2 and (named or all(one.name in _UNASKED for one in asked))


def _rows(results: list[Result], stated: Mapping[str, str], numbers: Numbers, problem: ProblemRecord) -> Iterator[Row]:
    """Two rows for each test, and one for each other result."""
    told = set()
    for one in results:
        prefix, _, last = one.name.rpartition(".")
        if prefix in stated and last in (*_RATES, *_IN_THE_RULE):
            if prefix not in told:
                own, unstated = within(prefix, numbers), () if "costs" in problem.given else ("risk",)
                rates = (
                    f"{word} = {_rate(own, name)}"
                    for name, word in _RATES.items()
                    if name in own and name not in unstated
                )
                yield prefix, stated[prefix]
                yield "", ", ".join(rates) + _of_design(prefix, results, numbers)
            told.add(prefix)
        elif prefix == "unrandomised" and last in (*_RATES, *_IN_THE_RULE):
            continue
        elif one.number and "confusion" not in one.name:
            yield one.name, with_unit(one.name, one.number, problem) + _remark(one)
        elif one.formula is not None and not one.number and not one.name.endswith(".pmiss"):
            figures = measured_figures(problem)
            formula = in_decimals(one.formula, figures, sp.Float) if figures else one.formula
            yield from (
                (one.name * (not place), row[0].strip().removeprefix("= "))
                for place, row in enumerate(equation("P_D" * (one.name == "roc"), formula))
            )
            yield from [("", f"if {' and '.join(map(shown, one.provisos))}")] * bool(one.provisos)


def _rate(numbers: Numbers, name: str) -> str:
    """A power that would round to 1 is given by its miss."""
    miss = numbers.get("pmiss") if name == "pd" else None
    return f"1 - {decimal(miss)}" if miss and 0 < miss.value < 1e-5 else decimal(numbers[name])


def _remark(result: Result) -> str:
    words = [result.meaning, "large-sample" * (result.status == "large-sample" and "large" not in result.meaning)]
    return f"   ({'; '.join(filter(None, words))})" * any(words)


def _of_design(prefix: str, results: list[Result], numbers: Numbers) -> str:
    """Which test a design is, and at which answer; its meaning ends with the name of that."""
    meaning = next(one.meaning for one in results if one.name == f"{prefix}.pfa")
    answer = numbers.get(meaning.rpartition(" ")[2]) if prefix.startswith("design") else None
    return f"   ({meaning} = {decimal(answer)})" if answer else ""


def decisions(answers: Answers, values: Values) -> dict[str, str]:
    """When each test decides H1, in the data's own terms, by the prefix of its results."""
    numbers, problem, found = answers.numbers(values), answers.problem, {}
    named, otherwise = (f" ({problem.names[1]})", f", else H0 ({problem.names[0]})") if problem.names else ("", "")
    for name in (name for name in numbers if name.endswith(".pfa")):
        prefix, owner = name.removesuffix(".pfa"), answers.owner(name)
        if prefix == "unrandomised" and numbers.get("neyman_pearson.randomisation", Estimate(1)).value == 1:
            continue
        if owner is not None and (condition := _condition(prefix, owner, answers, values, numbers)):
            found[prefix] = (
                f"{condition} decide H1{named}"
                if condition in ("always", "never")
                else f"decide H1{named} when {condition}{otherwise}"
            )
    return found


def _condition(prefix: str, owner: Question, answers: Answers, values: Values, numbers: Numbers) -> str:
    own = within(prefix, numbers)
    if intervals := intervals_in(prefix, numbers):
        return (
            "always"
            if own["pfa"].value == own["pd"].value == 1
            else " or ".join(_interval(*ends) for ends in intervals)
        )
    tested = "threshold" in own or prefix in ("rule", "design")
    compared = owner.compared(prefix, *answers.analysis.instance(values)) if tested and not owner.large_sample else None
    if compared is None or compared.direction and "threshold" not in own:
        return ""
    if not compared.direction:
        return _plain(compared.statistic)
    return _against(compared, own, answers.problem)


def _against(compared: Compared, own: Numbers, problem: ProblemRecord) -> str:
    """The statistic against its threshold."""
    t, side, coin = own["threshold"], compared.direction, own.get("randomisation", Estimate(1))
    if "pd" in own and own["pfa"].value == own["pd"].value in (0, 1) and math.isinf(t.value):
        return "always" if own["pd"].value else "never"
    formula, figures = compared.statistic, measured_figures(problem)
    statistic = "L(x)" if formula is None else _plain(in_decimals(formula, figures, sp.Float) if figures else formula)
    if coin.value < 1 and compared.flat:
        if "gamma" not in own:
            return ""
        statistic, t, side = "L(x)", own["gamma"], 1
    elif compared.whole and math.isfinite(t.value):
        t = Estimate(side * math.ceil(side * t.value - 1e-9))
    statistic = statistic if len(statistic) <= _LONGEST_STATISTIC else f"the statistic {problem.own.statistic}"
    tie = f", and with probability {decimal(coin)} on a tie" * (coin.value < 1)
    return f"{statistic} {'>' if side > 0 else '<'}{'=' * (not tie)} {decimal(t)}{tie}"


def _interval(lo: Estimate, hi: Estimate) -> str:
    if math.isinf(hi.value):
        return f"x >= {decimal(lo)}"
    return f"{decimal(lo)} <= " * math.isfinite(lo.value) + f"x <= {decimal(hi)}"


def _plain(formula: Any) -> str:
    """As a rule is typed: `sum(x^2)` for the sum of x[k]^2 over the samples, and the data on the left."""

    def typed(total: Any) -> sp.Symbol:
        term, index = (total.function, total.limits[0][0]) if isinstance(total, sp.Sum) else total.args[:2]
        term = term if (event := counted(term)) is None else event
        entries = {
            entry: sp.Symbol("x", **entry.assumptions0)
            for entry in term.atoms(sp.Indexed)
            if str(entry) == f"x[{index}]"
        }
        term = term if term.xreplace(entries).has(index) else term.xreplace(entries)
        return sp.Symbol(f"{getattr(total, 'word', 'sum')}({_plain(term)})", real=True)

    formula = formula.xreplace({total: typed(total) for total in formula.atoms(sp.Sum, Extreme)})
    turned = {holds: holds.reversed for holds in formula.atoms(sp.Rel) if holds.lhs.is_number}
    return shown(formula.xreplace(turned))
