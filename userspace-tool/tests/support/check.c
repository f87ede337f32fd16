// SPDX-License-Identifier: GPL-2.0-only
/* Checks that say what they saw. */
#include <inttypes.h>

#include "harness.h"

#define MAX_ERRNO 4095

static char current_case[256];

void set_case(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	vsnprintf(current_case, sizeof(current_case), format, args);
	va_end(args);
}

void fail_at(const char *file, int line, const char *what, const char *format, ...)
{
	va_list args;

	fprintf(stderr, "%s:%d: %s%s%s ", file, line, current_case, *current_case ? ": " : "",
		what);
	va_start(args, format);
	vfprintf(stderr, format, args);
	va_end(args);
	fputc('\n', stderr);
	if (is_child())
		_exit(1);
	abandon_test(file, line);
}

static const char *error_name(int64_t result)
{
	if (result >= 0 || result < -MAX_ERRNO)
		return "no error";
	return strerrorname_np((int)-result) ?: "unknown error";
}

void check_equal(const char *file, int line, const char *what, int64_t got, int64_t wanted)
{
	if (got != wanted)
		fail_at(file, line, what, "is %" PRId64 " (%s), not %" PRId64 " (%s)", got,
			error_name(got), wanted, error_name(wanted));
}

void check_within(const char *file, int line, const char *what, uint64_t got, uint64_t low,
		  uint64_t high)
{
	if (got < low || got > high)
		fail_at(file, line, what, "is %" PRIu64 ", not from %" PRIu64 " to %" PRIu64, got,
			low, high);
}

void check_text(const char *file, int line, const char *what, const char *got, const char *wanted)
{
	if (strcmp(got, wanted) != 0)
		fail_at(file, line, what, "is \"%s\", not \"%s\"", got, wanted);
}
