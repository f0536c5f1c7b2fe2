PYTHON ?= python3
PORT ?= 8000
BIN := .venv/bin
DPRINT := node_modules/.bin/dprint

.PHONY: run test test-stack lint format install pin

run: install
	exec $(BIN)/pokeladder up --port $(PORT)

test: install
	@# The tests start many processes, which would each compile these if bytecode is not written.
	@$(BIN)/python -m compileall -q src bots rating ladder worker
	$(BIN)/pytest --numprocesses=2 --dist=loadfile --no-loadscope-reorder -m "not stack"

test-stack: install
	$(BIN)/pytest --numprocesses=2 --dist=loadfile --no-loadscope-reorder -m stack

lint: install node_modules/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/djlint --check templates
	@# djlint does not wrap text, so a long line has to be broken by hand.
	@! grep -rnE '.{201}' templates || { echo "Break these lines: each is over 200 characters."; exit 1; }
	$(DPRINT) check
	$(BIN)/mypy
	$(BIN)/lint-imports

format: install node_modules/installed
	$(BIN)/ruff format .
	$(BIN)/djlint --reformat --quiet --warn templates
	$(DPRINT) fmt

install: .venv/installed

.venv/installed: pyproject.toml requirements.txt
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11))' || { \
		echo "Pokéladder needs Python 3.11 or newer. Name one with: make PYTHON=python3.12"; exit 1; }
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --disable-pip-version-check -c requirements.txt -e '.[dev]'
	touch $@

node_modules/installed: package.json
	npm install --include=dev --no-package-lock --ignore-scripts --no-audit --no-fund
	touch $@

# Rewrites requirements.txt from pyproject.toml. Needs uv.
pin:
	uv pip compile --quiet --universal --python-version 3.11 --extra dev --no-header \
		--no-annotate pyproject.toml -o requirements.txt
