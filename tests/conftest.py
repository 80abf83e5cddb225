import os
import shutil
from types import SimpleNamespace

import pytest

from derive.cli import main


@pytest.fixture
def cli(capsys, monkeypatch, tmp_path):
    """Runs a command in an empty working folder, and gives its exit status and what it printed."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        with pytest.raises(SystemExit) as stop:
            main([str(argument) for argument in arguments])
        printed = capsys.readouterr()
        return SimpleNamespace(status=stop.value.code, out=printed.out, err=printed.err)

    return run


def pytest_runtest_setup(item):
    if item.get_closest_marker("latex") and not shutil.which("pdflatex"):
        pytest.skip("LaTeX (pdflatex) is not installed")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    """In CI everything is installed, so a skipped test is a failure."""
    report = yield
    if report.skipped and not hasattr(report, "wasxfail") and os.environ.get("DERIVE_NO_SKIPS"):
        report.outcome, report.longrepr = "failed", f"skipped, though DERIVE_NO_SKIPS is set: {report.longrepr}"
    return report
