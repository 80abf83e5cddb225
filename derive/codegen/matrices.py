"""Source that builds Gaussian laws from named vectors and matrices, whose shapes give the dimension."""

from collections.abc import Sequence
from typing import Any

import sympy as sp

from derive.codegen.densities import Printer
from derive.codegen.signature import fresh
from derive.model.general import scalar_apart
from derive.model.problem import ProblemRecord


def matrix_laws_source(problem: ProblemRecord, hypotheses: Sequence[Any], expression: Printer) -> tuple[list[str], str]:
    """Imports, and the body of a function of the parameters that ends by binding `laws`."""
    arrays = {one.name: expression(one) for one in problem.parameters if hasattr(one, "axes")}
    size, given = fresh("size", map(expression, problem.parameters)), hypotheses[0].dimension

    def term(multiple: sp.MatrixExpr) -> str:
        factor, matrix = scalar_apart(multiple)
        plain = "eye" if matrix.is_Identity else "zeros" if matrix.is_ZeroMatrix else "ones"
        array = arrays[matrix.name] if isinstance(matrix, sp.MatrixSymbol) else f"np.{plain}({size})"
        scale = expression(factor)
        return array if factor == 1 else f"({scale}) * {array}" if factor.is_Add else f"{scale} * {array}"

    def law(one: Any) -> str:
        mean, covariance = (" + ".join(map(term, sp.MatAdd.make_args(part))) for part in (one.mean, one.covariance))
        single = f"CheckedGaussian({mean}, {covariance})"
        return single if problem.samples is None else f"CheckedSamples({single}, {expression(problem.samples)})"

    named = ", ".join(f"{word}={word}" for word in arrays.values())
    lines = [f"{size} = common_size({named})" if arrays else f"{size} = int({expression(given)})"]
    lines += ["laws = [", *(f"    {law(one)}," for one in hypotheses), "]"]
    if f"({size})" not in "".join(lines[1:]):
        lines[0] = lines[0].partition(" = ")[2]
    used = ["CheckedGaussian", *["CheckedSamples"] * (problem.samples is not None), *["common_size"] * bool(arrays)]
    return [f"from derive.numerics.discriminant import {', '.join(used)}"], "\n".join(lines)
