// SPDX-License-Identifier: GPL-2.0-only
/* A file that polls readable once a queue's entry has ended, for event loops. */
#include <linux/anon_inodes.h>
#include <linux/module.h>
#include <linux/poll.h>
#include <linux/slab.h>

#include "watch.h"

struct watch_file {
	struct kshelf_object *object;
	struct ksq_watch watch;
	wait_queue_head_t pollers;
};

static __poll_t watch_poll(struct file *file, poll_table *wait)
{
	struct watch_file *state = file->private_data;

	poll_wait(file, &state->pollers, wait);
	return READ_ONCE(state->watch.waiter.woken) ? EPOLLIN | EPOLLRDNORM : 0;
}

static void free_watch(struct watch_file *state)
{
	ksq_watch_stop(ksq_of(state->object), &state->watch);
	kshelf_object_put(state->object);
	kfree(state);
}

static int watch_release(struct inode *inode, struct file *file)
{
	free_watch(file->private_data);
	return 0;
}

static const struct file_operations watch_fops = {
	.owner = THIS_MODULE,
	.poll = watch_poll,
	.release = watch_release,
};

long kshelf_open_watch(struct kshelf_ucmd *ucmd)
{
	struct kshelf_handle *handle = ucmd->handle;
	struct watch_file *state;
	int ret = ucmd->watch.flags ? -EINVAL : kshelf_may_ask(handle);

	if (ret)
		return ret;
	state = kzalloc(sizeof(*state), KSHELF_GFP_USER);
	if (!state)
		return -ENOMEM;
	state->object = handle->object;
	refcount_inc(&state->object->refs);
	init_waitqueue_head(&state->pollers);
	state->watch.id = ucmd->watch.id;
	state->watch.pollers = &state->pollers;

	ret = ksq_watch_start(ksq_of(handle->object), &handle->queue, &state->watch,
			      KSHELF_CLOCK) ?:
	      anon_inode_getfd("[kshelf-watch]", &watch_fops, state, O_RDONLY | O_CLOEXEC);
	if (ret < 0)
		free_watch(state);
	return ret;
}
