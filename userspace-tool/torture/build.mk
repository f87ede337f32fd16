# SPDX-License-Identifier: GPL-2.0-only
TORTURE := $(BUILD)/torture/torture

$(TORTURE): $(call objects,$(wildcard userspace-tool/torture/*.c) \
		userspace-tool/tests/support/pattern.c) $(STATIC_LIB)
	$(call link)

test-programs: $(TORTURE)

torture: SEED ?= $(shell date +%s)
torture: DURATION ?= 60
torture:
	@vm/packages tools
	@$(MAKE) -s $(TORTURE)
	@vm/run --kernel '$(or $(KERNEL),debug)' --timeout $$(($(DURATION) + 600)) \
		--out $(BUILD)/torture --add $(TORTURE) --add userspace-tool/torture/with-kcsan \
		-- ./with-kcsan ./torture '$(SEED)' '$(DURATION)'

SCALE_TESTS := $(patsubst %,$(BUILD)/tests/%_test,crash scale turnover)
SCALE_VM := vm/run --append preempt=none --memory 3G --timeout 3600 \
	$(addprefix --add ,$(SCALE_TESTS))

.PHONY: scale coverage
scale:
	@vm/packages tools test
	@$(MAKE) -s $(SCALE_TESTS)
	@$(SCALE_VM) -- sh -c './crash_test && ./scale_test --all && ./turnover_test --all'
	@$(SCALE_VM) --icount -- ./scale_test --counted

coverage:
	@vm/coverage $(SUITE)
