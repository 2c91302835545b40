PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --constraint constraints.txt --editable

.PHONY: demo test test-slow check benchmarks arm docs

# In a terminal it serves its page until Ctrl-C. Anywhere else nobody could stop it, so it runs to its end.
demo: .venv/hub
	@test -t 1 || headless=--headless; exec $(BIN)/lamella demo $$headless $(ARGS)

test: .venv/dev
	$(BIN)/pytest -n 2 --dist loadfile $(ARGS)

test-slow: .venv/dev
	$(BIN)/pytest -m slow -n 2 --dist loadfile

check: .venv/dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

benchmarks: .venv/bench
	$(BIN)/python -m benchmarks $(ARGS)

arm: .venv/dev
	$(BIN)/python -m benchmarks.arm

docs: .venv/dev
	$(BIN)/python -m docs.refresh $(ARGS)

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/hub: pyproject.toml constraints.txt | $(BIN)/python
	@echo "Installing Lamella into .venv, which takes a minute or two."
	$(INSTALL) ".[hub]"
	@touch $@

.venv/dev: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) ".[hub,dev]"
	@touch $@ .venv/hub

.venv/bench: .venv/dev
	$(INSTALL) ".[hub,dev,bench]"
	@touch $@
