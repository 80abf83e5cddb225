"""A teacher's question about a tone of unknown phase is worked at that tone's own frequency and length."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import sympy as sp

from derive.model.problem import ProblemRecord
from derive.model.symbols import DATA


def with_carrier_pinned(problem: ProblemRecord) -> ProblemRecord:
    """The quadratures are meant to be orthogonal, and in symbols they are not. The values become assumptions."""
    composite = problem.composite
    if composite is None or not problem.words or len(composite.samples) != 1:
        return problem
    (sample,) = composite.samples
    laws = sp.Tuple(*(part for law in sample.laws for part in law.expressions()))
    waves = sp.Tuple(*(one for one in laws.atoms(sp.sin, sp.cos) if one.has(problem.own.index)))
    known = waves.free_symbols - {problem.own.index, *composite.unknowns}
    if not (known and waves.has(*composite.unknowns)) or any(one.name not in problem.values for one in known):
        return problem
    if isinstance(sample.count, sp.Symbol) and sample.count.name in problem.values and problem.power is None:
        known.add(sample.count)
    values = {one: problem.values[one.name] for one in sp.ordered(known)}
    count = sample.count and sample.count.xreplace(values)
    sample = replace(sample, laws=tuple(law.replaced(values) for law in sample.laws), count=count)
    return replace(
        problem,
        composite=replace(composite, samples=(sample,)),
        hypotheses=tuple(law.replaced(values) for law in problem.hypotheses),
        samples=problem.samples and problem.samples.xreplace(values),
        implied=(*problem.implied, *(sp.Eq(*pair) for pair in values.items())),
    )


def periodogram(rows: Sequence[tuple[sp.Expr, sp.Expr]]) -> dict[str, Any] | None:
    """Where two estimates are 2/N times the data's cosine and sine sums: their names, the tone's angle and N."""
    found = {}
    for name, formula in rows:
        weight, total = formula.as_independent(sp.Sum, as_Add=False)
        if isinstance(total, sp.Sum) and len(waves := total.function.atoms(sp.cos, sp.sin)) == 1:
            (wave,), (index, first, last) = waves, total.limits[0]
            count = last - first + 1
            if total.function / wave == DATA[index] and weight * count in (2, -2):
                found[wave.func] = name, wave.args[0], count
    if len(found) != 2 or found[sp.cos][1:] != found[sp.sin][1:]:
        return None
    cosine, angle, count = found[sp.cos]
    return {"square": cosine**2 + found[sp.sin][0] ** 2, "angle": angle, "count": count}
