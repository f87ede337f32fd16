/* SPDX-License-Identifier: GPL-2.0-only */
/* A handle: an open object, with the rights and the identity that the open fixed. */
#ifndef KSHELF_HANDLE_H
#define KSHELF_HANDLE_H

#include <linux/fs.h>
#include <linux/rhashtable-types.h>

#include "holders.h"
#include "../cache/cache.h"
#include "../queue/queue.h"

#define KSHELF_ALL_RIGHTS	(KSHELF_READ | KSHELF_WRITE | KSHELF_ADMIN)

struct kshelf_handle {
	struct kshelf_object *object;
	enum kshelf_kind kind;
	u32 rights;
	u32 tenant;
	struct user_namespace *user_ns;		/* through which it sees uids and gids */
	struct kshelf_account *account;		/* its opener's */
	struct kshelf_scratch *scratch;		/* that its last batch has left; see batch.c */
	u64 ticket;				/* for BPF programs, or 0; see ticket.c */
	struct rhash_head ticket_node;
	struct kshelf_holders holders;
	union {
		struct ksq_client queue;
		struct ksc_client cache;
	};
};

static inline int kshelf_need(const struct kshelf_handle *handle, u32 rights)
{
	return rights & ~handle->rights ? -EACCES : 0;
}

/* About a queue's entry. Without the right to read, the core allows only the tenant's own. */
static inline int kshelf_may_ask(const struct kshelf_handle *handle)
{
	return handle->rights & (KSHELF_READ | KSHELF_WRITE) ? 0 : -EACCES;
}

/* After KSHELF_FROZEN. Returns 0 if the change is to be tried again, -ERESTARTSYS or -EBUSY. */
static inline int kshelf_handle_wait(const struct kshelf_handle *handle)
{
	if (READ_ONCE(handle->object->freezer) == handle)
		return -EBUSY;
	return kshelf_wait_thawed(handle->object);
}

#endif
