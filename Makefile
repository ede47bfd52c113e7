PYTHON ?= python3
BIN := .venv/bin
RUNS := runs/demo
REPO := $(RUNS)/textstats
GIT := git -C $(REPO)
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check --constraint constraints.txt

.PHONY: demo test test-slow lint

demo: .venv/.base
	@rm -rf $(RUNS)
	@mkdir -p $(RUNS) && cp -r examples/repository $(REPO)
	@$(GIT) init -q && $(GIT) add . && $(GIT) -c user.name=demo -c user.email=demo@example.org commit -qm 'Add textstats'
	@printf '\n== A refactoring passes the tests. What does it break? ==\n\n'
	@$(GIT) apply refactoring.patch && $(GIT) --no-pager diff
	$(BIN)/coevolve diff --repo $(REPO) --python .venv --out $(RUNS)/diff || test $$? = 1
	@$(GIT) checkout -q .
	@printf '\n== A method of the same package is made faster ==\n\n'
	$(BIN)/coevolve init repository $(RUNS)/keywords --repo $(REPO) --python .venv \
		--from textstats/document.py:Document.keywords --workload $(REPO)/workload.py
	$(BIN)/coevolve run $(RUNS)/keywords --out $(RUNS)/fast
	@printf '\n== A program and its tests evolve against each other ==\n\n'
	$(BIN)/coevolve run examples/repair --out $(RUNS)/repair
	@printf '\n== A retrieval pipeline is tuned ==\n\n'
	$(BIN)/coevolve run examples/retrieval --out $(RUNS)/retrieval

# The tests start hundreds of processes. Under PYTHONDONTWRITEBYTECODE, each would compile the package again.
test: .venv/.dev
	@$(BIN)/python -m compileall -q src
	$(BIN)/python -m pytest --numprocesses auto --dist loadgroup -m 'not slow' $(ARGS)

test-slow: .venv/.dev
	@$(BIN)/python -m compileall -q src
	$(BIN)/python -m pytest --numprocesses auto --dist loadgroup -m slow $(ARGS)

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("coevolve needs Python 3.11 or newer: make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv

.venv/.base: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) --editable . pytest
	@touch $@

.venv/.dev: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) --editable '.[dev]'
	@touch $@ .venv/.base
