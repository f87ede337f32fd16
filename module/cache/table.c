// SPDX-License-Identifier: GPL-2.0-only
/*
 * The hash table. A chain changes only under both the cache's lock and the bit
 * lock of its bucket, so either is enough to read it. Gets take the second, and
 * pin what they find. An entry is therefore free as soon as its last user is done,
 * and only a table that has been outgrown waits for RCU.
 *
 * rhashtable would do but for three things: its entries must wait for RCU, its
 * tables are charged to nobody, and its walks can miss entries or never end.
 */
#include <linux/bit_spinlock.h>
#include <linux/mm.h>
#include <linux/slab.h>

#include "internal.h"

#define MIN_BUCKETS	128U
#define MAX_BUCKETS	SZ_128M
/* Entries to a bucket, past which the worker is asked for a larger table */
#define MAX_LOAD	2
/* And past which new keys must wait for it, so that chains stay within a section's work */
#define OVERLOAD	32
/* Moving this many entries to another bucket is one unit of work. */
#define MOVES_PER_WORK	4

/* A bucket is the address of its first entry, with these. */
#define BUCKET_LOCK_BIT	0
#define BUCKET_MOVED	BIT(1)	/* its entries are in the next table */
#define BUCKET_FLAGS	(BIT(BUCKET_LOCK_BIT) | BUCKET_MOVED)

/* Indexed by a hash's top bits, so the order of hashes survives a resize. */
struct ksc_table {
	unsigned int shift;
	u32 size;
	struct ksc_table *next;		/* set before any bucket is marked as moved */
	struct rcu_head rcu;
	unsigned long buckets[];	/* and then the policy's ghosts, MAX_LOAD for each */
};

static size_t table_size(u32 buckets)
{
	return sizeof(struct ksc_table) + buckets * (sizeof(long) + MAX_LOAD * sizeof(u16));
}

static struct ksc_table *locked_table(struct kshelf_cache *cache)
{
	return rcu_dereference_protected(cache->table, lockdep_is_held(&cache->object.lock.spin) ||
					 lockdep_is_held(&cache->resize_lock));
}

static unsigned long *bucket_in(struct ksc_table *table, u32 hash)
{
	return &table->buckets[hash >> table->shift];
}

static unsigned long *bucket_of(struct kshelf_cache *cache, u32 hash)
{
	struct ksc_table *table = locked_table(cache);
	unsigned long *bucket = bucket_in(table, hash);

	return unlikely(READ_ONCE(*bucket) & BUCKET_MOVED) ? bucket_in(table->next, hash) : bucket;
}

static struct ksc_entry *first_in(const unsigned long *bucket)
{
	return (struct ksc_entry *)(READ_ONCE(*bucket) & ~BUCKET_FLAGS);
}

static void set_bucket(unsigned long *bucket, unsigned long word)
{
	WRITE_ONCE(*bucket, word | (READ_ONCE(*bucket) & BIT(BUCKET_LOCK_BIT)));
}

static struct ksc_entry *search(const unsigned long *bucket, const struct ksc_key *key)
{
	struct ksc_entry *entry;

	for (entry = first_in(bucket); entry; entry = entry->next) {
		if (entry->hash == key->hash && entry->key_len == key->len &&
		    kshelf_span_equals(ksc_key_span(entry), key->bytes))
			break;
	}
	return entry;
}

/* The entry may have expired. */
struct ksc_entry *ksc_table_find(struct kshelf_cache *cache, const struct ksc_key *key)
{
	return search(bucket_of(cache, key->hash), key);
}

/* The same without the cache's lock. The entry is pinned. */
struct ksc_entry *ksc_table_get(struct kshelf_cache *cache, const struct ksc_key *key)
{
	struct ksc_table *table;
	struct ksc_entry *entry;
	unsigned long *bucket;

	rcu_read_lock_bh();
	for (table = rcu_dereference_bh(cache->table);; table = table->next) {
		bucket = bucket_in(table, key->hash);
		bit_spin_lock(BUCKET_LOCK_BIT, bucket);
		if (likely(!(READ_ONCE(*bucket) & BUCKET_MOVED)))
			break;
		__bit_spin_unlock(BUCKET_LOCK_BIT, bucket);
	}
	entry = search(bucket, key);
	if (entry)
		kshelf_blob_pin(&entry->blob);
	__bit_spin_unlock(BUCKET_LOCK_BIT, bucket);
	rcu_read_unlock_bh();
	return entry;
}

/* A chain with at least every entry whose hash differs from @hash only in the bits of *@range. */
struct ksc_entry *ksc_table_chain(struct kshelf_cache *cache, u32 hash, u32 *range)
{
	struct ksc_table *table = locked_table(cache);

	*range = BIT(min(table->shift, (table->next ?: table)->shift)) - 1;
	return first_in(bucket_of(cache, hash));
}

/* Where the policy remembers an evicted key. A resize forgets them all. */
u16 *ksc_table_ghost(struct kshelf_cache *cache, u32 hash)
{
	struct ksc_table *table = locked_table(cache);

	return (u16 *)(table->buckets + table->size) + (hash >> (table->shift - ilog2(MAX_LOAD)));
}

bool ksc_table_overloaded(struct kshelf_cache *cache)
{
	return cache->entries >= (u64)locked_table(cache)->size * OVERLOAD;
}

static void add_to(unsigned long *bucket, struct ksc_entry *entry)
{
	bit_spin_lock(BUCKET_LOCK_BIT, bucket);
	entry->next = first_in(bucket);
	set_bucket(bucket, (unsigned long)entry);
	__bit_spin_unlock(BUCKET_LOCK_BIT, bucket);
}

/* Makes the link that leads to @old lead to @entry. */
static void relink(unsigned long *bucket, const struct ksc_entry *old, struct ksc_entry *entry)
{
	struct ksc_entry *before = first_in(bucket);

	if (before == old) {
		set_bucket(bucket, (unsigned long)entry);
		return;
	}
	while (before->next != old)
		before = before->next;
	before->next = entry;
}

static void lock_and_relink(struct kshelf_cache *cache, const struct ksc_entry *old,
			    struct ksc_entry *entry)
{
	unsigned long *bucket = bucket_of(cache, old->hash);

	bit_spin_lock(BUCKET_LOCK_BIT, bucket);
	relink(bucket, old, entry);
	__bit_spin_unlock(BUCKET_LOCK_BIT, bucket);
}

/* Rings once, and not again until the worker has set new bounds. */
static void ask_for_resize(struct kshelf_cache *cache)
{
	cache->min_entries = 0;
	cache->max_entries = U64_MAX;
	kshelf_alarm_ring(&cache->object.alarm);
}

void ksc_table_add(struct kshelf_cache *cache, struct ksc_entry *entry)
{
	add_to(bucket_of(cache, entry->hash), entry);
	if (unlikely(++cache->entries > cache->max_entries))
		ask_for_resize(cache);
}

void ksc_table_replace(struct kshelf_cache *cache, struct ksc_entry *old, struct ksc_entry *entry)
{
	entry->next = old->next;
	lock_and_relink(cache, old, entry);
}

void ksc_table_remove(struct kshelf_cache *cache, struct ksc_entry *entry)
{
	lock_and_relink(cache, entry, entry->next);
	if (unlikely(--cache->entries < cache->min_entries))
		ask_for_resize(cache);
}

/* Moves a part of @old for the heap, while no get can pin it. Returns the entry's address. */
struct ksc_entry *ksc_table_move(struct kshelf_cache *cache, struct ksc_entry *old,
				 struct kshelf_move *move)
{
	unsigned long *bucket = bucket_of(cache, old->hash);
	struct ksc_entry *entry;

	bit_spin_lock(BUCKET_LOCK_BIT, bucket);
	entry = container_of(kshelf_blob_move(&cache->object.heap, move), struct ksc_entry, blob);
	relink(bucket, old, entry);
	__bit_spin_unlock(BUCKET_LOCK_BIT, bucket);
	return entry;
}

static struct ksc_table *new_table(struct kshelf_cache *cache, u32 size, u32 *limit)
{
	struct ksc_table *table;

	table = kshelf_meter_zalloc(&cache->object.heap.meter, table_size(size), GFP_KERNEL, limit);
	if (table) {
		table->size = size;
		table->shift = 32 - ilog2(size);
	}
	return table;
}

static void set_bounds(struct kshelf_cache *cache, u32 size)
{
	cache->min_entries = size > MIN_BUCKETS ? size / 2 : 0;
	cache->max_entries = size < MAX_BUCKETS ? size * MAX_LOAD : U64_MAX;
}

int ksc_table_init(struct kshelf_cache *cache, u32 *limit)
{
	struct ksc_table *table = new_table(cache, MIN_BUCKETS, limit);

	if (!table)
		return kshelf_limit_error(*limit);
	RCU_INIT_POINTER(cache->table, table);
	set_bounds(cache, MIN_BUCKETS);
	return 0;
}

void ksc_table_destroy(struct kshelf_cache *cache)
{
	struct ksc_table *table = rcu_dereference_protected(cache->table, true);

	kshelf_meter_free(&cache->object.heap.meter, table, table_size(table->size));
}

static void move_bucket(struct kshelf_cache *cache, unsigned long *bucket, struct ksc_table *to)
{
	struct ksc_entry *entry, *next;
	unsigned int moves = 0;

	bit_spin_lock(BUCKET_LOCK_BIT, bucket);
	for (entry = first_in(bucket); entry; entry = next, moves++) {
		next = entry->next;
		add_to(bucket_in(to, entry->hash), entry);
	}
	set_bucket(bucket, BUCKET_MOVED);
	__bit_spin_unlock(BUCKET_LOCK_BIT, bucket);
	kshelf_spend(&cache->object.lock, moves / MOVES_PER_WORK);
}

static void free_table_rcu(struct rcu_head *rcu)
{
	kvfree(container_of(rcu, struct ksc_table, rcu));
}

static void move_all(struct kshelf_cache *cache, struct ksc_table *old, struct ksc_table *table)
{
	u32 index;

	ksc_lock(cache, KSHELF_CLOCK);
	old->next = table;
	for (index = 0; index < old->size; index++) {
		ksc_step(cache, KSHELF_CLOCK);
		move_bucket(cache, &old->buckets[index], table);
	}
	rcu_assign_pointer(cache->table, table);
	ksc_unlock(cache);

	kshelf_meter_disown(&cache->object.heap.meter, table_size(old->size));
	call_rcu(&old->rcu, free_table_rcu);
}

/* The size that a table of @size should have: its own, unless it is far off. */
static u32 fitting_size(struct kshelf_cache *cache, u32 size)
{
	u64 entries;

	ksc_lock(cache, KSHELF_CLOCK);
	set_bounds(cache, size);
	entries = cache->entries;
	if (entries < cache->min_entries || entries > cache->max_entries) {
		size = rounddown_pow_of_two(clamp_t(u64, entries, MIN_BUCKETS, MAX_BUCKETS));
		/* Should the memory be refused, the next try is some way off. */
		cache->min_entries = entries - entries / 8;
		cache->max_entries = entries + entries / 8;
	}
	ksc_unlock(cache);
	return size;
}

/* A failure leaves a table that works, if more slowly. */
int ksc_table_fit(struct kshelf_cache *cache, u32 *limit)
{
	int ret = 0;

	mutex_lock(&cache->resize_lock);
	while (!ret) {
		struct ksc_table *table, *old = locked_table(cache);
		u32 size = fitting_size(cache, old->size);

		if (size == old->size)
			break;
		table = new_table(cache, size, limit);
		if (table)
			move_all(cache, old, table);
		else
			ret = kshelf_limit_error(*limit);
	}
	mutex_unlock(&cache->resize_lock);
	return ret;
}
