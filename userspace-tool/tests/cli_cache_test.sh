#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# The cache commands, but for memo.
# vm-kernels: 6.1 6.12 custom
# shellcheck source=userspace-tool/tests/support/cli.sh
. "${0%/*}/support/cli.sh"

test_keys_are_set_read_and_deleted() {
	ok kshelf cache create c
	ok kshelf cache set c a 1 --ttl forever
	ok kshelf cache set c 'b c' --stdin --ttl 1h <<<2
	prints 1 kshelf cache get c a
	run 1 kshelf cache get c absent
	refuses 1 "no key 'absent'" kshelf cache get c a absent 'b c'
	printed $'1\n2\n\n'
	prints $'forever\n' kshelf cache ttl c a
	shows 'b c 2' kshelf cache list c --prefix b -n -o key,size
	run 1 kshelf cache delete c absent a
	prints $'{"flushed":1}\n' kshelf cache flush c --json
}

test_conditions_answer_no() {
	local version
	ok kshelf cache create c
	run 1 kshelf cache set c k 0 --ttl 1h --if-present
	ok kshelf cache set c k 1 --ttl 1h --if-absent --json
	version=${out//[^0-9]/}
	run 1 kshelf cache set c k 2 --ttl 1h --if-absent
	ok kshelf cache set c k 3 --ttl 1h --if-version "$version"
	run 1 kshelf cache set c k 4 --ttl 1h --if-version "$version"
	run 1 kshelf cache delete c k --if-version "$version"
	prints 3 kshelf cache get c k
}

test_deadlines_move_only_when_asked() {
	ok kshelf cache create c
	prints $'1\n' kshelf cache incr c n --ttl 1h30m
	prints $'-4\n' kshelf cache incr c n --by -5 --ttl forever
	ok kshelf cache set c n text --ttl forever --keep-ttl
	ok kshelf cache ttl c n
	assertTrue "TTL $out" "((${out%$'\n'} > 5000 && ${out%$'\n'} <= 5400))"
	refuses 2 'root/c: the value is not a decimal' kshelf cache incr c n --ttl 1h
	prints text kshelf cache get c n --ttl forever
	prints $'forever\n' kshelf cache ttl c n
	ok kshelf cache touch c n --ttl 0
	run 1 kshelf cache ttl c n
}

test_large_values_span_batches() {
	ok kshelf cache create c
	printf '%1048576s' '' >largest
	ok kshelf cache set c k --stdin --ttl 1h <largest
	refuses 2 'at most 1048576' kshelf cache set c k --stdin --ttl 1h </dev/zero
	ok to both kshelf cache get c k k
	ok cmp both <(printf '%1048576s\n' '' '')
}

test_many_keys_span_batches() {
	local keys=({1..1100})
	ok kshelf cache create c
	printf '{"key":"%s","value":"v"}\n' "${keys[@]}" >records
	ok kshelf cache load c --ttl 1h <records
	ok kshelf cache get c "${keys[@]}"
	assertEquals 2200 ${#out}
	ok kshelf cache delete c "${keys[@]:1}"
	shows 1 kshelf cache list c -n -o key
}

test_keys_are_deleted_by_prefix() {
	ok kshelf cache create c
	printf '{"key":"%s","value":"v"}\n' a/{1..2500} a b/1 >records
	ok kshelf cache load c --ttl 1h <records
	refuses 2 'cache flush' kshelf cache delete c --prefix ''
	refuses 2 'either a KEY or --prefix' kshelf cache delete c a --prefix b
	prints $'{"deleted":2500}\n' kshelf cache delete c --prefix a/ --json
	run 1 kshelf cache delete c --prefix a/
	shows 'a b/1' kshelf cache list c -n -o key
}

test_persistence_is_turned_on_and_off() {
	ok kshelf cache create c --persist
	ok kshelf config c --capacity 5
	shows true kshelf stat c -n -o persist
	ok kshelf config c --no-persist
	shows false kshelf stat c -n -o persist
	refuses 0 'other settings' kshelf cache create c --persist
	ok kshelf queue create q
	refuses 2 'saves every queue' kshelf config q --persist
	refuses 2 'for queues' kshelf config c --keep 1h
}

test_a_list_can_be_loaded() {
	ok kshelf cache create c
	ok kshelf cache create copy --capacity 2 --when-full reject
	ok kshelf cache load c <<-'END'
		{"key":"a\u0000b","value":"","ttl":"forever"}
		{"key_base64":"/w==","value":7,"ttl":3600.5}
	END
	ok kshelf cache list c --json
	ok kshelf cache load copy <<<"$out"
	prints $'{"key":"a\\u0000b","value":""}\n{"key_base64":"/w==","value":"7"}\n' \
		kshelf cache list copy --json -o key,value
	refuses 3 'capacity is 2' kshelf cache set copy k v --ttl 1h
	refuses 3 'holds more' kshelf config copy --capacity 1
}

run_tests
