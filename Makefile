# Every target sets up .venv first, so Python 3.11 or later and make are all that a machine needs.
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check --editable

.PHONY: demo test lint generated benchmarks clean

demo: $(VENV)/.installed
	$(BIN)/python -m derive build -o out

test: $(VENV)/.installed-test
	$(BIN)/python -m pytest -q -rfEs -n auto --maxprocesses 4 --dist worksteal $(ARGS)
	@command -v pdflatex >/dev/null || echo "LaTeX (pdflatex) was not found, so the tests that compile PDFs were left out."

lint: $(VENV)/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

generated: $(VENV)/.installed
	$(BIN)/python -m derive.generated

benchmarks: $(VENV)/.installed-benchmarks
	$(BIN)/python -m benchmarks $(ARGS)

clean:
	rm -rf $(VENV) build dist *.egg-info .mypy_cache .pytest_cache .ruff_cache

$(VENV)/.installed: pyproject.toml | $(BIN)/pip
	@echo "Installing derive into $(VENV). The first time takes a minute."
	$(INSTALL) .
	@touch $@

$(VENV)/.installed-%: pyproject.toml | $(BIN)/pip
	@echo "Installing derive and its $* tools into $(VENV). The first time takes a minute or two."
	$(INSTALL) '.[$*]'
	@touch $@ $(VENV)/.installed

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "derive needs Python 3.11 or later. Name one: make PYTHON=python3.12")'
	$(PYTHON) -m venv $(VENV)
