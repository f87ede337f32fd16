/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef KSHELF_HOLDERS_H
#define KSHELF_HOLDERS_H

#include <linux/mutex.h>
#include <linux/workqueue.h>

struct pid;
struct kshelf_holders;

/* Gives back what a process that has died had taken. May sleep. */
typedef void kshelf_give_back_fn(struct kshelf_holders *holders, struct pid *pid);

/* The processes that have closed a shared handle, and may still hold a job or a claim. */
struct kshelf_holders {
	struct mutex lock;		/* for @list */
	struct list_head list;
	struct work_struct work;
	kshelf_give_back_fn *give_back;
};

void kshelf_holders_init(struct kshelf_holders *holders, kshelf_give_back_fn *give_back);
void kshelf_holders_add_current(struct kshelf_holders *holders);
void kshelf_holders_destroy(struct kshelf_holders *holders);

#endif
