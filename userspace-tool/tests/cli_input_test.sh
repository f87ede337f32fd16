#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# Bulk input as people save it, and input that must be refused.
# vm-kernels: 6.12 custom
# shellcheck source=userspace-tool/tests/support/cli.sh
. "${0%/*}/support/cli.sh"

# reads OPTION INPUT VALUES: both as for printf %b.
reads() {
	local values
	printf '%b' "$2" >input
	printf -v values '%b' "$3"
	ok kshelf queue push q "$1" <input
	prints "$values" kshelf queue pop q --all
}

# stops_at OPTION INPUT TEXT
stops_at() {
	printf '%b' "$2" >input
	refuses 2 "$3" kshelf queue push q "$1" <input
}

test_lines_as_editors_save_them() {
	ok kshelf queue create q --capacity 10
	reads --lines '\xef\xbb\xbfa\r\n\r\n b \r\n \t\n\nc' 'a\n b \nc\n'
	reads --jsonl '\xef\xbb\xbf{"value":"a"}\r\n \t\r\n{"value":"b","priority":"-1"}' 'b\na\n'
	reads --jsonl '{"value":"a","priority":2.0,"ttl":null}\n{"value":"b","priority":1}' 'b\na\n'
}

test_json_values_stand_for_their_text() {
	local value values=(
		18446744073709551615 -0.10 1e400 true '[]' '{"id": 12345678901234567890.5}'
		'[1,{"value":"}\u00e9\"]"},null]'
	)
	ok kshelf queue create q --capacity 10
	for value in "${values[@]}"; do
		ok kshelf queue push q --jsonl <<<"{\"value\": $value ,\"priority\":1}"
		prints "$value" kshelf queue pop q
	done
	reads --jsonl '{"v\\u0061lue":"\\ud83d\\ude00\\\\ud83d"}' '\xf0\x9f\x98\x80\\ud83d\n'
	ok kshelf queue push q --jsonl <<<'{"value":"","priority":9007199254740993.0}'
	shows 9007199254740993 kshelf queue list q -n -o priority

	ok kshelf cache create c
	ok kshelf cache load c --ttl 1h <<<'{"key":18446744073709551615,"value":"x"}'
	prints x kshelf cache get c 18446744073709551615
}

test_only_strict_utf8_is_a_json_string() {
	ok kshelf queue create q --capacity 10
	# A surrogate, an overlong form, a code past U+10FFFF, a cut character, and U+10FFFF.
	printf '%b\n' '\xed\xa0\x80' '\xc0\xaf' '\xf4\x90\x80\x80' '\xe2\x82' '\xf4\x8f\xbf\xbf' >input
	ok kshelf queue push q --lines <input
	ok kshelf queue list q --json -o value
	printed "$(printf '{"value_base64":"%s"}\n' 7aCA wK8= 9JCAgA== 4oI=)"$'\n{"value":"\xf4\x8f\xbf\xbf"}\n'
	stops_at --jsonl '{"value":"\xed\xa0\x80"}' 'not UTF-8'
	stops_at --jsonl '{"value":"\\ud83d cut"}' 'half of a surrogate pair'
	stops_at --jsonl '{"value":"\\ud83d\\u0041"}' 'half of a surrogate pair'
	stops_at --jsonl '{"value":"\\udce9"}' 'half of a surrogate pair'
}

test_nul_ended_values_are_exact() {
	ok kshelf queue create q --capacity 10
	printf '\xef\xbb\xbfa\r\n\0\0b\0' >input
	ok kshelf queue push q --lines -z <input
	ok to output kshelf queue pop q --all -z
	ok cmp input output
}

test_what_is_not_text_is_named() {
	ok kshelf queue create q --capacity 10
	stops_at --lines '\xff\xfea\0\n\0' UTF-16
	stops_at --lines 'a\0b\0' '-z takes'
	stops_at --lines 'a\rb\r' 'CR alone'
	stops_at --lines 'a\rb\rc\n' 'CR alone'
	stops_at --lines '\n\na\rb\r\n' 'line 3: a CR within'
	stops_at --jsonl '{"value":"a"}\r{"value":"b"}\r\n' 'CR alone'
	refuses 2 'CR alone' kshelf queue push q --lines < <(yes | tr '\n' '\r')
	stops_at --jsonl '{"value":"\xe9"}\n' 'not UTF-8'
	refuses 2 'line 1: a NUL byte' kshelf queue push q --lines </dev/zero
	refuses 2 'line 1: the value is too long' kshelf queue push q --lines < <(tr '\0' a </dev/zero)
	refuses 2 'Is a directory' kshelf queue push q --lines <.
	shows 0 kshelf stat q -n -o pushed
}

test_a_bad_record_stops_the_input() {
	ok kshelf queue create q --capacity 10
	stops_at --jsonl '{"value":"a"}\n\n{"value":"b"\n{"value":"c"}\n' 'root/q: line 3: '
	said '1 went in'
	stops_at --jsonl '{"value":"a","prio":1}' 'unknown field "prio"'
	stops_at --jsonl '{"value":"a","value":"b"}' duplicate
	stops_at --jsonl '{"value":"a","priority":1.5}' 'not a whole number'
	stops_at --jsonl '{"value":"a","priority":9223372036854775808}' 'out of range'
	stops_at --jsonl '{"value":"a","priority":9.007199254740993e15}' 'not an exact number'
	stops_at --jsonl '{"value":"a","ttl":-1}' 'not a duration'
	stops_at --jsonl '{"value_base64":"a"}' 'not base64'
	stops_at --jsonl '{"priority":1}' '"value" is missing'
	stops_at --jsonl '{"value":"a","delay":5,"ttl":"5s"}' 'no longer than the delay'
	stops_at --jsonl '{"value":"a","key":"k","unique":true}' 'both "key" and "unique"'
	stops_at --jsonl '{"value":null}' '"value" is null'
	stops_at --jsonl '{"value":"a"}{"value":"b"}' 'more after the object'
	stops_at --jsonl '{"value":"a"} "b' 'more after the object'
	stops_at --jsonl "{'value':1}" 'not valid JSON'
	stops_at --jsonl '"a"' 'not a JSON object'
	stops_at --jsonl '[{"value":"a"}]' 'an array'
	stops_at --jsonl '[\n  {"value":"a"}\n]\n' 'an array'
	stops_at --jsonl '{\r\n  "value": "a"\r\n}\r\n' 'spans lines'
	prints $'a\n' kshelf queue pop q --all

	ok kshelf cache create c
	refuses 2 '"ttl" is missing' kshelf cache load c <<<'{"key":"k","value":"v"}'
	refuses 2 'key is empty' kshelf cache load c --ttl 1 <<<'{"key":"","value":"v"}'
}

# In 32 MiB, where a tree of the elements would not fit.
push_in_little_memory() {
	(ulimit -v 32768 && exec kshelf queue push q --jsonl)
}

test_a_large_array_is_refused_with_its_cause() {
	ok kshelf queue create q
	yes '{},' | head -n 600000 | tr -d '\n' >elements
	refuses 2 'line 1: an array' push_in_little_memory < <(echo -n ' ['; cat elements; echo '1]')
	refuses 2 'line 1: the value is too long' push_in_little_memory \
		< <(echo -n '{"value":['; cat elements; echo '1]}')
	refuses 2 'line 1: an array' kshelf queue push q --jsonl \
		< <(echo -n '['; cat elements{,,,,} 2>/dev/null)
}

test_a_hyphen_is_standard_input() {
	ok kshelf queue create q
	ok kshelf queue push q - <<<a
	ok kshelf queue push q --lines - <<<$'b\nc'
	ok kshelf queue push q -- - <<<unread
	prints $'a\n\nb\nc\n-\n' kshelf queue pop q --all
	ok kshelf cache create c
	ok kshelf cache set c k - --ttl 1h <<<a
	ok kshelf cache set c --ttl 1h -- - - <<<unread
	prints $'a\n\n-\n' kshelf cache get c k -
}

test_bulk_input_leaves_the_best() {
	ok kshelf queue create q --capacity 777
	# Each priority below 100,003 but three comes once, and none below 777 is among the three.
	awk 'BEGIN { for (i = 0; i < 100000; i++)
		printf "{\"priority\":%d,\"value\":%d}\n", i * 7919 % 100003, i * 7919 % 100003 }' >input
	run 3 kshelf queue push q --jsonl --quiet <input
	local counts=$err pushed displaced refused
	read -r pushed displaced refused < <(kshelf stat q -n -o pushed,displaced,refused_full)
	assertEquals 100000 $((pushed + refused))
	assertContains "$counts" "q: $pushed went in, $displaced displaced, $refused refused as worse"
	ok to output kshelf queue pop q --all
	ok cmp output <(seq 0 776)
}

test_a_loss_is_reported_while_the_input_stays_open() {
	local producer
	ok kshelf queue create q --capacity 1
	exec {producer}> >(kshelf queue push q --jsonl --quiet 2>messages)
	printf '{"value":"%s","priority":%s}\n' a 1 b 0 >&"$producer"
	eventually grep -qs 'so far 2 went in, 1 displaced, 0 refused' messages
	exec {producer}>&-
}

test_a_refusal_names_its_line() {
	ok kshelf queue create q --capacity 30000 --when-full reject
	seq 100000 >input
	refuses 3 'line 30001: full' kshelf queue push q --lines --quiet <input
	said '30000 went in'
	ok to output kshelf queue pop q --all
	ok cmp output <(seq 30000)
}

test_a_slow_producer_is_not_held_back() {
	local producer
	ok kshelf queue create q --capacity 10
	exec {producer}> >(kshelf queue push q --lines --quiet)
	printf 'a\nb' >&"$producer"
	prints a kshelf queue pop q --wait 90s
	printf 'c\n' >&"$producer"
	prints bc kshelf queue pop q --wait 90s
	exec {producer}>&-
}

run_tests
