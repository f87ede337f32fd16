#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# queue work.
# vm-kernels: 6.1 6.12 custom
# shellcheck disable=SC2016
# shellcheck source=userspace-tool/tests/support/cli.sh
. "${0%/*}/support/cli.sh"

queue_with() {
	ok kshelf queue create jobs --capacity 100 "${@:2}"
	ok kshelf queue push jobs --lines <<<"$1"
}

# A job whose own child runs until the file "go" exists.
waiting_job=(sh -c '(until [ -e go ]; do sleep 0.2; done) & echo $! >"pid$KSHELF_ATTEMPT"; wait')

test_files_with_odd_names_are_compressed() {
	ok kshelf queue create jobs --capacity 100 --max-attempts 1
	mkdir files && cd files || return
	echo 1 >'with space'
	echo 2 >$'with\nnewline'
	echo 3 >'$(reboot)'
	echo 4 >blocked
	mkdir blocked.gz
	run 1 sh -c 'find . -type f -print0 | kshelf queue push jobs --lines -z &&
		kshelf queue work jobs --jobs 4 --drain --arg -- gzip'
	prints $'1\n2\n3\n' zcat 'with space.gz' $'with\nnewline.gz' '$(reboot).gz'
	shows './blocked 1' kshelf queue list jobs --state dead -n -o value,status
	rmdir blocked.gz
	ok kshelf queue retry jobs --all
	ok kshelf queue work jobs --drain --arg -- gzip
	prints $'4\n' zcat blocked.gz
}

test_a_job_gets_its_value_and_environment() {
	local id
	ok kshelf queue create jobs --capacity 1
	ok kshelf queue push jobs value --tenant 7
	id=${out%$'\n'}
	ok kshelf queue seal jobs
	prints "value $id 7 1"$'\n'"value $id 7 2"$'\n' kshelf queue work jobs --retry-delay 0 -- \
		sh -c 'read -r v; echo "$v $KSHELF_ID $KSHELF_TENANT $KSHELF_ATTEMPT"
			[ "$KSHELF_ATTEMPT" = 2 ]'
}

test_a_short_outage_burns_no_job() {
	local end
	queue_with $'a\nb'
	read -r end _ </proc/uptime
	end=$((${end/./} + 300))
	ok kshelf queue work jobs --drain -- \
		sh -c 'read -r now _ </proc/uptime; [ "${now%.*}${now#*.}" -ge "$0" ]' "$end"
	shows '2 0' kshelf stat jobs -n -o acked,dead
}

test_the_retry_delay_doubles() {
	queue_with a
	ok kshelf dump jobs --remove
	out=${out/'"attempts":0'/'"attempts":2'}
	ok kshelf restore <<<"${out%,\"sha256*}}"
	kshelf queue work jobs --retry-delay 1h -- false 2>log &
	eventually counter_is jobs delayed 1
	kill $!
	ends_with 0 $!
	ok kshelf queue list jobs -n -o delay
	assertEquals 3h5 "${out:0:3}"
}

test_a_command_that_cannot_start_costs_no_attempt() {
	queue_with a --max-attempts 1
	refuses 2 "cannot run 'absent'" kshelf queue work jobs --drain -- absent
	shows 'ready 0' kshelf queue list jobs -n -o state,attempts
}

test_a_value_that_is_no_argument_stops_nothing() {
	ok kshelf queue create jobs --capacity 10 --max-attempts 1
	printf '{"value":"a\\u0000b"}\n{"value":"%140000s"}\n{"value":"fine"}\n' '' >input
	ok kshelf queue push jobs --jsonl <input
	run 1 kshelf queue work jobs --drain --arg -- echo
	printed $'fine\n'
	shows '126 126' kshelf queue list jobs --state dead -n -o status
}

test_a_timeout_fails_the_job() {
	queue_with a --max-attempts 1
	refuses 1 'timed out' kshelf queue work jobs --drain --timeout 100ms -- sleep 100
	shows 'dead 124' kshelf queue list jobs -n -o state,status
}

test_sigterm_finishes_the_running_job() {
	queue_with $'a\nb'
	kshelf queue work jobs -- "${waiting_job[@]}" &
	eventually test -s pid1
	kill $!
	: >go
	ends_with 0 $!
	shows 'b 0' kshelf queue list jobs -n -o value,attempts
}

test_a_hangup_gives_the_job_back_untried() {
	queue_with a
	kshelf queue work jobs -- "${waiting_job[@]}" &
	eventually test -s pid1
	kill -HUP $!
	ends_with 129 $!
	eventually is_gone "$(<pid1)"
	shows 'ready 0' kshelf queue list jobs -n -o state,attempts
}

test_a_job_dies_with_its_worker() {
	queue_with a
	kshelf queue work jobs -- "${waiting_job[@]}" &
	eventually test -s pid1
	kill -9 $!
	ends_with 137 $!
	eventually is_gone "$(<pid1)"
	shows 'ready 1' kshelf queue list jobs -n -o state,attempts
}

test_the_lease_holds_until_the_worker_stops() {
	local first
	queue_with a
	kshelf queue work jobs --drain --lease 3s -- "${waiting_job[@]}" 2>log &
	first=$!
	eventually test -s pid1
	run 1 kshelf queue peek jobs --wait 3.5s
	kill -STOP $first
	prints $'2\n' kshelf queue work jobs --drain -- sh -c 'echo "$KSHELF_ATTEMPT"'
	kill -CONT $first
	ends_with 0 $first
	eventually is_gone "$(<pid1)"
}

run_tests
