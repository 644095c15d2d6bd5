# make bench-peer OPENMM=path    OpenMM's timer and libraries, from a conda environment, in $(BUILD)/peer
# make bench ARGS="cpu-latency"  our figures beside OpenMM's; see bench/compare.py --help
# make bench-fairness ARGS=gpu   what clients cost each other; see bench/fairness.py --help
# make bench-moves ARGS=gpu      Monte Carlo trials and sweeps; see bench/moves.py --help
# make bench-contacts ARGS=gpu   lists of contacts; see bench/contacts.py --help
# make bench-groups ARGS=gpu     group energies beside plain ones; see bench/groups.py --help
# make bench-poses ARGS=gpu      pose scores; see bench/poses.py --help
# make bench-interfaces ARGS=gpu  each operation from C, the socket, the command and Python; see bench/interfaces.py --help
# make bench-readers ARGS=gpu    trajectory readers beside the engine; see bench/readers.py --help
# make bench-sizes ARGS=gpu      time against atoms, beside OpenMM; see bench/sizes.py --help
# make bench-account ARGS=gpu    where a request's time goes; see bench/account.py --help
# A later `make bundle` takes the peer along. Its CUDA platform needs the host's toolkit, for NVRTC and cuFFT.

PEER := $(BUILD)/peer
PEER_LIBS := $(addprefix $(PEER)/lib/,libOpenMM.so libstdc++.so.6 libgcc_s.so.1 plugins/libOpenMMCPU.so \
    plugins/libOpenMMPME.so $(if $(wildcard $(OPENMM)/lib/plugins/libOpenMMCUDA.so),plugins/libOpenMMCUDA.so))

PLAIN_BENCHES := $(addprefix bench-,account contacts fairness groups moves poses readers sizes)
.PHONY: bench bench-interfaces bench-peer $(PLAIN_BENCHES)
run-bench = bench/$1.py --build $(BUILD) $(if $(REFERENCE),--reference $(REFERENCE)) $(ARGS)

TIMERS := $(patsubst %,$(BUILD)/bin/%-timer,account contacts moves readers)
test-programs: $(TIMERS)
bench-account bench-contacts bench-moves bench-readers: bench-%: $(BUILD)/bin/%-timer
$(TIMERS): $(BUILD)/bin/%-timer: $(BUILD)/obj/bench/%_timer.o $(BUILD)/lib/liberg.a
	@mkdir -p $(@D)
	$(LINK) $(filter %.o,$^) $(filter-out %.o,$^) $(TIMER_LIBS) $(LIBERG_LIBS) -o $@

# This one is caller and daemon in one.
$(BUILD)/bin/account-timer: $(filter-out %/main.o,$(DAEMON)) $(KERNELS)
$(BUILD)/bin/account-timer: private TIMER_LIBS = $(ERGD_LIBS) $(KERNELS_LIBS)

# The Python package supplies liberg's functions.
test-programs bench-interfaces: $(BUILD)/lib/bench-loops.so
$(BUILD)/lib/bench-loops.so: $(BUILD)/obj/bench/loops.o
	@mkdir -p $(@D)
	$(LINK) -shared $< -lnng -o $@

bench-interfaces: all python
	PYTHONPATH=$(BUILD)/python $(PYTHON) $(call run-bench,interfaces)

$(PLAIN_BENCHES): bench-%: all
	python3 $(call run-bench,$*)

bench: all
	python3 $(call run-bench,compare)

ifdef OPENMM
bench-peer: $(PEER)/openmm-timer
else
bench-peer:
	$(error name a conda environment that has OpenMM: make bench-peer OPENMM=path)
endif

$(PEER_LIBS): $(PEER)/lib/%: $(OPENMM)/lib/%
	@mkdir -p $(@D)
	strip --strip-unneeded $< -o $@

# OpenMM needs the C++ runtime that it came with, which may be newer than the compiler's.
$(PEER)/openmm-timer: bench/openmm_timer.cpp $(PEER_LIBS)
	$(CXX) -std=c++17 -O2 -Wall -Wextra -isystem $(OPENMM)/include $< -o $@ -L$(PEER)/lib -lOpenMM -l:libstdc++.so.6 \
	    -pthread -Wl,--disable-new-dtags,-rpath,'$$ORIGIN/lib'
