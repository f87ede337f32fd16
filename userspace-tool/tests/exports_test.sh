#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# The names that libkshelf brings into a program.
# vm-kernels: host
top=$(cd "$(dirname "$0")/../.." && pwd)
lib=$(cd "$top" && realpath "${BUILD:-build}")/lib

# exported OPTION FILE
exported() {
	nm --defined-only "$@" | awk 'NF == 3 && $2 != "A" { sub(/@.*/, "", $3); print $3 }' | sort
}

# The functions that the headers declare, without those that they define inline.
declared() {
	cat "$top"/userspace-tool/lib/kshelf*.h |
		sed -n '/^static/d; s/^[a-z][^(]*[ *]\(kshelf_[a-z_]*\)(.*/\1/p' | sort
}

test_the_static_library_exports_only_what_the_headers_declare() {
	assertContains "$(declared)" kshelf_cache_get
	assertEquals "$(declared)" "$(exported --extern-only "$lib/libkshelf.a")"
}

test_the_shared_library_exports_the_same() {
	assertEquals "$(declared)" "$(exported --dynamic "$lib/libkshelf.so")"
}

test_the_manual_has_every_call() {
	local name
	for name in $(declared); do
		grep -qF "*${name%_sized}*(" "$top/userspace-tool/man/libkshelf.3.scd" ||
			fail "libkshelf(3) lacks ${name%_sized}"
	done
}

test_the_manual_has_every_ioctl_and_operation() {
	local name
	while read -r name; do
		grep -qF "*$name*" "$top/userspace-tool/man/kshelf.4.scd" || fail "kshelf(4) lacks $name"
	done < <(grep -oP 'KSHELF_IOC_\w+|(?<=@)KSHELF_(QUEUE|CACHE)_\w+' \
		"$top/module/include/uapi/linux/kshelf.h" | sort -u)
}

# shellcheck source=/dev/null
. shunit2
