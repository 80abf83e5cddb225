"""Complex signals and constellations, with levels in decibels, against a simulation of the raw model."""

import numpy as np

from benchmarks.sweep.several import DRAWS, labelled, simulated


def _point(random):
    return complex(*random.normal(0, 1, 2).round(1))


def _written(z):
    return f"({z.real:g} + {z.imag:g}i)"


def _pulse(random, count):
    """A signal as text, its samples, and the values that it needs."""
    k, frequency, rate = np.arange(count), round(random.uniform(-0.5, 0.5), 2), round(random.uniform(0.5, 0.95), 2)
    entries, gain = np.array([_point(random) for _ in k]), complex(np.round(_point(random) + 0.05, 2))
    sequence = {"s": entries}
    choices = [
        ("1", np.ones(count), {}),
        ("h", np.full(count, gain), {"h": gain}),
        ("exp(j*2*pi*f*k)", np.exp(2j * np.pi * frequency * k), {"f": frequency}),
        (f"{rate}^k*exp(-i*(k + 1))", rate**k * np.exp(-1j * (k + 1)), {}),
        ("s[k]", entries, sequence),
        ("h*conj(s[k])", gain * entries.conj(), {"h": gain, **sequence}),
        ("(1 + s[k])", 1 + entries, sequence),
        (f"exp(2j*pi*k/{count})", np.exp(2j * np.pi * k / count), {}),
    ]
    return choices[random.integers(len(choices))]


def _case(random, count, signals, variances):
    """`signals` has the text, the samples and the values of each mean, which is scaled by the root of a level."""
    level = round(random.uniform(-6, 6) - 5 * np.log10(count), 1)
    given = {name: value for *_, own in signals for name, value in own.items()}
    written = {name: [*map(_written, value)] if name == "s" else value for name, value in given.items()}

    def model(mean, variance):
        return (
            lambda: mean + np.sqrt(variance / 2) * random.standard_normal((DRAWS, count, 2)) @ [1, 1j],
            lambda x: -(abs(x - mean) ** 2 / variance + np.log(variance)).sum(1),
        )

    texts = [f"CN(sqrt(E)*{text}, {variance})" for (text, *_), variance in zip(signals, variances, strict=True)]
    models = [model(10 ** (level / 20) * mean, own) for (_, mean, _), own in zip(signals, variances, strict=True)]
    keys = labelled(texts) | {"samples": count, "index": "k", "values": {"E": f"{level} dB", **written}}
    return simulated(random, keys, models, E=10 ** (level / 10), **given)


def _modulated(points, pulse):
    text, samples, values = pulse
    return [(f"{point}*{text}", value * samples, values) for point, value in points]


def complex_case(random):
    count = int(random.integers(1, 9))
    pulse, point = _pulse(random, count), _point(random)
    null = [("0", 0), ("(-1)", -1), (_written(point + 0.05j), point + 0.05j)][random.integers(3)]
    signals = _modulated([null, ("1", 1)], pulse)
    if random.random() < 0.25:
        signals[0] = ("j^k", 1j ** np.arange(count), {})
    return _case(random, count, signals, [1, random.choice([1, 1, 2, 0.5])])


def constellation_case(random):
    count, size, kind = int(random.integers(1, 6)), int(random.integers(3, 9)), random.integers(4)
    if kind == 0:
        tones = [(f"exp(2j*pi*{m}*k/8)", np.exp(2j * np.pi * m * np.arange(8) / 8), {}) for m in range(min(size, 5))]
        return _case(random, 8, tones, [1] * len(tones))
    if kind == 1:
        points = [(f"exp(j*2*pi*{m}/{size})", np.exp(2j * np.pi * m / size)) for m in range(size)]
    else:
        grid = [complex(a, b) for a in range(-1, size // 2, 2) for b in (-1, 1)]
        chosen = grid if kind == 2 and len(grid) > 2 else dict.fromkeys(_point(random) for _ in range(size))
        points = [(_written(point), point) for point in chosen]
    variances = [1 + (place == 0 and random.random() < 0.15) for place in range(len(points))]
    return _case(random, count, _modulated(points, _pulse(random, count)), variances)
