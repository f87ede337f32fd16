// SPDX-License-Identifier: GPL-2.0-only
#include "alarm.h"
#include "../compat.h"

struct workqueue_struct *kshelf_workqueue __ro_after_init;

int kshelf_alarms_init(void)
{
	kshelf_workqueue = alloc_workqueue("kshelf", WQ_UNBOUND, 0);
	return kshelf_workqueue ? 0 : -ENOMEM;
}

void kshelf_alarms_exit(void)
{
	destroy_workqueue(kshelf_workqueue);
}

static enum hrtimer_restart timer_fired(struct hrtimer *timer)
{
	struct kshelf_alarm *alarm = container_of(timer, struct kshelf_alarm, timer);

	queue_work(kshelf_workqueue, &alarm->work);
	return HRTIMER_NORESTART;
}

void kshelf_alarm_init(struct kshelf_alarm *alarm, work_func_t upkeep)
{
	alarm->due = KSHELF_FOREVER;
	hrtimer_setup(&alarm->timer, timer_fired, CLOCK_BOOTTIME, HRTIMER_MODE_ABS);
	INIT_WORK(&alarm->work, upkeep);
}

void kshelf_alarm_start(struct kshelf_alarm *alarm, u64 due)
{
	alarm->due = due;
	hrtimer_start(&alarm->timer, min_t(u64, due, KTIME_MAX), HRTIMER_MODE_ABS);
}

void kshelf_alarm_ring(struct kshelf_alarm *alarm)
{
	if (alarm->due)
		queue_work(kshelf_workqueue, &alarm->work);
}

/* Sleeps. Once it returns, the upkeep is not running and never will again. */
void kshelf_alarm_stop(struct kshelf_alarm *alarm, struct kshelf_lock *lock)
{
	kshelf_lock(lock);
	alarm->due = 0;
	kshelf_unlock(lock);

	hrtimer_cancel(&alarm->timer);
	cancel_work_sync(&alarm->work);
}
