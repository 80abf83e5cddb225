"""The value of a formula from its printed text, by NumPy and SciPy alone. Samples lie along the last axis of x."""

import ast
import operator
from functools import cache, reduce

import mpmath
import numpy as np
from scipy import special, stats

_ROUNDING = 1e-10
_MOST_TERMS = 300
"""Where an infinite sum is cut off."""

_NAMES = {"pi": np.pi, "e": np.e, "oo": np.inf}
_OPERATORS = {ast.Add: np.add, ast.Sub: np.subtract, ast.Mult: np.multiply, ast.Div: np.divide, ast.Pow: np.power}
_OPERATORS |= {ast.USub: np.negative, ast.Not: np.logical_not, ast.And: np.logical_and, ast.Or: np.logical_or}
_ORDERS = {ast.Lt: operator.lt, ast.LtE: operator.le, ast.Gt: operator.gt, ast.GtE: operator.ge}
_ORDERS |= {ast.Eq: operator.eq, ast.NotEq: operator.ne}
_FUNCTIONS = {
    **{name: getattr(np, name) for name in ("exp", "sqrt", "abs", "sign", "sin", "cos", "tan", "sinh", "cosh", "tanh")},
    **{f"a{name}": getattr(np, f"arc{name}") for name in ("sin", "cos", "tan", "sinh", "cosh", "tanh")},
    "ln": np.log,
    "cot": lambda z: 1 / np.tan(z),
    "coth": lambda z: 1 / np.tanh(z),
    "floor": lambda z: np.floor(z + _ROUNDING),
    "ceiling": lambda z: np.ceil(z - _ROUNDING),
    "min": lambda *parts: reduce(np.minimum, parts) if parts[1:] else parts[0].min(-1),
    "max": lambda *parts: reduce(np.maximum, parts) if parts[1:] else parts[0].max(-1),
    "factorial": lambda z: special.gamma(z + 1),
    "binomial": special.binom,
    "Gamma": special.gamma,
    "loggamma": special.gammaln,
    "BesselI": special.iv,
    "LambertW": lambda z: special.lambertw(z).real,
    "Q": lambda z: special.ndtr(-z),
    "Qinv": lambda p: -special.ndtri(p),
    "GammaP": special.gammainc,
    "GammaQ": special.gammaincc,
    "GammaPinv": special.gammaincinv,
    "GammaQinv": special.gammainccinv,
    "BetaI": special.betainc,
    "BetaIinv": special.betaincinv,
    "MarcumQ": lambda m, a, b: stats.ncx2.sf(b**2, 2 * m, a**2),
    "MarcumP": lambda m, a, b: stats.ncx2.cdf(b**2, 2 * m, a**2),
    "MarcumQinv": lambda m, a, p: np.sqrt(stats.ncx2.isf(p, 2 * m, a**2)),
    "MarcumPinv": lambda m, a, p: np.sqrt(stats.ncx2.ppf(p, 2 * m, a**2)),
}


class NoCase(Exception):
    """No condition of a formula holds."""


def side(left, right):
    """The sign of `left - right`, where a difference within rounding is 0."""
    left, right = np.asarray(left, float), np.asarray(right, float)
    return np.where(np.isclose(left, right, _ROUNDING, _ROUNDING), 0, np.sign(np.subtract(left, right)))


@cache
def _tree(text):
    return ast.parse(text.replace("^", "**").replace(" = ", " == "), mode="eval").body


def read(text, values):
    return _value(_tree(text), _NAMES | values)


@mpmath.workdps(100)
def read_precisely(text, values):
    """A scalar's value with its elementary parts in many digits, for a formula whose terms cancel in floats."""
    return float(read(text, {name: mpmath.mpf(float(value)) for name, value in values.items()}))


def is_claimed(text, values):
    """False if the formula is one row with a condition, which is how it states its limits, and the values break it."""
    match _tree(text):
        case ast.Call(ast.Name("Piecewise"), [ast.Tuple([_, condition])]):
            return bool(_value(condition, _NAMES | values))
    return True


def comparisons(text, names):
    """The two sides of each comparison in the text that holds no names but these."""
    found = (node for node in ast.walk(_tree(text)) if isinstance(node, ast.Compare))
    return [
        (ast.unparse(node.left), ast.unparse(node.comparators[0]))
        for node in found
        if {name.id for name in ast.walk(node) if isinstance(name, ast.Name)} <= {*names, *_NAMES, *_FUNCTIONS}
    ]


def _value(node, scope):
    match node:
        case ast.Constant(value):
            return float(value)
        case ast.Name(name):
            return scope[name]
        case ast.Subscript(ast.Name(name), ast.Name(index)) if index not in scope:
            return scope[name]
        case ast.Subscript(ast.Name(name), index):
            return scope[name][..., int(_value(index, scope))]
        case ast.BinOp(left, op, right):
            return _OPERATORS[type(op)](_value(left, scope), _value(right, scope))
        case ast.UnaryOp(op, operand):
            return _OPERATORS[type(op)](_value(operand, scope))
        case ast.BoolOp(op, parts):
            return reduce(_OPERATORS[type(op)], (_value(part, scope) for part in parts))
        case ast.Compare(left, [op], [right]):
            return _ORDERS[type(op)](side(_value(left, scope), _value(right, scope)), 0)
        case ast.Call(ast.Name("Piecewise"), rows):
            return _first_case(rows, scope)
        case ast.Call(ast.Name("sum"), [term, ast.Name(index), first, last]):
            start, stop = int(_value(first, scope)), int(min(_value(last, scope), _MOST_TERMS))
            terms = (_value(term, scope | {index: float(k)}) for k in range(start, stop + 1))
            # Far out in an infinite sum, a power and a factorial both overflow.
            return sum(map(np.nan_to_num, terms) if stop == _MOST_TERMS else terms)
        case ast.Call(ast.Name(name), arguments):
            return _call(name, [_value(argument, scope) for argument in arguments])
    raise SyntaxError(ast.unparse(node))


def _call(name, arguments):
    if name in ("exp", "sqrt", "ln") and isinstance(arguments[0], mpmath.mpf) and (name == "exp" or arguments[0] >= 0):
        return getattr(mpmath, name)(*arguments)
    return _FUNCTIONS[name](*(np.asarray(argument, float) for argument in arguments))


def _first_case(rows, scope):
    found, left = np.nan, np.True_
    for row in rows:
        holds = left & (_value(row.elts[1], scope) != 0)
        if holds.any():
            found, left = np.where(holds, _value(row.elts[0], scope), found), left & ~holds
        if not left.any():
            return found
    raise NoCase
