PYTHON ?= python3
BIN := .venv/bin
LOWEST := .venv/lowest
# Between them, these reach every dependency.
LOWEST_TESTS ?= $(addprefix tests/,config tables reports web plugin_api plugins/outputs test_estimators.py \
	plugins/readers/test_expected.py plugins/readers/test_xlsx.py plugins/readers/test_matlab.py \
	calibration/test_imported.py cli/test_inspect.py daemon/watch/test_renames.py \
	scenarios/test_compatibility.py scenarios/test_demo.py)

.PHONY: bench demo fuzz test test-lowest test-systemd lint

demo: .venv/.run
	$(BIN)/nird demo

test: .venv/.dev
	$(BIN)/pytest -q -n 4 --dist worksteal

test-lowest: .venv/.uv
	$(BIN)/uv venv -q --clear --python $(BIN)/python $(LOWEST)
	$(BIN)/uv pip install -q --system-certs --python $(LOWEST) --resolution lowest-direct --only-binary :all: -e ".[test]"
	$(LOWEST)/bin/pytest -q -n auto $(LOWEST_TESTS)

test-systemd: .venv/.dev
	$(BIN)/pytest -v -m booted tests/service

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/.bench
	$(BIN)/python -m benchmarks $(ONLY)

fuzz: .venv/.fuzz
	nice $(BIN)/python tests/fuzz/readers.py $(or $(FUZZ_SECONDS),120) $(ONLY)

# The marker comes last, so that a failed attempt is made again.
.venv/.made:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11))' || \
		{ echo "nird needs Python 3.11 or later. Install it, or name it: make PYTHON=python3.11" >&2; exit 1; }
	@$(PYTHON) -m venv .venv || \
		{ echo "Could not make .venv. On Debian or Ubuntu, run: apt install python3-venv" >&2; exit 1; }
	@touch $@

.venv/.run: pyproject.toml | .venv/.made
	$(BIN)/pip install -q -e .
	touch $@

.venv/.dev .venv/.bench .venv/.fuzz: .venv/.%: pyproject.toml | .venv/.made
	$(BIN)/pip install -q -e ".[$*]"
	touch $@ .venv/.run

.venv/.uv: | .venv/.made
	$(BIN)/pip install -q "uv>=0.11"
	touch $@
