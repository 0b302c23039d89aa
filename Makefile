PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: demo run test test-lowest lint bench sample clean

demo: $(VENV)/.installed
	@mkdir -p build
	$(BIN)/basketry explore data/sales.csv --db build/demo.duckdb --output build/report.html

JOB ?= data/shop.toml

run: $(VENV)/.installed
	@mkdir -p build
	$(BIN)/basketry run "$(JOB)" --if-changed

WORKERS ?= -n auto --maxprocesses 4 --dist loadgroup

test: $(VENV)/.installed-test
	$(BIN)/pytest $(WORKERS)

# The tests that lean most on other libraries, again, with the lowest version of each that pyproject.toml allows.
CORE := $(addprefix tests/,api cli jobs/test_dependencies.py results/test_spreadsheets.py sales/test_layouts.py \
	$(addprefix recommending/test_,offers.py scorer.py substitutes.py) $(addprefix sources/test_,input.py postgres.py) \
	$(addprefix findings/test_,affinities.py periods.py) test_explore.py::test_an_ambiguous_file_gets_explore_s_own_commands_and_an_edited_job_is_kept \
	$(addprefix warehouse/test_,delta.py iceberg.py s3.py export_postgres.py::test_a_column_holds_the_new_values_exactly) \
	mining/test_layout.py clustering/test_clustering.py segmenting/test_segments.py reporting/test_report.py)

test-lowest: $(VENV)/.installed-test
	$(BIN)/uv venv --quiet --clear --python $(BIN)/python build/lowest
	$(BIN)/uv pip compile --quiet --python build/lowest --resolution lowest-direct --no-deps \
		--extra delta --extra iceberg --extra postgres pyproject.toml > build/lowest/versions.txt
	$(BIN)/uv pip install --quiet --python build/lowest --compile-bytecode -c build/lowest/versions.txt --editable ".[test]"
	build/lowest/bin/pytest $(WORKERS) -m "not spark" $(CORE)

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
