"""Run pdflatex."""

import os
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

from derive.errors import DeriveError

_MOST_PASSES = 3
_RERUN = re.compile(r"Rerun to get|Rerun LaTeX|rerun LaTeX")
_MOST_LOG_LINES = 12


class LatexError(DeriveError):
    """LaTeX is missing, or could not compile a document."""


def latex_available() -> bool:
    return shutil.which("pdflatex") is not None


def compile_pdf(source: str, inputs: str | Path | None = None) -> bytes:
    """The PDF of a whole document. `inputs` is a folder of classes, packages and pictures that it may use."""
    return _compiled(source, inputs, _MOST_PASSES)[0]


def overfull_boxes(source: str) -> list[float]:
    """By how many points each box is too wide or too high."""
    return [float(size) for size in re.findall(r"Overfull \\[hv]box \(([\d.]+)pt", _compiled(source, None, 1)[1])]


def _compiled(source: str, inputs: str | Path | None, passes: int) -> tuple[bytes, str]:
    if not latex_available():
        raise LatexError(
            "A PDF needs pdflatex, which is not installed. Install TeX Live or MiKTeX, "
            "or write a .tex file for Overleaf, or an .html file."
        )
    command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "-no-shell-escape", "document.tex"]
    settings = {**os.environ, "max_print_line": "1000"}
    if inputs is not None:
        settings["TEXINPUTS"] = os.pathsep.join((".", str(Path(inputs).resolve()), os.environ.get("TEXINPUTS", "")))
    with tempfile.TemporaryDirectory(prefix="derive-") as name:
        folder = Path(name)
        (folder / "document.tex").write_text(source, encoding="utf-8")
        for _ in range(passes):
            run = subprocess.run(command, cwd=folder, env=settings, stdin=subprocess.DEVNULL, capture_output=True)
            log = (run.stdout + run.stderr).decode(errors="replace")
            if run.returncode or not (folder / "document.pdf").exists():
                raise LatexError(f"pdflatex could not compile the document:\n{_what_matters(log)}")
            if not _RERUN.search(log):
                break
        return (folder / "document.pdf").read_bytes(), log


def _what_matters(log: str) -> str:
    """From the first error to the line of source that it points at; failing that, the end of the log."""
    error = re.search(r"^!.*?(^l\.\d+[^\n]*\n[^\n]*|\Z)", log, re.DOTALL | re.MULTILINE)
    noise = re.compile(r"\s*$|Type |See the |or enter |Enter file| \.\.\.\s*$|! +==>|! Emergency|Transcript|<read")
    lines = [line.rstrip()[:200] for line in (error[0] if error else log).splitlines() if not noise.match(line)]
    return "\n".join(f"  {line}" for line in (lines[:_MOST_LOG_LINES] if error else lines[-_MOST_LOG_LINES:]))
