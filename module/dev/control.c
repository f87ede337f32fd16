// SPDX-License-Identifier: GPL-2.0-only
/* The only place that looks at a caller's credentials. */
#include <linux/capability.h>
#include <linux/file.h>
#include <linux/miscdevice.h>
#include <linux/module.h>

#include "command.h"
#include "control.h"
#include "file.h"
#include "settings.h"
#include "../object/names.h"

static u32 features __ro_after_init = KSHELF_FEATURE_QUEUE | KSHELF_FEATURE_CACHE;

static long info(struct kshelf_ucmd *ucmd)
{
	ucmd->info = (struct kshelf_info){
		.size = ucmd->size,
		.features = features,
		.version = KSHELF_VERSION,
		.max_key = KSHELF_MAX_KEY,
		.max_value = KSHELF_MAX_VALUE,
		.max_batch = KSHELF_MAX_BATCH,
		.max_claims = KSHELF_MAX_CLAIMS,
		.queue_overhead = KSHELF_QUEUE_OVERHEAD,
		.cache_overhead = KSHELF_CACHE_OVERHEAD,
	};
	kshelf_budget_report(&ucmd->info);
	return 0;
}

static const struct kshelf_core *core_of(u32 kind)
{
	return kind == KSHELF_QUEUE ? &ksq_core : kind == KSHELF_CACHE ? &ksc_core : NULL;
}

static int check_request(const struct kshelf_open *request)
{
	size_t len = strnlen(request->name, sizeof(request->name));
	u32 create_flags = KSHELF_OPEN_CREATE | KSHELF_OPEN_EXCLUSIVE | KSHELF_OPEN_UNLINKED;
	bool create = request->flags & KSHELF_OPEN_CREATE;

	if (request->pad || request->rights & ~KSHELF_ALL_RIGHTS ||
	    request->flags & ~(create ? create_flags : 0))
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
		.payer = own ? kshelf_current_payer() : owner,
		.with_cgroup = true,
		.config = request->config,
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

	object = kshelf_create(&blueprint, request->flags, &created, &request->limit);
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

static long open_object(struct kshelf_ucmd *ucmd)
{
	struct kshelf_open *request = &ucmd->open;
	int fd, ret = check_request(request);
	struct file *file;

	if (ret)
		return ret;
	request->created = 0;
	request->limit = 0;

	fd = get_unused_fd_flags(O_CLOEXEC);
	if (fd < 0)
		return fd;
	file = kshelf_handle_file(request->rights);
	if (IS_ERR(file)) {
		put_unused_fd(fd);
		return PTR_ERR(file);
	}

	ret = open_into(file, request);
	if (ret) {
		fput(file);
		put_unused_fd(fd);
		return ret;
	}
	fd_install(fd, file);
	return fd;
}

static long enumerate(struct kshelf_ucmd *ucmd)
{
	bool admin = ns_capable_noaudit(&init_user_ns, CAP_SYS_ADMIN);
	struct kshelf_description *next = &ucmd->description;
	u32 rights;

	do {
		struct kshelf_object *object = kshelf_next_named(&next->cursor);

		if (IS_ERR(object))
			return PTR_ERR(object);
		rights = admin ? KSHELF_ALL_RIGHTS : kshelf_object_rights(object);
		if (rights)
			kshelf_describe(object, current_user_ns(), next);
		kshelf_object_put(object);
		cond_resched();
	} while (!rights);

	next->rights = rights;
	next->tenant = __kuid_val(current_euid());
	return 0;
}

static const struct kshelf_command commands[] = {
	KSHELF_COMMAND(INFO, info, INFO, 0, KSHELF_QUERY, info),
	KSHELF_COMMAND(OPEN, open, OPEN, 0, KSHELF_CHANGE, open_object),
	KSHELF_COMMAND(ENUMERATE, description, DESCRIPTION, 0, KSHELF_QUERY, enumerate),
	{}
};

static long control_ioctl(struct file *file, unsigned int number, unsigned long arg)
{
	return kshelf_run_command(kshelf_find_command(commands, number), NULL, (void __user *)arg);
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

int __init kshelf_device_init(u32 more_features)
{
	features |= more_features;
	return misc_register(&device);
}

void kshelf_device_exit(void)
{
	misc_deregister(&device);
}
