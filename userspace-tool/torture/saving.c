// SPDX-License-Identifier: GPL-2.0-only
/* What dump and restore are made of: a freeze, a load and an advance. */
#include <unistd.h>

#include "torture.h"

#define MAX_LOADED 40

static const struct field load_fields[] = {
	FIELD(load, size, SIZE),	FIELD(load, count, COUNT),
	FIELD(load, item_size, SIZE),	FIELD(load, items, POINTER), {}
};

/* Grows with every change that a call makes. It is 0 once the object has been removed. */
static uint64_t count_changes(const struct handle *handle)
{
	struct kshelf_queue_stats queue = { .size = sizeof(queue) };
	struct kshelf_cache_stats cache = { .size = sizeof(cache) };
	int ret = handle->is.kind == KSHELF_QUEUE ?
		  issue(handle->fd, KSHELF_IOC_QUEUE_STATS, &queue) :
		  issue(handle->fd, KSHELF_IOC_CACHE_STATS, &cache);

	if (judge("stats", VALID, ret))
		return 0;
	require(queue.frozen || cache.frozen);
	return 1 + queue.pushed + queue.merged + queue.popped + queue.acked + queue.displaced +
	       queue.cancelled + queue.flushed + queue.last_id + cache.sets + cache.deletes +
	       cache.flushed + cache.last_version;
}

int freeze_and_thaw(struct handle *handle)
{
	struct kshelf_action thaw = { .size = sizeof(thaw) };
	int ret = act(handle, KSHELF_IOC_FREEZE, 0, VALID);
	uint64_t before, after;

	if (ret)
		return ret;
	before = count_changes(handle);
	usleep(below(3000));
	run_batch(handle);
	after = count_changes(handle);
	require(!after || after == before);

	if (one_in(10))
		return close_handle(handle);
	ret = issue(handle->fd, KSHELF_IOC_THAW, &thaw);
	require(!ret || ret == -EIDRM);
	return ret;
}

int advance(struct handle *handle)
{
	struct kshelf_action action = { .size = sizeof(action), .count = draw_any() >> 24 };

	return judge("advance", VALID, issue(handle->fd, KSHELF_IOC_ADVANCE, &action));
}

static uint32_t offset_of(const void *input, const char *buffer)
{
	return (const char *)input - buffer;
}

static struct kshelf_queue_item draw_item(uint64_t id, const char *buffer)
{
	struct kshelf_queue_item item = {
		.id = id,
		.priority = draw_priority(),
		.sequence = below(1000),
		.round = below(10),
		.age_ns = draw_time() << below(12),
		.ttl_ns = draw_ttl(),
		.state = one_in(2) ? KSHELF_READY : below(KSHELF_FLUSHED + 1),
		.tenant = ALICE + below(4),
		.attempts = below(4),
		.failure = below(KSHELF_WORKER_DIED + 1),
	};

	if (item.state == KSHELF_DELAYED || item.state == KSHELF_RESERVED)
		item.due_ns = draw_time();
	if (item.state > KSHELF_DEAD)
		item.ended_ns = below(item.age_ns);
	if (item.state != KSHELF_DONE)
		item.offset = offset_of(draw_value(0, &item.len), buffer);
	if (item.state <= KSHELF_DELAYED && one_in(3))
		item.key_offset = offset_of(make_key(below(HOT_KEYS), &item.key_len), buffer);
	if (one_in(3)) {
		item.note_len = below(100);
		item.note_offset = offset_of(make_input(item.note_len, id, random()), buffer);
	}
	return item;
}

int load(struct handle *handle)
{
	struct kshelf_queue_stats stats = { .size = sizeof(stats) };
	struct kshelf_queue_item items[MAX_LOADED];
	struct kshelf_load arg = {
		.size = sizeof(arg), .count = 1 + below(MAX_LOADED), .item_size = sizeof(*items),
		.items = KSHELF_PTR(items),
	};
	const char *buffer;
	enum validity validity;
	int ret;

	/* A load would take it past the limits that the checks rely on. */
	if (handle->is.name[0] == FIXED || issue(handle->fd, KSHELF_IOC_QUEUE_STATS, &stats))
		return -EPERM;
	forget_inputs();
	buffer = make_input(0, 0, 0);
	arg.buffer = KSHELF_PTR(buffer);
	for (uint32_t i = 0; i < arg.count; i++)
		items[i] = draw_item(stats.last_id + 1 + below(20UL * MAX_LOADED), buffer);

	validity = maybe_spoil(&arg, load_fields);
	ret = judge("load", validity, issue(handle->fd, KSHELF_IOC_QUEUE_LOAD, &arg));
	require(ret && ret <= MAX_LOADED);
	if (ret > 0 && validity == VALID)
		remember(&handle->stored, items[ret - 1].id, 0);
	return ret;
}
