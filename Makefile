PYTHON ?= python3
PORT ?= 8050
BIN := .venv/bin

.PHONY: demo install test lint pins

demo: install
	$(BIN)/dtu serve --demo --port $(PORT)

install: .venv/installed

test: .venv/installed-dev
	$(BIN)/pytest -q -n auto --maxprocesses 4 --dist loadfile --no-loadscope-reorder

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Needs uv. Add UPGRADE=--upgrade to move to the newest versions.
pins:
	uv pip compile pyproject.toml --extra dev --universal --python-version 3.11 --no-header --no-annotate \
		$(UPGRADE) --quiet --output-file requirements.txt

$(BIN)/python:
	$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Python 3.11 or newer is needed: set PYTHON=")'
	$(PYTHON) -m venv .venv

# If compiling ahead fails, each kernel is still compiled when it is first needed.
.venv/installed: pyproject.toml requirements.txt | $(BIN)/python
	$(BIN)/python -m pip install --quiet --constraint requirements.txt --editable .
	$(BIN)/python -m compileall -q app backend dtu_engine
	-$(BIN)/dtu compile
	touch $@

.venv/installed-dev: pyproject.toml requirements.txt | $(BIN)/python
	$(BIN)/python -m pip install --quiet --constraint requirements.txt --editable '.[dev]'
	$(BIN)/python -m compileall -q app backend dtu_engine
	$(BIN)/dtu compile
	touch $@ .venv/installed
