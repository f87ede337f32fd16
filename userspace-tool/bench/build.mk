# SPDX-License-Identifier: GPL-2.0-only
BENCH := userspace-tool/bench

$(BUILD)/bench/kshelf-bench: $(call objects,$(wildcard $(addprefix $(BENCH)/,*.c loads/*.c \
		peers/*.c))) $(STATIC_LIB)
	$(call link,-lbpf -lhiredis -llmdb -lm -lrt -pthread)

$(BUILD)/bench/kshelf-replay: $(call objects,$(wildcard $(BENCH)/trace/*.c)) $(STATIC_LIB)
	$(call link)

$(BUILD)/bench/python:
	$(call show,COPY)userspace-tool/python/guest-tree $@ redis diskcache multiprocessing.queues \
		multiprocessing.synchronize random

.PHONY: bench-python bench-programs replay-program bench-docs
replay-program: $(BUILD)/bench/kshelf-replay
test-programs: replay-program
bench-programs: $(BUILD)/bench/kshelf-bench replay-program
bench-python: guest-python $(BUILD)/bench/python

bench:
	@$(BENCH)/run $(foreach pattern,$(ROWS),'$(pattern)')

bench-docs:
	@$(BENCH)/manual.py $(BUILD)/bench/full docs/performance.svg docs/performance.md README.md
