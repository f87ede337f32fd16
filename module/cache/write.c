// SPDX-License-Identifier: GPL-2.0-only
/*
 * Set, fill, incr, delete and touch. A write that takes several critical sections
 * starts over in each, since anything may have changed.
 */
#include <linux/overflow.h>
#include <linux/sched/signal.h>

#include "internal.h"
#include "../trace.h"

/* Expired entries that each write frees: more than it adds. */
#define CLEANUP_PER_WRITE	2
/* How often a call that may not sleep evicts for its memory. */
#define ATOMIC_RECLAIMS		4
#define NUMBER_SIZE		32

/* The first step of every write. Sets *@old to the key's live entry or NULL. */
static int check_conditions(struct kshelf_cache *cache, const struct ksc_call *call,
			    struct ksc_entry **old)
{
	const struct kshelf_cache_op *op = call->op;
	int i, ret = kshelf_may_change(&cache->object);

	if (ret)
		return ret;
	for (i = 0; i < CLEANUP_PER_WRITE && !kshelf_work_spent(&cache->object.lock); i++) {
		if (!ksc_expire_first(cache))
			break;
	}

	*old = ksc_find_live(cache, &call->key);
	if (op->code == KSHELF_CACHE_FILL && !ksc_claim_stands(cache, &call->key, op->token))
		return -ESTALE;
	if (likely(!op->flags))
		return 0;
	if (!*old)
		return op->flags & (KSHELF_IF_PRESENT | KSHELF_IF_VERSION) ? -ENOENT : 0;
	if (op->flags & KSHELF_IF_ABSENT)
		return -EEXIST;
	return op->flags & KSHELF_IF_VERSION && (*old)->version != op->version ? -ESTALE : 0;
}

static int check_size(struct kshelf_cache *cache, struct ksc_call *call, u32 size)
{
	if (likely(size + KSHELF_CACHE_OVERHEAD <= cache->object.config.max_bytes))
		return 0;
	call->reply->outcome.limit = KSHELF_LIMIT_MAX_BYTES;
	return -EMSGSIZE;
}

/* Starts a new critical section, for a call that has more to do than fits one. */
static int next_section(struct kshelf_cache *cache, struct ksc_call *call)
	__must_hold(&cache->object.lock.spin)
{
	ksc_unlock(cache);
	if (gfpflags_allow_blocking(call->gfp))
		cond_resched();
	ksc_lock(cache, call->now);
	return gfpflags_allow_blocking(call->gfp) && fatal_signal_pending(current) ? -EINTR : 0;
}

static bool adopt_draft(struct ksc_call *call, struct kshelf_blob *blob)
{
	call->entry = NULL;
	if (!blob)
		return false;
	call->entry = container_of(blob, struct ksc_entry, blob);
	call->entry->hash = call->key.hash;
	call->entry->key_len = call->key.len;
	return true;
}

/* Never drops the lock. */
static bool try_draft(struct kshelf_cache *cache, struct ksc_call *call, u32 len)
{
	return adopt_draft(call, kshelf_blob_try_alloc(&cache->object.heap, 0, sizeof(*call->entry),
						       call->key.len + len));
}

static void drop_draft(struct kshelf_cache *cache, struct ksc_call *call)
{
	if (call->entry)
		kshelf_blob_free(&cache->object.heap, &call->entry->blob);
	call->entry = NULL;
}

/*
 * After a budget or a cgroup has refused memory for @size bytes. Frees a page
 * more than those, so that the next writes need not be refused first.
 */
static bool reclaim(struct kshelf_cache *cache, u32 size, const struct ksc_entry *spared)
{
	u64 before = cache->bytes;

	/* Evicting all would not be enough. */
	if (size > before)
		return false;
	while (ksc_free_one(cache, spared)) {
		if (before - cache->bytes >= size + PAGE_SIZE ||
		    kshelf_work_spent(&cache->object.lock))
			break;
	}
	return cache->bytes < before;
}

/* Drops the lock. Makes the call's entry a draft with room for a value of @len. */
static noinline int draft_slowly(struct kshelf_cache *cache, struct ksc_call *call, u32 len)
	__must_hold(&cache->object.lock.spin)
{
	u32 size = call->key.len + len, limit = 0;
	unsigned int reclaims = 0;
	struct ksc_entry *old;
	int ret;

	for (;;) {
		/* A write that is going to fail must not evict. */
		ret = check_conditions(cache, call, &old) ?: check_size(cache, call, size);
		if (ret)
			return ret;
		/* The machine's own shortage may be over in a moment, and is not worth entries. */
		if (limit && (limit == KSHELF_LIMIT_MEMORY || !reclaim(cache, size, old))) {
			call->reply->outcome.limit = limit;
			return kshelf_limit_error(limit);
		}
		adopt_draft(call, kshelf_blob_alloc(&cache->object.heap, 0, sizeof(*old), size,
						    call->gfp, &limit));
		cache->now = call->now;
		if (cache->window.log.size && (!call->entry || ksc_window_in_excess(cache))) {
			ksc_window_give_way(cache, call->now, call->gfp);
			if (ksc_may_take_mutex(call->gfp))
				limit = 0;
		}
		if (call->entry)
			return 0;
		if (!gfpflags_allow_blocking(call->gfp) && reclaims++ == ATOMIC_RECLAIMS)
			return -EBUSY;
		ret = next_section(cache, call);
		if (ret)
			return ret;
	}
}

static int unlock_write(struct kshelf_cache *cache, struct ksc_call *call, int ret)
	__releases(&cache->object.lock.spin)
{
	if (unlikely(ret && call->reply->outcome.limit))
		kshelf_count_refusal(&cache->object, ret, call->reply->outcome.limit);
	ksc_unlock(cache);
	return ret;
}

/*
 * Makes the call's entry a draft, with its key and room for its op's value. The
 * caller fills that in and calls ksc_set(), or unpins it.
 */
int ksc_draft(struct kshelf_cache *cache, struct ksc_call *call)
{
	int ret;

	ksc_lock(cache, call->now);
	ret = try_draft(cache, call, call->op->len) ? 0 : draft_slowly(cache, call, call->op->len);
	if (!unlock_write(cache, call, ret))
		kshelf_span_write(ksc_key_span(call->entry), call->key.bytes);
	return ret;
}

/* Returns -EAGAIN if it takes another critical section. */
static int store(struct kshelf_cache *cache, struct ksc_call *call, struct ksc_entry *old,
		 u64 deadline)
{
	bool lives = !kshelf_passed(deadline, &cache->now);
	struct ksc_entry *entry = call->entry;
	int ret = check_size(cache, call, entry->blob.size);

	if (!ret && lives)
		ret = !old && unlikely(ksc_table_overloaded(cache)) ? -EAGAIN :
		      ksc_make_room(cache, 1, ksc_cost(entry), old, &call->reply->outcome.limit);
	if (ret)
		return ret;

	entry->version = ++cache->last_version;
	call->reply->version = entry->version;
	cache->counts.sets++;
	trace_kshelf_set(&cache->object, entry->version, ksc_value_len(entry));
	if (unlikely(cache->claim_count))
		ksc_claim_revoke(cache, &call->key);

	if (lives) {
		ksc_link(cache, old, entry, deadline);
		call->entry = NULL;
	} else if (old) {
		ksc_expire(cache, old);
	}
	return 0;
}

/* Drops the lock. A cache that may evict makes do with the table that its budget allows. */
static int grow_table(struct kshelf_cache *cache, struct ksc_call *call)
	__must_hold(&cache->object.lock.spin)
{
	u32 limit = 0;
	int ret;

	if (!ksc_may_take_mutex(call->gfp))
		return -EBUSY;
	ksc_unlock(cache);
	ret = ksc_table_fit(cache, &limit);
	ksc_lock(cache, call->now);
	if (!ret || kshelf_may_change(&cache->object) ||
	    (limit != KSHELF_LIMIT_MEMORY && ksc_free_one(cache, NULL)))
		return 0;
	call->reply->outcome.limit = limit;
	return ret;
}

/* After -EAGAIN. Returns that again if the write is to start over. */
static noinline int catch_up(struct kshelf_cache *cache, struct ksc_call *call)
	__must_hold(&cache->object.lock.spin)
{
	if (!gfpflags_allow_blocking(call->gfp))
		return -EBUSY;
	return (ksc_table_overloaded(cache) ? grow_table(cache, call) : 0) ?:
	       next_section(cache, call) ?: -EAGAIN;
}

static int try_set(struct kshelf_cache *cache, struct ksc_call *call)
{
	const struct kshelf_cache_op *op = call->op;
	struct ksc_entry *old;

	return check_conditions(cache, call, &old) ?:
	       store(cache, call, old, old && op->flags & KSHELF_KEEP_TTL ?
		     ksc_deadline(old) : kshelf_deadline(op->ttl_ns, &cache->now));
}

/* A set or a fill. Takes the draft, whatever the result. */
int ksc_set(struct kshelf_cache *cache, struct ksc_call *call)
{
	int ret;

	ksc_lock(cache, call->now);
	do {
		ret = try_set(cache, call);
	} while (unlikely(ret == -EAGAIN) && (ret = catch_up(cache, call)) == -EAGAIN);
	drop_draft(cache, call);
	return unlock_write(cache, call, ret);
}

static int parse_number(struct ksc_entry *entry, s64 *number)
{
	u32 len = ksc_value_len(entry);
	char text[NUMBER_SIZE] = "";

	if (len >= sizeof(text))
		return -EDOM;
	kshelf_span_read(ksc_value(entry), text);
	return strlen(text) != len || kstrtos64(text, 10, number) ? -EDOM : 0;
}

/* Returns -EAGAIN to start over. */
static int try_incr(struct kshelf_cache *cache, struct ksc_call *call)
	__must_hold(&cache->object.lock.spin)
{
	char text[NUMBER_SIZE];
	struct ksc_entry *old;
	u64 deadline;
	s64 sum = 0;
	int ret;
	u32 len;

	ret = check_conditions(cache, call, &old) ?: old ? parse_number(old, &sum) : 0;
	if (ret)
		return ret;
	if (check_add_overflow(sum, call->op->delta, &sum))
		return -EOVERFLOW;

	len = scnprintf(text, sizeof(text), "%lld", sum);
	if (!call->entry || ksc_value_len(call->entry) != len) {
		drop_draft(cache, call);
		if (!try_draft(cache, call, len))
			return draft_slowly(cache, call, len) ?: next_section(cache, call) ?:
			       -EAGAIN;
	}
	kshelf_span_write(ksc_key_span(call->entry), call->key.bytes);
	kshelf_span_write(ksc_value(call->entry), text);

	deadline = old ? ksc_deadline(old) : kshelf_deadline(call->op->ttl_ns, &cache->now);
	ret = store(cache, call, old, deadline);
	if (ret)
		return ret == -EAGAIN ? catch_up(cache, call) : ret;
	call->reply->sum = sum;
	call->reply->ttl_ns = kshelf_time_left(deadline, &cache->now);
	return 0;
}

int ksc_incr(struct kshelf_cache *cache, struct ksc_call *call)
{
	int ret;

	call->entry = NULL;
	ksc_lock(cache, call->now);
	do {
		ret = try_incr(cache, call);
	} while (unlikely(ret == -EAGAIN));
	drop_draft(cache, call);
	return unlock_write(cache, call, ret);
}

/* Never sleeps. */
int ksc_delete(struct kshelf_cache *cache, struct ksc_call *call)
{
	struct ksc_entry *entry;
	int ret;

	ksc_lock(cache, call->now);
	ret = check_conditions(cache, call, &entry) ?: entry ? 0 : -ENOENT;
	if (!ret) {
		cache->counts.deletes++;
		ksc_unlink(cache, entry);
	}
	/* Whatever made the caller delete may outdate a value that is being computed. */
	if (!ret || ret == -ENOENT)
		ksc_claim_revoke(cache, &call->key);
	ksc_unlock(cache);
	return ret;
}

static int read_entry(struct ksc_call *call, struct ksc_entry *entry)
{
	call->reply->outcome.len = ksc_value_len(entry);
	if (call->reply->outcome.len > call->room)
		return -EMSGSIZE;
	call->reply->version = entry->version;
	call->reply->ttl_ns = call->op->ttl_ns;
	kshelf_blob_pin(&entry->blob);
	ksc_policy_hit(entry);
	call->entry = entry;
	return 0;
}

/* Never sleeps. A get-and-touch returns the entry as a get does, but counts no lookup. */
int ksc_touch(struct kshelf_cache *cache, struct ksc_call *call)
{
	u64 ttl = call->op->ttl_ns;
	struct ksc_entry *entry;
	int ret;

	ksc_lock(cache, call->now);
	ret = check_conditions(cache, call, &entry) ?: entry ? 0 : -ENOENT;
	if (!ret && call->op->code == KSHELF_CACHE_GET_TOUCH)
		ret = read_entry(call, entry);
	if (!ret && ttl)
		ksc_set_deadline(cache, entry, kshelf_deadline(ttl, &cache->now));
	else if (!ret)
		ksc_expire(cache, entry);
	ksc_unlock(cache);
	return ret;
}
