# SPDX-License-Identifier: GPL-2.0-only
BENCH := userspace-tool/bench

$(BUILD)/bench/kshelf-bench: $(call objects,$(wildcard $(addprefix $(BENCH)/,*.c loads/*.c \
		peers/*.c))) $(STATIC_LIB)
	$(call link,-lbpf -lhiredis -llmdb -lm -lrt -pthread)

.PHONY: bench-programs bench-docs
bench-programs: $(BUILD)/bench/kshelf-bench

bench:
	@$(BENCH)/run $(foreach pattern,$(ROWS),'$(pattern)')

bench-docs:
	@$(BENCH)/report.py $(BUILD)/bench/full --update docs/performance.md
