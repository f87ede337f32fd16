# SPDX-License-Identifier: GPL-2.0-only
# `make fuzz` runs each NAME_fuzz.c on the host for FUZZ_SECONDS; `make fuzz-NAME` runs one.
FUZZ_CC ?= clang
FUZZ_SECONDS ?= 60
FUZZ_FLAGS := -O1 -g -fsanitize=address,undefined -fno-sanitize-recover=all
FUZZ_DIR := $(BUILD)/fuzz
FUZZERS := $(patsubst userspace-tool/fuzz/%_fuzz.c,%,$(wildcard userspace-tool/fuzz/*_fuzz.c))
FUZZED := $(filter-out %/main.c,$(wildcard userspace-tool/cli/*.c))

$(BUILD)/obj/fuzz/%.o: %.c
	$(call show,CC)$(FUZZ_CC) $(BASE_FLAGS) $(FUZZ_FLAGS) -fsanitize=fuzzer-no-link \
		$(shell $(PKG_CONFIG) --cflags $(CLI_PACKAGES)) -MMD -MP -c -o $@ $<

$(FUZZ_DIR)/arguments_fuzz: FUZZ_WRAP := -Wl,--wrap=exit
$(FUZZ_DIR)/lines_fuzz: FUZZ_WRAP := -Wl,--wrap=read

$(FUZZ_DIR)/%_fuzz: $(BUILD)/obj/fuzz/userspace-tool/fuzz/%_fuzz.o \
		$(FUZZED:%.c=$(BUILD)/obj/fuzz/%.o) $(STATIC_LIB)
	$(call show,LD)$(FUZZ_CC) $(FUZZ_FLAGS) -fsanitize=fuzzer $(FUZZ_WRAP) -o $@ $^ \
		$(shell $(PKG_CONFIG) --libs $(CLI_PACKAGES))

.PHONY: fuzz $(FUZZERS:%=fuzz-%)
fuzz:
	@vm/packages tools fuzz
	@$(MAKE) $(FUZZERS:%=fuzz-%)

$(FUZZERS:%=fuzz-%): fuzz-%: $(FUZZ_DIR)/%_fuzz
	@mkdir -p $(FUZZ_DIR)/corpus/$*
	$< -max_total_time=$(FUZZ_SECONDS) -verbosity=0 -print_final_stats=1 -close_fd_mask=2 \
		-artifact_prefix=$(FUZZ_DIR)/ $(FUZZ_DIR)/corpus/$* userspace-tool/fuzz/seeds/$*
