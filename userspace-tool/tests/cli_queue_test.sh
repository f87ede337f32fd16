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
	prints '' kshelf queue push q better --quiet
	said "displaced entry $first (priority 5, tenant 0)"
	ok kshelf config q --when-full reject
	run 3 kshelf queue push q best --priority -1
	shows '1 2' kshelf stat q -n -o displaced,refused_full
}

test_bytes_displace_only_if_asked() {
	ok kshelf queue create q --max-bytes 64K
	printf '%1000s\n' {1..100} >values
	refuses 3 'full: its max_bytes is 65536' kshelf queue push q --lines --priority 5 <values
	printf '%10000s' '' >large
	refuses 3 --max-bytes kshelf queue push q --stdin <large
	shows 'keep-best unlimited 0' kshelf stat q -n -o when_full,capacity,displaced
	ok kshelf config q --when-full replace
	refuses 0 ' more' kshelf queue push q --stdin --json -o displaced <large
	printed "{\"displaced\":$(kshelf stat q -n -o displaced)}"$'\n'
}

test_a_ttl_must_outlast_the_delay() {
	ok kshelf queue create q
	refuses 2 'no longer than the delay' kshelf queue push q a --delay 1m --ttl 60
	refuses 2 'no longer than the delay' kshelf queue push q --jsonl --delay 1m \
		<<<'{"value":"a","ttl":1}'
	refuses 2 'no longer than the delay' kshelf queue push q a --ttl 0
	ok kshelf queue push q a --delay 1m --ttl 61
}

test_pushes_with_one_key_merge() {
	ok kshelf queue create q
	ok kshelf queue push q old --key k --priority 1
	prints "$out" kshelf queue push q new --key k --priority 2
	prints $'{}\n{}\n{"merged":true}\n' kshelf queue push q --lines --unique --json -o merged \
		<<<$'a\nb\na'
	ok kshelf queue push q --jsonl --unique <<-'END'
		{"value":"b"}
		{"value":"b","unique":false}
		{"value":"newest","key":"k","priority":3}
	END
	shows 'a 0 - b 0 - b 0 - newest 1 k' kshelf queue list q -n -o value,priority,key
	refuses 2 'a key has 1 to 1024 bytes' kshelf queue push q x --key ''
}

test_a_list_has_the_order_of_delivery() {
	ok kshelf queue create fair --fair
	ok kshelf queue push fair --lines --tenant 1 <<<$'a\nb\nc'
	ok kshelf queue push fair d --tenant 2
	shows 'a d b c' kshelf queue list fair -n -o value
	shows 'a b c' kshelf queue list fair --tenant 1 -n -o value
	shows 'a d b c' kshelf queue pop fair --all

	ok kshelf queue create aged --ageing 1us
	ok kshelf queue push aged old --priority 5
	ok kshelf queue push aged new
	ok kshelf queue push aged urgent --priority -1000000000
	shows 'urgent old new' kshelf queue list aged -n -o value
	shows 'urgent old new' kshelf queue pop aged --all
	refuses 0 'only a new queue takes --fair' kshelf queue create aged --fair
}

test_a_paused_queue_takes_pushes() {
	ok kshelf queue create q
	ok kshelf queue pause q
	ok kshelf queue push q a
	run 1 kshelf queue pop q
	refuses 1 'the queue is paused' kshelf queue wait q --timeout 0
	ok kshelf queue resume q
	prints a kshelf queue pop q
	ok kshelf queue wait q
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
	ok kshelf queue push q more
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
	ok kshelf queue push q --lines <<<$'d\ne'
	read -r -d '' -a ids <<<"$out"
	refuses 2 "the id 'x'" kshelf queue cancel q "${ids[0]}" x
	refuses 1 'no entry has the id 999999' kshelf queue cancel q "${ids[0]}" 999999 "${ids[1]}"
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
