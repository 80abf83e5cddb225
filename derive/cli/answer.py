"""A solution as JSON, and as text for a terminal. Its formulas are in the problem language, so they read back."""

import json
import math
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

import sympy as sp

from derive.cli.layout import Row, aligned, decimal, equation, given_values, matrices, shown, with_unit, wrapped
from derive.cli.parts import asked_results, described, plain, rules
from derive.cli.summary import asked_for, decisions
from derive.model.composite import Composite
from derive.model.measured import in_decimals, measured_figures
from derive.model.problem import ProblemRecord
from derive.model.results import Conditions, Estimate, Result, where
from derive.parsing import to_text
from derive.parts.requests import is_under
from derive.solution import Solution

_CRITERIA = {
    "ml": "ML",
    "map": "MAP",
    "bayes": "Bayes",
    "minimax": "Minimax",
    "neyman_pearson": "Neyman-Pearson",
    "unrandomised": "  unrandomised",
    "rule": "Given rule",
}
_MORE = "--all gives every formula and number, and the method."
_COLUMNS = {
    "gamma": "γ",
    "threshold": "t",
    "pfa": "P_FA",
    "pd": "P_D",
    "pmiss": "P_miss",
    "error": "P_error",
    "risk": "risk",
    "randomisation": "P(H1) on a tie",
}


def as_json(solution: Solution) -> str:
    def finite(numbers: Mapping[str, float]) -> dict[str, float | str]:
        return {name: value if math.isfinite(value) else str(value) for name, value in numbers.items()}

    values = solution.problem.values
    estimates, results = solution.estimates(values), solution.results().values()
    answer = {
        "formulas": {one.name: to_text(where(one.provisos, one.formula)) for one in results if one.formula is not None},
        "numbers": finite({name: float(found.value) for name, found in estimates.items()}),
        "errors": finite({name: float(found.error) for name, found in estimates.items() if found.error}),
        "meanings": {one.name: one.meaning for one in results if one.meaning},
        "decisions": decisions(solution.answers, values),
        "findings": solution.findings(solution.problem.values),
        "withheld": {one.name: one.withheld for one in results if one.withheld},
        "method": _method(solution),
        **({"parts": [described(part) for part in solution.parts()]} if solution.problem.parts else {}),
    }
    return json.dumps(answer, indent=2, ensure_ascii=False)


def _parts_as_text(solution: Solution) -> str:
    problem = solution.problem
    blocks = [[problem.title] * bool(problem.title), wrapped(plain(problem.statement, problem), "")]
    for solved in solution.parts():
        part, rows = solved.part, list[Row](rules(solved))
        stated = tuple(name.removesuffix("rule") for name, _ in rows)
        for name, one in asked_results(solved).items():
            if name.startswith(stated) and not any(is_under(name, word) for word in solved.request.wanted):
                continue  # The rule in words has said it.
            if one.number:
                rows.append((name, f"{with_unit(name, one.number, part.problem)}  {one.meaning}"))
            elif one.formula is not None:
                rows.append((name, shown(where(one.provisos, one.formula))))
            rows += [(name, f"not given: {one.withheld}")] * bool(one.withheld)
        rows += [*solved.findings().items(), *[("answer", plain(part.answer, part.problem))] * bool(part.answer)]
        marks = "" if part.points is None else f" [{float(part.points):g}]"
        rows = rows or [("", "it has no closed form here, and its numbers need a value for every parameter")]
        blocks.append([*wrapped(plain(part.text, part.problem) + marks, f"({part.letter}) "), *aligned(rows)])
    blocks.append(["Method", *aligned(_methods(_method(solution)))])
    return "\n\n".join("\n".join(block) for block in blocks if block)


def as_text(solution: Solution, everything: bool = False) -> str:
    """What was asked, in a few lines; and with `everything`, all the formulas, all the numbers and the method."""
    if solution.problem.parts:
        return _parts_as_text(solution)
    problem, results = solution.problem, solution.results()
    answers, is_whole = asked_for(solution, results)
    blocks = [[problem.title] * bool(problem.title), *answers]
    if everything or not is_whole:
        blocks += _in_full(solution, results, everything or not answers)
    findings = [item for item in solution.findings(problem.values).items() if everything or _is_news(*item, problem)]
    withheld = [(name, one.withheld) for name, one in results.items() if one.withheld]
    withheld = withheld if everything else [item for item in withheld if _was_asked(item[0], solution)]
    blocks += [[title, *aligned(rows)] for title, rows in (("Findings", findings), ("Not given", withheld)) if rows]
    return "\n\n".join("\n".join(block) for block in (*blocks, *_closing(solution, everything)) if block)


def _closing(solution: Solution, everything: bool) -> Iterator[list[str]]:
    problem, method = solution.problem, _method(solution)
    if (missing := problem.missing(problem.values)) and (everything or not solution.answers.numbers(problem.values)):
        yield [f"For numbers, give values: {' '.join(f'--set {name}=..' for name in missing)}"]
    partly = len(method) > len(solution.method) or "Not checked" in method.get("verification", "")
    yield (
        ["Method", *aligned(_methods(method))]
        if everything
        else ["Not all of this could be checked. " * partly + _MORE]
    )


def _was_asked(name: str, solution: Solution) -> bool:
    """Whether a withheld result or question is one that the user wanted. The ROC comes unasked."""
    owner, problem = solution.answers.owner(name), solution.problem
    if owner and owner.name != name and owner.name in solution.answers.refusals(problem.values):
        return False  # The question's own reason says it all.
    shown = {one.name for one in solution.answers.shown if one.name != "roc" or "ask" in problem.given}
    return (
        owner is None
        and name not in {one.name for one in solution.answers.questions}
        or bool(shown & {name, owner and owner.name})
    )


def _is_news(name: str, words: str, problem: ProblemRecord) -> bool:
    """Whether a finding bears on what was asked, where no formula may be in sight."""
    return (name != "ump" or name in problem.ask) and (name == "case" or not words.startswith("the formulas take it"))


def _in_full(solution: Solution, results: Mapping[str, Result], numbered: bool) -> list[list[str]]:
    """The problem, its test and its formulas; and if `numbered`, every number."""
    problem = solution.problem
    formulas = {name: one.formula for name, one in results.items() if one.formula is not None}
    if figures := measured_figures(problem):
        laws = tuple(law.map(lambda part: in_decimals(part, figures, sp.Float)) for law in problem.hypotheses)
        problem = replace(problem, hypotheses=laws)
        formulas = {name: in_decimals(formula, figures, sp.Float) for name, formula in formulas.items()}
    numbers = dict(solution.estimates(problem.values))
    blocks = [aligned(_setting(problem, solution.analysis.adopted))]
    if problem.composite:
        blocks.append(["Test", *aligned(_generalised_test(solution.analysis, formulas))])
    elif len(problem.hypotheses) == 2 and problem.topic is None:
        blocks += [["Test", *aligned(_test(problem, formulas))], ["Performance", *aligned(_rates(problem, formulas))]]
    # A formula that is a plain number is in the table of numbers, and a miss probability follows from P_D.
    telling = {k: v for k, v in formulas.items() if not (k in numbers and v.is_Atom or k.endswith(".pmiss"))}
    if others := [row for name, formula in telling.items() for row in equation(name, formula)]:
        blocks.append(["Formulas", *aligned(others)])
    if numbers and numbered:
        heading = f"Numbers at {given_values(problem)}" if problem.values else "Numbers"
        tables = [_criteria(numbers, problem), *matrices(numbers, problem)]
        tables.append(
            aligned((name, with_unit(name, found, problem), results[name].meaning) for name, found in numbers.items())
        )
        first, *rest = filter(None, tables)
        blocks += [[*wrapped(heading, ""), *first], *rest]
    return blocks


def _method(solution: Solution) -> dict[str, str]:
    gaps = solution.answers.unconfirmed(solution.problem.values)
    return solution.method | {f"check of {name}": f"by the module alone, at {why}" for name, why in gaps.items()}


def _setting(problem: ProblemRecord, adopted: Conditions) -> Iterator[Row]:
    if problem.composite:
        yield from _with_unknowns(problem.composite)
    else:
        for place, law in enumerate(problem.hypotheses):
            yield f"H{place}" + (f" ({problem.names[place]})" if problem.names else ""), f"x ~ {shown(law)}"
        if problem.samples is not None:
            yield "Samples", f"{shown(problem.samples)}, independent"
    if problem.assumptions:
        yield "Assuming", ", ".join(map(shown, problem.assumptions))
    if adopted:
        yield "In the case", f"{', '.join(map(shown, adopted))} (no result below is claimed outside it)"
    for key in ("priors", "costs", "rule"):
        if key in problem.given:
            entry = getattr(problem, key)
            yield (
                key.title(),
                shown(list(map(list, entry)) if key == "costs" else list(entry) if key == "priors" else entry),
            )


def _with_unknowns(model: Composite) -> Iterator[Row]:
    def laws(place: int) -> str:
        counts = (f", {shown(one.count)} independent samples" if one.count is not None else "" for one in model.samples)
        return "; ".join(
            f"{one.name} ~ {shown(one.laws[place])}{n}" for one, n in zip(model.samples, counts, strict=True)
        )

    if model.has_model:
        yield from (("Model", laws(0)), ("H0", shown(model.conditions[0])), ("H1", shown(model.conditions[1])))
    else:
        yield "H0", "rows and columns are independent" if len(model.cells) == 2 else laws(0)
        yield "H1", "any probabilities of the cells" if model.cells else laws(1)
    if model.unknowns:
        yield "Unknown", ", ".join(map(shown, model.unknowns))


def _test(problem: ProblemRecord, formulas: dict[str, sp.Basic]) -> Iterator[Row]:
    """The rows of the test. The formulas that they show are taken out of `formulas`."""
    t, gamma, statistic = map(shown, (problem.own.t, problem.own.gamma, problem.own.statistic))
    llr, reduced, direction = (formulas.pop(name, None) for name in ("llr", "statistic", "direction"))
    yield from equation("L(x)", llr, "Log-likelihood ratio")
    if reduced is None or reduced == llr:
        yield "Statistic", f"{statistic} = L(x)"
    else:
        yield from equation(statistic, reduced, "Statistic")
    sides = direction.args if isinstance(direction, sp.Piecewise) else [(direction, None)]
    for place, (side, condition) in enumerate(sides):
        case = "" if condition is None else "   otherwise" if condition == sp.true else f"   if {shown(condition)}"
        test = f"{statistic} {'<=' if side == -1 else '>='} {t}"
        if side not in (None, 1, -1):
            test = f"({statistic} - {t})*({shown(side)}) >= 0"
        yield "" if place else f"Decide H1, L >= {gamma}, when", test + case
    yield from equation(t, formulas.pop("threshold", None), "Threshold")


def _generalised_test(analysis: Any, formulas: dict[str, sp.Basic]) -> Iterator[Row]:
    """In the estimates' names, which are shorter than the data. The formulas that it shows are taken out."""
    own, (statistic, llr) = analysis.problem.own, analysis.in_names()
    for name in ("llr", "statistic", "direction", "pmiss"):
        formulas.pop(name, None)
    yield from equation("L", llr, "Log of the generalised ratio")
    yield from equation(shown(own.statistic), statistic, "Statistic") if statistic is not None else ()
    for symbol in analysis.names.used_by(*(one for one in (statistic, llr) if one is not None)):
        yield from equation(shown(symbol), analysis.names.formulas[symbol], " ")
    tested = shown(own.statistic) if analysis.is_one_sided else "L"
    yield "Decide H1 when", f"{tested} {'>=' if analysis.side > 0 else '<='} {shown(own.t)}"
    rows = {"pfa": (own.pfa, "Size"), "threshold_for": (own.t, "Threshold for a level"), "pd": ("P_D", "Power")}
    for name, (symbol, label) in (rows | {"roc": ("P_D", "Power at a level")}).items():
        yield from equation(str(symbol), formulas.pop(name), label) if name in formulas else ()


def _rates(problem: ProblemRecord, formulas: dict[str, sp.Basic]) -> Iterator[Row]:
    formulas.pop("pmiss", None)
    yield from equation(shown(problem.own.pfa), formulas.pop("pfa", None), "False alarm")
    yield from equation("P_D", formulas.pop("pd", None), "Detection")
    yield from equation("P_D", formulas.pop("roc", None), "ROC")
    yield from equation("AUC", formulas.pop("auc", None), "Area under the ROC")
    if "threshold_for" in formulas:
        yield from equation(shown(problem.own.t), formulas.pop("threshold_for"), "Threshold for a level")


def _criteria(numbers: dict[str, Estimate], problem: ProblemRecord) -> list[str]:
    """A table with a row for each criterion that says something new. Its numbers are taken out of `numbers`."""
    table = {
        criterion: {
            column: decimal(numbers.pop(name)) for column in _COLUMNS if (name := f"{criterion}.{column}") in numbers
        }
        for criterion in _CRITERIA
    }
    if "costs" not in problem.given and table["map"]:
        del table["bayes"]
    if table["unrandomised"].items() <= table["neyman_pearson"].items():
        del table["unrandomised"]
    headings = _COLUMNS | {"gamma": shown(problem.own.gamma), "threshold": shown(problem.own.t)}
    columns = [column for column in _COLUMNS if any(column in row for row in table.values())]
    rows = [[_CRITERIA[name], *(row.get(column, "") for column in columns)] for name, row in table.items() if row]
    return aligned([["", *(headings[column] for column in columns)], *rows]) if rows else []


def _methods(method: Mapping[str, str]) -> Iterator[Row]:
    names: dict[str, list[str]] = {}
    for name, how in method.items():
        names.setdefault(how, []).append(name)
    return ([f"{', '.join(group)}: {how}"] for how, group in names.items())
