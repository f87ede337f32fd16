#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# kshelf-replay, on traces whose results are known.
# vm-kernels: 6.12
# vm-run: --add $BUILD/bench/kshelf-replay:/usr/bin/kshelf-replay

# replay FORMAT ARGUMENT...: the trace is what printf makes of FORMAT.
replay() {
	printf '%b' "$1" | kshelf-replay "${@:2}" 2>&1
}

test_a_key_that_missed_hits_later_in_the_same_batch() {
	assertContains "$(replay 'a\na\nb\na\n' cache 2)" 'kshelf misses 50.00%, LRU 50.00%'
}

test_lru_evicts_the_least_recently_used() {
	assertContains "$(replay 'a\nb\na\nc\na\nb\nc\nb\n' cache 2)" 'LRU 62.50%'
}

test_a_loop_just_past_the_capacity_defeats_only_lru() {
	local result
	result=$(for _ in {1..20}; do seq 110; done | kshelf-replay cache 100)
	assertContains "$result" 'LRU 100.00%'
	assertNotContains "$result" 'kshelf misses 100.00%'
}

test_a_file_saved_on_windows_gives_the_same_result() {
	assertEquals "$(replay 'a\nb\na\n' cache 2)" "$(replay '\xef\xbb\xbfa\r\n\r\nb\r\na' cache 2)"
}

test_jobs_come_out_as_a_stable_sort_cut_at_the_capacity() {
	local jobs='arrival,priority,tenant,duration\n0,5,1,9\n0,5,2,9\n1,5,3,9\n2,-1,4,9\n'
	assertEquals '4 jobs, capacity 2: 1 refused, 1 displaced, 2 out in stable order' \
		"$(replay "$jobs" queue 2)"
}

test_a_bad_trace_is_refused_with_the_cause() {
	assertContains "$(replay '0,1,2,3\n\n0,high,2,3\n' queue 2)" 'line 3 is not'
	assertContains "$(replay '0,1,2\n' queue 2)" 'line 1 is not'
	assertContains "$(replay '0,1,-2,3\n' queue 2)" 'a tenant is from 0'
	assertContains "$(replay 'a\0\n\0' cache 2)" 'UTF-16'
	assertContains "$(replay 'a\rb\r' cache 2)" 'bare CR'
	assertContains "$(replay '\n' cache 2)" 'empty'
	assertContains "$(replay "$(printf %01025d 0)" cache 2)" 'line 1 is longer'
}

# shellcheck source=/dev/null
. shunit2
