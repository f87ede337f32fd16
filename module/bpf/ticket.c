// SPDX-License-Identifier: GPL-2.0-only
/*
 * A ticket stands for a handle in a BPF program, which has no file descriptors.
 *
 * It is 64 random bits, so a program can use only those that it was given. It
 * holds no reference: the handle's last close revokes it, and waits for the
 * programs that have found the handle.
 */
#include <linux/mutex.h>
#include <linux/random.h>
#include <linux/rhashtable.h>

#include "bpf.h"

static const struct rhashtable_params params = {
	.key_offset = offsetof(struct kshelf_handle, ticket),
	.key_len = sizeof_field(struct kshelf_handle, ticket),
	.head_offset = offsetof(struct kshelf_handle, ticket_node),
	.automatic_shrinking = true,
};

static struct rhashtable tickets;
static bool enabled __ro_after_init;
/* Keeps two callers from giving one handle two tickets. */
static DEFINE_MUTEX(issue_lock);

static int insert(struct kshelf_handle *handle)
{
	int ret;

	lockdep_assert_held(&issue_lock);
	do {
		/* Zero is what a program has before it is given a ticket. */
		handle->ticket = get_random_u64() ?: 1;
		ret = rhashtable_lookup_insert_fast(&tickets, &handle->ticket_node, params);
	} while (ret == -EEXIST);
	if (ret)
		handle->ticket = 0;
	return ret;
}

int kshelf_ticket_issue(struct kshelf_handle *handle, u64 *ticket)
{
	int ret;

	if (!enabled)
		return -EOPNOTSUPP;
	if (READ_ONCE(handle->object->removed))
		return -EIDRM;
	ret = wait_for_random_bytes();
	if (ret)
		return ret;

	mutex_lock(&issue_lock);
	if (!handle->ticket)
		ret = insert(handle);
	*ticket = handle->ticket;
	mutex_unlock(&issue_lock);
	return ret;
}

/* At the last close, so no issue can race with it. */
void kshelf_ticket_revoke(struct kshelf_handle *handle)
{
	if (!handle->ticket)
		return;
	rhashtable_remove_fast(&tickets, &handle->ticket_node, params);
	synchronize_rcu();
}

/* The handle and its object last until the caller leaves its RCU read-side section. */
struct kshelf_handle *kshelf_ticket_find(u64 ticket)
{
	return rhashtable_lookup(&tickets, &ticket, params);
}

int __init kshelf_tickets_init(void)
{
	int ret = rhashtable_init(&tickets, &params);

	enabled = !ret;
	return ret;
}

/* The kfuncs go with the module's BTF, so only the table is left to free. */
void kshelf_bpf_exit(void)
{
	if (enabled)
		rhashtable_destroy(&tickets);
}
