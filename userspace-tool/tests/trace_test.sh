#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# vm-kernels: 6.1 6.12 custom
tracing=/sys/kernel/tracing

exercise() {
	kshelf queue create q --capacity 1
	kshelf queue push q secret-worse --priority 7
	kshelf queue push q secret-refused --priority 8
	kshelf queue push q secret --priority -2
	# It kills the worker, so the entry comes back.
	# shellcheck disable=SC2016
	kshelf queue work q -- sh -c 'kill -KILL $PPID'
	kshelf queue pop q --wait 60s

	kshelf cache create c --capacity 1
	kshelf cache set c secret-first secret --ttl 1h
	kshelf cache get c secret-first secret-absent
	kshelf cache set c secret-second secret-brief --ttl 50ms
	sleep 0.05
	kshelf cache get c secret-second
}

oneTimeSetUp() {
	echo 1 >$tracing/events/kshelf/enable
	exercise >/dev/null 2>&1
	echo 0 >$tracing/events/kshelf/enable
	trace=$(<$tracing/trace)
	: >$tracing/trace
}

# fired EVENT PATTERN
fired() {
	local line=" kshelf_$1: object=0/$2"$'\n'
	[[ $trace$'\n' =~ $line ]] || fail "no $line in: $trace"
}

test_queue_events() {
	fired push 'q id=[0-9]+ priority=7 tenant=0 len=12'
	fired refuse 'q error=-28 limit=1'
	fired displace 'q id=[0-9]+ priority=7 tenant=0 len=12'
	fired pop 'q id=[0-9]+ priority=-2 tenant=0 len=6'
	fired redeliver 'q id=[0-9]+ priority=-2 tenant=0 len=6'
}

test_cache_events() {
	fired set 'c id=[0-9]+ len=6'
	fired hit 'c id=[0-9]+ len=6'
	fired miss 'c id=0 len=0'
	fired evict 'c id=[0-9]+ len=6'
	fired expire 'c id=[0-9]+ len=12'
}

test_no_event_has_a_key_or_a_value() {
	assertNotContains "$trace" secret
	# Nor does the record behind the text: it has no room for one.
	assertEquals 'error id len limit name[64] owner priority tenant' \
		"$(sed -n '/common_/!s/^\tfield:[^;]* \([^ ;]*\);.*/\1/p' \
			$tracing/events/kshelf/*/format | sort -u | xargs)"
}

# shellcheck source=/dev/null
. shunit2
