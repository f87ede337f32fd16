/* SPDX-License-Identifier: GPL-2.0-only */
/* What each kind of object adds to a handle's file. */
#ifndef KSHELF_KINDS_H
#define KSHELF_KINDS_H

#include <linux/poll.h>

#include "command.h"

struct kshelf_handle_ops {
	const struct kshelf_command *commands;
	/* Sets up the handle's client, for the current task. */
	void (*attach)(struct kshelf_handle *handle);
	__poll_t (*poll)(struct kshelf_handle *handle);
	/* Gives back what the process @holder has taken, or with NULL, all of it. */
	void (*detach)(struct kshelf_handle *handle, struct pid *holder);
};

extern const struct kshelf_handle_ops kshelf_queue_handle_ops;
extern const struct kshelf_handle_ops kshelf_cache_handle_ops;

void *kshelf_queue_dup(struct kshelf_handle *handle, u64 address, u32 len, u32 *limit);

/* The single data operation, and the batch. */
long kshelf_queue_call(struct kshelf_handle *handle, void __user *arg);
long kshelf_queue_batch(struct kshelf_ucmd *ucmd);
long kshelf_cache_call(struct kshelf_handle *handle, void __user *arg);
long kshelf_cache_batch(struct kshelf_ucmd *ucmd);

#endif
