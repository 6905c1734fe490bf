PYTHON ?= python3
BIN := .venv/bin
UV := $(BIN)/uv
READY := .venv/ready

.PHONY: setup demo test check protos lock benchmark

setup: $(READY)

$(UV):
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet uv

$(READY): pyproject.toml requirements.txt | $(UV)
	$(UV) pip install --quiet --python $(BIN)/python --compile-bytecode -r requirements.txt -e .
	$(BIN)/python -m compileall -q services plugins protos
	touch $@

demo: $(READY)
	$(BIN)/isaes investigate examples/orbit/run --out build/demo

check: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/python protos/generate.py --check

test: check
	$(BIN)/pytest -n 2

protos: $(READY)
	$(BIN)/python protos/generate.py

lock: | $(UV)
	$(UV) pip compile --quiet --universal --python-version 3.11 --no-annotate --custom-compile-command "make lock" \
		--group dev pyproject.toml -o requirements.txt

benchmark: $(READY)
	$(BIN)/python -m benchmarks $(ONLY)
