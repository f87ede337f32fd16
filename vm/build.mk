# SPDX-License-Identifier: GPL-2.0-only
export BUILD KERNEL VMLINUZ V
ifdef VMLINUZ
export KDIR
endif

# What every VM gets, and what the test suites add.
.PHONY: guest test-programs
guest: tools $(BUILD)/guest/remove-objects

$(BUILD)/guest/%: $(BUILD)/obj/vm/guest/%.o $(STATIC_LIB)
	$(call link)

.PHONY: $(BUILD)/previous
test-programs: $(BUILD)/previous
$(BUILD)/previous:
	@vm/previous-release $@

demo:
	@vm/run --add vm/guest/demo -- ./demo

shell:
	@vm/run $(addprefix --add ,$(ADD)) $(addprefix --module ,$(MODULE)) \
		$(addprefix --program ,$(PROGRAM))

test:
	@vm/test $(SUITE)

.PHONY: debian13-test
debian13-test:
	@vm/fresh-debian $(SUITE)
