# Each target installs what it needs into .venv. Where uv is missing, it is first installed into .tools.
PYTHON ?= python3
UV := $(or $(shell command -v uv),.tools/bin/uv)
RUN := $(UV) run --no-default-groups

.PHONY: demo test lint wheel bench pins

demo: | $(UV)
	$(RUN) spotmesh demo $(ARGS)

test: | $(UV)
	$(RUN) --group test pytest -n 3 $(ARGS)

lint: | $(UV)
	$(RUN) --group lint ruff check .
	$(RUN) --group lint ruff format --check .
	$(RUN) --group lint --group test mypy
	$(UV) pip install --quiet --target .tools/esp32-stubs micropython-esp32-stubs==1.29.0.post1
	$(RUN) --group lint mypy --config-file firmware/mypy.ini
	$(RUN) --group lint lint-imports

wheel: | $(UV)
	$(UV) build --wheel

bench: | $(UV)
	$(RUN) --group test --group peers python -m benchmarks $(ARGS)

.tools/bin/uv:
	$(PYTHON) -m venv .tools
	.tools/bin/python -m pip install --quiet uv

pins: | $(UV)
	$(PYTHON) .ci/pin.py </dev/null
	$(UV) export --upgrade --all-extras --all-groups --no-hashes --no-annotate --no-header | $(PYTHON) .ci/pin.py
