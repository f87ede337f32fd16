# SPDX-License-Identifier: GPL-2.0-only
.PHONY: deb-test
deb:
	@debian/make-packages $(BUILD)/deb

deb-test: deb
	@debian/test/run $(BUILD)/deb
