// SPDX-License-Identifier: GPL-2.0-only
/*
 * Pop, reserve and peek, in two steps. ksq_take() sets entries aside, the caller
 * copies them out with no lock held, and ksq_finish() commits or puts them back.
 */
#include "internal.h"
#include "../trace.h"

static int take(struct kshelf_queue *queue, struct ksq_call *call, const struct kshelf_queue_op *op,
		struct ksq_entry **slot, struct kshelf_queue_reply *reply)
{
	struct ksq_entry *entry = ksq_order_best(&queue->order);
	bool peeks = op->code == KSHELF_QUEUE_PEEK, pops = op->code == KSHELF_QUEUE_POP;
	u32 len;

	if (unlikely(!entry)) {
		*slot = NULL;
		return ksq_drained(queue) ? -EPIPE : -EAGAIN;
	}
	len = entry->len;
	reply->outcome.len = len;
	if (unlikely(len > call->room)) {
		*slot = NULL;
		return -EMSGSIZE;
	}

	call->room -= len;
	*slot = entry;
	reply->id = entry->id;
	reply->priority = entry->priority;
	reply->tenant = entry->tenant->id;
	if (unlikely(peeks)) {
		reply->attempts = entry->attempts;
		refcount_inc(&entry->refs);
		return 0;
	}

	reply->attempts = entry->attempts + 1 ?: U32_MAX;
	if (!pops)
		reply->token = ++queue->last_token;
	ksq_leave_state(queue, entry, KSHELF_READY);
	ksq_enter(queue, entry, KSQ_TAKEN, KSHELF_FOREVER);
	return 0;
}

/* For a waiter. */
int ksq_take_one(struct kshelf_queue *queue, struct ksq_call *call,
		 const struct kshelf_queue_op *op, struct ksq_entry **entry,
		 struct kshelf_queue_reply *reply)
{
	return queue->object.removed ? -EIDRM : take(queue, call, op, entry, reply);
}

/*
 * Runs up to KSQ_MAX_RUN ops. Returns how many have their reply, or KSQ_BLOCKED.
 * Those that succeeded have their entry in @entries, and the others NULL.
 */
unsigned int ksq_take(struct kshelf_queue *queue, struct ksq_call *call,
		      const struct kshelf_queue_op *ops, struct ksq_entry **entries,
		      struct kshelf_queue_reply *replies, unsigned int count)
{
	bool may_wait = call->waiter;
	unsigned int done = 0;
	int ret;

	ksq_lock(queue, call->now);
	ret = ksq_sync(queue, call->now, call->gfp);
	if (unlikely(ret)) {
		entries[0] = NULL;
		replies[done++].outcome.error = ret;
		goto unlock;
	}

	do {
		ret = take(queue, call, &ops[done], &entries[done], &replies[done]);
		if (likely(!ret))
			continue;
		if (ret == -EAGAIN && !done && may_wait) {
			ksq_block(queue, call, ops, entries, replies, NULL);
			break;
		}
		replies[done].outcome.error = ret;
		if (call->stop_on_error)
			count = done;
	} while (++done < count);
	queue->work_left -= done;
unlock:
	ksq_unlock(queue);
	return done;
}

static void commit(struct kshelf_queue *queue, const struct ksq_call *call,
		   const struct kshelf_queue_op *op, struct ksq_entry *entry,
		   const struct kshelf_queue_reply *reply)
{
	trace_kshelf_pop(&queue->object, entry);
	if (unlikely(entry->attempts)) {
		trace_kshelf_redeliver(&queue->object, entry);
		queue->counts.redelivered++;
	}

	if (likely(op->code == KSHELF_QUEUE_POP)) {
		queue->counts.popped++;
		ksq_drop(queue, entry);
		return;
	}
	entry->attempts = reply->attempts;
	entry->token = reply->token;
	ksq_index_promote(queue, entry);
	list_add_tail(&entry->link, &call->client->reserved);
	ksq_enter(queue, entry, KSHELF_RESERVED, kshelf_deadline(op->lease_ns, &queue->now));
}

/* Ends what ksq_take() began. Unless @delivered, it is as if that had not been called. */
void ksq_finish(struct kshelf_queue *queue, const struct ksq_call *call,
		const struct kshelf_queue_op *ops, struct ksq_entry **entries,
		const struct kshelf_queue_reply *replies, unsigned int count, bool delivered)
{
	unsigned int i;

	ksq_lock(queue, call->now);
	queue->work_left -= count;
	for (i = 0; i < count; i++) {
		struct ksq_entry *entry = entries[i];

		if (unlikely(!entry))
			continue;
		if (unlikely(ops[i].code == KSHELF_QUEUE_PEEK)) {
			if (refcount_dec_and_test(&entry->refs))
				ksq_recycle(queue, entry);
			continue;
		}

		ksq_leave_state(queue, entry, KSQ_TAKEN);
		if (unlikely(queue->object.removed))
			ksq_drop(queue, entry);
		else if (likely(delivered))
			commit(queue, call, &ops[i], entry, &replies[i]);
		else
			ksq_offer(queue, entry, 0);
	}
	ksq_unlock(queue);
}
