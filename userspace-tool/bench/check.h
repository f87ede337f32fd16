/* SPDX-License-Identifier: GPL-2.0-only */
/* Every failure ends the process, so that no wrong answer is ever reported as a fast one. */
#ifndef BENCH_CHECK_H
#define BENCH_CHECK_H

#include <err.h>
#include <kshelf.h>
#include <stdlib.h>
#include <time.h>

#define ARRAY_SIZE(array)	(sizeof(array) / sizeof((array)[0]))

#define require(condition) do {								\
	if (!(condition))								\
		errx(1, "%s:%d: expected %s", __FILE__, __LINE__, #condition);		\
} while (0)

/* For calls that return -errno, and for those that set errno. Both give the call's result. */
#define must(call)	check_kshelf(call, #call)
#define must_sys(call)	check_errno(call, #call)

static inline long check_kshelf(long result, const char *call)
{
	if (result < 0)
		errx(1, "%s: %s", call, kshelf_strerror((int)result));
	return result;
}

static inline long check_errno(long result, const char *call)
{
	if (result < 0)
		err(1, "%s", call);
	return result;
}

static inline void *allocate(size_t count, size_t size)
{
	void *memory = calloc(count ?: 1, size ?: 1);

	if (!memory)
		err(1, "cannot allocate %zu items", count);
	return memory;
}

static inline uint64_t now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * KSHELF_SEC + now.tv_nsec;
}

#endif
