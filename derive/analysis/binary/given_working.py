"""The steps that lead to the law of what a given rule looks at: its moments, a convolution, or logarithms."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import sympy as sp

from derive.algebra import Facts, NoClosedForm, bounded
from derive.analysis.binary.chances import Chance, moments
from derive.analysis.binary.given_laws import term_law
from derive.analysis.binary.rates import with_values_in
from derive.derivation.pieces import pieces
from derive.model.distributions import Density, Distribution
from derive.model.problem import Values
from derive.model.steps import Step, step
from derive.model.symbols import X


def law_worked(place: int, chance: Chance, page: Any, after_h0: bool) -> Iterator[Step]:
    """Where the law of a rule on a few like samples comes from, under one hypothesis."""
    laws, quantity = with_values_in(page.problem, page.values).hypotheses, chance.quantity
    weights = {entry: quantity.coeff(entry) for entry in sp.ordered(quantity.atoms(sp.Indexed))}
    if not 1 < len(weights) <= 4 or not quantity.is_Add or laws[0].dimension or page.problem.index is not None:
        return
    with suppress(NoClosedForm), bounded():
        linear = sp.expand(quantity - sum(entry * weight for entry, weight in weights.items())) == 0
        normal = [moments(law, Facts()) for law in laws]
        if linear and (own := normal[place]):
            again = bool(after_h0 and place and normal[0] and normal[0][1] == own[1])
            data = {"weights": [*weights.values()], "mean": own[0], "variance": own[1] ** 2, "again": again}
            yield step("moments_of_a_rule", **data, place=place, quantity=quantity, law=chance.law)
    yield from in_logarithms(place, chance, page, page.values, not (after_h0 and place))


def in_logarithms(place: int, chance: Chance, page: Any, values: Values, first: bool) -> Iterator[Step]:
    """How a rule on a product became one on a sum, and the law of a term."""
    if chance.quantity.is_Add and chance.quantity.has(sp.log) and not page.problem.rule.has(sp.log):
        yield from [step("rule_in_logarithms", chance=chance)] * first
        problem, term = with_values_in(page.problem, values), next(sp.ordered(chance.quantity.args))
        with suppress(NoClosedForm), bounded():
            one = term.xreplace(dict.fromkeys(term.atoms(sp.Indexed), X))
            law = term_law(one, problem.hypotheses[place], Facts(problem.assumptions))
            yield from [step("law_of_a_logarithm", place=place, term=term, law=law)] * (problem.index is None)


def convolved(place: int, quantity: sp.Expr, law: Distribution | None) -> Iterator[Step]:
    """The density of a sum that belongs to no family."""
    with suppress(NoClosedForm), bounded():
        if isinstance(law, Density) and quantity.is_Add and all(one.is_Indexed for one in quantity.args):
            yield step("convolution_of_a_rule", place=place, quantity=quantity, parts=pieces(law, Facts()))
