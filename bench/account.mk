# make bench-account ARGS=gpu    where a request's time goes, and what a launch for each costs; see bench/account.py --help

.PHONY: bench-account
test-programs bench-account: $(BUILD)/bin/account-timer
$(BUILD)/bin/account-timer: $(BUILD)/obj/bench/account_timer.o $(filter-out %/main.o,$(DAEMON)) $(KERNELS) \
    $(BUILD)/lib/liberg.a
	@mkdir -p $(@D)
	$(LINK) $^ $(ERGD_LIBS) $(KERNELS_LIBS) $(LIBERG_LIBS) -o $@

bench-account:
	python3 bench/account.py --build $(BUILD) $(if $(REFERENCE),--reference $(REFERENCE)) $(ARGS)
