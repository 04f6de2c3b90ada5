PYTHON ?= python3
BIN := .venv/bin

.PHONY: bench demo fuzz test test-systemd lint

demo: .venv/.run
	$(BIN)/nird demo

test: .venv/.dev
	$(BIN)/pytest -q -n auto

test-systemd: .venv/.dev
	$(BIN)/pytest -v -m booted tests/systemd

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/.bench
	$(BIN)/python -m benchmarks $(ONLY)

fuzz: .venv/.fuzz
	nice $(BIN)/python tests/fuzz/readers.py $(or $(FUZZ_SECONDS),120) $(ONLY)

.venv/.run: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install -q -e .
	touch $@

.venv/.dev: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install -q -e ".[dev]"
	touch $@ .venv/.run

.venv/.bench: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install -q -e ".[bench]"
	touch $@ .venv/.run

.venv/.fuzz: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install -q -e ".[fuzz]"
	touch $@ .venv/.run
