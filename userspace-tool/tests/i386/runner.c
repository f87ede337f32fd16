// SPDX-License-Identifier: GPL-2.0-only
/* Runs a suite without cmocka, of which a 64-bit Debian has no 32-bit build. */
#include "../support/harness.h"

static jmp_buf next_test;

static bool passes(const struct CMUnitTest *test)
{
	if (setjmp(next_test))
		return false;
	expect(sizeof(void *), 4);
	expect(test->setup_func(NULL), 0);
	test->test_func(NULL);
	return true;
}

int run_suite(const struct CMUnitTest *tests, size_t count)
{
	int failed = 0;

	for (size_t i = 0; i < count; i++) {
		if (!passes(&tests[i])) {
			fprintf(stderr, "%s failed as a 32-bit client\n", tests[i].name);
			failed = 1;
		}
		tests[i].teardown_func(NULL);
	}
	return failed;
}

void abandon_test(const char *file, int line)
{
	longjmp(next_test, 1);
}
