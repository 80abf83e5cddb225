"""Two equally likely signals that mirror each other in a random channel: the rule by symmetry, and its mean error."""

import math
from collections.abc import Sequence
from typing import Any

import sympy as sp

from derive.algebra import Facts, compact
from derive.derivation.averaging import is_of
from derive.evaluation.digits import precisely
from derive.model.families import NORMAL, RAYLEIGH
from derive.model.random import unpacked
from derive.model.steps import Section, Step, step

_OF_THE_RECEIVER = {"map.rule", "map.error", "ml.rule"}


def by_symmetry(sections: Sequence[Section], page: Any) -> list[Section] | None:
    """The working of a part that asks only for the best receiver or its error, if that comes to the checked error."""
    problem, wanted = page.problem, {*(page.wanted or ())}
    if not wanted or wanted - _OF_THE_RECEIVER or problem.samples is not None or len({*problem.priors}) > 1:
        return None
    if not (found := _antipodal(problem) or _orthogonal(sections, problem)):
        return None
    (rule, error), question = found, "map" if wanted - {"ml.rule"} else "ml"
    number = page.numbers.get("map.error")
    if number and not math.isclose(float(precisely(error.data["formula"], page.values)), number.value, rel_tol=1e-6):
        return None
    valued = step("keying_error", formula=error.data["formula"], number=number, gives=("map.error",), **page.lead())
    return [Section("keying", (rule, error, valued) if "map.error" in wanted else (rule,), question=question)]


def _antipodal(problem: Any) -> tuple[Step, Step] | None:
    """Opposite means in normal noise, with a Rayleigh gain."""
    (first, draws, _), (second, others, _) = map(unpacked, problem.hypotheses)
    if not (is_of(first, NORMAL) and is_of(second, NORMAL) and draws == others and len(draws) == 1):
        return None
    (low, variance), (high, other) = first.expressions(), second.expressions()
    gain, facts = draws[0].symbol, Facts(problem.assumptions, problem.integers)
    size = compact(high / gain)
    if not is_of(draws[0].law, RAYLEIGH) or low != -high or variance != other or sp.Tuple(size, variance).has(gain):
        return None
    # The root of an energy is positive, but for the energy 0, at which the formulas still hold.
    side = 1 if facts.signs(size) <= {0, 1} else -1 if facts.signs(size) <= {0, -1} else 0
    (scale,) = draws[0].law.expressions()
    slope, ratio = facts.tidy(side * size / sp.sqrt(variance)), compact(size**2 * scale**2 / variance)
    formula = (1 - sp.sqrt(compact(ratio / (1 + ratio)))) / 2
    data = {"gain": gain, "slope": slope, "scale": scale, "ratio": ratio, "formula": formula}
    rule = step("antipodal_rule", gain=gain, ratio=compact(2 * size / variance), side=side)
    return (rule, step("fading_error", **data)) if side else None


def _orthogonal(sections: Sequence[Section], problem: Any) -> tuple[Step, Step] | None:
    """Each signal turns, at a uniform phase, in a plane of its own."""
    steps = (one for section in sections for one in section.steps if one.rule == "random_statistic")
    taken = next((one.data for one in steps if one.data["found"].turned and len(one.data["names"]) == 2), None)
    if taken is None:
        return None
    found = taken["found"]
    power, variance = found.turned
    signal: Any = unpacked(problem.hypotheses[0])[0]
    order = slice(None, None, -1 if signal.mean[0] == 0 else 1)  # The plane of H0's signal comes first.
    data = {"names": taken["names"][order], "squares": found.statistic[order], "power": power, "variance": variance}
    return step("greater_envelope", **data), step("envelope_error", **data, formula=sp.exp(-power / (2 * variance)) / 2)
