#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# What becomes of an entry: its status, its record, and a wait for its result.
# vm-kernels: 6.12 custom
# shellcheck source=userspace-tool/tests/support/cli.sh
. "${0%/*}/support/cli.sh"

# pushes VALUE [OPTION...]: to q, and sets $id.
pushes() {
	ok kshelf queue push q "$@"
	id=${out%$'\n'}
}

test_every_end_leaves_a_record() {
	ok kshelf queue create q --capacity 1
	pushes a --ttl 1ms
	refuses 1 "entry $id has expired" kshelf queue wait q "$id"
	pushes b --priority 5 --key k --ttl 1h
	prints $'ready\n' kshelf queue status q "$id"
	ok kshelf queue push q c --delay 1h
	refuses 1 "entry $id was displaced" kshelf queue wait q "$id"
	ok kshelf queue flush q
	pushes d
	ok kshelf queue cancel q "$id"
	prints $'{"state":"cancelled"}\n' kshelf queue status q "$id" --json -o state
	pushes e
	prints e kshelf queue pop q
	refuses 1 'no entry or record' kshelf queue status q "$id"

	prints '' kshelf queue list q -n
	shows 'expired a displaced b cancelled d flushed c' kshelf queue list q --state all -n \
		-o state,value
	shows '1 4' kshelf stat q -n -o acked,records
}

test_what_ended_undone_can_be_pushed_again() {
	ok kshelf queue create q --capacity 2
	ok kshelf queue push q --jsonl <<-'END'
		{"value_base64":"/w==","priority":5,"tenant":7,"key":"k"}
		{"value":"b","priority":5,"unique":true}
		{"value":"d"}
		{"value":"c","ttl":"1ms"}
	END
	eventually counter_is q expired 1
	ok kshelf queue create again
	ok kshelf queue list q --state displaced,expired --json
	ok kshelf queue push again --jsonl <<<"$out"
	shows 'c 0 0 - - \xff 5 7 k - b 5 0 - true' kshelf queue list again -n \
		-o value,priority,tenant,key,unique
}

test_records_are_kept_only_if_wanted() {
	ok kshelf queue create q --keep 0
	pushes a
	ok kshelf queue cancel q "$id"
	refuses 1 --keep kshelf queue wait q "$id"
	ok kshelf config q --keep 1d
	pushes b
	ok kshelf queue cancel q "$id"
	prints $'cancelled\n' kshelf queue status q "$id"
}

test_a_wait_gives_the_result_or_the_reason() {
	local good waiter
	ok kshelf queue create q --max-attempts 1
	pushes good
	good=$id
	pushes bad
	kshelf queue wait q "$good" >result &
	waiter=$!
	refuses 1 "entry $id is still ready" kshelf queue wait q "$id" --timeout 10ms
	refuses 1 'timed out with 2 ready' kshelf queue wait q --timeout 0
	# shellcheck disable=SC2016
	run 1 kshelf queue work q --drain --result --arg -- \
		sh -c '[ $0 = good ] && echo fine || { echo broken >&2; exit 7; }'
	ends_with 0 $waiter
	holds result $'fine\n'

	refuses 1 "entry $id is dead after 1 attempt: status 7: broken" \
		kshelf queue wait q "$good" "$id" "$good"
	printed $'fine\nfine\n'
	refuses 0 '1 dead' kshelf queue wait q
	ok kshelf queue list q --state dead
	[[ $out == *FAILURE*REASON*released*bad*broken* ]] || fail "$out"
	prints $'{"result":"fine\\n"}\n' kshelf queue list q --state 'done' --json -o value,result
	ok kshelf queue list q --state 'done' --json
	refuses 2 'no value to push' kshelf queue push q --jsonl <<<"$out"
}

test_a_lost_result_is_not_an_empty_one() {
	ok kshelf queue create q --max-bytes 64K
	pushes a
	prints "$(printf '%20000s' '')" kshelf queue work q --drain --result -- printf '%20000s' ''
	refuses 3 'no room for its result' kshelf queue wait q "$id"
	prints $'done\n' kshelf queue status q "$id"
}

test_the_holder_and_its_death_show() {
	local holder
	ok kshelf queue create q --max-attempts 1
	pushes - < <(printf '%100000s' '')
	mkfifo unread
	kshelf queue pop q 1<>unread &
	holder=$!
	eventually counter_is q reserved 1
	ok kshelf queue list q
	[[ $out == *PID*" $holder "* ]] || fail "${out:0:200}"
	kill -9 $holder
	ends_with 137 $holder
	refuses 1 'dead after 1 attempt: its worker died' kshelf queue wait q "$id"

	ok kshelf config q --capacity 1 --when-full reject
	refuses 3 "1 of its 1 entries is dead; run 'kshelf queue retry q --all'" \
		kshelf queue push q x
	refuses 0 'retried 1 dead entry' kshelf queue retry q --all
	refuses 0 'retried 0 dead entries' kshelf queue retry q --all
}

test_several_dead_entries_are_retried_by_id() {
	local ids
	ok kshelf queue create q --max-attempts 1
	ok kshelf queue push q --lines <<<$'a\nb\nc'
	read -r -d '' -a ids <<<"$out"
	run 1 kshelf queue work q --drain -- false
	prints $'{"retried":2}\n' kshelf queue retry q "${ids[0]}" "${ids[2]}" --json
	shows 'a ready c ready b dead' kshelf queue list q -n -o value,state
}

test_a_pusher_can_ask_only_about_its_own() {
	ok kshelf queue create q --group kshelf --mode 620
	pushes theirs
	refuses 2 'only about your own' as bob kshelf queue status root/q "$id"
	ok as bob kshelf queue push root/q own
	id=${out%$'\n'}
	prints $'ready\n' as bob kshelf queue status root/q "$id"
	ok kshelf queue flush q
	refuses 1 'was flushed' as bob kshelf queue wait root/q "$id"
}

run_tests
