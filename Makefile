# make                 ergd, erg, liberg and the examples, under build/
# make CUDA_ARCH=90    the GPU engine for one architecture: a quick build
# make NVCC=           no GPU engine, as where there is no nvcc
# make SANITIZE=thread BUILD=build/tsan      any value of -fsanitize
# tests/tests.mk and bench/bench.mk add the targets test, lint, bundle and bench.

BUILD ?= build
NVCC ?= $(shell command -v nvcc)
CFLAGS ?= -O2 -g
SOVERSION := 0

# No implicit FMA: the same formula must give the same bits wherever it is inlined.
ERG_CFLAGS := -std=gnu11 -D_GNU_SOURCE -iquote . -iquote protocol -Iclient/include -pthread -fPIC \
    -fvisibility=hidden -ffp-contract=off -fno-math-errno -Wall -Wextra -Wshadow -Wstrict-prototypes -Wno-psabi
ifdef SANITIZE
ERG_CFLAGS += -fsanitize=$(SANITIZE) -fno-sanitize-recover=all -fno-omit-frame-pointer
endif
COMPILE = $(CC) $(ERG_CFLAGS) $(CPPFLAGS) $(CFLAGS) -MMD -MP
LINK = $(CC) $(ERG_CFLAGS) $(CFLAGS) $(LDFLAGS)

LIBERG_LIBS := -lcjson -lexpat -lz -lm
ERGD_LIBS := -lnng -luv -lsystemd -lcjson -lz -lm

objects = $(patsubst %.c,$(BUILD)/obj/%.o,$(wildcard $(1)))
PROTOCOL := $(call objects,protocol/*.c)
LIBERG := $(PROTOCOL) $(call objects,client/lib/*.c client/formats/*.c)
CLI := $(call objects,client/cli/*.c)
DAEMON := $(call objects,daemon/*.c)
EXAMPLES := $(patsubst client/examples/%.c,$(BUILD)/examples/%,$(wildcard client/examples/*.c))
HEADERS := $(BUILD)/include/erg.h $(BUILD)/include/erg_types.h

.PHONY: all clean
.SECONDARY:
.DELETE_ON_ERROR:
all: $(BUILD)/bin/ergd $(BUILD)/bin/erg $(BUILD)/lib/liberg.a $(BUILD)/lib/liberg.so $(HEADERS) $(EXAMPLES)

include kernels/kernels.mk

$(BUILD)/obj/%.o: %.c
	@mkdir -p $(@D)
	$(COMPILE) -c $< -o $@

test-programs: $(BUILD)/bin/ergd-faulty
$(BUILD)/bin/ergd: $(KERNELS)
$(BUILD)/bin/ergd-faulty: $(FAULTY_KERNELS)
$(BUILD)/bin/ergd $(BUILD)/bin/ergd-faulty: $(DAEMON) $(PROTOCOL)
	@mkdir -p $(@D)
	$(LINK) $^ $(ERGD_LIBS) $(KERNELS_LIBS) -o $@

$(BUILD)/lib/liberg.a: $(LIBERG)
	@mkdir -p $(@D)
	$(RM) $@
	$(AR) rcs $@ $^

$(BUILD)/lib/liberg.so: $(LIBERG)
	@mkdir -p $(@D)
	$(LINK) -shared -Wl,-soname,liberg.so.$(SOVERSION) $^ $(LIBERG_LIBS) -o $@.$(SOVERSION)
	ln -sf liberg.so.$(SOVERSION) $@

$(BUILD)/bin/erg: $(CLI) $(BUILD)/lib/liberg.a
	@mkdir -p $(@D)
	$(LINK) $^ $(LIBERG_LIBS) -o $@

$(BUILD)/examples/%: $(BUILD)/obj/client/examples/%.o $(BUILD)/lib/liberg.a
	@mkdir -p $(@D)
	$(LINK) $^ $(LIBERG_LIBS) -o $@

$(BUILD)/include/erg.h: client/include/erg.h
$(BUILD)/include/erg_types.h: protocol/erg_types.h
$(HEADERS):
	install -D -m 644 $< $@

clean:
	$(RM) -r $(BUILD)

include $(wildcard tests/tests.mk bench/bench.mk)
-include $(shell find $(BUILD)/obj -name '*.d' 2>/dev/null)
