PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/installed
SIMULATORS := .venv/simulators
PIP_INSTALL := $(BIN)/python -m pip install --quiet --constraint constraints.txt
DEMO := $(or $(MAJORRL_HOME),$(HOME)/majorrl_runs)/demo-$(shell date +%Y%m%d-%H%M%S)

.PHONY: demo test lint install

demo: $(INSTALLED)
	$(BIN)/majorrl train drones/flock env.start=random --out "$(DEMO)"
	$(BIN)/majorrl render "$(DEMO)" --to "$(DEMO).mp4"
	$(BIN)/majorrl report "$(DEMO)" --to "$(DEMO).html"

# The job tests run alone: with a second Ray on the machine, a job may be sent to the wrong one.
test: $(SIMULATORS)
	$(BIN)/pytest -q --numprocesses 2 --dist worksteal --ignore tests/runtime/test_jobs.py
	$(BIN)/pytest -q tests/runtime/test_jobs.py

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

install: $(SIMULATORS)

$(SIMULATORS): $(INSTALLED)
	$(PIP_INSTALL) --editable '.[atari,minatar,mujoco,openspiel,play,smax,vmas]'
	touch $@

$(INSTALLED): setup.cfg pyproject.toml constraints.txt
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("majorrl needs Python 3.11 or later: run make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv
	$(PIP_INSTALL) --editable '.[test,lint]'
	touch $@
