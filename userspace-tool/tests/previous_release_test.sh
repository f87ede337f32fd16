#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# The previous release's library and command, on this module, under that release's own suites.
# vm-kernels: 6.12 custom
# vm-run: --add $BUILD/previous:/previous --program jq
# shellcheck source=userspace-tool/tests/support/cli.sh
. "${0%/*}/support/cli.sh"

# passes_but SUITE [TEST...]: exactly those tests fail, for what this release changed on purpose.
passes_but() {
	local failed
	if [ ! -e /previous/tests ]; then
		echo 'SKIP: the previous release is built from the git history, which this tree lacks'
		return
	fi
	PATH=/previous/bin:$PATH SHUNIT_COLOR=none "/previous/tests/$1" >log 2>&1
	grep -qE 'test\(s\) run|^Ran [1-9]' log || fail "$1 did not run to its end: $(cat log)"
	failed=$(awk '/^\[ RUN +\]|^test/ { name = $NF }
		/^\[ +(FAILED|ERROR) +\] [a-z]/ { print $4 }
		/^ASSERT:|^shunit2:ERROR/ { print name }' log | sort -u | xargs)
	assertEquals "$(cat log)"$'\n'"the tests of $1 that fail:" "${*:2}" "$failed"
}

test_the_library_s_queue() {
	passes_but queue_test
}

test_the_library_s_jobs() {
	passes_but jobs_test
}

test_the_library_s_waits() {
	passes_but waiting_test
	passes_but poll_test
}

test_the_library_s_cache() {
	passes_but cache_test
	passes_but claims_test
	passes_but expiry_test
}

test_the_library_s_batches() {
	passes_but batch_test
}

test_the_library_s_objects() {
	passes_but objects_test
}

test_the_command_s_queue() {
	passes_but cli_queue_test.sh
}

test_the_command_s_cache() {
	passes_but cli_cache_test.sh
}

test_the_command_s_dumps() {
	passes_but cli_dump_test.sh
}

test_the_command_s_work() {
	passes_but cli_work_test.sh
}

test_the_command_s_memo() {
	passes_but cli_memo_test.sh
}

run_tests
