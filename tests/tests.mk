# make test                    the suite on the CPU engine, and again on the GPU where there is one
# make test TESTS="physics"    only tests/test_physics.c
# make test REFERENCE=path     with the larger cases in that folder too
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

$(BUILD)/tests/support.a: $(TEST_SUPPORT)
$(BUILD)/tests/ergd.a: $(filter-out %/main.o,$(DAEMON)) $(KERNELS)
$(BUILD)/tests/support.a $(BUILD)/tests/ergd.a:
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
