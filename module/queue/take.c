// SPDX-License-Identifier: GPL-2.0-only
/*
 * Pop, reserve and peek, in two steps. ksq_take() sets entries aside, the caller
 * copies them out with no lock held, and ksq_finish() commits or puts them back.
 * Nobody waits for that copy: a late ack, a freeze or a removal goes ahead, and
 * the consumer starts again.
 */
#include <linux/pid.h>

#include "internal.h"
#include "../trace.h"

/* Taking this many bytes is as much work as freeing them will be. */
#define BYTES_PER_WORK	SZ_64K

/* Returns the op's error, and sets *@slot to a pinned entry or NULL. */
int ksq_take_one(struct kshelf_queue *queue, const struct kshelf_queue_op *op, u32 room,
		 struct ksq_entry **slot, struct kshelf_queue_reply *reply)
{
	struct ksq_entry *entry = ksq_order_best(queue);
	bool peeks = op->code == KSHELF_QUEUE_PEEK;
	u32 len;

	*slot = NULL;
	if (unlikely(!entry || (queue->paused && !peeks)))
		return ksq_drained(queue) ? -EPIPE : -EAGAIN;
	len = ksq_value(entry).len;
	reply->outcome.len = len;
	if (unlikely(len > room))
		return -EMSGSIZE;

	*slot = entry;
	kshelf_blob_pin(&entry->blob);
	ksq_spend(queue, 1 + len / BYTES_PER_WORK);
	reply->id = entry->id;
	reply->priority = entry->priority;
	reply->tenant = entry->tenant;
	reply->attempts = ksq_history(entry).attempts;
	if (unlikely(peeks))
		return 0;

	reply->attempts = reply->attempts + 1 ?: U32_MAX;
	if (op->code != KSHELF_QUEUE_POP)
		reply->token = ++queue->last_token;
	ksq_leave(queue, entry);
	ksq_enter(queue, entry, KSQ_TAKEN, KSHELF_FOREVER);
	if (unlikely(queue->object.config.fair))
		ksq_turn_taken(queue, entry);
	return 0;
}

/*
 * Runs some of @count ops with one code, and may wait for the first. Returns how many
 * have their reply, KSHELF_FROZEN or -ERESTARTSYS. Those that succeeded have their
 * entry in @entries, and the others NULL.
 */
int ksq_take(struct kshelf_queue *queue, struct ksq_call *call, const struct kshelf_queue_op *ops,
	     struct ksq_entry **entries, struct kshelf_queue_reply *replies, unsigned int count)
{
	unsigned int done = 0;
	u32 room = call->room;
	int ret;

	ksq_lock(queue, call->now);
	ret = ksq_sync(queue, call->now, call->gfp);
	if (unlikely(ret || (queue->object.freezer && ops->code != KSHELF_QUEUE_PEEK))) {
		ksq_unlock(queue);
		entries[0] = NULL;
		replies->outcome.error = ret;
		return ret ? 1 : KSHELF_FROZEN;
	}

	do {
		ret = ksq_take_one(queue, &ops[done], room, &entries[done], &replies[done]);
		if (likely(!ret)) {
			room -= replies[done].outcome.len;
			continue;
		}
		if (ret == -EAGAIN && !done && call->wait_ns)
			return ksq_consumer_wait(queue, call, ops, entries, replies) ?
			       -ERESTARTSYS : 1;
		replies[done].outcome.error = ret;
	} while (++done < count && !(ret && call->stop_on_error) && !ksq_work_spent(queue));
	ksq_unlock(queue);
	return done;
}

static void commit(struct kshelf_queue *queue, const struct ksq_call *call,
		   const struct kshelf_queue_op *op, struct ksq_entry *entry,
		   const struct kshelf_queue_reply *reply)
{
	if (unlikely(entry->keyed))
		ksq_key_forget(queue, entry);
	trace_kshelf_pop(&queue->object, entry->id, entry->priority, entry->tenant,
			 reply->outcome.len);
	if (unlikely(entry->history.attempts)) {
		trace_kshelf_redeliver(&queue->object, entry->id, entry->priority, entry->tenant,
				       reply->outcome.len);
		queue->counts.redelivered++;
	}

	queue->in_state[KSQ_TAKEN]--;
	if (op->code == KSHELF_QUEUE_POP) {
		queue->counts.popped++;
		ksq_dismiss(queue, entry);
		ksq_watches_due(queue, entry->id);
		ksq_entry_free(queue, entry);
		return;
	}
	queue->in_state[KSHELF_RESERVED]++;
	entry->state = KSHELF_RESERVED;
	entry->history.attempts = reply->attempts;
	entry->history.token = reply->token;
	entry->holder = get_pid(call->pid);
	list_add_tail(&entry->link, &call->client->reserved);
	ksq_lease_start(queue, entry, op->lease_ns);
}

/* If it has expired meanwhile, its timer is due. */
static noinline void untake(struct kshelf_queue *queue, struct ksq_entry *entry)
{
	ksq_leave(queue, entry);
	ksq_enter(queue, entry, KSHELF_READY, KSHELF_FOREVER);
	if (entry->keyed)
		ksq_tenant_changed(queue, entry->tenant);
}

static bool all_still_taken(struct ksq_entry **entries, unsigned int count)
{
	while (count--) {
		if (entries[count] && unlikely(entries[count]->state != KSQ_TAKEN))
			return false;
	}
	return true;
}

/*
 * Ends what ksq_take() began, and returns whether the replies stand. If not, which
 * is always so unless @copied, it is as if that had not been called.
 */
bool ksq_finish(struct kshelf_queue *queue, const struct ksq_call *call,
		const struct kshelf_queue_op *ops, struct ksq_entry **entries,
		const struct kshelf_queue_reply *replies, unsigned int count, bool copied)
{
	unsigned int i;

	if (unlikely(ops->code == KSHELF_QUEUE_PEEK || (count == 1 && !entries[0]))) {
		for (i = 0; i < count; i++)
			ksq_unpin(queue, entries[i]);
		return copied;
	}

	ksq_lock(queue, call->now);
	copied = copied && !kshelf_may_change(&queue->object) && all_still_taken(entries, count);
	for (i = 0; i < count; i++) {
		struct ksq_entry *entry = entries[i];

		if (unlikely(!entry))
			continue;
		if (likely(copied))
			commit(queue, call, &ops[i], entry, &replies[i]);
		else if (entry->state == KSQ_TAKEN)
			untake(queue, entry);
		ksq_put(queue, entry, KSHELF_PIN);
	}
	ksq_unlock(queue);
	return copied;
}
