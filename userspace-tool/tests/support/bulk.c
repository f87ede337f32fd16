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
			keys[i] = done + i;
			ops[i] = CACHE_OP(SET, .key = KSHELF_PTR(&keys[i]), .ttl_ns = ttl,
					  .key_len = BULK_KEY_SIZE, .value = KSHELF_PTR(filler),
					  .len = bulk->value_size);
		}
		expect(kshelf_cache_op_batch(cache, ops, replies, count, NULL), count);
		for (size_t i = 0; i < count; i++)
			expect(replies[i].outcome.error, 0);
	}
}

int64_t kernel_memory(void)
{
	FILE *meminfo = fopen("/proc/meminfo", "re");
	int64_t kib = 0;
	char line[128];

	expect_true(meminfo);
	while (fgets(line, sizeof(line), meminfo)) {
		char *number = line;
		const char *name = strsep(&number, ":");

		if (!strcmp(name, "Slab") || !strcmp(name, "VmallocUsed"))
			kib += strtol(number, NULL, 10);
	}
	fclose(meminfo);
	return kib * 1024;
}
