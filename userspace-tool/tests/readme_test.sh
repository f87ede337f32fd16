#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# Runs the commands and the program that the documents show, as an ordinary member of the group.
# vm-kernels: 6.12 custom
# vm-run: --add README.md --add docs --add $BUILD/readme/program:/usr/bin/readme-program
check=/work/tests/support/check-transcript

check_as_alice() {
	local output
	output=$(su alice -c "$check /work/$1" 2>&1) || fail "$output"
}

test_the_commands_print_what_the_readme_shows() {
	check_as_alice README.md
}

test_the_commands_print_what_the_manual_shows() {
	check_as_alice docs/queue.md
	check_as_alice docs/cache.md
	check_as_alice docs/commands.md
}

test_the_program_prints_what_the_readme_says() {
	assertEquals $'sooner\nlater\nstatus 0' "$(su alice -c readme-program 2>&1; echo "status $?")"
}

test_a_wrong_transcript_is_noticed() {
	# shellcheck disable=SC2016 # the backquotes are Markdown's
	printf '```console\n$ echo one\ntwo\n```\n' >wrong.md
	$check wrong.md >/dev/null && fail 'wrong output passed'
	$check /dev/null 2>/dev/null && fail 'a file with no commands passed'
	return 0
}

# shellcheck source=/dev/null
. shunit2
