// SPDX-License-Identifier: GPL-2.0-only
#include "walk.h"

static char buffer[KSHELF_MAX_KEY + KSHELF_MAX_VALUE];

static struct bytes value_at(const struct kshelf_list *walk, uint32_t offset, uint32_t len)
{
	return (struct bytes){ walk->flags & KSHELF_LIST_VALUES ? buffer + offset : NULL, len };
}

static void step_queue(const struct object *object, struct kshelf_list *walk, uint64_t elapsed,
		       struct entries *entries)
{
	static struct kshelf_queue_item items[KSHELF_MAX_BATCH];
	size_t count = check(object, kshelf_queue_list(object->queue, walk, items,
						       ARRAY_SIZE(items)));

	for (const struct kshelf_queue_item *item = items; item < items + count; item++) {
		const struct entry entry = {
			.value = value_at(walk, item->offset, item->len),
			.ttl_ns = time_after(elapsed, item->ttl_ns),
			.id = item->id,
			.priority = item->priority,
			.sequence = item->sequence,
			.age_ns = item->age_ns,
			.delay_ns = time_after(elapsed, item->due_ns),
			.lease_ns = item->due_ns,
			.state = item->state,
			.tenant = item->tenant,
			.attempts = item->attempts,
			.status = item->status,
		};

		entries_add(entries, &entry);
	}
}

static void step_cache(const struct object *object, struct kshelf_list *walk, uint64_t elapsed,
		       struct entries *entries)
{
	static struct kshelf_cache_item items[KSHELF_MAX_BATCH];
	size_t count = check(object, kshelf_cache_list(object->cache, walk, items,
						       ARRAY_SIZE(items)));

	for (const struct kshelf_cache_item *item = items; item < items + count; item++) {
		const struct entry entry = {
			.value = value_at(walk, item->offset, item->len),
			.ttl_ns = time_after(elapsed, item->ttl_ns),
			.key = { buffer + item->key_offset, item->key_len },
			.version = item->version,
		};

		entries_add(entries, &entry);
	}
}

static int by_priority(const void *left, const void *right)
{
	const struct entry *a = left, *b = right;

	return COMPARE(a->priority, b->priority) ?: COMPARE(a->sequence, b->sequence);
}

static int by_key(const void *left, const void *right)
{
	const struct entry *a = left, *b = right;

	return memcmp(a->key.data, b->key.data, least(a->key.len, b->key.len)) ?:
	       COMPARE(a->key.len, b->key.len);
}

struct entries walk_entries(const struct object *object, struct kshelf_list walk)
{
	uint64_t start = clock_ns(CLOCK_BOOTTIME), elapsed = 0;
	struct entries entries = { 0 };

	walk.buffer = KSHELF_PTR(buffer);
	walk.buffer_size = sizeof(buffer);
	while (!walk.done) {
		if (object->queue)
			step_queue(object, &walk, elapsed, &entries);
		else
			step_cache(object, &walk, elapsed, &entries);
		elapsed = clock_ns(CLOCK_BOOTTIME) - start;
	}
	if (entries.all)
		qsort(entries.all, entries.count, sizeof(*entries.all),
		      object->queue ? by_priority : by_key);
	return entries;
}

struct kshelf_tenant_item *walk_tenants(const struct object *object, size_t *count)
{
	struct kshelf_tenant_item step[64], *tenants = NULL;
	struct kshelf_list walk = { 0 };

	*count = 0;
	while (!walk.done) {
		size_t found = check(object, kshelf_queue_tenants(object->queue, &walk, step,
								  ARRAY_SIZE(step)));

		for (size_t i = 0; i < found; i++) {
			tenants = grow(tenants, *count, sizeof(*tenants));
			tenants[(*count)++] = step[i];
		}
	}
	return tenants;
}
