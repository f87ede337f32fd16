// SPDX-License-Identifier: GPL-2.0-only
/* A handle's file, and its ioctls on the object as a whole. */
#include <linux/anon_inodes.h>
#include <linux/module.h>
#include <linux/slab.h>
#include <linux/user_namespace.h>

#include "copy.h"
#include "handle.h"
#include "../object/names.h"

static bool is_queue(const struct kshelf_handle *handle)
{
	return handle->object->core == &ksq_core;
}

void kshelf_describe(struct kshelf_object *object, struct user_namespace *user_ns,
		     struct kshelf_description *description)
{
	struct kshelf_config *config = &description->config;

	description->kind = object->core->kind;
	description->owner = from_kuid_munged(user_ns, object->owner);
	memcpy(description->name, object->name, sizeof(description->name));
	kshelf_object_config(object, config);
	config->group = from_kgid_munged(user_ns, KGIDT_INIT(config->group));
}

int kshelf_config_to_kernel(struct kshelf_config *config, struct user_namespace *user_ns)
{
	kgid_t group;

	if (!(config->fields & KSHELF_SET_GROUP))
		return 0;
	group = make_kgid(user_ns, config->group);
	config->group = __kgid_val(group);
	return gid_valid(group) ? 0 : -EINVAL;
}

static long describe(struct kshelf_handle *handle, void __user *arg)
{
	struct kshelf_description description;
	int ret = kshelf_arg_in(&description, sizeof(description), arg);

	if (ret)
		return ret;
	if (READ_ONCE(handle->object->removed))
		return -EIDRM;
	description.rights = handle->rights;
	description.tenant = handle->tenant;
	kshelf_describe(handle->object, handle->user_ns, &description);
	return kshelf_arg_out(arg, &description, sizeof(description));
}

/* The argument of an admin's command. Writing it back proves that outputs can be. */
static __always_inline int admin_arg_in(struct kshelf_handle *handle, void *to, size_t size,
					void __user *arg)
{
	return kshelf_need(handle, KSHELF_ADMIN) ?: kshelf_arg_in(to, size, arg) ?:
	       kshelf_arg_out(arg, to, size);
}

static long configure(struct kshelf_handle *handle, void __user *arg)
{
	struct kshelf_object *object = handle->object;
	struct kshelf_configure change;
	struct kshelf_config config;
	int ret = admin_arg_in(handle, &change, sizeof(change), arg);

	if (ret)
		return ret;
	config = change.config;
	change.limit = 0;
	ret = kshelf_config_check(object->core, &config) ?:
	      kshelf_config_to_kernel(&config, handle->user_ns) ?:
	      object->core->configure(object, &config, KSHELF_CLOCK, &change.limit);
	kshelf_arg_report(arg, &change, sizeof(change));
	return ret;
}

static int run_action(struct kshelf_object *object, unsigned int command,
		      struct kshelf_action *action)
{
	if (command == KSHELF_IOC_FLUSH)
		return object->core->flush(object, action->flags, KSHELF_CLOCK, &action->count);
	if (command == KSHELF_IOC_REMOVE && !(action->flags & ~KSHELF_REMOVE_IF_EMPTY))
		return kshelf_remove(object, action->flags);
	if (action->flags)
		return -EINVAL;
	if (command == KSHELF_IOC_QUEUE_RETRY_ALL)
		return ksq_retry_all(ksq_of(object), KSHELF_CLOCK, &action->count);
	return ksq_seal(ksq_of(object), command == KSHELF_IOC_QUEUE_SEAL, KSHELF_CLOCK);
}

static long act(struct kshelf_handle *handle, unsigned int command, void __user *arg)
{
	struct kshelf_action action;
	int ret = admin_arg_in(handle, &action, sizeof(action), arg);

	if (ret)
		return ret;
	action.count = 0;
	ret = run_action(handle->object, command, &action);
	kshelf_arg_report(arg, &action, sizeof(action));
	return ret;
}

static long set_quota(struct kshelf_handle *handle, void __user *arg)
{
	struct kshelf_set_quota change;
	int ret = admin_arg_in(handle, &change, sizeof(change), arg);

	if (ret)
		return ret;
	ret = ksq_set_quota(ksq_of(handle->object), &change, KSHELF_CLOCK, KSHELF_GFP_USER);
	kshelf_arg_report(arg, &change, sizeof(change));
	return ret;
}

static long queue_stats(struct kshelf_handle *handle, void __user *arg)
{
	struct kshelf_queue_stats stats;

	return kshelf_arg_in(&stats, sizeof(stats), arg) ?:
	       ksq_stats(ksq_of(handle->object), KSHELF_CLOCK, &stats) ?:
	       kshelf_arg_out(arg, &stats, sizeof(stats));
}

static long cache_stats(struct kshelf_handle *handle, void __user *arg)
{
	struct kshelf_cache_stats stats;
	int ret = kshelf_arg_in(&stats, sizeof(stats), arg);

	if (ret)
		return ret;
	if (stats.pad)
		return -EINVAL;
	return ksc_stats(ksc_of(handle->object), KSHELF_CLOCK, &stats) ?:
	       kshelf_arg_out(arg, &stats, sizeof(stats));
}

static long queue_ioctl(struct kshelf_handle *handle, unsigned int command, void __user *arg)
{
	switch (command) {
	case KSHELF_IOC_BATCH:
		return kshelf_queue_batch(handle, arg);
	case KSHELF_IOC_QUEUE_STATS:
		return queue_stats(handle, arg);
	case KSHELF_IOC_QUEUE_TENANTS:
		return kshelf_list_tenants(handle, arg);
	case KSHELF_IOC_QUEUE_QUOTA:
		return set_quota(handle, arg);
	case KSHELF_IOC_QUEUE_SEAL:
	case KSHELF_IOC_QUEUE_UNSEAL:
	case KSHELF_IOC_QUEUE_RETRY_ALL:
		return act(handle, command, arg);
	default:
		return -ENOTTY;
	}
}

static long cache_ioctl(struct kshelf_handle *handle, unsigned int command, void __user *arg)
{
	switch (command) {
	case KSHELF_IOC_BATCH:
		return kshelf_cache_batch(handle, arg);
	case KSHELF_IOC_CACHE_STATS:
		return cache_stats(handle, arg);
	default:
		return -ENOTTY;
	}
}

/* Every command but the single data operation. */
long kshelf_handle_ioctl(struct kshelf_handle *handle, unsigned int command, void __user *arg)
{
	switch (command) {
	case KSHELF_IOC_DESCRIBE:
		return describe(handle, arg);
	case KSHELF_IOC_CONFIGURE:
		return configure(handle, arg);
	case KSHELF_IOC_REMOVE:
	case KSHELF_IOC_FLUSH:
		return act(handle, command, arg);
	case KSHELF_IOC_LIST:
		return kshelf_list_entries(handle, arg);
	default:
		return is_queue(handle) ? queue_ioctl(handle, command, arg) :
					  cache_ioctl(handle, command, arg);
	}
}

static __poll_t handle_poll(struct file *file, poll_table *wait)
{
	struct kshelf_handle *handle = file->private_data;
	struct kshelf_object *object = handle->object;
	__poll_t events, denied = 0;

	poll_wait(file, &object->pollers, wait);
	if (is_queue(handle))
		events = ksq_poll(ksq_of(object), &handle->queue, KSHELF_CLOCK);
	else
		events = READ_ONCE(object->removed) ? EPOLLHUP | EPOLLERR : DEFAULT_POLLMASK;

	if (kshelf_need(handle, KSHELF_READ))
		denied |= EPOLLIN | EPOLLRDNORM;
	if (kshelf_need(handle, KSHELF_WRITE))
		denied |= EPOLLOUT | EPOLLWRNORM;
	return events & ~denied;
}

static void free_handle(struct kshelf_handle *handle)
{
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
		if (is_queue(handle))
			ksq_client_close(ksq_of(object), &handle->queue, KSHELF_CLOCK);
		else
			ksc_client_close(ksc_of(object), &handle->cache);
		kshelf_object_put(object);
	}
	free_handle(handle);
	return 0;
}

static const struct file_operations queue_fops = {
	.owner = THIS_MODULE,
	.unlocked_ioctl = kshelf_queue_ioctl,
	.compat_ioctl = compat_ptr_ioctl,
	.poll = handle_poll,
	.release = handle_release,
};

static const struct file_operations cache_fops = {
	.owner = THIS_MODULE,
	.unlocked_ioctl = kshelf_cache_ioctl,
	.compat_ioctl = compat_ptr_ioctl,
	.poll = handle_poll,
	.release = handle_release,
};

/* A handle for the current task with no object yet: nothing can fail once one is made. */
struct file *kshelf_handle_file(u32 rights)
{
	struct kshelf_account *account;
	struct kshelf_handle *handle;
	struct file *file;

	account = kshelf_account_get(kshelf_payer(current_cred()), KSHELF_GFP_USER);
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

	file = anon_inode_getfile("[kshelf]", &queue_fops, handle, O_RDWR);
	if (IS_ERR(file))
		free_handle(handle);
	return file;
}

/* Takes the reference to @object. */
void kshelf_handle_attach(struct file *file, struct kshelf_object *object)
{
	struct kshelf_handle *handle = file->private_data;
	bool admin = handle->rights & KSHELF_ADMIN;
	kuid_t opener = current_euid();

	handle->object = object;
	if (is_queue(handle)) {
		handle->queue.tenant = handle->tenant;
		handle->queue.any_tenant = admin;
		handle->queue.any_priority = admin || uid_eq(opener, object->owner) ||
					     uid_eq(opener, GLOBAL_ROOT_UID);
		handle->queue.account = handle->account;
		INIT_LIST_HEAD(&handle->queue.reserved);
	} else {
		/* No descriptor leads to the file yet, and both have the same owner. */
		file->f_op = &cache_fops;
		handle->cache.account = handle->account;
		INIT_LIST_HEAD(&handle->cache.claims);
	}
}
