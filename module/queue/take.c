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

	*slot = NULL;
	if (!entry)
		return ksq_drained(queue) ? -EPIPE : -EAGAIN;
	reply->outcome.len = entry->len;
	if (entry->len > call->room)
		return -EMSGSIZE;

	call->room -= entry->len;
	*slot = entry;
	reply->id = entry->id;
	reply->priority = entry->priority;
	reply->tenant = entry->tenant->id;
	reply->attempts = entry->attempts;
	if (op->code == KSHELF_QUEUE_PEEK) {
		refcount_inc(&entry->refs);
		return 0;
	}

	if (reply->attempts < U32_MAX)
		reply->attempts++;
	if (op->code != KSHELF_QUEUE_POP)
		reply->token = ++queue->last_token;
	ksq_leave(queue, entry);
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
		queue->work_left--;
		ret = take(queue, call, &ops[done], &entries[done], &replies[done]);
		if (likely(!ret))
			continue;
		if (ret == -EAGAIN && !done && call->waiter) {
			ksq_block(queue, call, ops, entries, replies, NULL);
			break;
		}
		replies[done].outcome.error = ret;
		if (call->stop_on_error)
			count = done;
	} while (++done < count);
unlock:
	ksq_unlock(queue);
	return done;
}

static void commit(struct kshelf_queue *queue, const struct ksq_call *call,
		   const struct kshelf_queue_op *op, struct ksq_entry *entry,
		   const struct kshelf_queue_reply *reply)
{
	trace_kshelf_pop(&queue->object, entry->id, entry->priority, reply->tenant, entry->len);
	if (unlikely(entry->attempts)) {
		trace_kshelf_redeliver(&queue->object, entry->id, entry->priority, reply->tenant,
				       entry->len);
		queue->counts.redelivered++;
	}

	if (op->code == KSHELF_QUEUE_POP) {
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

		if (!entry)
			continue;
		if (ops[i].code == KSHELF_QUEUE_PEEK) {
			if (refcount_dec_and_test(&entry->refs))
				ksq_recycle(queue, entry);
			continue;
		}

		ksq_leave(queue, entry);
		if (unlikely(queue->object.removed))
			ksq_drop(queue, entry);
		else if (likely(delivered))
			commit(queue, call, &ops[i], entry, &replies[i]);
		else
			ksq_offer(queue, entry, 0);
	}
	ksq_unlock(queue);
}
