/* SPDX-License-Identifier: GPL-2.0-only */
/* A blocked caller, on a list that its object's lock protects. */
#ifndef KSHELF_WAITER_H
#define KSHELF_WAITER_H

#include <linux/list.h>
#include <linux/sched.h>

#include "clock.h"

struct kshelf_waiter {
	struct list_head link;
	struct task_struct *task;
	bool woken;		/* and off the list */
};

static inline void kshelf_waiter_add(struct kshelf_waiter *waiter, struct list_head *list)
{
	waiter->task = current;
	waiter->woken = false;
	list_add_tail(&waiter->link, list);
}

void kshelf_waiter_wake(struct kshelf_waiter *waiter);
int kshelf_waiter_sleep(struct kshelf_waiter *waiter, u64 deadline);

/* What a restart waits for. Never 0, which would turn the timeout into "would block". */
static inline u64 kshelf_wait_left(u64 deadline)
{
	u64 now = KSHELF_CLOCK;

	return kshelf_time_left(deadline, &now) ?: 1;
}

#endif
