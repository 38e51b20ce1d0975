PYTHON ?= python3
BIN := $(CURDIR)/.venv/bin
export PATH := $(BIN):$(PATH)

.PHONY: setup demo test lint airflow bench pins

setup: .venv/ready

.venv/ready: pyproject.toml constraints.txt
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Carl needs Python 3.11 or later: set PYTHON.")'
	test -x $(BIN)/uv || { $(PYTHON) -m venv .venv && $(BIN)/pip install --quiet --constraint constraints.txt uv; }
	$(BIN)/uv pip install --quiet --compile-bytecode --python .venv --constraint constraints.txt \
		--editable '.[airflow,celery,compare,dev]'
	$(BIN)/python -m compileall -q carl
	touch $@

demo: setup
	$(BIN)/carl demo

# The Airflow tests mostly wait, so they start first and a third process keeps two cores busy.
test: setup
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses 3 --dist loadfile --no-loadscope-reorder

lint: setup
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

airflow: setup
	$(BIN)/python -m docker.local

bench: setup
	$(BIN)/python -m benchmarks

pins:
	$(BIN)/uv pip compile --quiet --universal --no-header --no-annotate --all-extras --python-version 3.11 \
		pyproject.toml --output-file constraints.txt
