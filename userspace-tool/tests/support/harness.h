/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * What every suite needs: checks, time, child processes and users.
 *
 * The checks stand in for cmocka's own, which print -ENOENT in hexadecimal, do not work in a
 * child process, and have no 32-bit build to link with.
 */
#ifndef TESTS_HARNESS_H
#define TESTS_HARNESS_H

#include <errno.h>
#include <setjmp.h>
#include <signal.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <cmocka.h>
#include <kshelf.h>

#define ARRAY_SIZE(array)	(sizeof(array) / sizeof((array)[0]))
#define PRINTF_LIKE(n)		__attribute__((format(printf, n, (n) + 1)))

#define PAGE		4096UL
#define HOUR		(3600 * KSHELF_SEC)
/* A delay, lease or TTL that a test waits out. None relies on acting before it ends. */
#define MOMENT		(20 * KSHELF_MSEC)

/* The guest's users. Alice and Bob are in the group that may open /dev/kshelf. */
enum { ROOT = 0, KSHELF_GROUP = 900, ALICE = 1001, BOB = 1002, OUTSIDER = 1003 };

/* Suites */

/* Afterwards its children are killed, its files closed, and all names and settings undone. */
#define TEST(function)	cmocka_unit_test_setup_teardown(function, begin_test, end_test)
#define RUN_SUITE(tests)	run_suite(tests, ARRAY_SIZE(tests))

int begin_test(void **state);
int end_test(void **state);
/* These two are the runner's: cmocka's in runner.c, or the 32-bit one. */
int run_suite(const struct CMUnitTest *tests, size_t count);
_Noreturn void abandon_test(const char *file, int line);

/* Checks */

#define HERE(what)			__FILE__, __LINE__, what
#define expect(got, wanted)		check_equal(HERE(#got), got, wanted)
#define expect_within(got, low, high)	check_within(HERE(#got), got, low, high)
#define expect_text(got, wanted)	check_text(HERE(#got), got, wanted)
#define expect_true(holds)		((holds) ? (void)0 : fail_at(HERE(#holds), "is false"))
#define expect_bytes(got, wanted, len)	expect_true(!memcmp(got, wanted, len))

_Noreturn void fail_at(const char *file, int line, const char *what, const char *format, ...)
	PRINTF_LIKE(4);
void check_equal(const char *file, int line, const char *what, int64_t got, int64_t wanted);
void check_within(const char *file, int line, const char *what, uint64_t got, uint64_t low,
		  uint64_t high);
void check_text(const char *file, int line, const char *what, const char *got, const char *wanted);
/* Names the row of a table in the message of any check that fails from now on. */
void set_case(const char *format, ...) PRINTF_LIKE(1);
/* A system call's result the way the library gives it. */
#define result_of(call)			({ long ret_ = (call); ret_ < 0 ? -errno : ret_; })

/* Time */

#define await(condition)									\
	for (uint64_t end_ = now_ns() + 20 * KSHELF_SEC; !(condition); sleep_ns(KSHELF_MSEC))	\
		if (now_ns() > end_)								\
			fail_at(HERE(#condition), "never came true")

uint64_t now_ns(void);
void sleep_ns(uint64_t duration);

/* Processes */

/* Runs the statement that follows in a child process, and sets @pid to that. */
#define in_child(pid)	in_child_of(pid, start_child())
#define in_child_of(pid, start)	for ((pid) = (start); !(pid); (pid) = end_child())

pid_t start_child(void);
_Noreturn pid_t end_child(void);
/* Waits for the child, and fails unless all its checks passed. */
void join(pid_t child);
void kill_child(pid_t child);
void kill_children(void);
bool is_child(void);
/* The letter in /proc/PID/stat. */
char process_state(pid_t pid);
#define await_blocked(pid)	await(process_state(pid) == 'S')
/* Makes SIGUSR1 interrupt a wait, and returns where the signals are counted, children's too. */
volatile unsigned int *catch_signal(int flags);
/* Takes on a user's ids and groups, and none of root's capabilities, until become(ROOT). */
void become(uid_t user);

/* Files and memory */

void write_file(const char *path, const char *format, ...) PRINTF_LIKE(2);
/* The file's first line, until the next call. */
const char *read_file(const char *path);
/* Writes a file of /sys or /proc, which gets its old content back after the test. */
void override_file(const char *path, const char *text);
/* Zeroed, shared with children, followed by an inaccessible page, and freed after the test. */
void *new_pages(size_t size);
void *bad_pointer(void);
/* The start of a mapping of a handle whose permissions are as in "r--s", or NULL. */
void *find_mapping(const char *permissions, size_t *size);
/* Bytes that differ with @seed and do not repeat with any short period. */
void fill_pattern(void *buf, size_t len, unsigned int seed);

#endif
