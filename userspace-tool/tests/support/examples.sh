# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# What the suites of the examples share.

# eventually COMMAND...: fails the test unless COMMAND succeeds within a minute.
eventually() {
	local deadline=$((SECONDS + 60))
	until "$@" >/dev/null 2>&1; do
		if ((SECONDS > deadline)); then
			fail "never succeeded: $*"
			return 1
		fi
		sleep 0.1
	done
}

# prints TEXT COMMAND...
prints() {
	[ "$("${@:2}")" = "$1" ]
}

# stop PID: ends a background process.
stop() {
	kill "$1"
	wait "$1" 2>/dev/null || true
}

tearDown() {
	remove-objects
}
