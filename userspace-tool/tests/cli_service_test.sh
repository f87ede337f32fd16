#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# What kshelf.service runs, and kshelf upgrade. make deb-test has them under systemd.
# vm-kernels: 6.12 custom
# vm-run: --disk 512M --program fsfreeze
# shellcheck source=userspace-tool/tests/support/cli.sh
. "${0%/*}/support/cli.sh"

spool=/var/lib/kshelf
budget=/sys/module/kshelf/parameters/user_bytes

# The guest has no index of modules, so these two stand in for kmod's programs.
oneTimeSetUp() {
	mkdir -p /var/lib stand-ins
	PATH=$PWD/stand-ins:$PATH
	printf '#!/bin/sh\ntest ! -e not-installed\n' >stand-ins/modinfo
	cat >stand-ins/modprobe <<-'END'
		#!/bin/sh
		shift
		test ! -e unloadable && insmod /lib/modules/kshelf.ko "$@" && : >loaded
	END
	chmod +x stand-ins/*
}

tearDown() {
	rm -rf $spool
}

# spooled FILES: in both directories, without the times that start the names of the failed.
spooled() {
	local files=("$spool"/*/*)
	[ -e "${files[0]}" ] || files=()
	files=("${files[@]#"$spool"/}")
	assertEquals 'the files:' "$1" "${files[*]/#failed\/?????????????./failed/}"
}

create_objects() {
	ok kshelf queue create alice/jobs
	ok kshelf queue push alice/jobs --lines <<<$'a\nb'
	ok kshelf cache create bob/kept --persist
	ok kshelf cache set bob/kept k v --ttl 1h
	ok kshelf cache create bob/passing
}

has_all_objects() {
	shows 'jobs 2 false kept 1 false passing 0 false' kshelf ls --all -n -o name,entries,frozen
}

test_queues_and_persistent_caches_are_restored_once() {
	create_objects
	refuses 2 'for root' as alice kshelf service save
	ok kshelf service save
	shows passing kshelf ls --all -n -o name
	spooled 'saved/1001.jobs.dump saved/1002.kept.dump'
	shows '700 600' stat -c %a $spool $spool/saved/1001.jobs.dump
	ok kshelf service restore
	has_all_objects
	spooled ''
	ok kshelf rm alice/jobs --force
	ok kshelf service restore
	shows 'kept passing' kshelf ls --all -n -o name
}

test_a_file_that_fails_is_kept_and_the_others_are_restored() {
	create_objects
	ok kshelf service save
	ok kshelf queue create alice/jobs
	refuses 2 "not restored: $spool/failed/" kshelf service restore
	shows 'jobs 0 kept 1 passing 0' kshelf ls --all -n -o name,entries
	spooled failed/1001.jobs.dump
	ok kshelf metrics
	assertContains "$out" 'kshelf_unrestored_files 1'

	ok kshelf rm alice/jobs
	ok kshelf service restore
	ok kshelf restore $spool/failed/*
	has_all_objects
}

test_a_second_save_replaces_no_file() {
	create_objects
	ok kshelf service save
	ok kshelf queue create alice/jobs
	refuses 0 'never restored' kshelf service save
	spooled 'failed/1001.jobs.dump saved/1001.jobs.dump saved/1002.kept.dump'
	ok kshelf restore $spool/failed/*
	shows 2 kshelf stat alice/jobs -n -o entries
}

test_a_save_finds_the_device_that_a_killed_upgrade_has_hidden() {
	create_objects
	mv /dev/kshelf /dev/.kshelf.upgrade
	ok kshelf service save
	spooled 'saved/1001.jobs.dump saved/1002.kept.dump'
}

# The frozen file system stands for one that has stopped answering.
test_a_backup_that_hangs_does_not_stop_a_save() {
	local backup
	create_objects
	ok fsfreeze --freeze /disk
	kshelf dump alice/jobs --file /disk/backup &
	backup=$!
	eventually counter_is alice/jobs frozen true
	refuses 2 'another dump has frozen it' kshelf dump alice/jobs --file second
	refuses 0 'alice/jobs: saved but not removed' kshelf service save
	ok fsfreeze --unfreeze /disk
	ends_with 0 $backup
	ok kshelf rm alice/jobs --force
	ok kshelf service restore
	has_all_objects
}

test_a_full_disk_saves_what_fits_and_stops_an_upgrade() {
	create_objects
	ok kshelf queue create big
	ok kshelf queue push big --lines --quiet < <(seq 1000)
	mkdir $spool
	ok mount -t tmpfs -o size=32k disk $spool
	refuses 2 'No space left' kshelf upgrade
	spooled ''
	shows 'big jobs kept passing' as root kshelf ls --all -n -o name
	refuses 2 '0.big.dump: No space left' kshelf service save
	spooled 'saved/1001.jobs.dump saved/1002.kept.dump'
	shows 'big 1000 passing 0' kshelf ls --all -n -o name,entries
	ok umount $spool
}

test_an_upgrade_keeps_every_object_the_budgets_and_the_device() {
	local usual
	create_objects
	read -r usual <$budget
	echo $((usual + 4096)) >$budget
	ok kshelf upgrade
	assertTrue 'the module was loaded anew' '[ -e loaded ]'
	has_all_objects
	spooled ''
	holds $budget $((usual + 4096))$'\n'
	shows 3 as alice kshelf queue push jobs c
	echo "$usual" >$budget
}

test_an_upgrade_names_a_holder_and_changes_nothing() {
	local waiter
	create_objects
	ok kshelf queue create idle
	kshelf queue pop idle --wait forever >popped &
	waiter=$!
	eventually counter_is idle waiting_consumers 1
	refuses 2 "process $waiter (kshelf) holds 0/idle" kshelf upgrade
	said 'nothing was changed'
	spooled ''
	ok kshelf queue push idle still
	ends_with 0 $waiter
	holds popped still
	ok kshelf rm idle

	: >not-installed
	refuses 2 'no module is installed' kshelf upgrade
	has_all_objects
	assertFalse 'the module was loaded anew' '[ -e loaded ]'
}

test_objects_wait_on_disk_for_a_module_that_loads() {
	create_objects
	: >unloadable
	refuses 2 "the objects are safe in $spool/saved" kshelf upgrade
	refuses 2 'not loaded' kshelf service restore
	ok kshelf service save
	spooled 'saved/1001.jobs.dump saved/1002.kept.dump saved/1002.passing.dump'
	rm unloadable
	ok kshelf upgrade
	has_all_objects
	chgrp kshelf /dev/kshelf && chmod 660 /dev/kshelf
}

run_tests
