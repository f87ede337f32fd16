# SPDX-License-Identifier: GPL-2.0-only
PKG_CONFIG ?= pkg-config
CLI_PACKAGES := nettle smartcols yajl
CLI_OBJECTS := $(call objects,$(wildcard userspace-tool/cli/*.c))

$(CLI_OBJECTS): EXTRA_FLAGS = $(shell $(PKG_CONFIG) --cflags $(CLI_PACKAGES))

$(BUILD)/bin/kshelf: $(CLI_OBJECTS) $(STATIC_LIB)
	$(call link,$(shell $(PKG_CONFIG) --libs $(CLI_PACKAGES)))

tools: $(BUILD)/bin/kshelf

.PHONY: results-stress
results-stress: JOBS ?= 10000
results-stress: SEED ?= 1
results-stress:
	@vm/packages tools test
	@vm/run --cpus 1 --timeout 7200 --add userspace-tool/tests --program shunit2 \
		-- env JOBS='$(JOBS)' SEED='$(SEED)' tests/cli_results_test.sh

install: install-cli
.PHONY: install-cli
install-cli: $(BUILD)/bin/kshelf
	install -D -t $(DESTDIR)$(bindir) $<
	install -D -m 644 userspace-tool/cli/kshelf.bash \
		$(DESTDIR)$(datadir)/bash-completion/completions/kshelf

.PHONY: work-stress
work-stress:
	@vm/packages tools test
	@vm/run --timeout 3600 --add userspace-tool/tests --program shunit2 --program flock -- \
		env BLOWS=$(or $(BLOWS),2000) SEED=$(SEED) tests/cli_overlap_test.sh
