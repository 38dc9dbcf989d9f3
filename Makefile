PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check --constraint constraints.txt
# Installing compiles the translations, so a changed catalogue installs again.
INPUTS := pyproject.toml constraints.txt $(wildcard hermes_web/locale/*/LC_MESSAGES/*.po)
BIOME := npx --yes @biomejs/biome@2.6.12
PYTEST := $(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist loadfile

.PHONY: run demo setup lint check test test-hermes test-providers format messages reference bench constraints

run: .venv/installed
	$(BIN)/hermes-web serve

demo: .venv/installed
	$(BIN)/hermes-web demo

setup: .venv/installed-dev
	$(BIN)/python -m compileall -q hermes_web memory sessions skills
	$(BIN)/python -m scripts.prepare_tests
	$(BIN)/python -m scripts.prepare_model

lint: .venv/installed-dev
	$(BIN)/ruff format --check .
	$(BIN)/ruff check .
	$(BIN)/djlint --check --lint --quiet templates
	$(BIOME) check --error-on-warnings
	$(BIN)/mypy
	$(BIN)/lint-imports --no-logo

check: lint
	$(PYTEST) --quick -rfE

test: setup lint
	$(PYTEST)

test-hermes: .venv/installed-dev
	@test -x "$$(command -v "$(HERMES)")" || { echo "Name the command: make test-hermes HERMES=/path/to/hermes"; exit 2; }
	$(BIN)/pytest tests/contract --quiet --tb=short --hermes="$$(command -v "$(HERMES)")"

test-providers: .venv/installed-dev
	$(BIN)/python -m scripts.prepare_providers
	$(BIN)/pytest tests/providers/servers

format: .venv/installed-dev
	$(BIN)/ruff check --fix-only --quiet .
	$(BIN)/ruff format .
	# djlint fails when it changed something, and one pass can leave work for the next.
	for pass in 1 2 3; do $(BIN)/djlint --reformat --quiet templates && exit; done; exit 1
	$(BIOME) check --write

messages: .venv/installed-dev
	$(BIN)/python -m scripts.messages

reference: .venv/installed-dev
	$(BIN)/python -m scripts.reference

bench: setup
	$(BIN)/python -m benchmarks $(ONLY)

constraints: .venv/installed-dev
	$(BIN)/uv pip compile --quiet --universal --all-extras --no-header --no-annotate \
		--python-version 3.11 --output-file constraints.txt pyproject.toml

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/installed: $(INPUTS) | $(BIN)/python
	$(INSTALL) --editable .
	touch $@

.venv/installed-dev: $(INPUTS) | $(BIN)/python
	$(INSTALL) --editable '.[dev]'
	touch $@ .venv/installed
