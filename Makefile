PYTHON ?= python3
BIN := .venv/bin
READY := .venv/ready
SLOW := tests/differential tests/histories tests/workers/test_restarts.py
SLOW += tests/crashes/test_crash_at_every_write.py tests/crashes/test_unreliable_cloud.py
SLOW += tests/conformance tests/services tests/adoption tests/reports tests/heat_types/test_same_as_heat.py
SLOW += tests/kinds tests/locations
SLOW += $(patsubst %,tests/safety/test_%.py,api_consent duplicates floating_ip_bindings interrupted_updates network_changes)
QUICK := -q -n 4 $(addprefix --ignore ,$(SLOW))
QUIETLY := --quiet --disable-pip-version-check --no-compile
INSTALL := $(BIN)/pip install $(QUIETLY)
TEST_TOOLS := grimp hypothesis pytest pytest-timeout pytest-xdist
# Each dependency that pyproject.toml gives a lowest version for, pinned to that version.
FLOORS = $(shell sed -n '/^dependencies/,/^dev/s/.*\(".*\)>=\(.*"\).*/\1==\2/p' pyproject.toml)

# Only what is imported gets compiled, and then only once.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: setup demo test test-slow test-postgresql test-temporal test-provider test-newest test-oldest lint lock

setup: $(READY)

$(READY): pyproject.toml requirements.lock
	$(PYTHON) -m venv .venv
	$(INSTALL) 'pip>=25'  # The one that Python 3.11 comes with takes twice as long.
	$(INSTALL) --no-deps -r requirements.lock
	$(INSTALL) --no-deps -e .
	touch $@

demo: $(READY)
	PATH="$(CURDIR)/$(BIN):$$PATH" examples/demo.sh

test: $(READY)
	$(BIN)/pytest $(QUICK)

test-slow: $(READY)
	$(BIN)/pytest -q -n 4 $(SLOW)

# Needs PostgreSQL's server programs.
test-postgresql: $(READY)
	$(BIN)/pytest -q -n 4 --postgresql tests/state tests/crashes

# Needs them too, and `temporal` on PATH. These tests mostly wait, so many run side by side.
test-temporal: $(READY)
	$(BIN)/pytest -q -n 6 --temporal tests/workers --ignore tests/workers/test_restarts.py

# This target and the next need micromamba.
test-provider: $(READY)
	micromamba create --quiet --yes -p $(CURDIR)/.venv/tofu -c conda-forge opentofu terraform-provider-openstack=1.31
	TOFU_PREFIX=$(CURDIR)/.venv/tofu $(BIN)/pytest -q tests/differential/test_terraform_provider.py

test-newest:
	micromamba create --quiet --yes -p $(CURDIR)/.venv/newest -c conda-forge python pip
	.venv/newest/bin/pip install $(QUIETLY) $(TEST_TOOLS) -e '.[postgresql,temporal]'
	.venv/newest/bin/pytest $(QUICK)

test-oldest:
	$(PYTHON) -m venv .venv/oldest
	.venv/oldest/bin/pip install $(QUIETLY) $(TEST_TOOLS) $(FLOORS) -e .
	.venv/oldest/bin/pytest $(QUICK)

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Needs uv.
lock:
	uv pip compile --quiet --universal --python-version 3.11 --extra dev --no-header --no-annotate pyproject.toml -o requirements.lock
