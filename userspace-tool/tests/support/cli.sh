# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# What the suites of the kshelf command share. A process is dear under emulation, so these helpers
# use builtins, and the suites leave the debug kernel to those that call the library.
export LC_ALL=C
out='' err=''

# slurp VARIABLE FILE
slurp() {
	IFS= read -r -d '' "$1" <"$2" || true
}

# run STATUS COMMAND...: checks the status, and keeps the output in $out and $err.
run() {
	local expected=$1 status=0
	shift
	ran=$*
	"$@" >"$SHUNIT_TMPDIR/out" 2>"$SHUNIT_TMPDIR/err" || status=$?
	slurp out "$SHUNIT_TMPDIR/out"
	slurp err "$SHUNIT_TMPDIR/err"
	assertEquals "status of ${ran:0:200}, which said '${err:0:500}':" "$expected" "$status"
}

ok() {
	run 0 "$@"
}

# prints OUTPUT COMMAND...: it succeeds with exactly this output.
prints() {
	ok "${@:2}"
	printed "$1"
}

printed() {
	assertEquals "output of ${ran:0:200}:" "$1" "$out"
}

# shows WORDS COMMAND...: it succeeds with these words, however they are spaced.
shows() {
	local words
	ok "${@:2}"
	read -r -d '' -a words <<<"$out"
	assertEquals "output of ${ran:0:200}:" "$1" "${words[*]}"
}

# said TEXT...: the last command's stderr has each.
said() {
	local text
	for text in "$@"; do
		[[ $err == *"$text"* ]] || fail "${ran:0:200} said '$err', without '$text'"
	done
}

# refuses STATUS TEXT COMMAND...
refuses() {
	run "$1" "${@:3}"
	said "$2"
}

# holds FILE CONTENT
holds() {
	local content
	slurp content "$1"
	assertEquals "content of $1:" "$2" "$content"
}

# as USER COMMAND...
as() {
	su "$1" -c 'exec "$@"' -- - "${@:2}"
}

# to FILE COMMAND...: for redirecting the command, and not run, which has it as an argument.
to() {
	"${@:2}" >"$1"
}

eventually() {
	local deadline=$((SECONDS + 90))
	until "$@"; do
		((SECONDS < deadline)) || { fail "never came true: $*"; return 1; }
		sleep 0.1
	done
}

# counter_is NAME FIELD VALUE
counter_is() {
	[ "$(kshelf stat "$1" -n -o "$2")" = "$3" ]
}

# is_gone PID: a zombie counts as gone.
is_gone() {
	local state=Z
	read -r _ _ state _ 2>/dev/null <"/proc/$1/stat"
	[ "$state" = Z ]
}

# ends_with STATUS PID
ends_with() {
	local status=0
	eventually is_gone "$2" || kill -9 "$2"
	wait "$2" || status=$?
	assertEquals "status of process $2:" "$1" "$status"
} 2>/dev/null

# Each test has a directory of its own, and no object but those that it creates.
setUp() {
	local directory=${scratch:=$PWD}/$((++test_number))
	mkdir -m 777 "$directory" && cd "$directory" && remove-objects
}

run_tests() {
	set --
	# shellcheck source=/dev/null
	. shunit2
}
