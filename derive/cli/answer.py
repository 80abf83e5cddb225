"""A solution as JSON, and as text for a terminal. Its formulas are in the problem language, so they read back."""

import json
import math
import re
import shutil
import textwrap
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import sympy as sp

from derive.cli.parts import asked_results, described, plain, rules
from derive.model.composite import Composite
from derive.model.measured import in_decimals, measured_figures
from derive.model.problem import ProblemRecord, Value
from derive.model.results import Conditions, Estimate, where
from derive.parsing import to_text
from derive.parsing.names import GREEK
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
_LETTERS = {name: letter for letter, name in GREEK.items()}
_DIGITS = 6
_LONGEST = 1200
"""A longer formula is cut short, since nobody reads it in a terminal."""

Row = Sequence[str]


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
        "findings": solution.findings(solution.problem.values),
        "withheld": {one.name: one.withheld for one in results if one.withheld},
        "method": _method(solution),
        **({"parts": [described(part) for part in solution.parts()]} if solution.problem.parts else {}),
    }
    return json.dumps(answer, indent=2, ensure_ascii=False)


def _parts_as_text(solution: Solution) -> str:
    problem = solution.problem
    blocks = [[problem.title] * bool(problem.title), _wrapped(plain(problem.statement, problem), "")]
    for solved in solution.parts():
        part, rows = solved.part, list[Row](rules(solved))
        for name, one in asked_results(solved).items():
            if one.number:
                rows.append((name, f"{_with_unit(name, one.number, part.problem)}  {one.meaning}"))
            elif one.formula is not None:
                rows.append((name, _shown(where(one.provisos, one.formula))))
            rows += [(name, f"not given: {one.withheld}")] * bool(one.withheld)
        rows += [*solved.findings().items(), *[("answer", plain(part.answer, part.problem))] * bool(part.answer)]
        marks = "" if part.points is None else f" [{float(part.points):g}]"
        rows = rows or [("", "it has no closed form here, and its numbers need a value for every parameter")]
        blocks.append([*_wrapped(plain(part.text, part.problem) + marks, f"({part.letter}) "), *_aligned(rows)])
    blocks.append(["Method", *_aligned(_methods(_method(solution)))])
    return "\n\n".join("\n".join(block) for block in blocks if block)


def as_text(solution: Solution) -> str:
    return _parts_as_text(solution) if solution.problem.parts else _whole_as_text(solution)


def _whole_as_text(solution: Solution) -> str:
    problem, results = solution.problem, solution.results()
    formulas = {name: one.formula for name, one in results.items() if one.formula is not None}
    if figures := measured_figures(problem):
        laws = tuple(law.map(lambda part: in_decimals(part, figures, sp.Float)) for law in problem.hypotheses)
        problem = replace(problem, hypotheses=laws)
        formulas = {name: in_decimals(formula, figures, sp.Float) for name, formula in formulas.items()}
    numbers = dict(solution.estimates(problem.values))
    blocks = [[problem.title] if problem.title else [], _aligned(_setting(problem, solution.analysis.adopted))]
    if problem.composite:
        blocks.append(["Test", *_aligned(_generalised_test(solution.analysis, formulas))])
    elif len(problem.hypotheses) == 2 and problem.topic is None:
        blocks += [["Test", *_aligned(_test(problem, formulas))], ["Performance", *_aligned(_rates(problem, formulas))]]
    # A formula that is a plain number is in the table of numbers, and a miss probability follows from P_D.
    telling = {k: v for k, v in formulas.items() if not (k in numbers and v.is_Atom or k.endswith(".pmiss"))}
    if others := [row for name, formula in telling.items() for row in _equation(name, formula)]:
        blocks.append(["Formulas", *_aligned(others)])
    if numbers:
        heading = f"Numbers at {_given(problem)}" if problem.values else "Numbers"
        tables = [_criteria(numbers, problem), *_matrices(numbers, problem)]
        tables.append(
            _aligned((name, _with_unit(name, found, problem), results[name].meaning) for name, found in numbers.items())
        )
        first, *rest = filter(None, tables)
        blocks += [[*_wrapped(heading, ""), *first], *rest]
    if findings := solution.findings(solution.problem.values):
        blocks.append(["Findings", *_aligned(findings.items())])
    if withheld := [(one.name, one.withheld) for one in results.values() if one.withheld]:
        blocks.append(["Not given", *_aligned(withheld)])
    if missing := problem.missing(problem.values):
        blocks.append([f"For numbers, give values: {' '.join(f'--set {name}=..' for name in missing)}"])
    blocks.append(["Method", *_aligned(_methods(_method(solution)))])
    return "\n\n".join("\n".join(block) for block in blocks if block)


def _method(solution: Solution) -> dict[str, str]:
    gaps = solution.answers.unconfirmed(solution.problem.values)
    return solution.method | {f"check of {name}": f"by the module alone, at {why}" for name, why in gaps.items()}


def _shown(item: object) -> str:
    text = re.sub(
        r"\b([A-Za-z]+)(?:_(\d+))?\b(?!\(|=)",
        lambda name: _LETTERS[name[1]] + (name[2] or "") if name[1] in _LETTERS else name[0],
        to_text(item),
    )
    return text if len(text) <= _LONGEST else f"{text[: _LONGEST // 4]} .. (--json gives all of it)"


def _given(problem: ProblemRecord) -> str:
    def written(name: str, value: Value) -> str:
        level = problem.in_decibels(name, value)
        return _shown(list(value) if isinstance(value, tuple) else value) if level is None else f"{level:.10g} dB"

    return ", ".join(f"{_shown(sp.Symbol(name))} = {written(name, value)}" for name, value in problem.values.items())


def _with_unit(name: str, found: Estimate, problem: ProblemRecord) -> str:
    """A number, in decibels too if it is the value of a parameter that was given so."""
    level = problem.in_decibels(problem.parameter_of(name), found.value)
    return _decimal(found) if level is None else f"{level:.2f} dB ({_decimal(found)})"


def _setting(problem: ProblemRecord, adopted: Conditions) -> Iterator[Row]:
    if problem.composite:
        yield from _with_unknowns(problem.composite)
    else:
        for place, law in enumerate(problem.hypotheses):
            yield f"H{place}" + (f" ({problem.names[place]})" if problem.names else ""), f"x ~ {_shown(law)}"
        if problem.samples is not None:
            yield "Samples", f"{_shown(problem.samples)}, independent"
    if problem.assumptions:
        yield "Assuming", ", ".join(map(_shown, problem.assumptions))
    if adopted:
        yield "In the case", f"{', '.join(map(_shown, adopted))} (no result below is claimed outside it)"
    for key in ("priors", "costs", "rule"):
        if key in problem.given:
            entry = getattr(problem, key)
            yield (
                key.title(),
                _shown(list(map(list, entry)) if key == "costs" else list(entry) if key == "priors" else entry),
            )


def _with_unknowns(model: Composite) -> Iterator[Row]:
    def laws(place: int) -> str:
        counts = (
            f", {_shown(one.count)} independent samples" if one.count is not None else "" for one in model.samples
        )
        return "; ".join(
            f"{one.name} ~ {_shown(one.laws[place])}{n}" for one, n in zip(model.samples, counts, strict=True)
        )

    if model.has_model:
        yield from (("Model", laws(0)), ("H0", _shown(model.conditions[0])), ("H1", _shown(model.conditions[1])))
    else:
        yield "H0", "rows and columns are independent" if len(model.cells) == 2 else laws(0)
        yield "H1", "any probabilities of the cells" if model.cells else laws(1)
    if model.unknowns:
        yield "Unknown", ", ".join(map(_shown, model.unknowns))


def _equation(name: str, formula: sp.Basic | None, label: str = "") -> Iterator[Row]:
    """One row, or one for each case."""
    lead = (label,) if label else ()
    if formula is None:
        yield *lead, "no closed form; found numerically"
    elif isinstance(formula, sp.Piecewise):
        for place, (value, condition) in enumerate(formula.args):
            case = "otherwise" if condition == sp.true else f"if {_shown(condition)}"
            start = f"{name} =" if place == 0 else " " * (len(name) + 2)
            yield *(lead if place == 0 else [""] * len(lead)), f"{start} {_shown(value)}   {case}"
    else:
        yield *lead, f"{name}{' =' if isinstance(formula, sp.Expr) else ':'} {_shown(formula)}"


def _test(problem: ProblemRecord, formulas: dict[str, sp.Basic]) -> Iterator[Row]:
    """The rows of the test. The formulas that they show are taken out of `formulas`."""
    t, gamma, statistic = map(_shown, (problem.own.t, problem.own.gamma, problem.own.statistic))
    llr, reduced, direction = (formulas.pop(name, None) for name in ("llr", "statistic", "direction"))
    yield from _equation("L(x)", llr, "Log-likelihood ratio")
    if reduced is None or reduced == llr:
        yield "Statistic", f"{statistic} = L(x)"
    else:
        yield from _equation(statistic, reduced, "Statistic")
    sides = direction.args if isinstance(direction, sp.Piecewise) else [(direction, None)]
    for place, (side, condition) in enumerate(sides):
        case = "" if condition is None else "   otherwise" if condition == sp.true else f"   if {_shown(condition)}"
        test = f"{statistic} {'<=' if side == -1 else '>='} {t}"
        if side not in (None, 1, -1):
            test = f"({statistic} - {t})*({_shown(side)}) >= 0"
        yield "" if place else f"Decide H1, L >= {gamma}, when", test + case
    yield from _equation(t, formulas.pop("threshold", None), "Threshold")


def _generalised_test(analysis: Any, formulas: dict[str, sp.Basic]) -> Iterator[Row]:
    """In the estimates' names, which are shorter than the data. The formulas that it shows are taken out."""
    own, (statistic, llr) = analysis.problem.own, analysis.in_names()
    for name in ("llr", "statistic", "direction", "pmiss"):
        formulas.pop(name, None)
    yield from _equation("L", llr, "Log of the generalised ratio")
    yield from _equation(_shown(own.statistic), statistic, "Statistic") if statistic is not None else ()
    for symbol in analysis.names.used_by(*(one for one in (statistic, llr) if one is not None)):
        yield from _equation(_shown(symbol), analysis.names.formulas[symbol], " ")
    tested = _shown(own.statistic) if analysis.is_one_sided else "L"
    yield "Decide H1 when", f"{tested} {'>=' if analysis.side > 0 else '<='} {_shown(own.t)}"
    rows = {"pfa": (own.pfa, "Size"), "threshold_for": (own.t, "Threshold for a level"), "pd": ("P_D", "Power")}
    for name, (symbol, label) in (rows | {"roc": ("P_D", "Power at a level")}).items():
        yield from _equation(str(symbol), formulas.pop(name), label) if name in formulas else ()


def _rates(problem: ProblemRecord, formulas: dict[str, sp.Basic]) -> Iterator[Row]:
    formulas.pop("pmiss", None)
    yield from _equation(_shown(problem.own.pfa), formulas.pop("pfa", None), "False alarm")
    yield from _equation("P_D", formulas.pop("pd", None), "Detection")
    yield from _equation("P_D", formulas.pop("roc", None), "ROC")
    yield from _equation("AUC", formulas.pop("auc", None), "Area under the ROC")
    if "threshold_for" in formulas:
        yield from _equation(_shown(problem.own.t), formulas.pop("threshold_for"), "Threshold for a level")


def _criteria(numbers: dict[str, Estimate], problem: ProblemRecord) -> list[str]:
    """A table with a row for each criterion that says something new. Its numbers are taken out of `numbers`."""
    table = {
        criterion: {
            column: _decimal(numbers.pop(name)) for column in _COLUMNS if (name := f"{criterion}.{column}") in numbers
        }
        for criterion in _CRITERIA
    }
    if "costs" not in problem.given and table["map"]:
        del table["bayes"]
    if table["unrandomised"].items() <= table["neyman_pearson"].items():
        del table["unrandomised"]
    headings = _COLUMNS | {"gamma": _shown(problem.own.gamma), "threshold": _shown(problem.own.t)}
    columns = [column for column in _COLUMNS if any(column in row for row in table.values())]
    rows = [[_CRITERIA[name], *(row.get(column, "") for column in columns)] for name, row in table.items() if row]
    return _aligned([["", *(headings[column] for column in columns)], *rows]) if rows else []


def _matrices(numbers: dict[str, Estimate], problem: ProblemRecord) -> list[list[str]]:
    """Numbers named like `confusion.0.1` as tables, each shown once. They are taken out of `numbers`."""
    tables: dict[str, dict[int, list[str]]] = {}
    for name in [name for name in numbers if re.search(r"confusion\.\d+\.\d+$", name)]:
        title, row, _ = name.rsplit(".", 2)
        tables.setdefault(title, {}).setdefault(int(row), []).append(_decimal(numbers.pop(name)))
    header = ["", *(f"{label} true" for label in problem.names or (f"H{j}" for j in range(len(problem.priors))))]
    labels = [*(problem.actions or problem.names), *[""] * len(problem.costs)]
    titles: dict[tuple[str, ...], list[str]] = {}
    for title, rows in tables.items():
        lines = _aligned([header, *([f"decide {labels[i] or i}", *cells] for i, cells in rows.items())])
        titles.setdefault(tuple(lines), []).append(title)
    return [[f"  {', '.join(names)}", *lines] for lines, names in titles.items()]


def _methods(method: Mapping[str, str]) -> Iterator[Row]:
    names: dict[str, list[str]] = {}
    for name, how in method.items():
        names.setdefault(how, []).append(name)
    return ([f"{', '.join(group)}: {how}"] for how, group in names.items())


def _decimal(found: Estimate) -> str:
    """No more digits than the error supports."""
    if not found.error and abs(found.value) < 1e15 and float(found.value).is_integer():
        return str(int(found.value))
    digits = _DIGITS
    if found.error and math.isfinite(found.value):
        if abs(found.value) <= found.error:
            return f"0 ± {found.error:.1g}"
        digits = max(1, min(digits, math.floor(math.log10(abs(found.value) / found.error))))
    return f"{found.value + 0.0:.{digits}g}"


def _aligned(rows: Iterable[Row]) -> list[str]:
    """Rows in columns. The last column wraps."""
    rows = list(rows)
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = []
    for row in rows:
        lead = "  " + "".join(cell.ljust(width + 2) for cell, width in zip(row[:-1], widths, strict=False))
        lines += _wrapped(row[-1], lead) or [lead.rstrip()]
    return lines


def _wrapped(text: str, lead: str) -> list[str]:
    width = max(shutil.get_terminal_size((120, 24)).columns, len(lead) + 40)
    hanging = " " * (len(lead) + 4)
    return textwrap.wrap(
        text, width, initial_indent=lead, subsequent_indent=hanging, break_long_words=False, break_on_hyphens=False
    )
