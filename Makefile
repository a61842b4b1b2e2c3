PYTHON ?= python3
BIN := .venv/bin
# Python compiles the modules that it uses, which are few of those installed.
PIP := $(BIN)/python -m pip install --quiet --no-compile --constraint constraints.txt
# Grouped by file, and in the folders' order, so that each worker starts a shared service once.
PYTEST := OMP_NUM_THREADS=1 $(BIN)/python -m pytest -n 3 --dist loadfile --no-loadscope-reorder \
	--durations 20

.PHONY: install develop demo test coverage lint benchmark openapi constraints

install: .venv/.serving

develop: .venv/.developing

demo: install
	@$(BIN)/python -m demo

test: develop
	$(PYTEST)

coverage: develop
	$(PYTEST) --cov

lint: develop
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

benchmark: develop
	$(BIN)/python -m benchmarks.speed

openapi: install
	$(BIN)/python -m ocuscreen.api.openapi > openapi.yaml

# Existing pins are kept unless pyproject.toml rules them out.
constraints: | $(BIN)/pip
	$(PIP) uv
	$(BIN)/uv pip compile pyproject.toml --all-extras --universal --python-version 3.11 \
		--no-header --no-annotate --quiet --output-file constraints.txt

# The passwords for docker-compose.yml. An existing file is left alone.
.env:
	umask 077; sh compose/make-env.sh > $@.new && mv $@.new $@

# pip's script is the last thing made, so a set-up that failed is tried again.
$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and \
		"ocuscreen needs Python 3.11 or later: run make with PYTHON=python3.11")'
	$(PYTHON) -m venv .venv

.venv/.serving: pyproject.toml constraints.txt | $(BIN)/pip
	@echo "Installing ocuscreen into .venv. The first time takes a minute or two."
	@$(PIP) --editable .
	@touch $@

.venv/.developing: pyproject.toml constraints.txt | $(BIN)/pip
	@echo "Installing ocuscreen, torch and the test tools into .venv. That is about 7 GB."
	@$(PIP) --editable '.[train,dev]'
	@touch $@ .venv/.serving
