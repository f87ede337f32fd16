/* SPDX-License-Identifier: GPL-2.0-only */
/* The cache's state, and what its files share. Unless noted, all is under the lock. */
#ifndef KSHELF_CACHE_INTERNAL_H
#define KSHELF_CACHE_INTERNAL_H

#include <linux/mutex.h>
#include <linux/siphash.h>

#include "cache.h"

/* Indexed by a hash's top bits, so the order of hashes survives a resize. */
struct ksc_table {
	struct ksc_entry __rcu **buckets;
	unsigned int shift;
	u32 size;
	struct ksc_table __rcu *next;	/* that a resize is moving entries to */
	u16 *ghosts;			/* the eviction policy's; one for each bucket */
	struct rcu_head rcu;
};

struct ksc_policy {
	struct list_head trial;		/* both oldest first */
	struct list_head proven;
	u64 trial_bytes;
};

struct ksc_stock {
	struct llist_head by_class[KSHELF_BLOB_CLASSES];
};

struct ksc_lookups {
	u64 hits;
	u64 misses;
};

struct kshelf_cache {
	struct kshelf_object object;

	/* Of the current hold of the lock */
	u64 now;
	int work_left;
	struct llist_node *unlinked;	/* to put once it ends */

	u64 entries;
	u64 bytes;
	u64 last_version;
	u64 shrink_at;			/* entries at which the table is too large */
	struct rb_root_cached timers;
	struct rb_node *last_timer;
	struct ksc_policy policy;

	struct rb_root claims;
	struct list_head claims_by_age;
	u64 claim_count;
	u64 last_token;
	u64 last_flushed_token;

	struct {
		u64 sets, deletes, expired, evicted, flushed, refused;
	} counts;

	/* Entries that wait for RCU readers to pass. No lock. */
	struct llist_head retired;
	atomic_long_t retired_bytes;
	struct work_struct reclaim;
	struct mutex reclaim_lock;	/* held by whoever has taken a batch of them */

	/* Entries that readers have passed, to be used again. */
	spinlock_t stock_lock;
	struct ksc_stock stock;

	/* Taken before the lock. Whoever holds it sees one table, which stays. */
	struct mutex resize_lock;
	u32 largest_listed;		/* table size, under resize_lock */

	/* All that a hit reads, apart from what writers change. */
	struct ksc_table __rcu *table ____cacheline_aligned;
	hsiphash_key_t hash_key;
	struct ksc_lookups __percpu *lookups;
	siphash_key_t list_key;
};

static inline u64 ksc_cost(const struct ksc_entry *entry)
{
	return entry->key_len + entry->len + KSHELF_CACHE_OVERHEAD;
}

static inline u64 ksc_deadline(const struct ksc_entry *entry)
{
	return atomic64_read(&entry->deadline);
}

static inline struct ksc_key ksc_key_of(const struct ksc_entry *entry)
{
	return (struct ksc_key){ entry->key, entry->key_len, entry->hash };
}

static inline unsigned long ksc_word_at(const void *bytes)
{
	unsigned long word;

	memcpy(&word, bytes, sizeof(word));
	return word;
}

/* Inline, since a call of memcmp() costs twice as much as this for the usual key. */
static inline bool ksc_same_bytes(const void *a, const void *b, size_t len)
{
	if (unlikely(len < sizeof(long)))
		return !memcmp(a, b, len);
	for (; len > sizeof(long); len -= sizeof(long)) {
		if (ksc_word_at(a + len - sizeof(long)) != ksc_word_at(b + len - sizeof(long)))
			return false;
	}
	return ksc_word_at(a) == ksc_word_at(b);
}

static inline bool ksc_matches(const struct ksc_entry *entry, const struct ksc_key *key)
{
	return entry->hash == key->hash && entry->key_len == key->len &&
	       ksc_same_bytes(entry->key, key->bytes, key->len);
}

static inline struct ksc_entry __rcu **ksc_bucket(const struct ksc_table *table, u32 hash)
{
	return &table->buckets[hash >> table->shift];
}

#define ksc_locked(cache, pointer) \
	rcu_dereference_protected(pointer, lockdep_is_held(&(cache)->object.lock))

/* Under RCU or the lock. The entry may have expired. */
static __always_inline struct ksc_entry *ksc_table_find(struct kshelf_cache *cache,
							const struct ksc_key *key)
{
#define follow(pointer) rcu_dereference_check(pointer, lockdep_is_held(&cache->object.lock))
	struct ksc_table *table = follow(cache->table);
	struct ksc_entry *entry;

	do {
		for (entry = follow(*ksc_bucket(table, key->hash)); entry;
		     entry = follow(entry->next)) {
			if (ksc_matches(entry, key))
				return entry;
		}
		/* What has left this table is in the next. Pairs with move_last(). */
		smp_rmb();
		table = follow(table->next);
	} while (table);
	return NULL;
#undef follow
}

/* table.c */
bool ksc_table_crowded(struct kshelf_cache *cache, u32 hash);
bool ksc_table_outgrown(struct kshelf_cache *cache);
void ksc_table_add(struct kshelf_cache *cache, struct ksc_entry *entry);
void ksc_table_replace(struct kshelf_cache *cache, struct ksc_entry *old, struct ksc_entry *entry);
void ksc_table_remove(struct kshelf_cache *cache, struct ksc_entry *entry);
/* These sleep, and are called without the lock. */
int ksc_table_init(struct kshelf_cache *cache, gfp_t gfp, u32 *limit);
void ksc_table_destroy(struct kshelf_cache *cache);
int ksc_table_fit(struct kshelf_cache *cache, gfp_t gfp, u32 *limit);

/* evict.c */
void ksc_policy_init(struct kshelf_cache *cache);
void ksc_policy_add(struct kshelf_cache *cache, struct ksc_entry *entry);
void ksc_policy_replace(struct kshelf_cache *cache, struct ksc_entry *old, struct ksc_entry *entry);
void ksc_policy_remove(struct kshelf_cache *cache, struct ksc_entry *entry);
struct ksc_entry *ksc_policy_victim(struct kshelf_cache *cache, const struct ksc_entry *spared);

#define KSC_MAX_HITS	3

/* Without the lock. A lost update only ages the entry; a hot one is not written at all. */
static inline void ksc_policy_hit(struct ksc_entry *entry)
{
	u8 hits = READ_ONCE(entry->hits);

	if (hits < KSC_MAX_HITS)
		WRITE_ONCE(entry->hits, hits + 1);
}

/* state.c */
void ksc_link(struct kshelf_cache *cache, struct ksc_entry *old, struct ksc_entry *entry,
	      u64 deadline);
void ksc_unlink(struct kshelf_cache *cache, struct ksc_entry *entry);
void ksc_expire(struct kshelf_cache *cache, struct ksc_entry *entry);
void ksc_set_deadline(struct kshelf_cache *cache, struct ksc_entry *entry, u64 deadline);
struct ksc_entry *ksc_find_live(struct kshelf_cache *cache, const struct ksc_key *key);
bool ksc_expire_first(struct kshelf_cache *cache);
void ksc_expire_all(struct kshelf_cache *cache, u64 now) __must_hold(&cache->object.lock);
void ksc_watch_timers(struct kshelf_cache *cache);
int ksc_make_room(struct kshelf_cache *cache, u64 more_entries, u64 more_bytes,
		  const struct ksc_entry *replaced, u32 *limit);

/* get.c */
int ksc_read(struct ksc_entry *entry, u32 flags, struct ksc_reader *reader,
	     struct kshelf_cache_reply *reply);

/* claim.c */
bool ksc_claim_stands(struct kshelf_cache *cache, const struct ksc_key *key, u64 token);
void ksc_claim_revoke(struct kshelf_cache *cache, const struct ksc_key *key);
void ksc_end_flushed_claims(struct kshelf_cache *cache) __must_hold(&cache->object.lock);

/* entry.c and get.c, without the lock */
void ksc_reclaim(struct kshelf_cache *cache);
void ksc_reclaim_work(struct work_struct *work);
void ksc_put_unlinked(struct kshelf_cache *cache, struct llist_node *first);
int ksc_look_up(struct kshelf_cache *cache, const struct ksc_key *key, u32 flags,
		struct ksc_reader *reader, struct kshelf_cache_reply *reply);
void ksc_count_lookup(struct kshelf_cache *cache, int error,
		      const struct kshelf_cache_reply *reply);

static inline void ksc_lock(struct kshelf_cache *cache, u64 now)
	__acquires(&cache->object.lock)
{
	spin_lock_bh(&cache->object.lock);
	cache->now = now;
	cache->work_left = KSHELF_HOLD_WORK;
}

static inline void ksc_unlock(struct kshelf_cache *cache)
	__releases(&cache->object.lock)
{
	struct llist_node *unlinked = cache->unlinked;

	cache->unlinked = NULL;
	spin_unlock_bh(&cache->object.lock);
	if (unlinked)
		ksc_put_unlinked(cache, unlinked);
}

/* Sleeps between one hold and the next. */
static inline void ksc_yield(struct kshelf_cache *cache, u64 now)
	__must_hold(&cache->object.lock)
{
	ksc_unlock(cache);
	cond_resched();
	ksc_lock(cache, now);
}

/* Counts one entry's worth of work, first starting a new hold if this one has had its share. */
static inline void ksc_pace(struct kshelf_cache *cache, u64 now)
	__must_hold(&cache->object.lock)
{
	if (cache->work_left <= 0)
		ksc_yield(cache, now);
	cache->work_left--;
}

#endif
