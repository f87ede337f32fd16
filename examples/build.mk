# SPDX-License-Identifier: MIT
EXAMPLES := $(patsubst %.c,$(BUILD)/%,$(wildcard examples/*.c))

.PHONY: examples example-packages
examples: $(EXAMPLES)
test-programs: examples $(BUILD)/readme/program

example-packages:
	@vm/packages examples
$(call objects,examples/near-cache.c): | example-packages

$(BUILD)/examples/%: $(BUILD)/obj/examples/%.o $(STATIC_LIB)
	$(call link,$(EXAMPLE_LIBS))

$(BUILD)/examples/near-cache: EXAMPLE_LIBS := -lhiredis

$(BUILD)/examples/raw-ioctl: $(BUILD)/obj/examples/raw-ioctl.o
	$(call link)

$(BUILD)/readme/program.c: README.md
	$(call show,GEN)sed -n '/^```c$$/,/^```$$/{/^```/!p}' $< >$@

$(BUILD)/readme/program: $(BUILD)/readme/program.c $(STATIC_LIB)
	$(call show,CC)$(CC) $(BASE_FLAGS) $(CPPFLAGS) $(CFLAGS) $(LDFLAGS) -o $@ $^
