# make                 ergd, erg, liberg and the examples, under build/
# make CUDA_ARCH=90    the GPU engine for only that architecture, which is quicker to build
# make NVCC=           no GPU engine, as where there is no nvcc
# make SANITIZE=thread BUILD=build/tsan      any value of -fsanitize
# tests/tests.mk, bench/bench.mk and packaging/install.mk add the targets test, lint, bundle, bench, install and deb.

BUILD ?= build
# What is installed is what was built: sudo has another PATH, with no nvcc, and none of the user's variables.
SETTINGS := NVCC CUDA_ARCH NVCCFLAGS ONLY_SET SANITIZE CC CPPFLAGS CFLAGS LDFLAGS
ifneq ($(filter install deb,$(MAKECMDGOALS)),)
$(eval $(file <$(BUILD)/settings))
endif
NVCC ?= $(shell command -v nvcc)
CFLAGS ?= -O2 -g
VERSION := $(shell sed -n 's/^.define ERG_VERSION "\(.*\)"/\1/p' protocol/erg_types.h)
SONAME := liberg.so.$(firstword $(subst ., ,$(VERSION)))

# No implicit FMA: the same formula must give the same bits wherever it is inlined.
ERG_CFLAGS := -std=gnu11 -D_GNU_SOURCE -iquote . -iquote protocol -Iclient/include -pthread -fPIC \
    -fvisibility=hidden -ffp-contract=off -fno-math-errno -Wall -Wextra -Wshadow -Wstrict-prototypes -Wno-psabi
ifdef SANITIZE
ERG_CFLAGS += -fsanitize=$(SANITIZE) -fno-sanitize-recover=all -fno-omit-frame-pointer
endif
COMPILE = $(CC) $(ERG_CFLAGS) $(CPPFLAGS) $(CFLAGS) -MMD -MP
LINK = $(CC) $(ERG_CFLAGS) $(CFLAGS) $(LDFLAGS)
LINK_LIBERG = $(LINK) -shared -Wl,-soname,$(SONAME),--version-script=client/lib/exports.map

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
all: $(BUILD)/bin/ergd $(BUILD)/bin/erg $(BUILD)/lib/liberg.a $(BUILD)/lib/liberg.so $(HEADERS) $(EXAMPLES) \
    $(BUILD)/include/erg.f90 $(BUILD)/settings

# Reading it makes $(BUILD), which `sudo make uninstall` would leave to root.
ifneq ($(MAKECMDGOALS),uninstall)
include kernels/kernels.mk
endif

$(BUILD)/obj/%.o: %.c
	@mkdir -p $(@D)
	$(COMPILE) -c $< -o $@

test-programs: $(BUILD)/bin/ergd-faulty
$(BUILD)/bin/ergd: $(KERNELS)
$(BUILD)/bin/ergd-faulty: $(FAULTY_KERNELS)
$(BUILD)/bin/ergd $(BUILD)/bin/ergd-faulty: $(DAEMON) $(PROTOCOL)
	@mkdir -p $(@D)
	$(LINK) $^ $(ERGD_LIBS) $(KERNELS_LIBS) -o $@

quote = '$(subst ','\'',$(1))'
$(BUILD)/settings: $(BUILD)/bin/ergd
	@$(RM) $@
	@printf '%s\n' $(foreach name,$(SETTINGS),$(if $(filter-out undefined,$(origin $(name))),\
	    $(call quote,$(name) := $(subst $$,$$$$,$(strip $($(name))))))) >$@

$(BUILD)/lib/liberg.a: $(LIBERG)
	@mkdir -p $(@D)
	$(RM) $@
	$(AR) rcs $@ $^

$(BUILD)/lib/liberg.so: $(LIBERG) client/lib/exports.map
	@mkdir -p $(@D)
	$(LINK_LIBERG) $(LIBERG) $(LIBERG_LIBS) -o $@.$(VERSION)
	ln -sf liberg.so.$(VERSION) $(@D)/$(SONAME)
	ln -sf $(SONAME) $@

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

$(BUILD)/include/erg.f90: client/fortran/headers.awk client/fortran/module.awk protocol/erg_types.h \
    client/include/erg.h client/fortran/arguments.txt client/fortran/erg.f90.in
	@mkdir -p $(@D)
	awk $(addprefix -f ,$(filter %.awk,$^)) $(filter-out %.awk,$^) >$@

clean:
	$(RM) -r $(BUILD)

include $(wildcard tests/tests.mk tests/peers.mk tests/docs/docs.mk bench/bench.mk packaging/install.mk client/python/python.mk)
-include $(shell find $(BUILD)/obj -name '*.d' 2>/dev/null)
