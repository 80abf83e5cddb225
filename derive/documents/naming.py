"""Give a name to a sum that a solution would otherwise write out again and again, such as a signal's energy."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import fields, is_dataclass, replace
from typing import Any

import sympy as sp

from derive.documents.conventions import sample_names
from derive.documents.digits import terminating
from derive.documents.letters import energy_letter, letters_in
from derive.model.distributions import Distribution, Named
from derive.model.families import NORMAL
from derive.model.problem import ProblemRecord, put_values
from derive.model.steps import Section, Step, Worked, step

_FEWEST_STEPS = 3
_MOST_TERMS = 6


def with_sums_named(worked: Worked, engineering: bool) -> tuple[Worked, dict[str, sp.Expr]]:
    """Each such sum stands in full in the first step that has it, and under its name from then on.

    It returns the values of the names too.
    """
    problem, signals = worked.problem, _two_signals(worked.problem)
    if signals:
        worked = _with_energies_apart(worked, signals)
    steps = [one for section in worked.sections for one in section.steps]
    uses = Counter(total for one in steps for total in _sums(one.data, problem))
    if problem.composite:  # Its estimates have names already.
        repeated = [total for total in sp.ordered(uses) if engineering and _is_energy(total)]
    else:
        repeated = [total for total in sp.ordered(uses) if uses[total] >= _FEWEST_STEPS or _of_signals(total, signals)]
    lettered = _lettered(steps)
    if not repeated and not lettered:
        return worked, {}
    namer = _Namer(problem, [*{**lettered, **dict.fromkeys(repeated)}], lettered)
    sections = [replace(section, steps=tuple(namer.steps(section.steps))) for section in worked.sections]
    return replace(worked, sections=tuple(sections)), namer.values


def _lettered(steps: Sequence[Step]) -> dict[sp.Expr, sp.Symbol]:
    """The signal's energy, where the laws of a correlation have a letter for it already."""
    found = (one.data["found"].sums for one in steps if one.rule == "random_statistic")
    named = any(one.rule == "named_sum" for one in steps)  # The steps about a statistic come here a second time.
    return {total: name for sums in found if len(sums) == 1 and not named for name, total in sums.items()}


def _two_signals(problem: ProblemRecord) -> tuple[sp.Expr, ...]:
    """The known sequences that are the means under two hypotheses, as in binary signalling."""
    means = tuple(law.arguments[0] for law in problem.hypotheses if isinstance(law, Named) and law.family is NORMAL)
    known = len(problem.hypotheses) == len({*means}) == 2 and not problem.composite
    return means if known and all(mean.is_Indexed for mean in means) else ()


def _of_signals(total: sp.Sum, signals: Sequence[sp.Expr]) -> str:
    """The subscript of its name, if it is the energy of one of the two signals or of their difference."""
    if not signals:
        return ""
    first, second = signals
    return {first**2: "0", second**2: "1", (second - first) ** 2: "d", (first - second) ** 2: "d"}.get(
        total.function, ""
    )


def _with_energies_apart(worked: Worked, signals: Sequence[sp.Expr]) -> Worked:
    """With each sum of the signals' squares as a multiple of the difference of their energies."""

    def apart(total: sp.Sum) -> sp.Expr:
        if _of_signals(total, signals) == "d":
            return total.func((signals[1] - signals[0]) ** 2, *total.limits)
        weight = sp.cancel(total.function / (signals[1] ** 2 - signals[0] ** 2))
        if weight.has(sp.Indexed, *total.variables):
            return total
        first, second = (total.func(signal**2, *total.limits) for signal in signals)
        return weight * (second - first)

    def changed(expr: sp.Basic) -> sp.Basic:
        return expr.xreplace({total: apart(total) for total in expr.atoms(sp.Sum) if total.has(signals[0])})

    def steps(section: Section) -> tuple[Step, ...]:
        return tuple(replace(one, data=_mapped(one.data, changed)) for one in section.steps)

    return replace(worked, sections=tuple(replace(section, steps=steps(section)) for section in worked.sections))


def _as_difference(expr: sp.Basic, first: sp.Symbol, second: sp.Symbol) -> sp.Basic:
    """With the two energies together, as in (E_1 - E_0)/2."""
    if isinstance(expr, sp.Rel) and expr.has(second):
        return expr.func(*(_as_difference(side, first, second) for side in expr.args), evaluate=False)
    if not isinstance(expr, sp.Add | sp.Mul) or not expr.has(second):
        return expr
    weight, rest = expr.diff(second), expr.xreplace({first: sp.S.Zero, second: sp.S.Zero})
    if weight.has(first, second) or weight + expr.diff(first) != 0:
        return expr
    gap = sp.Mul(*sp.Mul.make_args(weight), second - first, evaluate=False)
    return gap if rest == 0 else sp.Add(gap, *sp.Add.make_args(rest), evaluate=False)


class _Namer:
    """Goes through the steps in turn."""

    def __init__(self, problem: ProblemRecord, sums: list[sp.Expr], lettered: Mapping[sp.Expr, sp.Symbol]) -> None:
        self.lettered = lettered
        self.problem, self.sums, self.signals = problem, sums, _two_signals(problem)
        self.names: dict[sp.Expr, sp.Symbol] = {}
        self.closed: dict[sp.Symbol, sp.Expr] = {}
        self.plain: dict[sp.Expr, sp.Expr] = {}
        self.values: dict[str, sp.Expr] = {}

    def steps(self, section: Sequence[Step]) -> Iterator[Step]:
        for one in section if self.problem.composite else ():  # Each part starts at another step, so names come first.
            yield from self._introduced(one)
        for one in section:
            yield from self._in_place_of(one)

    def _in_place_of(self, one: Step) -> Iterator[Step]:
        if one.data.get("values") and (not self.problem.composite or one.rule == "critical_region"):
            yield from self._valued()
        if one.rule == "sum_value" and not one.data["value"].has(sp.Add):  # Its value is as short as a name.
            yield one
            self.plain[one.data["sum"]] = one.data["value"]
            return
        if one.rule == "sum_value":
            yield from self._introduced(one)
        yield replace(one, data=_mapped(one.data, self._shortened))
        if one.rule == "sum_value" and one.data["sum"] in self.names:
            self.closed[self.names[one.data["sum"]]] = one.data["value"]
        yield from self._introduced(one)

    def _introduced(self, one: Step) -> Iterator[Step]:
        for total in (
            total
            for total in self.sums[:: -1 if self.signals else 1]
            if total not in self.names and total not in self.plain
        ):
            if total in _sums(one.data, self.problem):
                self.names[total] = name = sp.Symbol(self._letter(total), real=True)
                signal = total.function.base if _of_signals(total, self.signals) else None
                energy = _is_energy(total) and not total.function.base.is_Add
                yield step("named_sum", name=name, sum=total, energy=energy, signal=signal)

    def _letter(self, total: sp.Sum) -> str:
        if total in self.lettered:
            return self.lettered[total].name
        if script := _of_signals(total, self.signals):
            plain = re.search(r"(?<![A-Za-z{])E_[01i]", self.problem.words) and "E_0" not in map(
                str, self.problem.symbols
            )
            return f"E_{script}" if plain else rf"\mathcal{{E}}_{script}"
        energies = [energy_letter(self.problem, total)] * _is_energy(total)
        taken = {name.partition("_")[0] for name in self.problem.taken_names} | {*self.problem.notation.values()}
        taken |= {name.name for name in self.names.values()}
        others = (letter for letter in "SWGK" if letter not in letters_in(self.problem))
        return next(name for name in (*energies, *others, f"S_{len(self.names)}") if name not in taken)

    def _shortened(self, expr: sp.Basic) -> sp.Basic:
        expr = expr.xreplace(self.names | self.plain)
        for name, closed in self.closed.items():
            expr = _folded(expr, closed, name)
        energies = {_of_signals(total, self.signals): name for total, name in self.names.items()}
        return _as_difference(expr, energies["0"], energies["1"]) if energies.keys() >= {"0", "1"} else expr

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
