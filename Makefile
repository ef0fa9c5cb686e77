PYTHON ?= python$(file <.python-version)
BIN := .venv/bin
SCHEMATHESIS := .venv/fuzz/bin/schemathesis
UV := .venv/uv/bin/uv
RELEASE ?= 071210e
BENCHMARKS ?= costs variations sizes footprint usage hosts formats streaming gate responses knowledge containment confinement

.PHONY: run test test-slow lint bench race chaos fuzz constraints upgrade-dump

run: .venv/installed
	$(BIN)/toolq up $(ARGS)

# The tests start hundreds of processes, which may not be allowed to keep their bytecode.
test: .venv/installed-dev
	$(BIN)/python -m compileall -q toolq toolq_cli orchestrator workers tool_plugins migrations
	$(BIN)/pytest --numprocesses 3 --dist loadgroup -m "not slow" $(ARGS)

test-slow: .venv/installed-dev
	$(BIN)/pytest -m slow $(ARGS)

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/installed-dev
	for name in $(BENCHMARKS); do $(BIN)/python -m bench.$$name || exit; done
	$(MAKE) race

# It needs root and npm, and fails unless toolq's lead is twofold in each workload.
race: .venv/installed $(UV)
	PATH="$(CURDIR)/$(dir $(UV)):$$PATH" uv run bench/rig/race.py --toolq $(BIN)/toolq \
		$(or $(ARGS),--peers restate celery restate-inline dbos-inline langgraph --repeats 3)

chaos: .venv/installed-dev
	$(BIN)/python -m chaos $(ARGS)

fuzz: .venv/installed-dev $(SCHEMATHESIS)
	$(BIN)/python -m tests.fuzz $(SCHEMATHESIS) $(ARGS)

# Regenerates the data that tests/upgrade opens, with the code of the commit RELEASE.
upgrade-dump:
	rm -rf .venv/release && mkdir -p .venv/release
	git archive $(RELEASE) | tar -x -C .venv/release
	$(MAKE) -C .venv/release .venv/installed
	.venv/release/$(BIN)/pip install --quiet psutil
	.venv/release/$(BIN)/python -m tests.upgrade.record

# Pins the newest versions that pyproject.toml allows.
constraints:
	rm -rf .venv
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable '.[dev]'
	$(BIN)/pip freeze --exclude-editable > constraints.txt

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml constraints.txt | $(BIN)/pip
	@echo "Installing toolq's packages into .venv"
	$(BIN)/pip install --quiet --constraint constraints.txt --editable .
	@touch $@

.venv/installed-dev: pyproject.toml constraints.txt | $(BIN)/pip
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[dev]'
	@touch $@ .venv/installed

# It needs an older jsonschema-rs than toolq does, so it has an environment of its own.
$(SCHEMATHESIS):
	$(PYTHON) -m venv .venv/fuzz
	$(@D)/pip install --quiet 'schemathesis==4.32.*'

$(UV):
	$(PYTHON) -m venv .venv/uv
	$(@D)/pip install --quiet 'uv==0.14.*'
