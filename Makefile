PYTHON ?= python3
BIN := .venv/bin
DEMO := models/demo

.PHONY: install demo test lint

install: .venv/installed

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable ".[dev,paper,serve,faiss-cpu,elasticsearch,opensearch]"
	touch $@

demo: install
	$(BIN)/python examples/demo.py $(DEMO)

test: install
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses 2 --dist loadfile

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
