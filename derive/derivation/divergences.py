"""mu(s) = ln of the integral of f0^(1-s) f1^s for one sample, and the divergences, which are its slopes at 0 and 1."""

from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cached_property
from typing import Any

import sympy as sp

from derive.algebra import Facts, NoClosedForm, compact, exp_of, integral, line_in, log_of, terms_in, vanishes
from derive.algebra.patience import rationed
from derive.derivation.gaussians import inverse_of, plain
from derive.derivation.laws import as_table
from derive.derivation.pieces import Piece, aligned, pieces
from derive.derivation.several import as_gaussian, components_of
from derive.model.complex_parts import parts
from derive.model.distributions import ComplexNormal, Distribution, GaussianVector, Multinomial, Named, Table
from derive.model.families import NORMAL
from derive.model.symbols import X

ZERO, ONE = sp.S.Zero, sp.S.One
Terms = dict[sp.Expr, sp.Expr]
_LARGEST_BLEND = 3
"""The most rows of two different covariances that are mixed in symbols."""
_MOST_OUTCOMES = 12
_STEPS = 400


def as_normal(law: Distribution) -> GaussianVector | None:
    """Any Gaussian law as a real vector."""
    if isinstance(law, ComplexNormal):
        return GaussianVector(parts(law.mean), ((law.variance / 2, ZERO), (ZERO, law.variance / 2)))
    if isinstance(law, Named) and law.family is NORMAL:
        return GaussianVector(law.arguments[:1], (law.arguments[1:],))
    return as_gaussian(law)


def squared_distance(laws: Sequence[GaussianVector], precision: sp.Matrix) -> sp.Expr:
    """Mahalanobis's, between the two means."""
    step = sp.Matrix(laws[1].mean) - sp.Matrix(laws[0].mean)
    return plain(step.dot(precision * step))


class _Gaussians:
    def __init__(self, laws: Sequence[GaussianVector], facts: Facts) -> None:
        self.laws, self.facts = laws, facts

    def mu(self, s: sp.Expr) -> sp.Expr:
        first, second = (sp.Matrix(law.covariance) for law in self.laws)
        if first == second:
            return -s * (1 - s) * squared_distance(self.laws, inverse_of(first)[0]) / 2
        blend = s * first + (1 - s) * second
        if not s.is_number and blend.rows > _LARGEST_BLEND and not blend.is_diagonal():
            raise NoClosedForm("the inverse of a mixture of covariances")
        (precision, determinant), sizes = inverse_of(blend), [inverse_of(one)[1] for one in (first, second)]
        spread = sp.log(determinant) - s * log_of(sizes[0], self.facts) - (1 - s) * log_of(sizes[1], self.facts)
        return -s * (1 - s) * squared_distance(self.laws, precision) / 2 - spread / 2

    def divergence(self, true: int) -> sp.Expr:
        own, other = (sp.Matrix(self.laws[place].covariance) for place in (true, 1 - true))
        precision, determinant = inverse_of(other)
        spread = log_of(determinant, self.facts) - log_of(inverse_of(own)[1], self.facts)
        return (plain((precision * own).trace() + squared_distance(self.laws, precision) - own.rows) + spread) / 2


class _Scalars:
    """Two scalar laws, stretch by stretch; or outcome by outcome, if there are few."""

    def __init__(self, laws: Sequence[Distribution], facts: Facts) -> None:
        self.facts, self.discrete = facts, laws[0].discrete
        counts = any(isinstance(law, Named) and law.family.whole for law in laws) and len(set(map(_family, laws))) == 1
        tables = [dict(table.entries) for law in laws if not counts and (table := as_table(law))]
        self.listed = len(tables) == 2 and len(outcomes := sorted({*tables[0], *tables[1]})) <= _MOST_OUTCOMES
        if self.listed:
            self.rows = [tuple(Piece(x, x, table.get(x, ZERO), None, None) for table in tables) for x in outcomes]
        else:
            self.rows = aligned([pieces(law, facts) for law in laws], facts)

    def mu(self, s: sp.Expr) -> sp.Expr:
        shared = [row for row in self.rows if 0 not in (row[0].density, row[1].density)]
        if not shared:
            return -sp.oo
        if self.listed:
            return sp.log(sp.Add(*(first.density ** (1 - s) * second.density**s for first, second in shared)))
        logs = [self._log_overlap(first, second, s) for first, second in shared]
        return logs[0] if len(logs) == 1 else sp.log(sp.Add(*(exp_of(log, self.facts) for log in logs)))

    def _logs(self, *row: Piece) -> list[sp.Expr]:
        inside = self.facts.within(X, row[0].lo, row[0].hi - int(self.discrete))
        return [log_of(piece.density, inside) for piece in row]

    def _log_overlap(self, first: Piece, second: Piece, s: sp.Expr) -> sp.Expr:
        logs = [terms_in(log, X) for log in self._logs(first, second)]
        weights = {term: (1 - s) * logs[0].get(term, 0) + s * logs[1].get(term, 0) for term in logs[0] | logs[1]}
        constant = weights.pop(ONE, ZERO)
        terms = {term: compact(weight) for term, weight in weights.items() if not vanishes(weight)}
        if self.discrete:
            return _log_series(constant, terms, first.lo, first.hi, self.facts)
        for kernel in (_beta_kernel, _gamma_kernel, _gaussian_kernel, _elementary_kernel):
            if (found := kernel(terms, first.lo, first.hi)) is not None:
                return constant + found
        shape = exp_of(sp.Add(*(weight * term for term, weight in terms.items())), self.facts)
        if not s.is_number or (found := _short_integral(shape, X, first.lo, first.hi, self.facts)) is None:
            raise NoClosedForm("the overlap of the densities")
        return constant + sp.log(found)

    def divergence(self, true: int) -> sp.Expr:
        rows = [row[:: 1 - 2 * true] for row in self.rows if row[true].density != 0]
        if any(other.density == 0 for _, other in rows):
            return sp.oo
        if self.listed:
            return sp.Add(*(own.density * sp.log(compact(own.density / other.density)) for own, other in rows))
        with suppress(NoClosedForm):
            slope = _at(self.mu(_S).diff(_S), true)
            return slope if true else -slope
        terms = [(own, own.density * sp.Add(*map(sp.Mul, (1, -1), self._logs(own, other)))) for own, other in rows]
        found = [None if self.discrete else _short_integral(term, X, own.lo, own.hi, self.facts) for own, term in terms]
        if None in found:
            raise NoClosedForm("the mean of the log ratio")
        return sp.Add(*found)


_S = sp.Dummy("s", positive=True)


def _short_integral(*arguments: Any) -> sp.Expr | None:
    """A search that takes longer finds nothing worth reading."""
    with rationed(_STEPS):
        return integral(*arguments)


def _family(law: Distribution) -> object:
    return getattr(law, "family", None)


def _at(formula: sp.Expr, end: int) -> sp.Expr:
    """The formula at s = 0 or 1."""
    found = formula.xreplace({_S: sp.Integer(end)})
    found = found.replace(sp.polygamma, lambda order, z: sp.polygamma(order, sp.expand(z)))
    if found.has(sp.nan, sp.zoo, sp.oo, -sp.oo):
        raise NoClosedForm("a slope at a pole")
    return found


# Each kernel is the logarithm of the integral of exp(sum of weight * term), or None if the terms are not its own.
# Hölder's inequality says that the integral is finite, so no sign need be known.


def _beta_kernel(terms: Terms, lo: sp.Expr, hi: sp.Expr) -> sp.Expr | None:
    """Powers of the distances from the two ends."""
    if (hi - lo).is_infinite:
        return None
    shapes, total = [ONE, ONE], sp.log(hi - lo)
    for term, weight in terms.items():
        line = term.args[0] if isinstance(term, sp.log) and line_in(term.args[0], X) else ONE
        ends = [line.xreplace({X: end}) for end in (lo, hi)]
        if (side := next((side for side in (0, 1) if vanishes(ends[side])), None)) is None:
            return None
        shapes[side] += weight
        total += weight * sp.log(ends[1 - side])
    a, b = map(compact, shapes)
    return total + (-sp.log(a * b) if ONE in (a, b) else sp.log(sp.gamma(a) * sp.gamma(b) / sp.gamma(a + b)))


def _gamma_kernel(terms: Terms, lo: sp.Expr, hi: sp.Expr) -> sp.Expr | None:
    """x^a exp(-b x^q) on the positive numbers."""
    powers = [term for term in terms if term != sp.log(X)]
    if (lo, hi) != (0, sp.oo) or len(powers) != 1 or powers[0].as_base_exp()[0] != X:
        return None
    degree = powers[0].as_base_exp()[1]
    shape = compact((terms.get(sp.log(X), 0) + 1) / degree)
    return sp.log(sp.gamma(shape) / abs(degree)) - shape * sp.log(compact(-terms[powers[0]]))


def _gaussian_kernel(terms: Terms, lo: sp.Expr, hi: sp.Expr) -> sp.Expr | None:
    """A parabola in x on the line, or in ln x on the positive numbers."""
    u = X if lo is -sp.oo else sp.log(X)
    if lo not in (0, -sp.oo) or hi is not sp.oo or not {u**2} <= terms.keys() <= {u, u**2}:
        return None
    slope = terms.get(u, 0) + int(u != X)
    return sp.log(sp.pi / compact(-terms[u**2])) / 2 - slope**2 / (4 * terms[u**2])


def _elementary_kernel(terms: Terms, lo: sp.Expr, hi: sp.Expr) -> sp.Expr | None:
    """An exponential or a power, on any interval."""
    if terms.keys() not in ({X}, {sp.log(X)}):
        return None
    ((term, weight),) = terms.items()
    rate = compact(weight + int(term != X))
    if rate == 0:
        return sp.log(sp.log(hi / lo))
    start, end = (rate * term.xreplace({X: point}) for point in (lo, hi))
    if (hi - lo).is_infinite:
        return start - sp.log(-rate) if hi is sp.oo else end - sp.log(rate)
    return sp.log((sp.exp(end) - sp.exp(start)) / rate)


def _log_series(constant: sp.Expr, terms: Terms, lo: sp.Expr, hi: sp.Expr, facts: Facts) -> sp.Expr:
    """The logarithm of a power series from lo to hi - 1: geometric, exponential, binomial or negative binomial."""
    slope = terms.pop(X, ZERO)

    def power(exponent: sp.Expr) -> sp.Expr:
        weights = terms_in(sp.expand_mul(exponent), sp.log)
        return sp.Mul(
            *(
                sp.exp(term * compact(weight), evaluate=True)
                if not isinstance(term, sp.log)
                else term.args[0] ** compact(weight)
                for term, weight in weights.items()
            )
        )

    z, rest = power(slope), exp_of(sp.Add(*(weight * term for term, weight in terms.items())), facts)
    if rest == 1:
        tail = 0 if hi is sp.oo else z ** (hi - lo)
        return constant + lo * slope + sp.log(hi - lo if z == 1 else (1 - tail) / (1 - z))
    if (lo, hi) == (0, sp.oo) and rest == 1 / sp.factorial(X):
        return constant + z
    if lo == 0 and rest == sp.binomial(hi - 1, X):
        return (hi - 1) * sp.log(power(constant / (hi - 1)) + power(constant / (hi - 1) + slope))
    if hi is sp.oo and rest == sp.binomial(X - 1, lo - 1):
        return constant + lo * (slope - sp.log(1 - z))
    raise NoClosedForm("the series")


def single_trials(laws: Sequence[Distribution]) -> tuple[tuple[Distribution, ...], sp.Expr]:
    """The laws of one trial and the number of trials, where both laws count the same trials into cells."""
    cells = [law for law in laws if isinstance(law, Multinomial)]
    if len(cells) < 2 or cells[0].trials != cells[1].trials:
        return tuple(laws), ONE
    return tuple(Table(tuple((sp.Integer(at), p) for at, p in enumerate(law.probabilities))) for law in cells), cells[
        0
    ].trials


class ClosedDivergences:
    """Of one sample, as the sum over its independent components. Each method raises NoClosedForm."""

    def __init__(self, laws: Sequence[Distribution], facts: Facts) -> None:
        (self.laws, self.trials), self.facts = single_trials(laws), facts

    @cached_property
    def _parts(self) -> list[tuple[_Gaussians | _Scalars, int]]:
        if self.laws[0].complex and not all(map(as_normal, self.laws)):
            raise NoClosedForm("the overlap of complex mixtures")
        whole = all(map(as_normal, self.laws)) or self.laws[0].dimension is None
        pairs = Counter([tuple(self.laws)] if whole else zip(*map(components_of, self.laws), strict=True))
        return [(self._part(pair), count) for pair, count in pairs.items() if pair[0] != pair[1]]

    def _part(self, laws: Sequence[Distribution]) -> _Gaussians | _Scalars:
        normals = [normal for law in laws if (normal := as_normal(law))]
        return _Gaussians(normals, self.facts) if len(normals) == 2 else _Scalars(laws, self.facts)

    def _added(self, of_part: Callable[[_Gaussians | _Scalars], sp.Expr]) -> sp.Expr:
        found = sp.Add(*(count * of_part(part) for part, count in self._parts))
        return found if found.is_infinite else self.trials * found

    def mu(self, s: sp.Expr) -> sp.Expr:
        return self._added(lambda part: part.mu(s))

    def divergence(self, true: int) -> sp.Expr:
        """The Kullback-Leibler divergence of this hypothesis's law from the other's."""
        return self._added(lambda part: part.divergence(true))

    def variance(self, true: int) -> sp.Expr:
        """Of the log ratio, under this hypothesis."""
        return compact(self.facts.tidy(_at(self.mu(_S).diff(_S, 2), true)))
