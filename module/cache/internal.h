/* SPDX-License-Identifier: GPL-2.0-only */
/* The cache's state, and what its files share. Unless noted, all is under the lock. */
#ifndef KSHELF_CACHE_INTERNAL_H
#define KSHELF_CACHE_INTERNAL_H

#include <linux/mutex.h>
#include <linux/siphash.h>

#include "cache.h"

struct ksc_policy {
	struct list_head trial;		/* both oldest first */
	struct list_head proven;
	u64 trial_bytes;
};

struct ksc_lookups {
	u64 hits;
	u64 misses;
};

/* Records run from the index to @head, and older ones from @tail on. */
struct ksc_log {
	struct kshelf_window *shared;
	u32 size;
	u32 head;
	u32 tail;
};

struct ksc_window {
	struct ksc_log log;		/* replaced under both locks */
	bool wanted;			/* there is none, or it has wrapped */
	bool in_the_way;		/* of a writer that may not sleep */
	u64 publications;
	u64 reads_seen;
	u64 idle_at;
	u64 retry_at;
	u32 last_epoch;			/* the worker's own */

	/* Taken after a reader's mmap_lock and before the cache's lock. Guards the rest. */
	struct mutex map_lock;
	struct address_space mapping;
	struct list_head readers;
	u64 past_hits;			/* of readers that have gone */
};

struct kshelf_cache {
	struct kshelf_object object;

	u64 now;			/* of the current critical section */
	u64 entries;
	u64 bytes;
	u64 last_version;
	/* The table fits while the entries are within these. */
	u64 min_entries;
	u64 max_entries;
	struct rb_root_cached timers;
	struct rb_node *last_timer;
	struct ksc_policy policy;
	struct ksc_window window;

	struct rb_root claims;
	struct list_head claims_by_age;
	u64 claim_count;
	u64 last_token;
	u64 last_flushed_token;

	struct {
		u64 sets, deletes, expired, evicted, flushed;
	} counts;

	/* These are taken before the lock. */
	struct mutex resize_lock;	/* which table it has */
	struct mutex configure_lock;	/* new limits, until they are met */

	/* All that a hit reads, apart from what writers change. */
	struct ksc_table __rcu *table ____cacheline_aligned;
	hsiphash_key_t hash_key;
	struct ksc_lookups __percpu *lookups;
	siphash_key_t list_key;
};

/* Whoever holds the table's or the window's mutex may be allocating with GFP_KERNEL. */
static inline bool ksc_may_take_mutex(gfp_t gfp)
{
	return (gfp & GFP_KERNEL) == GFP_KERNEL;
}

static inline u64 ksc_cost(const struct ksc_entry *entry)
{
	return (u64)entry->blob.size + KSHELF_CACHE_OVERHEAD;
}

static inline u64 ksc_deadline(const struct ksc_entry *entry)
{
	return atomic64_read(&entry->deadline);
}

static inline bool ksc_may_evict(const struct kshelf_cache *cache)
{
	return cache->object.config.when_full != KSHELF_REJECT;
}

/* table.c */
struct ksc_entry *ksc_table_find(struct kshelf_cache *cache, const struct ksc_key *key);
struct ksc_entry *ksc_table_chain(struct kshelf_cache *cache, u32 hash, u32 *range);
u16 *ksc_table_ghost(struct kshelf_cache *cache, u32 hash);
bool ksc_table_overloaded(struct kshelf_cache *cache);
void ksc_table_add(struct kshelf_cache *cache, struct ksc_entry *entry);
void ksc_table_replace(struct kshelf_cache *cache, struct ksc_entry *old, struct ksc_entry *entry);
void ksc_table_remove(struct kshelf_cache *cache, struct ksc_entry *entry);
struct ksc_entry *ksc_table_move(struct kshelf_cache *cache, struct ksc_entry *old,
				 struct kshelf_move *move);
/* These are called without the lock, and all but the first sleep. */
struct ksc_entry *ksc_table_get(struct kshelf_cache *cache, const struct ksc_key *key);
int ksc_table_init(struct kshelf_cache *cache, u32 *limit);
void ksc_table_destroy(struct kshelf_cache *cache);
int ksc_table_fit(struct kshelf_cache *cache, u32 *limit);

/* evict.c */
void ksc_policy_init(struct kshelf_cache *cache);
void ksc_policy_add(struct kshelf_cache *cache, struct ksc_entry *entry);
void ksc_policy_replace(struct kshelf_cache *cache, struct ksc_entry *old, struct ksc_entry *entry);
void ksc_policy_remove(struct kshelf_cache *cache, struct ksc_entry *entry);
struct ksc_entry *ksc_policy_victim(struct kshelf_cache *cache, const struct ksc_entry *spared);

#define KSC_MAX_HITS	3

/* Without the lock. A lost update only ages the entry. */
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
kshelf_move_fn ksc_move;
void ksc_expire(struct kshelf_cache *cache, struct ksc_entry *entry);
void ksc_set_deadline(struct kshelf_cache *cache, struct ksc_entry *entry, u64 deadline);
struct ksc_entry *ksc_find_live(struct kshelf_cache *cache, const struct ksc_key *key);
bool ksc_expire_first(struct kshelf_cache *cache);
void ksc_expire_all(struct kshelf_cache *cache, u64 now) __must_hold(&cache->object.lock.spin);
void ksc_watch_timers(struct kshelf_cache *cache);
bool ksc_free_one(struct kshelf_cache *cache, const struct ksc_entry *spared);
int ksc_make_room(struct kshelf_cache *cache, u64 more_entries, u64 more_bytes,
		  const struct ksc_entry *replaced, u32 *limit);

/* window.c */
void ksc_window_withdraw(struct kshelf_cache *cache, struct ksc_entry *entry);
bool ksc_window_in_excess(const struct kshelf_cache *cache);
void ksc_window_give_way(struct kshelf_cache *cache, u64 now, gfp_t gfp)
	__must_hold(&cache->object.lock.spin);
/* These are called without the lock. */
void ksc_window_init(struct kshelf_cache *cache);
void ksc_window_offer(struct kshelf_cache *cache, struct ksc_entry *entry);
void ksc_window_fit(struct kshelf_cache *cache, u64 now);
void ksc_window_drop(struct kshelf_cache *cache);
u64 ksc_window_hits(struct kshelf_cache *cache);

/* Comes before any change to an entry that a get could tell. */
static inline void ksc_withdraw(struct kshelf_cache *cache, struct ksc_entry *entry)
{
	if (entry->published)
		ksc_window_withdraw(cache, entry);
}

/* claim.c */
bool ksc_claim_stands(struct kshelf_cache *cache, const struct ksc_key *key, u64 token);
void ksc_claim_revoke(struct kshelf_cache *cache, const struct ksc_key *key);
void ksc_end_flushed_claims(struct kshelf_cache *cache) __must_hold(&cache->object.lock.spin);

/* get.c, without the lock */
int ksc_look_up(struct kshelf_cache *cache, struct ksc_call *call);
void ksc_count_lookup(struct kshelf_cache *cache, int error,
		      const struct kshelf_cache_reply *reply);

static inline void ksc_lock(struct kshelf_cache *cache, u64 now)
	__acquires(&cache->object.lock.spin)
{
	kshelf_lock(&cache->object.lock);
	cache->now = now;
}

static inline void ksc_unlock(struct kshelf_cache *cache)
	__releases(&cache->object.lock.spin)
{
	kshelf_unlock(&cache->object.lock);
}

/* Ends the critical section, sleeps if others are due, and starts another. */
static inline void ksc_yield(struct kshelf_cache *cache, u64 now)
	__must_hold(&cache->object.lock.spin)
{
	ksc_unlock(cache);
	cond_resched();
	ksc_lock(cache, now);
}

/* Comes before each step of a long loop: spends a unit of work, after a yield if none is left. */
static inline void ksc_step(struct kshelf_cache *cache, u64 now)
	__must_hold(&cache->object.lock.spin)
{
	if (kshelf_work_spent(&cache->object.lock))
		ksc_yield(cache, now);
	kshelf_spend(&cache->object.lock, 1);
}

#endif
