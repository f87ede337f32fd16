// SPDX-License-Identifier: GPL-2.0-only
/*
 * A process that has closed its descriptor, as exec does, or that shares its table of
 * descriptors, dies without a call to the file. So the handle waits for the death of
 * each process that takes something, where a pidfd's poller would.
 */
#include <linux/slab.h>

#include "holders.h"
#include "../memory/budget.h"
#include "../object/alarm.h"

struct holder {
	struct hlist_node link;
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

static void free_holder(struct kshelf_holders *holders, struct holder *holder)
{
	/* This must come before the put, after which a new process can have the address. */
	if (holders->latest == holder->pid)
		WRITE_ONCE(holders->latest, NULL);
	remove_wait_queue(&holder->pid->wait_pidfd, &holder->wait);
	hash_del(&holder->link);
	put_pid(holder->pid);
	kfree(holder);
}

void kshelf_holders_reap(struct kshelf_holders *holders)
{
	struct hlist_node *next;
	struct holder *holder;
	int bucket;

	mutex_lock(&holders->lock);
	hash_for_each_safe(holders->table, bucket, next, holder, link) {
		if (has_died(holder->pid)) {
			holders->give_back(holders, holder->pid);
			free_holder(holders, holder);
		}
		cond_resched();
	}
	mutex_unlock(&holders->lock);
}

static void reap_work(struct work_struct *work)
{
	kshelf_holders_reap(container_of(work, struct kshelf_holders, work));
}

/* With interrupts off. The exit of a single thread can come here too. */
static int holder_exited(struct wait_queue_entry *wait, unsigned int mode, int flags, void *key)
{
	queue_work(kshelf_workqueue, wait->private);
	return 0;
}

static int add_locked(struct kshelf_holders *holders, struct pid *pid)
{
	struct holder *holder;

	hash_for_each_possible(holders->table, holder, link, (unsigned long)pid) {
		if (holder->pid == pid)
			return 0;
	}

	holder = kzalloc(sizeof(*holder), KSHELF_GFP_USER);
	if (!holder)
		return -ENOMEM;
	holder->pid = get_pid(pid);
	init_waitqueue_func_entry(&holder->wait, holder_exited);
	holder->wait.private = &holders->work;
	add_wait_queue(&pid->wait_pidfd, &holder->wait);
	hash_add(holders->table, &holder->link, (unsigned long)pid);
	return 0;
}

int kshelf_holders_add(struct kshelf_holders *holders, struct pid *pid)
{
	int ret;

	mutex_lock(&holders->lock);
	ret = add_locked(holders, pid);
	if (!ret)
		WRITE_ONCE(holders->latest, pid);
	mutex_unlock(&holders->lock);
	return ret;
}

void kshelf_holders_init(struct kshelf_holders *holders, kshelf_give_back_fn *give_back)
{
	mutex_init(&holders->lock);
	hash_init(holders->table);
	INIT_WORK(&holders->work, reap_work);
	holders->give_back = give_back;
}

/* At the last close. Once no holder is on a wait queue, nothing can queue the work again. */
void kshelf_holders_destroy(struct kshelf_holders *holders)
{
	struct hlist_node *next;
	struct holder *holder;
	int bucket;

	mutex_lock(&holders->lock);
	hash_for_each_safe(holders->table, bucket, next, holder, link)
		free_holder(holders, holder);
	mutex_unlock(&holders->lock);
	cancel_work_sync(&holders->work);
}
