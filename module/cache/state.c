// SPDX-License-Identifier: GPL-2.0-only
/* Entries come and go: the table, the timers, the policy, the window and the counts. */
#include "internal.h"
#include "../trace.h"

/* Cleanup runs this late, so that one wake-up frees many entries. Nobody can tell. */
#define CLEANUP_SLACK	(100 * NSEC_PER_MSEC)

static struct ksc_entry *timer_entry(const struct rb_node *node)
{
	return rb_entry(node, struct ksc_entry, timer_node);
}

static bool expires_before(struct rb_node *a, const struct rb_node *b)
{
	return ksc_deadline(timer_entry(a)) < ksc_deadline(timer_entry(b));
}

void ksc_watch_timers(struct kshelf_cache *cache)
{
	struct rb_node *first = rb_first_cached(&cache->timers);

	if (first)
		kshelf_alarm_by(&cache->object.alarm,
				ksc_deadline(timer_entry(first)) + CLEANUP_SLACK);
}

static void start_timer(struct kshelf_cache *cache, struct ksc_entry *entry, u64 deadline)
{
	struct rb_node *node = &entry->timer_node, *last = cache->last_timer;

	atomic64_set(&entry->deadline, deadline);
	if (deadline == KSHELF_FOREVER)
		return;
	if (!last) {
		rb_add_cached(node, &cache->timers, expires_before);
		cache->last_timer = node;
	} else if (expires_before(node, last)) {
		rb_add_cached(node, &cache->timers, expires_before);
	} else {
		/* Where TTLs are all alike, every deadline is the latest. */
		rb_link_node(node, last, &last->rb_right);
		rb_insert_color(node, &cache->timers.rb_root);
		cache->last_timer = node;
	}
	kshelf_alarm_by(&cache->object.alarm, deadline + CLEANUP_SLACK);
}

static void stop_timer(struct kshelf_cache *cache, struct ksc_entry *entry)
{
	if (ksc_deadline(entry) == KSHELF_FOREVER)
		return;
	if (cache->last_timer == &entry->timer_node)
		cache->last_timer = rb_prev(&entry->timer_node);
	rb_erase_cached(&entry->timer_node, &cache->timers);
}

void ksc_set_deadline(struct kshelf_cache *cache, struct ksc_entry *entry, u64 deadline)
{
	ksc_withdraw(cache, entry);
	stop_timer(cache, entry);
	start_timer(cache, entry, deadline);
}

static void release_entry(struct kshelf_cache *cache, struct ksc_entry *entry)
{
	stop_timer(cache, entry);
	cache->bytes -= ksc_cost(entry);
	/* Freeing it spends the work, unless a reader is left to do that. */
	if (!kshelf_blob_put(&cache->object.heap, &entry->blob, KSHELF_OWNED))
		kshelf_spend(&cache->object.lock, 1);
}

/* Publishes a draft, in place of @old unless that is NULL: the key is never absent between. */
void ksc_link(struct kshelf_cache *cache, struct ksc_entry *old, struct ksc_entry *entry,
	      u64 deadline)
{
	kshelf_blob_own(&entry->blob);
	start_timer(cache, entry, deadline);
	cache->bytes += ksc_cost(entry);
	entry->published = false;
	if (old) {
		ksc_withdraw(cache, old);
		ksc_policy_replace(cache, old, entry);
		ksc_table_replace(cache, old, entry);
		release_entry(cache, old);
	} else {
		ksc_policy_add(cache, entry);
		ksc_table_add(cache, entry);
	}
}

/* The caller counts why it went. */
noinline void ksc_unlink(struct kshelf_cache *cache, struct ksc_entry *entry)
{
	ksc_withdraw(cache, entry);
	ksc_policy_remove(cache, entry);
	ksc_table_remove(cache, entry);
	release_entry(cache, entry);
}

void ksc_move(struct kshelf_heap *heap, struct kshelf_blob *blob, struct kshelf_move *move)
{
	struct kshelf_cache *cache = container_of(heap, struct kshelf_cache, object.heap);
	struct ksc_entry *old = container_of(blob, struct ksc_entry, blob);
	struct ksc_entry *entry = ksc_table_move(cache, old, move);

	if (entry == old)
		return;
	list_replace(&old->age_link, &entry->age_link);
	if (ksc_deadline(entry) != KSHELF_FOREVER)
		rb_replace_node_cached(&old->timer_node, &entry->timer_node, &cache->timers);
	if (cache->last_timer == &old->timer_node)
		cache->last_timer = &entry->timer_node;
}

noinline void ksc_expire(struct kshelf_cache *cache, struct ksc_entry *entry)
{
	trace_kshelf_expire(&cache->object, entry->version, ksc_value_len(entry));
	cache->counts.expired++;
	ksc_unlink(cache, entry);
}

/* The lookup of everything that holds the lock. */
struct ksc_entry *ksc_find_live(struct kshelf_cache *cache, const struct ksc_key *key)
{
	struct ksc_entry *entry = ksc_table_find(cache, key);

	kshelf_assert_locked(&cache->object.lock);
	if (!entry || !kshelf_passed(ksc_deadline(entry), &cache->now))
		return entry;
	ksc_expire(cache, entry);
	return NULL;
}

/* Returns whether an entry had expired. */
bool ksc_expire_first(struct kshelf_cache *cache)
{
	struct rb_node *first = rb_first_cached(&cache->timers);

	if (!first || !kshelf_passed(ksc_deadline(timer_entry(first)), &cache->now))
		return false;
	ksc_expire(cache, timer_entry(first));
	return true;
}

/* Sleeps between critical sections, and returns in one in which no entry has expired. */
void ksc_expire_all(struct kshelf_cache *cache, u64 now)
	__must_hold(&cache->object.lock.spin)
{
	while (ksc_expire_first(cache)) {
		if (kshelf_work_spent(&cache->object.lock))
			ksc_yield(cache, now);
	}
}

/* Frees an entry that has expired, or else evicts one if it may. Returns whether it has. */
bool ksc_free_one(struct kshelf_cache *cache, const struct ksc_entry *spared)
{
	struct ksc_entry *victim;

	if (ksc_expire_first(cache))
		return true;
	victim = ksc_may_evict(cache) ? ksc_policy_victim(cache, spared) : NULL;
	if (!victim)
		return false;
	trace_kshelf_evict(&cache->object, victim->version, ksc_value_len(victim));
	cache->counts.evicted++;
	ksc_unlink(cache, victim);
	return true;
}

/*
 * Frees entries until that many more entries and bytes fit, once @replaced, a live
 * entry or NULL, has gone. Returns 0, -ENOSPC, or -EAGAIN once the work is spent.
 */
int ksc_make_room(struct kshelf_cache *cache, u64 more_entries, u64 more_bytes,
		  const struct ksc_entry *replaced, u32 *limit)
{
	u32 broken;

	if (replaced) {
		more_entries--;
		more_bytes -= ksc_cost(replaced);
	}

	while ((broken = kshelf_limit_broken(&cache->object, cache->entries + more_entries,
					     cache->bytes + more_bytes))) {
		if (kshelf_work_spent(&cache->object.lock))
			return -EAGAIN;
		if (!ksc_free_one(cache, replaced)) {
			*limit = broken;
			return -ENOSPC;
		}
	}
	return 0;
}
