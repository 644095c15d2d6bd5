# make test                    the suite on the CPU engine, and again on the GPU where there is one
# make test TESTS="wrapping"   only tests/test_wrapping.c
# make test REFERENCE=path     with the larger cases in that folder too
# make soak SOAK_SECONDS=60    mixed load with churn; by default ten minutes on the CPU engine and three on the GPU
# make fuzz FUZZ="xtc prmtop" FUZZ_SECONDS=600      libFuzzer on those parsers, or on all; with 0 seconds, only the seeds
# docs/testing.md has the rest.

TESTS ?= $(patsubst tests/test_%.c,%,$(wildcard tests/test_*.c))
TEST_PROGRAMS := $(TESTS:%=$(BUILD)/tests/test_%)
TEST_SUPPORT := $(call objects,tests/support/*.c)
# A test finds these beside its own executable, as it does in a bundle.
TEST_LINKS := $(BUILD)/tests/data $(BUILD)/config $(BUILD)/systemd
# Only a test that includes the daemon's or the kernels' headers is linked with their code.
INNER_TESTS := $(patsubst %.c,$(BUILD)/%,$(shell grep -slE 'include "(daemon|kernels)/' tests/test_*.c))

ENGINES ?= $(or $(ERG_TEST_ENGINE),cpu $(if $(NVCC),$(shell nvidia-smi -L 2>/dev/null | grep -q '^GPU' && echo gpu)))
REFERENCE ?= $(ERG_REFERENCE)

.PHONY: test test-programs
test: test-programs
	ERG_REFERENCE='$(abspath $(REFERENCE))' tests/run '$(strip $(ENGINES))' $(TEST_PROGRAMS)

test-programs: all $(TEST_PROGRAMS)

.PHONY: soak
soak: all $(BUILD)/tests/test_soak
	tests/soak $(BUILD)/tests/test_soak '$(strip $(ENGINES))' $(SOAK_SECONDS)

$(BUILD)/tests/support.a: $(TEST_SUPPORT)
$(BUILD)/tests/ergd.a: $(filter-out %/main.o,$(DAEMON)) $(KERNELS)
$(BUILD)/tests/support.a $(BUILD)/tests/ergd.a $(BUILD)/fuzzers/ergd.a:
	@mkdir -p $(@D)
	$(RM) $@
	$(AR) rcs $@ $^

# Nothing need refer to program.o for its watchdog to be wanted, so it is named outright.
$(INNER_TESTS): $(BUILD)/tests/ergd.a
$(BUILD)/tests/test_%: $(BUILD)/obj/tests/test_%.o $(BUILD)/tests/support.a $(BUILD)/lib/liberg.a | $(TEST_LINKS)
	$(LINK) $< $(BUILD)/obj/tests/support/program.o $(filter $(BUILD)/tests/%.a,$^) $(BUILD)/lib/liberg.a \
	    -Wl,--as-needed -lcmocka $(LIBERG_LIBS) $(ERGD_LIBS) $(if $(filter %/ergd.a,$^),$(KERNELS_LIBS)) -o $@

$(TEST_LINKS):
	@mkdir -p $(@D)
	ln -sfnr $(@:$(BUILD)/%=%) $@

# Sanitized physics is slow to compile, so only the instruction set that this host will run is built.
HOST_SET = $(or $(ERG_SIMD),$(if $(shell grep -wm1 avx512vl /proc/cpuinfo),avx512,$(if \
    $(shell grep -wm1 avx2 /proc/cpuinfo),avx2,baseline)))

# AddressSanitizer sees what the first three would, and they are slow to compile. Marking the scope of every inlined
# function's variables would double the time again.
ifneq ($(findstring address,$(SANITIZE)),)
$(VARIANTS): COMPILE += -fno-sanitize=null,pointer-overflow,object-size -fno-sanitize-address-use-after-scope
endif

THREAD_TESTS = $(filter dispatcher concurrency,$(TESTS))
SANITIZED = $(MAKE) --no-print-directory test NVCC= ENGINES=cpu ONLY_SET=$(HOST_SET) \
    CFLAGS='-O1 -g1 -Wno-maybe-uninitialized'

.PHONY: test-sanitize
test-sanitize:
	+$(SANITIZED) BUILD=$(BUILD)/asan SANITIZE=address,undefined TESTS='$(TESTS)'
	$(if $(THREAD_TESTS),+$(SANITIZED) BUILD=$(BUILD)/tsan SANITIZE=thread TESTS='$(THREAD_TESTS)')

FUZZ_CC ?= clang
FUZZ_SECONDS ?= 15

.PHONY: fuzz fuzz-programs
fuzz:
	+$(MAKE) --no-print-directory fuzz-programs BUILD=$(BUILD)/fuzz CC=$(FUZZ_CC) NVCC= VECTORIZE= \
	    CFLAGS='-O1 -g1 -Wno-missing-field-initializers' SANITIZE=fuzzer-no-link,address,undefined ONLY_SET=baseline
	tests/fuzz/run $(BUILD)/fuzz $(FUZZ_SECONDS) $(FUZZ)

FUZZERS := $(addprefix $(BUILD)/fuzzers/,coordinates system message config expression selection model lane)
fuzz-programs: $(FUZZERS) $(BUILD)/fuzzers/message_seed

$(BUILD)/fuzzers/config: $(BUILD)/obj/daemon/config.o
$(BUILD)/fuzzers/expression: $(BUILD)/obj/tests/support/code_rules.o

# These run the dispatcher and the CPU engine. Sanitized physics is slow to compile, so the baseline instruction set,
# whose gathers AddressSanitizer can see, stands in for the others.
RIGGED := $(BUILD)/fuzzers/model $(BUILD)/fuzzers/lane
$(BUILD)/fuzzers/ergd.a: $(filter-out %/main.o,$(KERNELS) $(DAEMON))
$(RIGGED): $(BUILD)/obj/tests/fuzz/rig.o $(BUILD)/fuzzers/ergd.a
$(BUILD)/fuzzers/model: $(BUILD)/obj/tests/fuzz/custom.o
$(BUILD)/fuzzers/lane: $(BUILD)/obj/tests/support/sound_record.o
$(RIGGED): FUZZ_LIBS := $(ERGD_LIBS) $(KERNELS_LIBS)
ifneq ($(findstring fuzzer,$(SANITIZE)),)
$(BUILD)/obj/kernels/cpu/engine.o: COMPILE += -Dmmap=fenced_mmap -Dmunmap=fenced_munmap
$(VARIANTS) $(call objects,kernels/cpu/gang.c protocol/spin.c): COMPILE += -fno-sanitize-coverage=trace-cmp
endif

$(FUZZERS): LDFLAGS += -fsanitize=fuzzer
$(FUZZERS) $(BUILD)/fuzzers/message_seed: $(BUILD)/fuzzers/%: $(BUILD)/obj/tests/fuzz/%.o $(BUILD)/lib/liberg.a
	@mkdir -p $(@D)
	$(LINK) $(filter %.o %/ergd.a,$^) $(BUILD)/lib/liberg.a $(LIBERG_LIBS) $(FUZZ_LIBS) -o $@

sources = $(sort $(shell find bench client daemon kernels protocol tests -name '*.$(1)'))
NEEDS_CUDA := kernels/gpu/engine.c
TIDY_TARGETS := $(addprefix tidy/,$(filter-out $(if $(NVCC),,$(NEEDS_CUDA)),$(call sources,c)))

.PHONY: lint lint-format lint-python $(TIDY_TARGETS)
lint: lint-format lint-python $(TIDY_TARGETS)

lint-format:
	@clang-format --dry-run --Werror $(foreach ending,c h cu cuh cpp,$(call sources,$(ending)))

lint-python:
	ruff check --no-cache $(call sources,py) $(call sources,pyi)
	ruff format --no-cache --check $(call sources,py) $(call sources,pyi)
	mypy --cache-dir $(BUILD)/mypy $(filter-out tests/python/%,$(call sources,py))

# A target a file, so that make -j shares them out. Without carets there is no count of the system headers' warnings.
# TIDY_NODES bounds the analyser's search through each function, which takes nearly all the time.
tidy/kernels/%: TIDY_FLAGS = $(KERNELS_TIDY_FLAGS)
$(TIDY_TARGETS): tidy/%:
	@clang-tidy --quiet $* -- $(ERG_CFLAGS) -fno-caret-diagnostics $(TIDY_FLAGS) \
	    $(if $(TIDY_NODES),-Xclang -analyzer-config -Xclang max-nodes=$(TIDY_NODES))

.PHONY: bundle
bundle: test-programs
	tests/make-bundle $(BUILD) $(TEST_PROGRAMS)
