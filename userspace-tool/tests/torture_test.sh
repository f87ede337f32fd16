#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# A short `make torture`.
# vm-run: --add $BUILD/torture/torture --add userspace-tool/torture/with-kcsan

test_random_calls_break_no_invariant() {
	/work/with-kcsan /work/torture 1 4
	assertEquals 'exit status' 0 $?
}

# shellcheck source=/dev/null
. shunit2
