// SPDX-License-Identifier: GPL-2.0-only
/* Entries come and go: the table, the timers, the policy and the counts, kept in step. */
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
	stop_timer(cache, entry);
	start_timer(cache, entry, deadline);
}

/* Freeing a long value takes a while, so the table's reference outlasts the hold. */
static void let_go(struct kshelf_cache *cache, struct ksc_entry *entry)
{
	stop_timer(cache, entry);
	cache->bytes -= ksc_cost(entry);
	entry->unlinked.next = cache->unlinked;
	cache->unlinked = &entry->unlinked;
}

/* Publishes a draft, in place of @old unless that is NULL: the key is never absent between. */
void ksc_link(struct kshelf_cache *cache, struct ksc_entry *old, struct ksc_entry *entry,
	      u64 deadline)
{
	start_timer(cache, entry, deadline);
	cache->bytes += ksc_cost(entry);
	if (old) {
		ksc_policy_replace(cache, old, entry);
		ksc_table_replace(cache, old, entry);
		let_go(cache, old);
	} else {
		ksc_policy_add(cache, entry);
		ksc_table_add(cache, entry);
		cache->entries++;
	}
}

/* The caller counts why it went. */
noinline void ksc_unlink(struct kshelf_cache *cache, struct ksc_entry *entry)
{
	ksc_policy_remove(cache, entry);
	ksc_table_remove(cache, entry);
	let_go(cache, entry);
	if (--cache->entries == cache->shrink_at)
		kshelf_alarm_ring(&cache->object.alarm);
}

noinline void ksc_expire(struct kshelf_cache *cache, struct ksc_entry *entry)
{
	trace_kshelf_expire(&cache->object, entry->version, entry->len);
	cache->counts.expired++;
	cache->work_left--;
	ksc_unlink(cache, entry);
}

/* The lookup of everything that holds the lock. */
struct ksc_entry *ksc_find_live(struct kshelf_cache *cache, const struct ksc_key *key)
{
	struct ksc_entry *entry = ksc_table_find(cache, key);

	lockdep_assert_held(&cache->object.lock);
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

/* Sleeps between holds, and returns in one in which no entry has expired. */
void ksc_expire_all(struct kshelf_cache *cache, u64 now)
	__must_hold(&cache->object.lock)
{
	while (ksc_expire_first(cache)) {
		if (cache->work_left <= 0)
			ksc_yield(cache, now);
	}
}

/*
 * Frees entries until that many more entries and bytes fit, once @replaced, a
 * live entry or NULL, has gone. Returns 0, -ENOSPC, or -EAGAIN for another hold.
 */
int ksc_make_room(struct kshelf_cache *cache, u64 more_entries, u64 more_bytes,
		  const struct ksc_entry *replaced, u32 *limit)
{
	if (replaced) {
		more_entries--;
		more_bytes -= ksc_cost(replaced);
	}

	while ((*limit = kshelf_limit_broken(&cache->object, cache->entries + more_entries,
					     cache->bytes + more_bytes))) {
		struct ksc_entry *victim;

		if (cache->work_left <= 0)
			return -EAGAIN;
		if (ksc_expire_first(cache))
			continue;

		victim = cache->object.reject ? NULL : ksc_policy_victim(cache, replaced);
		if (!victim)
			return -ENOSPC;
		trace_kshelf_evict(&cache->object, victim->version, victim->len);
		cache->counts.evicted++;
		cache->work_left--;
		ksc_unlink(cache, victim);
	}
	return 0;
}
