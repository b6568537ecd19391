PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint bench install chromium

demo: install chromium
	$(BIN)/sayso demo

test: lint chromium
	scripts/system-packages tests
	$(BIN)/pytest -n 3 --dist loadfile -q --durations 10

lint: .venv/dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

# Some rows only: make bench ROWS="single fifty"
bench: .venv/dev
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
