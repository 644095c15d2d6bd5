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
NOTHING :=
NVCCFLAGS ?= -O3
# The source uses nothing past Turing, so one PTX serves them all. Later ones take it through calls.awk, and that PTX is
# kept too, for devices newer than the toolkit.
LATER_ARCH := $(filter-out 75,$(CUDA_ARCH))
CUDA_BASE := compute_$(firstword $(CUDA_ARCH))
LATER_BASE := compute_$(if $(filter 75,$(CUDA_ARCH)),80,$(firstword $(CUDA_ARCH)))
cuda_codes = -arch=$(2) -code=$(subst $(NOTHING) ,,$(1:%=sm_%,))$(2)
KERNEL := $(BUILD)/obj/kernels/gpu/kernel-$(subst $(NOTHING) ,-,$(CUDA_ARCH))
KERNEL_PARTS := entry $(if $(filter 75,$(CUDA_ARCH)),turing) $(if $(LATER_ARCH),later)
KERNEL_OBJECTS := $(patsubst %,$(KERNEL)-%.o,$(KERNEL_PARTS) linked)
FAULTY_KERNEL_OBJECTS := $(KERNEL_OBJECTS:$(KERNEL)-%=$(KERNEL)-faulty-%)
KERNELS += $(call objects,kernels/gpu/engine.c) $(KERNEL_OBJECTS)

$(BUILD)/obj/kernels/gpu/engine.o: COMPILE += $(CUDA_INCLUDES)
# The launch bounds leave a thread 128 registers, which a relocatable function has to be told. Compiled whole, the kernel
# would take minutes for each architecture, and share the registers out along its deepest calls.
RUN_NVCC = $(NVCC) $(NVCCFLAGS) -rdc=true -maxrregcount=128 -fmad=false --threads 0 -Xfatbin -compress-all -Xcompiler -fPIC
# Warning 177 is of unused functions, which each variant of the physics has.
COMPILE_CUDA = $(RUN_NVCC) $(if $(findstring faulty,$(@F)),-DERG_SABOTAGE) -std=c++17 -I. -ftz=true -diag-suppress 177 \
    -MMD -MP -MF $@.d
$(KERNEL)-entry.o $(KERNEL)-faulty-entry.o: kernels/gpu/kernel.cu
	@mkdir -p $(@D)
	$(COMPILE_CUDA) $(call cuda_codes,$(CUDA_ARCH),$(CUDA_BASE)) -c $< -o $@
# Here nvcc runs ptxas only on a stub, which would warn of the limit on registers.
$(KERNEL)-worker.ptx $(KERNEL)-faulty-worker.ptx: kernels/gpu/worker.cu
	@mkdir -p $(@D)
	$(COMPILE_CUDA) -arch=$(CUDA_BASE) -Xptxas --disable-warnings -ptx $< -o $@
$(KERNEL)-turing.o $(KERNEL)-faulty-turing.o: %-turing.o: %-worker.ptx
	$(RUN_NVCC) -arch=compute_75 -code=sm_75 $(if $(LATER_ARCH),,-code=compute_75) -c $< -o $@
# ptxas would warn, for each register, of every call between functions that preserve different ones.
$(KERNEL)-later.o $(KERNEL)-faulty-later.o: %-later.o: %-worker.ptx kernels/gpu/calls.awk
	awk -f kernels/gpu/calls.awk $< >$*-later.ptx
	$(RUN_NVCC) $(call cuda_codes,$(LATER_ARCH),$(LATER_BASE)) -Xptxas --disable-warnings -c $*-later.ptx -o $@
$(KERNEL)-linked.o $(KERNEL)-faulty-linked.o: %-linked.o: $(addprefix %-,$(KERNEL_PARTS:=.o))
	$(RUN_NVCC) $(call cuda_codes,$(CUDA_ARCH),$(CUDA_BASE)) -Xnvlink -suppress-arch-warning --device-link $^ -o $@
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
