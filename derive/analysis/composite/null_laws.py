"""The law of L under H0 where no pivot gives it: which numeric method reaches it, if any does."""

from contextlib import suppress
from dataclasses import dataclass, field
from itertools import product
from operator import methodcaller
from typing import Any

import sympy as sp

from derive.algebra import NoClosedForm
from derive.analysis.composite.hypotheses import Hypotheses
from derive.analysis.composite.least_squares import design_of
from derive.analysis.composite.pivots import T
from derive.analysis.composite.spaces import Changes
from derive.derivation.pieces import aligned, pieces, tail_formula
from derive.evaluation.settings import drawn_values
from derive.model.derivation import Span
from derive.model.symbols import parameter

_MOST_POINTS = 16
NUISANCE = "the law of L under H0 depends on a nuisance parameter"


@dataclass(frozen=True)
class NullLaw:
    """`method` is "one_observation", "candidates", "listed" or "simulated"; or "" with the reason in `data`."""

    method: str
    points: tuple[Changes, ...] = ()
    """The values of the unknowns at which the size may be greatest."""
    nuisances: int = 1
    """The points come in groups of this many, which differ only in parameters that L must not depend on."""
    data: dict[str, Any] = field(default_factory=dict)


def null_law(hypotheses: Hypotheses) -> NullLaw:
    model = hypotheses.model
    if model.cells:
        simple = len(model.cells) == 1 and not hypotheses.unknowns
        return NullLaw("listed") if simple else NullLaw("", data={"reason": NUISANCE})
    # The size of a bounded hypothesis is sought on its edges. The check looks within it.
    nulls = hypotheses.maxima[0]
    nulls = tuple(one for one in nulls if one.face.on_edge or not one.face.needs) or nulls
    choices, own = hypotheses.choices(0), hypotheses.of(0)
    listed = (
        [dict(zip(choices, chosen, strict=True)) for chosen in product(*choices.values())]
        if set(own) & choices.keys()
        else [{}]
    )
    points = [{**one.face.changes, **chosen} for one in nulls for chosen in listed]
    free = {symbol for point in points for symbol in own if symbol not in point}
    discrete = any(channel.law.discrete for channel in hypotheses.channels[0])
    if len(points) > _MOST_POINTS or free and discrete or free & hypotheses.onsets.keys():
        return NullLaw("", data={"reason": NUISANCE})
    if free:
        settings = drawn_values(hypotheses.problem, count=2)
        drawn = [{parameter(name): value for name, value in one.items() if parameter(name) in free} for one in settings]
        points = [
            values | {key: value.xreplace(values) for key, value in point.items()}
            for point in points
            for values in drawn
        ]
        return NullLaw("simulated", tuple(points), 2) if len(drawn) == 2 else NullLaw("", data={"reason": NUISANCE})
    return (
        _one_observation(hypotheses, points) or _candidates(hypotheses, points) or NullLaw("simulated", tuple(points))
    )


def _one_observation(hypotheses: Hypotheses, points: list[Any]) -> NullLaw | None:
    """L is a function of one number, whose tails are known."""
    (null, *others), other = hypotheses.channels[0], hypotheses.channels[1][0]
    if others or null.count is not None or not null.data.is_Symbol:
        return None
    with suppress(NoClosedForm):
        tails, ends = [], []
        for law in (*(null.law.map(methodcaller("xreplace", point)) for point in points), other.law):
            parts = [row[0] for row in aligned([pieces(law, null.facts)], null.facts)]
            tails.append((tail_formula(parts, 1, T, law.discrete), tail_formula(parts, -1, T, law.discrete, False)))
            ends += [parts[0].lo, parts[-1].hi - int(law.discrete)]
        lo, hi = (
            sp.S(side * sp.oo) if sp.Tuple(*own).has(*hypotheses.unknowns) else pick(*own)
            for side, pick, own in ((-1, sp.Min, ends[::2]), (1, sp.Max, ends[1::2]))
        )
        return NullLaw("one_observation", tuple(points), data={"tails": tails, "span": Span(lo, hi)})
    return None


def _candidates(hypotheses: Hypotheses, points: list[Any]) -> NullLaw | None:
    """A signal from a list, perhaps with unknown gains, in Gaussian noise that is known."""
    listed, unknowns = [*hypotheses.model.choices, *hypotheses.onsets], hypotheses.unknowns
    free = [symbol for symbol in unknowns if symbol not in listed]
    design = design_of(hypotheses.channels[1], free, list(hypotheses.phases)) if listed and len(points) == 1 else None
    noise = [channel.gaussian for channel in hypotheses.channels[0] if channel.gaussian]
    if (
        design is None
        or len(noise) != len(design.channels)
        or design.unknowns != set(free)
        or sp.Tuple(design.scale, *design.weights).has(*unknowns)
    ):
        return None
    if any(null[::2] != channel.normal[::2] for null, channel in zip(noise, design.channels, strict=True)):
        return None
    bounds = [bound for bound in hypotheses.bounds if not bound.has(*design.polar)]
    span = hypotheses.span(free[0]) if len(free) == 1 and bounds else Span(-sp.oo, sp.oo)
    sides = {Span(0, sp.oo): 1, Span(-sp.oo, 0): -1}
    if (
        bounds
        and span not in sides
        or any(hypotheses.span(one) not in (*sides, (-sp.oo, sp.oo)) for one in design.polar)
    ):
        return None
    roots = [sp.sqrt(weight / design.scale) for weight in design.weights]
    start = [null[1].xreplace(points[0]) for null in noise]

    def whitened(vector: Any, less: Any = ()) -> list[sp.Expr]:
        return [
            root * (entry - base) for root, entry, base in zip(roots, vector, less or [0] * len(roots), strict=True)
        ]

    data: dict[str, Any] = {"known": whitened(design.offset, start), "spans": [*map(whitened, design.signals.values())]}
    data |= {"mean": whitened([channel.normal[1] for channel in design.channels], start), "side": sides.get(span, 0)}
    return NullLaw("candidates", tuple(points), data=data)
