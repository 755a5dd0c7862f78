PYTHON ?= python3
VENV ?= .venv
SITE ?= build/manual
PIP_FLAGS ?=
BIN := $(VENV)/bin

.PHONY: demo setup test lint docs

demo: $(VENV)/.installed
	$(BIN)/labelwise fit examples/tickets.csv --labels tags --loss f1 --out tickets.lw
	$(BIN)/labelwise predict tickets.lw examples/new_tickets.csv

setup: | $(BIN)/python
	$(BIN)/python -m pip install --quiet $(PIP_FLAGS) --editable ".[dev,docs]"
	touch $(VENV)/.installed $(VENV)/.installed-dev $(VENV)/.installed-docs

# A file's tests stay on one worker. Otherwise each worker would build the same fixtures and compile the same kernels.
test: $(VENV)/.installed-dev
	$(BIN)/python -m pytest -q -n auto --maxprocesses 4 --dist loadfile

lint: $(VENV)/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: $(VENV)/.installed-docs
	$(BIN)/python -m sphinx --quiet --fail-on-warning --fresh-env docs $(SITE)

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.installed: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

$(VENV)/.installed-docs: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable ".[docs]"
	touch $@

$(VENV)/.installed-dev: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable ".[dev]"
	touch $@
