/* SPDX-License-Identifier: GPL-2.0-only */
/* One step of a walk over a queue's entries, its tenants or a cache's keys. */
#ifndef KSHELF_LIST_H
#define KSHELF_LIST_H

#include "command.h"
#include "copy.h"

struct kshelf_walk {
	struct kshelf_handle *handle;
	struct kshelf_list *list;
	struct kshelf_output out;
	const void *context;
	union {
		struct kshelf_queue_item entry;
		struct kshelf_tenant_item tenant;
		struct kshelf_cache_item key;
	} item;
};

struct kshelf_walk_ops {
	u16 item_size;
	u16 min_item_size;
	/* Fills in the walk's item. Returns -EAGAIN if it has none yet, and -ENOENT at the end. */
	int (*step)(struct kshelf_walk *walk, u64 cursor[2]);
};

long kshelf_run_walk(struct kshelf_ucmd *ucmd, const struct kshelf_walk_ops *ops,
		     const void *context);

/* For a step: first the check for all that the item brings, and then each part. */
int kshelf_walk_check_room(struct kshelf_walk *walk, u32 needed);
int kshelf_walk_emit(struct kshelf_walk *walk, struct kshelf_span span, u32 *offset);

#endif
