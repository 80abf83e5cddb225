"""A problem after parsing: checked, exact and frozen."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, TypeAlias

import sympy as sp

from derive.model.complex_parts import is_complex
from derive.model.composite import Composite, Summary
from derive.model.decibels import to_decibels
from derive.model.distributions import Compound, Distribution, Draw
from derive.model.general import AnyClasses, MatrixNormal
from derive.model.parts import Part, Source, Story
from derive.model.symbols import OwnSymbols, by_symbol, parameter, sequence

Value: TypeAlias = Any
"""An exact number, or a tuple of them for a known sequence. The parameter's symbol says which."""

Values = Mapping[str, Value]
_TASK = re.compile(
    r"\b(Find|Derive|Determine|Show|Design|Construct|Compute|Calculate|Obtain|Give)\b"
    r"[^.]*\b(test|rule|detector|receiver|region|ROC)\b"
)


@dataclass(frozen=True)
class ProblemRecord:
    """What the user stated. `derive.Problem` builds one from the keys of a problem file."""

    hypotheses: tuple[Distribution, ...] = ()
    """Empty for a cost table with no observation, and for a topic."""
    name: str = "problem"
    """A safe stem for file and module names."""
    origin: tuple[str, ...] = field(default=(), compare=False)
    """The words that name it on a command line, if any do."""
    title: str = ""
    statement: Story = ()
    parts: tuple[Part, ...] = ()
    """The teacher's own questions."""
    words: str = field(default="", compare=False)
    """The statement and the questions as they were typed, from which a document takes the course's symbols."""
    on_mean: bool = False
    """Whether the statistic is the mean of the samples, where it would be their sum. Only documents ask for that."""
    source: Source | None = None
    names: tuple[str, ...] = ()
    actions: tuple[str, ...] = ()
    """Labels for the rows of `costs`."""
    parameters: tuple[sp.Symbol | sp.IndexedBase, ...] = ()
    """Those of the hypotheses and of `samples`: what the generated functions take."""
    assume: tuple[sp.Rel, ...] = ()
    implied: tuple[sp.Rel, ...] = ()
    """What the families and the priors need beyond `assume`."""
    integers: frozenset[sp.Symbol] = frozenset()
    """Parameters that are whole numbers, such as a symbolic `samples`."""
    samples: sp.Expr | None = None
    """None for a single observation, which then has no sample axis."""
    index: sp.Symbol | None = None
    priors: tuple[sp.Expr, ...] = ()
    """Always filled in: equal unless given."""
    costs: tuple[tuple[sp.Expr, ...], ...] = ()
    """Always filled in: 0-1 unless given. `costs[i][j]` is for deciding i when j is true."""
    false_alarm: sp.Expr | None = None
    power: sp.Expr | None = None
    find: sp.Symbol | None = None
    """The parameter whose value is to reach a target. None stands for the number of samples."""
    rule: Any = None
    """A condition on `X`, or on `FiniteSum`, `SampleMin` and `SampleMax` of `DATA[own.index]`."""
    rule_of_any_count: sp.Basic | None = None
    """Where `samples` is a number: the rule with `ANY_COUNT` for it, as a search for the sample size needs."""
    target_error: sp.Expr | None = None
    """The probability of error that the MAP rule is to come down to."""
    observed: Any = None
    """An exact number, or nested tuples of them."""
    summaries: tuple[Summary, ...] = ()
    """What stands for the data, if `observed` gives only that."""
    composite: Composite | None = None
    """The roles of the parameters, where some are unknown."""
    conditions: tuple[sp.Basic, ...] = ()
    """The hypotheses as they were stated, where they are conditions on a parameter that has a prior."""
    readings: tuple[Any, ...] = ()
    """In place of `observed`: separate observations, in which a missing feature is None."""
    ask: tuple[str, ...] = ()
    """The questions, as typed. `solve` fills in the defaults, and gives each its own name."""
    values: Values = field(default_factory=dict)
    decibels: frozenset[str] = frozenset()
    """The parameters that were given in decibels. Their values are the ratios."""
    vary: Mapping[str, tuple[Value, ...]] = field(default_factory=dict)
    notation: Mapping[str, str] = field(default_factory=dict)
    points: sp.Expr | None = None
    """What the problem is worth on a homework sheet."""
    topic: str | None = None
    """The name of a lecture topic that is not a test between hypotheses."""
    settings: Mapping[str, sp.Basic] = field(default_factory=dict)
    """A topic's inputs that are formulas rather than numbers."""
    classes: AnyClasses | None = None
    """The one law that the hypotheses come from, where their number is a parameter."""
    given: frozenset[str] = frozenset()
    """The keys that the user wrote."""
    user_symbols: Mapping[str, sp.Basic] = field(default_factory=dict)
    """The user's own SymPy symbols, by name, where a hypothesis was a SymPy object."""
    taken_names: frozenset[str] = frozenset()
    """Every name that the user wrote anywhere, which our own symbols avoid."""

    @property
    def assumptions(self) -> tuple[sp.Rel, ...]:
        return self.assume + self.implied

    @property
    def sets_a_task(self) -> bool:
        """Whether the teacher's own words ask for something, and do not just tell a story."""
        return bool(_TASK.search(self.words))

    @property
    def in_matrices(self) -> bool:
        """Whether its laws are in named vectors and matrices, of any dimension."""
        return bool(self.hypotheses) and isinstance(self.hypotheses[0], MatrixNormal)

    @property
    def shown_values(self) -> Values:
        """What a text can show: the values, and the levels and the data at those values."""
        levels = {"false_alarm": self.false_alarm, "power": self.power}
        stated = {key: put_values(level, self.values) for key, level in levels.items() if level is not None}
        return {**stated, **({} if self.observed is None else {"observed": self.observed}), **self.values}

    @property
    def draws(self) -> tuple[Draw, ...]:
        """The random parameters of each hypothesis in turn."""
        return tuple(dict.fromkeys(draw for law in self.hypotheses if isinstance(law, Compound) for draw in law.draws))

    @property
    def own(self) -> OwnSymbols:
        own = OwnSymbols.avoiding(self.taken_names, self.index)
        return replace(own, statistic=parameter("x_bar")) if self.on_mean else own

    @property
    def decision_parameters(self) -> tuple[sp.Symbol | sp.IndexedBase, ...]:
        """The model's parameters, then those of the priors and the costs."""
        return self._parameters_with(*self.priors, *(cost for row in self.costs for cost in row))

    @property
    def symbols(self) -> tuple[sp.Symbol | sp.IndexedBase, ...]:
        """Those, and the ones in the levels, the rule and the assumptions, but for the rule's free constant."""
        stated = (part for part in (self.false_alarm, self.power, self.target_error, self.rule) if part is not None)
        found = self._parameters_with(*self.decision_parameters[len(self.parameters) :], *stated, *self.assumptions)
        constant = self.free_constant(self.values)
        return tuple(symbol for symbol in found if symbol != constant)

    def free_constant(self, values: Values) -> sp.Symbol | None:
        """The one name of the rule's own that has no value, which is then set for the level."""
        if self.rule is None or self.false_alarm is None:
            return None
        defined = {*map(str, self.decision_parameters), *names_in(self.false_alarm), *values, *self.vary}
        free = [one for one in self._parameters_with(self.rule) if one.is_Symbol and one.name not in defined]
        return free[0] if len(free) == 1 else None

    def _parameters_with(self, *formulas: sp.Basic) -> tuple[sp.Symbol | sp.IndexedBase, ...]:
        others = names_in(*formulas) - {"x", self.own.index.name, *(symbol.name for symbol in self.parameters)}
        lists = {entry.base.name for formula in formulas for entry in formula.atoms(sp.Indexed)}
        return (*self.parameters, *((sequence if name in lists else parameter)(name) for name in sorted(others)))

    def in_decibels(self, name: object, value: Any) -> float | None:
        """The value in dB, if that parameter was given in dB and the value is a positive number; otherwise None."""
        shown = str(name) in self.decibels and not isinstance(value, tuple) and 0 < value < math.inf
        return to_decibels(value) if shown else None

    def parameter_of(self, key: str) -> str | None:
        """The parameter whose value a result is, as that of `strength_needed` is the one to find."""
        *kinds, last = key.split(".")
        return str(self.find) if last in ("strength_needed", "loss") else last if kinds and "mle" in kinds[-1] else None

    @property
    def complex_names(self) -> frozenset[str]:
        """The parameters that are complex numbers, or sequences of them."""
        return frozenset(symbol.name for symbol in self.parameters if is_complex(symbol))

    def missing(self, values: Values) -> list[str]:
        """The known parameters of the model that have no value."""
        unknowns = self.composite.unknowns if self.composite else ()
        return [symbol.name for symbol in self.parameters if symbol.name not in values and symbol not in unknowns]


def names_in(*formulas: Any) -> set[str]:
    """The names that the formulas need values for."""
    return {str(symbol) for formula in formulas for symbol in formula.free_symbols if not symbol.is_Indexed}


def put_values(formula: sp.Basic, values: Values) -> sp.Basic:
    """The formula with exact values in place of the parameters that have one."""
    formula = formula.xreplace(by_symbol(values))
    lists = {name: value for name, value in values.items() if isinstance(value, tuple)}
    if not any(entry.base.name in lists for entry in formula.atoms(sp.Indexed)):
        return formula
    formula = formula.replace(lambda part: isinstance(part, sp.Sum), lambda part: _added_up(part, lists))
    known = (entry for entry in formula.atoms(sp.Indexed) if entry.base.name in lists and entry.indices[0].is_Integer)
    return formula.xreplace({entry: lists[entry.base.name][entry.indices[0]] for entry in known})


def _added_up(total: sp.Sum, lists: Mapping[str, tuple[sp.Expr, ...]]) -> sp.Expr:
    """The sum written out. Known entries go straight in, since building each `s[k]` first is ten times slower."""
    index, first, last = total.limits[0]
    if len(total.limits) > 1 or not (first.is_Integer and last.is_Integer):
        return total.doit()
    known = [
        entry for entry in total.function.atoms(sp.Indexed) if entry.base.name in lists and entry.indices == (index,)
    ]
    points = (
        {index: sp.Integer(k), **{entry: lists[entry.base.name][k] for entry in known}} for k in range(first, last + 1)
    )
    return sp.Add(*(total.function.xreplace(point) for point in points))
