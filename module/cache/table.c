// SPDX-License-Identifier: GPL-2.0-only
/*
 * The hash table: read under RCU, written under the lock, resized in steps.
 *
 * rhashtable would do but for two things: its tables are charged to nobody, and
 * its walks can miss entries or never end.
 */
#include <linux/slab.h>

#include "internal.h"

#define MIN_SIZE	64U
#define MAX_SIZE	SZ_128M
/* The hash is keyed, but a list shows its order. No chain may outgrow a hold's work. */
#define MAX_CHAIN	KSHELF_HOLD_WORK
/*
 * Keys that are set or deleted in the order of a list are as dense as they were
 * then, however few there are. So the table stays within this factor of that size.
 */
#define MAX_SHRINK	8

static void free_table(struct ksc_table *table)
{
	kvfree(table->ghosts);
	kvfree(table->buckets);
	kfree(table);
}

static void free_table_rcu(struct rcu_head *rcu)
{
	free_table(container_of(rcu, struct ksc_table, rcu));
}

static size_t table_footprint(u32 size)
{
	return sizeof(struct ksc_table) + size * (sizeof(struct ksc_entry *) + sizeof(u16));
}

static struct ksc_table *new_table(struct kshelf_cache *cache, u32 size, gfp_t gfp, u32 *limit)
{
	struct ksc_table *table;

	*limit = kshelf_meter_charge(&cache->object.meter, table_footprint(size));
	if (*limit)
		return ERR_PTR(-ENOBUFS);

	table = kzalloc(sizeof(*table), gfp);
	if (table) {
		table->size = size;
		table->shift = 32 - ilog2(size);
		table->buckets = kvcalloc(size, sizeof(*table->buckets), gfp);
		table->ghosts = kvcalloc(size, sizeof(*table->ghosts), gfp);
		if (table->buckets && table->ghosts)
			return table;
		free_table(table);
	}
	kshelf_meter_uncharge(&cache->object.meter, table_footprint(size));
	return ERR_PTR(-ENOMEM);
}

int ksc_table_init(struct kshelf_cache *cache, gfp_t gfp, u32 *limit)
{
	struct ksc_table *table = new_table(cache, MIN_SIZE, gfp, limit);

	if (IS_ERR(table))
		return PTR_ERR(table);
	RCU_INIT_POINTER(cache->table, table);
	cache->shrink_at = U64_MAX;
	return 0;
}

void ksc_table_destroy(struct kshelf_cache *cache)
{
	struct ksc_table *table = rcu_dereference_protected(cache->table, true);

	kshelf_meter_uncharge(&cache->object.meter, table_footprint(table->size));
	free_table(table);
}

static struct ksc_table *newest(struct kshelf_cache *cache)
{
	struct ksc_table *table = ksc_locked(cache, cache->table);

	return ksc_locked(cache, table->next) ?: table;
}

bool ksc_table_crowded(struct kshelf_cache *cache, u32 hash)
{
	struct ksc_entry *entry = ksc_locked(cache, *ksc_bucket(newest(cache), hash));
	int length = 0;

	for (; entry; entry = ksc_locked(cache, entry->next)) {
		if (++length == MAX_CHAIN)
			return true;
	}
	return false;
}

bool ksc_table_outgrown(struct kshelf_cache *cache)
{
	return cache->entries > newest(cache)->size;
}

void ksc_table_add(struct kshelf_cache *cache, struct ksc_entry *entry)
{
	struct ksc_entry __rcu **bucket = ksc_bucket(newest(cache), entry->hash);

	/* In a resize, readers of the old table can follow this too. */
	rcu_assign_pointer(entry->next, ksc_locked(cache, *bucket));
	rcu_assign_pointer(*bucket, entry);
}

static struct ksc_entry __rcu **link_to(struct kshelf_cache *cache, const struct ksc_entry *entry)
{
	struct ksc_table *table = ksc_locked(cache, cache->table);
	struct ksc_entry __rcu **link = ksc_bucket(table, entry->hash);
	struct ksc_entry *found;

	while ((found = ksc_locked(cache, *link)) != entry)
		link = found ? &found->next : ksc_bucket(newest(cache), entry->hash);
	return link;
}

void ksc_table_replace(struct kshelf_cache *cache, struct ksc_entry *old, struct ksc_entry *entry)
{
	RCU_INIT_POINTER(entry->next, ksc_locked(cache, old->next));
	rcu_assign_pointer(*link_to(cache, old), entry);
}

/* The entry keeps its link, for readers that stand on it. */
void ksc_table_remove(struct kshelf_cache *cache, struct ksc_entry *entry)
{
	rcu_assign_pointer(*link_to(cache, entry), ksc_locked(cache, entry->next));
}

/*
 * Moves the last entry of a chain to the new table. A reader that stands on it
 * strays into a new chain, but has by then seen all of the old one.
 */
static void move_last(struct kshelf_cache *cache, struct ksc_entry __rcu **link)
{
	struct ksc_entry *entry = ksc_locked(cache, *link);

	while (rcu_access_pointer(entry->next)) {
		link = &entry->next;
		entry = ksc_locked(cache, *link);
	}
	ksc_table_add(cache, entry);
	/* A reader that misses it here must find it there. Pairs with ksc_table_find(). */
	smp_wmb();
	RCU_INIT_POINTER(*link, NULL);
}

static u32 least_size(struct kshelf_cache *cache)
{
	lockdep_assert_held(&cache->resize_lock);
	return max(MIN_SIZE, cache->largest_listed / MAX_SHRINK);
}

static void move_all(struct kshelf_cache *cache, struct ksc_table *old, struct ksc_table *table)
{
	u32 index = 0;

	ksc_lock(cache, KSHELF_CLOCK);
	rcu_assign_pointer(old->next, table);
	while (index < old->size) {
		ksc_pace(cache, KSHELF_CLOCK);
		if (rcu_access_pointer(old->buckets[index]))
			move_last(cache, &old->buckets[index]);
		else
			index++;
	}
	rcu_assign_pointer(cache->table, table);
	cache->shrink_at = table->size > least_size(cache) ? table->size / 8 : U64_MAX;
	ksc_unlock(cache);
}

/* The size that the table should have: its own, unless it is far off. */
static u32 fitting_size(struct kshelf_cache *cache, u32 size)
{
	u64 entries;

	spin_lock_bh(&cache->object.lock);
	entries = cache->entries;
	spin_unlock_bh(&cache->object.lock);

	if (entries > size / 8 && entries <= size)
		return size;
	if (entries < size)
		entries *= 2;
	return roundup_pow_of_two(clamp_t(u64, entries, least_size(cache), MAX_SIZE));
}

/* Under resize_lock. A failure leaves a table that works, if more slowly. */
int ksc_table_fit(struct kshelf_cache *cache, gfp_t gfp, u32 *limit)
{
	for (;;) {
		struct ksc_table *table, *old;
		u32 size;

		old = rcu_dereference_protected(cache->table, lockdep_is_held(&cache->resize_lock));
		size = fitting_size(cache, old->size);
		if (size == old->size)
			return 0;

		table = new_table(cache, size, gfp, limit);
		if (IS_ERR(table))
			return PTR_ERR(table);
		move_all(cache, old, table);
		kshelf_meter_uncharge(&cache->object.meter, table_footprint(old->size));
		call_rcu(&old->rcu, free_table_rcu);
	}
}
