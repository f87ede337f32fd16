#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
# The test runner itself, in a copy of vm/ that builds nothing and whose QEMU plays a script.
# vm-kernels: host
# shellcheck disable=SC2016 # the scripts are expanded when they run
source_tree=$(cd "$(dirname "$0")/../.." && pwd)
tests=userspace-tool/tests

# script FILE LINE...
script() {
	printf '%s\n' '#!/bin/bash' "${@:2}" >"$1"
	chmod +x "$1"
}

oneTimeSetUp() {
	mkdir -p bin build/tests $tests
	cp -r "$source_tree/vm" .
	script bin/make
	script vm/packages
	script vm/kernel 'echo /nowhere'
	script vm/module 'echo /nowhere'
	script vm/initramfs.sh {add,add_base,add_program,add_libraries,pack}'() { mkdir -p "$root"; }'
	script $tests/one_test.sh
	script $tests/two_test.sh
	cat >bin/qemu-system-x86_64 <<-'END'
		#!/bin/bash
		for word; do
			case $word in
			file:*/console) exec 3>"${word#file:}" ;;
			file:*/verdict) exec 4>"${word#file:}" ;;
			esac
		done
		echo >>boots
		boot=$(wc -l <boots)
		booted() { echo booted >&4; }
		passes() { echo "PASS $1: 1 passed, 0 failed, 0 skipped"; }
		exits() { echo "exit $1" >&4; }
		oops() { echo 'Oops: int3' >&3 && exit 0; }
		eval "$GUEST"
	END
	chmod +x bin/*
}

# runs STATUS TEXT GUEST: what vm/test must do with the suites one and two, on such a guest.
runs() {
	local output
	: >boots
	output=$(env -i PATH="$PWD/bin:$PATH" HOME="$PWD" KERNEL=6.12 GUEST="$3" vm/test one two 2>&1)
	assertEquals "$output" "$1" $?
	assertContains "$output" "$output" "$2"
}

# suite_prints TEXT LINE...: what run-suites must make of a suite with these lines.
suite_prints() {
	local output
	script "$tests/own_test${suffix-.sh}" "${@:2}"
	output=$(vm/guest/run-suites "$PWD/$tests" own)
	rm $tests/own_test*
	assertContains "$output" "$output" "$1"
}

test_a_good_run_passes() {
	runs 0 '3 passed, 0 failed' 'booted; passes one; passes two; exits 0'
}

test_a_failed_suite_fails_the_run_and_is_counted_once() {
	runs 1 '2 passed, 1 failed' \
		'booted; passes one; echo "FAIL two: 0 passed, 1 failed, 0 skipped"; exits 1'
}

test_a_vm_that_qemu_cannot_start_fails() {
	runs 1 '0 passed, 3 failed' 'exit 1'
}

test_a_vm_that_is_never_started_fails() {
	script vm/module 'exit 1'
	runs 1 '0 passed, 3 failed' 'booted; passes one; passes two; exits 0'
	script vm/module 'echo /nowhere'
}

test_a_suite_that_reports_nothing_fails() {
	runs 1 'FAIL two reported nothing' 'booted; passes one; exits 0'
}

test_a_failure_that_no_suite_owns_fails() {
	runs 1 '2 passed, 1 failed' 'booted; passes one; passes two; exits 1'
}

test_a_guest_that_dies_while_booting_is_booted_again() {
	runs 0 '3 passed, 0 failed' '((boot > 2)) || oops; booted; passes one; passes two; exits 0'
}

test_a_guest_that_never_boots_fails() {
	runs 1 'the VM did not boot' oops
	assertEquals 3 "$(wc -l <boots)"
}

test_a_guest_that_dies_with_the_module_loaded_gets_no_second_try() {
	runs 1 'the kernel reported a fault' 'booted; passes one; passes two; oops'
	assertEquals 1 "$(wc -l <boots)"
}

test_a_suite_with_no_tests_fails() {
	suite_prints 'FAIL own' 'exit 0'
	suite_prints 'FAIL own' '. shunit2'
}

test_a_suite_that_ends_early_fails() {
	suite_prints 'FAIL own' 'test_a() { :; }' 'test_b() { exit 0; }' '. shunit2'
	suffix='' suite_prints 'FAIL own' 'echo "[       OK ] first"'
}

test_the_summary_of_cmocka_is_not_counted_as_a_test() {
	suffix='' suite_prints 'FAIL own: 0 passed, 1 failed' 'echo "[  FAILED  ] first"' \
		'echo "[  FAILED  ] own_test: 1 test(s), listed below:"' 'echo "[  FAILED  ] first"'
}

test_a_skipped_test_is_counted_and_says_why() {
	suite_prints $'SKIP: no history\nPASS own: 1 passed, 0 failed, 1 skipped' \
		'test_a() { :; }' 'test_b() { echo "SKIP: no history"; }' '. shunit2'
}

# shellcheck source=/dev/null
. shunit2
