/* SPDX-License-Identifier: GPL-2.0-only */
/* Entries by the million, and what they do to the kernel's memory and CPUs. */
#ifndef TESTS_BULK_H
#define TESTS_BULK_H

#include "objects.h"

#define MIB		(1024 * 1024L)
#define BULK_KEY_SIZE	sizeof(uint64_t)

/* For what takes seconds even on an idle host. Only the test's watchdog ends it. */
#define await_long(condition)		\
	while (!(condition))		\
		sleep_ns(MOMENT)
#define LONG_TEST_SECONDS	600

struct bulk {
	size_t count;
	size_t value_size;
	uint64_t deadline;	/* by now_ns(), when all expire; 0 is never */
	uint64_t first_key;
};

/* Fails unless all @count operations succeed. */
void queue_run_all(struct kshelf_queue *queue, const struct kshelf_queue_op *ops, size_t count);
void push_many(struct kshelf_queue *queue, const struct bulk *bulk);
/* The keys are the numbers from @bulk->first_key. */
void set_many(struct kshelf_cache *cache, const struct bulk *bulk);

/* Bytes of the guest's RAM that are not free. Unlike an object's stats, this prompts no cleanup. */
int64_t kernel_memory(void);

/*
 * Until the test ends, makes the kernel's soft lockup and RCU stall detectors as quick as they
 * can be. Even so they need seconds, so it also watches every CPU itself.
 */
void watch_cpus(void);
/* The longest that the kernel has kept a CPU from a real-time task, in ms, since the last call. */
unsigned int longest_hold_ms(void);

#endif
