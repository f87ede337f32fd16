// SPDX-License-Identifier: GPL-2.0-only
/* The start and the end of a hold of the queue's lock, where they are not trivial. */
#include "internal.h"

noinline int ksq_catch_up(struct kshelf_queue *queue, u64 now, gfp_t gfp)
	__must_hold(&queue->object.lock)
{
	for (;;) {
		if (queue->object.removed)
			return -EIDRM;
		if (ksq_run_timers(queue, KSQ_MAX_RUN))
			return 0;
		if (!gfpflags_allow_blocking(gfp))
			return -EBUSY;
		ksq_yield(queue, now);
	}
}

noinline void ksq_unlock_slow(struct kshelf_queue *queue)
	__releases(&queue->object.lock)
{
	struct ksq_entry *dropped;
	__poll_t events;
	int exclusive = 0;

	if (queue->consumer_count || queue->pusher_count)
		ksq_serve_waiters(queue);

	/* A poller joins the wait queue before it takes the lock to look, and sets the flag. */
	queue->extra_work = data_race(waitqueue_active(&queue->object.pollers));
	events = queue->extra_work ? queue->events : 0;
	if (events && ksq_drained(queue))
		events |= EPOLLHUP;
	/* Of the pollers with EPOLLEXCLUSIVE: one for each ready entry, or else all. */
	if (events == (EPOLLIN | EPOLLRDNORM))
		exclusive = clamp_t(u64, queue->in_state[KSHELF_READY], 1, INT_MAX);
	dropped = queue->dropped;
	queue->dropped = NULL;
	spin_unlock_bh(&queue->object.lock);

	if (events)
		__wake_up(&queue->object.pollers, TASK_INTERRUPTIBLE, exclusive,
			  poll_to_key(events));
	ksq_free_dropped(queue, dropped);
}

/* Sleeps between one hold and the next. */
noinline void ksq_yield(struct kshelf_queue *queue, u64 now)
	__must_hold(&queue->object.lock)
{
	ksq_unlock(queue);
	cond_resched();
	ksq_lock(queue, now);
}
