"""`derive build`."""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from derive.cli.console import report, say, working
from derive.cli.options import Force, Handout, Notation, Source, Templates, solved, takes_problems
from derive.files import check_writable, module_name, write_file

if TYPE_CHECKING:
    from derive.solution import Solution


@takes_problems
def build(
    sources: list[Source],
    output: Annotated[Path, typer.Option("-o", "--output", metavar="DIR", help="The folder to fill.")] = Path("out"),
    pdf: Annotated[bool, typer.Option(help="Compile the LaTeX files, where LaTeX is installed.")] = True,
    deck: Annotated[str | None, typer.Option(metavar="TITLE", help="Also put all the slides in one deck.")] = None,
    notation: Notation = None,
    templates: Templates = None,
    handout: Handout = False,
    force: Force = False,
) -> None:
    """Write the solution, slides and module of each problem. With no problem, the lecture's."""
    from derive.documents import latex_available

    batch = _Batch(output, pdf and latex_available(), force, {"notation": notation, "templates": templates})
    solutions = batch.add_problems(sources, handout) if sources else batch.add_lecture(handout)
    if deck is not None and solutions:
        batch.add_deck(deck, solutions.values(), handout)
    if pdf and not batch.pdf:
        say("LaTeX (pdflatex) was not found, so the PDFs were left out. The .html files open in any browser.")
    if batch.statuses:
        say(f"{len(batch.statuses)} could not be built; the rest were.")
        raise typer.Exit(max(batch.statuses))


class _Batch:
    """Builds one thing after another into a folder. One that fails is reported, and does not stop the rest."""

    def __init__(self, folder: Path, pdf: bool, force: bool, options: dict[str, Any]) -> None:
        self.folder, self.pdf, self.force, self.options = folder, pdf, force, options
        self.statuses: list[int] = []
        self._names: set[str] = set()

    def add_problems(self, sources: list[Source], handout: bool) -> dict[str, "Solution"]:
        solutions = {}
        for source in sources:
            try:
                solutions[source.label] = solution = solved(source.load())
                self._add_solution(solution, handout)
            except Exception as error:
                self.statuses.append(report(error, source.label))
        return solutions

    def add_lecture(self, handout: bool) -> dict[str, "Solution"]:
        from derive.lecture import EXAMPLES, lecture_deck

        solutions = self.add_problems([Source(name, {}) for name in EXAMPLES], handout)
        self._add_slides("lecture.tex", lambda: lecture_deck(solutions, handout=handout, **self.options))
        return solutions

    def add_deck(self, title: str, solutions: Iterable["Solution"], handout: bool) -> None:
        from derive.documents import render_deck

        def text() -> str:
            chapters = [(one.problem.title or one.problem.name, one.worked(one.problem.values)) for one in solutions]
            return render_deck(title, chapters, handout=handout, **self.options)

        self._add_slides("deck.tex", text)

    def _add_slides(self, name: str, text: Callable[[], str]) -> None:
        try:
            with working(f"Writing {name}"):
                self._write(self.folder, {name: text()})
        except Exception as error:
            self.statuses.append(report(error, name))

    def _add_solution(self, solution: "Solution", handout: bool) -> None:
        from derive.documents import render

        name = solution.problem.name
        with working(f"Writing {name}"):
            worked = solution.worked(solution.problem.values)
            texts = {
                "solution.tex": render(worked, "solution", "tex", **self.options),
                "solution.html": render(worked, "solution", "html", **self.options),
                "slides.tex": render(worked, "slides", "tex", handout=handout, **self.options),
                f"{module_name(name)}.py": solution.python(),
            }
            self._write(self.folder / self._unused(name), texts)

    def _unused(self, name: str) -> str:
        """Two files of one name, from different folders, must not share an output folder."""
        choices = (name, *(f"{name}_{number}" for number in range(2, len(self._names) + 2)))
        name = next(choice for choice in choices if choice.casefold() not in self._names)
        self._names.add(name.casefold())
        return name

    def _write(self, folder: Path, texts: dict[str, str]) -> None:
        from concurrent.futures import ThreadPoolExecutor

        from derive.documents import compile_pdf

        pdfs = {name[:-3] + "pdf": text for name, text in texts.items() if self.pdf and name.endswith(".tex")}
        for name in (*texts, *pdfs):
            check_writable(folder / name, self.force, texts.get(name))
        for name, text in texts.items():
            write_file(folder / name, text, self.force)
        with ThreadPoolExecutor() as pool:
            jobs = {name: pool.submit(compile_pdf, text, self.options["templates"]) for name, text in pdfs.items()}
            for name, job in jobs.items():
                write_file(folder / name, job.result(), self.force)
        say(f"Wrote {folder}: {', '.join(sorted((*texts, *pdfs)))}")
