# SPDX-License-Identifier: GPL-2.0-only
# Each *_test.c is a cmocka suite, linked with what it uses of support/.
TEST_SUPPORT := $(BUILD)/obj/userspace-tool/tests/support.a

$(TEST_SUPPORT): $(call objects,$(wildcard userspace-tool/tests/support/*.c))
	$(call show,AR)$(RM) $@ && $(AR) rcs $@ $^

$(BUILD)/tests/%_test: $(BUILD)/obj/userspace-tool/tests/%_test.o $(TEST_SUPPORT) $(STATIC_LIB)
	$(call link,-lcmocka -pthread)

test-programs: $(patsubst userspace-tool/%.c,$(BUILD)/%,$(wildcard userspace-tool/tests/*_test.c))
	@mkdir -p $(BUILD)/tests

# The suites that i386_test runs as 32-bit clients. The asm/ headers serve both word sizes, and
# naming their directory spares gcc-multilib, which conflicts with the cross compilers.
# Only Debian's own compiler is sure to have a 32-bit libgcc.
I386_CC ?= /usr/bin/gcc
$(BUILD)/obj/i386/%.o: CC = $(I386_CC)
$(BUILD)/tests/i386/%: CC = $(I386_CC)
I386_SUITES := abi batch growth layout sized
I386_FLAGS := -m32 -idirafter /usr/include/x86_64-linux-gnu
I386_SHARED := $(patsubst %.c,$(BUILD)/obj/i386/%.o,$(LIB_SOURCES) \
	userspace-tool/tests/i386/runner.c \
	$(filter-out %/runner.c,$(wildcard userspace-tool/tests/support/*.c)))

$(BUILD)/obj/i386/%.o: %.c VERSION
	$(call show,CC)$(CC) $(BASE_FLAGS) $(I386_FLAGS) $(CPPFLAGS) $(CFLAGS) -MMD -MP -c -o $@ $<

$(BUILD)/tests/i386/%: $(BUILD)/obj/i386/userspace-tool/tests/%_test.o $(I386_SHARED)
	$(call link,-m32)

test-programs: $(addprefix $(BUILD)/tests/i386/,$(I386_SUITES))

.PHONY: race
race: SEED ?= $(shell date +%s)
race: DURATION ?= 60
race:
	@vm/packages tools test
	@$(MAKE) -s $(BUILD)/tests/cache_race_test
	@vm/run --timeout $$(($(DURATION) + 600)) --add $(BUILD)/tests/cache_race_test \
		-- ./cache_race_test '$(DURATION)' '$(SEED)'
