#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# The queue commands, but for work.
# vm-kernels: 6.1 6.12 custom
# vm-run: --program jq
# shellcheck source=userspace-tool/tests/support/cli.sh
. "${0%/*}/support/cli.sh"

test_entries_leave_by_priority_and_then_in_order() {
	ok kshelf queue create q --capacity 10
	ok kshelf queue push q --lines <<<$'a\nb'
	ok kshelf queue push q -5 --priority -1
	ok kshelf queue push q --priority 1 -- --last
	shows '-5 a b --last' kshelf queue list q -n -o value
	prints -5 kshelf queue peek q
	prints -5 kshelf queue pop q
	prints $'a\nb\n' kshelf queue pop q --count 2
	prints $'--last\n' kshelf queue pop q --all
	run 1 kshelf queue pop q --wait 10ms
	run 1 kshelf queue peek q
}

test_a_full_queue_displaces_or_refuses() {
	local first
	ok kshelf queue create q --capacity 1
	ok kshelf queue push q old --priority 5
	first=${out%$'\n'}
	refuses 3 'root/q: full: its capacity is 1' kshelf queue push q equal --priority 5
	ok kshelf queue push q better
	said "displaced entry $first (priority 5, tenant 0)"
	ok kshelf config q --when-full reject
	run 3 kshelf queue push q best --priority -1
	shows '1 2' kshelf stat q -n -o displaced,refused_full
}

test_values_and_numbers_are_exact() {
	ok kshelf queue create q --capacity 10
	printf 'a\0b\n' >nul
	printf '\377\033[2J' >binary
	ok kshelf queue push q --stdin --priority -9223372036854775808 <nul
	ok kshelf queue push q --stdin --priority 9223372036854775807 <binary
	shows 'a\x00b\x0a \xff\x1b[2J' kshelf queue list q -n -o VALUE
	prints '{"priority":-9223372036854775808,"value":"a\u0000b\n"}
{"priority":9223372036854775807,"value_base64":"/xtbMko="}
' kshelf queue list q --json -o priority,value
	ok to popped kshelf queue pop q --all --json
	ok kshelf queue push q --jsonl <popped
	ok to popped kshelf queue pop q --all -z
	ok cmp popped <(printf 'a\0b\n\0\377\033[2J\0')
}

test_a_failed_write_loses_nothing() {
	ok kshelf queue create q --capacity 1000 --max-attempts 1
	seq 10000000 10000999 >values
	ok kshelf queue push q --lines --quiet <values
	refuses 2 'No space left' to /dev/full kshelf queue pop q --all
	refuses 2 'Bad file descriptor' sh -c 'exec kshelf queue pop q >&-'
	# The file ends within the 114th value, which must stay queued.
	refuses 2 'File too large' bash -c 'ulimit -f 1; exec kshelf queue pop q --all >part'
	shows '887 0 0' kshelf stat q -n -o ready,dead,redelivered
	prints 10000113 kshelf queue peek q
}

test_a_signal_during_a_blocked_write_loses_nothing() {
	ok kshelf queue create q --capacity 1 --max-attempts 1
	ok kshelf queue push q --stdin < <(printf '%100000s' '')
	mkfifo unread
	kshelf queue pop q 1<>unread &
	eventually read -r -t 0 <>unread
	kill $!
	ends_with 143 $!
	shows 'ready 0 100000' kshelf queue list q -n -o state,attempts,size
}

test_pushers_and_consumers_wait() {
	local pusher
	ok kshelf queue create q --capacity 1
	kshelf queue push q --lines --quiet --wait forever <<<$'a\nb\nc' &
	pusher=$!
	prints $'a\nb\nc\n' kshelf queue pop q --count 3 --wait 90s
	ends_with 0 $pusher
	shows 0 kshelf stat q -n -o refused_full
	ok kshelf queue push q late --delay 200ms
	ok kshelf queue seal q
	refuses 2 sealed kshelf queue push q more
	prints $'late\n' kshelf queue pop q --all --wait forever
	ok kshelf queue unseal q
	ok kshelf queue push q more --ttl 0
	run 1 kshelf queue pop q
}

test_entries_are_changed_by_id() {
	local ids
	ok kshelf queue create q --capacity 10
	ok kshelf queue push q --lines --tenant alice <<<$'a\nb\nc'
	read -r -d '' -a ids <<<"$out"
	ok kshelf queue push q delayed --delay 1h --priority -9
	ok kshelf queue reprioritize q "${ids[2]}" -1
	ok kshelf queue cancel q "${ids[0]}"
	refuses 1 "no entry has the id ${ids[0]}" kshelf queue cancel q "${ids[0]}"
	refuses 1 'no dead entry' kshelf queue retry q "${ids[1]}"
	shows 'c 1001 b 1001 delayed 0' kshelf queue list q -n -o value,tenant
	prints $'{"flushed":0}\n' kshelf queue flush q --dead --json
	prints $'{"flushed":3}\n' kshelf queue flush q --json
}

test_quotas_bind_other_users() {
	ok kshelf queue create q --capacity 10 --owner alice --group kshelf --mode 620
	ok as alice kshelf queue quota q bob --entries 1
	refuses 2 'priority is better' as bob kshelf queue push alice/q x --priority -1
	refuses 2 'another tenant' as bob kshelf queue push alice/q x --tenant 7
	ok as bob kshelf queue push alice/q --jsonl <<<'{"value":"x","tenant":1002}'
	refuses 3 quota_entries as bob kshelf queue push alice/q y
	refuses 2 'alice/q: permission denied' as bob kshelf queue pop alice/q
	ok kshelf stat alice/q --json
	prints $'[1,1,1]\n' jq -c '.tenants[] | select(.tenant == 1002) |
		[.entries, .quota_entries, .refused_quota]' <<<"$out"
	ok kshelf queue quota alice/q bob --reset
	ok as bob kshelf queue push alice/q y
}

run_tests
