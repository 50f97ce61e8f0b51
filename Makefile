# The front door. Every target installs what it needs: system packages with apt, the rest in .venv/.
PYTHON ?= python3
JOBS ?= $(shell nproc)

BUILD_PACKAGES := g++ cmake ninja-build python3-dev python3-venv libns3-dev libpcap-dev zlib1g-dev \
                  libarchive-dev libprotobuf-dev protobuf-compiler clang libbpf-dev
LAB_PACKAGES := mininet net-tools iproute2 ethtool nftables util-linux tcpdump iputils-ping iperf3
TEST_PACKAGES := $(LAB_PACKAGES) git libgtest-dev traceroute tshark curl openssl zstd lz4
AARCH64_PACKAGES := g++-aarch64-linux-gnu qemu-user

BIN := .venv/bin
TOOLS := $(CURDIR)/build/tools/usr/bin:$(CURDIR)/build/tools/usr/sbin
NATIVE_SOURCES := $(shell find clock nic switch sim controller/native cmake p4src topologies integrations -type f \
                          -not -name '*.pyc' -not -path 'sim/experiments/*') \
                   controller/hopscope/targets/sim/protocol.proto CMakeLists.txt pyproject.toml
CXX_FILES := $(shell find clock nic switch sim controller tests bench -name '*.h' -o -name '*.cc' -o -name '*.c')

.PHONY: build demo lab test test-real-time test-all test-oldest test-newest-ns3 test-threads lint format docs test-cpp test-cpp-optimised test-cpp-sanitised fuzz bench-queries aarch64 bench bench-decode bench-live bench-peers \
        bench-baseline bench-clocks bench-growth bench-record bench-scale bench-serve bench-tofino figures recording p4 tofino proto clean build-packages test-packages

build: $(BIN)/.built

demo: build
	@$(BIN)/hopscope demo -o runs/demo-$$(date +%Y%m%d-%H%M%S)

lab: build
	@scripts/install-packages $(LAB_PACKAGES)
	@echo 'Try: sudo env "PATH=$$PATH" $(BIN)/hopscope lab run topologies/scenarios/lab.yaml -o runs/lab'

ON_EACH_CORE = --numprocesses $(JOBS) --dist worksteal

# $(call pytest,COMMAND,FILTER) uses each core, and then runs the tests that keep real time.
pytest = $(1) -m 'not alone $(2)' $(ON_EACH_CORE) && $(1) -m 'alone $(2)'

# The tests that keep real time mostly wait, so the compilers and checkers run beside them, at a low priority.
CHECKS = $(MAKE) --no-print-directory --jobs --output-sync=target lint test-cpp build/p4runtime-shell/.installed

test:
	@$(CHECKS) test-real-time
	$(BIN)/pytest -m 'not alone and not slow' $(ON_EACH_CORE)

test-real-time: $(BIN)/.dev
	$(BIN)/pytest -m 'alone and not slow'

test-all:
	@$(CHECKS)
	@$(MAKE) --no-print-directory aarch64 $(BIN)/.slow-tests test-oldest test-newest-ns3 test-threads
	$(call pytest,PATH="$(TOOLS):$$PATH" $(BIN)/pytest)

# Builds and tests with each requirement at its lower bound. These tests use all of them.
OLDEST_TESTS := tests/cli tests/clocks/test_plans.py tests/decode/test_net_decode.py tests/diagnose/test_causes.py \
                tests/live tests/model tests/outputs tests/replay tests/store tests/sweeps tests/test_docs.py

test-oldest: build/oldest/.built build/p4runtime-shell/.installed
	$(call pytest,build/oldest/bin/pytest $(OLDEST_TESTS),and not slow)

build/oldest/.created: pyproject.toml scripts/oldest-requirements | test-packages
	$(PYTHON) -m venv --clear $(@D)
	$(@D)/bin/python scripts/oldest-requirements > $(@D)/requirements.txt
	$(@D)/bin/pip install --quiet -r $(@D)/requirements.txt jsonschema 'mkdocs<2' pytest pytest-timeout pytest-xdist
	@touch $@

build/oldest/.built: build/oldest/.created $(NATIVE_SOURCES)
	CMAKE_BUILD_PARALLEL_LEVEL=$(JOBS) $(@D)/bin/pip install --quiet --no-deps --no-build-isolation \
	                                                 --config-settings=build-dir=$(@D)/package --editable .
	@touch $@

# Builds against the newest ns-3 that its makers publish as a wheel, and runs what uses its API.
test-newest-ns3: build/newest-ns3/.built
	build/newest-ns3/bin/pytest tests/sim/test_ns3_programs.py tests/sim/test_tcp.py $(ON_EACH_CORE)

build/newest-ns3/.created: | test-packages
	$(PYTHON) -m venv --clear $(@D)
	$(@D)/bin/pip install --quiet scikit-build-core nanobind pytest pytest-timeout pytest-xdist
	$(@D)/bin/pip install --quiet --no-deps --target $(@D)/wheel ns3
	@touch $@

build/newest-ns3/.built: build/newest-ns3/.created $(NATIVE_SOURCES)
	NS3_PREFIX=$(CURDIR)/$(@D)/wheel/ns3 CMAKE_BUILD_PARALLEL_LEVEL=$(JOBS) \
	    $(@D)/bin/pip install --quiet --no-build-isolation --config-settings=build-dir=$(@D)/package --editable '.[scapy]'
	@touch $@

# The whole simulator under ThreadSanitizer, on the random scenarios that compare numbers of threads.
test-threads: $(BIN)/.dev
	$(call cmake_build,threads,-DCMAKE_CXX_FLAGS='-O1 -g1 -fsanitize=thread') --target hopscope-sim
	HOPSCOPE_TEST_SIMULATOR=$(CURDIR)/build/threads/sim/hopscope-sim TSAN_OPTIONS=halt_on_error=1 \
	    $(BIN)/pytest tests/sim/test_threads.py -m 'not slow' -k random_scenario

# TARGETS names some of tests/fuzz/run.py; by default each runs for SECONDS_EACH.
fuzz: $(BIN)/.fuzz
	@scripts/install-packages clang libclang-rt-dev
	$(call cmake_build,fuzz,-DCMAKE_CXX_COMPILER=clang++ -DCMAKE_CXX_FLAGS='-O1 -gline-tables-only' \
	       -DHOPSCOPE_WERROR=OFF -DHOPSCOPE_SIM=OFF -DHOPSCOPE_SANITIZE=ON -DHOPSCOPE_FUZZ=ON) --target fuzzer
	PYTHONPATH=tests $(BIN)/python tests/fuzz/run.py --seconds $(or $(SECONDS_EACH),60) $(TARGETS)

lint: $(BIN)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/clang-format --dry-run --Werror $(CXX_FILES)
	$(BIN)/lint-imports --no-cache
	nice $(BIN)/mypy

format: $(BIN)/.dev
	$(BIN)/ruff check --fix-only --quiet .
	$(BIN)/ruff format .
	$(BIN)/clang-format -i $(CXX_FILES)

# $(call cmake_build,FOLDER,OPTIONS)
cmake_build = cmake -S . -B build/$(1) -G Ninja --log-level=WARNING -DHOPSCOPE_WERROR=ON \
                    -DPython_EXECUTABLE="$(CURDIR)/$(BIN)/python" $(2) && \
              nice cmake --build build/$(1) -j $(JOBS)

test-cpp: test-cpp-optimised test-cpp-sanitised

# The tests share the package's build, and so test the objects that it is made of.
test-cpp-optimised: $(BIN)/.dev
	build/package/tests/cpp/unit_tests --gtest_brief=1

test-cpp-sanitised: | $(BIN)/.created test-packages
	$(call cmake_build,sanitize,-DCMAKE_CXX_FLAGS=-Og -DHOPSCOPE_TESTS=ON -DHOPSCOPE_SANITIZE=ON) --target unit_tests
	build/sanitize/tests/cpp/unit_tests --gtest_brief=1
	nice cmake --build build/sanitize --target engine_tests_with_tsan
	setarch --addr-no-randomize build/sanitize/tests/cpp/engine_tests_with_tsan --gtest_brief=1

# It needs an older protobuf than we do.
build/p4runtime-shell/.installed: | build-packages
	$(PYTHON) -m venv $(@D)
	$(@D)/bin/pip install --quiet p4runtime-shell==0.0.6
	@touch $@

# Builds the agent and hopscope-perf for AArch64, and runs the core's tests under emulation.
aarch64: $(BIN)/.dev build/aarch64/sysroot/usr/include/zlib.h
	@scripts/install-packages $(AARCH64_PACKAGES)
	$(call cmake_build,aarch64,--toolchain cmake/aarch64.cmake -DCMAKE_BUILD_TYPE=Release \
	                           -DHOPSCOPE_SIM=OFF -DHOPSCOPE_TESTS=ON)
	qemu-aarch64 -L /usr/aarch64-linux-gnu build/aarch64/tests/cpp/unit_tests --gtest_brief=1

build/aarch64/sysroot/usr/include/zlib.h:
	ARCHITECTURE=arm64 scripts/unpack-packages build/aarch64/sysroot zlib1g-dev

bench: $(BIN)/.dev
	$(BIN)/python bench/run.py build/package/bench/pipeline_bench

bench-decode: $(BIN)/.dev
	OPENBLAS_NUM_THREADS=1 $(BIN)/python bench/decode.py build/package/bench/peeling_bench

bench-live: $(BIN)/.dev
	$(BIN)/python bench/live.py build/package/bench $(PARTS)

# PEERS has the arguments of bench/peers.py, which name the other simulators' executables.
bench-peers: build
	$(BIN)/python bench/peers.py $(PEERS)

# BASELINE is the `hopscope` of another installation.
bench-baseline: build
	OPENBLAS_NUM_THREADS=1 $(BIN)/python bench/baseline.py $(BASELINE)

bench-record: build
	$(BIN)/python bench/record.py

bench-serve: $(BIN)/.slow-tests
	$(BIN)/python bench/serve.py

bench-scale: build
	$(BIN)/python bench/scale.py

bench-clocks: build
	$(BIN)/python bench/clock_plan.py

bench-queries: build
	@scripts/install-packages tshark
	@scripts/unpack-packages build/tools softflowd
	PATH="$(TOOLS):$$PATH" $(BIN)/python bench/queries.py
	$(BIN)/python bench/captures.py

bench-growth: build
	$(BIN)/python bench/growth.py

bench-tofino: $(BIN)/.dev
	$(BIN)/python bench/tofino.py

figures: build
	$(BIN)/python sim/experiments/hpcc.py -o runs/figures$(if $(QUICK),-quick --quick)
	$(BIN)/python sim/experiments/radars.py -o runs/radar-figures$(if $(QUICK),-quick --quick)
	$(BIN)/python sim/experiments/sundial.py -o runs/clock-figures$(if $(QUICK),-quick --quick)
	$(BIN)/python sim/experiments/dahu.py -o runs/dahu-figures$(if $(QUICK),-quick --quick)
	$(BIN)/python sim/experiments/schemes.py -o runs/scheme-figures
	$(BIN)/python sim/experiments/deter.py -o runs/deter-figures$(if $(QUICK),-quick --quick)

recording: $(BIN)/.dev
	HOPSCOPE_RECORD=1 $(BIN)/pytest tests/p4/test_differential.py -k recording

docs: $(BIN)/.dev
	$(BIN)/python scripts/write-reference
	HOPSCOPE_RECORD=1 $(BIN)/pytest --quiet tests/test_docs_commands.py -k prints_what_it_shows
	$(BIN)/mkdocs build

p4:
	$(PYTHON) p4src/compile.py

# PROFILE names some of p4src/tna/profiles.toml; by default all are compiled.
tofino:
	$(PYTHON) p4src/compile_tofino.py $(PROFILE)

proto: $(BIN)/.dev
	cd controller && ../$(BIN)/python -m grpc_tools.protoc -I. --python_out=. --pyi_out=. \
	                                  hopscope/service/controller.proto hopscope/targets/sim/protocol.proto \
	                                  hopscope/model/jobs/chakra.proto

clean:
	rm -rf .venv build

build-packages:
	@scripts/install-packages $(BUILD_PACKAGES)

test-packages: build-packages
	@scripts/install-packages $(TEST_PACKAGES)

$(BIN)/.created: | build-packages
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet scikit-build-core nanobind
	@touch $@

# The package is installed in editable mode, so only a change to native code needs a new build.
INSTALL := $(BIN)/pip install --quiet --no-build-isolation --config-settings=build-dir=build/package

DEV_OPTIONS := $(foreach option,WERROR TESTS BENCH,--config-settings=cmake.define.HOPSCOPE_$(option)=ON)

# $(call install,OPTIONS AND WHAT)
define install
@$(BIN)/python p4src/compile.py --check
@echo "Building hopscope. The first time takes a few minutes."
@CMAKE_BUILD_PARALLEL_LEVEL=$(JOBS) $(INSTALL) $(1)
@$(BIN)/python -m compileall -q controller/hopscope
@touch $(BIN)/.built $@
endef

$(BIN)/.built: $(BIN)/.created $(NATIVE_SOURCES)
	$(call install,--editable .)

# With the tools, and with the C++ tests and benchmarks. Warnings are errors from then on.
$(BIN)/.dev: $(BIN)/.created $(NATIVE_SOURCES) $(wildcard tests/cpp/* bench/*.cc) | test-packages
	$(call install,$(DEV_OPTIONS) --editable '.[dev]')

$(BIN)/.slow-tests: pyproject.toml | $(BIN)/.dev
	@scripts/install-packages chromium fonts-dejavu-core
	scripts/unpack-packages build/tools prometheus nfdump
	@command -v npm >/dev/null || scripts/install-packages npm
	npm install --silent --no-package-lock --prefix build/axe axe-core@4
	$(INSTALL) --editable '.[slow-tests]'
	@touch $@

$(BIN)/.fuzz: pyproject.toml | $(BIN)/.dev
	$(INSTALL) --editable '.[fuzz]'
	@touch $@
