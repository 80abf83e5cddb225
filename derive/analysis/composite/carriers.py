"""A teacher's question about a tone of unknown phase is worked at that tone's own frequency and length."""

from dataclasses import replace

import sympy as sp

from derive.model.problem import ProblemRecord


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
