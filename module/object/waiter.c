// SPDX-License-Identifier: GPL-2.0-only
#include <linux/hrtimer.h>
#include <linux/rcupdate.h>
#include <linux/sched/signal.h>

#include "waiter.h"
#include "../compat.h"

/* Not every kernel exports a way to sleep on CLOCK_BOOTTIME. */
struct timeout {
	struct hrtimer timer;
	struct task_struct *task;
	bool expired;
};

/* Under the object's lock. The waiter may be gone as soon as it is marked. */
void kshelf_waiter_wake(struct kshelf_waiter *waiter)
{
	struct task_struct *task = waiter->task;

	list_del(&waiter->link);

	/* RCU keeps the task, which may see the mark and exit before it is woken. */
	rcu_read_lock();
	/* Publishes its result. Pairs with kshelf_waiter_sleep(). */
	smp_store_release(&waiter->woken, true);
	wake_up_process(task);
	rcu_read_unlock();
}

static enum hrtimer_restart time_out(struct hrtimer *timer)
{
	struct timeout *timeout = container_of(timer, struct timeout, timer);

	WRITE_ONCE(timeout->expired, true);
	wake_up_process(timeout->task);
	return HRTIMER_NORESTART;
}

static int sleep_until(struct kshelf_waiter *waiter, struct timeout *timeout)
{
	int ret;

	for (;;) {
		set_current_state(TASK_INTERRUPTIBLE);
		/* Pairs with kshelf_waiter_wake(). */
		if (smp_load_acquire(&waiter->woken)) {
			ret = 0;
			break;
		}
		if (READ_ONCE(timeout->expired)) {
			ret = -ETIMEDOUT;
			break;
		}
		if (signal_pending(current)) {
			ret = -ERESTARTSYS;
			break;
		}
		schedule();
	}
	__set_current_state(TASK_RUNNING);
	return ret;
}

/*
 * Returns 0 once woken. After -ETIMEDOUT or -ERESTARTSYS the caller must take
 * the lock, and leave the list unless it has been woken meanwhile.
 */
int kshelf_waiter_sleep(struct kshelf_waiter *waiter, u64 deadline)
{
	struct timeout timeout = { .task = current };
	int ret;

	if (deadline == KSHELF_FOREVER)
		return sleep_until(waiter, &timeout);

	hrtimer_setup_on_stack(&timeout.timer, time_out, CLOCK_BOOTTIME, HRTIMER_MODE_ABS);
	hrtimer_start_range_ns(&timeout.timer, min_t(u64, deadline, KTIME_MAX),
			       current->timer_slack_ns, HRTIMER_MODE_ABS);
	ret = sleep_until(waiter, &timeout);
	hrtimer_cancel(&timeout.timer);
	destroy_hrtimer_on_stack(&timeout.timer);
	return ret;
}
