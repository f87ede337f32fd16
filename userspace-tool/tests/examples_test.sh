#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# The examples in user space. They add nothing for the debug kernel to check.
# vm-kernels: 6.12 custom
# vm-run: --add examples --add $BUILD/examples:/usr/bin --add $BUILD/guest-python/usr:/usr
# vm-run: --add /usr/bin/redis-check-rdb:/usr/bin/redis-server --program redis-cli
# vm-run: --program systemd-analyze --add vm/guest/demo
# shellcheck source=userspace-tool/tests/support/examples.sh
. /work/tests/support/examples.sh

examples=/work/examples

# hear FD: prints the next datagram.
hear() {
	timeout 30 dd bs=512 count=1 status=none <&"$1"
}

test_gateway_sheds_by_priority_and_tenant() {
	local gateway first second third request
	gateway 7000 3 2 &
	gateway=$!
	eventually kshelf stat answers
	exec {first}<>/dev/udp/127.0.0.1/7000 {second}<>/dev/udp/127.0.0.1/7000 \
		{third}<>/dev/udp/127.0.0.1/7000

	printf '1 5 a' >&"$first"
	printf '1 5 b' >&"$first"
	printf '1 0 c' >&"$first"
	assertEquals 'shed: over quota' "$(hear "$first")"
	printf '2 9 d' >&"$second"
	printf '3 9 e' >&"$third"
	assertEquals 'shed: full' "$(hear "$third")"
	printf '3 -1 urgent work' >&"$third"
	assertEquals 'shed: displaced' "$(hear "$second")"
	printf 'nonsense' >&"$second"
	assertEquals 'expected: TENANT PRIORITY TEXT' "$(hear "$second")"

	request=$(kshelf queue pop requests)
	kshelf queue push answers "${request^^}" >/dev/null
	assertEquals 'URGENT WORK' "$(hear "$third")"
	exec {first}>&- {second}>&- {third}>&-
	stop $gateway
}

test_rate_limit_admits_exactly_the_limit_of_racing_callers() {
	local admitted
	admitted=$(for _ in {1..6}; do $examples/rate-limit.sh -key 4 1h && echo yes & done | wc -l)
	assertEquals 4 "$admitted"
	$examples/rate-limit.sh -key 4 1h
	assertEquals 'over the limit' 1 $?
}

test_rate_limit_starts_a_new_window() {
	$examples/rate-limit.sh key 1 200ms || fail 'the first call was refused'
	sleep 0.2
	$examples/rate-limit.sh key 1 200ms || fail 'the window did not end'
}

test_raw_ioctl_shares_a_queue_with_the_command() {
	assertEquals 'next: first (priority 0)' "$(raw-ioctl raw first)"
	kshelf queue push raw urgent --priority -3 >/dev/null
	assertEquals 'next: urgent (priority -3)' "$(raw-ioctl raw second)"
	assertEquals $'urgent\nfirst\nsecond' "$(kshelf queue pop raw --all)"
}

test_python_counts_words() {
	kshelf queue create lines --capacity 10
	printf 'to be or\nnot to be\nto\n' | kshelf queue push lines --lines >/dev/null
	python3 $examples/count_words.py lines words || fail 'it failed'
	assertEquals $'3\n2\n1\n1' "$(kshelf cache get words to be or not)"
	assertContains "$(python3 $examples/count_words.py missing words 2>&1)" 'no such object'
}

count_in_ioctl() {
	cat "$@" | grep -c '^16 '
}

test_near_cache_fetches_a_key_once() {
	local redis caller callers=() socket=$PWD/redis.sock
	redis-server --port 0 --unixsocket "$socket" --save '' >/dev/null &
	redis=$!
	eventually prints OK redis-cli -s "$socket" set colour teal

	# While Redis is stopped, the callers pile up behind the first one's claim.
	kill -STOP $redis
	for caller in {1..5}; do
		near-cache "$socket" colour >"answer$caller" &
		callers+=("/proc/$!/syscall")
	done
	eventually prints 4 count_in_ioctl "${callers[@]}"
	kill -CONT $redis
	eventually prints tealtealtealtealteal cat answer{1..5}
	assertContains "$(redis-cli -s "$socket" info commandstats)" 'cmdstat_get:calls=1,'

	near-cache "$socket" missing
	assertEquals 'a missing key' 1 $?
	stop $redis
	assertEquals 'with Redis gone' teal "$(near-cache "$socket" colour)"
}

# make deb-test runs it under systemd itself.
test_systemd_accepts_the_unit() {
	mkdir units
	cp $examples/compress@.service units
	printf '[Unit]\n' >units/sysinit.target
	assertEquals 'status 0' \
		"$(systemd-analyze verify --man=no units/compress@.service 2>&1; echo "status $?")"
}

test_demo() {
	local output
	output=$(/work/demo 2>&1) || fail "$output"
	assertContains "$output" $'fix the outage\nanswer the mail\nwrite the report\n'
	assertContains "$output" 'resized photo.jpg on attempt 2'
	assertEquals 'runs of the memoised command' 1 "$(grep -cx 'computing...' <<<"$output")"
}

# shellcheck source=/dev/null
. shunit2
