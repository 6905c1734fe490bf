PYTHON ?= python3
BIN := .venv/bin
UV := $(BIN)/uv
READY := .venv/ready
SERVICE_TESTS := tests/services tests/accounts tests/workflows/test_workflows.py tests/lifecycle/test_deletion.py
ENGINE ?= build/engine

.PHONY: setup demo test check protos lock worker-image images test-compose test-kubernetes benchmark soak faults fuzz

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
	$(BIN)/pytest -n 2 --dist loadgroup
	$(BIN)/pytest -n 2 --dist loadgroup --servers $(SERVICE_TESTS)

protos: $(READY)
	$(BIN)/python protos/generate.py

lock: | $(UV)
	$(UV) pip compile --quiet --universal --python-version 3.11 --no-annotate --custom-compile-command "make lock" \
		--group dev pyproject.toml -o requirements.txt

# The libraries of generated analyses, at the versions that ISAES itself is tested with.
worker-image:
	docker build $(BUILD_OPTIONS) -f deploy/worker.Dockerfile -t $(or $(PF_AI_DOCKER_IMAGE),isaes-worker) .

images: worker-image
	docker build $(BUILD_OPTIONS) -f deploy/service.Dockerfile -t isaes .

# Each needs root, and starts real servers in a network namespace of its own. See docs/cluster.md.
test-compose test-kubernetes: test-%: $(READY)
	unshare --mount tests/deploy/images $(ENGINE) $*
	ISAES_TEST_ENGINE=$(abspath $(ENGINE)) ISAES_TEST_NO_SKIPS=1 unshare --net --pid --mount-proc --kill-child \
		sh -c '$(BIN)/pytest tests/deploy/real_$*.py; exit $$?'

soak: $(READY)
	$(BIN)/python -m tests.soak $(SEED)

faults: $(READY)
	$(BIN)/python -m tests.faults $(COUNT)

benchmark: $(READY)
	$(BIN)/python -m benchmarks $(ONLY)

# atheris stays out of .venv. The target fails if anything was found.
fuzz: $(READY)
	$(UV) pip install --quiet --python $(BIN)/python --target build/fuzz/tools atheris
	rm -rf build/fuzz/findings
	PYTHONPATH=build/fuzz/tools $(BIN)/python -m tests.fuzz build/fuzz $(or $(FUZZ_SECONDS),100)
	rmdir build/fuzz/findings
