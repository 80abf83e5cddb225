"""The part of a generated module that fits each hypothesis to the data, and takes the ratio."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import sympy as sp

from derive.analysis.composite.estimates import Maximum
from derive.analysis.composite.pivots import T
from derive.errors import Unsupported
from derive.evaluation.calling import python_name
from derive.model.distributions import Multinomial

if TYPE_CHECKING:
    from derive.analysis.composite.module import Module


def _fit(module: "Module", title: str, found: Maximum, place: int) -> str:
    """The call that gives a face's greatest log-likelihood and its estimates."""
    hypotheses, lines, cells = module.hypotheses, module.lines(), module.analysis.cells
    height = lines.text(-cells.llr.xreplace(found.estimates) if cells else found.log_likelihood)
    needs = [one for one in found.needs if not cells or one in found.needs[: len(found.face.needs)]]
    holds = " & ".join(f"({lines.text(need)})" for need in needs)
    shown = [one for one in found.estimates if one in hypotheses.of(place)]
    entries = ", ".join(f'"{python_name(one.name)}": {lines.text(found.estimates[one])}' for one in shown)
    choices = {
        one: f"[{', '.join(map(module.writer.expression, values))}]"
        for one, values in hypotheses.choices(place).items()
    }
    choices |= {
        one: f"np.arange({', '.join(map(module.writer.expression, (lo, hi + 1)))})"
        for one, (lo, hi) in hypotheses.onsets.items()
    }
    order = sorted(found.searched, key=lambda one: one not in choices)
    result = f"return admitted({height}{', ' * bool(holds)}{holds}), {{{entries}}}"
    module.private(title, [*module.data.values(), *module.listed(order)], [*lines.lines, result])
    call = module.call(title, *module.data.values(), *module.listed(order))
    if not order:
        return call
    ranges = ", ".join(_range(module, one, found) for one in order if one not in choices)
    listed = ", ".join(choices[one] for one in order if one in choices)
    first = next(iter(module.data.values()))
    height = f"lambda {', '.join(module.listed(order))}: {call}"
    return f"greatest({height}, [{listed}], [{ranges}], {first}.reshape(len({first}), -1), rough)"


def _range(module: "Module", unknown: sp.Symbol, found: Maximum) -> str:
    lo, hi = module.hypotheses.span(unknown, found.face.needs)
    if (start := module.hypotheses.phases.get(unknown)) is not None:
        lo, hi = start, start + 2 * sp.pi
    parts = sp.Tuple(*(part for channel in found.channels for part in channel.law.expressions()))
    swings = any(
        wave.args[0].diff(unknown).has(module.problem.own.index, sp.Indexed) for wave in parts.atoms(sp.sin, sp.cos)
    )
    if swings and (hi - lo).is_infinite:
        raise Unsupported(f"assume: an unknown frequency needs a range, such as 0 < {unknown} < 1/2")
    return f"({module.writer.expression(lo)}, {module.writer.expression(hi)}, {swings})"


def write_ratio(module: "Module") -> None:
    """The functions of a block of data sets: `_fits`, `_ratio`, and `_usual` where there is a usual statistic."""
    analysis, data = module.analysis, [*module.data.values()]
    fits = [
        [_fit(module, f"_h{place}_fit_{n}", one, place) for n, one in enumerate(found)]
        for place, found in enumerate(analysis.maxima)
    ]
    rows = [f"    likeliest([{', '.join(calls)}])," if calls else "    (0.0, {})," for calls in fits]
    module.private("_fits", [*data, "rough"], ["return (", *rows, ")"])
    lines = module.lines()
    valid = " & ".join(f"({lines.text(need)})" for need in _validity(module))
    if reduction := analysis.reduction:
        usual = lines.text(reduction.statistic)
        module.private(
            "_usual",
            data,
            [*lines.lines, f"return np.where({valid}, {usual}, np.nan)" if valid else f"return {usual}"],
        )
        _formula(module, "_level", ["t"], reduction.llr, "np.where(np.isnan(t), np.nan, {})[()]")
        module.private("_ratio", [*data, "rough"], [f"return {module.call('_level', module.call('_usual', *data))}"])
        return
    result = f"return np.where({valid}, other - null, np.nan)" if valid else "return other - null"
    module.private(
        "_ratio",
        [*data, "rough"],
        [*lines.lines, f"(null, _), (other, _) = {module.call('_fits', *data, 'rough')}", result],
    )


def _validity(module: "Module") -> list[sp.Basic]:
    """What the data must meet under any parameters, where L's own formula would not notice."""
    analysis, found = module.analysis, []
    law = module.samples[0].laws[0]
    if isinstance(law, Multinomial) and module.samples[0].count is None:
        found.append(sp.Eq(sp.Add(*(channel.data for channel in module.hypotheses.channels[0])), law.trials))
    if analysis.cells:
        return [*found, sp.Ge(sp.Min(*analysis.cells.counts, evaluate=False), 0, evaluate=False)]
    if analysis.reduction:
        common = set.intersection(
            *(set(one.needs[len(one.face.needs) :]) for found in analysis.maxima for one in found)
        )
        found += sorted(common, key=str)
    return found


def _formula(module: "Module", title: str, arguments: Sequence[str], formula: sp.Expr, form: str = "{}") -> str:
    lines = module.lines()
    text = lines.text(
        formula.xreplace({T: sp.Symbol("t", real=True)})
        if "t" not in module.problem.taken_names
        else formula.xreplace({T: sp.Symbol("t")})
    )
    return module.private(title, arguments, [*lines.lines, f"return {form.format(text)}"])
