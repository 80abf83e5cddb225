"""The keys of a problem file into a checked record."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import fields, replace
from numbers import Real
from typing import Any

import sympy as sp

from derive import limits
from derive.algebra.arithmetic import check_root
from derive.errors import InputError
from derive.model.problem import ProblemRecord
from derive.model.symbols import X, parameter
from derive.parsing.assumptions import Assumptions
from derive.parsing.composite import is_composite, read_composite, split_choices, with_real_unknowns
from derive.parsing.criteria import OPEN_INDEX, with_criteria
from derive.parsing.entries import formula, parsed, plain_text
from derive.parsing.expressions import Reader, Scope
from derive.parsing.general import read_classes, read_dimension, written_values
from derive.parsing.guard import guarded
from derive.parsing.hypotheses import hypothesis_texts, read_index, read_model
from derive.parsing.imaginary import complex_names
from derive.parsing.keys import known_keys, table
from derive.parsing.labels import labelled
from derive.parsing.messages import brief, reading, suggestion
from derive.parsing.names import canonical_name, refuse_product
from derive.parsing.objects import stated_signs
from derive.parsing.parts import read_whole
from derive.parsing.printing import to_text
from derive.parsing.statement import placeholders, read_story
from derive.parsing.syntax import Node, parts
from derive.parsing.values import first_values, named_in_decibels, read_vary
from derive.stack import roomy

_FIELDS = {field.name for field in fields(ProblemRecord)}


class Problem(ProblemRecord):
    """A problem, from the same keys as a problem file.

    Problem(h0="N(0, sigma^2)", h1="N(A, sigma^2)", assume=["A > 0"], values={"A": 1, "sigma": 2})
    """

    def __init__(self, /, **keys: Any) -> None:
        # dataclasses.replace passes every field of a finished record.
        super().__init__(**(keys if keys.keys() == _FIELDS else vars(read_whole(known_keys(keys), {}, _read))))


def read_problem(keys: Mapping[str, Any], overrides: Mapping[str, Any]) -> Problem:
    """The problem with some values overridden before any are checked."""
    return Problem(**vars(read_whole(known_keys(keys), overrides, _read)))


@roomy
def _read(keys: dict[str, Any], overrides: Mapping[str, Any], elsewhere: set[str]) -> ProblemRecord:
    """`elsewhere` are the names that other parts of the problem use."""
    user_symbols: dict[str, sp.Basic] = {}
    composite = is_composite(keys)
    keys, overrides = with_real_unknowns(keys, overrides) if composite else (keys, overrides)
    texts = {} if composite or "classes" in keys else hypothesis_texts(keys, user_symbols)
    tables = [table(keys.get(key, {}), key) for key in ("values", "vary")]
    valued = {canonical_name(str(name)) for given in tables for name in given}
    index = read_index({"samples": 1, **keys} if composite else keys)
    defined = frozenset({*valued, *map(canonical_name, overrides), str(index), *["i"] * ("classes" in keys)})
    scope = Scope(index=index, defined=defined, complex_names=complex_names([*tables, overrides]))
    assumed = replace(scope, names=set())
    stated, choices = split_choices(keys.get("assume", []))
    assumptions = replace(_assumptions(stated, user_symbols, assumed), negative=_with_minus(*tables, overrides))
    with reading("assume"), guarded():
        _check_possible(assumptions, valued)
    if composite and (sized := keys.keys() & {"classes", "dimension"}):
        raise InputError(f"{min(sized)}: this key is for hypotheses with no unknown parameters")
    if "random" in keys:
        from derive.parsing.random import read_random

        problem = read_random(keys, texts, scope, assumptions, user_symbols)
    elif composite:
        problem = read_composite(keys, scope, assumptions, user_symbols, choices)
    elif choices:
        raise InputError(
            f"assume: only a parameter that is listed in `unknown` has choices, and {min(map(str, choices))} is not"
        )
    elif "classes" in keys:
        problem = read_classes(keys, written_values(keys, overrides), scope, assumptions)
    elif "dimension" in keys:
        problem = read_dimension(keys, texts, written_values(keys, overrides), scope, assumptions)
    else:
        problem = read_model(texts, keys.get("samples"), scope, assumptions)
    problem = labelled(with_criteria(problem, keys, scope, assumptions), keys)
    settings: dict[str, sp.Basic] = {
        key: formula(keys[key], key, replace(scope, observation=X)) for key in ("function", "design") if key in keys
    }
    _check_names(scope, assumed.names, valued | elsewhere, topic="topic" in keys)
    told = placeholders(keys.get("statement")) & valued
    shown = valued | scope.names | keys.keys() & {"false_alarm", "power", "observed"}
    problem = replace(
        problem,
        statement=read_story(keys.get("statement", ""), "statement", told, shown, problem.notation),
        assume=assumptions.stated,
        implied=assumptions.needed(),
        integers=frozenset(assumptions.integers),
        topic=plain_text(keys["topic"], "topic") if "topic" in keys else None,
        settings=settings,
        given=frozenset(keys),
        user_symbols=user_symbols,
        # In a story, P_FA can only mean ours.
        taken_names=frozenset(scope.names | assumed.names | elsewhere | told - {"P_FA"}),
    )
    rules = {"rule": problem.rule, "rule_of_any_count": problem.rule_of_any_count}
    problem = replace(
        problem,
        **{key: rule.xreplace({OPEN_INDEX: problem.own.index}) for key, rule in rules.items() if rule is not None},
        values=first_values(problem, keys.get("values", {}), overrides),
        decibels=named_in_decibels(*tables, overrides),
    )
    return replace(problem, vary=read_vary(problem, keys.get("vary", {})))


def _assumptions(item: Any, user_symbols: dict[str, sp.Basic], scope: Scope) -> Assumptions:
    stated: dict[sp.Rel, None] = {}
    for text in item + stated_signs(user_symbols):
        with parsed(text, "assume", scope) as (reader, tree):
            for relation in _relations(reader, tree):
                stated[relation] = None
                limits.check(len(stated), limits.ASSUMPTIONS, "assumptions")
    integers = {parameter(name) for name, symbol in user_symbols.items() if symbol.is_integer and name != "x"}
    return Assumptions(tuple(stated), scope.index, integers)


def _with_minus(*tables: Mapping[str, Any]) -> frozenset[str]:
    """The names whose values or choices are negative, or typed with a minus sign that is not an exponent's."""

    def signed(item: Any) -> bool:
        if isinstance(item, list | tuple | Mapping):
            return any(map(signed, item.values() if isinstance(item, Mapping) else item))
        return bool(re.search(r"(?<![eE^])-", item) if isinstance(item, str) else isinstance(item, Real) and item < 0)

    return frozenset(canonical_name(str(name)) for given in tables for name, item in given.items() if signed(item))


def _check_possible(assumptions: Assumptions, valued: set[str]) -> None:
    """Refuse assumptions that nothing is known to meet. Given values are checked later, and are such a proof."""
    stated, facts = assumptions.stated, assumptions.without_sequences().facts
    settled = all(
        str(symbol) in valued
        for condition in facts.assumptions
        for symbol in condition.free_symbols - {assumptions.index}
    )
    if facts.contradictory or not (settled or facts.witnesses((), 1)):
        shown = ", ".join(brief(to_text(condition)) for condition in stated)
        raise InputError(f"no values were found that meet all these assumptions: {shown}")


def _relations(reader: Reader, node: Node) -> Iterator[sp.Rel]:
    with reader.at(node):
        if node.data in ("several", "each", "group"):
            links = [link for part in parts(node) for link in _relations(reader, part)]
        elif node.data == "comparison":
            links = reader.relations(node)
            if any(link.has(sp.Piecewise) for link in links):
                raise InputError("an assumption cannot hold Piecewise")
            for power in sp.Tuple(*links).atoms(sp.Pow):
                check_root(power.exp)
        else:
            raise InputError("each assumption is an inequality of its own, such as a > 0 or 0 < p < 1")
        if sp.false in links:
            raise InputError("this assumption can never hold")
    return (link for link in links if link != sp.true)


def _check_names(scope: Scope, assumed: set[str], valued: set[str], topic: bool) -> None:
    """Refuse names that read as products, and assumptions about names that the problem lacks."""
    used, variables = scope.names, ["x", scope.index.name] if scope.index else ["x"]
    for name in sorted(used | assumed):
        refuse_product(name, used | assumed | valued, variables)
    for name in sorted(assumed - used - valued - set(variables)) if not topic else ():
        hint = suggestion(name, used, f"It has {', '.join(sorted(used)) or 'none'}.")
        raise InputError(f"assume: the problem has no parameter named {name}. {hint}")
