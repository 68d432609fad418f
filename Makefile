PYTHON ?= python3
BIN := .venv/bin
# Three at a time fill two cores, since many tests wait for a lease or a deadline.
WORKERS := 3
PYTEST := $(BIN)/pytest -n $(WORKERS) --dist worksteal
INSTALLED := .venv/installed
INSTALLED_DEV := .venv/installed-dev
# Django 6 needs Python 3.12 or later, so it has an environment of its own.
NEWEST := .venv/newest
NEWEST_PYTHON ?= $(shell scripts/newer-python)
# The TypeScript client, and the MCP servers and clients of the tests, need Node 22 or later.
HAS_NODE := $(shell node -e 'process.exit(parseInt(process.versions.node) < 22 ? 1 : 0)' 2>/dev/null && echo yes)
NODE_MODULES := $(if $(HAS_NODE),$(addsuffix /node_modules/.package-lock.json,tests/node sdk/typescript))
# A quick test never waits, so one worker for each core is enough.
QUICK := --quick -n auto --dist worksteal -rfE

.PHONY: demo quick newest test test-sqlite test-postgres lint bench lock

demo: $(INSTALLED)
	@$(BIN)/waypost demo $(if $(PORT),--port $(PORT))

# The tests that need no other process, on SQLite, with a sample of each long sweep.
quick: $(INSTALLED_DEV)
	TEST_DATABASE_URL= $(BIN)/pytest $(QUICK) --sample

# The same tests with their whole sweeps, on the newest Django that pyproject.toml admits.
newest: $(NEWEST)/installed
	$(NEWEST)/bin/python -m django --version
	TEST_DATABASE_URL= $(NEWEST)/bin/pytest $(QUICK)

# The suite on SQLite, then each test that meets a database on PostgreSQL, with both drivers.
test: test-sqlite test-postgres

test-sqlite: $(INSTALLED_DEV) $(NODE_MODULES)
	TEST_DATABASE_URL= $(PYTEST)

test-postgres: $(INSTALLED_DEV) $(NODE_MODULES)
ifdef TEST_DATABASE_URL
	$(PYTEST)
else
	@echo "Skipped: the second pass, on PostgreSQL and with Celery workers. To run it, install"
	@echo "PostgreSQL and Redis (apt install postgresql redis-server), then: scripts/with-servers make test"
endif

lint: $(INSTALLED_DEV) $(NODE_MODULES)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	PYTHONPATH=. DJANGO_SETTINGS_MODULE=tests.settings $(BIN)/waypost makemigrations --check --dry-run
ifeq ($(HAS_NODE),yes)
	npm --prefix sdk/typescript run lint
else
	@echo "Skipped: tsc and Biome on sdk/typescript. They need Node 22 or later."
endif

bench: $(INSTALLED_DEV)
	scripts/with-servers --durable $(BIN)/python -m benchmarks $(OPTIONS)

.PHONY: chaos
# For example: make chaos OPTIONS="--setup embedded --seed 7"
chaos: $(INSTALLED)
	$(BIN)/python -m chaos $(OPTIONS)

# Needs uv. Run it after changing the dependencies in pyproject.toml.
lock:
	uv pip compile -q pyproject.toml --universal --python-version 3.11 --no-header --no-annotate -o requirements.txt
	uv pip compile -q pyproject.toml --universal --python-version 3.11 --no-header --no-annotate --extra dev -c requirements.txt -o requirements-dev.txt

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Waypost needs Python 3.11 or later. Try: make PYTHON=python3.12")'
	$(PYTHON) -m venv .venv

$(INSTALLED): pyproject.toml requirements.txt | $(BIN)/python
	@echo "Installing Waypost into .venv"
	@$(BIN)/python -m pip install -q -r requirements.txt -e .
	@touch $@

$(INSTALLED_DEV): requirements-dev.txt $(INSTALLED)
	@echo "Installing the test tools into .venv"
	@$(BIN)/python -m pip install -q -r requirements-dev.txt
	@touch $@

%/node_modules/.package-lock.json: %/package-lock.json
	@echo "Installing the packages of $*"
	@cd $* && npm ci --silent --no-audit --no-fund

$(NEWEST)/bin/python:
	$(or $(NEWEST_PYTHON),$(error There is no Python for the newest Django)) -m venv $(NEWEST)

# Every library keeps its pinned version, except Django.
$(NEWEST)/installed: pyproject.toml requirements-dev.txt | $(NEWEST)/bin/python
	@echo "Installing Waypost with the newest Django into $(NEWEST)"
	@grep -v '^django==' requirements-dev.txt >$(NEWEST)/requirements.txt
	@$(NEWEST)/bin/python -m pip install -q -r $(NEWEST)/requirements.txt -e . --upgrade 'django>=6'
	@touch $@
