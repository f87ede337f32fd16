#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# kshelf-replay, on traces whose results are known.
# vm-kernels: 6.12 custom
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

# waits TRACE WORKERS AGEING: the rows of the table, with single spaces.
waits() {
	replay "$1" waits "${@:2}" | tail -n 4 | tr -s ' '
}

test_turns_spare_a_small_tenant_the_wait_for_a_burst() {
	local rows
	rows=$(waits "$(printf '0,0,1,3600\\n%.0s' {1..200})0,0,2,3600" 1 1000)
	assertContains "$rows" 'no 0 100.0 200.0 200.0 200.0 100.0 200.0'
	assertContains "$rows" 'yes 0 100.0 200.0 1.0 1.0 100.0 200.0'
}

test_ageing_ends_the_wait_of_the_worst_priority() {
	local rows
	rows=$(waits '0,0,1,36000\n0,1,1,3600\n36000,0,1,36000\n' 1 3600)
	assertContains "$rows" 'no 0 6.7 20.0 0.0 0.0 20.0 20.0'
	assertContains "$rows" 'no 3600 3.7 10.0 0.0 0.0 10.0 10.0'
}

test_a_bad_trace_is_refused_with_the_cause() {
	assertContains "$(replay '0,1,2,3\n\n0,high,2,3\n' queue 2)" 'line 3 is not'
	assertContains "$(replay '0,1,2\n' queue 2)" 'line 1 is not'
	assertContains "$(replay '0,1,2,3,4\n' queue 2)" 'line 1 is not'
	assertContains "$(replay '0,1,2,-3\n' waits 1 1)" 'a time is from 0'
	assertContains "$(replay '5,1,2,3\n4,1,2,3\n' waits 1 1)" 'line 2 arrives before'
	assertContains "$(replay '0,1,-2,3\n' queue 2)" 'a tenant is from 0'
	assertContains "$(replay 'a\0\n\0' cache 2)" 'UTF-16'
	assertContains "$(replay 'a\rb\r' cache 2)" 'bare CR'
	assertContains "$(replay '\n' cache 2)" 'empty'
	assertContains "$(replay "$(printf %01025d 0)" cache 2)" 'line 1 is longer'
}

# shellcheck source=/dev/null
. shunit2
