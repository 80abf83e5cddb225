"""What an engineer would use instead of a generated function: `lambdify`, `jax.jit`, `scipy.stats` and `sdr`."""

from collections.abc import Callable
from typing import Any

import jax
import jax.scipy.special
import numpy as np
import sdr
import sympy as sp
from scipy import special, stats

from benchmarks.subjects import Subject
from derive.evaluation.calling import python_name
from derive.model.distributions import Affine, Distribution, GaussianVector, Named
from derive.model.problem import ProblemRecord, put_values
from derive.model.special import Q, Qinv
from derive.model.symbols import X

Peer = Callable[..., Any]
"""Takes a generated function's arguments, and then its parameters, by position."""

jax.config.update("jax_enable_x64", True)

_NAMES = {
    "GammaP": special.gammainc,
    "GammaQ": special.gammaincc,
    "GammaPinv": special.gammaincinv,
    "GammaQinv": special.gammainccinv,
    "MarcumQ": lambda m, a, b: stats.ncx2.sf(b * b, 2 * m, a * a),
    "besseli": lambda order, z: special.i0(z) if np.ndim(order) == 0 and order == 0 else special.iv(order, z),
    "total": lambda terms: terms.sum(-1),
    "dot": np.matmul,
    "part": lambda x, place: x[..., place],
}
_JAX_NAMES = {
    "GammaP": jax.scipy.special.gammainc,
    "GammaQ": jax.scipy.special.gammaincc,
    "ndtri": jax.scipy.special.ndtri,
    "erfc": jax.scipy.special.erfc,
    "besseli": lambda order, z: jax.scipy.special.i0(z),
    "dot": jax.numpy.matmul,
    **{name: _NAMES[name] for name in ("total", "part")},
}
_TEXTBOOK = {Q: lambda z: sp.erfc(z / sp.sqrt(2)) / 2, Qinv: lambda p: sp.sqrt(2) * sp.erfcinv(2 * p)}
_FOR_JAX = _TEXTBOOK | {Qinv: lambda p: -sp.Function("ndtri")(p)}


def _by_hand(formula: Any, normal: dict[Any, Any]) -> Any:
    """The formula as an expert would type it: without its clamps, and with array operations for its sums."""

    def summed(term: Any, _: Any) -> Any:
        term = term.xreplace({entry: sp.Symbol(entry.base.name) for entry in term.atoms(sp.Indexed)})
        pair = term.args if term.is_Mul else (term.base,) * 2 if term.is_Pow and not term.has(sp.Symbol("x")) else ()
        ordered = sorted(pair, key=lambda factor: factor != sp.Symbol("x"))
        return sp.Function("dot")(*ordered) if len(pair) == 2 else sp.Function("total")(term)

    formula = formula.replace(sp.Piecewise, lambda *rows: max((row[0] for row in rows), key=sp.count_ops))
    formula = formula.replace(lambda part: isinstance(part, sp.Sum), lambda part: summed(*part.args))
    parts = {entry: sp.Function("part")(sp.Symbol("x"), entry.indices[0]) for entry in formula.atoms(sp.Indexed)}
    for function, form in normal.items():
        formula = formula.replace(function, form)
    formula = formula.xreplace(parts)
    return formula.xreplace({symbol: sp.Symbol(python_name(symbol.name)) for symbol in formula.free_symbols})


def _lambdified(formula: Any, arguments: list[str], problem: ProblemRecord, for_jax: bool = False) -> Peer:
    symbols = [sp.Symbol(python_name(word)) for word in (*arguments, *(part.name for part in problem.parameters))]
    modules = [_JAX_NAMES, "jax"] if for_jax else [_NAMES, "scipy", "numpy"]
    return sp.lambdify(symbols, _by_hand(formula, _FOR_JAX if for_jax else _TEXTBOOK), modules, use_imps=False)


def formula_peers(subject: Subject, function: str) -> dict[str, Peer]:
    """`lambdify` of the formula, and `jax.jit` of it. Like the others, that takes and gives NumPy's arrays."""
    own, problem = subject.problem.own, subject.problem
    formula = getattr(subject.case, "llr" if function == "decide" else function)
    if formula is None:
        return {}
    arguments = {"llr": ["x"], "decide": ["x", "threshold"], "pd": [own.t.name]}.get(function, [own.pfa.name])
    formula = sp.Ge(formula, sp.Symbol("threshold"), evaluate=False) if function == "decide" else formula
    compiled = jax.jit(_lambdified(formula, arguments, problem, for_jax=True))
    return {
        "lambdify": _lambdified(formula, arguments, problem),
        "jax.jit": lambda *given: np.asarray(compiled(*given)),
    }


def _scipy_law(law: Distribution, problem: ProblemRecord) -> Callable[..., tuple[Any, dict[str, Any]]] | None:
    """From the parameters to the `scipy.stats` law and its keywords. A frozen law would be slower to make."""
    base, scale, shift = (law.base, law.scale, law.shift) if isinstance(law, Affine) else (law, 1, 0)
    if isinstance(law, GaussianVector):
        name, options = "multivariate_normal", {"mean": sp.Tuple(*law.mean), "cov": sp.Tuple(*law.covariance)}
    elif isinstance(base, Named) and not (
        problem.index and any(part.free_symbols & {problem.index} and not part.has(sp.Sum) for part in base.arguments)
    ):
        name, options = base.family.scipy(*base.arguments)
        if isinstance(law, Affine):
            options = {
                **options,
                "loc": scale * options.get("loc", 0) + shift,
                "scale": scale * options.get("scale", 1),
            }
    else:
        return None
    values = _lambdified(sp.Tuple(*options.values()), [], problem)
    return lambda *parameters: (getattr(stats, name), dict(zip(options, values(*parameters), strict=True)))


def log_density(law: Distribution, problem: ProblemRecord) -> Peer | None:
    made = _scipy_law(law, problem)
    if made is None:
        return None

    def at(x: Any, *parameters: Any) -> Any:
        if problem.samples is not None:
            parameters = tuple(value[..., None] if np.ndim(value) else value for value in parameters)
        family, options = made(*parameters)
        terms = (family.logpmf if law.discrete else family.logpdf)(x, **options)
        return terms if problem.samples is None else terms.sum(-1)

    return at


def stats_peer(subject: Subject, function: str) -> Peer | None:
    case, problem = subject.case, subject.problem
    if function in ("llr", "decide"):
        first, second = (log_density(law, problem) for law in case.hypotheses)
        if first is None or second is None:
            return None
        if function == "llr":
            return lambda *arguments: second(*arguments) - first(*arguments)
        return lambda x, gamma, *parameters: second(x, *parameters) - first(x, *parameters) >= gamma
    laws = [_scipy_law(law, problem) for law in case.laws or (case.hypotheses if case.statistic == X else ())]
    if not laws or None in laws or case.direction < 0:
        return None

    def method(hypothesis: int, name: str, value: Any, parameters: Any) -> Any:
        family, options = laws[hypothesis](*parameters)
        return getattr(family, name)(value, **options)

    def randomised(level: Any, *parameters: Any) -> Any:
        count = method(0, "isf", level, parameters)
        share = (level - method(0, "sf", count, parameters)) / method(0, "pmf", count, parameters)
        return method(1, "sf", count, parameters) + share * method(1, "pmf", count, parameters)

    if case.lattice:
        return {
            "pd": lambda t, *parameters: method(1, "sf", np.ceil(t) - 1, parameters),
            "threshold_for": lambda level, *parameters: method(0, "isf", level, parameters) + 1,
            "roc": randomised,
        }[function]
    return {
        "pd": lambda t, *parameters: method(1, "sf", t, parameters),
        "threshold_for": lambda level, *parameters: method(0, "isf", level, parameters),
        "roc": lambda level, *parameters: method(1, "sf", method(0, "isf", level, parameters), parameters),
    }[function]


def least_risk_peer(problem: ProblemRecord) -> Peer | None:
    """For several classes: the action of least risk, from the densities of `scipy.stats`."""
    densities = [log_density(law, problem) for law in problem.hypotheses]
    weights = put_values(sp.Matrix(problem.costs) * sp.diag(*problem.priors), problem.values)
    table = np.array(weights, dtype=float)
    return lambda *arguments: (np.exp(np.stack([at(*arguments) for at in densities], -1)) @ table.T).argmin(-1)


def _decibels(ratio: Any) -> Any:
    return 10 * np.log10(ratio)


SDR: dict[tuple[str, str], Peer] = {
    ("energy_detector", "roc"): lambda pfa, n, sigma, sigma_s: sdr.EnergyDetector.p_d(
        _decibels(sigma_s**2 / sigma**2), n, pfa, complex=False
    ),
    ("energy_detector", "threshold_for"): lambda pfa, n, sigma, sigma_s: sdr.EnergyDetector.threshold(
        n, pfa, sigma**2, complex=False
    ),
    ("replica_correlator", "roc"): lambda pfa, A, n, sigma: sdr.ReplicaCorrelator.p_d(
        _decibels(n * A**2 / sigma**2), pfa
    ),
    ("replica_correlator", "threshold_for"): lambda pfa, A, n, sigma: sdr.ReplicaCorrelator.threshold(pfa, n, sigma**2),
    ("square_law_detector", "roc"): lambda pfa, A, n, sigma: sdr.p_d(
        _decibels(A**2 / sigma**2), pfa, "square-law", n_nc=n
    ),
    ("square_law_detector", "threshold_for"): lambda pfa, A, n, sigma: sdr.threshold(
        pfa, sigma**2, "square-law", n_nc=n
    ),
}


def peers(subject: Subject, function: str) -> dict[str, Peer]:
    found = {"scipy.stats": stats_peer(subject, function), "sdr": SDR.get((subject.problem.name, function))}
    return formula_peers(subject, function) | {name: peer for name, peer in found.items() if peer}
