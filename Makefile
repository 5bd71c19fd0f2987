PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/.installed

.PHONY: docs mutants run test lint setup

run: setup
	$(BIN)/stepstorm run $(ARGS)

test: setup
	$(BIN)/python -m pytest -n 2 $(ARGS)

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

mutants: setup
	$(BIN)/python -m stepstorm.fixtures.mutants --seed 1 --seed 2 --seed 3 --examples 40 > reports/mutants.md

docs: setup
	$(BIN)/stepstorm clauses --markdown > docs/clauses.md

setup: $(INSTALLED)

$(INSTALLED): pyproject.toml
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --disable-pip-version-check -e ".[dev]"
	touch $@
