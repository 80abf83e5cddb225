"""The greatest likelihood on a face of a hypothesis: by least squares, at the support's edge, or from the score."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from graphlib import CycleError, TopologicalSorter

import sympy as sp

from derive.algebra import Facts, compact, factored, invert, line_in, terms_in, vanishes
from derive.algebra.forms import size
from derive.analysis.composite.channels import Channel, Definitions
from derive.analysis.composite.least_squares import Design, Projection, design_of
from derive.analysis.composite.spaces import Face, holds
from derive.estimation.likelihood import SampleMedian, hat, score_root
from derive.model.aggregates import FiniteSum, SampleMax, SampleMin
from derive.model.symbols import X


@dataclass(frozen=True)
class Maximum:
    """Its formulas may hold the unknowns that are `searched`, whose best values are found numerically."""

    face: Face
    channels: tuple[Channel, ...]
    estimates: Mapping[sp.Symbol, sp.Expr]
    rules: Mapping[sp.Symbol, str]
    """How each estimate in closed form was found: "least_squares", "edge", "median" or "score"."""
    searched: tuple[sp.Symbol, ...]
    log_likelihood: sp.Expr
    """At the estimates, where `needs` hold. Terms that hold only the data are kept, since the laws may differ."""
    needs: tuple[sp.Basic, ...]
    projection: Projection | None = None


def maximum_on(
    face: Face,
    channels: Sequence[Channel],
    unknowns: Sequence[sp.Symbol],
    fixed: Sequence[sp.Symbol],
    phases: Mapping[sp.Symbol, sp.Expr],
    mark: str,
) -> Maximum:
    """`fixed` unknowns take listed values; `phases` gives where each phase starts; `mark` labels the estimates."""
    names = channels[0].names
    laws = (channel.law.map(lambda part: sp.piecewise_fold(part.xreplace(face.changes))) for channel in channels)
    channels = tuple(replace(channel, law=law) for channel, law in zip(channels, laws, strict=True))
    present = [symbol for symbol in unknowns if any(holds(one.law, symbol) or one.data.has(symbol) for one in channels)]
    free = [symbol for symbol in present if symbol not in fixed]
    design = design_of(channels, free, list(phases))
    linear = design.unknowns if design else set()
    single = {one: best for one in free if one not in linear and (best := _best_alone(one, channels))}
    rests = {symbol: names.rests_on(found[0]) & set(free) for symbol, found in single.items()}
    if design and linear:
        parts = sp.Tuple(*design.offset, *design.weighing, *design.signals.values(), *(one.data for one in channels))
        rests |= dict.fromkeys(sorted(linear, key=str), parts.free_symbols & set(free) - linear)
    estimates, rules, projection = dict[sp.Symbol, sp.Expr](), dict[sp.Symbol, str](), None
    for symbol in _solvable(rests, linear):
        if symbol in estimates:
            continue
        if design and symbol in linear:
            projection = Projection(_with(design, estimates))
            found = _from_gains(projection, phases, mark)
            estimates, rules = estimates | found, rules | dict.fromkeys(found, "least_squares")
        else:
            formula, rules[symbol] = single[symbol]
            estimates[symbol] = names.name(hat(symbol).name + mark, _tidied(formula.xreplace(estimates), names))
    height = sp.Add(*(channel.total(channel.log_density.xreplace(estimates)) for channel in channels))
    searched = tuple(symbol for symbol in present if symbol not in estimates)
    needs = (*(need.xreplace(estimates) for need in face.needs), *_support_needs(channels, estimates, rules))
    estimates |= {symbol: symbol for symbol in searched}
    estimates |= {symbol: value.xreplace(estimates) for symbol, value in face.changes.items()}
    estimates = {symbol: estimates[symbol] for symbol in unknowns if symbol in estimates}
    return Maximum(face, channels, estimates, rules, searched, _shortened(height, names), needs, projection)


def _with(design: Design, estimates: Mapping[sp.Symbol, sp.Expr]) -> Design:
    def put(vector: tuple[sp.Expr, ...]) -> tuple[sp.Expr, ...]:
        return tuple(entry.xreplace(estimates) for entry in vector)

    signals = {gain: put(signal) for gain, signal in design.signals.items()}
    return replace(design, offset=put(design.offset), weights=put(design.weights), signals=signals)


def _solvable(rests: Mapping[sp.Symbol, set[sp.Symbol]], together: set[sp.Symbol]) -> list[sp.Symbol]:
    """As many of the unknowns as can be solved in turn, each after those that its formula holds."""
    kept: dict[sp.Symbol, set[sp.Symbol]] = {}
    for symbol in sorted(rests, key=lambda symbol: (len(rests[symbol]), symbol in together)):
        more = kept | {one: rests[one] for one in (together if symbol in together else [symbol])}
        try:
            TopologicalSorter(more).prepare()
        except CycleError:
            continue
        kept = more
    order = TopologicalSorter({symbol: sorted(kept[symbol], key=str) for symbol in sorted(kept, key=str)})
    return [symbol for symbol in order.static_order() if symbol in kept]


def _from_gains(projection: Projection, phases: Mapping[sp.Symbol, sp.Expr], mark: str) -> dict[sp.Symbol, sp.Expr]:
    design, names = projection.design, projection.names
    stems = {
        gain: hat(gain).name if gain.is_Symbol else "a_hat" if gain.has(sp.cos) else "b_hat" for gain in design.signals
    }
    gains = projection.estimates({gain: stem + mark for gain, stem in stems.items()})
    found = {gain: estimate for gain, estimate in gains.items() if gain.is_Symbol}
    for amplitude, phase in design.polar.items():
        along, across = (gains[amplitude * part(phase)] for part in (sp.cos, sp.sin))
        found[amplitude] = names.name(hat(amplitude).name + mark, sp.sqrt(along**2 + across**2))
        angle, start = 2 * sp.atan(across / (found[amplitude] + along)), phases[phase]
        angle = angle if start == -sp.pi else start + sp.Mod(angle - start, 2 * sp.pi)
        found[phase] = names.name(hat(phase).name + mark, angle)
    return found


def _best_alone(unknown: sp.Symbol, channels: Sequence[Channel]) -> tuple[sp.Expr, str] | None:
    """The best value of one unknown, given the others, and the rule that found it."""
    own = [channel for channel in channels if holds(channel.law, unknown)]
    switches = any(relation.has(unknown) for channel in own for relation in channel.log_density.atoms(sp.Rel))
    if switches or any(channel.data.has(unknown) for channel in channels):
        return None
    slopes = [channel.log_density.diff(unknown) for channel in own]
    if any(end.has(unknown) for channel in own for end in channel.support):
        found, rule = _at_the_edge(unknown, own, slopes), "edge"
    elif len(own) == 1 and isinstance(kink := factored(slopes[0]).as_independent(X, own[0].names.index)[1], sp.sign):
        line = line_in(kink.args[0], unknown)
        plain = line and not kink.has(own[0].names.index) and line_in(line[1], X)
        found, rule = (
            compact(-line[1] / line[0]).xreplace({X: own[0].ranked(SampleMedian)}) if line and plain else None,
            "median",
        )
    else:
        score = sp.Add(*(channel.total(slope, [unknown]) for channel, slope in zip(own, slopes, strict=True)))
        found, rule = _root(score, unknown, own[0].facts), "score"
    return None if found is None or found.has(sp.nan, sp.zoo) else (found, rule)


def _root(score: sp.Expr, unknown: sp.Symbol, facts: Facts) -> sp.Expr | None:
    if score.has(sp.Piecewise, sp.sign) or any(total.has(unknown) for total in score.atoms(FiniteSum)):
        return None
    if (root := score_root(score, unknown, facts)) is not None:
        return root
    # One monotone function of the unknown, such as exp(a), must take a value.
    terms = terms_in(score, unknown)
    moving = [term for term in terms if term != 1]
    if len(terms) != 2 or len(moving) != 1 or not (slope := facts.sign(moving[0].diff(unknown))):
        return None
    value = sp.Dummy(positive=facts.sign(moving[0]) == 1 or None, real=True)
    root = invert(moving[0], unknown, value, facts, slope)
    return None if root is None else root.xreplace({value: -terms[1] / terms[moving[0]]})


def _at_the_edge(unknown: sp.Symbol, channels: Sequence[Channel], slopes: Sequence[sp.Expr]) -> sp.Expr | None:
    """As far as the unknown can go, in the direction that raises the likelihood, before the support loses a sample."""
    stops: dict[int, list[sp.Expr]] = {1: [], -1: []}
    for channel in channels:
        for end, kind, inwards in zip(channel.support, (SampleMin, SampleMax), (1, -1), strict=True):
            if end.has(unknown):
                line = line_in(end, unknown)
                if not line or end.has(channel.names.index) or not (side := channel.facts.sign(line[0])):
                    return None
                stops[side * inwards].append((channel.ranked(kind) - line[1]) / line[0])
    directions = {one.facts.within(X, *one.support).sign(slope) for one, slope in zip(channels, slopes, strict=True)}
    ends = {side: (sp.Min if side > 0 else sp.Max)(*found) for side, found in stops.items() if found}
    if directions == {0} and len(ends) == 2:
        return (ends[1] + ends[-1]) / 2  # Any value between them does as well.
    return ends.get(directions.pop() or 0) if len(directions) == 1 else None


def _support_needs(
    channels: Sequence[Channel], estimates: Mapping[sp.Symbol, sp.Expr], rules: Mapping[sp.Symbol, str]
) -> list[sp.Basic]:
    """That the data lie within the support, unless an estimate was chosen to make them."""
    found = []
    for channel in channels:
        names = channel.names
        for end, kind, side in zip(channel.support, (SampleMin, SampleMax), (1, -1), strict=True):
            if end.is_infinite:
                continue
            at = end.xreplace(estimates)
            if end.has(names.index) and channel.count is not None:
                found.append(
                    sp.Ge(SampleMin(side * (channel.data - at), names.index, channel.count), 0, evaluate=False)
                )
                continue
            edges = [
                names.formulas.get(estimates[one], estimates[one])
                for one in rules
                if rules[one] == "edge" and end.has(one)
            ]
            if not any(isinstance(edge, sp.Min | sp.Max) for edge in edges) and not vanishes(
                names.written_out(at - channel.ranked(kind))
            ):
                found.append((sp.Ge if side > 0 else sp.Le)(channel.ranked(kind), at))
    return found


def _tidied(formula: sp.Expr, names: Definitions) -> sp.Expr:
    return formula if formula.is_Pow or formula.has(sp.Sum) else compact(formula)


def _shortened(height: sp.Expr, names: Definitions) -> sp.Expr:
    """At the maximum, the terms that are not logarithms often come to a constant, such as -n/2."""
    terms = sp.Add.make_args(sp.expand_mul(height, deep=False))
    plain = sp.Add(*(term for term in terms if not term.has(sp.log, sp.loggamma)))
    last = {
        symbol: names.formulas[symbol] for symbol in plain.free_symbols & names.formulas.keys() if "_hat" in symbol.name
    }
    for changes in (last, *({symbol: formula} for symbol, formula in last.items())):
        sums = plain.atoms(FiniteSum)
        masks = {total: sp.Dummy(positive=True) for total in sums}
        tried = plain.xreplace(masks).xreplace({symbol: formula.xreplace(masks) for symbol, formula in changes.items()})
        if size(tried) < 200 and not (shorter := compact(tried)).has(*masks.values()) and not names.has_data(shorter):
            return sp.Add(*(term for term in terms if term.has(sp.log, sp.loggamma))) + shorter
    return sp.Add(*terms)
