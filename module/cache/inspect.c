// SPDX-License-Identifier: GPL-2.0-only
/* Looking at a cache: stats and list. */
#include "internal.h"

int ksc_stats(struct kshelf_cache *cache, u64 now, struct kshelf_cache_stats *stats)
{
	int cpu;

	if (READ_ONCE(cache->object.removed))
		return -EIDRM;

	ksc_lock(cache, now);
	ksc_expire_all(cache, now);
	*stats = (struct kshelf_cache_stats){
		.size = stats->size,
		.entries = cache->entries,
		.bytes = cache->bytes,
		.claims = cache->claim_count,
		.sets = cache->counts.sets,
		.deletes = cache->counts.deletes,
		.expired = cache->counts.expired,
		.evicted = cache->counts.evicted,
		.flushed = cache->counts.flushed,
		.refused = cache->counts.refused,
	};
	ksc_unlock(cache);

	for_each_possible_cpu(cpu) {
		const struct ksc_lookups *lookups = per_cpu_ptr(cache->lookups, cpu);

		stats->hits += data_race(lookups->hits);	/* other CPUs go on counting */
		stats->misses += data_race(lookups->misses);	/* likewise */
	}
	return 0;
}

/*
 * Where a key comes in a list, whatever the table's size and however often it is
 * overwritten. A second hash tells keys with the same first one apart.
 */
static u64 position(struct kshelf_cache *cache, const struct ksc_entry *entry)
{
	return (u64)entry->hash << 32 | (u32)siphash(entry->key, entry->key_len, &cache->list_key);
}

static bool listable(struct kshelf_cache *cache, const struct ksc_entry *entry, const void *prefix,
		     u32 prefix_len)
{
	return entry->key_len >= prefix_len && !memcmp(entry->key, prefix, prefix_len) &&
	       !kshelf_passed(ksc_deadline(entry), &cache->now);
}

/*
 * The first entry to list in the cursor's bucket, or NULL. Either way the cursor
 * moves on: its first half is the next position, and its second says it wrapped.
 */
static struct ksc_entry *next_in_bucket(struct kshelf_cache *cache, u64 cursor[2],
					const void *prefix, u32 prefix_len)
{
	struct ksc_table *table = ksc_locked(cache, cache->table);
	u64 best = cursor[0] | (BIT_ULL(32 + table->shift) - 1);
	struct ksc_entry *entry, *found = NULL;

	for (entry = ksc_locked(cache, *ksc_bucket(table, cursor[0] >> 32)); entry;
	     entry = ksc_locked(cache, entry->next)) {
		u64 at;

		cache->work_left--;
		if (!listable(cache, entry, prefix, prefix_len))
			continue;
		at = position(cache, entry);
		if (at >= cursor[0] && at <= best) {
			best = at;
			found = entry;
		}
	}
	cursor[0] = best + 1;
	cursor[1] = !cursor[0];
	return found;
}

static int list_some(struct kshelf_cache *cache, u64 cursor[2], const void *prefix, u32 prefix_len,
		     struct kshelf_cache_item *item, struct ksc_entry **found)
{
	struct ksc_entry *entry = NULL;

	if (cache->object.removed)
		return -EIDRM;
	while (!entry) {
		if (cursor[1])
			return -ENOENT;
		if (cache->work_left-- <= 0)
			return -EAGAIN;
		entry = next_in_bucket(cache, cursor, prefix, prefix_len);
	}

	*item = (struct kshelf_cache_item){
		.version = entry->version,
		.ttl_ns = kshelf_time_left(ksc_deadline(entry), &cache->now),
		.key_len = entry->key_len,
		.len = entry->len,
	};
	refcount_inc(&entry->refs);
	*found = entry;
	return 0;
}

/*
 * Describes the next key with that prefix, and returns its entry with a reference.
 * -EAGAIN means that there was progress but no key yet, and -ENOENT the end.
 */
int ksc_list_next(struct kshelf_cache *cache, u64 cursor[2], const void *prefix, u32 prefix_len,
		  u64 now, struct kshelf_cache_item *item, struct ksc_entry **entry)
{
	int ret;

	if (mutex_lock_killable(&cache->resize_lock))
		return -EINTR;
	ksc_lock(cache, now);
	cache->largest_listed = max(cache->largest_listed, ksc_locked(cache, cache->table)->size);
	ret = list_some(cache, cursor, prefix, prefix_len, item, entry);
	ksc_unlock(cache);
	mutex_unlock(&cache->resize_lock);
	return ret;
}
