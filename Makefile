PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: demo run test lint bench sample clean

demo: $(VENV)/.installed
	@mkdir -p build
	$(BIN)/basketry run data/shop.toml

JOB ?= data/shop.toml

run: $(VENV)/.installed
	@mkdir -p build
	$(BIN)/basketry run "$(JOB)" --if-changed

test: $(VENV)/.installed-test
	$(BIN)/pytest -n auto --maxprocesses 4 --dist loadgroup

lint: $(VENV)/.installed-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# One workload, or several: make bench ONLY="groceries chess"
bench: $(VENV)/.installed-bench
	$(BIN)/python -m tests.benchmarks $(ONLY)

sample:
	$(PYTHON) data/generate.py

clean:
	rm -rf $(VENV) build dist

$(VENV)/.installed: pyproject.toml
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "basketry needs Python 3.11+: make PYTHON=python3.11")'
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet --editable .
	@$(BIN)/python -m compileall -q pipeline
	@touch $@

$(VENV)/.installed-%: $(VENV)/.installed
	$(BIN)/pip install --quiet --editable ".[$*]"
	@touch $@
