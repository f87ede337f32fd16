#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# vm-kernels: 6.12 custom
# vm-run: --add $BUILD/examples/xdp
# shellcheck source=userspace-tool/tests/support/examples.sh
. /work/tests/support/examples.sh

# passes ADDRESS [SECONDS]: a ping to oneself is two packets from ADDRESS.
passes() {
	ping -c 1 -W "${2:-30}" -I "$1" "$1" >/dev/null
}

# start PACKETS WINDOW BAN
start() {
	/work/xdp/limit /work/xdp/limit.bpf.o lo "$@" 2>limit.log &
	limiter=$!
	eventually grep -q 'limiting lo' limit.log
}

# flood ADDRESS: with a limit of four packets.
flood() {
	if ! passes "$1" || ! passes "$1"; then
		fail "$1 was dropped within its limit"
	fi
	ping -c 1 -W 30 -I "$1" "$1" >/dev/null &
	eventually prints flood kshelf cache get bans "$1"
	kill $! || fail "$1 passed over its limit"
	wait $! 2>/dev/null
}

tearDown() {
	[ -z "${limiter-}" ] || stop "$limiter"
	limiter=
	remove-objects
	# The program is freed a grace period after its loader, and pins the module until then.
	eventually prints 0 cat /sys/module/kshelf/refcnt
}

test_a_source_passes_is_dropped_and_passes_again() {
	local source=127.100.20.3
	start 4 3600 3600
	flood $source
	passes $source 1 && fail 'a banned source passed'
	passes 127.0.0.255 || fail 'another source was dropped'
	assertContains "$(kshelf cache list bans)" $source
	assertTrue 'the ban has a TTL' "[ $(kshelf cache ttl bans $source) -le 3600 ]"
	assertEquals 'it is reported once' $source "$(kshelf queue work offenders --drain -- cat 2>/dev/null)"

	kshelf cache delete bans $source
	flood $source
	assertEquals 'each ban is reported' $source "$(kshelf queue pop offenders)"

	# The TTL is shortened only now, so that a slow VM cannot miss the ban.
	kshelf cache touch bans $source --ttl 100ms
	eventually passes $source 1
}

test_bans_by_hand_and_a_removed_list() {
	kshelf cache create bans >/dev/null
	kshelf cache set bans 127.0.0.2 'banned by hand, at some length' --ttl 1h
	start 4 3600 3600
	passes 127.0.0.2 1 && fail 'a source that was banned by hand passed'
	kshelf rm bans --force || fail 'cannot remove the list'
	passes 127.0.0.2 || fail 'dropped with no list'
}

test_bad_arguments_are_named() {
	assertContains "$(/work/xdp/limit /work/xdp/limit.bpf.o lo 10x 1 1 2>&1)" "'10x' is not a number"
	assertContains "$(/work/xdp/limit /work/xdp/limit.bpf.o none0 1 1 1 2>&1)" 'none0: No such device'
}

# shellcheck source=/dev/null
. shunit2
