"""The keys that say how to decide: priors, costs, levels, a given rule, an observation, and the parts asked for."""

from collections.abc import Mapping
from typing import Any

import sympy as sp

from derive import limits
from derive.errors import InputError
from derive.model.aggregates import Extreme
from derive.model.problem import ProblemRecord
from derive.model.symbols import COMPLEX_DATA, COMPLEX_X, DATA, X
from derive.parsing.assumptions import Assumptions
from derive.parsing.entries import formula, is_list, listed, parse_number, plain_text
from derive.parsing.expressions import Scope
from derive.parsing.keys import key_spelling
from derive.parsing.messages import brief, reading, suggestion

PARTS = {
    "ml": None,
    "map": "priors",
    "bayes": "costs",
    "minimax": None,
    "neyman_pearson": "false_alarm",
    "roc": None,
    "rule": "rule",
    "ump": None,
    "power": "power",
    "observed": "observed",
}
"""What `ask` may hold, each with the key that makes it a default."""
_PART_SYNONYMS = {
    "np": "neyman_pearson",
    "auc": "roc",
    "risk": "bayes",
    "samples_needed": "power",
    "sample_size": "power",
}


def read_priors(item: Any, classes: int, scope: Scope, assumptions: Assumptions) -> tuple[sp.Expr, ...]:
    if item is None:
        return tuple(sp.Rational(1, classes) for _ in range(classes))
    priors = tuple(formula(entry, "priors", scope) for entry in listed(item, "priors", limits.CLASSES))
    with reading("priors"):
        if len(priors) != classes:
            raise InputError(f"{classes} are needed, one for each hypothesis, but there are {len(priors)}")
        for prior in priors:
            assumptions.need_positive(prior, "a prior")
        assumptions.need_total(priors, "the priors")
    return priors


def read_costs(item: Any, classes: int, scope: Scope) -> tuple[tuple[sp.Expr, ...], ...]:
    """The cost table. With no hypotheses, `classes` is 0 and the costs may be infinite."""
    if item is None:
        return tuple(tuple(sp.Integer(int(i != j)) for j in range(classes)) for i in range(classes))
    shape = "Write one row for each decision, with one cost for each hypothesis: [[0, 1], [1, 0]]."
    rows = listed(item, "costs", limits.CLASSES)
    if not rows or not all(map(is_list, rows)):
        raise InputError(f"costs: a list of rows is needed. {shape}")
    costs = tuple(
        tuple(formula(entry, "costs", scope, infinite=not classes) for entry in listed(row, "costs", limits.CLASSES))
        for row in rows
    )
    columns = classes or max(len(costs[0]), 2)
    if len(costs) < max(classes, 2) or any(len(row) != columns for row in costs):
        raise InputError(f"costs: at least {max(classes, 2)} rows of {columns} entries are needed. {shape}")
    return costs


def read_probability(item: Any, key: str, scope: Scope, assumptions: Assumptions) -> sp.Expr | None:
    if item is None:
        return None
    level = formula(item, key, scope)
    with reading(key):
        if not level.is_number:
            assumptions.need_positive(level, "a probability")
            assumptions.need(level < 1, "a probability must be below 1")
        elif not 0 <= level <= 1:
            raise InputError(f'a probability is between 0 and 1, not {brief(item)}. Five in a hundred is 0.05 or "5%".')
    return level


def check_rule(rule: sp.Basic, problem: ProblemRecord) -> None:
    if not rule.has(X, COMPLEX_X, DATA, COMPLEX_DATA):
        raise InputError("this must be a condition on the observation x, such as x > 2 or sum(x) >= 5")
    dimension = problem.hypotheses[0].dimension
    unindexed = rule.xreplace({entry: sp.Dummy(real=True) for entry in rule.atoms(sp.Indexed)})
    if (problem.samples or dimension) and unindexed.has(X, COMPLEX_X):
        raise InputError(
            "x holds several numbers, so say which function of them is meant: sum(x), mean(x), min(x) or max(x)"
        )
    count = problem.samples or dimension or 0
    outside = rule.replace(lambda part: isinstance(part, sp.Sum | Extreme), lambda _: sp.Dummy(real=True))
    for entry in outside.atoms(sp.Indexed):
        place = entry.indices[0]
        if len(entry.indices) > 1 or not place.is_Integer or (place >= count) == sp.true:
            raise InputError(
                f"there is no {entry}. Samples and components count from 0, and sum(..) runs over them all."
            )


def read_observed(item: Any, problem: ProblemRecord) -> Any:
    """An exact number, or tuples of them: samples outside, components inside."""
    law = problem.hypotheses[0]

    def number(entry: Any) -> sp.Expr:
        if law.complex and isinstance(entry, complex):
            return parse_number(entry.real, "observed") + sp.I * parse_number(entry.imag, "observed")
        if not (law.complex and isinstance(entry, str)):
            return parse_number(entry, "observed")
        value = formula(entry, "observed", Scope())
        return value.xreplace(
            {symbol: sp.I if symbol.name in "ij" else parse_number(symbol, "observed") for symbol in value.free_symbols}
        )

    def nested(entry: Any, shape: list[tuple[Any, str]]) -> Any:
        if not shape:
            return number(entry[0] if isinstance(entry, list) and len(entry) == 1 else entry)
        count, what = shape[0]
        entries = listed(entry, "observed") if is_list(entry) or isinstance(entry, str) else [entry]
        if not entries or (sp.S(count).is_Integer and len(entries) != count):
            raise InputError(f"observed: a list of {count} {what} is needed, but it has {len(entries)}")
        return tuple(nested(inner, shape[1:]) for inner in entries)

    return nested(item, [axis for axis in ((problem.samples, "samples"), (law.dimension, "components")) if axis[0]])


def read_ask(keys: Mapping[str, Any]) -> tuple[str, ...]:
    if "ask" not in keys:
        return tuple(part for part, key in PARTS.items() if part in ("ml", "roc") or key in keys)
    words = keys["ask"].split(",") if isinstance(keys["ask"], str) else listed(keys["ask"], "ask", limits.CLASSES)
    asked = []
    for word in words:
        part = key_spelling(plain_text(word, "ask").replace("–", "-"))
        part = _PART_SYNONYMS.get(part, part)
        if part not in PARTS:
            hint = suggestion(part, PARTS, f"The parts are {', '.join(PARTS)}.")
            raise InputError(f"ask: there is no part named {brief(word)}. {hint}")
        if part in ("rule", "power", "observed") and part not in keys:
            raise InputError(f"ask: the part {part} needs the key {part}")
        asked.append(part)
    return tuple(dict.fromkeys(asked))
