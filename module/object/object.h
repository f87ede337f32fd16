/* SPDX-License-Identifier: GPL-2.0-only */
/* What a queue and a cache share: a lifetime, an owner, settings, memory and a lock. */
#ifndef KSHELF_OBJECT_H
#define KSHELF_OBJECT_H

#include <linux/cache.h>
#include <linux/rbtree.h>
#include <linux/refcount.h>
#include <linux/wait.h>

#include "alarm.h"
#include "../memory/blob.h"

#define KSHELF_COMMON_FIELDS	(KSHELF_SET_CAPACITY | KSHELF_SET_MAX_BYTES | \
				 KSHELF_SET_WHEN_FULL | KSHELF_SET_MODE | KSHELF_SET_GROUP)
/* These are fixed at creation. */
#define KSHELF_FIXED_FIELDS	(KSHELF_SET_FAIR | KSHELF_SET_AGEING)

/*
 * What a core returns for a change to a frozen object, having changed nothing. Its
 * caller waits with kshelf_wait_thawed() and calls again, so no user sees this.
 */
#define KSHELF_FROZEN		(-EROFS)

struct kshelf_object;

/* A core, as the shared code sees it. All of its calls but @move may sleep. */
struct kshelf_core {
	enum kshelf_kind kind;
	size_t size;			/* of its struct, which starts with the object */
	/* Its fields say which settings the kind has. Of those, the core's own defaults. */
	struct kshelf_config defaults;

	int (*init)(struct kshelf_object *object, gfp_t gfp, u32 *limit);
	int (*configure)(struct kshelf_object *object, const struct kshelf_config *config, u64 now,
			 u32 *limit);
	/* Adds to *@count, since a freeze can interrupt it. */
	int (*flush)(struct kshelf_object *object, u32 flags, u64 now, u64 *count);
	int (*advance)(struct kshelf_object *object, u64 last, u64 now);
	/* Calls kshelf_mark_frozen() under the lock, and sees changes in progress to their end. */
	int (*freeze)(struct kshelf_object *object, const void *freezer, bool frozen, u64 now);
	/* Marks the object removed, if kshelf_may_remove() allows. */
	int (*shut)(struct kshelf_object *object, bool if_empty, const void *remover, u64 now);
	/* Frees what a removed object holds; may be called again. */
	void (*empty)(struct kshelf_object *object);
	void (*destroy)(struct kshelf_object *object);
	/* Does what has fallen due, for the alarm. */
	void (*upkeep)(struct kshelf_object *object, u64 now);
	kshelf_move_fn *move;
};

struct kshelf_object {
	const struct kshelf_core *core;
	refcount_t refs;
	kuid_t owner;
	/* Set once, under the lock. Here, where gets can read it without meeting writers. */
	bool removed;
	char name[KSHELF_MAX_NAME + 1];
	wait_queue_head_t pollers;
	wait_queue_head_t thawed;

	/* Under names_lock. The node is empty unless the object is listed. */
	struct rb_node name_node;
	u32 name_index;

	/* Guards the rest here, and the core's state. */
	struct kshelf_lock lock ____cacheline_aligned;
	const void *freezer;		/* who has frozen it, or NULL */
	struct kshelf_config config;	/* its group is a kgid_t's value */
	struct kshelf_alarm alarm;
	u64 refusals[KSHELF_LIMIT_SLOTS];
	struct kshelf_heap heap;
};

/* Everything that makes a new object. The config's group is a kgid_t's value. */
struct kshelf_blueprint {
	const struct kshelf_core *core;
	const char *name;
	kuid_t owner;
	kuid_t payer;			/* INVALID_UID if no budget bounds it */
	bool with_cgroup;		/* the current task's pays for it */
	struct kshelf_config config;
};

/* These sleep. */
struct kshelf_object *kshelf_object_new(const struct kshelf_blueprint *blueprint, u32 *limit);
void kshelf_object_put(struct kshelf_object *object);
int kshelf_object_configure(struct kshelf_object *object, const struct kshelf_config *config,
			    u64 now, u32 *limit);
int kshelf_object_flush(struct kshelf_object *object, u32 flags, u64 now, u64 *count);
int kshelf_object_freeze(struct kshelf_object *object, const void *freezer, bool frozen, u64 now);
int kshelf_wait_thawed(struct kshelf_object *object);

int kshelf_config_check(const struct kshelf_core *core, const struct kshelf_config *config);
void kshelf_object_config(struct kshelf_object *object, struct kshelf_config *config);
int kshelf_object_rights(struct kshelf_object *object);

static inline u64 kshelf_object_memory(const struct kshelf_object *object)
{
	return kshelf_meter_read(&object->heap.meter);
}

/* The rest are called under the lock. */
void kshelf_object_apply(struct kshelf_object *object, const struct kshelf_config *config);
int kshelf_mark_frozen(struct kshelf_object *object, const void *freezer, bool frozen);
void kshelf_count_refusal(struct kshelf_object *object, int error, u32 limit);

/* Returns 0, -EIDRM or KSHELF_FROZEN. */
static inline int kshelf_may_change(const struct kshelf_object *object)
{
	if (unlikely(object->removed))
		return -EIDRM;
	return unlikely(object->freezer) ? KSHELF_FROZEN : 0;
}

static inline int kshelf_may_remove(const struct kshelf_object *object, const void *remover)
{
	return !object->removed && object->freezer == remover ? 0 : kshelf_may_change(object);
}

/* Which limit, if any, that many entries and bytes would break. */
static inline u32 kshelf_limit_broken(const struct kshelf_object *object, u64 entries, u64 bytes)
{
	if (entries > object->config.capacity)
		return KSHELF_LIMIT_CAPACITY;
	return bytes > object->config.max_bytes ? KSHELF_LIMIT_MAX_BYTES : 0;
}

#endif
