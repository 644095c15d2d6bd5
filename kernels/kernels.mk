# Both engines and the planner: $(KERNELS) are their objects, and $(KERNELS_LIBS) what those link with.

KERNELS := $(call objects,kernels/*.c kernels/plan/*.c $(filter-out %/variant.c,$(wildcard kernels/cpu/*.c)))
KERNELS_LIBS :=
KERNELS_TIDY_FLAGS := -DERG_DOUBLES=0 -DERG_VARIANT=erg__serve_baseline_0

# The CPU's physics is compiled as SET_DOUBLES for each instruction set and precision.
SETS := baseline
ifneq ($(filter x86_64%,$(shell $(CC) -dumpmachine)),)
SETS += avx2 avx512
KERNELS_LIBS += -lmvec
endif
SET_FLAGS_avx2 := -mavx2 -mfma -mpopcnt
SET_FLAGS_avx512 := $(SET_FLAGS_avx2) -mavx512f -mavx512dq -mavx512vl
# With ONLY_SET, that one stands in for the others, which spares slow builds their compilation.
BUILT_SETS := $(or $(ONLY_SET),$(SETS))
KERNELS_LIBS += $(foreach set,$(filter-out $(BUILT_SETS),$(SETS)),$(foreach wide,0 1,\
    -Wl,--undefined=erg__serve_$(ONLY_SET)_$(wide),--defsym=erg__serve_$(set)_$(wide)=erg__serve_$(ONLY_SET)_$(wide)))
VARIANTS := $(foreach set,$(BUILT_SETS),$(BUILD)/obj/kernels/cpu/$(set)_0.o $(BUILD)/obj/kernels/cpu/$(set)_1.o)
KERNELS += $(VARIANTS)

VECTORIZE ?= -ftree-vectorize -fvect-cost-model=dynamic
$(VARIANTS) $(BUILD)/obj/kernels/cpu/gang.o: COMPILE += $(VECTORIZE)
$(VARIANTS): $(BUILD)/obj/kernels/cpu/%.o: kernels/cpu/variant.c
	@mkdir -p $(@D)
	$(COMPILE) $(SET_FLAGS_$(firstword $(subst _, ,$*))) -DERG_DOUBLES=$(lastword $(subst _, ,$*)) \
	    -DERG_VARIANT=erg__serve_$* -c $< -o $@

ifeq ($(NVCC),)
KERNELS += $(call objects,kernels/gpu/absent.c)
else
# nvcc knows where its toolkit keeps headers and libraries.
cuda_setting = $(shell $(NVCC) --dryrun -c kernels/gpu/kernel.cu 2>&1 | sed -n 's/^.. $(1)=//p' | tr -d '"')
CUDA_INCLUDES := $(patsubst -I%,-isystem %,$(call cuda_setting,INCLUDES))
KERNELS_LIBS += $(call cuda_setting,LIBRARIES) -lcudart_static -lstdc++ -ldl -lrt
KERNELS_TIDY_FLAGS += $(CUDA_INCLUDES)

# A device runs the code of a lower minor version, so these cover every discrete GPU from Turing on.
CUDA_ARCH ?= $(filter $(shell $(NVCC) --list-gpu-code | sed 's/sm_//'),75 80 86 90 100 120)
CUDA_ARCH := $(CUDA_ARCH)
# The source uses nothing past Turing, so one PTX serves them all. It is kept too, for devices newer than the toolkit.
CUDA_BASE := compute_$(firstword $(CUDA_ARCH))
NOTHING :=
CUDA_CODES := $(subst $(NOTHING) ,,$(CUDA_ARCH:%=sm_%,))$(CUDA_BASE)
NVCCFLAGS ?= -O3
# Compiled whole, the kernel's calls save no registers, and trials and sweeps gain up to a quarter. But that takes
# minutes for each architecture, where relocatable code takes seconds.
CUDA_WHOLE ?= $(if $(word 2,$(CUDA_ARCH)),,1)
KERNEL := $(BUILD)/obj/kernels/gpu/kernel-$(subst $(NOTHING) ,-,$(CUDA_ARCH))
KERNEL_OBJECTS := $(if $(CUDA_WHOLE),$(KERNEL)-whole.o,$(KERNEL).o $(KERNEL)-linked.o)
FAULTY_KERNEL_OBJECTS := $(KERNEL)-faulty.o $(KERNEL)-faulty-linked.o
KERNELS += $(call objects,kernels/gpu/engine.c) $(KERNEL_OBJECTS)

$(BUILD)/obj/kernels/gpu/engine.o: COMPILE += $(CUDA_INCLUDES)
RUN_NVCC = $(NVCC) $(NVCCFLAGS) -arch=$(CUDA_BASE) -code=$(CUDA_CODES) --threads 0 -Xcompiler -fPIC
# The launch bounds leave a thread 128 registers, which a relocatable function has to be told.
$(KERNEL).o $(KERNEL)-faulty.o: KERNEL_FLAGS := -rdc=true -maxrregcount=128
$(KERNEL)-faulty.o: KERNEL_FLAGS += -DERG_SABOTAGE
# Warning 177 is of unused functions, which each variant of the physics has.
$(KERNEL).o $(KERNEL)-faulty.o $(KERNEL)-whole.o: kernels/gpu/kernel.cu
	@mkdir -p $(@D)
	$(RUN_NVCC) $(KERNEL_FLAGS) -std=c++17 -I. -fmad=false -ftz=true -diag-suppress 177 -MMD -MP -c $< -o $@
$(KERNEL)-linked.o $(KERNEL)-faulty-linked.o: %-linked.o: %.o
	$(RUN_NVCC) --device-link $< -o $@
endif

# The same for ergd-faulty, the test build that sabotage.h describes.
SABOTAGED := $(call objects,kernels/cpu/engine.c kernels/cpu/gang.c)
FAULTY_KERNELS := $(filter-out $(SABOTAGED) $(KERNEL_OBJECTS),$(KERNELS)) $(SABOTAGED:.o=-faulty.o) \
    $(FAULTY_KERNEL_OBJECTS)
$(BUILD)/obj/kernels/cpu/%-faulty.o: kernels/cpu/%.c
	@mkdir -p $(@D)
	$(COMPILE) -DERG_SABOTAGE -c $< -o $@

# Rewritten when the choice of GPU engine changes, so that what holds it is linked again.
KERNELS_CHOICE := $(BUILD)/obj/kernels/choice
$(shell mkdir -p $(dir $(KERNELS_CHOICE)); echo '$(KERNELS)' | cmp -s - $(KERNELS_CHOICE) || \
    echo '$(KERNELS)' >$(KERNELS_CHOICE))
$(BUILD)/obj/kernels/program.o: $(KERNELS_CHOICE)
