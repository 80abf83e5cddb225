"""The table `[random]`: parameters that have laws, and priors on a parameter that the hypotheses are conditions on."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Any

import sympy as sp

from derive import limits
from derive.algebra import Facts, NoClosedForm, line_in
from derive.errors import InputError, Unsupported
from derive.model.distributions import (
    Affine,
    ComplexNormal,
    Compound,
    Distribution,
    Draw,
    GaussianVector,
    Independent,
    Mixture,
    Named,
    SumOf,
    Table,
)
from derive.model.problem import ProblemRecord
from derive.model.random import mass_between, support_of
from derive.parsing.assumptions import Assumptions
from derive.parsing.composite import is_composite, read_composite
from derive.parsing.expressions import Scope
from derive.parsing.guard import guarded
from derive.parsing.hypotheses import hypothesis_texts, parameters_of, read_model
from derive.parsing.keys import refuse_slipped_key, table
from derive.parsing.laws import LawReader
from derive.parsing.messages import brief, reading, suggestion
from derive.parsing.names import canonical_name
from derive.parsing.printing import to_text
from derive.parsing.syntax import parse_tree


def read_random(
    keys: Mapping[str, Any], texts: Mapping[str, str], scope: Scope, assumptions: Assumptions, symbols: dict[str, Any]
) -> ProblemRecord:
    """A record whose hypotheses carry the random parameters that they use."""
    laws = _laws(keys, scope, assumptions, symbols)
    circular = {name for name, law in laws.items() if law.complex}
    scope = replace(scope, complex_names=scope.complex_names | circular, defined=scope.defined | set(laws))
    conditions: tuple[sp.Basic, ...] = ()
    if is_composite(keys):
        problem = read_composite(keys, scope, assumptions, symbols, {})
        conditions, problem = _conditions(problem, laws), replace(problem, composite=None)
    else:
        problem = read_model(texts, keys.get("samples"), scope, assumptions)
    if len(problem.hypotheses) != 2:
        raise Unsupported("random: parameters can be random only in a test between two hypotheses")
    draws = _draws(problem, laws)
    needs = [fact for fact in assumptions.implied if sum(fact.has(draw.symbol) for draw in draws) == 1]
    for draw in draws:
        _settle_needs(draw, draws, assumptions)
    own = {symbol for law in laws.values() for symbol in parameters_of(law, scope.index)}
    parameters = sorted({symbol for symbol in problem.parameters if symbol.name not in laws} | own, key=str)
    hypotheses, priors = [_with_draws(law, draws) for law in problem.hypotheses], ()
    if conditions:
        hypotheses, priors = _parts_of_prior(problem.hypotheses[0], draws, conditions, needs, assumptions)
    priors = () if "priors" in keys else priors
    return replace(
        problem, hypotheses=tuple(hypotheses), parameters=tuple(parameters), priors=priors, conditions=conditions
    )


def _laws(keys: Mapping[str, Any], scope: Scope, assumptions: Assumptions, symbols: Any) -> dict[str, Distribution]:
    given, laws = table(keys["random"], "random"), {}
    limits.check(len(given), limits.UNKNOWNS, "random parameters")
    for word, item in given.items():
        name = canonical_name(str(word).removesuffix(f"[{scope.index}]"))
        refuse_slipped_key(name, "random")
        text = hypothesis_texts({"model": item}, symbols)["model"]
        if name in laws or name in scope.defined:
            raise InputError(f"random: {brief(name)} has a law, so it cannot have a value or a second law too")
        with reading(f"random.{name}", text), guarded(len(text)):
            law = laws[name] = LawReader(text, scope, assumptions).law(parse_tree(text))
            if law.dimension or law.complex and not isinstance(law, ComplexNormal):
                raise InputError("a random parameter is one real number, or a complex one with the law CN")
    for name, law in laws.items():
        if inner := laws.keys() & {symbol.name for symbol in parameters_of(law, scope.index)}:
            raise Unsupported(f"random: the parameters must be independent, but the law of {name} holds {min(inner)}")
    for fact in assumptions.stated:
        if named := laws.keys() & set(map(str, fact.atoms(sp.Symbol))):
            raise InputError(f"assume: {min(named)} is random, so its law says what values it takes")
    return laws


def _draws(problem: ProblemRecord, laws: Mapping[str, Distribution]) -> list[Draw]:
    used, draws = {symbol.name: symbol for symbol in problem.parameters}, []
    for name, law in laws.items():
        if name not in used or used[name] == problem.samples:
            hint = suggestion(name, used.keys() - {name}, f"They have {', '.join(used) or 'none'}.")
            raise InputError(f"random: the laws have no parameter named {brief(name)}. {hint}")
        if used[name].is_Symbol and problem.index and any(part.has(problem.index) for part in law.expressions()):
            raise InputError(f"random: {name} is drawn once, so its law cannot hold {problem.index}")
        draws.append(Draw(used[name] if used[name].is_Symbol else used[name][problem.index], law))
    return draws


def _with_draws(law: Distribution, draws: Sequence[Draw]) -> Distribution:
    own = tuple(draw for draw in draws if any(part.has(draw.symbol) for part in law.expressions()))
    if barred := [draw for draw in own if not _admits(law, draw.symbol)]:
        raise Unsupported(
            f"random: {barred[0].name} may stand only in the arguments of a named family or CN, in the mean of a "
            "normal vector, and in shifts, factors, sums, mixtures and components of such laws"
        )
    return Compound(law, own) if own else law


def _admits(law: Distribution, symbol: sp.Expr) -> bool:
    if isinstance(law, GaussianVector):
        return not any(entry.has(symbol) for row in law.covariance for entry in row)
    plain = isinstance(law, Named | ComplexNormal | Affine | Mixture | SumOf | Independent)
    return plain and all(_admits(part, symbol) for part in law.children())


def _settle_needs(draw: Draw, draws: Sequence[Draw], assumptions: Assumptions) -> None:
    """What the hypotheses need of a random parameter must hold wherever its law puts it."""
    symbol, law = draw.symbol, draw.law
    needs = [fact for fact in assumptions.implied if fact.has(symbol)]
    whole = {one for one in assumptions.integers if one == symbol or str(one) == draw.name}
    if whole and not law.discrete:
        raise InputError(f"random: {draw.name} must be a whole number, but its law is continuous")
    assumptions.forget(needs, whole)
    facts = assumptions.facts
    for other in draws:
        facts = facts if other.law.complex else facts.within(other.symbol, *support_of(other.law))
    for need in needs:
        reason = f"random: the laws need {brief(to_text(need))}, which the law of {draw.name} does not ensure"
        if isinstance(law, Table):
            for value, _ in law.entries:
                assumptions.need(need.xreplace({symbol: value}), reason)
        elif not (isinstance(need, sp.Ne) or facts.holds(need)):
            _need_at_worst_end(need, draw, assumptions, reason)


def _need_at_worst_end(need: Any, draw: Draw, assumptions: Assumptions, reason: str) -> None:
    line = line_in(need.gts - need.lts, draw.symbol) if hasattr(need, "gts") else None
    slope = assumptions.facts.sign(line[0]) if line else None
    if not line or not slope or (end := support_of(draw.law)[slope < 0]).is_infinite:
        raise InputError(reason)
    assumptions.need_nonnegative(line[0] * end + line[1], reason)


def _conditions(problem: ProblemRecord, laws: Mapping[str, Distribution]) -> tuple[sp.Basic, ...]:
    composite = problem.composite
    assert composite is not None
    if left := [symbol.name for symbol in composite.unknowns if symbol.name not in laws]:
        raise Unsupported(f"random: with a law for some unknown parameters, each needs one, and {left[0]} has none")
    if len(composite.samples) > 1 or composite.cells:
        raise Unsupported("random: a prior can be put only on a parameter of one sample's law")
    return composite.conditions if composite.has_model else ()


def _parts_of_prior(
    model: Distribution, draws: Sequence[Draw], conditions: Sequence[sp.Basic], needs: Any, assumptions: Assumptions
) -> tuple[list[Distribution], Any]:
    """Each hypothesis with its part of the prior, and the masses of those parts unless one is a point."""
    tested, *others = [draw for draw in draws if sp.Tuple(*conditions).has(draw.symbol)]
    if others or tested.law.complex:
        raise Unsupported("random: with a prior, the hypotheses must be conditions on one real parameter")
    symbol, hypotheses, masses = tested.symbol, [], []
    points = [_point(condition, symbol) for condition in conditions]
    for key, condition, point in zip(("h0", "h1"), conditions, points, strict=True):
        if point is not None:
            for need in filter(lambda need: need.has(symbol), needs):
                assumptions.need(need.xreplace({symbol: point}), f"{key}: the model needs {to_text(need)}")
            hypotheses.append(_with_draws(model.replaced({symbol: point}), draws))
            continue
        whole = isinstance(condition, sp.Ne) and points != [None, None]
        part, mass = (tested, sp.S.One) if whole else _part(tested, condition, assumptions, key)
        hypotheses.append(_with_draws(model, [part if draw is tested else draw for draw in draws]))
        masses.append(mass)
    if len(masses) < 2:
        return hypotheses, ()
    if _overlap(hypotheses, symbol, assumptions.facts):
        raise InputError("h1: with a prior, no value of the parameter may meet both hypotheses")
    together = conditions[1] == sp.Not(conditions[0]).to_nnf(simplify=False)
    return hypotheses, tuple(mass if together else mass / sum(masses) for mass in masses)


def _overlap(hypotheses: Sequence[Any], symbol: sp.Expr, facts: Facts) -> bool:
    first, second = (next(draw.spans for draw in law.draws if draw.symbol == symbol) for law in hypotheses)
    return any(facts.holds(a < d) and facts.holds(c < b) for a, b in first for c, d in second)


def _point(condition: sp.Basic, symbol: sp.Expr) -> sp.Expr | None:
    line = line_in(condition.lhs - condition.rhs, symbol) if isinstance(condition, sp.Eq) else None
    return None if line is None else -line[1] / line[0]


def _part(draw: Draw, condition: sp.Basic, assumptions: Assumptions, key: str) -> tuple[Draw, sp.Expr]:
    """The prior where the condition holds, and its mass there."""
    symbol, law = draw.symbol, draw.law
    if isinstance(law, Table):
        verdicts = [assumptions.facts.holds(condition.xreplace({symbol: value})) for value, _ in law.entries]
        kept = [entry for entry, verdict in zip(law.entries, verdicts, strict=True) if verdict]
        if None in verdicts or not kept:
            raise InputError(f"{key}: with a table as the prior, compare {symbol} with numbers, and allow one")
        mass = sp.Add(*(share for _, share in kept))
        return Draw(symbol, Table(tuple((value, share / mass) for value, share in kept))), mass
    if not isinstance(law, Named) or law.discrete:
        raise Unsupported(f"random: to be cut by {key}, a prior must be a Table or a named continuous law")
    spans = _spans(condition, symbol, support_of(law), assumptions, key)
    return replace(draw, spans=spans), sp.Add(*(mass_between(law, *span) for span in spans))


def _cuts(condition: Any, symbol: sp.Expr, assumptions: Assumptions, key: str) -> list[sp.Expr]:
    """The values at which the condition may change."""
    cuts = []
    for link in sp.ordered(condition.atoms(sp.Rel)):
        gap = link.lhs - link.rhs
        signs = [{size: side * size.args[0] for size in gap.atoms(sp.Abs) if size.has(symbol)} for side in (-1, 1)]
        if len(signs[0]) > 1 or None in (lines := [line_in(gap.xreplace(sign), symbol) for sign in signs]):
            raise Unsupported(f"{key}: with a prior, compare {symbol} or |{symbol} - c| with a bound")
        cuts += [-line[1] / line[0] for line in lines if line]
        if signs[0] and (rest := gap.as_independent(symbol, as_Add=True)[0]).free_symbols:
            assumptions.need_positive(-rest if rest.could_extract_minus_sign() else rest, f"in {key}, the bound")
    return list(dict.fromkeys(cuts))


def _spans(condition: Any, symbol: sp.Expr, support: Any, assumptions: Assumptions, key: str) -> tuple[Any, ...]:
    """The intervals of the support on which the condition holds."""
    cuts = _cuts(condition, symbol, assumptions, key)
    for lo, hi in (pair for cut in cuts for pair in pairwise((support[0], cut, support[1]))):
        if not (lo.is_infinite or hi.is_infinite or (hi - lo).is_number):
            assumptions.need_positive(hi - lo, f"in {key}, the distance of a bound from the end of the prior")
    facts = assumptions.facts
    try:
        inside = [cut for cut in cuts if facts.compare(support[0], cut) < 0 < facts.compare(support[1], cut)]
        ends = facts.ordered([support[0], *inside, support[1]])
    except NoClosedForm:
        raise InputError(f"{key}: say in `assume` which of the bounds on {symbol} is the greater") from None
    spans = [(lo, hi) for lo, hi in pairwise(ends) if _holds(condition, {symbol: _between(lo, hi)}, facts)]
    if not spans:
        raise InputError(f"{key}: the prior gives this hypothesis no probability")
    return tuple(spans)


def _between(lo: sp.Expr, hi: sp.Expr) -> sp.Expr:
    return (sp.S.Zero if hi.is_infinite else hi - 1) if lo.is_infinite else lo + 1 if hi.is_infinite else (lo + hi) / 2


def _holds(condition: Any, point: Mapping[sp.Expr, sp.Expr], facts: Facts) -> bool:
    verdicts = {
        link: facts.holds(link.func(facts.tidy((link.lhs - link.rhs).xreplace(point)), 0))
        for link in condition.atoms(sp.Rel)
    }
    if None in verdicts.values():
        raise Unsupported(f"random: it could not be settled where {brief(to_text(condition))} holds")
    return bool(condition.xreplace({link: sp.S(verdict) for link, verdict in verdicts.items()}))
