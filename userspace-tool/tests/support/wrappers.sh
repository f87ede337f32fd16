# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# Runs each function rule_NAME of a suite twice: as test_work_NAME, with a queue that holds one job,
# and as test_memo_NAME, with an empty cache. "${wrapper[@]}" is then the command under test.
# shellcheck source=userspace-tool/tests/support/cli.sh
. "${0%/*}/support/cli.sh"

# For the scripts that are run: it waits until the test creates the file "go".
# shellcheck disable=SC2034
gate='until [ -e go ]; do sleep 0.1; done'

prepare_work() {
	kind=work
	wrapper=(kshelf queue work it --drain)
	kshelf queue create it --capacity 10 --max-attempts 1 && kshelf queue push it value --quiet
}

prepare_memo() {
	kind=memo
	wrapper=(kshelf cache memo it key --ttl 1h)
	kshelf cache create it
}

# by_kind FOR_WORK FOR_MEMO: sets $chosen.
by_kind() {
	chosen=$1
	[ "$kind" = work ] || chosen=$2
}

# start OPTION... <SCRIPT: the wrapper becomes process $pid, and leads a group as a shell's job does.
start() {
	local script
	slurp script /dev/stdin
	set -m
	"${wrapper[@]}" "$@" -- sh -c "$script" </dev/null >"${stdout:-output}" 2>"${stderr:-log}" &
	pid=$!
	set +m
}

# appear FILE...
appear() {
	local file
	for file in "$@"; do
		eventually test -s "$file"
	done
}

# are_gone FILE...: at this moment, the processes whose pids those hold.
are_gone() {
	local file
	for file in "$@"; do
		is_gone "$(<"$file")" || fail "the process '$file' lives"
	done
}

is_stopped() {
	local state
	read -r _ _ state _ <"/proc/$1/stat"
	[ "$state" = T ]
}

# holders_are COUNT: of the entry or the claim.
holders_are() {
	by_kind reserved claims
	counter_is it "$chosen" "$1"
}

# stays_held DURATION: another caller waits that long in vain.
stays_held() {
	if [ "$kind" = work ]; then
		run 1 kshelf queue wait it --timeout "$1"
		ok holders_are 1
	else
		refuses 125 'still running' "${wrapper[@]}" --wait "$1" -- true
	fi
}

succeeded() {
	by_kind acked entries
	shows 1 kshelf stat it -n -o "$chosen"
}

# failed_with STATUS: of the command.
failed_with() {
	by_kind 1 "$1"
	ends_with "$chosen" "$pid"
	if [ "$kind" = work ]; then
		shows "dead $1" kshelf queue list it -n -o state,status
	else
		shows '0 0' kshelf stat it -n -o entries,claims
	fi
}

given_back_untried() {
	if [ "$kind" = work ]; then
		shows 'ready 0' kshelf queue list it -n -o state,attempts
	else
		shows '0 0' kshelf stat it -n -o entries,claims
	fi
}

# has FILE TEXT
has() {
	local content
	slurp content "$1"
	[[ $content == *"$2"* ]]
} 2>/dev/null

suite() {
	local rule command
	for rule in $(compgen -A function rule_); do
		for command in work memo; do
			eval "test_${command}_${rule#rule_}() { ok prepare_$command; $rule; }"
			suite_addTest "test_${command}_${rule#rule_}"
		done
	done
}
