"""Run pdflatex, or LuaLaTeX for a document that asks for it."""

import os
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

from derive.errors import DeriveError

LUALATEX = "% !TeX program = lualatex"
"""As a first line, this also tells editors which engine to run."""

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
    engine = "lualatex" if source.startswith(LUALATEX) else "pdflatex"
    if not shutil.which(engine):
        raise _not_installed(engine)
    command = [engine, "-interaction=nonstopmode", "-halt-on-error", "-no-shell-escape", "document.tex"]
    settings = {**os.environ, "max_print_line": "1000"}
    if inputs is not None:
        settings["TEXINPUTS"] = os.pathsep.join((".", str(Path(inputs).resolve()), os.environ.get("TEXINPUTS", "")))
    with tempfile.TemporaryDirectory(prefix="derive-") as name:
        folder = Path(name)
        (folder / "document.tex").write_text(source, encoding="utf-8")
        for _ in range(passes):
            run = subprocess.run(command, cwd=folder, env=settings, stdin=subprocess.DEVNULL, capture_output=True)
            log = (run.stdout + run.stderr).decode(errors="replace")
            if "module 'luaotfload-main' not found" in log:
                raise _not_installed(engine)
            if engine == "lualatex" and (transcript := folder / "document.log").exists():
                _require_letters(transcript.read_text(encoding="utf-8", errors="replace"))
            if run.returncode or not (folder / "document.pdf").exists():
                raise LatexError(f"{engine} could not compile the document:\n{_what_matters(log)}")
            if not _RERUN.search(log):
                break
        return (folder / "document.pdf").read_bytes(), log


def _not_installed(engine: str) -> LatexError:
    need, packages = "A PDF needs pdflatex", "TeX Live or MiKTeX"
    if engine == "lualatex":
        need = "A name or a text has letters that pdflatex lacks, so its PDF needs LuaLaTeX"
        packages += " (on Debian and Ubuntu, texlive-luatex)"
    return LatexError(
        f"{need}, which is not installed. Install {packages}, or write a .tex file for Overleaf, or an .html file."
    )


def _require_letters(log: str) -> None:
    """LaTeX leaves a gap for a letter that its font lacks, and only notes it in the log."""
    if missing := dict.fromkeys(re.findall(r"Missing character: There is no ([^\x00-\x7f]) ", log)):
        raise LatexError(
            f"No installed font has {' '.join(list(missing)[:20])}. Install the Noto font of that script "
            "(on Debian and Ubuntu, fonts-noto-core or fonts-noto-cjk), or write a .tex file for Overleaf."
        )


def _what_matters(log: str) -> str:
    """From the first error to the line of source that it points at; failing that, the end of the log."""
    error = re.search(r"^!.*?(^l\.\d+[^\n]*\n[^\n]*|\Z)", log, re.DOTALL | re.MULTILINE)
    noise = re.compile(r"\s*$|Type |See the |or enter |Enter file| \.\.\.\s*$|! +==>|! Emergency|Transcript|<read")
    lines = [line.rstrip()[:200] for line in (error[0] if error else log).splitlines() if not noise.match(line)]
    return "\n".join(f"  {line}" for line in (lines[:_MOST_LOG_LINES] if error else lines[-_MOST_LOG_LINES:]))
