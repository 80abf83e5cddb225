"""Give a name to a sum that a solution would otherwise write out again and again, such as a signal's energy."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import fields, is_dataclass, replace
from typing import Any

import sympy as sp

from derive.documents.conventions import sample_names
from derive.documents.digits import terminating
from derive.documents.letters import energy_letter, letters_in
from derive.model.distributions import Distribution
from derive.model.problem import ProblemRecord, put_values
from derive.model.steps import Step, Worked, step

_FEWEST_STEPS = 3
_MOST_TERMS = 6


def with_sums_named(worked: Worked, engineering: bool) -> tuple[Worked, dict[str, sp.Expr]]:
    """Each such sum stands in full in the first step that has it, and under its name from then on.

    It returns the values of the names too.
    """
    problem = worked.problem
    steps = [one for section in worked.sections for one in section.steps]
    uses = Counter(total for one in steps for total in _sums(one.data, problem))
    if problem.composite:  # Its estimates have names already.
        repeated = [total for total in sp.ordered(uses) if engineering and _is_energy(total)]
    else:
        repeated = [total for total in sp.ordered(uses) if uses[total] >= _FEWEST_STEPS]
    if not repeated:
        return worked, {}
    namer = _Namer(problem, repeated)
    sections = [replace(section, steps=tuple(namer.steps(section.steps))) for section in worked.sections]
    return replace(worked, sections=tuple(sections)), namer.values


class _Namer:
    """Goes through the steps in turn."""

    def __init__(self, problem: ProblemRecord, sums: list[sp.Expr]) -> None:
        self.problem, self.sums = problem, sums
        self.names: dict[sp.Expr, sp.Symbol] = {}
        self.closed: dict[sp.Symbol, sp.Expr] = {}
        self.values: dict[str, sp.Expr] = {}

    def steps(self, section: Sequence[Step]) -> Iterator[Step]:
        for one in section if self.problem.composite else ():  # Each part starts at another step, so names come first.
            yield from self._introduced(one)
        for one in section:
            yield from self._in_place_of(one)

    def _in_place_of(self, one: Step) -> Iterator[Step]:
        if one.data.get("values") and not self.problem.composite:
            yield from self._valued()
        yield replace(one, data=_mapped(one.data, self._shortened))
        if one.rule == "sum_value" and one.data["sum"] in self.names:
            self.closed[self.names[one.data["sum"]]] = one.data["value"]
        yield from self._introduced(one)

    def _introduced(self, one: Step) -> Iterator[Step]:
        for total in (total for total in self.sums if total not in self.names):
            if total in _sums(one.data, self.problem):
                self.names[total] = name = sp.Symbol(self._letter(total), real=True)
                yield step(
                    "named_sum", name=name, sum=total, energy=_is_energy(total) and not total.function.base.is_Add
                )

    def _letter(self, total: sp.Sum) -> str:
        energies = [energy_letter(self.problem, total)] * _is_energy(total)
        taken = {name.partition("_")[0] for name in self.problem.taken_names} | {*self.problem.notation.values()}
        taken |= {name.name for name in self.names.values()}
        others = (letter for letter in "SWGK" if letter not in letters_in(self.problem))
        return next(name for name in (*energies, *others, f"S_{len(self.names)}") if name not in taken)

    def _shortened(self, expr: sp.Basic) -> sp.Basic:
        expr = expr.xreplace(self.names)
        for name, closed in self.closed.items():
            expr = _folded(expr, closed, name)
        return expr

    def _valued(self) -> Iterator[Step]:
        """The value of each name, before the first step that works in numbers."""
        for total, name in self.names.items():
            if name.name in self.values:
                continue
            value = put_values(self.closed.get(name, total), self.problem.values).doit()
            if value.is_number and value.is_finite:
                self.values[name.name] = value if value.is_Rational and terminating(value, 5) else value.evalf(20)
                if self.closed.get(name, total) == value:
                    continue
                used = {symbol.name for symbol in total.atoms(sp.Symbol)}
                values = {key: one for key, one in self.problem.values.items() if key in used}
                data = {"closed": self.closed.get(name), "terms": _terms(total, values), "values": values}
                yield step("named_value", name=name, value=value, **data)


def _terms(total: sp.Sum, values: Mapping[str, Any]) -> list[tuple[sp.Expr, Mapping[str, Any]]]:
    """Those of a short sum over a known sequence, each with the values to write in."""
    index, first, last = put_values(sp.Tuple(*total.limits[0]), values)
    short = total.has(sp.Indexed) and last.is_Integer and last < _MOST_TERMS and not total.function.is_Add
    return [(total.function.subs(index, place), values) for place in range(first, last + 1)] if short else []


def _folded(expr: sp.Basic, closed: sp.Expr, name: sp.Symbol) -> sp.Basic:
    """The name for a closed form such as (1 - r^2N)/(1 - r²), even where a root has split it."""
    brackets = [base for base, _ in (factor.as_base_exp() for factor in sp.Mul.make_args(closed)) if base.is_Add]
    chief = max(brackets, key=sp.count_ops, default=sp.nan)
    if chief not in sp.Mul.make_args(closed) or not expr.has(chief, -chief):
        return expr
    stand_ins: dict[sp.Expr, sp.Expr] = {}
    for bracket in set(brackets) - {chief}:  # 1 - r² may have come apart, as (1 - r)(1 + r).
        pieces = [one * sp.sign(one.as_coeff_Add()[0] or 1) for one, _ in sp.factor_list(bracket)[1]]
        if len(pieces) > 1 and sp.expand(sp.Mul(*pieces) - bracket) == 0:
            stand_ins[bracket] = sp.Mul(*(stand_ins.setdefault(one, sp.Dummy(positive=True)) for one in pieces))
        stand_ins.setdefault(bracket, sp.Dummy(positive=True))
    whole = sp.Dummy(positive=True)
    changes = stand_ins | {chief: whole / (closed / chief).xreplace(stand_ins)}
    found = expr.xreplace(changes | {-old: -new for old, new in changes.items()})
    return expr if found.has(*sp.Tuple(*stand_ins.values()).free_symbols) else found.xreplace({whole: name})


def _is_energy(total: sp.Sum) -> bool:
    return bool(total.function.is_Pow and total.function.exp.as_coeff_Mul()[0] == 2)


def _sums(data: Any, problem: ProblemRecord) -> set[sp.Expr]:
    """Those over the samples that hold no data, and nothing that is estimated."""
    found: set[sp.Expr] = set()

    def note(expr: sp.Basic) -> sp.Basic:
        found.update(one for one in expr.atoms(sp.Sum) if one.limits[0][1] == 0 and _is_constant(one, problem))
        return expr

    _mapped(data, note)
    return found


def _is_constant(total: sp.Sum, problem: ProblemRecord) -> bool:
    if any(entry.base.name in sample_names(problem) for entry in total.atoms(sp.Indexed)):
        return False
    if problem.composite:
        return isinstance(total.function.as_base_exp()[0], sp.Indexed)
    return not total.has(sp.floor, sp.ceiling, sp.binomial, sp.factorial)


def _mapped(item: Any, change: Callable[[sp.Basic], sp.Basic]) -> Any:
    """A step's data, with a change made to each formula in it. What has no such formula stays as it is."""
    if isinstance(item, sp.Basic):
        return change(item)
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
