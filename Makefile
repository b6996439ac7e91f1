PYTHON ?= python$(shell cat .python-version)
BIN := .venv/bin
EXTRAS := atari,export,minatar,mujoco,openspiel,play,s3,smax,vmas,test,lint
PROJECT := setup.cfg pyproject.toml constraints.txt
PIP_INSTALL := $(BIN)/python -m pip install --quiet --constraint constraints.txt
PYTEST := $(BIN)/pytest -q --numprocesses 3 --dist loadfile --no-loadscope-reorder
DEMO := $(or $(MAJORRL_HOME),$(HOME)/majorrl_runs)/demo-$(shell date +%Y%m%d-%H%M%S)

.PHONY: demo test test-all lint install

demo: .venv/installed
	$(BIN)/majorrl train drones/flock env.start=random --out "$(DEMO)"
	$(BIN)/majorrl render "$(DEMO)" --to "$(DEMO).mp4"
	$(BIN)/majorrl report "$(DEMO)" --to "$(DEMO).html"

test: install
	$(PYTEST) -m 'not slow'

test-all: install
	$(PYTEST)

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

install: .venv/extras

.venv/extras: $(PROJECT) | $(BIN)/python
	$(PIP_INSTALL) --editable '.[$(EXTRAS)]'
	touch $@ .venv/installed

.venv/installed: $(PROJECT) | $(BIN)/python
	$(PIP_INSTALL) --editable .
	touch $@

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info[:2] != (3, 14))' || \
		{ echo "majorrl needs Python 3.14, the latest that Ray has: run make PYTHON=/path/to/python3.14"; exit 1; }
	$(PYTHON) -m venv .venv
