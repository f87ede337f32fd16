// SPDX-License-Identifier: GPL-2.0-only
#include <linux/hrtimer.h>
#include <linux/rcupdate.h>
#include <linux/sched/signal.h>

#include "waiter.h"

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

/*
 * Returns 0 once woken. After -ETIMEDOUT or -ERESTARTSYS the caller must take
 * the lock, and leave the list unless it has been woken meanwhile.
 */
int kshelf_waiter_sleep(struct kshelf_waiter *waiter, u64 deadline)
{
	ktime_t end = min_t(u64, deadline, KTIME_MAX);
	int ret = 0;

	for (;;) {
		set_current_state(TASK_INTERRUPTIBLE);
		/* Pairs with kshelf_waiter_wake(). */
		if (smp_load_acquire(&waiter->woken))
			break;
		if (signal_pending(current)) {
			ret = -ERESTARTSYS;
			break;
		}
		if (deadline == KSHELF_FOREVER) {
			schedule();
		} else if (!schedule_hrtimeout_range_clock(&end, current->timer_slack_ns,
							   HRTIMER_MODE_ABS, CLOCK_BOOTTIME)) {
			ret = -ETIMEDOUT;
			break;
		}
	}
	__set_current_state(TASK_RUNNING);
	return ret;
}
