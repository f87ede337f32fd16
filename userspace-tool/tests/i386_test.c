// SPDX-License-Identifier: GPL-2.0-only
/*
 * Runs the ABI's suites again, with them and the library built as 32-bit programs.
 *
 * vm-kernels: 6.1 6.12 custom
 * vm-run: --add $BUILD/tests/i386:/work/tests/i386
 */
#include "support/harness.h"

static void run_client(const char *path)
{
	pid_t client;

	in_child(client)
		expect(result_of(execl(path, path, NULL)), 0);
	join(client);
}

static void layouts_are_the_same(void **state)
{
	run_client("/work/tests/i386/layout");
}

static void wrong_fields_are_refused(void **state)
{
	run_client("/work/tests/i386/abi");
}

static void shorter_and_longer_structs_work(void **state)
{
	run_client("/work/tests/i386/growth");
	run_client("/work/tests/i386/sized");
}

static void batches_work(void **state)
{
	run_client("/work/tests/i386/batch");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(layouts_are_the_same),
		TEST(wrong_fields_are_refused),
		TEST(shorter_and_longer_structs_work),
		TEST(batches_work),
	};

	return RUN_SUITE(tests);
}
