// SPDX-License-Identifier: GPL-2.0-only
/* Blocked consumers, and serving waiters of every kind. */
#include <linux/sched/signal.h>

#include "internal.h"
#include "../compat.h"

/* Any in a list can be served once any can, so only the first is ever tried. */
static bool serve_consumers(struct kshelf_queue *queue, struct list_head *list, bool any_ready)
{
	while (!list_empty(list) && ((any_ready && queue->in_state[KSHELF_READY]) ||
				     ksq_drained(queue) || queue->object.removed)) {
		struct ksq_consumer *first =
			list_first_entry(list, struct ksq_consumer, waiter.link);

		if (ksq_work_spent(queue))
			return false;
		ksq_spend(queue, 1);
		first->reply->outcome.error = queue->object.removed ? -EIDRM :
			ksq_take_one(queue, first->op, first->room, &first->entry, first->reply);
		queue->consumer_count--;
		queue->waiters--;
		kshelf_waiter_wake(&first->waiter);
	}
	return true;
}

/* Serves every waiter that can be served. Returns false if the work ran out first. */
__flatten bool ksq_serve(struct kshelf_queue *queue)
{
	bool frozen = kshelf_may_change(&queue->object) == KSHELF_FROZEN;

	/* A waiter, too, must never be given what has expired. */
	if (!queue->object.removed && !ksq_run_timers(queue))
		return false;
	return serve_consumers(queue, &queue->peekers, true) &&
	       serve_consumers(queue, &queue->consumers, !queue->paused && !frozen) &&
	       (frozen || !queue->pusher_count || ksq_serve_pushers(queue)) &&
	       ksq_serve_watches(queue);
}

/* What fell due within a wait is the waiter's, however late the upkeep is. */
static int relock_after_sleep(struct kshelf_queue *queue, struct kshelf_waiter *waiter, u64 now,
			      int ret)
	__acquires(&queue->object.lock.spin)
{
	ksq_lock(queue, now);
	while (ret == -ETIMEDOUT && !waiter->woken && !ksq_serve(queue))
		ksq_relock(queue, now, GFP_KERNEL);
	return waiter->woken && ret == -ETIMEDOUT ? 0 : ret;
}

/* Drops the lock while it sleeps. The caller takes a waiter that was not woken off its list. */
int ksq_sleep(struct kshelf_queue *queue, const struct ksq_call *call, struct kshelf_waiter *waiter,
	      u64 deadline)
	__must_hold(&queue->object.lock.spin)
{
	int ret;

	ksq_unlock(queue);
	ret = kshelf_waiter_sleep(waiter, deadline);
	return relock_after_sleep(queue, waiter, call->now, ret);
}

static int stop_waiting(struct kshelf_queue *queue, struct ksq_consumer *consumer, u64 now, int why)
{
	relock_after_sleep(queue, &consumer->waiter, now, why);
	if (consumer->waiter.woken) {
		why = 0;
	} else {
		list_del(&consumer->waiter.link);
		queue->consumer_count--;
		queue->waiters--;
	}
	ksq_unlock(queue);

	if (why != -ETIMEDOUT)
		return why;
	consumer->reply->outcome.error = why;
	return 0;
}

/* Drops the lock for good. Returns 0 once the op has its reply, or -ERESTARTSYS. */
noinline int ksq_consumer_wait(struct kshelf_queue *queue, struct ksq_call *call,
			       const struct kshelf_queue_op *op, struct ksq_entry **entry,
			       struct kshelf_queue_reply *reply)
	__releases(&queue->object.lock.spin)
{
	struct ksq_consumer consumer = { .op = op, .reply = reply, .room = call->room };
	u64 now = KSHELF_CLOCK, deadline = kshelf_deadline(call->wait_ns, &now);
	int ret;

	kshelf_waiter_add(&consumer.waiter,
			  op->code == KSHELF_QUEUE_PEEK ? &queue->peekers : &queue->consumers);
	queue->consumer_count++;
	queue->waiters++;
	ksq_unlock(queue);

	ret = kshelf_waiter_sleep(&consumer.waiter, deadline);
	if (ret)
		ret = stop_waiting(queue, &consumer, call->now, ret);
	*entry = consumer.entry;

	/* A consumer that is being killed would take the entry with it. */
	if (!ret && fatal_signal_pending(current)) {
		ksq_finish(queue, call, op, entry, reply, 1, false);
		ret = -ERESTARTSYS;
	}
	call->wait_ns = kshelf_wait_left(deadline);
	return ret;
}
