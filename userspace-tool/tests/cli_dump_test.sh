#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# dump and restore.
# vm-kernels: 6.1 6.12 custom
# shellcheck source=userspace-tool/tests/support/cli.sh
. "${0%/*}/support/cli.sh"

fixture=${0%/*}/fixtures/version1.dump
settings=owner,name,kind,group,mode,capacity,max_bytes,when_full

check_fixture() {
	shows 'alice pages cache kshelf 0640 unlimited 1048576 evict bob jobs queue bob 0600 2 67108864 reject' \
		kshelf ls --all -n -o $settings
	shows 'kept a\x00b \xff \xff\xfe' kshelf cache list alice/pages -n -o key,value
	shows 'first ready 7 0 0 second ready 1002 1 0 third ready 1002 2 1 later delayed 1002 0 0 dead dead 1002 3 9' \
		kshelf queue list bob/jobs -n -o value,state,tenant,attempts,status
	shows 'true 3 1' kshelf stat bob/jobs -n -o sealed,max_attempts,quota_entries
	ok kshelf stat bob/jobs --json
	[[ $out == *'"tenant":7,'*'"quota_bytes":4096,"best_priority":-5}'* ]] || fail "quota: $out"
}

test_format_version_1_is_read() {
	ok kshelf restore <"$fixture"
	check_fixture
}

test_an_upgrade_keeps_everything_but_the_expired() {
	local ids
	ok kshelf restore <"$fixture"
	ok kshelf queue create mine --capacity 10
	ok kshelf queue push mine --jsonl <<-END
		{"value":"brief","ttl":2}
		{"value":"a","priority":1}
		{"value":"b"}
	END
	read -r -d '' -a ids <<<"$out"
	ok kshelf queue reprioritize mine "${ids[2]}" 1
	ok to saved kshelf dump --all --remove
	ok rmmod kshelf
	refuses 2 'not loaded' kshelf restore <saved
	ok load-kshelf
	sleep 2
	ok kshelf restore <saved
	ok kshelf queue push mine c --priority 1
	prints $'a\nb\nc\n' kshelf queue pop mine --all
	ok kshelf rm mine
	check_fixture
}

test_a_full_disk_loses_nothing() {
	ok kshelf cache create first
	ok kshelf queue create q --capacity 1000
	ok kshelf queue push q --lines --quiet < <(seq 200)
	mkdir disk
	ok mount -t tmpfs -o size=8k disk disk
	refuses 2 'No space left on device; nothing was removed' \
		to disk/saved kshelf dump --all --remove
	refuses 2 truncated kshelf restore <disk/saved
	ok umount disk
	shows 'first 0 q 200' kshelf ls -n -o name,entries
	shows false kshelf stat q -n -o sealed
}

test_a_damaged_file_restores_nothing() {
	local whole
	slurp whole "$fixture"
	refuses 2 truncated kshelf restore <<<"${whole%\{*}"
	refuses 2 'line 14: the checksum' kshelf restore <<<"${whole/'{"type":"quota","quota_entries":1}'$'\n'/}"
	refuses 2 checksum kshelf restore <<<"${whole/second/secomd}"
	said 'remove the field "sha256"'
	refuses 2 'line 7: not one JSON object' kshelf restore <<<"${whole/'"quota"'/quota}"
	refuses 2 'format version is 2' kshelf restore <<<"${whole/'"version":1}'/'"version":2}'}"
	refuses 2 'more after the end' kshelf restore <<<"$whole$whole"
	refuses 2 empty kshelf restore </dev/null
	prints '' kshelf ls --all -n
	ok kshelf restore <<<"${whole//$'\n'/$'\r\n'}"
}

test_a_refused_restore_is_undone() {
	ok kshelf cache create bob/jobs
	refuses 2 'bob/jobs: it exists' kshelf restore <"$fixture"
	refuses 2 'nothing was restored' as alice kshelf restore <"$fixture"
	shows 'bob jobs cache' kshelf ls --all -n -o owner,name,kind
}

run_tests
