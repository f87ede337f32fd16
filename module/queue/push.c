// SPDX-License-Identifier: GPL-2.0-only
/* Admission. */
#include "internal.h"
#include "../trace.h"

static bool born_expired(const struct kshelf_queue_op *op)
{
	return op->flags & KSHELF_PUSH_TTL && op->ttl_ns <= op->delay_ns;
}

static bool worth_waiting(int error)
{
	return error == -ENOSPC || error == -EDQUOT;
}

static int choose_victim(struct kshelf_queue *queue, const struct ksq_call *call,
			 const struct kshelf_queue_op *op, struct kshelf_outcome *outcome,
			 struct ksq_entry **chosen)
{
	struct ksq_entry *victim = list_first_entry_or_null(&queue->dead, struct ksq_entry, link);

	if (born_expired(op) && queue->object.capacity) {
		outcome->limit = 0;
		return 0;
	}
	if (queue->object.reject)
		return -ENOSPC;
	if (!victim) {
		victim = ksq_order_worst(&queue->order);
		if (!victim || op->priority >= victim->priority)
			return -ENOSPC;
	}

	outcome->limit = kshelf_limit_broken(&queue->object, queue->entries,
					     queue->bytes - victim->len + op->len);
	if (outcome->limit)
		return -ENOSPC;
	if (op->flags & KSHELF_PUSH_TAKE_VICTIM) {
		outcome->len = victim->len;
		if (victim->len > call->room)
			return -EMSGSIZE;
	}
	*chosen = victim;
	return 0;
}

/* Changes nothing but @outcome. Sets *@victim if one has to go. */
static int decide(struct kshelf_queue *queue, const struct ksq_call *call,
		  const struct kshelf_queue_op *op, const struct ksq_tenant *tenant,
		  struct kshelf_outcome *outcome, struct ksq_entry **victim)
{
	u64 cost = ksq_cost(op->len);
	u32 limit;

	if (unlikely(queue->sealed))
		return -EPIPE;
	if (unlikely(cost > queue->object.max_bytes)) {
		outcome->limit = KSHELF_LIMIT_MAX_BYTES;
		return -EMSGSIZE;
	}
	if (unlikely(!ksq_priority_allowed(queue, call->client, tenant, op->priority)))
		return -EPERM;
	limit = ksq_quota_broken(queue, tenant, cost);
	if (unlikely(limit)) {
		outcome->limit = limit;
		return -EDQUOT;
	}
	limit = kshelf_limit_broken(&queue->object, queue->entries + 1, queue->bytes + cost);
	if (likely(!limit))
		return 0;
	outcome->limit = limit;
	return choose_victim(queue, call, op, outcome, victim);
}

/* Returns the victim, with a reference, if the pusher wants its value. */
static struct ksq_entry *displace(struct kshelf_queue *queue, const struct kshelf_queue_op *op,
				  struct ksq_entry *victim, struct kshelf_queue_reply *reply)
{
	bool wanted = op->flags & KSHELF_PUSH_TAKE_VICTIM;

	reply->victim_id = victim->id;
	reply->priority = victim->priority;
	reply->tenant = victim->tenant->id;
	trace_kshelf_displace(&queue->object, victim);
	if (wanted)
		refcount_inc(&victim->refs);

	queue->counts.displaced++;
	ksq_leave(queue, victim);
	ksq_drop(queue, victim);
	return wanted ? victim : NULL;
}

static void accept_unusual(struct kshelf_queue *queue, const struct kshelf_queue_op *op,
			   struct ksq_entry *entry)
{
	if (born_expired(op)) {
		trace_kshelf_expire(&queue->object, entry->id, entry->len);
		queue->counts.expired++;
		ksq_recycle(queue, entry);
		return;
	}
	if (op->flags & KSHELF_PUSH_TTL)
		entry->expires = kshelf_deadline(op->ttl_ns, &queue->now);
	if (op->flags & KSHELF_PUSH_HISTORY) {
		entry->attempts = op->attempts;
		entry->status = op->status;
	}

	ksq_admit(queue, entry);
	if (op->flags & KSHELF_PUSH_DEAD)
		ksq_enter(queue, entry, KSHELF_DEAD, KSHELF_FOREVER);
	else
		ksq_offer(queue, entry, op->delay_ns);
}

/* Takes the draft in *@slot, and leaves there the victim that the pusher wants, or NULL. */
static void accept(struct kshelf_queue *queue, const struct kshelf_queue_op *op,
		   struct ksq_tenant *tenant, struct ksq_entry *victim, struct ksq_entry **slot,
		   struct kshelf_queue_reply *reply)
{
	struct ksq_entry *entry = *slot;

	*slot = victim ? displace(queue, op, victim, reply) : NULL;

	entry->pushed_at = kshelf_now(&queue->now);
	entry->id = ++queue->last_id;
	reply->id = entry->id;
	entry->sequence = ++queue->last_sequence;
	entry->priority = op->priority;
	entry->tenant = tenant;
	entry->expires = KSHELF_FOREVER;
	entry->token = 0;
	entry->attempts = 0;
	entry->status = 0;
	queue->counts.pushed++;
	trace_kshelf_push(&queue->object, entry);

	if (unlikely(op->flags | op->delay_ns)) {
		accept_unusual(queue, op, entry);
	} else {
		ksq_admit(queue, entry);
		ksq_enter(queue, entry, KSHELF_READY, KSHELF_FOREVER);
	}
}

static void count_refusal(struct kshelf_queue *queue, struct ksq_tenant *tenant,
			  const struct kshelf_outcome *outcome)
{
	trace_kshelf_refuse(&queue->object, outcome->error, outcome->limit);
	if (outcome->error == -ENOSPC) {
		queue->counts.refused_full++;
		tenant->refused_full++;
	} else if (outcome->error == -EDQUOT) {
		queue->counts.refused_quota++;
		tenant->refused_quota++;
	}
}

/*
 * While a push waits, its copy counts against the pusher and not the queue's
 * owner, so that one user's blocked pushes cannot shut out another's.
 */
static bool start_waiting(struct kshelf_queue *queue, struct ksq_call *call,
			  const struct kshelf_queue_op *op, struct ksq_tenant *tenant,
			  struct ksq_entry **slot, struct kshelf_queue_reply *reply)
{
	size_t footprint = ksq_footprint(*slot);
	u32 limit = kshelf_account_draw(call->client->account, footprint);

	if (limit) {
		reply->outcome = (struct kshelf_outcome){ -ENOBUFS, limit };
		return false;
	}
	kshelf_meter_uncharge(&queue->object.meter, footprint);
	tenant->refs++;
	ksq_block(queue, call, op, slot, reply, tenant);
	return true;
}

/* Ends a wait with the draft unused, for its caller to free. */
void ksq_end_push(struct kshelf_queue *queue, struct ksq_waiter *waiter, bool refused)
{
	size_t footprint = ksq_footprint(*waiter->entry);

	kshelf_account_repay(waiter->call->client->account, footprint);
	kshelf_meter_overdraw(&queue->object.meter, footprint);
	if (refused)
		count_refusal(queue, waiter->tenant, &waiter->reply->outcome);
	waiter->tenant->refs--;
}

/* Tries a waiting push again. Returns -EAGAIN if it is still to wait, or else 0. */
int ksq_retry_push(struct kshelf_queue *queue, struct ksq_waiter *waiter)
{
	struct kshelf_outcome *outcome = &waiter->reply->outcome;
	size_t footprint = ksq_footprint(*waiter->entry);
	struct ksq_entry *victim = NULL;

	outcome->limit = 0;
	outcome->error = queue->object.removed ? -EIDRM :
			 decide(queue, waiter->call, waiter->op, waiter->tenant, outcome, &victim);
	if (worth_waiting(outcome->error))
		return -EAGAIN;

	if (!outcome->error) {
		u32 limit = kshelf_meter_charge(&queue->object.meter, footprint);

		if (limit)
			*outcome = (struct kshelf_outcome){ -ENOBUFS, limit };
	}
	if (outcome->error) {
		ksq_end_push(queue, waiter, true);
		return 0;
	}

	kshelf_account_repay(waiter->call->client->account, footprint);
	accept(queue, waiter->op, waiter->tenant, victim, waiter->entry, waiter->reply);
	waiter->tenant->refs--;
	return 0;
}

static int tenant_for(struct kshelf_queue *queue, const struct ksq_call *call,
		      const struct kshelf_queue_op *op, struct kshelf_outcome *outcome,
		      struct ksq_tenant **tenant)
{
	u32 id = unlikely(op->flags & KSHELF_PUSH_TENANT) ? op->tenant : call->client->tenant;
	u32 limit = 0;

	*tenant = queue->recent_tenant;
	if (likely(*tenant && (*tenant)->id == id))
		return 0;
	*tenant = ksq_tenant_find(queue, id) ?:
		  ksq_tenant_add(queue, id, call->now, call->gfp, &limit);
	outcome->limit = limit;
	return PTR_ERR_OR_ZERO(*tenant);
}

/*
 * Pushes up to KSQ_MAX_RUN filled drafts. Returns how many ops have their reply,
 * or KSQ_BLOCKED. The caller puts whatever is left in @entries: unused drafts,
 * and victims whose value it asked for.
 */
unsigned int ksq_push(struct kshelf_queue *queue, struct ksq_call *call,
		      const struct kshelf_queue_op *ops, struct ksq_entry **entries,
		      struct kshelf_queue_reply *replies, unsigned int count)
{
	bool may_wait = call->waiter;
	unsigned int done = 0;
	int ret;

	ksq_lock(queue, call->now);
	ret = ksq_sync(queue, call->now, call->gfp);
	while (!ret && done < count) {
		const struct kshelf_queue_op *op = &ops[done];
		struct kshelf_queue_reply *reply = &replies[done];
		struct ksq_entry *victim = NULL;
		struct ksq_tenant *tenant;
		int error;

		ret = tenant_for(queue, call, op, &reply->outcome, &tenant);
		if (unlikely(ret))
			break;

		queue->work_left--;
		error = decide(queue, call, op, tenant, &reply->outcome, &victim);
		if (likely(!error)) {
			accept(queue, op, tenant, victim, &entries[done++], reply);
			continue;
		}

		reply->outcome.error = error;
		if (!done && may_wait && worth_waiting(error) &&
		    start_waiting(queue, call, op, tenant, entries, reply))
			break;
		count_refusal(queue, tenant, &reply->outcome);
		done++;
		if (call->stop_on_error)
			break;
	}
	if (unlikely(ret))
		replies[done++].outcome.error = ret;
	else if (count == 1)
		ksq_restock_spare(queue, ops->len);
	ksq_unlock(queue);
	return done;
}
