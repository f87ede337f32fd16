// SPDX-License-Identifier: GPL-2.0-only
#include <linux/anon_inodes.h>
#include <linux/module.h>
#include <linux/sched/signal.h>
#include <linux/seq_file.h>
#include <linux/slab.h>
#include <linux/user_namespace.h>

#include "file.h"
#include "kinds.h"
#include "settings.h"
#include "../bpf/bpf.h"

static const struct kshelf_handle_ops *ops_of(const struct kshelf_handle *handle)
{
	return handle->kind == KSHELF_QUEUE ? &kshelf_queue_handle_ops : &kshelf_cache_handle_ops;
}

static noinline long run_command(struct kshelf_handle *handle, unsigned int number,
				 void __user *arg)
{
	return kshelf_run_command(kshelf_find_command(ops_of(handle)->commands, number) ?:
				  kshelf_find_command(kshelf_object_commands, number), handle, arg);
}

static long handle_ioctl(struct file *file, unsigned int number, unsigned long address)
{
	struct kshelf_handle *handle = file->private_data;
	void __user *arg = (void __user *)address;

	if (number == KSHELF_IOC_QUEUE_CALL && handle->kind == KSHELF_QUEUE)
		return kshelf_queue_call(handle, arg);
	if (number == KSHELF_IOC_CACHE_CALL && handle->kind == KSHELF_CACHE)
		return kshelf_cache_call(handle, arg);
	return run_command(handle, number, arg);
}

static __poll_t handle_poll(struct file *file, poll_table *wait)
{
	struct kshelf_handle *handle = file->private_data;
	__poll_t denied = 0;

	poll_wait(file, &handle->object->pollers, wait);
	if (kshelf_need(handle, KSHELF_READ))
		denied |= EPOLLIN | EPOLLRDNORM;
	if (kshelf_need(handle, KSHELF_WRITE))
		denied |= EPOLLOUT | EPOLLWRNORM;
	return ops_of(handle)->poll(handle) & ~denied;
}

static int handle_mmap(struct file *file, struct vm_area_struct *vma)
{
	struct kshelf_handle *handle = file->private_data;

	if (handle->kind != KSHELF_CACHE)
		return -ENODEV;
	return kshelf_need(handle, KSHELF_READ) ?:
	       ksc_window_mmap(ksc_of(handle->object), &handle->cache, vma);
}

static void handle_show_fdinfo(struct seq_file *seq, struct file *file)
{
	struct kshelf_handle *handle = file->private_data;
	struct kshelf_object *object = handle->object;

	seq_printf(seq, "kshelf-kind:\t%s\n", handle->kind == KSHELF_QUEUE ? "queue" : "cache");
	seq_printf(seq, "kshelf-object:\t%u/%s\n",
		   from_kuid_munged(seq_user_ns(seq), object->owner), object->name);
	seq_printf(seq, "kshelf-rights:\t%c%c%c\n", handle->rights & KSHELF_READ ? 'r' : '-',
		   handle->rights & KSHELF_WRITE ? 'w' : '-',
		   handle->rights & KSHELF_ADMIN ? 'a' : '-');
}

static void give_back(struct kshelf_holders *holders, struct pid *pid)
{
	struct kshelf_handle *handle = container_of(holders, struct kshelf_handle, holders);

	ops_of(handle)->detach(handle, pid);
}

/* What a dying process has taken goes back here, before its parent can learn of the death. */
static int handle_flush(struct file *file, fl_owner_t owner)
{
	struct kshelf_handle *handle = file->private_data;

	if (current->flags & PF_EXITING)
		kshelf_holders_reap(&handle->holders);
	return 0;
}

static void free_handle(struct kshelf_handle *handle)
{
	kfree(handle->scratch);
	kshelf_account_put(handle->account);
	put_user_ns(handle->user_ns);
	kfree(handle);
}

/* The last close, by exit or crash as much as by close(). */
static int handle_release(struct inode *inode, struct file *file)
{
	struct kshelf_handle *handle = file->private_data;
	struct kshelf_object *object = handle->object;

	if (object) {
		kshelf_ticket_revoke(handle);
		kshelf_holders_destroy(&handle->holders);
		if (READ_ONCE(object->freezer) == handle)
			kshelf_object_freeze(object, handle, false, KSHELF_CLOCK);
		ops_of(handle)->detach(handle, NULL);
		kshelf_object_put(object);
	}
	free_handle(handle);
	return 0;
}

static const struct file_operations handle_fops = {
	.owner = THIS_MODULE,
	.unlocked_ioctl = handle_ioctl,
	.compat_ioctl = compat_ptr_ioctl,
	.poll = handle_poll,
	.mmap = handle_mmap,
	.show_fdinfo = handle_show_fdinfo,
	.flush = handle_flush,
	.release = handle_release,
};

/* A handle for the current task with no object yet: nothing can fail once one is made. */
struct file *kshelf_handle_file(u32 rights)
{
	struct kshelf_account *account;
	struct kshelf_handle *handle;
	struct file *file;

	account = kshelf_user_account_get(kshelf_current_payer());
	if (IS_ERR(account))
		return ERR_CAST(account);
	handle = kzalloc(sizeof(*handle), KSHELF_GFP_USER);
	if (!handle) {
		kshelf_account_put(account);
		return ERR_PTR(-ENOMEM);
	}
	handle->rights = rights;
	handle->tenant = __kuid_val(current_euid());
	handle->user_ns = get_user_ns(current_user_ns());
	handle->account = account;

	file = anon_inode_getfile("[kshelf]", &handle_fops, handle, O_RDWR);
	if (IS_ERR(file))
		free_handle(handle);
	return file;
}

/* Takes the reference to @object. */
void kshelf_handle_attach(struct file *file, struct kshelf_object *object)
{
	struct kshelf_handle *handle = file->private_data;

	handle->object = object;
	handle->kind = object->core->kind;
	if (handle->kind == KSHELF_CACHE)
		file->f_mapping = ksc_window_mapping(ksc_of(object), file_inode(file));
	kshelf_holders_init(&handle->holders, give_back);
	ops_of(handle)->attach(handle);
	/*
	 * Then the opener can reserve even when its cgroup has no memory left.
	 * If this fails, its first reserve or claim tries again.
	 */
	kshelf_holders_add_current(&handle->holders);
}
