PYTHON ?= python3
BIN := .venv/bin
# Without cached bytecode every start takes seconds longer, in tests and benchmarks alike.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: install demo test lint bench

install: .venv/installed

.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --editable ".[dev]"
	touch $@

demo: install
	$(BIN)/matlens fit example-hardness
	$(BIN)/matlens suggest example-hardness --maximize --vary

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

test: install
	$(BIN)/pytest --quiet --numprocesses 2 --dist loadfile

# matminer needs an older pandas, so it has an environment of its own.
.venv-matminer/installed:
	$(PYTHON) -m venv .venv-matminer
	.venv-matminer/bin/python -m pip install --quiet matminer
	touch $@

# The peers that need torch.
.venv-baybe/installed:
	$(PYTHON) -m venv .venv-baybe
	.venv-baybe/bin/python -m pip install --quiet torch==2.13.0 baybe TorchSisso==0.1.8 pyoperon
	touch $@

bench: install .venv-matminer/installed .venv-baybe/installed
	@failed=; for script in benchmarks/bench_*.py; do \
		printf '\n## %s, %s\n' $$script "$$(date +%T)"; \
		$(BIN)/python $$script || failed="$$failed $$script"; \
	done; [ -z "$$failed" ] || { echo "Failed:$$failed"; exit 1; }
