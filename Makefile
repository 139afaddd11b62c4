PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --constraint constraints.txt

.PHONY: run test lint benchmark

run: .venv/.installed
	@exec $(BIN)/cbir serve

test: .venv/.installed-test
	$(BIN)/pytest $(ARGS)

lint: .venv/.installed-test .venv/.installed-lint
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

benchmark: .venv/.installed-test .venv/.installed-benchmark
	$(BIN)/python -m benchmarks $(ARGS)

.venv/.installed: pyproject.toml constraints.txt
	@echo "Setting up .venv. This takes a few minutes, once."
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	$(INSTALL) --editable .
	@touch $@

# One extra from pyproject.toml, as in `make .venv/.installed-deep`.
.venv/.installed-%: .venv/.installed
	$(INSTALL) --editable '.[$*]'
	@touch $@
