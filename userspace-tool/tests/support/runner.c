// SPDX-License-Identifier: GPL-2.0-only
/* Runs a suite with cmocka. */
#include "harness.h"

int run_suite(const struct CMUnitTest *tests, size_t count)
{
	setlinebuf(stdout);
	return !!_cmocka_run_group_tests(program_invocation_short_name, tests, count, NULL, NULL);
}

void abandon_test(const char *file, int line)
{
	_fail(file, line);
	abort();
}
