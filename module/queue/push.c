// SPDX-License-Identifier: GPL-2.0-only
/*
 * Pushes. A caller whose values are in user space gets entries from
 * ksq_alloc_entries(), fills them with no lock held, and gives them to ksq_push().
 * ksq_push_bytes() does all three for a value in the kernel, which a push must
 * have to compare a key, or to wait without taking up the queue's memory.
 */
#include "internal.h"
#include "../trace.h"

/* A run of pushes fills no more than this at once, besides its first value. */
#define MAX_RUN_BYTES	SZ_64K

static struct ksq_push push_for(const struct ksq_call *call, const struct kshelf_queue_op *op)
{
	return (struct ksq_push){
		.client = call->client,
		.op = op,
		.tenant = op->flags & KSHELF_PUSH_TENANT ? op->tenant : call->client->tenant,
		.cost = op->len + KSHELF_QUEUE_OVERHEAD,
		.room = call->room,
	};
}

/* Returns the first victim, pinned, if the pusher wants its value. */
static noinline struct ksq_entry *displace(struct kshelf_queue *queue,
					   const struct kshelf_queue_op *op, u32 victims,
					   struct kshelf_queue_reply *reply)
{
	struct ksq_entry *victim = ksq_next_victim(queue);
	struct ksq_entry *wanted = op->flags & KSHELF_PUSH_TAKE_VICTIM ? victim : NULL;
	int work_left = queue->object.lock.work_left;

	reply->victims = victims;
	reply->victim_id = victim->id;
	reply->priority = victim->priority;
	reply->tenant = victim->tenant;
	if (wanted)
		kshelf_blob_pin(&wanted->blob);

	for (;; victim = ksq_next_victim(queue)) {
		trace_kshelf_displace(&queue->object, victim->id, victim->priority, victim->tenant,
				      ksq_value(victim).len);
		ksq_leave(queue, victim);
		ksq_end(queue, victim, KSHELF_DISPLACED);
		if (!--victims)
			break;
	}
	/*
	 * All or nothing means one critical section, so here the newcomer's length
	 * is the bound on the work: a victim for each KSHELF_QUEUE_OVERHEAD bytes.
	 */
	if (reply->victims > 1)
		queue->object.lock.work_left = min(work_left, 0);
	return wanted;
}

/* @entry takes over from @old, which has its key. */
static noinline void merge(struct kshelf_queue *queue, const struct ksq_push *push,
			   struct ksq_tenant *tenant, struct ksq_entry *entry,
			   struct ksq_entry *old)
{
	u64 delay = push->op->delay_ns;
	unsigned int state = delay ? KSHELF_DELAYED : old->state;

	entry->id = old->id;
	entry->pushed_at = old->pushed_at;
	entry->priority = min(entry->priority, old->priority);
	ksq_admit(queue, entry, tenant);
	ksq_leave(queue, old);
	ksq_dismiss(queue, old);

	if (entry->priority == old->priority && state == old->state) {
		entry->place = old->place;
		entry->turn_begun = old->turn_begun;
	} else {
		entry->place = ksq_place_for(queue, entry->tenant, state, entry->priority,
					     old->place.sequence);
	}
	ksq_key_add(queue, entry, push->key_hash);
	ksq_enter(queue, entry, state, delay ? kshelf_deadline(delay, &queue->now) : old->due);
	ksq_entry_free(queue, old);
	queue->counts.merged++;
}

static void enter_first_state(struct kshelf_queue *queue, const struct ksq_push *push,
			      struct ksq_entry *entry)
{
	const struct kshelf_queue_op *op = push->op;
	unsigned int state = op->delay_ns ? KSHELF_DELAYED : KSHELF_READY;

	ksq_place_last(queue, entry, state);
	if (unlikely(op->flags & KSHELF_PUSH_HISTORY)) {
		entry->history.attempts = op->attempts;
		entry->history.status = op->status;
	}
	if (unlikely(ksq_born_expired(op))) {
		ksq_end(queue, entry, KSHELF_EXPIRED);
		return;
	}
	if (push->key)
		ksq_key_add(queue, entry, push->key_hash);
	if (unlikely(op->flags & KSHELF_PUSH_DEAD))
		ksq_enter(queue, entry, KSHELF_DEAD, KSHELF_FOREVER);
	else
		ksq_enter(queue, entry, state,
			  kshelf_deadline(op->delay_ns ?: KSHELF_FOREVER, &queue->now));
}

/* Takes the entry's pin. Returns what displace() does, or NULL. */
static struct ksq_entry *accept(struct kshelf_queue *queue, const struct ksq_push *push,
				const struct ksq_plan *plan, struct ksq_tenant *tenant,
				struct ksq_entry *entry, struct kshelf_queue_reply *reply)
{
	const struct kshelf_queue_op *op = push->op;
	struct ksq_entry *victim = NULL;

	kshelf_blob_own(&entry->blob);
	entry->tenant = push->tenant;
	entry->priority = op->priority;
	entry->flags = op->flags & KSQ_KEY_FLAGS;
	entry->pushed_at = kshelf_now(&queue->now);
	entry->expires = kshelf_deadline(op->flags & KSHELF_PUSH_TTL ? op->ttl_ns : KSHELF_FOREVER,
					 &queue->now);
	if (push->key && plan->match && plan->match->state != KSQ_TAKEN) {
		reply->id = plan->match->id;
		reply->flags = KSHELF_REPLY_MERGED;
		merge(queue, push, tenant, entry, plan->match);
		return NULL;
	}
	/* The entry that has the key is being delivered, with its old value. */
	if (push->key && plan->match)
		ksq_key_forget(queue, plan->match);

	entry->id = ++queue->last_id;
	reply->id = entry->id;
	queue->counts.pushed++;
	ksq_admit(queue, entry, tenant);
	if (unlikely(plan->victims))
		victim = displace(queue, op, plan->victims, reply);
	trace_kshelf_push(&queue->object, entry->id, op->priority, push->tenant, op->len);
	enter_first_state(queue, push, entry);
	if (unlikely(queue->entries > queue->counts.high_water))
		queue->counts.high_water = queue->entries;
	return victim;
}

/* So that the memory of what has given way is free before the next push needs it. */
static void unlock_after_push(struct kshelf_queue *queue)
	__releases(&queue->object.lock.spin)
{
	if (queue->record_bytes)
		ksq_records_make_fit(queue);
	ksq_unlock(queue);
}

static noinline void count_refusal(struct kshelf_queue *queue, u32 id,
				   const struct kshelf_outcome *outcome)
{
	struct ksq_tenant *tenant = ksq_tenant_find(queue, id);
	bool full = outcome->error == -ENOSPC, quota = outcome->error == -EDQUOT;

	kshelf_count_refusal(&queue->object, outcome->error, outcome->limit);
	queue->counts.refused_full += full;
	queue->counts.refused_quota += quota;
	if (!tenant)
		return;
	tenant->refused_full += full;
	tenant->refused_quota += quota;
	tenant->refused_memory += outcome->error == -ENOBUFS || outcome->error == -ENOMEM;
	ksq_tenant_put(queue, tenant);
}

/* For a push that its caller has had to refuse. */
void ksq_count_refusal(struct kshelf_queue *queue, const struct ksq_call *call,
		       const struct kshelf_queue_op *op, const struct kshelf_outcome *outcome)
{
	ksq_lock(queue, call->now);
	count_refusal(queue, push_for(call, op).tenant, outcome);
	ksq_unlock(queue);
}

/*
 * Returns for how many of the leading ops it has made pinned entries. If none,
 * *@limit is the one that it met, and the first entry is NULL.
 */
unsigned int ksq_alloc_entries(struct kshelf_queue *queue, const struct ksq_call *call,
			       const struct kshelf_queue_op *ops, struct ksq_entry **entries,
			       unsigned int count, u32 *limit)
{
	unsigned int made = 0;
	u32 bytes = 0;

	ksq_lock(queue, call->now);
	do {
		u32 len = ops[made].len;

		if (unlikely(len > queue->object.config.max_bytes)) {
			*limit = KSHELF_LIMIT_MAX_BYTES;
			entries[made] = NULL;
			break;
		}
		entries[made] = ksq_entry_alloc(queue, call, 0, len, limit);
	} while (likely(entries[made]) && ++made < count &&
		 (bytes += ops[made].len) <= MAX_RUN_BYTES);
	kshelf_unlock(&queue->object.lock);
	return made;
}

/* Returns the op's error, or -EAGAIN if it is to wait. */
static int push_entry(struct kshelf_queue *queue, const struct ksq_call *call,
		      const struct ksq_push *push, struct ksq_entry *entry, bool may_wait,
		      struct kshelf_queue_reply *reply)
{
	u32 no_memory = reply->outcome.limit;
	struct ksq_plan plan = {};
	struct ksq_tenant *tenant;
	int ret;

	reply->outcome.limit = 0;
	tenant = ksq_tenant_get(queue, call, push->tenant, &reply->outcome.limit);
	if (IS_ERR(tenant))
		return PTR_ERR(tenant);

	ret = ksq_decide(queue, push, tenant, &plan, reply);
	if (may_wait && (ret ? ksq_worth_waiting(ret) : ksq_must_queue(queue, push, &plan))) {
		ksq_tenant_put(queue, tenant);
		return -EAGAIN;
	}
	if (unlikely(ret))
		return ret;
	if (unlikely(!entry)) {
		reply->outcome.limit = no_memory;
		if (no_memory == KSHELF_LIMIT_MAX_BYTES)
			return -EMSGSIZE;
		return kshelf_limit_error(no_memory);
	}
	accept(queue, push, &plan, tenant, entry, reply);
	return 0;
}

/*
 * Pushes filled entries that have no key and want no victim. The first may be NULL,
 * with the limit that it met in its reply. Returns how many ops have their reply,
 * KSQ_BLOCKED or KSHELF_FROZEN. The caller unpins what is left in @entries.
 */
int ksq_push(struct kshelf_queue *queue, const struct ksq_call *call,
	     const struct kshelf_queue_op *ops, struct ksq_entry **entries,
	     struct kshelf_queue_reply *replies, unsigned int count)
{
	unsigned int done = 0;
	int ret;

	ksq_lock(queue, call->now);
	ret = ksq_sync_change(queue, call->now, call->gfp);
	for (;;) {
		const struct ksq_push push = push_for(call, &ops[done]);
		struct kshelf_queue_reply *reply = &replies[done];

		ret = ret ?: push_entry(queue, call, &push, entries[done], !done && call->wait_ns,
					reply);
		if (unlikely(ret == KSHELF_FROZEN || ret == -EAGAIN)) {
			*reply = (struct kshelf_queue_reply){};
			break;
		}
		if (likely(!ret)) {
			entries[done] = NULL;
		} else {
			reply->outcome.error = ret;
			count_refusal(queue, push.tenant, &reply->outcome);
		}
		if (++done == count || (ret && call->stop_on_error))
			break;

		ksq_spend(queue, 1);
		if (unlikely(ksq_work_spent(queue)))
			ksq_relock(queue, call->now, call->gfp);
		ret = ksq_sync_change(queue, call->now, call->gfp);
	}
	unlock_after_push(queue);
	return !done && ret == KSHELF_FROZEN ? ret : done;
}

/* Allocates only once the push is admitted, and then decides again. Returns as push_entry(). */
static int push_copy(struct kshelf_queue *queue, const struct ksq_call *call,
		     const struct ksq_push *push, const struct ksq_bytes *bytes, bool may_queue,
		     struct kshelf_queue_reply *reply, struct ksq_entry **victim)
{
	u32 len = push->op->len;
	u32 key_len = push->op->flags & KSHELF_PUSH_KEY ? push->op->key_len : 0;
	struct ksq_entry *entry = NULL;
	int ret;

	do {
		struct ksq_plan plan = {};
		struct ksq_tenant *tenant;

		*reply = (struct kshelf_queue_reply){};
		ret = ksq_sync_change(queue, call->now, call->gfp);
		if (ret)
			break;
		tenant = ksq_tenant_get(queue, call, push->tenant, &reply->outcome.limit);
		ret = PTR_ERR_OR_ZERO(tenant) ?: ksq_decide(queue, push, tenant, &plan, reply);
		if (!ret && may_queue && ksq_must_queue(queue, push, &plan))
			ret = -EAGAIN;
		if (ret)
			break;
		if (entry) {
			*victim = accept(queue, push, &plan, tenant, entry, reply);
			return 0;
		}

		ksq_tenant_put(queue, tenant);
		reply->outcome.len = 0;
		entry = ksq_entry_copy(queue, call, bytes, key_len, len, &reply->outcome.limit);
		if (!entry)
			ret = kshelf_limit_error(reply->outcome.limit);
	} while (!ret);
	ksq_put(queue, entry, KSHELF_PIN);
	return ret;
}

/* A push that has started to wait keeps its place through a freeze. */
static bool goes_on_waiting(const struct ksq_pusher *pusher, int ret)
{
	return ksq_worth_waiting(ret) || ret == -EAGAIN || (ret == KSHELF_FROZEN && pusher->ticket);
}

/*
 * Returns 0 once the op has its reply, KSHELF_FROZEN or -ERESTARTSYS. Sets *@victim,
 * pinned, if the op wants one and there is one.
 */
int ksq_push_bytes(struct kshelf_queue *queue, struct ksq_call *call,
		   const struct kshelf_queue_op *op, const struct ksq_bytes *bytes,
		   struct kshelf_queue_reply *reply, struct ksq_entry **victim)
{
	struct ksq_pusher pusher = { .push = push_for(call, op) };
	struct ksq_push *push = &pusher.push;
	bool may_wait = call->wait_ns;
	u64 deadline = may_wait ? kshelf_deadline(call->wait_ns, &(u64){ KSHELF_CLOCK }) : 0;
	int ret;

	if (op->flags & KSQ_KEY_FLAGS)
		ksq_push_set_key(queue, push, op->flags, bytes, op->key_len, op->len);
	if (op->flags & KSHELF_PUSH_KEY)
		push->cost += op->key_len;

	ksq_lock(queue, call->now);
	for (;;) {
		ret = push_copy(queue, call, push, bytes, may_wait, reply, victim);
		if (!may_wait || !goes_on_waiting(&pusher, ret))
			break;
		ret = ksq_pusher_sleep(queue, call, &pusher, ret, deadline);
		if (ret == -ERESTARTSYS)
			break;
		may_wait = ret != -ETIMEDOUT;
	}
	if (pusher.ticket) {
		ksq_pusher_leave(queue, &pusher);
		call->wait_ns = kshelf_wait_left(deadline);
	}

	if (ret == KSHELF_FROZEN || ret == -ERESTARTSYS) {
		*reply = (struct kshelf_queue_reply){};
	} else if (ret) {
		reply->outcome.error = ret;
		count_refusal(queue, push->tenant, &reply->outcome);
		ret = 0;
	}
	unlock_after_push(queue);
	return ret;
}
