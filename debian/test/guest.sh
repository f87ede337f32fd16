# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# What the tests of both boots share. They run in a Debian root, and each builds on the last.
# shellcheck source=userspace-tool/tests/support/examples.sh
. /test/examples.sh

# shellcheck disable=SC2034 # used by the scripts that source this
version=$(</test/VERSION)

as_alice() {
	runuser -u alice -- env -C /home/alice "$@"
}

# succeeds COMMAND...: shows its output only if it does not.
succeeds() {
	local output
	output=$("$@" 2>&1) || fail "$*: $output"
}

# shows WORDS COMMAND...: however they are spaced.
shows() {
	assertEquals "${*:2}:" "$1" "$("${@:2}" 2>&1 | xargs)"
}

tearDown() {
	:
}
