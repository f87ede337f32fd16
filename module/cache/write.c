// SPDX-License-Identifier: GPL-2.0-only
/* Set, fill, incr, delete and touch. */
#include <linux/nospec.h>
#include <linux/overflow.h>
#include <linux/sched/signal.h>

#include "internal.h"
#include "../trace.h"

/* Expired entries that each write frees: more than it adds. */
#define CLEANUP_PER_WRITE	2
#define NUMBER_SIZE		32

/* A write in progress. It starts over in each hold, since anything may have changed. */
struct write {
	const struct kshelf_cache_op *op;
	struct ksc_key key;
	struct ksc_entry *draft;	/* NULL once the table has it */
	struct kshelf_cache_reply *reply;
	bool outgrown;			/* the table should grow */
	u32 sum_len;			/* of an incr */
};

int ksc_check_rest(const struct kshelf_cache_op *op, u64 now)
{
	enum { VALUE = BIT(0), TTL = BIT(1), LEASE = BIT(2) };
	static const struct {
		u16 flags;
		u16 uses;
	} rules[] = {
		[KSHELF_CACHE_GET] = { KSHELF_NO_VALUE },
		[KSHELF_CACHE_SET] = { KSC_CONDITIONS | KSHELF_KEEP_TTL, VALUE | TTL },
		[KSHELF_CACHE_DELETE] = { KSHELF_IF_VERSION },
		[KSHELF_CACHE_TOUCH] = { KSHELF_IF_VERSION, TTL },
		[KSHELF_CACHE_GET_TOUCH] = { 0, TTL },
		[KSHELF_CACHE_INCR] = { 0, TTL },
		[KSHELF_CACHE_CLAIM] = { 0, LEASE },
		[KSHELF_CACHE_EXTEND] = { 0, LEASE },
		[KSHELF_CACHE_FILL] = { 0, VALUE | TTL },
		[KSHELF_CACHE_ABANDON] = {},
	};
	unsigned int code = op->code, conditions = op->flags & KSC_CONDITIONS;

	if (!code || code >= ARRAY_SIZE(rules))
		return -EINVAL;
	code = array_index_nospec(code, ARRAY_SIZE(rules));

	if (op->flags & ~rules[code].flags || conditions & (conditions - 1))
		return -EINVAL;
	if (rules[code].uses & VALUE && op->len > KSHELF_MAX_VALUE)
		return -EMSGSIZE;
	if (rules[code].uses & TTL && !kshelf_timeout_fits(op->ttl_ns, now))
		return -ERANGE;
	return rules[code].uses & LEASE ? kshelf_check_lease(op->lease_ns, now) : 0;
}

/* The first step of every write. Sets *@entry to the key's live entry or NULL. */
static int begin(struct kshelf_cache *cache, const struct kshelf_cache_op *op,
		 const struct ksc_key *key, struct ksc_entry **entry)
{
	int i;

	if (cache->object.removed)
		return -EIDRM;
	for (i = 0; i < CLEANUP_PER_WRITE && ksc_expire_first(cache); i++)
		;

	*entry = ksc_find_live(cache, key);
	if (!*entry)
		return op->flags & (KSHELF_IF_PRESENT | KSHELF_IF_VERSION) ? -ENOENT : 0;
	if (op->flags & KSHELF_IF_ABSENT)
		return -EEXIST;
	return op->flags & KSHELF_IF_VERSION && (*entry)->version != op->version ? -ESTALE : 0;
}

static int admit(struct kshelf_cache *cache, struct write *write, struct ksc_entry *old)
{
	u32 *limit = &write->reply->outcome.limit;

	if (!old && ksc_table_crowded(cache, write->key.hash)) {
		write->outgrown = true;
		return -EBUSY;
	}
	return ksc_make_room(cache, 1, ksc_cost(write->draft), old, limit);
}

/* Returns -EAGAIN if making room takes another hold. */
static int store(struct kshelf_cache *cache, struct write *write, struct ksc_entry *old,
		 u64 deadline)
{
	struct ksc_entry *entry = write->draft;
	bool lives = !kshelf_passed(deadline, &cache->now);
	int ret;

	if (ksc_cost(entry) > cache->object.max_bytes) {
		write->reply->outcome.limit = KSHELF_LIMIT_MAX_BYTES;
		return -EMSGSIZE;
	}
	ret = lives ? admit(cache, write, old) : 0;
	if (ret)
		return ret;

	entry->version = ++cache->last_version;
	write->reply->version = entry->version;
	cache->counts.sets++;
	trace_kshelf_set(&cache->object, entry->version, entry->len);
	if (unlikely(cache->claim_count))
		ksc_claim_revoke(cache, &write->key);

	if (lives) {
		ksc_link(cache, old, entry, deadline);
		write->draft = NULL;
		write->outgrown = !old && ksc_table_outgrown(cache);
	} else if (old) {
		ksc_expire(cache, old);
	}
	return 0;
}

static int try_set(struct kshelf_cache *cache, struct write *write)
{
	const struct kshelf_cache_op *op = write->op;
	struct ksc_entry *old;
	int ret = begin(cache, op, &write->key, &old);

	if (ret)
		return ret;
	if (op->code == KSHELF_CACHE_FILL && !ksc_claim_stands(cache, &write->key, op->token))
		return -ESTALE;
	return store(cache, write, old, old && op->flags & KSHELF_KEEP_TTL ?
		     ksc_deadline(old) : kshelf_deadline(op->ttl_ns, &cache->now));
}

static int parse_number(struct ksc_entry *entry, s64 *number)
{
	char text[NUMBER_SIZE] = "";

	if (entry->len >= sizeof(text))
		return -EDOM;
	kshelf_value_read(ksc_value(entry), text);
	return strlen(text) != entry->len || kstrtos64(text, 10, number) ? -EDOM : 0;
}

/* Returns -EINPROGRESS if it needs a draft for a sum of another length. */
static noinline int try_incr(struct kshelf_cache *cache, struct write *write)
{
	char text[NUMBER_SIZE];
	struct ksc_entry *old;
	u64 deadline;
	s64 sum = 0;
	int ret;

	ret = begin(cache, write->op, &write->key, &old);
	if (!ret && old)
		ret = parse_number(old, &sum);
	if (ret)
		return ret;
	if (check_add_overflow(sum, write->op->delta, &sum))
		return -EOVERFLOW;

	write->sum_len = scnprintf(text, sizeof(text), "%lld", sum);
	if (write->draft->len != write->sum_len)
		return -EINPROGRESS;
	kshelf_value_write(ksc_value(write->draft), text);

	deadline = old ? ksc_deadline(old) : kshelf_deadline(write->op->ttl_ns, &cache->now);
	ret = store(cache, write, old, deadline);
	if (!ret) {
		write->reply->sum = sum;
		write->reply->ttl_ns = kshelf_time_left(deadline, &cache->now);
	}
	return ret;
}

static int try_write(struct kshelf_cache *cache, struct write *write, u64 now, gfp_t gfp)
{
	int ret;

	write->outgrown = false;
	write->reply->outcome.limit = 0;

	ksc_lock(cache, now);
	ret = write->op->code == KSHELF_CACHE_INCR ? try_incr(cache, write) : try_set(cache, write);
	if (unlikely(ret == -ENOSPC)) {
		trace_kshelf_refuse(&cache->object, ret, write->reply->outcome.limit);
		cache->counts.refused++;
	}
	if (unlikely(write->outgrown) && !gfpflags_allow_blocking(gfp))
		kshelf_alarm_ring(&cache->object.alarm);
	ksc_unlock(cache);
	return ret;
}

/* The writer grows the table itself, so that its cgroup pays. */
static noinline void grow_table(struct kshelf_cache *cache, gfp_t gfp)
{
	u32 limit;

	if (!mutex_trylock(&cache->resize_lock))
		return;
	ksc_table_fit(cache, gfp, &limit);
	mutex_unlock(&cache->resize_lock);
}

static int redraft(struct kshelf_cache *cache, struct write *write, gfp_t gfp)
{
	struct ksc_entry *draft;

	draft = ksc_draft(cache, &write->key, write->sum_len, gfp, &write->reply->outcome.limit);
	if (IS_ERR(draft))
		return PTR_ERR(draft);
	if (write->draft)
		ksc_draft_free(cache, write->draft);
	write->draft = draft;
	return 0;
}

static int uncrowd(struct kshelf_cache *cache, struct write *write, gfp_t gfp)
{
	int ret;

	if (mutex_lock_killable(&cache->resize_lock))
		return -EINTR;
	ret = ksc_table_fit(cache, gfp, &write->reply->outcome.limit);
	mutex_unlock(&cache->resize_lock);
	return ret;
}

/* Does outside the lock what a try that failed with @ret asks for, and tries again. */
static noinline int persist(struct kshelf_cache *cache, struct write *write, u64 now, gfp_t gfp,
			    int ret)
{
	bool may_sleep = gfpflags_allow_blocking(gfp), resized = false;

	for (;; ret = try_write(cache, write, now, gfp)) {
		if (ret == -EINPROGRESS) {
			ret = redraft(cache, write, gfp);
		} else if (ret == -EAGAIN && may_sleep) {
			cond_resched();
			ret = fatal_signal_pending(current) ? -EINTR : 0;
		} else if (ret == -EBUSY && may_sleep && !resized) {
			resized = true;
			ret = uncrowd(cache, write, gfp);
		} else {
			return ret == -EAGAIN ? -EBUSY : ret;
		}
		if (ret)
			return ret;
	}
}

static int run_write(struct kshelf_cache *cache, struct write *write, u64 now, gfp_t gfp)
{
	int ret = try_write(cache, write, now, gfp);

	if (ret)
		ret = persist(cache, write, now, gfp, ret);
	if (write->draft)
		ksc_draft_free(cache, write->draft);
	if (unlikely(write->outgrown) && !ret && gfpflags_allow_blocking(gfp))
		grow_table(cache, gfp);
	return ret;
}

/* A set or a fill. Takes the draft, whatever the result. Sleeps if @gfp allows. */
int ksc_set(struct kshelf_cache *cache, const struct kshelf_cache_op *op, struct ksc_entry *draft,
	    u64 now, gfp_t gfp, struct kshelf_cache_reply *reply)
{
	struct write write = { .op = op, .key = ksc_key_of(draft), .draft = draft, .reply = reply };

	return run_write(cache, &write, now, gfp);
}

/* A sum is nearly always as long as the last, and a wrong guess only costs a second try. */
static u32 guess_sum_len(struct kshelf_cache *cache, const struct ksc_key *key)
{
	struct ksc_entry *old;
	u32 len;

	rcu_read_lock();
	old = ksc_table_find(cache, key);
	len = old && old->len < NUMBER_SIZE ? old->len : 1;
	rcu_read_unlock();
	return len;
}

/* Sleeps if @gfp allows. */
int ksc_incr(struct kshelf_cache *cache, const struct kshelf_cache_op *op,
	     const struct ksc_key *key, u64 now, gfp_t gfp, struct kshelf_cache_reply *reply)
{
	struct write write = { .op = op, .key = *key, .reply = reply };

	write.sum_len = guess_sum_len(cache, key);
	return redraft(cache, &write, gfp) ?: run_write(cache, &write, now, gfp);
}

/* Never sleeps. */
noinline int ksc_delete(struct kshelf_cache *cache, const struct kshelf_cache_op *op,
			const struct ksc_key *key, u64 now)
{
	struct ksc_entry *entry;
	int ret;

	ksc_lock(cache, now);
	ret = begin(cache, op, key, &entry) ?: entry ? 0 : -ENOENT;
	if (!ret) {
		cache->counts.deletes++;
		ksc_unlink(cache, entry);
	} else if (ret == -ENOENT) {
		/* Whatever made the caller delete may outdate a value that is being computed. */
		ksc_claim_revoke(cache, key);
	}
	ksc_unlock(cache);
	return ret;
}

static void touch(struct kshelf_cache *cache, struct ksc_entry *entry, u64 ttl)
{
	if (ttl)
		ksc_set_deadline(cache, entry, kshelf_deadline(ttl, &cache->now));
	else
		ksc_expire(cache, entry);
}

/* Never sleeps. */
noinline int ksc_touch(struct kshelf_cache *cache, const struct kshelf_cache_op *op,
		       const struct ksc_key *key, u64 now)
{
	struct ksc_entry *entry;
	int ret;

	ksc_lock(cache, now);
	ret = begin(cache, op, key, &entry) ?: entry ? 0 : -ENOENT;
	if (!ret)
		touch(cache, entry, op->ttl_ns);
	ksc_unlock(cache);
	return ret;
}

/* Never sleeps, and counts no lookup. The caller puts @reader->held. */
int ksc_get_and_touch(struct kshelf_cache *cache, const struct kshelf_cache_op *op,
		      const struct ksc_key *key, struct ksc_reader *reader,
		      struct kshelf_cache_reply *reply)
{
	struct ksc_entry *entry;
	int ret;

	ksc_lock(cache, reader->now);
	ret = begin(cache, op, key, &entry) ?: entry ? ksc_read(entry, 0, reader, reply) : -ENOENT;
	if (!ret) {
		reply->ttl_ns = op->ttl_ns;
		touch(cache, entry, op->ttl_ns);
	}
	ksc_unlock(cache);
	return ret;
}
