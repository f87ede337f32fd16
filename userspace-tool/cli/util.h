/* SPDX-License-Identifier: GPL-2.0-only */
/* Exit statuses, messages, and small things that every file uses. */
#ifndef CLI_UTIL_H
#define CLI_UTIL_H

#include <errno.h>
#include <inttypes.h>
#include <kshelf.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <stdnoreturn.h>
#include <string.h>
#include <time.h>

#define ARRAY_SIZE(array)	(sizeof(array) / sizeof((array)[0]))
#define PRINTF_LIKE(n)		__attribute__((format(printf, (n), (n) + 1)))

enum status {
	STATUS_YES = 0,
	STATUS_NO = 1,
	STATUS_ERROR = 2,
	STATUS_NO_ROOM = 3,
	/* Those of timeout(1), for commands that run another. */
	STATUS_TIMED_OUT = 124,
	STATUS_OWN_ERROR = 125,
	STATUS_CANNOT_RUN = 126,
	STATUS_NOT_FOUND = 127,
	STATUS_SIGNAL_BASE = 128,
};

struct bytes {
	const char *data;
	size_t len;
};

static inline struct bytes bytes_of(const char *string)
{
	return (struct bytes){ string, strlen(string) };
}

static inline uint64_t least(uint64_t a, uint64_t b)
{
	return a < b ? a : b;
}

/* What is left of @duration after @elapsed. */
static inline uint64_t time_left(uint64_t duration, uint64_t elapsed)
{
	return duration == KSHELF_FOREVER ? duration : duration - least(duration, elapsed);
}

/* The end of @duration, from @start. */
static inline uint64_t time_after(uint64_t start, uint64_t duration)
{
	return start + least(duration, KSHELF_FOREVER - start);
}

static inline bool same_bytes(struct bytes a, struct bytes b)
{
	return a.len == b.len && (!a.len || !memcmp(a.data, b.data, a.len));
}

bool is_blank(struct bytes text);
/* Ends the @len bytes of a number that has a point with a NUL, after its last digit that counts. */
void trim_fraction(char *number, size_t len);

#define COMPARE(a, b)	(((a) > (b)) - ((a) < (b)))

uint64_t clock_ns(clockid_t clock);

/* What die() exits with. */
extern int failure_status;

/* A line on stderr, with control bytes escaped. */
PRINTF_LIKE(1) void say(const char *format, ...);
PRINTF_LIKE(1) noreturn void die(const char *format, ...);

/* These die when memory runs out. */
void *must(void *allocated);
PRINTF_LIKE(1) char *text_of(const char *format, ...);
/* Makes room for element @count of an array that only this function has sized. */
void *grow(void *array, size_t count, size_t element_size);
struct bytes copy_of(struct bytes bytes);
/* An allocated string in which whatever the locale cannot print is \xNN. */
char *escaped(struct bytes bytes);

#endif
