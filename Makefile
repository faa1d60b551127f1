PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --constraint constraints.txt --editable

# Some tests use real servers, and are skipped where those are neither here nor on the PATH.
SERVERS := .venv/servers

.PHONY: demo test lint servers install benchmarks weights pins

demo: install
	$(BIN)/whoknows demo

install: .venv/installed

test: .venv/installed-all
	PATH="$$PATH:$(CURDIR)/$(SERVERS)/bin" $(BIN)/pytest --numprocesses auto --dist loadfile

lint: .venv/installed-all
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

servers: $(SERVERS)/bin/gitea

$(SERVERS)/bin/gitea: | $(BIN)/python
	micromamba create --quiet --yes --prefix $(CURDIR)/$(SERVERS) --channel conda-forge gitea=1.25 mailpit=1.30

# DATA is a folder of public data: see docs/bench.md.
benchmarks: .venv/installed-all
	$(BIN)/python benchmarks/features.py $(DATA)/messages/usrp.parquet $(DATA)/messages/rust-chat.parquet

weights: .venv/installed-all
	$(BIN)/python benchmarks/live_weights.py $(DATA)

# Pins the newest versions that pyproject.toml allows.
pins:
	folder=$$(mktemp -d) && $(PYTHON) -m venv $$folder \
	  && $$folder/bin/pip install --quiet --editable '.[all,test,lint]' \
	  && $$folder/bin/pip freeze --exclude-editable > constraints.txt && rm -r $$folder

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) .
	touch $@

.venv/installed-all: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) '.[all,test,lint]' --no-compile
	touch .venv/installed $@
