/* SPDX-License-Identifier: GPL-2.0-only */
/* Drives the cache's core as the device does. One rig is one handle. */
#ifndef KSHELF_KUNIT_CACHE_RIG_H
#define KSHELF_KUNIT_CACHE_RIG_H

#include "cache/cache.h"
#include "rig.h"

#define CRIG_LEN	8
#define CRIG_NEAR	64
/* Of an entry with a key of one byte, and of one whose key is a number */
#define CRIG_COST	(1 + CRIG_LEN + KSHELF_CACHE_OVERHEAD)
#define CRIG_COST_NTH	(sizeof(u32) + CRIG_LEN + KSHELF_CACHE_OVERHEAD)

struct crig {
	struct rig base;
	struct kshelf_cache *cache;
	struct ksc_client client;

	/* For the next op, whose key and value are kernel pointers */
	struct kshelf_cache_op op;
	u32 room;
	u64 wait_ns;

	struct kshelf_cache_reply reply;
	u8 near[CRIG_NEAR];	/* a value that is no longer than this */
	struct kshelf_cache_stats stats;
};

struct crig *crig_new(struct kunit *test, const struct kshelf_config *config);
struct crig *crig_open(struct kunit *test, struct kshelf_object *object);
void crig_close(struct crig *rig);

/* These return the op's error, or else the tag that came back. */
int crig_run(struct crig *rig);
int crig_run_hashed(struct crig *rig, u32 hash);
int crig_get(struct crig *rig, const char *key);
int crig_set(struct crig *rig, const char *key, u8 tag, u64 ttl_ns);
int crig_get_nth(struct crig *rig, u32 n);
int crig_set_nth(struct crig *rig, u32 n, u64 ttl_ns);
int crig_delete_nth(struct crig *rig, u32 n);

static inline struct crig *crig_load(struct crig *rig, const struct kshelf_cache_op *op)
{
	rig->op = *op;
	return rig;
}

#define CRIG_OP(rig, name, ...) \
	crig_load(rig, &(struct kshelf_cache_op){ .code = KSHELF_CACHE_##name, __VA_ARGS__ })
#define CRIG_RUN(rig, ...)	crig_run(CRIG_OP(rig, __VA_ARGS__))
/* Fields of an op. A text is a literal. */
#define CRIG_KEY(text)		.key = (uintptr_t)("" text), .key_len = sizeof(text) - 1
#define CRIG_NTH(n)		.key = (uintptr_t)&(n), .key_len = sizeof(u32)
#define CRIG_TEXT(text)		.value = (uintptr_t)("" text), .len = sizeof(text) - 1
#define CRIG_SIZED(tag, size)	.value = (uintptr_t)rig_value(tag), .len = (size)
#define CRIG_VALUE(tag)		CRIG_SIZED(tag, CRIG_LEN)

/* A walk over the keys */
struct crig_list {
	const void *prefix;
	u32 prefix_len;
	u64 cursor[2];
	struct kshelf_cache_item item;
	union {
		u8 key[8];	/* its first bytes */
		u32 n;
	};
};

bool crig_list_next(struct crig *rig, struct crig_list *list);

/* These assert that they succeed. */
void crig_fill(struct crig *rig, u32 first, u32 count, u64 ttl_ns);
const struct kshelf_cache_stats *crig_stats(struct crig *rig);

/* What the cache holds, expired or not: unlike its stats, this cleans nothing up. */
u64 crig_held(struct crig *rig);
u32 crig_buckets(struct crig *rig);
int crig_fit_table(struct crig *rig);

#endif
