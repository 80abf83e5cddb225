"""`python scripts/coefficients.py` fits the polynomials of the numba target, and writes them into the package.

Each is a least-squares fit of the relative error at Chebyshev nodes, in 60 digits, which is close to the minimax one.
"""

from pathlib import Path

import mpmath as mp

MODULE = Path(__file__).parent.parent / "derive" / "numerics" / "coefficients.py"
HEAD = '''"""Polynomials for `vectorised`, written by scripts/coefficients.py. A loop over them would not vectorise."""

from derive.numerics.jit import approximation
'''


def chebyshev_nodes(lo, hi, count):
    return [lo + (hi - lo) * (1 - mp.cospi((k + mp.mpf(0.5)) / count)) / 2 for k in range(count)]


def spread_nodes(hi, scale, count):
    """Between 0 and `hi`, evenly in the logarithm past `scale`."""
    return [scale * mp.expm1(node) for node in chebyshev_nodes(0, mp.log1p(hi / scale), count)]


def fit(function, nodes, top, bottom=0):
    """The numerator and the denominator, from the highest power down, by Sanathanan and Koerner's iteration."""
    values, denominator = [function(z) for z in nodes], [1]
    for _ in range(4 if bottom else 1):
        weights = [1 / mp.polyval(denominator, z) for z in nodes]
        rows = [
            [w * z**k / value for k in range(top, -1, -1)] + [-w * z**k for k in range(bottom, 0, -1)]
            for z, value, w in zip(nodes, values, weights, strict=True)
        ]
        found = list(mp.lu_solve(mp.matrix(rows), mp.matrix(weights)))
        numerator, denominator = found[: top + 1], [*found[top + 1 :], 1]
    numerator, denominator = [float(c) for c in numerator], [float(c) for c in denominator]
    if min(denominator) < 0:
        raise ArithmeticError("the fit may have a pole: try other degrees")
    between = [(2 * a + b) / 3 for a, b in zip(nodes, nodes[1:], strict=False)]
    error = max(abs(mp.polyval(numerator, z) / mp.polyval(denominator, z) / function(z) - 1) for z in between)
    return numerator, denominator, error


def horner(word, coefficients):
    first, *rest = coefficients
    return [f"{word} = {first!r}", *(f"{word} = {word} * z {'-+'[c > 0]} {abs(c)!r}" for c in rest)]


def written(name, about, numerator, denominator, error):
    lines = [f'"""{about}, within {float(error):.0e} of its size."""', *horner("top", numerator)]
    lines += [*horner("bottom", denominator), "return top / bottom"] if denominator[1:] else ["return top"]
    return f"\n\n@approximation\ndef {name}(z: float) -> float:\n" + "".join(f"    {line}\n" for line in lines)


def quantile_over_logarithm(z):
    log_tail = -((z + mp.sqrt(mp.ln2)) ** 2)
    point = mp.findroot(lambda x: mp.log(mp.ncdf(-x)) - log_tail, mp.sqrt(2) * z)
    return point / (-log_tail - mp.ln2)


@mp.workdps(60)
def source():
    return HEAD + "".join(
        [
            written(
                "exp_remainder",
                "(exp(z) - 1 - z) / z^2 for |z| < 0.35",
                *fit(lambda z: (mp.expm1(z) - z) / z**2, chebyshev_nodes(-0.35, 0.35, 40), 9),
            ),
            written(
                "atanh_remainder",
                "(atanh(s) / s - 1) / z for z = s^2 < 0.03",
                *fit(lambda z: (mp.atanh(mp.sqrt(z)) / mp.sqrt(z) - 1) / z, chebyshev_nodes(0, 0.03, 30), 6),
            ),
            written(
                "scaled_normal_tail",
                "Q(z) exp(z^2 / 2) for 0 <= z <= 39",
                *fit(lambda z: mp.ncdf(-z) * mp.exp(z**2 / 2), spread_nodes(39, 2, 70), 9, 10),
            ),
            written(
                "scaled_normal_quantile",
                "Qinv(p) / -log(2 p) for z = sqrt(-log(p)) - sqrt(log(2)) <= 26.5",
                *fit(quantile_over_logarithm, spread_nodes(26.5, 1, 80), 9, 10),
            ),
        ]
    )


if __name__ == "__main__":
    MODULE.write_text(source(), encoding="utf-8", newline="\n")
