# Short commands over CMake. docs/building.md explains the targets and the variables.

# Debian and Ubuntu packages, and then Python's. Each list adds to the one before.
BUILD_PACKAGES := gcc g++ cmake ninja-build pkg-config libsuitesparse-dev \
                  libmetis-dev zlib1g-dev libarchive-dev libmatio-dev
TEST_PACKAGES := $(BUILD_PACKAGES) libcmocka-dev libopenblas-dev liblapacke-dev python3-venv \
                 libeigen3-dev mpi-default-dev mpi-default-bin libpetsc-real-dev dpkg-dev file \
                 libsundials-dev gfortran
CHECK_PACKAGES := $(TEST_PACKAGES) git clang clang-format clang-tidy libomp-dev libclang-rt-dev \
                  libstarpu-dev libmumps-headers-dev libsuperlu-dist-dev
OPTIONAL_PACKAGES = $(if $(findstring ILIUM_STARPU=ON,$(CMAKE_FLAGS)),libstarpu-dev) \
                    $(if $(findstring ILIUM_HIP=gfx,$(CMAKE_FLAGS)),hipcc)
TEST_WHEELS := casadi numpy scipy pytest build scikit-build-core \
               $(if $(filter x86_64,$(shell uname -m)),mkl-include)
CHECK_WHEELS := $(TEST_WHEELS) 'ruff<0.18' 'mypy<3'

WHEEL_PACKAGES := $(BUILD_PACKAGES) python3-venv libaec-dev libbz2-dev liblzma-dev libzstd-dev \
                  nettle-dev
WHEEL_WHEELS := auditwheel build patchelf scikit-build-core wheel

BUILD ?= build/release
PREFIX ?= /usr/local
JOBS ?= $(shell nproc)
CMAKE_FLAGS ?=
ILIUM_DATA ?= $(wildcard ../shared)
VENV := $(CURDIR)/build/venv
PYTHON ?= $(VENV)/bin/python
JULIA ?= julia
SYCL ?= icpx

# The compute capabilities of this machine's cards, such as 90. Each one costs a pass of nvcc.
CARDS := $(shell nvidia-smi --query-gpu=compute_cap --format=csv,noheader 2>/dev/null | \
                 tr -d . | grep -x '[0-9]*' | sort -u | paste -sd ';')
CUDA_ARCHITECTURES ?= $(CARDS)

# $(call cards,ARCHITECTURES), where none means CMake's default.
cards = $(if $(1),'-DCMAKE_CUDA_ARCHITECTURES=$(1)',-UCMAKE_CUDA_ARCHITECTURES)

RELEASE := $(call cards,$(CUDA_ARCHITECTURES))
TESTING := -DILIUM_TESTS=ON '-DILIUM_DATA=$(ILIUM_DATA)' '-DPython3_EXECUTABLE=$(PYTHON)'
SANITIZED := -DILIUM_SANITIZE=address,undefined -DILIUM_MPI=OFF -DCMAKE_BUILD_TYPE=Debug \
             '-DCMAKE_C_FLAGS_DEBUG=-O1 -g1' '-DCMAKE_CXX_FLAGS_DEBUG=-O1 -g1'
LINTED := -DCMAKE_C_COMPILER=clang -DCMAKE_CXX_COMPILER=clang++ -DILIUM_GPU=OFF -DILIUM_STARPU=ON
C_FILES = $(shell git ls-files -co --exclude-standard '*.c' '*.h' '*.cpp' '*.hpp' '*.cu' '*.cuh')

# $(call configure,PACKAGES,FOLDER,FLAGS)
configure = scripts/with-packages '$(strip $(1) $(OPTIONAL_PACKAGES))' \
            cmake -S . -B $(2) -G Ninja --log-level=WARNING $(3) $(CMAKE_FLAGS)

# $(call wheels,PACKAGES,WHEELS) fills build/venv, unless PYTHON names another interpreter.
wheels = $(if $(findstring $(VENV),$(PYTHON)), \
  { test -x '$(VENV)/bin/pip' || scripts/with-packages '$(1)' python3 -m venv '$(VENV)'; } && \
  '$(PYTHON)' -m pip install --quiet --disable-pip-version-check $(2))

# $(call run_tests,FOLDER). Tests share the cores, so idle threads must sleep. One that hangs fails.
run_tests = OMP_WAIT_POLICY=passive \
            ctest --test-dir $(1) -j $(JOBS) --timeout 900 --output-on-failure --no-tests=error

.PHONY: all configure run test test-julia sanitize lint packages format docs wheel install clean
.NOTPARALLEL:

all: configure
	@cmake --build $(BUILD) -j $(JOBS)

configure:
	@$(call configure,$(BUILD_PACKAGES),$(BUILD),$(RELEASE) -DILIUM_TESTS=OFF)

# Without a card, the example does not wait for the GPU module.
run: configure
	@cmake --build $(BUILD) -j $(JOBS) $(if $(CARDS),,--target ilium_command)
	$(BUILD)/bin/ilium generate poisson3d 40 -o $(BUILD)/poisson3d.mtx
	$(BUILD)/bin/ilium solve $(BUILD)/poisson3d.mtx -o $(BUILD)/x.mtx

# Without a card, one architecture proves that nvcc accepts the kernels. The emulator runs them.
test: RELEASE := $(call cards,$(or $(CUDA_ARCHITECTURES),90-real))
test:
	@$(call wheels,$(TEST_PACKAGES),$(TEST_WHEELS))
	@$(call configure,$(TEST_PACKAGES),$(BUILD),$(RELEASE) $(TESTING))
	@cmake --build $(BUILD) -j $(JOBS)
	$(call run_tests,$(BUILD))

# oneMKL is too large for the other targets, so it stays out of their Python.
.PHONY: test-pardiso
test-pardiso: WITH_MKL := '-DILIUM_MKL=$(CURDIR)/build/mkl'
test-pardiso:
	@$(call wheels,$(TEST_PACKAGES),$(TEST_WHEELS))
	@test -d build/mkl || '$(PYTHON)' -m pip install --quiet --disable-pip-version-check \
	  --ignore-installed --no-deps --prefix build/mkl mkl
	@$(call configure,$(TEST_PACKAGES),$(BUILD),$(RELEASE) $(TESTING) $(WITH_MKL))
	@cmake --build $(BUILD) -j $(JOBS) --target compare_pardiso

# Julia is too large for every run of the tests, and is never installed for you.
test-julia: configure
	@cmake --build $(BUILD) -j $(JOBS) --target ilium
	ILIUM_LIBRARY='$(abspath $(BUILD))/lib/libilium.so' JULIA_LOAD_PATH=integrations/julia:@stdlib \
	  '$(JULIA)' --threads 2 integrations/julia/test/runtests.jl
	JULIA="$$(realpath -s "$$(command -v '$(JULIA)')")" \
	  python3 tests/docs/run_page.py docs/julia.md $(BUILD)

# A third emulated card would take every run of the tests too long to compile.
.PHONY: test-compact
test-compact:
	@$(call wheels,$(TEST_PACKAGES),$(TEST_WHEELS))
	@$(call configure,$(TEST_PACKAGES),$(BUILD),$(TESTING))
	@cmake --build $(BUILD) -j $(JOBS) --target compact_tests
	$(call run_tests,$(BUILD)) -C compact -R '_compact$$'

# SYCL's compiler is too large for every run of the tests, and is never installed for you.
.PHONY: test-sycl
test-sycl: WITH_SYCL := -DILIUM_GPU=OFF -DILIUM_MPI=OFF -DILIUM_SYCL="$$(command -v $(SYCL))"
test-sycl:
	@command -v $(SYCL) >/dev/null || { echo '$(SYCL) is not found; see docs/building.md'; exit 1; }
	@$(call wheels,$(TEST_PACKAGES),$(TEST_WHEELS))
	@$(call configure,$(TEST_PACKAGES),build/sycl,$(TESTING) $(WITH_SYCL))
	@cmake --build build/sycl -j $(JOBS) --target sycl_tests
	$(call run_tests,build/sycl) -R '_sycl$$'

# The slowest tests stay out. LeakSanitizer can crash when it tracks a module's thread-local data.
# AddressSanitizer's dlopen ignores the command's run path. Its usual quarantine of 256 MB costs
# page faults, and the tests' problems fit a smaller one.
sanitize: export LD_LIBRARY_PATH := $(CURDIR)/build/sanitize/lib$(addprefix :,$(LD_LIBRARY_PATH))
sanitize: export ASAN_OPTIONS := intercept_tls_get_addr=0:quarantine_size_mb=64
sanitize:
	@$(call wheels,$(TEST_PACKAGES),$(TEST_WHEELS))
	@$(call configure,$(TEST_PACKAGES),build/sanitize,$(SANITIZED) $(TESTING))
	@cmake --build build/sanitize -j $(JOBS)
	$(call run_tests,build/sanitize) \
	  -E 'cli_matrices|pairs_emulated|api_properties_(level|streams|single|diagonal)'

# mypy takes bench/cpu apart, since its modules share names with those of bench. Huge pages save
# clang-tidy a tenth of its time.
lint: export GLIBC_TUNABLES := glibc.malloc.hugetlb=1
lint:
	@$(call wheels,$(CHECK_PACKAGES),$(CHECK_WHEELS))
	@$(call configure,$(CHECK_PACKAGES),build/lint,$(LINTED) $(TESTING))
	@clang-format --dry-run --Werror $(C_FILES)
	'$(PYTHON)' -m ruff format --check
	'$(PYTHON)' -m ruff check
	'$(PYTHON)' -m mypy $(shell git ls-files '*.py' ':!*tests/*' ':!bench/cpu')
	'$(PYTHON)' -m mypy bench/cpu
	'$(PYTHON)' scripts/tidy.py build/lint $(JOBS)

# All that the other targets install, with apt and pip side by side.
packages:
	@scripts/with-packages python3-venv true
	@(:; $(call wheels,python3-venv,$(CHECK_WHEELS))) & \
	  scripts/with-packages '$(strip $(CHECK_PACKAGES) $(OPTIONAL_PACKAGES))' true; wait $$!

format:
	@$(call wheels,$(CHECK_PACKAGES),$(CHECK_WHEELS))
	@scripts/with-packages clang-format clang-format -i $(C_FILES)
	'$(PYTHON)' -m ruff format

docs: configure
	@cmake --build $(BUILD) -j $(JOBS) --target ilium
	python3 scripts/reference.py $(BUILD)/lib/libilium.so > docs/options.md
	python3 scripts/headers.py include/*.h > docs/reference.md

# Turing to Blackwell, and by its PTX every later card.
wheel: WHEEL_CARDS ?= 75-real;80-real;90-real;100-real;120
wheel:
	@scripts/with-packages '$(WHEEL_PACKAGES)' true
	@$(call wheels,$(WHEEL_PACKAGES),$(WHEEL_WHEELS))
	'$(PYTHON)' scripts/portable.py build/dist $(call cards,$(WHEEL_CARDS)) $(CMAKE_FLAGS)

install: all
	cmake --install $(BUILD) --prefix '$(PREFIX)'

clean:
	rm -rf build
