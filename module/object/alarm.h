/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Runs an object's upkeep in a worker, at a deadline or at once. A delayed_work
 * would not do: it can be late by an eighth of its delay, and ignores suspend.
 */
#ifndef KSHELF_ALARM_H
#define KSHELF_ALARM_H

#include <linux/hrtimer.h>
#include <linux/workqueue.h>

#include "clock.h"
#include "../lock.h"

struct kshelf_alarm {
	u64 due;		/* under the object's lock; 0 once stopped */
	struct hrtimer timer;
	struct work_struct work;
};

extern struct workqueue_struct *kshelf_workqueue;

int kshelf_alarms_init(void);
void kshelf_alarms_exit(void);

void kshelf_alarm_init(struct kshelf_alarm *alarm, work_func_t upkeep);
void kshelf_alarm_stop(struct kshelf_alarm *alarm, struct kshelf_lock *lock);

/* The rest are called under the object's lock. */
void kshelf_alarm_start(struct kshelf_alarm *alarm, u64 due);
void kshelf_alarm_ring(struct kshelf_alarm *alarm);

/* Only ever brings the alarm forward: one needless wake-up is cheaper than moving a timer. */
static inline void kshelf_alarm_by(struct kshelf_alarm *alarm, u64 due)
{
	if (unlikely(due < alarm->due))
		kshelf_alarm_start(alarm, due);
}

/* For the upkeep, before it sets the deadlines that remain. */
static inline void kshelf_alarm_clear(struct kshelf_alarm *alarm)
{
	if (alarm->due)
		alarm->due = KSHELF_FOREVER;
}

#endif
