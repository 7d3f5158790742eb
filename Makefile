PYTHON ?= python3
BIN := .venv/bin
# `make run ARGS="--port 9000"` and `make test ARGS="-k sheets"` pass options on.
ARGS ?=

.PHONY: run test lint bench

run: .venv/.app
	$(BIN)/reviewapp serve --demo $(ARGS)

test: .venv/.dev
	$(BIN)/pytest -n 2 --dist loadfile $(ARGS)

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	REVIEWAPP_DATA_DIR=.venv/lint-data $(BIN)/mypy
	REVIEWAPP_DATA_DIR=.venv/lint-data $(BIN)/python manage.py makemigrations --check --dry-run

bench: .venv/.dev
	$(BIN)/python -m tests.benchmarks $(ARGS)

$(BIN)/uv:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Reviewapp needs Python 3.11 or later. Name one: make PYTHON=python3.12")'
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet uv

SYNC := $(BIN)/uv sync --quiet --frozen --inexact --python $(BIN)/python

.venv/.app: pyproject.toml uv.lock | $(BIN)/uv
	$(SYNC) --no-dev --extra postgres
	@touch $@

.venv/.dev: pyproject.toml uv.lock | $(BIN)/uv
	$(SYNC) --all-extras
	@touch $@ .venv/.app
