#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# vm-kernels: 6.1 6.12 custom
# vm-run: --module examples/netfilter --add examples/netfilter/decide.sh
# shellcheck source=userspace-tool/tests/support/examples.sh
. /work/tests/support/examples.sh

# passes SOURCE [SECONDS]
passes() {
	ping -c 1 -W "${2:-30}" -I "$1" 127.0.0.1 >/dev/null
}

setUp() {
	insmod /work/verdict.ko
}

tearDown() {
	[ ! -e /sys/module/verdict ] || rmmod verdict
	remove-objects
}

test_packets_pass_then_drop_then_pass_again() {
	local loop
	passes 127.0.0.2 || fail 'a source with no verdict was dropped'
	/work/decide.sh 1h 127.0.0.2 >/dev/null 2>&1 &
	loop=$!
	eventually prints drop kshelf cache get verdicts 127.0.0.2
	eventually prints pass kshelf cache get verdicts 127.0.0.1
	passes 127.0.0.2 1 && fail 'a dropped source passed'
	passes 127.0.0.3 || fail 'another source was dropped'
	assertTrue 'the verdict has a TTL' "[ $(kshelf cache ttl verdicts 127.0.0.2) -le 3600 ]"

	# Sealing ends the loop. The TTL is shortened only now, so that a slow VM cannot miss it.
	kshelf queue seal sources
	wait $loop
	kshelf queue unseal sources
	kshelf cache touch verdicts 127.0.0.2 --ttl 300ms
	eventually passes 127.0.0.2 1
	assertEquals 'it is asked about again' 127.0.0.2 "$(kshelf queue pop sources)"
}

test_removing_objects_that_the_module_holds() {
	kshelf cache set verdicts 127.0.0.2 drop --ttl 1h
	ping -q -i 0.01 -I 127.0.0.3 127.0.0.1 >/dev/null &
	kshelf rm sources --force || fail 'cannot remove the queue'
	passes 127.0.0.4 || fail 'dropped with no queue'
	kshelf rm verdicts || fail 'cannot remove the cache'
	passes 127.0.0.2 || fail 'dropped with no cache'

	rmmod kshelf 2>/dev/null && fail 'kshelf unloaded under its user'
	rmmod verdict || fail 'cannot unload the example'
	stop $!
	eventually rmmod kshelf
	load-kshelf
}

test_objects_outlive_the_module() {
	kshelf cache set verdicts 127.0.0.2 drop --ttl 1h
	rmmod verdict || fail 'cannot unload the example'
	rmmod kshelf 2>/dev/null && fail 'kshelf unloaded with named objects'
	assertEquals drop "$(kshelf cache get verdicts 127.0.0.2)"
	remove-objects
	eventually rmmod kshelf
	load-kshelf
}

# shellcheck source=/dev/null
. shunit2
