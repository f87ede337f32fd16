#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# queue work. What it shares with memo is in cli_tree and cli_terminal.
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

# has_heard PID: it has taken its signals, and sleeps again.
has_heard() {
	local status
	slurp status "/proc/$1/status"
	[[ $status == *$'State:\tS'*$'ShdPnd:\t0000000000000000'* ]]
}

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
	ok kshelf queue work jobs --retry-delay 0 -- sh -c '[ "$KSHELF_ATTEMPT" = 1 ] || kill $PPID; false'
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

test_sigterm_finishes_the_running_job() {
	queue_with $'a\nb'
	kshelf queue work jobs -- "${waiting_job[@]}" &
	eventually test -s pid1
	kill $!
	eventually has_heard $!
	: >go
	ends_with 0 $!
	shows 'b 0' kshelf queue list jobs -n -o value,attempts
}

test_a_second_sigterm_ends_it() {
	local worker
	queue_with a
	kshelf queue work jobs -- "${waiting_job[@]}" &
	worker=$!
	eventually test -s pid1
	while kill $worker 2>/dev/null && ! is_gone $worker; do
		sleep 0.3
	done
	ends_with 143 $worker
	shows 'ready 0' kshelf queue list jobs -n -o state,attempts
}

# systemd's default signals every process of a unit.
test_sigterm_for_the_whole_service_costs_no_attempt() {
	local worker job keeper
	queue_with a
	kshelf queue work jobs -- sh -c 'echo $$ $PPID >pids; exec sleep 1000' &
	worker=$!
	eventually test -s pids
	read -r job keeper <pids
	kill $worker "$keeper" "$job"
	ends_with 0 $worker
	shows 'ready 0' kshelf queue list jobs -n -o state,attempts
}

test_a_job_dies_with_its_worker() {
	queue_with a
	kshelf queue work jobs -- "${waiting_job[@]}" &
	eventually test -s pid1
	kill -9 $!
	ends_with 137 $!
	eventually counter_is jobs reserved 0
	ok is_gone "$(<pid1)"
	shows 'ready 1' kshelf queue list jobs -n -o state,attempts
}

test_a_stopped_worker_takes_no_job() {
	ok kshelf queue create jobs --capacity 1
	kshelf queue work jobs -- touch ran &
	eventually counter_is jobs waiting_consumers 1
	kill -STOP $!
	ok kshelf queue push jobs a
	prints $'1\n' kshelf queue work jobs --drain -- sh -c 'echo "$KSHELF_ATTEMPT"'
	kill $!
	kill -CONT $!
	ends_with 0 $!
	run 1 test -e ran
}

test_braces_stand_for_the_value() {
	queue_with 'a b;$x'
	prints '<a b;$x><{}.gz><a b;$x><>' kshelf queue work jobs --drain -- \
		sh -c 'printf "<%s>" "$@" "$(cat)"' sh {} {}.gz {}
}

test_a_value_that_is_no_program_fails_alone() {
	ok kshelf queue create jobs --capacity 10 --max-attempts 1
	ok kshelf queue push jobs --lines <<<$'absent\ntrue'
	refuses 1 '1 done, 1 dead' kshelf queue work jobs --drain -- {}
	shows 'absent 127' kshelf queue list jobs -n -o value,status
}

# Each job has begun a line on both streams before either ends one.
test_lines_of_parallel_jobs_never_mix() {
	queue_with $'a\nb'
	ok to lines sh -c '"$@" 2>&1' - kshelf queue work jobs -j 2 --drain --arg -- sh -c '
		printf "$0 out "; printf "$0 err " >&2; : >"$0"
		until [ -e a ] && [ -e b ]; do sleep 0.1; done
		echo ends; printf "has no newline" >&2'
	prints $'a err has no newline\na out ends\nb err has no newline\nb out ends\n' \
		sh -c 'grep -v ^kshelf: lines | sort'
}

test_nor_do_lines_that_are_longer_than_any_buffer() {
	queue_with $'a\nb\nc'
	shows '1200000 1200000 1200000' bash -c '"$@" | tee lines | awk "{ print length }"' - \
		kshelf queue work jobs -j 3 --drain --arg -- \
		sh -c 'head -c 1200000 /dev/zero | tr "\0" "$0"'
	shows 'a b c' sh -c 'tr -s abc <lines | sort'
}

test_tags_label_every_line() {
	queue_with $'tab\there'
	prints $'1\ttab\\x09here\tone\n1\ttab\\x09here\ttwo\n' kshelf queue work jobs --drain --tag -- \
		sh -c 'echo one; printf two; echo three >&2'
	said $'1\ttab\\x09here\tthree\n'
}

test_the_end_of_stderr_is_the_reason() {
	ok kshelf queue create jobs --capacity 10 --max-attempts 1
	ok kshelf queue push jobs $'photo\033.jpg'
	refuses 1 "job 1 'photo\\x1b.jpg' failed with status 4 on attempt 1 and is dead" \
		kshelf queue work jobs --drain -- sh -c 'seq 1000 >&2; echo not this; exit 4'
	ok kshelf queue list jobs --state dead --json -o reason
	[[ $out =~ ^'{"reason":"'[0-9]{3}\\n.*'999\n1000"}' ]] || fail "$out"
}

test_stdout_can_be_the_result() {
	queue_with $'6\n7'
	prints '' kshelf queue work jobs --drain --result --arg -- sh -c 'echo $(($0 * $0))'
	prints $'49\n' kshelf queue wait jobs 2
}

test_a_result_that_does_not_fit_is_printed_and_known_to_be_lost() {
	local size
	ok kshelf queue create jobs --max-bytes 64K
	for size in 100000 1100000; do
		ok kshelf queue push jobs "$size"
		set -- "${out%$'\n'}"
		refuses 0 'printed and not kept' to output \
			kshelf queue work jobs --drain --result -- head -c {} /dev/zero
		shows "$size output" wc -c output
		refuses 3 'no room for its result' kshelf queue wait jobs "$1"
	done
}

test_a_fatal_status_is_not_retried() {
	ok kshelf queue create jobs --capacity 10 --max-attempts 2
	ok kshelf queue push jobs --lines <<<$'3\n4\n65'
	refuses 2 "'256' is not an exit status" kshelf queue work jobs --fatal 3,256 -- true
	run 1 kshelf queue work jobs --drain --retry-delay 0 --fatal 3,65 -- sh -c 'exit $0' {}
	shows '3 1 4 2 65 1' sh -c 'kshelf queue list jobs -n -o status,attempts | sort -n'
}

test_a_reader_that_leaves_burns_no_job() {
	ok kshelf queue create jobs --capacity 10 --max-attempts 1
	ok kshelf queue push jobs --lines <<<$'a\nb\nc'
	mkfifo pipe
	kshelf queue work jobs --drain --arg -- \
		sh -c '[ "$0" = a ] || { echo >second; sleep 1000; }; echo "$0"' >pipe 2>log &
	{ read -r _ && eventually test -e second; } <pipe
	ends_with 2 $!
	holds log "kshelf: root/jobs: cannot write to standard output: Broken pipe
kshelf: root/jobs: 1 done, 2 left
"
	refuses 2 'cannot write' sh -c 'exec kshelf queue work jobs --drain -- true >&-'
	shows 'ready 0 ready 0' kshelf queue list jobs -n -o state,attempts
}

test_a_drain_counts_what_expired() {
	queue_with a
	refuses 1 '1 done, 1 expired' kshelf queue work jobs --drain -- \
		sh -c 'kshelf queue push jobs b --ttl 1ms && sleep 0.01'
}

test_a_drain_counts_what_was_displaced() {
	ok kshelf queue create jobs --capacity 2
	ok kshelf queue push jobs --lines <<<$'a\nb'
	refuses 1 '2 done, 1 displaced' kshelf queue work jobs --drain --arg -- \
		sh -c '[ "$0" != a ] || kshelf queue push jobs c --priority -1'
	refuses 0 '0 done' kshelf queue work jobs --drain -- true
}

test_a_drain_counts_what_a_signal_left() {
	queue_with $'a\nb'
	kshelf queue work jobs --drain -- "${waiting_job[@]}" 2>log &
	eventually test -s pid1
	kill $!
	eventually has_heard $!
	: >go
	ends_with 1 $!
	holds log $'kshelf: root/jobs: 1 done, 1 left\n'
}

test_stat_shows_idle_workers_and_list_the_holder() {
	ok kshelf queue create jobs --capacity 1
	kshelf queue work jobs -j 3 -- sh -c 'echo $PPID >holder; sleep 1000' &
	eventually counter_is jobs waiting_consumers 3
	ok kshelf queue push jobs a
	eventually test -s holder
	ok grep -qE '^RssAnon:\s+[0-9]{1,3} kB' "/proc/$(<holder)/status"
	shows 2 kshelf stat jobs -n -o waiting_consumers
	shows "$(<holder)" kshelf queue list jobs -n -o pid
	kill -HUP "$(<holder)"
	ends_with 129 $!
}

test_the_helper_of_a_success_outlives_a_later_failure() {
	ok kshelf queue create jobs --capacity 10 --max-attempts 1
	ok kshelf queue push jobs --lines <<<$'0\n1'
	run 1 kshelf queue work jobs --drain --arg -- sh -c 'sleep 1000 & echo $! >"helper$0"; exit "$0"'
	ok is_gone "$(<helper1)"
	run 1 is_gone "$(<helper0)"
	kill "$(<helper0)"
}

test_removing_the_queue_ends_the_worker_and_its_jobs() {
	queue_with a
	kshelf queue work jobs -j 2 -- "${waiting_job[@]}" 2>log &
	eventually test -s pid1
	ok kshelf rm jobs --force
	ends_with 2 $!
	ok is_gone "$(<pid1)"
	shows 1 grep -c removed log
}

run_tests
