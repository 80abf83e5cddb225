"""The keys `dimension` and `classes`, and the values that settle their sizes."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import sympy as sp

from derive import limits
from derive.errors import InputError
from derive.model.distributions import GaussianVector
from derive.model.general import CLASS_NUMBER, AnyClasses, MatrixName, MatrixNormal, VectorName
from derive.model.matrices import array_of
from derive.model.problem import ProblemRecord, Value, Values, put_values
from derive.parsing.assumptions import Assumptions
from derive.parsing.covariance import checked_covariance
from derive.parsing.entries import as_text, formula, is_list, listed, parse_number
from derive.parsing.expressions import Scope
from derive.parsing.guard import guarded
from derive.parsing.hypotheses import read_model
from derive.parsing.keys import table
from derive.parsing.laws import LawReader
from derive.parsing.messages import reading
from derive.parsing.names import canonical_name
from derive.parsing.syntax import Node, parse_tree, parts

_NEEDS_GAUSSIANS = 'with the key dimension, each hypothesis is a Gaussian vector, such as "N(mu_0, Sigma)"'


def written_values(keys: Mapping[str, Any], overrides: Mapping[str, Any]) -> dict[str, Any]:
    """The values as they were typed, by name."""
    given = (*table(keys.get("values", {}), "values").items(), *overrides.items())
    return {canonical_name(str(name)): value for name, value in given}


def _size(keys: Mapping[str, Any], key: str, least: int, most: int, scope: Scope, assumptions: Assumptions) -> sp.Expr:
    size = formula(keys[key], key, scope)
    with reading(key):
        if not (size.is_Symbol or size.is_Integer and least <= size <= most):
            raise InputError(f"a name is needed, or a whole number from {least} to {most}")
        assumptions.need_whole(size, f"the {key}")
        assumptions.need(size >= least, f"it must be at least {least}")
    return size


def _class_count(size: sp.Expr, values: Mapping[str, Any]) -> sp.Expr:
    if size.is_Symbol and size.name not in values:
        raise InputError(f"classes: give {size} a value under [values]. Formulas are in {size} wherever they can be.")
    count = parse_number(values[size.name], f"values.{size}") if size.is_Symbol else size
    if not (count.is_Integer and 2 <= count <= limits.CLASSES):
        raise InputError(f"values.{size}: the number of classes must be a whole number from 2 to {limits.CLASSES}")
    return count


def read_classes(
    keys: Mapping[str, Any], values: Mapping[str, Any], scope: Scope, assumptions: Assumptions
) -> ProblemRecord:
    """The model, with the one law written out for each class."""
    given = keys.get("hypotheses")
    law = given[0] if isinstance(given, list | tuple) and len(given) == 1 else given
    if "dimension" in keys or "h0" in keys or not isinstance(law, str):
        raise InputError(
            'classes: give one law in the class number i, as hypotheses = "N(i*A, sigma^2)", and no dimension'
        )
    if scope.index == CLASS_NUMBER:
        raise InputError("index: with the key classes, i is the class number. Count the samples by another letter.")
    size, text = _size(keys, "classes", 2, limits.CLASSES, scope, assumptions), as_text(law)
    count = _class_count(size, values)
    fixed = {str(size): count}
    each = [
        read_model(
            {"hypotheses": text},
            keys.get("samples"),
            replace(scope, known=fixed | {"i": sp.Integer(place)}, classes=int(count)),
            assumptions,
        )
        for place in range(count)
    ]
    if len({one.hypotheses for one in each}) == 1:
        raise InputError("hypotheses: the law must depend on the class number i")
    if len({(law.discrete, law.dimension, law.complex) for one in each for law in one.hypotheses}) > 1:
        raise InputError("hypotheses: the classes must all be laws of the same kind of data")
    open_ended = Assumptions(
        (CLASS_NUMBER >= 0, *assumptions.stated), scope.index, {CLASS_NUMBER, *assumptions.integers}
    )
    general = read_model(
        {"hypotheses": text}, None, replace(scope, names=set(), known={"i": CLASS_NUMBER}, classes=1), open_ended
    )
    parameters = tuple(sorted({symbol for one in each for symbol in one.parameters}, key=str))
    laws = tuple(one.hypotheses[0] for one in each)
    return replace(
        each[0], hypotheses=laws, parameters=parameters, classes=AnyClasses(size, general.hypotheses[0], keys)
    )


class _MatrixReader(LawReader):
    """Reads N(mean, covariance), each a sum of multiples of names."""

    def __init__(
        self, text: str, scope: Scope, assumptions: Assumptions, size: sp.Expr, values: Mapping[str, Any]
    ) -> None:
        super().__init__(text, scope, assumptions)
        self.size, self.values = size, values

    def law(self, node: Node) -> MatrixNormal:
        with self.at(node):
            if node.data != "call" or self.families.get(node.children[0].value.lower()) not in ("N", "Normal"):
                raise InputError(_NEEDS_GAUSSIANS)
            bound = self._bind("N", parts(node), ("mean", "variance"))
        return MatrixNormal(self._array(bound["mean"], sp.S.One), self._array(bound["variance"], self.size))

    def _array(self, node: Node, columns: sp.Expr) -> sp.MatrixExpr:
        """A term with no array in it is a multiple of the vector of ones, or of the identity."""
        if self.is_vector(node):
            raise InputError(
                "with the key dimension, give each vector and matrix a name, and its entries under [values]"
            )
        named = (tree.children[0] for tree in node.subtrees() if tree.data == "name")
        order, is_mean = (
            [token.value for token in sorted(named, key=lambda token: token.start_pos)],
            columns is sp.S.One,
        )
        found: sp.MatrixExpr = sp.ZeroMatrix(self.size, columns)
        plain = sp.OneMatrix(self.size, 1) if is_mean else sp.Identity(self.size)
        whole = self.finite(node)
        names = {
            name for term in sp.Add.make_args(sp.expand_mul(whole)) if (name := self._array_in(term, order)) is not None
        }
        with self.at(node):
            for name in (*sorted(names, key=str), None):
                factor = whole.diff(name) if name else whole.xreplace(dict.fromkeys(names, sp.S.Zero))
                if factor.has(*names) or any(is_list(self.values.get(str(one))) for one in factor.free_symbols):
                    raise InputError("a vector or a matrix may only be multiplied by a number, and added to another")
                if factor != 0 and not is_mean and not factor.is_number:
                    self.assumptions.need_positive(factor, "a factor in the covariance", spread=True)
                is_plain = name is None or not is_mean and name.name == "I" and "I" not in self.values
                found += factor * (plain if is_plain else sp.MatrixSymbol(str(name), self.size, columns))
        return found.doit()

    def _array_in(self, term: sp.Expr, order: list[str]) -> sp.Symbol | None:
        """The factor whose value is a list; or else the last name, unless it is known to be a number."""
        names = sorted((one for one in sp.Mul.make_args(term) if one.is_Symbol), key=lambda one: order.index(one.name))
        numbers = {
            "N_0",
            str(self.size),
            *(str(one) for holds in self.assumptions.stated for one in holds.free_symbols),
        }
        lists = [name for name in names if is_list(self.values.get(name.name))]
        free = [name for name in names if name.name not in self.values and name.name not in numbers]
        return next(reversed(lists or free), None)


def read_dimension(
    keys: Mapping[str, Any], texts: Mapping[str, str], values: Mapping[str, Any], scope: Scope, assumptions: Assumptions
) -> ProblemRecord:
    if len(texts) < 2 or scope.index is not None:
        raise InputError(f"dimension: {_NEEDS_GAUSSIANS}, and every sample has the same law")
    size, laws = _size(keys, "dimension", 1, limits.DIMENSION, scope, assumptions), []
    for key, text in texts.items():
        with reading(key, text), guarded(len(text)):
            laws.append(_MatrixReader(text, scope, assumptions, size, values).law(parse_tree(text)))
    problem = read_model({}, keys.get("samples"), scope, assumptions)
    means, covariances = (sp.Tuple(*(getattr(law, part) for law in laws)) for part in ("mean", "covariance"))
    arrays = [
        kind(one.name)
        for kind, part in ((VectorName, means), (MatrixName, covariances))
        for one in part.atoms(sp.MatrixSymbol)
    ]
    factors = (one.as_coeff_matrices()[0] for one in sp.Tuple(means, covariances).atoms(sp.MatMul))
    scalars = {*sp.Tuple(*factors, problem.samples or 1, 1 if arrays else size).free_symbols}
    names = sorted(symbol.name for symbol in (*arrays, *scalars))
    if twice := [name for name in names if names.count(name) > 1]:
        raise InputError(
            f"{twice[0]} is used as two of a number, a vector and a matrix. Give it a value, or use two names."
        )
    return replace(problem, hypotheses=tuple(laws), parameters=tuple(sorted((*arrays, *scalars), key=str)))


def array_value(axes: int, item: Any, key: str) -> Value:
    """A vector, or a matrix by its rows."""
    if not is_list(item) or any(is_list(entry) != (axes == 2) for entry in item):
        example = "a vector, such as [0, 1]" if axes == 1 else "a matrix, such as [[1, 0], [0, 4]]"
        raise InputError(f"{key}: the problem uses this as {example}")
    entries = listed(item, key, limits.DIMENSION)
    return tuple(array_value(1, entry, key) if axes == 2 else parse_number(entry, key) for entry in entries)


def settle_dimension(problem: ProblemRecord, values: dict[str, Value], given: Values) -> None:
    """The arrays give the dimension. They must agree on it, and make every covariance positive definite."""
    size: Any = problem.hypotheses[0].dimension
    lengths = {name: len(value) for name, value in {**given, **values}.items() if isinstance(value, tuple)}
    if size.is_Symbol and size.name not in given and (fresh := [name for name in given if name in lengths]):
        values[size.name] = sp.Integer(lengths[fresh[0]])
    size = put_values(size, values)
    limits.check(size if size.is_number else 0, limits.DIMENSION, "components")
    for name in lengths:
        if set(np.array(values[name], object).shape) != {int(size)} or len(set(map(np.shape, values[name]))) > 1:
            raise InputError(f"values.{name}: the dimension is {size}, but this has another size")
    data = problem.observed if problem.samples is None or problem.observed is None else problem.observed[0]
    if data is not None and size.is_number and len(data) != size:
        raise InputError(f"observed: the dimension is {size}, but it has {len(data)} components")
    if not set(problem.missing(values)) - {str(problem.samples)}:
        with reading("values"):
            for covariance in {law.covariance for law in written_out(problem, values)}:
                checked_covariance(covariance, size, Assumptions((), None, set()))


def written_out(problem: ProblemRecord, values: Values) -> tuple[GaussianVector, ...]:
    """The laws of a problem of any dimension, entry by entry."""

    def entries(matrix: sp.MatrixExpr) -> tuple[tuple[sp.Expr, ...], ...]:
        found = array_of(matrix, values, lambda part: put_values(part, values), object)
        return tuple(tuple(map(sp.sympify, row)) for row in found)

    laws: Any = problem.hypotheses
    return tuple(GaussianVector(sum(entries(law.mean), ()), entries(law.covariance)) for law in laws)
