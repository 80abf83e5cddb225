"""The keys of a problem file into a checked record."""

import re
from collections.abc import Mapping
from dataclasses import fields, replace
from typing import Any

import sympy as sp

from derive import limits
from derive.errors import InputError
from derive.files import safe_name
from derive.model.distributions import Distribution
from derive.model.problem import ProblemRecord
from derive.model.symbols import X, parameter
from derive.parsing import criteria, entries, objects
from derive.parsing.assumptions import Assumptions
from derive.parsing.expressions import CONSTANTS, Scope
from derive.parsing.keys import known_keys, refuse_slipped_key, table
from derive.parsing.laws import LawReader, check_same_space
from derive.parsing.messages import brief, reading, suggestion
from derive.parsing.names import as_product, canonical_name, with_backslashes
from derive.parsing.printing import to_text
from derive.parsing.statement import read_statement
from derive.parsing.syntax import parse_tree, parts
from derive.parsing.values import first_values, read_vary

_FIELDS = {field.name for field in fields(ProblemRecord)}
_LEAD_IN = re.compile(r"[^~∼(]{1,24}?(?:~|∼|\\sim\b)|\s*(?:H_?\d\s*:\s*)?[xX](?:\[\w\]|_\w)?\s*=")
"""What may stand before a distribution: "x ~", "H0: X ~" or "x[k] = "."""


class Problem(ProblemRecord):
    """A problem, from the same keys as a problem file.

    >>> Problem(h0="N(0, sigma^2)", h1="N(A, sigma^2)", assume=["A > 0"], values={"A": 1, "sigma": 2})
    """

    def __init__(self, /, **keys: Any) -> None:
        # dataclasses.replace passes every field of the finished record.
        super().__init__(**(keys if keys.keys() == _FIELDS else vars(_read(known_keys(keys), {}))))


def read_problem(keys: Mapping[str, Any], overrides: Mapping[str, Any]) -> Problem:
    """The problem with some values overridden before any are checked."""
    return Problem(**vars(_read(known_keys(keys), overrides)))


def _read(keys: dict[str, Any], overrides: Mapping[str, Any]) -> ProblemRecord:
    symbols: dict[str, sp.Basic] = {}
    texts = _hypothesis_texts(keys, symbols)
    scope = Scope(index=_index(keys))
    assumed = Scope(index=scope.index)
    assumptions = _assumptions(keys.get("assume", []), objects.stated_signs(symbols), assumed)
    assumptions.integers |= {parameter(name) for name, symbol in symbols.items() if symbol.is_integer and name != "x"}
    problem = _model(keys, texts, scope, assumptions)
    problem = _decisions(problem, keys, scope, assumptions)
    _check_names(keys, scope, assumed)
    statement = read_statement(keys.get("statement", ""), scope.names)
    problem = replace(
        problem,
        **_labels(keys, problem),
        statement=statement,
        assume=assumptions.stated,
        implied=assumptions.needed(),
        integers=frozenset(assumptions.integers),
        notation=_notation(keys.get("notation", {})),
        given=frozenset(keys),
        user_symbols=symbols,
        taken_names=frozenset({*scope.names, *assumed.names}),
    )
    problem = replace(problem, values=first_values(problem, keys.get("values", {}), overrides))
    return replace(problem, vary=read_vary(problem, keys.get("vary", {})))


def _hypothesis_texts(keys: dict[str, Any], symbols: dict[str, sp.Basic]) -> dict[str, str]:
    """The text of each hypothesis, by its key."""
    items = {key: keys[key] for key in ("model", "h0", "h1") if key in keys}
    if "hypotheses" in keys:
        if items:
            raise InputError("hypotheses: give either this list or h0 and h1, not both")
        listed = entries.listed(keys["hypotheses"], "hypotheses", limits.CLASSES)
        items = {f"hypotheses[{place}]": item for place, item in enumerate(listed)}
        if len(items) < 2:
            raise InputError("hypotheses: at least two are needed")
    elif ("h0" in keys) != ("h1" in keys) or not (items or "costs" in keys or "topic" in keys):
        missing = " and ".join(key for key in ("h0", "h1") if key not in keys)
        raise InputError(
            f'{missing}: missing. A problem needs two hypotheses, such as h0 = "N(0, 1)" and h1 = "N(1, 1)".'
        )
    texts = {}
    for key, item in items.items():
        with reading(key):
            if isinstance(item, Distribution):
                item = to_text(item)
            text = objects.law_text(item, symbols) if isinstance(item, sp.Basic) else entries.as_text(item)
        lead = _LEAD_IN.match(text)
        texts[key] = text[lead.end() :].strip() if lead else text
    return texts


def _index(keys: dict[str, Any]) -> sp.Symbol | None:
    if "index" not in keys:
        return None
    index = entries.formula(keys["index"], "index", Scope())
    if not isinstance(index, sp.Symbol):
        raise InputError('index: a name is needed, such as "k"')
    if "samples" not in keys:
        raise InputError('index: it counts the samples, so the key samples is needed too, such as samples = "n"')
    return index


def _assumptions(item: Any, more: list[str], scope: Scope) -> Assumptions:
    stated = []
    given = [item] if isinstance(item, str | sp.Basic) else entries.listed(item, "assume", limits.ASSUMPTIONS)
    for text in given + more:
        with entries.parsed(text, "assume", scope) as (reader, tree):
            waiting = [tree]
            while waiting:
                node = waiting.pop(0)
                if node.data in ("several", "each", "group"):
                    waiting[:0] = parts(node)
                    continue
                with reader.at(node):
                    if node.data != "comparison":
                        raise InputError("each assumption is an inequality of its own, such as a > 0 or 0 < p < 1")
                    links = reader.relations(node)
                    if sp.false in links:
                        raise InputError("this assumption can never hold")
                stated += [link for link in links if link != sp.true]
                limits.check(len(stated), limits.ASSUMPTIONS, "assumptions")
    assumptions = Assumptions(tuple(dict.fromkeys(stated)), scope.index)
    if stated and not assumptions.facts.witnesses((), 1):
        listed = ", ".join(brief(to_text(condition)) for condition in stated)
        raise InputError(f"assume: no values were found that meet all these assumptions: {listed}")
    return assumptions


def _model(keys: dict[str, Any], texts: dict[str, str], scope: Scope, assumptions: Assumptions) -> ProblemRecord:
    """The hypotheses, the number of samples and the parameters of both."""
    samples = entries.formula(keys["samples"], "samples", scope) if "samples" in keys else None
    if samples is not None:
        with reading("samples"):
            if not (samples.is_Integer or isinstance(samples, sp.Symbol)) or samples == scope.index:
                raise InputError('a whole number or a name such as "n" is needed')
            assumptions.need_whole(samples, "the number of samples")
            assumptions.need_positive(samples, "the number of samples")
            limits.check(samples if samples.is_Integer else 0, limits.SAMPLES, "samples")
    laws = []
    for key, text in texts.items():
        with reading(key, text):
            laws.append(LawReader(text, scope, assumptions).law(parse_tree(text)))
    if laws:
        check_same_space(laws, list(texts))
    settings = {
        key: entries.formula(keys[key], key, replace(scope, observation=X))
        for key in ("function", "design")
        if key in keys
    }
    topic = entries.plain_text(keys["topic"], "topic") if "topic" in keys else None
    parameters = _parameters(dict(zip(texts, laws, strict=True)), samples, scope.index)
    return ProblemRecord(
        tuple(laws), parameters=parameters, samples=samples, index=scope.index, topic=topic, settings=settings
    )


def _parameters(
    laws: Mapping[str, Distribution], samples: sp.Expr | None, index: sp.Symbol | None
) -> tuple[sp.Basic, ...]:
    found = set(samples.free_symbols if samples else ())
    for key, law in laws.items():
        for expr in {expr for expr in law.expressions() if not expr.is_Number}:
            indexed = expr.atoms(sp.Indexed)
            for entry in indexed:
                if entry.indices != (index,):
                    raise InputError(
                        f'{key}: {to_text(entry)} must be like s[k], with the keys index = "k" and samples'
                    )
            found |= {entry.base for entry in indexed} | expr.xreplace(dict.fromkeys(indexed, X)).free_symbols
    parameters = sorted(found - {X, index}, key=lambda symbol: symbol.name)
    names = [symbol.name for symbol in parameters]
    if twice := [name for name in names if names.count(name) > 1]:
        raise InputError(f"{twice[0]} is used both as a number and as a sequence {twice[0]}[{index}]")
    return tuple(parameters)


def _decisions(problem: ProblemRecord, keys: dict[str, Any], scope: Scope, assumptions: Assumptions) -> ProblemRecord:
    classes = len(problem.hypotheses)
    for key in ("false_alarm", "power", "rule"):
        if key in keys and classes != 2:
            raise InputError(f"{key}: this applies only to a test between two hypotheses")
    for key in ("observed", "samples"):
        if key in keys and not classes:
            raise InputError(f"{key}: this needs hypotheses")
    if "power" in keys and "false_alarm" not in keys:
        raise InputError("power: a target power needs a level, so give false_alarm too")
    costs = criteria.read_costs(keys.get("costs"), classes, scope)
    problem = replace(
        problem,
        costs=costs,
        priors=criteria.read_priors(keys.get("priors"), len(costs[0]) if costs else 0, scope, assumptions),
        false_alarm=criteria.read_probability(keys.get("false_alarm"), "false_alarm", scope, assumptions),
        power=criteria.read_probability(keys.get("power"), "power", scope, assumptions),
        observed=criteria.read_observed(keys["observed"], problem) if "observed" in keys else None,
        ask=criteria.read_ask(keys),
    )
    if "rule" not in keys:
        return problem
    # The first reading only collects the names, which our own index must avoid.
    with entries.parsed(keys["rule"], "rule", replace(scope, observation=X)) as (reader, tree):
        scope.names.update(
            (node.children[0].value, node)
            for node in tree.find_data("name")
            if node.children[0].value not in ("x", *CONSTANTS)
        )
    problem = replace(
        problem,
        taken_names=frozenset(
            {*scope.names, *(str(symbol) for condition in assumptions.stated for symbol in condition.free_symbols)}
        ),
    )
    rule = entries.parse_condition(keys["rule"], problem, "rule")
    with reading("rule"):
        criteria.check_rule(rule, problem)
    return replace(problem, rule=rule)


def _check_names(keys: dict[str, Any], scope: Scope, assumed: Scope) -> None:
    """Refuse names that read as products, and assumptions about names that the problem lacks."""
    limits.check(len(scope.names), limits.PARAMETERS, "parameters")
    valued = {canonical_name(str(name)) for key in ("values", "vary") for name in table(keys.get(key, {}), key)}
    variables = ["x", *([scope.index.name] if scope.index else [])]
    for name in (*scope.names, *assumed.names):
        if factors := as_product(name, {*scope.names, *assumed.names, *valued}, variables):
            raise InputError(
                f"{name} reads two ways: as the product {'*'.join(factors)}, or as one parameter. "
                f"Write {'*'.join(factors)}, or give the parameter another name, such as {'_'.join(factors[:2])}."
            )
    for name in assumed.names if "topic" not in keys else ():
        if name not in scope.names and name not in valued and name not in variables:
            hint = suggestion(name, scope.names, f"It has {', '.join(sorted(scope.names)) or 'none'}.")
            raise InputError(f"assume: the problem has no parameter named {name}. {hint}")


def _labels(keys: dict[str, Any], problem: ProblemRecord) -> dict[str, Any]:
    title = " ".join(entries.plain_text(keys.get("title", ""), "title").split())
    labels: dict[str, Any] = {
        "title": title,
        "name": safe_name(
            entries.plain_text(keys.get("name", title), "name").lower()
            if "name" not in keys
            else entries.plain_text(keys["name"], "name")
        ),
    }
    for key, count in (("names", len(problem.priors)), ("actions", len(problem.costs))):
        if key in keys:
            given = (
                keys[key].split(",") if isinstance(keys[key], str) else entries.listed(keys[key], key, limits.CLASSES)
            )
            labels[key] = tuple(" ".join(entries.plain_text(label, key).split()) for label in given)
            if len(set(labels[key]) - {""}) != count or len(given) != count:
                each = "hypothesis" if key == "names" else "row of costs"
                raise InputError(f"{key}: {count} different labels are needed, one for each {each}")
    if "points" in keys:
        labels["points"] = entries.parse_number(keys["points"], "points")
        if labels["points"] < 0:
            raise InputError("points: this cannot be negative")
    return labels


def _notation(item: Any) -> dict[str, str]:
    notation = {}
    for name, value in table({"preset": item} if isinstance(item, str) else item, "notation").items():
        if name != "power":
            refuse_slipped_key(str(name), "notation")
        text = with_backslashes(value) if isinstance(value, str) else value
        notation[canonical_name(str(name))] = entries.plain_text(text, f"notation.{name}")
    return notation
