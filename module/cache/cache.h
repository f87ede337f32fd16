/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The cache's core. Every call takes the locks that it needs, and knows of no
 * user pointer: it ignores an op's key and value. Replies come in zeroed, and
 * the calls return the op's error.
 */
#ifndef KSHELF_CACHE_H
#define KSHELF_CACHE_H

#include <linux/llist.h>

#include "../object/blob.h"
#include "../object/object.h"

/*
 * Readers under RCU see @next, @deadline and @hits change. The key, the value
 * and the rest of what they read are fixed: a set makes a new entry.
 */
struct ksc_entry {
	struct ksc_entry __rcu *next;
	union {
		struct rb_node timer_node;
		struct llist_node unlinked;
	};
	struct list_head age_link;
	atomic64_t deadline;
	u64 version;
	u32 hash;
	refcount_t refs;	/* the table's, and those of readers that left RCU */
	u32 len;
	u16 key_len;
	u8 hits;
	bool proven;		/* which of the eviction policy's lists it is on */
	u8 key[] __aligned(8);	/* and then the value */
};

struct ksc_key {
	const void *bytes;
	u32 len;
	u32 hash;
};

/* What a handle holds. */
struct ksc_client {
	struct kshelf_account *account;	/* pays for its claims */
	/* Under the cache's lock */
	struct list_head claims;
	u32 claim_count;
};

/* Where a lookup leaves the value. */
struct ksc_reader {
	u64 now;
	u32 room;		/* a longer value is -EMSGSIZE */
	u32 near_size;		/* at most KSHELF_PIECE */
	void *near;		/* receives a value of up to @near_size bytes */
	struct ksc_entry *held;	/* receives a reference for a longer one, or NULL */
};

extern const struct kshelf_core ksc_core;

/* The object is a cache's first member. */
static inline struct kshelf_cache *ksc_of(struct kshelf_object *object)
{
	return (struct kshelf_cache *)object;
}

static inline struct kshelf_object *ksc_object(struct kshelf_cache *cache)
{
	return (struct kshelf_object *)cache;
}

static inline struct kshelf_value ksc_value(struct ksc_entry *entry)
{
	return (struct kshelf_value){ entry->key + ALIGN(entry->key_len, 8), entry->len };
}

#define KSC_CONDITIONS	(KSHELF_IF_ABSENT | KSHELF_IF_PRESENT | KSHELF_IF_VERSION)

int ksc_check_rest(const struct kshelf_cache_op *op, u64 now);

/* An op must pass this before any other call sees it. */
static inline int ksc_check(const struct kshelf_cache_op *op, u64 now)
{
	if (op->pad || !op->key_len)
		return -EINVAL;
	if (op->key_len > KSHELF_MAX_KEY)
		return -EMSGSIZE;
	return op->code == KSHELF_CACHE_GET && !op->flags ? 0 : ksc_check_rest(op, now);
}

/* entry.c */
int ksc_reclaim_init(void);
void ksc_reclaim_exit(void);
struct ksc_entry *ksc_draft(struct kshelf_cache *cache, const struct ksc_key *key, u32 len,
			    gfp_t gfp, u32 *limit);
void ksc_draft_free(struct kshelf_cache *cache, struct ksc_entry *draft);
void ksc_entry_put(struct kshelf_cache *cache, struct ksc_entry *entry);

/* get.c */
void ksc_key_init(struct kshelf_cache *cache, struct ksc_key *key, const void *bytes, u32 len);
int ksc_get(struct kshelf_cache *cache, const struct ksc_key *key, u32 flags,
	    struct ksc_reader *reader, struct kshelf_cache_reply *reply);

/* write.c */
int ksc_set(struct kshelf_cache *cache, const struct kshelf_cache_op *op, struct ksc_entry *draft,
	    u64 now, gfp_t gfp, struct kshelf_cache_reply *reply);
int ksc_incr(struct kshelf_cache *cache, const struct kshelf_cache_op *op,
	     const struct ksc_key *key, u64 now, gfp_t gfp, struct kshelf_cache_reply *reply);
int ksc_delete(struct kshelf_cache *cache, const struct kshelf_cache_op *op,
	       const struct ksc_key *key, u64 now);
int ksc_touch(struct kshelf_cache *cache, const struct kshelf_cache_op *op,
	      const struct ksc_key *key, u64 now);
int ksc_get_and_touch(struct kshelf_cache *cache, const struct kshelf_cache_op *op,
		      const struct ksc_key *key, struct ksc_reader *reader,
		      struct kshelf_cache_reply *reply);

/* claim.c. These sleep. */
int ksc_claim(struct kshelf_cache *cache, struct ksc_client *client,
	      const struct kshelf_cache_op *op, const struct ksc_key *key,
	      struct ksc_reader *reader, u64 *wait_ns, struct kshelf_cache_reply *reply);
int ksc_update_claim(struct kshelf_cache *cache, const struct kshelf_cache_op *op,
		     const struct ksc_key *key, u64 now);
void ksc_client_close(struct kshelf_cache *cache, struct ksc_client *client);

/* inspect.c. These sleep. */
int ksc_stats(struct kshelf_cache *cache, u64 now, struct kshelf_cache_stats *stats);
int ksc_list_next(struct kshelf_cache *cache, u64 cursor[2], const void *prefix, u32 prefix_len,
		  u64 now, struct kshelf_cache_item *item, struct ksc_entry **entry);

#endif
