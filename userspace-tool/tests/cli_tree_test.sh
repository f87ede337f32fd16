#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# What work and memo do with a command's processes, with signals, and with their own output.
# vm-kernels: 6.12 custom
# shellcheck disable=SC2016
# shellcheck source=userspace-tool/tests/support/wrappers.sh
. "${0%/*}/support/wrappers.sh"

# A script's helper, which has no parent and a session of its own, and takes its time over SIGTERM.
slow_helper="(setsid sh -c 'trap \"echo >asked; $gate; echo >cleaned; exit\" TERM
	echo \$\$ >helper; sleep 1000 & wait' &)"

# helper_is_waited_for [DURATION]: the entry or the claim stays held until the helper has ended.
helper_is_waited_for() {
	appear asked
	stays_held "${1:-0}"
	: >go
	eventually holders_are 0
	are_gone helper
	holds cleaned $'\n'
}

rule_a_crash_ends_the_whole_tree_first() {
	start --grace 1h --lease 3s <<<"$slow_helper; echo \$\$ >main; exec sleep 1000"
	appear main helper
	kill -KILL "$(<main)"
	helper_is_waited_for 3.2s
	failed_with 137
}

rule_a_killed_wrapper_ends_the_whole_tree_first() {
	start --grace 1h <<<"$slow_helper; sleep 1000"
	appear helper
	kill -KILL -- "-$pid"
	ends_with 137 "$pid"
	helper_is_waited_for
	[ "$kind" = memo ] || shows worker-died kshelf queue list it -n -o failure
}

rule_a_killed_keeper_takes_the_tree_with_it() {
	start <<<"$slow_helper; echo \$PPID >keeper; sleep 1000"
	appear helper keeper
	kill -KILL "$(<keeper)"
	by_kind 137 125
	ends_with "$chosen" "$pid"
	eventually is_gone "$(<helper)"
	ok has log 'died of signal 9'
}

rule_a_timeout_kills_what_ignores_sigterm() {
	start --timeout 2s --grace 100ms <<-'END'
		trap '' TERM
		setsid sh -c 'echo $$ >helper; while :; do sleep 1000 & sleep 0.1; done' &
		wait
	END
	failed_with 124
	ok has log 'timed out'
	run 1 pidof sleep
}

rule_a_stopped_process_still_gets_to_clean_up() {
	start --grace 1h <<<"$slow_helper; $gate; exit 3"
	appear helper
	kill -STOP "$(<helper)"
	: >go
	failed_with 3
	holds cleaned $'\n'
}

rule_a_success_leaves_its_helpers_alone() {
	start <<<"($gate; echo late; echo late >&2; echo >lived) & echo early"
	ends_with 0 "$pid"
	succeeded
	: >go
	appear lived
	holds output $'early\n'
}

rule_a_helper_does_not_keep_the_reader_waiting() {
	prints $'early\n' bash -c '"$@" 2>&1 | grep -v done' - "${wrapper[@]}" -- \
		sh -c 'sleep 1000 & echo $! >helper; echo early'
	ok kill "$(<helper)"
}

rule_an_interrupt_reaches_the_command_once() {
	start --grace 1h <<-END
		trap 'echo INT >>got; $gate; exit 1' INT
		sleep 1000 & echo \$! >helper; wait
	END
	appear helper
	kill -INT -- "-$pid"
	appear got
	stays_held 0
	: >go
	by_kind 130 1
	ends_with "$chosen" "$pid"
	holds got $'INT\n'
	are_gone helper
	given_back_untried
}

rule_an_ignored_signal_is_followed_by_stronger_ones() {
	start --grace 100ms <<<"trap '' HUP TERM; echo \$\$ >main; exec sleep 1000"
	appear main
	kill -HUP "$pid"
	ends_with 129 "$pid"
	are_gone main
	given_back_untried
}

rule_status_zero_after_a_signal_is_a_success() {
	start <<<"trap 'echo saved; exit 0' HUP; sleep 1000 & echo \$! >helper; wait"
	appear helper
	kill -HUP "$pid"
	by_kind 129 0
	ends_with "$chosen" "$pid"
	holds output $'saved\n'
	succeeded
}

# The command inherits no handler, so a timeout that comes before its trap is tried again.
rule_status_zero_after_a_timeout_is_a_success() {
	local timeout
	for timeout in 1s 10s; do
		start --timeout $timeout <<<"trap 'exit 0' TERM; echo >trapped; sleep 1000 & wait"
		wait "$pid"
		[ ! -e trapped ] || break
		[ "$kind" = memo ] || ok kshelf queue retry it --all
	done
	succeeded
}

rule_a_user_signal_goes_to_the_main_process() {
	start <<<"trap 'echo >got' USR1; sleep 1000 & echo \$! >helper; wait; $gate; kill \$!"
	appear helper
	kill -USR1 "$pid"
	appear got
	: >go
	ends_with 0 "$pid"
}

rule_nohup_holds_and_other_ignored_signals_are_not_inherited() {
	trap '' HUP PIPE CHLD
	start <<<"sed -n 's/^SigIgn:.//p' /proc/self/status >ignored; $gate"
	trap - HUP PIPE CHLD
	appear ignored
	kill -HUP "$pid"
	: >go
	ends_with 0 "$pid"
	succeeded
	holds ignored $'0000000000000001\n'
}

rule_a_command_inherits_only_the_three_streams() {
	shows '0 1 2 3' "${wrapper[@]}" -- ls /proc/self/fd
}

rule_a_stopped_wrapper_stops_the_tree_and_then_gives_it_up() {
	start --lease 3s <<<"$slow_helper; sleep 1000"
	appear helper
	kill -STOP "$pid"
	eventually holders_are 0
	are_gone helper
	kill -CONT "$pid"
	by_kind 1 125
	ends_with "$chosen" "$pid"
	ok has log 'lost its lease'
	run 1 test -e asked
}

rule_the_lease_and_the_timeout_run_while_output_is_stalled() {
	local reader
	mkfifo pipe
	exec {reader}<>pipe
	stdout=pipe stderr=pipe start --lease 3s --timeout 1s --grace 1h <<<"$slow_helper; yes >&2"
	appear helper
	helper_is_waited_for 3.2s
	cat pipe >/dev/null {reader}<&- &
	failed_with 124
	exec {reader}<&-
}

rule_a_signal_ends_a_wrapper_whose_output_is_stalled() {
	local reader
	mkfifo pipe
	exec {reader}<>pipe
	stdout=pipe stderr=pipe start <<<'head -c 70000 /dev/zero >&2; echo >full; yes >&2'
	appear full
	kill -HUP "$pid"
	ends_with 129 "$pid"
	given_back_untried
	exec {reader}<&-
}

rule_a_closed_output_ends_the_command_untried() {
	mkfifo pipe
	stdout=pipe start <<<'echo $$ >main; exec yes'
	prints $'y\n' head -n 1 pipe
	by_kind 2 141
	ends_with "$chosen" "$pid"
	are_gone main
	given_back_untried
}

rule_a_full_disk_is_an_error() {
	by_kind 2 125
	refuses "$chosen" 'No space left' to /dev/full "${wrapper[@]}" -- echo text
}

rule_a_closed_stderr_only_silences() {
	prints $'text\n' sh -c 'exec "$@" 2>&-' - "${wrapper[@]}" -- sh -c 'echo text'
	succeeded
}

run_tests
