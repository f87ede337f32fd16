# SPDX-License-Identifier: MIT
# The package as a VM gets it. pip builds it by setup.py instead.
PYTHON3 := /usr/bin/python3
PYTHON_DIR := userspace-tool/python
PYTHON_OBJECTS := $(call objects,$(wildcard $(PYTHON_DIR)/*.c))
PYTHON_FILES := $(wildcard $(PYTHON_DIR)/kshelf/*.py) $(BUILD)/python/_kshelf.so
GUEST_PACKAGE := $(BUILD)/guest-python/usr/lib/python3/dist-packages/kshelf

.PHONY: guest-python python-packages
guest-python: $(BUILD)/guest-python/package.made
test-programs: guest-python $(BUILD)/guest-pytest/made

python-packages:
	@vm/packages python

$(PYTHON_OBJECTS): EXTRA_FLAGS = -fPIC -fno-plt -fvisibility=hidden -DNDEBUG \
	-isystem $(shell $(PYTHON3) -c 'import sysconfig; print(sysconfig.get_path("include"))')
$(PYTHON_OBJECTS): | python-packages

$(BUILD)/python/_kshelf.so: $(PYTHON_OBJECTS) $(STATIC_LIB)
	$(call link,-shared -Xlinker --exclude-libs=ALL -lm)

$(BUILD)/guest-python/made: $(PYTHON_DIR)/guest-tree | python-packages
	$(call show,COPY)$(RM) -r $(@D) && $< $(@D) && touch $@

# A guest's files have new dates, which must not make their bytecode stale.
$(BUILD)/guest-python/package.made: $(PYTHON_FILES) $(BUILD)/guest-python/made
	$(call show,COPY)$(RM) -r $(GUEST_PACKAGE) && install -D -t $(GUEST_PACKAGE) $(PYTHON_FILES) && \
		$(PYTHON3) -m compileall -q --invalidation-mode unchecked-hash $(GUEST_PACKAGE) && \
		touch $@

$(BUILD)/guest-pytest/made: $(PYTHON_DIR)/guest-tree | python-packages
	$(call show,COPY)$(RM) -r $(@D) && \
		$< $(@D) pytest iniconfig packaging django.core.cache && touch $@

ifdef PYTHON
shell: guest-python
override ADD += $(BUILD)/guest-python/usr:/usr
endif
