#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# Workers, callers of memo and their commands are killed, stopped and timed out at random. Each
# attempt's whole tree holds the lock of its job, so an attempt that cannot take it overlaps another.
# BLOWS sets the length of the run, and SEED its choices.
# vm-kernels: 6.12 custom
# vm-run: --program flock
# shellcheck disable=SC2016
# shellcheck source=userspace-tool/tests/support/cli.sh
. "${0%/*}/support/cli.sh"

RANDOM=${SEED:=$SRANDOM}
limits=(--lease 4s --timeout 1s --grace 300ms)
nr_wrappers=4

# No attempt succeeds until the file "calm" exists. Its helpers outlive SIGTERM, or their parent.
write_job() {
	cat >job <<-'END'
		exec 9>>"lock$1"
		flock -n 9
		[ $? != 1 ] || echo "$1" >>overlaps
		[ ! -e calm ] || exit 0
		echo "$1" >>attempts
		echo $$ >"main$1"
		(trap '' INT HUP TERM; setsid sleep 1000 &)
		setsid sh -c 'trap "sleep 0.1" TERM; sleep 1000 & wait' &
		case $$ in
		*[012]) exit 1 ;;
		esac
		sleep 1000 & wait
	END
}

start_work() {
	kshelf queue work jobs -j 2 --drain --retry-delay 0 "${limits[@]}" -- sh job {} &
}

start_memo() {
	local key=$((RANDOM % 2))
	kshelf cache memo c $key --ttl 1h "${limits[@]}" -- sh job $key &
}

# pick WORD...: sets $picked.
pick() {
	picked=${*:RANDOM % $# + 1:1}
}

# signal_if_named PID NAME: a child that has yet to exec would run this shell's traps.
signal_if_named() {
	local name
	read -r name <"/proc/$1/comm" && [ "$name" = "$2" ] && kill -"$picked" "$1"
}

# strike START: one signal for a wrapper or a command. A wrapper that has ended is replaced.
strike() {
	local i main=''
	for ((i = 0; i < nr_wrappers; i++)); do
		[[ ${wrappers[i]-} ]] && ! is_gone "${wrappers[i]}" && continue
		set -m
		$1 >>log 2>&1
		wrappers[i]=$!
		set +m
	done
	if ((RANDOM % 3)); then
		pick KILL KILL TERM INT HUP STOP TSTP CONT CONT
		signal_if_named "${wrappers[RANDOM % nr_wrappers]}" kshelf
	else
		pick KILL TERM STOP
		read -r main <"main$((RANDOM % 3))" && signal_if_named "$main" sh
	fi
} 2>/dev/null

has_attempts() {
	local attempts=()
	[ ! -e attempts ] || mapfile -t attempts <attempts
	((${#attempts[@]} >= $1))
}

locks_are_free() {
	local lock
	for lock in lock*; do
		flock -n "$lock" true || return
	done
}

# storm START: it goes on until the blows have met enough attempts to mean something.
storm() {
	local blows=0 least=${BLOWS:-50} wrappers=() pid
	write_job
	until ((++blows > least)) && has_attempts $((least / 5)); do
		((blows < 20 * least)) || { fail 'too few attempts'; break; }
		strike "$1"
		sleep 0.1
	done
	: >calm
	kill -CONT "${wrappers[@]}"
	for pid in "${wrappers[@]}"; do
		eventually is_gone "$pid"
	done
	eventually locks_are_free
	echo "seed $SEED: $((blows - 1)) blows, $(wc -l <attempts) attempts"
} 2>/dev/null

no_overlap() {
	[ ! -e overlaps ] || fail "attempts overlapped: $(sort overlaps | uniq -c)"
}

test_attempts_of_a_job_never_overlap() {
	ok kshelf queue create jobs --capacity 3 --max-attempts 0
	ok kshelf queue push jobs --lines <<<$'0\n1\n2'
	storm start_work
	ok kshelf queue work jobs --drain -- sh job {}
	shows '3 0' kshelf stat jobs -n -o acked,entries
	no_overlap
}

test_runs_for_a_key_never_overlap() {
	ok kshelf cache create c
	storm start_memo
	eventually counter_is c claims 0
	no_overlap
}

run_tests
