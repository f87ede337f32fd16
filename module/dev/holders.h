/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef KSHELF_HOLDERS_H
#define KSHELF_HOLDERS_H

#include <linux/hashtable.h>
#include <linux/mutex.h>
#include <linux/pid.h>
#include <linux/sched/signal.h>
#include <linux/workqueue.h>

struct kshelf_holders;

/* Gives back what a process that has died had taken. May sleep. Calls never overlap. */
typedef void kshelf_give_back_fn(struct kshelf_holders *holders, struct pid *pid);

/* The processes that may hold a job or a claim through one handle. */
struct kshelf_holders {
	struct pid *latest;		/* one that is in @table, or NULL */
	struct mutex lock;		/* for @table, and to write @latest */
	DECLARE_HASHTABLE(table, 4);
	struct work_struct work;
	kshelf_give_back_fn *give_back;
};

void kshelf_holders_init(struct kshelf_holders *holders, kshelf_give_back_fn *give_back);
int kshelf_holders_add(struct kshelf_holders *holders, struct pid *pid);
void kshelf_holders_reap(struct kshelf_holders *holders);
void kshelf_holders_destroy(struct kshelf_holders *holders);

/* Before a take. A process leaves the table only once it is dead, so a match needs no lock. */
static inline int kshelf_holders_add_current(struct kshelf_holders *holders)
{
	struct pid *pid = task_tgid(current);

	return likely(READ_ONCE(holders->latest) == pid) ? 0 : kshelf_holders_add(holders, pid);
}

#endif
