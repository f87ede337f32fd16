# SPDX-License-Identifier: GPL-2.0-only
# What any distribution needs besides `make install`. DKMS and udev do not look
# under an arbitrary prefix, so these have directories of their own.
dkmsdir ?= /usr/src/kshelf-$(VERSION)
udevdir ?= /etc/udev/rules.d
sysusersdir ?= /etc/sysusers.d
modulesloaddir ?= /etc/modules-load.d
unitdir ?= /etc/systemd/system

.PHONY: install-dkms install-system
install-dkms:
	@grep -qxF 'PACKAGE_VERSION="$(VERSION)"' dkms.conf || \
		{ echo 'dkms.conf does not have the version $(VERSION).' >&2; exit 1; }
	find dkms.conf Kbuild VERSION module -type f \( ! -path '*/*' -o -name '*.[ch]' \) \
		-exec install -D -m 644 {} '$(DESTDIR)$(dkmsdir)/{}' ';'
	install -D -t '$(DESTDIR)$(dkmsdir)/dist' dist/dkms-post-build

install-system:
	install -D -m 644 -t $(DESTDIR)$(udevdir) dist/60-kshelf.rules
	install -D -m 644 dist/sysusers.conf $(DESTDIR)$(sysusersdir)/kshelf.conf
	install -D -m 644 dist/modules-load.conf $(DESTDIR)$(modulesloaddir)/kshelf.conf
	install -D -m 644 -t $(DESTDIR)$(unitdir) dist/kshelf.service

.PHONY: dump-stress
dump-stress:
	@vm/packages tools test
	@$(MAKE) -s $(BUILD)/tests/dump_test
	@vm/run --disk 512M --timeout 3600 --add $(BUILD)/tests/dump_test -- ./dump_test --full
