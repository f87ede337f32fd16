#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# Output that other programs read: through any pipe, in the columns asked for, and fit to feed back.
# vm-kernels: 6.12 custom
# vm-run: --program dd
# shellcheck source=userspace-tool/tests/support/cli.sh
. "${0%/*}/support/cli.sh"

# Whether process $1 has ended, or waits in poll() for its pipe.
ended_or_polls() {
	local call=''
	read -r call _ 2>/dev/null <"/proc/$1/syscall"
	[ "$call" = 7 ] || is_gone "$1"
}

# survives_a_full_pipe LINES COMMAND...: it writes that many to a non-blocking pipe that is read
# only once it is full.
survives_a_full_pipe() {
	local reader writer pid
	rm -f pipe && mkfifo pipe
	# shellcheck disable=SC2094
	exec {writer}<>pipe {reader}<pipe
	dd oflag=nonblock count=0 status=none >&"$writer"
	"${@:2}" <&0 >&"$writer" 2>&1 &
	pid=$!
	exec {writer}>&-
	eventually ended_or_polls $pid
	assertEquals "lines of ${*:2:4}:" "$1" "$(wc -l <&"$reader")"
	ends_with 0 $pid
	exec {reader}<&-
}

test_a_non_blocking_pipe_gets_everything() {
	ok kshelf queue create q --capacity 2000
	ok kshelf cache create c
	printf '{"key":"%s","value":"%100s"}\n' {1..2000}{,} >records
	ok kshelf cache load c --ttl 1h <records
	ok kshelf cache set c large - --ttl 1h < <(seq 30000)
	survives_a_full_pipe 30000 kshelf cache get c large
	survives_a_full_pipe 2002 kshelf cache list c
	survives_a_full_pipe 2001 kshelf cache list c --json

	ok kshelf queue push q --jsonl --quiet --priority 1 <records
	# An id, and a message on stderr, for each; and the counts.
	printf '%100s\n' {1..2000} >values
	survives_a_full_pipe 4001 kshelf queue push q --lines <values
	survives_a_full_pipe 2000 kshelf queue pop q --all
}

test_json_has_the_columns_that_are_asked_for() {
	ok kshelf queue create q
	ok kshelf cache create c
	prints $'{"line":1}\n{"line":3}\n' kshelf queue push q --lines --json -o line <<<$'a\n\nb'
	refuses 2 "unknown column 'nope'" kshelf queue pop q --json -o nope
	refuses 2 '-o goes with --json' kshelf queue pop q -o value
	prints $'{"value":"a"}\n' kshelf queue peek q --json -o value
	prints $'{"attempts":1,"value":"a"}\n{"attempts":1,"value":"b"}\n' \
		kshelf queue pop q --all --json -o VALUE,ATTEMPTS

	refuses 2 "unknown column 'nope'" kshelf cache incr c k --ttl 1h --json -o nope
	prints $'{"sum":1}\n' kshelf cache incr c k --ttl 1h --json -o sum
	prints $'{"key":"k"}\n' kshelf cache set c k v --ttl forever --json -o key
	prints $'{"ttl":"forever"}\n' kshelf cache ttl c k --json -o ttl
	prints $'{"value":"v"}\n' kshelf cache get c k --json -o value
}

test_listed_keys_can_be_fed_back() {
	local key
	ok kshelf cache create c
	for key in ' a b ' $'line\nbreak' -n '\x41' $'\377'; do
		ok kshelf cache set c --ttl 1h -- "$key" v
	done
	ok to cells kshelf cache list c -z --prefix line -o value,key
	ok cmp cells <(printf 'v\0line\nbreak\0')
	ok to keys kshelf cache list c -z
	ok xargs -0 kshelf cache delete c -- <keys
	shows 0 kshelf stat c -n -o entries

	ok kshelf cache load c --ttl 1h <<<'{"key":"a\u0000b","value":""}'
	refuses 2 'has a NUL byte' kshelf cache list c -z
	printed ''
}

test_listed_values_can_be_fed_back() {
	ok kshelf queue create q
	printf 'a\r\nb\0\0\377\0' >input
	ok kshelf queue push q --lines -z <input
	ok to output kshelf queue list q -z
	ok cmp input output
}

run_tests
