PYTHON ?= python3
BIN := .venv/bin
LOWEST := .venv/lowest
# tests/conftest.py makes the groups, and puts the longest first. On two cores, a third worker
# fills the time in which the others wait for their servers.
PARALLEL := --numprocesses 3 --dist loadgroup --no-loadscope-reorder
SOURCES := $(shell find frontend/src -type f) frontend/package-lock.json

# Or each worker, and each program that a test starts, would compile the same sources again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: run test test-lowest lint benchmark

run: .venv/installed
	$(BIN)/ambiscope serve

test: .venv/installed
	$(BIN)/pytest $(PARALLEL)

# The dependencies at the lowest versions that pyproject.toml allows, and the test tools around them.
test-lowest: .venv/installed
	$(BIN)/uv venv --quiet --clear --python $(BIN)/python $(LOWEST)
	$(BIN)/uv pip compile --quiet --python $(LOWEST) --resolution lowest-direct pyproject.toml \
		--output-file $(LOWEST)/versions.txt
	$(BIN)/uv pip install --quiet --python $(LOWEST) --constraints $(LOWEST)/versions.txt \
		--editable '.[dev]'
	NUMBA_CACHE_DIR=$(CURDIR)/$(LOWEST)/kernels $(LOWEST)/bin/pytest $(PARALLEL)

lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	npm --prefix frontend run check

benchmark: .venv/installed
	$(BIN)/python -m benchmarks

# The install also builds the page.
.venv/installed: pyproject.toml $(SOURCES)
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable '.[dev]'
	touch $@
