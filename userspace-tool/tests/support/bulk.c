// SPDX-License-Identifier: GPL-2.0-only
/* Fills objects in batches, and measures the memory that they take. */
#include <sys/param.h>

#include "bulk.h"

#define PRIORITIES 1000

static char filler[KSHELF_MAX_VALUE];

static uint64_t time_left(const struct bulk *bulk)
{
	uint64_t now = now_ns();

	return bulk->deadline ? MAX(bulk->deadline, now + 1) - now : KSHELF_FOREVER;
}

void queue_run_all(struct kshelf_queue *queue, const struct kshelf_queue_op *ops, size_t count)
{
	static struct kshelf_queue_reply replies[KSHELF_MAX_BATCH];
	struct kshelf_io io = { filler, sizeof(filler), .flags = KSHELF_BATCH_STOP_ON_ERROR };
	int ran = kshelf_queue_op_batch(queue, ops, replies, count, &io);

	expect_within(ran, 1, count);
	expect(replies[ran - 1].outcome.error, 0);
	expect(ran, count);
}

void push_many(struct kshelf_queue *queue, const struct bulk *bulk)
{
	static struct kshelf_queue_op ops[KSHELF_MAX_BATCH];

	for (size_t done = 0; done < bulk->count; done += KSHELF_MAX_BATCH) {
		size_t count = MIN(bulk->count - done, KSHELF_MAX_BATCH);
		uint64_t ttl = time_left(bulk);

		for (size_t i = 0; i < count; i++)
			ops[i] = QUEUE_OP(PUSH, .flags = bulk->deadline ? KSHELF_PUSH_TTL : 0,
					  .value = KSHELF_PTR(filler), .len = bulk->value_size,
					  .priority = (done + i) % PRIORITIES, .ttl_ns = ttl);
		queue_run_all(queue, ops, count);
	}
}

void set_many(struct kshelf_cache *cache, const struct bulk *bulk)
{
	static struct kshelf_cache_reply replies[KSHELF_MAX_BATCH];
	static struct kshelf_cache_op ops[KSHELF_MAX_BATCH];
	static uint64_t keys[KSHELF_MAX_BATCH];

	for (size_t done = 0; done < bulk->count; done += KSHELF_MAX_BATCH) {
		size_t count = MIN(bulk->count - done, KSHELF_MAX_BATCH);
		uint64_t ttl = time_left(bulk);

		for (size_t i = 0; i < count; i++) {
			keys[i] = bulk->first_key + done + i;
			ops[i] = CACHE_OP(SET, .key = KSHELF_PTR(&keys[i]), .ttl_ns = ttl,
					  .key_len = BULK_KEY_SIZE, .value = KSHELF_PTR(filler),
					  .len = bulk->value_size);
		}
		expect(kshelf_cache_op_batch(cache, ops, replies, count, NULL), count);
		for (size_t i = 0; i < count; i++)
			expect(replies[i].outcome.error, 0);
	}
}

static int64_t pages_in_buddy_lists(void)
{
	FILE *file = fopen("/proc/buddyinfo", "re");
	int64_t pages = 0;
	char line[256];

	expect_true(file);
	while (fgets(line, sizeof(line), file)) {
		int counts = 0;

		sscanf(line, "Node %*s zone %*s%n", &counts);
		expect_true(counts);
		for (char *next = line + counts, order = 0; strpbrk(next, "0123456789"); order++)
			pages += strtoll(next, &next, 10) << order;
	}
	fclose(file);
	return pages;
}

static int64_t pages_in_cpu_lists(void)
{
	FILE *file = fopen("/proc/zoneinfo", "re");
	int64_t pages = 0;
	char line[256];

	expect_true(file);
	while (fgets(line, sizeof(line), file)) {
		const char *count = strstr(line, " count:");

		if (count)
			pages += strtoll(strchr(count, ':') + 1, NULL, 10);
	}
	fclose(file);
	return pages;
}

/* MemFree would not do: it lags, and leaves out the many free pages that each CPU keeps. */
int64_t kernel_memory(void)
{
	return (sysconf(_SC_PHYS_PAGES) - pages_in_buddy_lists() - pages_in_cpu_lists()) * PAGE;
}
