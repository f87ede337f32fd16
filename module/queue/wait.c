// SPDX-License-Identifier: GPL-2.0-only
/*
 * Blocked consumers and pushers.
 *
 * Any consumer can be served once any can, so only the first is ever tried.
 * Pushers differ in priority, size and tenant. Each change tries the first few
 * at once; the upkeep scans any that wait behind that many who cannot be served.
 */
#include <linux/sched/signal.h>

#include "internal.h"

#define FIRST_PUSHERS	(KSHELF_HOLD_WORK / 4)

static struct ksq_waiter *waiter_of(struct list_head *link)
{
	return list_entry(link, struct ksq_waiter, sleeper.link);
}

void ksq_block(struct kshelf_queue *queue, struct ksq_call *call, const struct kshelf_queue_op *op,
	       struct ksq_entry **entry, struct kshelf_queue_reply *reply,
	       struct ksq_tenant *tenant)
{
	struct ksq_waiter *waiter = call->waiter;

	waiter->call = call;
	waiter->op = op;
	waiter->entry = entry;
	waiter->reply = reply;
	waiter->tenant = tenant;
	if (tenant)
		queue->pusher_count++;
	else
		queue->consumer_count++;
	kshelf_waiter_add(&waiter->sleeper, tenant ? &queue->pushers : &queue->consumers);
}

/* Before the waiter leaves its list. */
static void count_out(struct kshelf_queue *queue, struct ksq_waiter *waiter)
{
	if (!waiter->tenant) {
		queue->consumer_count--;
		return;
	}
	queue->pusher_count--;
	if (queue->deep_scan == &waiter->sleeper.link)
		queue->deep_scan = queue->deep_scan->next;
}

static void wake(struct kshelf_queue *queue, struct ksq_waiter *waiter)
{
	count_out(queue, waiter);
	kshelf_waiter_wake(&waiter->sleeper);
}

static bool serve_pusher(struct kshelf_queue *queue, struct ksq_waiter *waiter)
{
	queue->work_left--;
	if (ksq_retry_push(queue, waiter))
		return false;
	wake(queue, waiter);
	return true;
}

/* This and the next return false if the hold's work ran out first. */
static bool serve_consumers(struct kshelf_queue *queue)
{
	while (queue->consumer_count &&
	       (queue->in_state[KSHELF_READY] || ksq_drained(queue) || queue->object.removed)) {
		struct ksq_waiter *waiter = waiter_of(queue->consumers.next);

		if (queue->work_left <= 0)
			return false;
		queue->work_left--;
		waiter->reply->outcome.error = ksq_take_one(queue, waiter->call, waiter->op,
							    waiter->entry, waiter->reply);
		wake(queue, waiter);
	}
	return true;
}

/* Serves one at most, since that can make room for an earlier one or feed a consumer. */
static bool serve_first_pushers(struct kshelf_queue *queue)
{
	struct list_head *link;
	int tried = 0;

	list_for_each(link, &queue->pushers) {
		if (tried++ == FIRST_PUSHERS) {
			queue->deep_scan_wanted = true;
			kshelf_alarm_ring(&queue->object.alarm);
			break;
		}
		if (queue->work_left <= 0)
			return false;
		if (serve_pusher(queue, waiter_of(link)))
			return true;
	}
	queue->pushers_stale = false;
	return true;
}

static bool serve(struct kshelf_queue *queue)
{
	/* A waiter, too, must never be given what has expired. */
	if (!queue->object.removed && !ksq_run_timers(queue, 0))
		return false;

	for (;;) {
		if (!serve_consumers(queue))
			return false;
		if (!queue->pushers_stale)
			return true;
		if (!serve_first_pushers(queue))
			return false;
	}
}

void ksq_serve_waiters(struct kshelf_queue *queue)
{
	lockdep_assert_held(&queue->object.lock);
	if (!serve(queue))
		kshelf_alarm_ring(&queue->object.alarm);
}

/* One hold's worth of serving every waiter. Returns whether that is now done. */
bool ksq_deep_scan(struct kshelf_queue *queue)
{
	while (serve(queue)) {
		bool at_end = queue->deep_scan == &queue->pushers;
		struct ksq_waiter *waiter;

		if (at_end && (!queue->deep_scan_wanted || !queue->pusher_count))
			return true;
		/* A change may suit one that was passed. Only one restart, or none might end. */
		if (at_end || (queue->deep_scan_wanted && !queue->deep_scan_restarted)) {
			queue->deep_scan_restarted = !at_end;
			queue->deep_scan_wanted = false;
			queue->deep_scan = queue->pushers.next;
		}
		if (queue->work_left <= 0)
			break;
		waiter = waiter_of(queue->deep_scan);
		queue->deep_scan = queue->deep_scan->next;
		serve_pusher(queue, waiter);
	}
	return false;
}

/*
 * Ends a wait for @why, -ETIMEDOUT or -ERESTARTSYS. Returns 0 if the op has its
 * reply: it was served meanwhile, or it timed out. A push then keeps its refusal.
 */
int ksq_stop_waiting(struct kshelf_queue *queue, struct ksq_waiter *waiter, int why)
{
	bool timed_out = why == -ETIMEDOUT;

	ksq_lock(queue, waiter->call->now);
	/* What fell due within the wait is the waiter's, however late the upkeep is. */
	while (timed_out && !waiter->sleeper.woken && !serve(queue))
		ksq_yield(queue, waiter->call->now);
	if (timed_out && !waiter->sleeper.woken && waiter->tenant)
		serve_pusher(queue, waiter);

	if (waiter->sleeper.woken) {
		why = 0;
	} else {
		count_out(queue, waiter);
		list_del(&waiter->sleeper.link);
		if (waiter->tenant)
			ksq_end_push(queue, waiter, timed_out);
		else
			waiter->reply->outcome.error = why;
	}
	ksq_unlock(queue);
	return timed_out ? 0 : why;
}

/*
 * Sleeps after KSQ_BLOCKED. Returns 0 once the op has its reply, or -ERESTARTSYS
 * with nothing done and the time left in *@wait_ns.
 */
noinline int ksq_wait(struct kshelf_queue *queue, struct ksq_waiter *waiter, u64 *wait_ns)
{
	u64 now = KSHELF_CLOCK, deadline = kshelf_deadline(*wait_ns, &now);
	int ret = kshelf_waiter_sleep(&waiter->sleeper, deadline);

	if (ret)
		ret = ksq_stop_waiting(queue, waiter, ret);

	/* A consumer that is being killed would take the entry with it. */
	if (!ret && !waiter->tenant && fatal_signal_pending(current)) {
		ksq_finish(queue, waiter->call, waiter->op, waiter->entry, waiter->reply, 1, false);
		ret = -ERESTARTSYS;
	}
	if (ret)
		*wait_ns = kshelf_wait_left(deadline);
	return ret;
}
