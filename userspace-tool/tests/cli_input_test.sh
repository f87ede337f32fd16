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
	stops_at --jsonl '{"value":"\xe9"}\n' 'not UTF-8'
	refuses 2 'line 1: the value is too long' kshelf queue push q --lines </dev/zero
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

test_a_refusal_names_its_line() {
	ok kshelf queue create q --capacity 30000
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
