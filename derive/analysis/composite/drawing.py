"""Source that draws data from a stated law, for a module that simulates its own null law."""

from collections.abc import Callable
from dataclasses import replace

import sympy as sp

from derive.analysis.composite.lines import Lines
from derive.codegen.laws import laws_source
from derive.errors import Unsupported
from derive.model import distributions as stated
from derive.model.families import NORMAL
from derive.model.problem import ProblemRecord


def draws_source(law: stated.Distribution, problem: ProblemRecord, lines: Lines, text: Callable[[sp.Expr], str]) -> str:
    """An expression in `random` and `shape`. `text` writes a formula that may hold the sample index."""

    def drawn(part: stated.Distribution) -> str:
        return draws_source(part, problem, lines, text)

    def stacked(entries: tuple[sp.Expr, ...]) -> str:
        return f"np.stack(np.broadcast_arrays({', '.join(map(text, entries))}), axis=-1)"

    match law:
        case stated.Named(family, arguments):
            name, keywords = family.scipy(*arguments)
            given = ", ".join(f"{word}={text(sp.S(value))}" for word, value in keywords.items())
            return f'named_draws("{name}", random, shape, {given})'
        case stated.Affine(base, scale, shift):
            return f"(({text(scale)}) * {drawn(base)} + ({text(shift)}))"
        case stated.SumOf(parts):
            return f"({' + '.join(map(drawn, parts))})"
        case stated.Independent(parts):
            return f"np.stack([{', '.join(map(drawn, parts))}], axis=-1)"
        case stated.Mixture(weights, parts) if not law.dimension:
            return f"mixed_draws(random, {stacked(weights)}, [{', '.join(map(drawn, parts))}])"
        case stated.ComplexNormal(mean, variance):
            real, imaginary = (drawn(stated.Named(NORMAL, (part, variance / 2))) for part in mean.as_real_imag())
            return f"({real} + 1j * {imaginary})"
        case stated.Multinomial(trials, probabilities):
            return f"random.multinomial(int({text(trials)}), {stacked(probabilities)}, shape)"
        case stated.GaussianVector(mean, covariance) if not sp.Tuple(*sum(covariance, ())).has(problem.own.index):
            root = f"np.linalg.cholesky({lines.writer.array(covariance)})"
            return f"({stacked(mean)} + random.standard_normal((*shape, {len(mean)})) @ {root}.T)"
    if law.dimension or any(part.has(problem.own.index) for part in law.expressions()):
        raise Unsupported("this law cannot be drawn from quickly enough to simulate")
    imports, body = laws_source(replace(problem, samples=None, index=None), [law], lines.writer.expression)
    lines.writer.add("\n".join(imports))
    lines.lines += [body, f"{(name := f'_law_{len(lines.lines)}')} = laws[0]"]
    return f"tabulated_draws({name}, random, shape)"
