"""Sums as nodes: over samples, over an index, over the components of a vector, and of powers."""

from collections.abc import Sequence
from typing import Any, TypeVar

import sympy as sp

from derive.algebra import factored
from derive.codegen.nodes import ONE, ZERO, Node, name, table, text
from derive.codegen.scope import Scope
from derive.model.aggregates import Extreme

AnyScope = TypeVar("AnyScope", bound=Scope)

_ROW = sp.Dummy("row", real=True)


def entry(expr: sp.Indexed, lower: Scope) -> Node:
    """A sample, a component or an entry of a sequence. A "sample" node stands for all the samples at once."""
    node, first = lower(expr.base), expr.indices[0]
    if first.is_Integer:
        return Node("index", node, value=", ".join(map(str, expr.indices)))
    if lower(first).op != "sample":
        return Node("take", node, lower(first))
    return Node("sample", Node("index", node, value=int(expr.indices[1])) if len(expr.indices) > 1 else node)


def across(expr: sp.Basic, index: sp.Symbol, lower: Scope, like: sp.Indexed | None = None) -> Node:
    """The formula for every sample at once, along the last axis."""
    like = like or min((part for part in expr.atoms(sp.Indexed) if part.indices[0] == index), key=str)
    return spread(sampling(index, lower(like.base), -len(like.indices), lower)(expr))


def sampling(index: sp.Symbol, like: Node, axis: int, lower: AnyScope) -> AnyScope:
    """A lowering in which the index runs along this axis of an array. Its results are for `spread`."""
    return lower.but({index: Node("sample", Node("indices", like, value=axis))}, wholes=lower.wholes | {index})


def spread(node: Node) -> Node:
    """The node without its "sample" marks, and with an axis for the samples on each part that has none."""
    if node.op == "sample":
        return node.args[0]
    if any(part.op == "sample" for part in node.walk()):
        return Node(node.op, *map(spread, node.args), value=node.value)
    if node.op == "tuple":
        return Node("tuple", *map(spread, node.args))
    return Node("column", node) if node.names else node


def finite_sum(expr: sp.Sum, lower: Scope) -> Node:
    index, first, last = expr.limits[-1]
    term = expr.func(expr.function, *expr.limits[:-1]) if len(expr.limits) > 1 else expr.function
    scale, term = term.as_independent(index, as_Add=False)
    if scale.has(sp.binomial) or scale.is_Rational and scale.q > 10**100:  # It keeps the terms from overflowing.
        scale, term = sp.S.One, scale * term
    samples = [part for part in term.atoms(sp.Indexed) if part.indices[0] == index]
    if samples and first == 0:
        return lower.product([lower(scale), _over_samples(term, index, min(samples, key=str), lower)])
    counter = _unused(index.name if index.name.isidentifier() else "k", lower)
    inner = lower.but({index: name(counter)}, varying=lower.varying | {counter}, wholes=lower.wholes | {index})
    function = Node("lambda", inner(term), value=counter)
    sequences = {lower(base).value for base in term.atoms(sp.IndexedBase)}
    operands = map(name, sorted(function.names - sequences))
    return lower.product([lower(scale), Node("series", function, lower(first), lower(last), *operands)])


def _unused(word: str, lower: Scope) -> str:
    taken = {name for node in lower.bindings.values() for name in node.names}
    while word in taken or word in ("lambda", "out", "np", "special"):
        word += "_"
    return word


def _over_samples(term: sp.Expr, index: sp.Symbol, like: sp.Indexed, lower: Scope) -> Node:
    data = sp.Mul(*(factor for factor in sp.Mul.make_args(term) if lower.moves(factor)))
    if data != 1 and data != term:
        return Node("dot", across(data, index, lower, like), across(term / data, index, lower, like))
    node = across(term, index, lower, like)
    return Node("total_power", node.args[0], value=node.op) if node.op in ("square", "power") else Node("total", node)


def extreme(expr: Extreme, lower: Scope) -> Node:
    term, index, _ = expr.args
    return Node("extreme", text(f"np.{expr.word}imum"), across(term, index, lower))


def matrix_products(terms: Sequence[sp.Expr], lower: Scope) -> tuple[list[Node], list[sp.Expr]]:
    """Terms that differ only in a component and a number, as products with a table; and the other terms."""
    size = lower.dimension
    if not size:
        return [], list(terms)
    groups: dict[Any, list[tuple[tuple[int, ...], float, sp.Expr]]] = {}
    for term in terms:
        key, places, weight = _pattern(term, lower)
        groups.setdefault(key, []).append((places, weight, term))
    nodes, rest = [], []
    linear = {key: members for key, members in groups.items() if key and key[1:] == (False, _ROW)}
    if len(linear) > 1:
        weights: list[list[sp.Expr]] = [[] for _ in range(size)]
        for (place,), _, term in (member for key in linear for member in groups.pop(key)):
            (component,) = term.atoms(sp.Indexed)
            weights[place].append(term / component)
        nodes.append(Node("combination", lower(component.base), *(lower(sp.Add(*parts)) for parts in weights)))
    for key, members in groups.items():
        if key is None or len(members) < (size if key[2] not in (_ROW, _ROW**2) else 2 if key[2] == _ROW else 3):
            rest += [term for *_, term in members]
            continue
        scale, sample, form = key
        data = lower(members[0][2].atoms(sp.Indexed).pop().base)
        node = _weighted(form, data, members, size, lower)
        nodes.append(lower.product([lower(scale), Node("sample", node) if sample else node]))
    return nodes, rest


def _pattern(term: sp.Expr, lower: Scope) -> tuple[Any, tuple[int, ...], float]:
    """A key (symbolic factor, sample index, function of one component), the components, and the numeric factor."""
    weight, others = sp.sift(sp.Mul.make_args(term), lambda part: bool(part.is_number), True)
    rest, scale = sp.sift(others, lambda part: part.has(sp.Indexed), True)
    body = sp.Mul(*rest)
    parts = body.atoms(sp.Indexed)
    data = all(lower.moves(part) and part.indices[-1].is_Integer for part in parts)
    if not data or len({part.indices[:-1] for part in parts}) != 1 or body.has(sp.Sum, Extreme):
        return None, (), 0.0
    form = _ROW if body in parts else body.xreplace(dict.fromkeys(parts, _ROW))
    single_or_product = len(parts) == 1 or (len(parts) == 2 and set(rest) == parts)
    if form.free_symbols != {_ROW} or any(map(lower.moves, scale)) or not single_or_product:
        return None, (), 0.0
    places = tuple(sorted(int(part.indices[-1]) for part in parts))
    return (sp.Mul(*scale), bool(parts.pop().indices[:-1]), form), places, lower(sp.Mul(*weight)).value


def _weighted(form: sp.Expr, data: Node, members: Sequence[Any], size: int, lower: Scope) -> Node:
    if any(len(places) == 2 for places, _, _ in members):
        matrix = [[0.0] * size for _ in range(size)]
        for places, weight, _ in members:
            matrix[places[0]][places[-1]] += weight
        return Node("total", Node("*", Node("@", data, table(tuple(map(tuple, matrix)), "form")), data))
    weights = [0.0] * size
    for (place,), weight, _ in members:
        weights[place] += weight
    values = lower.but({_ROW: data})(form)
    return Node("total", values) if set(weights) == {1} else Node("dot", values, table(tuple(weights), "weights"))


def horner(terms: Sequence[sp.Expr], lower: Scope) -> tuple[list[Node], list[sp.Expr]]:
    """Powers of one quantity in nested form, which is quicker and has the right limit at infinity; and the rest."""
    moving = [term for term in terms if lower.moves(term)]
    if not 2 <= len(moving) <= 12:
        return [], list(terms)
    powers: dict[int, list[sp.Expr]] = {}
    bases = set()
    for term in moving:
        factors = sp.Mul.make_args(term)
        base, exponent = sp.Mul(*filter(lower.moves, factors)).as_base_exp()
        bases.add(base)
        if len(bases) > 1 or not (exponent.is_Integer and 0 < exponent <= 12):
            return [], list(terms)
        powers.setdefault(int(exponent), []).append(sp.Mul(*(part for part in factors if not lower.moves(part))))
    if lower.in_branch and max(powers) > 1:
        # Near a repeated root, a probability keeps its digits only as a product.
        product = factored(sp.Add(*terms))
        if any(part.is_Pow and part.base.is_Add and lower.moves(part) for part in sp.Mul.make_args(product)):
            return [lower.but(in_branch=False)(product)], []
    variable, node = lower(bases.pop()), ZERO
    for power in range(max(powers), 0, -1):
        node = node + lower(sp.Add(*powers.get(power, ())))
        node = variable if node == ONE else node * variable
    return [node], [term for term in terms if term not in moving]
