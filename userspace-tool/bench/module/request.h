/* SPDX-License-Identifier: GPL-2.0-only */
/* What kshelf-bench writes to the bench module's file, to have it make calls. */
#ifndef BENCH_REQUEST_H
#define BENCH_REQUEST_H

#include <linux/types.h>

#define BENCH_FILE	"kshelf_bench"	/* in debugfs */

/**
 * struct bench_request - calls to make; the write fails if an answer is wrong
 * @load: its name, NUL-terminated
 * @entries: what the first request on a file fills its object with
 * @key_len: of each key
 * @value_len: of each value
 * @steps: how often to make each call in the load's name
 */
struct bench_request {
	char load[32];
	__u32 entries;
	__u32 key_len;
	__u32 value_len;
	__u32 steps;
};

#endif
