// SPDX-License-Identifier: GPL-2.0-only
/*
 * Claims: the right to fill an absent key.
 *
 * A lease needs no timer, since nobody cares that it ends but the waiters, who
 * sleep no longer than that. When a claim ends, it wakes one waiter and each
 * wakes the next, so that no critical section has to wake a crowd.
 */
#include <linux/pid.h>
#include <linux/sched/signal.h>
#include <linux/slab.h>

#include "internal.h"
#include "../object/waiter.h"

/* All under the cache's lock */
struct ksc_claim {
	struct rb_node node;
	struct list_head age_link;
	struct list_head client_link;
	struct list_head waiters;
	struct ksc_client *client;	/* NULL once it has ended */
	struct pid *holder;		/* the process that took it */
	unsigned int refs;		/* one until it ends, and one for each waiter */
	unsigned int shortenings;	/* of its lease */
	u64 token;
	u64 lease_end;
	bool failed;
	s64 status;			/* of that failure */
	struct ksc_key key;
	u8 key_bytes[];
};

struct claim_waiter {
	struct kshelf_waiter sleeper;
	unsigned int shortenings;	/* of the claim, when the waiter looked */
};

static struct ksc_claim *claim_of(const struct rb_node *node)
{
	return rb_entry_safe(node, struct ksc_claim, node);
}

static int compare_key(const void *wanted, const struct rb_node *node)
{
	const struct ksc_key *a = wanted, *b = &claim_of(node)->key;

	if (a->hash != b->hash)
		return a->hash < b->hash ? -1 : 1;
	return (int)a->len - (int)b->len ?: memcmp(a->bytes, b->bytes, a->len);
}

static bool key_before(struct rb_node *a, const struct rb_node *b)
{
	return compare_key(&claim_of(a)->key, b) < 0;
}

static struct ksc_claim *find_claim(struct kshelf_cache *cache, const struct ksc_key *key)
{
	return claim_of(rb_find(key, &cache->claims, compare_key));
}

static size_t claim_footprint(u32 key_len)
{
	return roundup_pow_of_two(sizeof(struct ksc_claim) + key_len);
}

/*
 * Wakes the first waiter if it would sleep past the claim's end. Waiters queue in
 * the order in which they looked, so if it has seen that end, the rest have too.
 */
static void pass_on(struct ksc_claim *claim)
{
	struct claim_waiter *first;

	first = list_first_entry_or_null(&claim->waiters, struct claim_waiter, sleeper.link);
	if (first && (!claim->client || first->shortenings != claim->shortenings))
		kshelf_waiter_wake(&first->sleeper);
}

static void put_claim(struct ksc_claim *claim)
{
	if (!--claim->refs)
		kfree(claim);
}

static void end_claim(struct kshelf_cache *cache, struct ksc_claim *claim)
{
	rb_erase(&claim->node, &cache->claims);
	list_del(&claim->age_link);
	list_del(&claim->client_link);
	cache->claim_count--;
	claim->client->claim_count--;
	kshelf_account_repay(claim->client->account, claim_footprint(claim->key.len));
	claim->client = NULL;
	put_pid(claim->holder);
	kshelf_spend(&cache->object.lock, 1);
	pass_on(claim);
	put_claim(claim);
}

static struct ksc_claim *standing_claim(struct kshelf_cache *cache, const struct ksc_key *key,
					u64 token)
{
	struct ksc_claim *claim = find_claim(cache, key);

	return claim && claim->token == token && token > cache->last_flushed_token ? claim : NULL;
}

noinline bool ksc_claim_stands(struct kshelf_cache *cache, const struct ksc_key *key, u64 token)
{
	return standing_claim(cache, key, token);
}

noinline void ksc_claim_revoke(struct kshelf_cache *cache, const struct ksc_key *key)
{
	struct ksc_claim *claim = find_claim(cache, key);

	if (claim)
		end_claim(cache, claim);
}

/* Sleeps between critical sections. */
void ksc_end_flushed_claims(struct kshelf_cache *cache)
	__must_hold(&cache->object.lock.spin)
{
	for (;;) {
		struct ksc_claim *claim;

		ksc_step(cache, KSHELF_CLOCK);
		claim = list_first_entry_or_null(&cache->claims_by_age, struct ksc_claim, age_link);
		if (!claim || claim->token > cache->last_flushed_token)
			return;
		end_claim(cache, claim);
	}
}

/*
 * Ends the client's claims that the process @holder has taken, or with NULL, all of
 * them. Calls for one client must not overlap: one would miss what the other has yet to see.
 */
void ksc_end_claims(struct kshelf_cache *cache, struct ksc_client *client, struct pid *holder)
{
	LIST_HEAD(unseen);

	ksc_lock(cache, KSHELF_CLOCK);
	list_splice_init(&client->claims, &unseen);
	while (!list_empty(&unseen)) {
		struct ksc_claim *claim = list_first_entry(&unseen, struct ksc_claim, client_link);

		if (!holder || claim->holder == holder)
			end_claim(cache, claim);
		else
			list_move_tail(&claim->client_link, &client->claims);
		ksc_step(cache, KSHELF_CLOCK);
	}
	ksc_unlock(cache);
}

static void move_lease_end(struct ksc_claim *claim, u64 lease_end)
{
	if (lease_end < claim->lease_end)
		claim->shortenings++;
	claim->lease_end = lease_end;
	pass_on(claim);
}

static void abandon(struct kshelf_cache *cache, struct ksc_claim *claim,
		    const struct kshelf_cache_op *op)
{
	claim->failed = op->flags & KSHELF_SHARE_FAILURE;
	claim->status = op->delta;
	end_claim(cache, claim);
}

/* An extend or an abandon. */
int ksc_update_claim(struct kshelf_cache *cache, struct ksc_call *call)
{
	const struct kshelf_cache_op *op = call->op;
	struct ksc_claim *claim;
	int ret = 0;

	ksc_lock(cache, call->now);
	claim = standing_claim(cache, &call->key, op->token);
	if (cache->object.removed)
		ret = -EIDRM;
	else if (!claim)
		ret = -ESTALE;
	else if (op->code == KSHELF_CACHE_ABANDON)
		abandon(cache, claim, op);
	else
		move_lease_end(claim, kshelf_deadline(op->lease_ns, &cache->now));
	ksc_unlock(cache);
	return ret;
}

static int grant(struct kshelf_cache *cache, struct ksc_client *client, struct ksc_claim *claim,
		 u64 lease, struct kshelf_cache_reply *reply)
{
	struct ksc_claim *lapsed = find_claim(cache, &claim->key);
	size_t footprint = claim_footprint(claim->key.len);

	reply->outcome.limit = client->claim_count >= KSHELF_MAX_CLAIMS ? KSHELF_LIMIT_CLAIMS :
			       kshelf_account_draw(client->account, footprint);
	if (reply->outcome.limit) {
		kshelf_count_refusal(&cache->object, -ENOBUFS, reply->outcome.limit);
		return -ENOBUFS;
	}
	if (lapsed)
		end_claim(cache, lapsed);

	claim->client = client;
	claim->holder = get_pid(task_tgid(current));
	claim->refs = 1;
	claim->token = ++cache->last_token;
	claim->lease_end = kshelf_deadline(lease, &cache->now);
	INIT_LIST_HEAD(&claim->waiters);
	rb_add(&claim->node, &cache->claims, key_before);
	list_add_tail(&claim->age_link, &cache->claims_by_age);
	list_add_tail(&claim->client_link, &client->claims);
	cache->claim_count++;
	client->claim_count++;
	reply->token = claim->token;
	return 0;
}

/* Drops the lock to sleep until the claim changes, its lease ends, or @deadline. */
static int wait_for(struct kshelf_cache *cache, struct ksc_claim *claim, struct ksc_call *call,
		    u64 deadline)
	__must_hold(&cache->object.lock.spin)
{
	struct claim_waiter waiter = { .shortenings = claim->shortenings };
	int ret;

	claim->refs++;
	kshelf_waiter_add(&waiter.sleeper, &claim->waiters);
	deadline = min(deadline, claim->lease_end);
	ksc_unlock(cache);

	ret = kshelf_waiter_sleep(&waiter.sleeper, deadline);

	ksc_lock(cache, KSHELF_CLOCK);
	if (!waiter.sleeper.woken)
		list_del(&waiter.sleeper.link);
	if (claim->failed && call->op->flags & KSHELF_SHARE_FAILURE) {
		call->reply->sum = claim->status;
		ret = -ECANCELED;
	}
	pass_on(claim);
	put_claim(claim);
	return ret == -ETIMEDOUT ? 0 : ret;
}

/*
 * After a miss. Returns 0 if @fresh is now the caller's claim, and -EINPROGRESS
 * if the caller is to look again.
 */
static int contend(struct kshelf_cache *cache, struct ksc_client *client, struct ksc_claim *fresh,
		   struct ksc_call *call, u64 deadline)
	__must_hold(&cache->object.lock.spin)
{
	struct ksc_claim *claim;

	if (cache->object.removed)
		return -EIDRM;
	if (!(call->op->flags & KSHELF_CLAIM_FORCE) && ksc_find_live(cache, &fresh->key))
		return -EINPROGRESS;

	claim = find_claim(cache, &fresh->key);
	if (!claim || kshelf_passed(claim->lease_end, &cache->now))
		return grant(cache, client, fresh, call->op->lease_ns, call->reply);
	if (!deadline)
		return -EAGAIN;
	if (kshelf_passed(deadline, &cache->now))
		return -ETIMEDOUT;
	return wait_for(cache, claim, call, deadline) ?: -EINPROGRESS;
}

static struct ksc_claim *new_claim(const struct ksc_key *key)
{
	struct ksc_claim *claim = kzalloc(claim_footprint(key->len), KSHELF_GFP_USER);

	if (claim) {
		memcpy(claim->key_bytes, key->bytes, key->len);
		claim->key = (struct ksc_key){ claim->key_bytes, key->len, key->hash };
	}
	return claim;
}

/*
 * A get, or else a claim. Only the real clock can wait. After -ERESTARTSYS,
 * *@wait_ns holds the time left.
 */
int ksc_claim(struct kshelf_cache *cache, struct ksc_client *client, struct ksc_call *call,
	      u64 *wait_ns)
{
	u64 now = call->now, deadline = *wait_ns ? kshelf_deadline(*wait_ns, &call->now) : 0;
	struct ksc_claim *fresh = NULL;
	int found, ret;

	do {
		found = call->op->flags & KSHELF_CLAIM_FORCE ? -ENOENT : ksc_look_up(cache, call);
		ret = found;
		if (found != -ENOENT)
			break;
		fresh = fresh ?: new_claim(&call->key);
		if (!fresh)
			return -ENOMEM;

		ksc_lock(cache, now);
		ret = contend(cache, client, fresh, call, deadline);
		ksc_unlock(cache);
		call->now = now;
		cond_resched();
	} while (ret == -EINPROGRESS);

	if (!call->reply->token)
		kfree(fresh);
	if (ret == -ERESTARTSYS)
		*wait_ns = kshelf_wait_left(deadline);
	else
		ksc_count_lookup(cache, found, call->reply);
	return ret;
}
