#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# work and memo under a shell with job control.
# vm-kernels: 6.12 custom
# vm-run: --program script --add /usr/bin/timeout:/opt/gnu/timeout
# shellcheck disable=SC2016
# shellcheck source=userspace-tool/tests/support/wrappers.sh
. "${0%/*}/support/wrappers.sh"

press() {
	printf '%b' "$1" >&"$keys"
}

# enter LINE <SCRIPT: opens a terminal and types a line, in which "sh job" runs the script.
enter() {
	cat >job
	mkfifo keyboard
	set -m
	SHELL=/bin/sh script -qc 'sh -i' /dev/null <keyboard >screen &
	terminal=$!
	set +m
	exec {keys}>keyboard
	press "$1\n"
}

# leave STATUS: that of the last line.
leave() {
	press 'echo $? >status; exit\n'
	eventually is_gone "$terminal" || kill -KILL "$terminal"
	exec {keys}>&-
	wait "$terminal"
	holds status "$1"$'\n'
}

# It leaves the terminal's reach, so only the wrapper can stop it.
two_processes="echo \$\$ >main; setsid sh -c 'echo \$\$ >helper; $gate; echo >resumed' & wait"

suspend_both() {
	appear main helper
	press '\032'
	eventually has screen Stopped
}

rule_ctrl_z_stops_the_tree_and_fg_resumes_it() {
	enter "${wrapper[*]} --lease 1h -- sh job" <<<"$two_processes"
	suspend_both
	eventually is_stopped "$(<main)"
	eventually is_stopped "$(<helper)"
	: >go
	press 'fg\n'
	appear resumed
	leave 0
	succeeded
}

rule_a_tree_that_lost_its_lease_never_resumes() {
	enter "${wrapper[*]} --lease 2s -- sh job" <<<"$two_processes"
	suspend_both
	eventually holders_are 0
	are_gone main helper
	: >go
	press 'fg\n'
	by_kind 1 125
	leave "$chosen"
	run 1 test -e resumed
}

rule_ctrl_c_lets_the_command_clean_up() {
	enter "${wrapper[*]} --grace 1h -- sh job" <<-END
		trap 'echo INT >>got; $gate; trap - INT; kill -INT \$\$' INT
		setsid sleep 1000 & echo \$! >helper; wait
	END
	appear helper
	press '\003'
	appear got
	stays_held 0
	: >go
	leave 130
	holds got $'INT\n'
	are_gone helper
	given_back_untried
}

rule_closing_the_terminal_ends_the_tree() {
	enter "${wrapper[*]} -- sh job" <<<"$two_processes"
	appear main helper
	kill -KILL "$terminal"
	ends_with 137 "$terminal"
	exec {keys}>&-
	eventually holders_are 0
	are_gone main helper
	given_back_untried
}

# pkill finds the wrapper's processes by their names, and not the command.
rule_sigterm_for_each_of_the_wrappers_processes_counts_once() {
	local keeper supervisor
	enter "${wrapper[*]} --grace 1h -- sh job" <<-END
		trap 'echo >got; exit 0' TERM
		echo \$PPID >keeper; $gate
	END
	appear keeper
	read -r keeper _ _ supervisor _ <"/proc/$(<keeper)/stat"
	kill "$keeper"
	if [ "$kind" = work ]; then
		stays_held 0.5s
		kill "$supervisor"
		stays_held 0.5s
		run 1 test -e got
		: >go
	else
		appear got
	fi
	leave 0
}

# prompt_fails SCRIPT
prompt_fails() {
	enter "${wrapper[*]} -- sh job & wait \$!" <<<"$1"
	by_kind 1 149
	eventually has screen 'stopped for the terminal'
	leave "$chosen"
}

rule_a_prompt_from_the_background_fails() {
	prompt_fails 'read -r answer </dev/tty'
}

rule_so_does_one_that_the_main_process_never_hears_of() {
	prompt_fails '/opt/gnu/timeout 1000 stty -F /dev/tty -echo; echo went on'
}

rule_only_memo_lends_the_terminal_to_its_command() {
	enter "${wrapper[*]} -- sh job" <<<'printf Word:; read -r word </dev/tty; echo "got $word"'
	eventually has screen Word:
	if [ "$kind" = work ]; then
		leave 1
		shows 'dead 149' kshelf queue list it -n -o state,status
	else
		press 'secret\n'
		eventually has screen 'got secret'
		leave 0
		shows 1 grep -c 'got secret' screen
		prints $'Word:got secret\n' kshelf cache get it key
	fi
}

run_tests
