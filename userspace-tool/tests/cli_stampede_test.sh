#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# Many callers of cache memo on one key.
# vm-kernels: 6.12 custom
# shellcheck disable=SC2016
# shellcheck source=userspace-tool/tests/support/cli.sh
. "${0%/*}/support/cli.sh"

# The keeper of each is asleep: in its claim, or following its command.
all_are_waiting() {
	local pid keeper state
	for pid in "${callers[@]}"; do
		keeper=''
		read -r keeper <"/proc/$pid/task/$pid/children"
		[[ $keeper ]] && read -r _ _ state _ <"/proc/$keeper/stat" && [ "$state" = S ] || return
	done
}

# start_callers COUNT [STATUS]
start_callers() {
	callers=()
	ok kshelf cache create c
	while ((${#callers[@]} < $1)); do
		kshelf cache memo c key --ttl 1h -- sh -c 'read -r _ _ _ caller _ </proc/$PPID/stat
			echo "$caller $$" >>runs
			until [ -e go ]; do sleep 0.1; done; echo "from $caller"; exit "$0"' "${2:-0}" \
			>>output 2>>log &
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
	start_callers 50
	read -r runner _ <runs
	all_print "$runner" 50
	ok has_run 1
}

test_exactly_one_takes_over() {
	local runner command
	start_callers 50
	read -r runner command <runs
	kill -9 "$runner"
	ends_with 137 "$runner"
	eventually is_gone "$command"
	eventually has_run 2
	{ read -r _ && read -r runner _; } <runs
	all_print "$runner" 49
	ok has_run 2
}

test_those_who_wait_share_a_failure() {
	local pid
	start_callers 5 7
	: >go
	for pid in "${callers[@]}"; do
		ends_with 7 "$pid"
	done
	ok has_run 1
	shows 4 grep -c 'failed with status 7' log
	prints $'later\n' kshelf cache memo c key --ttl 1h -- echo later
}

test_but_not_an_interruption() {
	local runner
	start_callers 5
	read -r runner _ <runs
	kill "$runner"
	ends_with 143 "$runner"
	eventually has_run 2
	{ read -r _ && read -r runner _; } <runs
	all_print "$runner" 4
}

run_tests
