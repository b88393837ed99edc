PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test soak lint

demo: .venv/ready
	$(BIN)/peis demo

test: .venv/ready
	$(BIN)/pytest

soak: .venv/ready
	PEIS_SOAK=1 $(BIN)/pytest -m long

lint: .venv/ready
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

.venv/ready: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable ".[all,dev]"
	touch $@
