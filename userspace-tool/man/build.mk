# SPDX-License-Identifier: GPL-2.0-only
MAN_PAGES := $(patsubst userspace-tool/%.scd,$(BUILD)/%,$(wildcard userspace-tool/man/*.scd))

$(BUILD)/man/%: userspace-tool/man/%.scd
	$(call show,SCDOC)scdoc <$< >$@

tools: $(MAN_PAGES)

install: install-man
.PHONY: install-man
install-man: $(MAN_PAGES)
	for page in $^; do \
		install -D -m 644 -t "$(DESTDIR)$(mandir)/man$${page##*.}" $$page || exit; \
	done
