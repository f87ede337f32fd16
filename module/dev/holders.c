// SPDX-License-Identifier: GPL-2.0-only
/*
 * A process that has closed its descriptor, as exec does, dies without another call
 * to the file. So the handle waits for that death, where a pidfd's poller would.
 */
#include <linux/pid.h>
#include <linux/sched/signal.h>
#include <linux/slab.h>

#include "holders.h"
#include "../memory/budget.h"
#include "../object/alarm.h"

struct holder {
	struct list_head link;
	struct pid *pid;
	struct wait_queue_entry wait;
};

static bool has_died(struct pid *pid)
{
	struct task_struct *task;
	bool died;

	rcu_read_lock();
	task = pid_task(pid, PIDTYPE_TGID);
	died = !task || !atomic_read(&task->signal->live);
	rcu_read_unlock();
	return died;
}

static void free_holder(struct holder *holder)
{
	remove_wait_queue(&holder->pid->wait_pidfd, &holder->wait);
	list_del(&holder->link);
	put_pid(holder->pid);
	kfree(holder);
}

static void reap_holders(struct work_struct *work)
{
	struct kshelf_holders *holders = container_of(work, struct kshelf_holders, work);
	struct holder *holder, *next;

	mutex_lock(&holders->lock);
	list_for_each_entry_safe(holder, next, &holders->list, link) {
		if (has_died(holder->pid)) {
			holders->give_back(holders, holder->pid);
			free_holder(holder);
		}
		cond_resched();
	}
	mutex_unlock(&holders->lock);
}

/* With interrupts off. The exit of a single thread can come here too. */
static int holder_exited(struct wait_queue_entry *wait, unsigned int mode, int flags, void *key)
{
	queue_work(kshelf_workqueue, wait->private);
	return 0;
}

static bool is_listed(struct kshelf_holders *holders, struct pid *pid)
{
	struct holder *holder;

	list_for_each_entry(holder, &holders->list, link) {
		if (holder->pid == pid)
			return true;
	}
	return false;
}

/* A close cannot fail. With no memory, what the process holds waits for its lease. */
void kshelf_holders_add_current(struct kshelf_holders *holders)
{
	struct holder *holder = kzalloc(sizeof(*holder), KSHELF_GFP_USER);
	struct pid *pid = task_tgid(current);

	mutex_lock(&holders->lock);
	if (holder && !is_listed(holders, pid)) {
		holder->pid = get_pid(pid);
		init_waitqueue_func_entry(&holder->wait, holder_exited);
		holder->wait.private = &holders->work;
		add_wait_queue(&pid->wait_pidfd, &holder->wait);
		list_add(&holder->link, &holders->list);
		holder = NULL;
	}
	mutex_unlock(&holders->lock);
	kfree(holder);
}

void kshelf_holders_init(struct kshelf_holders *holders, kshelf_give_back_fn *give_back)
{
	mutex_init(&holders->lock);
	INIT_LIST_HEAD(&holders->list);
	INIT_WORK(&holders->work, reap_holders);
	holders->give_back = give_back;
}

/* At the last close. Once no holder is on a wait queue, nothing can queue the work again. */
void kshelf_holders_destroy(struct kshelf_holders *holders)
{
	mutex_lock(&holders->lock);
	while (!list_empty(&holders->list))
		free_holder(list_first_entry(&holders->list, struct holder, link));
	mutex_unlock(&holders->lock);
	cancel_work_sync(&holders->work);
}
