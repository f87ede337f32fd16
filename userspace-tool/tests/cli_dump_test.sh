#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# dump and restore. dump_test.c kills and starves them.
# vm-kernels: 6.1 6.12 custom
# shellcheck source=userspace-tool/tests/support/cli.sh
. "${0%/*}/support/cli.sh"

version1=${0%/*}/fixtures/version1.dump
version2=${0%/*}/fixtures/version2.dump
settings=owner,name,kind,group,mode,capacity,max_bytes,when_full

check_version1() {
	shows 'alice pages cache kshelf 0640 unlimited 1048576 evict bob jobs queue bob 0600 2 67108864 reject' \
		kshelf ls --all -n -o $settings
	shows 'kept a\x00b \xff \xff\xfe' kshelf cache list alice/pages -n -o key,value
	shows '5 first ready 7 0 0 1 second ready 1002 1 0 2 third ready 1002 2 1 6 later delayed 1002 0 0 3 dead dead 1002 3 9' \
		kshelf queue list bob/jobs -n -o id,value,state,tenant,attempts,status
	shows 'true 3 1' kshelf stat bob/jobs -n -o sealed,max_attempts,quota_entries
	ok kshelf stat bob/jobs -n -o last_id
	assertTrue "ids that the file does not know of: $out" "((${out:-0} > 10 ** 15))"
	ok kshelf stat bob/jobs --json
	[[ $out == *'"tenant":7,'*'"quota_bytes":4096,"best_priority":-5}'* ]] || fail "quota: $out"
}

check_version2() {
	shows 'true 2 evict' kshelf stat alice/pages -n -o persist,capacity,when_full
	ok kshelf cache list alice/pages -n -o version
	assertTrue "version $out" "((${out:-0} > 9000000000000000))"
	shows 'keep-best true true 40' kshelf stat bob/jobs -n -o when_full,fair,paused,last_id
	shows '13 first 12 second 11 third' kshelf queue list bob/jobs --state ready -n -o id,value
	shows '14 9 released no such file' \
		kshelf queue list bob/jobs --state dead -n -o id,status,failure,reason
	prints $'\xff' kshelf queue wait bob/jobs 15
	shows '17 expired late 16 cancelled unasked' \
		kshelf queue list bob/jobs --state expired,cancelled -n -o id,state,value

	shows 11 kshelf queue push bob/jobs THIRD --tenant 7 --key k
	shows 12 kshelf queue push bob/jobs second --tenant 8 --unique
	shows 41 kshelf queue push bob/jobs fourth --tenant 7
	ok kshelf queue resume bob/jobs
	shows 'first second THIRD fourth' kshelf queue pop bob/jobs --all
}

# Takes every object through a file of today's format.
round_trip() {
	ok kshelf dump --all --remove --file saved
	prints '' kshelf ls --all -n
	ok kshelf restore saved
}

# unchecked TEXT: without the checksum, as when a dump has been edited.
unchecked() {
	printf '%s{"type":"end"}\n' "${1%\{*}"
}

test_format_version_1_is_read() {
	ok kshelf restore <"$version1"
	check_version1
	round_trip
	check_version1
}

test_format_version_2_is_read() {
	ok kshelf restore "$version2"
	check_version2
}

test_records_keys_and_turns_are_written() {
	ok kshelf restore "$version2"
	round_trip
	check_version2
}

test_order_and_ageing_survive_and_no_number_is_used_again() {
	local version
	ok kshelf queue create q --ageing 1d --keep 0
	ok kshelf queue push q --lines <<<$'a\nb\nc\nd'
	ok kshelf queue reprioritize q 1 1
	ok kshelf queue reprioritize q 1 0
	ok kshelf queue cancel q 4
	ok kshelf cache create c
	ok kshelf cache set c k old --ttl 1h
	ok kshelf cache list c -n -o version
	version=${out//[!0-9]/}
	round_trip
	shows '1d0h 0ms' kshelf stat q -n -o ageing,keep
	shows 5 kshelf queue push q e
	shows 'b c a e' kshelf queue pop q --all
	run 1 kshelf cache set c k new --ttl 1h --if-version "$version"
}

test_a_backup_gives_no_id_again_that_came_after_it() {
	ok kshelf queue create q
	ok kshelf dump q --file backup
	shows 1 kshelf queue push q lost
	ok kshelf rm q --force
	ok kshelf restore backup
	ok kshelf queue push q new
	run 1 kshelf queue cancel q 1
	shows new kshelf queue pop q --all
}

test_a_failed_dump_leaves_an_idle_worker_at_work() {
	local worker
	ok kshelf queue create q
	kshelf queue work q -- cat >worked &
	worker=$!
	eventually counter_is q waiting_consumers 1
	refuses 2 'nothing was removed' kshelf dump q --remove --file missing/saved
	ok kshelf queue push q job
	ok kshelf queue seal q
	ends_with 0 $worker
	holds worked job
}

test_a_file_is_private_and_never_replaced() {
	ok kshelf cache create c
	refuses 2 '--remove needs --file' kshelf dump c --remove
	ok kshelf dump c --file saved
	shows 600 stat -c %a saved
	echo precious >other
	ln -s nowhere link
	refuses 2 'other exists' kshelf dump c --remove --file other
	refuses 2 'link exists' kshelf dump c --remove --file link
	refuses 2 'No such file or directory; nothing was removed' kshelf dump c --remove --file a/b
	holds other $'precious\n'
	shows 'c false' kshelf ls -n -o name,frozen
}

# It has no nameless files, like NFS, and it refuses every write.
test_a_failed_dump_leaves_no_file_where_files_need_names() {
	ok kshelf cache create c
	mkdir disk
	ok mount -t mqueue disk disk
	refuses 2 'Invalid argument; nothing was removed' kshelf dump c --remove --file disk/saved
	prints '' ls disk
	ok umount disk
}

test_a_reader_may_dump_but_not_remove() {
	ok kshelf cache create c --mode 644
	ok as alice kshelf dump root/c --file saved
	refuses 2 'permission denied' as alice kshelf dump root/c --remove --file second
}

test_a_damaged_file_restores_nothing() {
	local whole
	slurp whole "$version1"
	refuses 2 truncated kshelf restore <<<"${whole%\{*}"
	refuses 2 'line 14: the checksum' kshelf restore <<<"${whole/'{"type":"quota","quota_entries":1}'$'\n'/}"
	refuses 2 checksum kshelf restore <<<"${whole/second/secomd}"
	said 'remove the field "sha256"' 'nothing was restored'
	refuses 2 'line 7: not valid JSON' kshelf restore <<<"${whole/'"quota"'/quota}"
	refuses 2 'format version is 3' kshelf restore <<<"${whole/'"version":1}'/'"version":3}'}"
	refuses 2 'entry 5 is in the dump twice' kshelf restore < <(unchecked "${whole/'"id":1,'/'"id":5,'}")
	refuses 2 'more after the end' kshelf restore <<<"$whole$whole"
	refuses 2 empty kshelf restore </dev/null
	refuses 2 'cannot read missing' kshelf restore missing
	prints '' kshelf ls --all -n
	ok kshelf restore <<<"${whole//$'\n'/$'\r\n'}"
}

test_existing_objects_stop_a_restore_or_are_skipped() {
	ok kshelf cache create bob/jobs
	refuses 2 'bob/jobs: it exists' kshelf restore "$version1"
	refuses 2 'nothing was restored' as alice kshelf restore "$version1"
	shows 'bob jobs cache' kshelf ls --all -n -o owner,name,kind
	refuses 0 'bob/jobs: skipped' kshelf restore --skip-existing "$version1"
	shows 'pages 2 jobs 0' kshelf ls --all -n -o name,entries
}

holds_two_handles() {
	[ "$(grep -l kshelf-kind "/proc/$1/fdinfo/"* | wc -l)" = 2 ]
}

test_a_name_that_is_taken_meanwhile_undoes_the_others() {
	local whole restore
	slurp whole "$version1"
	mkfifo input
	kshelf restore input 2>errors &
	restore=$!
	{
		printf %s "${whole%\{*}"
		eventually holds_two_handles $restore
		kshelf ls --all -n >seen
		kshelf cache create bob/jobs
		printf '{%s' "${whole##*\{}"
	} >input
	ends_with 2 $restore
	holds seen ''
	shows 'bob jobs cache' kshelf ls --all -n -o owner,name,kind
}

test_a_cache_never_evicts_silently() {
	local whole budget=/sys/module/kshelf/parameters/user_bytes usual
	ok kshelf cache create alice/big
	printf -v whole '%065536d' 0
	ok kshelf cache load alice/big --ttl 1h < <(printf "{\"key\":\"%d\",\"value\":\"$whole\"}\n" {1..12})
	ok kshelf dump alice/big --remove --file saved
	slurp usual $budget
	echo 600000 >$budget
	refuses 3 user_bytes kshelf restore saved
	echo "${usual%$'\n'}" >$budget
	prints '' kshelf ls --all -n

	slurp whole "$version1"
	refuses 0 '1 keys were evicted' kshelf restore < <(unchecked "${whole/'"unlimited"'/1}")
}

test_more_objects_than_the_soft_limit_on_descriptors() {
	local whole name
	slurp whole "$version1"
	whole=${whole#*$'\n'}
	{
		echo '{"type":"kshelf-dump","version":1}'
		for name in {1..40}; do
			whole=${whole%%$'\n'*}
			echo "${whole/pages/c$name}"
		done
		echo '{"type":"end"}'
	} >many
	refuses 2 'ulimit -n' bash -c 'ulimit -n 20; kshelf restore many'
	ok bash -c 'ulimit -Sn 20; kshelf restore many && kshelf dump --all --remove --file saved'
	shows 42 grep -c '' saved
}

run_tests
