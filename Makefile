# Everything is installed into .venv on first use. `make test PYTHON=python3.12` picks the interpreter.
PYTHON ?= $(shell command -v python3.11 || command -v python3.12 || echo python3)
export PATH := $(CURDIR)/.venv/bin:$(PATH)
BIN := .venv/bin

.PHONY: demo test chaos bench score score-left-out models cluster docs lock java

demo: java .venv/.installed
	$(BIN)/wakeline demo

test: java .venv/.installed-dev node_modules/.installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	npm run --silent check
	$(BIN)/pytest -n 2 --dist loadfile $(TESTS)

chaos: java .venv/.installed-dev
	$(BIN)/python -m tests.chaos $(CHAOS)

bench: java .venv/.installed-dev
	$(BIN)/python -m benchmarks.run $(BENCH)

score: .venv/.installed-dev
	$(BIN)/python -m benchmarks.score $(SCORE)

score-left-out: .venv/.installed-dev
	$(BIN)/python -m benchmarks.score.left_out

models: .venv/.installed-dev
	$(BIN)/python -m benchmarks.recipes

cluster: java .venv/.installed
	flink-conf/cluster $(FLINK)

docs: .venv/.installed
	$(BIN)/python -m jobs.reference docs

lock: $(BIN)/uv
	$(BIN)/uv pip compile setup.cfg --extra dev --python-version 3.11 --no-header --no-annotate -q -o constraints.txt

java:
	@command -v "$${JAVA_HOME:+$$JAVA_HOME/bin/}java" >/dev/null || { \
	  echo "Java 17 or later is needed. Install it, then run make again:"; \
	  if [ "$$(uname)" = Darwin ]; then echo "  brew install openjdk@17"; \
	  else echo "  sudo apt-get install -y default-jre-headless"; fi; exit 1; }

# Only to check the console's JavaScript.
node_modules/.installed: package.json package-lock.json
	@command -v npm >/dev/null || { echo "The tests need Node.js 18 or later: sudo apt-get install -y npm"; exit 1; }
	npm ci --silent --ignore-scripts --no-audit --no-fund
	touch $@

$(BIN)/uv:
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet uv

.venv/.installed: setup.cfg constraints.txt | $(BIN)/uv
	$(BIN)/uv pip install --quiet --python $(BIN)/python --compile-bytecode -c constraints.txt -e .
	touch $@

.venv/.installed-dev: setup.cfg constraints.txt | $(BIN)/uv
	$(BIN)/uv pip install --quiet --python $(BIN)/python --compile-bytecode -c constraints.txt -e '.[dev]'
	touch $@ .venv/.installed
