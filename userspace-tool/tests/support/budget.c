// SPDX-License-Identifier: GPL-2.0-only
#include <inttypes.h>

#include "budget.h"

static char zeroes[KSHELF_MAX_VALUE];

void set_budget(const char *name, uint64_t value)
{
	char path[64], text[32];

	/* Earlier tests' objects may still be on their way out. */
	for (uid_t user = ALICE; user <= BOB; user++) {
		become(user);
		await(!module_info().used_bytes && !module_info().used_objects);
	}
	become(ROOT);
	snprintf(path, sizeof(path), "/sys/module/kshelf/parameters/%s", name);
	snprintf(text, sizeof(text), "%" PRIu64, value);
	override_file(path, text);
}

void carries_on(uid_t user)
{
	struct kshelf_queue *queue;
	struct kshelf_cache *cache;

	become(user);
	queue = new_queue(NULL);
	cache = new_cache(NULL);
	push(queue, 0, "a");
	set(cache, "k", "v", HOUR);
	kshelf_queue_close(queue);
	kshelf_cache_close(cache);
}

struct kshelf_queue *unbounded_queue(void)
{
	struct kshelf_queue *queue = new_queue(NULL);

	set_max_bytes(queue, KSHELF_UNLIMITED);
	return queue;
}

struct kshelf_cache *unbounded_cache(void)
{
	struct kshelf_cache *cache = new_cache(NULL);

	set_max_bytes(cache, KSHELF_UNLIMITED);
	return cache;
}

void expect_refusal(const struct kshelf_outcome *outcome, enum kshelf_limit limit)
{
	expect(outcome->limit, limit);
	expect(outcome->error, limit <= KSHELF_LIMIT_MAX_BYTES ? -ENOSPC :
			       limit >= KSHELF_LIMIT_CGROUP ? -ENOMEM : -ENOBUFS);
}

static void expect_one_more(const __u64 *refusals, const __u64 *before, enum kshelf_limit limit)
{
	for (unsigned int slot = 0; slot < KSHELF_LIMIT_SLOTS; slot++)
		expect(refusals[slot] - before[slot], slot == limit);
}

unsigned int hoard_entries(struct kshelf_queue *queue, size_t len, enum kshelf_limit limit)
{
	const struct kshelf_queue_stats before = queue_stats(queue);
	struct kshelf_queue_stats after;
	struct kshelf_queue_reply reply;
	unsigned int count = 0;

	while (!queue_do(queue, &reply, PUSH, .value = KSHELF_PTR(zeroes), .len = len))
		count++;
	expect_refusal(&reply.outcome, limit);
	after = queue_stats(queue);
	expect_one_more(after.refusals, before.refusals, limit);
	expect(after.entries, before.entries + count);
	return count;
}

unsigned int hoard_keys(struct kshelf_cache *cache, size_t len, enum kshelf_limit limit)
{
	const struct kshelf_cache_stats before = cache_stats(cache);
	uint64_t key = before.last_version;
	struct kshelf_cache_stats after;
	struct kshelf_cache_reply reply;

	while (!cache_do(cache, &reply, SET, .key = KSHELF_PTR(&key), .key_len = sizeof(key),
			 .value = KSHELF_PTR(zeroes), .len = len, .ttl_ns = HOUR))
		key++;
	expect_refusal(&reply.outcome, limit);
	after = cache_stats(cache);
	expect_one_more(after.refusals, before.refusals, limit);
	expect(after.refused, before.refused + 1);
	expect(after.evicted, before.evicted);
	return key - before.last_version;
}

void expect_eviction_within(struct kshelf_cache *cache, uint64_t room)
{
	static const size_t lens[] = { 3000, 100, 20000, 700 };
	struct bulk bulk = { 0 };

	for (size_t i = 0; i < ARRAY_SIZE(lens); i++) {
		struct kshelf_cache_stats stats;

		set_case("values of %zu bytes", lens[i]);
		bulk.first_key += bulk.count;
		bulk.value_size = lens[i];
		bulk.count = 3 * room / 2 / (KSHELF_CACHE_OVERHEAD + lens[i]);
		set_many(cache, &bulk);
		stats = cache_stats(cache);
		expect(stats.refused, 0);
		expect(stats.evicted + stats.entries, bulk.first_key + bulk.count);
		expect_within(stats.memory, 0, room);
		expect_within(stats.bytes, room / 3, UINT64_MAX);
	}
}
