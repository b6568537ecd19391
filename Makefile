PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint pytest programs bench install chromium

# Hundreds of processes start in the tests, and each would compile the source anew.
unexport PYTHONDONTWRITEBYTECODE

demo: install chromium
	$(BIN)/sayso demo

test:
	@$(MAKE) --no-print-directory -j 2 lint pytest

# More workers than cores, because the tests spend much of their time waiting on real processes.
pytest: .venv/dev programs
	scripts/system-packages browser
	@# Compiles the tests once, where each worker would.
	$(BIN)/pytest --collect-only -qq >/dev/null || true
	$(BIN)/pytest -n 4 --no-loadscope-reorder -q --durations 10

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
	$(BIN)/pip install --quiet --disable-pip-version-check -c constraints.txt -e .
	@touch $@

.venv/dev: .venv/installed
	$(BIN)/pip install --quiet --disable-pip-version-check -c constraints.txt -e '.[dev]'
	@# The tests use only its pages, and its dependencies are large.
	$(BIN)/pip install --quiet --disable-pip-version-check -c constraints.txt --no-deps miniwob
	@touch $@
