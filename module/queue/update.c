// SPDX-License-Identifier: GPL-2.0-only
/* Operations on one entry, by id. */
#include "internal.h"

static bool is_held(const struct ksq_entry *entry)
{
	return entry->state == KSHELF_RESERVED || entry->state == KSQ_TAKEN;
}

static void release(struct kshelf_queue *queue, struct ksq_entry *entry,
		    const struct kshelf_queue_op *op, struct kshelf_queue_reply *reply)
{
	entry->token = 0;
	entry->status = op->status;
	if (op->flags & KSHELF_RELEASE_UNTRIED) {
		entry->attempts--;
		ksq_leave(queue, entry);
		ksq_offer(queue, entry, op->delay_ns);
	} else if (ksq_return(queue, entry, op->delay_ns)) {
		reply->flags |= KSHELF_REPLY_DIED;
	}
}

static void extend(struct kshelf_queue *queue, struct ksq_entry *entry, u64 lease)
{
	/* It stays with the handle that reserved it, whichever one extends it. */
	struct list_head *place = entry->link.prev;

	ksq_leave(queue, entry);
	list_add(&entry->link, place);
	ksq_enter(queue, entry, KSHELF_RESERVED, kshelf_deadline(lease, &queue->now));
}

static int update_delivery(struct kshelf_queue *queue, const struct kshelf_queue_op *op,
			   struct kshelf_queue_reply *reply)
{
	struct ksq_entry *entry = ksq_index_find_promoted(queue, op->id);

	if (!entry || !op->token || entry->token != op->token || entry->state == KSQ_TAKEN)
		return -ESTALE;

	if (op->code == KSHELF_QUEUE_ACK || op->code == KSHELF_QUEUE_ACK_RESERVE) {
		queue->counts.acked++;
		ksq_leave(queue, entry);
		ksq_drop(queue, entry);
		reply->flags |= KSHELF_REPLY_ACKED;
	} else if (entry->state != KSHELF_RESERVED) {
		return -ESTALE;
	} else if (op->code == KSHELF_QUEUE_RELEASE) {
		release(queue, entry, op, reply);
	} else {
		extend(queue, entry, op->lease_ns);
	}
	return 0;
}

static void reprioritize(struct kshelf_queue *queue, struct ksq_entry *entry, s64 priority)
{
	bool ordered = entry->state != KSHELF_DEAD;

	if (priority == entry->priority)
		return;
	if (ordered)
		ksq_order_remove(&queue->order, entry);
	entry->priority = priority;
	entry->sequence = ++queue->last_sequence;
	if (ordered)
		ksq_order_insert(&queue->order, entry);
	queue->pushers_stale = true;
}

static int update_entry(struct kshelf_queue *queue, const struct ksq_client *client,
			const struct kshelf_queue_op *op)
{
	struct ksq_entry *entry = ksq_index_ceiling(queue, op->id);

	if (IS_ERR(entry))
		return PTR_ERR(entry);
	if (!entry || entry->id != op->id)
		return -ENOENT;

	if (op->code == KSHELF_QUEUE_RETRY) {
		if (entry->state != KSHELF_DEAD)
			return -ENOENT;
		ksq_retry(queue, entry);
		return 0;
	}

	if (!client->any_tenant && entry->tenant->id != client->tenant)
		return -EACCES;
	if (is_held(entry))
		return -EBUSY;
	if (op->code == KSHELF_QUEUE_CANCEL) {
		queue->counts.cancelled++;
		ksq_leave(queue, entry);
		ksq_drop(queue, entry);
		return 0;
	}
	if (!ksq_priority_allowed(queue, client, entry->tenant, op->priority))
		return -EPERM;
	reprioritize(queue, entry, op->priority);
	return 0;
}

/* Sleeps. Returns the op's error. */
int ksq_update(struct kshelf_queue *queue, const struct ksq_call *call,
	       const struct kshelf_queue_op *op, struct kshelf_queue_reply *reply)
{
	bool by_token = op->code <= KSHELF_QUEUE_EXTEND;
	int ret;

	ksq_lock(queue, call->now);
	for (;;) {
		ret = ksq_sync(queue, call->now, GFP_KERNEL) ?:
		      by_token ? update_delivery(queue, op, reply) :
				 update_entry(queue, call->client, op);
		if (ret != -EAGAIN)
			break;
		ksq_yield(queue, call->now);
	}
	ksq_unlock(queue);
	return ret;
}

/* Sleeps. Takes back all that a client has reserved, once it can make no more calls. */
void ksq_client_close(struct kshelf_queue *queue, struct ksq_client *client, u64 now)
{
	ksq_lock(queue, now);
	while (!list_empty(&client->reserved)) {
		struct ksq_entry *entry = list_first_entry(&client->reserved, struct ksq_entry,
							   link);

		if (queue->work_left-- <= KSQ_MAX_RUN)
			ksq_yield(queue, now);
		else
			ksq_return(queue, entry, 0);
	}
	ksq_unlock(queue);
}
