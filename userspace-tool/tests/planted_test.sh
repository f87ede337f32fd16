#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# The debug kernel must report the faults that kunit/memory_kunit.c can plant, and fail the run.
# vm-kernels: host
source_tree=$(cd "$(dirname "$0")/../.." && pwd)

test_a_use_after_free_and_too_much_work_under_a_lock_are_caught() {
	local output
	output=$(cd "$source_tree" && vm/run --kernel debug --memory 512M -- sh -c '
		rmmod kshelf
		printf kshelf_memory.planted_faults >/sys/module/kunit/parameters/filter_glob
		load-kshelf plant_faults=1' 2>&1)
	assertEquals "$output" 99 $?
	assertContains "$output" "$output" 'BUG: KASAN: use-after-free in planted_faults'
	assertContains "$output" "$output" '/lock.h:'
}

# shellcheck source=/dev/null
. shunit2
