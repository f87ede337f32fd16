// SPDX-License-Identifier: GPL-2.0-only
/* Stats and listings, and what is true of them however many calls are under way. */
#include "torture.h"

static union {
	struct kshelf_queue_item queue[KSHELF_MAX_BATCH];
	struct kshelf_cache_item cache[KSHELF_MAX_BATCH];
	struct kshelf_tenant_item tenants[KSHELF_MAX_BATCH];
} items;

static void check_totals(const struct handle *handle, const struct totals *totals,
			 uint64_t overhead)
{
	require(totals->bytes >= totals->entries * overhead);
	require(totals->entries || !totals->bytes);
	if (handle->is.name[0] == FIXED) {
		require(totals->entries <= handle->is.config.capacity);
		require(totals->bytes <= handle->is.config.max_bytes);
	}
}

static int queue_stats(const struct handle *handle, struct usage *usage)
{
	struct kshelf_queue_stats stats = { .size = sizeof(stats) };
	int ret = judge("stats", VALID, issue(handle->fd, KSHELF_IOC_QUEUE_STATS, &stats));

	if (ret)
		return ret;
	require(stats.pushed == stats.entries + stats.popped + stats.acked + stats.displaced +
				stats.cancelled + stats.expired + stats.flushed);
	require(stats.entries == stats.ready + stats.delayed + stats.reserved + stats.dead);
	require(stats.entries <= stats.high_water);
	require(handle->is.name[0] != FIXED || stats.high_water <= handle->is.config.capacity);
	require(stats.record_bytes >= stats.records * KSHELF_QUEUE_OVERHEAD);
	require(stats.records || !stats.record_bytes);
	require(handle->is.name[0] != FIXED || stats.record_bytes <= handle->is.config.max_bytes / 8);
	*usage = (struct usage){
		.held = { stats.entries, stats.bytes },
		.records = { stats.records, stats.record_bytes },
		.memory = stats.memory,
		.in_use = stats.reserved + stats.waiting_consumers + stats.waiting_pushers +
			  stats.frozen,
	};
	check_totals(handle, &usage->held, KSHELF_QUEUE_OVERHEAD);
	return 0;
}

static int cache_stats(const struct handle *handle, struct usage *usage)
{
	struct kshelf_cache_stats stats = { .size = sizeof(stats) };
	int ret = judge("stats", VALID, issue(handle->fd, KSHELF_IOC_CACHE_STATS, &stats));

	if (ret)
		return ret;
	require(stats.window_bytes <= stats.memory && stats.window_hits <= stats.hits);
	*usage = (struct usage){
		.held = { stats.entries, stats.bytes },
		.memory = stats.memory,
		.in_use = stats.claims + stats.frozen,
	};
	check_totals(handle, &usage->held, KSHELF_CACHE_OVERHEAD);
	return 0;
}

int inspect_stats(const struct handle *handle, struct usage *usage)
{
	if (handle->is.kind == KSHELF_QUEUE)
		return queue_stats(handle, usage);
	return cache_stats(handle, usage);
}

void prepare_walk(struct kshelf_list *walk, size_t item_size)
{
	walk->size = sizeof(*walk);
	walk->count = 1 + below(one_in(4) ? KSHELF_MAX_BATCH : 20);
	walk->item_size = item_size;
	walk->items = KSHELF_PTR(&items);
	walk->buffer = KSHELF_PTR(output);
	walk->buffer_size = BUFFER_SIZE;
}

static bool listed_intact(const struct kshelf_list *walk, uint32_t offset, uint32_t len,
			  uint32_t context)
{
	return (uint64_t)offset + len <= walk->buffer_size &&
	       pattern_intact(output + offset, len, context);
}

static uint64_t check_queue_item(struct handle *handle, const struct kshelf_list *walk, int index)
{
	const struct kshelf_queue_item *item = &items.queue[index];

	require(item->id > (index ? item[-1].id : 0));
	require(item->state <= (walk->states ? KSHELF_FLUSHED : KSHELF_DEAD));
	require(!walk->states || walk->states & 1U << item->state);
	require(item->state != KSHELF_DONE || !item->len);
	require(item->state == KSHELF_RESERVED || !item->pid);
	if (walk->flags & KSHELF_LIST_VALUES) {
		require(listed_intact(walk, item->offset, item->len, 0));
		require(listed_intact(walk, item->key_offset, item->key_len, 0));
		require(listed_intact(walk, item->note_offset, item->note_len, item->id));
	}
	remember(item->state == KSHELF_DEAD ? &handle->dead : &handle->stored, item->id, 0);
	return KSHELF_QUEUE_OVERHEAD + item->len + item->key_len;
}

static uint64_t check_cache_item(const struct kshelf_list *walk, int index)
{
	const struct kshelf_cache_item *item = &items.cache[index];

	require(item->version && item->ttl_ns);
	require(listed_intact(walk, item->key_offset, item->key_len, 0));
	if (walk->flags & KSHELF_LIST_VALUES) {
		require((uint64_t)item->offset + item->len <= walk->buffer_size);
		check_cache_value(output + item->key_offset, output + item->offset, item->len);
	}
	return KSHELF_CACHE_OVERHEAD + item->key_len + item->len;
}

/* Takes one step of a valid @walk, and adds what it saw to @totals. */
int inspect_entries(struct handle *handle, struct kshelf_list *walk, struct totals *totals)
{
	int count = judge("list", VALID, issue(handle->fd, KSHELF_IOC_LIST, walk));

	require(count <= (int)walk->count);
	require(count != -EMSGSIZE || walk->needed > walk->buffer_size);
	for (int i = 0; i < count; i++) {
		totals->entries++;
		totals->bytes += handle->is.kind == KSHELF_QUEUE ?
			check_queue_item(handle, walk, i) : check_cache_item(walk, i);
	}
	return count;
}

int inspect_tenants(const struct handle *handle, struct kshelf_list *walk, struct totals *totals)
{
	int count = judge("tenants", VALID, issue(handle->fd, KSHELF_IOC_QUEUE_TENANTS, walk));

	require(count <= (int)walk->count);
	for (int i = 0; i < count; i++) {
		const struct kshelf_tenant_item *item = &items.tenants[i];

		require(!i || item->tenant > item[-1].tenant);
		require(item->bytes >= item->entries * KSHELF_QUEUE_OVERHEAD);
		require(item->entries || !item->bytes);
		totals->entries += item->entries;
		totals->bytes += item->bytes;
	}
	return count;
}
