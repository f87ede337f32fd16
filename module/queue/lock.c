// SPDX-License-Identifier: GPL-2.0-only
/* The start and the end of a critical section, where they are not trivial. */
#include "internal.h"

noinline int ksq_catch_up(struct kshelf_queue *queue, u64 now, gfp_t gfp)
{
	for (;;) {
		if (queue->object.removed)
			return -EIDRM;
		if (ksq_run_timers(queue) && ksq_records_trim(queue))
			return 0;
		if (!gfpflags_allow_blocking(gfp))
			return -EBUSY;
		ksq_relock(queue, now, gfp);
	}
}

noinline void ksq_unlock_slow(struct kshelf_queue *queue)
	__releases(&queue->object.lock.spin)
{
	int exclusive = 0;
	__poll_t events;

	if (queue->waiters && !ksq_serve(queue))
		kshelf_alarm_ring(&queue->object.alarm);

	/* A poller joins the wait queue before it takes the lock to look, and sets the flag. */
	queue->polled = data_race(waitqueue_active(&queue->object.pollers));
	events = queue->polled ? queue->events : 0;
	queue->events = 0;
	if (events && ksq_drained(queue))
		events |= EPOLLHUP;
	/* Of the pollers with EPOLLEXCLUSIVE: one for each ready entry, or else all. */
	if (events == KSQ_READABLE)
		exclusive = clamp_t(u64, queue->in_state[KSHELF_READY], 1, INT_MAX);
	kshelf_unlock(&queue->object.lock);

	if (events)
		__wake_up(&queue->object.pollers, TASK_INTERRUPTIBLE, exclusive,
			  poll_to_key(events));
}

/* Ends one critical section and starts the next. */
noinline void ksq_relock(struct kshelf_queue *queue, u64 now, gfp_t gfp)
	__must_hold(&queue->object.lock.spin)
{
	ksq_unlock(queue);
	if (gfpflags_allow_blocking(gfp))
		cond_resched();
	ksq_lock(queue, now);
}
