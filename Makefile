# SPDX-License-Identifier: GPL-2.0-only
# Each directory's build.mk adds its part to the targets that `make help` lists.

VERSION := $(file <VERSION)
BUILD ?= build
KDIR ?= /lib/modules/$(shell uname -r)/build

prefix ?= /usr/local
bindir ?= $(prefix)/bin
libdir ?= $(prefix)/lib
includedir ?= $(prefix)/include
datadir ?= $(prefix)/share
mandir ?= $(datadir)/man

CFLAGS ?= -O2 -g
# C23, under the name that the compilers of Debian 12 and 13 know too.
BASE_FLAGS := -std=gnu2x -D_GNU_SOURCE -DKSHELF_VERSION='"$(VERSION)"' \
	-Imodule/include/uapi -Iuserspace-tool/lib \
	-Wall -Wextra -Wshadow -Wmissing-prototypes -Wformat=2 -Wno-unused-parameter

# In a recipe: makes the target's directory, and prints one short line unless V=1.
show = @mkdir -p $(@D) && $(if $(V),set -x,printf '  %-6s %s\n' $1 $@) &&
objects = $(patsubst %.c,$(BUILD)/obj/%.o,$1)
link = $(call show,LD)$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $(filter %.o,$^) $(filter %.a,$^) $1

MAKEFLAGS += --no-print-directory
.DELETE_ON_ERROR:
.SECONDARY:
.PHONY: all module tools install demo shell test lint bench torture deb clean help

all: module
	@vm/packages --check tools
	@$(MAKE) tools

# Where kbuild wants BTF and pahole is missing, it fails rather than do without.
WITHOUT_BTF = $(if $(shell command -v pahole),,CONFIG_DEBUG_INFO_BTF_MODULES=)

module:
	@test -e '$(KDIR)/Makefile' || { \
		echo "No kernel headers in $(KDIR)."; \
		echo "Install linux-headers-$$(uname -r) (kernel-devel on Fedora), or set KDIR."; \
		echo "To try kshelf in a VM, with no headers installed, run: make demo"; \
		exit 1; } >&2
	$(MAKE) -C '$(KDIR)' M='$(CURDIR)' $(WITHOUT_BTF) modules

$(BUILD)/obj/%.o: %.c VERSION
	$(call show,CC)$(CC) $(BASE_FLAGS) $(EXTRA_FLAGS) $(CPPFLAGS) $(CFLAGS) -MMD -MP -c -o $@ $<

include userspace-tool/lib/build.mk
include $(filter-out %/lib/build.mk,$(wildcard */build.mk userspace-tool/*/build.mk))
-include $(shell find $(BUILD)/obj -name '*.d' 2>/dev/null)

lint:
	@.ci/lint

clean:
	$(RM) -r $(BUILD) Module.symvers modules.order kshelf.ko kshelf.mod kshelf.mod.c
	find . -name .git -prune -o \( -name '*.o' -o -name '.*.cmd' -o -name '.*.o.d' \) -exec $(RM) {} +

define HELP
Try it, in a VM:
  demo            load the module and show both objects at work
  shell           a prompt; ADD="FILE...", MODULE=DIR and PROGRAM=NAME bring yours in,
                  and PYTHON=1 python3 with the package
Build:
  module          kshelf.ko, against KDIR ($(KDIR))
  tools           libkshelf, the kshelf command and the manual, in $(BUILD)/
  all             both of those; the default
  examples        the C programs of examples/
  deb             the Debian packages
  clean           remove what was built, but not the cached kernels
Install, honouring DESTDIR:
  install         the command, library, headers and manual, under prefix ($(prefix))
  install-dkms    the module's source, for DKMS
  install-system  the udev rule, the group, the modules-load entry and kshelf.service
Check:
  test            the tests, in VMs; SUITE="NAME..." and KERNEL=NAME choose some
  lint            checkpatch, sparse, W=1, clang-tidy, shellcheck and mypy
  torture         random operations from racing processes; takes DURATION and SEED
  race            a cache's readers against every kind of write; takes DURATION and SEED
  scale           a million entries, on a kernel without preemption
  dump-stress     dump and restore 100 MiB, killed and starved, while clients write
  results-stress  await 10,000 jobs in order while their workers are killed
  work-stress     kill and stop workers and their jobs, for BLOWS signals; none may overlap
  coverage        the lines of module/ that the tests never run
  fuzz            libFuzzer on each of the command's parsers, for FUZZ_SECONDS
  deb-test        install, use and upgrade the packages in a fresh Debian root
  debian13-test   demo and test in a fresh Debian 13 root, on its kernel and its newest backport
  bench           measure kshelf beside its peers; ROWS="PATTERN..." chooses rows, and
                  MEASURE is instructions, time or profile
  bench-docs      write the last full run's figures into the README and docs/performance.md
endef

help:
	@: $(info $(HELP))
