#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# memo and cache memo. What they share with work is in cli_tree and cli_terminal.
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

test_each_call_is_one_hit_or_one_miss() {
	ok kshelf cache create c
	ok "${memo[@]}" -- true
	prints '' "${memo[@]}" -- echo other
	shows '1 1' kshelf stat c -n -o hits,misses
}

counting=(sh -c 'echo >>"$RUNS"; wc -l <"$RUNS"')

test_the_key_is_the_words_and_the_directory() {
	local -x RUNS=$PWD/runs
	shows 1 kshelf memo --ttl 1h -- "${counting[@]}" 'a b'
	shows 1 env OTHER=1 kshelf memo --ttl 1h -- "${counting[@]}" 'a b'
	shows 2 kshelf memo --ttl 1h -- "${counting[@]}" a b
	shows 3 kshelf memo --ttl 1h -- "${counting[@]}" a b ''
	cd /
	shows 4 kshelf memo --ttl 1h -- "${counting[@]}" a b
	shows alice as alice kshelf memo --ttl 1h -- whoami
	shows bob as bob kshelf memo --ttl 1h -- whoami
}

test_named_variables_join_the_key() {
	local -x RUNS=$PWD/runs
	local with=(kshelf memo --ttl 1h --env A --env B -- "${counting[@]}")
	shows 1 "${with[@]}"
	A='' shows 2 "${with[@]}"
	A=x shows 3 "${with[@]}"
	B=x shows 4 "${with[@]}"
	A=x shows 3 kshelf memo --ttl 1h --env B --env A -- "${counting[@]}"
	refuses 125 'not the name of a variable' kshelf memo --ttl 1h --env A=x -- true
}

test_force_and_timeout_work_without_a_cache() {
	local -x RUNS=$PWD/runs
	shows 1 kshelf memo --ttl 1h -- "${counting[@]}"
	shows 2 kshelf memo --ttl 1h --force -- "${counting[@]}"
	shows 2 kshelf memo --ttl 1h -- "${counting[@]}"
	refuses 124 'timed out' kshelf memo --ttl 1h --timeout 10ms -- sleep 1000
}

test_others_get_the_old_value_until_a_forced_run_succeeds() {
	ok kshelf cache create c
	ok "${memo[@]}" -- echo old
	run 1 "${memo[@]}" --force -- false
	"${memo[@]}" --force -- sh -c 'until [ -e go ]; do sleep 0.1; done; echo new' >output &
	eventually counter_is c claims 1
	prints $'old\n' "${memo[@]}" -- echo other
	: >go
	ends_with 0 $!
	prints $'new\n' "${memo[@]}" -- echo other
}

test_a_key_that_is_deleted_meanwhile_is_not_filled() {
	ok kshelf cache create c
	prints $'stale\n' "${memo[@]}" --lease 3s -- sh -c 'kshelf cache delete c key; sleep 1.2; echo stale'
	run 1 kshelf cache get c key
}

test_asking_for_its_own_key_is_an_error() {
	ok kshelf cache create c
	refuses 125 'its own key' "${memo[@]}" -- \
		env -i PATH="$PATH" sh -c 'setsid "$@"; exit' sh kshelf cache memo c inner --ttl 1h -- \
		kshelf cache memo root/c key --ttl 1h -- true
	echo 'kshelf memo --ttl 1h -- sh again' >again
	refuses 125 'its own key' sh again
	prints $'fine\n' "${memo[@]}" -- kshelf cache memo c inner --ttl 1h -- echo fine
}

run_tests
