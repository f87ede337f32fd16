#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# Jobs are awaited in order while their workers are killed at random, and each gives its result or
# its reason. `make results-stress` runs it with 10,000 JOBS.
# vm-kernels: 6.12 custom
# shellcheck source=userspace-tool/tests/support/cli.sh
. "${0%/*}/support/cli.sh"

jobs=${JOBS:-100}
nr_workers=8
workers=()
RANDOM=${SEED:-1}

# start_worker SLOT. Every tenth job fails.
start_worker() {
	# shellcheck disable=SC2016
	kshelf queue work q --result --arg --retry-delay 0 -- sh -c \
		'case $0 in *0) printf "cannot do %s" $0 >&2; exit 7 ;; esac; printf %s $(($0 * $0))' \
		2>/dev/null &
	workers[$1]=$!
}

kill_worker() {
	kill -9 "${workers[$1]}"
	wait "${workers[$1]}"
} 2>/dev/null

# Only a worker that holds a job is worth killing. It holds it through a child, which dies with it.
kill_a_holder() {
	local holders holder slot parent
	mapfile -t holders < <(kshelf queue list q --state reserved -n -o pid)
	((${#holders[@]})) || return 0
	holder=${holders[RANDOM % ${#holders[@]}]// /}
	read -r _ _ _ parent _ 2>/dev/null <"/proc/$holder/stat" || return 0
	for slot in "${!workers[@]}"; do
		[ "${workers[slot]}" = "$parent" ] || continue
		((RANDOM % 2)) || kill -9 "$holder"
		kill_worker "$slot"
		start_worker "$slot"
		kills=$((kills + 1))
	done
}

test_every_job_gives_its_result_or_its_reason() {
	local slot waiter id answer kills=0 job=0 finished=0 failed=0 orphaned=0
	ok kshelf queue create q --max-attempts 2
	ok to ids kshelf queue push q --lines < <(seq "$jobs")
	xargs kshelf queue wait q --timeout 1h --json -o id,state,status,failure,reason,result \
		<ids >answers 2>/dev/null &
	waiter=$!
	for ((slot = 0; slot < nr_workers; slot++)); do
		start_worker $slot
	done
	until is_gone $waiter; do
		kill_a_holder
	done
	for slot in "${!workers[@]}"; do
		kill_worker "$slot"
	done

	while read -r id && read -r answer <&3; do
		job=$((job + 1))
		case ${answer#"{\"id\":$id,\"state\":"} in
		'"done",'*"\"result\":\"$((job * job))\"}") finished=$((finished + 1)) ;;
		"\"dead\",\"status\":7,\"failure\":\"released\",\"reason\":\"cannot do $job\"}")
			failed=$((failed + 1)) ;;
		'"dead",'*'"failure":"worker-died"'*) orphaned=$((orphaned + 1)) ;;
		*) fail "job $job, with the id $id: $answer" ;;
		esac
	done <ids 3<answers
	echo "$kills kills: $finished results, $failed reasons, $orphaned whose last worker died"
	assertEquals 'answers' "$jobs" $((finished + failed + orphaned))
	assertTrue 'nothing was tried' "((kills > 0 && finished > 0 && failed > 0))"
	shows "$finished $((failed + orphaned))" kshelf stat q -n -o acked,dead
}

run_tests
