"""The part of a generated module that gives the law of the statistic: by its tails, or by simulation."""

from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

import sympy as sp

from derive.analysis.composite.drawing import draws_source
from derive.analysis.composite.lines import Lines
from derive.analysis.composite.pivots import T
from derive.model.distributions import Multinomial

if TYPE_CHECKING:
    from derive.analysis.composite.module import Module


def _tail(module: "Module", title: str, tails: Sequence[sp.Expr], unknowns: Sequence[sp.Symbol] = ()) -> str:
    """A law, as the runtime takes it."""
    lines, given = Lines(module.writer, module.analysis.names, module.data), module.listed(unknowns)
    upper, lower = (lines.text(tail.xreplace({T: sp.Symbol("t")})) for tail in tails)
    module.private(title, ["t", "side", *given], [*lines.lines, f"return {upper} if side > 0 else {lower}"])
    return f"lambda t, side: {module.call(title, 't', 'side', *given)}"


def write_law(module: "Module") -> dict[str, Any]:
    """What the template needs to build the test, and the law of its statistic at the true values."""
    analysis, text, reduction, law = (
        module.analysis,
        module.writer.expression,
        module.analysis.reduction,
        module.analysis.null_law,
    )
    if reduction:
        nulls = [_tail(module, f"_null_{place}", reduction.tails(z)) for place, z in enumerate(reduction.edges)]
        method = "one_tail" if reduction.side else "counted" if reduction.pivot.lattice else "stretches"
        found: dict[str, Any] = {
            "method": method,
            "nulls": nulls,
            "span": f"({', '.join(map(text, reduction.span))})",
        }
        found |= {
            "side": reduction.side,
            "whole": reduction.pivot.lattice,
            "ratio": f"lambda t: {module.call('_level', 't')}",
        }
        found |= {"flat": "np.inf" if reduction.flat is None else text(reduction.flat)}
        found |= {"turns": "None" if reduction.turn is None else f"[{text(reduction.turn)}]"}
        return found | {"law": _tail(module, "_truth", reduction.tails(reduction.pivot.truth), analysis.true_values)}
    assert law is not None
    if law.method == "one_observation":
        *nulls, truth = law.data["tails"]
        found = {
            "method": "counted" if module.discrete else "stretches",
            "turns": "None",
            "span": f"({', '.join(map(text, law.data['span']))})",
        }
        found |= {"nulls": [_tail(module, f"_null_{place}", tails) for place, tails in enumerate(nulls)]}
        ratio = module.call("_ratio", "np.reshape(t, (-1, 1))", "False")
        return found | {
            "ratio": f"lambda t: {ratio}.reshape(np.shape(t))",
            "law": _tail(module, "_truth", truth, analysis.true_values),
        }
    if law.method == "listed":
        counts = module.samples[0].laws[0]
        assert analysis.cells is not None and isinstance(counts, Multinomial)
        return {
            "method": "listed",
            "total": text(counts.trials),
            "expected": [*map(text, analysis.cells.expected)],
        }
    return (
        {"method": law.method, "reason": law.data.get("reason"), "side": law.data.get("side")}
        | (_simulation(module) if law.method else {})
        | (_candidates(module) if law.method == "candidates" else {})
    )


def _simulation(module: "Module") -> dict[str, Any]:
    analysis, law, text = module.analysis, module.analysis.null_law, module.writer.expression
    assert law is not None
    for place in (0, 1):
        lines, drawn = module.lines(), []
        for one in module.hypotheses.stated.samples:
            source = draws_source(one.laws[place], module.problem, lines, partial(lines.over_samples, count=one.count))
            lines.lines += [
                f"shape = (int(count), int({text(one.count or 1)}))",
                f"{module.data[one.name]} = {source} + 0.0",
            ]
            drawn.append(module.data[one.name])
        ratio = module.of_blocks("_ratio", "True")
        blocks = f"return in_blocks({ratio}, [{', '.join(drawn)}], {module.axes})"
        given = ["count", *module.listed(module.hypotheses.of(place))]
        module.private(f"_drawn_{place}", given, [f"random = np.random.default_rng({place})", *lines.lines, blocks])
    points = [f"[{', '.join(text(point[one]) for one in module.hypotheses.of(0))}]" for point in law.points]
    searches = max(
        len(set(one.searched) - {*module.analysis.model.choices, *module.hypotheses.onsets})
        for found in analysis.maxima
        for one in found
    )
    listed = sp.Mul(
        *map(len, analysis.model.choices.values()), *(hi - lo + 1 for lo, hi in module.hypotheses.onsets.values())
    )
    work = (
        sp.Add(*(channel.size for channel in module.hypotheses.channels[0])) * listed * (1, 25, 100)[min(searches, 2)]
    )
    return {
        "points": points,
        "nuisances": law.nuisances,
        "draws": f"int(np.clip(2e6 / ({text(work)}), 2000, 100_000))",
    }


def _candidates(module: "Module") -> dict[str, Any]:
    assert module.analysis.null_law is not None
    hypotheses, data, text = module.hypotheses, module.analysis.null_law.data, module.writer.expression
    listed = {one: f"[{', '.join(map(text, values))}]" for one, values in hypotheses.choices(1).items()}
    listed |= {one: f"np.arange({text(lo)}, {text(hi + 1)})" for one, (lo, hi) in hypotheses.onsets.items()}
    for title, vectors, given in (
        ("_signals", [data["known"], *data["spans"]], listed),
        ("_mean", [data["mean"]], module.analysis.true_values),
    ):
        lines = module.lines()
        rows = [
            ", ".join(
                lines.over_samples(entry, one.count, True)
                for entry, one in zip(vector, hypotheses.channels[1], strict=True)
            )
            for vector in vectors
        ]
        module.private(
            title,
            module.listed(given),
            [*lines.lines, f"return np.array([{', '.join(f'np.concatenate([{row}])' for row in rows)}])"],
        )
    return {"listed": [*listed.values()]}
