// SPDX-License-Identifier: GPL-2.0-only
#include <linux/cred.h>
#include <linux/slab.h>

#include "object.h"
#include "../memory/compact.h"
#include "../trace.h"

/* A heap may grow with one part in this many of max_bytes unused. */
#define UNUSED_SHARE	16

int kshelf_config_check(const struct kshelf_core *core, const struct kshelf_config *config)
{
	u32 fields = config->fields;

	if (config->pad || fields & ~core->defaults.fields)
		return -EINVAL;
	if (fields & KSHELF_SET_WHEN_FULL && config->when_full > KSHELF_REJECT &&
	    config->when_full != core->defaults.when_full)
		return -EINVAL;
	if ((fields & KSHELF_SET_MODE && config->mode & ~0666) ||
	    (fields & KSHELF_SET_FAIR && config->fair > 1) ||
	    (fields & KSHELF_SET_PERSIST && config->persist > 1))
		return -EINVAL;
	if ((fields & KSHELF_SET_KEEP && !kshelf_timeout_fits(config->keep_ns, KSHELF_CLOCK)) ||
	    (fields & KSHELF_SET_AGEING && !kshelf_duration_fits(config->ageing_ns, KSHELF_CLOCK)))
		return -ERANGE;
	return 0;
}

/* A new object needs no lock. */
void kshelf_object_apply(struct kshelf_object *object, const struct kshelf_config *config)
{
	struct kshelf_config *own = &object->config;

	if (config->fields & KSHELF_SET_CAPACITY)
		own->capacity = config->capacity;
	if (config->fields & KSHELF_SET_MAX_BYTES)
		own->max_bytes = config->max_bytes;
	if (config->fields & KSHELF_SET_WHEN_FULL)
		own->when_full = config->when_full;
	if (config->fields & KSHELF_SET_MAX_ATTEMPTS)
		own->max_attempts = config->max_attempts;
	if (config->fields & KSHELF_SET_MODE)
		own->mode = config->mode;
	if (config->fields & KSHELF_SET_GROUP)
		own->group = config->group;
	if (config->fields & KSHELF_SET_KEEP)
		own->keep_ns = config->keep_ns;
	if (config->fields & KSHELF_SET_AGEING)
		own->ageing_ns = config->ageing_ns;
	if (config->fields & KSHELF_SET_FAIR)
		own->fair = config->fair;
	if (config->fields & KSHELF_SET_PERSIST)
		own->persist = config->persist;
	object->heap.max_unused = own->max_bytes / UNUSED_SHARE;
}

void kshelf_object_config(struct kshelf_object *object, struct kshelf_config *config)
{
	kshelf_lock(&object->lock);
	*config = object->config;
	kshelf_unlock(&object->lock);
}

/* For a config that has passed kshelf_config_check(). */
int kshelf_object_configure(struct kshelf_object *object, const struct kshelf_config *config,
			    u64 now, u32 *limit)
{
	struct kshelf_config change = *config;
	int ret;

	/* What is fixed may be given as it is, so that a description can be applied again. */
	if ((change.fields & KSHELF_SET_FAIR && change.fair != object->config.fair) ||
	    (change.fields & KSHELF_SET_AGEING && change.ageing_ns != object->config.ageing_ns))
		return -EINVAL;
	change.fields &= ~KSHELF_FIXED_FIELDS;

	ret = object->core->configure(object, &change, now, limit);
	kshelf_heap_trim(&object->heap);
	return ret;
}

/* The caller has the memory and the budget back on return. */
int kshelf_object_flush(struct kshelf_object *object, u32 flags, u64 now, u64 *count)
{
	int ret = object->core->flush(object, flags, now, count);

	kshelf_heap_trim(&object->heap);
	return ret;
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

int kshelf_mark_frozen(struct kshelf_object *object, const void *freezer, bool frozen)
{
	kshelf_assert_locked(&object->lock);
	if (frozen && object->removed)
		return -EIDRM;
	if (object->freezer != (frozen ? NULL : freezer))
		return object->removed ? -EIDRM : object->freezer ? -EBUSY : -EINVAL;
	WRITE_ONCE(object->freezer, frozen ? freezer : NULL);
	return 0;
}

int kshelf_object_freeze(struct kshelf_object *object, const void *freezer, bool frozen, u64 now)
{
	int ret = object->core->freeze(object, freezer, frozen, now);

	/* A freeze that was interrupted has thawed the object again. */
	wake_up_all(&object->thawed);
	return ret;
}

/* Returns 0 or -ERESTARTSYS. */
int kshelf_wait_thawed(struct kshelf_object *object)
{
	return wait_event_interruptible(object->thawed,
					!READ_ONCE(object->freezer) || READ_ONCE(object->removed));
}

/* Counts a write that has been refused, under the limit that it met if there is one. */
void kshelf_count_refusal(struct kshelf_object *object, int error, u32 limit)
{
	kshelf_assert_locked(&object->lock);
	trace_kshelf_refuse(object, error, limit);
	if (limit)
		object->refusals[limit]++;
}

static void alarm_rang(struct work_struct *work)
{
	struct kshelf_object *object = container_of(work, struct kshelf_object, alarm.work);

	object->core->upkeep(object, KSHELF_CLOCK);
}

static void set_up(struct kshelf_object *object, const struct kshelf_blueprint *blueprint)
{
	object->core = blueprint->core;
	refcount_set(&object->refs, 1);
	object->owner = blueprint->owner;
	strscpy(object->name, blueprint->name, sizeof(object->name));
	init_waitqueue_head(&object->pollers);
	init_waitqueue_head(&object->thawed);
	RB_CLEAR_NODE(&object->name_node);
	spin_lock_init(&object->lock.spin);
	kshelf_alarm_init(&object->alarm, alarm_rang);
	kshelf_heap_init(&object->heap, &object->lock, object->core->move, kshelf_workqueue);

	object->config = object->core->defaults;
	object->config.mode = KSHELF_DEFAULT_MODE;
	object->config.capacity = KSHELF_UNLIMITED;
	object->config.max_bytes = min_t(u64, KSHELF_DEFAULT_MAX_BYTES,
					 kshelf_meter_ceiling(&object->heap.meter) / 2);
	kshelf_object_apply(object, &blueprint->config);
}

/* The meter is inside the memory that it is to give back. */
static void free_object(struct kshelf_object *object)
{
	struct kshelf_meter meter = object->heap.meter;

	kshelf_meter_free(&meter, object, object->core->size);
	kshelf_meter_close(&meter);
}

/* Returns an object that no name leads to yet, or an ERR_PTR(). */
struct kshelf_object *kshelf_object_new(const struct kshelf_blueprint *blueprint, u32 *limit)
{
	struct kshelf_object *object;
	struct kshelf_meter meter;
	int ret;

	ret = kshelf_meter_open(&meter, blueprint->payer, blueprint->with_cgroup, limit);
	if (ret)
		return ERR_PTR(ret);
	object = kshelf_meter_zalloc(&meter, blueprint->core->size, GFP_KERNEL, limit);
	if (!object) {
		kshelf_meter_close(&meter);
		return ERR_PTR(kshelf_limit_error(*limit));
	}
	object->heap.meter = meter;
	set_up(object, blueprint);

	ret = object->core->init(object, GFP_KERNEL, limit);
	if (!ret)
		return object;
	free_object(object);
	return ERR_PTR(ret);
}

void kshelf_object_put(struct kshelf_object *object)
{
	const struct kshelf_core *core = object->core;

	might_sleep();
	if (!refcount_dec_and_test(&object->refs))
		return;

	kshelf_alarm_stop(&object->alarm, &object->lock);
	core->shut(object, false, object->freezer, KSHELF_CLOCK);
	core->empty(object);
	core->destroy(object);
	kshelf_heap_destroy(&object->heap);
	free_object(object);
}
