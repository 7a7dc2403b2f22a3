# `make demo` and `make test` set up all that they need, in .venv.
PYTHON ?= python3
VENV ?= .venv
TESTS ?= tests
BIN = $(VENV)/bin
INSTALL = $(BIN)/python -m pip install --quiet --no-compile

.PHONY: demo test lint programs

demo: $(VENV)/has-demo
	$(BIN)/likelier demo

test: $(VENV)/has-all programs
	$(BIN)/python -m pytest -n 2 --dist worksteal $(TESTS)

lint: $(VENV)/has-all
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

programs:
	@sh .ci/programs

$(VENV)/has-pip:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 14) and "Likelier needs Python 3.14 or later: make PYTHON=python3.14")'
	$(PYTHON) -m venv $(VENV)
	$(INSTALL) 'pip>=26'
	@touch $@

$(VENV)/has-demo: pyproject.toml $(VENV)/has-pip
	$(INSTALL) --editable '.[demo]'
	@touch $@

$(VENV)/has-all: pyproject.toml $(VENV)/has-pip
	$(INSTALL) --editable '.[all]' --group dev
	@touch $@
