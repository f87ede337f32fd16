# SPDX-License-Identifier: MIT
EXAMPLES := $(patsubst %.c,$(BUILD)/%,$(wildcard examples/*.c))

.PHONY: examples example-packages
examples: $(EXAMPLES)
test-programs: examples $(BUILD)/python $(BUILD)/readme/program

example-packages:
	@vm/packages examples
$(call objects,examples/near-cache.c) $(BUILD)/python: | example-packages

$(BUILD)/examples/%: $(BUILD)/obj/examples/%.o $(STATIC_LIB)
	$(call link,$(EXAMPLE_LIBS))

$(BUILD)/examples/near-cache: EXAMPLE_LIBS := -lhiredis

$(BUILD)/examples/raw-ioctl: $(BUILD)/obj/examples/raw-ioctl.o
	$(call link)

$(BUILD)/readme/program.c: README.md
	$(call show,GEN)sed -n '/^```c$$/,/^```$$/{/^```/!p}' $< >$@

$(BUILD)/readme/program: $(BUILD)/readme/program.c $(STATIC_LIB)
	$(call show,CC)$(CC) $(BASE_FLAGS) $(CPPFLAGS) $(CFLAGS) $(LDFLAGS) -o $@ $^

# For the VM: Debian's Python, with only the modules that the example imports.
PYTHON_FILES := import sys; sys.path.append("examples"); import count_words, encodings.utf_8; \
	print(sys.executable, *{m.__file__ for m in sys.modules.values() \
				if getattr(m, "__file__", "").startswith("/usr/lib/")})

$(BUILD)/python: examples/count_words.py
	$(call show,COPY)$(RM) -r $@ && mkdir $@ && \
		cp -L --parents -t $@ $$(/usr/bin/python3 -BIS -c '$(PYTHON_FILES)')
