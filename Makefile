PYTHON ?= python3
BIN := .venv/bin
COVERAGE := $(CURDIR)/.coverage_cache
# uv installs in seconds what takes pip minutes.
PIP := $(if $(shell command -v uv),uv pip install --python $(BIN)/python,$(BIN)/pip install --disable-pip-version-check)

.PHONY: demo test quick lint pytest quick-pytest programs bench install chromium

# Hundreds of processes start in the tests, and each would compile the source anew.
unexport PYTHONDONTWRITEBYTECODE

demo: install chromium
	$(BIN)/sayso demo

test:
	@$(MAKE) --no-print-directory -j 2 lint pytest

quick:
	@$(MAKE) --no-print-directory -j 2 lint quick-pytest

quick-pytest: .venv/dev
	$(BIN)/pytest -n 2 -q -m 'not programs and not slow'

# More workers than cores, because the tests spend much of their time waiting on real processes.
pytest: .venv/dev programs
	scripts/system-packages browser
	@# Compiles the tests once, where each worker would.
	$(BIN)/pytest --collect-only -qq >/dev/null || true
	@rm -rf $(COVERAGE) && mkdir $(COVERAGE)
	COVERAGE_FOLDER=$(COVERAGE) $(BIN)/pytest -n 4 --no-loadscope-reorder -q --durations 10
	@COVERAGE_FOLDER=$(COVERAGE) $(BIN)/python -m tests.harness.covered

programs:
	scripts/system-packages tests

lint: .venv/dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

# Some rows only: make bench ROWS="single fifty"
bench: .venv/dev programs
	$(BIN)/python -m bench $(ROWS)

install: .venv/installed

chromium: install
	scripts/system-packages browser

.venv/installed: pyproject.toml constraints.txt
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Sayso needs Python 3.11 or later: make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv
	$(PIP) --quiet -c constraints.txt -e .
	@touch $@

# Compiling takes a third of pip's time, and most of what it installs is never imported.
.venv/dev: PIP += --no-compile
.venv/dev: .venv/installed
	$(PIP) --quiet -c constraints.txt -e '.[dev]'
	@# The tests use only its pages, and its dependencies are large.
	$(PIP) --quiet -c constraints.txt --no-deps miniwob
	@touch $@
