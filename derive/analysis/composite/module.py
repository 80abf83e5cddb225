"""The generated module of a generalised likelihood-ratio test."""

import re
import textwrap
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

from derive.analysis.composite.fit_source import write_ratio
from derive.analysis.composite.law_source import write_law
from derive.analysis.composite.lines import Lines
from derive.codegen import ModuleWriter, render
from derive.codegen.pair import described
from derive.evaluation.calling import python_name
from derive.parsing import to_text

if TYPE_CHECKING:
    from derive.analysis.composite import CompositeAnalysis

_RESERVED: tuple[str, ...] = (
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
)
_RESERVED += ("fits", "random", "shape", "laws", "points", "data", "null", "other")


def composite_source(analysis: "CompositeAnalysis") -> str:
    return Module(analysis).source()


class Module:
    """The public functions, and what the private ones are written with."""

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

    def lines(self) -> Lines:
        return Lines(self.writer, self.analysis.names, self.data, self.discrete)

    def listed(self, symbols: Iterable[Any]) -> list[str]:
        return [self.name[symbol] for symbol in symbols]

    def private(self, title: str, arguments: Sequence[str], lines: Sequence[str]) -> str:
        """Defines a function of these arguments and the known parameters."""
        signature = ", ".join(f"{word}: Any" for word in (*arguments, *self.listed(self.known)))
        self.functions.append(f"def {title}({signature}) -> Any:\n" + textwrap.indent("\n".join(lines), "    "))
        return title

    def call(self, title: str, *arguments: str) -> str:
        return f"{title}({', '.join([*arguments, *self.listed(self.known)])})"

    @property
    def axes(self) -> str:
        return str([1 + bool(sample.laws[0].dimension) for sample in self.samples])

    def _shaped(self, text: str, sample: Any, size: str = "None") -> str:
        law = sample.laws[0]
        size = size if sample.count is not None else "0"
        return f"data_sets({text}, {size}, {law.dimension}{', True' * law.complex})"

    def _of_data(self, title: str, body: str, more: Sequence[str] = (), returns: str = "Real") -> None:
        """A function of the data, which give the sizes."""
        sequences = self.listed(one for one in self.known if not one.is_Symbol)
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
        arguments = [*(f"{word}: Any" for word in self.data.values()), *more]
        self.writer.function(
            title, arguments, "\n".join([*lines, body]), summary=self.words[title], returns=returns, parameters=taken
        )

    def _of_law(self, title: str, arguments: Sequence[str], body: str, power: bool = False) -> None:
        taken = [
            one
            for one in self.problem.parameters
            if one not in self.analysis.unknowns or power and one in self.analysis.true_values
        ]
        for word in {*arguments} & {one.name for one in self.problem.parameters}:  # Such as a list of times, t.
            arguments = [f"{one}_value" if one == word else one for one in arguments]
            body = re.sub(rf"(?<![\w.]){word}\b", f"{word}_value", body)
        self.writer.function(title, arguments, body, summary=self.words[title], parameters=taken)

    def of_blocks(self, function: str, *more: str) -> str:
        """The function of the samples alone."""
        return f"lambda {', '.join(self.data.values())}: {self.call(function, *self.data.values(), *more)}"

    def _blocks(self, function: str, *more: str) -> str:
        return f"in_blocks({self.of_blocks(function, *more)}, [{', '.join(self.data.values())}], {self.axes})"

    def source(self) -> str:
        analysis, reduction = self.analysis, self.analysis.reduction
        write_ratio(self)
        context = write_law(self)
        known, true = ", ".join(self.listed(self.known)), self.listed(analysis.true_values)
        test = self.call("_test") if context["method"] == "one_tail" else f"remembered(_test, {known})"
        ratio = self._blocks("_ratio", "False")
        statistic = self._blocks("_usual") if analysis.is_one_sided else ratio
        self._of_data("llr", f"return {ratio}")
        self._of_data("statistic", f"return {statistic}")
        fits = self.of_blocks("_fits", "False")
        self._of_data(
            "estimates",
            f"return estimated({fits}, [{', '.join(self.data.values())}], {self.axes}, under)",
            ["under: Any = None"],
            "dict[str, Any]",
        )
        self._of_data("decide", f"return {ratio} >= tying(gamma)", ["gamma"], "Any")
        self._of_data("p_value", f"return {test}.p_value({statistic})")
        self._of_law("direction", [], f"return {analysis.side}")
        self._of_law("llr_of_statistic", ["t"], f"return {self.call('_level', 't') if analysis.is_one_sided else 't'}")
        self._of_law("pfa", ["t"], f"return {test}.pfa(t)")
        self._of_law("threshold_for", ["pfa"], f"return {test}.threshold_for(probability(pfa))")
        self._of_law("error_of", ["pfa"], f"return error_in(pfa, {test})")
        if analysis.has_power:
            law = context.get("law") or self.call("_law", test, *true)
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
            lines = self.lines()
            means = ", ".join(lines.text(mean) for mean in analysis.cells.expected)
            fitted = [f'{self.name[one]} = estimates["{python_name(one.name)}"]' for one in analysis.unknowns]
            body = [*[f"estimates = {self.call('_fits', 'x', 'False')}[0][1]"] * bool(fitted), *fitted, *lines.lines]
            self.private(
                "_expected",
                ["x"],
                [*body, f"return np.concatenate(np.broadcast_arrays({means}, x[:, :1, 0])[:-1], axis=-1)"],
            )
            shape = "x.shape" if len(analysis.model.cells) > 1 else "(*x.shape[:-2], -1)"
            self._of_data(
                "expected", f"return {self.call('_expected', 'x.reshape(-1, *x.shape[-2:])')}.reshape({shape})"
            )
        self.writer.add(
            render("composite.py.j2", **context, known=self.listed(self.known), truths=true, functions=self.functions)
        )
        return self.writer.source()
