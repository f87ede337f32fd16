/* SPDX-License-Identifier: GPL-2.0-only */
/* A handle: an open object, with the rights and the identity that the open fixed. */
#ifndef KSHELF_HANDLE_H
#define KSHELF_HANDLE_H

#include <linux/fs.h>

#include "../cache/cache.h"
#include "../queue/queue.h"

#define KSHELF_ALL_RIGHTS	(KSHELF_READ | KSHELF_WRITE | KSHELF_ADMIN)

struct kshelf_handle {
	struct kshelf_object *object;
	u32 rights;
	u32 tenant;
	struct user_namespace *user_ns;		/* through which it sees uids and gids */
	struct kshelf_account *account;		/* its opener's */
	union {
		struct ksq_client queue;
		struct ksc_client cache;
	};
};

static inline int kshelf_need(const struct kshelf_handle *handle, u32 rights)
{
	return rights & ~handle->rights ? -EACCES : 0;
}

/* handle.c */
struct file *kshelf_handle_file(u32 rights);
void kshelf_handle_attach(struct file *file, struct kshelf_object *object);
long kshelf_handle_ioctl(struct kshelf_handle *handle, unsigned int command, void __user *arg);
void kshelf_describe(struct kshelf_object *object, struct user_namespace *user_ns,
		     struct kshelf_description *description);
int kshelf_config_to_kernel(struct kshelf_config *config, struct user_namespace *user_ns);

/* queue_ops.c and cache_ops.c */
long kshelf_queue_ioctl(struct file *file, unsigned int command, unsigned long address);
long kshelf_queue_batch(struct kshelf_handle *handle, void __user *arg);
long kshelf_cache_ioctl(struct file *file, unsigned int command, unsigned long address);
long kshelf_cache_batch(struct kshelf_handle *handle, void __user *arg);

/* list.c */
long kshelf_list_entries(struct kshelf_handle *handle, void __user *arg);
long kshelf_list_tenants(struct kshelf_handle *handle, void __user *arg);

#endif
