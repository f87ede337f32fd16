// SPDX-License-Identifier: GPL-2.0-only
#include <linux/slab.h>

#include "object.h"

int kshelf_config_check(const struct kshelf_core *core, const struct kshelf_config *config)
{
	if (config->pad || config->fields & ~core->config_fields)
		return -EINVAL;
	if (config->fields & KSHELF_SET_WHEN_FULL && config->when_full > KSHELF_REJECT)
		return -EINVAL;
	if (config->fields & KSHELF_SET_MODE && config->mode & ~0666)
		return -EINVAL;
	return 0;
}

/* Under the lock, unless the object is new. */
void kshelf_object_apply(struct kshelf_object *object, const struct kshelf_config *config)
{
	if (config->fields & KSHELF_SET_CAPACITY)
		object->capacity = config->capacity;
	if (config->fields & KSHELF_SET_MAX_BYTES)
		object->max_bytes = config->max_bytes;
	if (config->fields & KSHELF_SET_WHEN_FULL)
		object->reject = config->when_full == KSHELF_REJECT;
	if (config->fields & KSHELF_SET_MAX_ATTEMPTS)
		object->max_attempts = config->max_attempts;
	if (config->fields & KSHELF_SET_MODE)
		object->mode = config->mode;
	if (config->fields & KSHELF_SET_GROUP)
		object->group = KGIDT_INIT(config->group);
}

void kshelf_object_config(struct kshelf_object *object, struct kshelf_config *config)
{
	spin_lock_bh(&object->lock);
	*config = (struct kshelf_config){
		.fields = object->core->config_fields,
		.when_full = object->reject ? KSHELF_REJECT : KSHELF_MAKE_ROOM,
		.capacity = object->capacity,
		.max_bytes = object->max_bytes,
		.max_attempts = object->max_attempts,
		.mode = object->mode,
		.group = __kgid_val(object->group),
	};
	spin_unlock_bh(&object->lock);
}

/* The rights that owner, group and mode give the current task, capabilities aside. */
int kshelf_object_rights(struct kshelf_object *object)
{
	struct kshelf_config config;
	int rights = 0;

	kshelf_object_config(object, &config);
	if (uid_eq(object->owner, current_euid())) {
		rights = KSHELF_ADMIN;
		config.mode >>= 6;
	} else if (in_egroup_p(KGIDT_INIT(config.group))) {
		config.mode >>= 3;
	}
	if (config.mode & 04)
		rights |= KSHELF_READ;
	if (config.mode & 02)
		rights |= KSHELF_WRITE;
	return rights;
}

static void alarm_rang(struct work_struct *work)
{
	struct kshelf_object *object = container_of(work, struct kshelf_object, alarm.work);

	object->core->upkeep(object, KSHELF_CLOCK);
}

static size_t footprint(const struct kshelf_core *core)
{
	return roundup_pow_of_two(core->size);
}

static void set_up(struct kshelf_object *object, const struct kshelf_blueprint *blueprint)
{
	object->core = blueprint->core;
	refcount_set(&object->refs, 1);
	object->owner = blueprint->owner;
	strscpy(object->name, blueprint->name, sizeof(object->name));
	init_waitqueue_head(&object->pollers);
	RB_CLEAR_NODE(&object->name_node);
	spin_lock_init(&object->lock);
	kshelf_alarm_init(&object->alarm, alarm_rang);

	object->mode = KSHELF_DEFAULT_MODE;
	object->group = GLOBAL_ROOT_GID;
	object->capacity = KSHELF_UNLIMITED;
	object->max_bytes = KSHELF_DEFAULT_MAX_BYTES;
	if (object->core->config_fields & KSHELF_SET_MAX_ATTEMPTS)
		object->max_attempts = KSHELF_DEFAULT_MAX_ATTEMPTS;
	kshelf_object_apply(object, &blueprint->config);
}

/* Sleeps. Returns an object that no name leads to yet, or an ERR_PTR(). */
struct kshelf_object *kshelf_object_new(const struct kshelf_blueprint *blueprint, u32 *limit)
{
	const struct kshelf_core *core = blueprint->core;
	struct kshelf_account *account;
	struct kshelf_object *object;
	int ret;

	account = kshelf_account_get(blueprint->payer, blueprint->gfp);
	if (IS_ERR(account))
		return ERR_CAST(account);

	ret = -ENOMEM;
	object = kzalloc(footprint(core), blueprint->gfp);
	if (!object)
		goto put_account;
	set_up(object, blueprint);

	ret = -ENOBUFS;
	*limit = kshelf_meter_open(&object->meter, account);
	if (*limit)
		goto free;
	*limit = kshelf_meter_charge(&object->meter, footprint(core));
	if (*limit)
		goto close_meter;

	ret = core->init(object, blueprint->gfp, limit);
	if (!ret)
		return object;

	kshelf_meter_uncharge(&object->meter, footprint(core));
close_meter:
	kshelf_meter_close(&object->meter);
free:
	kfree(object);
put_account:
	kshelf_account_put(account);
	return ERR_PTR(ret);
}

/* Sleeps. */
void kshelf_object_put(struct kshelf_object *object)
{
	const struct kshelf_core *core = object->core;

	might_sleep();
	if (!refcount_dec_and_test(&object->refs))
		return;

	kshelf_alarm_stop(&object->alarm, &object->lock);
	core->shut(object, false, KSHELF_CLOCK);
	core->empty(object);
	core->destroy(object);

	kshelf_meter_uncharge(&object->meter, footprint(core));
	kshelf_meter_close(&object->meter);
	kshelf_account_put(object->meter.account);
	kfree(object);
}
