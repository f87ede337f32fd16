#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# Fifty callers of cache memo on one key.
# vm-kernels: 6.12 custom
# shellcheck disable=SC2016
# shellcheck source=userspace-tool/tests/support/cli.sh
. "${0%/*}/support/cli.sh"

# Each is asleep with the cache open: in its claim, or following its command.
all_are_waiting() {
	local pid name state
	for pid in "${callers[@]}"; do
		read -r _ name state _ <"/proc/$pid/stat"
		[[ $name$state == '(kshelf)S' && -e /proc/$pid/fd/4 ]] || return
	done
}

start_fifty() {
	callers=()
	ok kshelf cache create c
	while ((${#callers[@]} < 50)); do
		kshelf cache memo c key --ttl 1h -- sh -c 'echo "$PPID $$" >>runs
			until [ -e go ]; do sleep 0.1; done; echo "from $PPID"' >>output &
		callers+=($!)
	done
	eventually test -s runs
	eventually all_are_waiting
}

has_run() {
	local runs
	mapfile -t runs <runs
	((${#runs[@]} == $1))
}

# all_print RUNNER COUNT
all_print() {
	: >go
	wait
	shows "$2 from $1" uniq -c output
}

test_the_command_runs_once() {
	local runner
	start_fifty
	read -r runner _ <runs
	all_print "$runner" 50
	ok has_run 1
}

test_exactly_one_takes_over() {
	local runner command
	start_fifty
	read -r runner command <runs
	kill -9 "$runner"
	ends_with 137 "$runner"
	eventually is_gone "$command"
	eventually has_run 2
	{ read -r _ && read -r runner _; } <runs
	all_print "$runner" 49
	ok has_run 2
}

run_tests
