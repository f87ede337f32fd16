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
	assertEquals "$(tr -d '\0' <log)"$'\n'"the tests of $1 that fail:" "${*:2}" "$failed"
}

test_the_library_s_queue() {
	# By default a queue no longer displaces at max_bytes.
	passes_but queue_test max_bytes_is_exact_and_takes_one_victim_at_most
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
	# A claim now ends with its process, even if the handle is shared.
	passes_but claims_test exactly_one_waiter_takes_over
	passes_but expiry_test
}

test_the_library_s_batches() {
	passes_but batch_test
}

test_the_library_s_objects() {
	# The default policy is new, and so are the version and a feature bit.
	passes_but objects_test a_new_object_has_the_defaults info_agrees_with_the_header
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
