// SPDX-License-Identifier: GPL-2.0-only
/* The only place that looks at a caller's credentials. */
#include <linux/capability.h>
#include <linux/file.h>
#include <linux/miscdevice.h>
#include <linux/module.h>

#include "control.h"
#include "handle.h"
#include "transfer.h"
#include "../object/names.h"

static long info(void __user *arg)
{
	struct kshelf_info info;
	int ret = kshelf_arg_in(&info, sizeof(info), arg);

	if (ret)
		return ret;
	info = (struct kshelf_info){
		.size = info.size,
		.features = KSHELF_FEATURE_QUEUE | KSHELF_FEATURE_CACHE,
		.version = KSHELF_VERSION,
		.max_key = KSHELF_MAX_KEY,
		.max_value = KSHELF_MAX_VALUE,
		.max_batch = KSHELF_MAX_BATCH,
		.max_claims = KSHELF_MAX_CLAIMS,
		.queue_overhead = KSHELF_QUEUE_OVERHEAD,
		.cache_overhead = KSHELF_CACHE_OVERHEAD,
	};
	kshelf_budget_report(current_cred(), &info);
	return kshelf_arg_out(arg, &info, sizeof(info));
}

static const struct kshelf_core *core_of(u32 kind)
{
	return kind == KSHELF_QUEUE ? &ksq_core : kind == KSHELF_CACHE ? &ksc_core : NULL;
}

static int check_request(const struct kshelf_open *request)
{
	size_t len = strnlen(request->name, sizeof(request->name));
	bool create = request->flags & KSHELF_OPEN_CREATE;

	if (request->pad || request->rights & ~KSHELF_ALL_RIGHTS ||
	    request->flags & ~(create ? KSHELF_OPEN_CREATE | KSHELF_OPEN_EXCLUSIVE : 0))
		return -EINVAL;
	if (!core_of(request->kind) && (create || request->kind != KSHELF_ANY_KIND))
		return -EINVAL;
	if (len > KSHELF_MAX_NAME ||
	    memchr_inv(request->name + len, 0, sizeof(request->name) - len))
		return -EINVAL;
	return request->config.pad ? -EINVAL : 0;
}

static struct kshelf_object *create(struct kshelf_open *request, kuid_t owner)
{
	bool own = uid_eq(owner, current_euid()), created;
	struct kshelf_blueprint blueprint = {
		.core = core_of(request->kind),
		.name = request->name,
		.owner = owner,
		.payer = own ? kshelf_payer(current_cred()) : owner,
		.config = request->config,
		.gfp = KSHELF_GFP_USER,
	};
	struct kshelf_object *object;

	if (!own && !capable(CAP_SYS_ADMIN))
		return ERR_PTR(-EPERM);
	if (kshelf_config_to_kernel(&blueprint.config, current_user_ns()))
		return ERR_PTR(-EINVAL);
	if (!(blueprint.config.fields & KSHELF_SET_GROUP)) {
		blueprint.config.fields |= KSHELF_SET_GROUP;
		blueprint.config.group = __kgid_val(current_egid());
	}

	object = kshelf_create(&blueprint, request->flags & KSHELF_OPEN_EXCLUSIVE, &created,
			       &request->limit);
	request->created = created;
	return object;
}

static int check_access(struct kshelf_object *object, const struct kshelf_open *request)
{
	u32 rights;

	/* As with a file, the mode does not bind the open that creates. */
	if (request->created)
		return 0;
	rights = kshelf_object_rights(object);
	if ((!rights || request->rights & ~rights) && !capable(CAP_SYS_ADMIN))
		return -EACCES;
	return request->kind && request->kind != object->core->kind ? -EPROTOTYPE : 0;
}

static int open_into(struct file *file, struct kshelf_open *request)
{
	kuid_t owner = request->owner == KSHELF_SELF ? current_euid() :
		       make_kuid(current_user_ns(), request->owner);
	struct kshelf_object *object;
	int ret;

	if (!uid_valid(owner))
		return -EINVAL;
	object = request->flags & KSHELF_OPEN_CREATE ? create(request, owner) :
						       kshelf_open(owner, request->name);
	if (IS_ERR(object))
		return PTR_ERR(object);

	ret = check_access(object, request);
	if (ret)
		kshelf_object_put(object);
	else
		kshelf_handle_attach(file, object);
	return ret;
}

static long open_object(void __user *arg)
{
	struct kshelf_open request;
	struct file *file;
	int fd, ret;

	ret = kshelf_arg_in(&request, sizeof(request), arg) ?: check_request(&request);
	if (ret)
		return ret;
	request.created = 0;
	request.limit = 0;
	ret = kshelf_arg_out(arg, &request, sizeof(request));
	if (ret)
		return ret;

	fd = get_unused_fd_flags(O_CLOEXEC);
	if (fd < 0)
		return fd;
	file = kshelf_handle_file(request.rights);
	if (IS_ERR(file)) {
		put_unused_fd(fd);
		return PTR_ERR(file);
	}

	ret = open_into(file, &request);
	kshelf_arg_report(arg, &request, sizeof(request));
	if (ret) {
		fput(file);
		put_unused_fd(fd);
		return ret;
	}
	fd_install(fd, file);
	return fd;
}

static long enumerate(void __user *arg)
{
	bool admin = ns_capable_noaudit(&init_user_ns, CAP_SYS_ADMIN);
	struct kshelf_description next;
	int ret = kshelf_arg_in(&next, sizeof(next), arg);

	if (ret)
		return ret;
	next.tenant = __kuid_val(current_euid());
	do {
		struct kshelf_object *object = kshelf_next_named(&next.cursor);

		if (IS_ERR(object))
			return PTR_ERR(object);
		next.rights = admin ? KSHELF_ALL_RIGHTS : kshelf_object_rights(object);
		if (next.rights)
			kshelf_describe(object, current_user_ns(), &next);
		kshelf_object_put(object);
		cond_resched();
	} while (!next.rights);
	return kshelf_arg_out(arg, &next, sizeof(next));
}

static long control_ioctl(struct file *file, unsigned int command, unsigned long address)
{
	void __user *arg = (void __user *)address;

	switch (command) {
	case KSHELF_IOC_INFO:
		return info(arg);
	case KSHELF_IOC_OPEN:
		return open_object(arg);
	case KSHELF_IOC_ENUMERATE:
		return enumerate(arg);
	default:
		return -ENOTTY;
	}
}

static const struct file_operations control_fops = {
	.owner = THIS_MODULE,
	.open = nonseekable_open,
	.unlocked_ioctl = control_ioctl,
	.compat_ioctl = compat_ptr_ioctl,
};

static struct miscdevice device = {
	.minor = MISC_DYNAMIC_MINOR,
	.name = "kshelf",
	.fops = &control_fops,
	.mode = 0600,
};

int kshelf_device_init(void)
{
	return misc_register(&device);
}

void kshelf_device_exit(void)
{
	misc_deregister(&device);
	kshelf_scratch_exit();
}
