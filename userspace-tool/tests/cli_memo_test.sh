#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# cache memo.
# vm-kernels: 6.1 6.12 custom
# shellcheck disable=SC2016
# shellcheck source=userspace-tool/tests/support/cli.sh
. "${0%/*}/support/cli.sh"

memo=(kshelf cache memo c key --ttl 1h)

test_success_is_cached_and_failure_is_not() {
	ok kshelf cache create c
	refuses 3 why "${memo[@]}" -- sh -c 'echo partial; echo why >&2; exit 3'
	printed $'partial\n'
	prints $'first\n' "${memo[@]}" -- cat <<<first
	prints $'first\n' "${memo[@]}" -- echo second
}

test_own_errors_are_those_of_timeout() {
	refuses 125 'no such cache' "${memo[@]}" -- true
	ok kshelf cache create c
	refuses 125 '--ttl is required' kshelf cache memo c key -- true
	run 126 "${memo[@]}" -- /etc/passwd
	run 127 "${memo[@]}" -- absent
	run 137 "${memo[@]}" -- sh -c 'kill -9 $$'
}

test_output_that_does_not_fit_passes_through() {
	ok kshelf cache create c --max-bytes 1K
	refuses 0 'not cached' to output "${memo[@]}" -- head -c 1200000 /dev/zero
	shows '1200000 output' wc -c output
	refuses 0 max_bytes "${memo[@]}" -- printf %2000s ''
	assertEquals 2000 ${#out}
	shows '0 0' kshelf stat c -n -o entries,claims
}

test_the_claim_is_renewed() {
	ok kshelf cache create c
	mkfifo go
	"${memo[@]}" --lease 3s -- cat go >output &
	eventually counter_is c claims 1
	refuses 125 'still running' "${memo[@]}" --wait 3.5s -- true
	echo slow >go
	ends_with 0 $!
	prints $'slow\n' kshelf cache get c key
}

run_tests
