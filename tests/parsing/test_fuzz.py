"""Generated input gives a result or a DeriveError. For a long run: python tests/parsing/test_fuzz.py COUNT [SEED]."""

import re
import sys
import time
from collections import Counter
from random import Random

import pytest

from derive import DeriveError, Problem, examples, limits, load, solve
from derive.parsing import parse_condition, parse_expression, to_text
from derive.parsing.functions import FUNCTIONS
from derive.parsing.guard import guarded

NUMBERS = ["0", "1", "2", "3", "1/2", "0.3", "10", "1e-9", "1e9", "1e300", "799", "9999", "5%", "oo", "pi", "e", "½"]
NAMES = ["a", "b", "x", "x", "σ", "mu0", "\\lambda", "n", "k", "s[k]", "x[0]", "gamma", "I", "N", "Q"]
SCRAPS = [*"()[]{}|,:=<>+-*/^!%$\\_~.'\" ²⁻₀√∞é\0\t", "and", "or", "not", "\\frac", "sum(", "Piecewise(", "rate=", "1"]
LAWS = [
    *("N({}, {})", "CN({}, {})", "Normal(mean={}, sd={})", "Exp({})", "Gamma(shape={}, scale={})", "U({}, {})"),
    *("Binomial({}, {})", "Poisson({})", "Rice({}, {})", "Table({{{}: 1/2, {}: {}}})", "Density({}, {}, {})"),
    *("Density({}, 0, 1)", "Density(c*({}), 0, oo, normalise=c)", "Mass({}, 0, {})", "Mass(c*({}), 1, 9, normalise=c)"),
    "N([{}, 0], [[{}, a], [a, {}]])",
]


def expression(random, depth=3):
    if depth == 0 or random.random() < 0.25:
        return random.choice(random.choice([NUMBERS, NAMES]))
    a, b, c = (expression(random, depth - 1) for _ in range(3))
    name = random.choice(sorted(FUNCTIONS))
    call = f"{name}({', '.join([a, b, c][: FUNCTIONS[name].arguments or 2])})"
    shapes = [f"{a} + {b}", f"{a} - {b}", f"{a}*{b}", f"({a})/({b})", f"({a})^({b})", f"{a}^{b}", f"{a} {b}", f"-{a}"]
    rare = [f"|{a}|", f"({a})!", f"Piecewise(({a}, {b} < {c}), (1, True))", f"sum({a})", f"sum({a}, k, 0, {b})"]
    return random.choice([*shapes, *shapes, *rare, call, call, call, call])


def law(random, depth=1):
    if depth and random.random() < 0.3:
        a, b, scalar = law(random, depth - 1), law(random, depth - 1), expression(random, 1)
        mixture = f"Mixture([{scalar}, 1 - ({scalar})], [{a}, {b}])"
        return random.choice([f"{a} + {b}", f"({scalar})*{a}", f"{scalar} - {a}", mixture, f"Independent([{a}, {b}])"])
    return random.choice(LAWS).format(*(expression(random, random.randint(0, 2)) for _ in range(3)))


def damaged(random, text):
    for _ in range(random.randint(1, 3)):
        place = random.randrange(len(text) + 1)
        text = text[:place] + random.choice(["", *SCRAPS]) + text[place + random.randint(0, 2) :]
    return text


def problem_keys(random):
    def entry(depth=2):
        if depth and random.random() < 0.4:
            return [entry(depth - 1) for _ in range(random.randint(0, 3))]
        return random.choice([expression(random, 1), expression(random, 0), 0.5, 2, -1, True, {}, {"from": 1, "to": 3}])

    keys = {"h0": random.choice(["N(a, b)", law(random)]), "samples": random.choice([None, None, "n", 3])}
    keys |= {"h1": keys["h0"], "index": "k" if keys["samples"] else None}
    for key in random.sample(["priors", "costs", "false_alarm", "observed", "names", "ask", "points", "title"], 1):
        keys[key] = entry() if random.random() < 0.5 else None
    if random.random() < 0.5:
        comparison = f"{expression(random, 2)} {random.choice('<>=')} {expression(random, 1)}"
        keys[random.choice(["assume", "rule"])] = re.sub(r"\b[kINQ]\b|σ|mu0", "a", comparison)
    if random.random() < 0.5:
        keys[random.choice(["values", "vary"])] = {name: entry(1) for name in random.sample("aabbns", 2)}
    return keys | {"statement": f"Given ${expression(random, 2)}$."}


def attempt(kind, seed, folder):
    """One generated input, and the function that reads it."""
    random = Random(f"{kind} {seed}")
    if kind == "formula":
        return expression(random, 4), lambda text: parse_expression(to_text(parse_expression(text)))
    if kind == "damaged":
        return damaged(random, f"{expression(random)} >= {expression(random, 1)}"), parse_condition
    if kind == "law":
        text = law(random) if seed % 4 else damaged(random, law(random))
        return text, lambda text: Problem(h0=text, h1=text, samples="n", index="k")
    if kind == "keys":
        return problem_keys(random), lambda keys: Problem(**keys)
    text = damaged(random, examples.text(random.choice(examples.names())))
    (folder / "problem.toml").write_text(text, encoding="utf-8")
    return text, lambda _: load(folder / "problem.toml")


KINDS = ["formula", "damaged", "law", "keys", "file"]


def outcome(given, read):
    try:
        read(given)
    except DeriveError:
        return "refused"
    return "read"


@pytest.mark.parametrize("kind", KINDS)
def test_generated_input_is_read_or_refused(kind, tmp_path):
    outcomes = Counter(outcome(*attempt(kind, seed, tmp_path)) for seed in range(150))
    assert outcomes["read"] and outcomes["refused"]


@pytest.mark.parametrize(
    "keys",
    [
        {"h0": "Density(c*0^a, 0, oo, normalise=c)"},
        {"h0": "Mass(c*0^b, 1, 9, normalise=c)"},
        {"h0": "Mass(erf(binomial(b, 0.3)), 1, 9)"},
        {"h0": "Mass(c*x!, 0, 300, normalise=c)"},
        {"h0": "Mass(c*(x!)!, 1, 9, normalise=c)"},
        {"h0": "Density(mod(a/9999, pi/x), 0, 1)"},
        {"h0": "Density(1e-9^x, 1, 1e300)"},
        {"h0": "N(a, b)", "assume": "(1e300 a)! = 9999 b"},
        {"h0": "Density(b, a, mod(-c, c + a))"},
        {"h0": "N(MarcumQ(10, 29997, 1), 1)"},
        {"h0": "N(GammaPinv(0, 1/2), 1)"},
        {"h0": "N(binomial(1e9, 1/2), 1)"},
        {"h0": "N(BesselI(799, 9999), 1)"},
        {"h0": "Density((1e300 - x)^a, 0, 1)"},
        {"h0": "Mass((1e-9^0.3)^x, 0, 1e300)"},
        {"h0": "N(BesselI(10!, -1e-9), 1)"},
        {"h0": "N(3^Piecewise((1e9, a < 1), (1, True)), 1)"},
        {"h0": "Mass(a^b^(1e300^c), 0, b)"},
        {"h0": "N(a, 1)", "assume": "a^s[a] < -a", "values": {"s": 0.5, "a": -1}},
        {"h0": "N(a, 1)", "assume": "1e9 = a!"},
        {"h0": "N(a, 1)", "assume": "a^9999 = -1"},
        {"h0": "N(a, b)", "assume": "a^(a + b) = 1e-18"},
    ],
    ids=str,
)
def test_numbers_that_defeat_sympy_are_refused(keys):
    with pytest.raises(DeriveError):
        Problem(h1=keys["h0"], **keys)


@pytest.mark.parametrize(
    ("law", "values", "tail"),
    [
        ("Density(2*Phi(Q)*x + 1 - Phi(Q), 0, 1)", {"Q": 0}, 1 - 0.5 * 0.5**2 - 0.5 * 0.5),
        ("Density(Piecewise((2*x, x < 1 and a > 1), (3*x^2, True)), 0, 1)", {"a": 2}, 1 - 0.5**2),
    ],
)
def test_awkward_densities_are_read_and_solved(law, values, tail):
    solution = solve(Problem(h0="U(0, 1)", h1=law, values=values, false_alarm=0.5))
    assert solution.numbers()["neyman_pearson.pd"] == pytest.approx(tail)


def test_the_guard_refuses_a_read_that_runs_on(monkeypatch):
    monkeypatch.setattr(limits, "READING_SECONDS", 0.05)
    with pytest.raises(DeriveError, match="too long"), guarded():
        while True:
            time.process_time()


def test_the_guard_hides_no_fault_of_ours():
    with pytest.raises(ZeroDivisionError), guarded():
        divmod(1, 0)


if __name__ == "__main__":
    import tempfile
    from pathlib import Path

    count, first = int(sys.argv[1]), int(sys.argv[2]) if sys.argv[2:] else 0
    counts, slowest = Counter(), (0.0, "")
    with tempfile.TemporaryDirectory() as folder:
        for seed in range(first, first + count // len(KINDS)):
            for kind in KINDS:
                given, read = attempt(kind, seed, Path(folder))
                start = time.process_time()
                try:
                    counts[outcome(given, read)] += 1
                except Exception as error:
                    counts["crashed"] += 1
                    print(f"{kind} {seed}: {error!r}: {given!r}")
                slowest = max(slowest, (time.process_time() - start, f"{kind} {seed}"))
    print(f"{dict(counts)}; the slowest, {slowest[1]}, took {slowest[0]:.2f} s")
    sys.exit(bool(counts["crashed"]))
