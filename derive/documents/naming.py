"""Give a name to a sum that a solution would otherwise write out again and again, such as a signal's energy."""

from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import fields, is_dataclass, replace
from typing import Any

import sympy as sp

from derive.model.distributions import Distribution
from derive.model.steps import Worked, step

_FEWEST_STEPS = 3


def with_sums_named(worked: Worked) -> Worked:
    """Each such sum stands in full in the first step that has it, and under its name from then on."""
    uses = Counter(total for section in worked.sections for one in section.steps for total in _sums(one.data))
    repeated = [total for total in sp.ordered(uses) if uses[total] >= _FEWEST_STEPS]
    if not repeated or worked.problem.composite:  # Its estimates have names already.
        return worked
    taken = {name.partition("_")[0] for name in worked.problem.taken_names}
    taken |= set(worked.problem.notation.values())
    names: dict[sp.Expr, sp.Symbol] = {}
    sections = []
    for section in worked.sections:
        steps = []
        for one in section.steps:
            steps.append(replace(one, data=_mapped(one.data, lambda expr: expr.xreplace(names))))
            for total in (total for total in repeated if total not in names and total in _sums(one.data)):
                energy = bool(total.function.is_Pow and total.function.exp.as_coeff_Mul()[0] == 2)
                letter = next(name for name in (*"E" * energy, *"SWGK", f"S_{len(names)}") if name not in taken)
                taken.add(letter)
                names[total] = sp.Symbol(r"\mathcal{E}" if letter == "E" else letter, real=True)
                steps.append(step("named_sum", name=names[total], sum=total, energy=energy))
        sections.append(replace(section, steps=tuple(steps)))
    return replace(worked, sections=tuple(sections))


def _sums(data: Any) -> set[sp.Expr]:
    """Those over the samples that hold no data."""
    found: set[sp.Expr] = set()

    def note(expr: sp.Basic) -> sp.Basic:
        found.update(total for total in expr.atoms(sp.Sum) if total.limits[0][1] == 0 and _is_constant(total))
        return expr

    _mapped(data, note)
    return found


def _is_constant(total: sp.Sum) -> bool:
    data = any(entry.base.name == "x" for entry in total.atoms(sp.Indexed))
    return not data and not total.has(sp.floor, sp.ceiling, sp.binomial, sp.factorial)


def _mapped(item: Any, change: Callable[[sp.Basic], sp.Basic]) -> Any:
    """A step's data, with a change made to each formula in it. What has no such formula stays as it is."""
    if isinstance(item, sp.Basic):
        return change(item) if item.has(sp.Sum) else item
    if isinstance(item, Distribution):
        return item.map(lambda expr: _mapped(expr, change))
    if isinstance(item, Mapping):
        return {key: _mapped(value, change) for key, value in item.items()}
    if isinstance(item, tuple | list):
        entries = [_mapped(entry, change) for entry in item]
        return type(item)(*entries) if hasattr(item, "_fields") else type(item)(entries)
    if is_dataclass(item) and not isinstance(item, type):
        pairs = ((field.name, getattr(item, field.name)) for field in fields(item) if field.init)
        changed = {name: new for name, old in pairs if (new := _mapped(old, change)) is not old}
        return replace(item, **changed) if changed else item
    return item
