# SPDX-License-Identifier: GPL-2.0-only
# Everything that needs clang or libbpf: the XDP example, the kfuncs' suite and their benchmark.
CLANG ?= clang
# The BPF target has no asm/ headers of its own.
BPF_FLAGS = -target bpf -O2 -g -Wall -Wextra -Wno-unused-parameter -Werror \
	-Imodule/include/uapi -Iuserspace-tool/lib -idirafter /usr/include/$(shell gcc -print-multiarch)

BPF_SOURCES := $(wildcard examples/xdp/*.c userspace-tool/bpf/*.c userspace-tool/tests/bpf/*.c) \
	userspace-tool/tests/bpf_test.c

.PHONY: bpf-packages bpf-bench xdp-example
bpf-packages:
	@vm/packages bpf
$(call objects,$(BPF_SOURCES)): | bpf-packages

$(BUILD)/obj/%.bpf.o: %.bpf.c
	$(call show,BPF)$(CLANG) $(BPF_FLAGS) -MMD -MP -c -o $@ $<

examples: xdp-example
xdp-example: $(addprefix $(BUILD)/examples/xdp/,limit limit.bpf.o)

$(BUILD)/examples/xdp/limit: EXAMPLE_LIBS := -lbpf
$(BUILD)/examples/xdp/limit.bpf.o: $(BUILD)/obj/examples/xdp/limit.bpf.o
	$(call show,COPY)cp $< $@

$(BUILD)/tests/bpf_test: $(call objects,userspace-tool/tests/bpf_test.c \
		userspace-tool/tests/bpf/program.c) $(BUILD)/obj/userspace-tool/tests/support.a \
		$(STATIC_LIB) | $(BUILD)/tests/bpf/calls.bpf.o
	$(call link,-lbpf -lcmocka -pthread)

$(BUILD)/tests/bpf/calls.bpf.o: $(BUILD)/obj/userspace-tool/tests/bpf/calls.bpf.o
	$(call show,COPY)cp $< $@

bench-programs: bpf-bench
bpf-bench: $(addprefix $(BUILD)/bench/,kshelf-bpf-bench packet.bpf.o)

$(BUILD)/bench/kshelf-bpf-bench: $(call objects,userspace-tool/bpf/bench.c) $(STATIC_LIB)
	$(call link,-lbpf)

$(BUILD)/bench/packet.bpf.o: $(BUILD)/obj/userspace-tool/bpf/packet.bpf.o
	$(call show,COPY)cp $< $@
