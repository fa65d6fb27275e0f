PYTHON ?= python3
BIN := .venv/bin
JOBS ?= 2
LOWEST := .venv-lowest
# The extras whose lowest versions are tested too. PyTorch is gigabytes, so gpu is on request.
EXTRAS ?= dask
# Between them, these use every dependency.
QUICK ?= tests/cli tests/explain tests/export tests/files tests/kernels tests/model tests/page tests/tables \
	tests/methods/gpeae/test_gpu.py tests/methods/laws tests/runtime/test_dask.py tests/studies \
	tests/test_plot.py

# Idle threads that spin would take a core from the other worker.
PYTEST := OMP_WAIT_POLICY=passive OPENBLAS_THREAD_TIMEOUT=4 $(BIN)/pytest -n $(JOBS) --dist loadfile

.PHONY: demo kernels test lint docs lowest

demo: .venv/.base
	$(BIN)/symbed demo

# Once, and not in each worker.
kernels: .venv/.dev
	$(BIN)/python tests/compile_kernels.py

test: kernels
	$(PYTEST)

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# It fails on a broken link. `python docs/redraw.py` refreshes the examples' output and pictures.
docs: .venv/.dev
	$(BIN)/mkdocs build

# The dev tools have no lower bounds, so they are installed around the versions chosen first.
lowest: | $(LOWEST)/bin/uv
	$(LOWEST)/bin/uv pip compile --quiet --python $(LOWEST) --resolution lowest-direct \
		$(addprefix --extra ,$(EXTRAS)) pyproject.toml > $(LOWEST)/versions.txt
	$(LOWEST)/bin/uv pip install --quiet --python $(LOWEST) -r $(LOWEST)/versions.txt -e ".[dev]"
	$(LOWEST)/bin/pytest -n $(JOBS) --dist loadfile $(QUICK)

$(LOWEST)/bin/uv:
	$(PYTHON) -m venv $(LOWEST)
	$(LOWEST)/bin/pip install --quiet uv

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/.base: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet -e .
	touch $@

.venv/.dev: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet uv
	$(BIN)/uv pip install --quiet --python .venv -e ".[dev]"
	touch $@
