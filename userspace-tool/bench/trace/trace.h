/* SPDX-License-Identifier: GPL-2.0-only */
/* A trace: the lines of a text file, to replay through the library's batch calls. */
#ifndef BENCH_TRACE_H
#define BENCH_TRACE_H

#include <stdio.h>
#include <string.h>
#include <sys/param.h>

#include "../check.h"

struct line {
	char *text;	/* without its end, and not empty */
	size_t len;
	size_t number;	/* in the file, for messages */
};

struct trace {
	struct line *lines;
	size_t count;
};

struct job {
	double arrival;		/* in seconds, like the duration */
	double duration;
	int64_t priority;
	uint32_t tenant;
	size_t line;
};

/* So that only the capacity binds. */
static inline struct kshelf_config with_capacity(size_t capacity)
{
	return (struct kshelf_config){
		.fields = KSHELF_SET_CAPACITY | KSHELF_SET_MAX_BYTES, .capacity = capacity,
		.max_bytes = capacity * (2 * KSHELF_MAX_KEY + KSHELF_QUEUE_OVERHEAD),
	};
}

struct job *read_jobs(const struct trace *trace, size_t *count);
void replay_requests(const struct trace *trace, size_t capacity);
void replay_jobs(const struct trace *trace, size_t capacity);
void replay_waits(const struct trace *trace, size_t workers, size_t ageing_seconds);

#endif
