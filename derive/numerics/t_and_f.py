"""Student's t and Fisher's F, central or not: tails and quantiles that keep their digits far out on both sides."""

from typing import Any

import numpy as np
from scipy import special

from derive.numerics.crossing import tail_quantile
from derive.numerics.gamma import plain

# SciPy's noncentral laws are quick, but are trusted only for tails above this and noncentralities below that.
LEAST_QUICK_TAIL = 1e-3
MOST_QUICK_NONCENTRALITY = 1e4


def beta_tail(a: Any, b: Any, odds: Any, upper: bool) -> Any:
    """A tail of the beta law at odds/(1 + odds), without rounding a point near 1."""
    low = odds <= 1
    first, second, point = np.where(low, a, b), np.where(low, b, a), 1 / (1 + np.where(low, 1 / odds, odds))
    below = np.asarray(special.betainc(first, second, point))
    other_side = np.broadcast_to(low == upper, below.shape)
    tail = np.where(other_side, 1 - below, below)
    if (small := other_side & (tail < 0.01)).any():
        tail[small] = special.betaincc(*(part[small] for part in np.broadcast_arrays(first, second, point)))
    return tail


@np.errstate(all="ignore")
def fisher_q(df1: Any, df2: Any, f: Any) -> Any:
    """The upper tail of the F law."""
    return plain(beta_tail(df1 / 2, df2 / 2, np.maximum(f, 0.0) * df1 / df2, True))


@np.errstate(all="ignore")
def fisher_p(df1: Any, df2: Any, f: Any) -> Any:
    return plain(beta_tail(df1 / 2, df2 / 2, np.maximum(f, 0.0) * df1 / df2, False))


@np.errstate(all="ignore")
def fisher_p_inverse(df1: Any, df2: Any, p: Any) -> Any:
    return plain(df2 / df1 * special.betaincinv(df1 / 2, df2 / 2, p) / special.betainccinv(df2 / 2, df1 / 2, p))


@np.errstate(all="ignore")
def fisher_q_inverse(df1: Any, df2: Any, p: Any) -> Any:
    return plain(df2 / df1 * special.betainccinv(df1 / 2, df2 / 2, p) / special.betaincinv(df2 / 2, df1 / 2, p))


def student_q(df: Any, t: Any) -> Any:
    """The upper tail of Student's law."""
    if np.size(t) < 2000 or np.ndim(df) or df % 1 or not 1 <= df <= 100:
        return plain(special.stdtr(df, np.negative(t, dtype=float)))
    # A whole df has a finite series, which is far quicker. It subtracts from 1/2, so the far tail is left to SciPy.
    t, odd = np.asarray(t, dtype=float), int(df) % 2
    with np.errstate(all="ignore"):
        share, series = df / (df + t * t), np.zeros(t.shape)
        for j in range(int(df) // 2, 0, -1):
            series = 1 + series * share * ((2 * j - 1 + odd) / (2 * j + odd))
        ratio = t / np.sqrt(df)
        found = 0.5 - (
            (np.arctan(ratio) + ratio * share * series) / np.pi if odd else ratio * np.sqrt(share) * series / 2
        )
    far = ~(found > 0.005) | ~(share > 1e-12)
    found[far] = special.stdtr(df, -t[far])
    return found


def student_q_inverse(df: Any, p: Any) -> Any:
    return plain(np.copysign(np.sqrt(fisher_q_inverse(1, df, 2 * np.minimum(p, 1 - p))), 0.5 - p))


def mixture_peak(a: Any, b: Any, z: Any) -> Any:
    """Where the terms of Kummer's series M(a, b, z) are greatest."""
    half = (z - b) / 2
    return half + np.sqrt(half * half + a * z)


def beta_mixture(a: Any, b: Any, rate: Any, odds: Any, upper: bool, offset: float = 0.0) -> Any:
    """The sum of Poisson(rate) weights at j times the tails of Beta(a + j, b), over j = offset, offset + 1, .."""
    peak = (np.maximum if upper else np.minimum)(rate, mixture_peak(a + b, a, rate / (1 + 1 / odds)))
    # The terms are a smooth hump about sqrt(peak) wide, so a few in each width give the whole sum.
    stride = np.maximum(np.floor(np.sqrt(peak) / 2.5), 1)
    j = offset + np.maximum(np.floor(peak) - 42 * stride, 0) + np.multiply.outer(np.arange(90), stride)
    weights = np.exp(special.xlogy(j, rate) - rate - special.gammaln(j + 1))
    return stride * (weights * beta_tail(a + j, b, odds, upper)).sum(axis=0)


def mended(quick: Any, careful: Any, *arguments: Any) -> Any:
    """The quick tails, with those that are small or NaN replaced by the careful ones."""
    tail = np.array(quick)
    if (doubtful := ~(tail > LEAST_QUICK_TAIL)).any():
        tail[doubtful] = careful(*(part[doubtful] for part in np.broadcast_arrays(*arguments)))
    return plain(np.minimum(tail, 1.0))


@np.errstate(all="ignore")
def noncentral_fisher(df1: Any, df2: Any, noncentrality: Any, f: Any, upper: bool) -> Any:
    def careful(df1: Any, df2: Any, noncentrality: Any, f: Any) -> Any:
        return beta_mixture(df1 / 2, df2 / 2, noncentrality / 2, f * df1 / df2, upper)

    f = np.maximum(f, 0.0)
    lower = special.ncfdtr(df1, df2, np.where(noncentrality < MOST_QUICK_NONCENTRALITY, noncentrality, np.nan), f)
    return mended(1 - lower if upper else lower, careful, df1, df2, noncentrality, f)


def noncentral_fisher_q(df1: Any, df2: Any, noncentrality: Any, f: Any) -> Any:
    """The upper tail of the noncentral F law."""
    return noncentral_fisher(df1, df2, noncentrality, f, True)


def noncentral_fisher_p(df1: Any, df2: Any, noncentrality: Any, f: Any) -> Any:
    return noncentral_fisher(df1, df2, noncentrality, f, False)


def noncentral_fisher_q_inverse(df1: Any, df2: Any, noncentrality: Any, p: Any) -> Any:
    return tail_quantile(lambda f, upper: noncentral_fisher(df1, df2, noncentrality, f, upper), p, True)


def noncentral_fisher_p_inverse(df1: Any, df2: Any, noncentrality: Any, p: Any) -> Any:
    return tail_quantile(lambda f, upper: noncentral_fisher(df1, df2, noncentrality, f, upper), p, False)


def tilted_chi(df: Any, u: Any) -> tuple[Any, Any, Any]:
    """Nodes r, weights and a log scale: the mean of g(R) exp(u R) for a chi variable R is exp(scale) sum(w g(r))."""
    growth = np.arcsinh(u / (2 * np.sqrt(df)))
    steps = np.arange(-7, 18, 0.2).reshape(-1, *[1] * np.ndim(growth))

    def rule(peak: Any) -> tuple[Any, Any]:
        # The trapezoid rule in ln(r/peak), stretched on the left, where the integrand falls only exponentially.
        width = 1 / np.sqrt(df + peak * peak)
        s = width * (steps - np.expm1(-steps)) / 2
        fall = df * (np.expm1(s) - s) + (peak * np.expm1(s)) ** 2 / 2
        return peak * np.exp(s), width * (1 + np.exp(-steps)) * np.exp(-fall)

    peak = np.sqrt(df) * np.exp(growth)
    nodes, weights = rule(peak)
    return nodes, weights / rule(np.sqrt(df))[1].sum(axis=0), df * growth + u * peak / 2


@np.errstate(all="ignore")
def log_chi_mgf(df: Any, u: Any) -> Any:
    """The logarithm of the moment generating function of the chi law."""
    _, weights, scale = tilted_chi(df, u)
    return plain(scale + np.log(weights.sum(axis=0)))


@np.errstate(all="ignore")
def chi_mgf(df: Any, u: Any) -> Any:
    return plain(np.exp(log_chi_mgf(df, u)))


@np.errstate(all="ignore")
def log_kummer(a: Any, b: Any, z: Any) -> Any:
    """The logarithm of Kummer's function M(a, b, z), for positive arguments."""
    a, b, z = np.broadcast_arrays(a, b, z)
    peak = mixture_peak(a, b, z)
    logs = np.array(np.log(special.hyp1f1(a, b, np.where(near := (peak <= 300) & (z > -1e4), z, 0.0))))
    if (vast := ~near | (logs == np.inf)).any():
        a, b, z, peak = a[vast], b[vast], z[vast], peak[vast]
        stride = np.maximum(np.floor(np.sqrt(peak) / 2.5), 1)
        j = np.maximum(np.floor(peak) - 45 * stride, 0) + np.multiply.outer(np.arange(100), stride)
        terms = special.gammaln(a + j) - special.gammaln(b + j) - special.gammaln(j + 1) + j * np.log(z)
        logs[vast] = special.logsumexp(terms, axis=0) + np.log(stride) + special.gammaln(b) - special.gammaln(a)
    return plain(logs)


@np.errstate(all="ignore")
def kummer(a: Any, b: Any, z: Any) -> Any:
    return plain(np.exp(log_kummer(a, b, z)))


def noncentral_student_tail(df: Any, delta: Any, t: Any) -> Any:
    """The upper tail as a sum of positive terms, for arrays of one shape."""
    tail, odds = np.full(t.shape, np.nan), t * t / df
    for upper, chosen in ((True, (t > 0) & (delta >= 0)), (False, (t <= 0) & (delta <= 0))):
        if chosen.any():
            parts = 0.5, df[chosen] / 2, delta[chosen] ** 2 / 2, odds[chosen], upper
            tail[chosen] = (beta_mixture(*parts) + beta_mixture(*parts, offset=0.5)) / 2
            tail[chosen] += 0 if upper else special.ndtr(delta[chosen])
    if (opposed := np.isnan(tail)).any():
        # Here that series alternates. The tail is the mean of Q(|t| R/sqrt(df) + |delta|), or one minus it.
        df, size, odds = df[opposed], abs(delta[opposed]), odds[opposed]
        share = 1 / np.sqrt(1 + 1 / odds)
        nodes, weights, scale = tilted_chi(df, -size * share)
        mean = (weights * special.erfcx((nodes * share + size) / np.sqrt(2))).sum(axis=0) / 2
        far = mean * np.exp(scale - size * size / 2 - df / 2 * np.log1p(odds))
        tail[opposed] = np.where(t[opposed] > 0, far, 1 - far)
    return tail


@np.errstate(all="ignore")
def noncentral_student_q(df: Any, noncentrality: Any, t: Any) -> Any:
    """The upper tail of the noncentral t law."""
    delta, t = np.asarray(noncentrality, float), np.asarray(t, float)
    quick = special.nctdtr(df, np.where(delta * delta < MOST_QUICK_NONCENTRALITY / 10, -delta, np.nan), -t)
    return mended(quick, noncentral_student_tail, df, delta, t)


def noncentral_student_q_inverse(df: Any, noncentrality: Any, p: Any) -> Any:
    def tails(t: Any, upper: bool) -> Any:
        return noncentral_student_q(df, noncentrality, t) if upper else noncentral_student_q(df, -noncentrality, -t)

    return tail_quantile(tails, p, True, least=-np.inf)
