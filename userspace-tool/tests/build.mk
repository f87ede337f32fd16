# SPDX-License-Identifier: GPL-2.0-only
# Each *_test.c is a cmocka suite, linked with what it uses of support/.
TEST_SUPPORT := $(BUILD)/obj/userspace-tool/tests/support.a

$(TEST_SUPPORT): $(call objects,$(wildcard userspace-tool/tests/support/*.c))
	$(call show,AR)$(RM) $@ && $(AR) rcs $@ $^

$(BUILD)/tests/%_test: $(BUILD)/obj/userspace-tool/tests/%_test.o $(TEST_SUPPORT) $(STATIC_LIB)
	$(call link,-lcmocka -pthread)

test-programs: $(patsubst userspace-tool/%.c,$(BUILD)/%,$(wildcard userspace-tool/tests/*_test.c))
	@mkdir -p $(BUILD)/tests
