PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: demo test lint types

demo: $(VENV)/.installed
	$(BIN)/rnagc fold examples/rnas.fa

test: $(VENV)/.installed-test
	$(BIN)/pytest -n auto -q

lint: types
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .

# mypy cannot follow the mapping of folders to packages, so it reads a tree of links.
types: $(VENV)/.installed-lint
	@mkdir -p build/types/rnagc
	@ln -sf $(addprefix $(CURDIR)/,api/__init__.py cli codegen dsl models runtime templates) build/types/rnagc/
	MYPYPATH=build/types $(BIN)/mypy --strict -p rnagc

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.installed: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable .
	@touch $@

$(VENV)/.installed-%: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable '.[$*]'
	@touch $@
