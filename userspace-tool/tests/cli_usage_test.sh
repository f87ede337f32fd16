#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# Help, options, messages, terminals and completion.
# vm-kernels: 6.12 custom
# vm-run: --program script --program setpriv --add userspace-tool/cli/kshelf.bash
# vm-run: --add userspace-tool/man/kshelf.1.scd
# shellcheck source=userspace-tool/tests/support/cli.sh
. "${0%/*}/support/cli.sh"

test_every_command_has_an_example_and_is_in_the_manual() {
	local line command word manual count=0
	slurp manual /work/kshelf.1.scd
	ok kshelf --help
	while IFS= read -r line; do
		[[ $line =~ ^\ \ ([a-z]+(\ [a-z]+)?)\ \ +[A-Z] ]] || continue
		read -r -a command <<<"${BASH_REMATCH[1]}"
		count=$((count + 1))
		ok kshelf "${command[@]}" --help
		[[ $out == *$'Example:\n'*"kshelf ${command[*]}"* ]] || fail "no example: $out"
		[[ $manual == *"*${command[*]}*"* ]] || fail "not in the manual: ${command[*]}"
		while [[ $out =~ \ (--[a-z-]+)(.*) ]]; do
			word=${BASH_REMATCH[1]} out=${BASH_REMATCH[2]}
			[[ $manual == *"$word"* ]] || fail "not in the manual: $word"
		done
	done <<<"$out"
	assertTrue "only $count commands" "((count >= 35))"
}

test_mistakes_are_named() {
	refuses 2 Usage kshelf
	refuses 2 "did you mean 'kshelf queue pop'" kshelf pop q
	refuses 2 '--ttl is required' kshelf cache set c k v
	refuses 2 "unknown option '--ttl'" kshelf queue pop q --ttl 1
	refuses 2 'exclude each other' kshelf queue pop q --all --count 1
	refuses 2 "unexpected operand 'b'" kshelf queue push q a b
	refuses 2 'expected NAME -- COMMAND' kshelf queue work q gzip
	refuses 2 'neither evict nor reject' kshelf cache create c --when-full replace
	refuses 2 "unknown column 'nope'" kshelf ls -o name,nope
	refuses 2 'a\x1bb: invalid name' kshelf cache create $'a\033b'
}

test_durations_and_sizes() {
	local duration
	ok kshelf cache create c --max-bytes 1.5MiB
	shows 1572864 kshelf stat c -n -o max_bytes
	refuses 2 'not a size' kshelf config c --max-bytes 64MB
	refuses 2 'out of range' kshelf config c --max-bytes 99999999999T
	for duration in 172800 2d 47h60min 1.5d720m 172800000ms; do
		ok kshelf cache incr c "$duration" --ttl $duration --json
		[[ $out =~ \"ttl\":(172800|1727[0-9][0-9]\.) ]] || fail "$duration: $out"
	done
	for duration in '' -1 1h30 1e3 1.2.3 s; do
		refuses 2 'not a duration' kshelf cache touch c k --ttl "$duration"
	done
	refuses 2 'too long' kshelf cache touch c k --ttl 18446744073709551616
}

test_objects_are_created_listed_and_removed() {
	ok kshelf queue create q --capacity 1
	refuses 0 'other settings' kshelf queue create q --capacity 2
	refuses 2 exists kshelf queue create q --capacity 1 --exclusive
	refuses 2 'it is a queue, not a cache' kshelf cache get q k
	ok as alice kshelf cache create c
	refuses 2 'bob/c: only root may' as alice kshelf cache create c --owner bob
	refuses 2 "'kshelf config alice/c --group" as bob kshelf cache get alice/c k
	shows 'OWNER NAME KIND root q queue' kshelf ls -o OWNER,NAME,KIND
	shows 'root q alice c' kshelf ls --all -n -o owner,name
	shows c as alice kshelf ls --all -n -o name
	ok kshelf queue push q x
	refuses 2 --force kshelf rm q
	ok kshelf rm q --force
	refuses 2 'root/q: no such queue' kshelf queue pop q
	refuses 2 'name it alice/c' env SUDO_UID=1001 kshelf cache get c k
}

test_a_denied_device_is_explained() {
	refuses 2 'outsider is not in group kshelf' as outsider kshelf ls
	# A session from before bob joined the group does not have it.
	refuses 2 'bob joined group kshelf after' setpriv --reuid 1002 --regid 1002 --clear-groups \
		kshelf ls
}

# in_small_cgroup COMMAND...
in_small_cgroup() {
	# shellcheck disable=SC2016
	sh -c 'echo $$ >/sys/fs/cgroup/small/cgroup.procs && exec "$@"' - "$@"
}

test_a_refusal_names_the_limit_that_it_met() {
	local parameter=/sys/module/kshelf/parameters/user_objects usual
	read -r usual <$parameter
	echo 1 >$parameter
	ok as alice kshelf cache create one
	refuses 3 "raise $parameter" as alice kshelf cache create two
	said CAP_SYS_RESOURCE
	echo "$usual" >$parameter

	echo +memory >/sys/fs/cgroup/cgroup.subtree_control
	mkdir /sys/fs/cgroup/small
	echo 16M >/sys/fs/cgroup/small/memory.max
	ok in_small_cgroup kshelf queue create q --max-bytes 64M
	refuses 3 'the cgroup of its creator' kshelf queue push q --lines --quiet \
		< <(yes "$(printf '%10000s' x)")
	said memory.max
	ok kshelf rm q --force
	rmdir /sys/fs/cgroup/small
}

test_the_versions_agree() {
	ok kshelf version
	[[ $out =~ ^kshelf\ ([0-9.]+).module\ ([0-9.]+).bpf\ (yes|no).$ ]] || fail "$out"
	assertEquals "${BASH_REMATCH[1]}" "${BASH_REMATCH[2]}"
}

on_terminal() {
	SHELL=/bin/sh script -qec "$1" /dev/null </dev/null
}

test_a_terminal_gets_newlines_and_progress() {
	ok kshelf queue create q --capacity 10
	ok kshelf queue push q a
	prints $'a\r\n' on_terminal 'kshelf queue peek q'
	ok on_terminal 'kshelf queue work q --drain -- true'
	[[ $out == *'1 done, 0 running, 0 waiting'* ]] || fail "no progress: $out"
}

# completes EXPECTED WORD...
completes() {
	COMP_WORDS=(kshelf "${@:2}")
	COMP_CWORD=$(($# - 1))
	_kshelf kshelf "${COMP_WORDS[-1]}"
	assertEquals "${COMP_WORDS[*]}:" "$1" "${COMPREPLY[*]}"
}

test_completion_knows_commands_options_and_live_names() {
	# shellcheck source=/dev/null
	. /work/kshelf.bash
	ok kshelf queue create jobs --capacity 1
	ok kshelf cache create alice/pages
	completes 'cache config' c
	completes 'push pop peek pause' queue p
	completes jobs queue pop --wait 1s ''
	completes 'jobs alice/pages' stat ''
	completes --drain queue work jobs --dr
	completes 'delayed dead' queue list jobs --state de
	completes dead,displaced queue list jobs --state dead,di
	completes ID,REASON queue list jobs -o ID,REA
	completes keep-best queue create jobs --when-full k
	touch 'a dump'
	completes 'a dump' dump --all --file a
	completes 'a dump' restore a
}

run_tests
