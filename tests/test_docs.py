"""Every example in the manual runs."""

import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import derive

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^```(\w+)\n(.*?)^```", re.MULTILINE | re.DOTALL)
FILE_NAME = re.compile(r"# ([\w-]+\.\w+)\n")
LINK = re.compile(r"\]\((?!https?:)([^)#]+)")


def run_commands(text):
    for line in text.replace("\\\n", " ").splitlines():
        if not line.startswith("derive ") or ".pdf" in line and not shutil.which("pdflatex"):
            continue
        arguments = shlex.split(line, comments=True)
        done = subprocess.run([sys.executable, "-m", *arguments], capture_output=True, encoding="utf-8")
        # The manual shows false claims too, and those exit with 1.
        assert done.returncode in ((0, 1) if arguments[1] == "check" else (0,)), f"{line}\n{done.stderr}"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples_run_and_links_lead_somewhere(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    text, namespace = page.read_text(encoding="utf-8"), {}
    for language, body in BLOCK.findall(text):
        named = FILE_NAME.match(body)
        if language == "toml":
            path = Path(named[1] if named else "example.toml")
            path.write_text(body, encoding="utf-8")
            derive.load(path)
        elif language == "python":
            exec(compile(body, str(page), "exec"), namespace)
        elif language == "sh":
            run_commands(body)
        elif named:
            Path(named[1]).write_text(body[named.end() :], encoding="utf-8")
    assert [link for link in LINK.findall(BLOCK.sub("", text)) if not (page.parent / link).exists()] == []
