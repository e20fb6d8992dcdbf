PYTHON ?= python3
BIN := .venv/bin

.PHONY: run test lint requirements migration

run: .venv/app-installed
	$(BIN)/reviewkit serve

test: .venv/tools-installed
	$(BIN)/pytest -n auto --maxprocesses 4

lint: .venv/tools-installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

requirements: .venv/tools-installed
	$(BIN)/uv pip compile --quiet --universal --python-version 3.11 --no-annotate \
		--custom-compile-command "make requirements" pyproject.toml --output-file requirements.txt

migration:
	$(BIN)/python -m reviewkit.db.migrations
	$(BIN)/ruff format --quiet reviewkit/db/migrations/versions

.venv/app-installed: pyproject.toml requirements.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --requirement requirements.txt --editable .
	touch $@

.venv/tools-installed: .venv/app-installed
	$(BIN)/pip install --quiet --constraint requirements.txt --editable ".[dev]"
	touch $@
