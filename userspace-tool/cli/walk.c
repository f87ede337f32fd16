// SPDX-License-Identifier: GPL-2.0-only
#include "walk.h"

struct walker {
	const struct object *object;
	struct kshelf_list walk;
	uint64_t elapsed;
	entry_visitor *visit;
	void *context;
};

/* Room for an entry's key, value and note. */
static char buffer[KSHELF_MAX_KEY + 2 * KSHELF_MAX_VALUE];

static struct bytes bytes_at(const struct walker *walker, uint32_t offset, uint32_t len)
{
	bool copied = walker->walk.flags & KSHELF_LIST_VALUES;

	return (struct bytes){ copied ? buffer + offset : NULL, len };
}

static void step_queue(struct walker *walker)
{
	static struct kshelf_queue_item items[KSHELF_MAX_BATCH];
	const struct object *object = walker->object;
	size_t count = check(object, kshelf_queue_list(object->queue, &walker->walk, items,
						       ARRAY_SIZE(items)));

	for (const struct kshelf_queue_item *item = items; item < items + count; item++) {
		const struct entry entry = {
			.key = bytes_at(walker, item->key_offset, item->key_len),
			.value = bytes_at(walker, item->offset, item->len),
			.note = bytes_at(walker, item->note_offset, item->note_len),
			.ttl_ns = time_after(walker->elapsed, item->ttl_ns),
			.id = item->id,
			.priority = item->priority,
			.round = item->round,
			.sequence = item->sequence,
			.age_ns = time_left(item->age_ns, walker->elapsed),
			.delay_ns = time_after(walker->elapsed, item->due_ns),
			.lease_ns = item->due_ns,
			.ended_ns = time_left(item->ended_ns, walker->elapsed),
			.state = item->state,
			.tenant = item->tenant,
			.attempts = item->attempts,
			.status = item->status,
			.failure = item->failure,
			.pid = item->pid,
			.unique = item->flags & KSHELF_PUSH_UNIQUE,
			.note_lost = item->flags & KSHELF_REPLY_NOTE_LOST,
		};

		walker->visit(walker->context, &entry);
	}
}

static void step_cache(struct walker *walker)
{
	static struct kshelf_cache_item items[KSHELF_MAX_BATCH];
	const struct object *object = walker->object;
	size_t count = check(object, kshelf_cache_list(object->cache, &walker->walk, items,
						       ARRAY_SIZE(items)));

	for (const struct kshelf_cache_item *item = items; item < items + count; item++) {
		const struct entry entry = {
			.key = { buffer + item->key_offset, item->key_len },
			.value = bytes_at(walker, item->offset, item->len),
			.ttl_ns = time_after(walker->elapsed, item->ttl_ns),
			.version = item->version,
		};

		walker->visit(walker->context, &entry);
	}
}

struct kshelf_list walk_with_prefix(const char *prefix)
{
	size_t len = strlen(prefix);

	if (len > KSHELF_MAX_KEY)
		die("--prefix: a key has at most %d bytes, not %zu", KSHELF_MAX_KEY, len);
	return (struct kshelf_list){ .prefix = len ? KSHELF_PTR(prefix) : 0, .prefix_len = len };
}

void walk_each(const struct object *object, struct kshelf_list walk, entry_visitor *visit,
	       void *context)
{
	struct walker walker = { .object = object, .walk = walk, .visit = visit, .context = context };
	uint64_t start = clock_ns(CLOCK_BOOTTIME);

	walker.walk.buffer = KSHELF_PTR(buffer);
	walker.walk.buffer_size = sizeof(buffer);
	while (!walker.walk.done) {
		if (object->queue)
			step_queue(&walker);
		else
			step_cache(&walker);
		walker.elapsed = clock_ns(CLOCK_BOOTTIME) - start;
	}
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
