PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/.installed
INSTALLED_JS := tests/js/node_modules/.installed
MEASURE := PYTHONPATH=tests:tests/support $(BIN)/python -m
PYTEST := pytest -n 2 --dist worksteal
QUICK := -m "not slow and not long and not campaign"
MEASURED := -m "not long and not campaign"

# Many tests start a Python of their own, and each would compile the source again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: agent-corpus bench bytecode catalogue chaos-corpus coverage detection docs lint mutants mutation reach reducers reports run setup setup-js test test-campaigns test-long

run: setup
	$(BIN)/stepstorm run $(ARGS)

# The quick tests. If ARGS names a path, then all the tests there, quick or not.
# With STEPSTORM_REQUIRE_COVERAGE=1, as in CI, the slow ones run too, and all must reach the floor.
test: setup setup-js
ifeq ($(STEPSTORM_REQUIRE_COVERAGE)$(ARGS),1)
	rm -rf .coverage-data
	$(BIN)/coverage run -m $(PYTEST) $(MEASURED)
	$(MEASURE) support.coverage_totals $(TOTALS)
else
	$(BIN)/python -m $(PYTEST) $(if $(wildcard $(subst ::, ,$(ARGS))),,$(QUICK)) $(ARGS)
endif

# LONG names the paths to take them from.
test-long: setup setup-js
	$(BIN)/python -m $(PYTEST) -m long $(LONG) $(ARGS)

test-campaigns: setup setup-js
	$(BIN)/python -m $(PYTEST) -m campaign $(ARGS)

# Or each worker of each run compiles the same modules at the same time. The tests report any error.
bytecode: setup
	-$(BIN)/python -m pytest --collect-only > /dev/null

coverage:
	$(MAKE) test STEPSTORM_REQUIRE_COVERAGE=1 ARGS= TOTALS=--save

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: setup
	$(MEASURE) benchmarks.engine_speed
	$(MEASURE) benchmarks.harness_speed
	$(MEASURE) benchmarks.agent_speed

detection: setup setup-js
	$(MEASURE) benchmarks.detection $(ARGS)

reach: setup
	$(MEASURE) benchmarks.reach $(ARGS)

mutation: setup
	$(MEASURE) mutation $(ARGS)

mutants: setup
	$(BIN)/python -m stepstorm.fixtures.mutants --seeds 10 --examples 15 > reports/mutants.md

catalogue: setup
	$(BIN)/python tests/support/bug_page.py
	$(BIN)/python tests/support/shipped_baselines.py

reports: catalogue setup-js
	$(BIN)/python tests/support/publish.py

chaos-corpus: setup
	$(BIN)/python tests/support/chaos_corpus.py $(ARGS)

agent-corpus: setup
	$(BIN)/python tests/support/agent_corpus.py $(ARGS)

reducers: setup
	$(BIN)/python -m stepstorm.fixtures.reducers $(ARGS)

docs: setup
	$(BIN)/stepstorm clauses --markdown > docs/clauses.md
	$(BIN)/python -m stepstorm.harness.targets.stdio.schemas docs/schemas

setup: $(INSTALLED)

# Nothing is compiled here: most of what is installed is never imported.
$(INSTALLED): pyproject.toml
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	$(BIN)/python .ci/install.py -e ".[dev]"
	touch $@

# Without Node there is nothing to install, and the tests that need it skip.
setup-js: $(if $(shell command -v npm),$(INSTALLED_JS))

# package.json pins the versions. A lock file would record one registry's addresses.
$(INSTALLED_JS): tests/js/package.json
	cd tests/js && npm install --no-package-lock --no-audit --no-fund --ignore-scripts
	touch $@
