PYTHON ?= python3
BIN := .venv/bin
READY := .venv/.installed

# The tests start kubetempo many times, and each start would compile it again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test chaos lint bench manifests lock

demo: $(READY)  ## Start a local cluster and Temporal, and show kubetempo at work
	@exec $(BIN)/kubetempo demo $(ARGS)

test: $(READY)  ## Run the tests against real servers on loopback
	@exec $(BIN)/pytest --numprocesses=2 --dist=loadfile $(ARGS)

chaos: $(READY)  ## Strike with faults, and check that nothing is lost: ARGS="--seed 2 --faults 100"
	@exec $(BIN)/python -m tests.chaos $(ARGS)

lint: $(READY)  ## Check style, types, import direction and the generated manifests
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/kubetempo manifests | diff -u deploy/manifests/crds.yaml -
	$(BIN)/kubetempo manifests --rbac | diff -u deploy/manifests/rbac.yaml -

bench: $(READY)  ## Measure kubetempo against the bare servers, and peers: ARGS="--sinker PATH"
	@exec $(BIN)/python -m benchmarks $(ARGS)

manifests: $(READY)  ## Regenerate the generated files under deploy
	$(BIN)/python -m deploy.generate

lock: $(READY)  ## Pin the dependencies again
	$(BIN)/uv pip compile pyproject.toml --extra dev --universal --python-version 3.11 \
		--no-header --no-annotate --quiet --output-file requirements.lock

$(READY): pyproject.toml requirements.lock
	@$(PYTHON) -c 'import sys; sys.exit("kubetempo needs Python 3.11 or later: make PYTHON=python3.11" if sys.version_info < (3, 11) else 0)'
	@echo "Installing the Python packages into .venv (about a minute)"
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --disable-pip-version-check --requirement requirements.lock --editable .
	@touch $@
