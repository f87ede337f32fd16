/* SPDX-License-Identifier: GPL-2.0-only */
/* What a queue and a cache share: a lifetime, an owner, settings and a lock. */
#ifndef KSHELF_OBJECT_H
#define KSHELF_OBJECT_H

#include <linux/cache.h>
#include <linux/rbtree.h>
#include <linux/refcount.h>
#include <linux/spinlock.h>
#include <linux/wait.h>

#include "alarm.h"
#include "budget.h"

/* The most entries' worth of work in one hold of an object's lock. */
#define KSHELF_HOLD_WORK	64

/* For a process: charged to its cgroup, and failing rather than waking the OOM killer. */
#define KSHELF_GFP_USER		(GFP_KERNEL_ACCOUNT | __GFP_RETRY_MAYFAIL | __GFP_NOWARN)

#define KSHELF_COMMON_FIELDS	(KSHELF_SET_CAPACITY | KSHELF_SET_MAX_BYTES | \
				 KSHELF_SET_WHEN_FULL | KSHELF_SET_MODE | KSHELF_SET_GROUP)

struct kshelf_object;

/* A core, as the shared code sees it. All of these may sleep. */
struct kshelf_core {
	enum kshelf_kind kind;
	size_t size;		/* of its struct, which starts with the object */
	u32 config_fields;

	int (*init)(struct kshelf_object *object, gfp_t gfp, u32 *limit);
	int (*configure)(struct kshelf_object *object, const struct kshelf_config *config, u64 now,
			 u32 *limit);
	int (*flush)(struct kshelf_object *object, u32 flags, u64 now, u64 *count);
	/* Marks the object removed. */
	int (*shut)(struct kshelf_object *object, bool if_empty, u64 now);
	/* Frees what a removed object holds; may be called again. */
	void (*empty)(struct kshelf_object *object);
	void (*destroy)(struct kshelf_object *object);
	/* Does what has fallen due, for the alarm. */
	void (*upkeep)(struct kshelf_object *object, u64 now);
};

struct kshelf_object {
	const struct kshelf_core *core;
	refcount_t refs;
	kuid_t owner;
	/* Set once, under the lock. Here, where gets can read it without meeting writers. */
	bool removed;
	char name[KSHELF_MAX_NAME + 1];
	wait_queue_head_t pollers;

	/* Under names_lock. The node is empty unless the object is listed. */
	struct rb_node name_node;
	u32 name_index;

	/* Taken with bottom halves off. Guards the rest here, and the core's state. */
	spinlock_t lock ____cacheline_aligned;
	bool reject;
	umode_t mode;
	kgid_t group;
	u32 max_attempts;
	u64 capacity;
	u64 max_bytes;
	struct kshelf_meter meter;	/* needs no lock */
	struct kshelf_alarm alarm;
};

/* Everything that makes a new object. The config's group is a kgid_t's value. */
struct kshelf_blueprint {
	const struct kshelf_core *core;
	const char *name;
	kuid_t owner;
	kuid_t payer;
	struct kshelf_config config;
	gfp_t gfp;
};

int kshelf_config_check(const struct kshelf_core *core, const struct kshelf_config *config);
struct kshelf_object *kshelf_object_new(const struct kshelf_blueprint *blueprint, u32 *limit);
void kshelf_object_put(struct kshelf_object *object);
void kshelf_object_apply(struct kshelf_object *object, const struct kshelf_config *config);
void kshelf_object_config(struct kshelf_object *object, struct kshelf_config *config);
int kshelf_object_rights(struct kshelf_object *object);

/* Which limit, if any, that many entries and bytes would break. Under the lock. */
static inline u32 kshelf_limit_broken(const struct kshelf_object *object, u64 entries, u64 bytes)
{
	if (entries > object->capacity)
		return KSHELF_LIMIT_CAPACITY;
	return bytes > object->max_bytes ? KSHELF_LIMIT_MAX_BYTES : 0;
}

#endif
