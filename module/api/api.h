/* SPDX-License-Identifier: GPL-2.0-only */
/* What the exported calls on queues and on caches share. <linux/kshelf.h> documents them. */
#ifndef KSHELF_API_H
#define KSHELF_API_H

#include "../compat.h"
#include "../object/object.h"

struct ksq_client;

struct kshelf_object *kshelf_api_create(const struct kshelf_core *core, const char *name,
					const struct kshelf_config *config, unsigned int flags);
struct kshelf_object *kshelf_api_open(const struct kshelf_core *core, kuid_t owner,
				      const char *name);
int kshelf_api_remove(struct kshelf_object *object);
/* kshelf_queue_push(), for any client. */
int kshelf_api_push(struct kshelf_queue *queue, struct ksq_client *client, s64 priority,
		    const void *value, size_t len, u64 *id, gfp_t gfp);

/* Checks the caller's context, and that it may store a value so long. */
static inline int kshelf_api_check(size_t len, gfp_t gfp)
{
	bool may_sleep = gfpflags_allow_blocking(gfp);

	might_sleep_if(may_sleep);
	return len > (may_sleep ? KSHELF_MAX_VALUE : KSHELF_MAX_ATOMIC_VALUE) ? -EMSGSIZE : 0;
}

/*
 * For a loop around a call that changes an object. Returns whether to call again,
 * because the object was frozen and has been thawed. Otherwise *@ret is the result.
 */
static inline bool kshelf_api_retry(struct kshelf_object *object, int *ret, gfp_t gfp)
{
	if (likely(*ret != KSHELF_FROZEN))
		return false;
	if (!gfpflags_allow_blocking(gfp))
		*ret = -EBUSY;
	else if (kshelf_wait_thawed(object))
		*ret = -EINTR;
	return *ret == KSHELF_FROZEN;
}

/* A length past 32 bits must stay too long, not wrap to a short one. */
static inline u32 kshelf_api_len(size_t len)
{
	return min_t(size_t, len, U32_MAX);
}

#endif
