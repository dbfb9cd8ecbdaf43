PYTHON ?= python3
BIN := .venv/bin
DEMO := build/demo
SOURCES := mlimb_cli tests benchmarks sample_data docs

.PHONY: install demo test test-quick test-install lint check docs bench clean

install: .venv/installed

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable .
	$(BIN)/python -m compileall -q mlimb_cli
	touch $@

.venv/installed-dev: .venv/installed
	$(BIN)/python -m pip install --quiet --editable ".[dev,plot,dask,embed,excel]"
	touch $@

demo: install
	$(BIN)/mlimb measure sample_data/machines.arff
	$(BIN)/mlimb split sample_data/machines.arff -o $(DEMO) --test 0.3
	$(BIN)/mlimb resample $(DEMO)/machines-train.arff -o $(DEMO)/balanced.arff --method ml-ros
	$(BIN)/mlimb train $(DEMO)/balanced.arff -o $(DEMO)/machines.mlimb
	$(BIN)/mlimb evaluate $(DEMO)/machines-test.arff --trained $(DEMO)/machines.mlimb
	$(BIN)/mlimb train sample_data/posts.csv --tags topics -o $(DEMO)/posts.mlimb --threshold f1
	$(BIN)/mlimb compare sample_data/tickets.arff

test: .venv/installed-dev
	$(BIN)/python -m compileall -q mlimb_cli
	$(BIN)/python -m pytest -q -n auto

test-quick: .venv/installed-dev
	$(BIN)/python -m compileall -q mlimb_cli
	$(BIN)/python -m pytest -q -n auto -m 'not slow and not real_data'

test-install:
	PYTHON=$(PYTHON) tests/install.sh

lint: .venv/installed-dev
	$(BIN)/ruff check $(SOURCES)
	$(BIN)/ruff format --check $(SOURCES)
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

check: lint test

# A test fails when the command reference is out of date.
docs: install
	$(BIN)/python docs/generate_commands.py > docs/commands.md
	$(BIN)/python docs/generate_picture.py > docs/measure.svg

# Needs a JDK, Weka and the real data sets: see docs/benchmarks.md. ONLY picks jobs by name.
bench: .venv/installed build/peers/installed
	$(BIN)/python -m compileall -q mlimb_cli
	$(BIN)/python benchmarks/run.py $(ONLY)

build/peers/installed: benchmarks/requirements.txt
	$(PYTHON) -m venv build/peers
	build/peers/bin/python -m pip install --quiet -r $<
	touch $@

clean:
	rm -rf .venv build *.egg-info .hypothesis .mypy_cache .pytest_cache .ruff_cache
