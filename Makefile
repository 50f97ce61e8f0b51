# The front door. Every target installs what it needs: system packages with apt, the rest in .venv/.
PYTHON ?= python3
JOBS ?= $(shell nproc)

BUILD_PACKAGES := g++ cmake ninja-build python3-dev python3-venv libns3-dev libpcap-dev zlib1g-dev
TEST_PACKAGES := git libgtest-dev tshark tcpdump iperf3 iproute2 iputils-ping ethtool nftables curl

BIN := .venv/bin
NATIVE_SOURCES := $(shell find nic switch sim controller/native cmake p4src topologies -type f \
                          -not -name '*.pyc') CMakeLists.txt pyproject.toml
CXX_FILES := $(shell find nic switch sim controller tests bench -name '*.h' -o -name '*.cc')

.PHONY: build demo test test-all lint format test-cpp bench recording p4 clean build-packages test-packages

build: $(BIN)/.built

demo: build
	@$(BIN)/hopscope demo -o runs/demo-$$(date +%Y%m%d-%H%M%S)

test: lint test-cpp
	$(BIN)/pytest -m 'not slow'

test-all: lint test-cpp
	$(BIN)/pytest

lint: $(BIN)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/clang-format --dry-run --Werror $(CXX_FILES)
	$(BIN)/mypy

format: $(BIN)/.dev
	$(BIN)/ruff check --fix-only --quiet .
	$(BIN)/ruff format .
	$(BIN)/clang-format -i $(CXX_FILES)

# $(call cmake_build,FOLDER,OPTIONS)
cmake_build = cmake -S . -B build/$(1) -G Ninja --log-level=WARNING -DHOPSCOPE_WERROR=ON \
                    -DPython_EXECUTABLE="$(CURDIR)/$(BIN)/python" $(2) && \
              cmake --build build/$(1) -j $(JOBS)

test-cpp: $(BIN)/.dev
	$(call cmake_build,test,-DCMAKE_BUILD_TYPE=Release -DHOPSCOPE_TESTS=ON -DHOPSCOPE_BENCH=ON)
	build/test/tests/cpp/unit_tests --gtest_brief=1
	$(call cmake_build,sanitize,-DCMAKE_CXX_FLAGS=-O1 -DHOPSCOPE_TESTS=ON -DHOPSCOPE_SANITIZE=ON)
	build/sanitize/tests/cpp/unit_tests --gtest_brief=1

bench: build
	$(call cmake_build,bench,-DCMAKE_BUILD_TYPE=Release -DHOPSCOPE_SIM=OFF -DHOPSCOPE_BENCH=ON)
	$(BIN)/python bench/run.py build/bench/bench/pipeline_bench

recording: $(BIN)/.dev
	HOPSCOPE_RECORD=1 $(BIN)/pytest tests/p4/test_differential.py -k recording

p4:
	$(PYTHON) p4src/compile.py

clean:
	rm -rf .venv build

build-packages:
	@scripts/install-packages $(BUILD_PACKAGES)

test-packages:
	@scripts/install-packages $(BUILD_PACKAGES) $(TEST_PACKAGES)

$(BIN)/.created: | build-packages
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet scikit-build-core nanobind
	@touch $@

# The package is installed in editable mode, so only a change to native code needs a new build.
INSTALL := $(BIN)/pip install --quiet --no-build-isolation --config-settings=build-dir=build/package

$(BIN)/.built: $(BIN)/.created $(NATIVE_SOURCES)
	@$(BIN)/python p4src/compile.py --check
	@echo "Building hopscope. The first time takes a few minutes."
	@CMAKE_BUILD_PARALLEL_LEVEL=$(JOBS) $(INSTALL) --editable .
	@touch $@

$(BIN)/.dev: pyproject.toml | $(BIN)/.built test-packages
	$(INSTALL) --editable '.[dev]'
	@touch $@
