"""The generated module of a generalised likelihood-ratio test."""

import textwrap
from collections.abc import Iterable, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

import sympy as sp

from derive.analysis.composite.drawing import draws_source
from derive.analysis.composite.estimates import Maximum
from derive.analysis.composite.lines import Lines
from derive.analysis.composite.pivots import T
from derive.codegen import ModuleWriter, render
from derive.codegen.pair import described
from derive.errors import Unsupported
from derive.evaluation.calling import python_name
from derive.model.distributions import Multinomial
from derive.parsing import to_text

if TYPE_CHECKING:
    from derive.analysis.composite import CompositeAnalysis

_RESERVED = (
    "t",
    "gamma",
    "pfa",
    "side",
    "rough",
    "under",
    "count",
    "test",
    "law",
    "level",
    "point",
    "ratios",
    "fits",
    "random",
    "shape",
    "laws",
    "points",
    "data",
    "null",
    "other",
)


def composite_source(analysis: "CompositeAnalysis") -> str:
    return _Module(analysis).source()


class _Module:
    def __init__(self, analysis: "CompositeAnalysis") -> None:
        self.analysis, self.problem, self.hypotheses = analysis, analysis.problem, analysis.hypotheses
        problem, self.samples = analysis.problem, analysis.model.samples
        self.words = dict(line.split(": ", 1) for line in render("composite.txt.j2", analysis=analysis).splitlines())
        about = ["\n".join(self._hypotheses()), self.words["test"], self.words["calls"]]
        title = problem.title or self.words["title"]
        self.writer = ModuleWriter(title, about, problem.parameters, analysis.assumptions, problem.integers, _RESERVED)
        self.name = dict(zip(self.writer.parameters.symbols, self.writer.names, strict=True))
        self.known = [symbol for symbol in self.name if symbol not in analysis.unknowns]
        self.sizes = list(
            dict.fromkeys(one.count for one in self.samples if one.count is not None and one.count.is_Symbol)
        )
        self.data = {
            one.name: python_name(one.name) + "_" * (one.name in (*_RESERVED, "np", "special")) for one in self.samples
        }
        self.discrete = any(channel.law.discrete for channel in self.hypotheses.channels[0])
        self.functions: list[str] = []

    def _hypotheses(self) -> Iterable[str]:
        stated = self.hypotheses.stated
        if stated.cells:
            return [
                f" H0: {'independence' if len(stated.cells) > 1 else described(self.problem.hypotheses[0])}",
                " H1: any",
            ]
        laws = [f" {one.name} ~ {described(one.laws[0])}" for one in stated.samples] if stated.has_model else []
        items = map(to_text, stated.conditions) if stated.has_model else map(described, stated.samples[0].laws)
        return [
            *laws,
            *(f" H{place}: {item}" for place, item in enumerate(items)),
            f" Unknown: {', '.join(map(str, stated.unknowns))}",
        ]

    def _lines(self) -> Lines:
        return Lines(self.writer, self.analysis.names, self.data, self.discrete)

    def _listed(self, symbols: Iterable[Any]) -> list[str]:
        return [self.name[symbol] for symbol in symbols]

    def _private(self, title: str, arguments: Sequence[str], lines: Sequence[str]) -> str:
        """Defines a function of these arguments and the known parameters."""
        signature = ", ".join(f"{word}: Any" for word in (*arguments, *self._listed(self.known)))
        self.functions.append(f"def {title}({signature}) -> Any:\n" + textwrap.indent("\n".join(lines), "    "))
        return title

    def _call(self, title: str, *arguments: str) -> str:
        return f"{title}({', '.join([*arguments, *self._listed(self.known)])})"

    def _fit(self, title: str, found: Maximum, place: int) -> str:
        """The call that gives a face's greatest log-likelihood and its estimates."""
        hypotheses, lines, cells = self.hypotheses, self._lines(), self.analysis.cells
        height = lines.text(-cells.llr.xreplace(found.estimates) if cells else found.log_likelihood)
        needs = [one for one in found.needs if not cells or one in found.needs[: len(found.face.needs)]]
        holds = " & ".join(f"({lines.text(need)})" for need in needs)
        shown = [one for one in found.estimates if one in hypotheses.of(place)]
        entries = ", ".join(f'"{python_name(one.name)}": {lines.text(found.estimates[one])}' for one in shown)
        choices = {
            one: f"[{', '.join(map(self.writer.expression, values))}]"
            for one, values in hypotheses.choices(place).items()
        }
        choices |= {
            one: f"np.arange({', '.join(map(self.writer.expression, (lo, hi + 1)))})"
            for one, (lo, hi) in hypotheses.onsets.items()
        }
        order = sorted(found.searched, key=lambda one: one not in choices)
        result = f"return admitted({height}{', ' * bool(holds)}{holds}), {{{entries}}}"
        self._private(title, [*self.data.values(), *self._listed(order)], [*lines.lines, result])
        call = self._call(title, *self.data.values(), *self._listed(order))
        if not order:
            return call
        ranges = ", ".join(self._range(one, found) for one in order if one not in choices)
        listed = ", ".join(choices[one] for one in order if one in choices)
        first = next(iter(self.data.values()))
        height = f"lambda {', '.join(self._listed(order))}: {call}"
        return f"greatest({height}, [{listed}], [{ranges}], {first}.reshape(len({first}), -1), rough)"

    def _range(self, unknown: sp.Symbol, found: Maximum) -> str:
        lo, hi = self.hypotheses.span(unknown, found.face.needs)
        if (start := self.hypotheses.phases.get(unknown)) is not None:
            lo, hi = start, start + 2 * sp.pi
        parts = sp.Tuple(*(part for channel in found.channels for part in channel.law.expressions()))
        swings = any(
            wave.args[0].diff(unknown).has(self.problem.own.index, sp.Indexed) for wave in parts.atoms(sp.sin, sp.cos)
        )
        if swings and (hi - lo).is_infinite:
            raise Unsupported(f"assume: an unknown frequency needs a range, such as 0 < {unknown} < 1/2")
        return f"({self.writer.expression(lo)}, {self.writer.expression(hi)}, {swings})"

    def _ratio(self) -> None:
        """The functions of a block of data sets: `_fits`, `_ratio`, and `_usual` where there is a usual statistic."""
        analysis, data = self.analysis, [*self.data.values()]
        fits = [
            [self._fit(f"_h{place}_fit_{n}", one, place) for n, one in enumerate(found)]
            for place, found in enumerate(analysis.maxima)
        ]
        rows = [f"    likeliest([{', '.join(calls)}])," if calls else "    (0.0, {})," for calls in fits]
        self._private("_fits", [*data, "rough"], ["return (", *rows, ")"])
        lines = self._lines()
        valid = " & ".join(f"({lines.text(need)})" for need in self._validity())
        if reduction := analysis.reduction:
            usual = lines.text(reduction.statistic)
            self._private(
                "_usual",
                data,
                [*lines.lines, f"return np.where({valid}, {usual}, np.nan)" if valid else f"return {usual}"],
            )
            self._formula("_level", ["t"], reduction.llr, "np.where(np.isnan(t), np.nan, {})[()]")
            self._private("_ratio", [*data, "rough"], [f"return {self._call('_level', self._call('_usual', *data))}"])
            return
        result = f"return np.where({valid}, other - null, np.nan)" if valid else "return other - null"
        self._private(
            "_ratio",
            [*data, "rough"],
            [*lines.lines, f"(null, _), (other, _) = {self._call('_fits', *data, 'rough')}", result],
        )

    def _validity(self) -> list[sp.Basic]:
        """What the data must meet under any parameters, where L's own formula would not notice."""
        analysis, found = self.analysis, []
        law = self.samples[0].laws[0]
        if isinstance(law, Multinomial) and self.samples[0].count is None:
            found.append(sp.Eq(sp.Add(*(channel.data for channel in self.hypotheses.channels[0])), law.trials))
        if analysis.cells:
            return [*found, sp.Ge(sp.Min(*analysis.cells.counts, evaluate=False), 0, evaluate=False)]
        if analysis.reduction:
            common = set.intersection(
                *(set(one.needs[len(one.face.needs) :]) for found in analysis.maxima for one in found)
            )
            found += sorted(common, key=str)
        return found

    def _formula(self, title: str, arguments: Sequence[str], formula: sp.Expr, form: str = "{}") -> str:
        lines = self._lines()
        text = lines.text(
            formula.xreplace({T: sp.Symbol("t", real=True)})
            if "t" not in self.problem.taken_names
            else formula.xreplace({T: sp.Symbol("t")})
        )
        return self._private(title, arguments, [*lines.lines, f"return {form.format(text)}"])

    def _tail(self, title: str, tails: Sequence[sp.Expr], unknowns: Sequence[sp.Symbol] = ()) -> str:
        """A law, as the runtime takes it."""
        lines, given = Lines(self.writer, self.analysis.names, self.data), self._listed(unknowns)
        upper, lower = (lines.text(tail.xreplace({T: sp.Symbol("t")})) for tail in tails)
        self._private(title, ["t", "side", *given], [*lines.lines, f"return {upper} if side > 0 else {lower}"])
        return f"lambda t, side: {self._call(title, 't', 'side', *given)}"

    def _test(self) -> dict[str, Any]:
        """What the template needs to build the test, and the law of its statistic at the true values."""
        analysis, text, reduction, law = (
            self.analysis,
            self.writer.expression,
            self.analysis.reduction,
            self.analysis.null_law,
        )
        if reduction:
            nulls = [self._tail(f"_null_{place}", reduction.tails(z)) for place, z in enumerate(reduction.edges)]
            method = "one_tail" if reduction.side else "counted" if reduction.pivot.lattice else "stretches"
            found: dict[str, Any] = {
                "method": method,
                "nulls": nulls,
                "span": f"({', '.join(map(text, reduction.span))})",
            }
            found |= {
                "side": reduction.side,
                "whole": reduction.pivot.lattice,
                "ratio": f"lambda t: {self._call('_level', 't')}",
            }
            found |= {"flat": "np.inf" if reduction.flat is None else text(reduction.flat)}
            found |= {"turns": "None" if reduction.turn is None else f"[{text(reduction.turn)}]"}
            return found | {"law": self._tail("_truth", reduction.tails(reduction.pivot.truth), analysis.true_values)}
        assert law is not None
        if law.method == "one_observation":
            *nulls, truth = law.data["tails"]
            found = {
                "method": "counted" if self.discrete else "stretches",
                "turns": "None",
                "span": f"({', '.join(map(text, law.data['span']))})",
            }
            found |= {"nulls": [self._tail(f"_null_{place}", tails) for place, tails in enumerate(nulls)]}
            ratio = self._call("_ratio", "np.reshape(t, (-1, 1))", "False")
            return found | {
                "ratio": f"lambda t: {ratio}.reshape(np.shape(t))",
                "law": self._tail("_truth", truth, analysis.true_values),
            }
        if law.method == "listed":
            counts = self.samples[0].laws[0]
            assert analysis.cells is not None and isinstance(counts, Multinomial)
            return {
                "method": "listed",
                "total": text(counts.trials),
                "expected": [*map(text, analysis.cells.expected)],
            }
        return (
            {"method": law.method, "reason": law.data.get("reason"), "side": law.data.get("side")}
            | (self._simulation() if law.method else {})
            | (self._candidates() if law.method == "candidates" else {})
        )

    def _simulation(self) -> dict[str, Any]:
        analysis, law, text = self.analysis, self.analysis.null_law, self.writer.expression
        assert law is not None
        for place in (0, 1):
            lines, drawn = self._lines(), []
            for one in self.hypotheses.stated.samples:
                source = draws_source(
                    one.laws[place], self.problem, lines, partial(lines.over_samples, count=one.count)
                )
                lines.lines += [
                    f"shape = (int(count), int({text(one.count or 1)}))",
                    f"{self.data[one.name]} = {source} + 0.0",
                ]
                drawn.append(self.data[one.name])
            ratio = self._of_blocks("_ratio", "True")
            blocks = f"return in_blocks({ratio}, [{', '.join(drawn)}], {self._axes})"
            given = ["count", *self._listed(self.hypotheses.of(place))]
            self._private(f"_drawn_{place}", given, [f"random = np.random.default_rng({place})", *lines.lines, blocks])
        points = [f"[{', '.join(text(point[one]) for one in self.hypotheses.of(0))}]" for point in law.points]
        searches = max(
            len(set(one.searched) - {*self.analysis.model.choices, *self.hypotheses.onsets})
            for found in analysis.maxima
            for one in found
        )
        listed = sp.Mul(
            *map(len, analysis.model.choices.values()), *(hi - lo + 1 for lo, hi in self.hypotheses.onsets.values())
        )
        work = (
            sp.Add(*(channel.size for channel in self.hypotheses.channels[0])) * listed * (1, 25, 100)[min(searches, 2)]
        )
        return {
            "points": points,
            "nuisances": law.nuisances,
            "draws": f"int(np.clip(2e6 / ({text(work)}), 2000, 100_000))",
        }

    def _candidates(self) -> dict[str, Any]:
        assert self.analysis.null_law is not None
        hypotheses, data, text = self.hypotheses, self.analysis.null_law.data, self.writer.expression
        listed = {one: f"[{', '.join(map(text, values))}]" for one, values in hypotheses.choices(1).items()}
        listed |= {one: f"np.arange({text(lo)}, {text(hi + 1)})" for one, (lo, hi) in hypotheses.onsets.items()}
        for title, vectors, given in (
            ("_signals", [data["known"], *data["spans"]], listed),
            ("_mean", [data["mean"]], self.analysis.true_values),
        ):
            lines = self._lines()
            rows = [
                ", ".join(
                    lines.over_samples(entry, one.count, True)
                    for entry, one in zip(vector, hypotheses.channels[1], strict=True)
                )
                for vector in vectors
            ]
            self._private(
                title,
                self._listed(given),
                [*lines.lines, f"return np.array([{', '.join(f'np.concatenate([{row}])' for row in rows)}])"],
            )
        return {"listed": [*listed.values()]}

    @property
    def _axes(self) -> str:
        return str([1 + bool(sample.laws[0].dimension) for sample in self.samples])

    def _shaped(self, text: str, sample: Any, size: str = "None") -> str:
        law = sample.laws[0]
        size = size if sample.count is not None else "0"
        return f"data_sets({text}, {size}, {law.dimension}{', True' * law.complex})"

    def _of_data(self, title: str, body: str, more: Sequence[str] = (), returns: str = "Real") -> None:
        """A function of the data, which give the sizes."""
        sequences = self._listed(one for one in self.known if not one.is_Symbol)
        lines = []
        for sample in self.samples:
            word, count = self.data[sample.name], sample.count
            size = self.name[count] if count in self.sizes else str(count)
            size = f"len({sequences[0]})" if sequences and count in self.sizes and sample is self.samples[0] else size
            lines.append(f"{word} = {self._shaped(word, sample, size)}")
            lines += (
                [f"{self.name[count]} = {word}.shape[{-1 - bool(sample.laws[0].dimension)}]"]
                if count in self.sizes
                else []
            )
        taken = [one for one in self.problem.parameters if one not in (*self.analysis.unknowns, *self.sizes)]
        arguments = [*(f"{word}: Any" for word in self.data.values()), *more, *self._spare(taken)]
        self.writer.function(
            title, arguments, "\n".join([*lines, body]), summary=self.words[title], returns=returns, parameters=taken
        )

    def _spare(self, taken: Sequence[Any]) -> list[str]:
        """A function accepts the parameters that it does not need."""
        return [f"{self.name[one]}: Any = None" for one in self.problem.parameters if one not in taken]

    def _of_law(self, title: str, arguments: Sequence[str], body: str, power: bool = False) -> None:
        taken = [
            one
            for one in self.problem.parameters
            if one not in self.analysis.unknowns or power and one in self.analysis.true_values
        ]
        self.writer.function(
            title, [*arguments, *self._spare(taken)], body, summary=self.words[title], parameters=taken
        )

    def _of_blocks(self, function: str, *more: str) -> str:
        """The function of the samples alone."""
        return f"lambda {', '.join(self.data.values())}: {self._call(function, *self.data.values(), *more)}"

    def _blocks(self, function: str, *more: str) -> str:
        return f"in_blocks({self._of_blocks(function, *more)}, [{', '.join(self.data.values())}], {self._axes})"

    def source(self) -> str:
        analysis, reduction = self.analysis, self.analysis.reduction
        self._ratio()
        context = self._test()
        known, true = ", ".join(self._listed(self.known)), self._listed(analysis.true_values)
        test = self._call("_test") if context["method"] == "one_tail" else f"remembered(_test, {known})"
        ratio = self._blocks("_ratio", "False")
        statistic = self._blocks("_usual") if analysis.is_one_sided else ratio
        self._of_data("llr", f"return {ratio}")
        self._of_data("statistic", f"return {statistic}")
        fits = self._of_blocks("_fits", "False")
        self._of_data(
            "estimates",
            f"return estimated({fits}, [{', '.join(self.data.values())}], {self._axes}, under)",
            ["under: Any = None"],
            "dict[str, Any]",
        )
        self._of_data("decide", f"return {ratio} >= tying(gamma)", ["gamma"], "Any")
        self._of_data("p_value", f"return {test}.p_value({statistic})")
        self._of_law("direction", [], f"return {analysis.side}")
        self._of_law("llr_of_statistic", ["t"], f"return {self._call('_level', 't') if analysis.is_one_sided else 't'}")
        self._of_law("pfa", ["t"], f"return {test}.pfa(t)")
        self._of_law("threshold_for", ["pfa"], f"return {test}.threshold_for(probability(pfa))")
        self._of_law("error_of", ["pfa"], f"return error_in(pfa, {test})")
        if analysis.has_power:
            law = context.get("law") or self._call("_law", test, *true)
            for title, argument, t, place in (
                ("pd", "t", "t", 0),
                ("pmiss", "t", "t", 1),
                ("roc", "pfa", f"{test}.threshold_for(probability(pfa))", 0),
            ):
                self._of_law(title, [argument], f"return {test}.chances({t}, {law})[{place}]", power=True)
        if reduction and not reduction.side:
            self._of_data("usual_statistic", f"return {self._blocks('_usual')}")
        if context["method"] in ("counted", "stretches"):
            self._of_law("critical_values", ["gamma"], f"return {test}.critical_values(gamma)")
        if analysis.has_unequal_tails:
            ends = f"equal_tails({test}, probability(pfa))"
            self._of_data("equal_tails_p_value", f"return twice_the_smaller_tail({test}, {self._blocks('_usual')})")
            self._of_law("equal_tails_values", ["pfa"], f"return np.array({ends})")
            self._of_law("equal_tails_roc", ["pfa"], f"return in_tails({context['law']}, {ends})", power=True)
        if analysis.cells:
            lines = self._lines()
            means = ", ".join(lines.text(mean) for mean in analysis.cells.expected)
            fitted = [f'{self.name[one]} = estimates["{python_name(one.name)}"]' for one in analysis.unknowns]
            body = [*[f"estimates = {self._call('_fits', 'x', 'False')}[0][1]"] * bool(fitted), *fitted, *lines.lines]
            self._private(
                "_expected",
                ["x"],
                [*body, f"return np.concatenate(np.broadcast_arrays({means}, x[:, :1, 0])[:-1], axis=-1)"],
            )
            shape = "x.shape" if len(analysis.model.cells) > 1 else "(*x.shape[:-2], -1)"
            self._of_data(
                "expected", f"return {self._call('_expected', 'x.reshape(-1, *x.shape[-2:])')}.reshape({shape})"
            )
        self.writer.add(
            render("composite.py.j2", **context, known=self._listed(self.known), truths=true, functions=self.functions)
        )
        return self.writer.source()
