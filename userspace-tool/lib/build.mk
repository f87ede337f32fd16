# SPDX-License-Identifier: MIT
SONAME := libkshelf.so.1
LIB_SOURCES := $(wildcard userspace-tool/lib/*.c)
LIB_OBJECTS := $(call objects,$(LIB_SOURCES))
STATIC_LIB := $(BUILD)/lib/libkshelf.a
SHARED_LIB := $(BUILD)/lib/$(SONAME).$(VERSION)

$(LIB_OBJECTS): EXTRA_FLAGS := -fPIC -fno-semantic-interposition -fno-plt

OBJCOPY ?= objcopy

# As one object, in which what the files share can be local and clash with no program's names.
$(BUILD)/obj/libkshelf.o: $(LIB_OBJECTS)
	$(call show,LD)$(CC) -r -nostdlib -o $@ $^ && $(OBJCOPY) --localize-hidden $@

$(STATIC_LIB): $(BUILD)/obj/libkshelf.o
	$(call show,AR)$(RM) $@ && $(AR) rcs $@ $^

$(SHARED_LIB): $(LIB_OBJECTS) userspace-tool/lib/libkshelf.map
	$(call show,LD)$(CC) $(CFLAGS) $(LDFLAGS) -shared -Wl,-soname,$(SONAME) \
		-Wl,--version-script=$(filter %.map,$^) -o $@ $(LIB_OBJECTS)
	@ln -sf $(@F) $(@D)/$(SONAME) && ln -sf $(SONAME) $(@D)/libkshelf.so

tools: $(STATIC_LIB) $(SHARED_LIB)

install: install-lib
.PHONY: install-lib
install-lib: $(STATIC_LIB) $(SHARED_LIB)
	install -D -m 644 -t $(DESTDIR)$(libdir) $^
	cp -P $(BUILD)/lib/$(SONAME) $(BUILD)/lib/libkshelf.so $(DESTDIR)$(libdir)
	install -D -m 644 -t $(DESTDIR)$(includedir) $(wildcard userspace-tool/lib/kshelf*.h)
	install -D -m 644 -t $(DESTDIR)$(includedir)/linux module/include/uapi/linux/kshelf.h
	install -d $(DESTDIR)$(libdir)/pkgconfig
	sed -e 's|@libdir@|$(libdir)|' -e 's|@includedir@|$(includedir)|' \
		-e 's|@VERSION@|$(VERSION)|' userspace-tool/lib/kshelf.pc.in \
		>$(DESTDIR)$(libdir)/pkgconfig/kshelf.pc
